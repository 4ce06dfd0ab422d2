/* The gate's two error rates, at 10%, on made traces with each kind of seeded noise. */
#include "query/diff.h"
#include "support_diff.h"

#include <math.h>

enum { TRIALS = 20, MOST_ZONES = 60 };

typedef struct {
    int runs, zones, count, tick_ns;
    double ns, variety;
    double zone_noise, run_noise; /* standard deviations from run to run: each zone's, and all's */
    double preempted;             /* the most of a run's instances that wait for a millisecond */
    double disturbed_run;         /* how much slower the new side's first run is */
    bool same_work;               /* every run has the same instances */
} machine;

typedef struct {
    int slower_zones; /* the first so many */
    double factor;
    double share; /* if not 0, only so many of their instances are slower */
} build;

static double common_percent; /* of the last comparison */

static void add_run(tl_diff *diff, tl_diff_side side, const machine *on, build of, uint64_t work) {
    made_zone zones[MOST_ZONES + 1] = {0};
    double speed = exp(on->run_noise * random_normal());
    if (side == TL_NEW && !diff->runs[side])
        speed *= 1 + on->disturbed_run;
    double waiting = on->preempted * (double)random_below(101) / 100;
    for (int i = 0; i < on->zones; i++) {
        double ns = on->ns * speed * exp(on->zone_noise * random_normal());
        zones[i] = (made_zone){format("zone %d", i), ns,      on->count, 0,
                               on->variety,          waiting, 1e6,       on->tick_ns};
        if (i < of.slower_zones && of.share > 0) {
            zones[i].share = of.share;
            zones[i].extra_ns = ns * (of.factor - 1);
        } else if (i < of.slower_zones) {
            zones[i].ns *= of.factor;
        }
    }
    if (on->same_work)
        random_state = work;
    make_run("run", 0, zones);
    tl_trace trace;
    tl_error error;
    assert_true(tl_trace_open(&trace, "run", &error));
    assert_true(tl_diff_add(diff, side, &trace, &TL_KEEP_ALL));
    tl_trace_close(&trace);
}

static int count_failures(const machine *on, build of) {
    int failures = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        tl_diff diff;
        tl_diff_start(&diff);
        diff.has_gate = true;
        uint64_t work = random_state;
        for (tl_diff_side side = TL_OLD; side <= TL_NEW; side++)
            for (int run = 0; run < on->runs; run++)
                add_run(&diff, side, on, side == TL_NEW ? of : (build){0}, work);
        assert_true(tl_diff_finish(&diff));
        failures += diff.failed > 0;
        common_percent = diff.common_percent;
        tl_diff_free(&diff);
    }
    return failures;
}

#define SAME ((build){0})
#define SLOWER(zones, by) ((build){.slower_zones = (zones), .factor = (by)})

/* At most `errors` of each kind. */
#define assert_rates(errors, ...)                                                                  \
    do {                                                                                           \
        const machine on = {__VA_ARGS__};                                                          \
        assert_in_range(count_failures(&on, SAME), 0, errors);                                     \
        assert_in_range(count_failures(&on, SLOWER(1, 1.3)), TRIALS - (errors), TRIALS);           \
    } while (0)

static void exact_traces_get_no_allowance(void **state) {
    (void)state;
    const machine cases[] = {
        {.runs = 1, .zones = 1, .count = 20, .ns = 1000},
        {.runs = 1, .zones = 3, .count = 1, .ns = 1e6, .variety = 0.5, .same_work = true},
        {.runs = 1, .zones = 1, .count = 9, .ns = 1e6, .variety = 1, .same_work = true},
        {.runs = 2, .zones = 2, .count = 9, .ns = 200, .variety = 1, .same_work = true}};
    for (const machine *on = cases; on < cases + TL_COUNT(cases); on++) {
        assert_int_equal(count_failures(on, SLOWER(1, 1.05)), 0);
        assert_int_equal(count_failures(on, SLOWER(1, 1.3)), TRIALS);
    }
}

static void varied_work_is_not_noise(void **state) {
    (void)state;
    assert_rates(1, .runs = 1, .zones = 5, .count = 200, .ns = 1e6, .variety = 0.1);
    assert_rates(2, .runs = 1, .zones = 3, .count = 1000, .ns = 5000, .variety = 0.4);
    machine on = {.runs = 1, .zones = 5, .count = 200, .ns = 1e6, .variety = 0.1};
    assert_int_equal(count_failures(&on, SLOWER(1, 1.05)), 0);
}

static void many_zones_with_few_instances_raise_no_alarm(void **state) {
    (void)state;
    machine on = {.runs = 1, .zones = MOST_ZONES, .count = 12, .ns = 5000, .variety = 0.5};
    assert_in_range(count_failures(&on, SAME), 0, 1);
}

static void runs_differ_by_more_than_their_instances_suggest(void **state) {
    (void)state;
    assert_rates(2, .runs = 1, .zones = 40, .count = 30, .ns = 5000, .variety = 0.01,
                 .zone_noise = 0.03);
    assert_rates(2, .runs = 5, .zones = 6, .count = 30, .ns = 5000, .variety = 0.01,
                 .zone_noise = 0.05, .run_noise = 0.02);
}

static void single_instances_are_judged_by_their_runs(void **state) {
    (void)state;
    assert_rates(1, .runs = 3, .zones = 5, .count = 1, .ns = 1e7, .variety = 0.02);
    machine wild = {.runs = 3, .zones = 5, .count = 1, .ns = 1e7, .variety = 0.5};
    assert_in_range(count_failures(&wild, SAME), 0, 1);
}

static void one_disturbed_run_is_outvoted(void **state) {
    (void)state;
    assert_rates(0, .runs = 3, .zones = 3, .count = 30, .ns = 5000, .variety = 0.02,
                 .disturbed_run = 1);
}

static void preemption_moves_the_median_but_not_the_verdict(void **state) {
    (void)state;
    machine on = {
        .runs = 1, .zones = 3, .count = 100, .ns = 1e6, .variety = 0.01, .preempted = 0.9};
    assert_in_range(count_failures(&on, SAME), 0, 1);
    on.preempted = 0.45; /* beyond a half, the old median may be the slower one */
    assert_in_range(count_failures(&on, SLOWER(1, 1.3)), TRIALS - 1, TRIALS);
}

static void no_load_excuses_a_short_zone_that_takes_thrice_as_long(void **state) {
    (void)state;
    machine on = {
        .runs = 1, .zones = 3, .count = 300, .ns = 5000, .variety = 0.4, .preempted = 0.2};
    assert_int_equal(count_failures(&on, SLOWER(1, 3.5)), TRIALS);
}

static void a_tick_of_the_timer_is_no_change(void **state) {
    (void)state;
    assert_rates(1, .runs = 1, .zones = 5, .count = 200, .ns = 75, .tick_ns = 10);
    machine coarse = {.runs = 1, .zones = 5, .count = 200, .ns = 63, .tick_ns = 42};
    assert_int_equal(count_failures(&coarse, SAME), 0);
}

static void a_regression_of_every_zone_is_not_hidden(void **state) {
    (void)state;
    machine on = {.runs = 1, .zones = 12, .count = 50, .ns = 5000, .variety = 0.05};
    assert_int_equal(count_failures(&on, SLOWER(6, 1.3)), TRIALS);
    assert_true(fabs(common_percent) < 5);
    assert_int_equal(count_failures(&on, SLOWER(12, 1.3)), TRIALS);
    assert_true(common_percent > 20);
}

static void a_regression_that_spares_the_fastest_instances_is_caught(void **state) {
    (void)state;
    build most = {.slower_zones = 1, .factor = 3, .share = 0.8};
    machine brief = {.runs = 1, .zones = 6, .count = 200, .ns = 5000, .variety = 0.02};
    assert_int_equal(count_failures(&brief, most), TRIALS);
    /* In a long zone that looks like preemption, until it repeats itself. */
    machine lengthy = {.runs = 3, .zones = 2, .count = 200, .ns = 1e6, .variety = 0.02};
    assert_in_range(count_failures(&lengthy, most), TRIALS - 1, TRIALS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(exact_traces_get_no_allowance),
        TEST(varied_work_is_not_noise),
        TEST(many_zones_with_few_instances_raise_no_alarm),
        TEST(runs_differ_by_more_than_their_instances_suggest),
        TEST(single_instances_are_judged_by_their_runs),
        TEST(one_disturbed_run_is_outvoted),
        TEST(preemption_moves_the_median_but_not_the_verdict),
        TEST(no_load_excuses_a_short_zone_that_takes_thrice_as_long),
        TEST(a_tick_of_the_timer_is_no_change),
        TEST(a_regression_of_every_zone_is_not_hidden),
        TEST(a_regression_that_spares_the_fastest_instances_is_caught)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
