/* The self time of each zone within some windows, and the samples that were taken in it.
 *
 * Zones come as they end, so children come before their parent. Each is clipped to the window and
 * measured, and what its children left on the window's pile is taken from it. What remains of the
 * window itself is outside any zone. */
#include "query/why_internal.h"

#include "format/outline_read.h"

#include <stdlib.h>

enum { MANY_SAMPLES = 8192 }; /* in a window; it then keeps every other one */

/* Siblings whose parent has not ended. */
typedef struct {
    uint32_t depth;
    uint64_t ns[TL_SHARES_MEASURED];
    uint64_t from_ns, to_ns;
    uint64_t gap_ns, gap_end_ns; /* the longest between two of them */
} siblings;

typedef struct {
    uint64_t time_ns, weight_ns;
    uint32_t label;
    const tl_why_part *wait; /* if it stands for that, and is no sample */
} sample;

typedef struct {
    tl_buffer pile; /* siblings, the deepest last */
    /* In order of time. The first `unclaimed` lie in no zone that has ended, and those from `next`
     * on lie after all of those. */
    tl_buffer samples;
    size_t unclaimed, next;
    uint64_t seen;
    unsigned halvings;
} progress;

typedef struct {
    tl_why_study *study;
    tl_why_window *windows;
    const tl_map *steady;
    uint64_t near;
    tl_schedule_cursor cursor;
    progress of[TL_WHY_BATCH];
} profiler;

/* ---- Samples ---- */

static tl_text function_name(const tl_hot_functions *all, const tl_hot_call *call) {
    return tl_site_decode(tl_intern_get(&all->identities, call->function)).name;
}

/* The innermost function that has a source file, since the user's own call says more than the
 * library's code. Of those inlined in it, only its own file's count: headers' are too fine. */
static uint32_t label_of(tl_why_study *study, tl_text stack) {
    tl_hot_functions *all = &study->functions;
    if (!study->has_functions) {
        study->has_functions = true;
        study->why->failed |= !tl_hot_functions_start(all, study->why->trace, true);
    }
    uint32_t frames[TL_STACK_LIMIT];
    size_t count = study->why->failed ? 0 : tl_hot_resolve(all, stack, frames);
    study->why->failed |= !count;
    if (!count)
        return TL_WHY_NO_TEXT;
    const tl_hot_frame *frame = NULL;
    for (size_t i = 0; i <= count && (!frame || !tl_hot_call_at(all, frame->first_call)->file.size);
         i++)
        frame = tl_hot_frame_at(all, frames[i % count]);
    const tl_hot_call *call = tl_hot_call_at(all, frame->first_call),
                      *host = call + frame->call_count - 1;
    while (call < host &&
           (call->function == TL_NO_FUNCTION || !tl_text_equal(call->file, host->file)))
        call++;
    return tl_why_site(study->why,
                       &(tl_site){.name = call < host ? function_name(all, call) : tl_text_of(""),
                                  .function = function_name(all, host)});
}

static void add_sample(progress *to, sample taken) {
    if (to->seen++ % (UINT64_C(1) << to->halvings))
        return;
    tl_buffer_add(&to->samples, &taken, sizeof taken);
    if (TL_LENGTH(sample, &to->samples) < MANY_SAMPLES)
        return;
    sample *all = TL_ITEMS(sample, &to->samples);
    for (size_t i = 0; i < MANY_SAMPLES / 2; i++)
        all[i] = all[2 * i];
    to->samples.size /= 2;
    to->halvings++;
}

static void take_sample(void *context, uint32_t track, const tl_record *record) {
    profiler *self = context;
    tl_why_study *study = self->study;
    (void)track;
    if (record->kind != TL_RECORD_SAMPLE || TL_SAMPLE_COUNTER(record->extra) != TL_COUNTER_TIME)
        return;
    for (uint64_t near = self->near; near; near &= near - 1) {
        int i = __builtin_ctzll(near);
        const tl_why_window *window = &self->windows[i];
        if (record->value != window->thread || record->time_ns < window->from_ns ||
            record->time_ns >= window->to_ns)
            continue;
        /* A stack is no zone's site, so its entry is free to hold its label. */
        uint32_t *label = &TL_ITEMS(tl_why_zone, &study->sites)[record->stack].source;
        if (record->stack && !*label)
            *label = label_of(study,
                              tl_site_decode(tl_reader_site(&study->reader, record->stack)).stack);
        if (record->stack)
            add_sample(&self->of[i],
                       (sample){record->time_ns, TL_SAMPLE_PERIOD(record->extra), *label, NULL});
    }
}

/* A wait has its zone's name of that moment, and the zone may be renamed later. So it is claimed as
 * a sample at its middle would be. Short ones of one lock and name go with their longest. */
static void add_waits(tl_why_window *window, progress *to) {
    for (tl_why_part *part = NULL; (part = tl_keyed_next(&window->parts, part));)
        tl_buffer_add(&window->waits, part, sizeof *part);
    tl_keyed_free(&window->parts);
    for (size_t i = 0; i < TL_LENGTH(tl_why_part, &window->waits); i++) {
        const tl_why_part *wait = &TL_ITEMS(tl_why_part, &window->waits)[i];
        uint64_t middle_ns = wait->stretch_ns + (wait->until_ns - wait->stretch_ns) / 2;
        tl_buffer_add(&to->samples, &(sample){middle_ns, .wait = wait}, sizeof(sample));
    }
}

static int by_time(const void *left, const void *right) {
    const sample *a = left, *b = right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static void claim_samples(profiler *self, size_t i, tl_why_zone zone, const siblings *span) {
    progress *own = &self->of[i];
    sample *all = TL_ITEMS(sample, &own->samples);
    while (own->next < TL_LENGTH(sample, &own->samples) && all[own->next].time_ns < span->to_ns)
        all[own->unclaimed++] = all[own->next++];
    while (own->unclaimed && all[own->unclaimed - 1].time_ns >= span->from_ns) {
        const sample *taken = &all[--own->unclaimed];
        tl_why_part part = {tl_why_key(TL_FACET_FUNCTION, taken->label),
                            {taken->weight_ns << own->halvings},
                            .count = 1};
        if (taken->wait)
            part = *taken->wait;
        part.zone = zone;
        part.has_other_names = false;
        tl_why_add(self->study->why, &self->windows[i], &part, self->steady);
    }
}

/* ---- Zones ---- */

static void widen(uint64_t *from_ns, uint64_t *to_ns, uint64_t other_ns, uint64_t other_end_ns) {
    if (other_end_ns > other_ns && other_end_ns - other_ns > *to_ns - *from_ns) {
        *from_ns = other_ns;
        *to_ns = other_end_ns;
    }
}

/* Takes what is at `depth` or deeper off the pile, and leaves the self time in `part`. */
static void take_children(tl_buffer *pile, uint32_t depth, const siblings *own, tl_why_part *part) {
    uint64_t free_until_ns = own->to_ns;
    memcpy(part->ns, own->ns, sizeof own->ns);
    part->stretch_ns = part->until_ns = own->to_ns;
    for (; pile->size; pile->size -= sizeof(siblings)) {
        const siblings *inner = &TL_ITEMS(siblings, pile)[TL_LENGTH(siblings, pile) - 1];
        if (inner->depth < depth)
            break;
        for (size_t share = 0; share < TL_SHARES_MEASURED; share++)
            part->ns[share] -= tl_min(part->ns[share], inner->ns[share]);
        widen(&part->stretch_ns, &part->until_ns, inner->to_ns, free_until_ns);
        widen(&part->stretch_ns, &part->until_ns, inner->gap_ns, inner->gap_end_ns);
        free_until_ns = inner->from_ns;
    }
    widen(&part->stretch_ns, &part->until_ns, own->from_ns, free_until_ns);
}

static void pile_up(tl_buffer *pile, const siblings *own) {
    siblings *last = pile->size ? &TL_ITEMS(siblings, pile)[TL_LENGTH(siblings, pile) - 1] : NULL;
    if (!last || last->depth != own->depth) {
        tl_buffer_add(pile, own, sizeof *own);
        return;
    }
    for (size_t share = 0; share < TL_SHARES_MEASURED; share++)
        last->ns[share] += own->ns[share];
    widen(&last->gap_ns, &last->gap_end_ns, last->to_ns, own->from_ns);
    last->to_ns = own->to_ns;
}

/* `level` is 0 for the window itself, and otherwise 1 more than the depth. */
static void add_self_time(profiler *self, size_t i, tl_place place, uint32_t level,
                          tl_why_zone zone) {
    tl_why_window *window = &self->windows[i];
    siblings own = {level, .from_ns = tl_max(place.start_ns, window->from_ns),
                    .to_ns = tl_min(place.start_ns + place.duration_ns, window->to_ns)};
    own.to_ns = tl_max(own.to_ns, own.from_ns);
    tl_why_measure(&self->cursor, window->thread, own.from_ns, own.to_ns, own.ns);
    tl_why_part part = {tl_why_key(TL_FACET_ZONE, 0),
                        .count = level && place.start_ns >= window->from_ns, .zone = zone,
                        .where = place};
    take_children(&self->of[i].pile, level + 1, &own, &part);
    pile_up(&self->of[i].pile, &own);
    if (!level)
        part.where = (tl_place){part.stretch_ns, part.until_ns - part.stretch_ns, place.thread, 0};
    tl_why_add(self->study->why, window, &part, self->steady);
    if (self->of[i].samples.size)
        claim_samples(self, i, zone, &own);
}

static bool overlaps(const tl_why_window *window, const tl_zone *zone) {
    return zone->start_ns < window->to_ns && (zone->start_ns >= window->from_ns ||
                                              zone->start_ns + zone->duration_ns > window->from_ns);
}

static void take_zones(void *context, const tl_zone *zones, size_t count) {
    profiler *self = context;
    uint64_t end_ns = zones[count - 1].start_ns + zones[count - 1].duration_ns;
    for (uint64_t near = self->near; near; near &= near - 1) {
        size_t i = (size_t)__builtin_ctzll(near);
        const tl_why_window *window = &self->windows[i];
        if (window->thread != zones->thread || window->from_ns > end_ns ||
            tl_trace_is_loose(self->study->why->trace, window->thread))
            continue;
        for (const tl_zone *zone = zones; zone < zones + count; zone++)
            if (overlaps(window, zone))
                add_self_time(
                    self, i, tl_place_of(zone), zone->depth + 1,
                    tl_why_study_zone(self->study, zone->site,
                                      tl_why_is_long(window, zone->duration_ns - zone->child_ns)));
    }
}

static void take_open_zones(profiler *self, size_t i) {
    typedef struct {
        tl_zone zone;
        tl_text site;
    } open_zone;
    tl_why *why = self->study->why;
    tl_buffer open = tl_buffer_make(&tl_heap);
    tl_zone zone;
    for (tl_open_walk walk = tl_snapshot_open_zones(&self->study->end);
         tl_open_walk_step(&walk, &zone);)
        if (zone.thread == self->windows[i].thread && overlaps(&self->windows[i], &zone))
            tl_buffer_add(&open, &(open_zone){zone, walk.site}, sizeof(open_zone));
    for (size_t left = TL_LENGTH(open_zone, &open); left--;) {
        const open_zone *each = &TL_ITEMS(open_zone, &open)[left];
        add_self_time(self, i, tl_place_of(&each->zone), each->zone.depth + 1,
                      tl_why_zone_of(why, tl_site_decode(each->site), true));
    }
    why->failed |= open.failed;
    tl_buffer_free(&open);
}

static void finish_window(profiler *self, size_t i) {
    tl_why *why = self->study->why;
    tl_why_window *window = &self->windows[i];
    tl_place whole = {window->from_ns, window->to_ns - window->from_ns, window->thread, 0};
    take_open_zones(self, i);
    /* A custom track's zones have nothing inside, and may overlap. */
    bool is_loose = tl_why_is_of_zones(why) && tl_trace_is_loose(why->trace, window->thread);
    add_self_time(self, i, whole, is_loose,
                  (tl_why_zone){is_loose ? tl_why_set_at(why, 0)->name : TL_WHY_OUTSIDE, 0});
    tl_cpu_time time = {0};
    tl_schedule_measure(&self->cursor, whole.thread, whole.start_ns, whole.duration_ns, &time);
    window->has_states = time.ns[TL_STATE_UNKNOWN] < whole.duration_ns / 2;
    why->failed |= self->of[i].pile.failed || self->of[i].samples.failed || window->waits.failed;
    tl_buffer_free(&window->waits);
    tl_buffer_free(&self->of[i].pile);
    tl_buffer_free(&self->of[i].samples);
}

void tl_why_profile(tl_why_study *study, tl_why_window *windows, size_t count,
                    const tl_map *steady) {
    profiler self = {study, windows, steady, .cursor = tl_schedule_cursor_make(&study->schedule)};
    for (size_t i = 0; i < count; i++)
        self.of[i].pile = self.of[i].samples = tl_buffer_make(&tl_heap);
    tl_why_study_read(study, windows, count, TL_KIND(SAMPLE), &self.near,
                      &(tl_visitor){.record = take_sample, .context = &self});
    for (progress *own = self.of; own < self.of + count; own++) {
        add_waits(&windows[own - self.of], own);
        if (own->samples.size)
            qsort(own->samples.data, TL_LENGTH(sample, &own->samples), sizeof(sample), by_time);
    }
    tl_why_study_read(study, windows, count, 0, &self.near,
                      &(tl_visitor){take_zones, .context = &self});
    for (size_t i = 0; i < count; i++)
        finish_window(&self, i);
}
