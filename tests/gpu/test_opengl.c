/* <tickline/opengl.h> on a real driver. Each scene ends by checking that GL has no error. */
#include "checks.h"

static int on_opengl_es(void **state) {
    gpu_variant = "es";
    return enter_under_run(state);
}

static void a_query_buffer_and_an_error_are_left_alone(void **state) {
    (void)state;
    const process *child = play("state");
    assert_zones(1, 0);
    assert_in_time(child);
}

/* The scene raises the flag, since no driver can be made to. */
static void zones_across_a_disjoint_are_lost(void **state) {
    (void)state;
    play("disjoint");
    assert_int_equal(count_of(assert_zones(2, 2), "upset"), 0);
    assert_true(number(json_array_get(GPU_CONTEXTS(), 0), "calibrations") > 1);
}

static void a_plugin_records_through_its_host(void **state) {
    (void)state;
    record_quietly(WORDS(PLUGIN, "forms"));
    assert_zones(12, 0);
}

static void the_example_records(void **state) {
    (void)state;
    record_quietly(WORDS(EXAMPLE, "10"));
    assert_int_equal(count_of(assert_zones(40, 0), "layer"), 30);
}

int main(void) {
    gpu_subject = SUBJECT;
    gpu_api = "OpenGL";
    const struct CMUnitTest tests[] = {
        COMMON_TESTS,
        GPU_TEST(a_slow_zone_holds_up_no_other),
        GPU_TEST(a_query_buffer_and_an_error_are_left_alone),
        TEST_VARIANT(zones_lie_between_submission_and_completion, on_opengl_es),
        TEST_VARIANT(zones_across_a_disjoint_are_lost, on_opengl_es),
        GPU_TEST(a_plugin_records_through_its_host),
        GPU_TEST(the_example_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
