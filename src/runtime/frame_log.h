/* What the monitor remembers: the zones that have begun since the start of the last finished frame.
 * It is a drain's observer, and belongs to whoever runs that drain. */
#ifndef TL_RUNTIME_FRAME_LOG_H
#define TL_RUNTIME_FRAME_LOG_H

#include "drain/drain.h"

typedef struct {
    tl_observer observer;
    const tl_drain *drain;
    tl_buffer set; /* the name of the frame set */
    tl_buffer
        entries; /* in the order that they were drained; on each track, that of their starts */
    size_t kept; /* their size after they were last sifted */
    uint64_t sift_after_ns; /* set when sifting a crowded log has freed little */
    tl_map tracks;
    struct tl_logged_track *last_track;
    uint64_t finished, start_ns, end_ns; /* frames, and the last one's times */
    uint64_t next_start_ns;              /* of the frame under way; 0 if there is none */
    uint32_t marking_track;
    uint64_t left_out; /* zones that there was no room for */
} tl_frame_log;

/* False when out of memory; tl_frame_log_free is needed either way. */
bool tl_frame_log_start(tl_frame_log *log, const tl_drain *drain, tl_allocator *allocator,
                        tl_text set);
void tl_frame_log_free(tl_frame_log *log);

/* Copies the last finished frame into `out`, where it starts at `offset`. False if there is none,
 * or no memory. */
bool tl_frame_log_copy(tl_frame_log *log, uint64_t now_ns, tl_buffer *out, size_t offset);

#endif
