/* Samples, states, cores, crashes and call stacks, as the viewer's routes give them. */
#include "support_http.h"
#include "support_schedule.h"

static json_t *tracks_of(const viewer *server, const char *kind) {
    json_t *tracks = json_object_get(GET(server, "/api/layout"), "tracks");
    for (size_t i = json_array_size(tracks); i--;)
        if (strcmp(string(json_array_get(tracks, i), "kind"), kind) != 0)
            json_array_remove(tracks, i);
    return tracks;
}

static long long id_of(const viewer *server, const char *kind, size_t place) {
    return number(json_array_get(tracks_of(server, kind), place), "id");
}

static const char *stack_at(const viewer *server, const char *kind, long long time_ns) {
    json_t *item = GET(server, "/api/item?track=%lld&pick=before&time_ns=%lld",
                       id_of(server, kind, 0), time_ns + 1);
    return rows_of(json_object_get(json_object_get(item, "label"), "stack"), "function");
}

static viewer *view_indexed(void) {
    viewer *server = VIEW(TRACE);
    (void)await_state(server, "indexing", false);
    return server;
}

static void tracks_and_zones_have_the_kernels_records(void **state) {
    (void)state;
    trace_start();
    write_scheduled();
    viewer *server = view_indexed();
    assert_string_equal(rows_of(tracks_of(server, "core"), "cpu,package,core"),
                        "0,0,1 3,0,0 1,0,0 2,0,1 ");
    assert_string_equal(rows_of(tracks_of(server, "samples"), "thread,counter,depths"),
                        "2,time,3 ");
    assert_string_equal(stack_at(server, "samples", 24000000), "hash mix pack work ");
    assert_string_equal(stack_at(server, "marks", 40000000), "<b>warn</b> main ");
    assert_string_equal(stack_at(server, "marks", 43000000), "save main ");
    assert_string_equal(stack_at(server, "crashes", 98000000), "poke main ");
    json_t *tile =
        GET(server, "/api/items?shift=20&index=0&tracks=%lld", id_of(server, "samples", 0));
    assert_string_equal(rows_of(json_object_get(tile, "labels"), "name,has_stack,path"),
                        "hash,true,[0, 1, 2] flush,true,[0, 3] ");
    assert_string_equal(keep(json_dumps(json_object_get(tile, "functions"), 0)),
                        "[\"work\", \"pack\", \"hash\", \"flush\"]");

    tile = GET(server, "/api/items?shift=4&index=6000&tracks=%lld", id_of(server, "samples", 0));
    assert_string_equal(rows_of(json_object_get(tile, "labels"), "name"), "hash flush ");

    /* At every zoom, the cells of a state add up to its time. */
    for (int shift = 19; shift < 30; shift += 5) {
        tile = GET(server, "/api/items?shift=%d&index=0&tracks=%lld", shift,
                   id_of(server, "states", 1));
        const json_t *running = json_array_get(json_object_get(tile, "rows"), 0),
                     *cells = json_object_get(running, "cells");
        long long busy_ns = 0;
        for (size_t i = 1; i < json_array_size(cells); i += 9)
            busy_ns += json_integer_value(json_array_get(cells, i));
        assert_int_equal(number(running, "lane"), TL_STATE_RUNNING);
        assert_int_equal(busy_ns, 51000000);
    }

    json_t *spent = GET(server, "/api/schedule?thread=2&start_ns=50000000&duration_ns=50000000");
    assert_int_equal(number(spent, "on_cpu_ns"), 10000000);
    assert_int_equal(number(spent, "unknown_ns"), 10000000);
    assert_contains(REFUSAL(server, 400, "/api/schedule?thread=2&start_ns=0"), "duration_ns");
    const char *keys = "name,on_cpu_ns,preempted_ns,blocked_ns,unknown_ns,cores";
    assert_string_equal(rows_of(json_object_get(GET(server, "/api/find/zones"), "rows"), keys),
                        rows_of(REPORT("find", TRACE, "--json"), keys));
    assert_string_equal(rows_of(json_object_get(GET(server, "/api/stats?cpu=1"), "rows"), keys),
                        rows_of(REPORT("stats", TRACE, "--cpu", "--json"), keys));
    json_t *zone = GET(server, "/api/zone?thread=1&depth=0&start_ns=10000000");
    assert_string_equal(rows_of(json_object_get(zone, "stack"), "line"), "3 1 20 0 40 ");
    stop_viewer(server);
}

static void processes_share_the_cores_of_their_host(void **state) {
    (void)state;
    trace_start();
    PUT_STATE(trace_thread(10, "nameless"), 10, RUNNING, 1);
    const char *const hosts[] = {"alpha", "beta", "alpha"};
    for (uint32_t i = 0; i < TL_COUNT(hosts); i++) {
        tl_track *own = trace_process(20 + i, "server");
        trace_fact(TL_FACT_HOST, hosts[i]);
        trace_fact(TL_FACT_TOPOLOGY, i == 1 ? "- 1:7" : "0:0 0:3");
        put_state(own, trace_thread(20 + i, "main"), 20 + i, TL_STATE_RUNNING, 1);
    }
    trace_finish(100);
    viewer *server = view_indexed();
    assert_string_equal(rows_of(tracks_of(server, "core"), "process,cpu,package,core"),
                        "1,1,0,3 3,1,1,7 ");
    stop_viewer(server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(tracks_and_zones_have_the_kernels_records),
        TEST(processes_share_the_cores_of_their_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
