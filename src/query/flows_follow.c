#include "query/flows_follow.h"

void tl_flows_start(tl_flows *flows, tl_mistakes *mistakes, bool async, tl_flow_function *ended,
                    void *context) {
    tl_doubts none = tl_doubts_make(mistakes, TL_SKEW_NS);
    *flows =
        (tl_flows){mistakes->replay, async, ended, context, TL_KEYED(tl_flow), none, none, none};
}

/* A begin in a channel often has a plain end, and either may be off without the other. So this, for
 * a begin that lacks its end, and take_stray allow for that. */
static void blame(tl_flows *self, tl_blame blame) {
    blame.thread = TL_ANY_THREAD;
    if (!tl_replay_gaps(self->replay, blame.process)->default_channel_off)
        tl_mistakes_add(self->early_ends.mistakes, blame);
}

static void announce(const tl_flows *self, const tl_flow *flow, tl_flow_fate fate) {
    if (self->ended)
        self->ended(self->context, flow, fate);
}

static void end(tl_flows *self, tl_flow *flow) {
    bool stale = tl_replay_gap_since(self->replay, flow->key.scope, flow->site, flow->start_ns);
    announce(self, flow, stale ? TL_FLOW_ACROSS_GAP : TL_FLOW_FINISHED);
    if (!self->async)
        tl_doubts_raise(&self->late_steps, flow->key.scope, flow->key.id,
                        (tl_blame){.thread = flow->last_thread});
    tl_keyed_remove(&self->live, flow);
}

static void move_to(tl_flow *flow, uint32_t thread, uint32_t zone_site) {
    flow->hops += thread != flow->last_thread;
    flow->last_thread = thread;
    flow->last_zone_site = zone_site;
}

static void begin(tl_flows *self, const tl_event *event) {
    const tl_record *record = &event->record;
    size_t count = self->live.count;
    tl_flow *flow = tl_keyed_put(&self->live, event->process, record->value);
    if (!flow) {
        self->replay->failed = true;
        return;
    }
    if (self->live.count == count) {
        blame(self,
              tl_blame_on(event, self->async ? TL_MISTAKE_DOUBLE_ASYNC : TL_MISTAKE_DOUBLE_FLOW));
        announce(self, flow, TL_FLOW_UNFINISHED);
    }
    *flow = (tl_flow){flow->key,
                      record->time_ns,
                      0,
                      0,
                      record->site,
                      record->zone_site,
                      event->thread,
                      record->zone_site,
                      event->thread,
                      record->time_ns};
    for (uint32_t thread; (thread = tl_doubts_settle(&self->early_steps, event->process,
                                                     record->value, event->thread));
         flow->steps++)
        move_to(flow, thread, 0);
    uint32_t thread =
        tl_doubts_settle(&self->early_ends, event->process, record->value, event->thread);
    if (thread) {
        move_to(flow, thread, 0);
        end(self, flow);
    }
}

static void take_stray(tl_flows *self, const tl_event *event, bool step) {
    const tl_record *record = &event->record;
    if (step && tl_doubts_settle(&self->late_steps, event->process, record->value, event->thread))
        return;
    bool begin_may_be_off = tl_replay_gaps(self->replay, event->process)->some_channel_off &&
                            !tl_replay_site(self->replay, record->site).channel.size;
    if (!begin_may_be_off && !tl_replay_excuses(self->replay, event))
        tl_doubts_raise(
            step ? &self->early_steps : &self->early_ends, event->process, record->value,
            tl_blame_on(event, self->async ? TL_MISTAKE_UNKNOWN_ASYNC : TL_MISTAKE_UNKNOWN_FLOW));
}

void tl_flows_take(tl_flows *flows, const tl_event *event) {
    const tl_record *record = &event->record;
    if (record->kind == TL_RECORD_FLOW_BEGIN || record->kind == TL_RECORD_ASYNC_BEGIN) {
        begin(flows, event);
        return;
    }
    bool step = record->kind == TL_RECORD_FLOW_STEP;
    tl_flow *flow = tl_keyed_find(&flows->live, event->process, record->value);
    if (!flow) {
        take_stray(flows, event, step);
        return;
    }
    move_to(flow, event->thread, record->zone_site);
    flow->last_ns = record->time_ns;
    if (step)
        flow->steps++;
    else
        end(flows, flow);
}

static int compare_starts(const void *left, const void *right) {
    const tl_flow *a = left, *b = right;
    if (a->start_ns == b->start_ns)
        return (a->key.id > b->key.id) - (a->key.id < b->key.id);
    return a->start_ns < b->start_ns ? -1 : 1;
}

void tl_flows_finish(tl_flows *flows) {
    if (flows->ended)
        tl_keyed_sort(&flows->live, compare_starts);
    for (tl_flow *flow = NULL;
         !flows->replay->stopped && (flow = tl_keyed_next(&flows->live, flow));) {
        if (flows->async && !tl_replay_gaps(flows->replay, flow->key.scope)->stopped_ns)
            blame(flows, (tl_blame){TL_MISTAKE_UNFINISHED_ASYNC, flow->key.scope, flow->site,
                                    .time_ns = UINT64_MAX});
        announce(flows, flow, TL_FLOW_UNFINISHED);
    }
    tl_keyed_free(&flows->live);
    tl_doubts_finish(&flows->early_steps);
    tl_doubts_finish(&flows->early_ends);
    tl_doubts_finish(&flows->late_steps);
}
