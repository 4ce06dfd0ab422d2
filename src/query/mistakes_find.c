#include "query/mistakes_find.h"

#include "query/flows_follow.h"
#include "query/frames.h"
#include "query/gpu_follow.h"
#include "query/locks_follow.h"
#include "query/memory_blocks.h"

typedef struct {
    tl_mistake_function *take;
    void *context;
    const tl_filter *range;
    tl_blocks blocks;
    tl_locks locks;
    tl_flows flows, async;
    tl_gpu gpu;
} finder;

static void take_event(void *context, const tl_event *event) {
    finder *self = context;
    uint64_t kind = UINT64_C(1) << event->record.kind;
    if (kind & TL_MEMORY_KINDS)
        tl_blocks_take(&self->blocks, event);
    else if (kind & TL_LOCK_KINDS)
        tl_locks_take(&self->locks, event);
    else if (kind & TL_GPU_KINDS)
        tl_gpu_take(&self->gpu, event);
    else
        tl_flows_take(kind & TL_FLOW_KINDS ? &self->flows : &self->async, event);
}

static bool find_among(finder *self, tl_trace *trace, uint64_t kinds) {
    tl_replay replay;
    tl_replay_start(&replay, trace, kinds);
    replay.expendable_names = kinds & ~TL_MEMORY_KINDS; /* only pools are told apart by name */
    replay.with_zones = kinds & TL_GPU_KINDS;
    replay.expendable_names |= TL_KIND(LONE_ZONE); /* which stands for every zone */
    tl_mistakes mistakes = tl_mistakes_make(&replay);
    mistakes.range = self->range;
    tl_blocks_start(&self->blocks, &mistakes, (tl_block_visitor){0});
    tl_locks_start(&self->locks, &mistakes, (tl_lock_visitor){0});
    tl_flows_start(&self->flows, &mistakes, false, (tl_flow_visitor){0});
    tl_flows_start(&self->async, &mistakes, true, (tl_flow_visitor){0});
    tl_gpu_start(&self->gpu, &mistakes, (tl_gpu_visitor){0});
    (void)tl_replay_run(&replay, take_event, self);
    tl_blocks_finish(&self->blocks);
    tl_locks_finish(&self->locks);
    tl_flows_finish(&self->flows);
    tl_flows_finish(&self->async);
    tl_gpu_finish(&self->gpu);
    tl_gpu_free(&self->gpu);

    bool ok = !replay.failed;
    for (tl_map_entry *entry = NULL; ok && (entry = tl_map_next(&mistakes.counts, entry));)
        ok = self->take(self->context, (tl_mistake)(entry->key >> 32),
                        tl_intern_get(&replay.sites, (uint32_t)entry->key), entry->number);
    tl_mistakes_free(&mistakes);
    tl_replay_free(&replay);
    return ok;
}

static bool take_frame_mistake(void *context, tl_frame_outcome mistake, tl_text site) {
    const finder *self = context;
    return self->take(self->context,
                      mistake == TL_FRAME_BEGUN_TWICE ? TL_MISTAKE_DOUBLE_FRAME
                                                      : TL_MISTAKE_UNKNOWN_FRAME,
                      site, 1);
}

bool tl_mistakes_find(tl_trace *trace, uint64_t kinds, const tl_filter *range,
                      tl_mistake_function *take, void *context) {
    finder self = {.take = take, .context = context, .range = range};
    uint64_t paired =
        kinds & (TL_MEMORY_KINDS | TL_LOCK_KINDS | TL_FLOW_KINDS | TL_ASYNC_KINDS | TL_GPU_KINDS);
    return (!paired || find_among(&self, trace, paired)) &&
           (!(kinds & (TL_KIND(FRAME_BEGIN) | TL_KIND(FRAME_END))) ||
            tl_frames_find_mistakes(trace, range, take_frame_mistake, &self));
}
