import java.util.Map;
import java.util.NavigableMap;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * Concurrent THREADS SESSIONS REQUESTS: a session store that every thread shares. Each request
 * renews a random session in a hash map. One in four also moves it in an ordered index of
 * deadlines, and passes it through a queue to a ring of recent events.
 */
public class Concurrent {
    record Session(int user, long deadline, int visits) {}

    static final Map<Integer, Session> SESSIONS = new ConcurrentHashMap<>();
    static final NavigableMap<Long, Integer> DEADLINES = new ConcurrentSkipListMap<>();
    static final Queue<Session> EVENTS = new ConcurrentLinkedQueue<>();
    static final AtomicReferenceArray<Session> RECENT = new AtomicReferenceArray<>(4096);
    static final AtomicLong CLOCK = new AtomicLong();

    public static void main(String[] args) {
        int threads = Integer.parseInt(args[0]), sessions = Integer.parseInt(args[1]);
        long requests = Long.parseLong(args[2]);
        for (int user = 0; user < sessions; user++) {
            SESSIONS.put(user, new Session(user, extend(user), 0));
        }
        for (int thread = 0; thread < threads; thread++) {
            var random = new SplittableRandom(thread);
            new Thread(() -> {
                for (long request = 0; request < requests / threads; request++) {
                    serve(random.nextInt(sessions));
                    // As after a reply. It mixes the threads' stores even on a machine with few cores.
                    if (request % 64 == 0) Thread.yield();
                }
            }).start();
        }
    }

    static void serve(int user) {
        Session session = SESSIONS.compute(user, (key, old) -> renew(old));
        if ((session.visits() + user) % 4 == 0) {
            EVENTS.add(session);
            Session event = EVENTS.poll();
            if (event != null) RECENT.set((int) (event.deadline() % RECENT.length()), event);
        }
    }

    static Session renew(Session old) {
        int user = old.user(), visits = old.visits() + 1;
        if ((visits + user) % 4 != 0) return new Session(user, old.deadline(), visits);
        DEADLINES.remove(old.deadline());
        return new Session(user, extend(user), visits);
    }

    static long extend(int user) {
        long deadline = CLOCK.incrementAndGet();
        DEADLINES.put(deadline, user);
        return deadline;
    }
}
