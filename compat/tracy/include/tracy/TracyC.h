/* Tracy's C macros, of 0.13 and 0.14, recording through Tickline. TRACY_ENABLE turns them on;
 * without it they are empty. A macro ends in a semicolon where Tracy's does, since programs count
 * on that. The manual is docs/tracy-headers.md. */
#ifndef TICKLINE_TRACY_C_H
#define TICKLINE_TRACY_C_H

/* Tracy's headers are silent under warnings that these are not written for. */
#if __INCLUDE_LEVEL__ && !defined(TICKLINE_TRACY_WARN)
#pragma GCC system_header
#endif

#include "../common/TracyApi.h"
#include "../common/TracyFormat.h"
#include "../tickline-tracy/expand.h"

#include <stddef.h>
#include <stdint.h>

enum TracyPlotFormatEnum {
    TracyPlotFormatNumber,
    TracyPlotFormatMemory,
    TracyPlotFormatPercentage,
    TracyPlotFormatWatt
};

enum TracyMessageSeverity {
    TracyMessageSeverityTrace,
    TracyMessageSeverityDebug,
    TracyMessageSeverityInfo,
    TracyMessageSeverityWarning,
    TracyMessageSeverityError,
    TracyMessageSeverityFatal
};

#ifdef TRACY_ENABLE

#define TICKLINE_TRACY_C_ZONE_(zone, name, rgb, depth, active)                                     \
    TICKLINE_MAY_SHADOW_ TICKLINE_TRACY_DECLARE_ZONE_SITE_(name, __func__, rgb);                   \
    TracyCZoneCtx zone = tickline_tracy_context_of(tickline_tracy_begin_here(                      \
        &TICKLINE_TRACY_ZONE_SITE_.site, TICKLINE_TRACY_DEPTH_(depth), active));                   \
    TICKLINE_END_SHADOW_

/* Runs a statement with this line's `tickline_location` in scope. */
#define TICKLINE_TRACY_AT_(...)                                                                    \
    do {                                                                                           \
        const struct ___tracy_source_location_data tickline_location = {TICKLINE_NULL_, __func__,  \
                                                                        TracyFile, TracyLine, 0};  \
        __VA_ARGS__;                                                                               \
    } while (0);

TICKLINE_INLINE_ tickline_number tickline_tracy_real(double tickline_value) {
    const tickline_number tickline_real = {TICKLINE_KIND_PLOT,
                                           tickline_inline_bits(tickline_value)};
    return tickline_real;
}

TICKLINE_INLINE_ tickline_number tickline_tracy_float(float tickline_value) {
    return tickline_tracy_real(TICKLINE_CAST_(double, tickline_value));
}

#else

typedef const void *TracyCZoneCtx;
typedef const void *TracyCLockCtx;
typedef const void *TracyCSharedLockCtx;
#define TracyCLockCtx(lock)
#define TracyCSharedLockCtx(lock)

#define TICKLINE_TRACY_C_ZONE_(zone, name, rgb, depth, active)
#define TICKLINE_TRACY_AT_(...)

/* NOLINTNEXTLINE(bugprone-reserved-identifier): Tracy chose this name */
#define ___tracy_set_thread_name tickline_tracy_name_thread

#endif

/* ---- Zones ---- */

#define TracyCZone(zone, active)                                                                   \
    TICKLINE_TRACY_C_ZONE_(zone, TICKLINE_NULL_, 0, TRACY_CALLSTACK, (active))
#define TracyCZoneN(zone, name, active)                                                            \
    TICKLINE_TRACY_C_ZONE_(zone, (name), 0, TRACY_CALLSTACK, (active))
#define TracyCZoneC(zone, rgb, active)                                                             \
    TICKLINE_TRACY_C_ZONE_(zone, TICKLINE_NULL_, (rgb), TRACY_CALLSTACK, (active))
#define TracyCZoneNC(zone, name, rgb, active)                                                      \
    TICKLINE_TRACY_C_ZONE_(zone, (name), (rgb), TRACY_CALLSTACK, (active))
#define TracyCZoneS(zone, depth, active)                                                           \
    TICKLINE_TRACY_C_ZONE_(zone, TICKLINE_NULL_, 0, (depth), (active))
#define TracyCZoneNS(zone, name, depth, active)                                                    \
    TICKLINE_TRACY_C_ZONE_(zone, (name), 0, (depth), (active))
#define TracyCZoneCS(zone, rgb, depth, active)                                                     \
    TICKLINE_TRACY_C_ZONE_(zone, TICKLINE_NULL_, (rgb), (depth), (active))
#define TracyCZoneNCS(zone, name, rgb, depth, active)                                              \
    TICKLINE_TRACY_C_ZONE_(zone, (name), (rgb), (depth), (active))
#define TracyCZoneEnd(zone) TICKLINE_TRACY_ON_(___tracy_emit_zone_end(zone);)

#define TracyCZoneText(zone, text, size)                                                           \
    TICKLINE_TRACY_ON_(___tracy_emit_zone_text(zone, text, size);)
#define TracyCZoneTextF(zone, ...)                                                                 \
    TICKLINE_TRACY_ON_(___tracy_emit_zone_text_fmt(zone, __VA_ARGS__);)
#define TracyCZoneName(zone, text, size)                                                           \
    TICKLINE_TRACY_ON_(___tracy_emit_zone_name(zone, text, size);)
#define TracyCZoneNameF(zone, ...)                                                                 \
    TICKLINE_TRACY_ON_(___tracy_emit_zone_name_fmt(zone, __VA_ARGS__);)
#define TracyCZoneColor(zone, rgb) TICKLINE_TRACY_ON_(___tracy_emit_zone_color(zone, rgb);)
#define TracyCZoneValue(zone, value) TICKLINE_TRACY_ON_(___tracy_emit_zone_value(zone, value);)

/* ---- Frames and plots ---- */

#define TracyCFrameMark TICKLINE_TRACY_PUT_("", TICKLINE_KIND_FRAME) TICKLINE_TRACY_ON_(;)
#define TracyCFrameMarkNamed(name)                                                                 \
    TICKLINE_TRACY_PUT_((name), TICKLINE_KIND_FRAME) TICKLINE_TRACY_ON_(;)
#define TracyCFrameMarkStart(name)                                                                 \
    TICKLINE_TRACY_PUT_((name), TICKLINE_KIND_FRAME_BEGIN) TICKLINE_TRACY_ON_(;)
#define TracyCFrameMarkEnd(name)                                                                   \
    TICKLINE_TRACY_PUT_((name), TICKLINE_KIND_FRAME_END) TICKLINE_TRACY_ON_(;)
#define TracyCFrameImage(rgba, width, height, frames_ago, flip)                                    \
    TICKLINE_TRACY_ON_(TICKLINE_TRACY_IMAGE_(rgba, width, height, frames_ago, flip);)

#define TracyCPlot(name, value)                                                                    \
    TICKLINE_TRACY_PLOT_((name), tickline_tracy_real(value)) TICKLINE_TRACY_ON_(;)
#define TracyCPlotF(name, value)                                                                   \
    TICKLINE_TRACY_PLOT_((name), tickline_tracy_float(value)) TICKLINE_TRACY_ON_(;)
#define TracyCPlotI(name, value)                                                                   \
    TICKLINE_TRACY_PLOT_((name), tickline_inline_signed(value)) TICKLINE_TRACY_ON_(;)
#define TracyCPlotConfig(name, format, step, fill, rgb)                                            \
    TICKLINE_TRACY_ON_(___tracy_emit_plot_config(name, format, step, fill, rgb);)

/* ---- Messages ---- */

#define TracyCMessage(text, size)                                                                  \
    TICKLINE_TRACY_MESSAGE_((text), (size), 0, TRACY_CALLSTACK) TICKLINE_TRACY_OLD_SEMICOLON_
#define TracyCMessageL(text)                                                                       \
    TICKLINE_TRACY_MESSAGE_((text), TICKLINE_TERMINATED, 0, TRACY_CALLSTACK)                       \
    TICKLINE_TRACY_OLD_SEMICOLON_
#define TracyCMessageC(text, size, rgb)                                                            \
    TICKLINE_TRACY_MESSAGE_((text), (size), (rgb), TRACY_CALLSTACK) TICKLINE_TRACY_OLD_SEMICOLON_
#define TracyCMessageLC(text, rgb)                                                                 \
    TICKLINE_TRACY_MESSAGE_((text), TICKLINE_TERMINATED, (rgb), TRACY_CALLSTACK)                   \
    TICKLINE_TRACY_OLD_SEMICOLON_
#define TracyCMessageS(text, size, depth)                                                          \
    TICKLINE_TRACY_MESSAGE_((text), (size), 0, (depth)) TICKLINE_TRACY_OLD_SEMICOLON_
#define TracyCMessageLS(text, depth)                                                               \
    TICKLINE_TRACY_MESSAGE_((text), TICKLINE_TERMINATED, 0, (depth)) TICKLINE_TRACY_OLD_SEMICOLON_
#define TracyCMessageCS(text, size, rgb, depth)                                                    \
    TICKLINE_TRACY_MESSAGE_((text), (size), (rgb), (depth)) TICKLINE_TRACY_OLD_SEMICOLON_
#define TracyCMessageLCS(text, rgb, depth)                                                         \
    TICKLINE_TRACY_MESSAGE_((text), TICKLINE_TERMINATED, (rgb), (depth))                           \
    TICKLINE_TRACY_OLD_SEMICOLON_
#define TracyCAppInfo(text, size) TICKLINE_TRACY_ON_(___tracy_emit_message_appinfo(text, size);)

/* ---- Memory ---- */

#define TracyCAlloc(pointer, size) TICKLINE_TRACY_ALLOC_("", (pointer), (size), TRACY_CALLSTACK)
#define TracyCFree(pointer) TICKLINE_TRACY_FREE_("", (pointer), TRACY_CALLSTACK)
#define TracyCAllocN(pointer, size, pool)                                                          \
    TICKLINE_TRACY_ALLOC_((pool), (pointer), (size), TRACY_CALLSTACK)
#define TracyCFreeN(pointer, pool) TICKLINE_TRACY_FREE_((pool), (pointer), TRACY_CALLSTACK)
#define TracyCMemoryDiscard(pool) TICKLINE_TRACY_DISCARD_((pool), 0) TICKLINE_TRACY_ON_(;)
#define TracyCAllocS(pointer, size, depth) TICKLINE_TRACY_ALLOC_("", (pointer), (size), (depth))
#define TracyCFreeS(pointer, depth) TICKLINE_TRACY_FREE_("", (pointer), (depth))
#define TracyCAllocNS(pointer, size, depth, pool)                                                  \
    TICKLINE_TRACY_ALLOC_((pool), (pointer), (size), (depth))
#define TracyCFreeNS(pointer, depth, pool) TICKLINE_TRACY_FREE_((pool), (pointer), (depth))
#define TracyCMemoryDiscardS(pool, depth) TICKLINE_TRACY_DISCARD_((pool), (depth))

/* 0.13's forms for before Tracy has started. Any form may come then here. */
#define TracyCSecureAlloc TracyCAlloc
#define TracyCSecureFree TracyCFree
#define TracyCSecureAllocN TracyCAllocN
#define TracyCSecureFreeN TracyCFreeN
#define TracyCSecureMemoryDiscard TracyCMemoryDiscard
#define TracyCSecureAllocS TracyCAllocS
#define TracyCSecureFreeS TracyCFreeS
#define TracyCSecureAllocNS TracyCAllocNS
#define TracyCSecureFreeNS TracyCFreeNS
#define TracyCSecureMemoryDiscardS TracyCMemoryDiscardS

/* ---- Locks ---- */

#define TracyCLockAnnounce(lock)                                                                   \
    TICKLINE_TRACY_AT_((lock) = ___tracy_announce_lockable_ctx(&tickline_location))
#define TracyCLockMark(lock)                                                                       \
    TICKLINE_TRACY_AT_(___tracy_mark_lockable_ctx(lock, &tickline_location))
#define TracyCLockCustomName(lock, name, size)                                                     \
    TICKLINE_TRACY_ON_(___tracy_custom_name_lockable_ctx(lock, name, size);)
#define TracyCLockTerminate(lock) TICKLINE_TRACY_ON_(___tracy_terminate_lockable_ctx(lock);)
#define TracyCLockBeforeLock(lock) TICKLINE_TRACY_ON_(___tracy_before_lock_lockable_ctx(lock);)
#define TracyCLockAfterLock(lock) TICKLINE_TRACY_ON_(___tracy_after_lock_lockable_ctx(lock);)
#define TracyCLockAfterTryLock(lock, obtained)                                                     \
    TICKLINE_TRACY_ON_(___tracy_after_try_lock_lockable_ctx(lock, obtained);)
#define TracyCLockAfterUnlock(lock) TICKLINE_TRACY_ON_(___tracy_after_unlock_lockable_ctx(lock);)

#define TracyCSharedLockAnnounce(lock)                                                             \
    TICKLINE_TRACY_AT_((lock) = ___tracy_announce_shared_lockable_ctx(&tickline_location))
#define TracyCSharedLockMark(lock)                                                                 \
    TICKLINE_TRACY_AT_(___tracy_mark_shared_lockable_ctx(lock, &tickline_location))
#define TracyCSharedLockCustomName(lock, name, size)                                               \
    TICKLINE_TRACY_ON_(___tracy_custom_name_shared_lockable_ctx(lock, name, size);)
#define TracyCSharedLockTerminate(lock)                                                            \
    TICKLINE_TRACY_ON_(___tracy_terminate_shared_lockable_ctx(lock);)
#define TracyCSharedLockBeforeLock(lock)                                                           \
    TICKLINE_TRACY_ON_(___tracy_before_lock_shared_lockable_ctx(lock);)
#define TracyCSharedLockAfterLock(lock)                                                            \
    TICKLINE_TRACY_ON_(___tracy_after_lock_shared_lockable_ctx(lock);)
#define TracyCSharedLockAfterTryLock(lock, obtained)                                               \
    TICKLINE_TRACY_ON_(___tracy_after_try_lock_shared_lockable_ctx(lock, obtained);)
#define TracyCSharedLockAfterUnlock(lock)                                                          \
    TICKLINE_TRACY_ON_(___tracy_after_unlock_shared_lockable_ctx(lock);)
#define TracyCSharedLockBeforeSharedLock(lock)                                                     \
    TICKLINE_TRACY_ON_(___tracy_before_lock_shared_shared_lockable_ctx(lock);)
#define TracyCSharedLockAfterSharedLock(lock)                                                      \
    TICKLINE_TRACY_ON_(___tracy_after_lock_shared_shared_lockable_ctx(lock);)
#define TracyCSharedLockAfterTrySharedLock(lock, obtained)                                         \
    TICKLINE_TRACY_ON_(___tracy_after_try_lock_shared_shared_lockable_ctx(lock, obtained);)
#define TracyCSharedLockAfterSharedUnlock(lock)                                                    \
    TICKLINE_TRACY_ON_(___tracy_after_unlock_shared_shared_lockable_ctx(lock);)

/* ---- Threads, fibers and the profiler ---- */

#define TracyCSetThreadName(name) tickline_tracy_name_thread(name);
#define TracyCFiberEnter(name) TICKLINE_TRACY_ON_(___tracy_fiber_enter(name);)
#define TracyCFiberLeave TICKLINE_TRACY_ON_(___tracy_fiber_leave();)

#define TracyCIsConnected TICKLINE_TRACY_OR_(0, ___tracy_connected())
#ifdef TRACY_MANUAL_LIFETIME
#define TracyCIsStarted TICKLINE_TRACY_OR_(0, ___tracy_profiler_started())
#else
#define TracyCIsStarted TICKLINE_TRACY_OR_(0, 1)
#endif
#define TracyCBeginSamplingProfiling() TICKLINE_TRACY_OR_(0, ___tracy_begin_sampling_profiling())
#define TracyCEndSamplingProfiling() TICKLINE_TRACY_ON_(___tracy_end_sampling_profiling())

#endif
