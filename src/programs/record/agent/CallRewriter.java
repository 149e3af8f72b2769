package java.cardmark;

import static java.cardmark.StoreRewriter.HOOKS;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_VarHandle;
import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;

import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.MethodTypeDesc;

/** Adds a hook after one call, if it is an array copy or a store through Unsafe or a VarHandle. */
final class CallRewriter {
    /** How an Unsafe or VarHandle method tells whether it stored. */
    private enum Outcome {
        ALWAYS,
        RETURNS_SUCCESS,
        RETURNS_WITNESS,
    }

    private static final String HANDLE = "java/lang/invoke/VarHandle";

    private final StoreRewriter method;
    private final CodeBuilder code;
    private final InvokeInstruction call;
    private final MethodTypeDesc type;
    private final String name;
    /** The local variable for the receiver. Those for the arguments follow it. */
    private final int receiver;

    CallRewriter(StoreRewriter method, CodeBuilder code, InvokeInstruction call, int scratch) {
        this.method = method;
        this.code = code;
        this.call = call;
        type = call.typeSymbol();
        name = call.name().stringValue();
        receiver = scratch;
    }

    static boolean isArrayCopy(String owner, String method) {
        return owner.equals("java/util/Arrays") && (method.equals("copyOf") || method.equals("copyOfRange"));
    }

    static boolean mayStore(InvokeInstruction call) {
        String owner = call.owner().asInternalName(), name = call.name().stringValue();
        return name.equals("arraycopy") || name.equals("clone") || isArrayCopy(owner, name)
                || owner.endsWith("/Unsafe") || owner.equals(HANDLE);
    }

    void rewrite() {
        String owner = call.owner().asInternalName();
        boolean unsafe = owner.equals("jdk/internal/misc/Unsafe") || owner.equals("sun/misc/Unsafe");
        if (owner.equals("java/lang/System") && name.equals("arraycopy")) {
            arraycopy();
        } else if (isArrayCopy(owner, name)) {
            copyOf();
        } else if (owner.startsWith("[") && name.equals("clone")) {
            code.with(call).dup().dup().iconst_0();
            method.hookFresh(code, "copy", CD_Object, CD_Object, CD_int);
        } else if (unsafe && storesAt("LJ")) {
            throughUnsafe();
        } else if (owner.equals(HANDLE) && (storesAt("") || storesAt("L") || storesAt("LI"))) {
            throughHandle();
        } else {
            code.with(call);
        }
    }

    private void arraycopy() {
        keepArguments();
        code.with(call).aload(argument(2)).iload(argument(3)).iload(argument(4));
        method.hook(code, "range", CD_Object, CD_int, CD_int);
    }

    private void copyOf() {
        keepArguments();
        code.with(call).dup().aload(argument(0));
        if (name.equals("copyOfRange")) {
            code.iload(argument(1));
        } else {
            code.iconst_0();
        }
        method.hookFresh(code, "copy", CD_Object, CD_Object, CD_int);
    }

    private void throughUnsafe() {
        callAndPushSuccess();
        code.aload(argument(0)).lload(argument(1)).aload(fromLast(0));
        method.hook(code, "throughUnsafe", CD_boolean, CD_Object, CD_long, CD_Object);
    }

    private void throughHandle() {
        callAndPushSuccess();
        // A static field has no coordinates, and the hook then ignores both.
        code.aload(receiver).aload(argument(0));
        if (storesAt("LI")) {
            code.iload(argument(1));
        } else {
            code.iconst_0();
        }
        code.aload(fromLast(0));
        method.hook(code, "throughHandle", CD_boolean, CD_VarHandle, CD_Object, CD_int, CD_Object);
    }

    private void callAndPushSuccess() {
        keepArguments();
        if (outcome() == Outcome.ALWAYS) {
            code.with(call).iconst_1();
        } else if (outcome() == Outcome.RETURNS_SUCCESS) {
            code.with(call).dup();
        } else {
            if (type.returnType().equals(CD_void)) {
                // The program ignores the witness, but a VarHandle returns it if asked.
                code.invokevirtual(CD_VarHandle, name, type.changeReturnType(CD_Object));
            } else {
                code.with(call).dup();
            }
            code.aload(fromLast(1));
            code.invokestatic(HOOKS, "same", MethodTypeDesc.of(CD_boolean, CD_Object, CD_Object));
        }
    }

    /** Null if the method does not store, or its result cannot say whether it did. */
    private Outcome outcome() {
        if (name.startsWith("set") || name.startsWith("put") || name.startsWith("getAndSet")) {
            return Outcome.ALWAYS;
        }
        if (name.startsWith("compareAndExchange")) {
            boolean unboxed = type.returnType().isPrimitive() && !type.returnType().equals(CD_void);
            return unboxed ? null : Outcome.RETURNS_WITNESS;
        }
        boolean compares = name.startsWith("compareAndS") || name.startsWith("weakCompareAndSet");
        return compares ? Outcome.RETURNS_SUCCESS : null;
    }

    /** Whether this stores a reference, at a place given by arguments with these descriptor letters. */
    private boolean storesAt(String coordinates) {
        if (outcome() == null) {
            return false;
        }
        var letters = new StringBuilder();
        for (int index = 0; index < type.parameterCount(); index++) {
            letters.append(kind(index).asLoadable().upperBound().descriptorString().charAt(0));
        }
        return letters.toString().equals(coordinates.concat(outcome() == Outcome.ALWAYS ? "L" : "LL"));
    }

    /** Copies the receiver and arguments to local variables, and leaves the stack as it was. */
    private void keepArguments() {
        for (int index = type.parameterCount() - 1; index >= 0; index--) {
            code.storeLocal(kind(index), argument(index));
        }
        if (call.opcode() != Opcode.INVOKESTATIC) {
            code.dup().astore(receiver);
        }
        for (int index = 0; index < type.parameterCount(); index++) {
            code.loadLocal(kind(index), argument(index));
        }
    }

    private TypeKind kind(int index) {
        return TypeKind.from(type.parameterType(index));
    }

    /** Each argument gets two local variables, which is room for any type. */
    private int argument(int index) {
        return receiver + 1 + 2 * index;
    }

    private int fromLast(int distance) {
        return argument(type.parameterCount() - 1 - distance);
    }
}
