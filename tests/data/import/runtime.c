/* A toy runtime that logs its stores, as C99 or as C++.
 *
 * In each of three intervals, each of four threads stores into every slot of its own old array:
 * new objects into the array's first half, and null into the rest. The nursery alternates between
 * two spaces. The whole heap lies in one allocation, with no regard for regions. */

#include <string.h>

#include "cardmark_log.h"

enum { THREADS = 4, INTERVALS = 3, SLOTS = 4096, SPACE_BYTES = 1 << 16, CARD_BYTES = 512 };

struct mutator {
    pthread_t thread;
    cardmark_log_mutator *log;
    void **array;
    char *nursery;
};

static void *mutate(void *argument) {
    struct mutator *self = (struct mutator *)argument;
    int index;
    for (index = 0; index < SLOTS; index++) {
        void **slot = &self->array[index];
        if (index < SLOTS / 2) {
            *slot = self->nursery + 16 * index;
            cardmark_log_store(self->log, self->array, slot, *slot, "put(key, \"value\")");
        } else {
            *slot = NULL;
            cardmark_log_store(self->log, NULL, slot, NULL, CARDMARK_LOG_HERE);
        }
    }
    return NULL;
}

int main(int count, char **arguments) {
    size_t old_bytes = THREADS * SLOTS * sizeof(void *);
    char *block = (char *)malloc(CARD_BYTES + old_bytes + 2 * SPACE_BYTES);
    char *old = block + (CARD_BYTES - (uintptr_t)block % CARD_BYTES);
    cardmark_log *log = count > 1 ? cardmark_log_open(arguments[1]) : NULL;
    struct mutator mutators[THREADS];
    int interval, index, error;
    if (count > 1 && log == NULL) {
        perror(arguments[1]);
        return 1;
    }
    for (index = 0; index < THREADS; index++) {
        mutators[index].log = cardmark_log_attach(log);
        mutators[index].array = (void **)old + index * SLOTS;
    }
    for (interval = 0; interval < INTERVALS; interval++) {
        char *nursery = old + old_bytes + interval % 2 * SPACE_BYTES;
        cardmark_log_young(log, nursery, nursery + SPACE_BYTES);
        for (index = 0; index < THREADS; index++) {
            mutators[index].nursery = nursery;
            pthread_create(&mutators[index].thread, NULL, mutate, &mutators[index]);
        }
        for (index = 0; index < THREADS; index++) pthread_join(mutators[index].thread, NULL);
        if (interval + 1 < INTERVALS) {
            cardmark_log_collection(log);
            cardmark_log_old(log, nursery, nursery + SPACE_BYTES);
        }
    }
    /* Closing detaches the others. */
    cardmark_log_detach(mutators[1].log);
    error = cardmark_log_close(log);
    if (error != 0) fprintf(stderr, "%s: %s\n", arguments[1], strerror(error));
    free(block);
    return error != 0;
}
