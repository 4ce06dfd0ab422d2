/* The scenes that every helper plays. */
#include "device.h"
#include "sizes.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

atomic_long device_calls;
static const char *variant = "";
static uint64_t most_doubt_ns;

void require(int holds, const char *condition, const char *file, int line) {
    if (holds)
        return;
    (void)fprintf(stderr, "%s:%d: not so: %s\n", file, line, condition);
    exit(1);
}

int is_variant(const char *name) {
    return strcmp(variant, name) == 0;
}

void sleep_us(long us) {
    nanosleep(&(struct timespec){us / 1000000, us % 1000000 * 1000}, NULL);
}

static void note_doubt(void) {
    if (device_pool() && device_pool()->clock.last.doubt_ns > most_doubt_ns)
        most_doubt_ns = device_pool()->clock.last.doubt_ns;
}

void finish_batch(void) {
    device_run();
    TICKLINE_MESSAGE("finished");
    device_collect();
    note_doubt();
}

static void add_zone(const char *name) {
    tickline_gpu_zone zone = device_begin(name);
    device_work();
    device_end(zone);
}

void run_zone(const char *name) {
    device_start();
    add_zone(name);
    finish_batch();
}

static void add_family(int children) {
    device_start();
    tickline_gpu_zone outer = device_begin("outer");
    for (int i = 0; i < children; i++)
        add_zone("inner");
    device_end(outer);
}

/* The pool goes round many times. Collecting before a batch has run is when a query's last use
 * would be mistaken for this one. */
static void play_rounds(void) {
    for (int round = 0; round < ROUNDS; round++) {
        sleep_us(round == ROUNDS / 2 ? 1100000 : 2000);
        add_family(2);
        device_collect();
        note_doubt();
        TICKLINE_MESSAGE("recorded");
        finish_batch();
    }
}

static void play_full(void) {
    add_family(9);
    finish_batch();
    device_start();
    finish_batch();
    add_family(3);
    finish_batch();
}

static void play_forms(void) {
    device_start();
    device_use_every_form();
    tickline_channel_set("gfx", 0);
    device_use_every_form();
    finish_batch();
}

/* It ends by recording, which shows that the count of calls works. */
static void play_idle(void) {
    tickline_clock *clock = &device_pool()->clock;
    const uint64_t overdue_ns = clock->tried_ns -= TICKLINE_SECOND_;
    long calls = device_calls;
    add_family(2);
    finish_batch();
    REQUIRE(device_calls == calls && clock->tried_ns == overdue_ns);

    REQUIRE(tickline_start("t.tick") == 0);
    tickline_channel_set("gfx", 0);
    add_family(2);
    REQUIRE(device_calls == calls);
    finish_batch();
    tickline_channel_set("gfx", 1);
    calls = device_calls;
    run_zone("recorded");
    REQUIRE(device_calls >= calls + 2);
}

/* "first.tick" has the begin of "across", and "t.tick" has its end. */
static void play_switching(void) {
    device_start();
    tickline_gpu_zone before = device_begin("before");
    REQUIRE(tickline_start("first.tick") == 0);
    device_end(before);
    finish_batch();

    device_start();
    tickline_gpu_zone masked = device_begin("masked at its end");
    tickline_mask_set(0);
    device_end(masked);
    finish_batch();
    tickline_mask_set(TICKLINE_MASK_ALL);
    run_zone("after");

    device_start();
    tickline_gpu_zone across = device_begin("across");
    REQUIRE(tickline_stop() == 0 && tickline_start("t.tick") == 0);
    device_end(across);
    finish_batch();

    device_start();
    tickline_gpu_zone on = device_begin("on at its begin");
    tickline_channel_set("gfx", 0);
    tickline_gpu_zone off = device_begin("off at its begin");
    tickline_channel_set("gfx", 1);
    device_end(off);
    tickline_channel_set("gfx", 0);
    device_end(on);
    device_end(on);
    finish_batch();
    REQUIRE(tickline_queries_used(device_pool()) == 0);
}

static void play_failed(void) {
    REQUIRE(!device_pool());
    device_start();
    device_use_every_form();
    finish_batch();
}

static void play_errno(void) {
    device_start();
    errno = EDOM;
    device_end(device_begin("zone"));
    REQUIRE(errno == EDOM);
    device_run();
    errno = EDOM;
    device_collect();
    REQUIRE(errno == EDOM);
}

static void *run_thread(void *rounds) {
    for (int round = 0; round < *(const int *)rounds; round++) {
        add_family(2);
        device_run();
        device_collect();
    }
    return NULL;
}

static void run_threads(int rounds) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, run_thread, &rounds) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void play_threads(void) {
    run_threads(THREAD_ROUNDS);
}

static void *begin_second(void *zone) {
    *(tickline_gpu_zone *)zone = device_begin("second");
    return NULL;
}

/* For devices whose threads share a queue. */
static void play_crossing(void) {
    pthread_t thread;
    tickline_gpu_zone first = device_begin("first"), second;
    REQUIRE(pthread_create(&thread, NULL, begin_second, &second) == 0);
    pthread_join(thread, NULL);
    device_end(first);
    device_work();
    device_end(second);
    finish_batch();
}

static void play_storm(void) {
    run_threads(STORM_ROUNDS);
    device_collect();
    REQUIRE(tickline_queries_used(device_pool()) == 0);
}

static const scene scenes[] = {
    {"rounds", play_rounds, 16},
    {"full", play_full, 4},
    {"forms", play_forms, 0},
    {"idle", play_idle, 0},
    {"switching", play_switching, 4},
    {"failed", play_failed, TICKLINE_POOL_LIMIT_ + 1},
    {"errno", play_errno, 0},
    {"threads", play_threads, 3 * THREADS *THREAD_ROUNDS},
    {"crossing", play_crossing, 0},
    {"storm", play_storm, 7},
    {0},
};

static const scene *find_scene(const scene *among, const char *name) {
    while (among->name && strcmp(among->name, name) != 0)
        among++;
    return among->name ? among : NULL;
}

int main(int count, char **words) {
    const char *name = count > 1 ? words[1] : "";
    const scene *chosen = find_scene(scenes, name);
    chosen = chosen ? chosen : find_scene(device_scenes, name);
    if (!chosen)
        return 2;
    variant = count > 2 ? words[2] : "";
    device_open(chosen->zones);
    REQUIRE(device_pool() || chosen->zones > TICKLINE_POOL_LIMIT_);
    note_doubt();
    chosen->play();
    device_close();
    printf("doubt %llu\n", (unsigned long long)most_doubt_ns);
    return 0;
}
