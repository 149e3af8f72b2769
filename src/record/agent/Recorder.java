package java.cardmark;

/** Counts the program's stores, ages the heap, and fills a window. */
final class Recorder {
    /** After this many collections, the longest window so far will have to do. */
    private static final int MAX_RESTARTS = 20;

    /** With {@code keepSkipped}, a program that ends within the skip still leaves a window. */
    record Plan(long skip, long count, boolean keepSkipped) {}

    private final SpinLock lock = new SpinLock();
    private final Plan plan;
    private final G1Heap heap;
    private final Journal journal;
    private Window window;
    private long seen;
    private long restarts;
    private volatile boolean finished;

    Recorder(Plan plan, G1Heap heap, Journal journal) {
        this.plan = plan;
        this.heap = heap;
        this.journal = journal;
        restart();
        journal.start();
    }

    boolean isFinished() {
        return finished;
    }

    void record(Object holder, long offset, Object value) {
        lock.acquire();
        try {
            if (!finished) {
                advance(holder, offset, value);
            }
        } finally {
            lock.held = 0;
        }
    }

    private void advance(Object holder, long offset, Object value) {
        // Halfway leaves the program time to make young objects again.
        if (seen == plan.skip() / 2) {
            heap.age();
        }
        if (seen == plan.skip()) {
            journal.first.reopen();
            journal.second.reopen();
            restarts = 0;
        }
        boolean skipping = seen < plan.skip();
        if (!skipping || (plan.keepSkipped() && window.length() < plan.count())) {
            add(holder, offset, value);
        }
        seen++;
        journal.progress(seen, restarts);
        if (!skipping && (window.length() == plan.count() || restarts >= MAX_RESTARTS)) {
            finished = true;
            journal.finish();
        }
    }

    private void add(Object holder, long offset, Object value) {
        while (!window.add(holder, offset, value)) {
            restarts++;
            restart();
        }
    }

    /** Begins again in the shorter window, so that the longest so far survives. */
    private void restart() {
        window = journal.first.length() <= journal.second.length() ? journal.first : journal.second;
        window.reopen();
    }
}
