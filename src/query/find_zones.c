/* The slowest matches, and the nearest. Spans are taken most promising first, so that the ranking
 * fills early and the rest need not be read. */
#include "query/find_match.h"

#include <stdlib.h>

typedef struct {
    tl_ranking *ranking;
    const tl_find *find;
    tl_band band;
    const tl_place *from;       /* for the orders of time */
    const tl_buffer *prospects; /* tl_prospect */
    tl_buffer spans;            /* theirs, in the same order */
    bool is_done, failed;       /* under the lock */
} query;

typedef struct {
    tl_matcher matcher;
    const tl_place *from;
    tl_ranking ranking;
} share;

static bool is_beyond(const share *self, const tl_zone *zone) {
    tl_place place = tl_place_of(zone);
    int order = tl_place_compare(&place, self->from);
    return self->ranking.order == TL_EARLIEST_FIRST ? order > 0 : order < 0;
}

static void offer_zones(void *context, const tl_zone *zones, size_t count) {
    share *self = context;
    if (!tl_matcher_keeps_thread(&self->matcher, zones->thread))
        return;
    /* Later zones first where those are wanted, or each would displace the one before. */
    bool backwards = self->ranking.order == TL_LATEST_FIRST;
    for (size_t i = 0; i < count; i++) {
        const tl_zone *zone = &zones[backwards ? count - 1 - i : i];
        if (tl_matcher_keeps(&self->matcher, zone) && (!self->from || is_beyond(self, zone)))
            tl_ranking_offer(&self->ranking, self->matcher.reader, zone);
    }
}

static void rank_blocks(share *self, uint64_t longest_ns) {
    tl_reader *reader = self->matcher.reader;
    tl_buffer blocks = tl_buffer_make(&tl_heap);
    for (tl_scan_block block = {0};
         tl_scan_next(reader, &block, self->matcher.from_ns, self->matcher.to_ns - 1);)
        tl_buffer_add(&blocks, &block, sizeof block);
    size_t count = TL_LENGTH(tl_scan_block, &blocks);
    for (size_t i = 0; i < count && !tl_trace_is_cancelled(reader->trace); i++) {
        size_t place = self->ranking.order == TL_LATEST_FIRST ? count - 1 - i : i;
        const tl_scan_block *block = &TL_ITEMS(tl_scan_block, &blocks)[place];
        uint64_t first_ns = block->header.first_ns, last_ns = block->header.last_ns;
        if (!tl_ranking_may_want(&self->ranking, first_ns, last_ns,
                                 tl_min(longest_ns, last_ns - first_ns)))
            continue;
        tl_scan_decode(reader, block, &(tl_visitor){.zones = offer_zones, .context = self});
        if (tl_ranking_count(&self->ranking) >= self->ranking.most)
            tl_ranking_settle(&self->ranking);
    }
    self->ranking.failed |= blocks.failed;
    tl_buffer_free(&blocks);
}

/* It also returns false to say that no span from here on can add anything. */
static bool rank_span(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    query *self = context;
    const tl_span *span = reader->span;
    uint64_t longest_ns =
        TL_ITEMS(tl_prospect, self->prospects)[span - TL_ITEMS(tl_span, &self->spans)].longest_ns;
    share part = {.from = self->from};
    pthread_mutex_lock(lock);
    part.ranking = tl_ranking_branch(self->ranking);
    pthread_mutex_unlock(lock);

    bool wanted = tl_ranking_may_want(&part.ranking, span->first_ns, span->last_ns, longest_ns);
    bool ok = !wanted || tl_matcher_start(&part.matcher, self->find, self->band, reader);
    if (wanted && ok) {
        if (!self->from || tl_matcher_may_keep(&part.matcher, &longest_ns))
            rank_blocks(&part, longest_ns);
        tl_matcher_free(&part.matcher);
    }

    pthread_mutex_lock(lock);
    tl_ranking_merge(self->ranking, &part.ranking);
    self->is_done |= !wanted;
    self->failed |= !ok || reader->out_of_memory || self->ranking->failed;
    ok = !self->failed;
    pthread_mutex_unlock(lock);
    tl_ranking_free(&part.ranking);
    return ok && wanted;
}

static int compare(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int earliest_first(const void *a, const void *b) {
    return compare(((const tl_prospect *)a)->span.first_ns,
                   ((const tl_prospect *)b)->span.first_ns);
}

static int latest_first(const void *a, const void *b) {
    return compare(((const tl_prospect *)b)->span.last_ns, ((const tl_prospect *)a)->span.last_ns);
}

static int slowest_first(const void *a, const void *b) {
    int order = compare(((const tl_prospect *)b)->longest_ns, ((const tl_prospect *)a)->longest_ns);
    return order ? order : earliest_first(a, b);
}

static bool rank(query *self, tl_trace *trace, tl_buffer *prospects) {
    size_t count = TL_LENGTH(tl_prospect, prospects);
    tl_zone_order order = self->ranking->order;
    if (count)
        qsort(prospects->data, count, sizeof(tl_prospect),
              order == TL_SLOWEST_FIRST    ? slowest_first
              : order == TL_EARLIEST_FIRST ? earliest_first
                                           : latest_first);
    self->prospects = prospects;
    self->spans = tl_buffer_make(&tl_heap);
    for (size_t i = 0; i < count; i++)
        tl_buffer_add(&self->spans, &TL_ITEMS(tl_prospect, prospects)[i].span, sizeof(tl_span));
    bool ok = !prospects->failed && !self->spans.failed &&
              (tl_scan_spans(&(tl_span_job){trace, 0, UINT64_MAX, rank_span, self}, &self->spans) ||
               (self->is_done && !self->failed));
    tl_buffer_free(&self->spans);
    return ok;
}

bool tl_find_slowest(tl_ranking *ranking, tl_trace *trace, const tl_find *find, tl_band band) {
    tl_buffer prospects = tl_buffer_make(&tl_heap);
    bool ok = tl_find_prospects(&prospects, trace, find, band) &&
              rank(&(query){ranking, find, .band = band}, trace, &prospects);
    tl_buffer_free(&prospects);
    return ok;
}

/* The nearest match is mostly in the first span tried, so summaries are read only when reached. */
bool tl_find_beyond(tl_ranking *ranking, tl_trace *trace, const tl_find *find, tl_place from) {
    tl_find side = *find;
    uint64_t since_ns = tl_trace_since_start(trace, from.start_ns);
    if (ranking->order == TL_EARLIEST_FIRST)
        side.filter.from_ns = tl_max(side.filter.from_ns, since_ns);
    else if (since_ns < side.filter.to_ns)
        side.filter.to_ns = since_ns + 1;
    tl_span_job range = tl_scan_job(trace, &side.filter);
    tl_buffer prospects = tl_buffer_make(&tl_heap);
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace->spans); i++) {
        const tl_span *span = &TL_ITEMS(tl_span, &trace->spans)[i];
        if (span->last_ns >= range.from_ns && span->first_ns < range.to_ns)
            tl_buffer_add(&prospects, &(tl_prospect){*span, UINT64_MAX}, sizeof(tl_prospect));
    }
    bool ok = rank(&(query){ranking, &side, TL_ANY_DURATION, .from = &from}, trace, &prospects);
    tl_buffer_free(&prospects);
    return ok;
}
