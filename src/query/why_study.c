/* Reading only the blocks that some windows need, and keeping what is found in bounded memory. */
#include "query/why_internal.h"

#include "base/hash.h"
#include "format/outline_read.h"
#include "query/timeline_stacks.h"
#include "query/zone_scan.h"

enum {
    MANY_TEXTS = 200000,
    MANY_BYTES = 16 << 20,
    MANY_PARTS = 4096, /* in a window */
};

static uint32_t add_text(tl_why *why, tl_text name, size_t rooms) {
    uint64_t hash = tl_hash(name.data, name.size) >> 1;
    if ((why->names.count >= rooms * MANY_TEXTS || why->texts.bytes.size >= rooms * MANY_BYTES) &&
        !tl_map_find(&why->names, hash))
        return TL_WHY_OTHERS;
    uint32_t id = tl_intern_add(&why->texts, name);
    why->failed |= id == TL_INTERN_FAILED || !tl_map_put(&why->names, hash);
    return why->failed ? TL_WHY_NO_TEXT : id;
}

uint32_t tl_why_name(tl_why *why, tl_text name) {
    return add_text(why, name, 1);
}

uint32_t tl_why_vital_name(tl_why *why, tl_text name) {
    return add_text(why, name, 2);
}

uint32_t tl_why_site(tl_why *why, const tl_site *site) {
    tl_buffer encoded = tl_buffer_make(&tl_heap);
    tl_site_encode(&encoded, site);
    why->failed |= encoded.failed;
    uint32_t id = tl_why_vital_name(why, tl_buffer_text(&encoded));
    tl_buffer_free(&encoded);
    return id == TL_WHY_OTHERS ? TL_WHY_NO_TEXT : id;
}

/* Where zones have no source line, as in an import, the query's pattern stands for one. */
tl_why_zone tl_why_zone_of(tl_why *why, tl_site site, bool is_vital) {
    bool has_source =
        site.file.size || (why->query.zone && tl_text_matches(site.name, why->query.zone));
    uint32_t source =
        has_source ? tl_why_site(why, &(tl_site){.file = site.file, site.line}) : TL_WHY_NO_TEXT;
    return (tl_why_zone){(is_vital ? tl_why_vital_name : tl_why_name)(why, site.name), source};
}

void tl_why_study_start(tl_why_study *study, tl_why *why) {
    *study = (tl_why_study){why, tl_reader_make(why->trace), tl_buffer_make(&tl_heap),
                            tl_schedule_make(), .end.trace = *why->trace};
    study->end.depths = study->end.extents = study->end.open_zones = tl_buffer_make(&tl_heap);
    tl_stacks stacks = tl_stacks_make();
    why->failed |= !tl_stacks_update(&stacks, &study->end) ||
                   !tl_schedule_load(&study->schedule, why->trace, UINT64_MAX, &why->error);
    tl_stacks_free(&stacks);
    why->has_switches = !tl_schedule_is_empty(&study->schedule);
}

void tl_why_study_free(tl_why_study *study) {
    study->why->failed |= !tl_reader_free(&study->reader);
    tl_buffer_free(&study->sites);
    tl_schedule_free(&study->schedule);
    tl_buffer_free(&study->end.depths);
    tl_buffer_free(&study->end.extents);
    tl_buffer_free(&study->end.open_zones);
    if (study->has_functions)
        tl_hot_functions_free(&study->functions);
}

tl_why_zone tl_why_study_zone(tl_why_study *study, uint32_t site, bool is_vital) {
    tl_why_zone *known = &TL_ITEMS(tl_why_zone, &study->sites)[site];
    if ((!known->name && !known->source) || (is_vital && known->name == TL_WHY_OTHERS))
        *known = tl_why_zone_of(study->why, tl_site_decode(tl_reader_site(&study->reader, site)),
                                is_vital);
    return *known;
}

static uint64_t touched(const tl_why_window *windows, size_t count, uint64_t first_ns,
                        uint64_t last_ns) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= (uint64_t)(first_ns <= windows[i].to_ns && last_ns >= windows[i].from_ns) << i;
    return bits;
}

static bool enter(tl_why_study *self, const tl_span *span) {
    if (self->reader.span != span) {
        tl_reader_enter(&self->reader, span);
        self->sites.size = 0;
        self->why->failed |=
            !tl_buffer_extend(&self->sites, self->reader.site_count * sizeof(tl_why_zone));
    }
    return !self->why->failed;
}

/* A block reaches back to the start of each zone that ends in it, so these have every zone that
 * overlaps a window and ever ends. */
void tl_why_study_read(tl_why_study *study, tl_why_window *windows, size_t count, uint64_t kinds,
                       uint64_t *near, const tl_visitor *visitor) {
    tl_reader *reader = &study->reader;
    const tl_buffer *spans = &reader->trace->spans;
    for (size_t i = 0; i < TL_LENGTH(tl_span, spans); i++) {
        const tl_span *span = &TL_ITEMS(tl_span, spans)[i];
        if (!touched(windows, count, span->first_ns, span->last_ns) || !enter(study, span))
            continue;
        tl_trace_note_progress(reader->trace, i, TL_LENGTH(tl_span, spans));
        for (tl_events_block block = {0}; tl_reader_next_events(reader, 0, &block);) {
            *near = touched(windows, count, block.header.first_ns, block.header.last_ns);
            if (*near && kinds)
                (void)tl_reader_visit_records(reader, block.offset, block.outline, kinds, visitor);
            else if (*near)
                tl_scan_decode(reader, &(tl_scan_block){block.offset, block.header}, visitor);
        }
    }
}

void tl_why_measure(tl_schedule_cursor *cursor, uint32_t thread, uint64_t from_ns, uint64_t to_ns,
                    uint64_t *ns) {
    ns[TL_SHARE_WHOLE] = to_ns - from_ns;
    if (tl_schedule_is_empty(cursor->schedule))
        return;
    tl_cpu_time time = {0};
    tl_schedule_measure(cursor, thread, from_ns, to_ns - from_ns, &time);
    ns[TL_SHARE_BLOCKED] = time.ns[TL_STATE_BLOCKED];
    ns[TL_SHARE_PREEMPTED] = time.ns[TL_STATE_PREEMPTED];
    ns[TL_SHARE_SUSPENDED] = time.ns[TL_STATE_SUSPENDED];
}

/* A vote by time, which finds the majority, if there is one, with no list of the candidates. */
static void weigh_holder(tl_why_part *sum, const tl_why_part *more) {
    if (sum->holder == more->holder && sum->holder_zone == more->holder_zone) {
        sum->lead_ns += more->lead_ns;
    } else if (sum->lead_ns >= more->lead_ns) {
        sum->lead_ns -= more->lead_ns;
    } else {
        sum->lead_ns = more->lead_ns - sum->lead_ns;
        sum->holder = more->holder;
        sum->holder_zone = more->holder_zone;
    }
}

/* A full window still takes what its baseline has; the rest goes by source line, and at last
 * together. */
static tl_why_part *part_for(tl_why_window *window, const tl_why_part *more, const tl_map *steady) {
    tl_why_zone zone = more->zone;
    uint32_t facet = more->key.scope;
    uint64_t detail = (uint64_t)tl_why_detail(more) << 32;
    bool is_steady = steady && tl_map_find(steady, zone.name);
    uint64_t id = detail | (steady && !is_steady && zone.source ? zone.source : zone.name);
    tl_why_part *part = tl_keyed_find(&window->parts, facet, id);
    size_t count = window->parts.count;
    if (part || count < MANY_PARTS || (is_steady && facet != TL_FACET_FUNCTION))
        return part ? part : tl_keyed_put(&window->parts, facet, id);
    id = detail | (zone.source ? zone.source : TL_WHY_OTHERS);
    part = tl_keyed_find(&window->parts, facet, id);
    return part ? part
                : tl_keyed_put(&window->parts, facet, count / 2 < MANY_PARTS ? id : TL_WHY_OTHERS);
}

void tl_why_add(tl_why *why, tl_why_window *window, const tl_why_part *more, const tl_map *steady) {
    tl_why_part *sum = part_for(window, more, steady);
    why->failed |= !sum;
    if (!sum)
        return;
    bool is_first = !sum->until_ns && !sum->count;
    for (size_t share = 0; share < TL_SHARES_MEASURED; share++)
        sum->ns[share] += more->ns[share];
    sum->count += more->count;
    sum->has_other_names |=
        more->has_other_names || (!is_first && sum->zone.name != more->zone.name);
    if (is_first || more->until_ns - more->stretch_ns > sum->until_ns - sum->stretch_ns) {
        sum->zone = more->zone;
        sum->where = more->where;
        sum->stretch_ns = more->stretch_ns;
        sum->until_ns = more->until_ns;
    }
    if (more->lead_ns)
        weigh_holder(sum, more);
}
