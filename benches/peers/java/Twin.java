import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Phaser;

/** Runs one workload's rounds at the commands that peer.py describes. */
public final class Twin {
    static final String WORKLOAD = System.getProperty("workload");
    static final long SEED = Long.parseUnsignedLong(System.getProperty("seed"));
    static final int MUTATORS = Integer.getInteger("mutators");

    private final Workload workload = switch (WORKLOAD) {
        case "hot", "mixed" -> new Hot();
        case "scatter" -> new Scatter();
        case "bulk" -> new Bulk();
        case "filtered" -> new Filtered();
        case "churn", "churn-large" -> new Churn();
        case "lru", "lru-large" -> new Lru();
        case "trees" -> new Trees();
        default -> throw new IllegalArgumentException("no twin of " + WORKLOAD);
    };
    private final List<Mutator> mutators = new ArrayList<>();
    private Phaser gate;
    private long collectionsAtStart;

    public static void main(String[] arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            System.exit(1);
        });
        Twin twin = new Twin();
        Heap.collectAll();
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = commands.readLine()) != null; ) {
            System.out.println(twin.obey(line.split(" ")));
        }
    }

    private long obey(String[] words) throws InterruptedException {
        return switch (words[0]) {
            case "prepare" -> prepare(Integer.parseInt(words[1]), Long.parseLong(words[2]));
            case "play" -> play();
            case "collections" -> Heap.collections() - collectionsAtStart;
            case "fingerprint" -> workload.fingerprint();
            case "finish" -> finish();
            case "collect" -> collect();
            default -> throw new IllegalArgumentException("unknown command " + words[0]);
        };
    }

    private long prepare(int count, long stores) {
        workload.reset();
        mutators.clear();
        gate = new Phaser(count + 1);
        for (int index = 0; index < count; index++) {
            long share = stores * (index + 1) / count - stores * index / count;
            mutators.add(new Mutator(workload.share(index, share)));
        }
        mutators.forEach(Thread::start);
        gate.arriveAndAwaitAdvance();
        collectionsAtStart = Heap.collections();
        return 0;
    }

    private long play() throws InterruptedException {
        gate.arrive();
        long start = Long.MAX_VALUE;
        long end = Long.MIN_VALUE;
        for (Mutator mutator : mutators) {
            mutator.join();
            start = Math.min(start, mutator.start);
            end = Math.max(end, mutator.end);
        }
        return end - start;
    }

    private long finish() {
        workload.check();
        return collect();
    }

    private static long collect() {
        long start = System.nanoTime();
        Heap.collectYoung();
        return System.nanoTime() - start;
    }

    private final class Mutator extends Thread {
        private final Runnable share;
        long start;
        long end;

        Mutator(Runnable share) {
            this.share = share;
            setDaemon(true);
        }

        @Override
        public void run() {
            // Once to say that it is up, and once to be let go.
            gate.arriveAndAwaitAdvance();
            gate.arriveAndAwaitAdvance();
            start = System.nanoTime();
            share.run();
            end = System.nanoTime();
        }
    }
}
