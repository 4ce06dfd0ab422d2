/* GPU records for a trace that is made by hand (support_writer.h). */
#ifndef TESTS_SUPPORT_GPU_H
#define TESTS_SUPPORT_GPU_H

#include "format/gpu.h"
#include "support_writer.h"

/* A Vulkan context, which is yet to be calibrated. */
void put_gpu(tl_track *track, uint64_t time_ns, uint32_t context, const char *name,
             double period_ns, uint8_t valid_bits);
void put_calibration(tl_track *track, uint64_t time_ns, uint32_t context, uint64_t ticks);

/* Of context 1. `more` is the stream, or the ticks. */
#define PUT_GPU(track, time, kind, name, line, query, more)                                        \
    PUT(track, time, GPU_##kind, site_at(name, line), .value = tl_gpu_id(1, query), .extra = (more))

/* A zone of context 1 that is issued at one moment, and gets both timestamps at another. It uses
 * queries 0 and 1. */
void put_gpu_zone(tl_track *track, const char *name, uint64_t issued_ns, uint64_t stamped_ns,
                  uint64_t begin_ticks, uint64_t end_ticks);

/* Five frames of 16 ms. In each, "render" issues "scene" and "shadows" at 3 ms, inside "record"
 * inside "draw", and submits them at 5 ms. They run from 7 to 13 ms and from 8 to 10 ms. "upload"
 * is issued in no zone at 7 ms, on another stream, and runs from 11 to 15 ms. All the timestamps
 * come at the end, the last first. */
void write_gpu_frames(void);

#endif
