/* A timeline of TRACE, as the viewer's routes use it. */
#ifndef TESTS_SUPPORT_TIMELINE_H
#define TESTS_SUPPORT_TIMELINE_H

#include "query/tracks.h"
#include "support.h"

tl_timeline *open_timeline(void);

/* Waits until the timeline has all of TRACE as it is now, tracks included. */
const tl_snapshot *take_settled(tl_timeline *timeline, bool growing);

/* The caller frees it, and what it has. */
tl_zone_tile *zone_tile(const tl_snapshot *snapshot, tl_tile_place place, uint32_t first_thread,
                        uint32_t first_depth);
void free_zone_tile(tl_zone_tile *tile);

/* Every track's cells in one tile, a line for each lane that has any: kind, name or thread, lane,
 * and then for each cell "start+duration", and its count, label, text, flags, threads and number
 * where they are set. Values are "start=value". The lines are sorted. */
const char *describe_tracks(const tl_snapshot *snapshot, tl_tile_place place);

#endif
