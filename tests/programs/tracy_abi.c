/* A program that knows only Tracy's C functions.
 *
 *   tracy_abi_KIND SCENE [COUNT] */
#include "tracy_abi.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : ((void)fputs("not so: " #condition "\n", stderr), exit(3)))
#define SIZED(text) text, strlen(text)
#define GPU(name, type, ...)                                                                       \
    ___tracy_emit_gpu_##name((struct ___tracy_gpu_##type##_data){__VA_ARGS__})

static long count;

static void run_zone(const location *where) {
    ___tracy_emit_zone_end(___tracy_emit_zone_begin(where, 1));
}

static uint64_t allocate(const char *name) {
    return ___tracy_alloc_srcloc_name(7, SIZED("made.rs"), SIZED("make"), SIZED(name), 0);
}

/* ---- Every call ---- */

static void use_zones(void) {
    static const location outer = {"outer", "use_zones", "a.c", 1, 0x102030},
                          unnamed = {NULL, "by_function", "a.c", 2, 0};
    const TracyCZoneCtx zone = ___tracy_emit_zone_begin(&outer, 1);
    ___tracy_emit_zone_text(zone, "text and more", 4);
    ___tracy_emit_zone_value(zone, 42);

    const TracyCZoneCtx inactive = ___tracy_emit_zone_begin(&outer, 0);
    REQUIRE(!inactive.active);
    ___tracy_emit_zone_text(inactive, SIZED("of no zone"));
    ___tracy_emit_zone_end(inactive);
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(allocate("inactive"), 0));
    run_zone(&unnamed);

    /* The strings have no ends, and are gone before their zones begin. */
    char texts[] = "b.rsspanhandler";
    const uint64_t span = ___tracy_alloc_srcloc_name(3, texts, 4, texts + 8, 7, texts + 4, 4, 0);
    const uint64_t handler = ___tracy_alloc_srcloc(4, texts, 4, texts + 8, 7, 0x405060);
    memset(texts, '?', sizeof texts);
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(span, 1));
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(handler, 1));

    const TracyCZoneCtx changed = ___tracy_emit_zone_begin_callstack(&unnamed, 0, 1);
#if VERSION == 14
    ___tracy_emit_zone_name(changed, "re", 1);
    ___tracy_emit_zone_name_fmt(changed, "%s%s", "re", "named");
    ___tracy_emit_zone_text_fmt(changed, "%d %.1f %s %d %d %d", 1, 2.0, "three", 4, 5, 6);
#else
    ___tracy_emit_zone_name(changed, "renamed it", 7);
    ___tracy_emit_zone_text(changed, SIZED("1 2.0 three 4 5 6"));
#endif
    ___tracy_emit_zone_color(changed, 0x708090);
    ___tracy_emit_zone_end(changed);
    ___tracy_emit_zone_end(zone);
}

static __attribute__((noinline)) void use_stacks(void) {
    static const location stacked = {"stacked", "use_stacks", "a.c", 5, 0};
    static char blocks[2];
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_callstack(&stacked, 2, 1));
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc_callstack(allocate("stacked"), 2, 1));
    ___tracy_emit_memory_alloc_callstack(blocks, 50, 2 SECURE(0));
    ___tracy_emit_memory_free_callstack(blocks, 2 SECURE(0));
    ___tracy_emit_memory_alloc_callstack_named(blocks + 1, 60, 2 SECURE(1), "traced");
    ___tracy_emit_memory_free_callstack_named(blocks + 1, 2 SECURE(1), "traced");
#if VERSION == 14
    ___tracy_emit_logStringL(2, 0, 2, "stacked");
#else
    ___tracy_emit_messageL("stacked", 2);
#endif
    __asm__ volatile(""); /* or the last call would be a jump */
}

static void use_memory(void) {
    static char blocks[4];
    ___tracy_emit_memory_alloc(blocks, 10 SECURE(0));
    ___tracy_emit_memory_free(blocks SECURE(1));
    ___tracy_emit_memory_alloc_named(blocks + 1, 20 SECURE(0), "pool");
    ___tracy_emit_memory_free_named(blocks + 1 SECURE(0), "pool");
    ___tracy_emit_memory_alloc_named(blocks + 2, 30 SECURE(1), "arena");
    ___tracy_emit_memory_discard("arena" SECURE(0));
    ___tracy_emit_memory_alloc_named(blocks + 3, 40 SECURE(1), "scratch");
    ___tracy_emit_memory_discard_callstack("scratch" SECURE(0), 2);
}

static void use_frames_and_plots(void) {
    static const uint32_t pixels[8 * 4];
    for (int i = 0; i < 3; i++) {
        ___tracy_emit_frame_mark(NULL);
        ___tracy_emit_frame_mark("tick");
    }
    ___tracy_emit_frame_image(pixels, 8, 4, 1, 0);
    ___tracy_emit_frame_mark_start("audio");
    ___tracy_emit_frame_mark_end("audio");
    ___tracy_emit_plot_config("bytes", 1, 1, 0, 0xff0000);
    ___tracy_emit_plot_int("bytes", INT64_MAX);
    ___tracy_emit_plot("real", 1.5);
    ___tracy_emit_plot_float("real", 2.5F);
}

static void use_messages(void) {
    ___tracy_emit_message_appinfo(SIZED("build 7"));
#if VERSION == 14
    ___tracy_emit_logString(2, 0, 0, 5, "plain text");
    ___tracy_emit_logStringL(2, 0xff, 0, "blue");
    ___tracy_emit_logString(4, 0xff00, 0, 5, "green text");
#else
    ___tracy_emit_message("plain text", 5, 0);
    ___tracy_emit_messageLC("blue", 0xff, 0);
    ___tracy_emit_messageC("green text", 5, 0xff00, 0);
#endif
}

static void use_locks(void) {
    static const location made = {NULL, "make_lock", "a.c", 8, 0}, marked = {NULL, "", "a.c", 9, 0};
    TracyCLockCtx lock = ___tracy_announce_lockable_ctx(&made),
                  other = ___tracy_announce_lockable_ctx(&made);
    ___tracy_custom_name_lockable_ctx(other, SIZED("other"));
    REQUIRE(___tracy_before_lock_lockable_ctx(lock));
    ___tracy_after_lock_lockable_ctx(lock);
    ___tracy_mark_lockable_ctx(lock, &marked);
    ___tracy_after_try_lock_lockable_ctx(other, 0);
    ___tracy_after_try_lock_lockable_ctx(other, 1);
    ___tracy_after_unlock_lockable_ctx(other);
    ___tracy_after_unlock_lockable_ctx(lock);
    ___tracy_terminate_lockable_ctx(lock);
    ___tracy_terminate_lockable_ctx(other);
#if VERSION == 14
    TracyCSharedLockCtx shared = ___tracy_announce_shared_lockable_ctx(&made);
    ___tracy_custom_name_shared_lockable_ctx(shared, SIZED("shared"));
    REQUIRE(___tracy_before_lock_shared_lockable_ctx(shared));
    ___tracy_after_lock_shared_lockable_ctx(shared);
    ___tracy_mark_shared_lockable_ctx(shared, &marked);
    ___tracy_after_unlock_shared_lockable_ctx(shared);
    ___tracy_after_try_lock_shared_lockable_ctx(shared, 0);
    REQUIRE(___tracy_before_lock_shared_shared_lockable_ctx(shared));
    ___tracy_after_lock_shared_shared_lockable_ctx(shared);
    ___tracy_after_unlock_shared_shared_lockable_ctx(shared);
    ___tracy_after_try_lock_shared_shared_lockable_ctx(shared, 1);
    ___tracy_after_unlock_shared_shared_lockable_ctx(shared);
    ___tracy_terminate_shared_lockable_ctx(shared);
#endif
}

/* A query is reached after its square of ticks, and a tick is 2 ns. */
static void use_gpu(void) {
    static const location pass = {"pass", "draw", "a.c", 10, 0};
    GPU(new_context, new_context, 1000, 2, 255, 0, 2);
    GPU(context_name_serial, context_name, 255, "queue 0", 5);
    GPU(zone_begin, zone_begin, (uintptr_t)&pass, 65535, 255);
    GPU(zone_begin_alloc_serial, zone_begin, allocate("draw"), 1, 255);
    GPU(zone_end_serial, zone_end, 2, 255);
    GPU(zone_begin_callstack_serial, zone_begin_callstack, (uintptr_t)&pass, 4, 3, 255);
    GPU(zone_end, zone_end, 4, 255);
    GPU(zone_begin_alloc_callstack, zone_begin_callstack, allocate("copy"), 4, 5, 255);
    GPU(zone_end, zone_end, 6, 255);
    GPU(zone_end, zone_end, 7, 255);
    for (uint16_t query = 7; query > 0; query--)
        GPU(time_serial, time, 1000 + query * query, query, 255);
    GPU(time, time, 1000, 65535, 255);
}

static void play_everything(void) {
    errno = EDOM;
#ifndef REAL /* whose build has neither */
    static const location job = {"job", "work", "a.c", 11, 0};
    REQUIRE(!___tracy_profiler_started());
    ___tracy_startup_profiler();
    REQUIRE(___tracy_profiler_started());
    ___tracy_fiber_enter("fiber");
    run_zone(&job);
    ___tracy_fiber_leave();
#endif
    ___tracy_set_thread_name("first");
#ifndef INLINE
    char name[16] = "";
    REQUIRE(prctl(PR_GET_NAME, name, 0L, 0L, 0L) == 0 && strcmp(name, "first") == 0);
#endif
    use_zones();
    use_stacks();
    use_memory();
    use_frames_and_plots();
    use_messages();
    use_locks();
    use_gpu();
#ifndef REAL
    ___tracy_shutdown_profiler();
    REQUIRE(!___tracy_profiler_started());
#endif
    const int is_connected = ___tracy_connected();
    REQUIRE(errno == EDOM);
    printf("connected %d\n", is_connected);
}

/* ---- Locations ---- */

/* One place in memory, for the location and for its strings, stands for each in turn. */
static void play_reused(void) {
    static char name[8];
    location where = {name, "f", "a.c", 1, 0};
    for (int i = 0; i < 12; i++) {
        (void)snprintf(name, sizeof name, "name %d", i % 3);
        where.line = (uint32_t)i % 2 + 1;
        run_zone(&where);
        ___tracy_emit_plot_int(name, i % 3);
    }
}

/* More than the cache holds, or than are registered. */
static void *use_many_kept(void *unused) {
    for (long i = 0; i < count; i++)
        run_zone(&(location){"kept", "f", "a.c", (uint32_t)i + 1, 0});
    return unused;
}

static void *use_many_allocated(void *unused) {
    char name[32];
    for (long i = 0; i < count; i++) {
        (void)snprintf(name, sizeof name, "%ld", i);
        const uint64_t inner = allocate(name), outer = allocate("outer");
        const TracyCZoneCtx zone = ___tracy_emit_zone_begin_alloc(outer, 1);
        ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(inner, 1));
        ___tracy_emit_zone_end(zone);
    }
    return unused;
}

static void on_two_threads(void *(*work)(void *)) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, work, NULL) == 0);
    work(NULL);
    REQUIRE(pthread_join(thread, NULL) == 0);
}

static void play_many_kept(void) {
    on_two_threads(use_many_kept);
}

/* Prints the KiB of its own memory, which leaves out the chunks that wait for the recorder. */
static void play_many_allocated(void) {
    on_two_threads(use_many_allocated);
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    REQUIRE(status);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "RssAnon:", 8) == 0)
            (void)fputs(line + 8, stdout);
    (void)fclose(status);
}

/* Long names soon use up the room for lasting sites. Then `count` wait for their zones at once. */
static void play_waiting(void) {
    static char name[5000];
    static uint64_t waiting[5000];
    memset(name, 'x', sizeof name - 1);
    for (uint32_t line = 1; line <= 1100; line++)
        (void)___tracy_emit_zone_begin_alloc(___tracy_alloc_srcloc(line, "", 0, SIZED(name), 0), 0);
    for (long i = 0; i < count; i++)
        waiting[i] = allocate("waited");
    for (long i = 0; i < count; i++)
        ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(waiting[i], 1));
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(allocate(name), 1));
}

static void play_fork(void) {
    static const location both = {"both", "f", "a.c", 1, 0};
    run_zone(&both);
    const uint64_t early = allocate("early");
    const pid_t child = fork();
    run_zone(&both);
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(early, 1));
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(allocate(child ? "parent" : "child"), 1));
    int status = 0;
    REQUIRE(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
}

static void play_mistakes(void) {
    static const location twice = {"twice", "f", "a.c", 1, 0}, empty = {NULL, NULL, NULL, 0, 0};
    const TracyCZoneCtx zone = ___tracy_emit_zone_begin(&twice, 1);
    ___tracy_emit_zone_end(zone);
    ___tracy_emit_zone_end(zone);
    ___tracy_emit_memory_free(&twice SECURE(0));
    GPU(time, time, 1, 1, 9);
    run_zone(NULL);
    run_zone(&empty);
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(0, 1));
    ___tracy_emit_zone_end(
        ___tracy_emit_zone_begin_alloc(___tracy_alloc_srcloc(1, NULL, 9, NULL, 9, 0), 1));
    ___tracy_emit_plot(NULL, 1);
    ___tracy_set_thread_name(NULL);
    run_zone(&twice);
}

/* ---- A GPU's clock ---- */

static int64_t now_ns(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int64_t gpu_offset;

/* It has 36 bits, and ticks every 4 ns. */
static int64_t gpu_ticks(void) {
    return (now_ns() / 4 + gpu_offset) & ((INT64_C(1) << 36) - 1);
}

/* The GPU runs it while a CPU zone of the same name sleeps for `us`. Its end is told of first. */
static void run_on_gpu(const char *name, useconds_t us) {
    const location where = {name, "f", "a.c", 1, 0};
    const TracyCZoneCtx zone = ___tracy_emit_zone_begin(&where, 1);
    GPU(zone_begin, zone_begin, (uintptr_t)&where, 0, 0);
    GPU(zone_end, zone_end, 1, 0);
    const int64_t start = gpu_ticks();
    (void)usleep(us);
    GPU(time, time, gpu_ticks(), 1, 0);
    GPU(time, time, start, 0, 0);
    ___tracy_emit_zone_end(zone);
}

static void play_gpu_clock(void) {
    GPU(new_context, new_context, 0, 1, 0, 0, 1);
    gpu_offset = -(now_ns() + 10000000) / 4; /* it wraps in 10 ms */
    GPU(new_context_serial, new_context, gpu_ticks(), 4, 0, 1, 8);
    run_on_gpu("across the wrap", 20000);
    GPU(calibration, calibration, gpu_ticks(), 20000000, 0);
    run_on_gpu("calibrated", 1000);
    gpu_offset += 5000000000; /* 20 s */
    GPU(time_sync, time_sync, gpu_ticks(), 0);
    run_on_gpu("after a jump", 1000);
}

int main(int word_count, char **words) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"everything", play_everything}, {"reused", play_reused},
                  {"many_kept", play_many_kept},   {"many_allocated", play_many_allocated},
                  {"waiting", play_waiting},       {"fork", play_fork},
                  {"mistakes", play_mistakes},     {"gpu_clock", play_gpu_clock}};
    count = word_count > 2 ? strtol(words[2], NULL, 10) : 0;
    for (size_t i = 0; word_count > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(words[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    return 2;
}
