package java.cardmark;

import jdk.internal.misc.Unsafe;

/** Picks the stores whose stacks are sampled, among those that dirty a card. For one thread at a time. */
final class Sampler {
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    /** In an interval. A sample allocates, and so brings the next collection nearer. */
    private static final int SAMPLES = 128;

    private final int cardSize;
    /** A bit for each card, outside the heap. */
    private final long dirty, bytes;
    /** The cards that libraries have dirtied in this interval, and in the last. */
    private long cards, cardsBefore;
    private long random = 1;

    Sampler(G1Heap heap) {
        cardSize = heap.cardSize;
        bytes = heap.regions * heap.regionSize / cardSize / Byte.SIZE;
        dirty = UNSAFE.allocateMemory(bytes);
    }

    void beginInterval() {
        UNSAFE.setMemory(dirty, bytes, (byte) 0);
        cardsBefore = cards;
        cards = 0;
    }

    /** Takes a store that marks a card. Returns how many cards a sample of it would stand for, or 0 for no sample. */
    int weigh(Site site, long slot) {
        long card = slot / cardSize, address = dirty + card / Byte.SIZE;
        int bits = UNSAFE.getByte(address), bit = 1 << (card % Byte.SIZE);
        UNSAFE.putByte(address, (byte) (bits | bit));
        if ((bits & bit) != 0 || site.method.isOwn()) {
            return 0;
        }
        // By chance, since a fixed stride could fall in step with a loop.
        long stride = 1 + Math.max(++cards, cardsBefore) / SAMPLES;
        random ^= random << 13;
        random ^= random >>> 7;
        random ^= random << 17;
        return random % stride == 0 ? (int) stride : 0;
    }
}
