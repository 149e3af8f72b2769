package java.cardmark;

import jdk.internal.misc.Unsafe;

/** Consecutive stores that no collection separates, and the kinds of the regions meanwhile. */
final class Window {
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    private static final long NULL = -1;
    private static final int STORE_BYTES = 3 * Long.BYTES;

    private final G1Heap heap;
    private final long lengthAt;
    private final long kindsAt;
    private final long storesAt;
    private final byte[] survey;
    private long length;
    private int collections;

    Window(G1Heap heap, long address) {
        this.heap = heap;
        lengthAt = address;
        kindsAt = address + Long.BYTES;
        storesAt = address + bytes(heap, 0);
        survey = new byte[heap.regions];
    }

    static long bytes(G1Heap heap, long stores) {
        return Long.BYTES + Math.ceilDiv(heap.regions, Long.BYTES) * Long.BYTES + stores * STORE_BYTES;
    }

    long length() {
        return length;
    }

    /** Empties the window, and ties it to the heap as it now stands. */
    void reopen() {
        setLength(0);
        UNSAFE.setMemory(kindsAt, heap.regions, G1Heap.FREE);
        collections = heap.collections();
    }

    /** Returns false, and adds nothing, if there has been a collection since the window opened. */
    boolean add(Object holder, long offset, Object value) {
        long slot = heap.address(holder) + offset;
        long target = value == null ? NULL : heap.address(value);
        boolean known = isKnown(slot) && (target == NULL || isKnown(target));
        if (heap.collections() != collections || !(known || learnKinds())) {
            return false;
        }
        long store = storesAt + length * STORE_BYTES;
        UNSAFE.putLong(store, slot);
        UNSAFE.putLong(store + Long.BYTES, target);
        UNSAFE.putLong(store + 2 * Long.BYTES, Thread.currentThread().threadId());
        setLength(length + 1);
        return true;
    }

    private boolean isKnown(long address) {
        int region = heap.regionOf(address);
        return UNSAFE.getByte(kindsAt + region) == heap.kind(region);
    }

    /**
     * Notes every region's present kind, unless a collection intervenes. Concurrent marking frees
     * regions without counting as one, but never a region that the window has touched: marking
     * starts in a collection, and keeps whatever the program can reach from then on.
     */
    private boolean learnKinds() {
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
        UNSAFE.copyMemory(survey, Unsafe.ARRAY_BYTE_BASE_OFFSET, null, kindsAt, survey.length);
        return true;
    }

    /** Volatile, so that a JVM killed at any point leaves a length that covers only whole stores. */
    private void setLength(long stores) {
        UNSAFE.putLongVolatile(null, lengthAt, stores);
        length = stores;
    }
}
