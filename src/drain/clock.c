#include "drain/clock.h"

void tl_clock_start(tl_clock *clock, tl_knot first) {
    clock->first = clock->knots[0] = first;
    clock->count = 1;
}

bool tl_clock_add(tl_clock *clock, tl_knot knot) {
    tl_knot newest = tl_clock_newest(clock);
    if (knot.tick > newest.tick)
        clock->knots[clock->count++ % TL_KNOTS] = (tl_knot){knot.tick, tl_max(knot.ns, newest.ns)};
    return knot.tick >= newest.tick;
}

/* The time of `tick`, which lies between the two knots. A long double holds a tick exactly. */
static uint64_t between(tl_knot from, tl_knot to, uint64_t tick) {
    if (tick >= to.tick)
        return to.ns;
    long double share = (long double)(tick - from.tick) / (long double)(to.tick - from.tick);
    return from.ns + (uint64_t)(share * (long double)(to.ns - from.ns));
}

bool tl_clock_line(const tl_clock *clock, uint64_t tick, tl_line *line) {
    tl_knot newest = tl_clock_newest(clock);
    if (tick < clock->first.tick || tick >= newest.tick) {
        *line = (tl_line){tick, 1, tick < clock->first.tick ? clock->first.ns : newest.ns, 0};
        return tick == newest.tick;
    }
    uint64_t oldest = clock->count - tl_min(clock->count, TL_KNOTS);
    uint64_t low = oldest, high = clock->count - 1; /* the first knot after `tick` is among these */
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (clock->knots[middle % TL_KNOTS].tick > tick)
            high = middle;
        else
            low = middle + 1;
    }
    tl_knot from = low == oldest ? clock->first : clock->knots[(low - 1) % TL_KNOTS];
    tl_knot to = clock->knots[low % TL_KNOTS];

    /* Knots far apart are joined in pieces of about a second, so that tl_line_ns cannot overflow.
     */
    uint64_t piece = tl_max((to.tick - from.tick) / ((to.ns - from.ns) / TL_SECOND + 1), 1);
    uint64_t start = tick - (tick - from.tick) % piece;
    *line = (tl_line){start, tl_min(piece, to.tick - start), between(from, to, start), 0};
    line->rate =
        ((between(from, to, start + line->ticks) - line->ns) << TL_RATE_BITS) / line->ticks;
    return true;
}
