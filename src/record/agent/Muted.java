package java.cardmark;

/** The threads that are doing the recorder's work, whose stores are not the program's. */
final class Muted {
    private static final SpinLock LOCK = new SpinLock();
    /** Replaced on each change. It is nearly always empty. A thread may appear more than once. */
    private static volatile Thread[] threads = {};

    private Muted() {}

    static boolean isCurrentThread() {
        return find(threads) >= 0;
    }

    static void enter() {
        LOCK.acquire();
        try {
            var more = new Thread[threads.length + 1];
            System.arraycopy(threads, 0, more, 1, threads.length);
            more[0] = Thread.currentThread();
            threads = more;
        } finally {
            LOCK.holder = 0;
        }
    }

    static void leave() {
        LOCK.acquire();
        try {
            int index = find(threads);
            var fewer = new Thread[threads.length - 1];
            System.arraycopy(threads, 0, fewer, 0, index);
            System.arraycopy(threads, index + 1, fewer, index, fewer.length - index);
            threads = fewer;
        } finally {
            LOCK.holder = 0;
        }
    }

    private static int find(Thread[] among) {
        for (int index = 0; index < among.length; index++) {
            if (among[index] == Thread.currentThread()) {
                return index;
            }
        }
        return -1;
    }
}
