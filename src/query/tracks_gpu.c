/* A track for each GPU context. */
#include "query/tracks_internal.h"

#include <stdlib.h>

/* Timestamps come in any order, and lanes fill best in order of time. So zones wait here until
 * there are this many, when the earlier half goes to the tracks. */
enum { MOST_WAITING = 8192 };
/* Further contexts share one track. */
enum { MOST_CONTEXTS = 1024 };

typedef struct {
    tl_item item;
    uint32_t track, depth;
} waiting;

static int compare(const void *left, const void *right) {
    const waiting *a = left, *b = right;
    if (a->item.start_ns != b->item.start_ns)
        return a->item.start_ns < b->item.start_ns ? -1 : 1;
    return (a->depth > b->depth) - (a->depth < b->depth);
}

static void add_waiting(tl_builder *self, size_t count) {
    waiting *all = TL_ITEMS(waiting, &self->gpu_zones);
    if (!count)
        return;
    qsort(all, TL_LENGTH(waiting, &self->gpu_zones), sizeof *all, compare);
    for (const waiting *at = all; at < all + count; at++)
        self->replay.failed |= !tl_tracks_add_item_from(self->tracks, at->track, &at->item,
                                                        tl_min(at->depth, TL_MOST_LANES - 1));
    self->gpu_zones.size -= count * sizeof *all;
    memmove(all, all + count, self->gpu_zones.size);
}

static tl_track_key key_of(const tl_gpu_context *context) {
    return (tl_track_key){TL_ITEMS_GPU, context->process, .number = context->id};
}

static void describe(tl_builder *self, uint32_t id, const tl_gpu_context *context) {
    tl_item_track *track = tl_tracks_find(self->tracks, id);
    if (!track)
        return;
    uint32_t name = tl_intern_add(&self->tracks->names, tl_buffer_text(&context->name));
    self->replay.failed |= name == TL_INTERN_FAILED;
    if (name != TL_INTERN_FAILED && (name != track->name || context->api != track->settings)) {
        track->name = name;
        track->settings = context->api;
        self->tracks->layout_version++;
    }
}

static uint32_t track_of(tl_builder *self, const tl_gpu_context *context) {
    uint32_t id = tl_builder_known_track(self, key_of(context));
    if (id)
        return id;
    if (self->counts[TL_ITEMS_GPU] >= MOST_CONTEXTS)
        return tl_builder_track(self, (tl_track_key){TL_ITEMS_GPU, .process = context->process});
    id = tl_builder_track(self, key_of(context));
    describe(self, id, context);
    return id;
}

static void take_zone(void *context, const tl_gpu_zone *zone) {
    tl_builder *self = context;
    const tl_trace *trace = self->replay.trace;
    tl_site site = tl_replay_site(&self->replay, zone->site);
    waiting added = {{tl_trace_since_start(trace, zone->start_ns),
                      zone->duration_ns,
                      {tl_trace_since_start(trace, zone->issued_ns)},
                      tl_tracks_add_label(self->tracks, &site,
                                          tl_replay_site(&self->replay, zone->zone_site).name),
                      zone->thread,
                      .other = (uint32_t)tl_min(zone->submitted_ns - zone->issued_ns, UINT32_MAX)},
                     track_of(self, zone->context),
                     zone->depth};
    if (added.track)
        tl_buffer_add(&self->gpu_zones, &added, sizeof added);
    self->replay.failed |= self->gpu_zones.failed;
    if (TL_LENGTH(waiting, &self->gpu_zones) == MOST_WAITING)
        add_waiting(self, MOST_WAITING / 2);
}

void tl_builder_start_gpu(tl_builder *self) {
    self->gpu_zones = tl_buffer_make(&tl_heap);
    tl_gpu_start(&self->gpu, &self->mistakes,
                 (tl_gpu_visitor){.placed = take_zone, .context = self});
}

void tl_builder_take_gpu(tl_builder *self, const tl_event *event) {
    tl_gpu_take(&self->gpu, event);
    const tl_gpu_context *context = event->record.kind == TL_RECORD_GPU_CONTEXT
                                        ? tl_gpu_contexts_find(&self->gpu.contexts, event->process,
                                                               TL_GPU_CONTEXT(event->record.value))
                                        : NULL;
    if (context) /* it may have a new name */
        describe(self, tl_builder_known_track(self, key_of(context)), context);
}

void tl_builder_flush_gpu(tl_builder *self) {
    add_waiting(self, TL_LENGTH(waiting, &self->gpu_zones));
}

void tl_builder_finish_gpu(tl_builder *self) {
    tl_gpu_finish(&self->gpu);
    tl_builder_flush_gpu(self);
    tl_gpu_free(&self->gpu);
    tl_buffer_free(&self->gpu_zones);
}
