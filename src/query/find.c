/* The figures of all the matches, and their histogram. */
#include "query/find_match.h"

#include <math.h>

typedef struct {
    tl_overview *overview;
    const tl_find *find;
} query;

/* One span's share. */
typedef struct {
    tl_matcher matcher;
    tl_overview own; /* but for its sites, which are by the span's ids */
    tl_sums *by_site;
} share;

static tl_overview no_matches(void) {
    return (tl_overview){.pool = tl_pool_make(&tl_heap), tl_groups_make(), tl_groups_make()};
}

void tl_overview_free(tl_overview *overview) {
    tl_pool_free(&overview->pool);
    tl_groups_free(&overview->sites);
    tl_groups_free(&overview->threads);
}

static void add_to_thread(share *self, uint32_t thread, const tl_sums *sums) {
    tl_groups_add(&self->own.threads, (tl_text){(const char *)&thread, sizeof thread}, sums);
}

static void add_zones(void *context, const tl_zone *zones, size_t count) {
    share *self = context;
    if (!tl_matcher_keeps_thread(&self->matcher, zones->thread))
        return;
    tl_sums batch = {0};
    for (const tl_zone *zone = zones; zone < zones + count; zone++) {
        if (!tl_matcher_keeps(&self->matcher, zone))
            continue;
        tl_measure_add(&self->own.all, &self->own.pool, zone->duration_ns, zone->child_ns,
                       zone->nested);
        tl_sums_add(&self->by_site[zone->site], zone);
        tl_sums_add(&batch, zone);
    }
    add_to_thread(self, zones->thread, &batch);
}

static void add_cell(void *context, uint32_t thread, uint32_t site, tl_text measure) {
    share *self = context;
    if (!tl_matcher_keeps_thread(&self->matcher, thread) ||
        !tl_matcher_keeps_site(&self->matcher, site))
        return;
    /* The cell's own figures are what it adds to the measure. Merging takes no more from the
     * maximum than the greater of the two, so the cell's is what it makes of 0. */
    tl_measure *all = &self->own.all, before = *all;
    all->max_ns = 0;
    if (!tl_measure_merge(all, &self->own.pool, measure))
        self->matcher.reader->trace->damaged = true;
    tl_sums sums = {all->count - before.count, all->total_ns - before.total_ns,
                    .longest.duration_ns = all->max_ns};
    sums.self_ns = sums.total_ns - (all->child_ns - before.child_ns);
    all->max_ns = tl_max(all->max_ns, before.max_ns);
    tl_sums_merge(&self->by_site[site], &sums);
    add_to_thread(self, thread, &sums);
}

static void measure_span(share *self) {
    tl_matcher *matcher = &self->matcher;
    tl_reader *reader = matcher->reader;
    bool whole =
        reader->span->first_ns >= matcher->from_ns && reader->span->last_ns < matcher->to_ns;
    uint64_t longest_ns;
    if (whole ? tl_reader_visit_summary(reader, &(tl_visitor){.cell = add_cell, .context = self})
              : !tl_matcher_may_keep(matcher, &longest_ns))
        return;
    for (tl_scan_block block = {0};
         tl_scan_next(reader, &block, matcher->from_ns, matcher->to_ns - 1);)
        tl_scan_decode(reader, &block, &(tl_visitor){.zones = add_zones, .context = self});
}

static bool add_share(tl_overview *overview, const share *part) {
    if (part->own.pool.failed)
        return false;
    if (!part->own.all.count)
        return true;
    tl_buffer encoded = tl_buffer_make(&tl_heap);
    tl_measure_encode(&part->own.all, &encoded);
    bool ok = !encoded.failed;
    if (ok && !tl_measure_merge(&overview->all, &overview->pool, tl_buffer_text(&encoded)))
        part->matcher.reader->trace->damaged = true;
    tl_buffer_free(&encoded);
    tl_groups_add_sites(&overview->sites, part->matcher.reader, part->by_site);
    tl_groups_merge(&overview->threads, &part->own.threads);
    return ok && !overview->pool.failed && !overview->sites.failed && !overview->threads.failed;
}

static bool gather_span(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    const query *self = context;
    size_t size = reader->site_count * sizeof(tl_sums);
    share part = {.own = no_matches(), .by_site = tl_allocate_zeroed(&tl_heap, size)};
    bool ok = part.by_site && tl_matcher_start(&part.matcher, self->find, TL_ANY_DURATION, reader);
    if (ok) {
        measure_span(&part);
        pthread_mutex_lock(lock);
        ok = add_share(self->overview, &part);
        pthread_mutex_unlock(lock);
        tl_matcher_free(&part.matcher);
    }
    tl_overview_free(&part.own);
    tl_release(&tl_heap, part.by_site, size);
    return ok;
}

bool tl_find_overview(tl_overview *overview, tl_trace *trace, const tl_find *find) {
    *overview = no_matches();
    tl_span_job job = tl_scan_job(trace, &find->filter);
    job.work = gather_span;
    job.context = &(query){overview, find};
    return tl_spans_run(&job);
}

size_t tl_find_histogram(const tl_measure *measure, tl_bin bins[TL_BIN_LIMIT]) {
    if (!measure->count)
        return 0;
    uint64_t counts[TL_BUCKETS] = {0};
    tl_measure_spread(measure, counts);
    uint32_t bucket = tl_bucket_of(measure->min_ns), last = tl_bucket_of(measure->max_ns);
    /* A few zones in many bins would show no shape. */
    size_t wanted = (size_t)fmin(TL_BIN_LIMIT, 12 + 2 * sqrt((double)measure->count)), count = 0;
    /* The scale is that of 1 + duration, which has room for 0. */
    double top = (double)tl_bucket_band(last).max_ns + 2;
    for (; bucket <= last; count++) {
        tl_bin *bin = &bins[count];
        *bin = (tl_bin){tl_bucket_band(bucket), 0};
        double foot = (double)bin->band.min_ns + 1;
        double goal = foot * pow(top / foot, 1 / (double)(wanted - count)) - 1;
        tl_band next;
        do { /* a bucket goes to the bin that has its middle */
            bin->count += counts[bucket];
            bin->band.max_ns = tl_bucket_band(bucket).max_ns;
            next = tl_bucket_band((uint32_t)tl_min(++bucket, last));
        } while (bucket <= last && (count + 1 == wanted ||
                                    ((double)next.min_ns + (double)next.max_ns + 1) / 2 < goal));
    }
    return count;
}
