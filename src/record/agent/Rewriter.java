package java.cardmark;

import static java.lang.constant.ConstantDescs.CLASS_INIT_NAME;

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
    private final Ring ring;
    private final boolean hooksStatics;

    Rewriter(Packages packages, Ring ring, boolean hooksStatics) {
        this.packages = packages;
        this.ring = ring;
        this.hooksStatics = hooksStatics;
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
        if (name == null || ring.isStopped()) {
            return null;
        }
        Muted.enter();
        String className = name.replace('/', '.');
        try {
            if (loaded == null) {
                ring.countClass();
            }
            if (!packages.include(module, loader, className)) {
                return null;
            }
            ClassModel type = classFiles.parse(bytes);
            boolean isJdks = packages.isJdk(module, loader);
            return classFiles.transformClass(
                    type, (builder, member) -> rewrite(type, className, isJdks, builder, member));
        } catch (RuntimeException | LinkageError failure) {
            ring.report(className + " could not be rewritten (" + failure + ")");
            return null;
        } finally {
            Muted.leave();
        }
    }

    private void rewrite(ClassModel type, String className, boolean isJdks, ClassBuilder builder, ClassElement member) {
        if (!(member instanceof MethodModel method) || isArrayCopy(type, method)) {
            builder.with(member);
            return;
        }
        var place = new Site.Method(className, method.methodName().stringValue(), isJdks);
        // Older code cannot name a class as a constant. An initializer's class is new, and so young.
        boolean statics = hooksStatics
                && type.majorVersion() >= ClassFile.JAVA_5_VERSION
                && !place.name().equals(CLASS_INIT_NAME);
        builder.transformMethod(method, (rewritten, part) -> {
            if (part instanceof CodeModel code) {
                rewritten.transformCode(code, new StoreRewriter(place, code, statics));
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
