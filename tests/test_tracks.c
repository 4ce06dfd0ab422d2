/* The timeline's tracks: their store against a naive scan, and what each kind of record becomes. */
#include "os/os.h"
#include "query/replay.h"
#include "support_timeline.h"
#include "support_writer.h"

#include <math.h>

/* ---- The store ---- */

static bool stands_for(tl_series_order order, const tl_item *a, const tl_item *earlier) {
    if (order == TL_SERIES_VALUES)
        return a->start_ns >= earlier->start_ns;
    if (a->duration_ns == earlier->duration_ns && order == TL_SERIES_RANKED &&
        a->number != earlier->number)
        return a->number > earlier->number;
    return a->duration_ns > earlier->duration_ns ||
           (a->duration_ns == earlier->duration_ns && a->start_ns < earlier->start_ns);
}

static void scan(const tl_item *items, size_t count, tl_series_order order, tl_tile_place place,
                 tl_item_row *row) {
    bool has_values = order == TL_SERIES_VALUES;
    for (const tl_item *item = items; item < items + count; item++) {
        bool before = item->start_ns < place.from_ns, after = item->start_ns >= place.to_ns;
        tl_item_cell *cell =
            &row->cells[before  ? 0
                        : after ? TL_TILE_BUCKETS + 1
                                : 1 + ((item->start_ns - place.from_ns) >> place.shift)];
        bool reaches = before && item->start_ns + item->duration_ns > place.from_ns &&
                       item->duration_ns >= UINT64_C(1) << place.shift;
        if ((before || after) && !has_values && !reaches)
            continue;
        bool wins = !cell->count || (after ? item->start_ns < cell->item.start_ns
                                           : stands_for(order, item, &cell->item));
        if ((before || after) && !wins)
            continue;
        if (!cell->count || before || after)
            *cell = (tl_item_cell){.min = INFINITY, .max = -INFINITY};
        cell->count++;
        cell->busy_ns += item->duration_ns;
        cell->item = wins ? *item : cell->item;
        if (has_values && isfinite(item->value)) {
            cell->min = fmin(cell->min, item->value);
            cell->max = fmax(cell->max, item->value);
        }
    }
}

static void assert_same_item(const tl_item *a, const tl_item *b) {
    assert_memory_equal(a, b, offsetof(tl_item, flags) + sizeof a->flags);
}

static void check_picks(const tl_series *series, const tl_spill *spill, const tl_item *items,
                        size_t count, uint64_t time_ns) {
    uint64_t before = 0, after = UINT64_MAX, longest = 0; /* `before` is 1 more */
    for (const tl_item *item = items; item < items + count; item++) {
        before = item->start_ns < time_ns ? tl_max(before, item->start_ns + 1) : before;
        after = item->start_ns > time_ns ? tl_min(after, item->start_ns) : after;
        longest = tl_max(longest, item->duration_ns);
    }
    tl_item_cell found[3] = {0};
    for (int pick = 0; pick < 3; pick++)
        (void)tl_series_pick(series, spill, (tl_pick)pick, time_ns, &found[pick]);
    assert_int_equal(found[TL_PICK_LONGEST].item.duration_ns, longest);
    assert_int_equal(found[TL_PICK_BEFORE].count + found[TL_PICK_BEFORE].item.start_ns, before);
    assert_int_equal(found[TL_PICK_AFTER].count ? found[TL_PICK_AFTER].item.start_ns : UINT64_MAX,
                     after);
}

static tl_item random_item(tl_series_order order, uint64_t start_ns, size_t place) {
    static const double odd[] = {NAN, INFINITY, -INFINITY, 0.1};
    tl_item item = {start_ns, .label = random_below(1ULL << 40), .thread = (uint32_t)place,
                    .other = (uint32_t)random_below(UINT32_MAX),
                    .flags = (uint32_t)random_below(32)};
    if (order == TL_SERIES_VALUES) {
        item.value = random_below(10) ? (double)random_below(2000) - 1000 : odd[random_below(4)];
    } else {
        item.duration_ns = random_below(1ULL << random_below(random_below(50) ? 6 : 24));
        item.number = random_below(7);
    }
    return item;
}

static void any_tile_of_a_series_is_what_a_scan_gives(void **state) {
    (void)state;
    static tl_item_row got, want;
    uint64_t cells = 0;
    for (uint64_t seed = 0; seed < 18; seed++) {
        random_state = seed + 1;
        tl_series_order order = (tl_series_order)(seed % 3);
        bool is_shuffled = seed % 6 >= 3;
        size_t count = seed < 6 ? 20000 : 1 + random_below(1ULL << random_below(12));
        tl_item *items = keep(malloc(count * sizeof *items));
        tl_spill spill = tl_spill_make();
        spill.memory_limit = 4096;
        tl_series series = tl_series_make(order);
        uint64_t now_ns = 0;
        for (size_t i = 0; i < count; i++) {
            now_ns += random_below(1ULL << random_below(random_below(100) ? 8 : 20));
            items[i] = random_item(order, is_shuffled ? random_below(now_ns + 1) : now_ns, i);
            assert_true(tl_series_add(&series, &spill, &items[i]));
        }
        assert_true(count < 20000 || spill.written > 100000);
        for (int round = 0; round < 30; round++) {
            uint64_t time_ns = items[random_below(count)].start_ns + random_below(2);
            unsigned shift = (unsigned)random_below(24);
            tl_tile_place place =
                tl_tile_place_of(shift, (time_ns >> shift) / TL_TILE_BUCKETS + !random_below(6));
            memset(&got, 0, sizeof got);
            want = got;
            assert_true(tl_series_tile(&series, &spill, place, &got));
            scan(items, count, order, place, &want);
            for (size_t i = 0; i<TL_COUNT(got.cells); cells += got.cells[i++].count> 1) {
                assert_memory_equal(&got.cells[i], &want.cells[i], offsetof(tl_item_cell, item));
                assert_same_item(&got.cells[i].item, &want.cells[i].item);
            }
            check_picks(&series, &spill, items, count, time_ns);
        }
        tl_series_free(&series);
        tl_spill_free(&spill);
    }
    assert_true(cells > 2000);
}

/* ---- Records into items ---- */

static const char *tracks_of_file(unsigned shift) {
    tl_timeline *timeline = open_timeline();
    const tl_snapshot *snapshot = take_settled(timeline, false);
    const char *described = describe_tracks(snapshot, tl_tile_place_of(shift, 0));
    tl_timeline_give_back(timeline, snapshot, false);
    tl_timeline_close(timeline);
    return described;
}

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static void put_custom(tl_track *track, uint64_t start_ns, uint64_t end_ns) {
    assert_true(tl_writer_select(&trace_writer, track));
    tl_site site = site_at("pass", 9);
    tl_writer_place_zone(&trace_writer,
                         tl_writer_cell(&trace_writer, tl_writer_site(&trace_writer, &site)),
                         start_ns, end_ns);
}

/* With `padding` zones beside them, the records are read from the outline's copies. */
static void write_every_kind(size_t padding) {
    trace_start();
    tl_track *a = trace_thread(11, "a"), *b = trace_thread(12, "b"),
             *busy = trace_thread(13, "busy");
    tl_track *gpu = tl_writer_add_named_track(&trace_writer, 1, TL_TRACK_CUSTOM, tl_text_of("gpu"));
    tl_site plain = site_at("", 2), queue = site_at("queue", 3);
    PUT(a, 10, FRAME, plain, .value = 0);
    put_begin(a, 11, site_at("work", 4));
    PUT(a, 12, LOCK_OBTAINED, queue, .value = 0x100);
    PUT(b, 14, LOCK_WAIT, queue, .value = 0x100);
    PUT(a, 20, LOCK_RELEASED, queue, .value = 0x100);
    PUT(b, 21, LOCK_OBTAINED, queue, .value = 0x100);
    PUT(a, 22, FLOW_BEGIN, site_at("job", 5), .value = 7);
    PUT(a, 23, ASYNC_BEGIN, site_at("load", 6), .value = 1);
    PUT(a, 24, ASYNC_BEGIN, site_at("load", 6), .value = 2);
    PUT(b, 25, FLOW_STEP, plain, .value = 7);
    PUT(b, 26, ASYNC_END, plain, .value = 1);
    PUT(a, 27, FLOW_END, plain, .value = 7);
    PUT(a, 30, FRAME, plain, .value = 0);
    PUT(a, 31, FRAME_IMAGE, plain, .value = 1ULL << 32 | 1, .extra = 1 << 8, .text = {"rgb", 3});
    PUT(a, 32, PLOT, site_at("fps", 7), .value = bits_of(59.5));
    PUT(b, 33, PLOT_INT, site_at("fps", 8), .value = (uint64_t)-3);
    PUT(a, 34, ALLOC, plain, .value = 0x10, .extra = 64);
    PUT(a, 35, REALLOC_BEGIN, plain, .value = 0x10);
    PUT(a, 36, REALLOC_END, plain, .value = 0x20, .extra = 100);
    PUT(b, 37, FREE, plain, .value = 0x99);
    PUT(a, 40, MESSAGE, plain, .extra = 4, .text = {"careful", 7});
    PUT(b, 41, INSTANT, site_at("saved", 8), .extra = 1);
    PUT(b, 42, FIBER, plain, .value = 9);
    PUT(b, 45, FIBER, plain, .value = 0);
    PUT(b, 50, STALL, plain, .duration_ns = 5);
    assert_true(tl_writer_select(&trace_writer, a));
    tl_writer_abandon(&trace_writer, 60, TL_ABANDON_UNFINISHED);
    put_custom(gpu, 70, 90);
    put_custom(gpu, 65, 75);
    for (size_t i = 0; i < padding; i++) {
        put_begin(busy, 80, site_at("padding", 1));
        put_end(busy, 80);
    }
    trace_finish(100);
}

static void each_kind_of_record_becomes_its_track(void **state) {
    (void)state;
    for (size_t padding = 0; padding <= 5000; padding += 5000) {
        write_every_kind(padding);
        assert_string_equal(tracks_of_file(0),
                            "async load/0/0: 23+3,load,t1,o2,n1\n"
                            "async load/0/1: 24+76,load,f1,t1,o1,n2\n"
                            "custom /4/0: 65+10,pass,t4\n"
                            "custom /4/1: 70+20,pass,t4\n"
                            "fibers /2/0: 42+3,t2,o9\n"
                            "flows /0/0: 22+3,job,t1,o2,n0 25+2,job,t2,o1,n0\n"
                            "frames /0/0: 10+20,t1,n1\n"
                            "holds queue/0/0: 12+8,work,t1 21+79,f1,t2\n"
                            "images /0/0: 31+0,t1,n1\n"
                            "marks /0/0: 41+0,saved,t2\n"
                            "marks /1/0: 40+0,'careful',t1,n4\n"
                            "memory /0/0: 34=64 36=100\n"
                            "plot fps/0/0: 32=59.5 33=-3\n"
                            "problems /0/0: 100+0,unfinished_async,'load: an asy',n2\n"
                            "problems /1/0: 60+0,unfinished_zone,'work: a zone',t1,n2\n"
                            "problems /2/0: 37+0,unknown_free,'an address w',t2,n2 "
                            "50+5,stall,'the thread w',t2\n"
                            "waits queue/0/0: 14+7,t2,o1\n");
    }
}

/* Breaking the events shows that they were not read. */
static void sparse_records_are_read_without_their_blocks_zones(void **state) {
    (void)state;
    write_every_kind(5000);
    const char *whole = tracks_of_file(0);
    tl_text file = read_file(TRACE);
    tl_block_header header = {0};
    size_t at = sizeof(tl_file_header);
    for (; header.kind != TL_BLOCK_EVENTS; at = tl_block_end(at, &header))
        memcpy(&header, file.data + at, sizeof header);
    ((char *)file.data)[at - 1] ^= 1;
    write_file(TRACE, file);
    assert_string_equal(tracks_of_file(0), whole);
    assert_contains(RUN(TICKLINE, "frames", TRACE)->errors, "damaged");
}

static void images_are_found_by_frame_as_jpeg(void **state) {
    (void)state;
    write_every_kind(0);
    tl_timeline *timeline = open_timeline();
    const tl_snapshot *snapshot = take_settled(timeline, false);
    uint32_t id = 1;
    while (tl_tracks_find(snapshot->tracks, id)->kind != TL_ITEMS_IMAGES)
        id++;
    tl_buffer jpeg = tl_buffer_make(&tl_heap);
    assert_false(tl_tracks_image(snapshot->tracks, id, 0, &jpeg));
    for (uint64_t frame = 1; frame < 3; frame++, jpeg.size = 0) {
        assert_true(tl_tracks_image(snapshot->tracks, id, frame, &jpeg));
        assert_memory_equal(jpeg.data, "\xff\xd8", 2);
    }
    tl_buffer_free(&jpeg);
    tl_timeline_give_back(timeline, snapshot, false);
    tl_timeline_close(timeline);
}

static void too_many_names_share_a_track_or_are_said_to_be_left_out(void **state) {
    (void)state;
    trace_start();
    tl_track *main = trace_thread(11, "main");
    for (uint64_t i = 0; i < 5000; i++) {
        tl_site site = site_at(format("name %d", (int)i), 1);
        PUT(main, i, ASYNC_BEGIN, site, .value = i);
        PUT(main, i, ASYNC_END, site, .value = i);
        PUT(main, i, PLOT_INT, site, .value = i);
    }
    trace_finish(5000);
    tl_timeline *timeline = open_timeline();
    const tl_snapshot *snapshot = take_settled(timeline, false);
    assert_contains(snapshot->tracks->shortfall.message, "first 4096 tracks of kind 'plot'");
    assert_contains(describe_tracks(snapshot, tl_tile_place_of(20, 0)),
                    "async /0/0: 256+0,name 256,t1,o1,n256,x4744\n");
    tl_timeline_give_back(timeline, snapshot, false);
    tl_timeline_close(timeline);
}

static void too_much_under_way_stops_only_its_own_tracks(void **state) {
    (void)state;
    trace_start();
    tl_track *main = trace_thread(11, "main");
    for (uint64_t i = 0; i < 190010; i++)
        PUT(main, 1, ASYNC_BEGIN, site_at("leak", 1), .value = i);
    PUT(main, 2, ALLOC, site_at("", 2), .value = 0x10, .extra = 8);
    trace_finish(3);
    tl_timeline *timeline = open_timeline();
    const tl_snapshot *snapshot = take_settled(timeline, false);
    assert_contains(snapshot->tracks->shortfall.message, "190000 open async zones");
    assert_string_equal(describe_tracks(snapshot, tl_tile_place_of(0, 0)), "memory /0/0: 2=8\n");
    tl_timeline_give_back(timeline, snapshot, false);
    tl_timeline_close(timeline);
}

static void what_is_open_at_a_cut_is_no_mistake(void **state) {
    (void)state;
    trace_start();
    tl_track *main = trace_thread(11, "main");
    put_begin(main, 1, site_at("work", 1));
    PUT(main, 2, ASYNC_BEGIN, site_at("load", 2), .value = 1);
    PUT(main, 5, LOCK_OBTAINED, site_at("queue", 3), .value = 0x100);
    trace_finish(5);
    tl_text file = read_file(TRACE);
    write_file(TRACE, (tl_text){file.data, file.size - 1});
    tl_timeline *timeline = open_timeline();
    const tl_snapshot *snapshot = take_settled(timeline, false);
    assert_string_equal(describe_tracks(snapshot, tl_tile_place_of(0, 0)),
                        "async load/0/0: 2+3,load,f2,t1,o1,n1\nholds queue/0/0: 5+0,work,f2,t1\n");
    tl_zone_tile *tile = zone_tile(snapshot, tl_tile_place_of(0, 0), 0, 0);
    assert_int_equal(tile->rows[1][0]->cells[2].fate, TL_ZONE_END_LOST);
    free_zone_tile(tile);
    tl_timeline_give_back(timeline, snapshot, false);
    tl_timeline_close(timeline);
}

static const char *tracks_now(tl_timeline *timeline, bool growing) {
    const tl_snapshot *snapshot = take_settled(timeline, growing);
    const char *described = describe_tracks(snapshot, tl_tile_place_of(0, 0));
    tl_timeline_give_back(timeline, snapshot, false);
    return described;
}

static void a_live_trace_shows_what_is_open_and_ends_up_exact(void **state) {
    (void)state;
    trace_start();
    tl_os_file lock;
    assert_int_equal(tl_os_output_open(&lock, TRACE, false), 0);
    tl_timeline *timeline = open_timeline();
    tl_track *a = trace_thread(11, "a"), *b = trace_thread(12, "b");
    tl_site queue = site_at("queue", 3);
    PUT(a, 10, LOCK_OBTAINED, queue, .value = 0x100);
    PUT(b, 12, LOCK_WAIT, queue, .value = 0x100);
    PUT(a, 15, FREE, site_at("", 4), .value = 0x99);
    PUT(a, 20, ASYNC_BEGIN, site_at("load", 6), .value = 1);
    PUT(a, 30, INSTANT, site_at("now", 6), .value = 0);
    trace_writer.settled_ns = 30;
    tl_writer_flush(&trace_writer);
    assert_string_equal(tracks_now(timeline, true), "async load/0/0: 20+10,load,f4,t1,o1,n1\n"
                                                    "holds queue/0/0: 10+20,f4,t1\n"
                                                    "marks /1/0: 30+0,now,t1\n"
                                                    "waits queue/0/0: 12+18,f4,t2,o1\n");
    /* The recorder is held up between b's block and a's earlier records, so those come too late. */
    PUT(b, 41, LOCK_OBTAINED, queue, .value = 0x100);
    PUT(b, 45, LOCK_RELEASED, queue, .value = 0x100);
    tl_writer_flush(&trace_writer);
    assert_contains(tracks_now(timeline, true), "41+4,t2");
    PUT(a, 40, LOCK_RELEASED, queue, .value = 0x100);
    PUT(a, 50, ASYNC_END, queue, .value = 1);
    trace_finish(60);
    tl_os_file_close(&lock);
    const char *followed = tracks_now(timeline, false);
    assert_contains(followed, "holds queue/0/0: 10+30,t1 41+4,t2\n");
    assert_string_equal(followed, tracks_of_file(0));
    tl_timeline_close(timeline);
}

typedef struct {
    tl_trace trace;
    tl_track *slow;
    char given[64];
    int waits;
} follower;

static void note_event(void *context, const tl_event *event) {
    follower *self = context;
    size_t size = strlen(self->given);
    (void)snprintf(self->given + size, sizeof self->given - size, "%d ",
                   (int)event->record.time_ns);
}

static tl_replay_news write_more(void *context) {
    follower *self = context;
    static const char *const expected[] = {"10 ", "10 20 30 ", "10 20 30 40 "};
    assert_string_equal(self->given, expected[self->waits]);
    if (self->waits++)
        return self->waits == 2 ? TL_REPLAY_QUIET : TL_REPLAY_ENDED;
    PUT(self->slow, 20, INSTANT, site_at("", 1), .value = 0);
    PUT(self->slow, 40, INSTANT, site_at("", 1), .value = 0);
    trace_writer.settled_ns = 35;
    tl_writer_flush(&trace_writer);
    assert_int_equal(tl_trace_follow(&self->trace), TL_FILE_GREW);
    return TL_REPLAY_GREW;
}

static void a_followed_replay_holds_back_what_is_not_settled(void **state) {
    (void)state;
    trace_start();
    tl_track *quick = trace_thread(11, "quick");
    follower self = {.slow = trace_thread(12, "slow")};
    PUT(quick, 10, INSTANT, site_at("", 1), .value = 0);
    PUT(quick, 30, INSTANT, site_at("", 1), .value = 0);
    trace_writer.settled_ns = 15;
    tl_writer_flush(&trace_writer);
    assert_true(tl_trace_open(&self.trace, TRACE, &(tl_error){0}));
    tl_replay replay;
    tl_replay_start(&replay, &self.trace, TL_KIND(INSTANT));
    replay.wait = write_more;
    assert_true(tl_replay_run(&replay, note_event, &self));
    assert_true(self.waits == 3 && !replay.misordered);
    tl_replay_free(&replay);
    tl_trace_close(&self.trace);
    trace_finish(50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(any_tile_of_a_series_is_what_a_scan_gives),
        TEST(each_kind_of_record_becomes_its_track),
        TEST(sparse_records_are_read_without_their_blocks_zones),
        TEST(images_are_found_by_frame_as_jpeg),
        TEST(too_many_names_share_a_track_or_are_said_to_be_left_out),
        TEST(too_much_under_way_stops_only_its_own_tracks),
        TEST(what_is_open_at_a_cut_is_no_mistake),
        TEST(a_live_trace_shows_what_is_open_and_ends_up_exact),
        TEST(a_followed_replay_holds_back_what_is_not_settled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
