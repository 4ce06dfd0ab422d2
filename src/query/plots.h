/* Plot series and their values. Integers stay exact, even in a series that also has reals. */
#ifndef TL_QUERY_PLOTS_H
#define TL_QUERY_PLOTS_H

#include "query/filter.h"
#include "query/table_listing.h"

extern const tl_columns tl_series_columns, tl_plot_value_columns;

/* A row for each series that has values, or for each value in order of time. Both are false when
 * out of memory, and set `had_gaps` as tl_replay_had_gaps. */
bool tl_plots_list_series(tl_trace *trace, const tl_filter *filter, tl_listing *listing,
                          bool *had_gaps);
bool tl_plots_list_values(tl_trace *trace, const tl_filter *filter, tl_listing *listing,
                          bool *had_gaps);

#endif
