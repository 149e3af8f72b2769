/** `hot`, and `mixed`, which writes fresh scattered stores into the same loop on each pass. */
final class Hot extends OldToYoung {
    private static final boolean IS_MIXED = Twin.WORKLOAD.equals("mixed");
    private static final int SCATTER_EVERY = 256;

    @Override
    public Runnable share(int mutator, long stores) {
        SplitMix random = new SplitMix(mutator);
        int[] slots = new int[LOOPED_WRITES];
        Object[] values = new Object[LOOPED_WRITES];
        for (int at = 0; at < LOOPED_WRITES; at++) {
            long bits = random.next();
            slots[at] = mutator * STRIDE + SplitMix.upper(bits, HOT_SLOTS);
            values[at] = pick(bits);
        }
        return () -> {
            for (long left = stores; left > 0; left -= LOOPED_WRITES) {
                if (IS_MIXED) scatterSome(random, slots, values);
                storeAll(slots, values, (int) Math.min(left, LOOPED_WRITES));
            }
        };
    }

    private void scatterSome(SplitMix random, int[] slots, Object[] values) {
        for (int at = 0; at < LOOPED_WRITES; at += SCATTER_EVERY) {
            long bits = random.next();
            slots[at] = sharedSlot(bits);
            values[at] = pick(bits);
        }
    }

    private static void storeAll(int[] slots, Object[] values, int count) {
        for (int at = 0; at < count; at++) {
            TABLE[slots[at]] = values[at];
        }
    }
}
