/* Fibers that move between threads with zones open. */
#include "subject.h"

#include <ucontext.h>

enum { FIBERS = 16, WORKERS = 3, STACK_SIZE = 128 << 10 };

typedef struct {
    ucontext_t context, *scheduler;
    atomic_bool taken;
    bool done;
    char name[24];
} fiber;

static fiber fibers[FIBERS];
static atomic_int finished;

static void yield(fiber *self) {
    REQUIRE(swapcontext(&self->context, self->scheduler) == 0);
}

static void run_fiber(int index) {
    fiber *self = &fibers[index];
    {
        TICKLINE_ZONE("job");
        for (long i = 0; i < number(0); i++) {
            TICKLINE_ZONE("step");
            make_zones(i % 7 ? 1 : 600);
            yield(self);
            TICKLINE_PUSH("pushed");
            yield(self);
            TICKLINE_POP();
        }
        TICKLINE_ZONE_INT("index", index);
    }
    self->done = true;
    yield(self);
}

static void *schedule(void *unused) {
    TICKLINE_ZONE("worker");
    ucontext_t own;
    for (unsigned turn = 0; finished < FIBERS; turn++) {
        fiber *next = &fibers[turn % FIBERS];
        if (turn % 5 == 0)
            sched_yield();
        if (atomic_exchange(&next->taken, true))
            continue;
        TICKLINE_ZONE("dispatch");
        next->scheduler = &own;
        TICKLINE_FIBER_ENTER_DYNAMIC(next->name, next);
        REQUIRE(swapcontext(&own, &next->context) == 0);
        TICKLINE_FIBER_LEAVE();
        if (next->done)
            TICKLINE_FIBER_END(next);
        finished += next->done;
        next->taken = next->done;
    }
    return unused;
}

static void prepare(int index) {
    static char stacks[FIBERS][STACK_SIZE];
    fiber *one = &fibers[index];
    (void)snprintf(one->name, sizeof one->name, "fiber %d", index);
    REQUIRE(getcontext(&one->context) == 0);
    one->context.uc_stack = (stack_t){.ss_sp = stacks[index], .ss_size = STACK_SIZE};
    makecontext(&one->context, (void (*)(void))run_fiber, 1, index);
}

static void real_fibers(void) {
    for (int i = 0; i < FIBERS; i++)
        prepare(i);
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        start_thread(&threads[i], schedule, NULL);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
}

/* ---- A stackless task, which two threads take turns at ---- */

static pthread_mutex_t baton = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t passed = PTHREAD_COND_INITIALIZER;
static long turns;

/* One thread is far busier than the other, so their chunks are read out of order. */
static void *take_turns(void *is_odd) {
    static tickline_zone open_zone;
    pthread_mutex_lock(&baton);
    for (long turn = is_odd != NULL; turn < 2 * number(0); turn += 2) {
        while (turns != turn)
            pthread_cond_wait(&passed, &baton);
        TICKLINE_FIBER_ENTER("task", 1);
        if (is_odd) {
            TICKLINE_END(open_zone);
            make_zones(500);
        } else {
            TICKLINE_BEGIN(zone, "handed over");
            open_zone = zone;
        }
        if (turn % 3) /* or it leaves only by the other thread entering */
            TICKLINE_FIBER_LEAVE();
        turns++;
        pthread_cond_broadcast(&passed);
    }
    pthread_mutex_unlock(&baton);
    return NULL;
}

static void hand_over(void) {
    pthread_t thread;
    start_thread(&thread, take_turns, &turns);
    take_turns(NULL);
    pthread_join(thread, NULL);
}

static void reuse_fiber_ids(void) {
    TICKLINE_FIBER_ENTER("first", 1);
    TICKLINE_BEGIN(zone, "left open");
    TICKLINE_FIBER_END(1);
    make_zones(1);
    TICKLINE_FIBER_ENTER("second", 1);
    make_zones(2);
    TICKLINE_FIBER_ENTER("beside", UINT64_MAX);
    TICKLINE_FIBER_ENTER("third", 1);
    make_zones(4);
    for (long id = 2; id < 2 + number(0); id++)
        TICKLINE_FIBER_ENTER("never ended", id);
}

/* A scheduler, with its own zone open, is in a fiber when recording starts. */
static void start_inside_a_fiber(void) {
    TICKLINE_FIBER_ENTER("early", 1);
    REQUIRE(tickline_start("t.tick") == 0);
    TICKLINE_BEGIN(straddling, "straddling");
    TICKLINE_FIBER_ENTER("other", 2);
    TICKLINE_FIBER_LEAVE();
    {
        TICKLINE_ZONE("scheduler");
        TICKLINE_FIBER_ENTER("early", 1);
        TICKLINE_END(straddling);
        TICKLINE_FIBER_LEAVE();
    }
    TICKLINE_BEGIN(forgotten, "forgotten");
}

SCENES({"start-inside-a-fiber", start_inside_a_fiber}, {"real-fibers", real_fibers},
       {"hand-over", hand_over}, {"reuse-fiber-ids", reuse_fiber_ids})
