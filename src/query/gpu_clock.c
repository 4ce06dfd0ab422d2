#include "query/gpu_clock.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CALIBRATIONS = 1 << 16, MOST_ROUNDS = 4 };
/* Oscillators are far closer than this, but some drivers round their period. */
#define MOST_DRIFT 0.125
#define MOST_ERROR_NS ((int64_t)TL_MILLISECOND)
/* Sums of three stay within 63 bits. */
#define MOST 0x1p61

static tl_gpu_calibration *all(const tl_gpu_clock *clock) {
    return TL_ITEMS(tl_gpu_calibration, &clock->calibrations);
}

static size_t length(const tl_gpu_clock *clock) {
    return TL_LENGTH(tl_gpu_calibration, &clock->calibrations);
}

static size_t count_until(const tl_gpu_clock *clock, int64_t time_ns) {
    size_t low = 0, high = length(clock);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all(clock)[middle].cpu_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t rounded(double number) {
    return llround(fmax(-MOST, fmin(number, MOST)));
}

static double between(int64_t from_ns, int64_t to_ns) {
    return (double)(to_ns - from_ns);
}

/* By the period alone, and with as many wraps as bring it nearest to `about_ns`. */
static double elapsed_ns(const tl_gpu_clock *clock, uint64_t from_ticks, uint64_t to_ticks,
                         double about_ns) {
    uint64_t expected = (uint64_t)rounded(about_ns / clock->period_ns);
    uint64_t half = UINT64_C(1) << (clock->valid_bits - 1);
    uint64_t error = ((to_ticks - from_ticks - expected + half) & (2 * half - 1)) - half;
    return (double)(int64_t)(expected + error) * clock->period_ns;
}

int64_t tl_gpu_clock_difference(const tl_gpu_clock *clock, uint64_t from_ticks, uint64_t to_ticks) {
    return rounded(floor(elapsed_ns(clock, from_ticks, to_ticks, 0)));
}

/* What the GPU's clock made of the time until the next calibration; 0 if it jumped. */
static double stretch_ns(const tl_gpu_clock *clock, const tl_gpu_calibration *from) {
    double cpu_ns = between(from->cpu_ns, from[1].cpu_ns);
    double gpu_ns = elapsed_ns(clock, from->ticks, from[1].ticks, cpu_ns);
    return fabs(gpu_ns - cpu_ns) <= MOST_DRIFT * cpu_ns ? gpu_ns : 0;
}

/* Adds the stretches between calibrations `first` and `last` to the spans, or takes them away. */
static void measure(tl_gpu_clock *clock, size_t first, size_t last, double sign) {
    for (size_t i = first; clock->is_measured && i < last && i + 1 < length(clock); i++) {
        double gpu_ns = stretch_ns(clock, all(clock) + i);
        clock->gpu_span_ns += sign * gpu_ns;
        if (gpu_ns > 0)
            clock->cpu_span_ns += sign * between(all(clock)[i].cpu_ns, all(clock)[i + 1].cpu_ns);
    }
}

bool tl_gpu_clock_drift(tl_gpu_clock *clock, double *drift) {
    if (!clock->is_measured) {
        clock->cpu_span_ns = clock->gpu_span_ns = 0;
        clock->is_measured = true;
        measure(clock, 0, SIZE_MAX, 1);
    }
    *drift = clock->cpu_span_ns > 0 ? clock->gpu_span_ns / clock->cpu_span_ns - 1 : 0;
    return clock->cpu_span_ns > 0;
}

static void thin_out(tl_gpu_clock *clock) {
    size_t kept = length(clock) / 2;
    clock->is_measured = false;
    for (size_t i = 0; i < kept; i++)
        all(clock)[i] = all(clock)[2 * i];
    clock->calibrations.size = kept * sizeof(tl_gpu_calibration);
    clock->step_ns = (all(clock)[kept - 1].cpu_ns - all(clock)->cpu_ns) / (int64_t)kept;
}

bool tl_gpu_clock_calibrate(tl_gpu_clock *clock, tl_gpu_calibration calibration) {
    if (fabs((double)calibration.cpu_ns) > MOST)
        return true;
    clock->calibrations.allocator = &tl_heap;
    if (length(clock) == MOST_CALIBRATIONS)
        thin_out(clock);
    size_t place = count_until(clock, calibration.cpu_ns);
    bool repeats = place && all(clock)[place - 1].cpu_ns == calibration.cpu_ns;
    clock->count += !repeats;
    bool replaces =
        repeats ||
        (place > 1 && all(clock)[place - 1].cpu_ns - all(clock)[place - 2].cpu_ns < clock->step_ns);
    if (!replaces && !tl_buffer_reserve(&clock->calibrations, sizeof calibration))
        return false;
    place -= replaces;
    size_t before = place ? place - 1 : 0;
    measure(clock, before, place + replaces, -1);
    if (!replaces) {
        memmove(all(clock) + place + 1, all(clock) + place,
                (length(clock) - place) * sizeof calibration);
        clock->calibrations.size += sizeof calibration;
    }
    all(clock)[place] = calibration;
    measure(clock, before, place + 1, 1);
    return true;
}

static int64_t extrapolate(tl_gpu_clock *clock, const tl_gpu_calibration *from, uint64_t ticks,
                           int64_t about_ns) {
    double drift, gpu_ns = elapsed_ns(clock, from->ticks, ticks, between(from->cpu_ns, about_ns));
    (void)tl_gpu_clock_drift(clock, &drift);
    double corrected_ns = fmax(-clock->gpu_span_ns, fmin(gpu_ns, clock->gpu_span_ns));
    return from->cpu_ns + rounded(gpu_ns - corrected_ns * drift / (1 + drift));
}

/* When the counter can have read what it did. */
typedef struct {
    int64_t from_ns, to_ns;
} window;

static int64_t nearest(window within, int64_t time_ns) {
    return time_ns < within.from_ns ? within.from_ns
           : time_ns > within.to_ns ? within.to_ns
                                    : time_ns;
}

static int64_t distance(window from, int64_t time_ns) {
    return llabs(time_ns - nearest(from, time_ns));
}

/* By the calibrations on either side of `about_ns`. */
static int64_t convert(tl_gpu_clock *clock, uint64_t ticks, int64_t about_ns, window possible) {
    size_t place = count_until(clock, about_ns);
    const tl_gpu_calibration *from = all(clock) + (place ? place - 1 : 0);
    if (!place || place == length(clock))
        return extrapolate(clock, from, ticks, about_ns);
    double gpu_ns = stretch_ns(clock, from);
    if (gpu_ns > 0) {
        double rate = between(from->cpu_ns, from[1].cpu_ns) / gpu_ns;
        return from->cpu_ns + rounded(rate * elapsed_ns(clock, from->ticks, ticks,
                                                        between(from->cpu_ns, about_ns) / rate));
    }
    int64_t before_ns = extrapolate(clock, from, ticks, about_ns),
            after_ns = extrapolate(clock, from + 1, ticks, about_ns);
    return distance(possible, before_ns) <= distance(possible, after_ns) ? before_ns : after_ns;
}

uint64_t tl_gpu_clock_time(tl_gpu_clock *clock, uint64_t ticks, uint64_t from_ns, uint64_t to_ns) {
    double wrap_ns = ldexp(clock->period_ns, (int)clock->valid_bits);
    double length_ns = fmin((double)(tl_max(from_ns, to_ns) - from_ns), wrap_ns / 2);
    window possible = {.from_ns = (int64_t)tl_min(from_ns, (uint64_t)MOST)};
    possible.to_ns = (int64_t)tl_min(tl_max(from_ns, to_ns), (uint64_t)MOST);
    int64_t about_ns = nearest(possible, possible.from_ns + rounded(length_ns / 2));
    int64_t time_ns = convert(clock, ticks, about_ns, possible);
    /* A result between other calibrations is only a better guess. */
    for (int round = 0; round < MOST_ROUNDS && count_until(clock, nearest(possible, time_ns)) !=
                                                   count_until(clock, about_ns);
         round++) {
        about_ns = nearest(possible, time_ns);
        time_ns = convert(clock, ticks, about_ns, possible);
    }
    /* One that is further off than a calibration could be may have a jump between it and the
     * truth, on either side. */
    for (int edge = 0; edge < 2 && distance(possible, time_ns) > MOST_ERROR_NS; edge++) {
        about_ns = nearest(possible, possible.from_ns + rounded(edge * length_ns));
        int64_t other_ns = convert(clock, ticks, about_ns, possible);
        if (distance(possible, other_ns) <= MOST_ERROR_NS)
            time_ns = other_ns;
    }
    return time_ns < 0 ? 0 : (uint64_t)time_ns;
}
