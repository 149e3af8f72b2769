import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;

/**
 * ClockCache ENTRIES LOOKUPS: the work of {@link Cache}, with CLOCK for LRU. A hit sets a flag, where
 * LRU moves the entry in a list, so only a miss stores references.
 */
public class ClockCache {
    static final class Value {
        final long stamp;
        final String text;
        boolean isUsed;

        Value(long stamp, String text) {
            this.stamp = stamp;
            this.text = text;
        }
    }

    static Map<Integer, Value> cache = new HashMap<>();

    public static void main(String[] args) {
        int entries = Integer.parseInt(args[0]), hand = 0;
        var keys = new int[entries];
        var values = new Value[entries];
        var random = new SplittableRandom(1);
        for (long lookup = 0, lookups = Long.parseLong(args[1]); lookup < lookups; lookup++) {
            int key = random.nextInt(entries + entries / 4);
            Value found = cache.get(key);
            if (found != null) {
                found.isUsed = true;
                continue;
            }
            for (; values[hand] != null && values[hand].isUsed; hand = (hand + 1) % entries) {
                values[hand].isUsed = false;
            }
            if (values[hand] != null) cache.remove(keys[hand]);
            keys[hand] = key;
            values[hand] = new Value(lookup, "x" + key);
            cache.put(key, values[hand]);
            hand = (hand + 1) % entries;
        }
    }
}
