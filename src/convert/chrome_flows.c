#include "convert/chrome_pairs.h"

#include "base/text.h"
#include "query/flows_follow.h"

#include <inttypes.h>

typedef struct {
    tl_chrome *chrome;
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
    tl_chrome *chrome = self->chrome;
    tl_chrome_open(chrome, TL_CHROME_ON_THREAD("flow"), name, tl_chrome_row_of(chrome, at->thread),
                   at->time_ns);
    tl_chrome_text(chrome, "stage", tl_text_of(stage));
    tl_chrome_hex(chrome, "id", id);
    tl_chrome_close(chrome);
}

/* Programs use an id again after its end, and Perfetto does not allow that, so a flow goes by its
 * number. A plain "id" holds across processes. */
static void add_arrow(exporter *self, const char *phase, const tl_flow *flow,
                      const tl_flow_point *at) {
    tl_chrome *chrome = self->chrome;
    tl_chrome_open(chrome, phase, name_of(self, flow->site), tl_chrome_row_of(chrome, at->thread),
                   at->time_ns);
    tl_text_format(&chrome->out, ",\"cat\":\"flow\",\"id\":\"0x%" PRIx64 "\"", flow->number);
    tl_chrome_close(chrome);
}

static void begin_flow(void *context, const tl_flow *flow) {
    exporter *self = context;
    tl_flow_point begin = {flow->start_ns, .thread = flow->thread};
    add_anchor(self, name_of(self, flow->site), flow->key.id, &begin, "begin");
    add_arrow(self, "\"s\"", flow, &begin);
}

static void continue_flow(void *context, const tl_flow *flow, const tl_flow_point *to) {
    exporter *self = context;
    add_anchor(self, name_of(self, flow->site), flow->key.id, to, to->is_end ? "end" : "step");
    if (!to->is_stale)
        add_arrow(self, to->is_end ? "\"f\",\"bp\":\"e\"" : "\"t\"", flow, to);
}

static void add_stray(void *context, uint64_t id, const tl_flow_point *point) {
    add_anchor(context, tl_text_of("unknown flow"), id, point, point->is_end ? "end" : "step");
}

static void add_async_zone(void *context, const tl_flow *zone, tl_flow_fate fate) {
    exporter *self = context;
    tl_chrome *chrome = self->chrome;
    tl_site site = tl_replay_site(&self->replay, zone->site);
    tl_chrome_open_span(chrome, true, "async", ++chrome->last_id, site.name,
                        tl_chrome_row_of(chrome, zone->thread), zone->start_ns);
    tl_chrome_hex(chrome, "id", zone->key.id);
    if (site.channel.size)
        tl_chrome_text(chrome, "channel", site.channel);
    if (fate != TL_FLOW_FINISHED)
        tl_chrome_flag(chrome, fate == TL_FLOW_UNFINISHED ? "unfinished" : "across_gap", true);
    tl_chrome_close(chrome);
    tl_chrome_open_span(
        chrome, false, "async", chrome->last_id, site.name,
        tl_chrome_row_of(chrome, zone->last_thread),
        self->finishing ? tl_max(zone->start_ns, tl_replay_end_of(&self->replay, zone->key.scope))
                        : self->replay.now_ns);
    tl_chrome_close(chrome);
}

static void take_event(void *context, const tl_event *event) {
    exporter *self = context;
    self->replay.stopped = ferror(self->chrome->file);
    bool is_async = event->record.kind >= TL_RECORD_ASYNC_BEGIN;
    tl_flows_take(is_async ? &self->async_zones : &self->flows, event);
}

void tl_chrome_add_flows(tl_chrome *chrome) {
    exporter self = {.chrome = chrome};
    tl_replay_start(&self.replay, chrome->trace, TL_FLOW_KINDS | TL_ASYNC_KINDS);
    tl_mistakes mistakes = tl_mistakes_make(&self.replay);
    tl_flows_start(&self.flows, &mistakes, false,
                   (tl_flow_visitor){begin_flow, continue_flow, NULL, add_stray, &self});
    tl_flows_start(&self.async_zones, &mistakes, true,
                   (tl_flow_visitor){.ended = add_async_zone, .context = &self});
    chrome->failed |= !tl_replay_run(&self.replay, take_event, &self);
    self.finishing = true;
    tl_flows_finish(&self.flows);
    tl_flows_finish(&self.async_zones);
    tl_mistakes_free(&mistakes);
    tl_replay_free(&self.replay);
}
