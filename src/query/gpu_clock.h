/* From a GPU's counter to the trace's clock.
 *
 * Time runs straight from each calibration to the next. Two that disagree by more than drift could
 * explain have a jump between them, as when a GPU sleeps, and are not joined. Beyond the first and
 * the last, the measured drift goes on for as long as it was measured over, so that the error of a
 * calibration is never multiplied. */
#ifndef TL_QUERY_GPU_CLOCK_H
#define TL_QUERY_GPU_CLOCK_H

#include "base/buffer.h"

typedef struct {
    int64_t cpu_ns; /* a merge can put it before the clock began */
    uint64_t ticks;
} tl_gpu_calibration;

typedef struct {
    double period_ns; /* 0 until it is known */
    uint32_t valid_bits;
    tl_buffer calibrations; /* in order; thinned out once there are very many */
    uint64_t count;
    int64_t step_ns;
    /* Over the stretches that are joined, by each clock. Once measured, they are kept up to date.
     */
    bool is_measured;
    double cpu_span_ns, gpu_span_ns;
} tl_gpu_clock;

static inline bool tl_gpu_clock_is_known(const tl_gpu_clock *clock) {
    return clock->period_ns > 0 && clock->calibrations.size;
}

/* In any order, and any number of times. False when out of memory. */
bool tl_gpu_clock_calibrate(tl_gpu_clock *clock, tl_gpu_calibration calibration);

/* The rest need a clock that is known. */

/* How much faster it runs than its period says, as a fraction. False if that was not measured. */
bool tl_gpu_clock_drift(tl_gpu_clock *clock, double *drift);

/* From one reading to another that is near it, by the period alone. Negative if it is earlier. */
int64_t tl_gpu_clock_difference(const tl_gpu_clock *clock, uint64_t from_ticks, uint64_t to_ticks);

/* When the counter read `ticks`. It wraps, so that must be known roughly: not before `from_ns`, and
 * by `to_ns`. If it wrapped between those, the earliest is meant. */
uint64_t tl_gpu_clock_time(tl_gpu_clock *clock, uint64_t ticks, uint64_t from_ns, uint64_t to_ns);

#endif
