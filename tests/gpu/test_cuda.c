/* <tickline/cuda.h> on a real GPU or, with STAND_IN defined, on the model in cuda_stand_in.c. */
#include "checks.h"

static void a_duration_agrees_with_cuda_event_elapsed_time(void **state) {
    (void)state;
    enum { RESOLUTION_NS = 1000 }; /* about half of this for each event */
    const process *child = play("elapsed");
    assert_true(printed(child, "inside") > RESOLUTION_NS);
    assert_in_range(number(named(assert_zones(1, 0), "timed"), "total_ns"),
                    printed(child, "inside") - RESOLUTION_NS,
                    printed(child, "outside") + RESOLUTION_NS);
}

static void a_capture_is_left_unharmed(void **state) {
    (void)state;
    play("capture");
    json_t *stats = assert_zones(2, 3);
    assert_int_equal(count_of(stats, "before"), 1);
    assert_int_equal(count_of(stats, "after"), 1);
}

static void the_last_error_is_left_alone(void **state) {
    (void)state;
    play("last_error");
    assert_zones(1, 0);
}

#ifdef STAND_IN
static void hours_cost_no_precision(void **state) {
    (void)state;
    play("hours");
    assert_zones(10, 0);
    json_t *zones = GPU_ZONES();
    for (size_t i = 1; i < json_array_size(zones); i++) {
        const json_t *zone = json_array_get(zones, i);
        assert_int_equal(number(zone, "duration_ns"), 1001);
        assert_int_equal(
            number(zone, "start_ns") - number(json_array_get(zones, i - 1), "start_ns"), 3003);
    }
}

static void a_failed_creation_leaves_nothing_behind(void **state) {
    (void)state;
    play("no_events");
    assert_int_equal(json_array_size(GPU_CONTEXTS()), 1);
}
#else
static void the_example_records(void **state) {
    (void)state;
    record_quietly(WORDS(EXAMPLE, "10"));
    assert_int_equal(count_of(assert_zones(80, 0), "grow"), 20);
}

/* The subject says why, after checking that the helper gives no context. */
static bool lacks_gpu(void) {
    (void)enter_scratch(NULL);
    const process *child = RUN("CUDA_CACHE_PATH=.", SUBJECT, "errno");
    const bool lacks = child->status == W_EXITCODE(NO_GPU, 0);
    if (lacks)
        printf("skipped: %s", child->output);
    (void)leave_scratch(NULL);
    return lacks;
}
#endif

int main(void) {
    gpu_subject = SUBJECT;
    gpu_api = "CUDA";
#ifndef STAND_IN
    if (lacks_gpu())
        return NO_GPU;
#endif
    const struct CMUnitTest tests[] = {
        COMMON_TESTS,
        GPU_TEST(threads_record_at_once),
        GPU_TEST(two_threads_zones_may_cross_on_one_queue),
        GPU_TEST(a_duration_agrees_with_cuda_event_elapsed_time),
        GPU_TEST(a_capture_is_left_unharmed),
        GPU_TEST(the_last_error_is_left_alone),
#ifdef STAND_IN
        GPU_TEST(a_slow_zone_holds_up_no_other),
        GPU_TEST(hours_cost_no_precision),
        GPU_TEST(a_failed_creation_leaves_nothing_behind),
#else
        GPU_TEST(the_example_records),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
