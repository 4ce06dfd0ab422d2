/* Sorted items into the writer. A zone goes on its thread if it fits inside whatever is open there,
 * and otherwise on a track beside it, where zones may overlap. Either way it keeps its times. */
#include "convert/import_rows.h"
#include "convert/import_stacks.h"

#include "base/text.h"
#include "format/run.h"

enum {
    SWEEP_ITEMS = 16384,        /* how often the zones of threads that fell quiet are ended */
    MOST_OPEN_BYTES = 48 << 20, /* of all threads' open zones and their names */
    ZONE_BYTES = 256,           /* what one takes here and in the writer */
    MOST_WAITING = 64           /* flows' ends on one thread */
};

typedef struct {
    int64_t end_ns;
    uint32_t bytes;
    uint32_t depth; /* an item's `extra` */
    uint8_t fate;
} open_zone;

typedef struct {
    uint64_t id;
    int64_t time_ns;
} waiting_end;

typedef struct {
    uint64_t stamp;
    uint32_t id;
} known_site;

typedef struct {
    tl_importer *importer;
    tl_writer *writer;
    int64_t shift_ns;
    tl_import_rows rows;
    tl_import_stacks stacks;
    tl_buffer sites; /* known_site, by number */
    size_t open_count, open_bytes, block_events;
} output;

static uint64_t time_of(const output *self, int64_t time_ns) {
    return (uint64_t)((time_ns < self->importer->last_ns ? time_ns : self->importer->last_ns) +
                      self->shift_ns);
}

static bool select_track(output *self, tl_track *track) {
    return track && tl_writer_select(self->writer, track);
}

static uint32_t look_up(output *self, const tl_import_ref *ref, tl_text file, uint32_t line) {
    tl_pair pair = tl_import_spell(&self->importer->sites, ref);
    return tl_writer_site(
        self->writer, &(tl_site){pair.first, .file = file, .line = line, .channel = pair.second});
}

static inline uint32_t site_of(output *self, const tl_import_ref *ref) {
    known_site *known = &TL_ITEMS(known_site, &self->sites)[ref->number];
    if (!ref->number || known->stamp != self->writer->span_stamp)
        *known = (known_site){self->writer->span_stamp, look_up(self, ref, TL_NAMELESS, 0)};
    return known->id;
}

/* ---- Zones ---- */

static void finish_zone(output *self, int64_t end_ns, uint8_t fate) {
    if (fate == TL_ZONE_FINISHED)
        tl_writer_end(self->writer, time_of(self, end_ns));
    else
        tl_writer_abandon(self->writer, time_of(self, end_ns), (tl_abandon)(fate - 1));
}

static open_zone *innermost(const tl_row_state *row) {
    return row->open.size ? &TL_ITEMS(open_zone, &row->open)[TL_LENGTH(open_zone, &row->open) - 1]
                          : NULL;
}

static void close_zone(output *self, tl_row_state *row) {
    const open_zone *zone = innermost(row);
    if (select_track(self, row->track))
        finish_zone(self, zone->end_ns, zone->fate);
    self->open_count--;
    self->open_bytes -= zone->bytes;
    row->open.size -= sizeof *zone;
}

/* One that ends just then stays open, since a record at its end is its own. */
static void close_before(output *self, tl_row_state *row, int64_t time_ns) {
    while (row->open.size && innermost(row)->end_ns < time_ns)
        close_zone(self, row);
}

/* Threads with many names have more histograms than the cache holds. A zone's end comes a while
 * after its begin, and we know its duration already. */
TL_RUN_INLINE void fetch_histogram(const tl_cell *cell, uint64_t duration_ns) {
    uint32_t bucket = tl_bucket_of(duration_ns);
    const uint64_t *page =
        cell->measure.pages ? cell->measure.pages[bucket / TL_PAGE_BUCKETS] : NULL;
    if (page)
        __builtin_prefetch(&page[bucket % TL_PAGE_BUCKETS]);
}

/* False after a failure. */
static bool begin_zone(output *self, tl_track *track, const tl_import_item *item) {
    tl_writer *writer = self->writer;
    if (!select_track(self, track))
        return false;
    uint64_t start_ns = time_of(self, item->key.time_ns), depth = track->depth;
    if (track->kind >= TL_TRACK_CUSTOM)
        tl_writer_rewind(writer, start_ns);
    tl_cell *cell = tl_writer_cell(writer, site_of(self, &item->site));
    if (!cell || !tl_writer_begin(writer, cell, 1, start_ns)) {
        self->importer->failed = true;
        return false;
    }
    fetch_histogram(cell, item->duration_ns);
    tl_import_detail detail;
    for (tl_input details = tl_input_of(item->text); tl_input_more(&details);) {
        tl_import_detail_read(&detail, &details);
        tl_writer_record(writer, &(tl_record){detail.kind, site_of(self, &detail.key), start_ns, 0,
                                              detail.value, depth, .text = detail.text});
    }
    if (item->more.size)
        tl_writer_record(writer, &(tl_record){TL_RECORD_ZONE_STACK, 0, start_ns, .extra = depth,
                                              .stack = tl_import_stack(&self->stacks, item->more)});
    return true;
}

static void end_waiting_flows(output *self, tl_row_state *row, int64_t time_ns) {
    for (size_t i = 0; i < TL_LENGTH(waiting_end, &row->waiting); i++) {
        const waiting_end *end = &TL_ITEMS(waiting_end, &row->waiting)[i];
        if (select_track(self, row->track))
            tl_writer_record(
                self->writer,
                &(tl_record){TL_RECORD_FLOW_END, 0,
                             time_of(self, time_ns > end->time_ns ? time_ns : end->time_ns),
                             .value = end->id});
    }
    row->waiting.size = 0;
}

/* Only begins and ends say that a zone of no length is inside one that ends with it. */
static void close_for(output *self, tl_row_state *row, const tl_import_item *item) {
    close_before(self, row, item->key.time_ns);
    for (const open_zone *zone; (zone = innermost(row)) && zone->end_ns == item->key.time_ns &&
                                !(zone->depth && item->extra > zone->depth && !item->duration_ns);)
        close_zone(self, row);
}

static void place_zone(output *self, tl_row_state *row, const tl_import_item *item) {
    tl_track *track = tl_import_rows_track(&self->rows, row);
    close_for(self, row, item);
    const open_zone *around = innermost(row);
    int64_t latest_ns = around ? around->end_ns : INT64_MAX;
    open_zone zone = {item->flags & TL_IMPORT_ENDLESS
                          ? latest_ns
                          : item->key.time_ns + (int64_t)item->duration_ns,
                      ZONE_BYTES, (uint32_t)item->extra, item->code};
    bool is_flat = row->kind >= TL_TRACK_CUSTOM;
    if (is_flat || zone.end_ns > latest_ns || row->process == row || !track ||
        track->depth == TL_DEPTH_LIMIT || self->open_bytes > MOST_OPEN_BYTES) {
        self->importer->result->counts[TL_IMPORTED_OVERLAPPING] += !is_flat;
        if (begin_zone(self, is_flat ? track : tl_import_rows_overlaps(&self->rows, row), item))
            finish_zone(self, zone.end_ns, zone.fate);
        return;
    }
    if (!tl_buffer_reserve(&row->open, sizeof zone) || !begin_zone(self, track, item)) {
        self->importer->failed |= row->open.failed;
        return;
    }
    if (!item->site.number) /* the numbered ones are few; a span holds each several times over */
        zone.bytes += 4 * (uint32_t)(item->site.pair.first.size + item->site.pair.second.size);
    tl_buffer_add(&row->open, &zone, sizeof zone);
    self->open_bytes += zone.bytes;
    /* Each block starts with the open zones, and must have room for more than those. */
    self->writer->block_events = tl_max(self->block_events, 8 * ++self->open_count);
}

static void write_zone(output *self, tl_row_state *row, const tl_import_item *item) {
    place_zone(self, row, item);
    row->last_start_ns = item->key.time_ns;
    if (row->waiting.size)
        end_waiting_flows(self, row, item->key.time_ns);
}

/* ---- Records ---- */

static uint64_t thread_id_of(output *self, tl_row_state *row) {
    const tl_track *track = tl_import_rows_track(&self->rows, row);
    return track && row->process != row ? track->id : 0;
}

/* A thread's times only go forward, so an end that waited in vain would be late. */
static bool waits_for_zone(const output *self, const tl_row_state *row,
                           const tl_import_item *item) {
    if (!(item->flags & TL_IMPORT_TO_NEXT_ZONE))
        return false;
    tl_import_row_use use = TL_ITEMS(tl_import_row_use, &self->importer->row_uses)[row->number];
    return use.has_zones && use.latest_ns > item->key.time_ns &&
           row->last_start_ns != item->key.time_ns &&
           TL_LENGTH(waiting_end, &row->waiting) < MOST_WAITING;
}

static void write_record(output *self, tl_row_state *row, const tl_import_item *item) {
    close_before(self, row, item->key.time_ns);
    tl_record record = {item->code,        0,           time_of(self, item->key.time_ns),
                        item->duration_ns, item->value, item->extra,
                        .text = item->text};
    if (item->code == TL_RECORD_SAMPLE || item->code == TL_RECORD_SWITCH) {
        record.value = thread_id_of(self, row);
        row = row->process;
    } else if (item->code == TL_RECORD_FIBER && item->value) {
        tl_import_ref fiber = {.number = (uint32_t)item->value};
        record.value = thread_id_of(self, tl_import_rows_find(&self->rows, &fiber));
    }
    tl_track *track = tl_import_rows_track(&self->rows, row);
    if (waits_for_zone(self, row, item)) {
        tl_buffer_add(&row->waiting, &(waiting_end){item->value, item->key.time_ns},
                      sizeof(waiting_end));
        return;
    }
    if (!select_track(self, track))
        return;
    if (row->process == row || row->kind >= TL_TRACK_CUSTOM)
        tl_writer_rewind(self->writer, record.time_ns);
    record.site = item->file.size || item->line ? look_up(self, &item->site, item->file, item->line)
                                                : site_of(self, &item->site);
    record.stack = item->more.size ? tl_import_stack(&self->stacks, item->more) : 0;
    tl_writer_record(self->writer, &record);
}

/* ---- All of it ---- */

static void sweep(output *self, const tl_buffer *rows, int64_t time_ns) {
    for (size_t i = 0; i < rows->size / sizeof(void *); i++)
        close_before(self, TL_ITEMS(tl_row_state *, rows)[i], time_ns);
}

static void finish_rows(output *self, const tl_buffer *rows) {
    for (size_t i = 0; i < rows->size / sizeof(void *); i++) {
        tl_row_state *row = TL_ITEMS(tl_row_state *, rows)[i];
        if (row->waiting.size) /* no zone came for them */
            close_before(self, row, TL_ITEMS(waiting_end, &row->waiting)->time_ns);
        end_waiting_flows(self, row, TL_NO_TIME);
        while (row->open.size)
            close_zone(self, row);
    }
}

/* The first process speaks for the file. */
static void write_facts(output *self) {
    tl_writer *writer = self->writer;
    if (!writer->processes)
        (void)tl_writer_add_process(writer, 0, TL_NAMELESS);
    for (tl_input facts = tl_input_of(tl_buffer_text(&self->importer->facts));
         tl_input_more(&facts);)
        tl_writer_add_fact(writer, 1, TL_FACT_APP_INFO, tl_input_text(&facts));
    const tl_import_result *result = self->importer->result;
    tl_buffer *line = &self->importer->label;
    for (size_t i = 0; i < result->skip_count; i++) {
        line->size = 0;
        tl_text_format(line, "import skipped %s: ", result->skips[i].what);
        tl_text_decimal(line, result->skips[i].count);
        tl_writer_add_fact(writer, 1, TL_FACT_APP_INFO, tl_buffer_text(line));
    }
}

static void write_items(output *self) {
    tl_importer *importer = self->importer;
    tl_import_rows *rows = &self->rows;
    bool is_listed = false;
    uint64_t group = 0, count = 0;
    tl_import_item item;
    for (tl_text bytes; !importer->failed && !self->writer->sink.error &&
                        tl_sorter_next(&importer->by_time, &item.key, &bytes);) {
        tl_import_item_read(&item, bytes);
        bool describes = item.kind >= TL_IMPORT_NAME && item.kind != TL_IMPORT_FACT;
        if (!is_listed && (!describes || item.key.group)) {
            tl_import_rows_list(rows);
            is_listed = true;
        }
        if (item.key.group != group) {
            finish_rows(self, group ? &rows->others : &rows->numbered);
            tl_import_rows_drop_others(rows, (item.key.group ^ group) >> 32);
            group = item.key.group;
        }
        if (!group && ++count % SWEEP_ITEMS == 0)
            sweep(self, &rows->numbered, item.key.time_ns);
        tl_row_state *row = tl_import_rows_find(rows, &item.row);
        if (!row)
            break;
        if (item.kind == TL_IMPORT_ZONE)
            write_zone(self, row, &item);
        else if (item.kind == TL_IMPORT_RECORD)
            write_record(self, row, &item);
        else if (describes)
            tl_import_rows_describe(rows, row, &item);
        else
            tl_writer_add_fact(self->writer, tl_import_rows_process(rows, row),
                               (tl_fact_kind)item.code, item.text);
    }
    if (!is_listed && !importer->failed)
        tl_import_rows_list(rows);
    finish_rows(self, group ? &rows->others : &rows->numbered);
}

void tl_import_write(tl_importer *importer, tl_writer *writer, int64_t shift_ns) {
    output self = {importer,
                   writer,
                   shift_ns,
                   tl_import_rows_make(importer, writer),
                   tl_import_stacks_make(writer),
                   tl_buffer_make(&tl_heap),
                   .block_events = writer->block_events};
    if (tl_buffer_extend(&self.sites, (importer->sites.count + 1) * sizeof(known_site)))
        write_items(&self);
    importer->failed |= self.sites.failed;
    tl_import_rows_free(&self.rows);
    write_facts(&self);
    tl_import_stacks_free(&self.stacks);
    tl_buffer_free(&self.sites);
}
