/* The reports on GPU zones. query/gpu_follow.h pairs their records. */
#ifndef TL_QUERY_GPU_H
#define TL_QUERY_GPU_H

#include "query/filter.h"
#include "query/table_cells.h"
#include "query/table_listing.h"

/* What a row stands for. Zones come as they get their timestamps. */
typedef enum { TL_GPU_SITES, TL_GPU_ZONES, TL_GPU_CONTEXTS } tl_gpu_view;

typedef struct {
    tl_gpu_view view;
    tl_filter filter;     /* keeps the zones that start on the GPU in its range */
    tl_patterns contexts; /* of their names, or their ids */
} tl_gpu_query;

tl_columns tl_gpu_columns(tl_gpu_view view);

/* False when out of memory. */
bool tl_gpu_list(tl_trace *trace, const tl_gpu_query *query, tl_listing *rows, tl_remarks *remarks);

#endif
