package java.cardmark;

import jdk.internal.misc.Unsafe;

/**
 * A lock that is safe to take anywhere in {@code java.util.concurrent}. A monitor could block the
 * scheduler of virtual threads behind one of them, and parking would use up the program's permits.
 * Its holder must not block, or run rewritten code.
 */
final class SpinLock {
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    private static final long HELD = UNSAFE.objectFieldOffset(SpinLock.class, "held");

    /** The holder writes 0 to release. A call to do so could overflow the stack, and never release. */
    volatile int held;

    void acquire() {
        while (held != 0 || !UNSAFE.compareAndSetInt(this, HELD, 0, 1)) {
            if (Thread.currentThread().isVirtual()) {
                Thread.onSpinWait();
            } else {
                Thread.yield();
            }
        }
    }
}
