/* What the routes say of several processes, and their `process` parameter. */
#include "support_http.h"
#include "support_writer.h"

/* Pid 10 on two hosts, and a child of the second that is listed before it. */
static viewer *view_three(void) {
    trace_start();
    trace_fact(TL_FACT_HOST, "alpha");
    tl_track *first = trace_thread(10, "main");
    tl_track *child_whole = trace_process(11, "child"), *child = trace_thread(11, "main");
    trace_fact(TL_FACT_HOST, "beta");
    trace_fact(TL_FACT_PARENT, "10");
    trace_fact(TL_FACT_ARGUMENT, "child");
    trace_fact(TL_FACT_ARGUMENT, format("%0193d\xc3\xa9", 0));
    (void)trace_process(10, "parent");
    trace_fact(TL_FACT_HOST, "beta");
    tl_track *const threads[] = {first, child, trace_thread(10, "main")};
    for (uint32_t i = 0; i < TL_COUNT(threads); i++) {
        put_begin(threads[i], 100 + 100 * i, site_at(format("work %u", i + 1), 1));
        PUT(threads[i], 110 + 100 * i, FREE, site_at("", 11 + i), .value = 0x10);
        PUT(threads[i], 110 + 100 * i, MESSAGE, site_at("", 2),
            .text = tl_text_of(format("from %u", i + 1)));
        put_end(threads[i], 150 + 100 * i);
    }
    PUT(child, 5000, LOCK_RELEASED, site_at("", 20), .value = 0x20);
    PUT(child_whole, 6000, EXITED, (tl_site){0}, .value = 0);
    trace_finish(10000);
    viewer *server = VIEW(TRACE);
    await_state(server, "indexing", false);
    return server;
}

static const char *rows(const json_t *answer, const char *keys) {
    return rows_of(json_object_get(answer, "rows"), keys);
}

static void the_layout_has_each_ones_parent_and_life(void **state) {
    (void)state;
    viewer *server = view_three();
    json_t *layout = GET(server, "/api/layout"), *processes = json_object_get(layout, "processes");
    assert_string_equal(rows_of(processes, "id,pid,host,parent,first_ns,last_ns"),
                        "1,10,alpha,0,100,150 2,11,beta,3,200,5000 3,10,beta,0,300,350 ");
    assert_int_equal(number(named(processes, "child"), "exited_ns"), 6000);
    assert_null(json_object_get(named(processes, "parent"), "exited_ns"));
    assert_string_equal(string(named(processes, "child"), "command"), format("child %0193d...", 0));
    const char *tracks = rows_of(json_object_get(layout, "tracks"), "kind,process,thread");
    assert_contains(tracks, "problems,2,2 ");
    assert_contains(tracks, "problems,3,3 ");
    stop_viewer(server);
}

static void routes_tell_equal_pids_apart(void **state) {
    (void)state;
    viewer *server = view_three();
    for (int id = 1; id <= 3; id += 2) {
        const char *work = format("work %d ", id);
        assert_string_equal(rows(GET(server, "/api/stats?process=%d", id), "name"), work);
        assert_string_equal(rows(GET(server, "/api/find/zones?process=%d", id), "name"), work);
        assert_string_equal(
            rows_of(json_object_get(GET(server, "/api/flame?process=%d", id), "sites"), "name"),
            work);
        assert_string_equal(rows(GET(server, "/api/messages?process=%d", id), "text"),
                            format("from %d ", id));
        assert_string_equal(rows(GET(server, "/api/problems?process=%d", id), "line"),
                            format("1%d ", id));
        assert_string_equal(rows(GET(server, "/api/threads?process=%d", id), "layout_thread"),
                            format("%d ", id));
    }
    assert_int_equal(number(GET(server, "/api/stats"), "count"), 3);
    assert_contains(REFUSAL(server, 404, "/api/find?process=4"), "no process 4");
    assert_contains(REFUSAL(server, 400, "/api/locks?process=x"), "process");
    stop_viewer(server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_layout_has_each_ones_parent_and_life),
        TEST(routes_tell_equal_pids_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
