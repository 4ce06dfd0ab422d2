#include "convert/walk_pairs.h"

#include "query/flows_follow.h"

typedef struct {
    tl_walk *walk;
    tl_replay replay;
    tl_flows flows, async_zones;
    bool finishing;
} exporter;

static tl_text name_of(const exporter *self, uint32_t site) {
    tl_text name = tl_replay_site(&self->replay, site).name;
    return name.size ? name : tl_text_of("flow");
}

/* Perfetto ties an arrow to the slice that began last, even one that has ended, and drops it if
 * there is none. So each has an instant of its own to go by, inside the enclosing zone. */
static void add_anchor(exporter *self, tl_text name, uint64_t id, const tl_flow_point *at,
                       const char *stage) {
    tl_walk *walk = self->walk;
    tl_walk_open(walk, TL_SHAPE_INSTANT, "flow", name, tl_walk_row(walk, at->thread), at->time_ns);
    tl_walk_text(walk, "stage", tl_text_of(stage));
    tl_walk_hex(walk, "id", id);
}

/* Programs use an id again after its end, and viewers do not allow that, so a flow goes by its
 * number. */
static void add_point(exporter *self, const tl_flow *flow, const tl_flow_point *at,
                      const char *stage, tl_arrow arrow) {
    add_anchor(self, name_of(self, flow->site), flow->key.id, at, stage);
    self->walk->event.arrow = arrow;
    self->walk->event.flow = flow->number;
    tl_walk_close(self->walk);
}

static void begin_flow(void *context, const tl_flow *flow) {
    add_point(context, flow, &(tl_flow_point){flow->start_ns, .thread = flow->thread}, "begin",
              TL_ARROW_START);
}

/* The arrows of a flow from before the range start at its first step inside. */
static void continue_flow(void *context, const tl_flow *flow, const tl_flow_point *to) {
    exporter *self = context;
    bool is_first = flow->last_ns < self->walk->from_ns;
    tl_arrow arrow = to->is_end ? (is_first ? TL_ARROW_NONE : TL_ARROW_END)
                                : (is_first ? TL_ARROW_START : TL_ARROW_STEP);
    add_point(self, flow, to, to->is_end ? "end" : "step", to->is_stale ? TL_ARROW_NONE : arrow);
}

static void add_stray(void *context, uint64_t id, const tl_flow_point *point) {
    exporter *self = context;
    add_anchor(self, tl_text_of("unknown flow"), id, point, point->is_end ? "end" : "step");
    tl_walk_close(self->walk);
}

static void add_async_zone(void *context, const tl_flow *zone, tl_flow_fate fate) {
    exporter *self = context;
    tl_walk *walk = self->walk;
    tl_site site = tl_replay_site(&self->replay, zone->site);
    uint64_t end_ns = self->finishing
                          ? tl_max(zone->start_ns, tl_replay_end_of(&self->replay, zone->key.scope))
                          : self->replay.now_ns;
    tl_walk_open_span(walk, "async", site.name, tl_walk_row(walk, zone->thread), zone->start_ns,
                      end_ns)
        ->end_row = tl_walk_row(walk, zone->last_thread);
    tl_walk_hex(walk, "id", zone->key.id);
    if (site.channel.size)
        tl_walk_text(walk, "channel", site.channel);
    if (fate != TL_FLOW_FINISHED)
        tl_walk_flag(walk, fate == TL_FLOW_UNFINISHED ? "unfinished" : "across_gap", true);
    tl_walk_close(walk);
}

static void take_event(void *context, const tl_event *event) {
    exporter *self = context;
    self->replay.stopped = tl_walk_is_stopped(self->walk);
    bool is_async = event->record.kind >= TL_RECORD_ASYNC_BEGIN;
    tl_flows_take(is_async ? &self->async_zones : &self->flows, event);
}

void tl_walk_add_flows(tl_walk *walk) {
    exporter self = {.walk = walk};
    tl_replay_start(&self.replay, walk->trace, TL_FLOW_KINDS | TL_ASYNC_KINDS);
    tl_mistakes mistakes = tl_mistakes_make(&self.replay);
    tl_flows_start(&self.flows, &mistakes, false,
                   (tl_flow_visitor){begin_flow, continue_flow, NULL, add_stray, &self});
    tl_flows_start(&self.async_zones, &mistakes, true,
                   (tl_flow_visitor){.ended = add_async_zone, .context = &self});
    walk->failed |= !tl_replay_run(&self.replay, take_event, &self);
    self.finishing = true;
    tl_flows_finish(&self.flows);
    tl_flows_finish(&self.async_zones);
    tl_mistakes_free(&mistakes);
    tl_replay_free(&self.replay);
}
