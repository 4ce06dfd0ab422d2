/* `tickline sql`: its output, what it refuses, and its manual. */
#include "support_sql.h"

#include "query/sql.h"

#define QUERY(...) RUN(TICKLINE, "sql", TRACE, __VA_ARGS__)
#define OUTPUT(...) assert_exit(QUERY(__VA_ARGS__), 0)->output

static void write_two_zones(void) {
    trace_start();
    tl_track *main = trace_thread(70, "main");
    put_begin(main, 1000, site_at("=\"load\",\x1b", 1));
    put_begin(main, 2000, site_at("parse", 2));
    put_end(main, 1236567);
    put_end(main, 2001000);
    trace_finish(3000000);
}

static void rows_are_printed_in_each_style(void **state) {
    (void)state;
    write_two_zones();
    const char *query = "SELECT name, duration_ns, -depth AS \"a \"\"b\"\",\", text FROM zones";
    assert_string_equal(OUTPUT(query), "name          duration_ns  a \"b\",  text\n"
                                       "parse             1234567      -1     -\n"
                                       "=\"load\",\\x1b      2000000       0     -\n");
    assert_string_equal(OUTPUT(query, "--csv"), "name,duration_ns,\"a \"\"b\"\",\",text\n"
                                                "parse,1234567,-1,\n"
                                                "\"'=\"\"load\"\",\x1b\",2000000,0,\n");
    query = "SELECT z.name, t.name, 0.1 AS \"\"\"\", x'00ff' AS b, NULL AS n, 1e999 AS i"
            " FROM zones z, threads t LIMIT 1";
    assert_string_equal(
        OUTPUT(query, "--json"),
        "[\n{\"name\":\"parse\",\"name_2\":\"main\",\"\\\"\":0.1,\"b\":\"00ff\",\"n\":null,"
        "\"i\":\"Infinity\"}\n]\n");
    assert_string_equal(OUTPUT("SELECT text FROM messages", "--json"), "[]\n");
    assert_string_equal(OUTPUT("SELECT text FROM messages; -- none"), "text\n");
    assert_string_equal(OUTPUT("SELECT channel FROM zones LIMIT 1"), "channel\n''\n");

    query = "SELECT * FROM zones, zones b LIMIT 1";
    assert_int_equal(count_lines(OUTPUT(query)), 34);
    assert_int_equal(json_object_size(json_array_get(parse_json(OUTPUT(query, "--json")), 0)), 34);

    process *piped = start(WORDS(TICKLINE, "sql", TRACE, "-", "--csv"));
    query = "-- the count\nSELECT count(*)\nFROM zones;\n";
    assert_int_equal(write(piped->input, query, strlen(query)), strlen(query));
    close(piped->input);
    piped->input = -1;
    assert_string_equal(assert_exit(finish(piped), 0)->output, "count(*)\n2\n");
}

static void functions_work_on_durations(void **state) {
    (void)state;
    write_two_zones();
    assert_rows("SELECT format_ns(duration_ns), format_ns(-1500.2), format_ns(NULL) FROM zones"
                " LIMIT 1",
                "1.23 ms,-1.50 us,NULL ");
    assert_rows("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)"
                " SELECT abs(percentile_ns(i, 99) - 99000) < 990, percentile_ns(NULL, 50) FROM n",
                "1,NULL ");
    assert_rows("SELECT sum(value) FROM json_each('[1, 2]')", "3 ");
}

static void a_bad_query_gets_its_message_and_no_output(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"SELEC 1", "near \"SELEC\": syntax error"},
        {"SELECT * FROM zone", "no such table: zone; tickline sql --tables"},
        {"SELECT \"nam\" FROM zones", "no such column: nam"},
        {"SELECT abs(-9223372036854775807 - 1)", "integer overflow"},
        {"SELECT percentile_ns(duration_ns, 0.5) FROM zones", "percentile_ns takes whole numbers"},
        {"SELECT zeroblob(1e9)", "too big"},
        {"SELECT 1; SELECT 2", "one statement at a time"},
        {"SELECT * FROM zones WHERE name = ?", "has a parameter"},
        {" /* */ ", "the query is empty"}};
    write_two_zones();
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        process *run = assert_exit(QUERY(cases[i][0], "--json"), 2);
        assert_contains(run->errors, cases[i][1]);
        assert_string_equal(run->output, "");
    }
    assert_contains(assert_exit(QUERY("--json"), 2)->errors, "one query");
    assert_contains(assert_exit(QUERY("SELECT 1", "--json", "--csv"), 2)->errors, "choose one");
    assert_contains(assert_exit(RUN(TICKLINE, "sql", "none.tick", "SELECT 1"), 2)->errors,
                    "cannot open none.tick");
}

static void a_query_can_only_read(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"ATTACH 'made.db' AS other", "not authorized"},
        {"VACUUM INTO 'made.db'", "not authorized"},
        {"SELECT 1; ATTACH 'made.db' AS other", "one statement"},
        {"SELECT load_extension('./made.db')", "not authorized to use function"},
        {"CREATE TEMP TABLE t (a)", "not authorized"},
        {"CREATE VIEW v AS SELECT 1", "not authorized"},
        {"DROP TABLE zones", "not authorized"},
        {"DELETE FROM zones", "may not be modified"},
        {"UPDATE sqlite_master SET name = 'x'", "may not be modified"},
        {"PRAGMA query_only = OFF", "not authorized"},
        {"PRAGMA temp_store_directory = '.'", "not authorized"},
        {"SELECT readfile('t.tick')", "no such function"}};
    write_two_zones();
    tl_text before = read_file(TRACE);
    for (size_t i = 0; i < TL_COUNT(cases); i++)
        assert_contains(assert_exit(QUERY(cases[i][0]), 2)->errors, cases[i][1]);
    assert_int_equal(access("made.db", F_OK), -1);
    assert_true(tl_text_equal(read_file(TRACE), before));
    assert_contains(OUTPUT("PRAGMA table_info(zones)"), "duration_ns");
}

static void memory_is_bounded(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("a sanitizer holds freed memory");
    write_two_zones();
    const char *rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n"
                       " WHERE i < 1500) SELECT";
    process *sorted = assert_exit(
        QUERY(format("%s count(*), max(length(t)) FROM (SELECT i || zeroblob(1e5) AS t FROM n"
                     " GROUP BY -i, t)",
                     rows)),
        0);
    assert_contains(sorted->output, "1500");
    assert_true(sorted->peak_kib < 64 << 10);
    const char *wide = "max(zeroblob(3e7) || i)";
    for (int i = 0; i < 12; i++)
        wide = format("%s, max(zeroblob(3e7) || (i + %d))", wide, i);
    process *refused = assert_exit(QUERY(format("%s %s FROM n", rows, wide)), 2);
    assert_contains(refused->errors, "out of memory: a query may hold 256 MiB");
    assert_true(refused->peak_kib < 400 << 10);
}

static void the_tables_are_listed_and_in_the_manual(void **state) {
    (void)state;
    const char *manual = read_file(MANUAL).data;
    const char *listed = assert_exit(RUN(TICKLINE, "sql", "--tables"), 0)->output;
    size_t count = 0;
    const tl_sql_table *table;
    for (size_t place = 0; (table = tl_sql_table_at(place)); place++) {
        assert_in_range(table->columns->count, 1, TL_TABLE_COLUMN_LIMIT);
        const char *columns = "";
        for (size_t i = 0; i < table->columns->count; i++, count++)
            columns = format("%s%s%s", columns, i ? ", " : "", table->columns->items[i].name);
        assert_contains(manual,
                        format("| `%s` | %s | `%s` |", table->name, table->purpose, columns));
        assert_contains(listed, format("%s: %s\n    %.12s", table->name, table->purpose, columns));
    }
    assert_int_equal(json_array_size(REPORT("sql", "--tables", "--json")), count);
}

/* Whether two of the demo's threads meet at a lock is chance, so those waits are counted. */
static void the_manuals_queries_run_on_the_demo(void **state) {
    (void)state;
    assert_exit(RUN(TICKLINE, "run", "-o", TRACE, "--", GAME, "20"), 0);
    size_t waits = json_array_size(REPORT("locks", TRACE, "--waits", "--json")), count = 0;
    for (const char *at = read_file(MANUAL).data; (at = strstr(at, "```sql\n")); count++) {
        at += strlen("```sql\n");
        const char *query = format("%.*s", (int)(strstr(at, "```") - at), at);
        json_t *rows = REPORT("sql", TRACE, query, "--json");
        size_t counted = 0;
        for (size_t i = 0; strstr(query, "lock_waits") && i < json_array_size(rows); i++)
            counted += (size_t)number(json_array_get(rows, i), "waits");
        if (strstr(query, "lock_waits") ? counted != waits : !json_array_size(rows))
            fail_msg("wrong rows from %s", query);
    }
    assert_int_equal(count, 10);

    const char *sums = "name,count,total_ns,self_ns,max_ns";
    const char *summed =
        "SELECT name, count(*) AS count, sum(duration_ns) AS total_ns, sum(self_ns)"
        " AS self_ns, max(duration_ns) AS max_ns FROM zones GROUP BY name, file,"
        " line ORDER BY total_ns DESC, name";
    assert_string_equal(rows_of(REPORT("sql", TRACE, summed, "--json"), sums),
                        rows_of(STATS(), sums));
    assert_true(json_equal(REPORT("sql", TRACE, "SELECT * FROM stats", "--json"), STATS()));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(rows_are_printed_in_each_style),
        TEST(functions_work_on_durations),
        TEST(a_bad_query_gets_its_message_and_no_output),
        TEST(a_query_can_only_read),
        TEST(memory_is_bounded),
        TEST(the_tables_are_listed_and_in_the_manual),
        TEST(the_manuals_queries_run_on_the_demo),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
