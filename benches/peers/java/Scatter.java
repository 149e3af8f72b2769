/** `scatter`. A block holds hashes, since filling it with references would run barriers. */
final class Scatter extends OldToYoung {
    private static final int BLOCK = 512;

    @Override
    public Runnable share(int mutator, long stores) {
        SplitMix random = new SplitMix(mutator);
        long[] block = new long[BLOCK];
        return () -> {
            for (long left = stores; left > 0; left -= BLOCK) {
                storeBlock(random, block, (int) Math.min(left, BLOCK));
            }
        };
    }

    private void storeBlock(SplitMix stream, long[] block, int count) {
        SplitMix random = stream.take(BLOCK);
        for (int at = 0; at < BLOCK; at++) {
            block[at] = random.next();
        }
        Object[] values = objects;
        for (int at = 0; at < count; at++) {
            TABLE[sharedSlot(block[at])] = values[SplitMix.lower(block[at], OBJECTS)];
        }
    }
}
