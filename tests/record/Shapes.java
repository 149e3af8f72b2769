import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

/** Stores that show what a recording should hold. `src/programs/record/tests/shapes.rs` knows them by their methods. */
public class Shapes {
    static class Base {
        Object first;
        long number;
    }

    static class Node extends Base {
        byte small;
        Object second;
        Object[] third;

        Node(Object value, Node other) {
            second = value;
            if (other != null) other.first = value;
        }
    }

    static Object shared = "shared";
    static Node[] nodes = new Node[20_000];
    static Object[] huge = new Object[600_000], aside = new Object[2000];
    static Object[] marker = new Object[1];
    static int sum;

    public static void main(String[] none) throws Exception {
        build();
        System.gc();
        open();
        overwrite();
        restate();
        elide();
        pointAside();
        collectYoung();
        open();
        System.gc();
        open();
    }

    static void build() throws InterruptedException {
        for (int index = 0; index < nodes.length; index++) {
            var node = nodes[index] = new Node(index % 3 == 0 ? null : new byte[index % 50], nodes[index / 2]);
            node.third = new Object[] {node, null, "text"};
            huge[index * 30] = node;
        }
        aside[1500] = shared;
        // Their stacks lie in the heap, as objects whose size their class does not give.
        for (int index = 0; index < 20; index++) {
            Thread thread = Thread.startVirtualThread(LockSupport::park);
            while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        }
    }

    /** The first store after a collection, at which the recorder reads the heap. */
    static void open() {
        marker[0] = marker;
    }

    /** Replaces the first node with the array of them all. */
    static void overwrite() {
        huge[0] = nodes;
    }

    /** Stores in each slot what it already holds. */
    static void restate() {
        shared = shared;
        for (int index = 0; index < nodes.length; index++) {
            Node node = nodes[index] = nodes[index];
            node.first = node.first;
            node.second = node.second;
            node.third = node.third;
            for (int element = 0; element < 3; element++) node.third[element] = node.third[element];
            if (index > 0) huge[index * 30] = huge[index * 30];
        }
    }

    /** The test has a row for each store. */
    static void elide() {
        Object nothing = null;
        Node node = new Node(shared, nodes[1]);
        nodes[1].second = null;
        nodes[1].second = nothing;
        nodes[1].second = sum == 0 ? shared : null;
        node.second = shared;
        Object[] pair = {shared, node};
        sum += pair.clone().length + Arrays.copyOf(huge, huge.length).length;
        System.arraycopy(pair, 0, nodes[2].third, 0, 2);
    }

    static void pointAside() {
        aside[1000] = new Object();
    }

    static void collectYoung() {
        var young = ManagementFactory.getGarbageCollectorMXBeans().get(0);
        for (long before = young.getCollectionCount(); young.getCollectionCount() == before; ) {
            sum += System.identityHashCode(new byte[100_000]);
        }
    }
}
