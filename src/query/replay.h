/* A trace's records in order of time, across all threads.
 *
 * The file's order is only rough, but its blocks decode alone. A first pass (replay_survey.c) finds
 * each block's earliest wanted record. The second loads a block when time reaches that, and merges
 * the loaded ones. If those outgrow the budget, each is cut down and decoded again when its part
 * runs out: disorder costs time, never memory.
 *
 * A replay can also follow a growing file. It then gives a record once the file says that nothing
 * earlier is still to come. One that comes late all the same is moved up to the present, unless it
 * is a sample or a context switch.
 *
 * A thread's records keep their order. Among threads at one time, whatever ends something (a free,
 * a release, a flow's end) goes before the rest. */
#ifndef TL_QUERY_REPLAY_H
#define TL_QUERY_REPLAY_H

#include "query/filter.h"
#include "query/keyed.h"

/* The record's sites are the replay's, and hold across spans. Its text lasts for the call. */
typedef struct {
    tl_record record;
    uint32_t thread, process; /* ids in the file; the thread is 0 for a record of no thread */
    uint64_t stored_stack;    /* from the replay's `store_stack`; 0 if it has none */
} tl_event;

typedef struct {
    uint32_t name, channel; /* in the replay's `names` */
} tl_replay_place;

/* Where one process's records may be missing. Times are 1 + the end of the latest gap so far, or 0
 * if there was none. */
typedef struct {
    tl_key key;
    uint64_t gap_ns;     /* in all its threads and channels */
    uint64_t absent_ns;  /* in any one thread */
    uint64_t switch_ns;  /* in any one channel */
    uint64_t first_ns;   /* 1 + the start of the first but for switches; a late start counts too */
    uint64_t stopped_ns; /* 1 + when its recording stopped: what is open then may yet end */
    uint64_t ended_ns;   /* the same for that, or for its exit */
    bool joined_late;    /* and not just at its fork */
    bool default_channel_on;                    /* as far as the latest record of it says */
    bool some_channel_off, default_channel_off; /* at any time in the whole trace */
} tl_gaps;

typedef enum { TL_REPLAY_GREW, TL_REPLAY_QUIET, TL_REPLAY_ENDED } tl_replay_news;

typedef struct {
    /* Set these between tl_replay_start and tl_replay_run. */
    uint64_t kinds;            /* TL_KIND bits */
    bool with_zones;           /* otherwise every zone_site is 0, and no zone's name is kept */
    bool with_stacks;          /* the same for `stack` */
    uint64_t expendable_names; /* kinds whose sites lose their names once there are very many */
    uint64_t until_ns;         /* it stops at the first record after this */
    tl_choice processes;       /* the records of others are passed over, and so are their gaps */
    size_t budget;             /* bytes of decoded records; tests lower it */
    /* For records that need no pairing: blocks with nothing in [first, last] are not read, so what
     * they say of gaps is missed too. */
    uint64_t window_first_ns, window_last_ns;
    /* In place of `with_stacks`, where there may be too many to keep. For records of these kinds,
     * it is given the run's context and a site's `stack`, and returns a number to stand for that.
     */
    uint64_t stored_kinds;
    uint64_t (*store_stack)(void *context, tl_text stack);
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

    /* Gaps, with times as in tl_gaps. */
    tl_keyed gaps;      /* tl_gaps, by process */
    tl_map absences;    /* the end of the latest, by thread */
    tl_keyed switches;  /* by process and the channel's name */
    uint64_t damage_ns; /* which may be any process's */
    uint64_t gap_ns;    /* the latest of all */
    bool joined_late;   /* some process did, and not just at its fork */
} tl_replay;

/* For TL_RECORD_JOINED_LATE: all that was missed was its parent's. */
static inline bool tl_joined_at_fork(const tl_record *record) {
    return record->extra & 1;
}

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

/* Never null. Valid until the next record. */
const tl_gaps *tl_replay_gaps(const tl_replay *replay, uint32_t process);

/* Whether the process's events of the site's channel may be missing between `since_ns` and now.
 * What was known at `since_ns` is then stale. */
bool tl_replay_gap_since(const tl_replay *replay, uint32_t process, uint32_t site,
                         uint64_t since_ns);

/* The same for what depends on one thread alone, which another's absence leaves whole. */
bool tl_replay_thread_gap_since(const tl_replay *replay, uint32_t process, uint32_t thread,
                                uint32_t site, uint64_t since_ns);

/* Whether a gap of the process that began by `time_ns` could explain an unpaired event at this
 * site, which is then no mistake. */
bool tl_replay_excuses_by(const tl_replay *replay, uint32_t process, uint32_t site,
                          uint64_t time_ns);

static inline bool tl_replay_excuses(const tl_replay *replay, const tl_event *event) {
    return tl_replay_excuses_by(replay, event->process, event->record.site, UINT64_MAX);
}

/* Until when something lasts that the process leaves open: its end, or else the trace's. */
uint64_t tl_replay_end_of(const tl_replay *replay, uint32_t process);

/* Whether any of the process's own events so far may be missing. */
bool tl_replay_has_missed(const tl_replay *replay, uint32_t process);

/* After the run: whether a loss, a late start, an absence or a switched channel may have hidden
 * records of the wanted kinds. A report says so (tl_report_gaps). */
bool tl_replay_had_gaps(const tl_replay *replay);

#endif
