#include "query/locks_follow.h"

#include <stdlib.h>

typedef struct party {
    struct party *previous, *next;
    tl_lock_turn turn;
    uint64_t depth;    /* of a hold */
    uint64_t share_ns; /* the lock's, as the hold began */
    bool marked;
    bool is_untried; /* of a wait: the lock may have been free */
} party;

/* Oldest first. */
typedef struct {
    party *first, *last;
    size_t count;
} party_list;

typedef struct {
    tl_lock lock;
    party_list holders, waiters;
    uint64_t last_ns; /* of its last record, up to which the sums go */
    uint64_t share_ns, undivided_ns;
    uint64_t freed_ns[2]; /* when the last hold ended that kept out a writer, and a reader */
    /* tl_lock_turn: the holds that ended while threads waited, less each that a later one
     * outlasted. So they end ever later and are ever shorter. With no waiters, only the last hold.
     */
    tl_buffer past;
    uint32_t last_site;
    bool is_declared;
    bool listed; /* only declared, by a late start, which may repeat a declaration */
} lock_state;

typedef struct {
    tl_key key;
    void *pointer;
} entry;

void tl_locks_start(tl_locks *locks, tl_mistakes *mistakes, tl_lock_visitor visitor) {
    *locks = (tl_locks){mistakes->replay, visitor,         TL_KEYED(entry),
                        TL_KEYED(entry),  TL_KEYED(entry), tl_doubts_make(mistakes, TL_LATE_NS)};
}

static void *find(const tl_keyed *table, uint32_t scope, uint64_t address) {
    const entry *found = tl_keyed_find(table, scope, address);
    return found ? found->pointer : NULL;
}

/* Zeroed memory under a key that is not in use. */
static void *add(tl_locks *self, tl_keyed *table, uint32_t scope, uint64_t address, size_t size) {
    void *memory = calloc(1, size);
    entry *added = memory ? tl_keyed_put(table, scope, address) : NULL;
    if (added)
        return added->pointer = memory;
    self->replay->failed = true;
    free(memory);
    return NULL;
}

static party *join(tl_locks *self, tl_keyed *table, party_list *list, const tl_event *event) {
    const tl_record *record = &event->record;
    party *added = add(self, table, event->thread, record->value, sizeof *added);
    if (!added)
        return NULL;
    added->turn = (tl_lock_turn){
        record->time_ns, 0, event->thread, record->zone_site, record->site, record->extra & 1};
    added->is_untried = record->extra & TL_LOCK_UNTRIED;
    added->previous = list->last;
    *(list->last ? &list->last->next : &list->first) = added;
    list->last = added;
    list->count++;
    return added;
}

static void leave(tl_keyed *table, party_list *list, uint64_t address, party *gone) {
    if (gone == list->first)
        list->first = gone->next;
    else
        gone->previous->next = gone->next;
    *(gone->next ? &gone->next->previous : &list->last) = gone->previous;
    list->count--;
    tl_keyed_remove(table, tl_keyed_find(table, gone->turn.thread, address));
    free(gone);
}

/* ---- Holds and waits ---- */

static tl_lock_turn so_far(const lock_state *state, const party *member) {
    tl_lock_turn turn = member->turn;
    turn.duration_ns = state->last_ns - turn.start_ns;
    return turn;
}

static uint64_t end_of(const tl_lock_turn *turn) {
    return turn->start_ns + turn->duration_ns;
}

static void end_hold(tl_locks *self, lock_state *state, party *holder, bool open) {
    tl_lock_hold hold = {so_far(state, holder), state->share_ns - holder->share_ns, open};
    if (self->visitor.held)
        self->visitor.held(self->visitor.context, &state->lock, &hold);
    leave(&self->holds, &state->holders, state->lock.address, holder);
    state->freed_ns[false] = state->last_ns;
    if (!hold.turn.shared)
        state->freed_ns[true] = state->last_ns;

    tl_buffer *past = &state->past;
    size_t count = state->waiters.count ? TL_LENGTH(tl_lock_turn, past) : 0;
    while (count && TL_ITEMS(tl_lock_turn, past)[count - 1].duration_ns <= hold.turn.duration_ns)
        count--;
    past->size = count * sizeof hold.turn;
    tl_buffer_add(past, &hold.turn, sizeof hold.turn);
    self->replay->failed |= past->failed;
}

static uint64_t overlap(const tl_lock_turn *hold, const tl_lock_turn *wait) {
    return end_of(hold) - tl_min(end_of(hold), tl_max(hold->start_ns, wait->start_ns));
}

static void consider(tl_lock_wait *wait, tl_lock_turn hold) {
    if (hold.thread != wait->turn.thread &&
        (!wait->holder.thread || overlap(&hold, &wait->turn) > overlap(&wait->holder, &wait->turn)))
        wait->holder = hold;
}

static void find_holder(const lock_state *state, tl_lock_wait *wait) {
    const party *oldest = state->holders.first;
    if (oldest && oldest->turn.thread == wait->turn.thread && oldest->next)
        oldest = oldest->next;
    if (oldest && wait->outcome == TL_WAIT_OPEN) { /* even if it is waiting for itself */
        wait->holder = so_far(state, oldest);
        return;
    }
    /* The first to end within the wait is the longest, but may have begun before it; the next did
     * not. If none ended within it, a release was stamped just before the try that failed. */
    const tl_lock_turn *past = TL_ITEMS(tl_lock_turn, &state->past);
    size_t count = TL_LENGTH(tl_lock_turn, &state->past), low = 0;
    for (size_t high = count ? count - 1 : 0; low < high;) {
        size_t middle = (low + high) / 2;
        if (end_of(&past[middle]) > wait->turn.start_ns)
            high = middle;
        else
            low = middle + 1;
    }
    for (size_t i = low; i < count && i < low + 2; i++)
        consider(wait, past[i]);
    if (oldest)
        consider(wait, so_far(state, oldest));
}

static bool some_are_absent(const tl_locks *self, const lock_state *state, uint64_t since_ns) {
    return self->replay->gap_ns > since_ns &&
           tl_replay_gaps(self->replay, state->lock.process)->absent_ns > since_ns;
}

static void end_wait(tl_locks *self, lock_state *state, party *waiter, tl_wait_outcome outcome) {
    if (self->visitor.waited) {
        tl_lock_wait wait = {waiter->turn, .outcome = outcome};
        if (outcome != TL_WAIT_UNKNOWN) {
            wait.turn = so_far(state, waiter);
            find_holder(state, &wait);
        }
        if (some_are_absent(self, state, wait.turn.start_ns) && !overlap(&wait.holder, &wait.turn))
            wait.holder = (tl_lock_turn){0}; /* it was more likely one of those */
        self->visitor.waited(self->visitor.context, &state->lock, &wait);
    }
    leave(&self->waits, &state->waiters, state->lock.address, waiter);
}

static void end_waits(tl_locks *self, lock_state *state, tl_wait_outcome outcome) {
    while (state->waiters.first)
        end_wait(self, state, state->waiters.first, outcome);
}

static void forget_hold(tl_locks *self, lock_state *state, party *holder) {
    if (self->visitor.forgot)
        self->visitor.forgot(self->visitor.context, &state->lock, &holder->turn);
    leave(&self->holds, &state->holders, state->lock.address, holder);
}

static void forget(tl_locks *self, lock_state *state) {
    end_waits(self, state, TL_WAIT_UNKNOWN);
    while (state->holders.first)
        forget_hold(self, state, state->holders.first);
    state->past.size = 0;
}

/* Of the whole process. */
static bool has_gap(const tl_locks *self, const lock_state *state, uint32_t site) {
    return tl_replay_thread_gap_since(self->replay, state->lock.process, TL_NO_THREAD, site,
                                      state->last_ns);
}

/* The absence of some threads leaves the holds and waits of the others as they were. */
static void forget_absent(tl_locks *self, lock_state *state) {
    for (party *at = state->waiters.first, *next; at; at = next) {
        next = at->next;
        if (tl_replay_thread_gap_since(self->replay, state->lock.process, at->turn.thread,
                                       state->last_site, state->last_ns))
            end_wait(self, state, at, TL_WAIT_UNKNOWN);
    }
    for (party *at = state->holders.first, *next; at; at = next) {
        next = at->next;
        if (tl_replay_thread_gap_since(self->replay, state->lock.process, at->turn.thread,
                                       state->last_site, state->last_ns))
            forget_hold(self, state, at);
    }
}

/* Brings the sums up to `now_ns`. `site` is that of the record then. */
static void catch_up(tl_locks *self, lock_state *state, uint64_t now_ns, uint32_t site) {
    bool some_absent = some_are_absent(self, state, state->last_ns);
    if (has_gap(self, state, state->last_site) || has_gap(self, state, site))
        forget(self, state);
    else if (some_absent)
        forget_absent(self, state);
    uint64_t passed_ns = now_ns - state->last_ns, waited_ns = passed_ns * state->waiters.count;
    if (waited_ns && state->holders.count) {
        waited_ns += state->undivided_ns;
        state->share_ns += waited_ns / state->holders.count;
        state->undivided_ns = waited_ns % state->holders.count;
    } else if (waited_ns && self->visitor.held && !some_absent) {
        tl_lock_hold nobody = {{state->last_ns, .duration_ns = passed_ns}, waited_ns, false};
        self->visitor.held(self->visitor.context, &state->lock, &nobody);
    }
    state->last_ns = now_ns;
    state->last_site = site;
}

/* Ends the oldest hold without its release, which may yet come. */
static void displace(tl_locks *self, lock_state *state, tl_mistake mistake, uint32_t site) {
    party *holder = state->holders.first;
    for (uint64_t i = 0; i < holder->depth; i++)
        tl_doubts_raise(&self->releases, holder->turn.thread, state->lock.address,
                        (tl_blame){i ? TL_NO_MISTAKE : mistake, state->lock.process, site,
                                   .thread = TL_ANY_THREAD});
    end_hold(self, state, holder, false);
}

/* ---- Records ---- */

static void blame(tl_locks *self, const tl_event *event, tl_mistake mistake) {
    tl_mistakes_add(self->releases.mistakes, tl_blame_on(event, mistake));
}

static void note_try(tl_locks *self, lock_state *state, const tl_event *event, bool obtained) {
    if (self->visitor.tried)
        self->visitor.tried(self->visitor.context, &state->lock, obtained, event->record.extra & 1);
}

static void note_beginning(tl_locks *self, lock_state *state, const party *member, bool is_wait) {
    if (member && self->visitor.began)
        self->visitor.began(self->visitor.context, &state->lock, &member->turn, is_wait);
}

static void obtain(tl_locks *self, lock_state *state, const tl_event *event) {
    party *holder = find(&self->holds, event->thread, event->record.value);
    party *waiter = find(&self->waits, event->thread, event->record.value);
    bool shared = event->record.extra & 1;
    while (!holder && state->holders.first && !(shared && state->holders.first->turn.shared))
        displace(self, state, TL_MISTAKE_MISSING_UNLOCK, state->holders.first->turn.site);
    uint32_t site = waiter && waiter->marked ? waiter->turn.site : event->record.site;
    if (waiter)
        end_wait(self, state, waiter, TL_WAIT_OBTAINED);
    note_try(self, state, event, true);
    if (!holder && (holder = join(self, &self->holds, &state->holders, event))) {
        holder->share_ns = state->share_ns;
        holder->turn.site = site;
        note_beginning(self, state, holder, false);
    }
    if (holder)
        holder->depth++;
}

/* `state` is null for a lock that is not known. */
static void release(tl_locks *self, lock_state *state, const tl_event *event) {
    const tl_record *record = &event->record;
    party *holder = find(&self->holds, event->thread, record->value);
    if (!holder && tl_doubts_settle(&self->releases, event->thread, record->value, event->thread))
        return;
    /* Semaphores and spin locks may be released by another thread. But after a gap there may be
     * sharers that were never seen, and this is more likely one of those. */
    if (!holder && state && state->holders.first &&
        !(state->holders.first->turn.shared && tl_replay_excuses(self->replay, event)))
        holder = state->holders.first;
    if (!holder || !state)
        blame(self, event, TL_MISTAKE_UNHELD_UNLOCK);
    else if (!--holder->depth)
        end_hold(self, state, holder, false);
}

static void free_lock(tl_locks *self, lock_state *state) {
    if (self->visitor.ended)
        self->visitor.ended(self->visitor.context, &state->lock);
    tl_buffer_free(&state->past);
    free(state);
}

/* A new lock at the address says nothing of how the old one went, so only DESTROY can be wrong. */
static void destroy(tl_locks *self, lock_state *state, const tl_event *event) {
    const tl_record *record = &event->record;
    tl_mistake mistake =
        record->kind == TL_RECORD_LOCK_DESTROY ? TL_MISTAKE_DESTROYED_IN_USE : TL_NO_MISTAKE;
    if (state->waiters.count || find(&self->holds, event->thread, record->value)) {
        blame(self, event, mistake);
        mistake = TL_NO_MISTAKE;
    }
    end_waits(self, state, TL_WAIT_UNKNOWN);
    while (state->holders.first)
        displace(self, state, mistake, record->site);
    tl_keyed_remove(&self->locks, tl_keyed_find(&self->locks, state->lock.process, record->value));
    free_lock(self, state);
}

static void mark(tl_locks *self, const tl_event *event) {
    party *marked = find(&self->waits, event->thread, event->record.value);
    if (marked || (marked = find(&self->holds, event->thread, event->record.value))) {
        marked->turn.site = event->record.site;
        marked->marked = true;
    }
}

static void use(tl_locks *self, lock_state *state, const tl_event *event) {
    const tl_record *record = &event->record;
    if (record->kind == TL_RECORD_LOCK_OBTAINED) {
        obtain(self, state, event);
        return;
    }
    party *waiter = find(&self->waits, event->thread, record->value);
    if (record->kind == TL_RECORD_LOCK_FAILED) {
        if (waiter)
            end_wait(self, state, waiter, TL_WAIT_GAVE_UP);
        else
            note_try(self, state, event, false);
        return;
    }
    if (waiter) {
        blame(self, event, TL_MISTAKE_DOUBLE_WAIT);
        end_wait(self, state, waiter, TL_WAIT_UNKNOWN);
    }
    note_beginning(self, state, join(self, &self->waits, &state->waiters, event), true);
}

/* A thread that did not try the lock reports a wait before every turn. That was none if no hold
 * stood in its way, unless it took so long that the holder must have gone unseen. A visitor that
 * has been told of its beginning needs its end. */
static void drop_needless_wait(tl_locks *self, lock_state *state, const tl_event *obtained) {
    enum { UNSEEN_HOLDER_NS = 100000 };
    party *waiter = find(&self->waits, obtained->thread, obtained->record.value);
    if (!waiter || !waiter->is_untried || self->visitor.began)
        return;
    const tl_lock_turn *wait = &waiter->turn;
    const party *holder = state->holders.first;
    bool is_free = !holder || (wait->shared && holder->turn.shared) ||
                   (holder->turn.thread == wait->thread && !holder->next);
    if (is_free && state->freed_ns[wait->shared] <= wait->start_ns &&
        obtained->record.time_ns - wait->start_ns < UNSEEN_HOLDER_NS)
        leave(&self->waits, &state->waiters, state->lock.address, waiter);
}

static lock_state *add_lock(tl_locks *self, const tl_event *event) {
    const tl_record *record = &event->record;
    lock_state *state = add(self, &self->locks, event->process, record->value, sizeof *state);
    if (state)
        *state = (lock_state){{record->value, event->process,
                               tl_replay_name_of(self->replay, record->site), record->site, NULL},
                              .last_ns = record->time_ns,
                              .past = tl_buffer_make(&tl_heap),
                              .last_site = record->site,
                              .listed = event->thread == TL_NO_THREAD};
    return state;
}

static void take(tl_locks *locks, const tl_event *event) {
    const tl_record *record = &event->record;
    uint32_t kind = record->kind;
    lock_state *state = find(&locks->locks, event->process, record->value);
    /* A lock that goes by the name of its events may have been destroyed and replaced in a gap. */
    bool is_another =
        state && !state->is_declared && kind >= TL_RECORD_LOCK_WAIT &&
        tl_replay_gap_since(locks->replay, state->lock.process, state->last_site, state->last_ns) &&
        tl_replay_name_of(locks->replay, record->site) != state->lock.name;
    if (state && kind == TL_RECORD_LOCK_OBTAINED)
        drop_needless_wait(locks, state, event);
    if (state)
        catch_up(locks, state, record->time_ns, record->site);
    if (state && (kind == TL_RECORD_LOCK_DESTROY || is_another ||
                  (kind == TL_RECORD_LOCK_CREATE && event->thread && !state->listed))) {
        destroy(locks, state, event);
        state = NULL;
    }
    if (kind == TL_RECORD_LOCK_RELEASED)
        release(locks, state, event);
    else if (kind == TL_RECORD_LOCK_MARK)
        mark(locks, event);
    else if (kind == TL_RECORD_LOCK_DESTROY || (!state && !(state = add_lock(locks, event))))
        return;
    else if (kind == TL_RECORD_LOCK_CREATE || kind == TL_RECORD_LOCK_NAME) {
        state->is_declared = true;
        state->lock.name = tl_replay_name_of(locks->replay, record->site);
        state->lock.site = kind == TL_RECORD_LOCK_CREATE ? record->site : state->lock.site;
    } else {
        use(locks, state, event);
    }
    if (state && event->thread)
        state->listed = false;
}

void tl_locks_take(tl_locks *locks, const tl_event *event) {
    /* A thread whose entry was in a damaged block has no process, and so no locks. */
    if (event->thread ? event->process != 0
                      : event->record.kind == TL_RECORD_LOCK_CREATE ||
                            event->record.kind == TL_RECORD_LOCK_NAME)
        take(locks, event);
}

void tl_locks_visit_open(tl_locks *locks) {
    const tl_lock_visitor *visitor = &locks->visitor;
    for (entry *at = NULL;
         (locks->holds.count || locks->waits.count) && (at = tl_keyed_next(&locks->locks, at));) {
        lock_state *state = at->pointer;
        if (tl_replay_gap_since(locks->replay, state->lock.process, state->last_site,
                                state->last_ns))
            continue;
        for (const party *holder = state->holders.first; holder; holder = holder->next)
            visitor->held(visitor->context, &state->lock,
                          &(tl_lock_hold){so_far(state, holder), .open = true});
        for (const party *waiter = state->waiters.first; waiter; waiter = waiter->next) {
            tl_lock_wait wait = {so_far(state, waiter), .outcome = TL_WAIT_OPEN};
            find_holder(state, &wait);
            visitor->waited(visitor->context, &state->lock, &wait);
        }
    }
}

void tl_locks_finish(tl_locks *locks) {
    const tl_replay *replay = locks->replay;
    for (entry *at = NULL; (at = tl_keyed_next(&locks->locks, at));) {
        lock_state *state = at->pointer;
        catch_up(locks, state,
                 tl_max(state->last_ns, tl_replay_end_of(replay, state->lock.process)),
                 state->last_site);
        end_waits(locks, state, replay->stopped ? TL_WAIT_UNKNOWN : TL_WAIT_OPEN);
        while (state->holders.first)
            end_hold(locks, state, state->holders.first, true);
        free_lock(locks, state);
    }
    tl_keyed_free(&locks->locks);
    tl_keyed_free(&locks->holds);
    tl_keyed_free(&locks->waits);
    tl_doubts_finish(&locks->releases);
}
