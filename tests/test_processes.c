/* The reports on traces of several processes. test_flows_across.c has their flows. */
#include "support_writer.h"

static tl_track *first, *second, *second_whole;

/* Pids 10 and 20, each with a thread of the same name. */
static void start_two(void) {
    trace_start();
    first = trace_thread(10, "main");
    second_whole = trace_process(20, "worker");
    second = trace_thread(20, "main");
}

static void records_of_no_thread_are_their_own_processes(void **state) {
    (void)state;
    start_two();
    PUT(NULL, 1, LOCK_CREATE, site_at("of the first", 1), .value = 0x10);
    PUT(second_whole, 1, LOCK_CREATE, site_at("of the second", 2), .value = 0x10);
    PUT(NULL, 2, PARAMETER, site_at("size", 3), .value = 1, .extra = TL_PARAMETER_LISTED);
    PUT(second_whole, 3, PARAMETER, site_at("size", 3), .value = 2, .extra = TL_PARAMETER_LISTED);
    for (tl_track *thread = first; thread; thread = thread == first ? second : NULL) {
        PUT(thread, 10, LOCK_OBTAINED, site_at("", 4), .value = 0x10);
        PUT(thread, 20, LOCK_RELEASED, site_at("", 5), .value = 0x10);
    }
    trace_finish(30);
    assert_string_equal(rows_of(REPORT("locks", TRACE, "--json", "--sort", "name"), "name,pid"),
                        "of the first,10 of the second,20 ");
    assert_string_equal(rows_of(REPORT("parameters", TRACE, "--json"), "pid,previous,value"),
                        "10,null,1 20,null,2 ");
    assert_string_equal(exported_rows("C", "name,pid,tid"), "size,10,0 size,20,0 ");
}

/* The first process makes them at lines 1 to 4, and the second at 11 to 14. */
static void make_mistakes(void) {
    for (uint32_t line = 0; line <= 10; line += 10) {
        tl_track *thread = line ? second : first;
        PUT(thread, 100, FREE, site_at("", line + 1), .value = 0x10);
        PUT(thread, 110, LOCK_RELEASED, site_at("", line + 2), .value = 0x20);
        PUT(thread, 120, ASYNC_BEGIN, site_at("load", line + 3), .value = 1);
        PUT(thread, 130, FRAME_END, site_at("", line + 4), .value = 0);
    }
    trace_finish(5000);
}

static void gaps_excuse_only_their_own_process(void **state) {
    (void)state;
    const tl_record gaps[] = {{TL_RECORD_JOINED_LATE, .time_ns = 5},
                              {TL_RECORD_LOSS, .time_ns = 5, .value = 1, .extra = 1},
                              {TL_RECORD_ABSENT, .time_ns = 5, .duration_ns = 10},
                              {TL_RECORD_CHANNEL, .time_ns = 5, .extra = TL_CHANNEL_SWITCHED}};
    for (size_t i = 0; i < TL_COUNT(gaps); i++) {
        start_two();
        put_record(second_whole, (tl_site){0}, gaps[i]);
        make_mistakes();
        assert_string_equal(
            problem_places(),
            "unknown_free,1,1 unheld_unlock,2,1 unfinished_async,3,1 unknown_frame,4,1 ");
    }
    start_two();
    PUT(NULL, 5, JOINED_LATE, (tl_site){0}, .value = 0);
    PUT(second_whole, 5000, STOPPED, (tl_site){0}, .value = 0);
    make_mistakes();
    assert_string_equal(problem_places(),
                        "unknown_free,11,1 unheld_unlock,12,1 unknown_frame,14,1 ");
}

static void a_fork_is_no_gap_in_the_trace(void **state) {
    (void)state;
    for (uint64_t at_fork = 0; at_fork < 2; at_fork++) {
        start_two();
        PUT(second_whole, 5, JOINED_LATE, (tl_site){0}, .extra = at_fork);
        PUT(second, 10, FREE, site_at("", 1), .value = 0x10);
        trace_finish(20);
        assert_string_equal(problem_places(), "");
        assert_int_equal(json_is_false(json_object_get(INFO(), "joined_late")), at_fork);
        assert_int_equal(strstr(RUN(TICKLINE, "memory", TRACE)->errors, "gaps") == NULL, at_fork);
    }
}

static void an_absent_thread_spoils_only_what_depends_on_it(void **state) {
    (void)state;
    trace_start();
    tl_track *quiet = trace_thread(10, "quiet"), *busy = trace_thread(11, "busy");
    PUT(busy, 10, FRAME, site_at("of busy", 1), .value = 0);
    PUT(busy, 11, LOCK_OBTAINED, site_at("of busy", 2), .value = 0x20);
    PUT(busy, 15, ABSENT, (tl_site){0}, .duration_ns = 85);
    PUT(busy, 110, FRAME, site_at("of busy", 1), .value = 0);
    PUT(busy, 111, LOCK_RELEASED, site_at("", 3), .value = 0x20);
    PUT(busy, 115, FRAME, site_at("of busy", 1), .value = 0);
    PUT(quiet, 20, FRAME, site_at("of quiet", 4), .value = 0);
    PUT(quiet, 21, LOCK_OBTAINED, site_at("of quiet", 5), .value = 0x10);
    PUT(quiet, 22, FLOW_BEGIN, site_at("job", 6), .value = 1);
    PUT(quiet, 28, LOCK_RELEASED, site_at("", 7), .value = 0x10);
    PUT(quiet, 29, FLOW_END, site_at("", 8), .value = 1);
    PUT(quiet, 30, FRAME, site_at("of quiet", 4), .value = 0);
    trace_finish(120);
    assert_string_equal(rows_of(REPORT("frames", TRACE, "--json", "--list"), "name,duration_ns"),
                        "of quiet,10 of busy,5 ");
    assert_string_equal(rows_of(REPORT("locks", TRACE, "--json", "--sort", "name"), "name,hold_ns"),
                        "of busy,0 of quiet,7 ");
    assert_string_equal(rows_of(REPORT("flows", TRACE, "--json", "--list"), "state"),
                        "across_gap ");
    assert_clean();
}

static void what_is_left_open_ends_with_its_process(void **state) {
    (void)state;
    start_two();
    PUT(first, 10, LOCK_OBTAINED, site_at("queue", 1), .value = 0x10);
    PUT(second, 10, LOCK_OBTAINED, site_at("queue", 1), .value = 0x10);
    PUT(second, 10, ASYNC_BEGIN, site_at("load", 2), .value = 1);
    PUT(second_whole, 40, EXITED, (tl_site){0}, .value = 0);
    trace_finish(1000);
    assert_string_equal(rows_of(REPORT("locks", TRACE, "--json", "--sort", "pid"), "pid,hold_ns"),
                        "10,990 20,30 ");
    assert_contains(exported_rows("e", "name,ts"), "load,0.04");
}

static void every_report_takes_a_pid(void **state) {
    (void)state;
    start_two();
    (void)trace_process(20, "after an exec");
    tl_track *const threads[] = {first, second, trace_thread(20, "main")};
    for (size_t i = 0; i < TL_COUNT(threads); i++) {
        tl_track *thread = threads[i];
        tl_site site = site_at(i ? "wanted" : "unwanted", 1 + (uint32_t)i);
        put_begin(thread, 10, site);
        static const uint32_t kinds[] = {
            TL_RECORD_FRAME,         TL_RECORD_FRAME,      TL_RECORD_PLOT_INT,
            TL_RECORD_INSTANT,       TL_RECORD_PARAMETER,  TL_RECORD_ALLOC,
            TL_RECORD_LOCK_OBTAINED, TL_RECORD_FLOW_BEGIN, TL_RECORD_ASYNC_BEGIN};
        for (size_t step = 0; step < TL_COUNT(kinds); step++)
            put_record(thread, site, (tl_record){kinds[step], .time_ns = 20 + step, .value = 1});
        put_end(thread, 40);
    }
    trace_finish(50);
    const char *const *commands = WORDS("stats", "find", "flame", "frames", "plots", "messages",
                                        "parameters", "memory", "locks", "flows", "async");
    for (const char *const *command = commands; *command; command++) {
        assert_contains(RUN(TICKLINE, *command, TRACE)->output, "unwanted");
        const char *some = assert_exit(RUN(TICKLINE, *command, TRACE, "--pid", "20"), 0)->output;
        assert_contains(some, "wanted");
        assert_null(strstr(some, "unwanted"));
    }
    assert_int_equal(count_of(REPORT("stats", TRACE, "--json", "--pid", "20"), "wanted"), 2);
    assert_int_equal(json_array_size(REPORT("find", TRACE, "--json", "--pid", "20", "--pid", "10")),
                     3);
    assert_string_equal(rows_of(REPORT("find", TRACE, "--json", "--pid", "10"), "thread,pid"),
                        "main,10 ");
    assert_contains(RUN(TICKLINE, "flame", TRACE, "--by-thread", "--folded")->output,
                    "main (pid 10);unwanted 30");
    assert_contains(RUN(TICKLINE, "frames", TRACE, "--pid", "10")->output,
                    "t.tick --pid 10 --from");
    assert_contains(assert_exit(RUN(TICKLINE, "stats", TRACE, "--pid", "30"), 2)->errors,
                    "no process has the pid 30");
    assert_contains(assert_exit(RUN(TICKLINE, "stats", TRACE, "--pid", "x"), 2)->errors,
                    "--pid needs a whole number");
    assert_string_equal(exported_rows("X", "pid"), "10 20 10000001 ");
}

static void zones_that_began_before_are_found_and_not_counted(void **state) {
    (void)state;
    trace_start();
    trace_fact(TL_FACT_SNAPSHOT, "a frame took 40 ms");
    tl_track *busy = trace_thread(10, "busy"), *left_out = trace_thread(11, "left out");
    PUT(left_out, 0, ABSENT, (tl_site){0}, .duration_ns = 500);
    PUT(busy, 0, ABSENT, (tl_site){0}, .duration_ns = 100);
    put_begin(busy, 100, site_at("work", 1));
    put_begin(busy, 110, site_at("work", 1));
    put_end(busy, 130);
    tl_writer_abandon(&trace_writer, 200, TL_ABANDON_BEGAN_BEFORE);
    PUT(busy, 210, HALF_ZONE, site_at("serve", 2), .extra = 1);
    trace_finish(500);
    json_t *info = assert_clean();
    assert_int_equal(number(info, "zones"), 1);
    assert_int_equal(number(info, "began_before"), 1);
    assert_int_equal(number(info, "covered_from_ns"), 100);
    assert_contains(RUN(TICKLINE, "info", TRACE)->output, "snapshot    a frame took 40 ms");
    assert_string_equal(rows_of(STATS(), "count,total_ns"), "1,20 ");
    assert_string_equal(rows_of(REPORT("flame", TRACE, "--json"), "path,count"),
                        "work,0 work;work,1 ");
    assert_string_equal(rows_of(REPORT("find", TRACE, "--json"), "duration_ns,self_ns,state"),
                        "100,null,began_before 20,20,finished ");
    assert_contains(RUN(TICKLINE, "find", TRACE)->output, "began before the window");
    assert_null(strstr(RUN(TICKLINE, "find", TRACE, "--max", "50ns")->output, "began before"));
    const char *exported = RUN(TICKLINE, "export", TRACE, "--format", "chrome")->output;
    assert_contains(exported, "\"dur\":0.100,\"args\":{\"began_before\":true}");
    assert_contains(exported, "\"inherited\":true");
    assert_contains(exported, "events not kept");
}

static void info_stays_short_with_thousands_of_processes(void **state) {
    (void)state;
    trace_start();
    put_switch(0, "gfx", false);
    for (uint32_t pid = 100; pid < 2100; pid++) {
        tl_track *own = trace_process(pid, pid % 4 ? "cc" : "as");
        trace_fact(TL_FACT_PARENT, "10");
        trace_fact(TL_FACT_HOST, "builder");
        trace_fact(TL_FACT_ARGUMENT, format("%03000u", pid));
        trace_fact(TL_FACT_ZONE_COST, format("%u", pid));
        trace_fact(TL_FACT_ALIGNMENT, "by the wall clock");
        PUT(own, 1, CHANNEL, site_in("gfx", "", 0), .value = 1, .extra = pid == 500);
        tl_writer_end_track(&trace_writer, own);
        tl_writer_end_track(&trace_writer, trace_thread(pid, "main"));
    }
    trace_finish(10);
    const char *text = RUN(TICKLINE, "info", TRACE)->output;
    assert_in_range(count_lines(text), 40, 80);
    assert_in_range(strlen(text), 1000, 5000);
    assert_contains(text, "101  cc, child of 10\n");
    assert_contains(text, "alignment   by the wall clock\n");
    assert_contains(text, "and 1,991 more (1,494 of cc, 497 of as)");
    json_t *info = INFO(), *last = json_array_get(json_object_get(info, "process_list"), 2000);
    assert_int_equal(number(last, "parent_pid"), 10);
    assert_int_equal(json_array_size(json_object_get(last, "alignment")), 1);
    assert_string_equal(rows_of(json_object_get(info, "channel_list"), "name,on"), "gfx,true ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(records_of_no_thread_are_their_own_processes),
        TEST(gaps_excuse_only_their_own_process),
        TEST(what_is_left_open_ends_with_its_process),
        TEST(every_report_takes_a_pid),
        TEST(zones_that_began_before_are_found_and_not_counted),
        TEST(info_stays_short_with_thousands_of_processes),
        TEST(a_fork_is_no_gap_in_the_trace),
        TEST(an_absent_thread_spoils_only_what_depends_on_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
