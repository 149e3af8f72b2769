package java.cardmark;

import java.lang.invoke.VarHandle;

/** What rewritten code calls, each time just after the program's own store has completed. */
public final class Hooks {
    private static volatile Recorder recorder;

    private Hooks() {}

    static void sendTo(Recorder destination) {
        recorder = destination;
    }

    public static void field(Object holder, Object value, int site) {
        fieldInConstructor(holder, value, null, site);
    }

    public static void fieldInConstructor(Object holder, Object value, Object constructed, int number) {
        if (isRecording()) {
            Site site = Site.numbered(number);
            long offset = site.offsetIn(holder);
            if (offset != Site.UNKNOWN) {
                recorder.store(site, holder == constructed ? Feed.ELIDED : 0, holder, offset, value);
            }
        }
    }

    public static void staticField(Object value, Class<?> owner, int number) {
        if (isRecording()) {
            Site site = Site.numbered(number);
            long offset = site.staticOffset(owner);
            if (offset != Site.UNKNOWN) {
                recorder.store(site, 0, site.declarer(owner), offset, value);
            }
        }
    }

    public static void element(Object array, int index, Object value, int site) {
        throughUnsafe(true, array, G1Heap.elementOffset(index), value, site);
    }

    public static void range(Object array, int from, int length, int site) {
        if (array instanceof Object[] references && length > 0 && isRecording()) {
            recorder.copy(Site.numbered(site), references, from, length);
        }
    }

    /** A new array that holds as much of {@code original}, from an index on, as fits. */
    public static void copy(Object copy, Object original, int from, int site) {
        if (copy instanceof Object[] references) {
            range(copy, 0, Math.min(references.length, ((Object[]) original).length - from), site);
        }
    }

    public static void throughUnsafe(boolean stored, Object holder, long offset, Object value, int site) {
        if (stored && holder != null && isRecording()) {
            recorder.store(Site.numbered(site), 0, holder, offset, value);
        }
    }

    public static void throughHandle(
            boolean stored, VarHandle handle, Object holder, int index, Object value, int site) {
        if (stored && isRecording()) {
            Handles.report(handle, holder, index, value, site);
        }
    }

    /** A comparison as a call, so that rewritten code gains no branch. */
    public static boolean same(Object witness, Object expected) {
        return witness == expected;
    }

    private static boolean isRecording() {
        Recorder current = recorder;
        return current != null && current.isListening();
    }
}
