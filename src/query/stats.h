/* Statistics of finished zones, a row for each site. A span that the filter takes whole is answered
 * from its summary; any other is decoded. Both give the same figures. */
#ifndef TL_QUERY_STATS_H
#define TL_QUERY_STATS_H

#include "format/measure.h"
#include "query/filter.h"
#include "query/oncpu.h"
#include "query/table_listing.h"

/* A zone is kept if it fits any of the names, any of the threads and processes, and the range. */
typedef struct {
    const char *const *names; /* patterns (tl_text_matches); none keeps all */
    size_t name_count;
    const char *const *threads; /* patterns of names or groups, or system ids; none keeps all */
    size_t thread_count;
    uint64_t from_ns, to_ns; /* it starts in [from_ns, to_ns), counted from the trace's start */
    bool ignore_summaries;
    tl_choice processes;
    bool with_cpu; /* adds TL_CPU_COLUMNS, for which every zone is decoded */
} tl_stats_filter;

typedef struct {
    tl_intern sites;    /* encoded; the id is the row */
    tl_buffer measures; /* tl_measure */
    tl_pool pool;
    tl_table table;
    tl_patterns channels; /* set before gathering, to keep only the sites of these */
    tl_buffer cpu;        /* with_cpu: each row's time, and where its cores are in `cores` */
    tl_buffer cores;
} tl_stats;

/* The name's `number` is the site's colour. */
extern const tl_columns tl_stats_columns, tl_stats_cpu_columns;

/* Makes an empty table. `stats` must not move. */
void tl_stats_start(tl_stats *stats);
bool tl_stats_gather(tl_stats *stats, tl_trace *trace, const tl_stats_filter *filter,
                     tl_error *error);
void tl_stats_free(tl_stats *stats);

/* Of all rows, after gathering with_cpu. */
tl_cpu_time tl_stats_cpu_time(const tl_stats *stats);

typedef struct {
    uint64_t count, self_ns;
} tl_stats_sums;

/* The same rows in no order, using about `budget` bytes however many sites there are: if they do
 * not fit, the trace is read once for each part of them that does. */
bool tl_stats_list(tl_trace *trace, const tl_stats_filter *filter, size_t budget, tl_listing *rows,
                   tl_stats_sums *sums, tl_error *error);

#endif
