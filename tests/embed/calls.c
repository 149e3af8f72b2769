/* The calls that the example does not make, on compressed references, and every misuse of them.
 * It is also compiled as C++. */

#include <cardmark.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CHECK(condition) check(condition, __LINE__)
#define WORKS(call) CHECK((call) == 0)
#define REFUSED(call, cause) CHECK((call) == -1 && strstr(cardmark_error(), cause))

enum { REGION = 1 << 20, REGIONS = 32 << 10, LAST = REGIONS - 1, ROOTS = 4000, STRIDE = 61 };

/* Each word of the last region is a slot. A reference is its offset over 8. */
static char *base;
static uint32_t *slots;
static cardmark_heap *heap;
static cardmark_thread *thread;
static ptrdiff_t walk_gives;
static int visits[ROOTS];
static sem_t requested, may_resume;

static void check(bool holds, int line) {
    if (!holds) fprintf(stderr, "line %d; the last error is \"%s\"\n", line, cardmark_error()), _Exit(1);
}

static ptrdiff_t walk(void *context, void *low, void *high, void **found) {
    ptrdiff_t count = 0;
    CHECK(context == &walk_gives);
    for (char *slot = (char *)low; slot < (char *)high && slot >= (char *)slots; slot += 4) found[count++] = slot;
    return walk_gives != 0 ? walk_gives : count;
}

static void request_polls(void *context) {
    (void)context;
    sem_post(&requested);
}

static cardmark_config described(void) {
    cardmark_config config = cardmark_defaults();
    config.base = config.origin = base;
    config.size = (size_t)REGIONS * REGION;
    config.reference_size = 4;
    config.shift = 3;
    config.walk = walk;
    config.request_polls = request_polls;
    config.context = &walk_gives;
    return config;
}

static void start(void) {
    cardmark_config config = described();
    WORKS(sem_init(&requested, 0, 0));
    heap = cardmark_start(&config);
    WORKS(cardmark_allocate(heap, LAST, 1, CARDMARK_OLD));
    WORKS(cardmark_allocate(heap, LAST - 1, 1, CARDMARK_YOUNG));
    thread = cardmark_attach(heap);
    memset(slots, 0, REGION);
}

static uint32_t *store_young(int index) {
    __atomic_store_n(&slots[index], (uint32_t)(LAST - 1) * (REGION / 8), __ATOMIC_RELAXED);
    return &slots[index];
}

static void visit(void *context, size_t number, void *const *roots, size_t count) {
    (void)context, (void)number;
    REFUSED(cardmark_resume(heap), "cardmark_resume: ");
    WORKS(cardmark_remember(heap, roots, count));
    while (count > 0) {
        ptrdiff_t index = (uint32_t *)roots[--count] - slots;
        CHECK(index % STRIDE == 0);
        __atomic_store_n(&visits[index / STRIDE], 1, __ATOMIC_RELAXED);
    }
}

static void *work(void *scan) {
    WORKS(cardmark_work((const cardmark_scan *)scan, visit, NULL));
    return NULL;
}

static void beside(void *(*job)(void *), void *argument, bool is_shared) {
    pthread_t other;
    WORKS(pthread_create(&other, NULL, job, argument));
    if (is_shared) job(argument);
    pthread_join(other, NULL);
}

static void share(void *context, const cardmark_scan *scan) {
    if (context != NULL) beside(work, (void *)scan, true);
}

static void expect_every_root(void) {
    for (int index = 0; index < ROOTS; index++) CHECK(visits[index]);
    memset(visits, 0, sizeof visits);
}

static void a_collection_finds_every_root(void) {
    uint32_t young = LAST - 1;
    start();
    for (int index = 0; index < ROOTS; index++) {
        uint32_t *slot = store_young(index * STRIDE);
        index % 2 ? cardmark_after_store(thread, slot) : cardmark_after_copy(thread, slot, slot + 1);
        WORKS(cardmark_poll(thread));
    }
    WORKS(cardmark_park(thread));
    WORKS(cardmark_pause(heap));
    REFUSED(cardmark_share_roots(heap, &young, 1, share, NULL), "no thread worked on the scan");
    WORKS(cardmark_share_roots(heap, &young, 1, share, &young));
    expect_every_root();
    WORKS(cardmark_scan_roots(heap, &young, 1, visit, NULL));
    expect_every_root();
    WORKS(cardmark_verify(heap));

    char message[100];
    snprintf(message, sizeof message, "slot %p points to %p", (void *)store_young(ROOTS * STRIDE + 999),
             (void *)((char *)slots - REGION));
    REFUSED(cardmark_verify(heap), message);
    WORKS(cardmark_promote(heap, young, 1));
    WORKS(cardmark_verify(heap));
    WORKS(cardmark_resume(heap));
    WORKS(cardmark_detach(thread));
    WORKS(cardmark_stop(heap));
}

static void *intrude(void *unused) {
    REFUSED(cardmark_unpark(thread), "another thread attached this handle");
    REFUSED(cardmark_detach(thread), "another thread attached this handle");
    REFUSED(cardmark_resume(heap), "this thread holds no pause");
    return unused;
}

static void misuse_is_an_error(void) {
    start();
    CHECK(cardmark_attach(heap) == NULL && cardmark_attach(NULL) == NULL);
    REFUSED(cardmark_pause(heap), "cardmark_pause: this thread is running");
    REFUSED(cardmark_free(heap, LAST, 1), "this thread holds no pause");
    REFUSED(cardmark_stop(heap), "a thread is still attached");
    REFUSED(cardmark_allocate(heap, 0, 1, 9), "9 is not a kind of region");
    REFUSED(cardmark_allocate(heap, 2, UINT32_MAX, CARDMARK_OLD), "past 2^32");
    REFUSED(cardmark_remember(heap, NULL, 1), "an array is NULL");
    REFUSED(cardmark_describe(heap, NULL), "NULL");
    REFUSED(cardmark_park(NULL), "NULL");
    WORKS(cardmark_park(thread));
    REFUSED(cardmark_poll(thread), "this thread is parked");
    WORKS(cardmark_pause(heap));
    beside(intrude, NULL, false);
    REFUSED(cardmark_unpark(thread), "holds a pause");
    REFUSED(cardmark_scan_roots(heap, NULL, 0, NULL, NULL), "visit is NULL");
    WORKS(cardmark_detach(thread));
    REFUSED(cardmark_stop(heap), "a pause has not been resumed");
    WORKS(cardmark_resume(heap));
    WORKS(cardmark_stop(heap));
}

static void *pause_for_a_while(void *unused) {
    WORKS(cardmark_pause(heap));
    sem_wait(&may_resume);
    WORKS(cardmark_resume(heap));
    return unused;
}

static void a_heap_outlives_a_pause_that_is_beginning_or_ending(void) {
    pthread_t other;
    start();
    WORKS(sem_init(&may_resume, 0, 0));
    WORKS(pthread_create(&other, NULL, pause_for_a_while, NULL));
    sem_wait(&requested);
    WORKS(cardmark_detach(thread));
    REFUSED(cardmark_stop(heap), "paus");
    sem_post(&may_resume);
    while (cardmark_stop(heap) != 0) sched_yield();
    pthread_join(other, NULL);
}

static void *store_with_the_handle(void *slot) {
    cardmark_after_store(thread, slot);
    return NULL;
}

static void a_store_on_another_thread_fails_the_next_pause(void) {
    start();
    beside(store_with_the_handle, store_young(0), false);
    WORKS(cardmark_detach(thread));
    REFUSED(cardmark_pause(heap), "cardmark_after_store: another thread attached this handle");
    WORKS(cardmark_stop(heap));
}

static void a_failed_barrier_fails_the_next_pause(bool is_parked, void *slot, const char *cause) {
    start();
    if (is_parked) WORKS(cardmark_park(thread));
    cardmark_after_store(thread, slot);
    WORKS(cardmark_detach(thread));
    REFUSED(cardmark_pause(heap), cause);
    WORKS(cardmark_stop(heap));
}

/* A count that is too high makes the library panic. */
static void a_bad_walk_is_an_error(ptrdiff_t count, const char *cause) {
    start();
    WORKS(cardmark_detach(thread));
    WORKS(cardmark_pause(heap));
    walk_gives = count;
    REFUSED(cardmark_verify(heap), cause);
    walk_gives = 0;
    WORKS(cardmark_resume(heap));
    WORKS(cardmark_stop(heap));
}

#define BAD_CONFIG(field, bad, cause) \
    config = described(), config.field = bad; \
    CHECK(cardmark_start(&config) == NULL && strstr(cardmark_error(), cause))

int main(void) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    base = (char *)mmap(NULL, (size_t)REGIONS * REGION, PROT_READ | PROT_WRITE, flags, -1, 0);
    CHECK(base != MAP_FAILED);
    slots = (uint32_t *)(base + (size_t)LAST * REGION);

    cardmark_config config;
    BAD_CONFIG(walk, NULL, "walk is NULL");
    BAD_CONFIG(barrier, 7, "barrier 7 is neither");
    BAD_CONFIG(pointer_tag, 1, "outside tag_mask");
    BAD_CONFIG(shift, 64, "under 32");
    BAD_CONFIG(size, SIZE_MAX, "past 2^64");
    BAD_CONFIG(refiners, 5000, "past the limit");

    a_collection_finds_every_root();
    misuse_is_an_error();
    a_heap_outlives_a_pause_that_is_beginning_or_ending();
    a_store_on_another_thread_fails_the_next_pause();
    a_failed_barrier_fails_the_next_pause(true, slots, "cardmark_after_store: this thread is parked");
    a_failed_barrier_fails_the_next_pause(false, base, "is in a free region");
    a_failed_barrier_fails_the_next_pause(false, (char *)slots + 1, "is not a multiple of 4");
    a_bad_walk_is_an_error(CARDMARK_NOT_YET, "cannot be parsed in a pause");
    a_bad_walk_is_an_error(1000, "panicked");
    puts("done");
    return 0;
}
