/* Writes a runtime's reference stores as a log that `cardmark import` reads.
 *
 * This file is all of it: C99 or C++, with POSIX threads. It is under the MIT or the Apache-2.0
 * licence, as you choose.
 *
 *     cardmark_log *log = cardmark_log_open("app.log");
 *     cardmark_log_young(log, nursery, nursery + size);
 *
 *     self->log = cardmark_log_attach(log);                     once for each mutator
 *     cardmark_log_store(self->log, object, slot, value, NULL); in the barrier, before any filter
 *     cardmark_log_detach(self->log);
 *
 *     cardmark_log_collection(log);                             while the world is stopped
 *     cardmark_log_close(log);
 *
 * Given NULL for its log or its mutator, every function does nothing. So logging is off if the log
 * is never opened. None may be called from a signal handler.
 */

#ifndef CARDMARK_LOG_H
#define CARDMARK_LOG_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CARDMARK_LOG_QUOTE_(text) #text
#define CARDMARK_LOG_EXPAND_(macro) CARDMARK_LOG_QUOTE_(macro)

/* A site that names this line of this file. */
#define CARDMARK_LOG_HERE __FILE__ ":" CARDMARK_LOG_EXPAND_(__LINE__)

enum {
    CARDMARK_LOG_BUFFER_BYTES = 1 << 16,
    CARDMARK_LOG_SITE_BYTES = 256,
    /* Four numbers of up to 18 characters and their commas, two ages, a site, and a line break. */
    CARDMARK_LOG_LINE_BYTES = 4 * 19 + 2 * 6 + CARDMARK_LOG_SITE_BYTES + 1
};

typedef struct cardmark_log cardmark_log;
typedef struct cardmark_log_mutator cardmark_log_mutator;

struct cardmark_log {
    /* Guards the other fields, and the mutators' links. */
    pthread_mutex_t lock;
    FILE *file;
    cardmark_log_mutator *mutators;
    uint64_t attached;
    /* The errno of the first failure, after which nothing more is written. */
    int error;
};

/* One mutator's buffer. Only one thread at a time may use it. */
struct cardmark_log_mutator {
    cardmark_log *log;
    cardmark_log_mutator *next, **link;
    uint64_t number;
    size_t length;
    char text[CARDMARK_LOG_BUFFER_BYTES];
};

/* Writes a number and then one character, and returns their end. */
static inline char *cardmark_log_hex_(char *at, uint64_t number, char after) {
    char *end = at + 3, *digit;
    uint64_t rest;
    for (rest = number >> 4; rest != 0; rest >>= 4) end++;
    at[0] = '0';
    at[1] = 'x';
    for (digit = end; digit != at + 2; number >>= 4) *--digit = "0123456789abcdef"[number & 15];
    *end = after;
    return end + 1;
}

/* The caller holds the lock. A barrier must leave errno as it was, and a pipe whose reader has left
 * must end the log and not the runtime, so the SIGPIPE for it is held back and then taken. Strict
 * ISO C without -pthread hides the calls for that. */
static inline void cardmark_log_write_(cardmark_log *log, const char *text, size_t length) {
    int callers_errno = errno;
#ifdef SIG_BLOCK
    int taken;
    sigset_t broken_pipe, callers_mask, pending;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &callers_mask);
#endif
    errno = 0;
    if (log->error == 0 && fwrite(text, 1, length, log->file) != length) {
        log->error = errno != 0 ? errno : EIO;
    }
#ifdef SIG_BLOCK
    if (errno == EPIPE && sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE)) {
        sigwait(&broken_pipe, &taken);
    }
    pthread_sigmask(SIG_SETMASK, &callers_mask, NULL);
#endif
    errno = callers_errno;
}

/* The caller holds the lock. */
static inline void cardmark_log_empty_(cardmark_log_mutator *mutator) {
    cardmark_log_write_(mutator->log, mutator->text, mutator->length);
    mutator->length = 0;
}

static inline void cardmark_log_range_(cardmark_log *log, const char *kind,
                                       const volatile void *low, const volatile void *high) {
    char line[CARDMARK_LOG_LINE_BYTES], *end = line;
    if (log == NULL || low == high) return;
    while (*kind != '\0') *end++ = *kind++;
    end = cardmark_log_hex_(end, (uintptr_t)low, ',');
    end = cardmark_log_hex_(end, (uintptr_t)high, '\n');
    pthread_mutex_lock(&log->lock);
    cardmark_log_write_(log, line, (size_t)(end - line));
    pthread_mutex_unlock(&log->lock);
}

/* Starts a log in a file, which it replaces, or in a named pipe. Returns NULL and sets errno if it
 * cannot. */
static inline cardmark_log *cardmark_log_open(const char *path) {
    static const char header[] = "slot,value,thread,holder,slot_age,value_age,site\n";
    cardmark_log *log = (cardmark_log *)calloc(1, sizeof *log);
    int error;
    if (log == NULL) return NULL;
    error = pthread_mutex_init(&log->lock, NULL);
    if (error == 0 && (log->file = fopen(path, "w")) == NULL) {
        error = errno;
        pthread_mutex_destroy(&log->lock);
    }
    if (error != 0) {
        free(log);
        errno = error;
        return NULL;
    }
    /* Each write is of whole lines, so a runtime that crashes still leaves a log. */
    setvbuf(log->file, NULL, _IONBF, 0);
    cardmark_log_write_(log, header, sizeof header - 1);
    return log;
}

/* From now on, the addresses from low up to but not including high are young. Any thread may call
 * this at any time, before it hands the range to a mutator. */
static inline void cardmark_log_young(cardmark_log *log, const volatile void *low,
                                      const volatile void *high) {
    cardmark_log_range_(log, "young,", low, high);
}

/* From now on they are old, as all addresses are at first. For promotion in place: call it after
 * cardmark_log_collection, in the same pause. */
static inline void cardmark_log_old(cardmark_log *log, const volatile void *low,
                                    const volatile void *high) {
    cardmark_log_range_(log, "old,", low, high);
}

/* Adds a mutator. Without the memory for it, this returns NULL and the log fails. */
static inline cardmark_log_mutator *cardmark_log_attach(cardmark_log *log) {
    cardmark_log_mutator *mutator;
    if (log == NULL) return NULL;
    mutator = (cardmark_log_mutator *)malloc(sizeof *mutator);
    pthread_mutex_lock(&log->lock);
    if (mutator != NULL) {
        mutator->log = log;
        mutator->number = log->attached++;
        mutator->length = 0;
        mutator->next = log->mutators;
        mutator->link = &log->mutators;
        if (mutator->next != NULL) mutator->next->link = &mutator->next;
        log->mutators = mutator;
    } else if (log->error == 0) {
        log->error = ENOMEM;
    }
    pthread_mutex_unlock(&log->lock);
    return mutator;
}

/* Each of the two ages ends in a comma. */
static inline void cardmark_log_line_(cardmark_log_mutator *mutator, const volatile void *holder,
                                      const volatile void *slot, const volatile void *value,
                                      const char *ages, const char *site) {
    char *end;
    int index;
    if (mutator == NULL) return;
    if (mutator->length > CARDMARK_LOG_BUFFER_BYTES - CARDMARK_LOG_LINE_BYTES) {
        pthread_mutex_lock(&mutator->log->lock);
        cardmark_log_empty_(mutator);
        pthread_mutex_unlock(&mutator->log->lock);
    }
    end = mutator->text + mutator->length;
    end = cardmark_log_hex_(end, (uintptr_t)slot, ',');
    end = cardmark_log_hex_(end, (uintptr_t)value, ',');
    end = cardmark_log_hex_(end, mutator->number, ',');
    end = cardmark_log_hex_(end, (uintptr_t)holder, ',');
    while (*ages != '\0') *end++ = *ages++;
    for (index = 0; site != NULL && site[index] != '\0' && index < CARDMARK_LOG_SITE_BYTES; index++) {
        char letter = site[index];
        *end++ = letter == ',' || letter == '"' || letter == '\n' || letter == '\r' ? '_' : letter;
    }
    *end++ = '\n';
    mutator->length = (size_t)(end - mutator->text);
}

/* Logs that value was stored into slot. The holder is the start of the slot's object, and the site
 * names the code that stored; either may be NULL. It takes the lock only when the buffer is full. */
static inline void cardmark_log_store(cardmark_log_mutator *mutator, const volatile void *holder,
                                      const volatile void *slot, const volatile void *value,
                                      const char *site) {
    cardmark_log_line_(mutator, holder, slot, value, ",,", site);
}

/* The same for a runtime whose objects do not move, in place of any young range. */
static inline void cardmark_log_aged_store(cardmark_log_mutator *mutator, const volatile void *holder,
                                           const volatile void *slot, const volatile void *value,
                                           int is_holder_old, int is_value_old, const char *site) {
    static const char *const ages[2][2] = {{"young,young,", "young,old,"}, {"old,young,", "old,old,"}};
    cardmark_log_line_(mutator, holder, slot, value, ages[is_holder_old != 0][is_value_old != 0], site);
}

/* Writes out a mutator's stores, and frees it. */
static inline void cardmark_log_detach(cardmark_log_mutator *mutator) {
    if (mutator == NULL) return;
    pthread_mutex_lock(&mutator->log->lock);
    cardmark_log_empty_(mutator);
    *mutator->link = mutator->next;
    if (mutator->next != NULL) mutator->next->link = mutator->link;
    pthread_mutex_unlock(&mutator->log->lock);
    free(mutator);
}

/* Ends an interval. It empties every mutator's buffer, so none may be storing: the runtime's own
 * stop of the world is what orders this after their stores. */
static inline void cardmark_log_collection(cardmark_log *log) {
    static const char line[] = "collection\n";
    cardmark_log_mutator *mutator;
    if (log == NULL) return;
    pthread_mutex_lock(&log->lock);
    for (mutator = log->mutators; mutator != NULL; mutator = mutator->next) {
        cardmark_log_empty_(mutator);
    }
    cardmark_log_write_(log, line, sizeof line - 1);
    pthread_mutex_unlock(&log->lock);
}

/* Detaches the remaining mutators and frees the log, which no thread may use any longer. Returns 0
 * if the log is whole, and otherwise the errno of the first failure. */
static inline int cardmark_log_close(cardmark_log *log) {
    int error;
    if (log == NULL) return 0;
    while (log->mutators != NULL) cardmark_log_detach(log->mutators);
    error = log->error;
    if (fclose(log->file) != 0 && error == 0) error = errno;
    pthread_mutex_destroy(&log->lock);
    free(log);
    return error;
}

#endif
