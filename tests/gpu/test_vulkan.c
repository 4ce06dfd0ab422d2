/* <tickline/vulkan.h> on a real driver, always under the validation layers. */
#include "checks.h"

static int without_host_reset(void **state) {
    gpu_variant = "no_reset";
    return enter_under_run(state);
}

static int without_calibration(void **state) {
    gpu_variant = "no_clock";
    recalibrates = false;
    return enter_under_run(state);
}

static int without_either(void **state) {
    gpu_variant = "neither";
    recalibrates = false;
    return enter_under_run(state);
}

/* Without this, their silence in the other tests would prove nothing. */
static void the_layers_object_to_a_resubmission(void **state) {
    (void)state;
    const process *child =
        finish(start_recorded(WORDS("XDG_CACHE_HOME=.", SUBJECT, "resubmitted")));
    assert_contains(child->output, "Validation Error");
    assert_contains(child->output, "vkCmdWriteTimestamp");
}

static void discarded_commands_give_their_queries_back(void **state) {
    (void)state;
    play("discarded");
    assert_int_equal(count_of(assert_zones(4, 0), "ran"), 4);
}

static void abandoned_commands_hold_up_no_others(void **state) {
    (void)state;
    const process *child = play("abandoned");
    assert_int_equal(count_of(assert_zones(10, 0), "later"), 10);
    assert_in_time(child);
}

static void zones_work_in_a_multiview_pass(void **state) {
    (void)state;
    gpu_variant = "two_views";
    const process *child = play("multiview");
    assert_int_equal(count_of(assert_zones(10, 0), "inner"), 5);
    assert_in_time(child);
}

static void the_program_can_calibrate(void **state) {
    (void)state;
    play("calibrate");
    assert_int_equal(number(json_array_get(GPU_CONTEXTS(), 0), "calibrations"), 2);
}

static void bad_options_give_no_context(void **state) {
    (void)state;
    play("refused");
    assert_int_equal(json_array_size(GPU_CONTEXTS()), 1);
}

/* A frame waits for the one before last, so that is how long its zones can take. */
static void the_example_lines_up_with_its_frames(void **state) {
    (void)state;
    enum { FRAMES = 12, ZONES_A_FRAME = 9, SLACK_NS = 1000000 };
    record_quietly(WORDS(EXAMPLE, format("%d", FRAMES)));
    assert_int_equal(count_of(assert_zones(FRAMES * ZONES_A_FRAME, 0), "band"), 4 * FRAMES);
    json_t *zones = GPU_ZONES(), *frames = REPORT("frames", TRACE, "--list", "--json");
    assert_int_equal(json_array_size(frames), FRAMES);
    for (size_t i = 0; i < json_array_size(zones); i++) {
        const json_t *zone = json_array_get(zones, i),
                     *own = json_array_get(frames, i / ZONES_A_FRAME);
        const json_t *last = json_array_get(frames, i / ZONES_A_FRAME + 2);
        const long long from_ns = number(own, "start_ns");
        assert_in_range(number(zone, "submitted_ns"), from_ns,
                        from_ns + number(own, "duration_ns"));
        assert_true(number(zone, "start_ns") >= number(zone, "submitted_ns") - SLACK_NS);
        if (last)
            assert_true(number(zone, "start_ns") + number(zone, "duration_ns") <=
                        number(last, "start_ns") + number(last, "duration_ns") + SLACK_NS);
    }
}

int main(void) {
    gpu_subject = SUBJECT;
    gpu_api = "Vulkan";
    knows_submission = true;
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation", 1);
    const struct CMUnitTest tests[] = {
        GPU_TEST(the_layers_object_to_a_resubmission),
        COMMON_TESTS,
        GPU_TEST(threads_record_at_once),
        GPU_TEST(discarded_commands_give_their_queries_back),
        GPU_TEST(abandoned_commands_hold_up_no_others),
        GPU_TEST(zones_work_in_a_multiview_pass),
        GPU_TEST(bad_options_give_no_context),
        TEST_VARIANT(zones_lie_between_submission_and_completion, without_host_reset),
        TEST_VARIANT(zones_lie_between_submission_and_completion, without_calibration),
        TEST_VARIANT(the_program_can_calibrate, without_either),
        TEST_VARIANT(a_full_pool_drops_whole_zones_and_recovers, without_either),
        TEST_VARIANT(nothing_is_issued_while_nothing_records, without_either),
        TEST_VARIANT(threads_record_at_once, without_either),
        TEST_VARIANT(discarded_commands_give_their_queries_back, without_either),
        TEST_VARIANT(abandoned_commands_hold_up_no_others, without_either),
        GPU_TEST(the_example_lines_up_with_its_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
