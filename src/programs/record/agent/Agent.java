package java.cardmark;

import java.lang.instrument.Instrumentation;
import java.util.Map;
import java.util.Set;

/** Starts the recorder in the first JVM that can have it. */
final class Agent {
    private Agent() {}

    /** Returns false if another JVM came first. An {@code UnsupportedOperationException} tells the user why not. */
    static boolean start(String program, String ringPath, String logPath, String chosen, String own,
            Instrumentation jvm) throws Exception {
        openInternals(jvm);
        var ring = new Ring(ringPath);
        if (ring.isClaimed()) {
            return false;
        }
        var vm = new VmStructs();
        var heap = new G1Heap(vm);
        String description = Description.of(vm, heap);
        Fields.initialize();
        Handles.initialize();
        var log = new GcLog(logPath, jvm);
        if (!ring.claim()) {
            return false;
        }
        Notes.add(Notes.PROGRAM, program);
        log.start();
        var packages = new Packages(chosen.split(","), own, program);
        var recorder = new Recorder(ring, new Feed(heap, ring), new Callers(packages));
        var rewriter = new Rewriter(packages, ring, jvm);
        rewriter.install();
        Sweeper.start(rewriter, ring, log);
        ring.start(description);
        Hooks.sendTo(recorder);
        return true;
    }

    /** Exports to the recorder alone, where a command-line flag would export to the program too. */
    private static void openInternals(Instrumentation jvm) {
        Set<Module> recorder = Set.of(Agent.class.getModule());
        var exports = Map.of(
                "jdk.internal.access", recorder,
                "jdk.internal.loader", recorder,
                "jdk.internal.misc", recorder,
                "jdk.internal.module", recorder);
        jvm.redefineModule(Object.class.getModule(), Set.of(), exports, Map.of(), Set.of(), Map.of());
    }
}
