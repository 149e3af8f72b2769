import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import jdk.test.whitebox.WhiteBox;

/** Asks the JVM where objects are, and steers its collector. Epsilon has no generations. */
final class Heap {
    private static final WhiteBox WHITE_BOX = new WhiteBox();
    private static final List<GarbageCollectorMXBean> COLLECTORS =
            ManagementFactory.getGarbageCollectorMXBeans();
    static final boolean COLLECTS = !COLLECTORS.get(0).getName().startsWith("Epsilon");

    static void collectYoung() {
        if (COLLECTS) WHITE_BOX.youngGC();
    }

    /** Makes every live object old. */
    static void collectAll() {
        if (COLLECTS) System.gc();
    }

    static long collections() {
        return COLLECTORS.stream().mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }

    static void requireOld(Object object, String name) {
        require(!COLLECTS || WHITE_BOX.isObjectInOldGen0(object), name + " is not old");
    }

    static void requireYoung(Object object, String name) {
        require(!COLLECTS || !WHITE_BOX.isObjectInOldGen0(object), name + " is not young");
    }

    static void requireSize(Object object, long bytes) {
        long size = WHITE_BOX.getObjectSize0(object);
        require(size == bytes, "an object takes " + size + " bytes, and cardmark's " + bytes);
    }

    static void require(boolean holds, String problem) {
        if (!holds) throw new IllegalStateException(problem);
    }
}
