/* What a trace holds, in totals, and everything that went wrong while it was made. */
#ifndef TL_QUERY_INFO_H
#define TL_QUERY_INFO_H

#include "query/filter.h"
#include "query/processes.h"
#include "query/replay.h"

/* Problems or losses of one cause at one site. */
typedef struct {
    tl_record_kind kind; /* TL_RECORD_PROBLEM or TL_RECORD_LOSS */
    uint32_t cause;      /* for tl_finding_cause */
    tl_site site;
    uint64_t count;
} tl_finding;

typedef struct {
    tl_text name; /* empty for the default channel */
    uint64_t mask;
    bool on; /* at the end, in any process */
} tl_channel_state;

typedef struct {
    uint64_t zones, lost_events;
    uint64_t lost_samples;                /* of those; context switches too */
    uint64_t frames;                      /* marks; each TL_RECORD_FRAME_END is a frame too */
    uint64_t records[TL_RECORD_KINDS];    /* how many there are of each kind */
    uint64_t tracks[TL_TRACK_CUSTOM + 1]; /* by tl_listed_kind */
    uint64_t began_before;                /* zones */
    bool joined_late;                     /* some process did, and not just at its fork */
    /* The latest tl_absence_end: from here on, no thread's past was dropped. */
    uint64_t covered_from_ns;
    bool has_capture_mask;
    uint64_t capture_mask; /* at the end, of the first process that has one */
    tl_map thread_zones;   /* by the thread's id in the file */
    tl_buffer findings;    /* tl_finding: by kind, then cause, then the most frequent first */
    tl_buffer channels;    /* tl_channel_state, by name */
    tl_processes processes;

    tl_intern sites, channel_names; /* where the text of those lies */
    tl_map tallies;
    tl_filter range; /* of the findings */
} tl_info;

/* Tickline's own track, and kinds from later versions, count as custom tracks. */
static inline tl_track_kind tl_listed_kind(const tl_member *thread) {
    return (tl_track_kind)tl_min(thread->kind, TL_TRACK_CUSTOM);
}

/* False when out of memory. tl_info_free is needed either way. */
bool tl_info_gather(tl_info *info, tl_trace *trace);
/* Leaves only the findings of a range and its processes; an unfinished zone is where it starts. The
 * totals stay those of the whole trace. False when out of memory. */
bool tl_info_limit_findings(tl_info *info, tl_trace *trace, const tl_filter *range);
/* Adds the mistakes that only a replay shows (query/mistakes.h). That is far slower than gathering,
 * if the trace has records that pair. False when out of memory. */
bool tl_info_add_mistakes(tl_info *info, tl_trace *trace);
void tl_info_free(tl_info *info);

/* The number of records of these kinds (TL_KIND). */
uint64_t tl_info_count(const tl_info *info, uint64_t kinds);

/* From the trace's start, for TL_RECORD_ABSENT; 0 if the thread does not come back. */
static inline uint64_t tl_absence_end(const tl_trace *trace, const tl_record *record) {
    return record->duration_ns < trace->last_ns - tl_min(record->time_ns, trace->last_ns)
               ? tl_trace_since_start(trace, record->time_ns + record->duration_ns)
               : 0;
}

typedef struct {
    const char *name, *explanation;
} tl_cause;

/* A cause from a later version is "unknown". */
tl_cause tl_finding_cause(tl_record_kind kind, uint32_t cause);

#endif
