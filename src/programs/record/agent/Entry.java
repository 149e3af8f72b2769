package java.cardmark;

import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * What every JVM of a command runs before its main method. Any of them may be old, so this class and
 * {@link Notes} keep to Java 8, and {@code jdk.rs} marks them so.
 *
 * <p>The package is under {@code java} because every class loader must leave such names to the boot
 * loader. Rewritten code therefore finds {@link Hooks}, however its own loader isolates it.
 */
public final class Entry {
    private Entry() {}

    /** The options are {@code ring;notes;log;own;halts;packages;wanted}, from {@code launch.rs}. */
    public static void premain(String options, Instrumentation jvm) {
        String[] option = options.split(";", 7);
        String program = program();
        if (program.isEmpty() || !join(option[1])) {
            return;
        }
        String refusal;
        try {
            if (!program.contains(option[6]) || !Agent.start(program, option[0], option[2], option[5], option[3], jvm)) {
                Notes.add(Notes.OTHER_JVM, program);
            }
            return;
        } catch (UnsupportedClassVersionError tooOld) {
            refusal = "it runs on Java ".concat(System.getProperty("java.specification.version"))
                    .concat("; run it on JDK 24 or later, and name that JDK in JAVA_HOME");
        } catch (Exception | LinkageError | InternalError failure) {
            refusal = failure instanceof UnsupportedOperationException && failure.getMessage() != null
                    ? failure.getMessage()
                    : failure.toString();
        }
        Notes.add(Notes.REFUSAL, program.concat(": ").concat(refusal));
        if (Boolean.parseBoolean(option[4])) {
            Runtime.getRuntime().halt(2);
        }
    }

    /** False if cardmark has gone. Another process may have its number by now. */
    private static boolean join(String notes) {
        try {
            if (!Files.readSymbolicLink(Paths.get(notes)).toString().startsWith("/memfd:cardmark-notes")) {
                return false;
            }
            Notes.open(notes);
            return true;
        } catch (IOException gone) {
            return false;
        }
    }

    /** The main class, jar or source file, or nothing for {@code java -version}. What follows it may hold secrets. */
    private static String program() {
        String command = System.getProperty("sun.java.command", System.getProperty("sun.java.launcher") == null ? "a-JVM" : "");
        String jar = System.getProperty("java.class.path", "");
        String[] words = command.split(" ", 3);
        String path = words[0].endsWith(".SourceLauncher") && words.length > 1 ? words[1] : words[0];
        if (jar.contains(" ") && command.concat(" ").startsWith(jar.concat(" "))) {
            path = jar;
        }
        return path.substring(path.lastIndexOf('/') + 1);
    }
}
