/* The virtual machine's signals stay its own, by the scenes of Signals.java. */
#include "support_java.h"
#include "support_stacks.h"

#include <glob.h>

#define RING "TICKLINE_RING=16M"

enum { ZONES_AMONG_FAULTS = 40000 };

/* The one file that fits, or null if there is none. */
static const char *only_file(const char *pattern) {
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return NULL;
    assert_int_equal(found.gl_pathc, 1);
    const char *path = format("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

/* Silence shows that its handlers are still in front, so that a fault costs what it always does. */
static void handled_faults_are_not_seen(void **state) {
    (void)state;
    assert_silent(RECORD(SCENE_WITH("-Xint", "Signals.faults")));
    json_t *info = assert_clean();
    assert_int_equal(number(info, "zones"), ZONES_AMONG_FAULTS);
    assert_int_equal(number(info, "crashes"), 0);
}

static void handled_faults_take_no_snapshot(void **state) {
    (void)state;
    assert_silent(RUN(RING, SCENE_WITH("-Xint", "Signals.faults")));
    assert_null(only_file("*.tick"));
}

/* There the library comes first, and the virtual machine's handlers afterwards. */
static void the_same_under_the_memory_shim(void **state) {
    (void)state;
    assert_silent(RUN(RING, TICKLINE, "run", "-q", "--memory", "-o", TRACE, "--",
                      SCENE_WITH("-Xint", "Signals.faults")));
    assert_string_equal(only_file("*.tick"), TRACE);
    assert_int_equal(count_of(STATS(), "zone"), ZONES_AMONG_FAULTS);
    assert_int_equal(number(INFO(), "crashes"), 0);
}

static void the_stack_may_overflow_inside_a_zone(void **state) {
    (void)state;
    assert_silent(RECORD(SCENE_WITH("-Xss256k", "Signals.overflowInZones")));
    assert_int_equal(count_of(STATS(), "zone"), 10);
    assert_true(count_of(STATS(), "deep") > 100);
    assert_int_equal(number(INFO(), "crashes"), 0);
}

static void assert_crash_is_in_both(const char *trace) {
    const char *log = only_file("hs_err_pid*.log");
    assert_non_null(log);
    assert_contains(read_file(log).data, "si_addr: 0x0000000000001234");
    assert_contains(read_file(log).data, "END.");
    if (mode != UNDER_RUN)
        assert_exit(RUN(TICKLINE, "symbolize", trace), 0);
    json_t *info = REPORT("info", trace, "--json");
    json_t *crash = json_array_get(json_object_get(info, "crash_list"), 0);
    assert_int_equal(number(info, "zones"), 1000);
    assert_int_equal(number(info, "crashes"), 1);
    assert_string_equal(string(crash, "signal_name"), "SIGABRT");
    assert_string_equal(rows_of(json_object_get(crash, "zones"), "name"), "fatal ");
    assert_contains(rows_of(json_object_get(crash, "stack"), "function"), "Java_Guest_crash");
}

static void a_native_crash_has_both_reports(void **state) {
    (void)state;
    assert_killed(RECORD(SCENE("Signals.crash")), SIGABRT);
    assert_crash_is_in_both(TRACE);
}

static void a_native_crash_saves_the_ring(void **state) {
    (void)state;
    assert_killed(RUN(RING, SCENE("Signals.crash")), SIGABRT);
    const char *snapshot = only_file("*.crash.tick");
    assert_non_null(snapshot);
    assert_crash_is_in_both(snapshot);
}

static void exit_keeps_every_zone(void **state) {
    (void)state;
    assert_exit(RECORD(SCENE("Signals.exit")), 3);
    assert_int_equal(number(assert_clean(), "zones"), 100000);
}

static void a_request_to_end_runs_the_hooks_and_keeps_every_zone(void **state) {
    (void)state;
    static const int signals[] = {SIGTERM, SIGINT};
    for (size_t i = 0; i < TL_COUNT(signals); i++) {
        process *child = start_recorded(WORDS(SCENE("Signals.await")));
        await_output(child, ".");
        /* Ctrl-C goes to the whole group. */
        pid_t java = (pid_t)strtol(child->output + strlen("ready "), NULL, 10);
        assert_true(java > 1);
        assert_int_equal(kill(signals[i] == SIGINT ? -child->id : java, signals[i]), 0);
        assert_exit(finish(child), 128 + signals[i]);
        assert_int_equal(number(assert_clean(), "zones"), 100011);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_BOTH(handled_faults_are_not_seen),
        TEST(handled_faults_take_no_snapshot),
        TEST(the_same_under_the_memory_shim),
        TEST_UNDER_RUN(the_stack_may_overflow_inside_a_zone),
        TEST_BOTH(a_native_crash_has_both_reports),
        TEST(a_native_crash_saves_the_ring),
        TEST_BOTH(exit_keeps_every_zone),
        TEST_BOTH(a_request_to_end_runs_the_hooks_and_keeps_every_zone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
