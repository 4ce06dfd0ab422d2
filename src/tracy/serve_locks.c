/* Locks. To Tracy, every hold follows a wait, every wait ends in a hold, and a lock has a bit for
 * each of 64 threads. The last of those *seats* stands for all that came too late for one. */
#include "tracy/serve_internal.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    uint32_t thread;             /* Tracy's id */
    uint32_t waits[2], holds[2]; /* by whether they are shared */
} seat;

typedef struct {
    uint32_t id, name;
    uint32_t owner; /* the thread that holds it alone, or 0 */
    bool can_share;
    tl_buffer seats;
} lock_note;

static lock_note left_out;

static uint64_t step_now(tl_feed *feed) {
    return tl_feed_step(&feed->serial_tick, tl_feed_tick(feed, feed->replay.now_ns));
}

static uint64_t locate(tl_feed *feed, uint32_t site) {
    return tl_feed_address(TL_FEED_LOCATION, (uint16_t)tl_feed_locate(
                                                 feed, tl_replay_site(&feed->replay, site), true));
}

static void put_name(tl_feed *feed, const tl_lock *lock, lock_note *note) {
    tl_buffer *name = &feed->scratch;
    name->size = 0;
    tl_feed_fit(feed, name, tl_replay_name(&feed->replay, lock->name), TL_FEED_NAME_SIZE);
    if (!name->size)
        tl_text_format(name, "0x%" PRIx64, lock->address);
    tl_feed_add_owner(feed, name, lock->process);
    if (tl_feed_offer_text(feed, tl_buffer_text(name), TL_FEED_TEXT_SIZE))
        TL_FEED_PUT(feed, LOCK_NAME, "4", note->id);
    note->name = lock->name;
}

/* Tracy hears of a lock at its first use. */
static void announce(tl_feed *feed, tl_lock *lock) {
    lock_note *note = feed->lock_count < TL_FEED_LOCKS ? malloc(sizeof *note) : &left_out;
    if (note == &left_out || !tl_feed_require(feed, note)) {
        TL_FEED_COUNT(feed, LOCK);
        lock->note = &left_out;
        return;
    }
    *note = (lock_note){feed->lock_count++, .can_share = tl_feed_may_be_shared(feed, lock->address),
                        .seats = tl_buffer_make(&tl_heap)};
    lock->note = note;
    TL_FEED_PUT(feed, LOCK_CREATE, "4881", note->id, tl_feed_tick(feed, feed->replay.now_ns),
                locate(feed, lock->site), note->can_share);
    put_name(feed, lock, note);
}

/* Null for a wait or a hold that is not sent, from its beginning to its end. */
static seat *seat_of(tl_feed *feed, tl_lock *lock, const tl_lock_turn *turn) {
    if (!turn->thread || !feed->event || !tl_feed_keeps(feed, turn->start_ns))
        return NULL;
    if (!lock->note)
        announce(feed, lock);
    lock_note *note = lock->note;
    if (note == &left_out)
        return NULL;
    if (note->name != lock->name)
        put_name(feed, lock, note);
    uint32_t thread = tl_feed_id_of(feed, turn->thread, lock->process);
    size_t count = TL_LENGTH(seat, &note->seats);
    seat *others = NULL;
    for (seat *one = TL_ITEMS(seat, &note->seats); count--; one++) {
        if (one->thread == thread)
            return one;
        others = one->thread == feed->others.id ? one : others;
    }
    if (TL_LENGTH(seat, &note->seats) + !others == TL_FEED_LOCK_THREADS) {
        if (others)
            return others;
        thread = feed->others.id;
    }
    seat *added = tl_buffer_extend(&note->seats, sizeof *added);
    if (tl_feed_require(feed, added))
        added->thread = thread;
    return added;
}

static bool is_shared(const tl_lock *lock, const tl_lock_turn *turn) {
    return turn->shared && ((const lock_note *)lock->note)->can_share;
}

static void put_wait(tl_feed *feed, const lock_note *note, uint32_t thread, bool shared) {
    TL_FEED_PUT_AS(feed, shared ? TL_TRACY_ITEM_SHARED_WAIT : TL_TRACY_ITEM_LOCK_WAIT, "448",
                   thread, note->id, step_now(feed));
}

static void put_obtain(tl_feed *feed, const lock_note *note, uint32_t thread, bool shared) {
    TL_FEED_PUT_AS(feed, shared ? TL_TRACY_ITEM_SHARED_OBTAIN : TL_TRACY_ITEM_LOCK_OBTAIN, "448",
                   thread, note->id, step_now(feed));
}

static void put_release(tl_feed *feed, const lock_note *note, uint32_t thread, bool shared) {
    TL_FEED_PUT_AS(feed, shared ? TL_TRACY_ITEM_SHARED_RELEASE : TL_TRACY_ITEM_LOCK_RELEASE, "484",
                   note->id, step_now(feed), thread);
}

static void obtain(tl_feed *feed, lock_note *note, seat *taker, bool shared, bool has_waited) {
    if (taker->holds[shared] || (!shared && note->owner))
        put_release(feed, note, taker->thread, shared);
    if (!taker->waits[shared])
        put_wait(feed, note, taker->thread, shared);
    put_obtain(feed, note, taker->thread, shared);
    taker->holds[shared]++;
    taker->waits[shared] -= has_waited;
    note->owner = shared ? note->owner : taker->thread;
    if (taker->waits[shared])
        put_wait(feed, note, taker->thread, shared);
}

static void release(tl_feed *feed, lock_note *note, seat *holder, bool shared) {
    if (!holder->holds[shared] || --holder->holds[shared] ||
        (!shared && note->owner != holder->thread))
        return;
    put_release(feed, note, holder->thread, shared);
    note->owner = shared ? note->owner : 0;
}

/* Only a hold ends a wait, so the owner steps aside for no time. */
static void cancel_wait(tl_feed *feed, tl_lock *lock, const tl_lock_turn *wait) {
    seat *waiter = seat_of(feed, lock, wait);
    if (!waiter)
        return;
    lock_note *note = lock->note;
    bool shared = is_shared(lock, wait);
    if (--waiter->waits[shared])
        return;
    uint32_t displaced = !shared ? note->owner : waiter->holds[true] ? waiter->thread : 0;
    if (displaced)
        put_release(feed, note, displaced, shared);
    put_obtain(feed, note, waiter->thread, shared);
    put_release(feed, note, waiter->thread, shared);
    if (!displaced)
        return;
    put_wait(feed, note, displaced, shared);
    put_obtain(feed, note, displaced, shared);
    for (size_t i = 0; i < TL_LENGTH(seat, &note->seats); i++) {
        const seat *one = &TL_ITEMS(seat, &note->seats)[i];
        if (one->thread == displaced && one->waits[shared])
            put_wait(feed, note, displaced, shared);
    }
}

/* ---- The follower's news ---- */

static void begin_turn(void *context, tl_lock *lock, const tl_lock_turn *turn, bool is_wait) {
    tl_feed *feed = context;
    seat *taker = seat_of(feed, lock, turn);
    if (!taker)
        return;
    bool shared = is_shared(lock, turn);
    tl_feed_reveal(feed, taker->thread, tl_feed_tick(feed, feed->replay.now_ns));
    if (taker->thread == feed->others.id)
        TL_FEED_COUNT(feed, CROWD);
    if (is_wait) {
        if (!taker->waits[shared]++)
            put_wait(feed, lock->note, taker->thread, shared);
        return;
    }
    bool has_waited = feed->obtaining.lock && is_shared(lock, &feed->obtaining.wait) == shared;
    if (has_waited)
        feed->obtaining.lock = NULL;
    obtain(feed, lock->note, taker, shared, has_waited);
}

static void end_wait(void *context, tl_lock *lock, const tl_lock_wait *wait) {
    tl_feed *feed = context;
    if (wait->outcome == TL_WAIT_OPEN || !seat_of(feed, lock, &wait->turn))
        return;
    if (wait->outcome == TL_WAIT_OBTAINED) {
        feed->obtaining.lock = lock;
        feed->obtaining.wait = wait->turn;
    } else {
        TL_FEED_COUNT(feed, GAVE_UP);
        cancel_wait(feed, lock, &wait->turn);
    }
}

static void forget_hold(void *context, tl_lock *lock, const tl_lock_turn *hold) {
    tl_feed *feed = context;
    seat *holder = seat_of(feed, lock, hold);
    if (!holder)
        return;
    lock_note *note = lock->note;
    if (hold->site != lock->site)
        TL_FEED_PUT(feed, LOCK_MARK, "448", holder->thread, note->id, locate(feed, hold->site));
    release(feed, note, holder, is_shared(lock, hold));
}

static void end_hold(void *context, tl_lock *lock, const tl_lock_hold *hold) {
    forget_hold(context, lock, &hold->turn);
}

static void note_try(void *context, tl_lock *lock, bool obtained, bool shared) {
    tl_feed *feed = context;
    (void)lock, (void)shared;
    if (!obtained && tl_feed_keeps(feed, feed->replay.now_ns))
        TL_FEED_COUNT(feed, TRY);
}

static void end_lock(void *context, tl_lock *lock) {
    tl_feed *feed = context;
    lock_note *note = lock->note;
    if (!note || note == &left_out)
        return;
    if (note->name != lock->name)
        put_name(feed, lock, note);
    if (feed->event && tl_feed_keeps(feed, feed->replay.now_ns))
        TL_FEED_PUT(feed, LOCK_DESTROY, "48", note->id, tl_feed_tick(feed, feed->replay.now_ns));
    tl_buffer_free(&note->seats);
    free(note);
}

void tl_feed_start_locks(tl_feed *feed) {
    tl_locks_start(
        &feed->locks, &feed->mistakes,
        (tl_lock_visitor){note_try, end_wait, end_hold, end_lock, begin_turn, forget_hold, feed});
}

void tl_feed_take_lock(tl_feed *feed, const tl_event *event) {
    tl_locks_take(&feed->locks, event);
    /* No hold followed: it was a nested one, or is out of the range. */
    if (feed->obtaining.lock)
        cancel_wait(feed, feed->obtaining.lock, &feed->obtaining.wait);
    feed->obtaining.lock = NULL;
}
