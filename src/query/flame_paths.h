/* A flame graph as text: a row or a line for each path, whose names are joined by semicolons. What
 * was folded under a node has a path of its own, which ends in "(other)". */
#ifndef TL_QUERY_FLAME_PATHS_H
#define TL_QUERY_FLAME_PATHS_H

#include "query/filter.h"
#include "query/flame_samples.h"
#include "query/table_listing.h"

typedef struct {
    const tl_flame_tree *tree; /* from tl_flame_gather, or tl_flame_gather_samples */
    const tl_trace *trace;
    tl_patterns names; /* of the last in a path */
    tl_hot *hot;       /* for a tree of samples; otherwise null */
} tl_flame_paths;

extern const tl_columns tl_flame_columns, tl_flame_sample_columns;

/* Both return false when out of memory. The second has each path's self time, or its own samples,
 * and leaves out those with none. */
bool tl_flame_list(const tl_flame_paths *paths, tl_listing *listing);
bool tl_flame_print_folded(const tl_flame_paths *paths, FILE *out);

/* Adds a thread's name as a path has it: never empty, and with its pid if there are several. */
void tl_flame_name_thread(tl_buffer *out, const tl_trace *trace, uint32_t id);

#endif
