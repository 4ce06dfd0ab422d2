/* What `tickline tracy serve` tells Tracy of traces that are made by hand. */
#include "model.h"
#include "support_gpu.h"
#include "support_hot.h"
#include "support_image.h"
#include "support_schedule.h"
#include "support_tracy_window.h"

#define NOWHERE ((tl_site){0})
#define assert_lines(kind, expected) assert_string_equal(window_lines(shown, kind), expected)
#define assert_among(kind, part) assert_contains(window_lines(shown, kind), part)

static window *shown;
static const char *warnings;

static void show_in(uint32_t version, const char *const *options) {
    unsigned port;
    process *server = start_serving(options, &port);
    shown = window_finish(window_open(port, version));
    warnings = assert_exit(finish(server), 0)->errors;
    assert_contains(warnings, "Tracy has been sent the whole trace");
}

/* Both protocols must say the same, but for severities. */
static void show(const char *const *options) {
    static const char *const kinds[] = {"zone", "fiber", "frame", "lock", "memory", "sample"};
    const char *older[TL_COUNT(kinds)];
    show_in(TL_TRACY_0_13, options);
    for (size_t i = 0; i < TL_COUNT(kinds); i++)
        older[i] = window_lines(shown, kinds[i]);
    show_in(TL_TRACY_0_14, options);
    for (size_t i = 0; i < TL_COUNT(kinds); i++)
        assert_lines(kinds[i], older[i]);
}

static void put_zone(tl_track *track, const char *name, uint64_t start_ns, uint64_t end_ns) {
    put_begin(track, start_ns, site_at(name, 1));
    put_end(track, end_ns);
}

static tl_track *add_track(tl_track_kind kind, const char *name) {
    return tl_writer_add_named_track(&trace_writer, 1, kind, tl_text_of(name));
}

static void put_custom(tl_track *track, const char *name, uint64_t start_ns, uint64_t end_ns) {
    assert_true(tl_writer_select(&trace_writer, track));
    tl_writer_rewind(&trace_writer, start_ns);
    put_zone(track, name, start_ns, end_ns);
}

static void sends_zones_with_their_details(void **state) {
    (void)state;
    trace_start();
    trace_small_blocks(2, 6);
    trace_fact(TL_FACT_APP_INFO, "level 1");
    trace_fact(TL_FACT_HOST, "here");
    tl_track *main = trace_thread(10, "main"), *twin = trace_thread(10, "twin");
    tl_writer_group_track(&trace_writer, twin, tl_text_of("workers"));
    tl_site outer = site_at("outer", 3);
    outer.color = 0x112233;
    put_begin(main, 100, outer);
    put_stacked(main, NOWHERE, (tl_record){TL_RECORD_ZONE_STACK, .time_ns = 100}, "in+leaf:4 main");
    put_begin(main, 110, site_at("unnamed", 4));
    put_zone(twin, "steps", 65535, 65535 + 65536); /* each side of each form of a step */
    PUT(main, 111, ZONE_NAME, site_at("load a.png", 4), .extra = 1);
    PUT(main, 112, ZONE_TEXT, NOWHERE, .text = {"a\0b", 3}); /* for the outer one */
    PUT(main, 113, ZONE_INT, site_at("n", 0), .value = (uint64_t)-5, .extra = 1);
    PUT(main, 114, ZONE_STRING, site_at("s", 0), .extra = 1, .text = tl_text_of("x"));
    PUT(main, 115, ZONE_COLOR, NOWHERE, .value = 0xff8000, .extra = 1);
    put_end(main, 120);
    PUT(main, 130, ZONE_NAME, site_at("late", 3), .extra = 0);
    put_end(main, 200);
    put_zone(twin, "steps", 131071 + 65535 + (1ULL << 32), 131071 + 131071 + (2ULL << 32));
    trace_finish(1ULL << 34);
    show(NULL);
    assert_among("zone", "main load a.png 110-120 @1 text=n: -5|s: x color=ff8000\n");
    assert_among("zone", "main outer 100-200 @0 stack=in+leaf<main name=late text=a b\n");
    assert_among("zone", "twin steps 65535-131071 @0\n");
    assert_among("zone", "twin steps 4295163902-8590196734 @0\n");
    assert_among("location", "outer run src/game.c:3 112233\n");
    assert_among("group", "twin ");
    assert_lines("info", "level 1\n");
    assert_string_equal(window_welcome(shown)->program, "game");
    assert_contains(window_welcome(shown)->host, "Host: here\n");
    assert_contains(warnings, "under the new name: 1\n");
}

static void sets_apart_zones_that_are_not_whole(void **state) {
    (void)state;
    trace_start();
    trace_small_blocks(2, 6);
    tl_track *main = trace_thread(10, "main");
    PUT(main, 5, HALF_ZONE, site_at("half", 1), .extra = 0);
    put_begin(main, 10, site_at("", 1));
    put_begin(main, 20, site_at("empty", 1));
    PUT(main, 20, ZONE_COLOR, NOWHERE, .value = 1, .extra = 1);
    put_end(main, 20);
    put_begin(main, 20, site_at("cut", 1));
    put_zone(main, "whole", 30, 40);
    tl_writer_abandon(&trace_writer, 50, TL_ABANDON_END_LOST);
    PUT(main, 50, LOSS, NOWHERE, .value = 7, .extra = TL_LOSS_POOL_FULL);
    put_zone(main, "cut", 60, 60);
    trace_finish(100);
    show(NULL);
    assert_lines("zone", "main empty 20-20 @1 color=000001\n"
                         "main whole 30-40 @2\nmain cut [end lost] 20-50 @1\nmain cut 60-60 @1\n"
                         "main run [unfinished] 10-100 @0\n");
    assert_among("message", "main 50 tickline: 7 lost, pool_full");
    assert_contains(warnings, "[unfinished]\": 2\n");
    assert_contains(warnings, "only an end: 1\n");
    assert_contains(warnings, "does not count: 2\n");
}

static void gives_lanes_to_what_overlaps(void **state) {
    (void)state;
    trace_start();
    tl_track *main = trace_thread(10, "main"), *disk = add_track(TL_TRACK_CUSTOM, "disk");
    put_custom(disk, "third", 50, 60);
    put_custom(disk, "second", 20, 40);
    put_custom(disk, "first", 10, 30);
    PUT(main, 10, ASYNC_BEGIN, site_at("a", 1), .value = 1);
    PUT(main, 20, ASYNC_BEGIN, site_at("b", 1), .value = 2);
    PUT(main, 25, FLOW_BEGIN, site_at("job", 1), .value = 2);
    PUT(main, 30, ASYNC_END, NOWHERE, .value = 1);
    PUT(main, 40, ASYNC_BEGIN, site_at("c", 1), .value = 3);
    PUT(main, 50, ASYNC_END, NOWHERE, .value = 2);
    trace_finish(100);
    show(NULL);
    assert_lines("zone", "disk first 10-30 @0\ndisk (2) second 20-40 @0\ndisk third 50-60 @0\n"
                         "async zones a [async] 10-30 @0\nasync zones (2) b [async] 20-50 @0\n"
                         "async zones c [async] 40-100 @0 text=unfinished\n");
    /* With no frames, the window opens on the start-up. */
    assert_int_equal(window_welcome(shown)->ready_tick - window_welcome(shown)->start_tick, 100);
    assert_contains(warnings, "no flows: 1\n");
}

static void runs_fibers_even_where_the_trace_does_not(void **state) {
    (void)state;
    trace_start();
    tl_track *one = trace_thread(10, "one"), *two = trace_thread(11, "two");
    tl_track *job = add_track(TL_TRACK_FIBER, "job"), *stray = add_track(TL_TRACK_FIBER, "stray");
    PUT(one, 10, FIBER, NOWHERE, .value = job->id);
    put_begin(job, 20, site_at("work", 1));
    PUT(two, 40, FIBER, NOWHERE, .value = job->id); /* with no leaving */
    put_end(job, 50);
    put_zone(two, "own", 60, 70);
    PUT(two, 75, FIBER, NOWHERE, .value = 0);
    put_zone(stray, "lost", 80, 90);
    trace_finish(100);
    show(NULL);
    assert_lines("zone", "job work 20-50 @0\ntwo own 60-70 @0\nstray lost 80-90 @0\n");
    assert_lines("fiber", "one enters job 10\none leaves job 40\ntwo enters job 40\n"
                          "two leaves job 60\ngame enters stray 80\ngame leaves stray 100\n");
}

static void sends_plots_messages_and_parameters(void **state) {
    (void)state;
    char *text = keep(memset(malloc(100000), 'x', 100000));
    trace_start();
    tl_track *main = trace_thread(10, "main");
    PUT(NULL, 1, PLOT_SETTINGS, site_at("heap", 1), .value = 0xabcdef,
        .extra = TL_PLOT_BYTES | TL_PLOT_STEPS);
    PUT(NULL, 2, PARAMETER, site_at("fog", 1), .value = 1, .extra = TL_PARAMETER_LISTED | 1);
    PUT(main, 10, PLOT_INT, site_at("heap", 1), .value = (uint64_t)-3);
    PUT(main, 20, PLOT_UINT, site_at("heap", 2), .value = UINT64_MAX);
    PUT(main, 30, PLOT, site_at("fps", 1), .value = 0x3ff8000000000000);
    PUT(main, 40, PLOT, site_at("fps", 1), .value = 0x7ff8000000000000);
    PUT(main, 50, MESSAGE, NOWHERE, .value = 0xff0000, .extra = 5, .text = tl_text_of("bad"));
    PUT(main, 60, INSTANT, site_at("saved", 1), .extra = 0);
    PUT(main, 70, PARAMETER, site_at("seed", 1), .value = 1ULL << 40);
    for (size_t size = 255; size <= 256; size++)
        PUT(main, size, MESSAGE, NOWHERE, .text = {text, size});
    PUT(main, 300, MESSAGE, NOWHERE, .text = {text, 100000});
    trace_finish(400);
    show(NULL);
    assert_lines("plot", "heap 10 -3\nheap 20 1.84467e+19\nfps 30 1.5\n");
    assert_lines("style", "heap 1 1 abcdef\n");
    assert_among("message", "main 50 bad 4 ff0000\nmain 60 saved 2 000000\n");
    assert_among("message", format("main 255 %.255s 2 000000\nmain 256 %.256s 2 ", text, text));
    assert_among("message", format("main 300 %.65532s... 2 ", text));
    assert_among("message", "70 tickline: parameter seed = 1099511627776 ");
    assert_among("parameter", " fog 1 1\n");
    assert_among("parameter", " seed 0 2147483647\n");
    assert_contains(warnings, "finite: 1\n");
    assert_contains(warnings, "65,535 bytes: 1\n");
}

/* The colour in the middle of a quarter of the last image, which is a card. */
static unsigned color_of_quarter(size_t quarter) {
    size_t across = CARD_WIDTH / 4, down = CARD_HEIGHT / 4;
    size_t block =
        (quarter / 2 * down / 2 + down / 4) * across + quarter % 2 * across / 2 + across / 4;
    uint16_t ends[2];
    memcpy(ends, window_image(shown).data + 8 * block, sizeof ends);
    return ends[window_image(shown).data[8 * block + 4] & 2 ? 0 : 1];
}

static void sends_frames_and_images(void **state) {
    (void)state;
    const size_t huge = (size_t)1999 * 1001 * 3;
    trace_start();
    tl_track *main = trace_thread(10, "main");
    put_card(main, 0, "", 1, TL_IMAGE_RGB, 0); /* of no frame */
    PUT(main, 0, FRAME, site_at("", 1), .value = 0);
    PUT(main, 5, FRAME_IMAGE, site_at("", 1), .value = 1999ULL << 32 | 1001,
        .text = {keep(calloc(1, huge)), huge});
    put_card(main, 6, "", 0, TL_IMAGE_RGB, 0); /* a second */
    PUT(main, 10, FRAME, site_at("", 1), .value = 0);
    PUT(main, 11, FRAME_END, site_at("sound", 1), .value = 0);
    PUT(main, 12, FRAME_BEGIN, site_at("sound", 1), .value = 0);
    PUT(main, 13, FRAME_BEGIN, site_at("sound", 1), .value = 0);
    PUT(main, 14, FRAME_END, site_at("sound", 1), .value = 0);
    PUT(main, 15, FRAME, site_at("sound", 1), .value = 0);
    PUT(main, 16, FRAME, site_at("Frame", 1), .value = 0);
    put_card(main, 17, "sound", 0, TL_IMAGE_RGB, 0);
    put_card(main, 18, "", 2, TL_IMAGE_JPEG, 128);
    trace_finish(100);
    show(NULL);
    assert_lines("frame", "- 1\n- 10\nsound 13-14\nsound (2) 15\nFrame (2) 16\n");
    assert_int_equal(window_welcome(shown)->ready_tick - window_welcome(shown)->start_tick, 1);
    assert_lines("image", "1 1000x504\n0 64x32\n");
    assert_true(color_of_quarter(0) == 0xf800 && color_of_quarter(1) == 0x07e0 &&
                color_of_quarter(2) == 0x001f && color_of_quarter(3) == 0x8410);
    assert_contains(warnings, "of the main set: 3\n");
    assert_contains(warnings, "million pixels: 1\n");
    assert_contains(warnings, "lists them: 2\n");
}

static void mends_the_mistakes_of_memory(void **state) {
    (void)state;
    trace_start();
    tl_track *main = trace_thread(10, "main");
    PUT(main, 10, FREE, site_at("", 1), .value = 0x99);
    put_stacked(main, site_at("", 1),
                (tl_record){TL_RECORD_ALLOC, .time_ns = 20, .value = 0x10, .extra = 8}, "new main");
    PUT(main, 30, ALLOC, site_at("", 1), .value = 0x10, .extra = UINT64_MAX);
    PUT(main, 40, REALLOC_BEGIN, site_at("", 1), .value = 0x10);
    PUT(main, 50, REALLOC_END, site_at("", 1), .value = 0x20, .extra = 16);
    PUT(main, 60, ALLOC, site_at("arena", 1), .value = 0x20, .extra = 4);
    PUT(main, 70, DISCARD, site_at("arena", 1), .value = 0);
    trace_finish(100);
    show(NULL);
    assert_lines("memory",
                 "- main 20 gets 10 8 new<main\n- main 30 frees 10 0\n"
                 "- main 30 gets 10 140737488355326\n- main 50 frees 10 0\n"
                 "- main 50 gets 20 16\narena main 60 gets 20 4\narena main 70 frees 20 0\n");
    assert_contains(warnings, "lists them: 2\n");
}

#define PUT_LOCK(track, time, kind, shared)                                                        \
    PUT(track, time, LOCK_##kind, site_at("queue", 1), .value = 0x50, .extra = (shared))

static void gives_each_wait_a_hold_and_each_hold_a_wait(void **state) {
    (void)state;
    trace_start();
    tl_track *a = trace_thread(10, "a"), *b = trace_thread(11, "b");
    PUT_LOCK(b, 5, RELEASED, 0);
    PUT_LOCK(a, 10, OBTAINED, 0);
    PUT_LOCK(a, 11, OBTAINED, 0);
    PUT_LOCK(a, 12, RELEASED, 0);
    PUT_LOCK(b, 20, WAIT, 0);
    PUT_LOCK(b, 30, FAILED, 0);
    PUT_LOCK(b, 40, WAIT, 1);
    PUT_LOCK(b, 50, OBTAINED, 1); /* with no release before it */
    PUT_LOCK(b, 60, RELEASED, 1);
    PUT_LOCK(b, 70, DESTROY, 0);
    trace_finish(100);
    show(NULL);
    assert_lines("lock", "queue a waits 10\nqueue a obtains 10\nqueue b waits 20\n"
                         "queue a releases 30\nqueue b obtains 30\nqueue b releases 30\n"
                         "queue a waits 30\nqueue a obtains 30\nqueue b waits-shared 40\n"
                         "queue a releases 50\nqueue b obtains-shared 50\n"
                         "queue b releases-shared 60\nqueue ends 70\n");
    assert_contains(warnings, "of no length: 1\n");
}

static void reveals_threads_that_have_locks_and_no_zones(void **state) {
    (void)state;
    trace_start();
    tl_track *one = trace_thread(10, "one"), *job = add_track(TL_TRACK_FIBER, "job");
    put_begin(one, 5, site_at("run", 1));
    PUT_LOCK(one, 6, OBTAINED, 1);
    PUT(one, 10, FIBER, NOWHERE, .value = job->id);
    put_begin(job, 20, site_at("work", 1));
    PUT_LOCK(job, 30, OBTAINED, 1);
    PUT_LOCK(job, 40, RELEASED, 1);
    put_end(job, 50);
    PUT(one, 60, FIBER, NOWHERE, .value = 0);
    put_end(one, 70);
    trace_finish(100);
    show(NULL);
    assert_lines("message", "job 30 tickline: this thread uses locks 0 000000\n");
    assert_lines("zone", "job work 20-50 @0\none run 5-70 @0\n");
}

static size_t times_in(const char *text, const char *part) {
    size_t count = 0, size = strlen(part);
    for (; *text; text++) /* a sanitizer's strstr would measure the whole text each time */
        count += *text == *part && strncmp(text, part, size) == 0;
    return count;
}

static void seats_a_hundred_threads_at_one_lock(void **state) {
    (void)state;
    tl_track *threads[100];
    trace_start();
    for (uint32_t i = 0; i < 100; i++)
        PUT_LOCK(threads[i] = trace_thread(10 + i, format("t%u", i)), 1 + i, WAIT, 0);
    for (uint64_t i = 0; i < 100; i++) {
        PUT_LOCK(threads[i], 1000 + 10 * i, OBTAINED, 0);
        PUT_LOCK(threads[i], 1005 + 10 * i, RELEASED, 0);
    }
    trace_finish(3000);
    show(NULL);
    assert_among("lock", "queue t62 obtains 1620\nqueue t62 releases 1625\n"
                         "queue other threads obtains 1630\nqueue other threads waits 1630\n");
    assert_int_equal(times_in(window_lines(shown, "lock"), "obtains"), 100);
    assert_int_equal(count_lines(window_lines(shown, "message")), 64);
    assert_among("message", "other threads 64 tickline: this thread uses locks ");
    assert_contains(warnings, "on a lock: 74\n");
}

static void keeps_the_names_of_more_zones_than_have_locations(void **state) {
    (void)state;
    char name[16];
    trace_start();
    tl_track *main = trace_thread(10, "main");
    for (uint64_t i = 0; i < 63000; i++) {
        (void)snprintf(name, sizeof name, "n%u", (unsigned)i);
        put_zone(main, name, 10 * i, 10 * i + 1);
    }
    trace_finish(1000000);
    show_in(TL_TRACY_0_14, NULL);
    const char *zones = window_lines(shown, "zone");
    assert_int_equal(count_lines(zones), 63000);
    assert_contains(zones, "main n39999 399990-399991 @0\n");
    assert_contains(zones, "main (many names) 629990-629991 @0 name=n62999\n");
    assert_contains(warnings, "that fit: 1,001\n");
}

static void folds_threads_and_leaves_out_the_deepest_zones(void **state) {
    (void)state;
    trace_start();
    tl_track *main = trace_thread(1, "main");
    for (uint64_t i = 0; i < 4100; i++)
        put_begin(main, i, site_at("deep", 1));
    for (uint64_t i = 0; i < 4100; i++)
        put_end(main, 5000 + i);
    for (uint32_t i = 0; i < 10001; i++)
        put_zone(trace_thread(2 + i, "brief"), "work", 10000 + i, 10005 + i);
    trace_finish(30000);
    show_in(TL_TRACY_0_13, NULL);
    assert_int_equal(count_lines(window_lines(shown, "zone")), 4096 + 10001);
    assert_among("zone", "other threads work 19999-20004 @0\nother threads (2) work 20000-20005");
    assert_contains(warnings, "4,096 deep: 4\n");
    assert_contains(warnings, "first 10,000: 2\n");
}

static void leaves_out_the_last_locks_and_series(void **state) {
    (void)state;
    char name[16];
    trace_start();
    tl_track *main = trace_thread(10, "main");
    for (uint64_t i = 0; i < 100002; i++) {
        PUT(main, 2 * i, LOCK_OBTAINED, site_at("", 1), .value = 8 + 8 * i);
        PUT(main, 2 * i + 1, LOCK_RELEASED, site_at("", 1), .value = 8 + 8 * i);
    }
    for (uint64_t i = 0; i < 20003; i++) {
        static const uint32_t kinds[] = {TL_RECORD_PLOT_INT, TL_RECORD_FRAME, TL_RECORD_ALLOC};
        (void)snprintf(name, sizeof name, "s%u", (unsigned)i);
        put_record(main, site_at(name, 1),
                   (tl_record){kinds[i % 3], .time_ns = 300000 + i, .value = 1});
    }
    trace_finish(400000);
    show_in(TL_TRACY_0_14, NULL);
    assert_int_equal(count_lines(window_lines(shown, "lock")), 3 * 100000);
    assert_int_equal(count_lines(window_lines(shown, "plot")) +
                         count_lines(window_lines(shown, "frame")) +
                         count_lines(window_lines(shown, "memory")),
                     20000);
    assert_contains(warnings, "first 100,000: 2\n");
    assert_contains(warnings, "pools and parameters: 3\n");
}

static void leaves_out_the_last_contexts_and_lanes(void **state) {
    (void)state;
    trace_start();
    tl_track *main = trace_thread(10, "main");
    for (uint32_t context = 1; context <= 257; context++) {
        uint64_t time = 10 * (uint64_t)context;
        put_gpu(main, time, context, format("gpu %u", context), 1, 64);
        put_calibration(main, time, context, time);
        PUT(main, time, GPU_BEGIN, site_at("draw", 1), .value = tl_gpu_id(context, 0));
        PUT(main, time, GPU_END, NOWHERE, .value = tl_gpu_id(context, 1));
        for (uint32_t query = 0; query < 2; query++)
            PUT(main, time + 5, GPU_TIMESTAMP, NOWHERE, .value = tl_gpu_id(context, query),
                .extra = time + 1 + query);
    }
    /* Fifteen tracks get 255 further lanes each, and the last the 175 that are left. */
    for (unsigned i = 0; i < 16; i++) {
        tl_track *track = add_track(TL_TRACK_CUSTOM, format("disk %u", i));
        for (uint64_t zone = 0; zone < 257; zone++)
            put_custom(track, "read", 3000 + zone, 4000 + zone);
    }
    trace_finish(5000);
    show_in(TL_TRACY_0_13, NULL);
    assert_int_equal(count_lines(window_lines(shown, "gpu")), 255);
    assert_int_equal(count_lines(window_lines(shown, "zone")), 16 + 4000);
    assert_contains(warnings, "255 contexts: 2\n");
    assert_contains(warnings, "free lane: 96\n");
}

static void nests_gpu_zones_where_they_fit(void **state) {
    (void)state;
    trace_start();
    write_gpu_frames();
    show(NULL);
    assert_int_equal(count_lines(window_lines(shown, "gpu")), 15);
    assert_among("gpu", "render shadows 8000000-10000000 @1 on ");
    assert_among("gpu", "render scene 7000000-13000000 @0 on ");
    assert_among("gpu", " upload 75000000-79000000 @0 on ");
}

static void answers_for_symbols_code_and_source(void **state) {
    (void)state;
    trace_start();
    put_source("src/math.h", (tl_text){keep(calloc(1, 300000)), 300000});
    write_sampled_program();
    show(NULL);
    assert_int_equal(window_welcome(shown)->sampling_period_ns, TL_MILLISECOND);
    assert_int_equal(count_lines(window_lines(shown, "sample")), 100);
    assert_int_equal(count_lines(window_lines(shown, "counted")), 10);
    assert_among("sample", "main 0 clamp+update<main\n");
    assert_among("sample", "worker 99000000 libbare.so+0x30<libbare.so+0x20\n");
    assert_among("symbol", "update src/game.c:10 20\n");
    assert_among("symbol", "clamp src/math.h:3 0\n");
    assert_among("code", "update 20\n");
    /* Each byte of the code, from the entries that hold until the next. */
    assert_int_equal(times_in(window_lines(shown, "call"), "update src/game.c:12\n"), 10);
    assert_int_equal(count_lines(window_lines(shown, "source")), 1);
    assert_among("source", "src/game.c ");
    assert_contains(warnings, "256 KiB: 1\n");
}

static void gives_each_instruction_the_line_before_it(void **state) {
    (void)state;
    static const uint64_t addresses[] = {0x2020, 0x203f, 0x2050};
    static const char code[64];
    trace_start();
    uint64_t game = tl_writer_add_module(&trace_writer, &(tl_module){.path = tl_text_of("game")});
    const tl_stack_frame start = {game, addresses[0]};
    put_frames(trace_thread(10, "main"), 1, tl_sample_extra(TL_COUNTER_TIME, 1000), &start, 1);
    for (uint32_t i = 0; i < TL_COUNT(addresses); i++)
        put_symbol((tl_stack_frame){game, addresses[i]}, start.address, sizeof code,
                   CALLS(CALL("mix", "a.c", i + 1)));
    put_code(start, (tl_text){code, sizeof code});
    trace_finish(10);
    show_in(TL_TRACY_0_13, NULL);
    assert_int_equal(times_in(window_lines(shown, "call"), "mix a.c:1\n"), 31);
    assert_int_equal(times_in(window_lines(shown, "call"), "mix a.c:2\n"), 17);
    assert_int_equal(times_in(window_lines(shown, "call"), "mix a.c:3\n"), 16);
}

static void sends_switches_and_a_crash(void **state) {
    (void)state;
    trace_start();
    write_scheduled();
    show(NULL);
    assert_among("switch", "main off 0 20000000 104\n");
    assert_among("switch", "main on 1 30000000 ");
    assert_among("switch", "main off 1 50000000 103\n");
    assert_among("switch", "main off 0 100000000 100\n");
    assert_among("crash", "main 98000000 SIG");
}

static void chooses_times_and_processes(void **state) {
    (void)state;
    trace_start();
    trace_small_blocks(2, 6);
    tl_track *main = trace_thread(10, "main");
    (void)trace_process(20, "/bin/helper");
    tl_track *other = trace_thread(20, "main");
    put_begin(main, 0, site_at("before", 1));
    for (uint64_t time = 0; time < 500; time += 100) {
        for (tl_track *track = main; track; track = track == main ? other : NULL) {
            PUT(track, time + 10, FRAME, site_at("", 1), .value = 0);
            PUT(track, time + 20, FREE, site_at("", 1), .value = time);
            PUT(track, time + 30, ALLOC, site_at("", 1), .value = time + 100, .extra = 1);
            put_zone(track, "step", time + 40, time + 90);
        }
    }
    trace_finish(1ULL << 48);
    show(WORDS("--from", "150ns", "--to", "350ns", "--pid", "10"));
    assert_lines("zone", "main step 90-140 @0\nmain step 190-240 @0\n");
    assert_lines("frame", "- 60\n- 160\n- 260\n");
    assert_lines("memory", "- main 80 gets 12c 1\n- main 170 frees 12c 0\n- main 180 gets 190 1\n");
    assert_null(strstr(warnings, "warning"));
    show(NULL);
    assert_among("zone", "main (pid 20) step 40-90 @0\n");
    assert_among("frame", "- 10\nFrame (pid 20) 10\n");
    assert_among("memory", "Memory (pid 20) main (pid 20) 30 gets 64 1\n");
    assert_contains(warnings, "39 hours; --from shows later ones: 140,738\n");
}

/* Few ids and names among many threads, so that every mistake is made many times. */
static void write_mistakes(void) {
    static const uint32_t kinds[] = {
        TL_RECORD_FRAME,         TL_RECORD_FRAME_BEGIN,   TL_RECORD_FRAME_END,
        TL_RECORD_FIBER,         TL_RECORD_ASYNC_BEGIN,   TL_RECORD_ASYNC_END,
        TL_RECORD_ALLOC,         TL_RECORD_FREE,          TL_RECORD_REALLOC_BEGIN,
        TL_RECORD_REALLOC_END,   TL_RECORD_LOCK_WAIT,     TL_RECORD_LOCK_WAIT,
        TL_RECORD_LOCK_OBTAINED, TL_RECORD_LOCK_OBTAINED, TL_RECORD_LOCK_RELEASED,
        TL_RECORD_LOCK_FAILED,   TL_RECORD_LOCK_MARK,     TL_RECORD_SWITCH,
        TL_RECORD_GPU_BEGIN,     TL_RECORD_GPU_END,       TL_RECORD_GPU_TIMESTAMP,
        TL_RECORD_GPU_TIMESTAMP, TL_RECORD_SAMPLE,        TL_RECORD_MESSAGE};
    static const uint32_t rare[] = {TL_RECORD_LOSS, TL_RECORD_ABSENT, TL_RECORD_DISCARD,
                                    TL_RECORD_LOCK_DESTROY, TL_RECORD_CRASH};
    static const char *const names[] = {"", "Frame", "a"};
    tl_track *tracks[100];
    uint64_t count = random_below(2) ? 5 : TL_COUNT(tracks), time = 1;
    trace_start();
    trace_small_blocks(20 + random_below(500), 2000);
    for (uint32_t i = 0; i < count; i++)
        tracks[i] = i % 5 == 4 ? add_track(TL_TRACK_FIBER, "f") : trace_thread(10 + i, "t");
    put_gpu(tracks[0], 0, 1, "gpu", 1, 64);
    put_calibration(tracks[0], 0, 1, 0);
    for (int step = 0; step < 6000; step++, time += random_below(1ULL << random_below(28))) {
        tl_track *track = tracks[random_below(count)];
        tl_site site = site_at(names[random_below(3)], 1 + (uint32_t)random_below(2));
        tl_record record = {random_below(300) ? kinds[random_below(TL_COUNT(kinds))]
                                              : rare[random_below(TL_COUNT(rare))],
                            .time_ns = time, .value = 1 + random_below(2),
                            .extra = random_below(2)};
        if (record.kind == TL_RECORD_FIBER || record.kind == TL_RECORD_SWITCH)
            record.value = random_below(count + 2);
        if (record.kind == TL_RECORD_SWITCH)
            record.extra =
                tl_switch_extra((tl_thread_state)random_below(5), (uint32_t)random_below(3) * 128);
        if (record.kind >= TL_RECORD_GPU_BEGIN)
            record.value = tl_gpu_id(1, (uint32_t)random_below(6));
        if (record.kind == TL_RECORD_GPU_TIMESTAMP)
            record.extra = time - random_below(tl_min(time, 1000));
        if (random_below(10))
            put_stacked(track, site, record, "leaf main");
        else if (track->depth && random_below(2))
            put_end(track, time);
        else
            put_begin(track, time, site);
    }
    trace_finish(time);
}

static void holds_to_the_rules_whatever_the_mistakes(void **state) {
    (void)state;
    size_t crowds = 0, gpu_zones = 0;
    for (uint32_t seed = 1; seed <= 6; seed++) {
        random_state = seed;
        write_mistakes();
        show_in(seed % 2 ? TL_TRACY_0_13 : TL_TRACY_0_14,
                seed % 3 ? NULL : WORDS("--from", "5s", "--to", "20s"));
        crowds += times_in(window_lines(shown, "lock"), "other threads");
        gpu_zones += count_lines(window_lines(shown, "gpu"));
    }
    assert_true(crowds && gpu_zones);
}

static void sends_every_zone_of_random_and_damaged_traces(void **state) {
    (void)state;
    for (uint32_t seed = 1; seed <= 6; seed++) {
        random_state = seed;
        model made = model_save(TRACE, 3000);
        show_in(seed % 2 ? TL_TRACY_0_13 : TL_TRACY_0_14, NULL);
        const char *zones = window_lines(shown, "zone");
        size_t expected = 0;
        for (size_t i = 0; i < TL_LENGTH(model_event, &made.events); i++) {
            const model_event *zone = &TL_ITEMS(model_event, &made.events)[i];
            unsigned long long start = zone->start_ns - MODEL_ORIGIN_NS;
            if (zone->kind || start + zone->duration_ns >= (1ULL << 47) - 2 || zone->fate)
                continue;
            if (expected++ % 16 == 0)
                assert_contains(zones, format(" site %d %llu-%llu @%d", (int)zone->site, start,
                                              start + zone->duration_ns, (int)zone->depth));
        }
        assert_true(expected > 100 && count_lines(zones) >= expected);

        for (int i = 0; i < 3; i++)
            made.file.data[made.file.size / 4 + random_below(made.file.size / 2)] ^= 1;
        write_file(TRACE, (tl_text){(const char *)made.file.data, made.file.size - 100});
        model_free(&made);
        show_in(TL_TRACY_0_14, NULL);
        assert_true(count_lines(window_lines(shown, "zone")) > 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(sends_zones_with_their_details),
        TEST(sets_apart_zones_that_are_not_whole),
        TEST(gives_lanes_to_what_overlaps),
        TEST(runs_fibers_even_where_the_trace_does_not),
        TEST(sends_plots_messages_and_parameters),
        TEST(sends_frames_and_images),
        TEST(mends_the_mistakes_of_memory),
        TEST(gives_each_wait_a_hold_and_each_hold_a_wait),
        TEST(reveals_threads_that_have_locks_and_no_zones),
        TEST(seats_a_hundred_threads_at_one_lock),
        TEST(keeps_the_names_of_more_zones_than_have_locations),
        TEST(folds_threads_and_leaves_out_the_deepest_zones),
        TEST(leaves_out_the_last_locks_and_series),
        TEST(leaves_out_the_last_contexts_and_lanes),
        TEST(nests_gpu_zones_where_they_fit),
        TEST(answers_for_symbols_code_and_source),
        TEST(gives_each_instruction_the_line_before_it),
        TEST(sends_switches_and_a_crash),
        TEST(chooses_times_and_processes),
        TEST(holds_to_the_rules_whatever_the_mistakes),
        TEST(sends_every_zone_of_random_and_damaged_traces),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    window_free();
    return failures;
}
