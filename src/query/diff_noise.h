/* How much a name may change from one side of a comparison to the other by noise alone.
 * docs/diff.md gives the reasoning, and `bench diff` measures the result.
 *
 * Times are natural logarithms of nanoseconds here, so a difference is a ratio. */
#ifndef TL_QUERY_DIFF_NOISE_H
#define TL_QUERY_DIFF_NOISE_H

#include "format/measure.h"

enum { TL_DIFF_RUN_LIMIT = 100 }; /* on each side */

typedef enum {
    TL_BY_MEDIAN,
    TL_BY_MEAN,
    TL_BY_P99,
    TL_BY_TOTAL,
    TL_BY_PER_FRAME,
    TL_BY_COUNT,
    TL_BY_LIMIT
} tl_diff_measure;

enum { TL_P5, TL_P25, TL_P50, TL_P75, TL_P90, TL_P99, TL_POINTS };

/* A percentile, and how far down and up one standard error of its rank reaches. */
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

/* The runs of one side that have the name: at least one. */
typedef struct {
    const tl_sample *runs;
    size_t count;
} tl_side;

/* The mean of the lower half of the runs' figures, since noise only ever adds time. For the count,
 * the mean of all. NaN for a total per frame without frames. */
double tl_side_figure(tl_side side, tl_diff_measure measure);

/* What all the zones that both sides have say about the machine. */
typedef struct {
    tl_buffer distortions, shifts; /* double, for each leaf */
    tl_buffer clean_shifts; /* and for those that kept their shape */
    size_t tested;                 /* the caller counts the names that can fail */
    size_t long_leaves, copies;

    /* From tl_climate_settle: */
    bool is_exact;   /* no real timer made these traces */
    double unrest;   /* how far a zone's shape typically changed */
    double scatter;  /* the standard deviation of clean shifts, if they went both ways */
    double common;   /* three quarters of the leaves moved at least this far, the same way */
    double sigmas;   /* standard errors that none of the tested names should pass by chance */
} tl_climate;

tl_climate tl_climate_make(void);
void tl_climate_add(tl_climate *climate, tl_side before, tl_side after);
/* Frees its buffers. False if they ran out of memory. */
bool tl_climate_settle(tl_climate *climate);

/* Whether there are too few instances and runs to estimate any noise. */
bool tl_noise_is_unknown(const tl_climate *climate, tl_side before, tl_side after);

/* The rise in `measure` beyond which it has risen by more than `limit`, noise allowed for. */
double tl_noise_allowance(const tl_climate *climate, tl_side before, tl_side after,
                          tl_diff_measure measure, double limit);

#endif
