/* Memory and async zones. Their followers give each block and zone one beginning and one end,
 * whatever mistakes the trace has, which is all that Tracy asks. */
#include "tracy/serve_internal.h"

enum { STACK_SIZE_BITS = 13, STACK_SIZE_LIMIT = (1 << STACK_SIZE_BITS) - 1 };

/* ---- Memory ---- */

static uint64_t store_stack(void *context, tl_text stack) {
    tl_feed *feed = context;
    uint64_t offset, size = tl_min(stack.size, STACK_SIZE_LIMIT);
    if (size && tl_spill_add(&feed->stacks, stack.data, size, &offset))
        return offset << STACK_SIZE_BITS | size;
    feed->changes[TL_FEED_CHANGE_STACK] += size > 0;
    return 0;
}

static bool put_stack(tl_feed *feed, uint64_t stored) {
    char bytes[STACK_SIZE_LIMIT];
    tl_text stack = {bytes, stored & STACK_SIZE_LIMIT};
    if (!stored || !tl_spill_read(&feed->stacks, stored >> STACK_SIZE_BITS, bytes, stack.size) ||
        !tl_feed_offer_stack(feed, stack))
        return false;
    TL_FEED_PUT(feed, SERIAL_STACK, "", 0);
    return true;
}

static void put_block(tl_feed *feed, const tl_memory_pool *pool, const tl_block *block,
                      bool is_free) {
    static const tl_tracy_item items[2][2][2] = {
        {{TL_TRACY_ITEM_ALLOC, TL_TRACY_ITEM_ALLOC_POOLED},
         {TL_TRACY_ITEM_ALLOC_STACK, TL_TRACY_ITEM_ALLOC_POOLED_STACK}},
        {{TL_TRACY_ITEM_FREE, TL_TRACY_ITEM_FREE_POOLED},
         {TL_TRACY_ITEM_FREE_STACK, TL_TRACY_ITEM_FREE_POOLED_STACK}}};
    const tl_event *event = feed->event;
    const tl_feed_series *series =
        event && tl_feed_keeps(feed, block->start_ns) && tl_feed_keeps(feed, feed->replay.now_ns)
            ? tl_feed_series_of(feed, TL_FEED_POOL, pool->process,
                                tl_replay_name(&feed->replay, pool->name))
            : NULL;
    if (!series)
        return;
    bool has_stack = put_stack(feed, event->stored_stack);
    if (series->address)
        TL_FEED_PUT(feed, POOL, "8", series->address);
    if (!is_free && block->size > TL_FEED_LARGEST)
        TL_FEED_COUNT(feed, RANGE);
    TL_FEED_PUT_AS(feed, items[is_free][has_stack][series->address != 0], "8486",
                   tl_feed_step(&feed->serial_tick, tl_feed_tick(feed, feed->replay.now_ns)),
                   tl_feed_id_of(feed, event->thread, event->process), block->key.id,
                   tl_min(block->size, TL_FEED_LARGEST));
}

static void begin_block(void *context, const tl_memory_pool *pool, const tl_block *block) {
    put_block(context, pool, block, false);
}

static void end_block(void *context, const tl_memory_pool *pool, const tl_block *block,
                      tl_block_fate fate) {
    if (fate == TL_BLOCK_FREED)
        put_block(context, pool, block, true);
}

/* ---- Async zones: each has a lane to itself while it lasts ---- */

static uint64_t advance(tl_feed *feed, tl_feed_row *lane, uint64_t time_ns) {
    lane->zone_tick = tl_max(lane->zone_tick, tl_feed_tick(feed, time_ns));
    tl_feed_select(feed, lane, lane->zone_tick);
    return lane->zone_tick;
}

static void begin_async(void *context, const tl_flow *zone) {
    tl_feed *feed = context;
    if (!tl_feed_keeps(feed, zone->start_ns))
        return;
    tl_feed_row *row = tl_feed_async_row(feed, zone->key.scope);
    tl_feed_row *lane = tl_feed_admit(feed, row) == row ? row : NULL;
    while (lane && lane->is_busy)
        lane = tl_feed_next_lane(feed, lane);
    if (!lane) {
        TL_FEED_COUNT(feed, NO_LANE);
        return;
    }
    tl_map_entry *entry = tl_map_put(&feed->async_lanes, zone->number);
    if (!tl_feed_require(feed, entry))
        return;
    entry->pointer = lane;
    lane->is_busy = true;
    /* Tracy's statistics would not tell it from a thread's zone. */
    tl_site site = tl_replay_site(&feed->replay, zone->site);
    feed->scratch.size = 0;
    tl_buffer_add(&feed->scratch, site.name.data, site.name.size);
    tl_buffer_add_string(&feed->scratch, " [async]");
    site.name = tl_buffer_text(&feed->scratch);
    uint32_t location = tl_feed_locate(feed, site, false);
    tl_feed_put_begin(feed, location, advance(feed, lane, zone->start_ns), tl_text_of(""));
    if (location & TL_FEED_FOLDED && tl_feed_offer_text(feed, site.name, TL_FEED_NAME_SIZE))
        TL_FEED_PUT(feed, ZONE_NAME, "", 0);
}

static void end_async(void *context, const tl_flow *zone, tl_flow_fate fate) {
    tl_feed *feed = context;
    const tl_map_entry *entry = tl_map_find(&feed->async_lanes, zone->number);
    if (!entry)
        return;
    tl_feed_row *lane = entry->pointer;
    tl_map_remove(&feed->async_lanes, zone->number);
    lane->is_busy = false;
    uint64_t tick = advance(feed, lane,
                            feed->event ? feed->replay.now_ns
                                        : tl_replay_end_of(&feed->replay, zone->key.scope));
    if (fate == TL_FLOW_UNFINISHED) {
        TL_FEED_COUNT(feed, ENDED);
        if (tl_feed_offer_text(feed, tl_text_of("unfinished"), TL_FEED_TEXT_SIZE))
            TL_FEED_PUT(feed, ZONE_TEXT, "", 0);
    }
    tl_feed_put_timed(feed, TL_TRACY_ITEM_END, tl_feed_step(&feed->thread_tick, tick), 0);
}

void tl_feed_start_pairs(tl_feed *feed) {
    feed->stacks = tl_spill_make();
    feed->replay.stored_kinds = TL_MEMORY_KINDS;
    feed->replay.store_stack = store_stack;
    tl_blocks_start(&feed->blocks, &feed->mistakes,
                    (tl_block_visitor){begin_block, end_block, feed});
    feed->async_lanes = tl_map_make(&tl_heap);
    tl_flows_start(&feed->async_zones, &feed->mistakes, true,
                   (tl_flow_visitor){begin_async, .ended = end_async, .context = feed});
}

void tl_feed_finish_pairs(tl_feed *feed) {
    feed->blocks.visitor.ended = NULL; /* what is live stays so */
    tl_blocks_finish(&feed->blocks);
    tl_spill_free(&feed->stacks);
    tl_flows_finish(&feed->async_zones);
    tl_map_free(&feed->async_lanes);
}
