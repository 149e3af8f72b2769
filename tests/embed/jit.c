/* Emits the barrier and the poll as x86-64 code, from the descriptor alone, and stresses them.
 *
 *     jit BARRIER [wrong]
 *
 * Each epoch's threads make few stores, since a later store to a card would repair a loss. One
 * pause meets them and one follows them, and each must find exactly the roots that a walk does. */

#include <cardmark.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { REGION = 1 << 20, WORDS = REGION / 8, THREADS = 3, STORES = 3000, EPOCHS = 100 };

typedef struct {
    uint64_t *slot, value;
} store;
typedef void compiled(cardmark_thread *thread, const store *first, const store *end);

/* Region 0 is old and all slots, and region 1 is young. */
static uint64_t *words;
static cardmark_heap *heap;
static compiled *run_stores;
static uint8_t *code, is_found[WORDS];
static int attached;

static void must(int status) {
    if (status != 0) fprintf(stderr, "%s\n", cardmark_error()), _Exit(2);
}

#define EMIT(bytes) emit(bytes, sizeof bytes - 1)
static void emit(const void *bytes, size_t count) { code = (uint8_t *)memcpy(code, bytes, count) + count; }

/* Calls the entry with the thread, unless the short jump that has this opcode is taken. */
static void emit_call_unless(const char *jump, const void *entry) {
    emit(jump, 1), EMIT("\x0f");
    EMIT("\x48\x89\xdf");             /* mov rdi, rbx */
    EMIT("\x48\xb8"), emit(entry, 8); /* mov rax, entry */
    EMIT("\xff\xd0");                 /* call rax */
}

static compiled *compile(cardmark_descriptor it) {
    uint8_t *start = code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EMIT("\x53\x41\x54\x41\x55");                 /* push rbx, r12, r13 */
    EMIT("\x48\x89\xfb\x49\x89\xf4\x49\x89\xd5"); /* rbx = thread, r12 = first, r13 = end */
    uint8_t *loop = code;
    EMIT("\x49\x8b\x34\x24\x49\x8b\x44\x24\x08"); /* rsi = slot, rax = value */
    EMIT("\x48\x89\x06");                         /* mov [rsi], rax */

    EMIT("\x48\x89\xf0\x48\xc1\xe8"), emit(&it.card_shift, 1); /* rax = rsi >> card_shift */
    EMIT("\x48\xb9"), emit(&it.cards, 8);                      /* mov rcx, cards */
    EMIT("\x80\x3c\x01"), emit(&it.clean, 1);                  /* cmp byte [rcx + rax], clean */
    emit_call_unless("\x75", &it.store_slow);                  /* jne */

    EMIT("\x48\xa1"), emit(&it.poll_word, 8);           /* mov rax, [poll_word] */
    EMIT("\x48\x3b\x83"), emit(&it.answered_offset, 4); /* cmp rax, [rbx + answered_offset] */
    emit_call_unless("\x74", &it.poll_slow);            /* je */

    EMIT("\x49\x83\xc4\x10\x4d\x39\xec\x72"); /* add r12, 16; cmp r12, r13; jb */
    int8_t back = loop - (code + 1);
    emit(&back, 1);
    EMIT("\x41\x5d\x41\x5c\x5b\xc3"); /* pop r13, r12, rbx; ret */
    if (mprotect(start, 4096, PROT_READ | PROT_EXEC) != 0) perror("mprotect"), _Exit(2);
    return (compiled *)start;
}

static ptrdiff_t walk(void *context, void *low, void *high, void **slots) {
    (void)context;
    for (uint64_t *slot = low; slot < (uint64_t *)high; slot++) *slots++ = slot;
    return (uint64_t *)high - (uint64_t *)low;
}

/* A store is often to the card of one that has just been handed to a refiner. */
static void *mutate(void *seed) {
    store stores[STORES];
    unsigned state = (uintptr_t)seed;
    for (size_t index = 0; index < STORES; index++) {
        size_t word = rand_r(&state) % WORDS;
        if (index >= 512 && index % 2) word = (stores[index - 1 - word % 512].slot - words) ^ 1;
        stores[index] = (store){words + word, rand_r(&state) % 8 ? (uintptr_t)(words + WORDS) : 0};
    }
    cardmark_thread *thread = cardmark_attach(heap);
    __atomic_fetch_add(&attached, 1, __ATOMIC_RELAXED);
    run_stores(thread, stores, stores + STORES);
    must(cardmark_detach(thread));
    return NULL;
}

static void note_roots(void *context, size_t thread, void *const *roots, size_t count) {
    (void)context, (void)thread;
    while (count > 0) __atomic_store_n(&is_found[(uint64_t *)roots[--count] - words], 1, __ATOMIC_RELAXED);
}

static size_t collect(void) {
    uint32_t young = 1;
    size_t roots = 0;
    must(cardmark_pause(heap));
    must(cardmark_scan_roots(heap, &young, 1, note_roots, NULL));
    for (size_t word = 0; word < WORDS; word++) {
        if (is_found[word] != (words[word] != 0)) fprintf(stderr, "a root is lost or false\n"), _Exit(1);
        roots += is_found[word];
        words[word] = is_found[word] = 0;
    }
    must(cardmark_free(heap, young, 1));
    must(cardmark_allocate(heap, young, 1, CARDMARK_YOUNG));
    must(cardmark_resume(heap));
    return roots;
}

int main(int count, char **arguments) {
    cardmark_config config = cardmark_defaults();
    config.size = 2 * REGION;
    config.base = words = mmap(NULL, config.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    config.card_size = 64;
    config.walk = walk;
    config.backlog = 16;
    config.barrier = strcmp(arguments[1], "fenceless") == 0 ? CARDMARK_FENCELESS : CARDMARK_COND_CARD;
    heap = cardmark_start(&config);
    must(cardmark_allocate(heap, 0, 1, CARDMARK_OLD) | cardmark_allocate(heap, 1, 1, CARDMARK_YOUNG));

    cardmark_descriptor descriptor;
    must(cardmark_describe(heap, &descriptor));
    descriptor.clean += count > 2;
    run_stores = compile(descriptor);

    size_t roots = 0;
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        pthread_t threads[THREADS];
        for (uintptr_t index = 0; index < THREADS; index++) {
            pthread_create(&threads[index], NULL, mutate, (void *)(epoch * THREADS + index));
        }
        while (__atomic_load_n(&attached, __ATOMIC_RELAXED) <= epoch * THREADS) sched_yield();
        roots += collect();
        for (int index = 0; index < THREADS; index++) pthread_join(threads[index], NULL);
        roots += collect();
    }
    cardmark_statistics totals;
    must(cardmark_count(heap, &totals) | cardmark_stop(heap));
    printf("%zu %lu\n", roots, totals.cards_refined - totals.cards_drained);
    return 0;
}
