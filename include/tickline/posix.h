/* Tickline for pthread locks. Each macro takes the arguments of the pthread function that it is
 * named after, calls it, and has its result. Without TICKLINE_ENABLE it is that call alone.
 *
 * The locks are ordinary ones, initialised in any way. TICKLINE_LOCK_CREATE names one; otherwise it
 * is called by the expression that first locked it. These need GCC or Clang. */
#ifndef TICKLINE_POSIX_H
#define TICKLINE_POSIX_H

#include "tickline.h"

#include <errno.h>
#include <pthread.h>

#define TICKLINE_MUTEX_LOCK(mutex) TICKLINE_MUTEX_LOCK_IN(tickline_default_channel, mutex)
#define TICKLINE_MUTEX_TRYLOCK(mutex) TICKLINE_MUTEX_TRYLOCK_IN(tickline_default_channel, mutex)
#define TICKLINE_MUTEX_TIMEDLOCK(mutex, time)                                                      \
    TICKLINE_MUTEX_TIMEDLOCK_IN(tickline_default_channel, mutex, time)
#define TICKLINE_MUTEX_UNLOCK(mutex) TICKLINE_MUTEX_UNLOCK_IN(tickline_default_channel, mutex)
#define TICKLINE_COND_WAIT(cond, mutex) TICKLINE_COND_WAIT_IN(tickline_default_channel, cond, mutex)
#define TICKLINE_COND_TIMEDWAIT(cond, mutex, time)                                                 \
    TICKLINE_COND_TIMEDWAIT_IN(tickline_default_channel, cond, mutex, time)

/* pthread_rwlock_unlock does not say which way the lock was held, so it has two forms here. */
#define TICKLINE_RWLOCK_RDLOCK(lock) TICKLINE_RWLOCK_RDLOCK_IN(tickline_default_channel, lock)
#define TICKLINE_RWLOCK_WRLOCK(lock) TICKLINE_RWLOCK_WRLOCK_IN(tickline_default_channel, lock)
#define TICKLINE_RWLOCK_TRYRDLOCK(lock) TICKLINE_RWLOCK_TRYRDLOCK_IN(tickline_default_channel, lock)
#define TICKLINE_RWLOCK_TRYWRLOCK(lock) TICKLINE_RWLOCK_TRYWRLOCK_IN(tickline_default_channel, lock)
#define TICKLINE_RWLOCK_TIMEDRDLOCK(lock, time)                                                    \
    TICKLINE_RWLOCK_TIMEDRDLOCK_IN(tickline_default_channel, lock, time)
#define TICKLINE_RWLOCK_TIMEDWRLOCK(lock, time)                                                    \
    TICKLINE_RWLOCK_TIMEDWRLOCK_IN(tickline_default_channel, lock, time)
#define TICKLINE_RWLOCK_RDUNLOCK(lock) TICKLINE_RWLOCK_RDUNLOCK_IN(tickline_default_channel, lock)
#define TICKLINE_RWLOCK_WRUNLOCK(lock) TICKLINE_RWLOCK_WRUNLOCK_IN(tickline_default_channel, lock)

/* ---- Their channel forms ---- */

#define TICKLINE_MUTEX_LOCK_IN(channel, mutex)                                                     \
    TICKLINE_BLOCK_(channel, 0u, pthread_mutex_t, mutex, pthread_mutex_trylock,                    \
                    pthread_mutex_lock, )
#define TICKLINE_MUTEX_TRYLOCK_IN(channel, mutex)                                                  \
    TICKLINE_TRY_(channel, 0u, pthread_mutex_t, mutex, pthread_mutex_trylock)
#define TICKLINE_MUTEX_TIMEDLOCK_IN(channel, mutex, time)                                          \
    TICKLINE_BLOCK_(channel, 0u, pthread_mutex_t, mutex, pthread_mutex_trylock,                    \
                    pthread_mutex_timedlock, , time)
#define TICKLINE_MUTEX_UNLOCK_IN(channel, mutex)                                                   \
    TICKLINE_UNLOCK_(channel, 0u, pthread_mutex_t, mutex, pthread_mutex_unlock)
#define TICKLINE_COND_WAIT_IN(channel, cond, mutex)                                                \
    TICKLINE_COND_(channel, pthread_cond_wait, cond, mutex, TICKLINE_NULL_, )
#define TICKLINE_COND_TIMEDWAIT_IN(channel, cond, mutex, time)                                     \
    TICKLINE_COND_(channel, pthread_cond_timedwait, cond, mutex, time, , time)
#define TICKLINE_RWLOCK_RDLOCK_IN(channel, lock)                                                   \
    TICKLINE_BLOCK_(channel, 1u, pthread_rwlock_t, lock, pthread_rwlock_tryrdlock,                 \
                    pthread_rwlock_rdlock, )
#define TICKLINE_RWLOCK_WRLOCK_IN(channel, lock)                                                   \
    TICKLINE_BLOCK_(channel, 0u, pthread_rwlock_t, lock, pthread_rwlock_trywrlock,                 \
                    pthread_rwlock_wrlock, )
#define TICKLINE_RWLOCK_TRYRDLOCK_IN(channel, lock)                                                \
    TICKLINE_TRY_(channel, 1u, pthread_rwlock_t, lock, pthread_rwlock_tryrdlock)
#define TICKLINE_RWLOCK_TRYWRLOCK_IN(channel, lock)                                                \
    TICKLINE_TRY_(channel, 0u, pthread_rwlock_t, lock, pthread_rwlock_trywrlock)
#define TICKLINE_RWLOCK_TIMEDRDLOCK_IN(channel, lock, time)                                        \
    TICKLINE_BLOCK_(channel, 1u, pthread_rwlock_t, lock, pthread_rwlock_tryrdlock,                 \
                    pthread_rwlock_timedrdlock, , time)
#define TICKLINE_RWLOCK_TIMEDWRLOCK_IN(channel, lock, time)                                        \
    TICKLINE_BLOCK_(channel, 0u, pthread_rwlock_t, lock, pthread_rwlock_trywrlock,                 \
                    pthread_rwlock_timedwrlock, , time)
#define TICKLINE_RWLOCK_RDUNLOCK_IN(channel, lock)                                                 \
    TICKLINE_UNLOCK_(channel, 1u, pthread_rwlock_t, lock, pthread_rwlock_unlock)
#define TICKLINE_RWLOCK_WRUNLOCK_IN(channel, lock)                                                 \
    TICKLINE_UNLOCK_(channel, 0u, pthread_rwlock_t, lock, pthread_rwlock_unlock)

/* ---- Not for programs. `...` is empty, or a comma and the deadline. ---- */

#ifdef TICKLINE_ENABLE

/* Strict C11 hides EOWNERDEAD along with robust mutexes. */
#ifdef EOWNERDEAD
#define TICKLINE_GOT_(result) ((result) == 0 || (result) == EOWNERDEAD)
#else
#define TICKLINE_GOT_(result) ((result) == 0)
#endif

#define TICKLINE_ON_LOCK_(channel, type, lock)                                                     \
    TICKLINE_SITE_(tickline_here, channel, #lock, 0);                                              \
    type *const tickline_lock = (lock); /* NOLINT(bugprone-macro-parentheses) */                   \
    uint32_t tickline_tag = tickline_inline_tag(&tickline_here.site)
#define TICKLINE_NOTE_(kind, shared)                                                               \
    (void)tickline_inline_put(tickline_tag, TICKLINE_KIND_LOCK_##kind + (shared),                  \
                              TICKLINE_ID_(tickline_lock), 0)
#define TICKLINE_NOTE_RESULT_(shared)                                                              \
    if (tickline_tag && TICKLINE_GOT_(tickline_result))                                            \
        TICKLINE_NOTE_(OBTAINED, shared);                                                          \
    else if (tickline_tag)                                                                         \
    TICKLINE_NOTE_(FAILED, shared)

/* Trying first spares a free lock the event for the wait. The mask may change during one. */
#define TICKLINE_BLOCK_(channel, shared, type, lock, attempt, block, ...)                          \
    __extension__({                                                                                \
        TICKLINE_ON_LOCK_(channel, type, lock);                                                    \
        int tickline_result = tickline_tag ? attempt(tickline_lock) : EBUSY;                       \
        if (__builtin_expect(!TICKLINE_GOT_(tickline_result), 0)) {                                \
            if (tickline_tag)                                                                      \
                TICKLINE_NOTE_(WAIT, shared);                                                      \
            tickline_result = block(tickline_lock __VA_ARGS__);                                    \
            tickline_tag = tickline_inline_tag(&tickline_here.site);                               \
        }                                                                                          \
        TICKLINE_NOTE_RESULT_(shared);                                                             \
        tickline_result;                                                                           \
    })
#define TICKLINE_TRY_(channel, shared, type, lock, attempt)                                        \
    __extension__({                                                                                \
        TICKLINE_ON_LOCK_(channel, type, lock);                                                    \
        int tickline_result = attempt(tickline_lock);                                              \
        TICKLINE_NOTE_RESULT_(shared);                                                             \
        tickline_result;                                                                           \
    })
#define TICKLINE_UNLOCK_(channel, shared, type, lock, unlock)                                      \
    __extension__({                                                                                \
        TICKLINE_ON_LOCK_(channel, type, lock);                                                    \
        if (tickline_tag)                                                                          \
            TICKLINE_NOTE_(RELEASED, shared);                                                      \
        unlock(tickline_lock);                                                                     \
    })
#define TICKLINE_COND_(channel, wait, cond, mutex, time, ...)                                      \
    __extension__({                                                                                \
        TICKLINE_SITE_(tickline_here, channel, #mutex, 0);                                         \
        tickline_posix_wait(&tickline_here.site, cond, mutex, time);                               \
    })

TICKLINE_MAY_SHADOW_

struct tickline_posix_hold {
    tickline_site *site;
    uint64_t mutex;
};

static inline TICKLINE_UNUSED_ void tickline_posix_obtained(void *hold) {
    const struct tickline_posix_hold *known = TICKLINE_CAST_(struct tickline_posix_hold *, hold);
    tickline_lock_obtained(known->site, known->mutex, 0);
}

/* A thread that is cancelled in the wait has the mutex again when its own handlers run. */
static inline TICKLINE_UNUSED_ int tickline_posix_wait(tickline_site *site, pthread_cond_t *cond,
                                                       pthread_mutex_t *mutex,
                                                       const struct timespec *time) {
    struct tickline_posix_hold hold = {site, TICKLINE_ID_(mutex)};
    volatile int result;
    tickline_lock_released(site, hold.mutex, 0);
    pthread_cleanup_push(tickline_posix_obtained, &hold);
    result = time ? pthread_cond_timedwait(cond, mutex, time) : pthread_cond_wait(cond, mutex);
    pthread_cleanup_pop(result != EPERM);
    return result;
}

TICKLINE_END_SHADOW_

#else

#define TICKLINE_BLOCK_(channel, shared, type, lock, attempt, block, ...)                          \
    ((void)(channel), block(lock __VA_ARGS__))
#define TICKLINE_TRY_(channel, shared, type, lock, attempt) ((void)(channel), attempt(lock))
#define TICKLINE_UNLOCK_(channel, shared, type, lock, unlock) ((void)(channel), unlock(lock))
#define TICKLINE_COND_(channel, wait, cond, mutex, time, ...)                                      \
    ((void)(channel), wait(cond, mutex __VA_ARGS__))

#endif

#endif
