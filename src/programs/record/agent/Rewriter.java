package java.cardmark;

import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassHierarchyResolver.ClassHierarchyInfo;
import java.lang.classfile.ClassModel;
import java.lang.classfile.CodeModel;
import java.lang.classfile.MethodModel;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.List;

/** Rewrites the chosen classes, those already loaded and those to come. One that it cannot is left as it is, and named. */
final class Rewriter implements ClassFileTransformer {
    /** Small frames that stand for the stack that rewriting takes. */
    private static final int FRAMES = 1000;

    /**
     * Working out stack maps would mean loading the program's classes. The hooks add no branches,
     * so each method keeps the map that it came with; widening a jump would add one. Nor do they
     * change any value's class, so the verifier may take each for an interface, and load none.
     */
    private final ClassFile classFiles = ClassFile.of(
            ClassFile.StackMapsOption.DROP_STACK_MAPS,
            ClassFile.ShortJumpsOption.FAIL_ON_SHORT_JUMPS,
            ClassFile.ClassHierarchyResolverOption.of(type -> ClassHierarchyInfo.ofInterface()));
    private final Offered offered = new Offered();
    private final Packages packages;
    private final Ring ring;
    private final Instrumentation jvm;
    /** The class that is being rewritten after the program may have used it. */
    private volatile Class<?> late;

    Rewriter(Packages packages, Ring ring, Instrumentation jvm) {
        this.packages = packages;
        this.ring = ring;
        this.jvm = jvm;
    }

    /** Rewriting loads classes, which the JVM does not offer meanwhile. Repeat until none is new. */
    void install() throws UnmodifiableClassException {
        Muted muted = Muted.enter();
        jvm.addTransformer(this, true);
        for (List<Class<?>> missed; !(missed = missed()).isEmpty(); ) {
            jvm.retransformClasses(missed.toArray(new Class<?>[0]));
        }
        muted.thread = 0;
    }

    /** Rewrites the classes that were loaded by rewriting, or with too little stack or heap for it. */
    synchronized void catchUp() {
        if (ring.isStopped()) {
            return;
        }
        Muted muted = Muted.enter();
        try {
            for (Class<?> type : missed()) {
                try {
                    jvm.retransformClasses(late = type);
                } catch (UnmodifiableClassException | RuntimeException | LinkageError | InternalError failure) {
                    leave(type.getName(), failure);
                }
            }
        } finally {
            late = null;
            muted.thread = 0;
        }
    }

    /**
     * Empties the hooks, so that the JIT compiles them away. To restore the program's classes instead
     * would leave each method that is running in the interpreter for good.
     */
    void unhook() throws UnmodifiableClassException {
        jvm.retransformClasses(Hooks.class);
    }

    private static byte[] deafened(byte[] hooks) {
        return ClassFile.of().transformClass(ClassFile.of().parse(hooks), (builder, member) -> {
            if (member instanceof MethodModel method && method.methodName().equalsString("isRecording")) {
                int flags = method.flags().flagsMask();
                builder.withMethodBody(method.methodName(), method.methodType(), flags, code -> code.iconst_0().ireturn());
            } else {
                builder.with(member);
            }
        });
    }

    private List<Class<?>> missed() {
        var missed = new ArrayList<Class<?>>();
        for (Class<?> type : jvm.getAllLoadedClasses()) {
            if (!type.isArray()
                    && !type.isHidden()
                    && packages.include(type.getModule(), type.getClassLoader(), type.getName())
                    && offered.add(type.getClassLoader(), type.getName())
                    && jvm.isModifiableClass(type)) {
                missed.add(type);
            }
        }
        return missed;
    }

    /** An error that escapes leaves the class as it was, for {@link #catchUp}. */
    @Override
    public byte[] transform(
            Module module, ClassLoader loader, String name, Class<?> loaded, ProtectionDomain domain, byte[] bytes) {
        if (ring.isStopped()) {
            return loaded == Hooks.class ? deafened(bytes) : null;
        }
        // An overflow inside a class's initializer would break that class for the program too.
        descend(FRAMES);
        Muted muted = Muted.enter();
        try {
            if (loaded == null) {
                ring.countClass();
            }
            String className = (name != null ? name : classFiles.parse(bytes).thisClass().asInternalName()).replace('/', '.');
            if (!packages.include(module, loader, className)) {
                return null;
            }
            boolean isJdks = packages.isJdk(module, loader), isLate = loaded != null && loaded == late;
            byte[] rewritten = rewrite(bytes, className, isJdks, packages.isOwn(module, loader, className, domain), isLate);
            offered.add(loader, className);
            // Rewriting loads some of the JDK's classes, which matter only if the program uses them too.
            if (rewritten != null && isLate && !isJdks) {
                Notes.add(Notes.LATE, className);
            }
            return rewritten;
        } finally {
            muted.thread = 0;
        }
    }

    private static int descend(int frames) {
        return frames == 0 ? 0 : descend(frames - 1) + 1;
    }

    /** Null if the class is to stay as it is. */
    private byte[] rewrite(byte[] bytes, String className, boolean isJdks, boolean isOwn, boolean isLate) {
        try {
            ClassModel type = classFiles.parse(bytes);
            var storing = new ArrayList<MethodModel>();
            for (MethodModel method : type.methods()) {
                if (StoreRewriter.mayStore(method) && !isArrayCopy(type, method)) {
                    storing.add(method);
                }
            }
            if (storing.isEmpty()) {
                return null;
            }
            byte[] rewritten = classFiles.transformClass(type, (builder, member) -> {
                if (member instanceof MethodModel method && storing.contains(method)) {
                    var place = new Site.Method(className, method.methodName().stringValue(), isJdks, isOwn, isLate);
                    rewrite(type, method, place, builder);
                } else {
                    builder.with(member);
                }
            });
            // The JDK's classes all come from javac. A few load the verifier before the program starts.
            if (!isJdks || className.startsWith("java.lang.Module")) {
                verify(bytes, rewritten);
            }
            return rewritten;
        } catch (RuntimeException | LinkageError failure) {
            leave(className, failure);
            return null;
        }
    }

    /** This verifier objects to some classes that the JVM loads, so only a new objection counts. */
    private void verify(byte[] original, byte[] rewritten) {
        List<VerifyError> errors = classFiles.verify(rewritten);
        if (!errors.isEmpty() && errors.size() > classFiles.verify(original).size()) {
            throw errors.getLast();
        }
    }

    private static void leave(String className, Throwable failure) {
        Notes.add(Notes.UNHOOKED, className.concat(" (").concat(String.valueOf(failure.getMessage())).concat(")"));
    }

    private void rewrite(ClassModel type, MethodModel method, Site.Method place, ClassBuilder builder) {
        builder.transformMethod(method, (rewritten, part) -> {
            if (part instanceof CodeModel code) {
                rewritten.transformCode(code, new StoreRewriter(place, code, type.majorVersion()));
            } else {
                rewritten.with(part);
            }
        });
    }

    /** The JIT replaces these methods whole, hooks and all, so their callers report for them. */
    private static boolean isArrayCopy(ClassModel type, MethodModel method) {
        return CallRewriter.isArrayCopy(type.thisClass().asInternalName(), method.methodName().stringValue());
    }
}
