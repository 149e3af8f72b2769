package java.cardmark;

/** The threads that are doing the recorder's work, whose stores are not the program's. */
final class Muted {
    private static final SpinLock LOCK = new SpinLock();
    /** As many as have been in use at once. A thread may have several. */
    private static volatile Muted[] cells = {};

    /** The thread writes 0 to leave. A call to do so could overflow the stack, and mute it for good. */
    volatile long thread;

    private Muted() {}

    static boolean isCurrentThread() {
        return find(SpinLock.currentThread()) != null;
    }

    static Muted enter() {
        LOCK.acquire();
        try {
            Muted cell = find(0);
            if (cell == null) {
                var more = new Muted[cells.length + 1];
                System.arraycopy(cells, 0, more, 1, cells.length);
                cell = more[0] = new Muted();
                cells = more;
            }
            cell.thread = SpinLock.currentThread();
            return cell;
        } finally {
            LOCK.holder = 0;
        }
    }

    private static Muted find(long thread) {
        for (Muted cell : cells) {
            if (cell.thread == thread) {
                return cell;
            }
        }
        return null;
    }
}
