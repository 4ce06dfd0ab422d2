/* What a trace holds, in totals, and everything that went wrong while it was made. */
#ifndef TL_QUERY_INFO_H
#define TL_QUERY_INFO_H

#include "format/trace.h"

/* Problems or losses of one cause at one site. */
typedef struct {
    tl_record_kind kind; /* TL_RECORD_PROBLEM or TL_RECORD_LOSS */
    uint32_t cause;
    tl_site site;
    uint64_t count;
} tl_finding;

typedef struct {
    uint64_t zones, frames, plot_values, messages, lost_events, stalls;
    tl_map thread_zones; /* by the thread's id in the file */
    tl_buffer findings;  /* tl_finding: by kind, then cause, then the most frequent first */
    tl_intern sites;     /* where the findings' text lies */
    tl_map tallies;
} tl_info;

/* False when out of memory. tl_info_free is needed either way. */
bool tl_info_gather(tl_info *info, tl_trace *trace);
void tl_info_free(tl_info *info);

typedef struct {
    const char *name, *explanation;
} tl_cause;

/* A cause from a later version is "unknown". */
tl_cause tl_finding_cause(tl_record_kind kind, uint32_t cause);

#endif
