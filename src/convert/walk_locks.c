/* A thread does nothing else while it waits, so a wait nests among its zones. A hold need not, and
 * is a span; viewers put those of one name, and so of one lock, together. */
#include "convert/walk_pairs.h"

#include "base/text.h"
#include "query/locks_follow.h"

#include <inttypes.h>

typedef struct {
    tl_walk *walk;
    tl_replay replay;
    tl_locks locks;
} exporter;

/* It lies in the scratch buffer. */
static tl_text label_of(exporter *self, const char *verb, const tl_lock *lock) {
    tl_buffer *label = &self->walk->scratch;
    tl_text name = tl_replay_name(&self->replay, lock->name);
    label->size = 0;
    tl_buffer_add_string(label, verb);
    tl_buffer_add(label, name.data, name.size);
    if (!name.size)
        tl_text_format(label, "0x%" PRIx64, lock->address);
    return tl_buffer_text(label);
}

static void add_turn(exporter *self, const tl_lock *lock, const tl_lock_turn *turn) {
    tl_site site = tl_replay_site(&self->replay, turn->site);
    tl_walk_hex(self->walk, "address", lock->address);
    if (turn->shared)
        tl_walk_flag(self->walk, "shared", true);
    tl_walk_number(self->walk, "line", site.line);
    tl_walk_text(self->walk, "file", site.file);
}

static void add_holder(exporter *self, const tl_lock_turn *hold) {
    const tl_trace *trace = self->replay.trace;
    const tl_member *thread = tl_roster_find(&trace->threads, hold->thread);
    if (thread)
        tl_walk_text(self->walk, "holder", tl_trace_name(trace, thread));
    tl_text zone = tl_replay_site(&self->replay, hold->zone_site).name;
    if (zone.size)
        tl_walk_text(self->walk, "holder_zone", zone);
}

static void add_wait(void *context, tl_lock *lock, const tl_lock_wait *wait) {
    static const char *const outcomes[] = {[TL_WAIT_GAVE_UP] = "gave_up",
                                           [TL_WAIT_OPEN] = "unfinished",
                                           [TL_WAIT_UNKNOWN] = "end_lost"};
    exporter *self = context;
    tl_walk *walk = self->walk;
    tl_walk_open_slice(walk, "lock", label_of(self, "wait: ", lock),
                       tl_walk_row(walk, wait->turn.thread), wait->turn.start_ns,
                       wait->turn.duration_ns);
    add_turn(self, lock, &wait->turn);
    add_holder(self, &wait->holder);
    if (wait->outcome != TL_WAIT_OBTAINED)
        tl_walk_flag(walk, outcomes[wait->outcome], true);
    tl_walk_close(walk);
}

static void add_hold(void *context, tl_lock *lock, const tl_lock_hold *hold) {
    exporter *self = context;
    tl_walk *walk = self->walk;
    const tl_lock_turn *turn = &hold->turn;
    if (turn->thread == TL_NO_THREAD)
        return;
    tl_walk_open_span(walk, "lock", label_of(self, "hold: ", lock), tl_walk_row(walk, turn->thread),
                      turn->start_ns, turn->start_ns + turn->duration_ns);
    add_turn(self, lock, turn);
    add_holder(self, turn);
    if (hold->open)
        tl_walk_flag(walk, "unfinished", true);
    tl_walk_close(walk);
}

static void take_event(void *context, const tl_event *event) {
    exporter *self = context;
    self->replay.stopped = tl_walk_is_stopped(self->walk);
    tl_locks_take(&self->locks, event);
}

void tl_walk_add_locks(tl_walk *walk) {
    exporter self = {.walk = walk};
    tl_replay_start(&self.replay, walk->trace, TL_LOCK_KINDS);
    self.replay.with_zones = true;
    self.replay.expendable_names = TL_KIND(LONE_ZONE); /* which stands for every zone */
    tl_mistakes mistakes = tl_mistakes_make(&self.replay);
    tl_locks_start(&self.locks, &mistakes,
                   (tl_lock_visitor){.waited = add_wait, .held = add_hold, .context = &self});
    walk->failed |= !tl_replay_run(&self.replay, take_event, &self);
    tl_locks_finish(&self.locks);
    tl_mistakes_free(&mistakes);
    tl_replay_free(&self.replay);
}
