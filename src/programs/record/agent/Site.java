package java.cardmark;

/** One instruction that stores references. */
final class Site {
    /** It is late if its class may have run before it was rewritten. */
    record Method(String className, String name, boolean isJdks, boolean isOwn, boolean isLate) {}

    record Field(String owner, String name, String descriptor) {}

    /** The offset of a slot that cannot be found. */
    static final long UNKNOWN = -1;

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
    private final Field field;
    /** How many superclasses above the owner a static field is declared. */
    private int depth;
    private volatile long offset;

    private Site(Method method, int line, boolean isElided, Field field) {
        number = count;
        this.method = method;
        this.line = line;
        flags = isElided ? Feed.ELIDED : 0;
        this.field = field;
    }

    /** Returns the number by which rewritten code names the site. */
    static synchronized int register(Method method, int line, boolean isElided, Field field) {
        Site[] table = sites;
        if (count == table.length) {
            table = new Site[2 * count];
            System.arraycopy(sites, 0, table, 0, count);
        }
        table[count] = new Site(method, line, isElided, field);
        sites = table;
        return count++;
    }

    static Site numbered(int number) {
        return sites[number];
    }

    long offsetIn(Object holder) {
        return offset != 0 ? offset : find(ownerAbove(holder.getClass()), false);
    }

    /** A static field's offset in the object that {@link #declarer} then gives. */
    long staticOffset(Class<?> named) {
        return offset != 0 ? offset : find(named, true);
    }

    Class<?> declarer(Class<?> named) {
        for (int level = 0; level < depth; level++) {
            named = named.getSuperclass();
        }
        return named;
    }

    /** Tells cardmark, once, that there is no knowing where this site's stores go. */
    void giveUp() {
        if (offset != UNKNOWN) {
            Muted muted = Muted.enter();
            try {
                Notes.add(Notes.UNPLACED, method.className().concat(".").concat(method.name()));
                offset = UNKNOWN;
            } finally {
                muted.thread = 0;
            }
        }
    }

    /** The search starts from the class that the instruction names, since a subclass may hide the field. */
    private Class<?> ownerAbove(Class<?> type) {
        while (type != Object.class && !type.getName().equals(field.owner())) {
            type = type.getSuperclass();
        }
        return type;
    }

    private long find(Class<?> owner, boolean isStatic) {
        Muted muted = Muted.enter();
        try {
            Fields.Place place = Fields.find(owner, field.name(), field.descriptor(), isStatic);
            int levels = 0;
            for (; owner != place.declarer(); owner = owner.getSuperclass()) {
                levels++;
            }
            depth = levels;
            offset = place.offset();
        } catch (ReflectiveOperationException | LinkageError | RuntimeException notFound) {
            giveUp();
        } finally {
            muted.thread = 0;
        }
        return offset;
    }
}
