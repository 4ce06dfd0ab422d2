/* The pool and the clock that the helpers share, with no driver. */
#include "checks.h"

/* Seven slots for four threads. */
static void every_zone_is_kept_or_counted(void **state) {
    (void)state;
    play("storm");
    const long long lost = losses(INFO(), "gpu_queries"), all = 3 * THREADS * STORM_ROUNDS;
    assert_true(lost < all);
    assert_zones(all - lost, lost);
}

static void a_stale_handle_ends_nothing(void **state) {
    (void)state;
    play("stale_handle");
    assert_zones(2, 0);
}

static void doubtful_readings_move_the_clock_little(void **state) {
    (void)state;
    play("clock");
}

int main(void) {
    gpu_subject = SUBJECT;
    const struct CMUnitTest tests[] = {
        GPU_TEST(a_full_pool_drops_whole_zones_and_recovers),
        GPU_TEST(recording_may_switch_inside_a_zone),
        GPU_TEST(threads_record_at_once),
        GPU_TEST(a_slow_zone_holds_up_no_other),
        GPU_TEST(every_zone_is_kept_or_counted),
        GPU_TEST(a_stale_handle_ends_nothing),
        GPU_TEST(doubtful_readings_move_the_clock_little),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
