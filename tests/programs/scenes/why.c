/* Quick frames, and a slow one for each kind of cause. It prints which frame has the last. */
#include "subject.h"

#include <tickline/posix.h>

#include <semaphore.h>
#include <time.h>

enum { FRAMES = 40, PLANTED_MS = 150, MS = 1000000 };
enum { SELF_TIME = 5, COUNT = 10, LOCK = 15, SLEEP = 20, WORKER = 25 };

static pthread_mutex_t assets = PTHREAD_MUTEX_INITIALIZER;
static sem_t asked, answered;
static atomic_int order;
static atomic_bool is_wanted;
static _Atomic int64_t answered_ns;

static int64_t cpu_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* By time on a CPU, which a busy machine does not shorten. */
static inline __attribute__((always_inline)) void compute(int64_t ns) {
    for (int64_t until_ns = cpu_ns() + ns; cpu_ns() < until_ns;)
        for (volatile int turn = 0; turn < 20000; turn = turn + 1) {
        }
}

static __attribute__((noinline)) void solve_contacts(void) {
    compute((int64_t)PLANTED_MS * MS);
}

static void hold_assets(void) {
    TICKLINE_ZONE("unpack");
    TICKLINE_MUTEX_LOCK(&assets);
    sem_post(&answered);
    while (!is_wanted)
        sleep_ms(1);
    sleep_ms(PLANTED_MS);
    TICKLINE_MUTEX_UNLOCK(&assets);
}

static void *serve_orders(void *unused) {
    TICKLINE_THREAD_NAME("helper");
    for (;;) {
        TICKLINE_BEGIN(resting, "next job");
        sem_wait(&asked);
        TICKLINE_END(resting);
        if (order < 0)
            return unused;
        if (order == LOCK) {
            hold_assets();
            continue;
        }
        TICKLINE_BEGIN(job, "bake");
        compute(order == WORKER ? (int64_t)PLANTED_MS * MS : MS / 10);
        TICKLINE_END(job);
        answered_ns = now_ns();
        sem_post(&answered);
    }
}

static void ask(int what) {
    TICKLINE_ZONE("wait for helper");
    order = what;
    sem_post(&asked);
    sem_wait(&answered);
}

static void update(int frame) {
    TICKLINE_ZONE("update");
    TICKLINE_BEGIN(phase, "physics");
    compute(MS / 5);
    if (frame == SELF_TIME)
        solve_contacts();
    TICKLINE_NEXT(phase, "particles");
    for (int i = 0; i < (frame == COUNT ? 10 * PLANTED_MS : 2); i++) {
        TICKLINE_ZONE("particle");
        compute(MS / 10);
    }
    TICKLINE_NEXT(phase, "<b>draw</b>");
    is_wanted = frame == LOCK;
    TICKLINE_MUTEX_LOCK(&assets);

    TICKLINE_MUTEX_UNLOCK(&assets);
    TICKLINE_NEXT(phase, "save");
    if (frame == SLEEP)
        sleep_ms(PLANTED_MS);
    TICKLINE_END(phase);
}

static void planted(void) {
    TICKLINE_THREAD_NAME("main");
    TICKLINE_LOCK_CREATE(&assets, "assets");
    REQUIRE(sem_init(&asked, 0, 0) == 0 && sem_init(&answered, 0, 0) == 0);
    pthread_t helper;
    start_thread(&helper, serve_orders, NULL);
    int waited = 0;
    TICKLINE_FRAME();
    for (int frame = 1; frame <= FRAMES || !waited; frame++) {
        bool waits = !waited && frame % WORKER == 0;
        ask(waits ? WORKER : frame == LOCK ? LOCK : 0);
        /* A thread that wakes long after the job's end cannot be told to have waited for it. */
        if (waits && now_ns() - answered_ns < PLANTED_MS * MS / 16)
            waited = frame;
        update(frame);
        TICKLINE_FRAME();
    }
    order = -1;
    sem_post(&asked);
    pthread_join(helper, NULL);
    printf("%d\n", waited);
}

SCENES({"planted", planted})
