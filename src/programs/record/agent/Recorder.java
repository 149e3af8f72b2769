package java.cardmark;

/** Puts the program's stores in order, counts them, and feeds those past the skip. */
final class Recorder {
    private final SpinLock lock = new SpinLock();
    private final Ring ring;
    private final Feed feed;
    private final Callers callers;
    private long seen;

    Recorder(Ring ring, Feed feed, Callers callers) {
        this.ring = ring;
        this.feed = feed;
        this.callers = callers;
    }

    /** False once cardmark has enough, and for a store that the recorder's own work has caused. */
    boolean isListening() {
        return !ring.isStopped() && !lock.isHeldByCurrentThread() && !Muted.isCurrentThread();
    }

    void store(Site site, int flags, Object holder, long offset, Object value) {
        int weight;
        lock.acquire();
        try {
            advance(site, flags | site.flags, holder, offset, value);
            weight = feed.takeWeight();
        } finally {
            lock.holder = 0;
        }
        sample(site, weight);
    }

    void copy(Site site, Object[] array, int from, int length) {
        int weight;
        lock.acquire();
        try {
            int flags = site.flags | Feed.COPY;
            for (int index = from; index < from + length && !ring.isStopped(); index++) {
                advance(site, flags, array, G1Heap.elementOffset(index), array[index]);
                flags |= Feed.CONTINUES;
            }
            weight = feed.takeWeight();
        } finally {
            lock.holder = 0;
        }
        sample(site, weight);
    }

    private void sample(Site site, int weight) {
        if (weight == 0) {
            return;
        }
        Callers.Line caller = callers.find();
        lock.acquire();
        try {
            feed.sendCaller(site, caller, weight);
        } finally {
            lock.holder = 0;
        }
    }

    private void advance(Site site, int flags, Object holder, long offset, Object value) {
        if (seen >= ring.skip()) {
            feed.send(site, flags, holder, offset, value);
        }
        ring.setSeen(++seen);
    }
}
