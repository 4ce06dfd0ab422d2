/* The events that need records paired across threads. Each part reads the trace in order of time.
 */
#ifndef TL_CONVERT_CHROME_PAIRS_H
#define TL_CONVERT_CHROME_PAIRS_H

#include "convert/chrome_output.h"

/* `kinds` has a bit for each kind of record in the trace. Parts with nothing to do are skipped. */
void tl_chrome_add_pairs(tl_chrome *chrome, uint64_t kinds);

/* Frames with a begin and an end, and frame images (chrome_frames.c). */
void tl_chrome_add_frames(tl_chrome *chrome);

#endif
