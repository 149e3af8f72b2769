package java.cardmark;

import jdk.internal.misc.Unsafe;

/** One {@code putfield} instruction. Its field's offset is found when it first runs. */
final class FieldSite {
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    private static volatile FieldSite[] sites = new FieldSite[1024];
    private static int count;

    private final String owner;
    private final String name;
    private volatile long offset;

    private FieldSite(String owner, String name) {
        this.owner = owner;
        this.name = name;
    }

    /** Returns the number by which rewritten code names the site. */
    static synchronized int register(String owner, String name) {
        FieldSite[] table = sites;
        if (count == table.length) {
            table = new FieldSite[2 * count];
            System.arraycopy(sites, 0, table, 0, count);
        }
        table[count] = new FieldSite(owner, name);
        sites = table;
        return count++;
    }

    static long offset(int number, Object holder) {
        FieldSite site = sites[number];
        if (site.offset == 0) {
            Muted.enter();
            try {
                site.offset = site.resolve(holder.getClass());
            } finally {
                Muted.leave();
            }
        }
        return site.offset;
    }

    /** Starts from the class that the instruction names, since a subclass may hide the field. */
    private long resolve(Class<?> type) {
        while (!type.getName().equals(owner)) {
            type = type.getSuperclass();
        }
        return declaredOrInherited(type, name);
    }

    static long declaredOrInherited(Class<?> type, String name) {
        try {
            return UNSAFE.objectFieldOffset(type, name);
        } catch (InternalError notDeclaredHere) {
            return declaredOrInherited(type.getSuperclass(), name);
        }
    }
}
