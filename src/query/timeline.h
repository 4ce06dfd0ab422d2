/* A trace that is open for viewing. One thread follows the file as it grows, and another pairs its
 * records into tracks (query/tracks.h). Any thread may call these at any time. */
#ifndef TL_QUERY_TIMELINE_H
#define TL_QUERY_TIMELINE_H

#include "format/trace.h"

typedef struct tl_timeline tl_timeline;

/* The file at one moment. It never changes, so a query works on a plain copy of `trace`. */
typedef struct {
    tl_trace trace;
    bool growing; /* something still has the file open to write */
} tl_snapshot;

/* Returns once zones can be asked for. Null on failure. */
tl_timeline *tl_timeline_open(const char *path, tl_error *error);
void tl_timeline_close(tl_timeline *timeline);

/* The newest snapshot, which lasts until it is given back. `damaged` is what the query found. */
const tl_snapshot *tl_timeline_take(tl_timeline *timeline);
void tl_timeline_give_back(tl_timeline *timeline, const tl_snapshot *snapshot, bool damaged);

#endif
