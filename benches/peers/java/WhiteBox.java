package jdk.test.whitebox;

/** The few of HotSpot's testing hooks that the twins use. The JVM binds them by these names. */
public final class WhiteBox {
    static {
        registerNatives();
    }

    private static native void registerNatives();

    public native boolean isObjectInOldGen0(Object object);

    public native long getObjectSize0(Object object);

    public native void youngGC();
}
