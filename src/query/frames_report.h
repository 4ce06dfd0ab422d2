/* The figures of each frame set, gathered in one reading. Memory follows the number of sets. */
#ifndef TL_QUERY_FRAMES_REPORT_H
#define TL_QUERY_FRAMES_REPORT_H

#include "base/pool.h"
#include "query/frames.h"
#include "query/table_listing.h"

extern const tl_columns tl_frame_set_columns, tl_frame_columns, tl_frame_bin_columns;

#define TL_DEFAULT_BUDGET_NS (TL_SECOND / 60 + 1)

typedef struct {
    /* The caller sets these. A frame is kept if it starts in the filter's range. */
    const tl_filter *filter;
    uint64_t budget_ns;
    size_t worst_count;    /* how many of each set's longest frames to keep; at least 1 */
    tl_listing *each;      /* if not null, gets the frames as they end, and no figures are kept */
    bool only_over_budget; /* for `each` */

    tl_table table;   /* a row for each set that has frames */
    uint64_t spoiled; /* frames left out because of gaps */
    uint64_t mistakes;
    tl_replay replay;
    tl_named sets;
    tl_buffer rows; /* size_t: each row's place in `sets` */
    tl_pool pool;
} tl_frames;

/* False when out of memory. `frames` must not move, and tl_frames_free is needed either way. */
bool tl_frames_gather(tl_frames *frames, tl_trace *trace);
void tl_frames_free(tl_frames *frames);

/* These are about the set that is `place`th in the table, as sorted. */
tl_text tl_frames_name(const tl_frames *frames, size_t place);
uint32_t tl_frames_pid(const tl_frames *frames, size_t place);
/* Longest first; the earlier of equals. */
const tl_frame *tl_frames_worst(const tl_frames *frames, size_t place, size_t *count);
void tl_frames_list_worst(const tl_frames *frames, size_t place, tl_listing *listing);
void tl_frames_list_bins(const tl_frames *frames, size_t place, tl_listing *listing);

#endif
