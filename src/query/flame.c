/* A reader gives zones as they end, children before their parents. So a block's zones are held, and
 * then taken backwards from the stacks that its threads end it with: each then follows its parent.
 * No block needs another. A zone that is renamed in a later block than its children end in leaves
 * those under its old name. */
#include "query/flame.h"

#include "query/zone_scan.h"

#include <stdlib.h>

enum {
    SHARE_NODES = 32 << 10, /* a core hands its tree over when it has this many */
    TREE_NODES = 200 << 10, /* and the whole is cut back at this many, or these bytes of names */
    TREE_SITE_BYTES = 32 << 20,
    HELD_LIMIT = 4 << 20, /* zones in a block: many times what the writer puts there */
    CACHE_BITS = 10,
};

typedef struct {
    uint64_t start_ns, duration_ns, self_ns;
    uint32_t site;
    uint16_t depth;
    bool counts;
} held_zone;

_Static_assert(TL_DEPTH_LIMIT - 1 <= UINT16_MAX, "a depth fits");

/* Consecutive held zones of one thread. */
typedef struct {
    uint32_t thread, first, end;
} held_run;

typedef struct {
    tl_flame_tree *tree;
    const tl_flame_options *options;
    uint64_t from_ns, to_ns; /* on the file's clock */
    const tl_trace *trace;
    const tl_flame_parts *parts; /* may be null */
} query;

typedef struct {
    const query *query;
    tl_flame_tree tree; /* labelled with the span's own sites */
    tl_buffer zones, runs;
    /* The node of the zone last seen at each depth, after that of the thread or the root. */
    uint32_t path[TL_DEPTH_LIMIT + 1], path_length;
    struct {
        uint64_t key;
        uint32_t node; /* 0 for none */
    } cache[1 << CACHE_BITS];
} share;

static void hold(share *self, const tl_zone *zones, size_t count, bool have_ended) {
    const query *all = self->query;
    if ((all->options->threads && !tl_map_find(all->options->threads, zones->thread)) ||
        !tl_choice_keeps_thread(all->options->processes, all->trace, zones->thread))
        return;
    uint32_t first = (uint32_t)TL_LENGTH(held_zone, &self->zones), end = first + (uint32_t)count;
    held_run *last =
        self->runs.size ? (held_run *)(void *)(self->runs.data + self->runs.size) - 1 : NULL;
    if (!last || last->thread != zones->thread)
        last = tl_buffer_extend(&self->runs, sizeof *last);
    if (!last || end > HELD_LIMIT || !tl_buffer_reserve(&self->zones, count * sizeof(held_zone))) {
        self->tree.failed = true;
        return;
    }
    *last = (held_run){zones->thread, last->end ? last->first : first, end};
    held_zone *held = TL_ITEMS(held_zone, &self->zones) + first;
    for (const tl_zone *zone = zones; zone < zones + count; zone++)
        *held++ = (held_zone){zone->start_ns,
                              zone->duration_ns,
                              zone->duration_ns - zone->child_ns,
                              zone->site,
                              (uint16_t)zone->depth,
                              have_ended && zone->fate == TL_ZONE_FINISHED &&
                                  zone->start_ns >= all->from_ns && zone->start_ns < all->to_ns};
    self->zones.size += count * sizeof(held_zone);
}

static void hold_ended(void *context, const tl_zone *zones, size_t count) {
    hold(context, zones, count, true);
}

/* These come last and innermost first, just as if they ended with the block. */
static void hold_open(void *context, const tl_zone *zone) {
    hold(context, zone, 1, false);
}

static inline uint32_t child_of(share *self, uint32_t parent, uint32_t site) {
    uint64_t key = (uint64_t)parent << 32 | site;
    size_t slot = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS);
    if (TL_LIKELY(self->cache[slot].key == key && self->cache[slot].node))
        return self->cache[slot].node;
    const tl_flame_node *outer = tl_flame_at(&self->tree, parent);
    bool recurs = self->query->options->fold_recursion && outer->label == site &&
                  tl_flame_has_site(&self->tree, outer);
    self->cache[slot].key = key;
    return self->cache[slot].node = recurs ? parent : tl_flame_child(&self->tree, parent, site);
}

static void add_run(share *self, held_run run) {
    const held_zone *zones = TL_ITEMS(held_zone, &self->zones);
    uint32_t length = self->path_length;
    for (uint32_t i = run.end; i-- > run.first;) {
        const held_zone *zone = &zones[i];
        /* Only in a block that is damaged are parents missing. */
        length = (uint32_t)tl_min(zone->depth + 1U, length);
        uint32_t place = child_of(self, self->path[length - 1], zone->site);
        self->path[length++] = place;
        if (!zone->counts)
            continue;
        tl_flame_node *node = tl_flame_at(&self->tree, place);
        if (TL_UNLIKELY(zone->duration_ns >= node->longest.duration_ns)) {
            tl_place own = {zone->start_ns, zone->duration_ns, run.thread, zone->depth};
            if (!node->count || tl_place_is_slower(&own, &node->longest))
                node->longest = own;
        }
        node->count++;
        node->self_ns += zone->self_ns;
    }
    self->path_length = length;
}

static int by_thread_then_backwards(const void *first, const void *second) {
    const held_run *a = first, *b = second;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return (a->first < b->first) - (a->first > b->first);
}

static void add_held(share *self) {
    held_run *runs = TL_ITEMS(held_run, &self->runs);
    size_t count = TL_LENGTH(held_run, &self->runs);
    if (count)
        qsort(runs, count, sizeof *runs, by_thread_then_backwards);
    for (size_t i = 0; i < count && !self->tree.failed; i++) {
        if (!i || runs[i].thread != runs[i - 1].thread) {
            self->path[0] = self->tree.by_thread
                                ? tl_flame_child(&self->tree, TL_FLAME_ROOT, runs[i].thread)
                                : TL_FLAME_ROOT;
            self->path_length = 1;
        }
        add_run(self, runs[i]);
    }
    self->zones.size = self->runs.size = 0;
}

static bool hand_over(share *self, const tl_reader *reader, pthread_mutex_t *lock) {
    tl_flame_tree *tree = self->query->tree;
    pthread_mutex_lock(lock);
    tl_flame_tree_merge(tree, &self->tree, reader);
    bool is_full = tl_flame_count(tree) > TREE_NODES || tree->sites.bytes.size > TREE_SITE_BYTES;
    if (is_full && self->query->parts)
        tl_flame_tree_hand_over(tree, self->query->parts);
    else if (is_full)
        tl_flame_tree_keep(tree, TL_FLAME_NODE_LIMIT);
    bool ok = !tree->failed;
    pthread_mutex_unlock(lock);
    tl_flame_tree_free(&self->tree);
    self->tree = tl_flame_tree_make(self->query->options->by_thread);
    memset(self->cache, 0, sizeof self->cache);
    return ok;
}

static bool gather_span(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    const query *self = context;
    share *part = tl_allocate_zeroed(&tl_heap, sizeof *part);
    if (!part)
        return false;
    part->query = self;
    part->tree = tl_flame_tree_make(self->options->by_thread);
    part->zones = part->runs = tl_buffer_make(&tl_heap);
    tl_visitor visitor = {.zones = hold_ended, .open = hold_open, .context = part};
    bool ok = true;
    for (tl_scan_block block = {0};
         ok && tl_scan_next(reader, &block, self->from_ns, self->to_ns - 1);) {
        tl_scan_decode(reader, &block, &visitor);
        add_held(part);
        if (tl_flame_count(&part->tree) >= SHARE_NODES || part->tree.failed)
            ok = hand_over(part, reader, lock);
    }
    ok = ok && hand_over(part, reader, lock);
    tl_flame_tree_free(&part->tree);
    tl_buffer_free(&part->zones);
    tl_buffer_free(&part->runs);
    tl_release(&tl_heap, part, sizeof *part);
    return ok;
}

static bool gather(tl_flame_tree *tree, tl_trace *trace, const tl_flame_options *options,
                   const tl_flame_parts *parts) {
    *tree = tl_flame_tree_make(options->by_thread);
    tl_span_job job =
        tl_scan_job(trace, &(tl_filter){.from_ns = options->from_ns, .to_ns = options->to_ns});
    job.work = gather_span;
    job.context = &(query){tree, options, job.from_ns, job.to_ns, trace, parts};
    bool ok = !tree->failed && tl_spans_run(&job);
    if (parts)
        tl_flame_tree_hand_over(tree, parts);
    else
        tl_flame_tree_keep(tree, options->most);
    return ok && !tree->failed;
}

bool tl_flame_gather(tl_flame_tree *tree, tl_trace *trace, const tl_flame_options *options) {
    return gather(tree, trace, options, NULL);
}

bool tl_flame_gather_parts(tl_trace *trace, const tl_flame_options *options,
                           const tl_flame_parts *parts) {
    tl_flame_tree tree;
    bool ok = gather(&tree, trace, options, parts);
    tl_flame_tree_free(&tree);
    return ok;
}
