package java.cardmark;

import java.io.IOException;
import java.lang.instrument.Instrumentation;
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

    /** The options are {@code ring;ageAt;spansCollections;packages}, from {@code program.rs}. */
    public static void premain(String options, Instrumentation jvm) throws IOException {
        String[] option = options.split(";", 4);
        long ageAt = Long.parseLong(option[1]);
        boolean spansCollections = Boolean.parseBoolean(option[2]);
        var packages = new Packages(option[3].split(","));

        openInternals(jvm);
        var ring = new Ring(option[0]);
        if (!ring.claim()) {
            return; // The program passed its own flags on to another JVM. Only the first records.
        }
        try {
            var vm = new VmStructs();
            var heap = new G1Heap(vm);
            String description = Description.of(vm, heap, spansCollections);
            var recorder = new Recorder(heap, ring, new Feed(heap, ring, spansCollections), ageAt);
            Hooks.initialize();
            new Rewriter(packages, ring, spansCollections).install(jvm);
            ring.start(description);
            Hooks.sendTo(recorder);
        } catch (Exception | LinkageError | InternalError failure) {
            ring.report(failure instanceof Unsupported ? failure.getMessage() : failure.toString());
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
