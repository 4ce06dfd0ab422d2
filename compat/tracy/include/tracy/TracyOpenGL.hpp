/* Tracy's macros for OpenGL and OpenGL ES, on Tickline's helper. The manual is docs/tracy-gpu.md.
 * Include GL's header or a loader's first. */
#ifndef TICKLINE_TRACY_OPENGL_HPP
#define TICKLINE_TRACY_OPENGL_HPP

/* Tracy's headers are silent under warnings that these are not written for. */
#if __INCLUDE_LEVEL__ && !defined(TICKLINE_TRACY_WARN)
#pragma GCC system_header
#endif

#if !defined(TRACY_ENABLE) || defined(TRACY_OPENGL_DISABLE)

#include <stdint.h>

#define TracyGpuContext
#define TracyGpuCollect
#define TracyGpuContextName(...)
#define TracyGpuZone(...)
#define TracyGpuZoneC(...)
#define TracyGpuNamedZone(...)
#define TracyGpuNamedZoneC(...)
#define TracyGpuZoneTransient(...)
#define TracyGpuZoneS(...)
#define TracyGpuZoneCS(...)
#define TracyGpuNamedZoneS(...)
#define TracyGpuNamedZoneCS(...)
#define TracyGpuZoneTransientS(...)

namespace tracy {
struct SourceLocationData;
struct GpuCtxScope {
    GpuCtxScope(const SourceLocationData *, bool) {}
    GpuCtxScope(const SourceLocationData *, int32_t, bool) {}
};
} // namespace tracy

#else

#include "../tickline-tracy/gpu_zone.hpp"

#include <tickline/opengl.h>

/* A thread has one context. An earlier one is left as it is, since its GL context may be gone. */
#define TracyGpuContext tracy::GetGpuCtx().ptr = tickline_tracy_gpu_detail::create<tracy::GpuCtx>();
#define TracyGpuContextName(name, size)                                                            \
    tickline_tracy_gpu_detail::rename(tracy::GpuCtx::current(), name, size);
#define TracyGpuCollect tickline_opengl_collect(tracy::GpuCtx::current());

#define TracyGpuZone(name) TracyGpuNamedZone(___tracy_gpu_zone, name, true)
#define TracyGpuZoneC(name, rgb) TracyGpuNamedZoneC(___tracy_gpu_zone, name, rgb, true)
#define TracyGpuNamedZone(variable, name, active) TracyGpuNamedZoneC(variable, name, 0, active)
#define TracyGpuNamedZoneC(variable, name, rgb, active)                                            \
    TracyGpuNamedZoneCS(variable, name, rgb, 0, active)
#define TracyGpuZoneTransient(variable, name, active)                                              \
    TracyGpuZoneTransientS(variable, name, 0, active)

/* A GPU zone has no stack in Tickline, so the depth goes unused. */
#define TracyGpuZoneS(name, depth) TracyGpuNamedZoneS(___tracy_gpu_zone, name, depth, true)
#define TracyGpuZoneCS(name, rgb, depth)                                                           \
    TracyGpuNamedZoneCS(___tracy_gpu_zone, name, rgb, depth, true)
#define TracyGpuNamedZoneS(variable, name, depth, active)                                          \
    TracyGpuNamedZoneCS(variable, name, 0, depth, active)
#define TracyGpuNamedZoneCS(variable, name, rgb, depth, active)                                    \
    TICKLINE_TRACY_GPU_ZONE_(GpuCtxScope, variable, name, rgb, &TICKLINE_TRACY_GPU_HERE_, depth,   \
                             active)
#define TracyGpuZoneTransientS(variable, name, depth, active)                                      \
    tracy::GpuCtxScope variable(TICKLINE_TRACY_GPU_TRANSIENT_(name), depth, active);

/* OpenGL ES has timer queries only as an extension. */
#if !defined(GL_TIMESTAMP) && defined(GL_TIMESTAMP_EXT)
#define TICKLINE_TRACY_GL_(name) gl##name##EXT
#else
#define TICKLINE_TRACY_GL_(name) gl##name
#endif

TICKLINE_MAY_SHADOW_

namespace tickline_tracy_gpu_detail {

/* GL's functions by their usual names, which may be a loader's macros, in the helper's types. */
struct opengl {
    static const char *GetString(uint32_t name) {
        return reinterpret_cast<const char *>(glGetString(name));
    }
#if defined(GL_VERSION_3_0) || defined(GL_ES_VERSION_3_0)
    static const char *GetStringi(uint32_t name, uint32_t index) {
        return reinterpret_cast<const char *>(glGetStringi(name, index));
    }
#else /* The headers are older than the context. The whole list does for any one of it. */
    static const char *GetStringi(uint32_t name, uint32_t /* index */) {
        return GetString(name);
    }
#endif
    static void GetIntegerv(uint32_t name, int32_t *value) {
        glGetIntegerv(name, value);
    }
    static void GetInteger64v(uint32_t name, int64_t *value) {
        GLint64 result = 0;
#ifdef GL_ES_VERSION_3_0
        glGetInteger64v(name, &result);
#else
        TICKLINE_TRACY_GL_(GetInteger64v)(name, &result);
#endif
        *value = result;
    }
    static void BindBuffer(uint32_t target, uint32_t buffer) {
        glBindBuffer(target, buffer);
    }
    static void GenQueries(int32_t count, uint32_t *names) {
        TICKLINE_TRACY_GL_(GenQueries)(count, names);
    }
    static void DeleteQueries(int32_t count, const uint32_t *names) {
        TICKLINE_TRACY_GL_(DeleteQueries)(count, names);
    }
    static void QueryCounter(uint32_t query, uint32_t target) {
        TICKLINE_TRACY_GL_(QueryCounter)(query, target);
    }
    static void GetQueryiv(uint32_t target, uint32_t name, int32_t *value) {
        TICKLINE_TRACY_GL_(GetQueryiv)(target, name, value);
    }
    static void GetQueryObjectuiv(uint32_t query, uint32_t name, uint32_t *value) {
        TICKLINE_TRACY_GL_(GetQueryObjectuiv)(query, name, value);
    }
    static void GetQueryObjectui64v(uint32_t query, uint32_t name, uint64_t *value) {
        GLuint64 result = 0;
        TICKLINE_TRACY_GL_(GetQueryObjectui64v)(query, name, &result);
        *value = result;
    }

    /* The helper's loader. The name may end in EXT. */
    static tickline_opengl_function find(const char *name) {
#define TICKLINE_TRACY_GL_FIND_(function)                                                          \
    if (strcmp(name, "gl" #function) == 0 || strcmp(name, "gl" #function "EXT") == 0)              \
    return reinterpret_cast<tickline_opengl_function>(function)
        TICKLINE_TRACY_GL_FIND_(GetString);
        TICKLINE_TRACY_GL_FIND_(GetStringi);
        TICKLINE_TRACY_GL_FIND_(GetIntegerv);
        TICKLINE_TRACY_GL_FIND_(GetInteger64v);
        TICKLINE_TRACY_GL_FIND_(BindBuffer);
        TICKLINE_TRACY_GL_FIND_(GenQueries);
        TICKLINE_TRACY_GL_FIND_(DeleteQueries);
        TICKLINE_TRACY_GL_FIND_(QueryCounter);
        TICKLINE_TRACY_GL_FIND_(GetQueryiv);
        TICKLINE_TRACY_GL_FIND_(GetQueryObjectuiv);
        TICKLINE_TRACY_GL_FIND_(GetQueryObjectui64v);
        return nullptr;
    }
};

} // namespace tickline_tracy_gpu_detail

namespace tracy {

class GpuCtx;
struct GpuCtxWrapper {
    GpuCtx *ptr;
};

/* Visible, so that the program's shared libraries have the same one. */
TICKLINE_API inline GpuCtxWrapper &GetGpuCtx() {
    static thread_local GpuCtxWrapper wrapper;
    return wrapper;
}

class GpuCtx : tickline_tracy_gpu_detail::fixed {
  public:
    GpuCtx()
        : helper_(tickline_tracy_gpu_detail::noting_failure(
              tickline_opengl_create(nullptr, tickline_tracy_gpu_detail::opengl::find,
                                     tickline_tracy_gpu_detail::zones),
              "An OpenGL context could not be profiled, and has no GPU zones")) {}
    ~GpuCtx() {
        tickline_opengl_destroy(helper_);
    }

    void Name(const char *name, size_t size) {
        tickline_tracy_gpu_detail::rename(helper_, name, size);
    }
    void Collect() {
        tickline_opengl_collect(helper_);
    }

    /* Null on a thread that has no context. */
    static tickline_opengl *current() {
        return GetGpuCtx().ptr ? GetGpuCtx().ptr->helper_ : nullptr;
    }

  private:
    tickline_opengl *helper_;
};

class GpuCtxScope : tickline_tracy_gpu_detail::fixed {
  public:
    GpuCtxScope(const SourceLocationData *location, bool active)
        : zone_(begin({location, active})) {}
    GpuCtxScope(const SourceLocationData *location, int32_t /* depth */, bool active)
        : GpuCtxScope(location, active) {}
    GpuCtxScope(uint32_t line, const char *file, size_t file_size, const char *function,
                size_t function_size, const char *name, size_t name_size, bool active)
        : zone_(begin({line, file, file_size, function, function_size, name, name_size, active})) {}
    GpuCtxScope(uint32_t line, const char *file, size_t file_size, const char *function,
                size_t function_size, const char *name, size_t name_size, int32_t /* depth */,
                bool active)
        : GpuCtxScope(line, file, file_size, function, function_size, name, name_size, active) {}
    ~GpuCtxScope() {
        tickline_opengl_end(zone_);
    }

  private:
    static tickline_gpu_zone begin(const tickline_tracy_gpu_detail::place &place) {
        return place.site()
                   ? tickline_opengl_begin(place.site(), TICKLINE_NO_TEXT_, GpuCtx::current())
                   : tickline_queries_no_zone();
    }

    tickline_gpu_zone zone_;
};

} // namespace tracy

TICKLINE_END_SHADOW_

#endif

#endif
