package jdk.test.whitebox;

/** HotSpot's own test hook for an object's address: a second opinion that the recorder never asks. */
public class WhiteBox {
    private static native void registerNatives();

    private native long getObjectAddress0(Object object);

    static {
        registerNatives();
    }

    public static long address(Object object) {
        return new WhiteBox().getObjectAddress0(object);
    }
}
