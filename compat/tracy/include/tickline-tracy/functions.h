/* The functions of Tracy's C interface, ___tracy_*, over Tickline. <tracy/TracyC.h> includes this
 * when TRACY_ENABLE is defined. The manual is docs/tracy-relink.md.
 *
 * For a program that is recompiled they are inline, and it gets those of Tracy 0.13 and of 0.14.
 * compat/tracy/abi compiles them once more to export them, with TICKLINE_TRACY_EXPORTING_ as the
 * version: 13 or 14. None calls malloc or changes errno. */
#ifndef TICKLINE_TRACY_FUNCTIONS_H
#define TICKLINE_TRACY_FUNCTIONS_H

#if !defined(TICKLINE_ENABLE) && defined(TICKLINE_H)
#error "Tickline was included while off, and Tracy's functions need it: define TICKLINE_ENABLE"
#elif !defined(TICKLINE_ENABLE)
#define TICKLINE_ENABLE
#endif

#include "functions_types.h"

#include "functions_sites.h"

/* A function is in both versions, or only in one. An exported one has a frame of its own, which
 * stacks leave out. What a library is not to export stays inline. */
#ifdef TICKLINE_TRACY_EXPORTING_
#define TICKLINE_TRACY_CALL_ TICKLINE_API
#define TICKLINE_TRACY_OWN_FRAMES_ 1
#else
#define TICKLINE_TRACY_CALL_ TICKLINE_INLINE_
#define TICKLINE_TRACY_OWN_FRAMES_ 0
#endif
#if defined(TICKLINE_TRACY_EXPORTING_) && TICKLINE_TRACY_EXPORTING_ == 13
#define TICKLINE_TRACY_CALL_13_ TICKLINE_API
#else
#define TICKLINE_TRACY_CALL_13_ TICKLINE_INLINE_
#endif
#if defined(TICKLINE_TRACY_EXPORTING_) && TICKLINE_TRACY_EXPORTING_ == 14
#define TICKLINE_TRACY_CALL_14_ TICKLINE_API
#else
#define TICKLINE_TRACY_CALL_14_ TICKLINE_INLINE_
#endif

TICKLINE_MAY_SHADOW_

/* Tracy's depths are signed. */
TICKLINE_INLINE_ uint32_t tickline_tracy_request(int32_t depth) {
    return tickline_inline_request(depth, TICKLINE_TRACY_OWN_FRAMES_);
}

/* The site, which may be null, is looked up only while events are kept. So its state is seldom 0.
 */
TICKLINE_INLINE_ uint32_t tickline_tracy_put(tickline_site *site, uint32_t kind, uint64_t value,
                                             uint64_t extra, int32_t depth) {
    const uint32_t tag = tickline_call_tag_for(site, tickline_tracy_request(depth) + kind);
    return tickline_call_write(tag, site, kind, value, extra);
}

TICKLINE_END_SHADOW_

#include "functions_events.h"
#include "functions_gpu.h"
#include "functions_locks.h"
#include "functions_memory.h"
#include "functions_zones.h"

#endif
