#include "query/zone_ranking.h"

#include <stdlib.h>

enum { SLACK = 64 }; /* so that a ranking of one is not sorted at every addition */

tl_ranking tl_ranking_make(tl_zone_order order, size_t most) {
    return (tl_ranking){order, most, .items = tl_buffer_make(&tl_heap),
                        .sites = tl_intern_make(&tl_heap)};
}

tl_ranking tl_ranking_branch(const tl_ranking *ranking) {
    tl_ranking branch = tl_ranking_make(ranking->order, ranking->most);
    branch.has_bar = ranking->has_bar;
    branch.bar = ranking->bar;
    return branch;
}

void tl_ranking_free(tl_ranking *ranking) {
    tl_buffer_free(&ranking->items);
    tl_intern_free(&ranking->sites);
}

/* These take a tl_ranked too, which starts with its place. */
static int slowest_first(const void *a, const void *b) {
    return tl_place_is_slower(b, a) - tl_place_is_slower(a, b);
}

static int earliest_first(const void *a, const void *b) {
    return tl_place_compare(a, b);
}

static int latest_first(const void *a, const void *b) {
    return tl_place_compare(b, a);
}

static int (*const comparisons[])(const void *, const void *) = {
    [TL_SLOWEST_FIRST] = slowest_first,
    [TL_EARLIEST_FIRST] = earliest_first,
    [TL_LATEST_FIRST] = latest_first,
};

bool tl_ranking_beats_bar(const tl_ranking *ranking, const tl_place *place) {
    return comparisons[ranking->order](place, &ranking->bar) < 0;
}

bool tl_ranking_may_want(const tl_ranking *ranking, uint64_t first_ns, uint64_t last_ns,
                         uint64_t longest_ns) {
    tl_place best = {.start_ns = first_ns};
    if (ranking->order == TL_SLOWEST_FIRST)
        best.duration_ns = longest_ns;
    if (ranking->order == TL_LATEST_FIRST)
        best = (tl_place){last_ns, longest_ns, UINT32_MAX, UINT32_MAX};
    return tl_ranking_wants(ranking, &best);
}

static void append(tl_ranking *ranking, tl_ranked item, tl_text site) {
    item.site = tl_intern_add(&ranking->sites, site);
    if (item.site != TL_INTERN_FAILED)
        tl_buffer_add(&ranking->items, &item, sizeof item);
    ranking->failed |= item.site == TL_INTERN_FAILED || ranking->items.failed;
}

void tl_ranking_add(tl_ranking *ranking, tl_place place, uint64_t self_ns, tl_text site) {
    append(ranking, (tl_ranked){place, self_ns, 0}, site);
    if (tl_ranking_count(ranking) / 2 >= tl_max(ranking->most, SLACK))
        tl_ranking_settle(ranking);
}

void tl_ranking_merge(tl_ranking *into, const tl_ranking *ranking) {
    into->failed |= ranking->failed;
    for (size_t i = 0; i < tl_ranking_count(ranking); i++) {
        const tl_ranked *item = tl_ranking_at(ranking, i);
        if (tl_ranking_wants(into, &item->place))
            append(into, *item, tl_intern_get(&ranking->sites, item->site));
    }
    if (tl_ranking_count(ranking))
        tl_ranking_settle(into);
}

/* The ranking is made afresh, so that the sites of the zones that it drops go too. */
void tl_ranking_settle(tl_ranking *ranking) {
    size_t count = tl_ranking_count(ranking);
    if (!count)
        return;
    qsort(ranking->items.data, count, sizeof(tl_ranked), comparisons[ranking->order]);
    tl_ranking kept = tl_ranking_branch(ranking);
    kept.failed = ranking->failed;
    for (size_t i = 0; i < tl_min(count, ranking->most); i++) {
        const tl_ranked *item = tl_ranking_at(ranking, i);
        append(&kept, *item, tl_intern_get(&ranking->sites, item->site));
        if (i + 1 == ranking->most) {
            kept.has_bar = true;
            kept.bar = item->place;
        }
    }
    tl_ranking_free(ranking);
    *ranking = kept;
}
