package java.cardmark;

import static java.lang.constant.ConstantDescs.CD_Class;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.CLASS_INIT_NAME;

import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeModel;
import java.lang.classfile.CodeTransform;
import java.lang.classfile.Instruction;
import java.lang.classfile.MethodModel;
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
    private final int classVersion;
    /** The first local variable that the method does not use. */
    private final int scratch;
    private final Construction construction;
    private final Elision elision = new Elision();
    private int line;

    StoreRewriter(Site.Method method, CodeModel code, int classVersion) {
        this.method = method;
        original = code;
        this.classVersion = classVersion;
        scratch = ((CodeAttribute) code).maxLocals();
        construction = new Construction(method.name(), code);
    }

    static boolean mayStore(MethodModel method) {
        if (method.code().isPresent()) {
            for (CodeElement element : method.code().get()) {
                if (element instanceof FieldInstruction field && storesReference(field)
                        || element instanceof ArrayStoreInstruction store && store.opcode() == Opcode.AASTORE
                        || element instanceof InvokeInstruction call && CallRewriter.mayStore(call)) {
                    return true;
                }
            }
        }
        return false;
    }

    private static boolean storesReference(FieldInstruction field) {
        boolean stores = field.opcode() == Opcode.PUTFIELD || field.opcode() == Opcode.PUTSTATIC;
        return stores && "L[".indexOf(field.type().charAt(0)) >= 0;
    }

    /**
     * The JDK counts a method's variables afresh, from its instructions. Its tables may name some that
     * none uses, as Clojure's do, so one instruction uses the variable after them all.
     */
    @Override
    public void atStart(CodeBuilder code) {
        for (CodeElement element : original) {
            if (element instanceof LineNumber) {
                code.with(element);
            } else if (element instanceof Instruction) {
                break;
            }
        }
        code.aconst_null().astore(scratch);
    }

    @Override
    public void accept(CodeBuilder code, CodeElement element) {
        construction.follow(element);
        if (element instanceof LineNumber number) {
            line = number.line();
        }
        if (element instanceof FieldInstruction field && storesReference(field)) {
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
        // An initializer's class is new, and so young.
        if (field.opcode() == Opcode.PUTSTATIC && !method.name().equals(CLASS_INIT_NAME)) {
            code.dup().with(field);
            pushClass(code, field);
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

    private void pushClass(CodeBuilder code, FieldInstruction field) {
        if (classVersion >= ClassFile.JAVA_5_VERSION) {
            code.ldc(field.owner());
        } else {
            // Older code cannot name a class as a constant.
            code.iconst_0().anewarray(field.owner());
            code.invokevirtual(CD_Object, "getClass", MethodTypeDesc.of(CD_Class));
            code.invokevirtual(CD_Class, "getComponentType", MethodTypeDesc.of(CD_Class));
        }
    }

    private int site(boolean isFresh) {
        return Site.register(method, line, isFresh || elision.storesNull(), null);
    }

    private int site(FieldInstruction field) {
        String owner = field.owner().asInternalName().replace('/', '.');
        // Most are the method's own class, and a copy for each site would sit in the program's heap.
        String shared = owner.equals(method.className()) ? method.className() : owner;
        var named = new Site.Field(shared, field.name().stringValue(), field.type().stringValue());
        return Site.register(method, line, elision.storesNull(), named);
    }

    private static void call(CodeBuilder code, String hook, int site, ClassDesc... parameters) {
        var type = MethodTypeDesc.of(CD_void, parameters).insertParameterTypes(parameters.length, CD_int);
        code.loadConstant(site).invokestatic(HOOKS, hook, type);
    }
}
