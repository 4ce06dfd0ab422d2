/* The events that need records paired across threads. Each part reads the trace in order of time,
 * and leaves the pairing to the code that the reports use. */
#ifndef TL_CONVERT_WALK_PAIRS_H
#define TL_CONVERT_WALK_PAIRS_H

#include "convert/walk_output.h"

/* Frames that have a begin and an end, and frame images. */
void tl_walk_add_frames(tl_walk *walk);
void tl_walk_add_flows(tl_walk *walk);  /* and async zones */
void tl_walk_add_memory(tl_walk *walk); /* a counter for each pool */
void tl_walk_add_locks(tl_walk *walk);  /* waits and holds */
void tl_walk_add_gpu(tl_walk *walk);    /* rows for each context */
void tl_walk_add_states(tl_walk *walk); /* running, preempted and blocked */

#endif
