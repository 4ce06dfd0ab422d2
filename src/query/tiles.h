/* The zones of one tile: a fixed number of buckets, for a band of threads and depths. They come
 * from the coarsest outlines that are fine enough, and from the events only where none is. Every
 * way gives the same cells (format/outline.h), so the work follows the buckets, not the zones. */
#ifndef TL_QUERY_TILES_H
#define TL_QUERY_TILES_H

#include "format/outline.h"
#include "query/timeline.h"

enum { TL_TILE_BUCKETS = 256, TL_TILE_MOST_SHIFT = 48, TL_TILE_BAND = 64 };

/* From the trace's start. */
typedef struct {
    unsigned shift;
    uint64_t from_ns, to_ns;
} tl_tile_place;

static inline tl_tile_place tl_tile_place_of(unsigned shift, uint64_t index) {
    return (tl_tile_place){shift, index * TL_TILE_BUCKETS << shift,
                           (index + 1) * TL_TILE_BUCKETS << shift};
}

/* Whether something that starts before the tile is its to show. Shorter ones are only a part of the
 * cell where they start, and may not be known exactly. */
static inline bool tl_tile_is_reached(tl_tile_place place, uint64_t start_ns,
                                      uint64_t duration_ns) {
    return duration_ns >> place.shift && duration_ns > place.from_ns - start_ns;
}

/* A cell's fate may also be this: still open in a growing file. */
enum { TL_ZONE_OPEN = 4 };

/* Cells have times from the trace's start, and the tile's `sites`. A count of 0 is no cell. */
typedef struct {
    tl_outline_cell cells[1 + TL_TILE_BUCKETS]; /* the first reaches in from before */
} tl_tile_row;

typedef struct {
    /* The caller sets these, and zeros the rest. */
    tl_tile_place place;
    uint32_t first_thread, first_depth;

    tl_tile_row *rows[TL_TILE_BAND][TL_TILE_BAND]; /* by thread and depth; null if empty */
    tl_intern sites;                               /* encoded */
    uint64_t blocks_decoded;
} tl_zone_tile;

/* `trace` is a copy of the snapshot's. False when out of memory; tl_zone_tile_free is needed either
 * way. */
bool tl_zone_tile_fill(tl_zone_tile *tile, tl_trace *trace, const tl_snapshot *snapshot);
void tl_zone_tile_free(tl_zone_tile *tile);

#endif
