/* The durations of both sides of a comparison, counted in the same bins. */
#ifndef TL_QUERY_DIFF_HISTOGRAM_H
#define TL_QUERY_DIFF_HISTOGRAM_H

#include "query/diff.h"
#include "query/find.h"

typedef struct {
    tl_measure sides[2]; /* by tl_diff_side */
    tl_pool pool;
} tl_overlay;

typedef struct {
    tl_band band;
    uint64_t counts[2];
} tl_overlay_bin;

tl_overlay tl_overlay_make(void);
void tl_overlay_free(tl_overlay *overlay);

/* These add a run to a side, and return false when out of memory. The second takes the frames of
 * every process's set of this name. */
bool tl_overlay_add_zones(tl_overlay *overlay, tl_diff_side side, tl_trace *trace,
                          const tl_find *find);
bool tl_overlay_add_frames(tl_overlay *overlay, tl_diff_side side, tl_trace *trace,
                           const tl_filter *filter, const char *set);

/* As tl_find_histogram, over both sides. False when out of memory. */
bool tl_overlay_bins(tl_overlay *overlay, tl_overlay_bin bins[TL_BIN_LIMIT], size_t *count);

#endif
