#include "query/sql_zone_block.h"

#include "query/sql_source.h"
#include "query/zone_scan.h"

/* Tickline writes blocks of a thirtieth of the first. */
enum { MOST_EVENTS = 4 << 20, MOST_DETAIL_BYTES = 128 << 20, KEPT_CAPACITY = 4096 };
enum { DETAIL_WORK = 10 };

typedef struct {
    tl_record record;
    uint32_t thread;
    uint32_t ended; /* zones of the block before it */
} note;

typedef struct {
    tl_key key;
    tl_buffer details;
} open_zone;

static tl_sql_decoded decoded_make(tl_trace *trace) {
    return (tl_sql_decoded){tl_reader_make(trace), tl_buffer_make(&tl_heap),
                            .records = tl_buffer_make(&tl_heap)};
}

static void decoded_free(tl_sql_decoded *self) {
    (void)tl_reader_free(&self->reader);
    tl_buffer_free(&self->zones);
    tl_buffer_free(&self->records);
}

void tl_sql_block_start(tl_sql_block *block, tl_trace *trace) {
    *block = (tl_sql_block){decoded_make(trace), .earlier = decoded_make(trace),
                            .carried = TL_KEYED(open_zone)};
    block->details = block->detail_ends = block->parents = tl_buffer_make(&tl_heap);
}

static void forget_carried(tl_sql_block *self) {
    for (open_zone *zone = NULL; (zone = tl_keyed_next(&self->carried, zone));)
        tl_buffer_free(&zone->details);
    tl_keyed_free(&self->carried);
    self->carried_bytes = self->carried_to = self->carried_from_ns = self->latest_detail_ns = 0;
}

void tl_sql_block_free(tl_sql_block *block) {
    forget_carried(block);
    decoded_free(&block->now);
    decoded_free(&block->earlier);
    tl_buffer_free(&block->details);
    tl_buffer_free(&block->detail_ends);
    tl_buffer_free(&block->parents);
}

void tl_sql_block_keep(tl_sql_block *block, uint64_t kinds) {
    if (block->now.kinds == kinds)
        return;
    block->now.kinds = block->earlier.kinds = kinds;
    block->offset = 0;
    forget_carried(block);
}

static bool require_memory(tl_sql_block *self, bool has) {
    if (!has && !self->failure)
        self->failure = "out of memory";
    return !self->failure;
}

/* ---- Decoding ---- */

static bool has_room(tl_sql_decoded *self) {
    self->too_many |=
        TL_LENGTH(tl_zone, &self->zones) + TL_LENGTH(note, &self->records) > MOST_EVENTS;
    return !self->too_many;
}

static void take_ended(void *context, const tl_zone *zones, size_t count) {
    tl_sql_decoded *self = context;
    if (has_room(self))
        tl_buffer_add(&self->zones, zones, count * sizeof *zones);
    self->ended = TL_LENGTH(tl_zone, &self->zones);
}

static void take_open(void *context, const tl_zone *zone) {
    tl_sql_decoded *self = context;
    if (has_room(self))
        tl_buffer_add(&self->zones, zone, sizeof *zone);
}

static void take_record(void *context, uint32_t thread, const tl_record *record) {
    tl_sql_decoded *self = context;
    if (record->kind < TL_RECORD_KINDS && self->kinds >> record->kind & 1 && has_room(self))
        tl_buffer_add(&self->records, &(note){*record, thread, (uint32_t)self->ended},
                      sizeof(note));
}

static bool decode(tl_sql_block *self, tl_sql_decoded *into, uint64_t offset,
                   const tl_block_header *header) {
    tl_visitor visitor = {take_ended, take_record, .open = take_open, .context = into};
    into->zones.size = into->records.size = into->ended = 0;
    if (header->kind == TL_BLOCK_END)
        tl_reader_visit_events(&into->reader, &visitor, 0, 0); /* only its unfinished zones */
    else
        tl_scan_decode(&into->reader, &(tl_scan_block){offset, *header}, &visitor);
    self->work += into->ended + header->size / 4 + DETAIL_WORK * TL_LENGTH(note, &into->records);
    if (into->too_many)
        self->failure = "the trace has a block of over 4 million events";
    return require_memory(self, !into->zones.failed && !into->records.failed &&
                                    !into->reader.out_of_memory);
}

bool tl_sql_block_load(tl_sql_block *block, uint64_t offset, const tl_block_header *header) {
    block->offset = offset;
    block->end = tl_block_end(offset, header);
    block->sequence = header->sequence;
    block->detailed_ns = block->now.kinds ? UINT64_MAX : 0;
    block->details.size = block->detail_ends.size = block->parents.size = 0;
    return decode(block, &block->now, offset, header);
}

/* Backwards, a zone's parent is the last one met that is one level up. */
bool tl_sql_block_add_parents(tl_sql_block *block) {
    size_t count = TL_LENGTH(tl_zone, &block->now.zones);
    if (block->parents.size || !count)
        return true;
    uint32_t *parents = tl_buffer_extend(&block->parents, count * sizeof *parents);
    tl_map latest = tl_map_make(&tl_heap);
    bool ok = parents;
    for (size_t place = count; ok && place--;) {
        const tl_zone *zone = &TL_ITEMS(tl_zone, &block->now.zones)[place];
        uint64_t key = (uint64_t)zone->thread << 32 | zone->depth;
        tl_map_entry *entry = zone->depth ? tl_map_find(&latest, key - 1) : NULL;
        parents[place] = entry ? (uint32_t)entry->number : 0;
        if ((ok = (entry = tl_map_put(&latest, key))))
            entry->number = place + 1;
    }
    tl_map_free(&latest);
    return require_memory(block, ok);
}

/* ---- Details ---- */

bool tl_sql_detail_next(tl_input *details, tl_sql_detail *detail) {
    if (!tl_input_more(details))
        return false;
    detail->time_ns = tl_input_number(details);
    detail->kind = (uint32_t)tl_input_number(details);
    detail->value = tl_input_number(details);
    detail->key = tl_input_text(details);
    detail->text = tl_input_text(details);
    return true;
}

tl_input tl_sql_block_details(const tl_sql_block *block, size_t place) {
    const uint32_t *ends = TL_ITEMS(uint32_t, &block->detail_ends);
    if (!block->detail_ends.size || !block->details.size)
        return tl_input_of(tl_text_of(""));
    uint32_t start = place ? ends[place - 1] : 0;
    return tl_input_of((tl_text){(const char *)block->details.data + start, ends[place] - start});
}

static void carry(tl_sql_block *self, const tl_reader *reader, const note *given) {
    const tl_record *record = &given->record;
    open_zone *zone = tl_keyed_put(&self->carried, given->thread, record->extra);
    if (!require_memory(self, zone))
        return;
    bool is_stack = record->kind == TL_RECORD_ZONE_STACK;
    tl_site site = tl_site_decode(tl_reader_site(reader, is_stack ? record->stack : record->site));
    if (is_stack && !site.stack.size)
        return;
    tl_buffer *out = &zone->details;
    size_t before = out->size;
    out->allocator = &tl_heap;
    tl_buffer_add_number(out, record->time_ns);
    tl_buffer_add_number(out, record->kind);
    tl_buffer_add_number(out, is_stack ? tl_sql_stack_id(site.stack) : record->value);
    tl_buffer_add_text(out, record->kind == TL_RECORD_ZONE_TEXT ? tl_text_of("") : site.name);
    tl_buffer_add_text(out, record->text);
    self->carried_bytes += out->size - before;
    self->latest_detail_ns = tl_max(self->latest_detail_ns, record->time_ns);
    if (require_memory(self, !out->failed) &&
        self->carried_bytes + self->details.size > MOST_DETAIL_BYTES)
        self->failure = "the zones that are open at one time have over 128 MiB of arguments";
}

/* What is earlier than the zone was another's, which ended in a block that was passed over. */
static void settle(tl_sql_block *self, const tl_zone *zone, tl_buffer *out) {
    open_zone *open = tl_keyed_find(&self->carried, zone->thread, zone->depth);
    if (!open || !open->details.size)
        return;
    tl_input own = tl_input_of(tl_buffer_text(&open->details)), rest = own;
    for (tl_sql_detail detail;
         tl_sql_detail_next(&rest, &detail) && detail.time_ns < zone->start_ns;)
        own = rest;
    if (out)
        tl_buffer_add(out, own.at, (size_t)(own.end - own.at));
    self->carried_bytes -= open->details.size;
    open->details.size = 0;
    if (open->details.capacity > KEPT_CAPACITY)
        tl_buffer_free(&open->details);
}

/* Goes through a block's records and ends in their order. `ends` may be null. */
static void absorb(tl_sql_block *self, const tl_sql_decoded *block, uint32_t *ends) {
    const note *notes = TL_ITEMS(note, &block->records);
    size_t next = 0, count = TL_LENGTH(note, &block->records);
    for (size_t place = 0; place <= block->ended && !self->failure; place++) {
        for (; next < count && notes[next].ended == place && !self->failure; next++)
            carry(self, &block->reader, &notes[next]);
        if (place < block->ended && self->carried_bytes)
            settle(self, &TL_ITEMS(tl_zone, &block->zones)[place], ends ? &self->details : NULL);
        if (place < block->ended && ends)
            ends[place] = (uint32_t)self->details.size;
    }
}

static void note_kind(void *context, tl_tally tally) {
    *(uint64_t *)context |= tally.kind < TL_RECORD_KINDS ? UINT64_C(1) << tally.kind : 0;
}

uint64_t tl_sql_span_kinds(tl_reader *reader) {
    uint64_t kinds = 0;
    return tl_reader_visit_summary(reader, &(tl_visitor){.tally = note_kind, .context = &kinds})
               ? kinds
               : UINT64_MAX;
}

uint64_t tl_sql_block_kinds(tl_reader *reader, const tl_events_block *block) {
    tl_outline_head head;
    return tl_reader_load_outline(reader, block->outline, TL_OUTLINE_HEAD, &head) ? head.kinds
                                                                                  : UINT64_MAX;
}

/* A block's times include the start of each zone that ends in it. */
static bool may_end_carried(const tl_sql_block *self, uint64_t first_ns) {
    return self->carried_bytes && first_ns <= self->latest_detail_ns;
}

/* Whether it is over before any wanted zone starts. */
static bool pass_over(tl_sql_block *self, uint64_t last_ns, uint64_t from_ns) {
    if (last_ns < from_ns)
        self->carried_from_ns = tl_max(self->carried_from_ns, last_ns + 1);
    return last_ns < from_ns;
}

static void catch_up_span(tl_sql_block *self, const tl_span *span, uint64_t from_ns) {
    tl_sql_decoded *earlier = &self->earlier;
    tl_reader *reader = &earlier->reader;
    if (reader->span != span) {
        tl_reader_enter(reader, span);
        self->earlier_kinds = tl_sql_span_kinds(reader);
    }
    if (!(self->earlier_kinds & earlier->kinds) && !may_end_carried(self, span->first_ns))
        return;
    for (tl_events_block block = {0}; !self->failure &&
                                      tl_reader_next_events(reader, self->carried_to, &block) &&
                                      block.offset < self->offset;)
        if (!pass_over(self, block.header.last_ns, from_ns) &&
            (may_end_carried(self, block.header.first_ns) ||
             tl_sql_block_kinds(reader, &block) & earlier->kinds) &&
            decode(self, earlier, block.offset, &block.header))
            absorb(self, earlier, NULL);
}

bool tl_sql_block_add_details(tl_sql_block *block, uint64_t from_ns) {
    if (block->carried_to > block->offset || block->carried_from_ns > from_ns)
        forget_carried(block);
    const tl_buffer *spans = &block->now.reader.trace->spans;
    for (const tl_span *span = TL_ITEMS(tl_span, spans); span <= block->now.reader.span; span++)
        if (span->end > block->carried_to && !pass_over(block, span->last_ns, from_ns))
            catch_up_span(block, span, from_ns);
    uint32_t *ends = NULL;
    if (block->now.ended && (block->carried_bytes || block->now.records.size))
        (void)require_memory(
            block, (ends = tl_buffer_extend(&block->detail_ends, block->now.ended * sizeof *ends)));
    if (ends || block->now.records.size)
        absorb(block, &block->now, ends);
    block->detailed_ns = from_ns;
    block->carried_to = block->end;
    return require_memory(block, !block->details.failed && !block->earlier.reader.out_of_memory);
}
