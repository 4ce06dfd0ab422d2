/* Tracy's C functions for locks. A release is told of after the unlock, so it may be later than the
 * next thread's hold; the reports put that right. Included by functions.h. */
#ifndef TICKLINE_TRACY_FUNCTIONS_LOCKS_H
#define TICKLINE_TRACY_FUNCTIONS_LOCKS_H

#include "functions.h"

TICKLINE_MAY_SHADOW_
/* NOLINTBEGIN(bugprone-reserved-identifier): Tracy chose these names */

/* Tickline knows a lock by its address. These have numbers that no address can be. */
static inline TICKLINE_UNUSED_ uint64_t
tickline_tracy_announce(const struct ___tracy_source_location_data *location) {
    struct tickline_tracy_state *state = tickline_tracy_get_state();
    tickline_site storage;
    const uint64_t lock =
        (UINTPTR_MAX >> 1) + 1 +
        sizeof(uint64_t) * (state ? __atomic_fetch_add(&state->locks, 1, __ATOMIC_RELAXED) : 0);
    tickline_lock_create(tickline_tracy_location_site(&storage, location), lock);
    return lock;
}

TICKLINE_INLINE_ void
tickline_tracy_mark_lock(const void *lock, const struct ___tracy_source_location_data *location) {
    tickline_site storage;
    if (tickline_tracy_is_on())
        tickline_lock_mark(tickline_tracy_location_site(&storage, location), TICKLINE_ID_(lock));
}

/* Always 1, which has the caller report that it has the lock. Recording may have begun by then. */
TICKLINE_INLINE_ int32_t tickline_tracy_wait_for(const void *lock, uint32_t shared) {
    (void)tickline_call_put(&tickline_tracy_unnamed.site, TICKLINE_KIND_LOCK_ASK + shared,
                            TICKLINE_ID_(lock), 0);
    return 1;
}

/* ---- Plain locks ---- */

TICKLINE_TRACY_CALL_ TracyCLockCtx
___tracy_announce_lockable_ctx(const struct ___tracy_source_location_data *location) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return TICKLINE_TRACY_POINTER_(TracyCLockCtx, tickline_tracy_announce(location));
}

TICKLINE_TRACY_CALL_ void ___tracy_terminate_lockable_ctx(TracyCLockCtx lock) {
    tickline_lock_destroy(TICKLINE_ID_(lock));
}

TICKLINE_TRACY_CALL_ void
___tracy_mark_lockable_ctx(TracyCLockCtx lock,
                           const struct ___tracy_source_location_data *location) {
    tickline_tracy_mark_lock(lock, location);
}

TICKLINE_TRACY_CALL_ void ___tracy_custom_name_lockable_ctx(TracyCLockCtx lock, const char *name,
                                                            size_t size) {
    tickline_lock_name(TICKLINE_ID_(lock), name, size);
}

TICKLINE_TRACY_CALL_ int32_t ___tracy_before_lock_lockable_ctx(TracyCLockCtx lock) {
    return tickline_tracy_wait_for(lock, 0);
}

TICKLINE_TRACY_CALL_ void ___tracy_after_lock_lockable_ctx(TracyCLockCtx lock) {
    tickline_lock_obtained(&tickline_tracy_unnamed.site, TICKLINE_ID_(lock), 0);
}

TICKLINE_TRACY_CALL_ void ___tracy_after_try_lock_lockable_ctx(TracyCLockCtx lock,
                                                               int32_t obtained) {
    tickline_lock_tried(&tickline_tracy_unnamed.site, TICKLINE_ID_(lock), 0, obtained);
}

TICKLINE_TRACY_CALL_ void ___tracy_after_unlock_lockable_ctx(TracyCLockCtx lock) {
    tickline_lock_released(&tickline_tracy_unnamed.site, TICKLINE_ID_(lock), 0);
}

/* ---- Shared locks ---- */

TICKLINE_TRACY_CALL_14_ TracyCSharedLockCtx
___tracy_announce_shared_lockable_ctx(const struct ___tracy_source_location_data *location) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return TICKLINE_TRACY_POINTER_(TracyCSharedLockCtx, tickline_tracy_announce(location));
}

TICKLINE_TRACY_CALL_14_ void ___tracy_terminate_shared_lockable_ctx(TracyCSharedLockCtx lock) {
    tickline_lock_destroy(TICKLINE_ID_(lock));
}

TICKLINE_TRACY_CALL_14_ void
___tracy_mark_shared_lockable_ctx(TracyCSharedLockCtx lock,
                                  const struct ___tracy_source_location_data *location) {
    tickline_tracy_mark_lock(lock, location);
}

TICKLINE_TRACY_CALL_14_ void
___tracy_custom_name_shared_lockable_ctx(TracyCSharedLockCtx lock, const char *name, size_t size) {
    tickline_lock_name(TICKLINE_ID_(lock), name, size);
}

TICKLINE_TRACY_CALL_14_ int32_t ___tracy_before_lock_shared_lockable_ctx(TracyCSharedLockCtx lock) {
    return tickline_tracy_wait_for(lock, 0);
}

TICKLINE_TRACY_CALL_14_ void ___tracy_after_lock_shared_lockable_ctx(TracyCSharedLockCtx lock) {
    tickline_lock_obtained(&tickline_tracy_unnamed.site, TICKLINE_ID_(lock), 0);
}

TICKLINE_TRACY_CALL_14_ void ___tracy_after_try_lock_shared_lockable_ctx(TracyCSharedLockCtx lock,
                                                                         int32_t obtained) {
    tickline_lock_tried(&tickline_tracy_unnamed.site, TICKLINE_ID_(lock), 0, obtained);
}

TICKLINE_TRACY_CALL_14_ void ___tracy_after_unlock_shared_lockable_ctx(TracyCSharedLockCtx lock) {
    tickline_lock_released(&tickline_tracy_unnamed.site, TICKLINE_ID_(lock), 0);
}

TICKLINE_TRACY_CALL_14_ int32_t
___tracy_before_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock) {
    return tickline_tracy_wait_for(lock, 1);
}

TICKLINE_TRACY_CALL_14_ void
___tracy_after_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock) {
    tickline_lock_obtained(&tickline_tracy_unnamed.site, TICKLINE_ID_(lock), 1);
}

TICKLINE_TRACY_CALL_14_ void
___tracy_after_try_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock, int32_t obtained) {
    tickline_lock_tried(&tickline_tracy_unnamed.site, TICKLINE_ID_(lock), 1, obtained);
}

TICKLINE_TRACY_CALL_14_ void
___tracy_after_unlock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock) {
    tickline_lock_released(&tickline_tracy_unnamed.site, TICKLINE_ID_(lock), 1);
}

/* NOLINTEND(bugprone-reserved-identifier) */
TICKLINE_END_SHADOW_

#endif
