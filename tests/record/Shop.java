import java.util.concurrent.atomic.AtomicReferenceArray;

/** Two lines of its own dirty cards through one site of the JDK's, three for one. It runs for good. */
public class Shop {
    static final int CARD = 128, CARDS = 4000;
    static final AtomicReferenceArray<Object> SHELVES = new AtomicReferenceArray<>(CARD * CARDS);

    public static void main(String[] none) {
        for (int card = 0; ; card = (card + 1) % CARDS) {
            if (card % 4 == 0) {
                browse(card);
            } else {
                checkout(card);
            }
        }
    }

    static void browse(int card) {
        SHELVES.set(card * CARD, new byte[200]);
    }

    static void checkout(int card) {
        SHELVES.set(card * CARD, new byte[200]);
    }
}
