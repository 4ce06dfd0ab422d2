#include "query/crashes.h"

#include "format/outline_read.h"

#include <stdlib.h>

typedef struct {
    tl_crashes *crashes;
    tl_reader reader;
    size_t first_in_block;
    bool is_in_span, failed;
} search;

static uint32_t keep_site(search *self, uint32_t site) {
    uint32_t kept = tl_intern_add(&self->crashes->sites, tl_reader_site(&self->reader, site));
    self->failed |= kept == TL_INTERN_FAILED;
    return kept;
}

static void take_record(void *context, uint32_t thread, const tl_record *record) {
    search *self = context;
    if (record->kind != TL_RECORD_CRASH || self->crashes->count++ >= TL_CRASH_LIMIT)
        return;
    tl_crash crash = {tl_trace_since_start(self->reader.trace, record->time_ns), record->value,
                      record->extra, thread, .stack = keep_site(self, record->stack)};
    tl_buffer_add(&self->crashes->first, &crash, sizeof crash);
}

/* Zones come as they end, and then those still open. So after a crash's record, its thread's open
 * zones come from the inside out; others can only be of code that ran later. */
static void take_zone(void *context, const tl_zone *zone) {
    search *self = context;
    uint64_t start_ns = tl_trace_since_start(self->reader.trace, zone->start_ns);
    for (size_t i = self->first_in_block; i < TL_LENGTH(tl_crash, &self->crashes->first); i++) {
        tl_crash *crash = &TL_ITEMS(tl_crash, &self->crashes->first)[i];
        if (crash->thread != zone->thread || start_ns > crash->time_ns)
            continue;
        crash->depth = crash->depth ? crash->depth : zone->depth + 1;
        uint32_t place = crash->depth - 1 - zone->depth;
        if (place < TL_CRASH_ZONE_LIMIT)
            crash->zones[place] = (tl_crash_zone){start_ns, keep_site(self, zone->site)};
    }
}

static void take_zones(void *context, const tl_zone *zones, size_t count) {
    for (size_t i = 0; i < count; i++)
        take_zone(context, &zones[i]);
}

static void take_tally(void *context, tl_tally tally) {
    ((search *)context)->is_in_span |= tally.kind == TL_RECORD_CRASH;
}

static void search_span(search *self, const tl_span *span) {
    tl_reader *reader = &self->reader;
    tl_reader_enter(reader, span);
    self->is_in_span = false;
    if (tl_reader_visit_summary(reader, &(tl_visitor){.tally = take_tally, .context = self}) &&
        !self->is_in_span)
        return;
    tl_visitor visitor = {take_zones, take_record, .open = take_zone, .context = self};
    for (tl_events_block block = {0}; tl_reader_next_events(reader, 0, &block);) {
        tl_outline_head head;
        if (tl_reader_load_outline(reader, block.outline, TL_OUTLINE_HEAD, &head) &&
            !(head.kinds & TL_KIND(CRASH)))
            continue;
        self->first_in_block = TL_LENGTH(tl_crash, &self->crashes->first);
        if (tl_reader_load(reader, block.offset, &block.header, TL_COLUMNS))
            (void)tl_reader_decode(reader, &visitor);
    }
}

static int compare_times(const void *left, const void *right) {
    const tl_crash *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

tl_crashes tl_crashes_make(const tl_trace *trace) {
    tl_crashes crashes = {trace, tl_buffer_make(&tl_heap), .sites = tl_intern_make(&tl_heap)};
    tl_symbols_start(&crashes.symbols);
    return crashes;
}

bool tl_crashes_gather(tl_crashes *crashes, tl_trace *trace) {
    search self = {crashes, .reader = tl_reader_make(trace)};
    /* So that a place that a damaged block leaves unfilled has a site too. */
    self.failed = tl_intern_add(&crashes->sites, tl_text_of("")) == TL_INTERN_FAILED;
    bool skipped_checks = trace->skips_checks;
    trace->skips_checks = true;
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace->spans) && !self.failed; i++)
        search_span(&self, &TL_ITEMS(tl_span, &trace->spans)[i]);
    trace->skips_checks = skipped_checks;
    bool ok = tl_reader_free(&self.reader) && !self.failed && !crashes->first.failed;
    if (!ok || !crashes->first.size)
        return ok;
    qsort(crashes->first.data, TL_LENGTH(tl_crash, &crashes->first), sizeof(tl_crash),
          compare_times);
    return tl_symbols_load(&crashes->symbols, trace);
}

void tl_crashes_free(tl_crashes *crashes) {
    tl_buffer_free(&crashes->first);
    tl_intern_free(&crashes->sites);
    tl_symbols_free(&crashes->symbols);
}
