import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.classfile.instruction.DiscontinuedInstruction.*;
import java.lang.constant.*;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.function.Consumer;

/** Makes classes that javac would not, and calls each one's {@code accept} 1,000 times. */
public class Generated extends ClassLoader {
    static final int PUBLIC = ClassFile.ACC_PUBLIC, STATIC = ClassFile.ACC_STATIC;
    static final Consumer<CodeBuilder> PLAIN = code -> code.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void).return_();

    Object field;

    public static void main(String[] none) throws Exception {
        System.gc();
        run("Unnamed", 52, PLAIN, code -> store(code, "Unnamed", "a").return_());
        run("Subroutine", 50, PLAIN, code -> {
            Label subroutine = code.newLabel();
            code.with(JsrInstruction.of(subroutine)).return_().labelBinding(subroutine).astore(2);
            store(code, "Subroutine", "a").with(RetInstruction.of(2));
        });
        run("Ancient", 46, PLAIN, code -> share(code, "Ancient", "s").return_());
        run("Overloaded", 52, PLAIN, code -> {
            store(store(code, "Overloaded", "a"), "Overloaded", "next");
            share(share(code, "Overloaded", "s"), "Overloaded", "t").return_();
        });
        // Its constructor's store follows the call of super in the text, and precedes it in time.
        run("Tangled", 52, code -> {
            Label call = code.newLabel(), store = code.newLabel();
            PLAIN.accept(code.goto_(store).labelBinding(call));
            code.labelBinding(store).aload(0).aconst_null().putfield(ClassDesc.of("Tangled"), "a", CD_Object).goto_(call);
        }, code -> store(code, "Tangled", "a").return_());
        adapted();
        System.gc();
        System.out.print("done");
    }

    static void adapted() throws Exception {
        VarHandle handle = MethodHandles.lookup().findVarHandle(Generated.class, "field", Object.class);
        MethodHandles.insertCoordinates(handle, 0, new Generated()).set((Object) handle);
    }

    static CodeBuilder store(CodeBuilder code, String owner, String field) {
        return code.aload(0).aload(1).putfield(ClassDesc.of(owner), field, CD_Object);
    }

    static CodeBuilder share(CodeBuilder code, String owner, String field) {
        return code.aload(1).putstatic(ClassDesc.of(owner), field, CD_Object);
    }

    /** Each field's name is also a long's, as obfuscators arrange, and one field's type does not exist. */
    @SuppressWarnings("unchecked")
    static void run(String name, int version, Consumer<CodeBuilder> constructor, Consumer<CodeBuilder> accept)
            throws Exception {
        var maps = version < 52 ? ClassFile.StackMapsOption.DROP_STACK_MAPS : ClassFile.StackMapsOption.STACK_MAPS_WHEN_REQUIRED;
        byte[] bytes = ClassFile.of(maps).build(ClassDesc.of(name), type -> type
                .withVersion(version, 0).withFlags(PUBLIC)
                .withInterfaceSymbols(ClassDesc.of(Consumer.class.getName()))
                .withField("gap", CD_int, 0).withField("a", CD_long, 0).withField("pad", CD_long, 0)
                .withField("a", CD_Object, 0).withField("next", CD_Object, 0)
                .withField("s", CD_long, STATIC).withField("s", CD_Object, STATIC).withField("t", CD_Object, STATIC)
                .withField("optional", ClassDesc.of("Absent"), STATIC)
                .withMethodBody(INIT_NAME, MTD_void, PUBLIC, constructor)
                .withMethodBody("accept", MethodTypeDesc.of(CD_void, CD_Object), PUBLIC, accept));
        Class<?> type = new Generated().defineClass(name.equals("Unnamed") ? null : name, bytes, 0, bytes.length);
        var cell = (Consumer<Object>) type.getConstructor().newInstance();
        for (int turn = 0; turn < 1000; turn++) {
            cell.accept(new int[1]);
        }
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        System.out.println("asked for " + name);
        return super.findClass(name);
    }
}
