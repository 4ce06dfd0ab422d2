/* A trace that is open for viewing. One thread follows the file as it grows, and another pairs its
 * records into tracks (query/tracks.h). Any thread may call these at any time.
 *
 * If the file is recorded over or replaced, later snapshots are of the new trace. */
#ifndef TL_QUERY_TIMELINE_H
#define TL_QUERY_TIMELINE_H

#include "format/reader.h"
#include "format/symbols.h"
#include "query/lanes.h"

typedef struct tl_timeline tl_timeline;

/* The file at one moment. It never changes, so a query works on a plain copy of `trace`. */
typedef struct {
    tl_trace trace;
    bool growing;      /* something still has the file open to write */
    tl_buffer depths;  /* uint32_t for each of the trace's threads: its rows of zones */
    tl_buffer extents; /* tl_stretch for each process: about where its zones lie; zeros for none */
    tl_buffer open_zones;
    uint64_t open_until_ns;
    /* Each rises with a change to its part, and each time that the file is opened anew. */
    uint64_t zones_version, threads_version, opened_version;
    struct tl_tracks *tracks; /* these do change, under their own lock */
} tl_snapshot;

/* Returns once zones can be asked for. Null on failure. Its threads inherit the signal mask. */
tl_timeline *tl_timeline_open(const char *path, tl_error *error);
/* Every snapshot must have been given back. */
void tl_timeline_close(tl_timeline *timeline);

/* The newest snapshot, which lasts until it is given back. `damaged` is what the query found. */
const tl_snapshot *tl_timeline_take(tl_timeline *timeline);
void tl_timeline_give_back(tl_timeline *timeline, const tl_snapshot *snapshot, bool damaged);

/* Whether anything read so far was damaged. */
bool tl_snapshot_is_damaged(const tl_snapshot *snapshot);

/* At least the snapshot's symbols, which are loaded once for all who ask. `trace` is a copy of the
 * snapshot's. They do not change until they are released, so hold them briefly, only once, and
 * before the tracks' lock. Out of memory, some are missing. */
const tl_symbols *tl_snapshot_hold_symbols(const tl_snapshot *snapshot, tl_trace *trace);
void tl_snapshot_release_symbols(const tl_snapshot *snapshot);

/* The zones that have begun and not ended, each thread's outermost first. They last until the
 * trace's end, and have no child time. */
typedef struct {
    tl_input input;
    uint64_t last_ns;
    tl_zone_fate fate;
    tl_text site; /* of the zone last given, encoded */
} tl_open_walk;

tl_open_walk tl_snapshot_open_zones(const tl_snapshot *snapshot);
bool tl_open_walk_step(tl_open_walk *walk, tl_zone *zone);

#endif
