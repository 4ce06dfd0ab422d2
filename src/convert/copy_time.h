/* From one clock's readings to another's. The offset between them is known at some knots, runs
 * straight from each to the next, and stays level beyond the first and the last. Both clocks rise
 * from knot to knot, so a map keeps times in order, and has an inverse.
 *
 * Times are signed here, since a clock may have started after a moment that another has seen. Sums
 * stop at TL_TIME_LIMIT, which is 146 years. */
#ifndef TL_CONVERT_COPY_TIME_H
#define TL_CONVERT_COPY_TIME_H

#include "base/buffer.h"

#define TL_TIME_LIMIT (INT64_MAX / 2)

typedef struct {
    int64_t time_ns, offset_ns;
} tl_time_knot;

/* With no knots it changes nothing. Out of memory, `knots` has failed. */
typedef struct {
    tl_buffer knots;
} tl_time_map;

static inline int64_t tl_time_of(uint64_t time_ns) {
    return (int64_t)tl_min(time_ns, TL_TIME_LIMIT);
}

static inline int64_t tl_time_add(int64_t a, int64_t b) {
    int64_t sum = a + b;
    return sum > TL_TIME_LIMIT ? TL_TIME_LIMIT : sum < -TL_TIME_LIMIT ? -TL_TIME_LIMIT : sum;
}

static inline tl_time_map tl_time_map_make(void) {
    return (tl_time_map){tl_buffer_make(&tl_heap)};
}

static inline void tl_time_map_free(tl_time_map *map) {
    tl_buffer_free(&map->knots);
}

static inline size_t tl_time_map_count(const tl_time_map *map) {
    return TL_LENGTH(tl_time_knot, &map->knots);
}

/* Leaves out a knot at which either clock is no later than at the last. */
void tl_time_map_add(tl_time_map *map, tl_time_knot knot);
/* Makes every result later by this much. */
void tl_time_map_shift(tl_time_map *map, int64_t by_ns);
bool tl_time_map_moves(const tl_time_map *map);

/* On the line through two knots, of which `a` is the earlier. */
int64_t tl_time_offset_between(tl_time_knot a, tl_time_knot b, int64_t time_ns);
int64_t tl_time_map_at(const tl_time_map *map, int64_t time_ns);

/* These make new maps. */
tl_time_map tl_time_map_inverse(const tl_time_map *map);
tl_time_map tl_time_map_then(const tl_time_map *first, const tl_time_map *second);

#endif
