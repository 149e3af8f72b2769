package java.cardmark;

/** Puts the program's stores in order, counts them, and feeds those past the skip. */
final class Recorder {
    private final SpinLock lock = new SpinLock();
    private final Ring ring;
    private final Feed feed;
    private long seen;

    Recorder(Ring ring, Feed feed) {
        this.ring = ring;
        this.feed = feed;
    }

    /** False once cardmark has enough, and for a store that the recorder's own work has caused. */
    boolean isListening() {
        return !ring.isStopped() && !lock.isHeldByCurrentThread() && !Muted.isCurrentThread();
    }

    void store(Site site, int flags, Object holder, long offset, Object value) {
        lock.acquire();
        try {
            advance(site, flags | site.flags, holder, offset, value);
        } finally {
            lock.holder = 0;
        }
    }

    void copy(Site site, Object[] array, int from, int length) {
        lock.acquire();
        try {
            int flags = site.flags | Feed.COPY;
            for (int index = from; index < from + length && !ring.isStopped(); index++) {
                advance(site, flags, array, G1Heap.elementOffset(index), array[index]);
                flags |= Feed.CONTINUES;
            }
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
