#include "query/zone_groups.h"

#include <stdlib.h>

int tl_place_compare(const tl_place *a, const tl_place *b) {
    const uint64_t first[] = {a->start_ns, a->thread, a->depth, a->duration_ns};
    const uint64_t second[] = {b->start_ns, b->thread, b->depth, b->duration_ns};
    for (size_t i = 0; i < TL_COUNT(first); i++)
        if (first[i] != second[i])
            return first[i] < second[i] ? -1 : 1;
    return 0;
}

tl_groups tl_groups_make(void) {
    return (tl_groups){.keys = tl_intern_make(&tl_heap), .rows = tl_buffer_make(&tl_heap)};
}

void tl_groups_free(tl_groups *groups) {
    tl_intern_free(&groups->keys);
    tl_buffer_free(&groups->rows);
}

void tl_groups_add(tl_groups *groups, tl_text key, const tl_sums *sums) {
    if (groups->failed || !sums->count)
        return;
    uint32_t row = tl_intern_add(&groups->keys, key);
    groups->failed = row == TL_INTERN_FAILED || (row == tl_groups_count(groups) &&
                                                 !tl_buffer_extend(&groups->rows, sizeof *sums));
    if (groups->failed)
        return;
    tl_sums_merge(&TL_ITEMS(tl_sums, &groups->rows)[row], sums);
    if (row == TL_GROUP_LIMIT)
        tl_groups_keep(groups, TL_GROUPS_KEPT);
}

void tl_groups_merge(tl_groups *into, const tl_groups *groups) {
    into->failed |= groups->failed;
    tl_sums_merge(&into->folded, &groups->folded);
    for (uint32_t row = 0; row < tl_groups_count(groups); row++)
        tl_groups_add(into, tl_intern_get(&groups->keys, row), tl_groups_at(groups, row));
}

void tl_groups_add_sites(tl_groups *groups, const tl_reader *reader, const tl_sums *sums) {
    for (uint32_t site = 0; site < reader->site_count; site++)
        if (sums[site].count)
            tl_groups_add(groups, tl_reader_site(reader, site), &sums[site]);
}

typedef struct {
    tl_text key;
    const tl_sums *sums;
} entry;

static int heaviest_first(const void *first, const void *second) {
    const entry *a = first, *b = second;
    if (a->sums->total_ns != b->sums->total_ns)
        return a->sums->total_ns > b->sums->total_ns ? -1 : 1;
    return tl_text_compare(a->key, b->key);
}

void tl_groups_keep(tl_groups *groups, size_t most) {
    uint32_t count = tl_groups_count(groups);
    if (!count || groups->failed)
        return;
    entry *entries = tl_allocate_zeroed(&tl_heap, count * sizeof *entries);
    if (!entries) {
        groups->failed = true;
        return;
    }
    for (uint32_t row = 0; row < count; row++)
        entries[row] = (entry){tl_intern_get(&groups->keys, row), tl_groups_at(groups, row)};
    qsort(entries, count, sizeof *entries, heaviest_first);

    tl_groups kept = tl_groups_make();
    kept.folded = groups->folded;
    for (uint32_t place = 0; place < count; place++) {
        if (place < most)
            tl_groups_add(&kept, entries[place].key, entries[place].sums);
        else
            tl_sums_merge(&kept.folded, entries[place].sums);
    }
    tl_release(&tl_heap, entries, count * sizeof *entries);
    tl_groups_free(groups);
    *groups = kept;
}
