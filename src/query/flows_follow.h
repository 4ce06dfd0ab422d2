/* Flows and async zones: work that is paired by an id, on whichever threads. An async zone is
 * followed as a flow that has no steps, must end, and stays in its process. A flow's step or end
 * belongs to its own process's flow of that id or, failing that, to another's (flows_across.h). */
#ifndef TL_QUERY_FLOWS_FOLLOW_H
#define TL_QUERY_FLOWS_FOLLOW_H

#include "query/flows_across.h"
#include "query/mistakes.h"

#define TL_FLOW_KINDS (TL_KIND(FLOW_BEGIN) | TL_KIND(FLOW_STEP) | TL_KIND(FLOW_END))
#define TL_ASYNC_KINDS (TL_KIND(ASYNC_BEGIN) | TL_KIND(ASYNC_END))

typedef struct {
    tl_key key;      /* the process that began it, and the id */
    uint64_t number; /* counts flows from 1 */
    uint64_t start_ns, last_ns;
    uint64_t steps, hops; /* a hop is a step or an end on another thread than the record before */
    uint32_t site, zone_site, thread; /* of its begin */
    uint32_t last_zone_site, last_thread, last_process;
    bool is_stale;
    bool has_left; /* its process, at any time */
} tl_flow;

typedef enum {
    TL_FLOW_FINISHED,
    TL_FLOW_ACROSS_GAP, /* it has an end, but the gap may hide another, and a new use of the id */
    TL_FLOW_UNFINISHED, /* the trace ended, or the id began again */
} tl_flow_fate;

/* Any function may be null. An end in another process is told of up to a second late. */
typedef struct {
    void (*began)(void *context, const tl_flow *flow);
    /* For each step and end, with the flow as it was before. */
    void (*moves)(void *context, const tl_flow *flow, const tl_flow_point *to);
    void (*ended)(void *context, const tl_flow *flow, tl_flow_fate fate); /* always, and last */
    /* A step or an end that has no flow, though one that is about to begin may yet take it. */
    void (*strayed)(void *context, uint64_t id, const tl_flow_point *point);
    void *context;
} tl_flow_visitor;

typedef struct {
    tl_replay *replay;
    bool async;
    tl_flow_visitor visitor;
    tl_keyed live;
    uint64_t count;
    /* Records that came just before their begin, and flows whose last step may still come. */
    tl_doubts early_steps, early_ends, late_steps;
    bool may_cross; /* once the trace has several processes; until then the next two are empty */
    tl_crossing crossing;
    tl_keyed traders; /* the processes that have passed a flow to another, or taken one */
} tl_flows;

void tl_flows_start(tl_flows *flows, tl_mistakes *mistakes, bool async, tl_flow_visitor visitor);
/* For records of TL_ASYNC_KINDS or of TL_FLOW_KINDS, as started. */
void tl_flows_take(tl_flows *flows, const tl_event *event);
/* Tells of the ends that have been held back long enough by `now_ns`; UINT64_MAX for all. */
void tl_flows_catch_up(tl_flows *flows, uint64_t now_ns);
/* Hands over the unfinished ones, oldest first, and frees `flows`. */
void tl_flows_finish(tl_flows *flows);

#endif
