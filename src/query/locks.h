/* The lock reports. query/locks_follow.h has the waits and holds that they are made from. */
#ifndef TL_QUERY_LOCKS_H
#define TL_QUERY_LOCKS_H

#include "query/filter.h"
#include "query/table_cells.h"
#include "query/table_listing.h"

/* In the first two, a process's locks of one name and location count as one. */
typedef enum {
    TL_LOCKS_CONTENTION, /* a row for each lock */
    TL_LOCKS_HOLDERS,    /* for each lock, and each thread, zone and place that held it */
    TL_LOCKS_WAITS,      /* for each wait, as it ends */
} tl_locks_view;

tl_columns tl_locks_columns(tl_locks_view view);

/* The filter keeps the tries, waits and holds that start in its range. False when out of memory. */
bool tl_locks_list(tl_trace *trace, tl_locks_view view, const tl_filter *filter, tl_listing *rows,
                   tl_remarks *remarks);

#endif
