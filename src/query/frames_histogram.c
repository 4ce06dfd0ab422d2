#include "query/frames_histogram.h"

#include "base/bytes.h"

enum { SHORT_LIST = 16 };

/* Where bins start within a power of ten, from fine to coarse. The finest has every two digits. */
static const uint8_t ladders[][16] = {
    {0},
    {10, 12, 14, 16, 18, 20, 25, 30, 35, 40, 50, 60, 70, 80, 90, 100},
    {10, 15, 20, 30, 50, 70, 100},
    {10, 20, 50, 100},
    {10, 100}};

static tl_bin bin_of(uint64_t ns, const uint8_t *ladder) {
    uint64_t unit = 1;
    while (ns / unit >= 100)
        unit *= 10;
    uint64_t from = ns / unit, to = from + 1;
    if (*ladder && from < 10) {
        from = 0;
        to = 10;
    } else if (*ladder) {
        while (ladder[1] <= from)
            ladder++;
        from = ladder[0];
        to = ladder[1];
    }
    return (tl_bin){from * unit, to > UINT64_MAX / unit ? UINT64_MAX : to * unit, 0};
}

bool tl_histogram_add(tl_map *counts, uint64_t duration_ns) {
    tl_map_entry *entry = tl_map_put(counts, bin_of(duration_ns, ladders[0]).from_ns);
    if (entry)
        entry->number++;
    return entry != NULL;
}

/* The bin of the shortest duration from `from_ns` up; empty if there is none. */
static tl_bin next_bin(const tl_map *counts, const uint8_t *ladder, uint64_t from_ns) {
    uint64_t shortest_ns = UINT64_MAX;
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(counts, entry));)
        if (entry->key >= from_ns)
            shortest_ns = tl_min(shortest_ns, entry->key);
    tl_bin bin = bin_of(shortest_ns, ladder);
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
             count + 2 <= TL_BIN_LIMIT && (bin = next_bin(counts, ladders[i], end_ns)).count;
             end_ns = bin.to_ns) {
            if (count && end_ns < bin.from_ns)
                bins[count++] = (tl_bin){end_ns, bin.from_ns, 0};
            bins[count++] = bin;
        }
    }
    return count;
}
