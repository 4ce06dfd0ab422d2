/* A part of a trace as a trace of its own. docs/merge-and-cut.md says what comes of it. */
#ifndef TL_CONVERT_CUT_H
#define TL_CONVERT_CUT_H

#include "convert/copy.h"

typedef struct {
    uint64_t from_ns, to_ns; /* [from_ns, to_ns), counted from the trace's start */
    /* Sets of ids in the file; an empty one keeps all. A thread must pass both. */
    tl_map threads, processes;
    tl_copy_stores stores;
} tl_cut_choice;

typedef struct {
    uint64_t from_ns, to_ns; /* as far as the trace has them */
    uint64_t zones, bytes;
} tl_cut_result;

/* It is an error if nothing is chosen. On failure, whatever was at `path` is still there. */
bool tl_cut(tl_trace *trace, const tl_cut_choice *choice, const char *path, tl_cut_result *result,
            tl_error *error);

/* Sets the choice's range to frames `first` to `last` of the one set, among its processes, whose
 * name fits `set`. A `last` beyond the trace is its end. */
bool tl_cut_choose_frames(tl_cut_choice *choice, tl_trace *trace, const char *set, uint64_t first,
                          uint64_t last, tl_error *error);

static inline bool tl_cut_has(const tl_map *set, uint32_t id) {
    return !set->count || tl_map_find(set, id);
}

#endif
