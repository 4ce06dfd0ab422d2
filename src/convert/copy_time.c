#include "convert/copy_time.h"

static const tl_time_knot *knots_of(const tl_time_map *map) {
    return TL_ITEMS(tl_time_knot, &map->knots);
}

static int64_t reading_at(tl_time_knot knot) {
    return tl_time_add(knot.time_ns, knot.offset_ns);
}

void tl_time_map_add(tl_time_map *map, tl_time_knot knot) {
    size_t count = tl_time_map_count(map);
    if (!count || (knot.time_ns > knots_of(map)[count - 1].time_ns &&
                   reading_at(knot) > reading_at(knots_of(map)[count - 1])))
        tl_buffer_add(&map->knots, &knot, sizeof knot);
}

void tl_time_map_shift(tl_time_map *map, int64_t by_ns) {
    if (!map->knots.size)
        tl_time_map_add(map, (tl_time_knot){0});
    tl_time_knot *knots = TL_ITEMS(tl_time_knot, &map->knots);
    for (size_t i = 0; i < tl_time_map_count(map); i++)
        knots[i].offset_ns = tl_time_add(knots[i].offset_ns, by_ns);
}

bool tl_time_map_moves(const tl_time_map *map) {
    for (size_t i = 0; i < tl_time_map_count(map); i++)
        if (knots_of(map)[i].offset_ns)
            return true;
    return false;
}

int64_t tl_time_offset_between(tl_time_knot a, tl_time_knot b, int64_t time_ns) {
    if (time_ns <= a.time_ns || time_ns >= b.time_ns)
        return time_ns <= a.time_ns ? a.offset_ns : b.offset_ns;
    __extension__ typedef __int128 wide;
    return a.offset_ns + (int64_t)((wide)(b.offset_ns - a.offset_ns) * (time_ns - a.time_ns) /
                                   (b.time_ns - a.time_ns));
}

int64_t tl_time_map_at(const tl_time_map *map, int64_t time_ns) {
    const tl_time_knot *knots = knots_of(map);
    size_t low = 0, high = tl_time_map_count(map);
    if (high < 2)
        return high ? tl_time_add(time_ns, knots->offset_ns) : time_ns;
    for (high--; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(knots[middle].time_ns <= time_ns ? &low : &high) = middle;
    }
    return tl_time_add(time_ns, tl_time_offset_between(knots[low], knots[high], time_ns));
}

tl_time_map tl_time_map_inverse(const tl_time_map *map) {
    tl_time_map inverse = tl_time_map_make();
    for (size_t i = 0; i < tl_time_map_count(map); i++)
        tl_time_map_add(&inverse,
                        (tl_time_knot){reading_at(knots_of(map)[i]), -knots_of(map)[i].offset_ns});
    inverse.knots.failed |= map->knots.failed;
    return inverse;
}

/* A lone knot is no bend. */
static size_t bends_of(const tl_time_map *map) {
    return tl_time_map_count(map) > 1 ? tl_time_map_count(map) : 0;
}

static void add_bend(tl_time_map *both, const tl_time_map *first, const tl_time_map *second,
                     int64_t time_ns) {
    int64_t result_ns = tl_time_map_at(second, tl_time_map_at(first, time_ns));
    tl_time_map_add(both, (tl_time_knot){time_ns, tl_time_add(result_ns, -time_ns)});
}

/* It bends wherever either does. */
tl_time_map tl_time_map_then(const tl_time_map *first, const tl_time_map *second) {
    tl_time_map both = tl_time_map_make(), back = tl_time_map_inverse(first);
    size_t next = 0;
    for (size_t i = 0; i < bends_of(second); i++) {
        int64_t time_ns = tl_time_map_at(&back, knots_of(second)[i].time_ns);
        for (; next < bends_of(first) && knots_of(first)[next].time_ns <= time_ns; next++)
            add_bend(&both, first, second, knots_of(first)[next].time_ns);
        add_bend(&both, first, second, time_ns);
    }
    for (; next < bends_of(first); next++)
        add_bend(&both, first, second, knots_of(first)[next].time_ns);
    if (!both.knots.size)
        add_bend(&both, first, second, 0);
    both.knots.failed |= back.knots.failed || second->knots.failed;
    tl_time_map_free(&back);
    return both;
}
