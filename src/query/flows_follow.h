/* Flows and async zones: work that is paired by an id within a process, on whichever threads. An
 * async zone is followed as a flow that has no steps and must end. */
#ifndef TL_QUERY_FLOWS_FOLLOW_H
#define TL_QUERY_FLOWS_FOLLOW_H

#include "query/mistakes.h"

#define TL_FLOW_KINDS (TL_KIND(FLOW_BEGIN) | TL_KIND(FLOW_STEP) | TL_KIND(FLOW_END))
#define TL_ASYNC_KINDS (TL_KIND(ASYNC_BEGIN) | TL_KIND(ASYNC_END))

typedef struct {
    tl_key key; /* the process and the id */
    uint64_t start_ns;
    uint64_t steps, hops; /* a hop is a step or an end on another thread than the record before */
    uint32_t site, zone_site, thread; /* of its begin */
    uint32_t last_zone_site, last_thread;
    uint64_t last_ns;
} tl_flow;

typedef enum {
    TL_FLOW_FINISHED,
    TL_FLOW_ACROSS_GAP, /* it has an end, but the gap may hide another, and a new use of the id */
    TL_FLOW_UNFINISHED, /* the trace ended, or the id began again */
} tl_flow_fate;

/* Unless it is unfinished, it ends at the replay's `now_ns`. */
typedef void tl_flow_function(void *context, const tl_flow *flow, tl_flow_fate fate);

typedef struct {
    tl_replay *replay;
    bool async;
    tl_flow_function *ended; /* may be null */
    void *context;
    tl_keyed live;
    /* Records that came just before their begin, and flows whose last step may still come. */
    tl_doubts early_steps, early_ends, late_steps;
} tl_flows;

void tl_flows_start(tl_flows *flows, tl_mistakes *mistakes, bool async, tl_flow_function *ended,
                    void *context);
/* For records of TL_ASYNC_KINDS or of TL_FLOW_KINDS, as started. */
void tl_flows_take(tl_flows *flows, const tl_event *event);
/* Hands over the unfinished ones, oldest first, and frees `flows`. */
void tl_flows_finish(tl_flows *flows);

#endif
