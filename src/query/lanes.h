/* A row for things that may overlap: it takes only those that do not overlap any that it has. */
#ifndef TL_QUERY_LANES_H
#define TL_QUERY_LANES_H

#include "base/bytes.h"

enum { TL_LANE_STRETCHES = 32 };

typedef struct {
    uint64_t start_ns, end_ns;
} tl_stretch;

/* All zeros is empty. `busy` is in order, and covers everything on the lane. Its oldest stretches
 * are joined to make room, so what comes very late may pass over a lane where it would have fitted.
 */
typedef struct {
    size_t count;
    tl_stretch busy[TL_LANE_STRETCHES + 1];
} tl_busy_lane;

/* False, and nothing is taken, if it does not fit. */
static inline bool tl_busy_lane_take(tl_busy_lane *self, tl_stretch wanted) {
    size_t place = self->count;
    while (place && self->busy[place - 1].start_ns >= wanted.end_ns)
        place--;
    if (place && self->busy[place - 1].end_ns > wanted.start_ns)
        return false;
    memmove(&self->busy[place + 1], &self->busy[place], (self->count - place) * sizeof(tl_stretch));
    self->busy[place] = wanted;
    if (self->count < TL_LANE_STRETCHES) {
        self->count++;
    } else {
        self->busy[1].start_ns = self->busy[0].start_ns;
        memmove(&self->busy[0], &self->busy[1], TL_LANE_STRETCHES * sizeof(tl_stretch));
    }
    return true;
}

/* Whether it has nothing after `time_ns`. */
static inline bool tl_busy_lane_is_free_from(const tl_busy_lane *self, uint64_t time_ns) {
    return !self->count || self->busy[self->count - 1].end_ns <= time_ns;
}

#endif
