/* cardmark's write barrier, concurrent refinement and root scan, in a runtime's own heap.
 *
 * docs/embedding.md walks through it. It is C99 or C++, for GCC or Clang on 64-bit Linux, and under
 * the MIT or the Apache-2.0 licence, as you choose.
 *
 * A call that returns an int gives 0, or -1 for a failure. One that returns a handle gives NULL.
 * No callback may unwind or longjmp.
 */

#ifndef CARDMARK_H
#define CARDMARK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Why this thread's last failing call failed. The text lasts until its next failure. */
const char *cardmark_error(void);

/* ---- Describing the runtime ---- */

enum { CARDMARK_FENCELESS = 0, CARDMARK_COND_CARD = 1 };

/* Writes the address of each slot in the card from low up to high, and returns their number. There
 * is room for as many as would fill the card. It is asked about any card of an old or humongous
 * region, on any thread, while mutators run. The card may have no object under it.
 *
 * It returns CARDMARK_NOT_YET if it cannot parse the card, as under a half-built object. The card
 * then waits for the next pause, in which every card must parse. */
typedef ptrdiff_t (*cardmark_walk)(void *context, void *low, void *high, void **slots);
enum { CARDMARK_NOT_YET = -1 };

/* Every running thread should call cardmark_poll soon. Arm your own safepoints with release
 * ordering, and have each thread disarm its own before it polls. It is called on any thread, and
 * must not block or call cardmark. */
typedef void (*cardmark_request)(void *context);

typedef struct cardmark_config {
    /* 1 to 65,536 whole regions, from a multiple of the card size. Those in use must be mapped. */
    void *base;
    size_t size;
    size_t region_size; /* A power of two: 1 MiB. */
    size_t card_size;   /* A power of two, up to 64 KiB: 512. */
    bool tracks_old;    /* Whether old regions have remembered sets: no. */

    /* A slot refers to origin + ((bits & ~tag_mask & ~ignored_bits) << shift), if its bits are not
     * 0, (bits & tag_mask) == pointer_tag, and that address is in the heap. All are 0 by default. */
    size_t reference_size; /* 4, or by default 8. */
    uint64_t tag_mask;
    uint64_t pointer_tag;
    uint64_t ignored_bits;
    uint32_t shift;
    void *origin;

    void *context;
    cardmark_walk walk;
    cardmark_request request_polls; /* NULL, if every thread calls cardmark_poll often. */

    int barrier;            /* CARDMARK_FENCELESS. */
    size_t refiners;        /* Worker threads: 1. */
    size_t pause_threads;   /* For cardmark_scan_roots. The default, 0, is one for each core. */
    size_t backlog;         /* The pending cards at which workers wake: 4,096. */
    uint64_t pause_goal_us; /* If not 0, the most that pending work should add to a pause. */
} cardmark_config;

/* A configuration that lacks only base, size and walk. */
cardmark_config cardmark_defaults(void);

/* ---- The heap. Any thread may make these calls. ---- */

typedef struct cardmark_heap cardmark_heap;

/* Starts the workers, with every region free. */
cardmark_heap *cardmark_start(const cardmark_config *config);

/* Stops them and frees the handle. It fails while a thread is attached, or during a pause. */
int cardmark_stop(cardmark_heap *heap);

enum { CARDMARK_YOUNG = 1, CARDMARK_OLD = 2, CARDMARK_HUMONGOUS = 3 };

/* Gives free regions a kind, before anything is stored into them or points to them. Regions are
 * numbered from 0 at the base. Humongous ones hold one object, and references point into the first. */
int cardmark_allocate(cardmark_heap *heap, uint32_t first, uint32_t count, int kind);

/* Stands in for the barrier on what a collection stores, and on the roots that it leaves as they
 * are. The slots are read later, and those that need no remembering by then are passed over. */
int cardmark_remember(cardmark_heap *heap, void *const *slots, size_t count);

typedef struct cardmark_statistics {
    uint64_t cards_enqueued; /* Cards and slots that barriers handed on. */
    uint64_t cards_refined;  /* Those that were read, by anyone. */
    uint64_t cards_assisted; /* The part that mutators read, since the backlog overflowed. */
    uint64_t cards_drained;  /* The part that was left to pauses. */
    uint64_t handshakes;
} cardmark_statistics;

/* The totals so far. */
int cardmark_count(cardmark_heap *heap, cardmark_statistics *statistics);

/* ---- Threads. A handle is for the thread that attached it. ---- */

/* The fields are for the two inline functions. */
typedef struct cardmark_thread {
    uintptr_t cards;
    size_t card_shift;
    const uint64_t *poll_word;
    uint64_t answered;
} cardmark_thread;

/* Makes this thread a running mutator, once any pause has ended. Handshakes and pauses wait for a
 * running thread to poll, so park it before it blocks, and detach it before it exits. */
cardmark_thread *cardmark_attach(cardmark_heap *heap);
int cardmark_detach(cardmark_thread *thread);

/* A parked thread holds nobody up, and stores no reference. Unparking waits out any pause. */
int cardmark_park(cardmark_thread *thread);
int cardmark_unpark(cardmark_thread *thread);

enum { CARDMARK_CLEAN = 0 };
void cardmark_store_slow(cardmark_thread *thread, void *slot);
int cardmark_poll_slow(cardmark_thread *thread);

/* The barrier. Call it after an atomic store, which may be relaxed, and before any poll or parking.
 * The slot must be in the heap: as with any card table, the fast path does not check. Other misuse
 * that it finds fails every later pause. */
static inline void cardmark_after_store(cardmark_thread *thread, void *slot) {
    const uint8_t *card = (const uint8_t *)(thread->cards + ((uintptr_t)slot >> thread->card_shift));
    if (__builtin_expect(__atomic_load_n(card, __ATOMIC_RELAXED) == CARDMARK_CLEAN, 0)) {
        cardmark_store_slow(thread, slot);
    }
}

/* The same, after stores into each of the adjacent slots from low up to high. */
void cardmark_after_copy(cardmark_thread *thread, void *low, void *high);

/* Answers handshakes, stops for a pause, and refines if the backlog is overflowing. It may wait for
 * other threads' polls, so hold no lock that they could be waiting for. */
static inline int cardmark_poll(cardmark_thread *thread) {
    bool is_due = __atomic_load_n(thread->poll_word, __ATOMIC_RELAXED) != thread->answered;
    return __builtin_expect(is_due, 0) ? cardmark_poll_slow(thread) : 0;
}

/* ---- JITs ---- */

typedef void (*cardmark_store_entry)(cardmark_thread *thread, void *slot);
typedef int (*cardmark_poll_entry)(cardmark_thread *thread);

/* What to emit. It holds until cardmark_stop, and both entries follow the C calling convention.
 *
 *     after a store:  if (the byte at cards + (slot >> card_shift) == clean) store_slow(thread, slot);
 *     a poll:         if (*poll_word != the 64 bits at thread + answered_offset) poll_slow(thread);
 */
typedef struct cardmark_descriptor {
    uintptr_t cards;
    size_t card_shift;
    uint8_t clean;
    cardmark_store_entry store_slow;
    const uint64_t *poll_word;
    size_t answered_offset;
    cardmark_poll_entry poll_slow;
} cardmark_descriptor;

int cardmark_describe(cardmark_heap *heap, cardmark_descriptor *descriptor);

/* ---- Pauses. But for cardmark_work, these are for the thread that paused. ---- */

/* Stops the workers, and waits for each running thread to poll or park. This one must be parked or
 * unattached. cardmark_resume ends the pause, even if it then reports a failure. */
int cardmark_pause(cardmark_heap *heap);
int cardmark_resume(cardmark_heap *heap);

/* Is given a batch of roots, and the number of one of cardmark's pause threads. A root may come
 * twice, even on two threads. It may call cardmark_allocate and cardmark_remember. */
typedef void (*cardmark_visit)(void *context, size_t thread, void *const *roots, size_t count);

/* Finds the roots of some regions: the slots that point into them, from other regions that are not
 * young. It forgets them, so remember those that still matter. */
int cardmark_scan_roots(cardmark_heap *heap, const uint32_t *regions, size_t count,
                        cardmark_visit visit, void *context);

/* The same on your own threads. share has any of them call cardmark_work, which visits roots as
 * thread 0 until none is left, and returns once all of those calls have. */
typedef struct cardmark_scan cardmark_scan;
typedef void (*cardmark_share)(void *context, const cardmark_scan *scan);
int cardmark_share_roots(cardmark_heap *heap, const uint32_t *regions, size_t count,
                         cardmark_share share, void *context);
int cardmark_work(const cardmark_scan *scan, cardmark_visit visit, void *context);

/* Makes young regions old, where they are. As the pause ends they are walked, and their references
 * are remembered. */
int cardmark_promote(cardmark_heap *heap, uint32_t first, uint32_t count);

/* Makes regions free. Nothing may point into them any longer. */
int cardmark_free(cardmark_heap *heap, uint32_t first, uint32_t count);

/* Walks the whole heap, and fails if a reference is not remembered. The error names the first few. */
int cardmark_verify(cardmark_heap *heap);

#ifdef __cplusplus
}
#endif

#endif
