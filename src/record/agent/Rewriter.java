package java.cardmark;

import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassElement;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.CodeModel;
import java.lang.classfile.MethodModel;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.HashSet;

/** Rewrites the chosen classes, those already loaded and those to come. */
final class Rewriter implements ClassFileTransformer {
    /**
     * Working out stack maps would mean loading the program's classes. The hooks add no branches,
     * so each method keeps the map that it came with; widening a jump would add one.
     */
    private final ClassFile classFiles = ClassFile.of(
            ClassFile.StackMapsOption.DROP_STACK_MAPS, ClassFile.ShortJumpsOption.FAIL_ON_SHORT_JUMPS);
    private final Packages packages;
    private final Problems problems;

    Rewriter(Packages packages, Problems problems) {
        this.packages = packages;
        this.problems = problems;
    }

    /** Rewriting loads classes, which the JVM does not offer meanwhile. Repeat until none is new. */
    void install(Instrumentation jvm) throws UnmodifiableClassException {
        var done = new HashSet<Class<?>>();
        var fresh = new ArrayList<Class<?>>();
        Muted.enter();
        jvm.addTransformer(this, true);
        do {
            fresh.clear();
            for (Class<?> type : jvm.getAllLoadedClasses()) {
                boolean chosen = packages.include(type.getModule(), type.getClassLoader(), type.getName());
                if (chosen && jvm.isModifiableClass(type) && done.add(type)) {
                    fresh.add(type);
                }
            }
            jvm.retransformClasses(fresh.toArray(new Class<?>[0]));
        } while (!fresh.isEmpty());
        Muted.leave();
    }

    @Override
    public byte[] transform(
            Module module, ClassLoader loader, String name, Class<?> loaded, ProtectionDomain domain, byte[] bytes) {
        if (name == null || !packages.include(module, loader, name.replace('/', '.'))) {
            return null;
        }
        Muted.enter();
        try {
            ClassModel type = classFiles.parse(bytes);
            return classFiles.transformClass(type, (builder, member) -> rewrite(type, builder, member));
        } catch (RuntimeException | LinkageError failure) {
            problems.report(name.replace('/', '.') + " could not be rewritten (" + failure + ")");
            return null;
        } finally {
            Muted.leave();
        }
    }

    private static void rewrite(ClassModel type, ClassBuilder builder, ClassElement member) {
        if (!(member instanceof MethodModel method) || isArrayCopy(type, method)) {
            builder.with(member);
            return;
        }
        builder.transformMethod(method, (rewritten, part) -> {
            if (part instanceof CodeModel code) {
                rewritten.transformCode(code, new StoreRewriter(method, code));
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
