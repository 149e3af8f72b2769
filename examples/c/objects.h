/* The runtime's values, objects and memory. Nothing here knows of cardmark. */

#ifndef OBJECTS_H
#define OBJECTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))

#ifndef CARD_SIZE
#define CARD_SIZE 512
#endif
#define REGION_SIZE ((size_t)16 << 20)
#define HEAP_SIZE (((size_t)32 << 30) - REGION_SIZE)

/* An object's address plus 1, or twice an integer. 0 also serves as nil. */
typedef uint64_t value;

/* The header is the size in words and the layout. It is 0 while the object is half built, and a
 * value once the object has moved. */
typedef struct {
    uint64_t header;
    value fields[];
} object;

/* An array is all values, and bytes are none. The two others mix values with raw words. */
typedef enum { ARRAY = 1, BYTES, ENTRY, NODE } layout;
enum { ENTRY_HASH, ENTRY_CHAIN, ENTRY_NEWER, ENTRY_OLDER, ENTRY_PAYLOAD, ENTRY_FIELDS };
enum { NODE_LEFT, NODE_RIGHT, NODE_PAYLOAD, NODE_STAMP, NODE_FIELDS };
static const unsigned VALUE_FIELDS[] = {[BYTES] = 0, [ENTRY] = 0x1e, [NODE] = 0x07};

INLINE bool is_pointer(value v) { return v & 1; }
INLINE object *object_of(value v) { return (object *)(v - 1); }
INLINE value value_of(const object *o) { return (value)o + 1; }
INLINE uint64_t header_for(layout kind, size_t fields) { return (fields + 1) << 8 | kind << 1; }
INLINE layout layout_in(uint64_t header) { return (layout)(header >> 1 & 0x7f); }
INLINE size_t bytes_in(uint64_t header) { return (header >> 8) * sizeof(value); }

/* Eden, two survivor spaces and then the old space, each beginning a region. The old space only
 * grows. */
typedef struct {
    char *base;
    size_t space_size, young_size;
    char *old, *old_top;
    /* For each old card, how many words before it the object over its first word begins. */
    uint32_t *offsets;
} memory;
extern memory heap;

INLINE bool is_young(value v) { return v - (value)heap.base < heap.young_size && is_pointer(v); }
INLINE size_t card_of(const void *address) { return (size_t)((char *)address - heap.base) / CARD_SIZE; }

typedef void slot_visitor(void *context, value *slot);

/* Visits the slots of one object that lie from low up to high. */
INLINE void visit_slots(object *o, uint64_t header, value *low, value *high, slot_visitor *visit,
                        void *context) {
    if (layout_in(header) == ARRAY) {
        value *end = (value *)((char *)o + bytes_in(header));
        if (end > high) end = high;
        for (value *slot = o->fields > low ? o->fields : low; slot < end; slot++) visit(context, slot);
        return;
    }
    for (unsigned map = VALUE_FIELDS[layout_in(header)]; map != 0; map &= map - 1) {
        value *slot = &o->fields[__builtin_ctz(map)];
        if (low <= slot && slot < high) visit(context, slot);
    }
}

INLINE object *object_over(char *card) {
    return (object *)((value *)card - heap.offsets[card_of(card)]);
}

/* Visits the slots of whole old cards, and fails at a half-built object. Both acquiring loads pair
 * with the releases in allocate_old. */
INLINE bool walk_cards(char *low, char *high, slot_visitor *visit, void *context) {
    char *top = __atomic_load_n(&heap.old_top, __ATOMIC_ACQUIRE);
    if (low >= top) return true;
    if (high > top) high = top;
    for (object *o = object_over(low); (char *)o < high;) {
        uint64_t header = __atomic_load_n(&o->header, __ATOMIC_ACQUIRE);
        if (header == 0) return false;
        visit_slots(o, header, (value *)low, (value *)high, visit, context);
        o = (object *)((char *)o + bytes_in(header));
    }
    return true;
}

#endif
