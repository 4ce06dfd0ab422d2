/* Masks, channels, and zones without handles. */
#include "subject.h"

#include <tickline/posix.h>

TICKLINE_CHANNEL(gfx, "gfx", 1 << 4);
TICKLINE_CHANNEL(gfx_again, "gfx", 1 << 4);
TICKLINE_CHANNEL(net, "net", 1 << 4 | 1 << 5);
TICKLINE_CHANNEL(plain, "plain", 0);
TICKLINE_CHANNEL(bare_mask, "", 1 << 6);
TICKLINE_CHANNEL_OFF(verbose, "verbose", 0);

static void one_of_each(void) {
    { TICKLINE_ZONE("default"); }
    { TICKLINE_ZONE_IN(gfx, "gfx"); }
    { TICKLINE_ZONE_IN(gfx_again, "gfx again"); }
    { TICKLINE_ZONE_IN(net, "net"); }
    { TICKLINE_ZONE_IN(plain, "plain"); }
    { TICKLINE_ZONE_IN(bare_mask, "bare"); }
    { TICKLINE_ZONE_IN(verbose, "verbose"); }
}

/* Each argument is a mask, or + or - and a channel. All sites run once after the last. */
static void set_then_run(void) {
    for (int i = 0; *argument(i); i++) {
        const char *word = argument(i);
        if (*word == '+' || *word == '-')
            tickline_channel_set(word + 1, *word == '+');
        else if (strcmp(word, "run") == 0)
            one_of_each();
        else
            tickline_mask_set(strtoull(word, NULL, 0));
    }
    one_of_each();
    printf("gfx %d, default %d, mask %llx\n", tickline_channel_is_on(&gfx),
           tickline_channel_is_on(NULL), (unsigned long long)tickline_mask_get());
}

static void nothing_at_all(void) {
    static int lock;
    tickline_mask_set(0);
    TICKLINE_THREAD_NAME("named in the dark");
    TICKLINE_LOCK_CREATE(&lock, "made in the dark");
    TICKLINE_ZONE("hidden");
    TICKLINE_ZONE_TEXT("hidden");
    TICKLINE_PUSH("hidden");
    TICKLINE_POP();
    TICKLINE_FRAME();
    TICKLINE_PLOT("hidden", 1);
    TICKLINE_MESSAGE("hidden");
    TICKLINE_ALLOC(&lock, 1);
    if (!number(0))
        return;
    tickline_mask_set(TICKLINE_MASK_ALL);
    TICKLINE_LOCK_OBTAINED(&lock);
    TICKLINE_LOCK_RELEASED(&lock);
}

static void between_begin_and_end(void) {
    TICKLINE_ZONE("outer");
    {
        TICKLINE_ZONE_IN(gfx, "began");
        tickline_channel_set("gfx", 0);
    }
    {
        TICKLINE_ZONE_IN(gfx, "did not begin");
        TICKLINE_ZONE_INT("while off", 1);
        tickline_channel_set("gfx", 1);
        TICKLINE_ZONE_INT("after", 1);
    }
    TICKLINE_BEGIN_IN(verbose, hidden, "did not begin");
    TICKLINE_BEGIN(first, "first");
    TICKLINE_BEGIN(second, "second");
    TICKLINE_WITH(hidden, TICKLINE_ZONE_INT("hidden", 1));
    TICKLINE_WITH(first, TICKLINE_ZONE_INT("aimed", 1));
    TICKLINE_NEXT_IN(verbose, second, "did not begin");
    TICKLINE_END(second);
    TICKLINE_END(first);
    TICKLINE_END(hidden);
    tickline_mask_set(1 << 4);
    {
        TICKLINE_ZONE_IN(gfx, "alone");
        TICKLINE_ZONE_INT("follows its zone", 1);
        TICKLINE_ZONE_INT_IN(net, "has a channel", 1);
    }
}

/* Every pop must undo its own push, whichever of them were recorded. */
static void push_to_depth(int depth) {
    if (depth % 3 == 0)
        TICKLINE_PUSH("kept");
    else
        TICKLINE_PUSH_IN(verbose, "skipped");
    if (depth)
        push_to_depth(depth - 1);
    TICKLINE_POP();
    if (depth == 1)
        TICKLINE_ZONE_INT("on the innermost", 1);
}

static void pushes(void) {
    push_to_depth(3000);
    TICKLINE_BEGIN(zone, "has a handle");
    TICKLINE_POP();
    TICKLINE_PUSH_DYNAMIC(argument(0));
    tickline_mask_set(0);
    TICKLINE_POP();
}

static void pushes_around_zones(void) {
    TICKLINE_PUSH("outer");
    TICKLINE_PUSH_IN(verbose, "skipped");
    TICKLINE_WITH(tickline_zone_pushed(), TICKLINE_ZONE_INT("not yet handed over", 1));
    {
        TICKLINE_ZONE("scoped");
        TICKLINE_PUSH("inner");
        TICKLINE_WITH(tickline_zone_pushed(), TICKLINE_ZONE_INT("its own", 1));
        TICKLINE_POP();
    }
    TICKLINE_WITH(tickline_zone_pushed(), TICKLINE_ZONE_INT("handed over", 1));
    TICKLINE_POP();
    TICKLINE_WITH(tickline_zone_pushed(), TICKLINE_ZONE_INT("still open", 1));
    TICKLINE_POP();
}

static void recurse_if(int depth) {
    TICKLINE_ZONE_IF(depth % 2 == 0, "even");
    TICKLINE_ZONE_INT("depth", depth);
    if (depth < 3)
        recurse_if(depth + 1);
    if (depth == 2)
        TICKLINE_ZONE_NAME("renamed");
}

static void conditions_and_names(void) {
    recurse_if(0);
    for (int i = 0; i < 100000; i++) { /* over many blocks of the file */
        TICKLINE_ZONE("before");
        TICKLINE_ZONE_NAME(i % 4 ? "after" : "");
        make_zones(2);
    }
}

static void mistakes_beside_a_channel_that_is_off(void) {
    TICKLINE_ASYNC_BEGIN_IN(verbose, "not recorded", 1);
    TICKLINE_ASYNC_END(1);
    TICKLINE_ASYNC_END_IN(gfx, 2);
    TICKLINE_ASYNC_BEGIN("never ended", 3);
    uint64_t now = tickline_now_ns();
    TICKLINE_TRACK_ZONE("track", "backward", now, now - 1);
    TICKLINE_TRACK_ZONE("track", "another clock", now, now + UINT64_C(3600000000000));
}

static pthread_mutex_t waited_on = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t woken = PTHREAD_COND_INITIALIZER;
static atomic_int stage;

static void unlock(void *unused) {
    (void)unused;
    TICKLINE_MUTEX_UNLOCK_IN(gfx, &waited_on);
}

static void *wait_to_be_woken(void *unused) {
    TICKLINE_MUTEX_LOCK_IN(gfx, &waited_on);
    pthread_cleanup_push(unlock, NULL);
    for (stage = 1; stage == 1;)
        TICKLINE_COND_WAIT_IN(gfx, &woken, &waited_on);
    pthread_cleanup_pop(1);
    return unused;
}

/* The wait ends in a cancellation, or after its channel has gone off. */
static void interrupt_a_wait(void) {
    pthread_t thread;
    start_thread(&thread, wait_to_be_woken, NULL);
    while (!stage)
        sleep_ms(1);
    pthread_mutex_lock(&waited_on);
    if (number(0)) {
        pthread_cancel(thread);
    } else {
        tickline_channel_set("gfx", 0);
        sleep_ms(100);
        stage = 2;
        pthread_cond_signal(&woken);
    }
    pthread_mutex_unlock(&waited_on);
    pthread_join(thread, NULL);
}

static atomic_bool flipping = true;

static void *use_everything(void *unused) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int round = 0; flipping && round < 100000; round++) {
        /* With everything off, all rounds would otherwise fit in one of flip()'s sleeps. */
        if (round % 2000 == 0)
            sleep_ms(1);
        TICKLINE_ZONE_IN(gfx, "outer");
        TICKLINE_PUSH_IN(net, "pushed");
        TICKLINE_ZONE_INT("round", round);
        TICKLINE_BEGIN(zone, "first");
        TICKLINE_ALLOC_IN(gfx, &round, 4);
        TICKLINE_ASYNC_BEGIN_IN(net, "async", &round);
        TICKLINE_NEXT_IN(gfx, zone, "second");
        pthread_mutex_lock(&mutex);
        TICKLINE_LOCK_OBTAINED(&mutex);
        TICKLINE_FREE_IN(gfx, &round);
        TICKLINE_LOCK_RELEASED(&mutex);
        pthread_mutex_unlock(&mutex);
        TICKLINE_ASYNC_END(&round);
        TICKLINE_END(zone);
        TICKLINE_POP();
    }
    return unused;
}

static void *flip(void *unused) {
    for (unsigned i = 0; i < 3000; i++) {
        tickline_mask_set(i * 2654435761U >> 26);
        tickline_channel_set(i % 3 ? "gfx" : "*", i % 5 != 0);
        if (i % 100 == 0)
            sleep_ms(1);
    }
    tickline_channel_set("*", 1);
    tickline_mask_set(1 << 4);
    return unused;
}

static void flip_from_many_threads(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        start_thread(&threads[i], i < 2 ? flip : use_everything, NULL);
    for (int i = 0; i < 4; i++) {
        flipping = i < 2;
        pthread_join(threads[i], NULL);
    }
    REQUIRE(tickline_channel_is_on(&gfx) && !tickline_channel_is_on(&net) &&
            !tickline_channel_is_on(NULL));
    TICKLINE_ZONE_IN(gfx, "afterwards");
}

static void many_channels(void) {
    for (long i = 0; i < number(0); i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "channel %ld", i);
        if (i % 2)
            tickline_channel_set(name, 0);
        tickline_channel channel = {name, 0, 0};
        tickline_zone_end(
            tickline_zone_begin(tickline_site_register(&channel, "unit", "", "", 0, 0)));
    }
}

static void drain_at_work(void) {
    tickline_mask_set(tickline_mask_get() | (number(0) ? TICKLINE_MASK_DRAIN : 0));
    sleep_ms(150);
    make_zones(100000);
    sleep_ms(150);
}

SCENES({"pushes-around-zones", pushes_around_zones}, {"conditions-and-names", conditions_and_names},
       {"beside-a-channel-that-is-off", mistakes_beside_a_channel_that_is_off},
       {"interrupt-a-wait", interrupt_a_wait}, {"set-then-run", set_then_run},
       {"nothing-at-all", nothing_at_all}, {"between-begin-and-end", between_begin_and_end},
       {"pushes", pushes}, {"flip-from-many-threads", flip_from_many_threads},
       {"many-channels", many_channels}, {"drain-at-work", drain_at_work})
