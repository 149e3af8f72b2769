import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;

/** Young objects and an old table, laid out as in src/programs/workload/layout.rs. */
abstract class OldToYoung implements Workload {
    static final int HOT_SLOTS = 4096;
    static final int SHARED_SLOTS = 1 << 24;
    static final int OBJECTS = 1024;
    static final int LOOPED_WRITES = 1 << 15;
    private static final int CARD_SLOTS = 128;

    /** Keeps two mutators' cards out of one pair of cache lines. */
    static final int STRIDE = 128 * CARD_SLOTS;

    static final int FIRST_SHARED = Twin.MUTATORS * STRIDE;
    static final Object[] TABLE =
            new Object[FIRST_SHARED + (Twin.WORKLOAD.equals("hot") ? 0 : SHARED_SLOTS)];

    Object[] objects;

    @Override
    public void reset() {
        Arrays.fill(TABLE, null);
        Heap.collectYoung();
        objects = new Object[OBJECTS];
        Arrays.setAll(objects, index -> new Object());
    }

    @Override
    public void check() {
        Heap.requireOld(TABLE, "the table");
        for (Object object : objects) {
            Heap.requireYoung(object, "a value");
            Heap.requireSize(object, 16);
        }
    }

    /** The distinct pairs of a card and a value that it holds. */
    @Override
    public long fingerprint() {
        record Pair(int card, Object value) {}
        Set<Pair> pairs = new HashSet<>();
        for (int slot = 0; slot < TABLE.length; slot++) {
            if (TABLE[slot] != null) pairs.add(new Pair(slot / CARD_SLOTS, TABLE[slot]));
        }
        return pairs.size();
    }

    Object pick(long random) {
        return objects[SplitMix.lower(random, OBJECTS)];
    }

    static int sharedSlot(long random) {
        return FIRST_SHARED + SplitMix.upper(random, SHARED_SLOTS);
    }
}
