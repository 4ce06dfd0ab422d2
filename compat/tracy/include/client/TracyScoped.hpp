/* tracy::ScopedZone, which the zone macros declare and programs also make themselves. */
#ifndef TICKLINE_TRACY_SCOPED_HPP
#define TICKLINE_TRACY_SCOPED_HPP

#include "TracyProfiler.hpp"

#ifdef TRACY_ENABLE

#include <tickline/lock_notes.hpp>

TICKLINE_MAY_SHADOW_

namespace tracy {

/* The constructors are inlined, so that they are on no stack. */
class ScopedZone {
  public:
    /* For ZoneScoped and ZoneNamed. */
    TICKLINE_FORCE_ ScopedZone(tickline_site &site, int32_t depth, bool active)
        : tag_(tickline_tracy_begin_here(&site, depth, active)), active_(active) {}

    /* For ZoneTransient. */
    TICKLINE_FORCE_ ScopedZone(tickline::place at, const char *name, uint32_t rgb, int32_t depth,
                               bool active)
        : ScopedZone(at.line, at.file, strlen(at.file), at.function, strlen(at.function), name,
                     active && name ? strlen(name) : 0, rgb, depth, active) {}

    TICKLINE_FORCE_ ScopedZone(const SourceLocationData *location, int32_t depth = -1,
                               bool active = true)
        : tag_(0), active_(active) {
        if (active) {
            const ___tracy_source_location_data in_c = tickline_tracy_in_c(location);
            tag_ = tickline_tracy_begin_at(&in_c, TICKLINE_TRACY_DEPTH_(depth), 1);
        }
    }

    TICKLINE_FORCE_ ScopedZone(uint32_t line, const char *file, size_t file_size,
                               const char *function, size_t function_size, const char *name,
                               size_t name_size, uint32_t rgb, int32_t depth = -1,
                               bool active = true)
        : tag_(0), active_(active) {
        if (active && tickline_tracy_is_on())
            tag_ = tickline_tracy_begin_allocated(
                ___tracy_alloc_srcloc_name(line, file, file_size, function, function_size, name,
                                           name_size, rgb),
                TICKLINE_TRACY_DEPTH_(depth), 1);
    }

    TICKLINE_FORCE_ ScopedZone(uint32_t line, const char *file, size_t file_size,
                               const char *function, size_t function_size, const char *name,
                               size_t name_size, int32_t depth, bool active = true)
        : ScopedZone(line, file, file_size, function, function_size, name, name_size, 0, depth,
                     active) {}

    ScopedZone(const ScopedZone &) = delete;
    ScopedZone &operator=(const ScopedZone &) = delete;

    TICKLINE_FORCE_ ~ScopedZone() {
        tickline_zone_end({tag_});
    }

    TICKLINE_FORCE_ void Text(const char *text, size_t size) {
        ___tracy_emit_zone_text(context(), text, size);
    }
    TICKLINE_FORCE_ void Name(const char *text, size_t size) {
        ___tracy_emit_zone_name(context(), text, size);
    }
    TICKLINE_FORCE_ void Color(uint32_t rgb) {
        ___tracy_emit_zone_color(context(), rgb);
    }
    TICKLINE_FORCE_ void Value(uint64_t value) {
        ___tracy_emit_zone_value(context(), value);
    }

    /* NOLINTBEGIN(cert-dcl50-cpp): so that the compiler checks the format */
    TICKLINE_PRINTF_(2) void TextFmt(const char *format, ...) {
        va_list arguments;
        va_start(arguments, format);
        tickline_tracy_attach_format(context(), TICKLINE_KIND_ZONE_TEXT, format, arguments);
        va_end(arguments);
    }
    TICKLINE_PRINTF_(2) void NameFmt(const char *format, ...) {
        va_list arguments;
        va_start(arguments, format);
        tickline_tracy_attach_format(context(), TICKLINE_KIND_ZONE_NAME, format, arguments);
        va_end(arguments);
    }
    /* NOLINTEND(cert-dcl50-cpp) */

    /* Only on demand does Tracy's answer depend on whether anything records. */
    TICKLINE_FORCE_ bool IsActive() const {
#ifdef TRACY_ON_DEMAND
        return active_ && tag_;
#else
        return active_;
#endif
    }

  private:
    TICKLINE_FORCE_ TracyCZoneCtx context() const {
        return tickline_tracy_context_of(tag_);
    }

    uint32_t tag_;
    const bool active_;
};

} // namespace tracy

TICKLINE_END_SHADOW_

#endif

#endif
