/* Tickline: mark zones, frames, plots and messages in a C or C++ program.
 *
 * Define TICKLINE_ENABLE and link libtickline to turn the macros on. There is nothing to set up,
 * and they work on any thread, before main and after it. Without TICKLINE_ENABLE they check their
 * arguments' types, evaluate nothing and need no library.
 *
 * `name` and `key` are string literals, except in the _DYNAMIC forms, which take any C string.
 * All text is copied. Other arguments are evaluated once while recording, and not at all otherwise.
 * The manual is docs/instrumenting.md. */
#ifndef TICKLINE_H
#define TICKLINE_H

#include "abi.h"

#define TICKLINE_VERSION_MAJOR 0
#define TICKLINE_VERSION_MINOR 1
#define TICKLINE_VERSION_PATCH 0

/* A zone from here to the end of the block; one a block. In C it needs GCC or Clang. */
#define TICKLINE_ZONE(name) TICKLINE_ZONE_COLORED(name, 0)
#define TICKLINE_ZONE_COLORED(name, rgb) TICKLINE_SCOPED_("" name "", rgb)
#define TICKLINE_FUNCTION() TICKLINE_SCOPED_(__func__, 0)
#define TICKLINE_ZONEF(...) TICKLINE_SCOPEDF_(__VA_ARGS__)
#define TICKLINE_ZONE_DYNAMIC(name) TICKLINE_SCOPED_DYNAMIC_(name)

/* A zone with a handle, in standard C. BEGIN declares `zone`, a tickline_zone. */
#define TICKLINE_BEGIN(zone, name) TICKLINE_BEGIN_COLORED(zone, name, 0)
#define TICKLINE_BEGIN_COLORED(zone, name, rgb)                                                    \
    TICKLINE_HANDLE_(zone) TICKLINE_BEGIN_(zone, "" name "", rgb)
#define TICKLINE_BEGINF(zone, ...) TICKLINE_HANDLE_(zone) TICKLINE_BEGINF_(zone, __VA_ARGS__)
#define TICKLINE_BEGIN_DYNAMIC(zone, name)                                                         \
    TICKLINE_HANDLE_(zone) TICKLINE_BEGIN_DYNAMIC_(zone, name)
#define TICKLINE_END(zone) TICKLINE_END_(zone)

/* Ends `zone` and begins another in its place. With a literal name that is one timer read. */
#define TICKLINE_NEXT(zone, name) TICKLINE_NEXT_(zone, "" name "")
#define TICKLINE_NEXTF(zone, ...) TICKLINE_REPLACE_(zone, TICKLINE_BEGINF_(zone, __VA_ARGS__))
#define TICKLINE_NEXT_DYNAMIC(zone, name)                                                          \
    TICKLINE_REPLACE_(zone, TICKLINE_BEGIN_DYNAMIC_(zone, name))

/* Text, colour (0xRRGGBB) and typed arguments for the nearest enclosing zone, if it began. */
#define TICKLINE_ZONE_TEXT(text) TICKLINE_ZONE_TEXT_SIZED(text, TICKLINE_TERMINATED_)
#define TICKLINE_ZONE_TEXT_SIZED(text, size)                                                       \
    TICKLINE_ATTACH_(TICKLINE_KIND_ZONE_TEXT, "", TICKLINE_NULL_, 0, text, size)
#define TICKLINE_ZONE_COLOR(rgb)                                                                   \
    TICKLINE_ATTACH_(TICKLINE_KIND_ZONE_COLOR, "", TICKLINE_NULL_, TICKLINE_INT_(rgb),             \
                     TICKLINE_NULL_, 0)
#define TICKLINE_ZONE_INT(key, value) TICKLINE_ZONE_INT_("" key "", TICKLINE_NULL_, value)
#define TICKLINE_ZONE_INT_DYNAMIC(key, value) TICKLINE_ZONE_INT_("", key, value)
#define TICKLINE_ZONE_REAL(key, value) TICKLINE_ZONE_REAL_("" key "", TICKLINE_NULL_, value)
#define TICKLINE_ZONE_REAL_DYNAMIC(key, value) TICKLINE_ZONE_REAL_("", key, value)
#define TICKLINE_ZONE_STRING(key, text) TICKLINE_ZONE_STRING_("" key "", TICKLINE_NULL_, text)
#define TICKLINE_ZONE_STRING_DYNAMIC(key, text) TICKLINE_ZONE_STRING_("", key, text)

/* Names the calling thread. The last name given stands. */
#define TICKLINE_THREAD_NAME(text)                                                                 \
    TICKLINE_DETAIL_(TICKLINE_KIND_THREAD_NAME, "", 0, TICKLINE_NULL_, 0, text,                    \
                     TICKLINE_TERMINATED_)

/* Marks the end of one frame and the start of the next. */
#define TICKLINE_FRAME() TICKLINE_PUT_(TICKLINE_KIND_FRAME, "", 0)

/* One value of a series. Equal names are one series. */
#define TICKLINE_PLOT(name, value)                                                                 \
    TICKLINE_PUT_(TICKLINE_KIND_PLOT, "" name "", TICKLINE_REAL_(value))
#define TICKLINE_PLOT_DYNAMIC(name, value)                                                         \
    TICKLINE_DETAIL_(TICKLINE_KIND_NAMED_PLOT, "", 0, name, TICKLINE_REAL_(value), TICKLINE_NULL_, \
                     0)

/* A line of text on the calling thread's timeline. */
#define TICKLINE_MESSAGE(text) TICKLINE_MESSAGE_SIZED(text, TICKLINE_TERMINATED_)
#define TICKLINE_MESSAGE_SIZED(text, size) TICKLINE_MESSAGE_(text, TICKLINE_NUMBER_(size_t, size))

/* ---- Names that end in an underscore are not for programs. ---- */

#define TICKLINE_INT_(value) TICKLINE_CAST_(uint64_t, TICKLINE_NUMBER_(int64_t, value))
#define TICKLINE_ZONE_INT_(literal, key, value)                                                    \
    TICKLINE_ATTACH_(TICKLINE_KIND_ZONE_INT, literal, key, TICKLINE_INT_(value), TICKLINE_NULL_, 0)
#define TICKLINE_ZONE_REAL_(literal, key, value)                                                   \
    TICKLINE_ATTACH_(TICKLINE_KIND_ZONE_REAL, literal, key, TICKLINE_REAL_(value), TICKLINE_NULL_, \
                     0)
#define TICKLINE_ZONE_STRING_(literal, key, text)                                                  \
    TICKLINE_ATTACH_(TICKLINE_KIND_ZONE_STRING, literal, key, 0, text, TICKLINE_TERMINATED_)

#ifdef TICKLINE_ENABLE

#include "inline.h"

#define TICKLINE_SITE_(symbol, name, rgb)                                                          \
    static struct tickline_local symbol = {                                                        \
        {&tickline_inline_unbound, 0, __LINE__, rgb, 0, name, __func__, __FILE__, TICKLINE_NULL_}}

/* Runs a statement with `tickline_here`, this line's site, in scope. */
#define TICKLINE_AT_SITE_(name, rgb, ...)                                                          \
    do {                                                                                           \
        TICKLINE_SITE_(tickline_here, name, rgb);                                                  \
        __VA_ARGS__;                                                                               \
    } while (0)
/* Runs a statement with `tickline_tag` in scope, if the site records. */
#define TICKLINE_WITH_TAG_(symbol, ...)                                                            \
    do {                                                                                           \
        uint32_t tickline_tag = tickline_inline_tag(&(symbol).site);                               \
        if (tickline_tag)                                                                          \
            __VA_ARGS__;                                                                           \
    } while (0)
#define TICKLINE_IF_ON_(name, ...)                                                                 \
    TICKLINE_AT_SITE_(name, 0, TICKLINE_WITH_TAG_(tickline_here, __VA_ARGS__))

#define TICKLINE_PUT_FORMAT_(...)                                                                  \
    tickline_abi_put_format(tickline_tag + TICKLINE_KIND_NAMED_BEGIN, __VA_ARGS__)
#define TICKLINE_PUT_NAMED_(name)                                                                  \
    tickline_abi_put_detail(tickline_tag + TICKLINE_KIND_NAMED_BEGIN, 0, 0, name, TICKLINE_NULL_, 0)

#ifdef __cplusplus
#define TICKLINE_GUARD_ tickline_scoped_zone tickline_guard
#else
#define TICKLINE_GUARD_                                                                            \
    tickline_zone tickline_guard __attribute__((cleanup(tickline_inline_end))) = {0}
#endif
#define TICKLINE_SCOPE_(name, rgb)                                                                 \
    TICKLINE_MAY_SHADOW_ TICKLINE_SITE_(tickline_scope, name, rgb);                                \
    TICKLINE_GUARD_;                                                                               \
    TICKLINE_END_SHADOW_
#define TICKLINE_SCOPED_(name, rgb)                                                                \
    TICKLINE_SCOPE_(name, rgb) tickline_guard.tag = tickline_inline_begin(&tickline_scope.site)
#define TICKLINE_SCOPEDF_(...)                                                                     \
    TICKLINE_SCOPE_("", 0)                                                                         \
    TICKLINE_WITH_TAG_(tickline_scope, tickline_guard.tag = TICKLINE_PUT_FORMAT_(__VA_ARGS__))
#define TICKLINE_SCOPED_DYNAMIC_(name)                                                             \
    TICKLINE_SCOPE_("", 0)                                                                         \
    TICKLINE_WITH_TAG_(tickline_scope, tickline_guard.tag = TICKLINE_PUT_NAMED_(name))

#define TICKLINE_HANDLE_(zone)                                                                     \
    TICKLINE_MAY_SHADOW_ tickline_zone zone TICKLINE_UNUSED_ = {0};                                \
    TICKLINE_END_SHADOW_
#define TICKLINE_BEGIN_(zone, name, rgb)                                                           \
    TICKLINE_AT_SITE_(name, rgb, (zone).tag = tickline_inline_begin(&tickline_here.site))
#define TICKLINE_BEGINF_(zone, ...)                                                                \
    TICKLINE_IF_ON_("", (zone).tag = TICKLINE_PUT_FORMAT_(__VA_ARGS__))
#define TICKLINE_BEGIN_DYNAMIC_(zone, name)                                                        \
    TICKLINE_IF_ON_("", (zone).tag = TICKLINE_PUT_NAMED_(name))
#define TICKLINE_NEXT_(zone, name)                                                                 \
    TICKLINE_AT_SITE_(name, 0, tickline_inline_next(&(zone), &tickline_here.site))
#define TICKLINE_END_(zone)                                                                        \
    do {                                                                                           \
        const tickline_zone tickline_ending = (zone);                                              \
        tickline_inline_end(&tickline_ending);                                                     \
    } while (0)
#define TICKLINE_REPLACE_(zone, ...)                                                               \
    do {                                                                                           \
        TICKLINE_END_(zone);                                                                       \
        (zone).tag = 0;                                                                            \
        __VA_ARGS__;                                                                               \
    } while (0)
#define TICKLINE_REAL_(value) tickline_inline_bits(TICKLINE_NUMBER_(double, value))
#define TICKLINE_PUT_(kind, name, value)                                                           \
    TICKLINE_IF_ON_(name, (void)tickline_inline_put(tickline_tag, kind, value))
#define TICKLINE_DETAIL_(kind, literal, zone, name, value, text, size)                             \
    TICKLINE_IF_ON_(literal, (void)tickline_abi_put_detail(tickline_tag + (kind), zone, value,     \
                                                           name, text, size))
#define TICKLINE_ATTACH_(kind, literal, key, value, text, size)                                    \
    do {                                                                                           \
        uint32_t tickline_nearest = tickline_inline_bound_tag(&tickline_scope.site);               \
        if (tickline_nearest)                                                                      \
            TICKLINE_DETAIL_(kind, literal, tickline_nearest, key, value, text,                    \
                             TICKLINE_NUMBER_(size_t, size));                                      \
    } while (0)
#define TICKLINE_MESSAGE_(text, size)                                                              \
    TICKLINE_IF_ON_("", tickline_inline_message(tickline_tag, text, size))

#else

/* Declared and never defined: calls to these sit in dead code, which compilers fold away at every
 * level of optimisation, after checking the arguments and counting them as used. */
int tickline_check_event(const char *literal, const char *name, uint64_t value, const char *text,
                         size_t size);
int tickline_check_format(const char *format, ...) TICKLINE_PRINTF_(1);
int tickline_check_zone(tickline_zone zone);
uint64_t tickline_check_real(double value);
#if defined(__GNUC__) && !defined(__clang__) /* newer ones check no formats behind `0 &&` */
#define TICKLINE_CHECK_(call)                                                                      \
    __extension__({                                                                                \
        if (0)                                                                                     \
            (void)(call);                                                                          \
    })
#else
#define TICKLINE_CHECK_(call) ((void)(0 && (call)))
#endif

#define TICKLINE_SCOPED_(name, rgb) TICKLINE_BEGIN_(0, name, rgb)
#define TICKLINE_SCOPEDF_(...) TICKLINE_BEGINF_(0, __VA_ARGS__)
#define TICKLINE_SCOPED_DYNAMIC_(name) TICKLINE_BEGIN_DYNAMIC_(0, name)
/* Static, so that not even a store is emitted for it. */
#define TICKLINE_HANDLE_(zone)                                                                     \
    TICKLINE_MAY_SHADOW_ static tickline_zone zone TICKLINE_UNUSED_;                               \
    TICKLINE_END_SHADOW_
#define TICKLINE_BEGIN_(zone, name, rgb) TICKLINE_PUT_(0, name, TICKLINE_INT_(rgb))
#define TICKLINE_BEGINF_(zone, ...) TICKLINE_CHECK_(tickline_check_format(__VA_ARGS__))
#define TICKLINE_BEGIN_DYNAMIC_(zone, name) TICKLINE_DETAIL_(0, "", 0, name, 0, "", 0)
#define TICKLINE_NEXT_(zone, name) TICKLINE_REPLACE_(zone, TICKLINE_PUT_(0, name, 0))
#define TICKLINE_END_(zone) TICKLINE_CHECK_(tickline_check_zone(zone))
#define TICKLINE_REPLACE_(zone, ...) (TICKLINE_END_(zone), __VA_ARGS__)
#define TICKLINE_REAL_(value) tickline_check_real(TICKLINE_NUMBER_(double, value))
#define TICKLINE_PUT_(kind, name, value) TICKLINE_DETAIL_(kind, name, 0, "", value, "", 0)
#define TICKLINE_DETAIL_(kind, literal, zone, name, value, text, size)                             \
    TICKLINE_CHECK_(tickline_check_event(literal, name, value, text, size))
#define TICKLINE_ATTACH_(kind, literal, key, value, text, size)                                    \
    TICKLINE_DETAIL_(kind, literal, 0, key, value, text, TICKLINE_NUMBER_(size_t, size))
#define TICKLINE_MESSAGE_(text, size) TICKLINE_DETAIL_(0, "", 0, "", 0, text, size)

#endif

#endif
