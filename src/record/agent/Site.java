package java.cardmark;

import java.lang.reflect.Field;
import jdk.internal.misc.Unsafe;

/** One instruction that stores references. */
final class Site {
    record Method(String className, String name, boolean isJdks) {}

    /** The offset of a static field that reflection cannot find. */
    static final long UNKNOWN = -1;

    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    private static volatile Site[] sites = new Site[1024];
    private static int count;

    final int number;
    final Method method;
    /** Or 0, in a class with no table of lines. */
    final int line;
    /** What {@link Feed} adds to each of its stores. */
    final int flags;
    /** Guarded by the recorder's lock. */
    boolean isAnnounced;

    /** The field that the instruction names, if it does. Its offset is found when it first runs. */
    private final String owner;
    private final String field;
    /** How many superclasses above the owner a static field is declared. */
    private int depth;
    private volatile long offset;

    private Site(Method method, int line, boolean isElided, String owner, String field) {
        number = count;
        this.method = method;
        this.line = line;
        flags = isElided ? Feed.ELIDED : 0;
        this.owner = owner;
        this.field = field;
    }

    /** Returns the number by which rewritten code names the site. */
    static synchronized int register(Method method, int line, boolean isElided, String owner, String field) {
        Site[] table = sites;
        if (count == table.length) {
            table = new Site[2 * count];
            System.arraycopy(sites, 0, table, 0, count);
        }
        table[count] = new Site(method, line, isElided, owner, field);
        sites = table;
        return count++;
    }

    static Site numbered(int number) {
        return sites[number];
    }

    long offsetIn(Object holder) {
        if (offset == 0) {
            Muted.enter();
            try {
                offset = declaredOrInherited(ownerAbove(holder.getClass()), field);
            } finally {
                Muted.leave();
            }
        }
        return offset;
    }

    /** A static field's offset in the object that {@link #declarer} then gives. */
    long staticOffset(Class<?> named) {
        if (offset == 0) {
            Muted.enter();
            try {
                offset = findStatic(named);
            } finally {
                Muted.leave();
            }
        }
        return offset;
    }

    Class<?> declarer(Class<?> named) {
        for (int level = 0; level < depth; level++) {
            named = named.getSuperclass();
        }
        return named;
    }

    static long declaredOrInherited(Class<?> type, String name) {
        try {
            return UNSAFE.objectFieldOffset(type, name);
        } catch (InternalError notDeclaredHere) {
            return declaredOrInherited(type.getSuperclass(), name);
        }
    }

    /** The search starts from the class that the instruction names, since a subclass may hide the field. */
    private Class<?> ownerAbove(Class<?> type) {
        while (!type.getName().equals(owner)) {
            type = type.getSuperclass();
        }
        return type;
    }

    private long findStatic(Class<?> type) {
        try {
            for (int level = 0; type != null; level++, type = type.getSuperclass()) {
                for (Field declared : type.getDeclaredFields()) {
                    if (declared.getName().equals(field)) {
                        depth = level;
                        return UNSAFE.staticFieldOffset(declared);
                    }
                }
            }
            return UNKNOWN;
        } catch (LinkageError | RuntimeException fieldTypeIsMissing) {
            return UNKNOWN;
        }
    }
}
