package java.cardmark;

import java.security.CodeSource;
import java.security.ProtectionDomain;

/** Decides whose stores are recorded, and which code is the program's own. It runs as classes load, so it uses no collections itself. */
final class Packages {
    private static final String APPLICATION = "@app", JDK = "@jdk";
    /** The recorder, and the inner workings of calls that are recorded where they are made. */
    private static final String[] NEVER = {
        "java.cardmark", "java.lang.classfile", "java.lang.invoke", "jdk.internal", "sun.instrument", "sun.misc",
    };

    private final ClassLoader platform = ClassLoader.getPlatformClassLoader();
    private final String[] chosen;
    private final boolean application;
    private final boolean jdk;
    /** Or null, if the user names none. */
    private final String[] own;
    /** How the URL of the jar ends that `java -jar` runs. */
    private final String mainJar;

    Packages(String[] chosen, String own, String program) {
        this.own = own.isEmpty() ? null : own.split(",");
        mainJar = "/".concat(program.replace(" ", "%20"));
        this.chosen = chosen;
        application = isWithin(APPLICATION, chosen);
        jdk = isWithin(JDK, chosen);
    }

    boolean include(Module module, ClassLoader loader, String className) {
        if (isWithin(className, NEVER)) {
            return false;
        }
        return isWithin(className, chosen) || (isJdk(module, loader) ? jdk : application);
    }

    /** The JDK's tools, such as the compiler, share the application's loader. */
    boolean isJdk(Module module, ClassLoader loader) {
        return loader == null || loader == platform || (module.isNamed() && module.getName().startsWith("jdk."));
    }

    /** Unless the user says, a library is the JDK or any jar but the main one. */
    boolean isOwn(Module module, ClassLoader loader, String className, ProtectionDomain domain) {
        if (own != null) {
            return isWithin(className, own) || (isWithin(APPLICATION, own) && !isJdk(module, loader));
        }
        CodeSource source = domain == null ? null : domain.getCodeSource();
        String path = source == null || source.getLocation() == null ? null : source.getLocation().getPath();
        boolean isInJar = path != null && (path.endsWith(".jar") || path.endsWith(".jar!/"));
        return !isJdk(module, loader) && (!isInJar || path.endsWith(mainJar));
    }

    private static boolean isWithin(String name, String[] scopes) {
        for (String scope : scopes) {
            int end = scope.length();
            if (name.startsWith(scope) && (name.length() == end || ".$".indexOf(name.charAt(end)) >= 0)) {
                return true;
            }
        }
        return false;
    }
}
