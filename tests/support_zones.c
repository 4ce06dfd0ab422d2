#include "support_zones.h"

#include <inttypes.h>

enum { STEPS = 700, DEEPEST = 9 };

tl_site known_site(uint32_t site) {
    static const char *const names[KNOWN_SITES] = {"Alpha", "beta",  "alphabet",
                                                   "beta",  "gamma", "rare"};
    return site_at(names[site], site + 1);
}

uint32_t known_site_of(tl_text encoded) {
    return tl_site_decode(encoded).line - 1;
}

typedef struct {
    tl_track *track;
    uint64_t now_ns;
    int top;
} known_thread;

static uint64_t random_step(void) {
    return random_below(2) ? 0 : random_below(UINT64_C(1) << random_below(14));
}

static known_zone *add_zone(known_trace *known, const known_thread *thread, uint64_t start_ns) {
    known_zone *zone = &known->zones[known->count++];
    uint32_t depth = thread->top == NO_PARENT ? 0 : known->zones[thread->top].place.depth + 1;
    *zone = (known_zone){{start_ns, 0, thread->track->id, depth},
                         .site = (uint32_t)random_below(KNOWN_SITES - !!random_below(8)),
                         .parent = thread->top,
                         .given = ""};
    return zone;
}

static void pop(known_trace *known, known_thread *thread, tl_zone_fate fate, uint64_t end_ns) {
    known_zone *zone = &known->zones[thread->top];
    zone->place.duration_ns = end_ns - zone->place.start_ns;
    zone->fate = fate;
    thread->top = zone->parent;
    if (zone->parent != NO_PARENT)
        known->zones[zone->parent].child_ns +=
            fate == TL_ZONE_FINISHED ? zone->place.duration_ns : zone->child_ns;
}

static void give(known_thread *thread, known_zone *zone) {
    uint64_t choice = random_below(3), depth = zone->place.depth;
    if (choice == 0) {
        (void)snprintf(zone->text, sizeof zone->text, "t%" PRIu64, random_below(3));
        PUT(thread->track, thread->now_ns, ZONE_TEXT, site_at("", 50), .extra = depth,
            .text = tl_text_of(zone->text));
        zone->given = format("%s=%s ", zone->given, zone->text);
    } else if (choice == 1) {
        int64_t value = INT64_MIN + (int64_t)random_below(3);
        (void)snprintf(zone->size, sizeof zone->size, "%" PRId64, value);
        PUT(thread->track, thread->now_ns, ZONE_INT, site_at("size", 51), .value = (uint64_t)value,
            .extra = depth);
        zone->given = format("%ssize=%s ", zone->given, zone->size);
    } else {
        PUT(thread->track, thread->now_ns, ZONE_STRING, site_at("path", 52), .extra = depth,
            .text = tl_text_of("a.png"));
        zone->given = format("%spath=a.png ", zone->given);
    }
}

static void take_step(known_trace *known, known_thread *thread) {
    thread->now_ns += random_step();
    known_zone *top = thread->top == NO_PARENT ? NULL : &known->zones[thread->top];
    uint64_t choice = random_below(100);
    if (thread->top == NO_PARENT || (choice < 38 && top->place.depth < DEEPEST)) {
        put_begin(thread->track, thread->now_ns,
                  known_site(add_zone(known, thread, thread->now_ns)->site));
        thread->top = (int)known->count - 1;
    } else if (choice < 73) {
        put_end(thread->track, thread->now_ns);
        pop(known, thread, TL_ZONE_FINISHED, thread->now_ns);
    } else if (choice < 76) {
        assert_true(tl_writer_select(&trace_writer, thread->track));
        tl_writer_abandon(&trace_writer, thread->now_ns,
                          choice % 2 ? TL_ABANDON_UNFINISHED : TL_ABANDON_END_LOST);
        pop(known, thread, choice % 2 ? TL_ZONE_UNFINISHED : TL_ZONE_END_LOST, thread->now_ns);
    } else {
        give(thread, top->parent != NO_PARENT && choice < 82 ? &known->zones[top->parent] : top);
    }
}

static void place_zone(known_trace *known, known_thread *track) {
    known_zone *zone = add_zone(known, track, 1000 * random_below(20));
    zone->place.duration_ns = random_step();
    tl_site site = known_site(zone->site);
    assert_true(tl_writer_select(&trace_writer, track->track));
    tl_writer_place_zone(&trace_writer,
                         tl_writer_cell(&trace_writer, tl_writer_site(&trace_writer, &site)),
                         zone->place.start_ns, zone->place.start_ns + zone->place.duration_ns);
    track->now_ns = tl_max(track->now_ns, zone->place.start_ns + zone->place.duration_ns);
}

void make_known_trace(known_trace *known) {
    *known = (known_trace){.zones = keep(calloc(STEPS, sizeof(known_zone)))};
    trace_start();
    trace_small_blocks(1 + random_below(60), 1 + random_below(200));
    known_thread threads[KNOWN_THREADS], *custom = &threads[KNOWN_THREADS - 1], *thread = threads;
    for (known_thread *each = threads; each <= custom; each++)
        *each = (known_thread){
            each < custom
                ? trace_thread(100, "thread")
                : tl_writer_add_named_track(&trace_writer, 1, TL_TRACK_CUSTOM, tl_text_of("disk")),
            0, NO_PARENT};
    uint64_t end_ns = 0;
    for (size_t step = 0; step < STEPS; step++) {
        if (!random_below(thread == custom ? 3 : 15))
            thread = &threads[random_below(KNOWN_THREADS)];
        (thread == custom ? place_zone : take_step)(known, thread);
        end_ns = tl_max(end_ns, thread->now_ns);
    }
    bool is_cut = !random_below(3);
    if (is_cut) { /* nothing more reaches the file */
        tl_writer_flush(&trace_writer);
        tl_text bytes = read_file(TRACE);
        trace_finish(end_ns);
        write_file(TRACE, bytes);
    } else {
        trace_finish(end_ns);
    }
    for (thread = threads; thread < custom; thread++) {
        while (thread->top != NO_PARENT) {
            known->zones[thread->top].is_open = is_cut;
            pop(known, thread, TL_ZONE_UNFINISHED, end_ns);
        }
    }
    tl_error error;
    assert_true(tl_trace_open(&known->trace, TRACE, &error));
    known->trace.skips_checks = true;
}

void random_range(const known_trace *known, uint64_t *from_ns, uint64_t *to_ns) {
    uint64_t one_ns = known->zones[random_below(known->count)].place.start_ns;
    uint64_t other_ns = known->zones[random_below(known->count)].place.start_ns;
    bool whole = random_below(2);
    *from_ns = whole ? 0 : tl_min(one_ns, other_ns);
    *to_ns = whole ? UINT64_MAX : tl_max(one_ns, other_ns);
}

tl_sums known_sums(const known_zone *zone) {
    uint64_t duration_ns = zone->place.duration_ns;
    return (tl_sums){1, duration_ns, duration_ns - zone->child_ns, zone->place};
}

void assert_same_place(tl_place actual, tl_place expected) {
    assert_int_equal(actual.start_ns, expected.start_ns);
    assert_int_equal(actual.thread, expected.thread);
    assert_int_equal(actual.depth, expected.depth);
    assert_int_equal(actual.duration_ns, expected.duration_ns);
}

void assert_same_sums(const tl_sums *actual, const tl_sums *expected) {
    assert_int_equal(actual->count, expected->count);
    assert_int_equal(actual->total_ns, expected->total_ns);
    assert_int_equal(actual->self_ns, expected->self_ns);
    assert_int_equal(actual->longest.duration_ns, expected->longest.duration_ns);
}
