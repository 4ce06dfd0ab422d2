/* A span is passed over by its times and its summary, and a block by its times and its outline. */
#include "query/sql_zones.h"

#include "query/filter.h"

enum { UNTRIED, FITS, DOES_NOT_FIT };
enum { SEEK_WORK = 5000, SPAN_WORK = 10000, BLOCK_WORK = 500, ROW_WORK = 5 };

void tl_sql_zones_start(tl_sql_zones *zones, tl_sql_source *source, tl_trace *trace) {
    *zones = (tl_sql_zones){.source = source, .trace = trace};
    zones->verdicts = zones->cells = tl_buffer_make(&tl_heap);
    tl_sql_block_start(&zones->block, trace);
}

void tl_sql_zones_free(tl_sql_zones *zones) {
    tl_sql_block_free(&zones->block);
    tl_buffer_free(&zones->verdicts);
    tl_buffer_free(&zones->cells);
}

static tl_reader *reader_of(tl_sql_zones *self) {
    return &self->block.now.reader;
}

static void enter(tl_sql_zones *self, const tl_span *span) {
    tl_reader *reader = reader_of(self);
    if (reader->span != span) {
        tl_reader_enter(reader, span);
        self->block.offset = 0;
    }
    self->verdicts.size = 0;
    if (tl_sql_limits_names(self->limits) && !tl_buffer_extend(&self->verdicts, reader->site_count))
        self->block.failure = "out of memory";
}

static bool keeps_site(tl_sql_zones *self, uint32_t site) {
    if (!self->verdicts.size)
        return true;
    uint8_t *verdict = &self->verdicts.data[site];
    if (TL_UNLIKELY(*verdict == UNTRIED))
        *verdict = tl_sql_keeps_name(self->limits,
                                     tl_site_decode(tl_reader_site(reader_of(self), site)).name)
                       ? FITS
                       : DOES_NOT_FIT;
    return *verdict == FITS;
}

static inline bool keeps(tl_sql_zones *self, const tl_zone *zone) {
    return zone->start_ns >= self->first_ns && zone->start_ns <= self->last_ns &&
           zone->start_ns + zone->duration_ns >= self->least_end_ns &&
           (zone->fate == TL_ZONE_FINISHED ? self->finished : self->unfinished) &&
           tl_sql_range_has(self->limits->duration, zone->duration_ns) &&
           keeps_site(self, zone->site) && tl_sql_keeps_thread(self->limits, zone->thread);
}

/* ---- What can be passed over ---- */

static bool touches(const tl_sql_zones *self, uint64_t first_ns, uint64_t last_ns) {
    return last_ns >= self->first_ns && first_ns <= self->last_ns;
}

static bool may_have_ends(const tl_sql_zones *self, uint64_t first_ns, uint64_t last_ns) {
    return touches(self, first_ns, last_ns) && last_ns >= self->least_end_ns;
}

typedef struct {
    tl_sql_zones *zones;
    tl_measure matches;
    tl_pool pool;
    bool is_sure;
} glance;

static void take_cell(void *context, uint32_t thread, uint32_t site, tl_text measure) {
    glance *self = context;
    const tl_sql_limits *limits = self->zones->limits;
    if (!self->is_sure && tl_sql_keeps_thread(limits, thread) && keeps_site(self->zones, site))
        self->is_sure =
            limits->duration.least <= 0 || !tl_measure_merge(&self->matches, &self->pool, measure);
}

/* A summary has only the finished zones. */
static bool summary_may_match(tl_sql_zones *self) {
    const tl_sql_limits *limits = self->limits;
    if (self->unfinished ||
        (!limits->has_threads && !tl_sql_limits_names(limits) && limits->duration.least <= 0))
        return true;
    glance look = {self, .pool = tl_pool_make(&tl_heap)};
    bool may = !tl_reader_visit_summary(reader_of(self),
                                        &(tl_visitor){.cell = take_cell, .context = &look}) ||
               look.is_sure || look.pool.failed ||
               (look.matches.count && look.matches.max_ns >= (uint64_t)limits->duration.least);
    tl_pool_free(&look.pool);
    return may;
}

/* A block's times reach back to the start of its longest zone, so they say little of the rest. */
static bool outline_may_match(tl_sql_zones *self) {
    const tl_sql_limits *limits = self->limits;
    const tl_block_header *header = &self->at.header;
    tl_reader *reader = reader_of(self);
    tl_outline_head head;
    if ((!limits->has_threads && limits->duration.least <= 0 &&
         header->first_ns >= self->first_ns && header->last_ns <= self->last_ns) ||
        !tl_reader_load_outline(reader, self->at.outline, TL_OUTLINE_CELLS, &head) ||
        head.kinds & TL_KIND(LONE_ZONE) || !tl_reader_outline_cells(reader, &head, &self->cells))
        return true;
    uint64_t first = tl_trace_since_start(self->trace, self->first_ns) >> head.shift;
    uint64_t last = tl_trace_since_start(self->trace, self->last_ns) >> head.shift;
    for (size_t i = 0; i < TL_LENGTH(tl_outline_cell, &self->cells); i++) {
        const tl_outline_cell *cell = &TL_ITEMS(tl_outline_cell, &self->cells)[i];
        uint64_t bucket = tl_trace_since_start(self->trace, cell->start_ns) >> head.shift;
        if ((cell->count == 1 ? touches(self, cell->start_ns, cell->start_ns)
                              : bucket >= first && bucket <= last) &&
            (int64_t)cell->duration_ns >= limits->duration.least &&
            tl_sql_keeps_thread(limits, cell->thread))
            return true;
    }
    return false;
}

static void suspect_details(tl_sql_zones *self, uint64_t last_ns) {
    self->details_until_ns = tl_max(self->details_until_ns, last_ns + (last_ns < UINT64_MAX));
}

/* Takes in the kinds of a span or a block, as they are passed in order. */
static bool may_have_details(tl_sql_zones *self, uint64_t kinds, uint64_t first_ns,
                             uint64_t last_ns) {
    if (kinds & self->detail_kinds)
        suspect_details(self, last_ns);
    return first_ns < self->details_until_ns;
}

/* ---- Moving on ---- */

static uint64_t earliest_start(tl_sql_zones *self, bool of_all) {
    uint64_t earliest_ns = UINT64_MAX;
    const tl_zone *zones = TL_ITEMS(tl_zone, &self->block.now.zones);
    for (size_t i = 0; i < self->block.now.ended; i++)
        if (zones[i].start_ns < earliest_ns && (of_all || keeps(self, &zones[i])))
            earliest_ns = zones[i].start_ns;
    return earliest_ns;
}

/* A block that is wanted a second time will be wanted again, so all its zones get their details. */
static void load(tl_sql_zones *self, uint64_t offset, const tl_block_header *header) {
    tl_sql_block *block = &self->block;
    bool is_again = block->offset == offset;
    block->work = 0;
    if (!is_again || (block->detailed_ns && earliest_start(self, false) < block->detailed_ns)) {
        if (!tl_sql_block_load(block, offset, header))
            return;
        bool of_all = is_again || self->is_by_id;
        uint64_t from_ns = self->detail_kinds ? earliest_start(self, of_all) : UINT64_MAX;
        if (from_ns < UINT64_MAX && tl_sql_block_add_details(block, from_ns) && of_all)
            block->detailed_ns = 0;
    }
    /* Ids that follow the file's order read it once, which no index would better. */
    if (!self->is_by_id || header->sequence <= self->highest_sequence)
        self->source->work += block->work + block->now.ended / 4;
    self->next = 0;
    self->end = block->now.ended;
}

static void load_end(tl_sql_zones *self) {
    const tl_buffer *spans = &self->trace->spans;
    uint64_t offset = self->trace->end_block;
    tl_block_header header;
    self->has_end_block = false;
    if (tl_trace_find_block(self->trace, &offset, self->trace->size, &header)) {
        enter(self, &TL_ITEMS(tl_span, spans)[TL_LENGTH(tl_span, spans) - 1]);
        load(self, offset, &header);
    }
}

static void next_span(tl_sql_zones *self) {
    const tl_buffer *spans = &self->trace->spans;
    tl_trace_note_progress(self->trace, self->next_span, TL_LENGTH(tl_span, spans));
    const tl_span *span = &TL_ITEMS(tl_span, spans)[self->next_span++];
    if (!may_have_ends(self, span->first_ns, span->last_ns)) {
        suspect_details(self, span->last_ns);
        return;
    }
    self->source->work += SPAN_WORK;
    enter(self, span);
    self->at = (tl_events_block){0};
    self->is_in_span = self->only_detailed
                           ? tl_sql_span_kinds(reader_of(self)) & self->detail_kinds ||
                                 span->first_ns < self->details_until_ns
                           : summary_may_match(self);
}

static void next_block(tl_sql_zones *self) {
    tl_reader *reader = reader_of(self);
    const tl_block_header *header = &self->at.header;
    if (!(self->is_in_span = tl_reader_next_events(reader, 0, &self->at)))
        return;
    self->source->work += BLOCK_WORK;
    if (!may_have_ends(self, header->first_ns, header->last_ns))
        suspect_details(self, header->last_ns);
    else if ((!self->only_detailed || may_have_details(self, tl_sql_block_kinds(reader, &self->at),
                                                       header->first_ns, header->last_ns)) &&
             outline_may_match(self))
        load(self, self->at.offset, header);
}

/* Sequence numbers rise through the file. */
static void load_sequence(tl_sql_zones *self, uint64_t sequence) {
    tl_trace *trace = self->trace;
    const tl_span *spans = TL_ITEMS(tl_span, &trace->spans);
    tl_block_header header;
    size_t low = 0, high = TL_LENGTH(tl_span, &trace->spans);
    while (low < high) {
        size_t middle = (low + high) / 2;
        uint64_t offset = spans[middle].start;
        if (tl_trace_find_block(trace, &offset, spans[middle].end, &header) &&
            header.sequence <= sequence)
            low = middle + 1;
        else
            high = middle;
    }
    const tl_span *span = low ? &spans[low - 1] : NULL;
    bool found = false;
    for (uint64_t offset = span ? span->start : 0;
         span && !found && tl_trace_find_block(trace, &offset, span->end, &header) &&
         header.sequence <= sequence;
         offset = tl_block_end(offset, &header)) {
        found = header.sequence == sequence &&
                (header.kind == TL_BLOCK_EVENTS || offset == trace->end_block);
        if (found) {
            enter(self, span);
            load(self, offset, &header);
        }
    }
    self->source->work += found ? 0 : SPAN_WORK;
    self->highest_sequence = tl_max(self->highest_sequence, found ? sequence : 0);
}

static void seek_id(tl_sql_zones *self, uint64_t id) {
    const tl_sql_block *block = &self->block;
    uint64_t sequence = id >> TL_SQL_PLACE_BITS;
    if (block->offset && block->sequence == sequence && !block->detailed_ns)
        self->end = block->now.ended;
    else
        load_sequence(self, sequence);
    self->verdicts.size = 0; /* for one zone, SQLite's own check is quicker */
    self->next = id - (sequence << TL_SQL_PLACE_BITS);
    self->end = tl_min(self->end, self->next + 1);
}

void tl_sql_zones_seek(tl_sql_zones *zones, tl_sql_limits *limits) {
    zones->limits = limits;
    tl_sql_window(limits, zones->trace, &zones->first_ns, &zones->last_ns);
    zones->least_end_ns =
        limits->end.least > 0 ? tl_on_file_clock(zones->trace, (uint64_t)limits->end.least) : 0;
    tl_sql_block_keep(&zones->block, zones->detail_kinds);
    zones->next = zones->end = zones->details_until_ns = 0;
    zones->is_in_span = false;
    zones->is_by_id = limits->id.least == limits->id.most;
    zones->has_end_block = !zones->is_by_id && zones->unfinished && zones->trace->end_block;
    zones->next_span = zones->is_by_id ? SIZE_MAX : 0;
    if (zones->is_by_id)
        seek_id(zones, (uint64_t)limits->id.least);
    else
        zones->source->work += SEEK_WORK;
}

tl_sql_step tl_sql_zones_next(tl_sql_zones *zones, uint64_t most_work) {
    tl_sql_block *block = &zones->block;
    while (!block->failure && !reader_of(zones)->out_of_memory) {
        const tl_zone *all = TL_ITEMS(tl_zone, &block->now.zones);
        for (size_t place = zones->next; place < zones->end; place++) {
            if (!keeps(zones, &all[place]))
                continue;
            zones->place = place;
            zones->next = place + 1;
            zones->source->work += zones->is_by_id ? 0 : ROW_WORK;
            return TL_SQL_ROW;
        }
        zones->next = zones->end = 0;
        if (zones->source->work > most_work)
            return TL_SQL_PAUSED;
        if (zones->is_in_span)
            next_block(zones);
        else if (zones->next_span < TL_LENGTH(tl_span, &zones->trace->spans))
            next_span(zones);
        else if (zones->has_end_block)
            load_end(zones);
        else
            return TL_SQL_DONE;
    }
    (void)tl_error_set(&zones->source->error, "%s",
                       block->failure ? block->failure : "out of memory");
    return TL_SQL_FAILED;
}
