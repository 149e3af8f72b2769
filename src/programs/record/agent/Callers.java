package java.cardmark;

import java.lang.StackWalker.StackFrame;
import java.security.ProtectionDomain;
import java.util.Iterator;
import java.util.function.Function;
import java.util.stream.Stream;

/** Finds the line of the program's own from which a library's store was reached. */
final class Callers implements Function<Stream<StackFrame>, Callers.Line> {
    /** Its number is 0 in a class with no table of lines. */
    record Line(String className, String method, int number) {}

    private static final int DEEPEST = 64;

    private final StackWalker walker = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);
    private final Packages packages;

    /** It loads every class that a walk needs, which must not happen in the midst of the program's stores. */
    Callers(Packages packages) {
        this.packages = packages;
        walker.forEach(Callers::line);
        walker.walk(this);
    }

    /** Null if there is none. The recorder's lock must be free, since a walk may wait for a collection. */
    Line find() {
        Muted muted = Muted.enter();
        try {
            return walker.walk(this);
        } catch (VirtualMachineError noRoom) {
            return null;
        } finally {
            muted.thread = 0;
        }
    }

    /** Failing the program's own code, it takes the nearest from another library than the store's. */
    @Override
    public Line apply(Stream<StackFrame> stack) {
        Iterator<StackFrame> frames = stack.iterator();
        Class<?> storer = null;
        StackFrame other = null;
        for (int depth = 0; depth < DEEPEST && frames.hasNext(); depth++) {
            StackFrame frame = frames.next();
            Class<?> type = frame.getDeclaringClass();
            if (storer == null && !type.getName().startsWith("java.cardmark.")) {
                storer = type;
            } else if (type.getClassLoader() != null) {
                ProtectionDomain domain = type.getProtectionDomain();
                if (packages.isOwn(type.getModule(), type.getClassLoader(), type.getName(), domain)) {
                    return line(frame);
                }
                other = other == null && domain != storer.getProtectionDomain() ? frame : other;
            }
        }
        return other == null ? null : line(other);
    }

    private static Line line(StackFrame frame) {
        return new Line(frame.getClassName(), frame.getMethodName(), Math.max(0, frame.getLineNumber()));
    }
}
