#include "query/tiles.h"

#include "format/outline_read.h"

typedef struct {
    tl_zone_tile *tile;
    tl_reader reader;
    tl_buffer cells;    /* of the outline last loaded */
    tl_buffer site_ids; /* uint32_t by the span's site: 1 + the tile's, or 0 until it is met */
    bool failed;
} filler;

static bool is_in_band(const tl_zone_tile *tile, uint32_t thread, uint32_t depth) {
    return thread - tile->first_thread < TL_TILE_BAND && depth - tile->first_depth < TL_TILE_BAND;
}

/* The cell for what starts at `start_ns`, or null if that is not the tile's. */
static inline tl_outline_cell *cell_at(filler *self, uint32_t thread, uint32_t depth,
                                       uint64_t start_ns, uint64_t duration_ns) {
    tl_zone_tile *tile = self->tile;
    tl_tile_place place = tile->place;
    bool is_before = start_ns < place.from_ns;
    if (start_ns >= place.to_ns || !is_in_band(tile, thread, depth) ||
        (is_before && !tl_tile_is_reached(place, start_ns, duration_ns)))
        return NULL;
    tl_tile_row **row = &tile->rows[thread - tile->first_thread][depth - tile->first_depth];
    if (TL_UNLIKELY(!*row) && !(*row = tl_allocate_zeroed(&tl_heap, sizeof **row))) {
        self->failed = true;
        return NULL;
    }
    return &(*row)->cells[is_before ? 0 : 1 + ((start_ns - place.from_ns) >> place.shift)];
}

static uint32_t add_site(filler *self, tl_text encoded) {
    uint32_t id = tl_intern_add(&self->tile->sites, encoded);
    self->failed |= id == TL_INTERN_FAILED;
    return self->failed ? 0 : id;
}

static uint32_t site_of(filler *self, uint32_t site) {
    uint32_t *id = &TL_ITEMS(uint32_t, &self->site_ids)[site];
    if (!*id)
        *id = 1 + add_site(self, tl_reader_site(&self->reader, site));
    return *id - 1;
}

/* `cell` has the file's times and the span's site. */
static void add_cell(filler *self, tl_outline_cell cell) {
    cell.start_ns = tl_trace_since_start(self->reader.trace, cell.start_ns);
    tl_outline_cell *into = cell_at(self, cell.thread, cell.depth, cell.start_ns, cell.duration_ns);
    if (!into)
        return;
    if (cell.start_ns < self->tile->place.from_ns) {
        cell.count = 1;
        cell.busy_ns = cell.duration_ns;
    }
    if (!into->count || cell.duration_ns > into->duration_ns)
        cell.site = site_of(self, cell.site);
    tl_outline_merge(into, &cell);
}

static void add_zones(void *context, const tl_zone *zones, size_t count) {
    filler *self = context;
    const tl_trace *trace = self->reader.trace;
    if (zones->thread - self->tile->first_thread >= TL_TILE_BAND ||
        tl_trace_is_loose(trace, zones->thread))
        return;
    for (const tl_zone *zone = zones; zone < zones + count; zone++) {
        tl_outline_cell *into =
            cell_at(self, zone->thread, zone->depth, tl_trace_since_start(trace, zone->start_ns),
                    zone->duration_ns);
        if (into && into->count && zone->duration_ns <= into->duration_ns) {
            into->count++;
            into->busy_ns += zone->duration_ns;
        } else if (into) {
            add_cell(self, (tl_outline_cell){1, zone->duration_ns, zone->start_ns,
                                             zone->duration_ns, zone->site, zone->color, zone->fate,
                                             zone->thread, .depth = zone->depth});
        }
    }
}

/* Whether a cell that is coarser than the tile hides a zone that the tile may need. If the longest
 * runs past the bucket, the others lie before it. */
static bool hides_zones(const filler *self, const tl_outline_cell *cell, unsigned shift) {
    const tl_zone_tile *tile = self->tile;
    uint64_t start_ns = tl_trace_since_start(self->reader.trace, cell->start_ns);
    uint64_t from_ns = start_ns >> shift << shift, to_ns = from_ns + (UINT64_C(1) << shift);
    uint64_t last_ns = cell->duration_ns >= to_ns - start_ns ? start_ns : to_ns + cell->duration_ns;
    return cell->count > 1 && is_in_band(tile, cell->thread, cell->depth) &&
           from_ns < tile->place.to_ns && last_ns >= tile->place.from_ns;
}

/* False, with nothing added, if something finer is needed. A coarse outline is enough where it has
 * only single zones, as that of a far block whose one long zone passes through the tile. */
static bool add_outline(filler *self, uint64_t offset) {
    tl_outline_head head;
    if (!tl_reader_load_outline(&self->reader, offset, TL_OUTLINE_CELLS, &head) ||
        !tl_reader_outline_cells(&self->reader, &head, &self->cells))
        return false;
    const tl_outline_cell *cells = TL_ITEMS(tl_outline_cell, &self->cells);
    size_t count = TL_LENGTH(tl_outline_cell, &self->cells);
    for (size_t i = 0; i < count && head.shift > self->tile->place.shift; i++)
        if (hides_zones(self, &cells[i], head.shift))
            return false;
    for (size_t i = 0; i < count; i++)
        add_cell(self, cells[i]);
    return true;
}

static bool overlaps(const filler *self, uint64_t first_ns, uint64_t last_ns) {
    const tl_trace *trace = self->reader.trace;
    return first_ns <= last_ns && tl_trace_since_start(trace, first_ns) < self->tile->place.to_ns &&
           tl_trace_since_start(trace, last_ns) >= self->tile->place.from_ns;
}

static void add_span(filler *self, const tl_span *span) {
    tl_reader *reader = &self->reader;
    tl_reader_enter(reader, span);
    self->site_ids.size = 0;
    if (!tl_buffer_extend(&self->site_ids, reader->site_count * sizeof(uint32_t))) {
        self->failed = true;
        return;
    }
    size_t level = 0;
    while (level + 1 < span->outline_count && span->shifts[level + 1] <= self->tile->place.shift)
        level++;
    if (add_outline(self, span->outlines[level]))
        return;
    for (tl_events_block block = {0}; tl_reader_next_events(reader, 0, &block);) {
        if (!overlaps(self, block.header.first_ns, block.header.last_ns) ||
            add_outline(self, block.outline))
            continue;
        self->tile->blocks_decoded++;
        if (tl_reader_load(reader, block.offset, &block.header, TL_COLUMNS) &&
            !tl_reader_decode(reader, &(tl_visitor){.zones = add_zones, .context = self}))
            reader->trace->damaged = true;
    }
}

static void add_open_zones(filler *self, const tl_snapshot *snapshot) {
    const tl_trace *trace = &snapshot->trace;
    tl_open_walk walk = tl_snapshot_open_zones(snapshot);
    for (tl_zone zone; tl_open_walk_step(&walk, &zone);) {
        uint64_t start_ns = tl_trace_since_start(trace, zone.start_ns);
        tl_outline_cell *into = cell_at(self, zone.thread, zone.depth, start_ns, zone.duration_ns);
        if (into)
            tl_outline_merge(into,
                             &(tl_outline_cell){1, zone.duration_ns, start_ns, zone.duration_ns,
                                                add_site(self, walk.site), zone.color,
                                                snapshot->growing ? TL_ZONE_OPEN : zone.fate,
                                                zone.thread, .depth = zone.depth});
    }
}

bool tl_zone_tile_fill(tl_zone_tile *tile, tl_trace *trace, const tl_snapshot *snapshot) {
    tile->sites = tl_intern_make(&tl_heap);
    filler self = {tile, tl_reader_make(trace), tl_buffer_make(&tl_heap),
                   .site_ids = tl_buffer_make(&tl_heap)};
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace->spans) && !self.failed; i++) {
        const tl_span *span = &TL_ITEMS(tl_span, &trace->spans)[i];
        if (overlaps(&self, span->first_ns, span->last_ns))
            add_span(&self, span);
    }
    add_open_zones(&self, snapshot);
    tl_buffer_free(&self.cells);
    tl_buffer_free(&self.site_ids);
    return tl_reader_free(&self.reader) && !self.failed;
}

void tl_zone_tile_free(tl_zone_tile *tile) {
    for (size_t thread = 0; thread < TL_TILE_BAND; thread++)
        for (size_t depth = 0; depth < TL_TILE_BAND; depth++)
            tl_release(&tl_heap, tile->rows[thread][depth], sizeof(tl_tile_row));
    tl_intern_free(&tile->sites);
}
