/* The drain on arenas made by hand, for what no real machine does on request. */
#include "arena/catalog.h"
#include "drain/drain.h"
#include "support.h"

#include <fcntl.h>

static uint64_t convert(const tl_clock *clock, uint64_t tick) {
    tl_line line;
    assert_true(tl_clock_line(clock, tick, &line));
    assert_true(tl_line_covers(&line, tick));
    return tl_line_ns(&line, tick);
}

static void the_clock_is_increasing_exact_and_never_revised(void **state) {
    (void)state;
    static tl_clock clock;
    /* Up for months, at 3 GHz. Knots are microseconds to weeks apart, and a little noisy. */
    tl_knot knot = {3 * 300ULL * 86400 * TL_SECOND, 300ULL * 86400 * TL_SECOND};
    tl_clock_start(&clock, knot);
    uint64_t first_tick = knot.tick, latest_ns = 0, earlier_tick = knot.tick, earlier_ns = knot.ns;
    for (int i = 0; i < 2 * TL_KNOTS; i++) {
        uint64_t step_ns = 1000 + random_below(1ULL << random_below(i % 100 ? 34 : 51));
        tl_knot next = {knot.tick + 3 * step_ns + random_below(60), knot.ns + step_ns};
        assert_true(tl_clock_add(&clock, next));
        assert_int_equal(convert(&clock, earlier_tick), earlier_ns);
        assert_int_equal(convert(&clock, knot.tick), knot.ns);
        for (uint64_t tick = knot.tick; tick < next.tick; tick += 1 + random_below(step_ns)) {
            uint64_t ns = convert(&clock, tick), ideal_ns = knot.ns + (tick - knot.tick) / 3;
            assert_true(ns >= latest_ns);
            assert_in_range(ns, ideal_ns - 25, ideal_ns + 1);
            earlier_tick = tick;
            earlier_ns = latest_ns = ns;
        }
        knot = next;
    }
    assert_true(convert(&clock, first_tick + 5) < latest_ns); /* older than every knot kept */
    tl_line line;
    assert_false(tl_clock_line(&clock, knot.tick + 1, &line));
    assert_false(tl_clock_line(&clock, first_tick - 1, &line));
    assert_false(tl_clock_add(&clock, (tl_knot){knot.tick - 1, knot.ns + 1}));
}

static tl_arena arena;
static tl_chunk *chunk;
static uint64_t chunk_tick;
static uint32_t used;
enum { SITE = 1 << TL_TAG_SHIFT };

/* An arena that began 50 ms ago, with one site and one thread's empty chunk. */
static void make_arena(void) {
    assert_true(tl_arena_plan(&arena.layout, 1 << 20));
    arena.mapped_size = arena.layout.size;
    arena.header = keep(aligned_alloc(TL_CHUNK_UNIT, arena.mapped_size));
    arena.base = (char *)arena.header;
    memset(arena.header, 0, arena.mapped_size);
    do { /* until the ticks that the tests use share their high half */
        tl_os_counter_pair(&arena.layout.start_tick, &arena.layout.start_ns);
        sleep_ms(50);
    } while (tl_os_counter() >> 32 != arena.layout.start_tick >> 32);
    arena.header->layout = arena.layout;
    arena.header->timer = TL_TIMER_COUNTER;
    char *entry = (char *)arena.header + arena.layout.catalog_offset + TL_CATALOG_UNIT;
    tl_site_entry site = {.kind = TL_ENTRY_SITE, .header_size = sizeof site, .sizes = {1}};
    memcpy(entry, &site, sizeof site);
    entry[sizeof site] = 'z';
    uint32_t size, id = tl_arena_take(&arena, TL_POOL_SMALL);
    chunk = tl_arena_chunk(&arena, id, &size);
    used = 0;
    chunk->thread = 1;
    chunk->timer = TL_TIMER_COUNTER;
    chunk->tick = chunk_tick = arena.layout.start_tick;
    arena.header->readers = 1U << TL_READER_RECORDER;
    tl_arena_announce(&arena, id);
}

static void add_half(uint32_t half) {
    memcpy((char *)(chunk + 1) + TL_FIRST_TAG + used, &half, sizeof half);
    used += sizeof half;
}

/* `added` is what its kind adds, in halves of words. */
static void add_long_event(uint32_t kind, uint32_t ticks, const uint32_t *added, size_t count) {
    add_half(SITE + kind);
    for (size_t i = 0; i < count; i++)
        add_half(added[i]);
    add_half((uint32_t)chunk_tick + ticks);
}

static void add_event(uint32_t kind, uint32_t ticks) {
    add_long_event(kind, ticks, NULL, 0);
}

static int write_to(void *file, const void *data, size_t size) {
    return tl_os_write(*(int *)file, data, size);
}

static void drain_to_file(void) {
    int file = open(TRACE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    static tl_drain drain;
    tl_writer writer;
    assert_true(tl_writer_start(&writer, &tl_heap, write_to, &file, arena.layout.start_ns, 0));
    tl_drain_start(&drain, &arena, &writer, (tl_drain_options){.from_birth = true});
    tl_drain_seal(&drain, TL_SEAL_ENDED);
    assert_int_equal(writer.sink.error, 0);
    tl_drain_free(&drain);
    tl_writer_free(&writer);
    close(file);
}

static void a_timer_that_steps_back_is_replaced(void **state) {
    (void)state;
    make_arena();
    for (uint32_t i = 0; i < 10; i++) {
        add_event(TICKLINE_KIND_BEGIN, 1000000 + 100 * i);
        add_event(TICKLINE_KIND_END, i == 5 ? 1000 : 1000050 + 100 * i);
    }
    drain_to_file();
    assert_int_equal(problems(INFO(), "timer_fault"), 1);
    assert_int_equal(arena.header->timer, TL_TIMER_MONOTONIC);
    json_t *row = named(STATS(), "z");
    assert_int_equal(number(row, "count"), 10);
    assert_int_equal(number(row, "min_ns"), 0);
    assert_in_range(number(row, "max_ns"), 1, 100);
}

static void events_from_a_later_version_are_skipped(void **state) {
    (void)state;
    make_arena();
    add_event(TICKLINE_KIND_BEGIN, 10);
    add_event(0x3f, 20);
    add_long_event(0x5f, 25, (uint32_t[]){UINT32_MAX, UINT32_MAX}, 2);
    add_long_event(0x7f, 30, (uint32_t[]){UINT32_MAX, UINT32_MAX, 1, 2}, 4);
    add_long_event(0xff, 40, (uint32_t[]){9, 0, 1, 2, 3, 4}, 6);
    add_event(TICKLINE_KIND_END, 50);
    drain_to_file();
    assert_int_equal(number(assert_clean(), "zones"), 1);
}

static void dropped_pops_undo_skipped_pushes_first(void **state) {
    (void)state;
    for (uint64_t closes = 0; closes < 2; closes++) {
        make_arena();
        add_event(TICKLINE_KIND_PUSH, 10);
        add_long_event(TICKLINE_KIND_SKIPPED, 20, (uint32_t[]){UINT32_MAX, 0}, 2);
        chunk->dropped = chunk->dropped_ends = UINT32_MAX + closes;
        drain_to_file();
        assert_int_equal(problems(INFO(), "unfinished_zone"), !closes);
    }
}

static void random_words_give_a_sound_file(void **state) {
    (void)state;
    make_arena();
    tl_text pristine = {memcpy(keep(malloc(arena.mapped_size)), arena.header, arena.mapped_size),
                        arena.mapped_size};
    static const uint32_t kinds[] = {0,    0,    0,    1,    1,    1,    2,    0x40,
                                     0x41, 0x42, 3,    9,    0x45, 0x57, 0x58, 0x60,
                                     0x62, 0x80, 0x81, 0x82, 0x82, 0x82, 0x83};
    long long zones = 0;
    for (int round = 0; round < 200; round++) {
        memcpy(arena.header, pristine.data, pristine.size);
        used = 0;
        for (uint32_t i = 0; i < 60; i++) {
            uint32_t kind = kinds[random_below(TL_COUNT(kinds))];
            uint32_t words = kind < 0x80 ? 0 : 3 + (uint32_t)random_below(4);
            uint32_t added[14] = {kind < 0x80 ? SITE : words * 8};
            for (size_t half = 2; half < TL_COUNT(added); half++)
                added[half] = (uint32_t)random_below(half % 2 ? 2 : 300);
            /* The end of a tl_detail: the name's size, any kind at all, and flags. */
            added[7] = (uint32_t)(random_below(words > 3 ? 4 : 1) | random_below(0xa0) << 16 |
                                  random_below(words > 5 ? 8 : 4) << 24);
            add_long_event(kind, 100 * i, added,
                           kind < 0x40   ? 0
                           : kind < 0x60 ? 2
                           : kind < 0x80 ? 4
                                         : 2 + 2 * words);
        }
        chunk->filled = round % 2 ? used : 0;
        for (uint64_t i = random_below(6); i; i--)
            ((uint8_t *)chunk)[random_below(sizeof *chunk + used)] = (uint8_t)random_below(256);
        drain_to_file();
        process *child = assert_exit(RUN(TICKLINE, "stats", TRACE, "--scan", "--csv"), 0);
        assert_string_equal(child->errors, "");
        zones += (long long)count_lines(child->output) - 1;
    }
    assert_true(zones > 50);
}

static void a_bad_layout_is_refused(void **state) {
    (void)state;
    make_arena();
    tl_arena view;
    tl_error error;
    assert_true(tl_arena_view(&view, arena.header, arena.mapped_size, &error));
    assert_false(tl_arena_view(&view, arena.header, arena.layout.cold_offset, &error));
    assert_false(tl_arena_view(&view, arena.header, 8, &error));
    arena.header->layout.pools[TL_POOL_SMALL].chunk_size = 0;
    assert_false(tl_arena_view(&view, arena.header, arena.mapped_size, &error));
    arena.header->layout.version++;
    assert_false(tl_arena_view(&view, arena.header, arena.mapped_size, &error));
    assert_contains(error.message, "newer");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_clock_is_increasing_exact_and_never_revised),
        TEST(a_timer_that_steps_back_is_replaced),
        TEST(events_from_a_later_version_are_skipped),
        TEST(dropped_pops_undo_skipped_pushes_first),
        TEST(random_words_give_a_sound_file),
        TEST(a_bad_layout_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
