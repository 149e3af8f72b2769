package java.cardmark;

import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.INIT_NAME;

import java.lang.classfile.Attributes;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeModel;
import java.lang.classfile.CodeTransform;
import java.lang.classfile.MethodModel;
import java.lang.classfile.Opcode;
import java.lang.classfile.attribute.CodeAttribute;
import java.lang.classfile.attribute.StackMapTableAttribute;
import java.lang.classfile.instruction.ArrayStoreInstruction;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.NewObjectInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;

/**
 * Adds a hook after each reference store in one method. The store itself stays where it was, so it
 * throws what it always did, and is reported only if it does not.
 */
final class StoreRewriter implements CodeTransform {
    static final ClassDesc HOOKS = ClassDesc.of(Hooks.class.getName());

    private final CodeModel original;
    /** The first local variable that the method does not use. */
    private final int scratch;
    /**
     * A constructor may not pass {@code this} to a hook until it has called another constructor on
     * it. These count such calls still to come, and the {@code new} objects that await their own.
     */
    private int superCallsAhead;
    private int unconstructed;

    StoreRewriter(MethodModel method, CodeModel code) {
        original = code;
        scratch = ((CodeAttribute) code).maxLocals();
        if (method.methodName().equalsString(INIT_NAME)) {
            for (CodeElement element : code) {
                if (isConstructorCall(element)) {
                    superCallsAhead++;
                } else if (element instanceof NewObjectInstruction) {
                    superCallsAhead--;
                }
            }
        }
    }

    @Override
    public void accept(CodeBuilder code, CodeElement element) {
        followConstruction(element);
        if (element instanceof FieldInstruction field && storesReference(field) && superCallsAhead <= 0) {
            int site = FieldSite.register(field.owner().asInternalName().replace('/', '.'), field.name().stringValue());
            code.dup2().with(field).loadConstant(site);
            hook(code, "field", CD_Object, CD_Object, CD_int);
        } else if (element instanceof ArrayStoreInstruction store && store.opcode() == Opcode.AASTORE) {
            code.astore(scratch).dup2().aload(scratch).with(store).aload(scratch);
            hook(code, "element", CD_Object, CD_int, CD_Object);
        } else if (element instanceof InvokeInstruction call) {
            new CallRewriter(code, call, scratch).rewrite();
        } else {
            code.with(element);
        }
    }

    @Override
    public void atEnd(CodeBuilder code) {
        original.findAttribute(Attributes.stackMapTable())
                .ifPresent(table -> code.with(StackMapTableAttribute.of(table.entries())));
    }

    static void hook(CodeBuilder code, String name, ClassDesc... parameters) {
        code.invokestatic(HOOKS, name, MethodTypeDesc.of(CD_void, parameters));
    }

    private void followConstruction(CodeElement element) {
        if (element instanceof NewObjectInstruction) {
            unconstructed++;
        } else if (isConstructorCall(element) && unconstructed > 0) {
            unconstructed--;
        } else if (isConstructorCall(element)) {
            superCallsAhead--;
        }
    }

    private static boolean isConstructorCall(CodeElement element) {
        return element instanceof InvokeInstruction call && call.name().equalsString(INIT_NAME);
    }

    private static boolean storesReference(FieldInstruction field) {
        return field.opcode() == Opcode.PUTFIELD && !field.typeSymbol().isPrimitive();
    }
}
