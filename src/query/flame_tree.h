/* A tree of call paths that can be cut back to its heaviest nodes. A node always comes after its
 * parent, so nothing here recurses, however deep the zones go. */
#ifndef TL_QUERY_FLAME_TREE_H
#define TL_QUERY_FLAME_TREE_H

#include "query/zone_groups.h"

enum { TL_FLAME_ROOT = 0 };

typedef struct {
    uint32_t parent, level;
    uint32_t label; /* a site; under the root of a tree by thread, a thread */
    uint64_t count, self_ns;
    uint64_t folded_count, folded_ns; /* of the nodes under it that were cut away */
    tl_place longest;                 /* if `count` is not 0 */
    uint64_t total_count, total_ns;   /* with all that is under it; set by tl_flame_tree_keep */
} tl_flame_node;

typedef struct {
    bool by_thread;
    tl_buffer nodes; /* tl_flame_node */
    tl_map children; /* parent and label to node */
    tl_intern sites; /* encoded; unused while the labels are a span's own ids */
    bool failed;     /* out of memory; the root may be missing only then */
} tl_flame_tree;

tl_flame_tree tl_flame_tree_make(bool by_thread);
void tl_flame_tree_free(tl_flame_tree *tree);

static inline uint32_t tl_flame_count(const tl_flame_tree *tree) {
    return (uint32_t)TL_LENGTH(tl_flame_node, &tree->nodes);
}

static inline tl_flame_node *tl_flame_at(const tl_flame_tree *tree, uint32_t node) {
    return &TL_ITEMS(tl_flame_node, &tree->nodes)[node];
}

static inline bool tl_flame_has_site(const tl_flame_tree *tree, const tl_flame_node *node) {
    return node->level > tree->by_thread;
}

/* Finds or adds it. Out of memory, it returns the root. */
uint32_t tl_flame_child(tl_flame_tree *tree, uint32_t parent, uint32_t label);

/* Adds a tree whose labels are the reader's sites. */
void tl_flame_tree_merge(tl_flame_tree *into, const tl_flame_tree *tree, const tl_reader *reader);

/* For those who want every path: in place of cutting a tree back, it is given to `take`, as
 * tl_flame_tree_keep leaves it, and begun anew. So a path may be in several parts. */
typedef struct {
    bool (*take)(void *context, const tl_flame_tree *part); /* false when out of memory */
    void *context;
} tl_flame_parts;

void tl_flame_tree_hand_over(tl_flame_tree *tree, const tl_flame_parts *parts);

/* Keeps at most `most` nodes, the heaviest, and none with no zones at or under it. Each is then
 * followed by all that is under it, heaviest first. */
void tl_flame_tree_keep(tl_flame_tree *tree, size_t most);

#endif
