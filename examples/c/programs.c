/* Two programs. Each thread has a structure of its own, and posts some of its objects for all. */

#include "runtime.h"

enum { PAYLOAD_WORDS = 4, REQUEST_FIELDS = 7, OPERATION_BYTES = 256, POST_EVERY = 1024 };
enum { READS_PER_UPDATE = 15 };

/* An old array. */
value mailboxes;

/* SplitMix64's finaliser, which no two inputs leave alike. */
INLINE uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

INLINE uint64_t draw(mutator *self) { return mix(self->random += 0x9e3779b97f4a7c15); }

/* Its second word looks like a pointer to a young object, and is none. */
INLINE value new_payload(mutator *self, uint64_t number) {
    value payload = allocate(self, BYTES, PAYLOAD_WORDS);
    object_of(payload)->fields[0] = number;
    object_of(payload)->fields[1] = payload;
    return payload;
}

/* Each operation allocates a request, which dies at once unless it is posted. */
INLINE void begin_operation(mutator *self, size_t number) {
    safepoint(self, OPERATION_BYTES);
    value request = allocate(self, ARRAY, REQUEST_FIELDS);
    object_of(request)->fields[0] = number << 1;
    if (number % POST_EVERY == 0) set(self, mailboxes, mix(number) % MAILBOXES, request);
}

/* ---- An LRU cache: a hash table of chains, through a ring in the order of use ---- */

INLINE void unlink_entry(mutator *self, value entry) {
    value newer = get(entry, ENTRY_NEWER), older = get(entry, ENTRY_OLDER);
    set(self, newer, ENTRY_OLDER, older);
    set(self, older, ENTRY_NEWER, newer);
}

INLINE void make_newest(mutator *self, value ring, value entry) {
    value newest = get(ring, ENTRY_OLDER);
    set(self, entry, ENTRY_NEWER, ring);
    set(self, entry, ENTRY_OLDER, newest);
    set(self, newest, ENTRY_NEWER, entry);
    set(self, ring, ENTRY_OLDER, entry);
}

INLINE void evict(mutator *self, value buckets, value entry) {
    value holder = buckets;
    size_t field = get(entry, ENTRY_HASH) & (options.size - 1);
    for (; get(holder, field) != entry; field = ENTRY_CHAIN) holder = get(holder, field);
    set(self, holder, field, get(entry, ENTRY_CHAIN));
    unlink_entry(self, entry);
}

uint64_t run_lru(mutator *self) {
    uint64_t sum = 0;
    size_t entries = 0;
    /* Old objects never move. */
    value buckets = allocate_old(ARRAY, options.size), ring = allocate_old(ENTRY, ENTRY_FIELDS);
    set(self, ring, ENTRY_NEWER, ring);
    set(self, ring, ENTRY_OLDER, ring);
    for (size_t number = 0; number < options.operations; number++) {
        begin_operation(self, number);
        /* There are twice as many keys as fit, and the low ones are drawn most. */
        uint64_t bits = draw(self), skewed = (bits >> 32) * (uint32_t)bits >> 32;
        uint64_t hash = mix(skewed * 2 * options.size >> 32), bucket = hash & (options.size - 1);
        value entry = get(buckets, bucket);
        while (entry != 0 && get(entry, ENTRY_HASH) != hash) entry = get(entry, ENTRY_CHAIN);
        if (entry != 0) {
            sum += get(get(entry, ENTRY_PAYLOAD), 0);
            unlink_entry(self, entry);
        } else {
            if (++entries > options.size) evict(self, buckets, get(ring, ENTRY_NEWER));
            entry = allocate(self, ENTRY, ENTRY_FIELDS);
            object_of(entry)->fields[ENTRY_HASH] = hash;
            object_of(entry)->fields[ENTRY_CHAIN] = get(buckets, bucket);
            object_of(entry)->fields[ENTRY_PAYLOAD] = new_payload(self, number);
            set(self, buckets, bucket, entry);
        }
        make_newest(self, ring, entry);
    }
    return sum;
}

/* ---- A complete binary tree, which is mostly read ---- */

/* Nodes are numbered from 1, level by level. */
INLINE value node_at(value node, size_t number) {
    for (int bit = 62 - __builtin_clzll(number); bit >= 0; bit--) node = get(node, number >> bit & 1);
    return node;
}

/* The next node depth first, or 1 after the last. */
INLINE size_t after(size_t number) {
    return 2 * number < options.size ? 2 * number : (number + 1) >> __builtin_ctzll(number + 1);
}

uint64_t run_tree(mutator *self) {
    uint64_t sum = 0;
    safepoint(self, OPERATION_BYTES);
    self->root = allocate(self, NODE, NODE_FIELDS);
    for (size_t number = 2; number != 1; number = after(number)) {
        safepoint(self, OPERATION_BYTES);
        set(self, node_at(self->root, number / 2), number % 2, allocate(self, NODE, NODE_FIELDS));
    }
    for (size_t number = 0; number < options.operations; number++) {
        begin_operation(self, number);
        value node = node_at(self->root, (draw(self) & (options.size - 1)) | 1);
        if (number % (READS_PER_UPDATE + 1) == 0) {
            set(self, node, NODE_PAYLOAD, new_payload(self, number));
            object_of(node)->fields[NODE_STAMP] = number | 1;
        } else if (get(node, NODE_PAYLOAD) != 0) {
            sum += get(get(node, NODE_PAYLOAD), 0) + get(node, NODE_STAMP);
        }
    }
    return sum;
}
