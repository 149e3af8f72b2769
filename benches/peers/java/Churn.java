import java.util.Arrays;
import java.util.stream.Stream;

/** `churn` and `churn-large`: new objects into random slots of an old table. */
final class Churn implements Workload {
    private static final int SLOTS = Twin.WORKLOAD.equals("churn") ? 1 << 16 : 1 << 22;
    private static final Object[] TABLE = new Object[SLOTS];

    /** Stores in one call, so that the loop is compiled as a method, and not only on the stack. */
    private static final int BATCH = 4096;

    private record Item(int slot, int stamp, int writer) {}

    @Override
    public void reset() {
        Arrays.setAll(TABLE, slot -> new Item(slot, 0, 0));
        Heap.collectAll();
        Heap.requireOld(TABLE, "the table");
        Heap.requireOld(TABLE[SLOTS - 1], "a first item");
    }

    @Override
    public Runnable share(int mutator, long stores) {
        SplitMix random = new SplitMix(mutator);
        return () -> {
            for (long left = stores; left > 0; left -= BATCH) {
                put(random, mutator + 1, (int) Math.min(left, BATCH));
            }
        };
    }

    private static void put(SplitMix stream, int writer, int count) {
        SplitMix random = stream.take(count);
        for (int made = 0; made < count; made++) {
            long bits = random.next();
            int slot = SplitMix.upper(bits, SLOTS);
            TABLE[slot] = new Item(slot, (int) bits, writer);
        }
    }

    @Override
    public void check() {
        Heap.requireOld(TABLE, "the table");
        Heap.requireSize(TABLE[0], 24);
        for (int slot = 0; slot < SLOTS; slot++) {
            Heap.require(((Item) TABLE[slot]).slot == slot, "a slot holds another's item");
        }
    }

    /** The 32-byte cards that were written, in a table that has cardmark's two-word header. */
    @Override
    public long fingerprint() {
        Stream<Item> items = Arrays.stream(TABLE).map(Item.class::cast);
        Stream<Item> written = items.filter(item -> item.writer != 0);
        return written.map(item -> (item.slot + 2) / 8).distinct().count();
    }
}
