/* GPU zones. Tracy is told them as they were placed, on the trace's own clock, so it needs no
 * calibration, and each query has its time at once.
 *
 * It keeps a stack for each context and thread, and needs zones in order of their starts. Ours are
 * placed as their timestamps come. So they wait to be sorted, and then each goes where it fits: on
 * the thread that issued it, or else on a lane. */
#include "tracy/serve_internal.h"

#include <stdlib.h>

enum { WAITING_LIMIT = 1 << 16, DEPTH_LIMIT = 256 };
enum { METAL = 6, CUSTOM = 7, CUDA = 8 }; /* Tracy's numbers, which are ours to METAL */

typedef struct {
    const tl_gpu_context *context;
    uint64_t start, end, issued, closed; /* ticks */
    uint32_t location, thread, depth;
} placed;

typedef struct {
    uint64_t end, closed;
} open_zone;

/* By the context's address; scope 0 is the context itself, and any other is a thread's id. */
typedef struct {
    tl_key key;
    uint32_t number; /* 1 + Tracy's, or 0 until it has been told */
    uint64_t name_number, tick;
    tl_buffer open;
} timeline;

static void put_time(tl_feed *feed, uint32_t context, uint64_t tick) {
    TL_FEED_PUT(feed, GPU_TIME, "821", tl_feed_step(&feed->gpu_tick, tick), 0, context);
}

/* Tracy would take a long step back for a counter that has wrapped. */
static void put_sync(tl_feed *feed, uint32_t context, uint64_t tick) {
    if (tick + INT32_MAX < feed->gpu_ticks[context])
        TL_FEED_PUT(feed, GPU_SYNC, "881", tick, tick, context);
    feed->gpu_ticks[context] = tick;
}

static void close_until(tl_feed *feed, timeline *row, uint64_t tick) {
    for (; row->open.size; row->open.size -= sizeof(open_zone)) {
        const open_zone *top =
            &TL_ITEMS(open_zone, &row->open)[TL_LENGTH(open_zone, &row->open) - 1];
        if (top->end > tick)
            break;
        put_sync(feed, row->number - 1, top->end);
        TL_FEED_PUT(feed, SERIAL_GPU_END, "8421", tl_feed_step(&feed->serial_tick, top->closed),
                    row->key.scope, 0, row->number - 1);
        put_time(feed, row->number - 1, top->end);
        row->tick = tl_max(row->tick, top->end);
    }
}

/* 1 + Tracy's number for it, or 0. */
static uint32_t announce(tl_feed *feed, const tl_gpu_context *context) {
    timeline *known = tl_keyed_put(&feed->gpu_rows, 0, (uintptr_t)context);
    if (!tl_feed_require(feed, known) ||
        (!known->number && feed->gpu_count == TL_FEED_GPU_CONTEXTS))
        return 0;
    if (!known->number) {
        const float period = 1;
        uint32_t bits;
        memcpy(&bits, &period, sizeof bits);
        known->number = ++feed->gpu_count;
        TL_FEED_PUT(feed, GPU_CREATE, "8844111", TL_FEED_FIRST_TICK, TL_FEED_FIRST_TICK, 0, bits,
                    known->number - 1, false,
                    context->api == METAL + 1               ? CUDA
                    : context->api && context->api <= METAL ? context->api
                                                            : CUSTOM);
    }
    if (context->name.size && known->name_number != context->name_number + 1) {
        known->name_number = context->name_number + 1;
        feed->scratch.size = 0;
        tl_feed_fit(feed, &feed->scratch, tl_buffer_text(&context->name), TL_FEED_NAME_SIZE);
        tl_feed_add_owner(feed, &feed->scratch, context->process);
        if (tl_feed_offer_text(feed, tl_buffer_text(&feed->scratch), TL_FEED_TEXT_SIZE))
            TL_FEED_PUT(feed, GPU_NAME, "1", known->number - 1);
    }
    return known->number;
}

static bool try_row(tl_feed *feed, const placed *zone, uint32_t number, tl_feed_row *thread) {
    timeline *row = tl_keyed_put(&feed->gpu_rows, thread->id, (uintptr_t)zone->context);
    if (!tl_feed_require(feed, row))
        return true;
    if (!row->number) {
        *row = (timeline){row->key, number, .open = tl_buffer_make(&tl_heap)};
        tl_feed_introduce(feed, thread);
    }
    close_until(feed, row, zone->start);
    size_t depth = TL_LENGTH(open_zone, &row->open);
    if (zone->start < row->tick || depth > tl_min(zone->depth, DEPTH_LIMIT) ||
        (depth && TL_ITEMS(open_zone, &row->open)[depth - 1].end < zone->end))
        return false;
    tl_buffer_add(&row->open, &(open_zone){zone->end, zone->closed}, sizeof(open_zone));
    tl_feed_require(feed, !row->open.failed);
    row->tick = zone->start;
    put_sync(feed, number - 1, zone->start);
    if (zone->location & TL_FEED_FOLDED)
        TL_FEED_COUNT(feed, LOCATION);
    if (zone->location & TL_FEED_MADE)
        tl_feed_put_made_location(feed, zone->location);
    TL_FEED_PUT_AS(feed,
                   zone->location & TL_FEED_MADE ? TL_TRACY_ITEM_SERIAL_GPU_BEGIN_MADE
                                                 : TL_TRACY_ITEM_SERIAL_GPU_BEGIN,
                   "84218", tl_feed_step(&feed->serial_tick, zone->issued), thread->id, 0,
                   number - 1, tl_feed_address(TL_FEED_LOCATION, (uint16_t)zone->location));
    put_time(feed, number - 1, zone->start);
    return true;
}

static void send_zone(tl_feed *feed, const placed *zone) {
    uint32_t number = announce(feed, zone->context);
    if (!number) {
        TL_FEED_COUNT(feed, GPU);
        return;
    }
    if (try_row(feed, zone, number, tl_feed_admit(feed, tl_feed_row_of(feed, zone->thread))))
        return;
    tl_feed_row *lane = &feed->gpu_lanes;
    while (lane && !try_row(feed, zone, number, lane))
        lane = tl_feed_next_lane(feed, lane);
    if (!lane)
        TL_FEED_COUNT(feed, NO_LANE);
}

static int compare_placed(const void *left, const void *right) {
    const placed *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

/* Those that start before `tick`, and at least `least`. */
static void send_earliest(tl_feed *feed, uint64_t tick, size_t least) {
    placed *all = TL_ITEMS(placed, &feed->gpu_zones);
    size_t count = TL_LENGTH(placed, &feed->gpu_zones), sent = 0;
    if (!count)
        return;
    qsort(all, count, sizeof *all, compare_placed);
    for (; sent < count && (sent < least || all[sent].start < tick); sent++)
        send_zone(feed, &all[sent]);
    feed->gpu_zones.size -= sent * sizeof *all;
    memmove(all, all + sent, feed->gpu_zones.size);
}

void tl_feed_release_gpu(tl_feed *feed, uint64_t time_ns) {
    uint64_t tick = time_ns == UINT64_MAX ? time_ns : tl_feed_tick(feed, time_ns);
    send_earliest(feed, tick, 0);
    for (timeline *row = NULL; (row = tl_keyed_next(&feed->gpu_rows, row));)
        close_until(feed, row, tick);
}

static void place(void *context, const tl_gpu_zone *zone) {
    tl_feed *feed = context;
    if (!tl_feed_keeps(feed, zone->start_ns))
        return;
    uint64_t start = tl_feed_tick(feed, zone->start_ns),
             issued = tl_feed_tick(feed, zone->issued_ns);
    placed added = {zone->context,
                    start,
                    tl_max(start, tl_feed_tick(feed, zone->start_ns + zone->duration_ns)),
                    issued,
                    tl_max(issued, tl_feed_tick(feed, tl_gpu_zone_closed(zone))),
                    tl_feed_locate_replayed(feed, zone->site),
                    zone->thread,
                    zone->depth};
    tl_buffer_add(&feed->gpu_zones, &added, sizeof added);
    tl_feed_require(feed, !feed->gpu_zones.failed);
    if (TL_LENGTH(placed, &feed->gpu_zones) == WAITING_LIMIT)
        send_earliest(feed, 0, WAITING_LIMIT / 2);
}

static void settle(void *context, const tl_gpu_zone *zone) {
    tl_feed *feed = context;
    if (zone->fate == TL_GPU_UNTIMED && tl_feed_keeps(feed, zone->issued_ns))
        TL_FEED_COUNT(feed, GPU);
}

void tl_feed_start_gpu(tl_feed *feed) {
    feed->gpu_rows = TL_KEYED(timeline);
    feed->gpu_zones = tl_buffer_make(&tl_heap);
    tl_gpu_start(&feed->gpu, &feed->mistakes, (tl_gpu_visitor){place, settle, feed});
}

void tl_feed_finish_gpu(tl_feed *feed) {
    tl_gpu_finish(&feed->gpu);
    tl_feed_release_gpu(feed, UINT64_MAX);
    for (timeline *row = NULL; (row = tl_keyed_next(&feed->gpu_rows, row));)
        if (row->key.scope)
            tl_buffer_free(&row->open);
    tl_keyed_free(&feed->gpu_rows);
    tl_buffer_free(&feed->gpu_zones);
    tl_gpu_free(&feed->gpu);
}
