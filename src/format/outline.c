#include "format/outline.h"

/* A block's outline has about one cell for this many codes. A viewer decodes the block when its own
 * buckets are finer, so this trades the file's size against the slowest view. */
enum { CODES_A_CELL = 192 };
/* How many times fewer cells a span's first outline has than its blocks', and each further one than
 * the one before. Those are small, so they can be close together. */
enum { FIRST_RATIO = 16, FURTHER_RATIO = 3 };
/* Records are copied only where that spares a reader much decoding. */
enum { CODES_A_COPY = 128, CODES_A_COPIED_BYTE = 8, MOST_COPIES = 1024, MOST_COPIED = 16 << 10 };
enum { MANY_CELLS = 4096 };

static void start_block(tl_outline *self) {
    self->block.cells.size = self->copies.size = self->copy_count = 0;
    self->most_cells = MANY_CELLS;
    self->kinds = self->copied_ns = 0;
    self->entered_ns = UINT64_MAX;
    self->copying = true;
    self->stamp++;
}

void tl_outline_start(tl_outline *outline, tl_allocator *allocator, uint64_t origin_ns) {
    *outline = (tl_outline){origin_ns, .last_cells = tl_map_make(allocator)};
    outline->block.cells = outline->span.cells = outline->copies = tl_buffer_make(allocator);
    start_block(outline);
}

void tl_outline_free(tl_outline *outline) {
    tl_buffer_free(&outline->block.cells);
    tl_buffer_free(&outline->span.cells);
    tl_buffer_free(&outline->copies);
    tl_map_free(&outline->last_cells);
}

static size_t count_of(const tl_outline_cells *set) {
    return TL_LENGTH(tl_outline_cell, &set->cells);
}

static uint64_t bucket_of(const tl_outline *self, uint64_t time_ns, unsigned shift) {
    return (time_ns - tl_min(time_ns, self->origin_ns)) >> shift;
}

/* Leaves one cell a bucket, and links each row's. `*next_shift` is the least that would merge more.
 */
static void merge(tl_outline *self, tl_outline_cells *set, unsigned *next_shift) {
    tl_outline_cell *cells = TL_ITEMS(tl_outline_cell, &set->cells);
    size_t kept = 0;
    uint64_t nearest = UINT64_MAX; /* the least bits in which neighbours' buckets differ */
    tl_map_clear(&self->last_cells);
    for (size_t i = 0, count = count_of(set); i < count; i++) {
        tl_outline_cell cell = cells[i];
        cell.next = 0;
        tl_map_entry *row = tl_map_put(&self->last_cells, (uint64_t)cell.thread << 32 | cell.depth);
        if (!row) {
            set->cells.failed = true;
            break;
        }
        if (row->number) {
            tl_outline_cell *last = &cells[row->number - 1];
            uint64_t apart = bucket_of(self, last->start_ns, set->shift) ^
                             bucket_of(self, cell.start_ns, set->shift);
            if (!apart) {
                tl_outline_merge(last, &cell);
                continue;
            }
            nearest = tl_min(nearest, apart);
            last->next = (uint32_t)kept;
        }
        cells[kept++] = cell;
        row->number = kept;
    }
    set->cells.size = kept * sizeof *cells;
    set->rows = self->last_cells.count;
    *next_shift =
        (unsigned)tl_min(set->shift + 64 - (unsigned)__builtin_clzll(nearest), TL_MOST_SHIFT);
}

/* Rows that have a cell or two do not count, or a few quiet threads would blur all the others. */
static void coarsen(tl_outline *self, tl_outline_cells *set, size_t most) {
    unsigned next_shift;
    merge(self, set, &next_shift);
    while (count_of(set) > most + 2 * set->rows && set->shift < TL_MOST_SHIFT) {
        set->shift = next_shift;
        merge(self, set, &next_shift);
    }
}

bool tl_outline_prepare(tl_outline *outline, size_t count) {
    tl_buffer *cells = &outline->block.cells;
    if (count_of(&outline->block) >= outline->most_cells) {
        coarsen(outline, &outline->block, MANY_CELLS / 2);
        outline->most_cells = tl_max(MANY_CELLS, 2 * count_of(&outline->block));
        outline->stamp++;
    }
    size_t capacity = cells->capacity;
    bool ok = tl_buffer_reserve(cells, count * sizeof(tl_outline_cell));
    outline->stamp += cells->capacity != capacity;
    return ok;
}

tl_outline_cell *tl_outline_add_cell(tl_outline *outline, const tl_outline_cell *first,
                                     uint64_t *until_ns) {
    tl_outline_cells *set = &outline->block;
    tl_outline_cell *added = &TL_ITEMS(tl_outline_cell, &set->cells)[count_of(set)];
    set->cells.size += sizeof *added;
    *added = *first;
    *until_ns =
        outline->origin_ns + ((bucket_of(outline, first->start_ns, set->shift) + 1) << set->shift);
    return added;
}

void tl_outline_copy(tl_outline *outline, uint32_t thread, const tl_record *record) {
    tl_buffer *out = &outline->copies;
    if (record->kind >= TL_RECORD_KINDS || (TL_ZONE_DETAIL_KINDS >> record->kind & 1))
        return;
    if (++outline->copy_count > MOST_COPIES || out->size + record->text.size > MOST_COPIED) {
        outline->copying = false;
        return;
    }
    const uint64_t numbers[] = {thread,
                                record->kind,
                                record->site,
                                record->zone_site,
                                tl_zigzag(record->time_ns - outline->copied_ns),
                                record->duration_ns,
                                tl_record_stored_value(record->kind, record->value),
                                record->extra,
                                record->stack};
    for (size_t i = 0; i < TL_COUNT(numbers); i++)
        tl_buffer_add_number(out, numbers[i]);
    tl_buffer_add_text(out, record->text);
    outline->copied_ns = record->time_ns;
}

static void put_cell(tl_buffer *out, const tl_outline_cell *cell, uint64_t previous_ns) {
    bool is_unusual = cell->fate || cell->color;
    tl_buffer_add_number(out, cell->count << 1 | is_unusual);
    tl_buffer_add_number(out, cell->start_ns - previous_ns);
    tl_buffer_add_number(out, cell->duration_ns);
    tl_buffer_add_number(out, cell->site);
    if (cell->count > 1)
        tl_buffer_add_number(out, cell->busy_ns - cell->duration_ns);
    if (is_unusual) {
        tl_buffer_add_number(out, cell->fate);
        tl_buffer_add_number(out, cell->color);
    }
}

/* Straight after a merge, which has linked the rows and listed them. */
static void put_rows(tl_outline *self, const tl_outline_cells *set, uint64_t first_ns,
                     tl_buffer *out) {
    const tl_outline_cell *cells = TL_ITEMS(tl_outline_cell, &set->cells);
    out->failed |= set->cells.failed;
    for (size_t i = 0; i < count_of(set) && !out->failed; i++) {
        tl_map_entry *row =
            tl_map_find(&self->last_cells, (uint64_t)cells[i].thread << 32 | cells[i].depth);
        if (!row->number)
            continue;
        row->number = 0;
        tl_buffer_add_number(out, cells[i].thread);
        tl_buffer_add_number(out, cells[i].depth);
        uint64_t previous_ns = first_ns;
        size_t at = i;
        do {
            put_cell(out, &cells[at], previous_ns);
            previous_ns = cells[at].start_ns;
        } while ((at = cells[at].next));
        tl_buffer_add_byte(out, 0);
    }
}

unsigned tl_outline_end_block(tl_outline *outline, size_t codes, uint64_t first_ns,
                              uint64_t settled_ns, tl_buffer *columns) {
    tl_outline_cells *block = &outline->block, *span = &outline->span;
    unsigned started_at = block->shift;
    coarsen(outline, block, codes / CODES_A_CELL);
    put_rows(outline, block, first_ns, &columns[TL_OUTLINE_CELLS]);

    bool copied = outline->copying && !outline->copies.failed &&
                  outline->copy_count <= codes / CODES_A_COPY &&
                  outline->copies.size <= codes / CODES_A_COPIED_BYTE;
    const uint64_t head[] = {settled_ns, outline->entered_ns, outline->kinds, copied};
    for (size_t i = 0; i < TL_COUNT(head); i++)
        tl_buffer_add_number(&columns[TL_OUTLINE_HEAD], head[i]);
    if (copied)
        tl_buffer_add(&columns[TL_OUTLINE_COPIES], outline->copies.data, outline->copies.size);

    unsigned shift = block->shift;
    tl_buffer_add(&span->cells, block->cells.data, block->cells.size);
    span->shift = (unsigned)tl_max(span->shift, shift);
    /* Cells can only get coarser, so the next block starts a little finer than this one ended: much
     * finer if this one may have been too coarse from its start. */
    block->shift -= (unsigned)tl_min(shift, shift > started_at ? 1 : 4);
    start_block(outline);
    return shift;
}

unsigned tl_outline_end_span(tl_outline *outline, unsigned level, uint64_t first_ns,
                             uint64_t settled_ns, tl_buffer *columns, bool *is_last) {
    tl_outline_cells *span = &outline->span;
    coarsen(outline, span, count_of(span) / (level ? FURTHER_RATIO : FIRST_RATIO));
    put_rows(outline, span, first_ns, &columns[TL_OUTLINE_CELLS]);
    tl_buffer_add_number(&columns[TL_OUTLINE_HEAD], settled_ns);
    unsigned shift = span->shift;
    *is_last = level + 1 == TL_SPAN_OUTLINES || count_of(span) <= 3 * span->rows;
    if (*is_last) {
        span->cells.size = span->shift = 0;
        tl_map_free(&outline->last_cells);
    }
    return shift;
}
