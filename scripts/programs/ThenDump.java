import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;

/** ThenDump DUMP CLASS ARGUMENTS...: runs a program, marks the heap, and dumps it as it stands. */
public class ThenDump {
    static volatile byte[] garbage;

    public static void main(String[] args) throws Exception {
        var diagnostics = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        Object arguments = Arrays.copyOfRange(args, 2, args.length);
        Class.forName(args[1]).getMethod("main", String[].class).invoke(null, arguments);
        // What the marking's own pause promotes counts as wholly live, and would get no sets.
        for (long before = collections(); collections() == before; ) garbage = new byte[16 << 10];
        System.gc();
        diagnostics.dumpHeap(args[0], false);
    }

    private static long collections() {
        var collectors = ManagementFactory.getGarbageCollectorMXBeans();
        return collectors.stream().mapToLong(collector -> collector.getCollectionCount()).sum();
    }
}
