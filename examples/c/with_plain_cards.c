/* What the runtime would have without cardmark, to measure it against: a card table that the
 * collector sweeps, and a prefetched walk of the objects under each dirty card. */

#include <string.h>

#include "runtime.h"

enum { STRIDE = 64, BATCH = 4096, CARDS_AHEAD = 4096 / CARD_SIZE };

static uint8_t *cards;
uint8_t *biased_cards;

void remset_start(void) {
    cards = map(HEAP_SIZE / CARD_SIZE);
    biased_cards = (uint8_t *)((uintptr_t)cards - (uintptr_t)heap.base / CARD_SIZE);
}

/* Cleans the dirty cards of one stride and appends them, eight at a time where none is dirty. */
INLINE char **sweep(size_t first, char **dirty) {
    uint64_t words[STRIDE / 8], any = 0;
    memcpy(words, cards + first, STRIDE);
    for (size_t index = 0; index < STRIDE / 8; index++) any |= words[index] << index;
    if (any == 0) return dirty;
    memset(cards + first, 0, STRIDE);
    for (; any != 0; any &= any - 1) {
        size_t bit = __builtin_ctzll(any);
        *dirty++ = heap.base + (first + bit % 8 * 8 + bit / 8) * CARD_SIZE;
    }
    return dirty;
}

/* Whether a slot is a root cannot be predicted, so this does not branch on it. */
INLINE void keep_if_root(void *cursor, value *slot) {
    value ***next = cursor;
    **next = slot;
    *next += (*slot - (value)heap.base < heap.young_size) & is_pointer(*slot);
}

static void scan(char **dirty, ptrdiff_t count, slot_list *roots) {
    reserve(roots, count * (CARD_SIZE / sizeof(value)) + 1);
    value **next = roots->slots + roots->count;
    for (ptrdiff_t index = -2 * CARDS_AHEAD; index < count; index++) {
        ptrdiff_t far = index + 2 * CARDS_AHEAD, near = index + CARDS_AHEAD;
        if (far < count) __builtin_prefetch(&heap.offsets[card_of(dirty[far])]);
        if (near >= 0 && near < count) {
            __builtin_prefetch(object_over(dirty[near]));
            for (size_t line = 0; line < CARD_SIZE; line += 64) __builtin_prefetch(dirty[near] + line);
        }
        if (index >= 0) walk_cards(dirty[index], dirty[index] + CARD_SIZE, keep_if_root, &next);
    }
    roots->count = next - roots->slots;
}

void remset_find_roots(char *eden, char *survivors, slot_list *roots) {
    char *dirty[BATCH + STRIDE], **end = dirty;
    (void)eden, (void)survivors;
    for (size_t card = card_of(heap.old); card <= card_of(heap.old_top); card += STRIDE) {
        end = sweep(card, end);
        if (end - dirty >= BATCH) {
            scan(dirty, end - dirty, roots);
            end = dirty;
        }
    }
    scan(dirty, end - dirty, roots);
}

void remset_end_collection(char *eden, char *survivors, const slot_list *kept) {
    (void)eden, (void)survivors;
    for (size_t index = 0; index < kept->count; index++) cards[card_of(kept->slots[index])] = 1;
}

/* A card table has no threads, and knows no kinds of space. */
void remset_stop(void) {}
void remset_add_space(char *space, size_t bytes, bool is_young) { (void)space, (void)bytes, (void)is_young; }
void remset_attach(mutator *self) { (void)self; }
void remset_detach(mutator *self) { (void)self; }
void remset_poll(mutator *self) { (void)self; }
void remset_park(mutator *self) { (void)self; }
void remset_unpark(mutator *self) { (void)self; }
