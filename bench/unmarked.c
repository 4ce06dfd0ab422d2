/* A program with no instrumentation, to sample or to trace the heap of. It prints the seconds that
 * its work took, so that a tool's own start and end are left out.
 *
 * usage: unmarked compute|allocate */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define APART __attribute__((noinline))

enum { DEPTH = 16, LIVE_BLOCKS = 4096 };

typedef uint64_t work(uint64_t state);

static APART uint64_t compute(uint64_t state) {
    for (int i = 0; i < 200; i++)
        state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9U + 1;
    return state;
}

static APART uint64_t allocate(uint64_t state) {
    static char *blocks[LIVE_BLOCKS];
    state = compute(state);
    char **block = &blocks[state >> 52];
    free(*block);
    /* Few sizes: with 500 of them at each stack, heaptrack 1.4 runs out of memory. */
    *block = malloc(16 + state % 32 * 16);
    if (!*block)
        abort();
    **block = 1;
    return state;
}

static uint64_t descend(work *leaf, int depth, uint64_t state);

/* Two callers that differ, at 8 of the levels, make 256 stacks. */
static APART uint64_t left(work *leaf, int depth, uint64_t state) {
    return descend(leaf, depth - 2, state) + 1;
}

static APART uint64_t right(work *leaf, int depth, uint64_t state) {
    return descend(leaf, depth - 2, state) ^ 2;
}

static APART uint64_t descend(work *leaf, int depth, uint64_t state) {
    return 3 * (!depth ? leaf(state) : (state >> depth & 1 ? left : right)(leaf, depth, state));
}

int main(int count, char **arguments) {
    work *leaf = count > 1 && strcmp(arguments[1], "allocate") == 0 ? allocate : compute;
    struct timespec start, end;
    volatile uint64_t state = 1;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < 2000000; i++)
        state = descend(leaf, DEPTH, state);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("took %.6f\n",
           (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9);
    return 0;
}
