/* What grew in a slow window, against the median of the typical ones. */
#include "query/why_internal.h"

#include <stdlib.h>

enum {
    MANY_TYPICAL = 2048, /* windows in all baselines, above which each gets fewer */
    FEW_TYPICAL = 5,
};

typedef struct {
    tl_map steady;  /* the names that most of its windows have */
    tl_keyed parts; /* tl_why_part, with medians */
} baseline;

static uint64_t less(uint64_t a, uint64_t b) {
    return a - tl_min(a, b);
}

static tl_why_part *zone_of(const tl_keyed *parts, const tl_why_part *part) {
    return tl_keyed_find(parts, TL_FACET_ZONE, tl_why_identity(part));
}

static const tl_why_part *counterpart(const tl_keyed *parts, const tl_why_part *part) {
    static const tl_why_part nothing;
    const tl_why_part *found = part ? tl_keyed_find(parts, part->key.scope, part->key.id) : NULL;
    return found ? found : &nothing;
}

static bool is_wait(const tl_why_part *part) {
    return part->key.scope == TL_FACET_LOCK || part->key.scope == TL_FACET_STALL;
}

/* A name made at run time, such as "chunk 17", is new in every frame. So those that are not steady
 * go by their source line. */
static void pool_names(tl_why *why, tl_why_window *window, const tl_map *steady) {
    tl_keyed named = window->parts;
    window->parts = TL_KEYED(tl_why_part);
    for (tl_why_part *part = NULL; (part = tl_keyed_next(&named, part));)
        tl_why_add(why, window, part, steady);
    tl_keyed_free(&named);
}

/* Takes each wait out of its zone's other shares. A wait cannot have more than its zone has left,
 * which it might if other zones began during it. */
static void settle(tl_why_window *window) {
    tl_keyed *parts = &window->parts;
    for (tl_why_part *part = NULL; (part = tl_keyed_next(parts, part));)
        part->ns[TL_SHARE_WORK] = part->ns[TL_SHARE_WHOLE];
    for (tl_why_part *wait = NULL; (wait = tl_keyed_next(parts, wait));) {
        tl_why_part *zone = is_wait(wait) ? zone_of(parts, wait) : NULL;
        if (is_wait(wait))
            wait->ns[TL_SHARE_WORK] =
                zone ? tl_min(wait->ns[TL_SHARE_WHOLE], zone->ns[TL_SHARE_WORK]) : 0;
        for (size_t share = TL_SHARE_BLOCKED; zone && share <= TL_SHARE_WORK; share++)
            zone->ns[share] = less(zone->ns[share], wait->ns[share]);
    }
    for (tl_why_part *part = NULL; (part = tl_keyed_next(parts, part));)
        for (size_t share = TL_SHARE_BLOCKED;
             part->key.scope == TL_FACET_ZONE && share < TL_SHARE_WORK; share++)
            part->ns[TL_SHARE_WORK] = less(part->ns[TL_SHARE_WORK], part->ns[share]);
}

/* ---- The baseline ---- */

static int ascending(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* A short frame has few samples or none, so functions have their mean instead. */
static void take_medians(tl_why_part *into, const tl_why_window *windows, size_t count) {
    uint64_t values[TL_SHARES + 1][TL_WHY_TYPICAL], sum_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const tl_why_part *own = counterpart(&windows[i].parts, into);
        for (size_t share = 0; share < TL_SHARES; share++)
            values[share][i] = own->ns[share];
        values[TL_SHARES][i] = own->count;
        sum_ns += own->ns[TL_SHARE_WHOLE];
    }
    for (size_t share = 0; share <= TL_SHARES; share++) {
        qsort(values[share], count, sizeof(uint64_t), ascending);
        *(share < TL_SHARES ? &into->ns[share] : &into->count) = values[share][(count - 1) / 2];
    }
    if (into->key.scope == TL_FACET_FUNCTION)
        into->ns[TL_SHARE_WHOLE] = sum_ns / tl_max(count, 1);
}

static void find_steady(tl_why *why, baseline *self, const tl_why_window *windows, size_t count) {
    for (size_t i = 0; i <= count / 2 && i < count; i++)
        for (tl_why_part *part = NULL; (part = tl_keyed_next(&windows[i].parts, part));) {
            size_t found = 0;
            for (size_t other = 0; part->key.scope == TL_FACET_ZONE && other < count; other++)
                found += zone_of(&windows[other].parts, part) != NULL;
            if (found > count / 2 && tl_why_identity(part) != TL_WHY_OTHERS)
                why->failed |= !tl_map_put(&self->steady, tl_why_identity(part));
        }
}

/* Those with gaps go last, and do not count unless all have. */
static size_t put_whole_first(tl_why_window *windows, size_t count) {
    size_t whole = 0;
    for (size_t i = 0; i < count; i++)
        if (!windows[i].has_gap) {
            tl_why_window moved = windows[whole];
            windows[whole++] = windows[i];
            windows[i] = moved;
        }
    return whole ? whole : count;
}

static baseline baseline_make(tl_why_study *study, tl_why_window *windows, size_t count) {
    tl_why *why = study->why;
    baseline self = {tl_map_make(&tl_heap), TL_KEYED(tl_why_part)};
    count = put_whole_first(windows, count);
    tl_why_profile(study, windows, count, NULL);
    find_steady(why, &self, windows, count);
    for (size_t i = 0; i < count; i++) {
        pool_names(why, &windows[i], &self.steady);
        settle(&windows[i]);
    }
    for (size_t i = 0; i < count; i++)
        for (tl_why_part *part = NULL; (part = tl_keyed_next(&windows[i].parts, part));) {
            if (tl_keyed_find(&self.parts, part->key.scope, part->key.id))
                continue;
            tl_why_part *median = tl_keyed_put(&self.parts, part->key.scope, part->key.id);
            why->failed |= !median;
            if (median) {
                median->zone = part->zone;
                take_medians(median, windows, count);
            }
        }
    return self;
}

/* ---- Growth ---- */

/* Whether the count grew by a larger factor than the time of each did. */
static bool is_by_count(const tl_why_cause *cause) {
    if (cause->count <= cause->typical_count)
        return false;
    if (!cause->typical_count)
        return cause->typical_ns <= cause->extra_ns;
    double factor = (double)cause->count / (double)cause->typical_count;
    return factor * factor * (double)cause->typical_ns >= (double)cause->time_ns;
}

static void add_cause(tl_buffer *causes, const tl_why_growth *growth, const tl_why_part *part,
                      size_t share) {
    static const tl_why_kind kinds[TL_SHARES] = {[TL_SHARE_BLOCKED] = TL_WHY_BLOCKED,
                                                 [TL_SHARE_PREEMPTED] = TL_WHY_PREEMPTED,
                                                 [TL_SHARE_SUSPENDED] = TL_WHY_SUSPENDED,
                                                 [TL_SHARE_WORK] = TL_WHY_SELF_TIME};
    const tl_why_part *zone = zone_of(&growth->window->parts, part);
    uint64_t typical_ns = counterpart(growth->typical, part)->ns[share];
    if (!zone || part->ns[share] <= typical_ns)
        return;
    bool is_outside = tl_why_identity(part) == TL_WHY_OUTSIDE;
    tl_why_cause cause = {kinds[share],
                          part->ns[share] - typical_ns,
                          part->ns[share],
                          typical_ns,
                          zone->count,
                          counterpart(growth->typical, zone)->count,
                          part->zone.name,
                          part->zone.source,
                          tl_why_identity(part),
                          part->has_other_names,
                          tl_why_detail(part),
                          part->holder,
                          part->holder_zone,
                          .where = part->where,
                          .is_instance = !is_wait(part) && !is_outside,
                          .stretch_ns = part->stretch_ns,
                          .until_ns = part->until_ns};
    if (is_wait(part))
        cause.kind = part->key.scope == TL_FACET_LOCK ? TL_WHY_LOCK_WAIT : TL_WHY_STALL;
    else if (share == TL_SHARE_WORK && (is_outside || is_by_count(&cause)))
        cause.kind = is_outside ? TL_WHY_NO_ZONE : TL_WHY_COUNT;
    tl_buffer_add(causes, &cause, sizeof cause);
}

static int largest_first(const void *left, const void *right) {
    const tl_why_cause *a = left, *b = right;
    const uint64_t first[] = {b->extra_ns, a->stretch_ns, a->kind, a->identity, a->lock},
                   second[] = {a->extra_ns, b->stretch_ns, b->kind, b->identity, b->lock};
    size_t i = 0;
    while (i + 1 < TL_COUNT(first) && first[i] == second[i])
        i++;
    return ascending(&first[i], &second[i]);
}

/* A zone's causes cannot add up to more than it grew. One that sleeps until a deadline is no cause
 * for having been preempted for some of that time instead. */
static void limit_to_zones(tl_why *why, tl_why_growth *growth) {
    tl_map spent = tl_map_make(&tl_heap);
    qsort(growth->causes, growth->count, sizeof(tl_why_cause), largest_first);
    for (tl_why_cause *cause = growth->causes; cause < growth->causes + growth->count; cause++) {
        const tl_why_part *zone =
            tl_keyed_find(&growth->window->parts, TL_FACET_ZONE, cause->identity);
        tl_map_entry *so_far = tl_map_put(&spent, cause->identity);
        why->failed |= !so_far;
        if (!so_far || !zone)
            break;
        uint64_t grown_ns =
            less(zone->ns[TL_SHARE_WHOLE], counterpart(growth->typical, zone)->ns[TL_SHARE_WHOLE]);
        cause->extra_ns = tl_min(cause->extra_ns, grown_ns - so_far->number);
        so_far->number += cause->extra_ns;
    }
    qsort(growth->causes, growth->count, sizeof(tl_why_cause), largest_first);
    while (growth->count && !growth->causes[growth->count - 1].extra_ns)
        growth->count--;
    tl_map_free(&spent);
}

/* One sample is chance, and so is a function with under a seventh of the growth. */
static void add_functions(const tl_why_growth *growth, tl_why_cause *cause) {
    tl_why_function *hot = cause->functions;
    for (tl_why_part *part = NULL; (part = tl_keyed_next(&growth->window->parts, part));) {
        if (part->key.scope != TL_FACET_FUNCTION || tl_why_identity(part) != cause->identity ||
            part->count < 2 || !tl_why_detail(part))
            continue;
        tl_why_function found = {
            tl_why_detail(part),
            less(part->ns[TL_SHARE_WHOLE], counterpart(growth->typical, part)->ns[TL_SHARE_WHOLE])};
        for (size_t i = 0; i < TL_WHY_FUNCTIONS && found.extra_ns > cause->extra_ns / 7; i++)
            if (found.extra_ns > hot[i].extra_ns) {
                tl_why_function pushed = hot[i];
                hot[i] = found;
                found = pushed;
            }
    }
    for (uint64_t i = 0, left_ns = cause->extra_ns; i < TL_WHY_FUNCTIONS; i++)
        left_ns -= hot[i].extra_ns = tl_min(hot[i].extra_ns, left_ns);
}

static void compare_window(tl_why *why, const tl_why_case *which, tl_why_window *window,
                           const baseline *typical, tl_why_judge *judge) {
    tl_buffer causes = tl_buffer_make(&tl_heap);
    tl_why_growth growth = {.window = window, .typical = &typical->parts};
    pool_names(why, window, &typical->steady);
    settle(window);
    for (tl_why_part *part = NULL; (part = tl_keyed_next(&window->parts, part));)
        for (size_t share = is_wait(part) ? TL_SHARE_WORK : TL_SHARE_BLOCKED;
             part->key.scope != TL_FACET_FUNCTION && share < TL_SHARES; share++)
            add_cause(&causes, &growth, part, share);
    growth.causes = TL_ITEMS(tl_why_cause, &causes);
    growth.count = TL_LENGTH(tl_why_cause, &causes);
    if (growth.count)
        limit_to_zones(why, &growth);
    for (size_t i = 0; i < tl_min(growth.count, TL_WHY_CAUSES); i++)
        if (growth.causes[i].kind <= TL_WHY_NO_ZONE)
            add_functions(&growth, &growth.causes[i]);
    why->failed |= causes.failed;
    if (!why->failed)
        judge(why, which, &growth);
    tl_buffer_free(&causes);
    tl_keyed_free(&window->parts);
}

/* ---- Cases ---- */

static bool share_baseline(const tl_why_case *a, const tl_why_case *b) {
    return a->slow->set == b->slow->set && a->worker == b->worker;
}

static int by_baseline_and_start(const void *left, const void *right) {
    const tl_why_case *a = left, *b = right;
    uint64_t first = (uint64_t)a->slow->set << 32 | a->worker,
             second = (uint64_t)b->slow->set << 32 | b->worker;
    return first != second ? ascending(&first, &second)
                           : ascending(&a->slow->frame.start_ns, &b->slow->frame.start_ns);
}

static size_t typical_count(const tl_why *why, const tl_why_case *which, size_t most) {
    return tl_min(TL_LENGTH(tl_frame, &tl_why_set_at(why, which->slow->set)->typical), most);
}

static void add_window(tl_buffer *windows, const tl_why_case *which, const tl_frame *frame) {
    tl_why_window window = {which->worker ? which->worker : frame->thread, frame->start_ns,
                            frame->start_ns + frame->duration_ns, .parts = TL_KEYED(tl_why_part),
                            .waits = tl_buffer_make(&tl_heap)};
    tl_buffer_add(windows, &window, sizeof window);
}

/* The windows are the baseline's, and then one for each case. */
static void compare_run(tl_why_study *study, const tl_why_case *cases, size_t count,
                        tl_why_window *windows, size_t typical, tl_why_judge *judge) {
    baseline usual = baseline_make(study, windows, typical);
    for (size_t i = 0; i < typical; i++)
        tl_keyed_free(&windows[i].parts);
    for (size_t i = 0; i < count && !study->why->failed; i++) {
        tl_why_window *window = &windows[typical + i];
        if (i % TL_WHY_BATCH == 0)
            tl_why_profile(study, window, tl_min(count - i, TL_WHY_BATCH), &usual.steady);
        compare_window(study->why, &cases[i], window, &usual, judge);
    }
    tl_map_free(&usual.steady);
    tl_keyed_free(&usual.parts);
}

void tl_why_compare(tl_why_study *study, tl_why_case *cases, size_t count, tl_why_judge *judge) {
    tl_why *why = study->why;
    if (!count || why->failed)
        return;
    qsort(cases, count, sizeof *cases, by_baseline_and_start);
    size_t baselines = 1;
    for (size_t i = 1; i < count; i++)
        baselines += !share_baseline(&cases[i - 1], &cases[i]);
    size_t most = tl_max(MANY_TYPICAL / baselines, FEW_TYPICAL);

    tl_buffer all = tl_buffer_make(&tl_heap);
    for (const tl_why_case *each = cases; each < cases + count; each++) {
        const tl_frame *typical = TL_ITEMS(tl_frame, &tl_why_set_at(why, each->slow->set)->typical);
        if (each == cases || !share_baseline(each - 1, each))
            for (size_t i = 0; i < typical_count(why, each, most); i++)
                add_window(&all, each, &typical[i]);
        add_window(&all, each, &each->slow->frame);
    }
    why->failed |= all.failed;
    tl_why_window *windows = TL_ITEMS(tl_why_window, &all);
    tl_why_find_waits(study, windows, TL_LENGTH(tl_why_window, &all));
    for (size_t first = 0, end = 0; first < count && !why->failed; first = end) {
        while (end < count && share_baseline(&cases[first], &cases[end]))
            end++;
        size_t typical = typical_count(why, &cases[first], most);
        compare_run(study, cases + first, end - first, windows, typical, judge);
        windows += typical + end - first;
    }
    for (size_t i = 0; i < TL_LENGTH(tl_why_window, &all); i++) {
        tl_keyed_free(&TL_ITEMS(tl_why_window, &all)[i].parts);
        tl_buffer_free(&TL_ITEMS(tl_why_window, &all)[i].waits);
    }
    tl_buffer_free(&all);
}
