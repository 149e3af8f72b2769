/** The twin of a workload in src/programs/workload. Tables are constants, so that C2 knows their types. */
interface Workload {
    /** Puts the heap as it is at the start of a round, with no card pending. */
    void reset();

    /** Builds one mutator's stream. What it returns is timed. */
    Runnable share(int mutator, long stores);

    /** Fails unless the objects are in the generations that the workload means them to be in. */
    void check();

    /** A count that depends on the whole stream, and that `cardmark run` can report too. */
    long fingerprint();
}
