/* A measure cut down to the few numbers that a comparison needs. */
#ifndef TL_QUERY_DIFF_SAMPLE_H
#define TL_QUERY_DIFF_SAMPLE_H

#include "format/measure.h"

#include <math.h>

/* No time at all counts as a nanosecond. */
static inline double tl_log_ns(double ns) {
    return log(fmax(ns, 1));
}

enum { TL_P5, TL_P25, TL_P50, TL_P75, TL_P90, TL_P99, TL_POINTS };

/* A percentile's tl_log_ns, and how far down and up one standard error of its rank reaches. */
typedef struct {
    float at, below, above;
} tl_point;

/* What is kept of one name in one run. */
typedef struct {
    uint64_t count, total_ns, min_ns, max_ns, p50_ns, p99_ns;
    uint64_t frames; /* of the run; 0 if it has none */
    tl_point points[TL_POINTS];
    float mean_error; /* the standard error, as a share of the mean */
    bool is_leaf;     /* most of its time is in no zone inside it */
} tl_sample;

/* Of a measure that is not empty. The caller sets `frames`. */
tl_sample tl_sample_of(const tl_measure *measure);

#endif
