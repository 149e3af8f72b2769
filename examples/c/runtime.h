/* What the runtime's parts ask of each other. */

#ifndef RUNTIME_H
#define RUNTIME_H

#include "objects.h"

#ifndef PLAIN_CARDS
#include <cardmark.h>
#endif

enum { MOST_THREADS = 16 };

typedef struct {
    const char *barrier;
    size_t threads, nursery_bytes, size, operations;
    /* Whether each collection is followed by our own check, and preceded by cardmark's. */
    bool checks, verifies;
} settings;

typedef struct {
    _Alignas(128) char *top, *end;
    /* Set by any thread that wants this one to come to a safepoint. */
    bool is_armed;
    /* The one value that survives a safepoint. */
    value root;
    uint64_t random;
#ifndef PLAIN_CARDS
    cardmark_thread *thread;
#endif
} mutator;

typedef struct {
    value **slots;
    size_t count, room;
} slot_list;

/* ---- runtime.c: allocation, safepoints and the collector ---- */

typedef struct {
    size_t collections, roots;
    double root_seconds;
} totals;

extern settings options;
extern totals total;
extern mutator mutators[MOST_THREADS];

_Noreturn void fail(const char *problem);
void *map(size_t bytes);
void reserve(slot_list *list, size_t more);
void start_runtime(void);
void start_thread(mutator *self);
void end_thread(mutator *self);
void arm_safepoints(void);
void safepoint_slow(mutator *self, size_t bytes);
value allocate_old(layout kind, size_t fields);

/* Objects move only here. Afterwards, allocate has this many bytes to give. */
INLINE void safepoint(mutator *self, size_t bytes) {
    if (__atomic_load_n(&self->is_armed, __ATOMIC_RELAXED) || (size_t)(self->end - self->top) < bytes) {
        safepoint_slow(self, bytes);
    }
}

/* A young object, whose fields are 0. */
INLINE value allocate(mutator *self, layout kind, size_t fields) {
    object *o = (object *)self->top;
    o->header = header_for(kind, fields);
    self->top += bytes_in(o->header);
    return value_of(o);
}

/* ---- check.c ---- */

/* Fails unless each pointer in the old space and these survivors is to an object of theirs. */
void check_heap(char *survivors, char *survivors_top);

/* ---- with_cardmark.c or with_plain_cards.c: remembering the old slots that point to young objects ---- */

void remset_start(void);
void remset_stop(void);
void remset_add_space(char *space, size_t bytes, bool is_young);
void remset_attach(mutator *self);
void remset_detach(mutator *self);
void remset_poll(mutator *self);
void remset_park(mutator *self);
void remset_unpark(mutator *self);
void remset_find_roots(char *eden, char *survivors, slot_list *roots);
/* Both spaces have been emptied, and the slots that are kept point to new survivors. */
void remset_end_collection(char *eden, char *survivors, const slot_list *kept);

#ifdef PLAIN_CARDS
extern uint8_t *biased_cards;
INLINE void barrier(mutator *self, value *slot) {
    (void)self;
    __atomic_store_n(&biased_cards[(uintptr_t)slot / CARD_SIZE], 1, __ATOMIC_RELAXED);
}
#else
INLINE void barrier(mutator *self, value *slot) { cardmark_after_store(self->thread, slot); }
#endif

/* ---- What programs are written in ---- */

INLINE value get(value holder, size_t field) { return object_of(holder)->fields[field]; }

INLINE void set(mutator *self, value holder, size_t field, value v) {
    value *slot = &object_of(holder)->fields[field];
    __atomic_store_n(slot, v, __ATOMIC_RELAXED);
#ifdef FORGOTTEN_BARRIER /* To show that the checks can fail. It needs a single thread. */
    static unsigned long needed;
    if (is_young(v) && !is_young(holder) && ++needed == FORGOTTEN_BARRIER) return;
#endif
#ifndef UNFILTERED /* Only the nursery is ever collected, so no other value needs a barrier. */
    if (!is_young(v)) return;
#endif
    barrier(self, slot);
}

/* ---- programs.c. Each returns a sum of what it has read, which no collector may change. ---- */

extern value mailboxes;
enum { MAILBOXES = 256 };
uint64_t run_lru(mutator *self);
uint64_t run_tree(mutator *self);

#endif
