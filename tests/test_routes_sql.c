/* The routes of docs/sql.md, on a real server. */
#include "support_http.h"
#include "support_servant.h"
#include "support_writer.h"

#include <ctype.h>

#define COUNTING "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "

static const char *target_of(const char *query) {
    const char *target = "/api/sql?query=";
    for (; *query; query++)
        target = format(isalnum(*query) ? "%s%c" : "%s%%%02X", target, (uint8_t)*query);
    return target;
}

static const char *ask(const viewer *server, const char *query, const char *more) {
    return keep(json_dumps(GET(server, "%s%s", target_of(query), more), JSON_COMPACT));
}

static viewer *view_messages(void) {
    trace_start();
    tl_track *main = trace_thread(70, "main");
    for (uint64_t i = 0; i < 30000; i++)
        PUT(main, i, MESSAGE, site_at("", 1), .text = tl_text_of("<b>\xff"));
    trace_finish(TL_SECOND);
    return VIEW(TRACE);
}

static void rows_come_as_arrays_up_to_a_limit(void **state) {
    (void)state;
    viewer *server = view_messages();
    assert_string_equal(ask(server,
                            "SELECT text, time_ns, zone, 1 << 60 AS big, 0.5 AS r FROM messages",
                            "&limit=1"),
                        "{\"columns\":[\"text\",\"time_ns\",\"zone\",\"big\",\"r\"],"
                        "\"rows\":[[\"<b>\xef\xbf\xbd\",0,null,\"1152921504606846976\",0.5]],"
                        "\"more\":true,\"text_cut\":false}");
    assert_contains(ask(server, "SELECT 1", "&limit=1"), "\"more\":false");
    json_t *endless = GET(server, "%s", target_of(COUNTING "SELECT i FROM n"));
    assert_int_equal(json_array_size(json_object_get(endless, "rows")), 1000);
    assert_contains(ask(server, "SELECT printf('%.4095c', 'a') || '\xc3\xa9' AS t", ""),
                    "aa\"]],\"more\":false,\"text_cut\":true");

    json_t *zones = named(json_object_get(GET(server, "/api/sql/tables"), "tables"), "zones");
    assert_string_equal(json_string_value(json_array_get(json_object_get(zones, "columns"), 1)),
                        "name");

    assert_string_equal(REFUSAL(server, 400, "%s", target_of("SELECT * FROM x")),
                        "no such table: x");
    assert_contains(REFUSAL(server, 400, "%s", target_of("ATTACH 'made.db' AS a")),
                    "not authorized");
    assert_int_equal(access("made.db", F_OK), -1);
    assert_contains(REFUSAL(server, 400, "/api/sql"), "query is missing");
    assert_contains(REFUSAL(server, 400, "%s&limit=10001", target_of("SELECT 1")), "limit");
    stop_viewer(server);
}

static bool is_running(const viewer *server) {
    return !json_is_null(json_object_get(GET(server, "/api/progress?job=7"), "progress"));
}

/* The second has an analysis waiting to hand over its rows. */
static void an_endless_query_stops_when_its_client_goes(void **state) {
    (void)state;
    static const char *const queries[] = {COUNTING "SELECT count(*) FROM n",
                                          COUNTING "SELECT max(text) FROM messages CROSS JOIN n"};
    viewer *server = view_messages();
    for (size_t i = 0; i < TL_COUNT(queries); i++) {
        int connection = http_connect(server);
        http_send(connection, format("GET %s&job=7&token=%s HTTP/1.1\r\nHost: localhost\r\n\r\n",
                                     target_of(queries[i]), server->token));
        AWAIT(is_running(server));
        sleep_ms(100);
        close(connection);
        AWAIT(!is_running(server));
    }
    assert_contains(ask(server, "SELECT count(*) FROM messages", ""), "[[30000]]");
    assert_true(json_is_false(json_object_get(GET(server, "/api/state"), "damaged")));
    stop_viewer(server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(rows_come_as_arrays_up_to_a_limit),
        TEST(an_endless_query_stops_when_its_client_goes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
