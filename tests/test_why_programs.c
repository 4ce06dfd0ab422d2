/* tickline why on real recordings. The machine may be busy and make any frame slow, so these ask
 * only about the frames that have a planted cause. */
#include "support.h"

#define MS 1000000LL

/* The largest cause of that frame; of that kind, unless it is null. */
static json_t *cause(const json_t *rows, long long frame, const char *kind) {
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (number(row, "frame") == frame && (!kind || strcmp(string(row, "kind"), kind) == 0))
            return row;
    }
    fail_msg("frame %lld has no cause %s in %s", frame, kind ? kind : "",
             (char *)keep(json_dumps(rows, 0)));
    return NULL;
}

static json_t *assert_cause(json_t *row, const char *kind, const char *name) {
    assert_string_equal(string(row, "kind"), kind);
    assert_string_equal(string(row, "name"), name);
    assert_true(number(row, "extra_ns") > 75 * MS);
    return row;
}

static void assert_waits(const json_t *rows, const process *run, const char *worker_kind) {
    json_t *lock = assert_cause(cause(rows, 15, "lock_wait"), "lock_wait", "assets");
    assert_string_equal(string(lock, "zone"), "<b>draw</b>");
    assert_string_equal(string(lock, "holder"), "helper");
    assert_string_equal(string(lock, "holder_zone"), "unpack");

    json_t *job = cause(rows, strtol(run->output, NULL, 10), worker_kind);
    assert_cause(job, "self_time", "bake");
    assert_string_equal(string(job, "thread"), "helper");
    assert_string_equal(string(job, "waiting_zone"), "wait for helper");
}

static process *record_sampled(const char *program, const char *argument) {
    process *run =
        assert_exit(RUN(TICKLINE, "run", "-o", TRACE, "--sample", "--", program, argument), 0);
    if (strstr(run->errors, "context switches are recorded")) {
        print_message("skipped: %s", run->errors);
        skip();
    }
    return run;
}

static void planted_causes_are_named(void **state) {
    (void)state;
    process *run = assert_exit(RECORD(subject, "planted"), 0);
    json_t *rows = REPORT("why", TRACE, "--json");
    assert_cause(cause(rows, 5, NULL), "self_time", "physics");
    json_t *many = assert_cause(cause(rows, 10, NULL), "count", "particle");
    assert_int_equal(number(many, "count"), 1500);
    assert_int_equal(number(many, "typical_count"), 2);
    assert_cause(cause(rows, 20, NULL), "self_time", "save");
    assert_waits(rows, run, NULL);

    rows = REPORT("why", TRACE, "--zone", "update", "--json");
    assert_cause(cause(rows, 4, NULL), "self_time", "physics");
    assert_cause(cause(rows, 14, NULL), "lock_wait", "assets");
}

static void samples_add_sleep_and_functions(void **state) {
    (void)state;
    process *run = record_sampled(subject, "planted");
    json_t *rows = REPORT("why", TRACE, "--json");
    json_t *hot = assert_cause(cause(rows, 5, "self_time"), "self_time", "physics");
    assert_string_equal(string(hot, "function"), "solve_contacts");
    assert_contains(string(hot, "sentence"), "solve_contacts");
    assert_cause(cause(rows, 10, "count"), "count", "particle");
    assert_cause(cause(rows, 20, "blocked"), "blocked", "save");
    assert_waits(rows, run, "self_time");
}

static void assert_demos_fault(const json_t *rows) {
    json_t *worst = cause(rows, 140, "count");
    assert_string_equal(string(worst, "name"), "plan routes");
    assert_contains(string(worst, "sentence"), "flood_from");
}

static void the_demos_fault_is_found(void **state) {
    (void)state;
    (void)record_sampled(GAME, "150");
    assert_demos_fault(REPORT("why", TRACE, "--set", "main", "--frame", "140", "--json"));

    /* Half of the frames lie between these two, which bounds the limit for a slow one. */
    json_t *frames =
        REPORT("frames", TRACE, "--set", "main", "--list", "--sort", "duration", "--json");
    long long long_ns = number(json_array_get(frames, 30), "duration_ns"),
              short_ns = number(json_array_get(frames, 120), "duration_ns");
    json_t *planned = json_array_get(frames, 0);
    for (size_t i = 1; number(planned, "frame") != 140; i++)
        planned = json_array_get(frames, i);
    if (number(planned, "duration_ns") <= long_ns * 5 / 4 + 6 * (long_ns - short_ns)) {
        print_message("skipped: the machine is too busy for the slow frame to stand out\n");
        skip();
    }
    assert_demos_fault(REPORT("why", TRACE, "--set", "main", "--json"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_UNDER_RUN(planted_causes_are_named),
        TEST(samples_add_sleep_and_functions),
        TEST(the_demos_fault_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
