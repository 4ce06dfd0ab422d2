/* Allocations and frees. The client sends those of all threads by its serial queue. */
#include "tracy/capture_internal.h"

static inline void add(tl_capture *self, uint32_t thread_id, const tl_capture_event *event) {
    tl_capture_add(self, tl_capture_running(tl_capture_thread(self, thread_id)), TL_WAY_SERIAL,
                   event);
}

/* `form` counts from the first of eight types: 1 is in a pool, 2 frees, and 4 has a stack. */
static void take_block(tl_capture *self, tl_input *fields, unsigned form) {
    tl_capture_event event = {form & 2 ? TL_RECORD_FREE : TL_RECORD_ALLOC,
                              form & 1 ? self->pool : TL_NO_NAME,
                              .time_ns = tl_capture_serial_time(self, fields)};
    uint32_t thread_id = (uint32_t)tl_field(fields, 4);
    event.value = tl_field(fields, 8);
    event.extra = form & 2 ? 0 : tl_field(fields, 6);
    if (form & 4)
        event.stack = tl_capture_use_stack(self, &self->serial_stack, TL_FROM_CALL);
    add(self, thread_id, &event);
}

static void take_discard(tl_capture *self, tl_input *fields) {
    tl_capture_event event = {TL_RECORD_DISCARD, .time_ns = tl_capture_serial_time(self, fields)};
    uint32_t thread_id = (uint32_t)tl_field(fields, 4);
    event.name = tl_capture_need(self, TL_TRACY_ASK_STRING, tl_field(fields, 8));
    /* 0.13 sends its stack without saying so. */
    event.stack = tl_capture_use_stack(self, &self->serial_stack, TL_FROM_CALL);
    add(self, thread_id, &event);
}

bool tl_capture_take_memory_item(tl_capture *self, tl_capture_item *item) {
    tl_tracy_item type = item->type;
    tl_input *fields = &item->fields;
    if (type >= TL_TRACY_ITEM_ALLOC && type <= TL_TRACY_ITEM_FREE_POOLED_STACK)
        take_block(self, fields, type - TL_TRACY_ITEM_ALLOC);
    else if (type == TL_TRACY_ITEM_POOL)
        self->pool = tl_capture_need(self, TL_TRACY_ASK_STRING, tl_field(fields, 8));
    else if (type == TL_TRACY_ITEM_DISCARD || type == TL_TRACY_ITEM_DISCARD_STACK)
        take_discard(self, fields);
    else
        return false;
    return true;
}
