/* Time on a CPU, and call stacks, in find, stats, messages, the export and the tracks. */
#include "os/os.h"
#include "query/oncpu.h"
#include "support_schedule.h"
#include "support_timeline.h"

#define MS TL_MILLISECOND
#define SPENT "on_cpu_ns,preempted_ns,blocked_ns,suspended_ns,unknown_ns,cores"

static const char *found(const char *keys) {
    return rows_of(REPORT("find", TRACE, "--sort", "start", "--json"), keys);
}

static void put_zone(tl_track *track, const char *name, uint64_t start_ns, uint64_t end_ns) {
    put_begin(track, start_ns, site_at(name, 1));
    put_end(track, end_ns);
}

static void zones_have_their_time_on_a_cpu(void **state) {
    (void)state;
    trace_start();
    write_scheduled();
    const char *expected =
        "half,10000000,0,10000000,0,0,0 mixed,15000000,5000000,0,0,10000000,0-2 ";
    assert_string_equal(found("name," SPENT), expected);
    json_t *with = REPORT("stats", TRACE, "--cpu", "--sort", "name", "--json");
    assert_string_equal(rows_of(with, "name," SPENT), expected);
    assert_null(json_object_get(json_array_get(STATS(), 0), "on_cpu_ns"));
    assert_string_equal(
        rows_of(REPORT("stats", TRACE, "--cpu", "--from", "40ms", "--json"), "name,total_ns"),
        "mixed,30000000 ");

    const char *text = RUN(TICKLINE, "find", TRACE, "--name", "half")->output;
    assert_contains(text, "on-CPU  preempted  blocked  cores");
    assert_contains(RUN(TICKLINE, "stats", TRACE, "--cpu")->output, "blocked  unknown  cores");
}

static void without_switches_nothing_is_guessed(void **state) {
    (void)state;
    trace_start();
    put_zone(trace_thread(10, "main"), "step", 100, 400);
    trace_finish(500);
    assert_string_equal(found(SPENT ",stack"), "null,null,null,null,300,null,null ");
    assert_null(strstr(RUN(TICKLINE, "find", TRACE)->output, "CPU"));
    assert_contains(assert_exit(RUN(TICKLINE, "stats", TRACE, "--cpu"), 0)->errors, "run --sample");
}

static void fibers_take_the_state_of_their_threads(void **state) {
    (void)state;
    trace_start();
    tl_track *one = trace_thread(10, "one"), *two = trace_thread(11, "two");
    tl_track *fiber = tl_writer_add_named_track(&trace_writer, 1, TL_TRACK_FIBER, tl_text_of("f"));
    PUT(two, 50, FIBER, (tl_site){0}, .value = fiber->id);
    PUT_STATE(two, 100, RUNNING, 4);
    PUT_STATE(one, 100, RUNNING, 6);
    PUT_STATE(two, 150, PREEMPTED, 4);
    PUT_STATE(two, 170, RUNNING, 5);
    PUT(two, 200, FIBER, (tl_site){0}, .value = 0);
    PUT(two, 300, FIBER, (tl_site){0}, .value = fiber->id);
    /* It changes threads within a nanosecond, and the replay has the taker first. */
    PUT(two, 310, FIBER, (tl_site){0}, .value = 0);
    PUT(one, 310, FIBER, (tl_site){0}, .value = fiber->id);
    PUT_STATE(two, 320, BLOCKED, 5);
    PUT_STATE(one, 390, BLOCKED, 6);
    PUT(one, 500, FIBER, (tl_site){0}, .value = 0);
    put_zone(fiber, "moves", 90, 400);

    /* It may have run in the gap. */
    PUT(two, 550, LOSS, (tl_site){0}, .extra = TL_LOSS_POOL_FULL, .value = 2, .duration_ns = 10);
    PUT_STATE(two, 580, RUNNING, 5);
    PUT(two, 600, FIBER, (tl_site){0}, .value = fiber->id);
    put_zone(fiber, "gap", 490, 650);
    trace_finish(700);
    assert_string_equal(found("name," SPENT), "moves,170,20,10,100,10,4-6 gap,50,0,10,0,100,5 ");
}

static void a_state_ends_with_what_vouches_for_it(void **state) {
    (void)state;
    trace_start();
    tl_track *main = trace_thread(10, "main");
    PUT_STATE(main, 100, RUNNING, 0);
    PUT(NULL, 110, SWITCH, (tl_site){0}, .value = 77, .extra = TL_STATE_BLOCKED);
    PUT(NULL, 120, LOSS, (tl_site){0}, .extra = TL_LOSS_SAMPLES, .value = 9);
    PUT(NULL, 200, SWITCH, (tl_site){0}, .value = main->id, .extra = 7);
    PUT_STATE(main, 250, RUNNING, 5000);
    PUT(NULL, 300, STOPPED, (tl_site){0}, .value = 0);
    put_zone(main, "step", 50, 400);
    trace_finish(500);
    assert_string_equal(found(SPENT), "150,0,0,0,200,0 ");
    assert_string_equal(RUN(TICKLINE, "messages", TRACE, "--json")->errors, "");
}

enum { SWITCHES = 45000, THREADS = 2 };

typedef struct {
    uint64_t time_ns;
    uint32_t state, cpu;
} change;

static tl_cpu_time by_hand(const change *changes, uint64_t from_ns, uint64_t to_ns) {
    tl_cpu_time sum = {0};
    const change *at = changes;
    while (at + 1000 < changes + SWITCHES && at[1000].time_ns <= from_ns)
        at += 1000;
    for (; at < changes + SWITCHES && at->time_ns < to_ns; at++) {
        uint64_t start_ns = tl_max(at->time_ns, from_ns), end_ns = tl_min(at[1].time_ns, to_ns);
        if (end_ns <= start_ns)
            continue;
        sum.ns[at->state] += end_ns - start_ns;
        if (at->state == TL_STATE_RUNNING)
            sum.cpus[at->cpu / 64] |= UINT64_C(1) << at->cpu % 64;
    }
    sum.ns[TL_STATE_UNKNOWN] = to_ns - from_ns - sum.ns[TL_STATE_RUNNING] -
                               sum.ns[TL_STATE_PREEMPTED] - sum.ns[TL_STATE_BLOCKED];
    return sum;
}

/* Enough for three levels, nearly all in the scratch file. */
static void any_stretch_adds_up_as_by_hand(void **state) {
    (void)state;
    static change changes[THREADS][SWITCHES + 1];
    uint32_t ids[THREADS];
    trace_start();
    for (size_t thread = 0; thread < THREADS; thread++) {
        tl_track *track = trace_thread(10, "t");
        ids[thread] = track->id;
        uint64_t time_ns = 500;
        for (size_t i = 0; i <= SWITCHES; i++, time_ns += random_below(20)) {
            change *made = &changes[thread][i];
            *made = (change){time_ns, i < SWITCHES ? (uint32_t)random_below(4) : TL_STATE_ENDED,
                             (uint32_t)(i / 100 + random_below(3))};
            put_state(NULL, track, time_ns, (tl_thread_state)made->state, made->cpu);
        }
    }
    const uint64_t last_ns = 11 * (uint64_t)SWITCHES;
    trace_finish(last_ns);

    tl_trace trace;
    tl_error error;
    assert_true(tl_trace_open(&trace, TRACE, &error));
    tl_schedule schedule = tl_schedule_make();
    schedule.spill.memory_limit = 10000;
    assert_true(tl_schedule_load(&schedule, &trace, UINT64_MAX, &error));
    assert_true(schedule.spill.written > 100000);
    tl_schedule_cursor cursor = tl_schedule_cursor_make(&schedule);
    uint64_t from_ns = 0;
    for (size_t i = 0; i < 1500; i++) {
        size_t thread = i / 7 % THREADS;
        from_ns =
            i % 5 ? from_ns - tl_min(from_ns, 200) + random_below(400) : random_below(last_ns);
        uint64_t duration_ns = random_below(UINT64_C(1) << random_below(21));
        tl_cpu_time got = {0}, want = by_hand(changes[thread], from_ns, from_ns + duration_ns);
        tl_schedule_measure(&cursor, ids[thread], from_ns, duration_ns, &got);
        assert_memory_equal(&got, &want, sizeof got);
    }
    tl_schedule_free(&schedule);
    tl_trace_close(&trace);
}

static void what_damage_or_a_cut_may_hide_is_unknown(void **state) {
    (void)state;
    trace_start();
    tl_track *main = trace_thread(10, "main");
    PUT_STATE(main, 0, RUNNING, 0);
    PUT_STATE(main, 100, BLOCKED, 0);
    put_zone(main, "early", 10, 20);
    tl_writer_flush(&trace_writer);
    PUT_STATE(main, 200, RUNNING, 0);
    tl_writer_flush(&trace_writer);
    size_t damaged = read_file(TRACE).size - 1;
    PUT_STATE(main, 300, BLOCKED, 0);
    tl_writer_flush(&trace_writer);
    PUT_STATE(main, 400, RUNNING, 0);
    PUT_STATE(main, 450, PREEMPTED, 0);
    put_zone(main, "late", 150, 500);
    tl_writer_flush(&trace_writer);
    size_t cut = read_file(TRACE).size;
    trace_finish(500);
    tl_text whole = read_file(TRACE);
    assert_string_equal(found(SPENT), "10,0,0,0,0,0 150,50,150,0,0,0 ");
    write_file(TRACE, (tl_text){whole.data, cut});
    assert_string_equal(found(SPENT), "10,0,0,0,0,0 150,0,150,0,50,0 ");
    ((char *)whole.data)[damaged] ^= 1;
    write_file(TRACE, whole);
    assert_string_equal(rows_of(REPORT("find", TRACE, "--name", "late", "--json"), SPENT),
                        "50,50,100,0,150,0 ");
}

static const char *functions_of(const json_t *row) {
    return rows_of(json_object_get(row, "stack"), "function");
}

static void each_zone_has_its_own_stack(void **state) {
    (void)state;
    trace_start();
    trace_small_blocks(5, 40);
    tl_track *main = trace_thread(10, "main");
    put_stacked_begin(main, 5, site_at("outer", 1), "main");
    for (uint64_t i = 1; i <= 60; i++) {
        put_zone(main, "empty", i * 100, i * 100);
        if (i % 3)
            put_stacked_begin(main, i * 100, site_at("inner", 2), format("f%d main", (int)i));
        else
            put_begin(main, i * 100, site_at("inner", 2));
        for (uint64_t child = 0; child < i % 4; child++)
            put_zone(main, "child", i * 100 + 1 + child, i * 100 + 2 + child);
        put_end(main, i * 100 + 50);
    }
    put_end(main, 7000);
    trace_finish(7000);
    json_t *rows = REPORT("find", TRACE, "--limit", "1000", "--json");
    assert_int_equal(json_array_size(rows), 211);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        int place = (int)(number(row, "start_ns") / 100);
        bool is_inner = strcmp(string(row, "name"), "inner") == 0;
        assert_string_equal(functions_of(row), !place                  ? "main "
                                               : is_inner && place % 3 ? format("f%d main ", place)
                                                                       : "");
    }
}

static void reports_print_stacks(void **state) {
    (void)state;
    trace_start();
    write_scheduled();
    json_t *zone = named(REPORT("find", TRACE, "--json"), "half");
    assert_string_equal(rows_of(json_object_get(zone, "stack"), "function,line,inlined"),
                        "nap,3,false step,1,true update,20,false game+0x10,0,false main,40,false ");
    assert_contains(RUN(TICKLINE, "find", TRACE)->output,
                    "nap < step < update < game+0x10 < ...\n");
    assert_contains(RUN(TICKLINE, "find", TRACE, "--csv")->output,
                    ",nap < step < update < game+0x10 < main\n");
    assert_contains(RUN(TICKLINE, "find", TRACE, "--stacks")->output,
                    "\n    nap  src/game.c:3\n    step  src/game.c:1 (inlined)\n");

    json_t *messages = REPORT("messages", TRACE, "--sort", "text", "--json");
    assert_string_equal(functions_of(json_array_get(messages, 0)), "<b>warn</b> main ");
    assert_string_equal(functions_of(json_array_get(messages, 1)), "save main ");
    assert_contains(RUN(TICKLINE, "messages", TRACE)->output, "saved      save < main\n");
    assert_contains(RUN(TICKLINE, "messages", TRACE, "--stacks")->output,
                    "saved\n    save  src/game.c:6\n    main  src/game.c:42\n");
}

static const char *exported_as(const json_t *events, const char *name, const char *keys) {
    json_t *one = json_pack("[O]", named(events, name));
    const char *row = rows_of(one, keys);
    json_decref(one);
    return row;
}

static void the_export_has_stacks_samples_states_and_the_crash(void **state) {
    (void)state;
    trace_start();
    write_scheduled();
    json_t *events = EXPORTED();
    assert_contains(exported_as(events, "half", "args"),
                    "{\"stack\": [\"nap  src/game.c:3\", \"step  src/game.c:1 (inlined)\"");
    assert_contains(exported_as(events, "saved", "args"), "[\"save  src/game.c:6\"");
    assert_string_equal(
        exported_as(events, "flush", "ph,cat,tid,ts,args"),
        "i,sample,2,25000.0,{\"counter\": \"time\", \"period\": 1000000, \"stack\": "
        "[\"flush  src/game.c:11\", \"work  src/game.c:10\"]} ");
    assert_contains(exported_as(events, "SIGSEGV", "cat,tid,args"), "crash,1,{\"signal\": 11, ");
    assert_contains(exported_as(events, "SIGSEGV", "args"),
                    "\"address\": \"0x10\", \"stack\": [\"poke ");
    assert_string_equal(exported_as(events, "preempted", "ph,tid,ts,dur"), "X,3,50000.0,5000.0 ");
    assert_contains(exported_rows("M", "tid,args"), "3,{\"name\": \"main (state)\"");
}

static void tracks_follow_a_growing_file(void **state) {
    (void)state;
    trace_start();
    tl_os_file lock;
    assert_int_equal(tl_os_output_open(&lock, TRACE, false), 0);
    tl_track *main = trace_thread(10, "main"), *other = trace_thread(11, "other");
    PUT_STATE(main, 10, RUNNING, 1);
    put_zone(main, "step", 20, 40);
    tl_writer_flush(&trace_writer);
    tl_timeline *timeline = open_timeline();
    const tl_snapshot *now = take_settled(timeline, true);
    assert_string_equal(describe_tracks(now, tl_tile_place_of(0, 0)),
                        "core /0/0: 10+30,f4,t1,o1,n1\nstates /1/1: 10+30,f4,t1,o1,n1\n");
    tl_timeline_give_back(timeline, now, false);

    /* The kernel's records may come after later ones of the program. */
    PUT(main, 90, INSTANT, site_at("mark", 1), .extra = 0);
    tl_writer_flush(&trace_writer);
    tl_timeline_give_back(timeline, take_settled(timeline, true), false);
    PUT_STATE(main, 50, PREEMPTED, 1);
    PUT_STATE(other, 50, RUNNING, 1);
    put_sample(NULL, other, 60, "spin");
    tl_writer_flush(&trace_writer);
    now = take_settled(timeline, true);
    const char *tracks = describe_tracks(now, tl_tile_place_of(0, 0));
    assert_contains(tracks, "core /0/0: 10+40,t1,o1,n1 50+40,f4,t2,o1,n1\n");
    assert_contains(tracks, "samples /2/0: 60+0,t2");
    assert_contains(tracks, "states /1/2: 50+40,f4,t1,o1,n2\n");
    tl_timeline_give_back(timeline, now, false);

    trace_finish(100);
    tl_os_file_close(&lock);
    now = take_settled(timeline, false);
    assert_contains(describe_tracks(now, tl_tile_place_of(0, 0)),
                    "core /0/0: 10+40,t1,o1,n1 50+50,t2,o1,n1\n");
    tl_timeline_give_back(timeline, now, false);
    tl_timeline_close(timeline);
}

/* On a busy machine it is preempted too, so the kernel's own count is the measure. */
static void a_real_thread_sleeps_for_half_of_a_zone(void **state) {
    (void)state;
    process *run =
        assert_exit(RUN(TICKLINE, "run", "-o", TRACE, "--sample", "--", subject, "half_asleep"), 0);
    if (strstr(run->errors, "context switches are recorded")) {
        print_message("skipped: %s", run->errors);
        skip();
    }
    json_t *zone = named(REPORT("find", TRACE, "--json"), "half");
    long long counted_ns = strtoll(run->output, NULL, 10);
    assert_int_equal(number(zone, "unknown_ns"), 0);
    assert_true(number(zone, "blocked_ns") > 0);
    assert_true(number(zone, "blocked_ns") + number(zone, "preempted_ns") > 99000000);
    /* Time that a hypervisor takes away is not in the kernel's count. */
    assert_true(number(zone, "on_cpu_ns") > counted_ns * 9 / 10);
    assert_int_equal(number(zone, "on_cpu_ns") + number(zone, "preempted_ns") +
                         number(zone, "blocked_ns"),
                     number(zone, "duration_ns"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(zones_have_their_time_on_a_cpu),
        TEST(without_switches_nothing_is_guessed),
        TEST(fibers_take_the_state_of_their_threads),
        TEST(a_state_ends_with_what_vouches_for_it),
        TEST(any_stretch_adds_up_as_by_hand),
        TEST(what_damage_or_a_cut_may_hide_is_unknown),
        TEST(each_zone_has_its_own_stack),
        TEST(reports_print_stacks),
        TEST(the_export_has_stacks_samples_states_and_the_crash),
        TEST(tracks_follow_a_growing_file),
        TEST(a_real_thread_sleeps_for_half_of_a_zone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
