#include "query/diff_noise.h"

#include <math.h>
#include <stdlib.h>

/* These weights were fitted to recordings of bench/engine.c, with a false alarm counting as several
 * misses. After changing one, measure with `bench diff` more than once: sessions differ. */
#define SPREAD_WEIGHT 3.0
#define UNREST_WEIGHT 20.0
#define DISTORTION_WEIGHT 8.0
#define GAP_WEIGHT 4.0
#define GAP_FADING 0.75
#define RANGE_WEIGHT 8.0
#define FITTED_SIGMAS 3.4 /* a climate's, with that program's number of zones */

#define BUCKET_ERROR 0.008   /* of a percentile (format/measure.h) */
#define FALSE_ALARMS 0.005   /* that sampling may cause, in a whole comparison */
#define QUARTILE_SIGMAS 1.35 /* between the quartiles of a normal variable */
#define SHARED_CORE 2.2      /* the most that a neighbour slows code down without stopping it */
#define SHARED_MACHINE 4.0   /* the same with the caches and the memory, or by taking turns */
#define TIMER_STEP_NS 10.0
#define COARSE_STEP_NS 50.0
#define TIME_SLICE_NS 100e3 /* less delay than this is no turn of another process */
#define LONG_ZONE_NS 1e6
#define STALL_NS 250e6

enum { ENOUGH_INSTANCES = 5, ENOUGH_RUNS = 3, ENOUGH_LEAVES = 8 };
enum { LONG_TOTAL_NS = 50000, WIDE_RANGE_NS = 200 };

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* ---- A side ---- */

/* One number from each run, in ascending order. */
typedef struct {
    double items[TL_DIFF_RUN_LIMIT];
    size_t count;
} series;

static double figure_of(const tl_sample *run, tl_diff_measure measure) {
    switch (measure) {
    case TL_BY_MEDIAN:
        return (double)run->p50_ns;
    case TL_BY_MEAN:
        return (double)run->total_ns / (double)run->count;
    case TL_BY_P99:
        return (double)run->p99_ns;
    case TL_BY_TOTAL:
        return (double)run->total_ns;
    case TL_BY_PER_FRAME:
        return run->frames ? (double)run->total_ns / (double)run->frames : NAN;
    default:
        return (double)run->count;
    }
}

static void list_figures(series *out, tl_side side, tl_diff_measure measure) {
    out->count = 0;
    for (size_t run = 0; run < side.count; run++) {
        out->items[out->count] = figure_of(&side.runs[run], measure);
        if (!isnan(out->items[out->count]))
            out->count++;
    }
    qsort(out->items, out->count, sizeof *out->items, ascending);
}

static void list_points(series *out, tl_side side, size_t point) {
    for (out->count = 0; out->count < side.count; out->count++)
        out->items[out->count] = side.runs[out->count].points[point].at;
    qsort(out->items, out->count, sizeof *out->items, ascending);
}

static double mean_of_first(const series *of, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += of->items[i];
    return count ? sum / (double)count : NAN;
}

double tl_side_figure(tl_side side, tl_diff_measure measure) {
    series all;
    list_figures(&all, side, measure);
    return mean_of_first(&all, measure == TL_BY_COUNT ? all.count : (all.count + 1) / 2);
}

/* The side's runs as one. */
typedef struct {
    double at[TL_POINTS], below[TL_POINTS], above[TL_POINTS];
    double mean_error;
    double foot_gap; /* from the best run's 5th percentile to the middle run's, or the worst's */
    uint64_t instances;
    bool is_shapeless; /* a run has too few instances to show a shape */
} profile;

static profile profile_of(tl_side side) {
    profile self = {0};
    for (const tl_sample *run = side.runs; run < side.runs + side.count; run++)
        self.instances += run->count;
    self.is_shapeless = self.instances < ENOUGH_INSTANCES * side.count;
    /* The errors of n runs add up in squares, and are then divided by n. */
    double weight = pow((double)side.count, -1.5);
    for (size_t point = 0; point < TL_POINTS; point++) {
        series all;
        list_points(&all, side, point);
        self.at[point] = mean_of_first(&all, (all.count + 1) / 2);
        /* A run of few instances has no calm ones to fall back on, so every run's luck counts. */
        if (point == TL_P5 && all.count)
            self.foot_gap =
                all.items[self.is_shapeless ? all.count - 1 : all.count / 2] - all.items[0];
        for (const tl_sample *run = side.runs; run < side.runs + side.count; run++) {
            self.below[point] += weight * run->points[point].below;
            self.above[point] += weight * run->points[point].above;
        }
    }
    for (const tl_sample *run = side.runs; run < side.runs + side.count; run++)
        self.mean_error += weight * run->mean_error;
    return self;
}

/* ---- Both sides ---- */

/* By how much no single factor takes the one side's percentiles to the other's, when each may be
 * off by `sigmas` standard errors. */
static double distortion_of(const profile *a, const profile *b, double sigmas) {
    double least = -INFINITY, most = INFINITY;
    for (size_t point = 0; point <= TL_P90; point++) {
        double shift = b->at[point] - a->at[point];
        least = fmax(least, shift - sigmas * (b->below[point] + a->above[point]));
        most = fmin(most, shift + sigmas * (b->above[point] + a->below[point]));
    }
    return fmax(0, least - most - 2 * BUCKET_ERROR);
}

/* How far the fastest half moved, all of it. */
static double firm_shift(const profile *a, const profile *b) {
    double shift = INFINITY;
    for (size_t point = 0; point <= TL_P50; point++)
        shift = fmin(shift, b->at[point] - a->at[point]);
    return shift;
}

/* Whether `b` is `a` times some factor, but for rounding to nanoseconds. One instance always is, so
 * that counts only if it is equal. */
static bool is_copy(const tl_sample *a, const tl_sample *b) {
    if (a->count == 1 || b->count == 1)
        return a->count == b->count && a->total_ns == b->total_ns;
    double factor = figure_of(b, TL_BY_MEAN) / figure_of(a, TL_BY_MEAN);
    return fabs((double)a->min_ns * factor - (double)b->min_ns) <= 2 &&
           fabs((double)a->max_ns * factor - (double)b->max_ns) <= 2;
}

/* Whether it would hardly be a copy by chance, as a few ticks of a timer often are. */
static bool is_telling(const tl_sample *run) {
    return run->total_ns >= LONG_TOTAL_NS ||
           (run->count >= ENOUGH_INSTANCES && run->max_ns - run->min_ns >= WIDE_RANGE_NS);
}

tl_climate tl_climate_make(void) {
    tl_buffer empty = tl_buffer_make(&tl_heap);
    return (tl_climate){.distortions = empty, .shifts = empty, .clean_shifts = empty};
}

void tl_climate_add(tl_climate *climate, tl_side before, tl_side after) {
    /* A zone around others would only repeat what they say. */
    if (!before.runs->is_leaf || !after.runs->is_leaf)
        return;
    if (is_telling(before.runs)) {
        climate->telling++;
        climate->copies += is_copy(before.runs, after.runs);
    }
    if (tl_noise_is_unknown(climate, before, after))
        return;
    profile a = profile_of(before), b = profile_of(after);
    double distortion = distortion_of(&a, &b, 1), shift = firm_shift(&a, &b);
    if (!a.is_shapeless && !b.is_shapeless)
        tl_buffer_add(&climate->distortions, &distortion, sizeof distortion);
    if (distortion == 0)
        tl_buffer_add(&climate->clean_shifts, &(double){b.at[TL_P50] - a.at[TL_P50]}, sizeof shift);
    tl_buffer_add(&climate->shifts, &shift, sizeof shift);
}

/* What a normal variable exceeds with this chance. */
static double sigmas_for(double chance) {
    double low = 0, high = 10;
    for (int i = 0; i < 30; i++) {
        double middle = (low + high) / 2;
        *(erfc(middle / sqrt(2)) / 2 > chance ? &low : &high) = middle;
    }
    return high;
}

typedef struct {
    double low, high;
    double below_high; /* the number before that, if there is one */
} quartiles;

/* Zeros if there are fewer than `least`. It frees the numbers. */
static quartiles take_quartiles(tl_buffer *numbers, size_t least) {
    quartiles found = {0, 0, 0};
    size_t count = TL_LENGTH(double, numbers);
    double *items = TL_ITEMS(double, numbers);
    if (count >= least) {
        qsort(items, count, sizeof *items, ascending);
        size_t high = count - 1 - count / 4;
        found = (quartiles){items[count / 4], items[high], items[high ? high - 1 : 0]};
    }
    tl_buffer_free(numbers);
    return found;
}

bool tl_climate_settle(tl_climate *climate) {
    bool ok =
        !climate->distortions.failed && !climate->shifts.failed && !climate->clean_shifts.failed;
    quartiles distortions = take_quartiles(&climate->distortions, 1);
    climate->unrest = distortions.high;
    climate->lesser_unrest = distortions.below_high;
    quartiles all = take_quartiles(&climate->shifts, 3);
    climate->common = all.low > 0 ? all.low : fmin(all.high, 0);
    quartiles clean = take_quartiles(&climate->clean_shifts, ENOUGH_LEAVES);
    /* Changes to the code go mostly one way, and noise both. */
    double width = fmin(clean.high - clean.low, 4 * fmin(-clean.low, clean.high));
    climate->scatter = fmax(0, width) / QUARTILE_SIGMAS;
    climate->is_exact = climate->copies && 4 * climate->copies >= climate->telling;
    climate->sigmas = sigmas_for(FALSE_ALARMS / (double)tl_max(climate->tested, 1));
    return ok;
}

static bool is_scant(tl_side side) {
    uint64_t instances = 0;
    for (size_t run = 0; run < side.count; run++)
        instances += side.runs[run].count;
    return side.count < ENOUGH_RUNS && instances < ENOUGH_INSTANCES;
}

bool tl_noise_is_unknown(const tl_climate *climate, tl_side before, tl_side after) {
    return !climate->is_exact && (is_scant(before) || is_scant(after));
}

/* ---- The sources of noise ---- */

typedef struct {
    const tl_climate *climate;
    tl_side before, after;
    profile a, b;
    tl_diff_measure measure;
    double step; /* what one tick of the timer does to the median */
} pairing;

/* What a busy machine can do to one instance: slow it down, and make it wait too. */
static double longest_stall(double usual_ns) {
    return log(SHARED_MACHINE + STALL_NS / fmax(usual_ns, 1));
}

static double point_error(const pairing *self, size_t point) {
    return hypot(self->a.above[point], self->b.below[point]);
}

/* The standard error of the rise in a median, a mean or a p99. */
static double error_of(const pairing *self, tl_diff_measure measure) {
    return measure == TL_BY_MEDIAN ? point_error(self, TL_P50)
           : measure == TL_BY_P99  ? point_error(self, TL_P99)
                                   : hypot(self->a.mean_error, self->b.mean_error);
}

/* Of the firm shift, which is as sure as the surest of its percentiles. */
static double sampling_noise(const pairing *self) {
    /* The same work in both, as from a fixed seed: its variety is then no noise. */
    if (self->a.instances == self->b.instances && distortion_of(&self->a, &self->b, 0) == 0)
        return 0;
    double error = INFINITY;
    for (size_t point = 0; point <= TL_P50; point++)
        error = fmin(error, point_error(self, point));
    return self->climate->sigmas * error;
}

/* The width of the fastest half. Twice that of the fastest quarter is less where the median has
 * been pushed into a second, slower hump. */
static double spread_of(const profile *of, double step) {
    double foot = of->at[TL_P5];
    return fmax(0, fmin(of->at[TL_P50] - foot, 2 * (of->at[TL_P25] - foot)) - step);
}

/* A guess at how runs differ. It fades only slowly with more of them, since runs that follow each
 * other may all meet the same neighbour. A zone that varies
 * within a run varies between runs too, unless the variety is in its work: then its shape holds, or
 * that of the other zones does. */
static double guessed_noise(const pairing *self) {
    double one = spread_of(&self->a, self->step), other = spread_of(&self->b, self->step);
    /* If it is narrow on one side, the other's width is the change itself. */
    double spread = fmin((one + other) / 2, 4 * fmin(one, other));
    double guess = UNREST_WEIGHT * self->climate->unrest;
    if (!self->a.is_shapeless && !self->b.is_shapeless)
        guess = fmin(guess, fmin(SPREAD_WEIGHT * spread,
                                 DISTORTION_WEIGHT * distortion_of(&self->a, &self->b, 0)));
    /* Only in a long zone do other processes' turns reach even the fastest instances. */
    double usual_ns = exp(self->a.at[TL_P50]);
    return fmin(guess / sqrt((double)tl_min(self->before.count, self->after.count)),
                usual_ns < LONG_ZONE_NS ? log(SHARED_CORE) : longest_stall(usual_ns));
}

/* From the best run to the middle one. */
static double gap_of(tl_side side, tl_diff_measure measure) {
    series all;
    list_figures(&all, side, measure);
    return all.count ? tl_log_ns(all.items[all.count / 2]) - tl_log_ns(all.items[0]) : 0;
}

/* The same for how often the zone ran, as far as the measure depends on that. */
static double count_gap_of(tl_side side, tl_diff_measure measure) {
    series all = {.count = 0};
    for (const tl_sample *run = side.runs; run < side.runs + side.count; run++)
        if (measure >= TL_BY_TOTAL && (measure != TL_BY_PER_FRAME || run->frames))
            all.items[all.count++] =
                log((double)run->count / (double)(measure == TL_BY_PER_FRAME ? run->frames : 1));
    qsort(all.items, all.count, sizeof *all.items, ascending);
    return all.count ? all.items[all.count / 2] - all.items[0] : 0;
}

/* From the sum of both sides' gaps: how their runs do differ. A side with one run is taken to be
 * like the other. */
static double seen_noise(const pairing *self, double gaps) {
    double sides = self->before.count > 1 && self->after.count > 1 ? 2 : 1;
    double runs = 2 / (1 / (double)self->before.count + 1 / (double)self->after.count);
    return GAP_WEIGHT * fmax(1, self->climate->sigmas / FITTED_SIGMAS) * gaps / sides /
           pow(runs, GAP_FADING);
}

/* The part of a rise that the fastest instances do not share, as far as interference explains it.
 */
static double interference(const pairing *self) {
    tl_diff_measure measure =
        self->measure == TL_BY_MEDIAN || self->measure == TL_BY_P99 ? self->measure : TL_BY_MEAN;
    double old_ns = tl_side_figure(self->before, measure);
    double new_ns = tl_side_figure(self->after, measure);
    double unshared = tl_log_ns(new_ns) - tl_log_ns(old_ns) - firm_shift(&self->a, &self->b);
    /* A zone is not its own excuse, unless it is the only one. */
    const tl_climate *climate = self->climate;
    bool is_restless = distortion_of(&self->a, &self->b, 1) >= climate->unrest;
    double explained = UNREST_WEIGHT * (is_restless ? climate->lesser_unrest : climate->unrest);
    if (measure == TL_BY_MEDIAN)
        explained = fmin(explained, log(SHARED_CORE));
    explained = fmax(explained, log1p(COARSE_STEP_NS / fmax(old_ns, 1)));
    /* Other processes take turns on the CPU however calm the shorter zones are. */
    double delay_ns = new_ns - exp(self->b.at[TL_P5]);
    if (delay_ns * (measure == TL_BY_MEAN ? (double)self->after.runs->count : 1) >= TIME_SLICE_NS &&
        (double)self->after.runs->max_ns >= TIME_SLICE_NS)
        explained = fmax(explained, longest_stall(old_ns));
    if (self->after.count >= ENOUGH_RUNS) { /* interference does not repeat itself */
        series all;
        list_figures(&all, self->after, measure);
        explained = fmin(explained, RANGE_WEIGHT * (tl_log_ns(all.items[all.count - 1]) -
                                                    tl_log_ns(all.items[0])));
    }
    explained = fmax(explained, climate->sigmas * error_of(self, measure));
    explained = fmax(
        explained, seen_noise(self, gap_of(self->before, measure) + gap_of(self->after, measure)));
    return fmax(0, fmin(unshared, explained));
}

double tl_noise_allowance(const tl_climate *climate, tl_side before, tl_side after,
                          tl_diff_measure measure, double limit) {
    pairing self = {climate, before, after, profile_of(before), profile_of(after), measure, 0};
    double median_ns = exp(self.a.at[TL_P50]);
    self.step = log1p(TIMER_STEP_NS / median_ns);
    double gaps = count_gap_of(before, measure) + count_gap_of(after, measure);
    if (measure != TL_BY_COUNT)
        gaps += self.a.foot_gap + self.b.foot_gap;
    double noise = seen_noise(&self, gaps);
    if (measure == TL_BY_COUNT || climate->is_exact)
        return hypot(limit, noise);
    if (tl_noise_is_unknown(climate, before, after))
        return limit + longest_stall(median_ns);
    noise = fmax(hypot(noise, guessed_noise(&self)), sampling_noise(&self));
    noise = fmax(noise, 1.1 * self.step);
    noise = fmax(noise, climate->sigmas * climate->scatter);
    return hypot(limit, noise) + interference(&self);
}
