/* What other languages and other people's modules need: exported functions, run-time and one-off
 * sites, custom tracks, plugins that link nothing, and the C++ header. */
#include "support.h"

static const char binding[] = PROGRAMS "binding";

static json_t *only_row(const char *command, const char *name) {
    json_t *rows = REPORT(command, TRACE, "--json", "--name", name);
    assert_int_equal(json_array_size(rows), 1);
    return json_array_get(rows, 0);
}

static void check_every_kind(const char *name) {
    assert_exit(RECORD(binding, LIBRARY, name), 0);
    json_t *info = assert_clean(), *zones = only_row("stats", name);
    assert_int_equal(number(zones, "count"), 5);
    assert_string_equal(string(zones, "file"), "game.lua");
    assert_string_equal(string(zones, "function"), "script");
    assert_int_equal(number(zones, "line"), 7);
    json_t *placed = named(REPORT("stats", TRACE, "--json", "--thread", "queue"), name);
    assert_int_equal(number(placed, "min_ns"), 500);
    assert_int_equal(number(placed, "self_ns"), 1200);

    assert_int_equal(number(info, "frames"), 2);
    assert_int_equal(number(info, "frame_images"), 1);
    assert_int_equal(number(info, "instants"), 2);
    assert_non_null(named(json_object_get(info, "fiber_list"), name));
    assert_string_equal(
        string(named(json_object_get(info, "thread_list"), "named by main"), "group"), "helpers");
    assert_int_equal(number(only_row("plots", name), "count"), 3);
    assert_string_equal(string(only_row("plots", name), "format"), "bytes");
    assert_int_equal(number(only_row("flows", name), "count"), 1);
    assert_int_equal(number(only_row("async", name), "count"), 1);
    assert_int_equal(number(only_row("memory", name), "peak_bytes"), 30);
    assert_int_equal(number(only_row("memory", name), "live_bytes"), 0);
    assert_int_equal(number(only_row("locks", name), "shared"), 1);
    assert_int_equal(number(only_row("locks", name), "failed_tries"), 1);
    assert_contains(RUN(TICKLINE, "messages", TRACE, "--csv")->output, "warning");

    const char *exported = RUN(TICKLINE, "export", TRACE, "--format", "chrome")->output;
    assert_contains(exported, format("{\"color\":\"#0000ff\",\"text\":\"words\",\"%s\":-5}", name));
    assert_contains(exported, format("{\"%s\":0.5}", name));
    assert_contains(exported, format("{\"%s\":\"pushed\"}", name));
}

static void registered_and_one_off_sites_record_alike(void **state) {
    (void)state;
    check_every_kind("registered");
    check_every_kind("once");
}

static void every_call_ignores_the_invalid_site(void **state) {
    (void)state;
    assert_exit(RECORD("TICKLINE_USAGE=0", binding, LIBRARY, "invalid"), 0);
    json_t *info = assert_clean();
    assert_int_equal(number(info, "zones"), 1);
    for (const char *const *key = WORDS("frames", "plot_values", "messages", "fibers", "tracks",
                                        "flows", "memory_events");
         *key; key++)
        assert_int_equal(number(info, *key), 0);
}

static void a_plugin_that_links_nothing_uses_its_host(void **state) {
    (void)state;
    const char *plugin = PROGRAMS "libplugin_unlinked.so";
    for (const char *const *host = WORDS(PROGRAMS "host_static", PROGRAMS "host_shared"); *host;
         host++) {
        assert_string_equal(assert_exit(RECORD(*host, plugin), 0)->output, "unloaded\n");
        assert_int_equal(number(assert_clean(), "messages"), 6);
        json_t *rows = STATS();
        assert_int_equal(count_of(rows, "plugin unlinked"), 6);
        assert_int_equal(number(named(rows, "host"), "total_ns") -
                             number(named(rows, "host"), "self_ns"),
                         number(named(rows, "plugin unlinked"), "total_ns"));
    }
    unlink(TRACE);
    assert_string_equal(assert_exit(RECORD(PROGRAMS "host_disabled", plugin), 0)->output,
                        "unloaded\n");
    assert_int_not_equal(access(TRACE, F_OK), 0);
}

static void the_cpp_wrappers_are_recorded(void **state) {
    (void)state;
    assert_exit(RUN(PROGRAMS "wrappers_disabled"), 0);
    assert_exit(RECORD(PROGRAMS "wrappers_tickline"), 0);
    assert_clean();
    json_t *locks = REPORT("locks", TRACE, "--json");
    assert_int_equal(number(named(locks, "global"), "acquisitions"), 1);
    assert_contains(string(named(locks, "global"), "file"), "wrappers.cpp");
    assert_int_equal(number(named(locks, "first"), "acquisitions"), 2);
    assert_int_equal(number(named(locks, "first"), "failed_tries"), 1);
    assert_int_equal(number(named(locks, "second"), "line"), number(named(locks, "first"), "line"));
    assert_int_equal(number(named(locks, "named later"), "acquisitions"), 2);
    assert_true(number(named(locks, "condition"), "acquisitions") >= 3);
    assert_int_equal(number(named(locks, "shared"), "shared"), 3);
    assert_int_equal(number(named(locks, "shared"), "gave_up"), 1);
    assert_int_equal(number(named(locks, "refusing"), "gave_up"), 1);
    assert_null(named(locks, "hidden"));
    assert_int_equal(number(named(locks, "replacement"), "acquisitions"), 1);
    json_t *wait =
        json_array_get(REPORT("locks", TRACE, "--json", "--waits", "--name", "shared"), 0);
    assert_string_equal(string(wait, "holder_zone"), "reading");

    json_t *rows = STATS(), *events = EXPORTED();
    assert_int_equal(count_of(rows, "thrown through"), 1);
    assert_int_equal(count_of(rows, "off"), 0);
    assert_string_equal(string(named(rows, "two three"), "function"), "begin_elsewhere");
    assert_contains(string(only_row("stats", "void *with_signature(T)*"), "name"), "T = double");
    assert_string_equal(
        keep(json_dumps(json_object_get(named(events, "one"), "args"), JSON_COMPACT)),
        "{\"text\":\"two\",\"three\":\"on\"}");
    assert_string_equal(string(json_object_get(named(events, "two three"), "args"), "text"), "o");
    assert_contains(RUN(TICKLINE, "plots", TRACE, "--csv")->output, "9007199254740993");
}

static void the_coroutine_example_follows_each_request(void **state) {
    (void)state;
    assert_exit(RECORD(SERVER, "50"), 0);
    assert_int_equal(number(assert_clean(), "fibers"), 50);
    assert_int_equal(number(only_row("async", "request"), "count"), 50);
    assert_int_equal(number(only_row("flows", "request"), "steps"), 150);
    json_t *rows = REPORT("stats", TRACE, "--json", "--thread", "request*");
    assert_int_equal(json_array_size(rows), 4);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(number(json_array_get(rows, i), "count"), 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_BOTH(registered_and_one_off_sites_record_alike),
        TEST_UNDER_RUN(every_call_ignores_the_invalid_site),
        TEST_BOTH(a_plugin_that_links_nothing_uses_its_host),
        TEST_BOTH(the_cpp_wrappers_are_recorded),
        TEST_BOTH(the_coroutine_example_follows_each_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
