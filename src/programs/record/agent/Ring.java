package java.cardmark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.File;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import jdk.internal.misc.Unsafe;

/**
 * The memory that the agent shares with cardmark; {@code ring.rs} gives its layout. No disk is
 * behind it, so it cannot fault when one fills. It is whole after every event, so nothing has to
 * run when the JVM exits, halts or is killed.
 */
final class Ring {
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    private static final int PID = 0, STARTED = 1, CLASSES = 2, UNHOOKED = 3, SEEN = 16, WRITTEN = 17;
    private static final int CONSUMED = 32, SKIP = 33, STOP = 34, LEAVE = 35;
    private static final int TEXT_BYTES = 4096, DESCRIPTION = TEXT_BYTES;
    private static final int FIRST_EVENT = 2 * TEXT_BYTES, EVENT_BYTES = 4 * Long.BYTES, CAPACITY = 1 << 17;
    private static final int TURNS_BETWEEN_CHECKS = 1 << 14;

    /** One of cardmark's open files, under {@code /proc}. It goes when cardmark does. */
    private final File file;
    private final long base;
    private long written;

    Ring(String path) throws IOException {
        file = new File(path);
        try (var channel = FileChannel.open(file.toPath(), READ, WRITE)) {
            base = channel.map(FileChannel.MapMode.READ_WRITE, 0, channel.size(), Arena.global()).address();
        }
        stopIfAbandoned(); // Loads its classes, which must not happen under the recorder's lock.
    }

    boolean isClaimed() {
        return get(PID) != 0;
    }

    /** Whether this JVM is the first to come. */
    boolean claim() {
        return UNSAFE.compareAndSetLong(null, word(PID), 0, ProcessHandle.current().pid());
    }

    void start(String description) {
        putText(DESCRIPTION, description);
        set(STARTED, 1);
    }

    void countClass() {
        UNSAFE.getAndAddLong(null, word(CLASSES), 1);
    }

    void setSeen(long stores) {
        set(SEEN, stores);
    }

    long skip() {
        return get(SKIP);
    }

    boolean isStopped() {
        return get(STOP) != 0;
    }

    /** Whether cardmark has no more use even for HotSpot's log. */
    boolean isLeft() {
        return get(LEAVE) != 0;
    }

    void setUnhooked() {
        set(UNHOOKED, 1);
    }

    /** For one thread at a time. */
    void send(long head, long first, long second, long third) {
        if (!awaitBacklog(CAPACITY - 1)) {
            return;
        }
        long event = base + FIRST_EVENT + (written & (CAPACITY - 1)) * EVENT_BYTES;
        UNSAFE.putLong(event, head);
        UNSAFE.putLong(event + Long.BYTES, first);
        UNSAFE.putLong(event + 2 * Long.BYTES, second);
        UNSAFE.putLong(event + 3 * Long.BYTES, third);
        set(WRITTEN, written + 1);
        written++;
    }

    /** Waits until cardmark has no more than this many events left to handle. False if it never will. */
    boolean awaitBacklog(long events) {
        for (long turn = 1; written - get(CONSUMED) > events; turn++) {
            if (turn % TURNS_BETWEEN_CHECKS == 0) {
                stopIfAbandoned();
            }
            if (isStopped()) {
                return false;
            }
            SpinLock.pause();
        }
        return true;
    }

    void stopIfAbandoned() {
        if (!file.exists()) {
            set(STOP, 1);
            set(LEAVE, 1);
        }
    }

    private void putText(int offset, String text) {
        byte[] bytes = text.getBytes(UTF_8);
        int length = Math.min(bytes.length, TEXT_BYTES - 1);
        UNSAFE.copyMemory(bytes, Unsafe.ARRAY_BYTE_BASE_OFFSET, null, base + offset, length);
        UNSAFE.putByte(base + offset + length, (byte) 0);
    }

    /** Acquire, for the release in {@code Ring::set} on cardmark's side. */
    private long get(int index) {
        return UNSAFE.getLongAcquire(null, word(index));
    }

    /** Release, for the acquire in {@code Ring::get}. */
    private void set(int index, long value) {
        UNSAFE.putLongRelease(null, word(index), value);
    }

    private long word(int index) {
        return base + (long) index * Long.BYTES;
    }
}
