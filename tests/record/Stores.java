import java.net.URL;
import java.net.URLClassLoader;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

/** Programs whose stores are known. The first argument names one. */
public class Stores {
    static final Object[] OLD = new Object[4000];
    static final Object MARK = new Object();
    static volatile Object sink;

    public static void main(String[] arguments) throws Throwable {
        switch (arguments[0]) {
            case "short" -> fill(OLD.length);
            case "busy" -> busy();
            case "stubborn" -> stubborn();
            case "behaviour" -> behaviour(arguments);
            case "cued" -> cued(arguments[1]);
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
            default -> throw new IllegalArgumentException(arguments[0]);
        }
    }

    public static void fill(int stores) {
        for (int index = 0; index < stores; index++) {
            OLD[index] = MARK;
        }
    }

    static class Base {
        volatile Object first;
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

    /** Fills, and waits for a file. Then it echoes its input, and stores between collections. */
    static void cued(String go) throws Exception {
        fill(100);
        System.out.println("ready");
        while (!new java.io.File(go).exists()) {
            Thread.sleep(10);
        }
        System.out.println(new String(System.in.readAllBytes()));
        for (int round = 0; round < 1000; round++) {
            sink = MARK;
            System.gc();
            Thread.sleep(100);
        }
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
