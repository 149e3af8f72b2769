/* A toy runtime whose objects do not move, and that logs their ages to stdout.
 *
 * Its 1,024 objects lie side by side in 64 cards, and each is pointed at the next. The odd ones are
 * young, until a collection makes those of the first 32 cards old. */

#include "cardmark_log.h"

enum { OBJECTS = 1024 };

static _Alignas(1 << 15) struct object {
    long is_old, unused[2];
    struct object *next;
} objects[OBJECTS];

int main(void) {
    cardmark_log *log = cardmark_log_open("/dev/stdout");
    cardmark_log_mutator *mutator = cardmark_log_attach(log);
    for (int promoted = 0; promoted < OBJECTS; promoted += OBJECTS / 2) {
        for (int index = 0; index < OBJECTS; index++) objects[index].is_old = index % 2 == 0 || index < promoted;
        for (int index = 0; index < OBJECTS; index++) {
            struct object *holder = &objects[index], *value = &objects[(index + 1) % OBJECTS];
            holder->next = value;
            cardmark_log_aged_store(mutator, holder, &holder->next, value, holder->is_old, value->is_old, NULL);
        }
        cardmark_log_collection(log);
    }
    return cardmark_log_close(log);
}
