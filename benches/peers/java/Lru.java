import java.util.Arrays;

/** `lru` and `lru-large`: a linked cache for each mutator, whose entries live a while and are relinked all the time. */
final class Lru implements Workload {
    private static final int CAPACITY = Twin.WORKLOAD.equals("lru") ? 1 << 16 : (1 << 20) / Twin.MUTATORS;
    private static final int KEYS = 2 * CAPACITY;
    private static final int STORES_IN_A_HIT = 6;
    private static final int STORES_IN_A_MISS = 9;

    /** Stores in one call, so that the loop is compiled as a method, and not only on the stack. */
    private static final int BATCH = 4096;

    /** Takes 24 bytes only with compact headers, which have 8 bytes as ours do. */
    private static final class Entry {
        Entry newer;
        Entry older;
        Value value;
        int key;
    }

    private static final class Value {
        int key;
        long a, b, c, d, e, f;
    }

    private final Cache[] caches = new Cache[Twin.MUTATORS];

    @Override
    public void reset() {
        Arrays.setAll(caches, Cache::new);
        Heap.collectAll();
        for (Cache cache : caches) Heap.requireOld(cache.index[CAPACITY - 1], "a first entry");
    }

    @Override
    public Runnable share(int mutator, long stores) {
        Cache cache = caches[mutator];
        return () -> {
            while (cache.stores < stores) {
                cache.access((int) Math.min(stores - cache.stores, BATCH));
            }
        };
    }

    @Override
    public void check() {
        for (Cache cache : caches) cache.check();
    }

    /** The misses, each of which stores one null. */
    @Override
    public long fingerprint() {
        Cache cache = caches[0];
        long hitsAlone = (long) STORES_IN_A_HIT * cache.accesses;
        return (cache.stores - hitsAlone) / (STORES_IN_A_MISS - STORES_IN_A_HIT);
    }

    private static void insert(Entry[] index, Entry sentinel, int key) {
        Value value = new Value();
        value.key = key;
        Entry entry = new Entry();
        entry.key = key;
        entry.value = value;
        index[key] = entry;
        makeNewest(sentinel, entry);
    }

    private static void join(Entry newer, Entry older) {
        newer.older = older;
        older.newer = newer;
    }

    private static void unlink(Entry entry) {
        join(entry.newer, entry.older);
    }

    private static void makeNewest(Entry sentinel, Entry entry) {
        join(entry, sentinel.older);
        join(sentinel, entry);
    }

    private static final class Cache {
        final Entry[] index = new Entry[KEYS];

        /** Closes the ring of entries: the newest is older than this, and the oldest newer. */
        final Entry sentinel = new Entry();

        /** For the check, which must not allocate so much that it starts a collection. */
        final boolean[] isSeen = new boolean[KEYS];

        final int mutator;
        final SplitMix random;
        long stores;
        int accesses;

        Cache(int mutator) {
            this.mutator = mutator;
            random = new SplitMix(mutator);
            join(sentinel, sentinel);
            for (int key = 0; key < CAPACITY; key++) insert(index, sentinel, key);
        }

        void access(int wanted) {
            Entry[] index = this.index;
            Entry sentinel = this.sentinel;
            SplitMix drawn = random.take(0);
            int made = 0;
            int count = 0;
            for (; made < wanted; count++) {
                int key = SplitMix.upper(drawn.next(), KEYS);
                Entry entry = index[key];
                if (entry != null) {
                    unlink(entry);
                    makeNewest(sentinel, entry);
                    made += STORES_IN_A_HIT;
                } else {
                    Entry oldest = sentinel.newer;
                    unlink(oldest);
                    index[oldest.key] = null;
                    insert(index, sentinel, key);
                    made += STORES_IN_A_MISS;
                }
            }
            random.take(count);
            stores += made;
            accesses += count;
        }

        /** The ring must hold the keys that were used last, newest first. */
        void check() {
            Heap.requireOld(index, "the index");
            Heap.requireOld(sentinel, "the sentinel");
            Heap.requireSize(sentinel.older, 24);
            Heap.requireSize(sentinel.older.value, 64);
            Arrays.fill(isSeen, false);
            SplitMix stream = new SplitMix(mutator);
            Entry newer = sentinel;
            for (int time = accesses - 1, found = 0; found < CAPACITY; time--) {
                int key = time < 0 ? CAPACITY + time : SplitMix.upper(stream.peek(time), KEYS);
                if (isSeen[key]) continue;
                Entry entry = newer.older;
                boolean isLinked = entry.newer == newer && index[key] == entry;
                boolean hasKey = entry.key == key && entry.value.key == key;
                Heap.require(isLinked && hasKey, "the cache does not hold the keys that were used last");
                isSeen[key] = true;
                newer = entry;
                found++;
            }
            Heap.require(newer.older == sentinel, "the cache holds too many entries");
        }
    }
}
