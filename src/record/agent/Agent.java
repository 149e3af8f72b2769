package java.cardmark;

import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;

/**
 * Starts the recorder before the program's main method.
 *
 * <p>The package is under {@code java} because every class loader must leave such names to the boot
 * loader. Rewritten code therefore finds {@link Hooks}, however its own loader isolates it.
 */
public final class Agent {
    private Agent() {}

    /** The options are {@code skip;count;keepSkipped;packages;folder}, from {@code program.rs}. */
    public static void premain(String options, Instrumentation jvm) throws IOException {
        String[] option = options.split(";", 5);
        var plan = new Recorder.Plan(
                Long.parseLong(option[0]), Long.parseLong(option[1]), Boolean.parseBoolean(option[2]));
        var packages = new Packages(option[3].split(","));
        Path folder = Path.of(option[4]);

        Problems problems;
        try {
            problems = new Problems(Files.createFile(folder.resolve("problems")));
        } catch (FileAlreadyExistsException taken) {
            return; // The program passed its own flags on to another JVM. Only the first records.
        }
        try {
            openInternals(jvm);
            var heap = new G1Heap(new VmStructs());
            var journal = new Journal(folder.resolve("journal"), heap, plan.count());
            Hooks.initialize();
            new Rewriter(packages, problems).install(jvm);
            Hooks.sendTo(new Recorder(plan, heap, journal));
        } catch (Exception | LinkageError | InternalError failure) {
            problems.report(failure instanceof Unsupported ? failure.getMessage() : failure.toString());
            Runtime.getRuntime().halt(2);
        }
    }

    /** Exports to the recorder alone, where a command-line flag would export to the program too. */
    private static void openInternals(Instrumentation jvm) {
        Set<Module> recorder = Set.of(Agent.class.getModule());
        var exports = Map.of("jdk.internal.misc", recorder, "jdk.internal.loader", recorder);
        jvm.redefineModule(Object.class.getModule(), Set.of(), exports, Map.of(), Set.of(), Map.of());
    }
}
