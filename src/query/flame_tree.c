#include "query/flame_tree.h"

#include <stdlib.h>

enum { SITE_BYTES_KEPT = 8 << 20 }; /* names may be 4 KiB each */

tl_flame_tree tl_flame_tree_make(bool by_thread) {
    tl_flame_tree tree = {by_thread, tl_buffer_make(&tl_heap), tl_map_make(&tl_heap),
                          tl_intern_make(&tl_heap), false};
    tree.failed = !tl_buffer_extend(&tree.nodes, sizeof(tl_flame_node));
    return tree;
}

void tl_flame_tree_free(tl_flame_tree *tree) {
    tl_buffer_free(&tree->nodes);
    tl_map_free(&tree->children);
    tl_intern_free(&tree->sites);
}

uint32_t tl_flame_child(tl_flame_tree *tree, uint32_t parent, uint32_t label) {
    tl_map_entry *entry = tl_map_put(&tree->children, (uint64_t)parent << 32 | label);
    if (entry && entry->number)
        return (uint32_t)entry->number;
    tl_flame_node *node = entry ? tl_buffer_extend(&tree->nodes, sizeof *node) : NULL;
    if (!node) {
        tree->failed = true;
        return TL_FLAME_ROOT;
    }
    node->parent = parent;
    node->level = tl_flame_at(tree, parent)->level + 1;
    node->label = label;
    entry->number = tl_flame_count(tree) - 1;
    return (uint32_t)entry->number;
}

static uint32_t label_in(tl_flame_tree *tree, tl_text site) {
    uint32_t label = tl_intern_add(&tree->sites, site);
    tree->failed |= label == TL_INTERN_FAILED;
    return tree->failed ? 0 : label;
}

void tl_flame_tree_merge(tl_flame_tree *into, const tl_flame_tree *tree, const tl_reader *reader) {
    uint32_t count = tl_flame_count(tree);
    uint32_t *places = tree->failed ? NULL : tl_allocate_zeroed(&tl_heap, count * sizeof *places);
    into->failed |= !places;
    for (uint32_t i = 1; places && i < count && !into->failed; i++) {
        const tl_flame_node *node = tl_flame_at(tree, i);
        places[i] = tl_flame_child(into, places[node->parent],
                                   tl_flame_has_site(tree, node)
                                       ? label_in(into, tl_reader_site(reader, node->label))
                                       : node->label);
        tl_flame_node *same = tl_flame_at(into, places[i]);
        if (node->count && (!same->count || tl_place_is_slower(&node->longest, &same->longest)))
            same->longest = node->longest;
        same->count += node->count;
        same->self_ns += node->self_ns;
    }
    tl_release(&tl_heap, places, count * sizeof *places);
}

static void add_up(const tl_flame_tree *tree) {
    tl_flame_node *nodes = tl_flame_at(tree, 0);
    for (uint32_t i = 0; i < tl_flame_count(tree); i++) {
        nodes[i].total_count = nodes[i].count + nodes[i].folded_count;
        nodes[i].total_ns = nodes[i].self_ns + nodes[i].folded_ns;
    }
    for (uint32_t i = tl_flame_count(tree); --i;) {
        tl_flame_node *parent = &nodes[nodes[i].parent];
        parent->total_count += nodes[i].total_count;
        parent->total_ns += nodes[i].total_ns;
    }
}

typedef struct {
    uint64_t total_ns;
    uint32_t level, node;
    tl_text site;
    uint32_t label;
} weighed;

/* No child outweighs its parent, so this puts parents first. Names settle ties, so that the order
 * does not depend on which core was the quicker. */
static int heaviest_first(const void *first, const void *second) {
    const weighed *a = first, *b = second;
    if (a->total_ns != b->total_ns)
        return a->total_ns > b->total_ns ? -1 : 1;
    if (a->level != b->level)
        return a->level < b->level ? -1 : 1;
    return a->site.size ? tl_text_compare(a->site, b->site)
                        : (a->label > b->label) - (a->label < b->label);
}

/* The kept nodes, linked as a tree. 0, the root, is nobody's child or sibling. */
typedef struct {
    uint32_t first_child, last_child, next_sibling;
    uint32_t place; /* in the new tree */
    bool is_kept, has_site_kept;
} links;

static void choose(const tl_flame_tree *tree, size_t most, weighed *order, links *linked) {
    uint32_t count = tl_flame_count(tree) - 1;
    for (uint32_t i = 0; i < count; i++) {
        const tl_flame_node *node = tl_flame_at(tree, i + 1);
        order[i] = (weighed){node->total_ns, node->level, i + 1, .label = node->label};
        if (tl_flame_has_site(tree, node))
            order[i].site = tl_intern_get(&tree->sites, node->label);
    }
    qsort(order, count, sizeof *order, heaviest_first);
    linked[TL_FLAME_ROOT].is_kept = true;
    for (size_t i = 0, kept = 1, bytes = 0; i < count; i++) {
        const tl_flame_node *node = tl_flame_at(tree, order[i].node);
        links *parent = &linked[node->parent];
        if (!parent->is_kept || !node->total_count)
            continue;
        if (kept >= most || (bytes > SITE_BYTES_KEPT && most != SIZE_MAX)) {
            tl_flame_at(tree, node->parent)->folded_count += node->total_count;
            tl_flame_at(tree, node->parent)->folded_ns += node->total_ns;
            continue;
        }
        kept++;
        if (order[i].site.size && !linked[node->label].has_site_kept) {
            linked[node->label].has_site_kept = true; /* there are fewer sites than nodes */
            bytes += order[i].site.size;
        }
        linked[order[i].node].is_kept = true;
        *(parent->last_child ? &linked[parent->last_child].next_sibling : &parent->first_child) =
            order[i].node;
        parent->last_child = order[i].node;
    }
}

static void copy_kept(tl_flame_tree *to, const tl_flame_tree *from, links *linked) {
    *tl_flame_at(to, TL_FLAME_ROOT) = *tl_flame_at(from, TL_FLAME_ROOT);
    for (uint32_t at = linked[TL_FLAME_ROOT].first_child; at && !to->failed;) {
        tl_flame_node node = *tl_flame_at(from, at);
        node.parent = linked[node.parent].place;
        if (tl_flame_has_site(from, &node))
            node.label = label_in(to, tl_intern_get(&from->sites, node.label));
        linked[at].place = tl_flame_child(to, node.parent, node.label);
        *tl_flame_at(to, linked[at].place) = node;
        if (linked[at].first_child) {
            at = linked[at].first_child;
            continue;
        }
        while (at && !linked[at].next_sibling)
            at = tl_flame_at(from, at)->parent;
        at = linked[at].next_sibling;
    }
}

void tl_flame_tree_keep(tl_flame_tree *tree, size_t most) {
    if (tree->failed)
        return;
    size_t count = tl_flame_count(tree);
    weighed *order = tl_allocate_zeroed(&tl_heap, count * sizeof *order);
    links *linked = tl_allocate_zeroed(&tl_heap, count * sizeof *linked);
    tl_flame_tree kept = tl_flame_tree_make(tree->by_thread);
    kept.failed |= !order || !linked;
    if (order && linked && !kept.failed) {
        add_up(tree);
        choose(tree, most, order, linked);
        copy_kept(&kept, tree, linked);
    }
    tl_release(&tl_heap, order, count * sizeof *order);
    tl_release(&tl_heap, linked, count * sizeof *linked);
    tl_flame_tree_free(tree);
    *tree = kept;
}

void tl_flame_tree_hand_over(tl_flame_tree *tree, const tl_flame_parts *parts) {
    tl_flame_tree_keep(tree, SIZE_MAX);
    bool failed = tree->failed || !parts->take(parts->context, tree);
    tl_flame_tree_free(tree);
    *tree = tl_flame_tree_make(tree->by_thread);
    tree->failed |= failed;
}
