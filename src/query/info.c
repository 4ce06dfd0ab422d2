#include "query/info.h"

#include "format/measure.h"
#include "query/spans.h"

#include <stdlib.h>

#define TL_AS_CAUSE(number, symbol, name, why) [number] = {name, why},
static const tl_cause problems[] = {{"unknown", "from a later version"}, TL_PROBLEMS(TL_AS_CAUSE)};
static const tl_cause losses[] = {{"unknown", "from a later version"}, TL_LOSSES(TL_AS_CAUSE)};

static uint32_t known_cause(uint32_t kind, uint32_t cause) {
    return cause < (kind == TL_RECORD_LOSS ? TL_COUNT(losses) : TL_COUNT(problems)) ? cause : 0;
}

tl_cause tl_finding_cause(tl_record_kind kind, uint32_t cause) {
    return (kind == TL_RECORD_LOSS ? losses : problems)[known_cause(kind, cause)];
}

/* One span's share, by the span's own site ids. */
typedef struct {
    tl_map thread_zones, tallies;
    bool failed;
} share;

static bool add(tl_map *map, uint64_t key, uint64_t count) {
    tl_map_entry *entry = tl_map_put(map, key);
    if (entry)
        entry->number += count;
    return entry != NULL;
}

static void add_tally(void *context, tl_tally tally) {
    share *self = context;
    self->failed |= !add(&self->tallies, tl_tally_key(tally), tally.count);
}

static void add_record(void *context, uint32_t thread, const tl_record *record) {
    (void)thread;
    add_tally(context, tl_tally_of(record));
}

static void add_zones(void *context, const tl_zone *zones, size_t count) {
    share *self = context;
    uint64_t finished = 0;
    for (const tl_zone *zone = zones; zone < zones + count; zone++) {
        finished += zone->fate == TL_ZONE_FINISHED;
        if (zone->fate == TL_ZONE_UNFINISHED)
            add_tally(self,
                      (tl_tally){TL_RECORD_PROBLEM, TL_PROBLEM_UNFINISHED_ZONE, zone->site, 1});
    }
    self->failed |= !add(&self->thread_zones, zones->thread, finished);
}

static void add_cell(void *context, uint32_t thread, uint32_t site, tl_text measure) {
    share *self = context;
    (void)site;
    self->failed |= !add(&self->thread_zones, thread, tl_measure_count(measure));
}

static bool add_share(tl_info *info, const tl_reader *reader, const share *part) {
    bool ok = !part->failed;
    for (tl_map_entry *entry = NULL; ok && (entry = tl_map_next(&part->thread_zones, entry));) {
        info->zones += entry->number;
        ok = add(&info->thread_zones, entry->key, entry->number);
    }
    for (tl_map_entry *entry = NULL; ok && (entry = tl_map_next(&part->tallies, entry));) {
        tl_tally tally = tl_tally_from(entry->key, entry->number);
        info->frames += tally.kind == TL_RECORD_FRAME ? tally.count : 0;
        info->plot_values += tally.kind == TL_RECORD_PLOT ? tally.count : 0;
        info->messages += tally.kind == TL_RECORD_MESSAGE ? tally.count : 0;
        info->stalls += tally.kind == TL_RECORD_STALL ? tally.count : 0;
        info->lost_events += tally.kind == TL_RECORD_LOSS ? tally.count : 0;
        if (tally.kind == TL_RECORD_PROBLEM || tally.kind == TL_RECORD_LOSS) {
            tally.cause = known_cause(tally.kind, tally.cause);
            tally.site = tl_intern_add(&info->sites, tl_reader_site(reader, tally.site));
            ok = tally.site != TL_INTERN_FAILED &&
                 add(&info->tallies, tl_tally_key(tally), tally.count);
        }
    }
    return ok;
}

static bool gather_span(void *info, tl_reader *reader, pthread_mutex_t *lock) {
    share part = {tl_map_make(&tl_heap), tl_map_make(&tl_heap), false};
    tl_visitor visitor = {add_zones, add_record, add_cell, add_tally, .context = &part};
    if (!tl_reader_visit_summary(reader, &visitor))
        tl_reader_visit_events(reader, &visitor, 0, UINT64_MAX);
    pthread_mutex_lock(lock);
    bool ok = add_share(info, reader, &part);
    pthread_mutex_unlock(lock);
    tl_map_free(&part.thread_zones);
    tl_map_free(&part.tallies);
    return ok;
}

static int compare_findings(const void *left, const void *right) {
    const tl_finding *a = left, *b = right;
    if (a->kind != b->kind || a->cause != b->cause)
        return (a->kind != b->kind ? a->kind < b->kind : a->cause < b->cause) ? -1 : 1;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    int order = tl_text_compare(a->site.file, b->site.file);
    if (!order)
        order = (a->site.line > b->site.line) - (a->site.line < b->site.line);
    return order ? order : tl_text_compare(a->site.name, b->site.name);
}

bool tl_info_gather(tl_info *info, tl_trace *trace) {
    *info = (tl_info){.findings = tl_buffer_make(&tl_heap), .sites = tl_intern_make(&tl_heap)};
    info->thread_zones = info->tallies = tl_map_make(&tl_heap);
    if (!tl_spans_run(&(tl_span_job){trace, 0, UINT64_MAX, gather_span, info}))
        return false;
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&info->tallies, entry));) {
        tl_tally tally = tl_tally_from(entry->key, entry->number);
        tl_finding finding = {(tl_record_kind)tally.kind, tally.cause,
                              tl_site_decode(tl_intern_get(&info->sites, tally.site)), tally.count};
        tl_buffer_add(&info->findings, &finding, sizeof finding);
    }
    if (info->findings.size)
        qsort(info->findings.data, TL_LENGTH(tl_finding, &info->findings), sizeof(tl_finding),
              compare_findings);
    return !info->findings.failed;
}

void tl_info_free(tl_info *info) {
    tl_map_free(&info->thread_zones);
    tl_buffer_free(&info->findings);
    tl_intern_free(&info->sites);
    tl_map_free(&info->tallies);
}
