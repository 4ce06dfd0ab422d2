/* What most reports can be narrowed to: some names, some processes, and a range of time. */
#ifndef TL_QUERY_FILTER_H
#define TL_QUERY_FILTER_H

#include "base/text.h"
#include "format/trace.h"

typedef struct {
    const char *const *items; /* for tl_text_matches */
    size_t count;
} tl_patterns;

/* Some processes, by their ids in the file. None at all stands for every one. */
typedef struct {
    const uint32_t *ids;
    size_t count;
} tl_choice;

typedef struct {
    tl_patterns names;
    uint64_t from_ns, to_ns; /* [from_ns, to_ns), counted from the trace's start */
    tl_choice processes;
} tl_filter;

#define TL_KEEP_ALL ((tl_filter){.to_ns = UINT64_MAX})

/* No patterns at all keep everything. */
static inline bool tl_patterns_keep(tl_patterns patterns, tl_text text) {
    for (size_t i = 0; i < patterns.count; i++)
        if (tl_text_matches(text, patterns.items[i]))
            return true;
    return !patterns.count;
}

static inline bool tl_choice_keeps(tl_choice choice, uint32_t id) {
    for (size_t i = 0; i < choice.count; i++)
        if (choice.ids[i] == id)
            return true;
    return !choice.count;
}

static inline bool tl_choice_keeps_thread(tl_choice choice, const tl_trace *trace,
                                          uint32_t thread) {
    return !choice.count || tl_choice_keeps(choice, tl_trace_process_of(trace, thread));
}

/* `time_ns` is on the file's clock. */
static inline bool tl_filter_keeps_time(const tl_filter *filter, const tl_trace *trace,
                                        uint64_t time_ns) {
    uint64_t since_ns = tl_trace_since_start(trace, time_ns);
    return since_ns >= filter->from_ns && since_ns < filter->to_ns;
}

/* The inverse of tl_trace_since_start. */
static inline uint64_t tl_on_file_clock(const tl_trace *trace, uint64_t since_ns) {
    return trace->header.origin_ns + tl_min(since_ns, UINT64_MAX - trace->header.origin_ns);
}

#endif
