import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;

/** ThenDump DUMP CLASS ARGUMENTS...: runs a program, marks the heap, and dumps it as it stands. */
public class ThenDump {
    public static void main(String[] args) throws Exception {
        var diagnostics = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        Object arguments = Arrays.copyOfRange(args, 2, args.length);
        Class.forName(args[1]).getMethod("main", String[].class).invoke(null, arguments);
        System.gc();
        diagnostics.dumpHeap(args[0], false);
    }
}
