package java.cardmark;

import jdk.internal.misc.Unsafe;

/**
 * A lock that is safe to take anywhere in the JDK. A monitor could block the scheduler of virtual
 * threads behind one of them, and parking would use up the program's permits. Its holder must not
 * block on another of the program's threads.
 */
final class SpinLock {
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    private static final long HOLDER = UNSAFE.objectFieldOffset(SpinLock.class, "holder");

    /** The holder writes 0 to release. A call to do so could overflow the stack, and never release. */
    volatile long holder;

    void acquire() {
        while (holder != 0 || !UNSAFE.compareAndSetLong(this, HOLDER, 0, currentThread())) {
            pause();
        }
    }

    boolean isHeldByCurrentThread() {
        return holder == currentThread();
    }

    static void pause() {
        if (Thread.currentThread().isVirtual()) {
            Thread.onSpinWait();
        } else {
            Thread.yield();
        }
    }

    /** Never 0, which is the identifier of a thread that is still attaching. */
    static long currentThread() {
        return Thread.currentThread().threadId() + 1;
    }
}
