import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SplittableRandom;

/** Cache ENTRIES LOOKUPS: an LRU cache under uniform lookups, four in five of which hit. */
public class Cache {
    record Value(long stamp, String text) {}

    static Map<Integer, Value> cache;

    public static void main(String[] args) {
        int entries = Integer.parseInt(args[0]);
        cache = new LinkedHashMap<>(16, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<Integer, Value> eldest) {
                return size() > entries;
            }
        };
        var random = new SplittableRandom(1);
        for (long lookup = 0, lookups = Long.parseLong(args[1]); lookup < lookups; lookup++) {
            int key = random.nextInt(entries + entries / 4);
            if (cache.get(key) == null) cache.put(key, new Value(lookup, "x" + key));
        }
    }
}
