#include "convert/chrome_pairs.h"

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
    tl_chrome *chrome;
    tl_replay replay;
    tl_gpu gpu;
    tl_keyed lanes;
} exporter;

static void name_row(tl_chrome *chrome, const tl_gpu_context *context, tl_chrome_row row,
                     uint32_t ordinal) {
    tl_buffer *label = &chrome->scratch;
    label->size = 0;
    tl_text_format(label, "GPU %" PRIu32 "%s", context->id, context->name.size ? ": " : "");
    tl_buffer_add(label, context->name.data, context->name.size);
    if (ordinal > 1)
        tl_text_format(label, " (%" PRIu32 ")", ordinal);
    tl_chrome_open_metadata(chrome, "thread_name", row);
    tl_chrome_text(chrome, "name", tl_buffer_text(label));
    tl_chrome_text(chrome, "kind", tl_text_of("gpu"));
    tl_chrome_text(chrome, "api", tl_text_of(tl_gpu_api_name(context->api)));
    tl_chrome_close(chrome);
}

/* The first row from the zone's depth on that has the time free. False if there is none. */
static bool find_row(exporter *self, const tl_gpu_zone *zone, tl_chrome_row *row) {
    for (uint32_t at = (uint32_t)tl_min(zone->depth, MOST_ROWS - 1); at < MOST_ROWS; at++) {
        lane *candidate = tl_keyed_put(&self->lanes, at, (uintptr_t)zone->context);
        self->replay.failed |= !candidate;
        if (!candidate)
            return false;
        bool is_new = !candidate->tid;
        candidate->tid = is_new ? ++self->chrome->last_tid : candidate->tid;
        row->tid = candidate->tid;
        if (is_new)
            name_row(self->chrome, zone->context, *row, at + 1);
        if (tl_busy_lane_take(&candidate->busy,
                              (tl_stretch){zone->start_ns, zone->start_ns + zone->duration_ns}))
            return true;
    }
    return false;
}

static void add_zone(void *context, const tl_gpu_zone *zone) {
    exporter *self = context;
    tl_chrome *chrome = self->chrome;
    tl_site site = tl_replay_site(&self->replay, zone->site);
    tl_chrome_row row = {zone->context->process, TL_NO_THREAD};
    bool has_row = find_row(self, zone, &row);
    if (has_row)
        tl_chrome_open_slice(chrome, site.name, row, zone->start_ns, zone->duration_ns, true);
    else
        tl_chrome_open_span(chrome, true, "gpu", ++chrome->last_id, site.name, row, zone->start_ns);
    tl_chrome_number(chrome, "delay_ns", tl_gpu_zone_delay(zone));
    tl_chrome_number(chrome, "issued_ns", tl_trace_since_start(chrome->trace, zone->issued_ns));
    tl_chrome_number(chrome, "issued_by", tl_chrome_row_of(chrome, zone->thread).tid);
    if (zone->zone_site)
        tl_chrome_text(chrome, "issued_in", tl_replay_site(&self->replay, zone->zone_site).name);
    if (site.channel.size)
        tl_chrome_text(chrome, "channel", site.channel);
    tl_chrome_close(chrome);
    if (has_row)
        return;
    tl_chrome_open_span(chrome, false, "gpu", chrome->last_id, site.name, row,
                        zone->start_ns + zone->duration_ns);
    tl_chrome_close(chrome);
}

static void take_event(void *context, const tl_event *event) {
    exporter *self = context;
    self->replay.stopped = ferror(self->chrome->file);
    tl_gpu_take(&self->gpu, event);
}

void tl_chrome_add_gpu(tl_chrome *chrome) {
    exporter self = {chrome, .lanes = TL_KEYED(lane)};
    tl_replay_start(&self.replay, chrome->trace, TL_GPU_KINDS);
    self.replay.with_zones = true;
    tl_mistakes mistakes = tl_mistakes_make(&self.replay);
    tl_gpu_start(&self.gpu, &mistakes, (tl_gpu_visitor){.placed = add_zone, .context = &self});
    chrome->failed |= !tl_replay_run(&self.replay, take_event, &self);
    tl_gpu_finish(&self.gpu);
    tl_gpu_free(&self.gpu);
    tl_keyed_free(&self.lanes);
    tl_mistakes_free(&mistakes);
    tl_replay_free(&self.replay);
}
