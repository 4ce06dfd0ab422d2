#include "query/oncpu_follow.h"

typedef struct {
    tl_key key; /* the thread or fiber */
    tl_spell spell;
    bool has_spell;
    uint32_t partner;   /* a thread's fiber, or a fiber's thread; 0 for none */
    uint64_t paired_ns; /* when a record last said so */
} runner;

const char *tl_state_name(uint32_t state) {
    static const char *const names[TL_STATES] = {"unknown", "running", "preempted", "blocked",
                                                 "suspended"};
    return names[state];
}

tl_switches tl_switches_make(tl_replay *replay, tl_spell_visitor visitor) {
    return (tl_switches){replay, visitor, .runners = TL_KEYED(runner)};
}

/* Null unless the file defines it as of this kind. It ends the life of other runners' pointers. */
static runner *runner_of(tl_switches *self, uint64_t id, tl_track_kind kind) {
    runner *found = tl_keyed_find(&self->runners, kind, id);
    if (found)
        return found;
    const tl_member *member =
        id <= UINT32_MAX ? tl_roster_find(&self->replay->trace->threads, (uint32_t)id) : NULL;
    if (!member || member->kind != kind)
        return NULL;
    found = tl_keyed_put(&self->runners, kind, id);
    if (found)
        found->spell = (tl_spell){
            .process = member->process, .thread = member->id, .is_fiber = kind == TL_TRACK_FIBER};
    self->replay->failed |= !found;
    return found;
}

static void end_spell(tl_switches *self, runner *who, uint64_t time_ns) {
    tl_spell *spell = &who->spell;
    if (!who->has_spell)
        return;
    who->has_spell = false;
    spell->end_ns = tl_max(time_ns, spell->start_ns);
    if (self->replay->damage_ns > spell->start_ns ||
        (spell->is_fiber && tl_replay_gap_since(self->replay, spell->process, 0, who->paired_ns)))
        spell->state = TL_STATE_UNKNOWN;
    self->visitor.ended(self->visitor.context, spell);
}

static void begin_spell(tl_switches *self, runner *who, uint64_t time_ns, uint32_t state,
                        uint32_t cpu) {
    tl_spell *spell = &who->spell;
    end_spell(self, who, time_ns);
    spell->start_ns = spell->end_ns = tl_max(time_ns, spell->end_ns);
    spell->state = state;
    spell->cpu = cpu;
    who->has_spell = true;
    if (self->visitor.began)
        self->visitor.began(self->visitor.context, spell);
}

/* Puts the thread's fiber, if it has one, in the thread's state. `thread` is a copy. */
static void pass_on(tl_switches *self, runner thread, uint64_t time_ns, bool enters) {
    runner *fiber = thread.partner && self->has_switches
                        ? runner_of(self, thread.partner, TL_TRACK_FIBER)
                        : NULL;
    if (!fiber || (!enters && fiber->partner && fiber->partner != thread.spell.thread))
        return;
    begin_spell(self, fiber, time_ns, thread.has_spell ? thread.spell.state : TL_STATE_UNKNOWN,
                thread.spell.cpu);
    fiber->partner = thread.spell.thread;
    fiber->paired_ns = thread.paired_ns;
}

static void take_switch(tl_switches *self, const tl_record *record) {
    runner *thread = runner_of(self, record->value, TL_TRACK_THREAD);
    uint32_t state = TL_SWITCH_STATE(record->extra);
    if (!thread)
        return;
    self->has_switches = true;
    self->last_ns = tl_max(self->last_ns, record->time_ns);
    if (state == TL_STATE_ENDED)
        end_spell(self, thread, record->time_ns);
    else
        begin_spell(self, thread, record->time_ns,
                    state < TL_STATE_ENDED ? state : TL_STATE_UNKNOWN,
                    TL_SWITCH_CPU(record->extra));
    runner copy = *thread;
    if (state == TL_STATE_ENDED)
        tl_keyed_remove(&self->runners, thread);
    pass_on(self, copy, record->time_ns, false);
}

static void take_fiber(tl_switches *self, const tl_event *event) {
    uint64_t time_ns = event->record.time_ns;
    runner *thread = runner_of(self, event->thread, TL_TRACK_THREAD);
    if (!thread)
        return;
    /* At one time, another thread's taking the fiber may come before this one's leaving it. */
    runner *left = tl_keyed_find(&self->runners, TL_TRACK_FIBER, thread->partner);
    if (left && left->partner == event->thread) {
        begin_spell(self, left, time_ns, TL_STATE_SUSPENDED, thread->spell.cpu);
        left->partner = 0;
        left->paired_ns = time_ns;
    }
    thread->partner = (uint32_t)event->record.value;
    thread->paired_ns = time_ns;
    pass_on(self, *thread, time_ns, true);
}

void tl_switches_take(tl_switches *switches, const tl_event *event) {
    if (event->record.kind == TL_RECORD_SWITCH) {
        take_switch(switches, &event->record);
    } else if (event->record.kind == TL_RECORD_FIBER) {
        take_fiber(switches, event);
    } else if (switches->has_switches) {
        for (runner *who = NULL; (who = tl_keyed_next(&switches->runners, who));)
            if (who->spell.process == event->process)
                end_spell(switches, who, event->record.time_ns);
    }
}

void tl_switches_finish(tl_switches *switches) {
    const tl_replay *replay = switches->replay;
    const tl_trace *trace = replay->trace;
    /* A file that is cut short may have later zones than switches. */
    uint64_t end_ns = trace->end_block && !replay->failed && !tl_trace_is_cancelled(trace)
                          ? tl_min(trace->last_ns, replay->until_ns)
                      : replay->stopped && replay->until_ns < trace->last_ns ? replay->until_ns
                                                                             : switches->last_ns;
    for (runner *who = NULL; (who = tl_keyed_next(&switches->runners, who));)
        end_spell(switches, who, end_ns);
    tl_keyed_free(&switches->runners);
}
