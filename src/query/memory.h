/* The memory reports. query/memory_blocks.h has the blocks that they are made from. */
#ifndef TL_QUERY_MEMORY_H
#define TL_QUERY_MEMORY_H

#include "query/filter.h"
#include "query/table_cells.h"
#include "query/table_listing.h"

typedef enum {
    TL_MEMORY_USAGE,     /* counts and the peak within the range, and what is live at its end */
    TL_MEMORY_OVER_TIME, /* the same for each step in which a row changed */
    TL_MEMORY_LIVE,      /* of the blocks allocated in the range, those live at `at_ns` */
    TL_MEMORY_MISTAKES,  /* what does not pair up, by site and stack, whatever the grouping */
} tl_memory_view;

/* Each divides the rows of the one before. BLOCK is not for OVER_TIME. */
typedef enum { TL_BY_POOL, TL_BY_ZONE, TL_BY_SITE, TL_BY_STACK, TL_BY_BLOCK } tl_memory_grouping;

typedef struct {
    tl_memory_view view;
    tl_memory_grouping by;
    tl_filter filter; /* its names are those of pools */
    uint64_t at_ns;   /* from the trace's start, with that moment's events; UINT64_MAX is the end */
    uint64_t step_ns; /* 0 picks a round one */
    size_t most_lines;     /* of a stack that is spelt out, from the caller on; 0 is all of it */
    tl_buffer *pools_text; /* if not null, USAGE adds a line for each pool as a whole */
} tl_memory_query;

extern const char *const tl_memory_groupings[TL_BY_BLOCK + 1]; /* their names */
bool tl_memory_grouping_find(const char *name, tl_memory_grouping *by);

/* Whether the trace's first allocations have call stacks. */
bool tl_memory_has_stacks(tl_trace *trace);

/* The column that the rows are usually sorted by; null for blocks, which come as they end. */
const char *tl_memory_order(const tl_memory_query *query);

tl_columns tl_memory_columns(const tl_memory_query *query);

/* False when out of memory. */
bool tl_memory_list(tl_trace *trace, const tl_memory_query *query, tl_listing *rows,
                    tl_remarks *remarks);

/* ---- memory_mistakes.c, for the above ---- */

extern const tl_columns tl_memory_mistake_columns;
bool tl_memory_list_mistakes(tl_trace *trace, const tl_memory_query *query, tl_listing *rows,
                             tl_remarks *remarks);

#endif
