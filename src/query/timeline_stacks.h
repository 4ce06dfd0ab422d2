/* What a timeline must know of every thread's stack before it draws: how deep it ever was, and what
 * is open on it at the end of the file. Both are kept up from the outlines as the file grows. */
#ifndef TL_QUERY_TIMELINE_STACKS_H
#define TL_QUERY_TIMELINE_STACKS_H

#include "query/keyed.h"
#include "query/timeline.h"

typedef struct {
    tl_map depths;         /* by thread */
    tl_map open;           /* by thread: a tl_buffer with its part of a snapshot's `open_zones` */
    tl_keyed extents;      /* by process */
    const tl_trace *trace; /* during an update */
    uint64_t offset;
    bool failed;
} tl_stacks;

tl_stacks tl_stacks_make(void);
void tl_stacks_free(tl_stacks *stacks);

/* Takes in what is new in the snapshot's file, and fills its `depths`, `extents` and `open_zones`.
 * False when out of memory. */
bool tl_stacks_update(tl_stacks *stacks, tl_snapshot *snapshot);

#endif
