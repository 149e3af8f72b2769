package java.cardmark;

import java.lang.instrument.Instrumentation;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Set;
import jdk.internal.loader.BootLoader;
import jdk.internal.misc.Unsafe;
import jdk.internal.module.Modules;

/**
 * Has HotSpot log its collections for {@code gc_log.rs}, as {@code jcmd VM.log} would. A flag would not
 * do: the program's {@code -Xlog:disable} cancels it, and every JVM of a command would get it.
 */
final class GcLog {
    private final String output;
    private final Object commands;
    private final Method execute;

    /** It goes round the MBean server, whose start would fix the program's choice of logging. */
    GcLog(String path, Instrumentation jvm) throws ReflectiveOperationException {
        output = "VM.log output=file=" + path;
        Module module = ModuleLayer.boot().findModule("jdk.management").orElse(null);
        module = module != null ? module : Modules.loadModule("jdk.management");
        var opens = Map.of("com.sun.management.internal", Set.of(GcLog.class.getModule()));
        jvm.redefineModule(module, Set.of(), Map.of(), opens, Set.of(), Map.of());
        BootLoader.loadLibrary("management_ext");
        Class<?> type = Class.forName("com.sun.management.internal.DiagnosticCommandImpl");
        commands = Unsafe.getUnsafe().allocateInstance(type);
        execute = type.getDeclaredMethod("executeDiagnosticCommand", String.class);
        execute.setAccessible(true);
    }

    void start() throws ReflectiveOperationException {
        String what = " what=gc,gc+heap,gc+refine+stats=debug,gc+phases=debug";
        execute.invoke(commands, output + what + " decorators=none output_options=filecount=0");
    }

    /** The log lies in memory, and would grow for as long as the program runs. */
    void stop() throws ReflectiveOperationException {
        execute.invoke(commands, output + " what=all=off");
    }
}
