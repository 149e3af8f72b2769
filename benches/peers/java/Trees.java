/** `trees`: short-lived binary trees, built from the leaves up, beside a long-lived one. */
final class Trees implements Workload {
    private static final int NODE_BYTES = 24;
    private static final int SHORT_LIVED_NODES = (1 << 16) - 1;
    private static final int LONG_LIVED_NODES = (24 << 20) / NODE_BYTES;

    private record Node(Node left, Node right, int nodes) {}

    private final Node longLived = build(LONG_LIVED_NODES);
    private final Node[][] holders = new Node[Twin.MUTATORS][1];

    /** The children come first, so that a node's stores initialise it and need no barrier. */
    private static Node build(int nodes) {
        Node left = child(nodes >> 1);
        Node right = child((nodes - 1) >> 1);
        return new Node(left, right, nodes);
    }

    private static Node child(int nodes) {
        if (nodes > 1) return build(nodes);
        return nodes == 1 ? new Node(null, null, 1) : null;
    }

    @Override
    public void reset() {
        for (Node[] holder : holders) holder[0] = null;
        Heap.collectAll();
    }

    @Override
    public Runnable share(int mutator, long stores) {
        Node[] holder = holders[mutator];
        return () -> {
            for (long left = stores; left > 0; left -= SHORT_LIVED_NODES) {
                holder[0] = build((int) Math.min(left, SHORT_LIVED_NODES));
            }
        };
    }

    @Override
    public void check() {
        Heap.requireOld(longLived, "the long-lived tree");
        Heap.requireSize(longLived, NODE_BYTES);
        Heap.require(count(longLived) == LONG_LIVED_NODES, "the long-lived tree has lost nodes");
        for (Node[] holder : holders) {
            Heap.requireOld(holder, "a holder");
            Heap.require(count(holder[0]) == holder[0].nodes, "a tree has the wrong nodes");
        }
    }

    private static int count(Node tree) {
        return tree == null ? 0 : 1 + count(tree.left) + count(tree.right);
    }

    @Override
    public long fingerprint() {
        throw new UnsupportedOperationException("trees has no random stream");
    }
}
