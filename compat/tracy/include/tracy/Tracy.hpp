/* Tracy's C++ macros, of 0.13 and 0.14, recording through Tickline. TRACY_ENABLE turns them on;
 * without it they are empty. They need C++11. The manual is docs/tracy-headers.md. */
#ifndef TICKLINE_TRACY_HPP
#define TICKLINE_TRACY_HPP

/* Tracy's headers are silent under warnings that these are not written for. */
#if __INCLUDE_LEVEL__ && !defined(TICKLINE_TRACY_WARN)
#pragma GCC system_header
#endif

#include "../common/TracyColor.hpp"
#include "../common/TracySystem.hpp"
#include "../tickline-tracy/expand.h"

#ifdef TRACY_ENABLE

#include "../client/TracyLock.hpp"
#include "../client/TracyProfiler.hpp"
#include "../client/TracyScoped.hpp"

/* Tracy's ZoneScoped needs no semicolon after it, and programs count on that. */
#define SuppressVarShadowWarning(...)                                                              \
    TICKLINE_MAY_SHADOW_ __VA_ARGS__;                                                              \
    TICKLINE_END_SHADOW_

/* The site would keep a variable's first value, so that is refused, as Tracy refuses it here. */
static constexpr bool tickline_tracy_is_constant(const char *, uint32_t) {
    return true;
}
#define TICKLINE_TRACY_ZONE_(zone, name, rgb, depth, active)                                       \
    static_assert(tickline_tracy_is_constant(name, rgb), "a zone's name and colour are constant"); \
    TICKLINE_MAY_SHADOW_ TICKLINE_TRACY_DECLARE_ZONE_SITE_(name, TracyFunction, rgb);              \
    tracy::ScopedZone zone(TICKLINE_TRACY_ZONE_SITE_.site, TICKLINE_TRACY_DEPTH_(depth), active);  \
    TICKLINE_END_SHADOW_
#define TICKLINE_TRACY_TRANSIENT_(zone, name, rgb, depth, active)                                  \
    tracy::ScopedZone zone(::tickline::place{TracyFunction, TracyFile, TracyLine}, name, rgb,      \
                           TICKLINE_TRACY_DEPTH_(depth), active)

#else

#define TICKLINE_TRACY_ZONE_(zone, name, rgb, depth, active)
#define TICKLINE_TRACY_TRANSIENT_(zone, name, rgb, depth, active)

#endif

/* ---- Zones ---- */

#define ZoneNamed(zone, active) TICKLINE_TRACY_ZONE_(zone, nullptr, 0, TRACY_CALLSTACK, (active))
#define ZoneNamedN(zone, name, active)                                                             \
    TICKLINE_TRACY_ZONE_(zone, (name), 0, TRACY_CALLSTACK, (active))
#define ZoneNamedC(zone, rgb, active)                                                              \
    TICKLINE_TRACY_ZONE_(zone, nullptr, (rgb), TRACY_CALLSTACK, (active))
#define ZoneNamedNC(zone, name, rgb, active)                                                       \
    TICKLINE_TRACY_ZONE_(zone, (name), (rgb), TRACY_CALLSTACK, (active))
#define ZoneNamedS(zone, depth, active) TICKLINE_TRACY_ZONE_(zone, nullptr, 0, (depth), (active))
#define ZoneNamedNS(zone, name, depth, active)                                                     \
    TICKLINE_TRACY_ZONE_(zone, (name), 0, (depth), (active))
#define ZoneNamedCS(zone, rgb, depth, active)                                                      \
    TICKLINE_TRACY_ZONE_(zone, nullptr, (rgb), (depth), (active))
#define ZoneNamedNCS(zone, name, rgb, depth, active)                                               \
    TICKLINE_TRACY_ZONE_(zone, (name), (rgb), (depth), (active))

#define ZoneScoped ZoneNamed(___tracy_scoped_zone, true)
#define ZoneScopedN(name) ZoneNamedN(___tracy_scoped_zone, (name), true)
#define ZoneScopedC(rgb) ZoneNamedC(___tracy_scoped_zone, (rgb), true)
#define ZoneScopedNC(name, rgb) ZoneNamedNC(___tracy_scoped_zone, (name), (rgb), true)
#define ZoneScopedS(depth) ZoneNamedS(___tracy_scoped_zone, (depth), true)
#define ZoneScopedNS(name, depth) ZoneNamedNS(___tracy_scoped_zone, (name), (depth), true)
#define ZoneScopedCS(rgb, depth) ZoneNamedCS(___tracy_scoped_zone, (rgb), (depth), true)
#define ZoneScopedNCS(name, rgb, depth)                                                            \
    ZoneNamedNCS(___tracy_scoped_zone, (name), (rgb), (depth), true)

#define ZoneTransient(zone, active)                                                                \
    TICKLINE_TRACY_TRANSIENT_(zone, nullptr, 0, TRACY_CALLSTACK, (active))
#define ZoneTransientN(zone, name, active)                                                         \
    TICKLINE_TRACY_TRANSIENT_(zone, (name), 0, TRACY_CALLSTACK, (active))
#define ZoneTransientNC(zone, name, rgb, active)                                                   \
    TICKLINE_TRACY_TRANSIENT_(zone, (name), (rgb), TRACY_CALLSTACK, (active))
#define ZoneTransientS(zone, depth, active)                                                        \
    TICKLINE_TRACY_TRANSIENT_(zone, nullptr, 0, (depth), (active))
#define ZoneTransientNS(zone, name, depth, active)                                                 \
    TICKLINE_TRACY_TRANSIENT_(zone, (name), 0, (depth), (active))

#define ZoneTextV(zone, text, size) TICKLINE_TRACY_ON_((zone).Text(text, size))
#define ZoneTextVF(zone, ...) TICKLINE_TRACY_ON_((zone).TextFmt(__VA_ARGS__))
#define ZoneNameV(zone, text, size) TICKLINE_TRACY_ON_((zone).Name(text, size))
#define ZoneNameVF(zone, ...) TICKLINE_TRACY_ON_((zone).NameFmt(__VA_ARGS__))
#define ZoneColorV(zone, rgb) TICKLINE_TRACY_ON_((zone).Color(rgb))
#define ZoneValueV(zone, value) TICKLINE_TRACY_ON_((zone).Value(value))
#define ZoneIsActiveV(zone) TICKLINE_TRACY_OR_(false, (zone).IsActive())

#define ZoneText(text, size) TICKLINE_TRACY_ON_(___tracy_scoped_zone.Text(text, size))
#define ZoneTextF(...) TICKLINE_TRACY_ON_(___tracy_scoped_zone.TextFmt(__VA_ARGS__))
#define ZoneName(text, size) TICKLINE_TRACY_ON_(___tracy_scoped_zone.Name(text, size))
#define ZoneNameF(...) TICKLINE_TRACY_ON_(___tracy_scoped_zone.NameFmt(__VA_ARGS__))
#define ZoneColor(rgb) TICKLINE_TRACY_ON_(___tracy_scoped_zone.Color(rgb))
#define ZoneValue(value) TICKLINE_TRACY_ON_(___tracy_scoped_zone.Value(value))
#define ZoneIsActive TICKLINE_TRACY_OR_(false, ___tracy_scoped_zone.IsActive())

/* ---- Frames, sections and plots ---- */

#define FrameMark TICKLINE_TRACY_PUT_("", TICKLINE_KIND_FRAME)
#define FrameMarkNamed(name) TICKLINE_TRACY_PUT_((name), TICKLINE_KIND_FRAME)
#define FrameMarkStart(name) TICKLINE_TRACY_PUT_((name), TICKLINE_KIND_FRAME_BEGIN)
#define FrameMarkEnd(name) TICKLINE_TRACY_PUT_((name), TICKLINE_KIND_FRAME_END)
#define FrameImage(rgba, width, height, frames_ago, flip)                                          \
    TICKLINE_TRACY_ON_(TICKLINE_TRACY_IMAGE_(rgba, width, height, frames_ago, flip))

#define TracySectionEnter(...) TracySectionEnterCategory(0, __VA_ARGS__)
#define TracySectionEnterCategory(...)                                                             \
    TICKLINE_TRACY_OR_(0, ::tracy::Profiler::SectionEnter(__VA_ARGS__))
#define TracySectionLeave(id) TICKLINE_TRACY_ON_(::tracy::Profiler::SectionLeave(id))
#define TracySectionSetup(...) TICKLINE_TRACY_ON_(::tracy::Profiler::SectionSetup(__VA_ARGS__))

#define TracyPlot(name, value) TICKLINE_TRACY_PLOT_((name), TICKLINE_PLOTTED_((value)))
#define TracyPlotConfig(name, format, step, fill, rgb)                                             \
    TICKLINE_TRACY_ON_(::tracy::Profiler::ConfigurePlot(name, format, step, fill, rgb))

/* ---- Messages ---- */

#define TracyMessage(text, size) TICKLINE_TRACY_MESSAGE_((text), (size), 0, TRACY_CALLSTACK)
#define TracyMessageL(text) TICKLINE_TRACY_MESSAGE_((text), TICKLINE_TERMINATED, 0, TRACY_CALLSTACK)
#define TracyMessageC(text, size, rgb)                                                             \
    TICKLINE_TRACY_MESSAGE_((text), (size), (rgb), TRACY_CALLSTACK)
#define TracyMessageLC(text, rgb)                                                                  \
    TICKLINE_TRACY_MESSAGE_((text), TICKLINE_TERMINATED, (rgb), TRACY_CALLSTACK)
#define TracyMessageS(text, size, depth) TICKLINE_TRACY_MESSAGE_((text), (size), 0, (depth))
#define TracyMessageLS(text, depth) TICKLINE_TRACY_MESSAGE_((text), TICKLINE_TERMINATED, 0, (depth))
#define TracyMessageCS(text, size, rgb, depth)                                                     \
    TICKLINE_TRACY_MESSAGE_((text), (size), (rgb), (depth))
#define TracyMessageLCS(text, rgb, depth)                                                          \
    TICKLINE_TRACY_MESSAGE_((text), TICKLINE_TERMINATED, (rgb), (depth))

/* Ends with a literal, or with a size and a text. */
#define TracyLogString(severity, rgb, depth, ...)                                                  \
    TICKLINE_TRACY_ON_(tickline_tracy_log(TICKLINE_TRACY_HERE_, severity, rgb,                     \
                                          TICKLINE_TRACY_DEPTH_(depth), __VA_ARGS__))
#define TracyAppInfo(text, size) TICKLINE_TRACY_ON_(___tracy_emit_message_appinfo(text, size))

/* ---- Memory ---- */

#define TracyAlloc(pointer, size) TICKLINE_TRACY_ALLOC_("", (pointer), (size), TRACY_CALLSTACK)
#define TracyFree(pointer) TICKLINE_TRACY_FREE_("", (pointer), TRACY_CALLSTACK)
#define TracyAllocN(pointer, size, pool)                                                           \
    TICKLINE_TRACY_ALLOC_((pool), (pointer), (size), TRACY_CALLSTACK)
#define TracyFreeN(pointer, pool) TICKLINE_TRACY_FREE_((pool), (pointer), TRACY_CALLSTACK)
#define TracyMemoryDiscard(pool) TICKLINE_TRACY_DISCARD_((pool), 0)
#define TracyAllocS(pointer, size, depth) TICKLINE_TRACY_ALLOC_("", (pointer), (size), (depth))
#define TracyFreeS(pointer, depth) TICKLINE_TRACY_FREE_("", (pointer), (depth))
#define TracyAllocNS(pointer, size, depth, pool)                                                   \
    TICKLINE_TRACY_ALLOC_((pool), (pointer), (size), (depth))
#define TracyFreeNS(pointer, depth, pool) TICKLINE_TRACY_FREE_((pool), (pointer), (depth))
#define TracyMemoryDiscardS(pool, depth) TICKLINE_TRACY_DISCARD_((pool), (depth))

/* 0.13's forms for before Tracy has started. Any form may come then here. */
#define TracySecureAlloc TracyAlloc
#define TracySecureFree TracyFree
#define TracySecureAllocN TracyAllocN
#define TracySecureFreeN TracyFreeN
#define TracySecureMemoryDiscard TracyMemoryDiscard
#define TracySecureAllocS TracyAllocS
#define TracySecureFreeS TracyFreeS
#define TracySecureAllocNS TracyAllocNS
#define TracySecureFreeNS TracyFreeNS
#define TracySecureMemoryDiscardS TracyMemoryDiscardS

/* ---- Locks ---- */

/* NOLINTBEGIN(bugprone-macro-parentheses): these are types and declarators */
#ifdef TRACY_ENABLE
#define LockableBase(type) tracy::Lockable<type>
#define TracyLockable(type, lock) tracy::Lockable<type> lock TICKLINE_TRACY_LOCK_(#type " " #lock)
#define TracyLockableN(type, lock, name) tracy::Lockable<type> lock TICKLINE_TRACY_LOCK_(name)
#define SharedLockableBase(type) tracy::SharedLockable<type>
#define TracySharedLockable(type, lock)                                                            \
    tracy::SharedLockable<type> lock TICKLINE_TRACY_LOCK_(#type " " #lock)
#define TracySharedLockableN(type, lock, name)                                                     \
    tracy::SharedLockable<type> lock TICKLINE_TRACY_LOCK_(name)
#define TICKLINE_TRACY_LOCK_(name)                                                                 \
    {                                                                                              \
        ::tickline::place {                                                                        \
            name, TracyFile, TracyLine                                                             \
        }                                                                                          \
    }
/* A program's own class may take this, so it gets Tracy's kind of location. */
#define LockMark(lock)                                                                             \
    do {                                                                                           \
        static constexpr ::tracy::SourceLocationData tickline_location{nullptr, TracyFunction,     \
                                                                       TracyFile, TracyLine, 0};   \
        (lock).Mark(&tickline_location);                                                           \
    } while (0)
#else
#define LockableBase(type) type
#define TracyLockable(type, lock) type lock
#define TracyLockableN(type, lock, name) type lock
#define SharedLockableBase(type) type
#define TracySharedLockable(type, lock) type lock
#define TracySharedLockableN(type, lock, name) type lock
#define LockMark(lock) (void)(lock)
#endif

#define LockableName(lock, text, size) TICKLINE_TRACY_ON_((lock).CustomName(text, size))
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- Fibers, parameters and the profiler ---- */

#define TracyFiberEnter(name) TICKLINE_TRACY_ON_(___tracy_fiber_enter(name))
#define TracyFiberEnterHint(name, group)                                                           \
    TICKLINE_TRACY_ON_(::tracy::Profiler::EnterFiber(name, group))
#define TracyFiberLeave TICKLINE_TRACY_ON_(___tracy_fiber_leave())

#define TracyParamTypeInt 0
#define TracyParamTypeBool 1
#define TracyParamTypeTrigger 2
#define TracyParameterRegister(callback, data)                                                     \
    TICKLINE_TRACY_ON_(::tracy::Profiler::ParameterRegister(callback, data))
#define TracyParameterSetup(index, name, type, value)                                              \
    TICKLINE_TRACY_ON_(::tracy::Profiler::ParameterSetup(index, name, type, value))
#define TracySourceCallbackRegister(callback, data)                                                \
    TICKLINE_TRACY_ON_(::tracy::Profiler::SourceCallbackRegister(callback, data))

#define TracyNoop TICKLINE_TRACY_ON_(::tracy::ProfilerAvailable())
#define TracyIsConnected TICKLINE_TRACY_OR_(false, ::tracy::GetProfiler().IsConnected())
#ifdef TRACY_MANUAL_LIFETIME
#define TracyIsStarted TICKLINE_TRACY_OR_(false, ::tracy::IsProfilerStarted())
#else
#define TracyIsStarted TICKLINE_TRACY_OR_(false, true)
#endif
#define TracySetProgramName(name)                                                                  \
    TICKLINE_TRACY_ON_(::tracy::GetProfiler().SetProgramName(name) TICKLINE_TRACY_OLD_SEMICOLON_)

#endif
