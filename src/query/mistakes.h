/* Mistakes that show only once all threads' records are in order, and so are found by the reports
 * and not by the drain.
 *
 * Many cannot be told at once from a record that is merely late: a thread frees a block, another is
 * given its address and says so, and only then does the first report the free. So they start as
 * doubts. A doubt that no record settles within its window becomes a mistake. */
#ifndef TL_QUERY_MISTAKES_H
#define TL_QUERY_MISTAKES_H

#include "query/filter.h"
#include "query/keyed.h"
#include "query/replay.h"

/* Symbol, name in reports, explanation. */
#define TL_MISTAKES(X)                                                                             \
    X(UNKNOWN_FREE, "unknown_free", "an address was freed that was not allocated in that pool")    \
    X(DOUBLE_ALLOC, "double_alloc", "an address was allocated again with no free between")         \
    X(UNHELD_UNLOCK, "unheld_unlock", "a lock was released that nobody held")                      \
    X(MISSING_UNLOCK, "missing_unlock", "a hold had no release, yet another thread got the lock")  \
    X(DOUBLE_WAIT, "double_wait", "a wait for a lock began before the thread's last one ended")    \
    X(DESTROYED_IN_USE, "destroyed_in_use", "a lock was destroyed while held or waited for")       \
    X(UNKNOWN_FLOW, "unknown_flow", "a step or an end had the id of no flow under way")            \
    X(DOUBLE_FLOW, "double_flow", "a flow began with the id of one still under way")               \
    X(UNKNOWN_ASYNC, "unknown_async", "an end had the id of no open async zone")                   \
    X(DOUBLE_ASYNC, "double_async", "an async zone began with the id of one still open")           \
    X(UNFINISHED_ASYNC, "unfinished_async", "an async zone began and never ended")                 \
    X(UNKNOWN_FRAME, "unknown_frame", "a frame ended that had not begun")                          \
    X(DOUBLE_FRAME, "double_frame", "a frame began while another of its set was open")             \
    X(REUSED_GPU_QUERY, "reused_gpu_query", "a query was used again before its timestamp came")    \
    X(UNKNOWN_GPU_QUERY, "unknown_gpu_query", "a timestamp was for no query that awaited one")     \
    X(UNMATCHED_GPU_END, "unmatched_gpu_end", "a GPU zone ended, and its stream had none open")    \
    X(MISSING_GPU_TIMESTAMP, "missing_gpu_timestamp", "a GPU zone's timestamp never came")         \
    X(UNFINISHED_GPU_ZONE, "unfinished_gpu_zone", "a GPU zone began and never ended")              \
    X(BAD_GPU_TIMES, "bad_gpu_times", "a GPU zone's timestamps were reversed or far apart")        \
    X(UNKNOWN_GPU_CONTEXT, "unknown_gpu_context", "a GPU context was destroyed, or never made")

#define TL_AS_MISTAKE(symbol, name, why) TL_MISTAKE_##symbol,
typedef enum { TL_NO_MISTAKE, TL_MISTAKES(TL_AS_MISTAKE) } tl_mistake;

/* How late a free or a release may be reported: its thread can be descheduled in between. */
#define TL_LATE_NS TL_SECOND
/* How far an event may seem to precede its cause on another thread: most timer reads are unfenced.
 */
#define TL_SKEW_NS TL_MICROSECOND

#define TL_ANY_THREAD UINT32_MAX /* no file has this id */

/* A mistake, and where it was made. */
typedef struct {
    tl_mistake mistake;
    uint32_t process, site;
    uint32_t thread; /* may be TL_ANY_THREAD */
    uint32_t stack;  /* the replay's; 0 if there is none */
    uint64_t time_ns;
} tl_blame;

static inline tl_blame tl_blame_on(const tl_event *event, tl_mistake mistake) {
    return (tl_blame){mistake,       event->process,      event->record.site,
                      event->thread, event->record.stack, event->record.time_ns};
}

typedef struct {
    tl_replay *replay;
    tl_map counts; /* by mistake << 32 | the replay's site */
    uint64_t total;
    const tl_filter *range; /* if not null, only those of its times and processes count */
    void (*found)(void *context, tl_blame blame); /* if not null, is told of each as well */
    void *context;
} tl_mistakes;

static inline tl_mistakes tl_mistakes_make(tl_replay *replay) {
    return (tl_mistakes){replay, .counts = tl_map_make(&tl_heap)};
}

static inline void tl_mistakes_free(tl_mistakes *mistakes) {
    tl_map_free(&mistakes->counts);
}

/* Counts one, unless a gap of its process that began by its time could explain it. */
void tl_mistakes_add(tl_mistakes *mistakes, tl_blame blame);

typedef struct {
    tl_mistakes *mistakes;
    uint64_t window_ns;
    tl_buffer queue;      /* oldest first. Doubts are numbered from 1, in that order */
    uint64_t base, first; /* the numbers of the queue's first, and of the first not yet expired */
    tl_keyed newest;      /* by scope and id */
} tl_doubts;

tl_doubts tl_doubts_make(tl_mistakes *mistakes, uint64_t window_ns);

/* Raises one about an address or id, now, whatever the blame's time. With TL_NO_MISTAKE it only
 * leaves room for a late record. */
void tl_doubts_raise(tl_doubts *doubts, uint32_t scope, uint64_t id, tl_blame blame);

/* Takes back the newest about it that `fits`, and puts it in `found`. False if there is none. */
typedef bool tl_doubt_test(const void *context, const tl_blame *blame);
bool tl_doubts_take(tl_doubts *doubts, uint32_t scope, uint64_t id, tl_doubt_test *fits,
                    const void *context, tl_blame *found);

/* Takes back the newest about it that `thread` did not raise. Returns the thread that did, or
 * TL_NO_THREAD if there is none. */
uint32_t tl_doubts_settle(tl_doubts *doubts, uint32_t scope, uint64_t id, uint32_t thread);

/* The rest become mistakes, unless the replay stopped early. Frees `doubts`. */
void tl_doubts_finish(tl_doubts *doubts);

#endif
