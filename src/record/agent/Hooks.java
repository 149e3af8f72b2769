package java.cardmark;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import jdk.internal.misc.Unsafe;

/** What rewritten code calls, each time just after the program's own store has completed. */
public final class Hooks {
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();

    private static Class<?> fieldHandle;
    private static Class<?> arrayHandle;
    private static long offsetInFieldHandle;
    private static volatile Recorder recorder;

    /** Only here to have a VarHandle made for it. */
    private Object specimen;

    private Hooks() {}

    /** Learns the JDK's private VarHandle classes by example. Call before rewriting anything. */
    static void initialize() throws ReflectiveOperationException {
        fieldHandle = MethodHandles.lookup().findVarHandle(Hooks.class, "specimen", Object.class).getClass();
        arrayHandle = MethodHandles.arrayElementVarHandle(Object[].class).getClass();
        offsetInFieldHandle = FieldSite.declaredOrInherited(fieldHandle, "fieldOffset");
    }

    static void sendTo(Recorder destination) {
        recorder = destination;
    }

    public static void field(Object holder, Object value, int site) {
        if (isRecording()) {
            recorder.record(holder, FieldSite.offset(site, holder), value);
        }
    }

    public static void element(Object array, int index, Object value) {
        if (isRecording()) {
            recorder.record(array, G1Heap.elementOffset(index), value);
        }
    }

    public static void range(Object array, int from, int length) {
        if (array instanceof Object[] references) {
            for (int index = from; index < from + length && isRecording(); index++) {
                recorder.record(array, G1Heap.elementOffset(index), references[index]);
            }
        }
    }

    /** A new array that holds as much of {@code original}, from an index on, as fits. */
    public static void copy(Object copy, Object original, int from) {
        if (copy instanceof Object[] references) {
            range(copy, 0, Math.min(references.length, ((Object[]) original).length - from));
        }
    }

    public static void throughUnsafe(boolean stored, Object holder, long offset, Object value) {
        if (stored && holder != null && isRecording()) {
            recorder.record(holder, offset, value);
        }
    }

    public static void throughHandle(boolean stored, VarHandle handle, Object holder, int index, Object value) {
        if (handle.getClass() == fieldHandle) {
            throughUnsafe(stored, holder, UNSAFE.getLong(handle, offsetInFieldHandle), value);
        } else if (handle.getClass() == arrayHandle) {
            throughUnsafe(stored, holder, G1Heap.elementOffset(index), value);
        }
    }

    /** A comparison as a call, so that rewritten code gains no branch. */
    public static boolean same(Object witness, Object expected) {
        return witness == expected;
    }

    private static boolean isRecording() {
        Recorder current = recorder;
        return current != null && !current.isFinished() && !Muted.isCurrentThread();
    }
}
