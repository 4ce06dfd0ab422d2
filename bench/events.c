/* What one kind of event costs the thread that raises it, as a multiple of the floor: two bare
 * timer reads. Short bursts of floor and event alternate, and the median of their ratios is
 * printed, so that a busy machine slows both alike. It compiles as C and as C++, for Tickline and
 * for Tracy. ON_TICKLINE says that Tracy's calls end in Tickline.
 *
 * Prints the ratio and the floor in nanoseconds. */
#include "events.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef __cplusplus
#include <mutex>
#endif

#if defined TRACY_ENABLE
#include <tracy/TracyC.h>
#ifdef __cplusplus
#include <tracy/Tracy.hpp>
#define ZONE() ZoneScopedN("zone")
#define STACKED_ZONE() ZoneScopedNS("zone", 16)
#else
#define ZONE()                                                                                     \
    TracyCZoneN(zone, "zone", 1);                                                                  \
    TracyCZoneEnd(zone)
#define STACKED_ZONE()                                                                             \
    TracyCZoneNS(zone, "zone", 16, 1);                                                             \
    TracyCZoneEnd(zone)
#endif
#define PLOT(value) TracyCPlot("plot", value)
#define MESSAGE(text, size) TracyCMessage(text, size)
#define ALLOC_AND_FREE(pointer)                                                                    \
    TracyCAlloc(pointer, 32);                                                                      \
    TracyCFree(pointer)
#define IS_READY() TracyCIsConnected
#ifdef ON_TICKLINE
enum { PAUSE_NS = 0 };
#else
enum { PAUSE_NS = 4000000 }; /* Tracy's best case: its queue is empty when each burst starts */
#endif
#else
#include <tickline/posix.h>
#ifdef __cplusplus
#include <tickline/tickline.hpp>
#endif
#define ZONE() TICKLINE_ZONE("zone")
#define STACKED_ZONE() TICKLINE_ZONE_STACK("zone", 16)
#define PLOT(value) TICKLINE_PLOT("plot", value)
#define MESSAGE(text, size) TICKLINE_MESSAGE_SIZED(text, size)
#define ALLOC_AND_FREE(pointer)                                                                    \
    TICKLINE_ALLOC(pointer, 32);                                                                   \
    TICKLINE_FREE(pointer)
#define IS_READY() 1
enum { PAUSE_NS = 0 };
#endif

/* A burst fills several chunks, so changing chunks is part of every sample. */
enum { BURST = 16384, ROUNDS = 101, WARM_UP = 10 };

static char message[] = "thirty-two bytes of message text";

static char heap[4096][32]; /* blocks in a scattered order, as an allocator would give them */

static inline void read_timer(void) {
#if defined(__x86_64__)
    __asm__ volatile("rdtsc" : : : "rax", "rdx");
#else
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
}

/* The barrier stands for the program's own work: nothing stays in a register across it for free. */
#define LOOP(...)                                                                                  \
    for (int i = 0; i < BURST; i++) {                                                              \
        __VA_ARGS__;                                                                               \
        __asm__ volatile("" : : : "memory");                                                       \
    }

/* Where a loop lies against 32-byte lines moves its cost by several cycles on some processors. So
 * each is compiled at four places, and the result is their mean, not the luck of one. */
enum { PLACES = 4 };
typedef void (*burst_function)(void);
#define AT_PLACE(name, padding, ...)                                                               \
    static __attribute__((noinline, aligned(64))) void name##padding(void) {                       \
        __asm__ volatile(".rept " #padding "\nnop\n.endr");                                        \
        __VA_ARGS__;                                                                               \
    }
#define BURSTS(name, ...)                                                                          \
    AT_PLACE(name, 0, __VA_ARGS__)                                                                 \
    AT_PLACE(name, 8, __VA_ARGS__)                                                                 \
    AT_PLACE(name, 16, __VA_ARGS__)                                                                \
    AT_PLACE(name, 24, __VA_ARGS__)                                                                \
    static const burst_function name[PLACES] = {name##0, name##8, name##16, name##24}

BURSTS(floors, LOOP(read_timer(); read_timer()));
BURSTS(zones, LOOP(ZONE()));
BURSTS(stacked, LOOP(STACKED_ZONE()));
BURSTS(plots, LOOP(PLOT((double)i)));
BURSTS(messages, LOOP(MESSAGE(message, sizeof message - 1)));
BURSTS(allocations, LOOP(ALLOC_AND_FREE(&heap[i * 40503 % 4096])));

#ifdef __cplusplus
static std::mutex bare;
BURSTS(bare_locks, LOOP(bare.lock(); bare.unlock()));
#ifdef TRACY_ENABLE
BURSTS(locks, static TracyLockable(std::mutex, mutex); LOOP(mutex.lock(); mutex.unlock()));
#else
static tickline::lockable<std::mutex> mutex{"lock"};
BURSTS(locks, LOOP(mutex.lock(); mutex.unlock()));
#endif
#elif !defined TRACY_ENABLE
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
BURSTS(bare_locks, LOOP(pthread_mutex_lock(&mutex); pthread_mutex_unlock(&mutex)));
BURSTS(locks, LOOP(TICKLINE_MUTEX_LOCK(&mutex); TICKLINE_MUTEX_UNLOCK(&mutex)));
#endif

#ifndef TRACY_ENABLE
TICKLINE_CHANNEL_OFF(off, "off", 0);
static tickline_site *site;
BURSTS(masked, LOOP(TICKLINE_ZONE_IN(off, "masked")));
BURSTS(registered, LOOP(tickline_zone_end(tickline_zone_begin(site))));
BURSTS(pushes, LOOP(TICKLINE_PUSH("pushed"); TICKLINE_POP()));
static tickline_gpu gpu;
BURSTS(gpu_zones, LOOP(TICKLINE_GPU_BEGIN(gpu, "pass", 0); TICKLINE_GPU_END(gpu, 1);
                       TICKLINE_GPU_TIMESTAMP(gpu, 0, i); TICKLINE_GPU_TIMESTAMP(gpu, 1, i + 1)));
BURSTS(nexts, TICKLINE_BEGIN(zone, "first"); LOOP(TICKLINE_NEXT(zone, "next")) TICKLINE_END(zone));
#endif

typedef struct {
    const burst_function *bursts;
    const burst_function *less; /* what the same work costs unprofiled, or null */
    int rounds;
    double ratio, floor_ns;
} measurement;

/* Every burst runs under more than 16 frames of different functions and sizes. */
#define LEVEL(n, callee)                                                                           \
    static __attribute__((noinline)) void level##n(burst_function burst) {                         \
        char room[8 * (n) + 8];                                                                    \
        callee;                                                                                    \
        __asm__ volatile("" : : "r"(room) : "memory");                                             \
    }
LEVEL(0, burst())
LEVEL(1, level0(burst))
LEVEL(2, level1(burst))
LEVEL(3, level2(burst))
LEVEL(4, level3(burst))
LEVEL(5, level4(burst))
LEVEL(6, level5(burst))
LEVEL(7, level6(burst))
LEVEL(8, level7(burst))
LEVEL(9, level8(burst))
LEVEL(10, level9(burst))
LEVEL(11, level10(burst))
LEVEL(12, level11(burst))
LEVEL(13, level12(burst))
LEVEL(14, level13(burst))
LEVEL(15, level14(burst))

static double time_ns(burst_function burst) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    level15(burst);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
}

static void *measure(void *argument) {
    measurement *result = (measurement *)argument;
    double ratios[PLACES][ROUNDS], floors_ns[PLACES][ROUNDS];
    const struct timespec pause = {0, PAUSE_NS};
    for (int round = -WARM_UP; round < result->rounds; round++) {
        for (int place = 0; place < PLACES; place++) {
            if (pause.tv_nsec)
                nanosleep(&pause, NULL);
            double floor_ns = time_ns(floors[place]), burst_ns = time_ns(result->bursts[place]);
            if (result->less)
                burst_ns -= time_ns(result->less[place]);
            if (round >= 0) {
                ratios[place][round] = burst_ns / floor_ns;
                floors_ns[place][round] = floor_ns / BURST;
            }
        }
    }
    for (int place = 0; place < PLACES; place++) {
        result->ratio += median(ratios[place], (size_t)result->rounds) / PLACES;
        result->floor_ns += median(floors_ns[place], (size_t)result->rounds) / PLACES;
    }
    return NULL;
}

static void *do_nothing(void *unused) {
    return unused;
}

int events_main(int count, char **arguments) {
    static const struct {
        const char *name;
        const burst_function *bursts, *less;
    } cases[] = {
        {"zone", zones, NULL},
        {"stack", stacked, NULL},
        {"plot", plots, NULL},
        {"message", messages, NULL},
        {"memory", allocations, NULL},
#if defined __cplusplus || !defined TRACY_ENABLE
        {"lock", locks, bare_locks},
#endif
#ifndef TRACY_ENABLE
        {"next", nexts, NULL},
        {"masked", masked, NULL},
        {"registered", registered, NULL},
        {"push", pushes, NULL},
        {"gpu", gpu_zones, NULL},
#endif
    };
    measurement first = {NULL, NULL, ROUNDS, 0, 0};
    for (size_t i = 0; count == 3 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(arguments[1], cases[i].name) == 0) {
            first.bursts = cases[i].bursts;
            first.less = cases[i].less;
        }
    if (!first.bursts) {
        (void)fputs("usage: events CASE 1|2\n", stderr);
        return 2;
    }
    if (first.bursts == stacked) /* or Tracy would take minutes */
        first.rounds = ROUNDS / 5;
    const struct timespec moment = {0, 1000000};
    while (getenv("WAIT") && !IS_READY())
        nanosleep(&moment, NULL);

#ifndef TRACY_ENABLE
    site = tickline_string_register("registered");
    if (first.bursts == gpu_zones)
        gpu = tickline_gpu_create("bench", TICKLINE_GPU_OTHER, 0, 0, 1, 64);
#endif
    /* Until a process has had a second thread, its mutexes do without atomic instructions. */
    pthread_t thread;
    if (pthread_create(&thread, NULL, do_nothing, NULL) != 0 || pthread_join(thread, NULL) != 0)
        return 1;

    measurement second = first;
    int two = strcmp(arguments[2], "2") == 0;
    if (two && pthread_create(&thread, NULL, measure, &second) != 0)
        return 1;
    measure(&first);
    if (two)
        pthread_join(thread, NULL);
    printf("%.4f %.2f\n", second.ratio > first.ratio ? second.ratio : first.ratio, first.floor_ns);
    return 0;
}
