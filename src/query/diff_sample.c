#include "query/diff_sample.h"

#include "query/find_match.h"

/* The duration of this rank, from 1, as tl_measure_percentile gives it. */
static double at_rank(const tl_measure *measure, const uint64_t *counts, double rank) {
    if (rank <= 1 || rank >= (double)measure->count)
        return (double)(rank <= 1 ? measure->min_ns : measure->max_ns);
    uint32_t bucket = tl_bucket_of(measure->min_ns), last = tl_bucket_of(measure->max_ns);
    for (; bucket < last && (double)counts[bucket] < rank; bucket++)
        rank -= (double)counts[bucket];
    tl_band band = tl_bucket_band(bucket);
    uint64_t middle = band.min_ns + (band.max_ns - band.min_ns + 1) / 2;
    return (double)tl_max(measure->min_ns, tl_min(middle, measure->max_ns));
}

static void find_points(tl_sample *sample, const tl_measure *measure) {
    static const double percents[TL_POINTS] = {5, 25, 50, 75, 90, 99};
    uint64_t counts[TL_BUCKETS] = {0};
    tl_measure_spread(measure, counts);
    double count = (double)measure->count, mean = (double)measure->total_ns / count, squares = 0;
    for (size_t i = 0; i < TL_POINTS; i++) {
        double rank = ceil(count * percents[i] / 100);
        double error = sqrt(count * percents[i] * (100 - percents[i])) / 100;
        /* Two errors each way, halved, are steadier than one. */
        double at = tl_log_ns(at_rank(measure, counts, rank)), reach = ceil(2 * error);
        double low = tl_log_ns(at_rank(measure, counts, rank - reach));
        double high = tl_log_ns(at_rank(measure, counts, rank + reach));
        sample->points[i] = (tl_point){(float)at, (float)(at - low) / 2, (float)(high - at) / 2};
    }
    for (uint32_t bucket = tl_bucket_of(measure->min_ns); bucket <= tl_bucket_of(measure->max_ns);
         bucket++) {
        double away = (double)tl_max(tl_bucket_band(bucket).min_ns, measure->min_ns) - mean;
        squares += (double)counts[bucket] * away * away;
    }
    sample->mean_error = (float)(sqrt(squares / count / (count - 1)) / fmax(mean, 1));
}

tl_sample tl_sample_of(const tl_measure *measure) {
    tl_sample sample = {measure->count,
                        measure->total_ns,
                        measure->min_ns,
                        measure->max_ns,
                        tl_measure_percentile(measure, 50),
                        tl_measure_percentile(measure, 99),
                        .is_leaf = measure->child_ns <= measure->total_ns / 2};
    for (size_t i = 0; i < TL_POINTS; i++)
        sample.points[i].at = (float)tl_log_ns((double)measure->min_ns);
    if (measure->count > 1 && measure->min_ns < measure->max_ns)
        find_points(&sample, measure);
    return sample;
}
