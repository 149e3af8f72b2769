package java.cardmark;

/** Turns stores into the events that {@code feed.rs} reads. For one thread at a time. */
final class Feed {
    /** A store's flags. */
    static final int ELIDED = 1 << 8, COPY = 1 << 9, CONTINUES = 1 << 10;

    private static final int STORE = 0, THREAD = 1, KIND = 2, CLOSE = 3, OPEN = 4;
    private static final int SITE_START = 5, SITE_LETTER = 6, SITE_END = 7, CALLER = 8;
    private static final long NULL = -1;

    private final G1Heap heap;
    private final Ring ring;
    private final Sampler sampler;
    /** The regions' kinds as cardmark knows them. */
    private final byte[] known;
    private final byte[] survey;
    /** The collections before the log began. */
    private final int unlogged;
    private boolean isOpen;
    private int collections;
    private long thread = -1;
    private int weight;

    Feed(G1Heap heap, Ring ring) {
        this.heap = heap;
        this.ring = ring;
        sampler = new Sampler(heap);
        unlogged = heap.collections();
        known = new byte[heap.regions];
        survey = new byte[heap.regions];
    }

    void send(Site site, int flags, Object holder, long offset, Object value) {
        if (!site.isAnnounced) {
            announce(site);
        }
        long current = Thread.currentThread().threadId();
        if (current != thread) {
            ring.send(THREAD, current, 0, 0);
            thread = current;
        }
        long head = STORE | flags | (long) site.number << Integer.SIZE;
        while (!(isOpen && sendUnlessMoved(site, head, holder, offset, value)) && !ring.isStopped()) {
            reopen();
        }
    }

    /** The cards that a sample of the stack would stand for, of those since the last call. */
    int takeWeight() {
        int taken = weight;
        weight = 0;
        return taken;
    }

    void sendCaller(Site site, Callers.Line line, int weight) {
        ring.send(SITE_START, 0, 0, 0);
        if (line != null) {
            spell(line.className(), line.method());
        }
        ring.send(CALLER, site.number, line == null ? 0 : line.number(), weight);
    }

    /** Returns false, and sends no store, if there has been a collection since the interval opened. */
    private boolean sendUnlessMoved(Site site, long head, Object holder, long offset, Object value) {
        long start = heap.address(holder);
        long target = value == null ? NULL : heap.address(value);
        boolean isKnown = isKnown(start) && isKnown(start + offset) && (target == NULL || isKnown(target));
        if (heap.collections() != collections || !(isKnown || sendKinds())) {
            return false;
        }
        ring.send(head, start, start + offset, target);
        int region = heap.regionOf(start + offset);
        if (known[region] != G1Heap.YOUNG && ((head & COPY) != 0 || (target != NULL && heap.regionOf(target) != region))) {
            weight += sampler.weigh(site, start + offset);
        }
        return true;
    }

    private void reopen() {
        if (isOpen) {
            ring.send(CLOSE, 0, 0, 0);
            isOpen = false;
        }
        collections = heap.collections();
        if (sendKinds()) {
            ring.send(OPEN, collections - unlogged, 0, 0);
            isOpen = true;
            sampler.beginInterval();
            ring.awaitBacklog(0); // cardmark reads the heap meanwhile.
        }
    }

    private boolean isKnown(long address) {
        int region = heap.regionOf(address);
        return known[region] == heap.kind(region);
    }

    /**
     * Sends the kinds that have changed, unless a collection intervenes. Concurrent marking frees
     * regions without counting as one, but never a region that the interval has touched: marking
     * starts in a collection, and keeps whatever the program can reach from then on.
     */
    private boolean sendKinds() {
        byte previous = G1Heap.FREE;
        for (int region = 0; region < survey.length; region++) {
            byte kind = heap.kind(region);
            if (kind == G1Heap.HCONT && previous != G1Heap.HUMONGOUS && previous != G1Heap.HCONT) {
                kind = G1Heap.FREE; // Another thread is allocating it, and we passed its start too soon.
            }
            survey[region] = kind;
            previous = kind;
        }
        if (heap.collections() != collections) {
            return false;
        }
        for (int region = 0; region < survey.length; region++) {
            if (known[region] != survey[region]) {
                ring.send(KIND, region, survey[region], 0);
                known[region] = survey[region];
            }
        }
        return true;
    }

    private void announce(Site site) {
        ring.send(SITE_START, 0, 0, 0);
        spell(site.method.className(), site.method.name());
        ring.send(SITE_END, site.number, site.line, site.method.isJdks() ? 0 : 1);
        site.isAnnounced = true;
        if (site.method.isLate()) {
            Notes.add(Notes.LATE, site.method.className());
        }
    }

    private void spell(String className, String method) {
        spell(className);
        ring.send(SITE_LETTER, '.', 0, 0);
        spell(method);
    }

    private void spell(String text) {
        for (int index = 0; index < text.length(); index++) {
            ring.send(SITE_LETTER, text.charAt(index), 0, 0);
        }
    }
}
