/* How much a name may change from one side of a comparison to the other by noise alone.
 * docs/diff.md gives the reasoning, and `bench diff` measures the result.
 *
 * Times are natural logarithms of nanoseconds here, so a difference is a ratio. */
#ifndef TL_QUERY_DIFF_NOISE_H
#define TL_QUERY_DIFF_NOISE_H

#include "query/diff_sample.h"

enum { TL_DIFF_RUN_LIMIT = 100 }; /* on each side */

typedef enum {
    TL_BY_MEDIAN,
    TL_BY_MEAN,
    TL_BY_P99,
    TL_BY_TOTAL, /* from here on, they depend on the count */
    TL_BY_PER_FRAME,
    TL_BY_COUNT,
    TL_BY_LIMIT
} tl_diff_measure;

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
    tl_buffer clean_shifts;        /* and for those that kept their shape */
    size_t tested;                 /* the caller counts the names that can fail */
    size_t telling, copies;        /* leaves that could show the traces to be exact, and that do */

    /* From tl_climate_settle: */
    bool is_exact;        /* no real timer made these traces */
    double unrest;        /* how far a zone's shape typically changed */
    double lesser_unrest; /* the same without the zone that set it */
    double scatter;       /* the standard deviation of clean shifts, if they went both ways */
    double common;        /* three quarters of the leaves moved at least this far, the same way */
    double sigmas;        /* standard errors that none of the tested names should pass by chance */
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
