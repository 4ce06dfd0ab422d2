/* What each thread and fiber is doing, as a replay passes its context switches.
 *
 * A fiber is in the state of the thread that runs it, and suspended while none does. Nothing is
 * guessed: a spell that damage touches is unknown, and so is a fiber's that any gap does. */
#ifndef TL_QUERY_ONCPU_FOLLOW_H
#define TL_QUERY_ONCPU_FOLLOW_H

#include "query/replay.h"

#define TL_SWITCH_KINDS (TL_KIND(SWITCH) | TL_KIND(FIBER) | TL_KIND(EXITED) | TL_KIND(STOPPED))

/* No spell is of TL_STATE_ENDED, so a fiber's own state takes its number. */
enum { TL_STATE_SUSPENDED = TL_STATE_ENDED, TL_STATES };

/* A stretch in one state. Times are on the file's clock. */
typedef struct {
    uint64_t start_ns, end_ns;
    uint32_t process, thread;
    uint32_t state; /* tl_thread_state, or TL_STATE_SUSPENDED */
    uint32_t cpu;   /* that it runs on, or has left */
    bool is_fiber;
} tl_spell;

/* Each thread's spells come in order. One that has begun may yet end as unknown. */
typedef struct {
    void (*began)(void *context, const tl_spell *spell); /* may be null */
    void (*ended)(void *context, const tl_spell *spell);
    void *context;
} tl_spell_visitor;

typedef struct {
    tl_replay *replay; /* it has `failed` when memory runs out */
    tl_spell_visitor visitor;
    tl_keyed runners;
    uint64_t last_ns; /* of the latest switch */
    bool has_switches;
} tl_switches;

tl_switches tl_switches_make(tl_replay *replay, tl_spell_visitor visitor);
/* For the records of TL_SWITCH_KINDS. */
void tl_switches_take(tl_switches *switches, const tl_event *event);
/* After the replay: ends every spell where the trace stops vouching for it, and frees all. */
void tl_switches_finish(tl_switches *switches);

/* "running", and so on. */
const char *tl_state_name(uint32_t state);

#endif
