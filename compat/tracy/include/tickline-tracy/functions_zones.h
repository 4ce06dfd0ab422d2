/* Tracy's C functions for zones. Included by functions.h. */
#ifndef TICKLINE_TRACY_FUNCTIONS_ZONES_H
#define TICKLINE_TRACY_FUNCTIONS_ZONES_H

#include "functions.h"

TICKLINE_MAY_SHADOW_
/* NOLINTBEGIN(bugprone-reserved-identifier): Tracy chose these names */

TICKLINE_TRACY_CALL_ uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char *file,
                                                         size_t file_size, const char *function,
                                                         size_t function_size, const char *name,
                                                         size_t name_size, uint32_t rgb) {
    return TICKLINE_ID_(tickline_tracy_allocate(tickline_tracy_cut(name, name_size),
                                                tickline_tracy_cut(function, function_size),
                                                tickline_tracy_cut(file, file_size), line, rgb));
}

TICKLINE_TRACY_CALL_ uint64_t ___tracy_alloc_srcloc(uint32_t line, const char *file,
                                                    size_t file_size, const char *function,
                                                    size_t function_size, uint32_t rgb) {
    return ___tracy_alloc_srcloc_name(line, file, file_size, function, function_size, "", 0, rgb);
}

/* Here and below, what takes a stack is forced inline, so that the frames to leave out are known.
 */
TICKLINE_INLINE_ uint32_t tickline_tracy_begin_at(
    const struct ___tracy_source_location_data *location, int32_t depth, int32_t active) {
    tickline_site storage;
    return active && tickline_tracy_is_on()
               ? tickline_tracy_put(tickline_tracy_location_site(&storage, location),
                                    TICKLINE_KIND_BEGIN, 0, 0, depth)
               : 0;
}

TICKLINE_INLINE_ uint32_t tickline_tracy_begin_allocated(uint64_t location, int32_t depth,
                                                         int32_t active) {
    tickline_site *site = tickline_tracy_allocated_site(location);
    const uint32_t tag = active ? tickline_tracy_put(site, TICKLINE_KIND_BEGIN, 0, 0, depth) : 0;
    tickline_tracy_give_back(site);
    return tag;
}

TICKLINE_INLINE_ TracyCZoneCtx tickline_tracy_context_of(uint32_t tag) {
    const TracyCZoneCtx context = {tag, tag != 0};
    return context;
}

/* Some bindings make an inactive context themselves, and leave its id unset. */
TICKLINE_INLINE_ tickline_zone tickline_tracy_zone_of(TracyCZoneCtx context) {
    const tickline_zone zone = {context.active ? context.id : 0};
    return zone;
}

TICKLINE_INLINE_ void tickline_tracy_attach_value(TracyCZoneCtx context, uint64_t value) {
    TICKLINE_TRACY_FIXED_SITE_(key, "value");
    tickline_zone_int(tickline_tracy_zone_of(context), &key.site, TICKLINE_CAST_(int64_t, value));
}

static inline TICKLINE_UNUSED_ void tickline_tracy_attach_format(TracyCZoneCtx context,
                                                                 uint32_t kind, const char *format,
                                                                 va_list arguments) {
    const tickline_event event = {kind,
                                  context.id | TICKLINE_ZONE_EXACTLY_,
                                  0,
                                  0,
                                  {TICKLINE_NULL_, 0},
                                  {TICKLINE_NULL_, 0},
                                  TICKLINE_NULL_};
    const tickline_runtime *runtime =
        tickline_tracy_zone_of(context).tag && format ? tickline_tracy_runtime() : TICKLINE_NULL_;
    if (runtime)
        (void)runtime->put_text(&event, format, arguments);
}

TICKLINE_TRACY_CALL_ void ___tracy_emit_zone_end(TracyCZoneCtx context) {
    tickline_zone_end(tickline_tracy_zone_of(context));
}

/* 0.14's context has two sizes, so its library has the rest in its own way (abi/tracy_0_14.c). */
#if !defined(TICKLINE_TRACY_EXPORTING_) || TICKLINE_TRACY_EXPORTING_ == 13

TICKLINE_TRACY_CALL_ TracyCZoneCtx
___tracy_emit_zone_begin(const struct ___tracy_source_location_data *location, int32_t active) {
    return tickline_tracy_context_of(tickline_tracy_begin_at(location, 0, active));
}

TICKLINE_TRACY_CALL_ TracyCZoneCtx ___tracy_emit_zone_begin_callstack(
    const struct ___tracy_source_location_data *location, int32_t depth, int32_t active) {
    return tickline_tracy_context_of(tickline_tracy_begin_at(location, depth, active));
}

TICKLINE_TRACY_CALL_ TracyCZoneCtx ___tracy_emit_zone_begin_alloc(uint64_t location,
                                                                  int32_t active) {
    return tickline_tracy_context_of(tickline_tracy_begin_allocated(location, 0, active));
}

TICKLINE_TRACY_CALL_ TracyCZoneCtx ___tracy_emit_zone_begin_alloc_callstack(uint64_t location,
                                                                            int32_t depth,
                                                                            int32_t active) {
    return tickline_tracy_context_of(tickline_tracy_begin_allocated(location, depth, active));
}

TICKLINE_TRACY_CALL_ void ___tracy_emit_zone_text(TracyCZoneCtx context, const char *text,
                                                  size_t size) {
    tickline_zone_text(tickline_tracy_zone_of(context), text, size);
}

TICKLINE_TRACY_CALL_ void ___tracy_emit_zone_name(TracyCZoneCtx context, const char *text,
                                                  size_t size) {
    tickline_zone_name(tickline_tracy_zone_of(context), text, size);
}

TICKLINE_TRACY_CALL_ void ___tracy_emit_zone_color(TracyCZoneCtx context, uint32_t rgb) {
    tickline_zone_color(tickline_tracy_zone_of(context), rgb);
}

TICKLINE_TRACY_CALL_ void ___tracy_emit_zone_value(TracyCZoneCtx context, uint64_t value) {
    tickline_tracy_attach_value(context, value);
}

#endif

#ifndef TICKLINE_TRACY_EXPORTING_

/* NOLINTBEGIN(cert-dcl50-cpp): they are C's too */
static inline TICKLINE_UNUSED_
TICKLINE_PRINTF_(2) void ___tracy_emit_zone_text_fmt(TracyCZoneCtx context, const char *format,
                                                     ...) {
    va_list arguments;
    va_start(arguments, format);
    tickline_tracy_attach_format(context, TICKLINE_KIND_ZONE_TEXT, format, arguments);
    va_end(arguments);
}

static inline TICKLINE_UNUSED_
TICKLINE_PRINTF_(2) void ___tracy_emit_zone_name_fmt(TracyCZoneCtx context, const char *format,
                                                     ...) {
    va_list arguments;
    va_start(arguments, format);
    tickline_tracy_attach_format(context, TICKLINE_KIND_ZONE_NAME, format, arguments);
    va_end(arguments);
}
/* NOLINTEND(cert-dcl50-cpp) */

#endif

/* NOLINTEND(bugprone-reserved-identifier) */
TICKLINE_END_SHADOW_

#endif
