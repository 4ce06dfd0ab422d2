/* Exact counts of durations between round numbers, for a person to read. */
#ifndef TL_QUERY_FRAMES_HISTOGRAM_H
#define TL_QUERY_FRAMES_HISTOGRAM_H

#include "base/map.h"

typedef struct {
    uint64_t from_ns, to_ns; /* [from_ns, to_ns) */
    uint64_t count;
} tl_bin;

enum { TL_BIN_LIMIT = 48 };

/* `counts` has an entry for each duration, cut to three significant digits: 16,000 at most. False
 * when out of memory. */
bool tl_histogram_add(tl_map *counts, uint64_t duration_ns);

/* The finest bins that make a short list, in order. A run of empty ones is a single bin. */
size_t tl_histogram_bins(const tl_map *counts, tl_bin bins[TL_BIN_LIMIT]);

#endif
