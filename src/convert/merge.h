/* Several traces as one, on one timeline. docs/merge-and-cut.md says what comes of it. */
#ifndef TL_CONVERT_MERGE_H
#define TL_CONVERT_MERGE_H

#include "convert/copy.h"

/* Symbol, name in reports. */
#define TL_ALIGNMENTS(X)                                                                           \
    X(REFERENCE, "reference")                                                                      \
    X(SAME_CLOCK, "same_clock")                                                                    \
    X(MEASURED, "measured")                                                                        \
    X(WALL_CLOCK, "wall_clock")                                                                    \
    X(START, "start") /* it has no wall clock, since its header is damaged */
#define TL_AS_ALIGNMENT(symbol, name) TL_ALIGNED_##symbol,
typedef enum { TL_ALIGNMENTS(TL_AS_ALIGNMENT) } tl_alignment;

typedef struct tl_merge_input {
    tl_trace trace;    /* the caller opens and closes it */
    int64_t manual_ns; /* the caller's too: how much later it goes than it would */

    tl_alignment alignment;
    const struct tl_merge_input *against; /* null for the reference */
    /* Against the reference. It is not known if a wall clock lies anywhere between them. */
    bool has_uncertainty;
    int64_t uncertainty_ns;
    bool drifts;       /* its clock was stretched to keep pace */
    uint64_t start_ns; /* counted from the merged trace's start */
    tl_time_map map;   /* during the merge only */
} tl_merge_input;

typedef struct {
    uint64_t zones, bytes, duration_ns;
    uint32_t processes;
} tl_merge_result;

/* It takes at least one input. On failure, whatever was at `path` is still there. */
bool tl_merge(tl_merge_input *inputs, size_t count, tl_copy_stores stores, const char *path,
              tl_merge_result *result, tl_error *error);

/* Appends how the input was aligned, and how well, in words that name no file. */
void tl_merge_explain(tl_buffer *out, const tl_merge_input *input);

#endif
