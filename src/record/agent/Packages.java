package java.cardmark;

/** Decides whose stores are recorded. It runs as classes load, so it uses no collections itself. */
final class Packages {
    private static final String APPLICATION = "@app";
    /** The recorder, and the inner workings of calls that are recorded where they are made. */
    private static final String[] NEVER = {
        "java.cardmark", "java.lang.invoke", "jdk.internal", "sun.instrument", "sun.misc",
    };

    private final ClassLoader platform = ClassLoader.getPlatformClassLoader();
    private final String[] chosen;
    private final boolean application;

    Packages(String[] chosen) {
        this.chosen = chosen;
        application = isWithin(APPLICATION, chosen);
    }

    boolean include(Module module, ClassLoader loader, String className) {
        if (isWithin(className, NEVER)) {
            return false;
        }
        return isWithin(className, chosen) || (application && !isJdk(module, loader));
    }

    /** The JDK's tools, such as the compiler, share the application's loader. */
    private boolean isJdk(Module module, ClassLoader loader) {
        return loader == null || loader == platform || (module.isNamed() && module.getName().startsWith("jdk."));
    }

    private static boolean isWithin(String name, String[] scopes) {
        for (String scope : scopes) {
            if (name.equals(scope) || name.startsWith(scope.concat(".")) || name.startsWith(scope.concat("$"))) {
                return true;
            }
        }
        return false;
    }
}
