package java.cardmark;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import jdk.internal.misc.Unsafe;

/**
 * The mapped file that cardmark reads; {@code journal.rs} gives its layout. It is whole after every
 * store, so nothing has to run when the JVM exits, halts or is killed.
 */
final class Journal {
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    private static final int STATE = 0, REGION_SIZE = 1, CARD_SIZE = 2, REGIONS = 3, SEEN = 4, RESTARTS = 5;
    private static final int HEADER_BYTES = 6 * Long.BYTES;
    private static final long RECORDING = 1, FINISHED = 2;

    final Window first;
    final Window second;
    private final long header;

    Journal(Path path, G1Heap heap, long count) throws IOException {
        long windowBytes = Window.bytes(heap, count);
        try (var file = FileChannel.open(path, CREATE_NEW, READ, WRITE)) {
            long bytes = HEADER_BYTES + 2 * windowBytes;
            header = file.map(FileChannel.MapMode.READ_WRITE, 0, bytes, Arena.global()).address();
        }
        first = new Window(heap, header + HEADER_BYTES);
        second = new Window(heap, header + HEADER_BYTES + windowBytes);
        set(REGION_SIZE, heap.regionSize);
        set(CARD_SIZE, heap.cardSize);
        set(REGIONS, heap.regions);
    }

    void start() {
        set(STATE, RECORDING);
    }

    void progress(long seen, long restarts) {
        set(SEEN, seen);
        set(RESTARTS, restarts);
    }

    void finish() {
        set(STATE, FINISHED);
    }

    /** Release: cardmark reads the windows once it has seen the state that follows them. */
    private void set(int word, long value) {
        UNSAFE.putLongRelease(null, header + (long) word * Long.BYTES, value);
    }
}
