/* tickline merge: what survives it, and where in time it lands. */
#include "format/outline_read.h"
#include "model.h"
#include "support_writer.h"

#include <inttypes.h>
#include <sys/stat.h>

#ifdef SANITIZED
enum { ROUNDS = 4 };
#else
enum { ROUNDS = 30 };
#endif

#define MERGE(...) REPORT("merge", "-o", TRACE, "--json", __VA_ARGS__)
#define DAY (TL_SECOND * 24 * 3600)
#define WALL (20000 * DAY)

static void restamp(const char *path, uint64_t origin_ns, uint64_t wall_ns) {
    tl_text file = read_file(path);
    tl_file_header header;
    memcpy(&header, file.data, sizeof header);
    header.origin_ns = origin_ns;
    header.wall_ns = wall_ns;
    header.checksum = tl_checksum(&header, offsetof(tl_file_header, checksum));
    memcpy((char *)file.data, &header, sizeof header);
    write_file(path, file);
}

/* Checks every outline's word that no later block has anything earlier, and returns how many blocks
 * end before one that precedes them. */
static size_t check_order(const char *path, uint64_t *last_settled_ns) {
    tl_trace trace;
    tl_error error;
    assert_true(tl_trace_open(&trace, path, &error));
    tl_reader reader = tl_reader_make(&trace);
    uint64_t settled_ns = 0, last_ns = 0;
    size_t late = 0;
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace.spans); i++) {
        tl_reader_enter(&reader, &TL_ITEMS(tl_span, &trace.spans)[i]);
        for (tl_events_block block = {0}; tl_reader_next_events(&reader, 0, &block);) {
            tl_outline_head head;
            assert_true(tl_reader_load_outline(&reader, block.outline, TL_OUTLINE_HEAD, &head));
            assert_true(head.entered_ns >= settled_ns);
            settled_ns = tl_max(settled_ns, head.settled_ns);
            late += block.header.last_ns < last_ns;
            last_ns = tl_max(last_ns, block.header.last_ns);
        }
    }
    *last_settled_ns = tl_trace_since_start(&trace, settled_ns);
    assert_true(tl_reader_free(&reader));
    tl_trace_close(&trace);
    return late;
}

/* ---- Against the model ---- */

static void add_moved(tl_buffer *all, const tl_buffer *events, size_t input, uint64_t by_ns) {
    for (size_t i = 0; i < TL_LENGTH(model_event, events); i++) {
        model_event event = TL_ITEMS(model_event, events)[i];
        event.thread += input * MODEL_THREADS;
        event.start_ns += by_ns;
        if (event.kind == TL_RECORD_FIBER && event.value)
            event.value += input * MODEL_THREADS;
        tl_buffer_add(all, &event, sizeof event);
    }
}

static void is_the_union_of_its_inputs(void **state) {
    (void)state;
    random_state = 1;
    for (int round = 0; round < ROUNDS; round++) {
        const char *words[10] = {TICKLINE, "merge", "-o", TRACE, "--json"};
        tl_buffer expected = tl_buffer_make(&tl_heap);
        for (size_t i = 0, count = 1 + random_below(4); i < count; i++) {
            model made = model_save(words[5 + i] = format("%zu.tick", i), random_below(3000));
            uint64_t by_ns = i ? random_below(1ULL << random_below(46)) : 0;
            restamp(words[5 + i], MODEL_ORIGIN_NS, WALL + by_ns);
            add_moved(&expected, &made.events, i, by_ns);
            model_free(&made);
        }
        (void)report(words);
        model_reading found = model_read(TRACE);
        assert_true(found.complete);
        model_assert_same(&found.events, &expected);
        (void)check_order(TRACE, &(uint64_t){0});
    }
}

static void drop_if(tl_buffer *events, bool (*is_dropped)(const model_event *)) {
    model_event *all = TL_ITEMS(model_event, events);
    for (size_t i = 0; i < TL_LENGTH(model_event, events); i++)
        all[i].site = is_dropped(&all[i]) ? UINT64_MAX : all[i].site;
}

static bool is_not_whole(const model_event *event) {
    return event->fate || event->kind == TL_RECORD_FIBER;
}

/* Even the zones around a lost block keep their times and their children's. */
static void gives_what_a_damaged_input_has(void **state) {
    (void)state;
    random_state = 2;
    for (int round = 0; round < ROUNDS; round++) {
        model made = model_make(3000, 20 + random_below(100), SIZE_MAX, &tl_heap);
        size_t at = made.file.size / 4 + random_below(made.file.size / 2);
        if (round % 2)
            made.file.size = at;
        else
            memset(made.file.data + at, 0x55, 1 + random_below(400));
        write_file("a.tick", tl_buffer_text(&made.file));
        model_free(&made);
        model_reading expected = model_read("a.tick");
        process *merge = assert_exit(RUN(TICKLINE, "merge", "a.tick", "-o", TRACE), 0);
        if (round % 2)
            assert_contains(merge->errors, "warning: a.tick is cut short");
        model_reading found = model_read(TRACE);
        assert_true(found.complete);
        drop_if(&expected.events, is_not_whole);
        drop_if(&found.events, is_not_whole);
        model_assert_same(&found.events, &expected.events);
    }
}

/* Changes bytes in the file's blocks, and makes their checksums hold again. */
static void scramble(tl_buffer *file) {
    tl_block_header header;
    for (size_t at = sizeof(tl_file_header); at < file->size; at += sizeof header + header.size) {
        memcpy(&header, file->data + at, sizeof header);
        uint8_t *payload = file->data + at + sizeof header;
        if (header.size && !random_below(10))
            payload[random_below(header.size)] = (uint8_t)random_below(random_below(2) ? 12 : 256);
        header.payload_checksum = tl_checksum(payload, header.size);
        header.checksum = tl_checksum(&header, offsetof(tl_block_header, checksum));
        memcpy(file->data + at, &header, sizeof header);
    }
}

/* A cut copies in the same way. */
static void makes_a_sound_file_of_nonsense(void **state) {
    (void)state;
    random_state = 5;
    for (int round = 0; round < ROUNDS; round++) {
        model made = model_make(600, 1 + random_below(12), SIZE_MAX, &tl_heap);
        size_t count = TL_LENGTH(model_event, &made.events);
        uint64_t from_ns =
            TL_ITEMS(model_event, &made.events)[count / 2].start_ns - MODEL_ORIGIN_NS;
        scramble(&made.file);
        write_file("a", tl_buffer_text(&made.file));
        model_free(&made);
        process *copy = round % 2 ? RUN(TICKLINE, "merge", "a", "-o", TRACE, "--offset", "a=1s")
                                  : RUN(TICKLINE, "cut", "a", "-o", TRACE, "--from",
                                        format("%" PRIu64 "ns", from_ns), "--to",
                                        format("%" PRIu64 "ns", 2 * from_ns + 1));
        assert_exit(copy, strstr(copy->errors, "nothing to cut") ? 2 : 0);
        model_reading found = model_read(TRACE);
        assert_true(found.complete || copy->status);
        tl_buffer_free(&found.events);
    }
}

/* ---- Clocks ---- */

/* One process, with a message and a zone named as the file is, a second into the trace. The words
 * after the clock's name are CLOCK_OFFSET facts. */
static void make_host(const char *path, uint64_t origin_ns, uint64_t wall_ns,
                      const char *const *clock) {
    trace_start();
    for (size_t i = 0; clock[i]; i++)
        trace_fact(i ? TL_FACT_CLOCK_OFFSET : TL_FACT_CLOCK, clock[i]);
    tl_track *thread = trace_thread(10, "main");
    put_begin(thread, origin_ns + TL_SECOND, site_at(path, 1));
    PUT(thread, origin_ns + TL_SECOND, MESSAGE, site_at("", 2), .text = tl_text_of(path));
    put_end(thread, origin_ns + 101 * TL_SECOND);
    trace_finish(origin_ns + 101 * TL_SECOND);
    assert_int_equal(rename(TRACE, path), 0);
    restamp(path, origin_ns, wall_ns);
}

static const char *offset_fact(const char *clock, uint64_t time_ns, uint64_t reading_ns,
                               uint64_t uncertainty_ns) {
    return format("%s %" PRIu64 " %" PRId64 " %" PRIu64, clock, time_ns,
                  (int64_t)(reading_ns - time_ns), uncertainty_ns);
}

/* Each message, with its time in microseconds. */
static const char *landings(void) {
    const char *all = "";
    json_t *rows = REPORT("messages", TRACE, "--json");
    for (size_t i = 0; i < json_array_size(rows); i++)
        all = format("%s%s,%lld ", all, string(json_array_get(rows, i), "text"),
                     (number(json_array_get(rows, i), "time_ns") + 500) / 1000);
    return all;
}

static const char *ways(const json_t *rows) {
    return rows_of(rows, "alignment,against,uncertainty_ns");
}

static void prefers_one_clock_to_offsets_and_offsets_to_wall_clocks(void **state) {
    (void)state;
    /* Every wall clock but the first is wrong, and so is the offset that b measured to itself. */
    make_host("a", DAY, WALL, WORDS("here"));
    make_host("b", DAY + TL_SECOND, WALL + DAY, WORDS("here", offset_fact("here", DAY, 0, 9)));
    make_host("c", 90 * DAY, WALL + DAY,
              WORDS("far", offset_fact("here", 90 * DAY, DAY + 2 * TL_SECOND, 700),
                    offset_fact("here", 90 * DAY + 9, DAY + 5 * TL_SECOND, 5 * TL_SECOND),
                    "here no numbers", "here 1 99999999999999999999 1"));
    make_host("d", 5, WALL + 3 * TL_SECOND, WORDS("alone"));
    make_host("e", 5 + TL_SECOND, WALL - DAY, WORDS("alone"));
    assert_string_equal(ways(MERGE("a", "b", "c", "d", "e")),
                        "reference,null,0 same_clock,a,0 measured,a,700 wall_clock,a,null "
                        "same_clock,d,null ");
    assert_string_equal(landings(), "a,1000000 b,2000000 c,3000000 d,4000000 e,5000000 ");
    assert_int_equal(number(assert_clean(), "processes"), 5);
    assert_int_equal(json_array_size(STATS()), 5);

    const char *shown = assert_exit(RUN(TICKLINE, "merge", "a", "c", "d", "-o", TRACE), 0)->output;
    const char *info = assert_exit(RUN(TICKLINE, "info", TRACE), 0)->output;
    for (int i = 0; i < 2; i++) {
        assert_contains(i ? info : shown, "measured clock offset, give or take 700 ns");
        assert_contains(i ? info : shown, "only as good as the hosts' time synchronisation");
    }
}

static void links_two_remote_traces_through_their_recorder(void **state) {
    (void)state;
    make_host("a", 7 * DAY, WALL, WORDS("one", offset_fact("desk", 7 * DAY, DAY, 100)));
    make_host("b", 3 * DAY, WALL,
              WORDS("two", offset_fact("desk", 3 * DAY, DAY + 4 * TL_SECOND, 20)));
    assert_string_equal(ways(MERGE("a", "b")), "reference,null,0 measured,a,120 ");
    assert_string_equal(landings(), "a,1000000 b,5000000 ");
}

static void corrects_drift_only_where_measurements_show_it(void **state) {
    (void)state;
    make_host("a", DAY, WALL, WORDS("here"));
    for (int drifts = 0; drifts < 2; drifts++) {
        /* It loses 100 us a second, for the first half only. One measurement goes back in time. */
        const char *clock[24] = {"far"};
        for (uint64_t i = 0; i <= 20; i++) {
            uint64_t since_ns = TL_SECOND + i * 5 * TL_SECOND;
            uint64_t lost_ns = drifts ? tl_min(i, 10) * 500 * TL_MICROSECOND : 0;
            clock[i + 1] = offset_fact("here", 9 * DAY + since_ns,
                                       DAY + since_ns + lost_ns + i % 2 * 300, 400);
        }
        clock[22] = drifts ? offset_fact("here", 9 * DAY + 200 * TL_SECOND, DAY, 400) : NULL;
        make_host("b", 9 * DAY, WALL, clock);
        json_t *row = json_array_get(MERGE("a", "b"), 1);
        assert_int_equal(json_is_true(json_object_get(row, "drift_corrected")), drifts);
        assert_int_equal(number(named(STATS(), "b"), "total_ns"),
                         100 * TL_SECOND + (drifts ? 5 * TL_MILLISECOND : 0));
        /* It owns up to the measurement that it could not follow. */
        assert_true(drifts ? number(row, "uncertainty_ns") > 100000000000
                           : number(row, "uncertainty_ns") < 800);
    }
}

static void keeps_times_above_zero_when_a_host_was_off(void **state) {
    (void)state;
    make_host("a", 5, WALL, WORDS("new"));
    make_host("b", 400 * DAY, WALL - 60 * TL_SECOND, WORDS("old"));
    assert_string_equal(rows_of(MERGE("a", "b"), "start_ns"), "60000000000 0 ");
    assert_string_equal(landings(), "b,1000000 a,61000000 ");
}

static void merges_a_merged_file_again(void **state) {
    (void)state;
    make_host("a", 5, WALL, WORDS("here"));
    make_host("b", 9 * DAY, WALL - 2 * TL_SECOND,
              WORDS("far", offset_fact("desk", 9 * DAY, DAY, 50)));
    make_host("c", 9 * DAY + 7 * TL_SECOND, 1, WORDS("far"));
    make_host("d", DAY + 4 * TL_SECOND, 1, WORDS("desk"));
    make_host("e", 5 + 9 * TL_SECOND, 1, WORDS("here"));
    make_host("f", DAY, WALL - 3 * TL_SECOND, WORDS("other"));
    const char *all = "f,1000000 b,2000000 a,4000000 d,6000000 c,9000000 e,13000000 ";
    (void)MERGE("a", "b", "c", "d", "e", "f");
    assert_string_equal(landings(), all);

    (void)REPORT("merge", "a", "b", "-o", "ab", "--json");
    (void)REPORT("merge", "f", "ab", "-o", "fab", "--json");
    assert_string_equal(ways(MERGE("c", "fab", "d", "e")),
                        "reference,null,0 same_clock,c,0 measured,fab,50 same_clock,fab,0 ");
    assert_string_equal(landings(), all);
}

static void moves_one_input_by_hand(void **state) {
    (void)state;
    make_host("a", DAY, WALL, WORDS("here"));
    make_host("b=", DAY, WALL, WORDS("here"));
    make_host("c", DAY, WALL, WORDS("here"));
    json_t *rows = MERGE("a", "b=", "c", "--offset", "./b==-1.5ms", "--offset", "c=2s");
    assert_string_equal(rows_of(rows, "manual_offset_ns"), "0 -1500000 2000000000 ");
    assert_string_equal(landings(), "b=,1000000 a,1001500 c,3001500 ");
}

/* ---- Contents ---- */

static void ends_what_was_open_where_its_input_ended(void **state) {
    (void)state;
    make_host("long", 0, WALL, WORDS("here"));
    trace_start();
    trace_fact(TL_FACT_CLOCK, "here");
    trace_fact((tl_fact_kind)99, "from a later version");
    put_begin(trace_thread(10, "main"), 100, site_at("crashed", 7));
    trace_finish(500);
    assert_int_equal(rename(TRACE, "short"), 0);
    (void)MERGE("long", "short");
    assert_string_equal(problem_places(), "unfinished_zone,7,1 ");
    json_t *zone = named(EXPORTED(), "crashed");
    assert_true(json_number_value(json_object_get(zone, "dur")) == 0.4);

    tl_trace trace;
    tl_error error;
    assert_true(tl_trace_open(&trace, TRACE, &error));
    size_t found = 0;
    for (size_t i = 0; i < TL_LENGTH(tl_fact, &trace.facts); i++) {
        const tl_fact *fact = &TL_ITEMS(tl_fact, &trace.facts)[i];
        found += fact->kind == 99 && fact->process == 2;
    }
    assert_int_equal(found, 1);
    tl_trace_close(&trace);
}

static void invents_no_mistake_for_an_input_that_is_cut_short(void **state) {
    (void)state;
    make_host("whole", 0, WALL, WORDS("here"));
    trace_start();
    tl_track *thread = trace_thread(10, "main");
    put_begin(thread, 100, site_at("open", 1));
    PUT(thread, 200, ASYNC_BEGIN, site_at("request", 2), .value = 1);
    PUT(thread, 300, FREE, site_at("", 3), .value = 64);
    trace_writer.settled_ns = 250;
    tl_writer_flush(&trace_writer);
    write_file("part", read_file(TRACE));
    trace_finish(400);
    process *merge = assert_exit(RUN(TICKLINE, "merge", "whole", "part", "-o", TRACE, "--json"), 0);
    assert_contains(merge->errors, "warning: part is cut short");
    assert_string_equal(rows_of(parse_json(merge->output), "complete"), "true false ");
    assert_string_equal(problem_places(), "");
}

static void interleaves_hundreds_of_inputs_by_time(void **state) {
    (void)state;
    enum { INPUTS = 200, ZONES = 3000 };
    const char *words[INPUTS + 6] = {TICKLINE, "merge", "-o", TRACE, "--json"};
    for (size_t i = 0; i < INPUTS; i++) {
        trace_start();
        trace_small_blocks(500, 2000);
        tl_track *thread = trace_thread(10, "main");
        for (uint64_t zone = 0; zone < ZONES; zone++) {
            put_begin(thread, zone * 1000 + i, site_at("step", 1));
            put_end(thread, zone * 1000 + 500);
        }
        trace_finish(ZONES * 1000);
        assert_int_equal(rename(TRACE, words[5 + i] = format("%zu.tick", i)), 0);
    }
    process *merge = assert_exit(finish(start(words)), 0);
    assert_int_equal(number(assert_clean(), "zones"), INPUTS * ZONES);
    uint64_t settled_ns;
    assert_int_equal(check_order(TRACE, &settled_ns), 0);
    assert_true(settled_ns > ZONES * 900);
#ifndef SANITIZED
    assert_in_range(merge->peak_kib, 0, 48 << 10);
#endif
    (void)merge;
}

/* ---- Real recordings ---- */

static const char *const *const reports[] = {
    WORDS("stats"), WORDS("flame"),     WORDS("frames", "--list"),
    WORDS("plots"), WORDS("messages"),  WORDS("memory"),
    WORDS("locks"), WORDS("flows"),     WORDS("async"),
    WORDS("find"),  WORDS("parameters")};

static const char *output_of(const char *const *words, const char *path) {
    return assert_exit(RUN(TICKLINE, words[0], path, "--json", words[1]), 0)->output;
}

/* Trace Event JSON has no order, so this sorts its lines. A sort index is any number. */
static const char *export_of(const char *path) {
    return assert_exit(RUN("sh", "-c",
                           "\"$0\" export \"$1\" -f chrome | sed 's/,$//; /sort_index/d' | sort",
                           TICKLINE, path),
                       0)
        ->output;
}

static void of_one_trace_changes_no_report(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) {
        assert_exit(RUN(TICKLINE, "run", "-o", "a.tick", i ? SERVER : GAME, "20"), 0);
        (void)MERGE("a.tick");
        for (size_t at = 0; at < TL_COUNT(reports); at++)
            assert_string_equal(output_of(reports[at], TRACE), output_of(reports[at], "a.tick"));
        assert_string_equal(export_of(TRACE), export_of("a.tick"));
        json_t *before = REPORT("info", "a.tick", "--json"), *after = INFO();
        assert_int_equal(
            json_object_del(before, "file_bytes") | json_object_del(after, "file_bytes"), 0);
        assert_true(json_equal(before, after));
    }
}

static void assert_sum_of(const char *first, const char *second) {
    json_t *a = REPORT("info", first, "--json"), *b = REPORT("info", second, "--json"),
           *both = INFO();
    const char *const counts[] = {"zones", "threads", "processes", "frames", "lost_events"};
    for (size_t i = 0; i < TL_COUNT(counts); i++)
        assert_int_equal(number(both, counts[i]), number(a, counts[i]) + number(b, counts[i]));
    const char *kind;
    json_t *count;
    json_object_foreach(json_object_get(both, "problems"), kind, count)
        assert_int_equal(json_integer_value(count), problems(a, kind) + problems(b, kind));
}

static void merges_the_game_and_the_server(void **state) {
    (void)state;
    process *game = start(WORDS(TICKLINE, "run", "-o", "game.tick", GAME, "20"));
    assert_exit(RUN("TICKLINE_OUTPUT=server.tick", SERVER, "30"), 0);
    assert_exit(finish(game), 0);
    assert_string_equal(rows_of(MERGE("game.tick", "server.tick"), "alignment"),
                        "reference same_clock ");
    assert_sum_of("game.tick", "server.tick");
    const char *fibers = "name,count,total_ns,self_ns";
    assert_string_equal(
        rows_of(REPORT("stats", TRACE, "--thread", "request*", "--json"), fibers),
        rows_of(REPORT("stats", "server.tick", "--thread", "request*", "--json"), fibers));
    assert_int_equal(count_of(REPORT("async", TRACE, "--json"), "request"), 30);
    (void)check_order(TRACE, &(uint64_t){0});
}

static void aligns_a_process_whose_clock_is_truly_another(void **state) {
    (void)state;
    if (RUN("unshare", "-rT", "--monotonic", "86400", "true")->status) {
        print_message("skipped: unshare is refused a time namespace here\n");
        skip();
    }
    assert_exit(RUN("TICKLINE_OUTPUT=a.tick", SERVER, "5"), 0);
    assert_exit(
        RUN("TICKLINE_OUTPUT=b.tick", "unshare", "-rT", "--monotonic", "86400", SERVER, "5"), 0);
    json_t *row = json_array_get(MERGE("a.tick", "b.tick"), 1);
    assert_string_equal(string(row, "alignment"), "wall_clock");
    assert_in_range(number(row, "start_ns"), 1, 600 * TL_SECOND);
    assert_sum_of("a.tick", "b.tick");
}

/* The program's clock is a day ahead of its recorder's, in a network of their own. */
static void aligns_a_remote_recording_by_its_measured_offset(void **state) {
    (void)state;
    if (RUN("unshare", "-rnT", "ip", "link", "set", "lo", "up")->status) {
        print_message("skipped: unshare is refused network or time namespaces, or ip is missing\n");
        skip();
    }
    assert_exit(RUN("TICKLINE_OUTPUT=here.tick", SERVER, "5"), 0);
    const char *script =
        "ip link set lo up\n"
        "TICKLINE_LISTEN=7000 TICKLINE_WAIT_AT_START=50s TICKLINE_WAIT_AT_EXIT=50s "
        "unshare -T --monotonic 86400 \"$1\" 20 &\n"
        "\"$0\" attach 127.0.0.1:7000 --retry 50s -o far.tick && wait $!";
    assert_exit(RUN("unshare", "-rn", "sh", "-c", script, TICKLINE, SERVER), 0);
    json_t *row = json_array_get(MERGE("here.tick", "far.tick"), 1);
    assert_string_equal(string(row, "alignment"), "measured");
    assert_in_range(number(row, "uncertainty_ns"), 1, 60 * TL_SECOND);
    assert_in_range(number(row, "start_ns"), 1, 600 * TL_SECOND);
    assert_sum_of("here.tick", "far.tick");
}

/* ---- Refusals ---- */

static void refuses_bad_input_and_keeps_the_old_output(void **state) {
    (void)state;
    make_host("a", DAY, WALL, WORDS("here"));
    make_host("b", DAY, WALL, WORDS("here"));
    assert_int_equal(link("a", "twin") | mkfifo("pipe", 0600), 0);
    write_file("junk", tl_text_of("no trace"));
    write_file("out", tl_text_of("precious"));
    assert_int_equal(chmod("out", 0600), 0);
    const struct {
        const char *const *words, *message;
    } cases[] = {
        {WORDS(TICKLINE, "merge", "a", "b"), "needs trace files and -o"},
        {WORDS(TICKLINE, "merge", "-o", "out"), "needs trace files and -o"},
        {WORDS(TICKLINE, "merge", "a", "b", "twin", "-o", "out"), "a and twin are the same file"},
        {WORDS(TICKLINE, "merge", "b", "a", "-o", "twin"), "one of the inputs"},
        {WORDS(TICKLINE, "merge", "a", "junk", "-o", "out"), "junk is not a Tickline trace"},
        {WORDS(TICKLINE, "merge", "a", "gone", "-o", "out"), "cannot open gone"},
        {WORDS(TICKLINE, "merge", "a", "-o", "pipe"), "not a regular file"},
        {WORDS(TICKLINE, "merge", "a", "-o", "no/out"), "cannot write no/out"},
        {WORDS(TICKLINE, "merge", "a", "-o", "out", "--offset", "a=5"), "not an offset"},
        {WORDS(TICKLINE, "merge", "a", "-o", "out", "--offset", "b=5s"), "not one of the inputs"},
        {WORDS("sh", "-c", "trap '' XFSZ; ulimit -f 1; exec \"$0\" merge a b -o out", TICKLINE),
         "cannot write out: File too large"}};
    const char *before = RUN("ls", "-A")->output;
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        assert_contains(assert_exit(finish(start(cases[i].words)), 2)->errors, cases[i].message);
        assert_true(tl_text_equal(read_file("out"), tl_text_of("precious")));
    }
    assert_string_equal(RUN("ls", "-A")->output, before);

    struct stat status;
    assert_int_equal(symlink("out", TRACE), 0);
    (void)MERGE("a", "b");
    assert_int_equal(number(REPORT("info", "out", "--json"), "zones"), 2);
    assert_int_equal(stat("out", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

int main(void) {
    model_is_for_copying = true;
    const struct CMUnitTest tests[] = {
        TEST(is_the_union_of_its_inputs),
        TEST(gives_what_a_damaged_input_has),
        TEST(makes_a_sound_file_of_nonsense),
        TEST(prefers_one_clock_to_offsets_and_offsets_to_wall_clocks),
        TEST(links_two_remote_traces_through_their_recorder),
        TEST(corrects_drift_only_where_measurements_show_it),
        TEST(keeps_times_above_zero_when_a_host_was_off),
        TEST(merges_a_merged_file_again),
        TEST(moves_one_input_by_hand),
        TEST(ends_what_was_open_where_its_input_ended),
        TEST(invents_no_mistake_for_an_input_that_is_cut_short),
        TEST(interleaves_hundreds_of_inputs_by_time),
        TEST(of_one_trace_changes_no_report),
        TEST(merges_the_game_and_the_server),
        TEST(aligns_a_process_whose_clock_is_truly_another),
        TEST(aligns_a_remote_recording_by_its_measured_offset),
        TEST(refuses_bad_input_and_keeps_the_old_output)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
