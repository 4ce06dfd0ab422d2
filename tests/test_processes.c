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
    json_t *counters = json_array(), *events = EXPORTED();
    for (size_t i = 0; i < json_array_size(events); i++)
        if (strcmp(string(json_array_get(events, i), "ph"), "C") == 0)
            json_array_append(counters, json_array_get(events, i));
    const char *found = rows_of(counters, "name,pid,tid");
    json_decref(counters);
    assert_string_equal(found, "size,10,0 size,20,0 ");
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

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(records_of_no_thread_are_their_own_processes),
        TEST(gaps_excuse_only_their_own_process),
        TEST(a_fork_is_no_gap_in_the_trace),
        TEST(an_absent_thread_spoils_only_what_depends_on_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
