/* Scenes about flows and async zones. */
#include "subject.h"

enum { ROUNDS = 20, JOBS = 50 };

static void *work(void *unused) {
    TICKLINE_THREAD_NAME("worker");
    for (int job = 0; job < JOBS; job++) {
        TICKLINE_ZONE("work");
        TICKLINE_FLOW_STEP(job);
        TICKLINE_ASYNC_END(job);
    }
    return unused;
}

/* Each round uses the same ids. A request takes at least 2 ms, and the last is never answered. */
static void relay(void) {
    for (int round = 0; round < ROUNDS; round++) {
        for (int job = 0; job < JOBS; job++) {
            TICKLINE_ZONE("submit");
            TICKLINE_FLOW_BEGIN("job", job);
            TICKLINE_ASYNC_BEGIN("request", job);
        }
        sleep_ms(2);
        pthread_t thread;
        start_thread(&thread, work, NULL);
        pthread_join(thread, NULL);
        for (int job = 0; job < JOBS; job++)
            TICKLINE_FLOW_END(job);
    }
    printf("unfinished_async,%d,1 ", __LINE__ + 1);
    TICKLINE_ASYNC_BEGIN("forgotten", 0);
}

/* Every kind of pair loses one half or the other to the mask. */
static void masked_halves(void) {
    static char things[2];
    uint64_t mask = tickline_mask_get();
    for (int i = 0; i < 2; i++) {
        tickline_mask_set(i ? 0 : mask);
        TICKLINE_FLOW_BEGIN("job", i);
        TICKLINE_ASYNC_BEGIN("request", i);
        TICKLINE_ALLOC(&things[i], 1);
        TICKLINE_LOCK_OBTAINED(&things[i]);
        tickline_mask_set(i ? mask : 0);
        TICKLINE_FLOW_END(i);
        TICKLINE_ASYNC_END(i);
        TICKLINE_FREE(&things[i]);
        TICKLINE_LOCK_RELEASED(&things[i]);
    }
}

SCENES({"relay", relay}, {"masked-halves", masked_halves})
