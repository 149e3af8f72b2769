import java.util.Arrays;

/** `bulk`: copies from a young array into the old table. */
final class Bulk extends OldToYoung {
    private static final int LONGEST_LOG = 12;
    private static final int LONGEST = 1 << LONGEST_LOG;

    private Object[] from;

    @Override
    public void reset() {
        super.reset();
        SplitMix random = new SplitMix(-1);
        from = new Object[LONGEST];
        Arrays.setAll(from, index -> pick(random.next()));
    }

    @Override
    public Runnable share(int mutator, long stores) {
        SplitMix random = new SplitMix(mutator);
        return () -> {
            for (long left = stores; left > 0; ) {
                left -= copy(random, left);
            }
        };
    }

    private int copy(SplitMix random, long most) {
        long size = random.next();
        long place = random.next();
        int length = 1 + SplitMix.lower(size, 1 << SplitMix.upper(size, LONGEST_LOG + 1));
        int source = SplitMix.lower(place, LONGEST - length + 1);
        int target = FIRST_SHARED + SplitMix.upper(place, SHARED_SLOTS - length + 1);
        System.arraycopy(from, source, TABLE, target, (int) Math.min(length, most));
        return length;
    }
}
