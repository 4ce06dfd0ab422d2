/* What TracyVulkan.hpp, TracyOpenGL.hpp and TracyOpenCL.hpp share. None of it is for programs. */
#ifndef TICKLINE_TRACY_GPU_ZONE_HPP
#define TICKLINE_TRACY_GPU_ZONE_HPP

#include "../tracy/Tracy.hpp"
#include "functions.h"

#include <tickline/gpu_pool.h>

#include <new>
#include <stdlib.h>
#include <string.h>

/* Declares a scope of `type`, whose arguments may use TICKLINE_TRACY_GPU_HERE_. Tracy's macros
 * bring their own semicolon, and programs leave theirs out. */
#define TICKLINE_TRACY_GPU_HERE_ TracyConcat(tickline_tracy_gpu_location, TracyLine)
#define TICKLINE_TRACY_GPU_ZONE_(type, variable, name, rgb, ...)                                   \
    static constexpr tracy::SourceLocationData TICKLINE_TRACY_GPU_HERE_{                           \
        name, TracyFunction, TracyFile, static_cast<uint32_t>(TracyLine), rgb};                    \
    TICKLINE_MAY_SHADOW_ tracy::type variable(__VA_ARGS__);                                        \
    TICKLINE_END_SHADOW_

/* The arguments for a zone with a name made at run time. */
#define TICKLINE_TRACY_GPU_TRANSIENT_(name)                                                        \
    static_cast<uint32_t>(TracyLine), TracyFile, strlen(TracyFile), TracyFunction,                 \
        strlen(TracyFunction), name, strlen(name)

TICKLINE_MAY_SHADOW_

namespace tickline_tracy_gpu_detail {

/* As many as Tracy has room for. */
constexpr uint32_t zones = 32768;

/* The site of a zone that is about to begin; null if the zone is not to be recorded. */
class place {
  public:
    place(const tracy::SourceLocationData *location, bool active) {
        if (!active || !location || !tickline_tracy_is_on())
            return;
        const ___tracy_source_location_data same = {
            location->name, location->function, location->file, location->line, location->color};
        site_ = tickline_tracy_location_site(&storage_, &same);
    }
    place(uint32_t line, const char *file, size_t file_size, const char *function,
          size_t function_size, const char *name, size_t name_size, bool active) {
        if (active && tickline_tracy_is_on())
            site_ = tickline_tracy_allocated_site(___tracy_alloc_srcloc_name(
                line, file, file_size, function, function_size, name, name_size, 0));
    }
    place(const place &) = delete;
    place &operator=(const place &) = delete;
    ~place() {
        if (site_ != &storage_)
            tickline_tracy_give_back(site_);
    }

    tickline_site *site() const {
        return site_;
    }

  private:
    tickline_site storage_{};
    tickline_site *site_ = nullptr;
};

/* A context and a scope are never copied. */
struct fixed {
    fixed() = default;
    fixed(const fixed &) = delete;
    fixed &operator=(const fixed &) = delete;
};

/* Not with new, which programs replace in order to profile their own allocations. */
template <class Context, class... Arguments> Context *create(Arguments... arguments) {
    TICKLINE_KEEP_ERRNO_;
    void *memory = malloc(sizeof(Context));
    return memory ? new (memory) Context(arguments...) : nullptr;
}

template <class Context> void destroy(Context *context) {
    if (context)
        context->~Context();
    free(context);
}

/* Tracy's macros cannot fail, so the trace is where to say it. */
template <class Helper> Helper *noting_failure(Helper *helper, const char *note) {
    if (!helper)
        tickline_app_info(note, TICKLINE_TERMINATED);
    return helper;
}

template <class Helper> void rename(const Helper *helper, const char *name, size_t size) {
    if (helper)
        tickline_gpu_name(helper->pool.clock.gpu, name, size);
}

} // namespace tickline_tracy_gpu_detail

TICKLINE_END_SHADOW_

#endif
