/* A trace from what a flight recorder holds, made inside the program or outside it.
 *
 * It copies nothing. It takes a hold on the ring's chunks, which takes well under a millisecond,
 * and then drains them like any reader. The program meanwhile goes on in other chunks. */
#ifndef TL_DRAIN_SNAPSHOT_H
#define TL_DRAIN_SNAPSHOT_H

#include "drain/drain.h"

typedef struct {
    tl_arena arena;
    bool is_widened;
    tl_reader_kind reader;
    uint64_t start_ns, end_ns; /* of the oldest chunk; the moment of the snapshot */
    bool is_whole;             /* the ring has all that the program has done */
    tl_knot end_knot;
    tl_buffer chunks;
} tl_snapshot;

/* One at a time for each of the two snapshot readers. tl_snapshot_free is always needed. */
void tl_snapshot_take(tl_snapshot *snapshot, const tl_arena *arena, tl_reader_kind reader,
                      tl_allocator *allocator);

/* Adds the process and its events to the writer, and leaves the seal to the caller. Of `options`,
 * only `encode_image` counts. */
void tl_snapshot_write(tl_snapshot *snapshot, tl_writer *writer, tl_drain_options options,
                       tl_text reason, tl_seal why);

void tl_snapshot_free(tl_snapshot *snapshot);

/* For a ring that starts while a thread is in the middle of this chunk. */
void tl_snapshot_mark_start(const tl_arena *arena, uint32_t id);

#endif
