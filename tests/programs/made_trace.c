/* Traces for the browser's tests that no program could record, or not with times known beforehand.
 *
 * usage: made_trace NAME FOLDER
 *
 * It writes TRACE in that folder. */
#include "base/text.h"
#include "support_gpu.h"
#include "support_hot.h"
#include "support_schedule.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define US UINT64_C(1000)
#define MS UINT64_C(1000000)

static void put_zone(tl_track *track, const char *name, uint64_t start_ns, uint64_t duration_ns) {
    put_begin(track, start_ns, site_at(name, 1));
    put_end(track, start_ns + duration_ns);
}

/* Zones of a few nanoseconds, three weeks after the first. */
static void weeks(void) {
    const uint64_t late_ns = TL_SECOND * 21 * 86400 + 123456789;
    tl_track *main = trace_thread(10, "main");
    put_zone(main, "start", 1000, 500);
    put_begin(main, late_ns, site_at("late", 2));
    put_zone(main, "one", late_ns + 3, 1);
    put_zone(main, "two", late_ns + 6, 2);
    put_end(main, late_ns + 11);
    trace_finish(late_ns + TL_SECOND);
}

/* A million short zones, and among them one that is long, but still far less than a pixel. */
static void needle(void) {
    tl_track *main = trace_thread(10, "main");
    uint64_t time_ns = 0;
    for (int i = 0; i < 1000000; i++) {
        uint64_t duration_ns = i == 600000 ? 20 * US : 500;
        put_zone(main, i == 600000 ? "needle" : "hay", time_ns, duration_ns);
        time_ns += duration_ns + (i < 300000 ? 4500 : 10);
    }
    trace_finish(time_ns);
}

/* 100,000 threads, of which the first is 10,000 deep. */
static void crowd(void) {
    enum { THREADS = 100000, DEPTHS = 10000 };
    char name[32];
    tl_track *deep = trace_thread(10, "deep");
    for (uint64_t depth = 0; depth < DEPTHS; depth++) {
        (void)snprintf(name, sizeof name, "level %d", (int)depth);
        put_begin(deep, depth * 10, site_at(name, 1));
    }
    for (uint64_t depth = 0; depth < DEPTHS; depth++)
        put_end(deep, MS - DEPTHS * 10 + depth * 10);
    for (uint32_t i = 2; i <= THREADS; i++) {
        (void)snprintf(name, sizeof name, "helper %u", i);
        tl_track *helper = trace_thread(10 + i, name);
        put_zone(helper, "help", 100 * US + i, 600 * US);
        tl_writer_end_track(&trace_writer, helper);
    }
    trace_finish(MS);
}

static void put_lock(tl_track *holder, tl_track *waiter) {
    const tl_site queue = site_at("queue", 30), none = site_at("", 31);
    PUT(holder, 10 * MS, LOCK_CREATE, queue, .value = 64);
    put_begin(holder, 10 * MS, site_at("push", 3));
    PUT(holder, 11 * MS, LOCK_OBTAINED, none, .value = 64);
    PUT(holder, 12 * MS, FLOW_BEGIN, site_at("job", 32), .value = 7);
    PUT(holder, 19 * MS, LOCK_RELEASED, none, .value = 64);
    put_end(holder, 20 * MS);
    put_begin(waiter, 12 * MS, site_at("pop", 4));
    PUT(waiter, 13 * MS, LOCK_WAIT, none, .value = 64);
    PUT(waiter, 19 * MS, LOCK_OBTAINED, none, .value = 64);
    PUT(waiter, 24 * MS, FLOW_END, none, .value = 7);
    PUT(waiter, 26 * MS, LOCK_RELEASED, none, .value = 64);
    put_end(waiter, 28 * MS);
}

static void put_series(tl_track *main) {
    for (uint64_t i = 1; i <= 9; i++)
        PUT(main, (30 + i) * MS, PLOT_INT, site_at("depth", 40), .value = i * i);
    PUT(main, 40 * MS, ALLOC, site_at("", 41), .value = 0x1000, .extra = 2048);
    PUT(main, 44 * MS, ALLOC, site_at("", 42), .value = 0x2000, .extra = 1024);
    PUT(main, 48 * MS, FREE, site_at("", 43), .value = 0x1000);
}

/* 100 ms with one of everything, at whole milliseconds. */
static void everything(void) {
    tl_track *main = trace_thread(10, "main"), *worker = trace_thread(11, "worker");
    tl_writer_group_track(&trace_writer, worker, tl_text_of("pool"));
    put_lock(main, worker);
    put_series(main);
    PUT(main, 50 * MS, MESSAGE, site_at("", 50), .text = tl_text_of("<b>disk</b> full"),
        .extra = 5);
    PUT(main, 53 * MS, INSTANT, site_at("saved", 51), .extra = 0);
    PUT(main, 55 * MS, ASYNC_BEGIN, site_at("download", 52), .value = 9);
    PUT(main, 60 * MS, STALL, site_at("", 0), .duration_ns = 8 * MS);
    PUT(main, 72 * MS, PROBLEM, site_at("stray", 53), .extra = TL_PROBLEM_MISMATCHED_END,
        .value = 1);
    put_begin(main, 80 * MS, site_at("endless", 5));

    tl_track *fiber =
        tl_writer_add_named_track(&trace_writer, 1, TL_TRACK_FIBER, tl_text_of("script"));
    PUT(worker, 32 * MS, FIBER, site_at("", 0), .value = fiber->id);
    put_zone(fiber, "think", 33 * MS, 10 * MS);
    PUT(worker, 45 * MS, FIBER, site_at("", 0), .value = 0);
    PUT(worker, 70 * MS, ASYNC_END, site_at("", 54), .value = 9);
    PUT(worker, 80 * MS, LOSS, site_at("", 0), .extra = TL_LOSS_POOL_FULL, .value = 42,
        .duration_ns = 10 * MS);

    tl_track *disk =
        tl_writer_add_named_track(&trace_writer, 1, TL_TRACK_CUSTOM, tl_text_of("disk"));
    put_zone(disk, "seek", 5 * MS, 15 * MS);
    put_zone(main, "last", 95 * MS, 5 * MS);
    trace_finish(100 * MS);
}

/* A build: 2,000 short processes, eight at a time, under one that lasts. */
static void build(void) {
    uint64_t free_ns[8] = {0}, end_ns = 0;
    char text[32];
    for (uint32_t i = 0; i < 2000; i++) {
        uint64_t *now_ns = &free_ns[0];
        for (size_t slot = 1; slot < TL_COUNT(free_ns); slot++)
            now_ns = free_ns[slot] < *now_ns ? &free_ns[slot] : now_ns;
        uint64_t start_ns = *now_ns + MS,
                 length_ns = i == 1000 ? 900 * MS : (20 + i * 37 % 80) * MS;
        tl_track *whole = trace_process(100 + i, i == 1000 ? "link" : i % 5 ? "cc" : "as");
        trace_fact(TL_FACT_PARENT, "10");
        (void)snprintf(text, sizeof text, "file%u.c", i);
        trace_fact(TL_FACT_ARGUMENT, text);
        tl_track *main = trace_thread(100 + i, "main");
        put_begin(main, start_ns, site_at("compile", 2));
        put_zone(main, "parse", start_ns + MS, length_ns / 2);
        *now_ns = start_ns + length_ns;
        put_end(main, *now_ns);
        PUT(whole, *now_ns, EXITED, site_at("", 0), .value = 0);
        tl_writer_end_track(&trace_writer, main);
        tl_writer_end_track(&trace_writer, whole);
        end_ns = tl_max(end_ns, *now_ns);
    }
    trace_finish(end_ns);
}

/* A snapshot whose busy thread has only the last 100 ms of an hour, and a process on another host.
 */
static void snapshot(void) {
    const uint64_t from_ns = 3600 * TL_SECOND;
    trace_fact(TL_FACT_HOST, "alpha");
    trace_fact(TL_FACT_SNAPSHOT, "a frame took 40 ms");
    tl_track *busy = trace_thread(10, "busy"), *quiet = trace_thread(11, "quiet");
    put_zone(quiet, "long ago", MS, MS);
    PUT(busy, 0, ABSENT, site_at("", 0), .duration_ns = from_ns);
    put_begin(busy, from_ns, site_at("load level", 2));
    put_zone(busy, "decode", from_ns + 10 * MS, 20 * MS);
    tl_writer_abandon(&trace_writer, from_ns + 40 * MS, TL_ABANDON_BEGAN_BEFORE);
    put_begin(busy, from_ns + 50 * MS, site_at("send", 3));
    PUT(busy, from_ns + 55 * MS, FLOW_BEGIN, site_at("request", 4), .value = 1);
    put_end(busy, from_ns + 60 * MS);

    (void)trace_process(10, "server");
    trace_fact(TL_FACT_HOST, "beta");
    trace_fact(TL_FACT_ALIGNMENT, "by the wall clock");
    tl_track *far = trace_thread(10, "far");
    PUT(far, from_ns + 20 * MS, HALF_ZONE, site_at("start workers", 5), .extra = 1);
    put_begin(far, from_ns + 70 * MS, site_at("receive", 6));
    PUT(far, from_ns + 75 * MS, FLOW_END, site_at("", 7), .value = 1);
    put_end(far, from_ns + 90 * MS);
    trace_finish(from_ns + 100 * MS);
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*write)(void);
    } traces[] = {{"weeks", weeks},
                  {"needle", needle},
                  {"crowd", crowd},
                  {"everything", everything},
                  {"build", build},
                  {"snapshot", snapshot},
                  {"gpu", write_gpu_frames},
                  {"hot", write_sampled_program},
                  {"scheduled", write_scheduled}};
    for (size_t i = 0; count == 3 && i < sizeof traces / sizeof *traces; i++) {
        if (strcmp(arguments[1], traces[i].name) != 0 || chdir(arguments[2]) != 0)
            continue;
        trace_start();
        traces[i].write();
        return 0;
    }
    (void)fputs("usage: made_trace NAME FOLDER\n", stderr);
    return 2;
}
