package java.cardmark;

/** Says why this JVM cannot be recorded, in words for the user. */
final class Unsupported extends Exception {
    private static final long serialVersionUID = 1;

    Unsupported(String reason) {
        super(reason);
    }
}
