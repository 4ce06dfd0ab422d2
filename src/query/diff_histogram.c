#include "query/diff_histogram.h"

#include "query/find_match.h"

tl_overlay tl_overlay_make(void) {
    return (tl_overlay){.pool = tl_pool_make(&tl_heap)};
}

void tl_overlay_free(tl_overlay *overlay) {
    tl_pool_free(&overlay->pool);
}

bool tl_overlay_add_zones(tl_overlay *overlay, tl_diff_side side, tl_trace *trace,
                          const tl_find *find) {
    tl_overview found;
    bool ok = tl_find_overview(&found, trace, find) &&
              tl_measure_join(&overlay->sides[side], &overlay->pool, &found.all);
    tl_overview_free(&found);
    return ok;
}

typedef struct {
    tl_overlay *overlay;
    tl_diff_side side;
    tl_text name;
    bool ok;
} wanted_set;

static void take_set(void *context, const tl_site *site, const tl_measure *measure) {
    wanted_set *self = context;
    if (tl_text_equal(site->name, self->name))
        self->ok =
            tl_measure_join(&self->overlay->sides[self->side], &self->overlay->pool, measure);
}

bool tl_overlay_add_frames(tl_overlay *overlay, tl_diff_side side, tl_trace *trace,
                           const tl_filter *filter, const char *set) {
    wanted_set wanted = {overlay, side, tl_text_of(set), true};
    bool gaps = false;
    return tl_run_frames(trace, filter, take_set, &wanted, &gaps) && wanted.ok;
}

bool tl_overlay_bins(tl_overlay *overlay, tl_overlay_bin bins[TL_BIN_LIMIT], size_t *count) {
    tl_measure both = {0};
    if (!tl_measure_join(&both, &overlay->pool, &overlay->sides[TL_OLD]) ||
        !tl_measure_join(&both, &overlay->pool, &overlay->sides[TL_NEW]))
        return false;
    tl_bin shared[TL_BIN_LIMIT];
    *count = tl_find_histogram(&both, shared);
    uint64_t old_counts[TL_BUCKETS] = {0};
    tl_measure_spread(&overlay->sides[TL_OLD], old_counts);
    for (size_t i = 0; i < *count; i++) {
        tl_band band = shared[i].band;
        uint64_t old = 0;
        for (uint32_t at = tl_bucket_of(band.min_ns); at <= tl_bucket_of(band.max_ns); at++)
            old += old_counts[at];
        bins[i] = (tl_overlay_bin){band, {[TL_OLD] = old, [TL_NEW] = shared[i].count - old}};
    }
    return true;
}
