import java.io.FileOutputStream;
import java.io.PrintStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import jdk.test.whitebox.WhiteBox;

/** Programs whose stores are known, and that print their objects' addresses. The first argument names one. */
public class Addresses {
    static final Object[] OLD = new Object[4000];
    static final Object MARK = new Object();
    static PrintStream out;
    static int sum;

    public static void main(String[] arguments) throws Throwable {
        out = new PrintStream(new FileOutputStream(System.getProperty("addresses")));
        System.gc();
        switch (arguments[0]) {
            case "addresses" -> addresses();
            case "operations" -> operations();
            case "library" -> library();
            default -> threads();
        }
        System.gc();
    }

    static void fill(int stores) {
        for (int index = 0; index < stores; index++) {
            OLD[index] = MARK;
        }
    }

    static void printAddress(String name, Object object) {
        out.println(name + "=" + WhiteBox.address(object));
    }

    static void addresses() {
        var huge = new Object[3 << 20];
        var young = new Object();
        fill(1000);
        huge[0] = young;
        huge[huge.length - 1] = null;
        OLD[0] = huge;
        printAddress("old", OLD);
        printAddress("mark", MARK);
        printAddress("young", young);
        printAddress("huge", huge);
        System.gc();
        huge[1] = young;
        printAddress("moved", young);
    }

    static class Shared {
        static Object field;
    }

    static class Heir extends Shared {}

    static class Base {
        volatile Object first;
    }

    static class Box extends Base {
        long number;
    }

    /** Each store that should be recorded writes MARK, into OLD at the next index or elsewhere. */
    static void operations() throws Throwable {
        VarHandle element = MethodHandles.arrayElementVarHandle(Object[].class);
        VarHandle field = MethodHandles.lookup().findVarHandle(Base.class, "first", Object.class);
        var unsafe = jdk.internal.misc.Unsafe.getUnsafe();
        long base = unsafe.arrayBaseOffset(Object[].class);
        var box = new Box();
        var wrong = new Object();

        OLD[0] = MARK;
        System.arraycopy(OLD, 0, OLD, 1, 1);
        System.arraycopy(OLD, 0, OLD, 2, 2);
        element.setRelease(OLD, 4, MARK);
        element.getAndSet(OLD, 5, MARK);
        element.compareAndSet(OLD, 6, null, MARK);
        element.compareAndExchange(OLD, 7, null, MARK);
        sum += element.compareAndExchange(OLD, 8, null, MARK) == null ? 1 : 0;
        unsafe.putReferenceVolatile(OLD, base + 4 * 9, MARK);
        unsafe.getAndSetReference(OLD, base + 4 * 10, MARK);
        unsafe.compareAndSetReference(OLD, base + 4 * 11, null, MARK);
        unsafe.compareAndExchangeReference(OLD, base + 4 * 12, null, MARK);

        element.compareAndSet(OLD, 0, wrong, wrong);
        element.compareAndExchange(OLD, 0, wrong, wrong);
        sum += element.compareAndExchange(OLD, 0, wrong, wrong) == null ? 1 : 0;
        unsafe.compareAndSetReference(OLD, base, wrong, wrong);
        unsafe.compareAndExchangeReference(OLD, base, wrong, wrong);
        System.arraycopy(new int[4], 0, new int[4], 0, 4);
        sum += Arrays.copyOf(new long[2], 3).clone().length;
        box.number = 1;
        try {
            Object[] strings = new String[1];
            strings[0] = wrong;
        } catch (ArrayStoreException expected) {
            // A store that throws is no store.
        }

        box.first = MARK;
        field.compareAndSet(box, MARK, MARK);
        // The first handle is made before its class is initialized, which makes it another kind.
        MethodHandles.lookup().findStaticVarHandle(Shared.class, "field", Object.class).setVolatile(MARK);
        VarHandle shared = MethodHandles.lookup().findStaticVarHandle(Shared.class, "field", Object.class);
        shared.compareAndSet(MARK, MARK);
        shared.compareAndSet(wrong, wrong);
        Shared.field = MARK;
        Heir.field = MARK;
        var shorter = Arrays.copyOf(OLD, 3);
        var padded = Arrays.copyOfRange(shorter, 1, 9);
        var cloned = shorter.clone();

        printAddress("old", OLD);
        printAddress("mark", MARK);
        out.println("first=" + (WhiteBox.address(box) + unsafe.objectFieldOffset(Base.class, "first")));
        long offset = unsafe.staticFieldOffset(Shared.class.getDeclaredField("field"));
        out.println("shared=" + (WhiteBox.address(Shared.class) + offset));
        printAddress("shorter", shorter);
        printAddress("padded", padded);
        printAddress("cloned", cloned);
    }

    /** Stores MARK 100 times by each of four classes, and fails as often to store OLD. */
    static void library() {
        var updater = AtomicReferenceFieldUpdater.newUpdater(Base.class, Object.class, "first");
        var array = new AtomicReferenceArray<Object>(100);
        var list = new ArrayList<Object>(100);
        var map = new ConcurrentHashMap<Integer, String>(1000);
        for (int index = 0; index < 100; index++) {
            var reference = new AtomicReference<Object>();
            var box = new Box();
            for (int attempt = 0; attempt < 2; attempt++) {
                Object value = attempt == 0 ? MARK : OLD;
                reference.compareAndSet(null, value);
                array.compareAndSet(index, null, value);
                updater.compareAndSet(box, null, value);
            }
            list.add(MARK);
            map.put(index, "");
        }
        printAddress("mark", MARK);
        printAddress("old", OLD);
        var unsafe = jdk.internal.misc.Unsafe.getUnsafe();
        printAddress("table", unsafe.getReference(map, unsafe.objectFieldOffset(ConcurrentHashMap.class, "table")));
    }

    /** Two platform and two virtual threads, which each store MARK 4,000 times. */
    static void threads() throws InterruptedException {
        var threads = new ArrayList<Thread>();
        for (int pair = 0; pair < 2; pair++) {
            threads.add(Thread.ofPlatform().start(() -> fill(OLD.length)));
            threads.add(Thread.ofVirtual().start(() -> fill(OLD.length)));
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }
}
