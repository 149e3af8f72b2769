/* A small runtime with a heap and a collector of its own, and its command line. */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "runtime.h"

static const char USAGE[] =
    "usage: runtime [OPTIONS] lru|tree\n"
    "  -b NAME  the barrier: fenceless, or cond-card\n"
    "  -t N     threads, from 1 to 16 (1)\n"
    "  -n KIB   eden's size, from 64 to 1048576 (16384)\n"
    "  -s BITS  2^BITS entries or nodes for each thread, from 4 to 26 (20 for lru, 22 for tree)\n"
    "  -o N     operations for each thread (10000000)\n"
    "  -c       walk the whole heap after each collection\n"
    "  -v       run cardmark's verifier before each collection";

settings options = {.barrier = "fenceless", .threads = 1, .nursery_bytes = 16 << 20, .operations = 10000000};

static uint64_t (*program)(mutator *self), sum;

static void *run_thread(void *self) {
    start_thread(self);
    __atomic_fetch_add(&sum, program(self), __ATOMIC_RELAXED);
    end_thread(self);
    return NULL;
}

static size_t number(size_t least, size_t most) {
    char *end;
    size_t given = strtoull(optarg, &end, 10);
    if (*end != '\0' || given < least || given > most) fail(USAGE);
    return given;
}

static void read_options(int count, char **arguments) {
    for (int option; (option = getopt(count, arguments, "b:t:n:s:o:cv")) != -1;) {
        switch (option) {
        case 'b': options.barrier = optarg; break;
        case 't': options.threads = number(1, MOST_THREADS); break;
        case 'n': options.nursery_bytes = number(64, 1 << 20) << 10; break;
        case 's': options.size = (size_t)1 << number(4, 26); break;
        case 'o': options.operations = number(1, SIZE_MAX / 2); break;
        case 'c': options.checks = true; break;
        case 'v': options.verifies = true; break;
        default: fail(USAGE);
        }
    }
    const char *name = optind == count - 1 ? arguments[optind] : "";
    if (strcmp(name, "lru") != 0 && strcmp(name, "tree") != 0) fail(USAGE);
    program = strcmp(name, "lru") == 0 ? run_lru : run_tree;
    if (options.size == 0) options.size = program == run_lru ? 1 << 20 : 1 << 22;
}

int main(int count, char **arguments) {
    pthread_t threads[MOST_THREADS];
    read_options(count, arguments);
    start_runtime();
    mailboxes = allocate_old(ARRAY, MAILBOXES);
    for (size_t index = 0; index < options.threads; index++) {
        mutators[index].random = index << 32;
        if (pthread_create(&threads[index], NULL, run_thread, &mutators[index]) != 0) {
            fail("cannot start a thread");
        }
    }
    for (size_t index = 0; index < options.threads; index++) pthread_join(threads[index], NULL);
    remset_stop();
    printf("{\"sum\":%llu,\"collections\":%zu,\"roots\":%zu,\"root_ms\":%.3f,\"cpu_ms\":%.3f}\n",
           (unsigned long long)sum, total.collections, total.roots, total.root_seconds * 1e3,
           clock() * 1e3 / CLOCKS_PER_SEC);
    return 0;
}
