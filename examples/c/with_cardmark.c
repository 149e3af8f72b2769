/* The whole embedding: all that the collector knows of old-to-young references comes from here. */

#include <string.h>

#include "runtime.h"

static cardmark_heap *pipeline;

static void must(int status) {
    if (status != 0) fail(cardmark_error());
}

static uint32_t region_of(const char *address) { return (size_t)(address - heap.base) / REGION_SIZE; }

INLINE void append(void *cursor, value *slot) { *(*(void ***)cursor)++ = slot; }

static ptrdiff_t walk(void *context, void *low, void *high, void **slots) {
    void **cursor = slots;
    (void)context;
    return walk_cards(low, high, append, &cursor) ? cursor - slots : CARDMARK_NOT_YET;
}

static void request_polls(void *context) {
    (void)context;
    arm_safepoints();
}

void remset_start(void) {
    cardmark_config config = cardmark_defaults();
    config.base = heap.base;
    config.size = HEAP_SIZE;
    config.region_size = REGION_SIZE;
    config.card_size = CARD_SIZE;
    config.tag_mask = config.pointer_tag = 1;
    config.walk = walk;
    config.request_polls = request_polls;
    config.pause_threads = 1;
    if (strcmp(options.barrier, "cond-card") == 0) {
        config.barrier = CARDMARK_COND_CARD;
    } else if (strcmp(options.barrier, "fenceless") != 0) {
        fail("the barriers are fenceless and cond-card");
    }
    pipeline = cardmark_start(&config);
    must(pipeline == NULL);
}

void remset_stop(void) { must(cardmark_stop(pipeline)); }

void remset_add_space(char *space, size_t bytes, bool is_young) {
    int kind = is_young ? CARDMARK_YOUNG : CARDMARK_OLD;
    must(cardmark_allocate(pipeline, region_of(space), bytes / REGION_SIZE, kind));
}

void remset_attach(mutator *self) {
    self->thread = cardmark_attach(pipeline);
    must(self->thread == NULL);
}

void remset_detach(mutator *self) { must(cardmark_detach(self->thread)); }
void remset_poll(mutator *self) { must(cardmark_poll(self->thread)); }
void remset_park(mutator *self) { must(cardmark_park(self->thread)); }
void remset_unpark(mutator *self) { must(cardmark_unpark(self->thread)); }

static void list_roots(void *context, size_t thread, void *const *roots, size_t count) {
    slot_list *list = context;
    (void)thread;
    reserve(list, count);
    memcpy(list->slots + list->count, roots, count * sizeof *roots);
    list->count += count;
}

void remset_find_roots(char *eden, char *survivors, slot_list *roots) {
    size_t count = heap.space_size / REGION_SIZE;
    uint32_t regions[2 * count];
    for (size_t index = 0; index < count; index++) {
        regions[index] = region_of(eden) + index;
        regions[count + index] = region_of(survivors) + index;
    }
    must(cardmark_pause(pipeline));
    if (options.verifies) must(cardmark_verify(pipeline));
    must(cardmark_scan_roots(pipeline, regions, 2 * count, list_roots, roots));
}

void remset_end_collection(char *eden, char *survivors, const slot_list *kept) {
    uint32_t count = heap.space_size / REGION_SIZE;
    must(cardmark_remember(pipeline, (void *const *)kept->slots, kept->count));
    must(cardmark_free(pipeline, region_of(survivors), count));
    must(cardmark_free(pipeline, region_of(eden), count));
    must(cardmark_allocate(pipeline, region_of(eden), count, CARDMARK_YOUNG));
    must(cardmark_resume(pipeline));
}
