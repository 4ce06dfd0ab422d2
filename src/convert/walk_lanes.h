/* Viewers need the slices of a row to nest, and a custom track's zones need not. So the track gets
 * as many rows, its lanes, as it takes for none of them to overlap. */
#ifndef TL_CONVERT_WALK_LANES_H
#define TL_CONVERT_WALK_LANES_H

#include "convert/walk_output.h"

typedef struct {
    tl_walk *walk;
    tl_map tracks; /* by the track's id */
} tl_walk_lanes;

tl_walk_lanes tl_walk_lanes_make(tl_walk *walk);
void tl_walk_lanes_free(tl_walk_lanes *self);

/* Takes the time on the first lane that has it free, naming the lane if it is new. False if the
 * track has all the lanes it may have, and none will do. */
bool tl_walk_lanes_place(tl_walk_lanes *self, const tl_member *track, uint64_t start_ns,
                         uint64_t end_ns, tl_drawn_row *row);

/* Tells the format what a viewer needs to label and order a row. `ordinal` counts a track's lanes
 * from 1. */
void tl_walk_name_row(tl_walk *walk, const tl_member *thread, uint64_t tid, size_t ordinal);

#endif
