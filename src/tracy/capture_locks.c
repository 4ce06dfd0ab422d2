/* Locks. The client reports a wait before every turn, and a trace has one only where the lock was
 * not to be had. So a wait for a free lock is held back, and kept if another thread gets in first.
 */
#include "tracy/capture_internal.h"

#include <stdlib.h>

enum { LOCK_LIMIT = 1 << 19 }; /* beyond this, those that are yet to be destroyed are forgotten */

typedef struct {
    uint64_t holder; /* the key of the last thread or fiber that had it alone */
    uint32_t name;
    uint32_t depth, sharers;
    uint32_t late_releases; /* of holds that the next turn has ended already */
    bool is_doubtful;       /* this hold began with such a turn */
    uint64_t passed_ns;     /* of a release in this hold that was taken for one of those; or 0 */
    uint32_t turns[2];      /* that would have kept out an exclusive waiter, and a shared one */
} lock;

void tl_capture_forget_locks(tl_capture *self) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->locks, entry));)
        free(entry->pointer);
    tl_map_clear(&self->locks);
    self->recent_lock.key = 0;
}

static lock *find_lock(tl_capture *self, uint64_t key) {
    if (self->locks.count >= LOCK_LIMIT) {
        self->status.notes[TL_CAPTURE_FORGOTTEN] += self->locks.count;
        tl_capture_forget_locks(self);
    }
    tl_map_entry *entry = tl_map_put(&self->locks, key);
    if (entry && !entry->pointer)
        entry->pointer = calloc(1, sizeof(lock));
    if (entry && entry->pointer)
        self->recent_lock = *entry;
    return tl_capture_require(self, entry ? entry->pointer : NULL);
}

/* Locks have numbers from 0 in place of addresses. Null when out of memory. */
static inline lock *take_lock(tl_capture *self, tl_input *fields, tl_capture_event *event) {
    event->value = tl_field(fields, 4) + 1;
    lock *found = self->recent_lock.key == event->value ? self->recent_lock.pointer
                                                        : find_lock(self, event->value);
    event->name = found ? found->name : TL_NO_NAME;
    return found;
}

static inline void add(tl_capture *self, tl_capture_lane *lane, const tl_capture_event *event) {
    tl_capture_add(self, lane, TL_WAY_SERIAL, event);
}

static tl_capture_lane *running_on(tl_capture *self, uint64_t thread_id) {
    return tl_capture_running(tl_capture_thread(self, (uint32_t)thread_id));
}

void tl_capture_confirm_wait(tl_capture *self, tl_capture_lane *lane) {
    tl_capture_wait *wait = &lane->wait;
    const tl_map_entry *entry = wait->lock ? tl_map_find(&self->locks, wait->lock) : NULL;
    const lock *wanted = entry ? entry->pointer : NULL;
    if (!wanted || wanted->turns[wait->is_shared] == wait->turns)
        return;
    add(self, lane,
        &(tl_capture_event){TL_RECORD_LOCK_WAIT, wanted->name, wait->time_ns, wait->lock,
                            .extra = wait->is_shared});
    wait->lock = 0;
}

/* A wait that is not yet a real one can only become so after this event. */
void tl_capture_charge(tl_capture *self, tl_capture_lane *lane, tl_capture_way way,
                       const tl_capture_event *event) {
    if (lane && lane->wait.lock) {
        tl_capture_confirm_wait(self, lane);
        lane->wait.time_ns = tl_max(lane->wait.time_ns, event->time_ns);
    }
    tl_capture_add(self, lane, way, event);
}

static void charge(tl_capture *self, uint64_t holder, const tl_capture_event *event) {
    tl_capture_charge(self, tl_capture_lane_of(self, holder), TL_WAY_SERIAL, event);
}

/* An exclusive release does not say whose it is, and is reported after the unlock. So the next
 * holder's turn may come first, and shows that the hold is over. The next release is then taken for
 * the late one, unless no other follows it. */
static void end_hold_before(tl_capture *self, lock *held, uint64_t key,
                            const tl_capture_event *turn) {
    bool is_displaced = turn->kind == TL_RECORD_LOCK_OBTAINED && held->holder != key;
    if (held->depth != 1 || !(is_displaced || (held->passed_ns && held->holder == key)))
        return;
    charge(self, held->holder,
           &(tl_capture_event){TL_RECORD_LOCK_RELEASED, turn->name,
                               is_displaced ? turn->time_ns : held->passed_ns,
                               .value = turn->value});
    held->depth = 0;
    held->passed_ns = 0;
    held->late_releases++;
    held->is_doubtful = is_displaced && turn->extra == 0;
}

static void take_turn(tl_capture *self, tl_input *fields, uint32_t kind, bool is_shared) {
    tl_capture_event event = {kind, .extra = is_shared};
    tl_capture_lane *lane = running_on(self, tl_field(fields, 4));
    lock *wanted = take_lock(self, fields, &event);
    event.time_ns = tl_capture_serial_time(self, fields);
    if (!wanted || !lane)
        return;
    tl_capture_wait *wait = &lane->wait;
    if (wait->lock == event.value && wait->turns == wanted->turns[wait->is_shared])
        wait->lock = 0; /* as most are, and with no search */
    if (wait->lock)
        tl_capture_confirm_wait(self, lane);
    wait->lock = 0;
    end_hold_before(self, wanted, lane->key, &event);
    bool is_free =
        (!wanted->depth || wanted->holder == lane->key) && (is_shared || !wanted->sharers);
    if (kind == TL_RECORD_LOCK_WAIT && is_free) {
        *wait = (tl_capture_wait){event.value, event.time_ns, wanted->turns[is_shared], is_shared};
        return;
    }
    if (kind == TL_RECORD_LOCK_OBTAINED) {
        wanted->turns[false]++;
        wanted->turns[true] += !is_shared;
        *(is_shared ? &wanted->sharers : &wanted->depth) += 1;
        wanted->holder = is_shared ? wanted->holder : lane->key;
    }
    add(self, lane, &event);
}

static void take_release(tl_capture *self, tl_input *fields, bool is_shared) {
    tl_capture_event event = {TL_RECORD_LOCK_RELEASED, .extra = is_shared};
    lock *held = take_lock(self, fields, &event);
    event.time_ns = tl_capture_serial_time(self, fields);
    if (!held)
        return;
    uint32_t *count = is_shared ? &held->sharers : &held->depth;
    if (!is_shared && held->late_releases && (!held->depth || held->is_doubtful)) {
        held->late_releases--;
        held->passed_ns = held->depth ? event.time_ns : 0;
        return;
    }
    *count -= *count > 0;
    held->is_doubtful = false;
    held->passed_ns = 0;
    if (is_shared) {
        add(self, running_on(self, tl_field(fields, 4)), &event);
    } else if (held->holder) {
        charge(self, held->holder, &event);
    } else { /* its hold began before the recording, so those who have been waiting had cause */
        held->turns[false]++;
        held->turns[true]++;
        self->status.notes[TL_CAPTURE_MALFORMED] += !tl_capture_joined_late(self);
    }
}

static void take_mark(tl_capture *self, tl_input *fields) {
    tl_capture_event event = {TL_RECORD_LOCK_MARK, .time_ns = self->serial_ns};
    tl_capture_lane *lane = running_on(self, tl_field(fields, 4));
    (void)take_lock(self, fields, &event);
    event.name = tl_capture_need(self, TL_TRACY_ASK_LOCATION, tl_field(fields, 8));
    add(self, lane, &event);
}

/* None of these says its thread. Reports forget a lock only if some thread destroys it, so that is
 * put down to its last holder. */
static void take_declaration(tl_capture *self, tl_input *fields, uint32_t kind) {
    tl_capture_event event = {.kind = kind};
    lock *declared = take_lock(self, fields, &event);
    if (!declared)
        return;
    if (kind != TL_RECORD_LOCK_NAME)
        self->serial_ns = tl_max(self->serial_ns, tl_capture_time(self, tl_field(fields, 8)));
    event.time_ns = self->serial_ns;
    tl_text name;
    uint64_t holder = 0;
    if (kind == TL_RECORD_LOCK_CREATE) {
        event.name = tl_capture_need(self, TL_TRACY_ASK_LOCATION, tl_field(fields, 8));
        *declared = (lock){.name = event.name};
    } else if (kind == TL_RECORD_LOCK_DESTROY) {
        holder = declared->holder;
        free(declared);
        tl_map_remove(&self->locks, event.value);
        self->recent_lock.key = 0;
    } else if (tl_capture_take_held(self, &self->text, &name)) {
        event.site = tl_capture_site_named(self, name);
    }
    if (holder)
        charge(self, holder, &event);
    else
        tl_capture_add(self, &self->own, TL_WAY_ZONES, &event);
}

bool tl_capture_take_lock_item(tl_capture *self, tl_capture_item *item) {
    tl_tracy_item type = item->type;
    tl_input *fields = &item->fields;
    if (type == TL_TRACY_ITEM_LOCK_WAIT || type == TL_TRACY_ITEM_SHARED_WAIT)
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
