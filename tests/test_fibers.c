/* Zones that move between threads with their fiber. */
#include "support.h"

static json_t *stats_on(const char *thread) {
    return REPORT("stats", TRACE, "--json", "--thread", thread);
}

static void open_zones_move_with_real_fibers(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("sanitizers must be told of each swapcontext");
    assert_exit(RECORD(subject, "real-fibers", "700"), 0);
    json_t *info = assert_clean();
    assert_int_equal(number(info, "fibers"), 16);
    assert_int_equal(number(info, "threads"), 3);
    for (int i = 0; i < 16; i++) {
        json_t *rows = stats_on(format("fiber %d", i));
        assert_int_equal(json_array_size(rows), 4);
        assert_int_equal(count_of(rows, "step"), 700);
        assert_int_equal(count_of(rows, "pushed"), 700);
        assert_int_equal(count_of(rows, "unit"), 100 * 600 + 600);
        json_t *job = named(rows, "job");
        assert_int_equal(number(job, "total_ns") - number(job, "self_ns"),
                         number(named(rows, "step"), "total_ns"));
    }
    assert_int_equal(count_of(stats_on("subject"), "dispatch"), 16 * 1401);
}

static void a_zone_is_handed_between_two_threads(void **state) {
    (void)state;
    for (const char *const *timer = WORDS("TICKLINE_TIMER=auto", "TICKLINE_TIMER=monotonic");
         *timer; timer++) {
        assert_exit(RECORD(*timer, subject, "hand-over", "500"), 0);
        assert_int_equal(number(assert_clean(), "fibers"), 1);
        json_t *rows = stats_on("task");
        assert_int_equal(count_of(rows, "handed over"), 500);
        assert_int_equal(count_of(rows, "unit"), 500 * 500);
        assert_int_equal(number(named(rows, "handed over"), "self_ns"),
                         number(named(rows, "handed over"), "total_ns"));
    }
}

static void an_id_can_be_another_fibers(void **state) {
    (void)state;
    assert_exit(RECORD(subject, "reuse-fiber-ids", "70000"), 0);
    json_t *info = REPORT("info", TRACE, "--json");
    assert_int_equal(number(info, "fibers"), 70004);
    assert_int_equal(problems(info, "unfinished_zone"), 1);
    assert_int_equal(count_of(stats_on("subject"), "unit"), 1);
    assert_int_equal(count_of(stats_on("second"), "unit"), 2);
    assert_int_equal(count_of(stats_on("third"), "unit"), 4);
}

static void a_start_inside_a_fiber_cuts_only_its_zones(void **state) {
    (void)state;
    assert_exit(RUN(subject, "start-inside-a-fiber"), 0);
    json_t *info = INFO(), *list = json_object_get(info, "problem_list");
    assert_int_equal(number(info, "half_zones"), 1);
    assert_int_equal(json_array_size(list), 1);
    assert_non_null(named(list, "forgotten"));
    assert_int_equal(count_of(STATS(), "scheduler"), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_BOTH(open_zones_move_with_real_fibers),
        TEST_BOTH(a_zone_is_handed_between_two_threads),
        TEST_UNDER_RUN(an_id_can_be_another_fibers),
        TEST(a_start_inside_a_fiber_cuts_only_its_zones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
