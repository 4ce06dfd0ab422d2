/* A trace in other tools' formats, written as it is read. docs/export.md says what comes of it. */
#ifndef TL_CONVERT_EXPORT_H
#define TL_CONVERT_EXPORT_H

#include "query/hot.h"

#include <stdio.h>

typedef struct {
    tl_trace *trace;
    FILE *out;
    uint64_t from_ns, to_ns; /* what starts in [from_ns, to_ns), counted from the trace's start */

    /* For folded, pprof and speedscope. */
    tl_hot *hot;      /* samples in place of zones, unless null. Started; gathers along the way */
    uint32_t counter; /* of the samples: a tl_counter, or TL_USUAL_COUNTER */
    bool by_thread;   /* folded paths start with their thread */

    /* What came of it. */
    bool has_any;      /* zone or sample, from those three */
    uint64_t left_out; /* zones that the format has no place for */
    tl_error error;
} tl_export;

/* Each returns false after setting `error`. The caller checks `out` for errors of its own. */
bool tl_export_chrome(tl_export *job);
bool tl_export_perfetto(tl_export *job);
bool tl_export_folded(tl_export *job);
bool tl_export_pprof(tl_export *job);
bool tl_export_speedscope(tl_export *job);

static inline tl_sample_filter tl_export_samples(const tl_export *job) {
    return (tl_sample_filter){job->from_ns, job->to_ns, .counter = job->counter};
}

/* How much of the range the trace covers. */
static inline uint64_t tl_export_duration(const tl_export *job) {
    uint64_t end_ns = tl_min(job->to_ns, tl_trace_since_start(job->trace, job->trace->last_ns));
    return end_ns - tl_min(end_ns, job->from_ns);
}

/* For an export whose only way to fail is that. */
static inline bool tl_export_had_memory(tl_export *job, bool ok) {
    return ok || tl_error_set(&job->error, "out of memory");
}

/* Moves the buffer's bytes to the output. */
static inline void tl_export_flush(tl_export *job, tl_buffer *bytes) {
    (void)fwrite(tl_buffer_text(bytes).data, 1, bytes->size, job->out);
    bytes->size = 0;
}

enum { TL_EXPORT_FLUSH_SIZE = 1 << 16 };

#endif
