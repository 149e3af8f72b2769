package java.cardmark;

/** Decides whose stores are recorded. It runs as classes load, so it uses no collections itself. */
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

    Packages(String[] chosen) {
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
