/* A trace's records in order of time, across all threads.
 *
 * The file's order is only rough, but its blocks decode alone. A first pass (replay_survey.c) finds
 * each block's earliest wanted record. The second loads a block when time reaches that, and merges
 * the loaded ones. If those outgrow the budget, each is cut down and decoded again when its part
 * runs out: disorder costs time, never memory.
 *
 * A replay can also follow a growing file. It then gives a record once the file says that nothing
 * earlier is still to come.
 *
 * A thread's records keep their order. Among threads at one time, whatever ends something (a free,
 * a release, a flow's end) goes before the rest. */
#ifndef TL_QUERY_REPLAY_H
#define TL_QUERY_REPLAY_H

#include "format/trace.h"

/* The record's sites are the replay's, and hold across spans. Its text lasts for the call. */
typedef struct {
    tl_record record;
    uint32_t thread, process; /* ids in the file; both 0 for a record of no thread */
} tl_event;

typedef struct {
    uint32_t name, channel; /* in the replay's `names` */
} tl_replay_place;

typedef enum { TL_REPLAY_GREW, TL_REPLAY_QUIET, TL_REPLAY_ENDED } tl_replay_news;

typedef struct {
    /* Set these between tl_replay_start and tl_replay_run. */
    uint64_t kinds;            /* TL_KIND bits */
    bool with_zones;           /* otherwise every zone_site is 0, and no zone's name is kept */
    uint64_t expendable_names; /* kinds whose sites lose their names once there are very many */
    uint64_t until_ns;         /* it stops at the first record after this */
    size_t budget;             /* bytes of decoded records; tests lower it */
    /* To follow a file. It is called with the run's context when all that can be has been given,
     * and returns once `*trace` has grown, has stayed quiet, or has ended. */
    tl_replay_news (*wait)(void *context);

    bool stopped; /* the callback sets this when it needs no more */
    bool failed;  /* and this when it is out of memory */

    tl_trace *trace;
    bool misordered;  /* a file that seemed quiet went on with an earlier record of some thread */
    bool following;   /* the file has not ended yet */
    uint64_t now_ns;  /* of the last record given */
    tl_intern sites;  /* encoded; only those that wanted records refer to. 0 is the empty site */
    tl_intern names;  /* of those sites and their channels. 0 is the empty name */
    tl_buffer places; /* tl_replay_place, by site */

    /* Gaps. Each time is 1 + the end of the latest so far, or 0 if there was none. */
    uint64_t gap_ns;    /* in all channels: a loss or damage */
    uint64_t switch_ns; /* in any one */
    tl_map switches;    /* the same for each, by its name */
    /* The first of each, as 1 + its start. Here a late start counts too. */
    uint64_t first_gap_ns;
    tl_map first_switches;
    bool program_goes_on; /* the trace was stopped, so what is open at its end may yet end */
    bool some_channel_off, default_channel_off; /* at any time in the whole trace */
} tl_replay;

typedef void tl_replay_function(void *context, const tl_event *event);

void tl_replay_start(tl_replay *replay, tl_trace *trace, uint64_t kinds);
/* Once for each start. False when out of memory. Sites can be looked up until tl_replay_free. */
bool tl_replay_run(tl_replay *replay, tl_replay_function *take, void *context);
void tl_replay_free(tl_replay *replay);

/* During the run, the site's text lasts only until the callback returns. */
static inline tl_site tl_replay_site(const tl_replay *replay, uint32_t site) {
    return tl_site_decode(tl_intern_get(&replay->sites, site));
}

/* A small number that sites of equal name share; 0 for the empty name. */
static inline uint32_t tl_replay_name_of(const tl_replay *replay, uint32_t site) {
    return TL_ITEMS(tl_replay_place, &replay->places)[site].name;
}

static inline tl_text tl_replay_name(const tl_replay *replay, uint32_t name) {
    return tl_intern_get(&replay->names, name);
}

/* Whether events of the site's channel may be missing between `since_ns` and now. What was known
 * at `since_ns` is then stale. */
bool tl_replay_gap_since(const tl_replay *replay, uint32_t site, uint64_t since_ns);

/* Whether a gap that began by `time_ns` could explain an unpaired event at this site, which is then
 * no mistake. */
bool tl_replay_excuses_by(const tl_replay *replay, uint32_t site, uint64_t time_ns);

static inline bool tl_replay_excuses(const tl_replay *replay, uint32_t site) {
    return tl_replay_excuses_by(replay, site, UINT64_MAX);
}

/* After the run: whether a loss, a late start or a switched channel may have hidden records of the
 * wanted kinds. A report says so (tl_report_gaps). */
bool tl_replay_had_gaps(const tl_replay *replay);

#endif
