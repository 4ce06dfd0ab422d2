#include "checks.h"

const char *gpu_subject, *gpu_api, *gpu_variant;
bool knows_submission, recalibrates = true;

/* For a calibration that CUDA's helper has moved as far as it may, and for rounding. */
enum { SLACK_NS = 150000 };

int leave_variant(void **state) {
    gpu_variant = NULL;
    recalibrates = true;
    return leave_scratch(state);
}

process *record_quietly(const char *const *words) {
    const char *here = keep(getcwd(NULL, 0));
    setenv("XDG_CACHE_HOME", here, 1);
    setenv("CUDA_CACHE_PATH", here, 1);
    process *child = assert_exit(finish(start_recorded(words)), 0);
    if (strstr(child->output, "Validation") || strstr(child->errors, "Validation"))
        fail_msg("%.3000s%.3000s", child->output, child->errors);
    return child;
}

process *play(const char *scene) {
    return record_quietly(WORDS(gpu_subject, scene, gpu_variant));
}

long long printed(const process *child, const char *label) {
    assert_contains(child->output, label);
    return strtoll(strstr(child->output, label) + strlen(label), NULL, 10);
}

static long long count_all(const json_t *stats) {
    long long count = 0;
    for (size_t i = 0; i < json_array_size(stats); i++)
        count += number(json_array_get(stats, i), "count");
    return count;
}

json_t *assert_zones(long long zones, long long lost) {
    json_t *info = lost ? INFO() : assert_clean(), *stats = GPU_STATS();
    assert_int_equal(json_object_size(json_object_get(info, "problems")), 0);
    assert_int_equal(number(info, "lost_events"), lost);
    assert_int_equal(losses(info, "gpu_queries"), lost);
    assert_int_equal(count_all(stats), zones);
    return stats;
}

static long long next_time(const json_t *messages, long long after_ns) {
    for (size_t i = 0; i < json_array_size(messages); i++)
        if (number(json_array_get(messages, i), "time_ns") >= after_ns)
            return number(json_array_get(messages, i), "time_ns");
    fail_msg("no message after %lld", after_ns);
    return 0;
}

/* A busy machine makes calibrations less sure, and the program says by how much. */
void assert_in_time(const process *child) {
    const long long doubt_ns = printed(child, "doubt"), slack_ns = 2 * doubt_ns + SLACK_NS;
    json_t *zones = GPU_ZONES(),
           *finishes = REPORT("messages", TRACE, "--name", "finished", "--json");
    long long least_after_ns = INT64_MAX, least_before_ns = INT64_MAX;
    assert_true(json_array_size(zones) > 0);
    for (size_t i = 0; i < json_array_size(zones); i++) {
        const json_t *zone = json_array_get(zones, i);
        const long long start_ns = number(zone, "start_ns"),
                        after_ns = start_ns - number(zone, "submitted_ns");
        const long long before_ns =
            next_time(finishes, number(zone, "issued_ns")) - start_ns - number(zone, "duration_ns");
        least_after_ns = after_ns < least_after_ns ? after_ns : least_after_ns;
        least_before_ns = before_ns < least_before_ns ? before_ns : least_before_ns;
    }
    print_message("calibrated within %lld ns; zones start at least %lld ns after submission, and "
                  "end at least %lld ns before completion\n",
                  doubt_ns, least_after_ns, least_before_ns);
    assert_true(least_after_ns >= -slack_ns);
    assert_true(least_before_ns >= -slack_ns);
}

void assert_families(long long count) {
    json_t *stats = assert_zones(3 * count, 0), *zones = GPU_ZONES();
    assert_int_equal(count_of(stats, "outer"), count);
    assert_true(number(named(stats, "outer"), "total_ns") > 0);
    for (size_t i = 0; i < json_array_size(zones); i++) {
        const json_t *zone = json_array_get(zones, i);
        assert_int_equal(number(zone, "depth"), strcmp(string(zone, "name"), "inner") == 0);
    }
}

void zones_lie_between_submission_and_completion(void **state) {
    (void)state;
    const process *child = play("rounds");
    assert_families(ROUNDS);
    assert_in_time(child);

    json_t *contexts = GPU_CONTEXTS(), *context = json_array_get(contexts, 0);
    assert_int_equal(json_array_size(contexts), 1);
    assert_string_equal(string(context, "context"), "under test");
    assert_string_equal(string(context, "api"), gpu_api);
    assert_int_equal(number(context, "calibrations") > 1, recalibrates);

    json_t *zones = GPU_ZONES(),
           *recorded = REPORT("messages", TRACE, "--name", "recorded", "--json");
    for (size_t i = 0; knows_submission && i < json_array_size(zones); i++) {
        const json_t *zone = json_array_get(zones, i);
        assert_true(number(zone, "submitted_ns") >= next_time(recorded, number(zone, "issued_ns")));
    }
}

void a_full_pool_drops_whole_zones_and_recovers(void **state) {
    (void)state;
    const process *child = play("full");
    assert_int_equal(count_of(assert_zones(8, 6), "outer"), 2);
    assert_in_time(child);
}

void every_macro_records_in_its_channel(void **state) {
    (void)state;
    play("forms");
    json_t *stats = assert_zones(12, 0);
    assert_int_equal(count_of(stats, "plain"), 8);
    assert_int_equal(count_of(stats, "gfx"), 4);
}

void nothing_is_issued_while_nothing_records(void **state) {
    (void)state;
    mode = IDLE;
    const process *child = play("idle");
    assert_int_equal(count_of(assert_zones(1, 0), "recorded"), 1);
    assert_in_time(child);
}

void recording_may_switch_inside_a_zone(void **state) {
    (void)state;
    mode = IDLE;
    const process *child = play("switching");
    assert_int_equal(count_of(assert_zones(1, 0), "on at its begin"), 1);
    assert_in_time(child);
    assert_int_equal(rename("first.tick", TRACE), 0);
    assert_int_equal(count_of(assert_zones(1, 0), "after"), 1);
    assert_in_time(child);
}

void a_failed_context_is_ignored(void **state) {
    (void)state;
    play("failed");
    assert_zones(0, 0);
    assert_int_equal(json_array_size(GPU_CONTEXTS()), 0);
}

void errno_is_kept(void **state) {
    (void)state;
    play("errno");
    assert_zones(1, 0);
}

void threads_record_at_once(void **state) {
    (void)state;
    play("threads");
    assert_families(THREADS * THREAD_ROUNDS);
}

void two_threads_zones_may_cross_on_one_queue(void **state) {
    (void)state;
    play("crossing");
    assert_zones(2, 0);
    assert_int_equal(number(named(GPU_ZONES(), "second"), "depth"), 0);
}

/* It has one of two slots, and is still not done when the context goes. */
void a_slow_zone_holds_up_no_other(void **state) {
    (void)state;
    play("held");
    assert_int_equal(count_of(assert_zones(10, 1), "later"), 10);
}
