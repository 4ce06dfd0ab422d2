/* One run of a comparison: the durations of each name's zones, and of each set's frames. */
#ifndef TL_QUERY_DIFF_RUNS_H
#define TL_QUERY_DIFF_RUNS_H

#include "format/measure.h"
#include "query/filter.h"

typedef enum { TL_DIFF_FRAME, TL_DIFF_ZONE } tl_diff_kind;

/* `site` is the busiest of the name's; for frames it has only the name. Both last for the call. */
typedef void tl_run_function(void *context, const tl_site *site, const tl_measure *measure);

/* Each calls `take` once for each name, whatever its sites and processes. They use the filter's
 * range and processes, and return false when out of memory. */
bool tl_run_zones(tl_trace *trace, const tl_filter *filter, tl_run_function *take, void *context);
/* Sets `*gaps` if events may be missing (tl_replay_had_gaps). */
bool tl_run_frames(tl_trace *trace, const tl_filter *filter, tl_run_function *take, void *context,
                   bool *gaps);

/* Adds one measure to another. False when out of memory. */
bool tl_measure_join(tl_measure *into, tl_pool *pool, const tl_measure *part);

#endif
