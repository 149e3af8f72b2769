package java.cardmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileOutputStream;
import java.io.IOException;

/** Lines for {@code notes.rs}, since stdout and stderr are the program's. Every JVM of a command adds to them. */
final class Notes {
    static final String PROGRAM = "P", OTHER_JVM = "J", REFUSAL = "R", UNHOOKED = "U", LATE = "L", UNPLACED = "S";

    private static FileOutputStream file;

    private Notes() {}

    static void open(String path) throws IOException {
        file = new FileOutputStream(path, true);
    }

    static void add(String kind, String text) {
        try {
            file.write(kind.concat(text.replace('\n', ' ')).concat("\n").getBytes(UTF_8));
        } catch (IOException outOfMemory) {
            // No trouble of the recorder's may reach the program.
        }
    }
}
