#include "convert/walk_pairs.h"

#include "base/text.h"
#include "query/gpu_follow.h"
#include "query/lanes.h"

#include <inttypes.h>

/* One of a context's rows, on which nothing overlaps. A zone that fits on none becomes a span. */
typedef struct {
    tl_key key; /* its place, and the context's address */
    uint64_t tid;
    tl_busy_lane busy;
} lane;

enum { MOST_ROWS = 64 }; /* for each context */

typedef struct {
    tl_walk *walk;
    tl_replay replay;
    tl_gpu gpu;
    tl_keyed lanes;
} exporter;

static void name_row(tl_walk *walk, const tl_gpu_context *context, tl_drawn_row row,
                     uint32_t ordinal) {
    tl_buffer *label = &walk->scratch;
    label->size = 0;
    tl_text_format(label, "GPU %" PRIu32 "%s", context->id, context->name.size ? ": " : "");
    tl_buffer_add(label, context->name.data, context->name.size);
    walk->format->row(walk->format->context,
                      &(tl_row_label){row, TL_ROW_GPU, tl_buffer_text(label), ordinal,
                                      .api = tl_gpu_api_name(context->api)});
}

/* The first row from the zone's depth on that has the time free. False if there is none. */
static bool find_row(exporter *self, const tl_gpu_zone *zone, tl_drawn_row *row) {
    for (uint32_t at = (uint32_t)tl_min(zone->depth, MOST_ROWS - 1); at < MOST_ROWS; at++) {
        lane *candidate = tl_keyed_put(&self->lanes, at, (uintptr_t)zone->context);
        self->replay.failed |= !candidate;
        if (!candidate)
            return false;
        bool is_new = !candidate->tid;
        candidate->tid = is_new ? ++self->walk->last_tid : candidate->tid;
        row->tid = candidate->tid;
        if (is_new)
            name_row(self->walk, zone->context, *row, at + 1);
        if (tl_busy_lane_take(&candidate->busy,
                              (tl_stretch){zone->start_ns, zone->start_ns + zone->duration_ns}))
            return true;
    }
    return false;
}

static void add_zone(void *context, const tl_gpu_zone *zone) {
    exporter *self = context;
    tl_walk *walk = self->walk;
    tl_site site = tl_replay_site(&self->replay, zone->site);
    tl_drawn_row row = {zone->context->process, TL_NO_THREAD};
    if (!tl_walk_keeps(walk, zone->start_ns))
        return;
    if (find_row(self, zone, &row))
        tl_walk_open_slice(walk, "", site.name, row, zone->start_ns, zone->duration_ns);
    else
        tl_walk_open_span(walk, "gpu", site.name, row, zone->start_ns,
                          zone->start_ns + zone->duration_ns);
    tl_walk_number(walk, "delay_ns", tl_gpu_zone_delay(zone));
    tl_walk_number(walk, "issued_ns", tl_trace_since_start(walk->trace, zone->issued_ns));
    tl_walk_number(walk, "issued_by", tl_walk_row(walk, zone->thread).tid);
    tl_text issuer = tl_replay_site(&self->replay, zone->zone_site).name;
    if (issuer.size)
        tl_walk_text(walk, "issued_in", issuer);
    if (site.channel.size)
        tl_walk_text(walk, "channel", site.channel);
    tl_walk_close(walk);
}

static void take_event(void *context, const tl_event *event) {
    exporter *self = context;
    self->replay.stopped = tl_walk_is_stopped(self->walk);
    tl_gpu_take(&self->gpu, event);
}

void tl_walk_add_gpu(tl_walk *walk) {
    exporter self = {walk, .lanes = TL_KEYED(lane)};
    tl_replay_start(&self.replay, walk->trace, TL_GPU_KINDS);
    self.replay.with_zones = true;
    self.replay.expendable_names = TL_KIND(LONE_ZONE); /* which stands for every zone */
    tl_mistakes mistakes = tl_mistakes_make(&self.replay);
    tl_gpu_start(&self.gpu, &mistakes, (tl_gpu_visitor){.placed = add_zone, .context = &self});
    walk->failed |= !tl_replay_run(&self.replay, take_event, &self);
    tl_gpu_finish(&self.gpu);
    tl_gpu_free(&self.gpu);
    tl_keyed_free(&self.lanes);
    tl_mistakes_free(&mistakes);
    tl_replay_free(&self.replay);
}
