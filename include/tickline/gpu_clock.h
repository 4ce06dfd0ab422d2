/* Keeping a GPU's clock lined up with the CPU's. Shared by the API helpers; none of these names is
 * for programs. One thread at a time uses a clock. */
#ifndef TICKLINE_GPU_CLOCK_H
#define TICKLINE_GPU_CLOCK_H

#include "tickline.h"

TICKLINE_MAY_SHADOW_

#define TICKLINE_HELPER_ static inline TICKLINE_UNUSED_
#define TICKLINE_SECOND_ UINT64_C(1000000000)

/* The GPU's counter was `ticks` within `doubt_ns` of `cpu_ns`, which is 0 if the reading failed. */
typedef struct tickline_reading {
    uint64_t cpu_ns, doubt_ns, ticks;
} tickline_reading;

typedef struct tickline_clock {
    tickline_gpu gpu;
    tickline_reading last; /* the latest calibration */
    uint64_t tried_ns;
} tickline_clock;

typedef tickline_reading tickline_clock_reader(void *context);

TICKLINE_HELPER_ tickline_reading tickline_clock_between(uint64_t before_ns, uint64_t after_ns,
                                                         uint64_t ticks) {
    const uint64_t half_ns = (after_ns - before_ns) / 2;
    const tickline_reading reading = {before_ns + half_ns, half_ns, ticks};
    return reading;
}

TICKLINE_HELPER_ tickline_reading tickline_clock_unread(void) {
    return tickline_clock_between(0, 0, 0);
}

/* The surest of several readings, since any one may be the first to wake a driver or be preempted.
 */
TICKLINE_HELPER_ tickline_reading tickline_clock_read(tickline_clock_reader *read, void *context,
                                                      int tries) {
    tickline_reading best = read(context);
    while (best.cpu_ns && --tries > 0) {
        const tickline_reading next = read(context);
        if (!next.cpu_ns)
            break;
        if (next.doubt_ns < best.doubt_ns)
            best = next;
    }
    return best;
}

/* Creates the clock's context. False if there is none. */
TICKLINE_HELPER_ int tickline_clock_start(tickline_clock *clock, const char *name,
                                          tickline_gpu_api api, tickline_reading first,
                                          double period_ns, uint32_t valid_bits) {
    if (!first.cpu_ns)
        return 0;
    clock->gpu = tickline_gpu_create(name, api, first.cpu_ns, first.ticks, period_ns, valid_bits);
    clock->last = first;
    clock->tried_ns = first.cpu_ns;
    return clock->gpu != TICKLINE_INVALID_GPU;
}

/* True once a second, and never while nothing records. */
TICKLINE_HELPER_ int tickline_clock_is_due(tickline_clock *clock) {
    if (!tickline_is_recording() || tickline_now_ns() - clock->tried_ns < TICKLINE_SECOND_)
        return 0;
    clock->tried_ns = tickline_now_ns();
    return 1;
}

TICKLINE_HELPER_ void tickline_clock_set(tickline_clock *clock, tickline_reading reading) {
    if (reading.cpu_ns <= clock->last.cpu_ns)
        return;
    clock->last = reading;
    tickline_gpu_calibrate(clock->gpu, reading.cpu_ns, reading.ticks);
}

/* Takes a reading unless it is less sure than the last one has become, at a usual drift of 20 parts
 * in a million. */
TICKLINE_HELPER_ void tickline_clock_offer(tickline_clock *clock, tickline_reading reading) {
    if (reading.doubt_ns <= clock->last.doubt_ns + (reading.cpu_ns - clock->last.cpu_ns) / 50000)
        tickline_clock_set(clock, reading);
}

/* For a counter of nanoseconds that was `ticks` at some unknown time after `earliest_ns`. That is
 * usually at once, but a busy GPU may be any amount late. So it moves the clock back by no more
 * than the worst drift, 100 parts in a million. */
TICKLINE_HELPER_ void tickline_clock_offer_bound(tickline_clock *clock, uint64_t earliest_ns,
                                                 uint64_t ticks) {
    if (ticks <= clock->last.ticks)
        return;
    const uint64_t passed_ns = ticks - clock->last.ticks;
    const uint64_t slowest_ns = clock->last.cpu_ns + passed_ns - passed_ns / 10000;
    const uint64_t cpu_ns = earliest_ns > slowest_ns ? earliest_ns : slowest_ns;
    const tickline_reading reading = {cpu_ns, cpu_ns - earliest_ns, ticks};
    tickline_clock_set(clock, reading);
}

TICKLINE_END_SHADOW_

#endif
