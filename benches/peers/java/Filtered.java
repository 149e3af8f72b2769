/** `filtered`. Java has no interior pointers, so each value that is not null is the old array. */
final class Filtered implements Workload {
    private static final int WRITES = OldToYoung.LOOPED_WRITES;

    private final Object[][] olds = new Object[Twin.MUTATORS][OldToYoung.STRIDE];
    private Object[][] youngs;
    private long nullStores;

    @Override
    public void reset() {
        Heap.collectYoung();
        youngs = new Object[Twin.MUTATORS][OldToYoung.STRIDE];
        nullStores = 0;
    }

    @Override
    public Runnable share(int mutator, long stores) {
        SplitMix random = new SplitMix(mutator);
        Object[][] arrays = new Object[WRITES][];
        int[] slots = new int[WRITES];
        Object[] values = new Object[WRITES];
        for (int at = 0; at < WRITES; at++) {
            long bits = random.next();
            int kind = SplitMix.lower(SplitMix.mix(bits), 3);
            arrays[at] = kind == 2 ? youngs[mutator] : olds[mutator];
            slots[at] = SplitMix.upper(bits, OldToYoung.HOT_SLOTS);
            values[at] = kind == 0 ? null : olds[mutator];
            if (kind == 0) nullStores += (stores + WRITES - 1 - at) / WRITES;
        }
        return () -> {
            for (long left = stores; left > 0; left -= WRITES) {
                storeAll(arrays, slots, values, (int) Math.min(left, WRITES));
            }
        };
    }

    private static void storeAll(Object[][] arrays, int[] slots, Object[] values, int count) {
        for (int at = 0; at < count; at++) {
            arrays[at][slots[at]] = values[at];
        }
    }

    @Override
    public void check() {
        for (int mutator = 0; mutator < Twin.MUTATORS; mutator++) {
            Heap.requireOld(olds[mutator], "the old array");
            Heap.requireYoung(youngs[mutator], "the young array");
        }
    }

    @Override
    public long fingerprint() {
        return nullStores;
    }
}
