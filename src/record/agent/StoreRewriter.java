package java.cardmark;

import static java.lang.constant.ConstantDescs.CD_Class;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_void;

import java.lang.classfile.Attributes;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeModel;
import java.lang.classfile.CodeTransform;
import java.lang.classfile.Opcode;
import java.lang.classfile.attribute.CodeAttribute;
import java.lang.classfile.attribute.StackMapTableAttribute;
import java.lang.classfile.instruction.ArrayStoreInstruction;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LineNumber;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;

/**
 * Adds a hook after each reference store in one method. The store itself stays where it was, so it
 * throws what it always did, and is reported only if it does not.
 */
final class StoreRewriter implements CodeTransform {
    static final ClassDesc HOOKS = ClassDesc.of(Hooks.class.getName());

    private final Site.Method method;
    private final CodeModel original;
    private final boolean hooksStatics;
    /** The first local variable that the method does not use. */
    private final int scratch;
    private final Construction construction;
    private final Elision elision = new Elision();
    private int line;

    StoreRewriter(Site.Method method, CodeModel code, boolean hooksStatics) {
        this.method = method;
        original = code;
        this.hooksStatics = hooksStatics;
        scratch = ((CodeAttribute) code).maxLocals();
        construction = new Construction(method.name(), code);
    }

    @Override
    public void accept(CodeBuilder code, CodeElement element) {
        construction.follow(element);
        if (element instanceof LineNumber number) {
            line = number.line();
        }
        if (element instanceof FieldInstruction field && !field.typeSymbol().isPrimitive()) {
            rewrite(code, field);
        } else if (element instanceof ArrayStoreInstruction store && store.opcode() == Opcode.AASTORE) {
            code.astore(scratch).dup2().aload(scratch).with(store).aload(scratch);
            call(code, "element", site(elision.initializesArray()), CD_Object, CD_int, CD_Object);
        } else if (element instanceof InvokeInstruction call) {
            new CallRewriter(this, code, call, scratch).rewrite();
        } else {
            code.with(element);
        }
        elision.follow(element);
    }

    @Override
    public void atEnd(CodeBuilder code) {
        original.findAttribute(Attributes.stackMapTable())
                .ifPresent(table -> code.with(StackMapTableAttribute.of(table.entries())));
    }

    /** Calls a hook with what is on the stack, and a new site. */
    void hook(CodeBuilder code, String name, ClassDesc... parameters) {
        call(code, name, site(false), parameters);
    }

    /** The same, for an instruction that fills an array which it has just allocated. */
    void hookFresh(CodeBuilder code, String name, ClassDesc... parameters) {
        call(code, name, site(true), parameters);
    }

    private void rewrite(CodeBuilder code, FieldInstruction field) {
        if (field.opcode() == Opcode.PUTSTATIC && hooksStatics) {
            code.dup().with(field).ldc(field.owner());
            call(code, "staticField", site(field), CD_Object, CD_Class);
        } else if (field.opcode() != Opcode.PUTFIELD || construction.isBeforeSuperCall()) {
            code.with(field);
        } else if (construction.keepsThis()) {
            code.dup2().with(field).aload(0);
            call(code, "fieldInConstructor", site(field), CD_Object, CD_Object, CD_Object);
        } else {
            code.dup2().with(field);
            call(code, "field", site(field), CD_Object, CD_Object);
        }
    }

    private int site(boolean isFresh) {
        return Site.register(method, line, isFresh || elision.storesNull(), null, null);
    }

    private int site(FieldInstruction field) {
        String owner = field.owner().asInternalName().replace('/', '.');
        // Most are the method's own class, and a copy for each site would sit in the program's heap.
        String shared = owner.equals(method.className()) ? method.className() : owner;
        return Site.register(method, line, elision.storesNull(), shared, field.name().stringValue());
    }

    private static void call(CodeBuilder code, String hook, int site, ClassDesc... parameters) {
        var type = MethodTypeDesc.of(CD_void, parameters).insertParameterTypes(parameters.length, CD_int);
        code.loadConstant(site).invokestatic(HOOKS, hook, type);
    }
}
