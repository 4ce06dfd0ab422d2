/* The flame graph: the self time of finished zones, added up by their path from the outermost zone.
 * Zones that are unfinished, or start outside the range, add nothing but are still in paths. */
#ifndef TL_QUERY_FLAME_H
#define TL_QUERY_FLAME_H

#include "query/filter.h"
#include "query/flame_tree.h"

enum { TL_FLAME_NODE_LIMIT = 50000 };

typedef struct {
    uint64_t from_ns, to_ns; /* zones that start in [from_ns, to_ns), from the trace's start */
    const tl_map *threads;   /* the ids to keep; null for all */
    bool by_thread;
    bool fold_recursion; /* a zone directly inside another of its site is merged with it */
    size_t most;         /* nodes, from 1 to TL_FLAME_NODE_LIMIT */
    tl_choice processes;
} tl_flame_options;

/* The tree is as tl_flame_tree_keep leaves it. With very many paths, light ones are folded along
 * the way, so a node may lack time that an ancestor has as folded. False when out of memory;
 * tl_flame_tree_free is needed either way. */
bool tl_flame_gather(tl_flame_tree *tree, tl_trace *trace, const tl_flame_options *options);

/* The same with nothing folded, whatever `most`. The parts come one at a time, from any thread. */
bool tl_flame_gather_parts(tl_trace *trace, const tl_flame_options *options,
                           const tl_flame_parts *parts);

#endif
