/* The routes of docs/routes-hot.md. */
#include "support_hot.h"
#include "support_http.h"

static const char *member(const json_t *object, const char *name, const char *keys) {
    return rows_of(json_object_get(object, name), keys);
}

static void functions_and_flame_graphs_take_the_filters(void **state) {
    (void)state;
    trace_start();
    write_sampled_program();
    viewer *server = VIEW(TRACE);
    json_t *all = GET(server, "/api/hot");
    assert_true(json_equal(json_object_get(all, "rows"), REPORT("hot", TRACE, "--json")));
    assert_int_equal(number(all, "samples"), 100);
    assert_int_equal(number(all, "unnamed_samples"), 10);
    assert_int_equal(json_array_size(json_object_get(all, "counters")), 2);
    /* No answer that was kept may stand for another's. */
    static const char *const firsts[][2] = {{"zone=physics", "update,10 "},
                                            {"zone=draw", HOSTILE_NAME ",5 "},
                                            {"inlined=1", "clamp,40 "},
                                            {"thread=2", "[libbare.so],10 "},
                                            {"counter=cache_misses", HOSTILE_NAME ",1 "},
                                            {"to_ns=2000000&process=1", "update,2 "},
                                            {"search=MAIN", "main,0 "},
                                            {"sort=name&reverse=1", "update,60 "}};
    for (size_t i = 0; i < TL_COUNT(firsts); i++)
        assert_string_equal(
            member(GET(server, "/api/hot?limit=1&%s", firsts[i][0]), "rows", "name,self_samples"),
            firsts[i][1]);
    assert_contains(REFUSAL(server, 400, "/api/hot?counter=heat"), "no counter");
    assert_contains(REFUSAL(server, 400, "/api/hot/flame?from_ns=2&to_ns=1"), "later");

    json_t *flame = GET(server, "/api/hot/flame?thread=1");
    assert_string_equal(member(flame, "functions", "name,line"),
                        "main,20 update,12 " HOSTILE_NAME ",2500 ");
    assert_string_equal(member(flame, "nodes", "level,self_samples,total_samples"),
                        "0,0,90 1,0,90 2,60,90 3,30,30 ");
    flame = GET(server, "/api/hot/flame?bottom_up=1&limit=2");
    assert_string_equal(member(flame, "functions", "name"), "update ");
    assert_string_equal(member(flame, "nodes", "total_samples,folded_samples"), "100,40 60,60 ");
    stop_viewer(server);
}

static void source_and_code_come_from_the_trace_alone(void **state) {
    (void)state;
    trace_start();
    write_sampled_program();
    write_file("secret.c", tl_text_of("on the disk"));
    viewer *server = VIEW(TRACE);
    assert_contains(string(GET(server, "/api/source?file=src/game.c"), "text"),
                    "void update(void)");
    assert_true(json_is_null(json_object_get(GET(server, "/api/source?file=secret.c"), "text")));
    assert_string_equal(member(GET(server, "/api/hot/lines?file=src/game.c&zone=physics"), "lines",
                               "line,self_samples,total_samples,address"),
                        "11,0,10,0x1005 13,10,10,0x1010 20,0,20,0x1208 2500,10,10,0x1100 ");

    json_t *code = GET(server, "/api/hot/code?module=game&address=0x1005");
    assert_string_equal(string(code, "name"), "update");
    assert_string_equal(member(code, "rows", "total_samples"), "0 30 40 0 20 0 0 ");
    json_t *rows = json_object_get(code, "rows");
    assert_string_equal(member(json_array_get(rows, 2), "calls", "function,line"),
                        "clamp,3 update,12 ");
    assert_null(json_object_get(json_array_get(rows, 3), "calls"));
    assert_string_equal(string(GET(server, "/api/hot/code?module=game&address=0x100d"), "name"),
                        "update");
    assert_contains(string(GET(server, "/api/hot/code?module=game&address=0x1208"), "missing"),
                    "does not have");
    assert_contains(string(GET(server, "/api/hot/code?module=none&address=0x0"), "missing"),
                    "does not have");
    assert_contains(REFUSAL(server, 400, "/api/hot/code?module=game&address=12"), "like 0x");
    assert_contains(REFUSAL(server, 400, "/api/hot/lines"), "file is missing");
    stop_viewer(server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(functions_and_flame_graphs_take_the_filters),
        TEST(source_and_code_come_from_the_trace_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
