/* A block's times bound the start of every zone that ends in it. So however long a zone is, the few
 * blocks whose times include its start have its begin, its end and the ends of all its parents. */
#include "query/zone.h"

#include "query/zone_scan.h"

typedef struct {
    tl_lineage *lineage;
    tl_reader reader;
    tl_place wanted;
    tl_moment now;
    tl_moment cleared; /* when the wanted depth was last left empty */
    size_t settled;    /* how many of the lineage, from the inside out, will not change again */
    bool is_exact;     /* the zone has the wanted duration, so no later one replaces it */
    bool failed;
} search;

static void note(search *self, size_t generation, const tl_zone *zone, bool is_open) {
    tl_lineage *lineage = self->lineage;
    uint32_t site = tl_intern_add(&lineage->sites, tl_reader_site(&self->reader, zone->site));
    self->failed |= site == TL_INTERN_FAILED;
    if (self->failed || generation > tl_min(lineage->count, TL_PARENT_LIMIT))
        return;
    tl_relative *relative = &lineage->zones[generation];
    *relative = (tl_relative){*zone, is_open};
    relative->zone.site = site;
    if (is_open)
        relative->zone.duration_ns =
            tl_max(self->reader.trace->last_ns, zone->start_ns) - zone->start_ns;
    lineage->count = tl_max(lineage->count, generation + 1);
}

static bool is_candidate(const search *self, const tl_zone *zone) {
    return !self->is_exact && zone->depth == self->wanted.depth &&
           zone->start_ns == self->wanted.start_ns;
}

/* Until a parent has ended, no other zone can be at its depth. */
static bool is_parent(const search *self, const tl_zone *zone) {
    size_t generation = self->wanted.depth - zone->depth;
    return self->lineage->count && zone->depth < self->wanted.depth &&
           generation >= self->settled && generation <= TL_PARENT_LIMIT &&
           zone->start_ns <= self->wanted.start_ns;
}

static void take_zone(search *self, const tl_zone *zone, bool is_open) {
    tl_lineage *lineage = self->lineage;
    lineage->count = 0;
    note(self, 0, zone, is_open);
    lineage->after = self->cleared;
    lineage->before = is_open ? (tl_moment){UINT64_MAX, 0} : self->now;
    self->settled = 1;
    self->is_exact = !is_open && zone->duration_ns == self->wanted.duration_ns;
}

static void take_ended(void *context, const tl_zone *zones, size_t count) {
    search *self = context;
    if (zones->thread != self->wanted.thread)
        return;
    for (const tl_zone *zone = zones; zone < zones + count; zone++) {
        self->now.ended++;
        if (is_candidate(self, zone)) {
            take_zone(self, zone, false);
        } else if (is_parent(self, zone)) {
            size_t generation = self->wanted.depth - zone->depth;
            note(self, generation, zone, false);
            self->settled = generation + 1;
        }
        if (zone->depth <= self->wanted.depth)
            self->cleared = self->now;
    }
}

static void take_open(void *context, const tl_zone *zone) {
    search *self = context;
    if (zone->thread != self->wanted.thread)
        return;
    if (is_candidate(self, zone))
        take_zone(self, zone, true);
    else if (is_parent(self, zone))
        note(self, self->wanted.depth - zone->depth, zone, true);
}

bool tl_lineage_find(tl_lineage *lineage, tl_trace *trace, tl_place place) {
    *lineage = (tl_lineage){.sites = tl_intern_make(&tl_heap)};
    search self = {.lineage = lineage, .reader = tl_reader_make(trace), .wanted = place};
    tl_visitor visitor = {.zones = take_ended, .open = take_open, .context = &self};
    size_t span_count = TL_LENGTH(tl_span, &trace->spans);
    size_t whole = 1 + tl_min(place.depth, TL_PARENT_LIMIT);
    bool done = false;
    for (size_t i = 0; i < span_count && !done && !self.failed; i++) {
        const tl_span *span = &TL_ITEMS(tl_span, &trace->spans)[i];
        bool closes = i + 1 == span_count && trace->end_block;
        if (!closes && (span->first_ns > place.start_ns || span->last_ns < place.start_ns))
            continue;
        tl_reader_enter(&self.reader, span);
        for (tl_scan_block block = {0};
             !done && tl_scan_next(&self.reader, &block, place.start_ns, place.start_ns);) {
            self.now = (tl_moment){block.offset, 0};
            tl_scan_decode(&self.reader, &block, &visitor);
            done = self.is_exact && self.settled == whole;
        }
        if (closes && !done) {
            self.now = (tl_moment){trace->end_block, 0};
            tl_reader_visit_events(&self.reader, &visitor, 0, 0); /* only its unfinished zones */
        }
    }
    return tl_reader_free(&self.reader) && !self.failed;
}

void tl_lineage_free(tl_lineage *lineage) {
    tl_intern_free(&lineage->sites);
}
