import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import java.util.concurrent.locks.LockSupport;
import jdk.test.whitebox.WhiteBox;

/** Programs whose stores are known. The first argument names one. */
public class Stores {
    static final Object[] OLD = new Object[4000];
    static final Object MARK = new Object();
    static volatile Object sink;

    public static void main(String[] arguments) throws Throwable {
        switch (arguments[0]) {
            case "addresses" -> addresses();
            case "operations" -> operations();
            case "library" -> library();
            case "collections" -> collections();
            case "threads" -> {
                threads();
                printAddress("mark", MARK);
            }
            case "threads-alone" -> threads();
            case "busy" -> busy();
            case "stubborn" -> stubborn();
            case "behaviour" -> behaviour(arguments);
            case "halt" -> {
                fill(100);
                Runtime.getRuntime().halt(7);
            }
            case "idle" -> {
                fill(100);
                Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("shut down")));
                System.out.println("idle");
                Thread.sleep(120_000);
            }
            case "littering" -> {
                while (true) {
                    OLD[0] = new byte[10_000];
                }
            }
            default -> throw new IllegalArgumentException(arguments[0]);
        }
    }

    public static void fill(int stores) {
        for (int index = 0; index < stores; index++) {
            OLD[index] = MARK;
        }
    }

    static void printAddress(String name, Object object) {
        System.out.println(name + "=" + WhiteBox.address(object));
    }

    /** Two stores to skip, then 1,003 to record. */
    static void addresses() {
        var huge = new Object[3 << 20];
        fill(2);
        var young = new Object();
        fill(1000);
        huge[0] = young;
        huge[huge.length - 1] = null;
        OLD[0] = huge;
        printAddress("old", OLD);
        printAddress("mark", MARK);
        printAddress("young", young);
        printAddress("huge", huge);
    }

    static void collections() {
        fill(1000);
        var young = new Object[3000];
        printAddress("stale", young);
        System.gc();
        for (int index = 0; index < young.length; index++) {
            young[index] = MARK;
        }
        printAddress("moved", young);
        printAddress("mark", MARK);
        System.gc();
        fill(2000);
    }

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
        sink = element.compareAndExchange(OLD, 8, null, MARK);
        unsafe.putReferenceVolatile(OLD, base + 4 * 9, MARK);
        unsafe.getAndSetReference(OLD, base + 4 * 10, MARK);
        unsafe.compareAndSetReference(OLD, base + 4 * 11, null, MARK);
        unsafe.compareAndExchangeReference(OLD, base + 4 * 12, null, MARK);

        element.compareAndSet(OLD, 0, wrong, wrong);
        element.compareAndExchange(OLD, 0, wrong, wrong);
        sink = element.compareAndExchange(OLD, 0, wrong, wrong);
        unsafe.compareAndSetReference(OLD, base, wrong, wrong);
        unsafe.compareAndExchangeReference(OLD, base, wrong, wrong);
        System.arraycopy(new int[4], 0, new int[4], 0, 4);
        sink = Arrays.copyOf(new long[2], 3).clone();
        box.number = 1;
        try {
            Object[] strings = new String[1];
            strings[0] = wrong;
        } catch (ArrayStoreException expected) {
            // A store that throws is no store.
        }

        box.first = MARK;
        field.compareAndSet(box, MARK, MARK);
        var shorter = Arrays.copyOf(OLD, 3);
        var padded = Arrays.copyOfRange(shorter, 1, 9);
        var cloned = shorter.clone();

        printAddress("old", OLD);
        printAddress("mark", MARK);
        System.out.println("first=" + (WhiteBox.address(box) + unsafe.objectFieldOffset(Base.class, "first")));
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

    /** Holds a million old references, and makes two million stores. */
    static void busy() {
        var many = new Object[1_000_000];
        Arrays.fill(many, MARK);
        System.gc();
        System.out.println("busy");
        for (int round = 0; round < 500; round++) {
            fill(OLD.length);
        }
        sink = many;
        System.out.println("done");
    }

    /** Its shutdown hook prints its process's number, and takes two minutes. */
    static void stubborn() throws InterruptedException {
        fill(100);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            System.out.println(ProcessHandle.current().pid());
            LockSupport.parkNanos(120_000_000_000L);
        }));
        System.out.println("stubborn");
        Thread.sleep(120_000);
    }

    /** Its constructor stores the outer object before calling Object's. */
    class Inner {
        Object outer = Stores.this;
    }

    /** Does things that rewriting could break, and fails. */
    static void behaviour(String[] arguments) throws Exception {
        System.out.println(Arrays.toString(arguments) + new String(System.in.readAllBytes()));
        sink = new Stores().new Inner();
        URL[] path = {Stores.class.getProtectionDomain().getCodeSource().getLocation()};
        var isolating = new URLClassLoader(path, null) {
            @Override
            protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                return name.startsWith("java.") ? super.loadClass(name, resolve) : findClass(name);
            }
        };
        isolating.loadClass("Stores").getMethod("fill", int.class).invoke(null, 10);
        Base nothing = null;
        Object[] none = null;
        Runnable[] failures = {
            () -> nothing.first = MARK,
            () -> none[0] = MARK,
            () -> OLD[-1] = MARK,
            () -> System.arraycopy(OLD, 0, OLD, 1, OLD.length),
        };
        for (Runnable failure : failures) {
            try {
                failure.run();
            } catch (RuntimeException thrown) {
                thrown.printStackTrace();
            }
        }
        System.exit(3);
    }
}
