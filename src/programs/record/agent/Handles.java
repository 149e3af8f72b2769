package java.cardmark;

import java.lang.invoke.VarHandle;
import jdk.internal.misc.Unsafe;

/** Reads from the JDK's private VarHandle classes where a store through one went. */
final class Handles {
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();

    private static Class<?> ofField, ofStatic, ofArray, lazy, adapted;
    private static long fieldOffsetAt, staticBaseAt, staticOffsetAt, lazyTargetAt, adaptedTargetAt;

    private Handles() {}

    static void initialize() throws ReflectiveOperationException {
        ofField = named("VarHandleReferences$FieldInstanceReadWrite");
        ofStatic = named("VarHandleReferences$FieldStaticReadWrite");
        ofArray = named("VarHandleReferences$Array");
        lazy = named("LazyInitializingVarHandle");
        adapted = named("IndirectVarHandle");
        fieldOffsetAt = Fields.find(ofField, "fieldOffset", "J", false).offset();
        staticBaseAt = Fields.find(ofStatic, "base", "Ljava/lang/Object;", false).offset();
        staticOffsetAt = Fields.find(ofStatic, "fieldOffset", "J", false).offset();
        lazyTargetAt = UNSAFE.objectFieldOffset(lazy, "target");
        adaptedTargetAt = UNSAFE.objectFieldOffset(adapted, "directTarget");
    }

    /** Any other handle is for a primitive, which the caller has boxed. */
    static void report(VarHandle called, Object holder, int index, Object value, int site) {
        Object handle = called.getClass() == lazy ? UNSAFE.getReference(called, lazyTargetAt) : called;
        Class<?> type = handle.getClass();
        if (type == ofField) {
            Hooks.throughUnsafe(true, holder, UNSAFE.getLong(handle, fieldOffsetAt), value, site);
        } else if (type == ofArray) {
            Hooks.element(holder, index, value, site);
        } else if (type == ofStatic) {
            Object base = UNSAFE.getReference(handle, staticBaseAt);
            Hooks.throughUnsafe(true, base, UNSAFE.getLong(handle, staticOffsetAt), value, site);
        } else if (type == adapted) {
            type = UNSAFE.getReference(handle, adaptedTargetAt).getClass();
            if (type == ofField || type == ofArray || type == ofStatic) {
                Site.numbered(site).giveUp();
            }
        }
    }

    private static Class<?> named(String name) throws ClassNotFoundException {
        return Class.forName("java.lang.invoke.".concat(name), false, null);
    }
}
