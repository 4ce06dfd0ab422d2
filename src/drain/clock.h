/* From the processor's ticks to the monotonic clock's nanoseconds.
 *
 * The mapping is straight lines between knots, each a (tick, clock) pair that the drain read. It is
 * continuous and increasing, the same for all threads, and never reaches past the newest knot, so a
 * later knot changes nothing that was already converted. */
#ifndef TL_DRAIN_CLOCK_H
#define TL_DRAIN_CLOCK_H

#include "base/bytes.h"

typedef struct {
    uint64_t tick, ns;
} tl_knot;

/* One line of the mapping. All zeros covers nothing. */
typedef struct {
    uint64_t tick, ticks; /* it covers [tick, tick + ticks) */
    uint64_t ns, rate;    /* rate: nanoseconds a tick, times 2^TL_RATE_BITS */
} tl_line;

enum { TL_RATE_BITS = 32, TL_KNOTS = 4096 };

typedef struct {
    tl_knot first;           /* kept for a tick older than all the others */
    tl_knot knots[TL_KNOTS]; /* a ring */
    uint64_t count;
} tl_clock;

void tl_clock_start(tl_clock *clock, tl_knot first);

/* False if the counter has gone back since the last knot. */
bool tl_clock_add(tl_clock *clock, tl_knot knot);

/* The line for `tick`. False if the tick is outside all knots; the line then holds just that tick,
 * at the nearest knot's time. */
bool tl_clock_line(const tl_clock *clock, uint64_t tick, tl_line *line);

static inline tl_knot tl_clock_newest(const tl_clock *clock) {
    return clock->knots[(clock->count - 1) % TL_KNOTS];
}

static inline bool tl_line_covers(const tl_line *line, uint64_t tick) {
    return tick - line->tick < line->ticks;
}

static inline uint64_t tl_line_ns(const tl_line *line, uint64_t tick) {
    return line->ns + ((tick - line->tick) * line->rate >> TL_RATE_BITS);
}

#endif
