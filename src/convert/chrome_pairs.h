/* The events that need records paired across threads. Each part reads the trace in order of time,
 * and leaves the pairing to the code that the reports use. */
#ifndef TL_CONVERT_CHROME_PAIRS_H
#define TL_CONVERT_CHROME_PAIRS_H

#include "convert/chrome_output.h"

/* Frames that have a begin and an end, and frame images. */
void tl_chrome_add_frames(tl_chrome *chrome);
void tl_chrome_add_flows(tl_chrome *chrome);  /* and async zones */
void tl_chrome_add_memory(tl_chrome *chrome); /* a counter for each pool */
void tl_chrome_add_locks(tl_chrome *chrome);  /* waits and holds */
void tl_chrome_add_gpu(tl_chrome *chrome);    /* rows for each context */
void tl_chrome_add_states(tl_chrome *chrome); /* running, preempted and blocked */

#endif
