/* The flame graph of samples. Its sites are the functions' identities (query/hot_functions.h). A
 * node's counts are of samples, and its times are their weights. */
#ifndef TL_QUERY_FLAME_SAMPLES_H
#define TL_QUERY_FLAME_SAMPLES_H

#include "query/flame.h"
#include "query/hot.h"

typedef struct {
    bool bottom_up; /* paths go from the sampled function out to its callers */
    bool by_thread;
    bool fold_recursion; /* a function that calls itself is merged with its caller */
    size_t most;         /* nodes, from 1 to TL_FLAME_NODE_LIMIT */
} tl_flame_shape;

/* As tl_flame_gather. `hot` has been started, and gathers along the way. */
bool tl_flame_gather_samples(tl_flame_tree *tree, tl_hot *hot, const tl_sample_filter *filter,
                             const tl_flame_shape *shape);

/* As tl_flame_gather_parts. Until it is over, only the names of the functions are known. */
bool tl_flame_gather_sample_parts(tl_hot *hot, const tl_sample_filter *filter,
                                  const tl_flame_shape *shape, const tl_flame_parts *parts);

/* The function that one of the tree's sites is. */
tl_hot_shown tl_flame_function(const tl_flame_tree *tree, tl_hot *hot, uint32_t site);

#endif
