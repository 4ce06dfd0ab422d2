/* Making a trace's tracks, in one replay. */
#ifndef TL_QUERY_TRACKS_BUILD_H
#define TL_QUERY_TRACKS_BUILD_H

#include "query/replay.h"
#include "query/tracks.h"

/* Returns at the end of the file, or once the trace's watch is cancelled. `wait` is as a replay's,
 * and null for a file that has ended. A failure is left in the tracks' `shortfall`. */
void tl_tracks_build(tl_tracks *tracks, tl_trace *trace, tl_replay_news (*wait)(void *context),
                     void *context);

#endif
