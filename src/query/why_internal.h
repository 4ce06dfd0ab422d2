/* What the files of query/why.h share. Whatever runs out of memory sets the answer's `failed`. */
#ifndef TL_QUERY_WHY_INTERNAL_H
#define TL_QUERY_WHY_INTERNAL_H

#include "query/hot_functions.h"
#include "query/oncpu.h"
#include "query/timeline.h"
#include "query/why.h"

enum {
    TL_WHY_TYPICAL = 31, /* frames that make up a baseline */
    TL_WHY_LONG = 32,    /* a wait or a self time of this fraction of its window is long */
    TL_WHY_BATCH = 64,   /* stretches that are read for at once */
};

/* A zone's name, and its source line as in tl_why_cause. */
typedef struct {
    uint32_t name, source;
} tl_why_zone;

/* Once there are very many names, each new one is TL_WHY_OTHERS. */
uint32_t tl_why_name(tl_why *why, tl_text name);
/* The same with room of its own, for the few that an answer is likely to name. */
uint32_t tl_why_vital_name(tl_why *why, tl_text name);
uint32_t tl_why_site(tl_why *why, const tl_site *site);
tl_why_zone tl_why_zone_of(tl_why *why, tl_site site, bool is_vital);

/* Fills `sets` and `slow`, but for the causes. */
void tl_why_choose(tl_why *why);

/* ---- A thread's time in one frame ---- */

typedef enum {
    TL_FACET_ZONE,
    TL_FACET_LOCK, /* this and the next two are within a zone's self time */
    TL_FACET_STALL,
    TL_FACET_FUNCTION
} tl_why_facet;

/* Once a window is settled, a zone's time off the CPU leaves out its waits, and its work is what
 * remains of the whole without either. */
enum { TL_SHARE_WHOLE, TL_SHARE_BLOCKED, TL_SHARE_PREEMPTED, TL_SHARE_SUSPENDED, TL_SHARE_WORK };
enum { TL_SHARES_MEASURED = TL_SHARE_WORK, TL_SHARES };

typedef struct {
    tl_key key; /* the facet; the lock's name or the function's label, << 32, and the identity */
    uint64_t ns[TL_SHARES];
    uint64_t count;
    tl_why_zone zone; /* of the longest stretch */
    bool has_other_names;
    tl_place where;
    uint64_t stretch_ns, until_ns;
    uint32_t holder, holder_zone; /* those that had most of the wait, if any did */
    uint64_t lead_ns;             /* their lead over the others */
} tl_why_part;

static inline uint32_t tl_why_identity(const tl_why_part *part) {
    return (uint32_t)part->key.id;
}

static inline uint32_t tl_why_detail(const tl_why_part *part) {
    return (uint32_t)(part->key.id >> 32);
}

static inline tl_key tl_why_key(tl_why_facet facet, uint32_t detail) {
    return (tl_key){.id = (uint64_t)detail << 32, .scope = facet};
}

typedef struct {
    uint32_t thread;
    uint64_t from_ns, to_ns;
    tl_keyed parts;  /* tl_why_part */
    tl_buffer waits; /* tl_why_part: the few long ones, which are not yet among those */
    bool has_gap, has_states;
} tl_why_window;

static inline bool tl_why_is_long(const tl_why_window *window, uint64_t ns) {
    return ns > (window->to_ns - window->from_ns) / TL_WHY_LONG;
}

/* What is loaded once for all windows. */
typedef struct {
    tl_why *why;
    tl_reader reader;
    tl_buffer sites; /* what each site of the reader's span has been found to be */
    tl_schedule schedule;
    tl_snapshot end; /* has the zones that never end */
    tl_hot_functions functions;
    bool has_functions;
} tl_why_study;

void tl_why_study_start(tl_why_study *study, tl_why *why);
void tl_why_study_free(tl_why_study *study);

/* A site of the span that is being read. */
tl_why_zone tl_why_study_zone(tl_why_study *study, uint32_t site, bool is_vital);

/* Reads the blocks that touch any of up to TL_WHY_BATCH windows. Before each, `*near` gets a bit
 * for each window that it touches. With `kinds`, it may give only the records of those. */
void tl_why_study_read(tl_why_study *study, tl_why_window *windows, size_t count, uint64_t kinds,
                       uint64_t *near, const tl_visitor *visitor);

/* Fills the measured shares of a stretch. */
void tl_why_measure(tl_schedule_cursor *cursor, uint32_t thread, uint64_t from_ns, uint64_t to_ns,
                    uint64_t *ns);

/* Adds `more` to the window. Its key lacks the identity, which is its zone's name. If `steady` is
 * not null and lacks that name, it is the source line instead. */
void tl_why_add(tl_why *why, tl_why_window *window, const tl_why_part *more, const tl_map *steady);

/* Adds the waits for locks and for the recorder to any number of windows, and finds their gaps. */
void tl_why_find_waits(tl_why_study *study, tl_why_window *windows, size_t count);

/* Adds the zones and samples to at most TL_WHY_BATCH windows, and gives each wait to its zone. */
void tl_why_profile(tl_why_study *study, tl_why_window *windows, size_t count,
                    const tl_map *steady);

/* ---- Comparing ---- */

/* One thread in one slow frame. */
typedef struct {
    tl_why_slow *slow;
    uint32_t worker; /* 0 for the frame's own thread */
    bool has_rival;  /* another thread also finished work, of another kind, during the wait */
} tl_why_case;

typedef struct {
    tl_why_window *window;
    const tl_keyed *typical; /* tl_why_part */
    tl_why_cause *causes;    /* all that grew, the largest first */
    size_t count;
} tl_why_growth;

typedef void tl_why_judge(tl_why *why, const tl_why_case *which, const tl_why_growth *growth);

/* Calls `judge` for each. It changes their order. */
void tl_why_compare(tl_why_study *study, tl_why_case *cases, size_t count, tl_why_judge *judge);

/* Adds a cause in its place by size, unless it is too small to mention. */
bool tl_why_keep_cause(const tl_why *why, tl_why_slow *slow, const tl_why_cause *cause);

/* Replaces waits for other threads with what kept those. */
void tl_why_follow_workers(tl_why_study *study);

#endif
