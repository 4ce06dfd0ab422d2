/* Lock records into waits and holds, with who kept whom waiting.
 *
 * No step visits all of a lock's waiters. Each lock keeps a running sum of the time waited for it,
 * divided by the number of holders, and a hold is charged with what that sum gained while it
 * lasted. A wait is put down to the hold that overlapped it longest.
 *
 * A thread that obtains a lock ends the holds that rule that out, whether their releases turn out
 * to be late or missing. After a gap, a lock's holds are forgotten and its waits have no length. */
#ifndef TL_QUERY_LOCKS_FOLLOW_H
#define TL_QUERY_LOCKS_FOLLOW_H

#include "query/mistakes.h"

#define TL_LOCK_KINDS                                                                              \
    (TL_KIND(LOCK_CREATE) | TL_KIND(LOCK_NAME) | TL_KIND(LOCK_MARK) | TL_KIND(LOCK_DESTROY) |      \
     TL_KIND(LOCK_WAIT) | TL_KIND(LOCK_OBTAINED) | TL_KIND(LOCK_RELEASED) | TL_KIND(LOCK_FAILED))

/* One thread's hold or wait. */
typedef struct {
    uint64_t start_ns, duration_ns;
    uint32_t thread;
    uint32_t zone_site; /* as it began */
    uint32_t site;      /* its last mark, or else where it began */
    bool shared;
} tl_lock_turn;

typedef enum {
    TL_WAIT_OBTAINED,
    TL_WAIT_GAVE_UP,
    TL_WAIT_OPEN,    /* at the end of the trace, which its duration runs to */
    TL_WAIT_UNKNOWN, /* its end is not in the trace, and it has no duration */
} tl_wait_outcome;

typedef struct {
    tl_lock_turn turn;
    tl_lock_turn holder; /* its thread is 0 if none was seen */
    tl_wait_outcome outcome;
} tl_lock_wait;

/* With thread 0, a time in which threads waited and none held the lock: one was waking up. */
typedef struct {
    tl_lock_turn turn;
    uint64_t blocked_ns; /* others' waiting, summed. Holders at one time split it evenly */
    bool open;           /* at the end of the trace */
} tl_lock_hold;

typedef struct {
    uint64_t address;
    uint32_t process;
    uint32_t name, site; /* the name may change until the lock ends */
    void *note;          /* the visitor's; null at first */
} tl_lock;

/* Any function may be null. */
typedef struct {
    /* Each acquisition, nested ones too, and each failed try, at the replay's `now_ns`. */
    void (*tried)(void *context, tl_lock *lock, bool obtained, bool shared);
    void (*waited)(void *context, tl_lock *lock, const tl_lock_wait *wait);
    void (*held)(void *context, tl_lock *lock, const tl_lock_hold *hold); /* the outermost */
    void (*ended)(void *context, tl_lock *lock);                          /* always, and last */
    /* A wait or an outermost hold begins; a gap hides the end of a hold, which `held` never gets.
     */
    void (*began)(void *context, tl_lock *lock, const tl_lock_turn *turn, bool is_wait);
    void (*forgot)(void *context, tl_lock *lock, const tl_lock_turn *hold);
    void *context;
} tl_lock_visitor;

typedef struct {
    tl_replay *replay;
    tl_lock_visitor visitor;
    tl_keyed locks;        /* by process and address */
    tl_keyed holds, waits; /* by thread and address */
    tl_doubts releases;    /* the same: those that may still come for holds already ended */
} tl_locks;

void tl_locks_start(tl_locks *locks, tl_mistakes *mistakes, tl_lock_visitor visitor);
/* For records of TL_LOCK_KINDS. */
void tl_locks_take(tl_locks *locks, const tl_event *event);
/* Shows the visitor each hold and wait that is open now, as far as its lock's last record. */
void tl_locks_visit_open(tl_locks *locks);
/* Hands over what is still open, and frees `locks`. */
void tl_locks_finish(tl_locks *locks);

#endif
