/* The reports on flows and async zones. query/flows_follow.h pairs their records. */
#ifndef TL_QUERY_FLOWS_H
#define TL_QUERY_FLOWS_H

#include "query/filter.h"
#include "query/table_cells.h"
#include "query/table_listing.h"

typedef struct {
    bool async;
    bool each; /* a row for each as it ends; else statistics, by a flow's name or a zone's site */
    tl_filter filter; /* keeps those that begin in its range, and begin or end in its processes */
} tl_flows_query;

tl_columns tl_flows_columns(const tl_flows_query *query);

/* False when out of memory. */
bool tl_flows_list(tl_trace *trace, const tl_flows_query *query, tl_listing *rows,
                   tl_remarks *remarks);

#endif
