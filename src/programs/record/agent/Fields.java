package java.cardmark;

import static java.lang.constant.ConstantDescs.CD_Class;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;

import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.function.ToLongFunction;
import jdk.internal.misc.Unsafe;

/**
 * Finds a field as the JVM does for an instruction: by name and descriptor, and loading no class.
 * Reflection loads the types of all of a class's fields, and Unsafe goes by the name alone.
 */
final class Fields {
    record Place(Class<?> declarer, long offset) {}

    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    private static final String MEMBER = "java.lang.invoke.MemberName";
    /** A member's flags: it is a field, and is wanted for reading. */
    private static final int FIELD = 1 << 18 | 1 << 24;

    private static Class<?> member;
    private static long classAt, nameAt, typeAt, flagsAt;
    private static ToLongFunction<Object> instanceResolver, staticResolver;

    private Fields() {}

    static void initialize() throws ReflectiveOperationException {
        member = Class.forName(MEMBER);
        classAt = UNSAFE.objectFieldOffset(member, "clazz");
        nameAt = UNSAFE.objectFieldOffset(member, "name");
        typeAt = UNSAFE.objectFieldOffset(member, "type");
        flagsAt = UNSAFE.objectFieldOffset(member, "flags");
        instanceResolver = resolver("objectFieldOffset");
        staticResolver = resolver("staticFieldOffset");
        // Links what a hook will need, and shows at once a JVM that differs.
        find(Place.class, "declarer", "Ljava/lang/Class;", false);
        find(Fields.class, "member", "Ljava/lang/Class;", true);
    }

    static Place find(Class<?> owner, String name, String descriptor, boolean isStatic)
            throws ReflectiveOperationException {
        Object field = UNSAFE.allocateInstance(member);
        UNSAFE.putReference(field, classAt, owner);
        UNSAFE.putReference(field, nameAt, name);
        UNSAFE.putReference(field, typeAt, descriptor);
        UNSAFE.putInt(field, flagsAt, FIELD);
        long offset = (isStatic ? staticResolver : instanceResolver).applyAsLong(field);
        return new Place((Class<?>) UNSAFE.getReference(field, classAt), offset);
    }

    /**
     * Makes a class inside the JDK's package, to call its natives. A reflective call may generate code
     * at any time, and a hook may be running inside what that needs.
     */
    @SuppressWarnings("unchecked")
    private static ToLongFunction<Object> resolver(String offsetMethod) throws InstantiationException {
        String name = "java.lang.invoke.Cardmark$".concat(offsetMethod);
        ClassDesc natives = ClassDesc.of("java.lang.invoke.MethodHandleNatives"), field = ClassDesc.of(MEMBER);
        byte[] bytes = ClassFile.of().build(ClassDesc.of(name), type -> type
                .withInterfaceSymbols(ClassDesc.of(ToLongFunction.class.getName()))
                .withMethodBody("applyAsLong", MethodTypeDesc.of(CD_long, CD_Object), ClassFile.ACC_PUBLIC, code -> code
                        .aload(1).checkcast(field).aconst_null().iconst_m1().iconst_0()
                        .invokestatic(natives, "resolve", MethodTypeDesc.of(field, field, CD_Class, CD_int, CD_boolean))
                        .invokestatic(natives, offsetMethod, MethodTypeDesc.of(CD_long, field))
                        .lreturn()));
        Class<?> type = UNSAFE.defineClass(name, bytes, 0, bytes.length, null, null);
        return (ToLongFunction<Object>) UNSAFE.allocateInstance(type);
    }
}
