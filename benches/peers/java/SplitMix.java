/** The twin of `Random` in src/programs/workload/stream.rs. */
final class SplitMix {
    private static final long STEP = 0x9E3779B97F4A7C15L;

    private long counter;

    SplitMix(int mutator) {
        counter = mix(mix(Twin.SEED) + mutator);
    }

    private SplitMix(SplitMix other) {
        counter = other.counter;
    }

    /** Hands over the next `count` numbers. C2 keeps a copy that never escapes in a register. */
    SplitMix take(int count) {
        SplitMix taken = new SplitMix(this);
        counter += count * STEP;
        return taken;
    }

    long next() {
        counter += STEP;
        return mix(counter);
    }

    /** The number that `next` would give after `skipped` others. */
    long peek(int skipped) {
        return mix(counter + (skipped + 1L) * STEP);
    }

    static long mix(long bits) {
        bits = (bits ^ bits >>> 30) * 0xBF58476D1CE4E5B9L;
        bits = (bits ^ bits >>> 27) * 0x94D049BB133111EBL;
        return bits ^ bits >>> 31;
    }

    static int upper(long random, int bound) {
        return (int) ((random >>> 32) * bound >>> 32);
    }

    static int lower(long random, int bound) {
        return (int) ((random & 0xFFFFFFFFL) * bound >>> 32);
    }
}
