#include "convert/chrome_pairs.h"

#include "base/text.h"
#include "query/flows_follow.h"

#include <inttypes.h>

/* Programs use an id again after its end, and Perfetto does not allow that. */
typedef struct {
    tl_key key;
    uint64_t id;
} alias;

typedef struct {
    tl_chrome *chrome;
    tl_replay replay;
    tl_flows flows, async_zones;
    tl_keyed aliases; /* of the flows under way */
    bool finishing;
} exporter;

static tl_text name_of(const exporter *self, uint32_t site) {
    tl_text name = tl_replay_site(&self->replay, site).name;
    return name.size ? name : tl_text_of("flow");
}

/* Perfetto ties an arrow to the slice that began last, even one that has ended, and drops it if
 * there is none. So each has an instant of its own to go by, inside the enclosing zone. */
static void add_anchor(exporter *self, tl_text name, uint32_t thread, uint64_t id,
                       const char *stage) {
    tl_chrome *chrome = self->chrome;
    tl_chrome_open(chrome, TL_CHROME_ON_THREAD("flow"), name, tl_chrome_row_of(chrome, thread),
                   self->replay.now_ns);
    tl_chrome_text(chrome, "stage", tl_text_of(stage));
    tl_chrome_hex(chrome, "id", id);
    tl_chrome_close(chrome);
}

static void add_arrow(exporter *self, const char *phase, tl_text name, uint32_t thread,
                      const alias *flow) {
    tl_chrome *chrome = self->chrome;
    tl_chrome_open(chrome, phase, name, tl_chrome_row_of(chrome, thread), self->replay.now_ns);
    tl_text_format(&chrome->out, ",\"cat\":\"flow\",\"id\":\"0x%" PRIx64 "\"", flow->id);
    tl_chrome_close(chrome);
}

static void end_flow(void *context, const tl_flow *flow, tl_flow_fate fate) {
    exporter *self = context;
    alias *known = tl_keyed_find(&self->aliases, flow->key.scope, flow->key.id);
    if (!known || fate == TL_FLOW_UNFINISHED) /* the id's next use may have the alias already */
        return;
    tl_text name = name_of(self, flow->site);
    add_anchor(self, name, flow->last_thread, flow->key.id, "end");
    if (fate == TL_FLOW_FINISHED)
        add_arrow(self, "\"f\",\"bp\":\"e\"", name, flow->last_thread, known);
    tl_keyed_remove(&self->aliases, known);
}

static void begin_flow(exporter *self, const tl_event *event) {
    alias *added = tl_keyed_put(&self->aliases, event->process, event->record.value);
    self->replay.failed |= !added;
    if (!added)
        return;
    added->id = ++self->chrome->last_id;
    tl_text name = name_of(self, event->record.site);
    add_anchor(self, name, event->thread, event->record.value, "begin");
    add_arrow(self, "\"s\"", name, event->thread, added);
}

/* A step, or an end that has no flow and so will not come to end_flow. */
static void continue_flow(exporter *self, const tl_event *event) {
    uint64_t id = event->record.value;
    const tl_flow *flow = tl_keyed_find(&self->flows.live, event->process, id);
    const alias *known = tl_keyed_find(&self->aliases, event->process, id);
    bool is_step = event->record.kind == TL_RECORD_FLOW_STEP;
    if (flow && !is_step)
        return;
    tl_text name = flow ? name_of(self, flow->site) : tl_text_of("unknown flow");
    add_anchor(self, name, event->thread, id, is_step ? "step" : "end");
    if (flow && known &&
        !tl_replay_gap_since(&self->replay, flow->key.scope, flow->site, flow->start_ns))
        add_arrow(self, "\"t\"", name, event->thread, known);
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
    tl_chrome_open_span(chrome, false, "async", chrome->last_id, site.name,
                        tl_chrome_row_of(chrome, zone->last_thread),
                        tl_max(self->replay.now_ns, self->finishing ? chrome->trace->last_ns : 0));
    tl_chrome_close(chrome);
}

static void take_event(void *context, const tl_event *event) {
    exporter *self = context;
    self->replay.stopped = ferror(self->chrome->file);
    bool is_async = event->record.kind >= TL_RECORD_ASYNC_BEGIN;
    if (!is_async)
        (event->record.kind == TL_RECORD_FLOW_BEGIN ? begin_flow : continue_flow)(self, event);
    tl_flows_take(is_async ? &self->async_zones : &self->flows, event);
}

void tl_chrome_add_flows(tl_chrome *chrome) {
    exporter self = {chrome, .aliases = TL_KEYED(alias)};
    tl_replay_start(&self.replay, chrome->trace, TL_FLOW_KINDS | TL_ASYNC_KINDS);
    tl_mistakes mistakes = tl_mistakes_make(&self.replay);
    tl_flows_start(&self.flows, &mistakes, false, end_flow, &self);
    tl_flows_start(&self.async_zones, &mistakes, true, add_async_zone, &self);
    chrome->failed |= !tl_replay_run(&self.replay, take_event, &self);
    self.finishing = true;
    tl_flows_finish(&self.flows);
    tl_flows_finish(&self.async_zones);
    tl_keyed_free(&self.aliases);
    tl_mistakes_free(&mistakes);
    tl_replay_free(&self.replay);
}
