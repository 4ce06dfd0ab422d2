/* Any number of items in time, which can be summed by bucket at any zoom without visiting them all.
 *
 * Items are appended in leaves, leaves in branches, and so on up. Each node has the sums of all
 * below it, so a query goes down only into nodes that straddle a bucket's edge. Full nodes go to a
 * spill, and only the unfinished one of each level stays in memory. Order is not needed, but the
 * nearer to it, the faster. */
#ifndef TL_QUERY_SERIES_H
#define TL_QUERY_SERIES_H

#include "query/spill.h"
#include "query/tiles.h"

/* Times are from the trace's start. docs/routes-timeline.md says what the rest mean in each track.
 */
typedef struct {
    uint64_t start_ns, duration_ns;
    union {
        uint64_t number;
        double value;
    };
    uint64_t label;
    uint32_t thread, other, flags;
} tl_item;

/* Which item stands for several. */
typedef enum {
    TL_SERIES_LONGEST, /* the first of equals */
    TL_SERIES_RANKED,  /* the same, but of equals the highest `number` */
    TL_SERIES_VALUES,  /* the last */
} tl_series_order;

/* A count of 0 is no cell. */
typedef struct {
    uint64_t count, busy_ns;
    double min, max; /* of the finite values; `min` is above `max` if there is none */
    tl_item item;
} tl_item_cell;

typedef struct {
    tl_series_order order;
    tl_buffer items;  /* of the unfinished leaf */
    tl_buffer levels; /* tl_buffer: the nodes of each unfinished branch, lowest first */
} tl_series;

tl_series tl_series_make(tl_series_order order);
void tl_series_free(tl_series *series);

/* False when out of memory, or if the spill has failed. */
bool tl_series_add(tl_series *series, tl_spill *spill, const tl_item *item);

/* The first cell is what reaches in from before. Among values it is the nearest before, and the
 * last is the nearest after. */
typedef struct {
    tl_item_cell cells[TL_TILE_BUCKETS + 2];
} tl_item_row;

/* Gives the row those two nearest cells, whatever the series has. */
void tl_series_flank(const tl_series *series, const tl_spill *spill, tl_tile_place place,
                     tl_item_row *row);

/* Both add to `row`, which starts as zeros. The first is false if the spill cannot be read. */
bool tl_series_tile(const tl_series *series, const tl_spill *spill, tl_tile_place place,
                    tl_item_row *row);
void tl_item_row_add(tl_item_row *row, tl_tile_place place, const tl_item *item);

typedef enum { TL_PICK_LONGEST, TL_PICK_BEFORE, TL_PICK_AFTER } tl_pick;

/* Puts in `best` the longest item, the last that starts before `time_ns`, or the first that starts
 * after it, unless `best` has a better one already. True if it did. */
bool tl_series_pick(const tl_series *series, const tl_spill *spill, tl_pick pick, uint64_t time_ns,
                    tl_item_cell *best);

#endif
