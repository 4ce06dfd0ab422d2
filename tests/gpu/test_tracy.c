/* Tracy's three GPU headers on real drivers, with Vulkan's validation layers. */
#include "checks.h"
#include "support_sql.h"
#include "tracy_forms.h"

#define SUBJECT(name) PROGRAMS "gpu_tracy_" name

static const char table[] = SUBJECT("vulkan_table");

/* The program cannot tell how sure its calibration was, so this allows for a loaded machine. */
static void assert_between_issue_and_completion(void) {
    assert_rows("select count(*) from gpu_zones where start_ns < issued_ns - 2e8 or end_ns > 2e8 + "
                "(select min(time_ns) from messages where time_ns > issued_ns)",
                "0 ");
}

static void assert_every_form(const char *source, const char *others, long long other_count) {
    assert_zones(10 + other_count, 0);
    assert_rows("select name, depth, count(*) from gpu_zones group by name, depth order by name in "
                "('made', 'named', 'plain') desc, name",
                format("made,0,2 named,0,4 plain,0,4 %s", others));
    assert_string_equal(SQL("select distinct file like '%%%s' and line > 0 from gpu_zones", source),
                        "1 ");
    assert_rows("select name, api from gpu_contexts", format("under test,%s ", gpu_api));
    assert_between_issue_and_completion();
}

static void every_vulkan_context_records_every_form(void **state) {
    (void)state;
    static const char *const kinds[] = {"plain", "calibrated", "host"};
    gpu_api = "Vulkan";
    for (size_t i = 0; i < 2 * TL_COUNT(kinds); i++) {
        record_quietly(WORDS(i % 2 ? table : SUBJECT("vulkan"), kinds[i / 2]));
        assert_every_form("tracy_vulkan.cpp", "inner,1,2 outer,0,1 ", 3);
    }
}

static void vulkan_queries_are_used_again(void **state) {
    (void)state;
    static const char *const runs[][2] = {
        {"plain", "rounds"}, {"calibrated", "host_reset"}, {"host", "rounds"}};
    for (size_t i = 0; i < TL_COUNT(runs); i++) {
        record_quietly(WORDS(table, runs[i][0], runs[i][1]));
        assert_families(TRACY_ROUNDS);
        /* Old results would be seen twice. */
        assert_rows("select count(distinct start_ns) from gpu_zones where depth = 0",
                    format("%d ", TRACY_ROUNDS));
        assert_between_issue_and_completion();
    }
}

/* The pool holds 8 zones, and 3 of them wait for their reset throughout. */
static void a_query_waits_until_its_reset_has_run(void **state) {
    (void)state;
    record_quietly(WORDS(table, "plain", "late_reset"));
    assert_zones(11, 4);
}

static void a_context_that_fails_says_so(void **state) {
    (void)state;
    record_quietly(WORDS(table, "plain", "refused"));
    assert_zones(0, 0);
    assert_rows("select count(*) from facts where value like 'A Vulkan context could not%'", "1 ");
}

static void opengl_records_every_form(void **state) {
    (void)state;
    gpu_api = "OpenGL";
    for (int is_embedded = 0; is_embedded < 2; is_embedded++) {
        record_quietly(WORDS(SUBJECT("opengl"), is_embedded ? "es" : NULL));
        assert_every_form("tracy_opengl.cpp", "inner,1,2 outer,0,1 ", 3);
    }
}

static void an_opencl_zone_is_its_commands_run(void **state) {
    (void)state;
    gpu_api = "OpenCL";
    const long long ran_ns = printed(record_quietly(WORDS(SUBJECT("opencl"))), "ran");
    assert_every_form("tracy_opencl.cpp", "last,0,1 ", 1);
    assert_int_equal(number(named(GPU_STATS(), "last"), "total_ns"), ran_ns);
}

static void an_opencl_zone_may_have_no_command_or_an_older_one(void **state) {
    (void)state;
    record_quietly(WORDS(SUBJECT("opencl"), "mistakes"));
    assert_zones(1, 1);
    assert_rows("select calibrations from gpu_contexts", "1 ");
}

static void the_programs_run_while_nothing_records(void **state) {
    (void)state;
    mode = IDLE;
    record_quietly(WORDS(table, "plain", "rounds"));
    record_quietly(WORDS(SUBJECT("opengl")));
    record_quietly(WORDS(SUBJECT("opencl")));
}

int main(void) {
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation", 1);
    const struct CMUnitTest tests[] = {
        GPU_TEST(every_vulkan_context_records_every_form),
        GPU_TEST(vulkan_queries_are_used_again),
        GPU_TEST(a_query_waits_until_its_reset_has_run),
        GPU_TEST(a_context_that_fails_says_so),
        GPU_TEST(opengl_records_every_form),
        GPU_TEST(an_opencl_zone_is_its_commands_run),
        GPU_TEST(an_opencl_zone_may_have_no_command_or_an_older_one),
        GPU_TEST(the_programs_run_while_nothing_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
