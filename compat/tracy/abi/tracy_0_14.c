/* What the library of Tracy 0.14 exports to C.
 *
 * Under TRACY_ON_DEMAND, its zone context has a second word, and so every argument after a context
 * is one register later. The names are the same, and one library serves both kinds of caller. A
 * begin returns two words, of which the plain caller ignores the second. That is a mark that no
 * address, size or colour can be, so a call that has it in second place came from the other kind.
 *
 * This holds where a structure of two words is passed and returned in two registers, and further
 * arguments are harmless: x86-64 and AArch64 on ELF systems. */
#define TICKLINE_TRACY_EXPORTING_ 14
#include <tickline-tracy/functions.h>

#define ON_DEMAND UINT64_C(0xd1c3a97be45f2086)

typedef struct {
    TracyCZoneCtx context;
    uint64_t mark;
} wide_context;

static wide_context widened(uint32_t tag) {
    return (wide_context){tickline_tracy_context_of(tag), ON_DEMAND};
}

static const char *text_at(uint64_t address) {
    return (const char *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static tickline_text text_among(uint64_t first, uint64_t second, uint64_t third) {
    return first == ON_DEMAND ? tickline_inline_sized(text_at(second), third)
                              : tickline_inline_sized(text_at(first), second);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): Tracy chose these names */

TICKLINE_API wide_context
___tracy_emit_zone_begin(const struct ___tracy_source_location_data *location, int32_t active) {
    return widened(tickline_tracy_begin_at(location, 0, active));
}

TICKLINE_API wide_context ___tracy_emit_zone_begin_callstack(
    const struct ___tracy_source_location_data *location, int32_t depth, int32_t active) {
    return widened(tickline_tracy_begin_at(location, depth, active));
}

TICKLINE_API wide_context ___tracy_emit_zone_begin_alloc(uint64_t location, int32_t active) {
    return widened(tickline_tracy_begin_allocated(location, 0, active));
}

TICKLINE_API wide_context ___tracy_emit_zone_begin_alloc_callstack(uint64_t location, int32_t depth,
                                                                   int32_t active) {
    return widened(tickline_tracy_begin_allocated(location, depth, active));
}

TICKLINE_API void ___tracy_emit_zone_text(TracyCZoneCtx context, uint64_t first, uint64_t second,
                                          uint64_t third) {
    const tickline_text text = text_among(first, second, third);
    tickline_zone_text(tickline_tracy_zone_of(context), text.data, text.size);
}

TICKLINE_API void ___tracy_emit_zone_name(TracyCZoneCtx context, uint64_t first, uint64_t second,
                                          uint64_t third) {
    const tickline_text text = text_among(first, second, third);
    tickline_zone_name(tickline_tracy_zone_of(context), text.data, text.size);
}

TICKLINE_API void ___tracy_emit_zone_color(TracyCZoneCtx context, uint64_t first, uint64_t second) {
    tickline_zone_color(tickline_tracy_zone_of(context),
                        (uint32_t)(first == ON_DEMAND ? second : first));
}

TICKLINE_API void ___tracy_emit_zone_value(TracyCZoneCtx context, uint64_t first, uint64_t second) {
    tickline_tracy_attach_value(context, first == ON_DEMAND ? second : first);
}

static void attach_format(TracyCZoneCtx context, uint32_t kind, uint64_t first, va_list arguments) {
    const char *format = first == ON_DEMAND ? va_arg(arguments, const char *) : text_at(first);
    tickline_tracy_attach_format(context, kind, format, arguments);
}

TICKLINE_API void ___tracy_emit_zone_text_fmt(TracyCZoneCtx context, uint64_t first, ...) {
    va_list arguments;
    va_start(arguments, first);
    attach_format(context, TICKLINE_KIND_ZONE_TEXT, first, arguments);
    va_end(arguments);
}

TICKLINE_API void ___tracy_emit_zone_name_fmt(TracyCZoneCtx context, uint64_t first, ...) {
    va_list arguments;
    va_start(arguments, first);
    attach_format(context, TICKLINE_KIND_ZONE_NAME, first, arguments);
    va_end(arguments);
}

/* NOLINTEND(bugprone-reserved-identifier) */
