/* Files that are cut, damaged, crafted, or from a later version. */
#include "convert/export.h"
#include "format/reader.h"
#include "model.h"
#include "query/info.h"
#include "query/stats.h"
#include "support_timeline.h"

static model sample;
static tl_buffer whole; /* model_event, as the undamaged file reads */

static void make_sample(void) {
    random_state = 11;
    sample = model_make(500, 48, SIZE_MAX, &tl_heap);
    write_file(TRACE, tl_buffer_text(&sample.file));
    whole = model_read(TRACE).events;
    assert_int_equal(whole.size, sample.events.size);
}

static void free_sample(void) {
    model_free(&sample);
    tl_buffer_free(&whole);
}

static tl_block_header header_at(size_t offset) {
    tl_block_header header;
    memcpy(&header, sample.file.data + offset, sizeof header);
    return header;
}

/* Runs every query, and returns whether they found the file whole. */
static bool query_all(void) {
    tl_trace trace;
    tl_error error;
    if (!tl_trace_open(&trace, TRACE, &error))
        return false;
    tl_info info;
    assert_true(tl_info_gather(&info, &trace) && tl_info_add_mistakes(&info, &trace));
    bool complete = trace.end_block && !trace.damaged;
    tl_info_free(&info);
    FILE *nowhere = fopen("/dev/null", "we");
    for (int scan = 0; scan < 2; scan++) {
        tl_stats stats;
        tl_stats_start(&stats);
        assert_true(tl_stats_gather(
            &stats, &trace, &(tl_stats_filter){.to_ns = UINT64_MAX, .ignore_summaries = scan},
            &error));
        assert_true(tl_table_sort(&stats.table, 0, false) &&
                    tl_table_print(&stats.table, TL_STYLE_JSON, 20, nowhere));
        tl_stats_free(&stats);
    }
    /* They take turns, since sweeps call this thousands of times. */
    static bool (*const exports[])(tl_export *) = {
        tl_export_chrome, tl_export_perfetto, tl_export_speedscope, tl_export_chrome,
        tl_export_pprof,  tl_export_perfetto, tl_export_folded};
    static size_t turn;
    assert_true(
        exports[turn++ % TL_COUNT(exports)](&(tl_export){&trace, nowhere, .to_ns = UINT64_MAX}));
    (void)fclose(nowhere);
    tl_trace_close(&trace);
    return complete;
}

static void skip_sweep_if_looking_for_races(void) {
#ifdef __SANITIZE_THREAD__
    print_message("skipped: a sweep of every byte takes minutes here, and adds no concurrency\n");
    skip();
#endif
}

static void a_file_cut_at_any_offset_gives_its_whole_blocks(void **state) {
    (void)state;
    skip_sweep_if_looking_for_races();
    make_sample();
    size_t block = sizeof(tl_file_header), before = 0;
    for (size_t size = 0; size < sample.file.size; size++) {
        write_file(TRACE, (tl_text){(const char *)sample.file.data, size});
        model_reading reading = model_read(TRACE);
        assert_int_equal(reading.opened, size >= sizeof(tl_file_header));
        assert_false(reading.complete || reading.damaged);
        assert_true(reading.events.size <= whole.size);
        assert_memory_equal(tl_buffer_text(&reading.events).data, whole.data, reading.events.size);

        /* More appears exactly when an EVENTS block has become whole. */
        tl_block_header header = header_at(block);
        bool at_end = size == tl_block_end(block, &header);
        assert_int_equal(reading.events.size > before, at_end && header.kind == TL_BLOCK_EVENTS);
        if (at_end || size % 64 == 0)
            assert_false(query_all());
        block = at_end ? size : block;
        before = reading.events.size;
        tl_buffer_free(&reading.events);
    }
    assert_true(before > whole.size * 3 / 4);
    free_sample();
}

/* What is read is part of the truth, in order; only a site's name may have been lost. */
static void assert_true_part(const tl_buffer *events) {
    size_t at = 0;
    for (size_t i = 0; i < TL_LENGTH(model_event, events); i++) {
        model_event found = TL_ITEMS(model_event, events)[i], truth;
        do {
            assert_true(at < TL_LENGTH(model_event, &whole));
            truth = TL_ITEMS(model_event, &whole)[at++];
            truth.site = found.site == UINT64_MAX ? UINT64_MAX : truth.site;
        } while (memcmp(&found, &truth, sizeof found) != 0);
    }
}

static void any_damaged_byte_is_noticed_and_costs_one_block(void **state) {
    (void)state;
    skip_sweep_if_looking_for_races();
    make_sample();
    for (size_t offset = 0; offset < sample.file.size; offset++) {
        uint8_t flip = (uint8_t)(1U << random_below(8));
        sample.file.data[offset] ^= flip;
        write_file(TRACE, tl_buffer_text(&sample.file));
        sample.file.data[offset] ^= flip;
        model_reading reading = model_read(TRACE);
        assert_false(reading.complete);
        assert_true(reading.opened || offset < offsetof(tl_file_header, size));
        assert_true(!reading.opened ||
                    reading.events.size + 64 * sizeof(model_event) >= whole.size);
        assert_true_part(&reading.events);
        if (offset % 16 == 0)
            assert_false(query_all());
        tl_buffer_free(&reading.events);
    }
    free_sample();
}

static int write_bytes(void *file, const void *data, size_t size) {
    tl_buffer_add(file, data, size);
    return 0;
}

/* Writes the sample again, with sound checksums, after `change` has had its way with each block. */
static void rewrite(void (*change)(tl_sink *sink, tl_block_header *header, tl_buffer *columns)) {
    write_file("sample", tl_buffer_text(&sample.file));
    tl_trace trace;
    tl_error error;
    assert_true(tl_trace_open(&trace, "sample", &error));
    tl_reader reader = tl_reader_make(&trace);
    tl_buffer file = tl_buffer_make(&tl_heap);
    tl_sink sink;
    tl_sink_start(&sink, &tl_heap, write_bytes, &file, MODEL_ORIGIN_NS, 1);
    tl_block_header header;
    for (uint64_t at = sizeof(tl_file_header);
         tl_trace_find_block(&trace, &at, trace.size, &header); at = tl_block_end(at, &header)) {
        static const size_t counts[] = {0, 2, 1, TL_COLUMNS, 2, 1, TL_OUTLINE_COLUMNS};
        size_t count = counts[header.kind];
        assert_true(tl_reader_load(&reader, at, &header, count));
        tl_buffer columns[TL_COLUMNS + 1];
        for (size_t i = 0; i <= TL_COLUMNS; i++) {
            columns[i] = tl_buffer_make(&tl_heap);
            tl_text bytes =
                i < count ? reader.columns[i] : tl_text_of("a column from a later version");
            tl_buffer_add(&columns[i], bytes.data, bytes.size);
        }
        tl_block_header changed = header;
        change(&sink, &changed, columns);
        tl_sink_block(&sink, changed, columns, count + 1);
        for (size_t i = 0; i <= TL_COLUMNS; i++)
            tl_buffer_free(&columns[i]);
    }
    write_file(TRACE, tl_buffer_text(&file));
    tl_sink_free(&sink);
    tl_buffer_free(&file);
    tl_reader_free(&reader);
    tl_trace_close(&trace);
}

static void add_unknown_parts(tl_sink *sink, tl_block_header *header, tl_buffer *columns) {
    tl_sink_block(sink, (tl_block_header){.kind = 77, .span = header->span}, columns, 1);
    if (header->kind == TL_BLOCK_THREADS) {
        tl_buffer_add_number(&columns[0], 9);
        tl_buffer_add_text(&columns[0], tl_text_of("an entry from a later version"));
    }
}

static void unknown_blocks_columns_and_entries_are_skipped(void **state) {
    (void)state;
    make_sample();
    rewrite(add_unknown_parts);
    model_reading reading = model_read(TRACE);
    assert_true(reading.complete && query_all());
    assert_true(tl_text_equal(tl_buffer_text(&reading.events), tl_buffer_text(&whole)));
    tl_buffer_free(&reading.events);
    free_sample();
}

static void garble(tl_sink *sink, tl_block_header *header, tl_buffer *columns) {
    (void)sink;
    for (uint64_t changes = random_below(4); changes; changes--) {
        tl_buffer *column =
            &columns[random_below(header->kind == TL_BLOCK_EVENTS    ? TL_COLUMNS
                                  : header->kind == TL_BLOCK_OUTLINE ? TL_OUTLINE_COLUMNS
                                                                     : 2)];
        size_t at = random_below(column->size + 1);
        if (at == column->size || !random_below(10))
            column->size = random_below(column->size + 1);
        else if (!random_below(5))
            memset(column->data + at, 0xff, tl_min(random_below(10), column->size - at));
        else
            column->data[at] = (uint8_t)random_below(random_below(2) ? 256 : 10);
    }
    if (!random_below(40))
        header->kind = (uint16_t)random_below(8);
    if (!random_below(40))
        header->flags = (uint16_t)random_below(1 << 16);
    if (!random_below(40))
        header->span = (uint32_t)random_below(5);
}

static void view_all(void) {
    tl_timeline *timeline = open_timeline();
    const tl_snapshot *snapshot = take_settled(timeline, false);
    for (unsigned shift = 0; shift <= TL_TILE_MOST_SHIFT; shift += 16) {
        free_zone_tile(zone_tile(snapshot, tl_tile_place_of(shift, 0), 0, 0));
        (void)describe_tracks(snapshot, tl_tile_place_of(shift, 0));
    }
    tl_timeline_give_back(timeline, snapshot, false);
    tl_timeline_close(timeline);
}

static void nonsense_behind_sound_checksums_is_survived(void **state) {
    (void)state;
    make_sample();
    int noticed = 0;
    for (int round = 0; round < 400; round++) {
        rewrite(garble);
        model_reading reading = model_read(TRACE);
        query_all();
        if (round % 4 == 0)
            view_all();
        noticed += reading.damaged;
        tl_buffer_free(&reading.events);
    }
    assert_true(noticed > 390);
    free_sample();
}

static void assert_refused(const char *path, const char *why) {
    for (const char *const *command = WORDS("info", "stats", "export"); *command; command++) {
        process *child = assert_exit(
            RUN(TICKLINE, *command, path, **command == 'e' ? "--format=chrome" : "--json"), 2);
        assert_contains(child->errors, why);
        assert_contains(child->errors, path);
        assert_int_equal(count_lines(child->errors), 1);
        assert_string_equal(child->output, "");
    }
}

static void what_is_no_trace_gets_one_line(void **state) {
    (void)state;
    make_sample();
    assert_refused("absent", "No such file");
    assert_refused(".", "Is a directory");
    assert_refused("/dev/zero", "not a regular file");
    assert_exit(RUN("mkfifo", "pipe"), 0);
    assert_refused("pipe", "not a regular file");
    write_file(TRACE, tl_text_of(""));
    assert_refused(TRACE, "is empty");
    assert_refused(TICKLINE, "not a Tickline trace");
    write_file(TRACE, (tl_text){(const char *)sample.file.data, 20});
    assert_refused(TRACE, "cut short");
    tl_file_header *header = TL_ITEMS(tl_file_header, &sample.file);
    header->version++;
    header->checksum = tl_checksum(header, offsetof(tl_file_header, checksum));
    write_file(TRACE, tl_buffer_text(&sample.file));
    assert_refused(TRACE, "has format version 2");
    free_sample();
}

static void assert_warned(const char *warning) {
    for (const char *const *command = WORDS("info", "stats", "export"); *command; command++) {
        const char *const *words =
            WORDS(TICKLINE, *command, TRACE, **command == 'e' ? "--format=chrome" : "--json");
        process *child = assert_exit(finish(start(words)), 0);
        assert_contains(child->errors, warning);
        assert_int_equal(count_lines(child->errors), 1);
    }
    json_t *info = INFO();
    assert_true(json_is_false(json_object_get(info, "complete")));
    assert_true(number(info, "zones") > 100);
}

static void what_is_partly_readable_gets_a_warning(void **state) {
    (void)state;
    make_sample();
    write_file(TRACE, (tl_text){(const char *)sample.file.data, sample.file.size - 1});
    assert_warned("cut short");
    write_file("one", tl_buffer_text(&sample.file));
    assert_exit(RUN("sh", "-c", "cat one one >t.tick"), 0);
    assert_warned("damaged");
    assert_int_equal(number(INFO(), "zones"), number(REPORT("info", "one", "--json"), "zones"));
    memset(sample.file.data + sample.file.size / 2, 0, 300);
    write_file(TRACE, tl_buffer_text(&sample.file));
    assert_warned("damaged");
    free_sample();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_file_cut_at_any_offset_gives_its_whole_blocks),
        TEST(any_damaged_byte_is_noticed_and_costs_one_block),
        TEST(unknown_blocks_columns_and_entries_are_skipped),
        TEST(nonsense_behind_sound_checksums_is_survived),
        TEST(what_is_no_trace_gets_one_line),
        TEST(what_is_partly_readable_gets_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
