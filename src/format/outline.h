/* Outlines: what a viewer needs of a block or a span without decoding it. The writer gathers them
 * as zones end. format/outline_read.h has the other side.
 *
 * Time is cut into buckets of 2^shift ns from the trace's origin, and a zone belongs to the bucket
 * where it starts. Buckets of every shift line up, so cells merge exactly into coarser ones. Zones
 * at one depth of a thread do not overlap, so one that is a bucket long is its cell's longest. */
#ifndef TL_FORMAT_OUTLINE_H
#define TL_FORMAT_OUTLINE_H

#include "base/map.h"
#include "format/format.h"

/* The zones of one thread and depth that start in one bucket. */
typedef struct {
    uint64_t count, busy_ns;
    uint64_t start_ns, duration_ns; /* from here to `fate`: the longest, the first of equals */
    uint32_t site, color, fate;
    uint32_t thread, depth;
    uint32_t next; /* the writer's: the place of the row's next cell, or 0 */
} tl_outline_cell;

/* `later` starts after all that `into` has. */
static inline void tl_outline_merge(tl_outline_cell *into, const tl_outline_cell *later) {
    uint64_t count = into->count + later->count, busy_ns = into->busy_ns + later->busy_ns;
    if (!into->count || later->duration_ns > into->duration_ns)
        *into = *later;
    into->count = count;
    into->busy_ns = busy_ns;
}

/* Cells in which each row's are in order of time. A bucket may have several until they are merged.
 */
typedef struct {
    tl_buffer cells;
    unsigned shift; /* no cell's zones lie in two buckets of this size */
    size_t rows;    /* as of the last merge */
} tl_outline_cells;

typedef struct {
    uint64_t origin_ns;
    tl_outline_cells block, span;
    uint64_t stamp; /* changes when cells move, which is the end of pointers to them */
    size_t most_cells;
    tl_map last_cells;

    /* Of the block. */
    uint64_t kinds;      /* a bit for each kind of record */
    uint64_t entered_ns; /* no event is earlier */
    tl_buffer copies;
    size_t copy_count;
    uint64_t copied_ns;
    bool copying; /* false once the records are too many */
} tl_outline;

void tl_outline_start(tl_outline *outline, tl_allocator *allocator, uint64_t origin_ns);
void tl_outline_free(tl_outline *outline);

/* Makes room for `count` more calls of tl_outline_add_cell. False when out of memory. */
bool tl_outline_prepare(tl_outline *outline, size_t count);

/* Starts a cell with its first zone. `*until_ns` is the end of its bucket. */
tl_outline_cell *tl_outline_add_cell(tl_outline *outline, const tl_outline_cell *first,
                                     uint64_t *until_ns);

/* While `copying`, takes each record of the block. */
void tl_outline_copy(tl_outline *outline, uint32_t thread, const tl_record *record);

/* These two fill the first three columns of an OUTLINE block, and return its shift.
 *
 * The first is for a block of `codes` codes, and then starts the next. The second is for the span:
 * each call gives a coarser outline, until it sets `*is_last` and starts the next span. */
unsigned tl_outline_end_block(tl_outline *outline, size_t codes, uint64_t first_ns,
                              uint64_t settled_ns, tl_buffer *columns);
unsigned tl_outline_end_span(tl_outline *outline, unsigned level, uint64_t first_ns,
                             uint64_t settled_ns, tl_buffer *columns, bool *is_last);

static inline size_t tl_outline_weight(const tl_outline *outline) {
    return 2 * outline->span.cells.size;
}

#endif
