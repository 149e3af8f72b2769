package java.cardmark;

import java.lang.instrument.UnmodifiableClassException;
import jdk.internal.access.SharedSecrets;

/** Looks for classes that the rewriter missed, while recording lasts and at the JVM's exit. Then it tidies up. */
final class Sweeper implements Runnable {
    private static final long PERIOD_MS = 250;
    /** The last of the JVM's own shutdown hooks, which follow the program's. */
    private static final int LAST_HOOK = 9;

    private final Rewriter rewriter;
    private final Ring ring;
    private final GcLog log;

    private Sweeper(Rewriter rewriter, Ring ring, GcLog log) {
        this.rewriter = rewriter;
        this.ring = ring;
        this.log = log;
    }

    static void start(Rewriter rewriter, Ring ring, GcLog log) {
        var sweeper = new Sweeper(rewriter, ring, log);
        // Outside the program's own group, which it may count or interrupt.
        var thread = new Thread(Thread.currentThread().getThreadGroup().getParent(), sweeper, "cardmark");
        thread.setDaemon(true);
        thread.start();
        SharedSecrets.getJavaLangAccess().registerShutdownHook(LAST_HOOK, false, rewriter::catchUp);
    }

    @Override
    public void run() {
        Muted.enter();
        while (!ring.isStopped()) {
            sweep();
        }
        try {
            rewriter.unhook();
            ring.setUnhooked();
        } catch (UnmodifiableClassException | RuntimeException | LinkageError | VirtualMachineError stillHooked) {
            // The hooks return at once all the same, and the program is not timed.
        }
        while (!ring.isLeft()) {
            sweep();
        }
        try {
            log.stop();
        } catch (ReflectiveOperationException | OutOfMemoryError stillLogging) {
            // That does less harm than a stack trace on the program's stderr.
        }
    }

    private void sweep() {
        try {
            Thread.sleep(PERIOD_MS);
            ring.stopIfAbandoned();
            rewriter.catchUp();
        } catch (InterruptedException | OutOfMemoryError notOurs) {
            // The next sweep finds the same classes.
        }
    }
}
