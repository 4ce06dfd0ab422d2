#include "query/flame_samples.h"

enum { TREE_NODES = 200 << 10 }; /* the tree is cut back at this many */

typedef struct {
    tl_flame_tree *tree;
    const tl_hot_functions *all;
    const tl_flame_shape *shape;
    const tl_flame_parts *parts; /* may be null */
    tl_buffer labels;            /* uint32_t by function: 1 more than its site in the tree, or 0 */
    uint64_t lightest;           /* the weight of the nodes that the last cut only just kept */
} grower;

static uint32_t step(grower *self, uint32_t node, uint32_t function) {
    tl_flame_tree *tree = self->tree;
    uint32_t *label = &TL_ITEMS(uint32_t, &self->labels)[function];
    if (!*label)
        *label = tl_intern_add(&tree->sites, tl_intern_get(&self->all->identities, function)) + 1;
    tree->failed |= !*label;
    const tl_flame_node *outer = tl_flame_at(tree, node);
    bool recurs =
        self->shape->fold_recursion && outer->label == *label - 1 && tl_flame_has_site(tree, outer);
    return recurs ? node : tl_flame_child(tree, node, *label - 1);
}

/* A stack that the next cut would only take away again adds one node, and is folded under that. */
static void add_path(grower *self, const tl_hot_stack *stack) {
    tl_flame_tree *tree = self->tree;
    bool outwards = self->shape->bottom_up;
    uint32_t node =
        tree->by_thread ? tl_flame_child(tree, TL_FLAME_ROOT, stack->thread) : TL_FLAME_ROOT;
    uint32_t most = stack->amount.weight < self->lightest ? tl_flame_count(tree) : UINT32_MAX;
    for (size_t i = 0; i < stack->count && !tree->failed; i++) {
        const tl_hot_frame *frame =
            tl_hot_frame_at(self->all, stack->frames[outwards ? i : stack->count - 1 - i]);
        const tl_hot_call *calls = tl_hot_call_at(self->all, frame->first_call);
        for (uint32_t call = 0; call < frame->call_count; call++) {
            uint32_t function = calls[outwards ? call : frame->call_count - 1 - call].function;
            if (function == TL_NO_FUNCTION)
                continue;
            if (node >= most) {
                tl_flame_at(tree, node)->folded_count += stack->amount.samples;
                tl_flame_at(tree, node)->folded_ns += stack->amount.weight;
                return;
            }
            node = step(self, node, function);
        }
    }
    tl_flame_at(tree, node)->count += stack->amount.samples;
    tl_flame_at(tree, node)->self_ns += stack->amount.weight;
}

static void cut_back(grower *self) {
    self->labels.size = 0; /* either way, the sites are numbered anew */
    if (self->parts) {
        tl_flame_tree_hand_over(self->tree, self->parts);
        return;
    }
    tl_flame_tree_keep(self->tree, TL_FLAME_NODE_LIMIT);
    self->lightest = UINT64_MAX;
    for (uint32_t node = 0; node < tl_flame_count(self->tree); node++)
        self->lightest = tl_min(self->lightest, tl_flame_at(self->tree, node)->total_ns);
}

static bool add_stack(void *context, const tl_hot_stack *stack) {
    grower *self = context;
    size_t needed = tl_hot_function_count(self->all) * sizeof(uint32_t);
    if (needed > self->labels.size && !tl_buffer_extend(&self->labels, needed - self->labels.size))
        return false;
    add_path(self, stack);
    if (tl_flame_count(self->tree) > TREE_NODES)
        cut_back(self);
    return !self->tree->failed;
}

static bool gather(tl_flame_tree *tree, tl_hot *hot, const tl_sample_filter *filter,
                   const tl_flame_shape *shape, const tl_flame_parts *parts) {
    *tree = tl_flame_tree_make(shape->by_thread);
    grower self = {tree, &hot->all, shape, parts, tl_buffer_make(&tl_heap), 0};
    bool ok = !tree->failed &&
              tl_hot_gather(hot, filter, &(tl_hot_tally){add_stack, &self, shape->by_thread});
    tl_buffer_free(&self.labels);
    if (parts)
        tl_flame_tree_hand_over(tree, parts);
    else
        tl_flame_tree_keep(tree, shape->most);
    return ok && !tree->failed;
}

bool tl_flame_gather_samples(tl_flame_tree *tree, tl_hot *hot, const tl_sample_filter *filter,
                             const tl_flame_shape *shape) {
    return gather(tree, hot, filter, shape, NULL);
}

bool tl_flame_gather_sample_parts(tl_hot *hot, const tl_sample_filter *filter,
                                  const tl_flame_shape *shape, const tl_flame_parts *parts) {
    tl_flame_tree tree;
    bool ok = gather(&tree, hot, filter, shape, parts);
    tl_flame_tree_free(&tree);
    return ok;
}

tl_hot_shown tl_flame_function(const tl_flame_tree *tree, tl_hot *hot, uint32_t site) {
    /* It is there already, so nothing is added and nothing can fail. */
    return tl_hot_show(&hot->all,
                       tl_intern_add(&hot->all.identities, tl_intern_get(&tree->sites, site)));
}
