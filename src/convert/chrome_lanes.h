/* Viewers need the slices of a row to nest, and a custom track's zones need not. So the track gets
 * as many rows, its lanes, as it takes for none of them to overlap. */
#ifndef TL_CONVERT_CHROME_LANES_H
#define TL_CONVERT_CHROME_LANES_H

#include "convert/chrome_output.h"

typedef struct {
    tl_chrome *chrome;
    tl_map tracks; /* by the track's id */
} tl_chrome_lanes;

tl_chrome_lanes tl_chrome_lanes_make(tl_chrome *chrome);
void tl_chrome_lanes_free(tl_chrome_lanes *self);

/* Takes the time on the first lane that has it free, naming the lane if it is new. False if the
 * track has all the lanes it may have, and none will do. */
bool tl_chrome_lanes_place(tl_chrome_lanes *self, const tl_member *track, uint64_t start_ns,
                           uint64_t end_ns, tl_chrome_row *row);

/* Writes what a viewer needs to label and order a row. `ordinal` counts a track's lanes from 1. */
void tl_chrome_name_row(tl_chrome *chrome, const tl_member *thread, uint64_t tid, size_t ordinal);

#endif
