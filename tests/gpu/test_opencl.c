/* <tickline/opencl.h> on a real driver. */
#include "checks.h"

static void an_event_narrows_a_zone_to_its_command(void **state) {
    (void)state;
    const process *child = play("narrowed");
    assert_zones(1, 0);
    const json_t *zone = json_array_get(GPU_ZONES(), 0);
    assert_int_equal(number(zone, "duration_ns"), printed(child, "ran"));
    assert_true(number(zone, "delay_ns") >= 19000000 - printed(child, "doubt"));
}

static void a_command_that_is_given_up_is_left_out(void **state) {
    (void)state;
    play("given_up");
    assert_int_equal(count_of(assert_zones(1, 0), "later"), 1);
}

static void a_queue_without_profiling_loses_its_zones(void **state) {
    (void)state;
    play("no_profiling");
    assert_zones(0, 1);
}

static void the_example_records(void **state) {
    (void)state;
    record_quietly(WORDS(EXAMPLE, "10"));
    assert_int_equal(count_of(assert_zones(40, 0), "grow"), 10);
}

int main(void) {
    gpu_subject = SUBJECT;
    gpu_api = "OpenCL";
    const struct CMUnitTest tests[] = {
        COMMON_TESTS,
        GPU_TEST(threads_record_at_once),
        GPU_TEST(two_threads_zones_may_cross_on_one_queue),
        GPU_TEST(a_slow_zone_holds_up_no_other),
        GPU_TEST(an_event_narrows_a_zone_to_its_command),
        GPU_TEST(a_command_that_is_given_up_is_left_out),
        GPU_TEST(a_queue_without_profiling_loses_its_zones),
        GPU_TEST(the_example_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
