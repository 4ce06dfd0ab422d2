#include "query/flows_follow.h"

void tl_flows_start(tl_flows *flows, tl_mistakes *mistakes, bool async, tl_flow_visitor visitor) {
    *flows = (tl_flows){mistakes->replay,
                        async,
                        visitor,
                        TL_KEYED(tl_flow),
                        .crossing = tl_crossing_make(mistakes->replay),
                        .traders = TL_KEYED(tl_key)};
    flows->early_steps = flows->early_ends = flows->late_steps =
        tl_doubts_make(mistakes, TL_SKEW_NS);
}

/* ---- Mistakes ---- */

/* What a process that trades flows lacks may have been lost in another. */
static bool may_be_lost_elsewhere(const tl_flows *self, uint32_t process) {
    return self->replay->gap_ns && tl_keyed_find(&self->traders, process, 0);
}

/* A begin in a channel often has a plain end, and either may be off without the other. So this, for
 * a begin that lacks its end, and blame_stray allow for that. */
static void blame_begin(tl_flows *self, tl_blame blame) {
    blame.thread = TL_ANY_THREAD;
    if (!tl_replay_gaps(self->replay, blame.process)->default_channel_off &&
        !may_be_lost_elsewhere(self, blame.process))
        tl_mistakes_add(self->early_ends.mistakes, blame);
}

/* Tells of a step or an end that has no flow, and returns whose mistake that is, if anyone's. */
static tl_blame blame_stray(tl_flows *self, uint64_t id, const tl_flow_point *point) {
    const tl_replay *replay = self->replay;
    if (self->visitor.strayed)
        self->visitor.strayed(self->visitor.context, id, point);
    bool is_excused = (tl_replay_gaps(replay, point->process)->some_channel_off &&
                       !tl_replay_site(replay, point->site).channel.size) ||
                      tl_replay_excuses_by(replay, point->process, point->site, point->time_ns) ||
                      may_be_lost_elsewhere(self, point->process);
    return (tl_blame){is_excused    ? TL_NO_MISTAKE
                      : self->async ? TL_MISTAKE_UNKNOWN_ASYNC
                                    : TL_MISTAKE_UNKNOWN_FLOW,
                      point->process, point->site, point->thread, .time_ns = point->time_ns};
}

/* ---- Records that seem to come before their cause ---- */

/* How far one process's event may seem to precede its cause in another, or in itself. */
static uint64_t tolerance(const tl_flows *self, uint32_t one, uint32_t other) {
    return TL_SKEW_NS +
           tl_min(tl_processes_uncertainty(&self->crossing.processes, one, other), TL_LATE_NS);
}

typedef struct {
    const tl_flows *flows;
    const tl_event *event;
    bool is_own; /* it must be of the event's process; otherwise of another */
    bool
        must_be_wrong; /* after a gap, a stray is more likely the end of an earlier use of the id */
} search;

static bool is_near(const void *context, const tl_blame *blame) {
    const search *self = context;
    const tl_event *event = self->event;
    return blame->thread != event->thread && self->is_own == (blame->process == event->process) &&
           (!self->must_be_wrong || blame->mistake != TL_NO_MISTAKE) &&
           event->record.time_ns - blame->time_ns <=
               tolerance(self->flows, blame->process, event->process);
}

static bool take_doubt(tl_doubts *doubts, search sought, tl_blame *found) {
    return (sought.is_own || sought.flows->may_cross) &&
           tl_doubts_take(doubts, 0, sought.event->record.value, is_near, &sought, found);
}

/* A step or an end that came just before this begin, as if it came with it. */
static bool take_early(tl_flows *self, const tl_event *begin, bool is_end, tl_flow_point *point) {
    tl_doubts *doubts = is_end ? &self->early_ends : &self->early_steps;
    tl_blame found;
    if (!take_doubt(doubts, (search){self, begin, true, true}, &found) &&
        !take_doubt(doubts, (search){self, begin, false, false}, &found))
        return false;
    *point = (tl_flow_point){begin->record.time_ns, found.process, found.thread, found.site,
                             .is_end = is_end};
    return true;
}

/* ---- One flow ---- */

static void close_flow(tl_flows *self, tl_flow *flow, tl_flow_fate fate) {
    if (self->visitor.ended)
        self->visitor.ended(self->visitor.context, flow, fate);
    if (self->may_cross)
        tl_crossing_remove(&self->crossing, flow->key);
    tl_keyed_remove(&self->live, flow);
}

static void move(tl_flows *self, tl_flow *flow, const tl_flow_point *to) {
    if (self->visitor.moves)
        self->visitor.moves(self->visitor.context, flow, to);
    if (to->process != flow->last_process) {
        flow->has_left = true;
        tl_crossing_note_step(&self->crossing, flow->key, to->process);
        self->replay->failed |= !tl_keyed_put(&self->traders, to->process, 0) ||
                                !tl_keyed_put(&self->traders, flow->last_process, 0);
    }
    flow->hops += to->thread != flow->last_thread;
    flow->steps += !to->is_end;
    flow->last_ns = to->time_ns;
    flow->last_process = to->process;
    flow->last_thread = to->thread;
    flow->last_zone_site = to->zone_site;
    flow->is_stale = to->is_stale;
    if (to->is_end)
        close_flow(self, flow, flow->is_stale ? TL_FLOW_ACROSS_GAP : TL_FLOW_FINISHED);
}

static bool has_gap_in(const tl_flows *self, const tl_flow *flow, uint32_t process) {
    return tl_replay_gap_since(self->replay, process, flow->site, flow->start_ns);
}

/* For a step or an end at the replay's `now_ns`. */
static void advance(tl_flows *self, tl_flow *flow, tl_flow_point to) {
    to.is_stale = flow->is_stale || has_gap_in(self, flow, flow->key.scope) ||
                  has_gap_in(self, flow, flow->last_process) || has_gap_in(self, flow, to.process);
    if (to.is_end && !self->async)
        tl_doubts_raise(&self->late_steps, 0, flow->key.id,
                        (tl_blame){.process = to.process, .thread = to.thread});
    if (to.is_end && to.process != flow->key.scope)
        tl_crossing_claim(&self->crossing, flow->key, &to);
    else
        move(self, flow, &to);
}

static void grant(tl_flows *self, tl_flow_claim claim) {
    tl_flow *flow = tl_keyed_find(&self->live, claim.flow.scope, claim.flow.id);
    if (flow)
        move(self, flow, &claim.end);
}

void tl_flows_catch_up(tl_flows *flows, uint64_t now_ns) {
    for (tl_flow_claim due; tl_crossing_next_due(&flows->crossing, now_ns, &due);)
        grant(flows, due);
}

/* ---- Records ---- */

/* The process has just claimed another's flow, and now begins one of that id. Either it answers, or
 * it is a sibling that uses the same ids. True if that end belongs to this very begin. */
static bool review_claim(tl_flows *self, const tl_event *begin, tl_flow_point *early) {
    const tl_flow_claim *claim =
        tl_crossing_claim_by(&self->crossing, begin->process, begin->record.value);
    const tl_flow *theirs =
        claim ? tl_keyed_find(&self->live, claim->flow.scope, claim->flow.id) : NULL;
    if (!theirs)
        return false;
    bool is_alike = theirs->site == begin->record.site;
    if (is_alike && claim->end.thread != begin->thread &&
        begin->record.time_ns - claim->end.time_ns <= TL_SKEW_NS) {
        *early = claim->end;
        early->time_ns = begin->record.time_ns;
        tl_crossing_withdraw(&self->crossing, claim->flow);
        return true;
    }
    if (!is_alike || !tl_replay_has_missed(self->replay, begin->process))
        grant(self, *claim);
    return false;
}

static void close_earlier(tl_flows *self, const tl_event *begin) {
    tl_flow *earlier = tl_keyed_find(&self->live, begin->process, begin->record.value);
    const tl_flow_claim *claim =
        earlier ? tl_crossing_claim_on(&self->crossing, earlier->key) : NULL;
    if (claim) {
        grant(self, *claim);
    } else if (earlier) {
        blame_begin(self, tl_blame_on(begin, self->async ? TL_MISTAKE_DOUBLE_ASYNC
                                                         : TL_MISTAKE_DOUBLE_FLOW));
        close_flow(self, earlier, TL_FLOW_UNFINISHED);
    }
}

static void take_begin(tl_flows *self, const tl_event *event) {
    const tl_record *record = &event->record;
    tl_flow_point end;
    bool has_ended = self->may_cross && review_claim(self, event, &end);
    close_earlier(self, event);
    tl_flow *flow = tl_keyed_put(&self->live, event->process, record->value);
    if (!flow) {
        self->replay->failed = true;
        return;
    }
    *flow = (tl_flow){flow->key,       ++self->count,        record->time_ns,
                      record->time_ns, .site = record->site, .last_process = event->process};
    flow->zone_site = flow->last_zone_site = record->zone_site;
    flow->thread = flow->last_thread = event->thread;
    if (self->may_cross)
        tl_crossing_add(&self->crossing, flow->key, flow->site);
    if (self->visitor.began)
        self->visitor.began(self->visitor.context, flow);
    for (tl_flow_point step; take_early(self, event, false, &step);)
        advance(self, flow, step);
    if (has_ended || take_early(self, event, true, &end))
        advance(self, flow, end);
}

/* Its own process's flow, if that goes on. A claim on it falls, unless this is only a late step. */
static tl_flow *own_flow(tl_flows *self, uint64_t id, const tl_flow_point *point) {
    tl_flow *flow = tl_keyed_find(&self->live, point->process, id);
    const tl_flow_claim *claim = flow ? tl_crossing_claim_on(&self->crossing, flow->key) : NULL;
    if (!claim)
        return flow;
    if (!point->is_end &&
        point->time_ns - claim->end.time_ns <= tolerance(self, point->process, claim->end.process))
        return NULL;
    tl_mistakes_add(self->early_ends.mistakes, blame_stray(self, id, &claim->end));
    tl_crossing_withdraw(&self->crossing, flow->key);
    return flow;
}

static void take_step_or_end(tl_flows *self, const tl_event *event) {
    const tl_record *record = &event->record;
    uint64_t id = record->value;
    tl_flow_point point = {record->time_ns,   event->process,
                           event->thread,     record->site,
                           record->zone_site, .is_end = record->kind != TL_RECORD_FLOW_STEP};
    tl_flow *flow = own_flow(self, id, &point);
    tl_blame ended;
    bool is_late = !flow && !point.is_end &&
                   take_doubt(&self->late_steps, (search){self, event, .is_own = true}, &ended);
    uint32_t owner = flow || is_late ? 0 : tl_crossing_owner(&self->crossing, event);
    if (flow || (owner && (flow = tl_keyed_find(&self->live, owner, id)))) {
        advance(self, flow, point);
        return;
    }
    tl_blame blame = blame_stray(self, id, &point);
    is_late =
        is_late || (!point.is_end &&
                    take_doubt(&self->late_steps, (search){self, event, .is_own = false}, &ended));
    if (!is_late && (blame.mistake != TL_NO_MISTAKE || self->may_cross))
        tl_doubts_raise(point.is_end ? &self->early_ends : &self->early_steps, 0, id, blame);
}

/* A growing file may gain processes at any time. */
static void mind_processes(tl_flows *self) {
    tl_processes *processes = &self->crossing.processes;
    for (tl_flow *flow = NULL; !self->may_cross && (flow = tl_keyed_next(&self->live, flow));)
        tl_crossing_add(&self->crossing, flow->key, flow->site);
    self->may_cross = true;
    self->replay->failed |= !tl_processes_update(processes);
    self->early_steps.window_ns = self->early_ends.window_ns = self->late_steps.window_ns =
        TL_SKEW_NS + tl_min(2 * processes->most_uncertainty_ns, TL_LATE_NS);
    tl_flows_catch_up(self, self->replay->now_ns);
}

void tl_flows_take(tl_flows *flows, const tl_event *event) {
    uint32_t kind = event->record.kind;
    if (!flows->async && tl_roster_count(&flows->replay->trace->processes) > 1)
        mind_processes(flows);
    if (kind == TL_RECORD_FLOW_BEGIN || kind == TL_RECORD_ASYNC_BEGIN)
        take_begin(flows, event);
    else
        take_step_or_end(flows, event);
}

static int compare_starts(const void *left, const void *right) {
    const tl_flow *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    if (a->key.id != b->key.id)
        return a->key.id < b->key.id ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

void tl_flows_finish(tl_flows *flows) {
    const tl_flow_visitor *visitor = &flows->visitor;
    if (!flows->replay->stopped)
        tl_flows_catch_up(flows, UINT64_MAX);
    if (visitor->ended)
        tl_keyed_sort(&flows->live, compare_starts);
    for (tl_flow *flow = NULL;
         !flows->replay->stopped && (flow = tl_keyed_next(&flows->live, flow));) {
        if (flows->async && !tl_replay_gaps(flows->replay, flow->key.scope)->stopped_ns)
            blame_begin(flows, (tl_blame){TL_MISTAKE_UNFINISHED_ASYNC, flow->key.scope, flow->site,
                                          .time_ns = UINT64_MAX});
        if (visitor->ended)
            visitor->ended(visitor->context, flow, TL_FLOW_UNFINISHED);
    }
    tl_keyed_free(&flows->live);
    tl_keyed_free(&flows->traders);
    tl_crossing_free(&flows->crossing);
    tl_doubts_finish(&flows->early_steps);
    tl_doubts_finish(&flows->early_ends);
    tl_doubts_finish(&flows->late_steps);
}
