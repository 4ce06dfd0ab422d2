/* One zone's details, against a plain list of the zones. */
#include "support_zones.h"

#include "base/text.h"
#include "query/zone.h"

/* Zones that are alike in all of their place cannot be told apart: the first to end answers. */
static const known_zone *first_alike(const known_trace *known, const known_zone *zone) {
    const known_zone *first = known->zones;
    while (tl_place_compare(&first->place, &zone->place))
        first++;
    return first;
}

static void check_lineage(const known_trace *known, const known_zone *zone,
                          const tl_lineage *lineage) {
    assert_int_equal(lineage->count, zone->place.depth + 1);
    for (size_t i = 0; i < lineage->count; i++, zone = &known->zones[zone->parent]) {
        const tl_zone *found = &lineage->zones[i].zone;
        assert_same_place(tl_place_of(found), zone->place);
        assert_int_equal(known_site_of(tl_intern_get(&lineage->sites, found->site)), zone->site);
        assert_int_equal(found->fate, zone->fate);
        assert_int_equal(lineage->zones[i].is_open, zone->is_open);
        if (zone->fate == TL_ZONE_FINISHED)
            assert_int_equal(found->child_ns, zone->child_ns);
        if (zone->parent == NO_PARENT)
            break;
    }
}

static const char *arguments_of(tl_trace *trace, const tl_lineage *lineage, uint64_t *total) {
    tl_arguments arguments;
    assert_true(tl_arguments_gather(&arguments, trace, lineage));
    tl_buffer all = tl_buffer_make(&tl_heap);
    for (size_t i = 0; i < TL_LENGTH(tl_argument, &arguments.rows); i++) {
        const tl_argument *row = &TL_ITEMS(tl_argument, &arguments.rows)[i];
        tl_text key = tl_intern_get(&arguments.texts, row->key);
        tl_text value = tl_intern_get(&arguments.texts, row->value);
        tl_text_format(&all, "%.*s=%.*s ", (int)key.size, key.data, (int)value.size, value.data);
    }
    tl_buffer_add_byte(&all, 0);
    *total = arguments.total;
    tl_arguments_free(&arguments);
    return keep(all.data);
}

static void check_children(known_trace *known, const known_zone *zone, const tl_lineage *lineage) {
    tl_sums all = {0}, by_site[KNOWN_SITES] = {0};
    for (const known_zone *child = known->zones; child < known->zones + known->count; child++) {
        tl_sums one = known_sums(child);
        if (child->parent == zone - known->zones && child->fate == TL_ZONE_FINISHED) {
            tl_sums_merge(&all, &one);
            tl_sums_merge(&by_site[child->site], &one);
        }
    }
    tl_children children;
    assert_true(tl_children_gather(&children, &known->trace, lineage, 2));
    assert_same_sums(&children.all, &all);
    assert_int_equal(tl_ranking_count(&children.longest), tl_min(2, all.count));
    if (all.count)
        assert_same_place(tl_ranking_at(&children.longest, 0)->place, all.longest);
    for (uint32_t row = 0; row < tl_groups_count(&children.sites); row++) {
        const tl_sums *expected = &by_site[known_site_of(tl_intern_get(&children.sites.keys, row))];
        assert_same_sums(tl_groups_at(&children.sites, row), expected);
        assert_same_place(tl_groups_at(&children.sites, row)->longest, expected->longest);
        all.count -= expected->count;
    }
    assert_int_equal(all.count, 0);
    tl_children_free(&children);
}

static void every_zone_is_as_it_was_written(void **state) {
    (void)state;
    for (int round = 0; round < 6; round++) {
        known_trace known;
        make_known_trace(&known);
        for (size_t i = 0; i < known.count; i++) {
            const known_zone *zone = first_alike(&known, &known.zones[i]);
            tl_lineage lineage;
            uint64_t total;
            assert_true(tl_lineage_find(&lineage, &known.trace, zone->place));
            check_lineage(&known, zone, &lineage);
            assert_string_equal(arguments_of(&known.trace, &lineage, &total), zone->given);
            check_children(&known, zone, &lineage);
            tl_lineage_free(&lineage);
        }
        assert_false(known.trace.damaged);
        tl_trace_close(&known.trace);
    }
}

static void open_trace(tl_trace *trace) {
    tl_error error;
    assert_true(tl_trace_open(trace, TRACE, &error));
}

/* As when a zone was picked while it was still open. */
static void a_stale_duration_finds_the_zone_as_it_ended(void **state) {
    (void)state;
    trace_start();
    trace_small_blocks(1, 3);
    tl_track *thread = trace_thread(1, "main");
    put_begin(thread, 10, known_site(0));
    put_end(thread, 10);
    put_begin(thread, 10, known_site(1));
    PUT(thread, 20, ZONE_COLOR, site_at("", 1), .value = 0x123456);
    tl_site renamed = known_site(2);
    assert_true(tl_writer_select(&trace_writer, thread));
    tl_writer_rename(&trace_writer, 1,
                     tl_writer_cell(&trace_writer, tl_writer_site(&trace_writer, &renamed)), 30);
    put_end(thread, 90);
    trace_finish(100);
    tl_trace trace;
    open_trace(&trace);
    tl_lineage lineage;
    assert_true(tl_lineage_find(&lineage, &trace, (tl_place){10, 33, 1, 0}));
    assert_int_equal(lineage.count, 1);
    assert_int_equal(lineage.zones[0].zone.duration_ns, 80);
    assert_int_equal(lineage.zones[0].zone.color, 0x123456);
    assert_int_equal(known_site_of(tl_intern_get(&lineage.sites, lineage.zones[0].zone.site)), 2);
    tl_lineage_free(&lineage);
    assert_true(tl_lineage_find(&lineage, &trace, (tl_place){11, 79, 1, 0}));
    assert_int_equal(lineage.count, 0);
    tl_lineage_free(&lineage);
    tl_trace_close(&trace);
}

static void parents_and_arguments_are_bounded(void **state) {
    (void)state;
    enum { DEPTH = 10000, GIVEN = 2500 };
    trace_start();
    trace_small_blocks(100000, 1);
    tl_track *thread = trace_thread(1, "main");
    for (uint64_t depth = 0; depth < DEPTH; depth++)
        put_begin(thread, depth, known_site(0));
    for (uint64_t i = 0; i < GIVEN; i++) {
        PUT(thread, DEPTH, ZONE_INT, site_at("i", 1), .value = i, .extra = DEPTH - 1);
        if (i % 400 == 0)
            tl_writer_flush(&trace_writer);
    }
    for (uint64_t depth = 0; depth < DEPTH; depth++)
        put_end(thread, DEPTH + depth);
    trace_finish(2 * DEPTH);
    tl_trace trace;
    open_trace(&trace);
    tl_lineage lineage;
    assert_true(tl_lineage_find(&lineage, &trace, (tl_place){DEPTH - 1, 1, 1, DEPTH - 1}));
    assert_int_equal(lineage.count, 1 + TL_PARENT_LIMIT);
    assert_int_equal(lineage.zones[TL_PARENT_LIMIT].zone.duration_ns, 1 + 2 * TL_PARENT_LIMIT);
    uint64_t total;
    const char *given = arguments_of(&trace, &lineage, &total);
    assert_int_equal(total, GIVEN);
    assert_memory_equal(given, "i=0 i=1 ", 8);
    assert_string_equal(given + strlen(given) - 6, "i=999 ");
    tl_lineage_free(&lineage);
    tl_trace_close(&trace);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_zone_is_as_it_was_written),
        TEST(a_stale_duration_finds_the_zone_as_it_ended),
        TEST(parents_and_arguments_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
