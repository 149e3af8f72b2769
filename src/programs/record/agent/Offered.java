package java.cardmark;

/** The classes that the rewriter has dealt with, as hashes: they hold no loader alive, and dirty no card. */
final class Offered {
    private static final long MIXER = 0x9E3779B97F4A7C15L;

    private long[] table = new long[1 << 13];
    private int count;

    /** Returns whether it is new. */
    synchronized boolean add(ClassLoader loader, String name) {
        long hash = (long) System.identityHashCode(loader) << Integer.SIZE;
        for (int index = 0; index < name.length(); index++) {
            hash = Long.rotateLeft((hash + name.charAt(index)) * MIXER, Integer.SIZE);
        }
        if (2 * count > table.length) {
            var larger = new long[2 * table.length];
            for (long old : table) {
                insert(larger, old);
            }
            table = larger;
        }
        boolean isNew = insert(table, hash | 1);
        count += isNew ? 1 : 0;
        return isNew;
    }

    private static boolean insert(long[] table, long hash) {
        int index = (int) (hash >>> 1) & table.length - 1;
        while (table[index] != 0 && table[index] != hash) {
            index = index + 1 & table.length - 1;
        }
        boolean isNew = table[index] != hash;
        table[index] = hash;
        return isNew;
    }
}
