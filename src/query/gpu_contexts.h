/* A trace's GPU contexts: their names and clocks. */
#ifndef TL_QUERY_GPU_CONTEXTS_H
#define TL_QUERY_GPU_CONTEXTS_H

#include "format/gpu.h"
#include "query/gpu_clock.h"
#include "query/replay.h"

/* It never moves. */
typedef struct {
    uint32_t process, id; /* the id is the program's, from 1 in each process */
    uint32_t api;
    tl_buffer name;
    uint64_t name_number;
    tl_gpu_clock clock;

    /* These are gpu_follow.c's. */
    bool is_destroyed;
    tl_keyed queries, streams;
    bool has_zones; /* that have been placed */
} tl_gpu_context;

typedef struct {
    tl_keyed places;
    tl_buffer list; /* tl_gpu_context *, as they were met */
    bool is_whole;  /* the whole trace has been read for them */
} tl_gpu_contexts;

tl_gpu_contexts tl_gpu_contexts_make(void);
void tl_gpu_contexts_free(tl_gpu_contexts *contexts);

/* A zone is placed by the calibration after it too, so all are read before any zone. False when out
 * of memory. */
bool tl_gpu_contexts_load(tl_gpu_contexts *contexts, tl_trace *trace);
/* For a file that is still growing: one TL_RECORD_GPU_CONTEXT. */
bool tl_gpu_contexts_take(tl_gpu_contexts *contexts, const tl_event *event);

/* Both are null if there is none. */
tl_gpu_context *tl_gpu_contexts_find(const tl_gpu_contexts *contexts, uint32_t process,
                                     uint32_t id);
static inline tl_gpu_context *tl_gpu_contexts_at(const tl_gpu_contexts *contexts, size_t place) {
    return place < TL_LENGTH(void *, &contexts->list) ? TL_ITEMS(void *, &contexts->list)[place]
                                                      : NULL;
}

const char *tl_gpu_api_name(uint32_t api);

#endif
