/* The routes of docs/diff.md. */
#include "support_diff.h"
#include "support_http.h"

static viewer *view_builds(void) {
    MAKE_RUN("old", ZONE("physics", 1000, .line = 1), ZONE("gone", 3000));
    MAKE_RUN("older", ZONE("physics", 1000, .count = 20));
    MAKE_RUN("new", ZONE("physics", 2000, .line = 2), ZONE("fresh", 500));
    return start_viewer(
        WORDS(TICKLINE, "view", "new", "--baseline", "./old", "--baseline", "older", "--no-open"));
}

static void the_list_is_the_commands(void **state) {
    (void)state;
    viewer *server = view_builds();
    json_t *names = json_object_get(GET(server, "/api/state"), "baselines");
    assert_string_equal(keep(json_dumps(names, JSON_COMPACT)), "[\"old\",\"older\"]");
    const char *keys = "kind,name,verdict,change_percent,allowed_percent,old_p99_ns,new_count";
    for (const char *const *measure = WORDS("median", "count"); *measure; measure++)
        assert_string_equal(
            rows_of(json_object_get(GET(server, "/api/diff?measure=%s", *measure), "rows"), keys),
            rows_of(REPORT("diff", "old", "older", "--new", "new", "--measure", *measure, "--json"),
                    keys));
    json_t *part = GET(server, "/api/diff?search=PHY&to_ns=26000");
    assert_string_equal(rows_of(json_object_get(part, "rows"), "old_count,new_count"), "30,10 ");
    assert_contains(string(part, "headline"), "1 slower");
    assert_contains(REFUSAL(server, 400, "/api/diff?measure=max"), "measure must be");
    stop_viewer(server);
}

/* Those that are not empty: a time in each, if it is one of these, and the counts. */
static const char *filled_bins(const json_t *answer) {
    static const long long times_ns[] = {0, 1000, 2000, 2500, 3000, 4000};
    const char *all = "";
    const json_t *bins = json_object_get(answer, "bins");
    for (size_t i = 0; i < json_array_size(bins); i++) {
        const json_t *bin = json_array_get(bins, i);
        for (size_t t = 0; t < TL_COUNT(times_ns); t++)
            if (number(bin, "min_ns") <= times_ns[t] && times_ns[t] <= number(bin, "max_ns") &&
                number(bin, "old_count") + number(bin, "new_count"))
                all = format("%s%lld:%lld,%lld ", all, times_ns[t], number(bin, "old_count"),
                             number(bin, "new_count"));
    }
    return all;
}

static void histograms_share_their_bins(void **state) {
    (void)state;
    viewer *server = view_builds();
    json_t *zones = GET(server, "/api/diff/histogram?name=physics");
    assert_string_equal(filled_bins(zones), "1000:60,0 2000:0,40 ");
    assert_int_equal(number(json_object_get(zones, "old"), "p50_ns"), 1000);
    assert_string_equal(filled_bins(GET(server, "/api/diff/histogram?search=phy&to_ns=26000")),
                        "1000:60,0 2000:0,10 ");
    assert_string_equal(filled_bins(GET(server, "/api/diff/histogram?name=gone")), "3000:40,0 ");
    assert_string_equal(filled_bins(GET(server, "/api/diff/histogram?name=none")), "");
    assert_string_equal(filled_bins(GET(server, "/api/diff/histogram?set=")),
                        "0:20,0 1000:20,0 2500:0,40 4000:40,0 ");
    assert_contains(REFUSAL(server, 400, "/api/diff/histogram?set=&name=a"), "set goes with");
    stop_viewer(server);
}

static void a_missing_baseline_is_named(void **state) {
    (void)state;
    MAKE_RUN("new", ZONE("physics", 2000));
    assert_contains(
        assert_exit(RUN(TICKLINE, "view", "new", "--no-open", "--baseline", "absent"), 2)->errors,
        "absent");
    viewer *server = VIEW("new");
    assert_contains(REFUSAL(server, 409, "/api/diff"), "--baseline");
    assert_contains(REFUSAL(server, 409, "/api/diff/histogram"), "--baseline");
    stop_viewer(server);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(the_list_is_the_commands),
                                       TEST(histograms_share_their_bins),
                                       TEST(a_missing_baseline_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
