/* The runtime's own check: a walk of its whole heap, with no cards and no offset table. A root that
 * a collection missed is left pointing into a space that has been emptied. */

#include <stdio.h>
#include <stdlib.h>

#include "runtime.h"

/* A bit for each word of the heap at which an object begins. */
static uint8_t *starts;

static size_t word_of(const void *address) {
    return ((uintptr_t)address - (uintptr_t)heap.base) / sizeof(value);
}

static void check_slot(void *context, value *slot) {
    size_t word = word_of(object_of(*slot));
    (void)context;
    if (is_pointer(*slot) && (word >= word_of(heap.old_top) || !(starts[word / 8] >> word % 8 & 1))) {
        char problem[128];
        snprintf(problem, sizeof problem, "after collection %zu, slot %p points to no object",
                 total.collections + 1, (void *)slot);
        fail(problem);
    }
}

void check_heap(char *survivors, char *survivors_top) {
    char *spaces[][2] = {{survivors, survivors_top}, {heap.old, heap.old_top}};
    starts = calloc(word_of(heap.old_top) / 8 + 1, 1);
    if (starts == NULL) fail("out of memory for the check");
    for (int step = 0; step < 4; step++) {
        for (char *at = spaces[step % 2][0], *end; at < spaces[step % 2][1]; at = end) {
            object *o = (object *)at;
            end = at + bytes_in(o->header);
            if (step < 2) {
                starts[word_of(o) / 8] |= 1 << word_of(o) % 8;
            } else {
                visit_slots(o, o->header, o->fields, (value *)end, check_slot, NULL);
            }
        }
    }
    free(starts);
}
