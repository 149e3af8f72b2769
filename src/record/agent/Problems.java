package java.cardmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;

/** Lines for cardmark to show. They go to a file, since stdout and stderr are the program's. */
final class Problems {
    private final PrintStream file;

    Problems(Path path) throws IOException {
        file = new PrintStream(new FileOutputStream(path.toFile()), true, UTF_8);
    }

    void report(String problem) {
        file.println(problem.replace('\n', ' '));
    }
}
