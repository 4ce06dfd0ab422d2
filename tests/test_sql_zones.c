/* The tables of zones against random traces whose every zone is known; and that limits and joins
 * change how much is read, but never the answer. */
#include "support_sql.h"
#include "support_zones.h"

#include "base/text.h"

#include <inttypes.h>

#ifdef SANITIZED
#define ROUNDS UINT64_C(1)
#else
#define ROUNDS UINT64_C(4)
#endif

static int compare_rows(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Of `given`, the words that start with "=", or else the others. */
static const char *pick_given(const char *given, bool text) {
    const char *picked = "";
    for (size_t size; *given; given += size + 1) {
        size = strcspn(given, " ");
        if ((*given == '=') == text)
            picked = format("%s%s%.*s", picked, *picked ? ";" : "", (int)size - text, given + text);
    }
    return *picked ? picked : "-";
}

static const char *row_of(const known_trace *known, const known_zone *zone) {
    static const char *const states[] = {"finished", "unfinished", "end_lost"};
    const known_zone *parent = zone->parent == NO_PARENT ? NULL : &known->zones[zone->parent];
    const tl_place *at = &zone->place;
    return format(
        "%s|%u|%u|%" PRIu64 "|%" PRIu64 "|%s|%s|%s|%s|%s", known_site(zone->site).name.data,
        at->thread, at->depth, at->start_ns, at->duration_ns,
        zone->fate ? "-" : format("%" PRIu64, at->duration_ns - zone->child_ns), states[zone->fate],
        parent ? format("%s@%" PRIu64, known_site(parent->site).name.data, parent->place.start_ns)
               : "-",
        pick_given(zone->given, true), pick_given(zone->given, false));
}

static void check_limits(const known_trace *known) {
    uint64_t from_ns, to_ns;
    random_range(known, &from_ns, &to_ns);
    to_ns = tl_min(to_ns, INT64_MAX);
    const known_zone *model = &known->zones[random_below(known->count)];
    const char *name = random_below(2) ? NULL : known_site(model->site).name.data;
    uint32_t thread = random_below(2) ? 0 : model->place.thread;
    uint64_t least_ns = random_below(3) ? 0 : model->place.duration_ns;

    const char **rows = keep(calloc(known->count, sizeof *rows));
    size_t count = 0;
    for (const known_zone *zone = known->zones; zone < known->zones + known->count; zone++)
        if (!zone->is_open && zone->place.start_ns >= from_ns && zone->place.start_ns < to_ns &&
            (!name || strcmp(name, known_site(zone->site).name.data) == 0) &&
            (!thread || zone->place.thread == thread) && zone->place.duration_ns >= least_ns)
            rows[count++] = row_of(known, zone);
    qsort(rows, count, sizeof *rows, compare_rows);
    tl_buffer expected = tl_buffer_make(&tl_heap);
    for (size_t i = 0; i < count; i++)
        tl_text_format(&expected, "%s ", rows[i]);
    tl_buffer_add_byte(&expected, '\0');

    const char *limits = format(
        "start_ns >= %" PRIu64 " AND start_ns < %" PRIu64 " AND duration_ns >= %" PRIu64 "%s%s",
        from_ns, to_ns, least_ns, name ? format(" AND name = '%s'", name) : "",
        thread ? format(" AND thread_id = %u", thread) : "");
    assert_string_equal(
        SQL("SELECT printf('%%s|%%d|%%d|%%d|%%d|%%s|%%s|%%s|%%s|%%s', name, thread_id, depth,"
            " start_ns, duration_ns, ifnull(self_ns, '-'), state,"
            " ifnull(parent || '@' || parent_start_ns, '-'), ifnull(replace(text, char(10), ';'),"
            " '-'), (SELECT ifnull(group_concat(key || '=' || value, ';'), '-') FROM arguments"
            " WHERE zone_id = z.id)) FROM (SELECT *, 'finished' AS state FROM zones WHERE %s"
            " UNION ALL SELECT * FROM unfinished_zones WHERE %s) z ORDER BY 1",
            limits, limits),
        keep(expected.data));
}

static void zones_have_their_times_parents_text_and_arguments(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 10 * ROUNDS; seed++) {
        random_state = seed;
        known_trace known;
        make_known_trace(&known);
        for (int i = 0; i < 4; i++)
            check_limits(&known);
        tl_trace_close(&known.trace);
    }
}

static void limits_and_joins_do_not_change_the_answer(void **state) {
    (void)state;
    static const char *const queries[] = {
        "SELECT * FROM zones WHERE name = 'beta' OR thread_id = 2 OR start_ns < 500",
        "SELECT * FROM zones WHERE start_ns BETWEEN 100 AND 900 OR start_ns BETWEEN 500 AND 9000",
        "SELECT * FROM zones WHERE name IN ('rare', 'gamma', NULL) AND thread_id IN (1, 3)",
        "SELECT * FROM zones WHERE name LIKE 'ALPHA%' AND name GLOB '*bet'",
        "SELECT * FROM zones WHERE name = 'ALPHA' COLLATE NOCASE",
        "SELECT * FROM zones WHERE name COLLATE NOCASE IN ('ALPHA', 'RARE')",
        "SELECT * FROM zones WHERE thread_id IN ('1', 2.0) AND start_ns > '100'",
        "SELECT * FROM zones WHERE start_ns > 99.5 AND start_ns <= 5e3 AND start_ns < 1e300",
        "SELECT * FROM zones WHERE start_ns > -5 AND start_ns < 'text' AND duration_ns < 4",
        "SELECT * FROM arguments WHERE start_ns > 3000 AND thread_id = 2",
        "SELECT * FROM arguments WHERE zone = 'beta' AND start_ns BETWEEN 500 AND 9000",
        "SELECT * FROM arguments a JOIN zones z ON z.id = a.zone_id",
        "SELECT * FROM zones z LEFT JOIN arguments a ON a.zone_id = z.id AND a.key = 'size'",
#if SQLITE_VERSION_NUMBER >= 3040000
        /* 3.37 drops these collations, as the manual says, and has no RIGHT JOIN. */
        "SELECT * FROM zones WHERE name IN (SELECT 'beta  ' COLLATE RTRIM)",
        "SELECT * FROM zones WHERE name = 'ALPHA' COLLATE NOCASE OR name = 'BETA' COLLATE NOCASE",
        "SELECT * FROM zones z RIGHT JOIN arguments a ON a.zone_id = z.id AND z.name = 'beta'",
#endif
        "SELECT * FROM zones WHERE id IN (SELECT zone_id FROM arguments WHERE value = 'a.png')",
        "SELECT * FROM threads t CROSS JOIN zones z ON z.thread_id = t.id",
        "SELECT * FROM zones z CROSS JOIN threads t ON z.thread_id = t.id",
        ("SELECT c.id, p.id, p.text FROM zones c JOIN zones p ON p.thread_id = c.thread_id"
         " AND p.depth = c.depth - 1 AND p.start_ns = c.parent_start_ns"),
        ("SELECT a.id, b.id, b.text FROM zones a JOIN zones b ON b.start_ns > a.start_ns"
         " AND b.start_ns < a.end_ns AND b.thread_id = a.thread_id AND b.name IN ('rare', a.name)"),
        "SELECT * FROM zones WHERE start_ns <= 6000 AND end_ns > 6000",
        ("SELECT a.id, b.id FROM zones a JOIN zones b"
         " ON b.start_ns >= a.start_ns AND b.end_ns < a.end_ns"),
        ("SELECT a.id, b.id, b.text FROM zones a LEFT JOIN zones b ON b.start_ns <= a.start_ns"
         " AND b.end_ns >= a.start_ns AND b.thread_id = a.thread_id"),
        "SELECT id FROM zones a WHERE EXISTS (SELECT 1 FROM arguments WHERE start_ns = a.start_ns)",
        "SELECT id, (SELECT count(*) FROM zones b WHERE b.duration_ns = a.self_ns) FROM zones a"
    };
    size_t rows[TL_COUNT(queries)] = {0};
    for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
        random_state = seed;
        known_trace known;
        make_known_trace(&known);
        tl_trace_close(&known.trace);
        for (size_t i = 0; i < TL_COUNT(queries); i++)
            rows[i] += assert_same_as_on_copies(WORDS("zones", "arguments", "threads"), queries[i]);
    }
    for (size_t i = 0; i < TL_COUNT(queries); i++)
        if (!rows[i])
            fail_msg("no rows: %s", queries[i]);
    assert_rows("SELECT 1 FROM zones WHERE id IN (-1, 0, 1 << 62, 'x') OR start_ns = NULL", "");
}

enum { TICKS = 40000, TICK_NS = 1000 };

/* "main" lasts throughout. Inside it is a "tick" each microsecond, with an argument and a plot
 * value. "other" has one long zone, and only it has "rare" ones, near the end. Returns the file's
 * size. */
static uint64_t write_ticks(void) {
    trace_start();
    trace_small_blocks(1000, 10000);
    random_state = 1;
    tl_track *main = trace_thread(10, "main"), *other = trace_thread(11, "other");
    put_begin(main, 0, site_at("main", 1));
    PUT(main, 0, ZONE_TEXT, site_at("", 1), .text = tl_text_of("all"));
    for (uint64_t i = 0; i < TICKS; i++) {
        put_begin(main, i * TICK_NS, site_at("tick", 2));
        PUT(main, i * TICK_NS, ZONE_INT, site_at("number", 3), .value = i, .extra = 1);
        PUT(main, i * TICK_NS, PLOT_INT, site_at("noise", 4), .value = random_below(UINT64_MAX));
        put_end(main, i * TICK_NS + 1 + random_below(900));
        if (i % 100 == 0)
            PUT(main, i * TICK_NS + 950, FRAME, site_at("", 5), .value = 0);
        if (i == TICKS - 100) {
            put_begin(other, i * TICK_NS, site_at("rare", 6));
            put_end(other, i * TICK_NS + 5000);
        }
    }
    put_end(main, TICKS * TICK_NS);
    trace_finish(TICKS * TICK_NS);
    return read_file(TRACE).size;
}

static void limits_skip_most_of_the_file(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"count(*) FROM zones WHERE start_ns >= 20e6 AND start_ns < 20.1e6", "100 "},
        {"min(value) FROM arguments WHERE start_ns BETWEEN 20000000 AND 20100000", "20000 "},
        {"sum(value) FROM zones z JOIN arguments ON zone_id = id"
         " WHERE z.start_ns BETWEEN 20000000 AND 20001000",
         "40001 "},
        {"name, text FROM zones WHERE start_ns = 0 ORDER BY depth", "main,all tick,NULL "},
        {"duration_ns FROM zones WHERE name = 'rare'", "5000 "},
        {"duration_ns FROM zones WHERE name LIKE 'ra%'", "5000 "},
        {"name FROM zones WHERE thread_id = 2", "rare "},
        {"z.name FROM zones z JOIN threads t ON t.id = thread_id WHERE t.name = 'other'", "rare "},
        {"name FROM zones WHERE duration_ns > 1000 ORDER BY 1", "main rare "},
        {"name FROM zones WHERE start_ns <= 20e6 AND end_ns > 20e6 ORDER BY 1", "main tick "},
        {"count(*) FROM zones WHERE start_ns >= 20e6 AND end_ns <= 20.1e6", "100 "},
        {"name FROM zones WHERE end_ns = (SELECT end_ns FROM zones WHERE start_ns = 1e3)", "tick "},
        {"name FROM zones LIMIT 1", "tick "},
        {"count(*) FROM plots WHERE time_ns >= 20e6 AND time_ns < 20.1e6", "100 "}};
    uint64_t size = write_ticks();
    assert_rows("SELECT count(*) FROM zones", "40002 ");
    assert_true(sql_bytes_read() > size / 2);
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        assert_string_equal(SQL("SELECT %s", cases[i][0]), cases[i][1]);
        if (sql_bytes_read() > size / 6)
            fail_msg("%s read %" PRIu64 " of %" PRIu64, cases[i][0], sql_bytes_read(), size);
    }
}

/* Starting the inner table anew for each row would read the file thousands of times. */
static void joins_read_the_file_a_few_times(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"count(*) FROM zones z JOIN threads t ON t.id = z.thread_id", "40002 "},
        {"sum(value) FROM zones z CROSS JOIN arguments a ON a.zone_id = z.id", "799980000 "},
        {"count(z.name) FROM arguments a CROSS JOIN zones z ON a.zone_id = z.id", "40000 "},
        {"count(*) FROM frames f JOIN zones z ON z.start_ns >= f.start_ns AND z.start_ns < "
         "f.end_ns",
         "39901 "},
        {"count(*) FROM zones z CROSS JOIN plots p ON p.time_ns = z.start_ns", "40002 "},
        {"count(z.id) FROM plots p LEFT JOIN zones z ON p.time_ns BETWEEN z.start_ns AND z.end_ns",
         "80006 "},
        {"count(*) FROM arguments a JOIN arguments b ON a.value = b.value", "40000 "},
        {"sum((SELECT count(*) FROM frames f WHERE f.frame = a.value)) FROM arguments a", "399 "}};
    uint64_t size = write_ticks();
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        assert_string_equal(SQL("SELECT %s", cases[i][0]), cases[i][1]);
        if (sql_bytes_read() > size * 30)
            fail_msg("%s read %" PRIu64 " of %" PRIu64, cases[i][0], sql_bytes_read(), size);
    }
    assert_int_equal(assert_same_as_on_copies(WORDS("plots"),
                                              "SELECT * FROM plots WHERE time_ns BETWEEN 0 AND 9000"
                                              " OR time_ns BETWEEN 5000 AND 20000"
                                              " OR time_ns BETWEEN 30000000 AND 30001000"),
                     23);
}

static void a_damaged_file_gives_what_is_left(void **state) {
    (void)state;
    known_trace known;
    random_state = 4;
    make_known_trace(&known);
    tl_trace_close(&known.trace);
    tl_text whole = read_file(TRACE);
    size_t noticed = 0;
    for (int i = 0; i < 30; i++) {
        char *bytes = keep(memcpy(malloc(whole.size), whole.data, whole.size));
        for (int flips = 0; flips < 5; flips++)
            bytes[40 + random_below(whole.size - 40)] ^= 0x55;
        write_file(TRACE, (tl_text){bytes, whole.size});
        assert_rows("SELECT count(*) > 100 FROM (SELECT * FROM zones z LEFT JOIN arguments a"
                    " ON a.zone_id = z.id ORDER BY z.text, z.parent)",
                    "1 ");
        noticed += sql_met_damage;
    }
    assert_true(noticed > 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(zones_have_their_times_parents_text_and_arguments),
        TEST(limits_and_joins_do_not_change_the_answer),
        TEST(limits_skip_most_of_the_file),
        TEST(joins_read_the_file_a_few_times),
        TEST(a_damaged_file_gives_what_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
