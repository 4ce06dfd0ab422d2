/* Items into frames, and texts and stacks into items. */
#include "tracy/serve_internal.h"

#include <lz4.h>
#include <stdlib.h>

enum { SLACK = 64, RECENT = 1 << 16 };
/* In protocol 82, each longer form of a size or a step starts where the shorter ones end. */
#define SHORT_TEXTS 256
#define STEPS_16 (UINT64_C(1) << 16)
#define STEPS_32 (STEPS_16 + (UINT64_C(1) << 32))

bool tl_feed_start_wire(tl_feed *feed) {
    feed->frame = malloc(TL_TRACY_FRAME_LIMIT + SLACK);
    feed->packed = malloc(sizeof(uint32_t) + TL_TRACY_PACKED_LIMIT);
    feed->recent = calloc(RECENT, sizeof *feed->recent);
    return feed->frame && feed->packed && feed->recent;
}

void tl_feed_free_wire(tl_feed *feed) {
    free(feed->frame);
    free(feed->packed);
    free(feed->recent);
}

void tl_feed_flush(tl_feed *feed, uint64_t wait_ns) {
    tl_text out = {(const char *)feed->packed, 0};
    if (feed->used && !feed->is_over) {
        uint32_t size = (uint32_t)LZ4_compress_default((const char *)feed->frame,
                                                       (char *)feed->packed + sizeof size,
                                                       (int)feed->used, TL_TRACY_PACKED_LIMIT);
        memcpy(feed->packed, &size, sizeof size);
        out.size = sizeof size + size;
        feed->flushed_ns = tl_os_monotonic_ns();
    }
    feed->used = 0;
    if (!feed->is_over && !feed->peer->exchange(feed->peer, out, wait_ns))
        feed->is_over = true;
}

void tl_feed_put_timed(tl_feed *feed, tl_tracy_item item, uint64_t step, uint64_t other) {
    enum { AS_32 = 1, AS_16 = 2 }; /* how the forms follow each other in the table */
    bool is_sample = item == TL_TRACY_ITEM_SAMPLE;
    if (feed->protocol.version == TL_TRACY_0_13) {
        TL_FEED_PUT_AS(feed, item, "88", step, other);
    } else if (is_sample) {
        unsigned form = step < STEPS_16 ? AS_16 : step < STEPS_32 ? AS_32 : 0;
        step -= form == AS_32 ? STEPS_16 : !form && (int64_t)step > 0 ? STEPS_32 : 0;
        TL_FEED_PUT_AS(feed, item + form, "48", other, step);
    } else if (step < STEPS_16) {
        TL_FEED_PUT_AS(feed, item + AS_16, "28", step, other);
    } else if (step < STEPS_32) {
        TL_FEED_PUT_AS(feed, item + AS_32, "48", step - STEPS_16, other);
    } else {
        TL_FEED_PUT_AS(feed, item, "88", (int64_t)step < 0 ? step : step - STEPS_32, other);
    }
}

static void put_sized(tl_feed *feed, tl_tracy_item item, uint64_t address, uint64_t size,
                      size_t size_bytes, tl_text data) {
    uint8_t *at = tl_feed_put(feed, item, "8", &address, size_bytes + data.size);
    memcpy(at, &size, size_bytes);
    if (data.size)
        memcpy(at + size_bytes, data.data, data.size);
}

void tl_feed_put_data(tl_feed *feed, tl_tracy_item item, uint64_t address, tl_text data) {
    bool is_long = item == TL_TRACY_ITEM_IMAGE_DATA || item == TL_TRACY_ITEM_CODE ||
                   item == TL_TRACY_ITEM_SOURCE;
    put_sized(feed, item, address, data.size, is_long ? 4 : 2, data);
}

void tl_feed_fit(tl_feed *feed, tl_buffer *out, tl_text text, size_t limit) {
    static const char mark[] = "...";
    bool is_cut = text.size > limit;
    size_t start = out->size, size = is_cut ? limit - strlen(mark) : text.size;
    for (int i = 0; is_cut && i < 3 && (text.data[size] & 0xc0) == 0x80; i++)
        size--; /* not within a character */
    tl_buffer_add(out, text.data, size);
    for (size_t i = start; i < out->size; i++)
        out->data[i] = out->data[i] ? out->data[i] : ' ';
    if (is_cut) {
        tl_buffer_add_string(out, mark);
        TL_FEED_COUNT(feed, CUT);
    }
    tl_feed_require(feed, !out->failed);
}

void tl_feed_put_text(tl_feed *feed, tl_tracy_item item, tl_text text, size_t limit) {
    feed->fitted.size = 0;
    tl_feed_fit(feed, &feed->fitted, text, limit);
    text = tl_buffer_text(&feed->fitted);
    if (feed->protocol.version == TL_TRACY_0_13)
        put_sized(feed, item, 0, text.size, 2, text);
    else if (text.size >= SHORT_TEXTS)
        put_sized(feed, item, 0, text.size - SHORT_TEXTS, 2, text);
    else
        put_sized(feed,
                  item == TL_TRACY_ITEM_TEXT ? TL_TRACY_ITEM_SHORT_TEXT
                                             : TL_TRACY_ITEM_SHORT_SECOND_TEXT,
                  0, text.size, 1, text);
}

/* Whatever was not sent lately counts as new, so `*different` is never too low. */
static bool has_room_for(tl_feed *feed, uint64_t hash, uint64_t *different) {
    uint64_t *recent = &feed->recent[hash % RECENT];
    if (*recent == hash)
        return true;
    if (*different >= TL_FEED_DIFFERENT)
        return false;
    ++*different;
    *recent = hash;
    return true;
}

bool tl_feed_offer_text(tl_feed *feed, tl_text text, size_t limit) {
    if (!has_room_for(feed, tl_hash(text.data, text.size) + limit, &feed->different_texts)) {
        TL_FEED_COUNT(feed, TEXT);
        return false;
    }
    tl_feed_put_text(feed, TL_TRACY_ITEM_TEXT, text, limit);
    return true;
}

bool tl_feed_offer_stack(tl_feed *feed, tl_text stack) {
    tl_stack_frame frames[TL_STACK_LIMIT];
    uint64_t addresses[TL_STACK_LIMIT];
    size_t count = tl_stack_decode(stack, frames);
    if (!count)
        return false;
    bool fits = has_room_for(feed, tl_hash(stack.data, stack.size), &feed->different_stacks);
    for (size_t i = 0; i < count && fits; i++)
        fits = (addresses[i] = tl_feed_frame_address(feed, frames[i])) != 0;
    if (fits)
        tl_feed_put_data(feed, TL_TRACY_ITEM_STACK, 0,
                         (tl_text){(const char *)addresses, count * sizeof *addresses});
    else
        TL_FEED_COUNT(feed, STACK);
    return fits;
}
