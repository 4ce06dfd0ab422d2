#include "query/series.h"

#include <math.h>

enum { LEAF_ITEMS = 64, BRANCH_NODES = 16, ITEM_NUMBERS = 7 };

/* An item is a node too, of size 0. */
typedef struct {
    tl_item_cell cell;
    uint64_t first_ns, last_ns; /* of the starts */
    uint64_t end_ns;            /* the latest */
    uint64_t offset;            /* of what is below, in the spill */
    uint32_t size, level;
} node;

tl_series tl_series_make(tl_series_order order) {
    return (tl_series){order, tl_buffer_make(&tl_heap), tl_buffer_make(&tl_heap)};
}

void tl_series_free(tl_series *series) {
    for (size_t i = 0; i < TL_LENGTH(tl_buffer, &series->levels); i++)
        tl_buffer_free(&TL_ITEMS(tl_buffer, &series->levels)[i]);
    tl_buffer_free(&series->levels);
    tl_buffer_free(&series->items);
}

static node node_of(tl_series_order order, const tl_item *item) {
    bool is_finite = order == TL_SERIES_VALUES && isfinite(item->value);
    return (node){{1, item->duration_ns, is_finite ? item->value : INFINITY,
                   is_finite ? item->value : -INFINITY, *item},
                  item->start_ns,
                  item->start_ns,
                  .end_ns = item->start_ns + item->duration_ns};
}

/* `a` was added after `b`. */
static bool outdoes(tl_series_order order, const tl_item *a, const tl_item *b) {
    if (order == TL_SERIES_VALUES)
        return a->start_ns >= b->start_ns;
    if (a->duration_ns != b->duration_ns)
        return a->duration_ns > b->duration_ns;
    if (order == TL_SERIES_RANKED && a->number != b->number)
        return a->number > b->number;
    return a->start_ns < b->start_ns;
}

static void merge(tl_series_order order, tl_item_cell *into, const tl_item_cell *later) {
    if (!into->count) {
        *into = *later;
        return;
    }
    into->count += later->count;
    into->busy_ns += later->busy_ns;
    into->min = later->min < into->min ? later->min : into->min;
    into->max = later->max > into->max ? later->max : into->max;
    if (outdoes(order, &later->item, &into->item))
        into->item = later->item;
}

/* ---- Adding ---- */

static void take_in(tl_series_order order, node *parent, const node *child) {
    parent->first_ns =
        parent->cell.count ? tl_min(parent->first_ns, child->first_ns) : child->first_ns;
    parent->last_ns = tl_max(parent->last_ns, child->last_ns);
    parent->end_ns = tl_max(parent->end_ns, child->end_ns);
    merge(order, &parent->cell, &child->cell);
}

/* A value has its bytes reversed, which makes round ones short. Its own inverse. */
static uint64_t stored_number(tl_series_order order, uint64_t number) {
    return order == TL_SERIES_VALUES ? __builtin_bswap64(number) : number;
}

static bool finish_leaf(const tl_series *self, tl_spill *spill, node *leaf) {
    uint8_t bytes[LEAF_ITEMS * ITEM_NUMBERS * TL_NUMBER_MAX_SIZE], *at = bytes;
    const tl_item *items = TL_ITEMS(tl_item, &self->items), *last = &(tl_item){0};
    for (const tl_item *item = items; item < items + LEAF_ITEMS; last = item++) {
        const uint64_t numbers[ITEM_NUMBERS] = {tl_zigzag(item->start_ns - last->start_ns),
                                                item->duration_ns,
                                                stored_number(self->order, item->number),
                                                tl_zigzag(item->label - last->label),
                                                item->thread,
                                                item->other,
                                                item->flags};
        for (size_t i = 0; i < ITEM_NUMBERS; i++)
            at = tl_number_put(at, numbers[i]);
        node child = node_of(self->order, item);
        take_in(self->order, leaf, &child);
    }
    leaf->size = (uint32_t)(at - bytes);
    return tl_spill_add(spill, bytes, leaf->size, &leaf->offset);
}

/* Room for one more at this level, or null. */
static tl_buffer *open_branch(tl_series *self, size_t level) {
    if (level == TL_LENGTH(tl_buffer, &self->levels)) {
        tl_buffer empty = tl_buffer_make(&tl_heap);
        tl_buffer_add(&self->levels, &empty, sizeof empty);
    }
    tl_buffer *branch = self->levels.failed ? NULL : &TL_ITEMS(tl_buffer, &self->levels)[level];
    return branch && tl_buffer_reserve(branch, sizeof(node)) ? branch : NULL;
}

/* What is full moves up only once it is safe there, so a failure loses nothing. */
static bool move_up(tl_series *self, tl_spill *spill) {
    node parent = {0};
    tl_buffer *branch = open_branch(self, 0);
    if (!branch || !finish_leaf(self, spill, &parent))
        return false;
    tl_buffer_add(branch, &parent, sizeof parent);
    self->items.size = 0;
    for (uint32_t level = 1; TL_LENGTH(node, branch) == BRANCH_NODES; level++) {
        if (!(branch = open_branch(self, level)))
            return false;
        tl_buffer *full = branch - 1;
        parent = (node){.size = (uint32_t)full->size, .level = level};
        for (size_t i = 0; i < BRANCH_NODES; i++)
            take_in(self->order, &parent, &TL_ITEMS(node, full)[i]);
        if (!tl_spill_add(spill, full->data, full->size, &parent.offset))
            return false;
        tl_buffer_add(branch, &parent, sizeof parent);
        full->size = 0;
    }
    return true;
}

bool tl_series_add(tl_series *series, tl_spill *spill, const tl_item *item) {
    if (spill->error || series->items.failed)
        return false;
    tl_buffer_add(&series->items, item, sizeof *item);
    if (TL_LENGTH(tl_item, &series->items) == LEAF_ITEMS && !move_up(series, spill))
        series->items.failed = true;
    return !series->items.failed;
}

/* ---- Walking ---- */

typedef struct walk {
    tl_series_order order;
    const tl_spill *spill;
    bool backwards, failed;
    /* Returns whether to go below the node, which it may not for an item. */
    bool (*meet)(struct walk *self, const node *met);
    void *context;
} walk;

static void walk_items(walk *self, const tl_item *items, size_t count) {
    for (size_t i = 0; i < count; i++) {
        node met = node_of(self->order, &items[self->backwards ? count - 1 - i : i]);
        (void)self->meet(self, &met);
    }
}

static void walk_leaf(walk *self, const node *leaf) {
    char bytes[LEAF_ITEMS * ITEM_NUMBERS * TL_NUMBER_MAX_SIZE];
    self->failed |=
        leaf->size > sizeof bytes || !tl_spill_read(self->spill, leaf->offset, bytes, leaf->size);
    if (self->failed)
        return;
    tl_input input = tl_input_of((tl_text){bytes, leaf->size});
    tl_item items[LEAF_ITEMS], item = {0};
    for (size_t i = 0; i < LEAF_ITEMS; items[i++] = item) {
        item.start_ns += tl_unzigzag(tl_input_number(&input));
        item.duration_ns = tl_input_number(&input);
        item.number = stored_number(self->order, tl_input_number(&input));
        item.label += tl_unzigzag(tl_input_number(&input));
        item.thread = (uint32_t)tl_input_number(&input);
        item.other = (uint32_t)tl_input_number(&input);
        item.flags = (uint32_t)tl_input_number(&input);
    }
    walk_items(self, items, LEAF_ITEMS);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree, which is at most 15 */
static void walk_nodes(walk *self, const node *nodes, size_t count) {
    for (size_t i = 0; i < count && !self->failed; i++) {
        const node *met = &nodes[self->backwards ? count - 1 - i : i];
        node below[BRANCH_NODES];
        if (!self->meet(self, met))
            continue;
        if (!met->level)
            walk_leaf(self, met);
        else if (tl_spill_read(self->spill, met->offset, below, sizeof below))
            walk_nodes(self, below, BRANCH_NODES);
        else
            self->failed = true;
    }
}

/* Higher levels are older, and the unfinished leaf is newest. */
static bool walk_series(walk *self, const tl_series *series) {
    size_t levels = TL_LENGTH(tl_buffer, &series->levels);
    for (size_t step = 0; step <= levels; step++) {
        size_t place = self->backwards ? step : levels - step;
        const tl_buffer *part =
            place ? &TL_ITEMS(tl_buffer, &series->levels)[place - 1] : &series->items;
        if (place)
            walk_nodes(self, TL_ITEMS(node, part), TL_LENGTH(node, part));
        else
            walk_items(self, TL_ITEMS(tl_item, part), TL_LENGTH(tl_item, part));
    }
    return !self->failed;
}

/* ---- Picking ---- */

typedef struct {
    tl_pick pick;
    uint64_t time_ns;
    tl_item_cell *best;
    bool found;
} picking;

static bool meet_to_pick(walk *self, const node *met) {
    picking *wanted = self->context;
    const tl_item *best = wanted->best->count ? &wanted->best->item : NULL;
    bool may_be_better =
        wanted->pick == TL_PICK_LONGEST ? !best || outdoes(TL_SERIES_LONGEST, &met->cell.item, best)
        : wanted->pick == TL_PICK_BEFORE
            ? met->first_ns < wanted->time_ns && (!best || met->last_ns > best->start_ns)
            : met->last_ns > wanted->time_ns && (!best || met->first_ns < best->start_ns);
    if (may_be_better && (!met->size || wanted->pick == TL_PICK_LONGEST)) {
        *wanted->best = node_of(self->order, &met->cell.item).cell;
        wanted->found = true;
        return false;
    }
    return may_be_better;
}

bool tl_series_pick(const tl_series *series, const tl_spill *spill, tl_pick pick, uint64_t time_ns,
                    tl_item_cell *best) {
    picking wanted = {pick, time_ns, best, false};
    (void)walk_series(
        &(walk){series->order, spill, pick == TL_PICK_BEFORE, false, meet_to_pick, &wanted},
        series);
    return wanted.found;
}

/* ---- Tiles ---- */

typedef struct {
    tl_tile_place place;
    tl_item_row *row;
} tiling;

static bool meet_before_tile(const walk *self, const tiling *tile, const node *met) {
    const tl_item *longest = &met->cell.item;
    tl_item_cell *lead = &tile->row->cells[0];
    if (self->order == TL_SERIES_VALUES || met->end_ns <= tile->place.from_ns ||
        !(longest->duration_ns >> tile->place.shift) ||
        (lead->count && longest->duration_ns < lead->item.duration_ns))
        return false;
    if (!tl_tile_is_reached(tile->place, longest->start_ns, longest->duration_ns))
        return true;
    if (!lead->count || outdoes(self->order, longest, &lead->item))
        *lead = node_of(self->order, longest).cell;
    return false;
}

static bool meet_for_tile(walk *self, const node *met) {
    const tiling *tile = self->context;
    tl_tile_place place = tile->place;
    if (met->first_ns >= place.to_ns)
        return false;
    if (met->last_ns < place.from_ns)
        return meet_before_tile(self, tile, met);
    if (met->first_ns >> place.shift != met->last_ns >> place.shift)
        return true;
    merge(self->order, &tile->row->cells[1 + ((met->first_ns - place.from_ns) >> place.shift)],
          &met->cell);
    return false;
}

void tl_series_flank(const tl_series *series, const tl_spill *spill, tl_tile_place place,
                     tl_item_row *row) {
    (void)tl_series_pick(series, spill, TL_PICK_BEFORE, place.from_ns, &row->cells[0]);
    (void)tl_series_pick(series, spill, TL_PICK_AFTER, place.to_ns - 1,
                         &row->cells[TL_TILE_BUCKETS + 1]);
}

bool tl_series_tile(const tl_series *series, const tl_spill *spill, tl_tile_place place,
                    tl_item_row *row) {
    if (series->order == TL_SERIES_VALUES)
        tl_series_flank(series, spill, place, row);
    return walk_series(
        &(walk){series->order, spill, false, false, meet_for_tile, &(tiling){place, row}}, series);
}

void tl_item_row_add(tl_item_row *row, tl_tile_place place, const tl_item *item) {
    walk_items(&(walk){TL_SERIES_LONGEST, .meet = meet_for_tile, .context = &(tiling){place, row}},
               item, 1);
}
