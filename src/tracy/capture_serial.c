/* Locks and memory. The client sends those of all threads by its serial queue. */
#include "tracy/capture_internal.h"

enum { LOCK_LIMIT = 1 << 20 }; /* beyond this, those that are yet to be destroyed are forgotten */

static uint64_t take_time(tl_capture *self, tl_input *fields) {
    return self->serial_ns = tl_capture_time(self, self->serial_tick += tl_field(fields, 8));
}

static void add(tl_capture *self, uint32_t thread_id, const tl_capture_event *event) {
    tl_capture_add(self, tl_capture_running(tl_capture_thread(self, thread_id)), TL_WAY_SERIAL,
                   event);
}

/* ---- Locks ---- */

/* Locks have numbers from 0 in place of addresses. Null when out of memory. */
static tl_map_entry *take_lock(tl_capture *self, tl_input *fields, tl_capture_event *event) {
    uint64_t number = tl_field(fields, 4);
    if (self->locks.count >= LOCK_LIMIT)
        tl_map_clear(&self->locks);
    tl_map_entry *lock = tl_capture_require(self, tl_map_put(&self->locks, number));
    event->value = number + 1;
    event->name = lock ? (uint32_t)lock->number : TL_NO_NAME;
    return lock;
}

static uint32_t holder_of(const tl_map_entry *lock) {
    return lock ? (uint32_t)(lock->number >> 32) : 0;
}

static void take_turn(tl_capture *self, tl_input *fields, uint32_t kind, bool is_shared) {
    tl_capture_event event = {kind, .extra = is_shared};
    uint32_t thread_id = (uint32_t)tl_field(fields, 4);
    tl_map_entry *lock = take_lock(self, fields, &event);
    event.time_ns = take_time(self, fields);
    if (lock && kind == TL_RECORD_LOCK_OBTAINED)
        lock->number = (uint64_t)thread_id << 32 | event.name;
    add(self, thread_id, &event);
}

/* An exclusive release does not say whose it is. */
static void take_release(tl_capture *self, tl_input *fields, bool is_shared) {
    tl_capture_event event = {TL_RECORD_LOCK_RELEASED, .extra = is_shared};
    uint32_t thread_id = holder_of(take_lock(self, fields, &event));
    event.time_ns = take_time(self, fields);
    if (is_shared)
        thread_id = (uint32_t)tl_field(fields, 4);
    if (thread_id)
        add(self, thread_id, &event);
    else
        tl_capture_note_one(self, TL_CAPTURE_MALFORMED);
}

static void take_mark(tl_capture *self, tl_input *fields) {
    tl_capture_event event = {TL_RECORD_LOCK_MARK, .time_ns = self->serial_ns};
    uint32_t thread_id = (uint32_t)tl_field(fields, 4);
    (void)take_lock(self, fields, &event);
    event.name = tl_capture_need(self, TL_TRACY_ASK_LOCATION, tl_field(fields, 8));
    add(self, thread_id, &event);
}

/* None of these says its thread. Reports forget a lock only if some thread destroys it, so that is
 * put down to its last holder. */
static void take_declaration(tl_capture *self, tl_input *fields, uint32_t kind) {
    tl_capture_event event = {.kind = kind};
    tl_map_entry *lock = take_lock(self, fields, &event);
    uint32_t holder = holder_of(lock);
    if (kind != TL_RECORD_LOCK_NAME)
        self->serial_ns = tl_max(self->serial_ns, tl_capture_time(self, tl_field(fields, 8)));
    event.time_ns = self->serial_ns;
    tl_text name;
    if (kind == TL_RECORD_LOCK_CREATE && lock)
        lock->number = event.name =
            tl_capture_need(self, TL_TRACY_ASK_LOCATION, tl_field(fields, 8));
    else if (kind == TL_RECORD_LOCK_DESTROY)
        tl_map_remove(&self->locks, event.value - 1);
    else if (tl_capture_take_held(self, &self->text, &name))
        event.site = tl_capture_site_named(self, name);
    if (kind == TL_RECORD_LOCK_DESTROY && holder)
        add(self, holder, &event);
    else
        tl_capture_add(self, &self->own, TL_WAY_ZONES, &event);
}

/* ---- Memory ---- */

/* `form` counts from the first of eight types: 1 is in a pool, 2 frees, and 4 has a stack. */
static void take_block(tl_capture *self, tl_input *fields, unsigned form) {
    tl_capture_event event = {form & 2 ? TL_RECORD_FREE : TL_RECORD_ALLOC,
                              form & 1 ? self->pool : TL_NO_NAME,
                              .time_ns = take_time(self, fields)};
    uint32_t thread_id = (uint32_t)tl_field(fields, 4);
    event.value = tl_field(fields, 8);
    event.extra = form & 2 ? 0 : tl_field(fields, 6);
    if (form & 4)
        event.stack = tl_capture_use_stack(self, &self->serial_stack, TL_FROM_CALL);
    add(self, thread_id, &event);
}

static void take_discard(tl_capture *self, tl_input *fields) {
    tl_capture_event event = {TL_RECORD_DISCARD, .time_ns = take_time(self, fields)};
    uint32_t thread_id = (uint32_t)tl_field(fields, 4);
    event.name = tl_capture_need(self, TL_TRACY_ASK_STRING, tl_field(fields, 8));
    /* 0.13 sends its stack without saying so. */
    event.stack = tl_capture_use_stack(self, &self->serial_stack, TL_FROM_CALL);
    add(self, thread_id, &event);
}

bool tl_capture_take_serial_item(tl_capture *self, tl_capture_item *item) {
    tl_tracy_item type = item->type;
    tl_input *fields = &item->fields;
    if (type >= TL_TRACY_ITEM_ALLOC && type <= TL_TRACY_ITEM_FREE_POOLED_STACK)
        take_block(self, fields, type - TL_TRACY_ITEM_ALLOC);
    else if (type == TL_TRACY_ITEM_POOL)
        self->pool = tl_capture_need(self, TL_TRACY_ASK_STRING, tl_field(fields, 8));
    else if (type == TL_TRACY_ITEM_DISCARD || type == TL_TRACY_ITEM_DISCARD_STACK)
        take_discard(self, fields);
    else if (type == TL_TRACY_ITEM_LOCK_WAIT || type == TL_TRACY_ITEM_SHARED_WAIT)
        take_turn(self, fields, TL_RECORD_LOCK_WAIT, type == TL_TRACY_ITEM_SHARED_WAIT);
    else if (type == TL_TRACY_ITEM_LOCK_OBTAIN || type == TL_TRACY_ITEM_SHARED_OBTAIN)
        take_turn(self, fields, TL_RECORD_LOCK_OBTAINED, type == TL_TRACY_ITEM_SHARED_OBTAIN);
    else if (type == TL_TRACY_ITEM_LOCK_RELEASE || type == TL_TRACY_ITEM_SHARED_RELEASE)
        take_release(self, fields, type == TL_TRACY_ITEM_SHARED_RELEASE);
    else if (type == TL_TRACY_ITEM_LOCK_MARK)
        take_mark(self, fields);
    else if (type == TL_TRACY_ITEM_LOCK_CREATE)
        take_declaration(self, fields, TL_RECORD_LOCK_CREATE);
    else if (type == TL_TRACY_ITEM_LOCK_NAME)
        take_declaration(self, fields, TL_RECORD_LOCK_NAME);
    else if (type == TL_TRACY_ITEM_LOCK_DESTROY)
        take_declaration(self, fields, TL_RECORD_LOCK_DESTROY);
    else
        return false;
    return true;
}
