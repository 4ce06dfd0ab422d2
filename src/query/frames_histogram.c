#include "query/frames_histogram.h"

#include "base/bytes.h"

enum { SHORT_LIST = 16 };

/* How a power of ten is divided, by a duration's first three digits: in even steps or at edges. */
typedef struct {
    uint16_t step, edges[16];
} ladder;

static const ladder ladders[] = {
    {.step = 1},
    {.step = 2},
    {.step = 5},
    {.step = 10},
    {.edges = {100, 120, 140, 160, 180, 200, 250, 300, 350, 400, 500, 600, 700, 800, 900, 1000}},
    {.edges = {100, 150, 200, 300, 500, 700, 1000}},
    {.edges = {100, 200, 500, 1000}},
    {.edges = {100, 1000}},
};

static tl_bin bin_of(uint64_t ns, const ladder *rungs) {
    uint64_t unit = 1, from = 0, to = 100;
    for (; ns >= 1000; ns /= 10)
        unit *= 10;
    if (rungs->step) {
        from = ns - ns % rungs->step;
        to = from + rungs->step;
    }
    for (const uint16_t *edge = rungs->edges; !rungs->step && *edge <= ns; edge++) {
        from = edge[0];
        to = edge[1];
    }
    return (tl_bin){from * unit, to > UINT64_MAX / unit ? UINT64_MAX : to * unit, 0};
}

bool tl_histogram_add(tl_map *counts, uint64_t duration_ns) {
    tl_map_entry *entry = tl_map_put(counts, bin_of(duration_ns, &ladders[0]).from_ns);
    if (entry)
        entry->number++;
    return entry != NULL;
}

/* The bin of the shortest duration from `from_ns` up; empty if there is none. */
static tl_bin next_bin(const tl_map *counts, const ladder *rungs, uint64_t from_ns) {
    uint64_t shortest_ns = UINT64_MAX;
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(counts, entry));)
        if (entry->key >= from_ns)
            shortest_ns = tl_min(shortest_ns, entry->key);
    tl_bin bin = bin_of(shortest_ns, rungs);
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(counts, entry));)
        if (entry->key >= from_ns && entry->key < bin.to_ns)
            bin.count += entry->number;
    return bin;
}

size_t tl_histogram_bins(const tl_map *counts, tl_bin bins[TL_BIN_LIMIT]) {
    size_t count = SIZE_MAX;
    /* The last ladder always fits the limit, since there are only 20 powers of ten. */
    for (size_t i = 0; i < TL_COUNT(ladders) && count > SHORT_LIST; i++) {
        count = 0;
        tl_bin bin;
        for (uint64_t end_ns = 0;
             count + 2 <= TL_BIN_LIMIT && (bin = next_bin(counts, &ladders[i], end_ns)).count;
             end_ns = bin.to_ns) {
            if (count && end_ns < bin.from_ns)
                bins[count++] = (tl_bin){end_ns, bin.from_ns, 0};
            bins[count++] = bin;
        }
    }
    return count;
}
