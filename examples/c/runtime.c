/* Allocation, safepoints, and a copying nursery. An object that survives one collection goes to a
 * survivor space, and after a second to the old space. */

#include "runtime.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { TLAB_BYTES = 16 << 10, ROOTS_AHEAD = 16 };

memory heap;
totals total;
mutator mutators[MOST_THREADS];

/* The lock guards these, and the growth of the old space. A collection holds it throughout. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static size_t running, eden_used;
static bool wants_collection;
static char *survivors, *spare, *spare_top, *old_end;
static slot_list roots, kept;

void fail(const char *problem) {
    fprintf(stderr, "runtime: %s\n", problem);
    _Exit(1);
}

void *map(size_t bytes) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (start == MAP_FAILED) fail("cannot reserve address space");
    madvise(start, bytes, MADV_HUGEPAGE);
    return start;
}

void reserve(slot_list *list, size_t more) {
    if (list->count + more <= list->room) return;
    list->room = 2 * (list->count + more);
    list->slots = realloc(list->slots, list->room * sizeof *list->slots);
    if (list->slots == NULL) fail("out of memory for roots");
}

void start_runtime(void) {
    heap.base = map(HEAP_SIZE);
    heap.offsets = map(HEAP_SIZE / CARD_SIZE * sizeof *heap.offsets);
    heap.space_size = (options.nursery_bytes + REGION_SIZE - 1) / REGION_SIZE * REGION_SIZE;
    heap.young_size = 3 * heap.space_size;
    heap.old = heap.old_top = old_end = heap.base + heap.young_size;
    survivors = heap.base + heap.space_size;
    spare = survivors + heap.space_size;
    remset_start();
    remset_add_space(heap.base, 2 * heap.space_size, true);
}

/* The caller holds the lock. */
INLINE object *grow_old(size_t bytes) {
    char *start = heap.old_top, *end = start + bytes;
    for (; old_end < end; old_end += REGION_SIZE) {
        if (old_end == heap.base + HEAP_SIZE) fail("the old space is full");
        remset_add_space(old_end, REGION_SIZE, false);
    }
    for (size_t card = card_of(start + CARD_SIZE - 1); card <= card_of(end - 1); card++) {
        heap.offsets[card] = (heap.base + card * CARD_SIZE - start) / sizeof(value);
    }
    /* This release, and the header's, pair with the acquiring loads in walk_cards. */
    __atomic_store_n(&heap.old_top, end, __ATOMIC_RELEASE);
    return (object *)start;
}

/* A refiner that meets the object before it has a header cannot parse its card yet. */
value allocate_old(layout kind, size_t fields) {
    uint64_t header = header_for(kind, fields);
    pthread_mutex_lock(&lock);
    object *o = grow_old(bytes_in(header));
    pthread_mutex_unlock(&lock);
    __atomic_store_n(&o->header, header, __ATOMIC_RELEASE);
    return value_of(o);
}

/* ---- The collector ---- */

INLINE bool is_within(value v, const char *space) { return v - (value)space < heap.space_size; }

INLINE void evacuate(void *context, value *slot) {
    (void)context;
    if (!is_young(*slot) || is_within(*slot, spare)) return;
    object *o = object_of(*slot), *copy = (object *)spare_top;
    if (!is_pointer(o->header)) {
        size_t bytes = bytes_in(o->header);
        if (is_within(*slot, survivors)) {
            copy = grow_old(bytes);
        } else {
            spare_top += bytes;
        }
        memcpy(copy, o, bytes);
        o->header = value_of(copy);
    }
    *slot = o->header;
}

INLINE void evacuate_from_old(void *context, value *slot) {
    evacuate(context, slot);
    if (is_young(*slot)) {
        if (kept.count == kept.room) reserve(&kept, 1);
        kept.slots[kept.count++] = slot;
    }
}

/* Visits the object at start, and returns its end. */
INLINE char *scan_object(char *start, slot_visitor *visit) {
    object *o = (object *)start;
    char *end = start + bytes_in(o->header);
    visit_slots(o, o->header, o->fields, (value *)end, visit, NULL);
    return end;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void collect(void) {
    double start = now();
    roots.count = kept.count = 0;
    remset_find_roots(heap.base, survivors, &roots);
    total.root_seconds += now() - start;
    total.roots += roots.count;

    char *young_scan = spare_top = spare, *old_scan = heap.old_top;
    remset_add_space(spare, heap.space_size, true);
    for (size_t index = 0; index < options.threads; index++) {
        evacuate(NULL, &mutators[index].root);
        mutators[index].top = mutators[index].end = NULL;
    }
    for (size_t index = 0; index < roots.count; index++) {
        if (index + 2 * ROOTS_AHEAD < roots.count) {
            __builtin_prefetch(roots.slots[index + 2 * ROOTS_AHEAD]);
            __builtin_prefetch(object_of(*roots.slots[index + ROOTS_AHEAD]));
        }
        evacuate_from_old(NULL, roots.slots[index]);
    }
    while (young_scan < spare_top || old_scan < heap.old_top) {
        while (young_scan < spare_top) young_scan = scan_object(young_scan, evacuate);
        while (old_scan < heap.old_top) old_scan = scan_object(old_scan, evacuate_from_old);
    }
    if (options.checks) check_heap(spare, spare_top);
    remset_end_collection(heap.base, survivors, &kept);

    char *emptied = survivors;
    survivors = spare;
    spare = emptied;
    eden_used = 0;
    wants_collection = false;
    total.collections++;
}

/* ---- Safepoints ---- */

/* The release pairs with the acquire in safepoint_slow: its poll sees what it was armed for. */
void arm_safepoints(void) {
    for (size_t index = 0; index < options.threads; index++) {
        (void)__atomic_exchange_n(&mutators[index].is_armed, true, __ATOMIC_RELEASE);
    }
}

/* The caller holds the lock. Whoever stops last collects. */
static void stop_for_collection(mutator *self) {
    size_t collections = total.collections;
    wants_collection = true;
    arm_safepoints();
    remset_park(self);
    running--;
    while (total.collections == collections && running > 0) pthread_cond_wait(&changed, &lock);
    if (total.collections == collections) {
        collect();
        pthread_cond_broadcast(&changed);
    }
    running++;
    remset_unpark(self);
}

void safepoint_slow(mutator *self, size_t bytes) {
    char *tlab = NULL;
    if (__atomic_exchange_n(&self->is_armed, false, __ATOMIC_ACQUIRE)) remset_poll(self);
    pthread_mutex_lock(&lock);
    while (wants_collection || (size_t)(self->end - self->top) < bytes) {
        if (wants_collection || eden_used + TLAB_BYTES > options.nursery_bytes) {
            stop_for_collection(self);
        } else {
            tlab = self->top = heap.base + eden_used;
            self->end = tlab + TLAB_BYTES;
            eden_used += TLAB_BYTES;
        }
    }
    pthread_mutex_unlock(&lock);
    if (tlab != NULL) memset(tlab, 0, TLAB_BYTES);
}

void start_thread(mutator *self) {
    pthread_mutex_lock(&lock);
    running++;
    remset_attach(self);
    pthread_mutex_unlock(&lock);
}

void end_thread(mutator *self) {
    remset_detach(self);
    pthread_mutex_lock(&lock);
    running--;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}
