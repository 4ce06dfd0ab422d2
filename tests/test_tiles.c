/* Tiles of zones against a naive scan, whether they come from outlines or from events. */
#include "model.h"
#include "os/os.h"
#include "support_timeline.h"
#include "support_writer.h"

/* The definition, straight from the manual. `events` has each thread's zones as they ended. */
static void scan(const tl_buffer *events, const tl_zone_tile *tile, uint64_t origin_ns,
                 tl_tile_row (*rows)[TL_TILE_BAND]) {
    tl_tile_place place = tile->place;
    for (size_t i = 0; i < TL_LENGTH(model_event, events); i++) {
        const model_event *zone = &TL_ITEMS(model_event, events)[i];
        uint64_t start_ns = zone->start_ns - origin_ns;
        if (zone->kind || zone->thread < tile->first_thread || zone->depth < tile->first_depth ||
            start_ns >= place.to_ns)
            continue;
        bool reaches = start_ns < place.from_ns && start_ns + zone->duration_ns > place.from_ns &&
                       zone->duration_ns >= UINT64_C(1) << place.shift;
        if (start_ns < place.from_ns && !reaches)
            continue;
        tl_outline_cell *cell =
            &rows[zone->thread - tile->first_thread][zone->depth - tile->first_depth]
                 .cells[reaches ? 0 : 1 + ((start_ns - place.from_ns) >> place.shift)];
        cell->busy_ns += zone->duration_ns;
        if (!cell->count++ || zone->duration_ns > cell->duration_ns) {
            cell->start_ns = start_ns;
            cell->duration_ns = zone->duration_ns;
            cell->site = (uint32_t)zone->site;
            cell->color = (uint32_t)zone->value;
            cell->fate = (uint32_t)zone->fate;
        }
    }
}

typedef struct {
    uint64_t cells, decoded, from_outlines;
} tally;

static void check_tile(const tl_snapshot *snapshot, const tl_buffer *events, tl_tile_place place,
                       tally *seen) {
    static tl_tile_row rows[MODEL_THREADS + 1][TL_TILE_BAND];
    static const tl_tile_row empty;
    tl_zone_tile *tile =
        zone_tile(snapshot, place, (uint32_t)(random_below(4) ? 0 : random_below(4)),
                  (uint32_t)(random_below(4) ? 0 : random_below(4)));
    scan(events, tile, snapshot->trace.header.origin_ns, rows);
    uint64_t cells = 0;
    for (size_t thread = 0; thread <= MODEL_THREADS; thread++) {
        for (size_t depth = 0; depth < TL_TILE_BAND; depth++) {
            tl_tile_row *expected = &rows[thread][depth];
            const tl_tile_row *row = tile->rows[thread][depth];
            if (!row) {
                assert_true(memcmp(expected, &empty, sizeof empty) == 0);
                continue;
            }
            for (size_t i = 0; i < TL_COUNT(row->cells); i++) {
                const tl_outline_cell *got = &row->cells[i], *want = &expected->cells[i];
                if (!got->count && !want->count)
                    continue;
                cells++;
                assert_int_equal(got->count, want->count);
                assert_int_equal(got->busy_ns, want->busy_ns);
                assert_int_equal(got->start_ns, want->start_ns);
                assert_int_equal(got->duration_ns, want->duration_ns);
                assert_int_equal(got->color, want->color);
                assert_int_equal(got->fate, want->fate);
                assert_int_equal(tl_site_decode(tl_intern_get(&tile->sites, got->site)).line,
                                 want->site);
            }
            *expected = empty;
        }
    }
    seen->cells += cells;
    seen->decoded += cells && tile->blocks_decoded;
    seen->from_outlines += cells && !tile->blocks_decoded;
    free_zone_tile(tile);
}

/* Around a zone's start or end, at any zoom up to the whole trace. */
static tl_tile_place random_place(const tl_buffer *events, uint64_t origin_ns,
                                  unsigned most_shift) {
    const model_event *near =
        &TL_ITEMS(model_event, events)[random_below(TL_LENGTH(model_event, events))];
    uint64_t time_ns = near->start_ns - origin_ns + random_below(2) * near->duration_ns;
    unsigned shift = (unsigned)random_below(most_shift + 1);
    return tl_tile_place_of(shift, (time_ns >> shift) / TL_TILE_BUCKETS + !random_below(8));
}

static void any_tile_is_what_a_scan_gives(void **state) {
    (void)state;
    tally seen = {0};
    for (uint64_t seed = 1; seed <= 16; seed++) {
        random_state = seed;
        model made =
            model_make(500 + random_below(8000), 16ULL << random_below(8), SIZE_MAX, &tl_heap);
        write_file(TRACE, tl_buffer_text(&made.file));
        tl_timeline *timeline = open_timeline();
        const tl_snapshot *snapshot = tl_timeline_take(timeline);
        for (int round = 0; round < 24; round++)
            check_tile(snapshot, &made.events,
                       random_place(&made.events, MODEL_ORIGIN_NS, TL_TILE_MOST_SHIFT), &seen);
        uint32_t depths[MODEL_THREADS] = {0};
        for (size_t i = 0; i < TL_LENGTH(model_event, &made.events); i++) {
            const model_event *zone = &TL_ITEMS(model_event, &made.events)[i];
            if (!zone->kind)
                depths[zone->thread - 1] =
                    (uint32_t)tl_max(depths[zone->thread - 1], zone->depth + 1);
        }
        assert_memory_equal(snapshot->depths.data, depths, sizeof depths);
        assert_false(tl_snapshot_is_damaged(snapshot));
        tl_timeline_give_back(timeline, snapshot, false);
        tl_timeline_close(timeline);
        model_free(&made);
    }
    assert_true(seen.cells > 5000 && seen.decoded > 50 && seen.from_outlines > 20);
}

/* Short zones without pause on two threads, inside one that lasts throughout, with one spike. */
static tl_buffer write_dense(size_t count, uint64_t spike_ns) {
    tl_buffer events = tl_buffer_make(&tl_heap);
    trace_start();
    trace_small_blocks(16 << 10, 128 << 10);
    tl_track *tracks[] = {trace_thread(11, "a"), trace_thread(12, "b")};
    uint64_t now_ns[] = {0, 0};
    for (size_t i = 0; i < 2; i++)
        put_begin(tracks[i], 0, site_at("outer", 1));
    for (size_t i = 0; i < count; i++) {
        size_t at = i / 1000 % 2;
        model_event zone = {at + 1, 2 + random_below(3), now_ns[at] + random_below(20),
                            i == count / 3 ? spike_ns : random_below(200), .depth = 1};
        put_begin(tracks[at], zone.start_ns, site_at("inner", (uint32_t)zone.site));
        put_end(tracks[at], now_ns[at] = zone.start_ns + zone.duration_ns);
        tl_buffer_add(&events, &zone, sizeof zone);
    }
    for (size_t i = 0; i < 2; i++) {
        put_end(tracks[i], now_ns[i]);
        tl_buffer_add(&events, &(model_event){i + 1, 1, .duration_ns = now_ns[i]},
                      sizeof(model_event));
    }
    trace_finish(tl_max(now_ns[0], now_ns[1]));
    return events;
}

static void dense_zones_are_drawn_from_outlines_and_a_spike_survives(void **state) {
    (void)state;
    enum { COUNT = 200000, SPIKE_NS = 5000 };
    random_state = 3;
    tl_buffer events = write_dense(COUNT, SPIKE_NS);
    tl_timeline *timeline = open_timeline();
    const tl_snapshot *snapshot = tl_timeline_take(timeline);
    assert_true(TL_ITEMS(tl_span, &snapshot->trace.spans)->outline_count > 1);
    tally seen = {0};
    for (int round = 0; round < 40; round++)
        check_tile(snapshot, &events, random_place(&events, 0, 24), &seen);

    const model_event *spike = &TL_ITEMS(model_event, &events)[COUNT / 3];
    for (unsigned shift = 0; shift <= TL_TILE_MOST_SHIFT; shift++) {
        uint64_t bucket = spike->start_ns >> shift;
        tl_zone_tile *tile =
            zone_tile(snapshot, tl_tile_place_of(shift, bucket / TL_TILE_BUCKETS), 0, 0);
        const tl_outline_cell *cell =
            &tile->rows[spike->thread][1]->cells[1 + bucket % TL_TILE_BUCKETS];
        assert_int_equal(cell->start_ns, spike->start_ns);
        assert_int_equal(cell->duration_ns, SPIKE_NS);
        /* The last block has the outer zones, and so spans all time; it must not be decoded for
         * that. */
        assert_true(tile->blocks_decoded <= (shift <= 8 ? 2 : shift >= 16 ? 0 : 25));
        free_zone_tile(tile);
    }
    tl_timeline_give_back(timeline, snapshot, false);
    tl_timeline_close(timeline);
    tl_buffer_free(&events);
}

static void bands_reach_any_thread_and_depth(void **state) {
    (void)state;
    enum { THREADS = 300, DEPTH = 10000 };
    trace_start();
    tl_track *last = NULL;
    for (uint32_t i = 0; i < THREADS; i++) {
        put_begin(last = trace_thread(100 + i, ""), i, site_at("short", 1));
        put_end(last, i + 1);
    }
    for (uint64_t i = 0; i < 2ULL * DEPTH; i++)
        i < DEPTH ? put_begin(last, 1000 + i, site_at("deep", 2)) : put_end(last, 1000 + i);
    trace_finish(30000);
    tl_timeline *timeline = open_timeline();
    const tl_snapshot *snapshot = tl_timeline_take(timeline);
    assert_int_equal(TL_ITEMS(uint32_t, &snapshot->depths)[THREADS - 1], DEPTH);
    tl_zone_tile *tile = zone_tile(snapshot, tl_tile_place_of(20, 0), THREADS - 63, DEPTH - 1);
    assert_int_equal(tile->rows[63][0]->cells[1].start_ns, 1000 + DEPTH - 1);
    assert_null(tile->rows[63][1]);
    assert_null(tile->rows[62][0]);
    free_zone_tile(tile);
    tl_timeline_give_back(timeline, snapshot, false);
    tl_timeline_close(timeline);
}

static bool has_same_cells(const tl_zone_tile *a, const tl_zone_tile *b) {
    for (size_t thread = 0; thread <= MODEL_THREADS; thread++) {
        for (size_t depth = 0; depth < TL_TILE_BAND; depth++) {
            const tl_tile_row *left = a->rows[thread][depth], *right = b->rows[thread][depth];
            for (size_t i = 0; left && right && i < TL_COUNT(left->cells); i++)
                if (left->cells[i].count != right->cells[i].count ||
                    left->cells[i].busy_ns != right->cells[i].busy_ns)
                    return false;
            if (!left != !right)
                return false;
        }
    }
    return true;
}

/* The file grows by pieces that end anywhere, as a reader may find it. */
static void a_followed_file_is_at_each_moment_as_if_newly_opened(void **state) {
    (void)state;
    random_state = 5;
    model made = model_make(3000, 64, SIZE_MAX, &tl_heap);
    tl_os_file file;
    assert_int_equal(tl_os_output_open(&file, TRACE, true), 0);
    size_t size = sizeof(tl_file_header);
    assert_int_equal(tl_os_write(file.descriptor, made.file.data, size), 0);
    tl_timeline *following = open_timeline();
    bool saw_open_zone = false;
    while (size < made.file.size) {
        size_t piece = tl_min(made.file.size - size, 1 + random_below(made.file.size / 16));
        assert_int_equal(tl_os_write(file.descriptor, made.file.data + size, piece), 0);
        size += piece;
        const tl_snapshot *followed = tl_timeline_take(following);
        for (int waited_ms = 0; followed->trace.size < size;
             followed = tl_timeline_take(following)) {
            tl_timeline_give_back(following, followed, false);
            assert_true(waited_ms++ < 60000);
            sleep_ms(1);
        }
        tl_timeline *opening = open_timeline();
        const tl_snapshot *opened = tl_timeline_take(opening);
        tl_tile_place whole = tl_tile_place_of(44, 0);
        tl_zone_tile *a = zone_tile(followed, whole, 0, 0), *b = zone_tile(opened, whole, 0, 0);
        assert_true(followed->growing && !tl_snapshot_is_damaged(followed) && has_same_cells(a, b));
        assert_true(
            tl_text_equal(tl_buffer_text(&followed->depths), tl_buffer_text(&opened->depths)));
        for (size_t i = 0; a->rows[1][0] && i <= TL_TILE_BUCKETS; i++)
            saw_open_zone |= a->rows[1][0]->cells[i].fate == TL_ZONE_OPEN;
        free_zone_tile(a);
        free_zone_tile(b);
        tl_timeline_give_back(following, followed, false);
        tl_timeline_give_back(opening, opened, false);
        tl_timeline_close(opening);
    }
    assert_true(saw_open_zone);
    tl_os_file_close(&file);
    const tl_snapshot *ended = take_settled(following, false);
    for (int round = 0; round < 10; round++)
        check_tile(ended, &made.events,
                   random_place(&made.events, MODEL_ORIGIN_NS, TL_TILE_MOST_SHIFT), &(tally){0});
    tl_timeline_give_back(following, ended, false);
    tl_timeline_close(following);
    model_free(&made);
}

static void check_second_recording(bool removes_first) {
    assert_exit(RUN(TICKLINE, "run", "-q", "-o", TRACE, "--", subject, "units"), 0);
    tl_timeline *timeline = open_timeline();
    const tl_snapshot *old = take_settled(timeline, false);
    if (removes_first)
        unlink(TRACE);
    assert_exit(RUN(TICKLINE, "run", "-q", "-o", TRACE, "--", subject, "units"), 0);
    const tl_snapshot *new = take_settled(timeline, false);
    for (int waited_ms = 0; new->trace.header.wall_ns == old->trace.header.wall_ns;
         new = take_settled(timeline, false)) {
        tl_timeline_give_back(timeline, new, false);
        assert_true(waited_ms++ < 60000);
        sleep_ms(1);
    }
    assert_true(new->zones_version > old->zones_version &&new->trace.end_block);
    assert_false(tl_snapshot_is_damaged(new));
    tl_timeline_give_back(timeline, old, false);
    tl_timeline_give_back(timeline, new, false);
    tl_timeline_close(timeline);
}

static void a_file_that_is_recorded_over_or_replaced_is_opened_anew(void **state) {
    (void)state;
    check_second_recording(false);
    check_second_recording(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(any_tile_is_what_a_scan_gives),
        TEST(dense_zones_are_drawn_from_outlines_and_a_spike_survives),
        TEST(bands_reach_any_thread_and_depth),
        TEST(a_followed_file_is_at_each_moment_as_if_newly_opened),
        TEST(a_file_that_is_recorded_over_or_replaced_is_opened_anew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
