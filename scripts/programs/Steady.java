import clojure.java.api.Clojure;
import clojure.lang.IFn;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SplittableRandom;

/**
 * Steady PROGRAM [forever]: a program in its steady state. For each line of input it works for that many seconds,
 * and prints how many steps it made.
 */
public class Steady {
    interface Step {
        void run() throws Exception;
    }

    record Value(long stamp, String text) {}

    static final SplittableRandom RANDOM = new SplittableRandom(1);
    static final int ENTRIES = 500_000, ROWS = 100_000;

    public static void main(String[] args) throws Exception {
        Step step = switch (args[0]) {
            case "cache" -> cache();
            case "caffeine" -> caffeine();
            case "clojure" -> clojure();
            case "hsqldb" -> database("jdbc:hsqldb:mem:shop");
            case "h2" -> database("jdbc:h2:mem:shop");
            case "javac" -> () -> Compiler.main(new String[] {"java.logging", "java/util/logging"});
            default -> throw new IllegalArgumentException(args[0]);
        };
        if (args.length > 1) {
            while (true) step.run();
        }
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            long steps = 0;
            for (long end = System.nanoTime() + (long) (1e9 * Double.parseDouble(line)); System.nanoTime() < end; steps++) {
                step.run();
            }
            System.out.println(steps);
        }
    }

    static Step cache() {
        return lookups(new LinkedHashMap<>(16, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<Integer, Value> eldest) {
                return size() > ENTRIES;
            }
        });
    }

    static Step caffeine() {
        return lookups(Caffeine.newBuilder().maximumSize(ENTRIES).executor(Runnable::run).<Integer, Value>build().asMap());
    }

    /** Uniform lookups, four in five of which hit. */
    static Step lookups(Map<Integer, Value> cache) {
        for (int key = 0; key < ENTRIES; key++) cache.put(key, new Value(0, "x" + key));
        return () -> {
            for (int lookup = 0; lookup < 1000; lookup++) {
                int key = RANDOM.nextInt(ENTRIES + ENTRIES / 4);
                if (cache.get(key) == null) cache.put(key, new Value(lookup, "x" + key));
            }
        };
    }

    static Step clojure() {
        String source = """
                (let [atoms (vec (repeatedly %d #(atom {:hits 0})))]
                  (fn [] (dotimes [_ 1000] (swap! (rand-nth atoms) update :hits inc))))""";
        return ((IFn) Clojure.var("clojure.core", "load-string").invoke(source.formatted(ENTRIES)))::run;
    }

    /** Updates of an indexed column. */
    static Step database(String url) throws SQLException {
        var connection = DriverManager.getConnection(url);
        connection.createStatement().execute("create table item(id int primary key, name varchar(20), price int)");
        connection.createStatement().execute("create index by_price on item(price)");
        var insert = connection.prepareStatement("insert into item values (?, 'item', ?)");
        for (int id = 0; id < ROWS; id++) {
            insert.setInt(1, id);
            insert.setInt(2, RANDOM.nextInt(ROWS));
            insert.executeUpdate();
        }
        var update = connection.prepareStatement("update item set price = ? where id = ?");
        return () -> {
            for (int row = 0; row < 100; row++) {
                update.setInt(1, RANDOM.nextInt(ROWS));
                update.setInt(2, RANDOM.nextInt(ROWS));
                update.executeUpdate();
            }
        };
    }
}
