/* Masks and channels, on real programs. */
#include "support.h"

/* The names of the zones in the trace, sorted, with their counts. */
static const char *zones_kept(void) {
    const char *all = "";
    json_t *rows = REPORT("stats", TRACE, "--json", "--sort", "name");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        all = format("%s%s%s %lld", all, i ? ", " : "", string(row, "name"), number(row, "count"));
    }
    return all;
}

#define assert_kept(expected, ...)                                                                 \
    (assert_exit(RECORD(__VA_ARGS__), 0), assert_clean(),                                          \
     assert_string_equal(zones_kept(), expected))

static void an_event_needs_all_its_bits(void **state) {
    (void)state;
    assert_kept("bare 1, default 1, gfx 1, gfx again 1, net 1, plain 1", subject, "set-then-run");
    assert_kept("default 1, plain 1", subject, "set-then-run", "1");
    assert_kept("gfx 1, gfx again 1", subject, "set-then-run", "0x10");
    assert_kept("", subject, "set-then-run", "0x20");
    assert_kept("bare 1, gfx 1, gfx again 1, net 1", "TICKLINE_MASK=0x70", subject, "set-then-run");
    assert_kept("default 2, gfx 1, gfx again 1, plain 2", subject, "set-then-run", "1", "run",
                "17");
    assert_string_equal(RECORD(subject, "set-then-run", "0x10")->output,
                        "gfx 1, default 0, mask 10\n");
}

static void channels_are_switched_by_name(void **state) {
    (void)state;
    assert_kept("bare 1, default 1, net 1, plain 1, verbose 1", subject, "set-then-run", "-gfx",
                "+verbose");
    assert_kept("bare 1, default 1, net 1", "TICKLINE_CHANNELS=-*, +net", subject, "set-then-run");
    assert_kept("bare 2, default 2, gfx 1, gfx again 1, net 1, plain 1",
                "TICKLINE_CHANNELS=-gfx,-net,-plain", subject, "set-then-run", "run", "+*",
                "-verbose");
    assert_kept("", subject, "set-then-run", "+gfx", "2"); /* a switch does not overrule the mask */

    assert_exit(RECORD(subject, "set-then-run", "run", "-net"), 0);
    json_t *channels = json_object_get(INFO(), "channel_list");
    assert_int_equal(json_array_size(channels), 6);
    assert_string_equal(string(named(channels, "net"), "mask"), "0x30");
    assert_true(json_is_false(json_object_get(named(channels, "net"), "on")));
    assert_true(json_is_true(json_object_get(named(channels, "0x40"), "on")));
    assert_string_equal(string(named(STATS(), "gfx again"), "channel"), "gfx");
}

static void run_takes_channels_and_refuses_a_bad_list(void **state) {
    (void)state;
    assert_exit(RUN("TICKLINE_CHANNELS=-net,-plain", TICKLINE, "run", "-o", TRACE, "--channels",
                    "-gfx,+net", subject, "set-then-run"),
                0);
    assert_string_equal(zones_kept(), "bare 1, default 1, net 1");
    assert_contains(assert_exit(RUN(TICKLINE, "run", "--channels", "a,,b", subject), 2)->errors,
                    "--channels needs");
}

static void a_bad_setting_gets_one_line(void **state) {
    (void)state;
    const char *const *settings = WORDS("TICKLINE_CHANNELS=-gfx,+", "TICKLINE_MASK=0x1g",
                                        "TICKLINE_MASK=99999999999999999999");
    for (; *settings; settings++) {
        process *child = assert_exit(RECORD(*settings, subject, "set-then-run"), 0);
        assert_int_equal(count_lines(child->errors), 1);
        assert_int_equal(number(assert_clean(), "zones"), 6);
    }
}

static void a_mask_of_zero_records_nothing(void **state) {
    (void)state;
    assert_exit(RECORD(subject, "nothing-at-all"), 0);
    json_t *info = assert_clean();
    for (const char *const *key = WORDS("zones", "threads", "frames", "plot_values", "messages",
                                        "memory_events", "lock_events");
         *key; key++)
        assert_int_equal(number(info, *key), 0);

    /* What was declared meanwhile is there once there is something to name. */
    assert_exit(RECORD(subject, "nothing-at-all", "1"), 0);
    assert_non_null(named(json_object_get(assert_clean(), "thread_list"), "named in the dark"));
    assert_non_null(named(REPORT("locks", TRACE, "--json"), "made in the dark"));
}

static const char *keys_of(const json_t *events, const char *zone) {
    const char *all = "", *key;
    json_t *value;
    json_object_foreach(json_object_get(named(events, zone), "args"), key, value) all =
        format("%s%s;", all, key);
    return all;
}

static void a_zone_remembers_whether_it_began(void **state) {
    (void)state;
    assert_kept("alone 1, began 1, first 1, outer 1, second 1", subject, "between-begin-and-end");
    json_t *events = EXPORTED();
    assert_string_equal(keys_of(events, "outer"), "");
    assert_string_equal(keys_of(events, "first"), "aimed;");
    assert_string_equal(keys_of(events, "second"), "");
    assert_string_equal(keys_of(events, "alone"), "follows its zone;");
}

static void a_pop_undoes_its_own_push(void **state) {
    (void)state;
    assert_kept("has a handle 1, kept 1001, later 1", subject, "pushes", "later");
    json_t *events = EXPORTED(), *event;
    size_t i, kept = 0;
    /* They come as they end. By then two have been popped that never began, and one that did. */
    json_array_foreach(events, i, event) if (strcmp(string(event, "name"), "kept") == 0)
        assert_int_equal(json_object_size(json_object_get(event, "args")), ++kept == 2);
}

static void a_skipped_push_may_have_zones_inside(void **state) {
    (void)state;
    assert_kept("inner 1, outer 1, scoped 1", subject, "pushes-around-zones");
    json_t *events = EXPORTED();
    assert_string_equal(keys_of(events, "outer"), "still open;");
    assert_string_equal(keys_of(events, "inner"), "its own;");
}

static void a_zone_can_have_a_condition_and_a_new_name(void **state) {
    (void)state;
    assert_kept("after 75000, before 25000, even 1, renamed 1, unit 200000", subject,
                "conditions-and-names");
    assert_true(json_equal(STATS(), REPORT("stats", TRACE, "--json", "--scan")));
    const char *exported = RUN(TICKLINE, "export", TRACE, "--format", "chrome")->output;
    assert_contains(exported, "{\"depth\":0}");
    assert_contains(exported, "{\"depth\":2}");
}

static void a_channel_that_is_off_hides_no_other_mistake(void **state) {
    (void)state;
    assert_exit(RECORD(subject, "beside-a-channel-that-is-off"), 0);
    assert_string_equal(
        keep(json_dumps(json_object_get(INFO(), "problems"), JSON_COMPACT | JSON_SORT_KEYS)),
        "{\"bad_times\":2,\"unfinished_async\":1,\"unknown_async\":1}");
}

static void an_interrupted_wait_invents_nothing(void **state) {
    (void)state;
    for (int cancels = 0; cancels < 2; cancels++) {
        assert_exit(RECORD(subject, "interrupt-a-wait", cancels ? "1" : "0"), 0);
        assert_clean();
        assert_int_equal(
            number(json_array_get(REPORT("locks", TRACE, "--json"), 0), "acquisitions"),
            1 + cancels);
    }
}

static void flipping_from_any_thread_is_no_mistake(void **state) {
    (void)state;
    assert_exit(RECORD(subject, "flip-from-many-threads"), 0);
    assert_true(number(assert_clean(), "zones") > 0);
}

static void there_can_be_many_channels(void **state) {
    (void)state;
    assert_exit(RECORD(subject, "many-channels", "20000"), 0);
    json_t *info = assert_clean();
    assert_int_equal(number(info, "zones"), 10000);
    assert_int_equal(json_array_size(json_object_get(info, "channel_list")), 20000);
}

static void the_top_bit_shows_the_drain(void **state) {
    (void)state;
    assert_kept("unit 100000", subject, "drain-at-work", "0");
    assert_exit(RECORD(subject, "drain-at-work", "1"), 0);
    assert_int_equal(number(assert_clean(), "threads"), 1);
    json_t *rows = REPORT("stats", TRACE, "--json", "--thread", "tickline");
    assert_true(number(named(rows, "read full chunks"), "total_ns") > 0);
    assert_true(count_of(rows, "sweep threads") > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_BOTH(an_event_needs_all_its_bits),
        TEST_BOTH(channels_are_switched_by_name),
        TEST(run_takes_channels_and_refuses_a_bad_list),
        TEST_OWN_FILE(a_bad_setting_gets_one_line),
        TEST_BOTH(a_mask_of_zero_records_nothing),
        TEST_BOTH(a_zone_remembers_whether_it_began),
        TEST_BOTH(a_pop_undoes_its_own_push),
        TEST_UNDER_RUN(a_skipped_push_may_have_zones_inside),
        TEST_UNDER_RUN(a_zone_can_have_a_condition_and_a_new_name),
        TEST_UNDER_RUN(a_channel_that_is_off_hides_no_other_mistake),
        TEST_UNDER_RUN(an_interrupted_wait_invents_nothing),
        TEST_BOTH(flipping_from_any_thread_is_no_mistake),
        TEST_UNDER_RUN(there_can_be_many_channels),
        TEST_BOTH(the_top_bit_shows_the_drain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
