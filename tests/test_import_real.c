/* Files that other tools really wrote. */
#include "support_import.h"

static void check_file(const char *path, const json_t *expected) {
    print_message("%s\n", path);
    json_t *read = REPORT("import", path, "-o", TRACE, "--json"), *info = INFO(),
           *stats = REPORT("stats", path, "--json");
    assert_true(json_is_true(json_object_get(info, "complete")));
    assert_int_equal(number(info, "zones"), number(expected, "zones"));
    assert_int_equal(number(info, "instants"), number(expected, "instants"));
    assert_int_equal(problems(info, "unfinished_zone"), number(expected, "unmatched_B"));
    assert_int_equal(problems(info, "mismatched_end"), number(expected, "unmatched_E"));
    /* Each of these files' counters has one value. */
    assert_int_equal(number(info, "plot_values"), number(expected, "counter_events"));
    const char *const counts[] = {"zones", "instants", "counter_events", "flow_events",
                                  "async_events"};
    for (size_t i = 0; i < TL_COUNT(counts); i++)
        assert_int_equal(count_of(read, counts[i]), number(expected, counts[i]));
    const json_t *longest = json_object_get(expected, "top5");
    for (size_t i = 0; i < json_array_size(longest); i++) {
        const json_t *row = json_array_get(longest, i);
        assert_int_equal(count_of(stats, string(row, "name")), number(row, "count"));
        assert_int_equal(sum_by_name(stats, string(row, "name"), "total_ns"),
                         number(row, "total_ns"));
    }
}

static void the_public_files_give_an_independent_reader_s_figures(void **state) {
    (void)state;
    const char *shared = getenv("TICKLINE_SHARED");
    const char *folder = format("%s/chrome-traces", shared ? shared : SOURCE_DIR "/../shared");
    if (access(format("%s/expected.json", folder), R_OK) != 0) {
        print_message("skipped: %s is not there; TICKLINE_SHARED names the folder above it\n",
                      folder);
        skip();
    }
    tl_text text = read_file(format("%s/expected.json", folder));
    json_t *all = parse_json(format("%.*s", (int)text.size, text.data));
    assert_true(json_object_size(all) > 0);
    for (void *file = json_object_iter(all); file; file = json_object_iter_next(all, file))
        check_file(format("%s/%s", folder, json_object_iter_key(file)),
                   json_object_iter_value(file));
}

/* Jansson reads it too. Clang's times are whole microseconds. */
static void clang_s_trace_of_one_of_our_sources_is_read(void **state) {
    (void)state;
    process *clang = RUN("clang", "-ftime-trace", "-ftime-trace-granularity=20", "-O1",
                         "-D_GNU_SOURCE", format("-I%s/src", SOURCE_DIR), "-c",
                         format("%s/src/base/map.c", SOURCE_DIR), "-o", "map.o");
    if (clang->status == W_EXITCODE(99, 0)) {
        print_message("skipped: clang is not installed\n");
        skip();
    }
    assert_exit(clang, 0);
    tl_text text = read_file("map.json");
    json_t *events = json_object_get(parse_json(format("%.*s", (int)text.size, text.data)),
                                     "traceEvents"),
           *stats = REPORT("stats", "map.json", "--json");
    long long zones = 0, total_ns = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        zones += strcmp(string(event, "ph"), "X") == 0;
        total_ns += 1000 * json_integer_value(json_object_get(event, "dur"));
    }
    for (size_t i = 0; i < json_array_size(stats); i++) {
        zones -= number(json_array_get(stats, i), "count");
        total_ns -= number(json_array_get(stats, i), "total_ns");
    }
    assert_int_equal(zones, 0);
    assert_int_equal(total_ns, 0);
    const json_t *whole = named(stats, "ExecuteCompiler");
    assert_true(number(whole, "self_ns") < number(whole, "total_ns"));
    assert_exit(RUN(TICKLINE, "import", "map.json", "-o", TRACE), 0);
    assert_contains(record_lines(TRACE), " tl_map_put\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(the_public_files_give_an_independent_reader_s_figures),
                                       TEST(clang_s_trace_of_one_of_our_sources_is_read)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
