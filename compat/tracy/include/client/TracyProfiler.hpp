/* The part of tracy::Profiler, and of what stands around it, that programs call themselves. */
#ifndef TICKLINE_TRACY_PROFILER_HPP
#define TICKLINE_TRACY_PROFILER_HPP

#include "../common/TracyAlloc.hpp"
#include "../common/TracyForceInline.hpp"
#include "../common/TracyFormat.h"
#include "../common/TracyQueue.hpp"
#include "../common/TracySystem.hpp"
#include "../tickline-tracy/expand.h"
#include "TracyCallstack.hpp"

/* Programs count on Tracy to include these. */
#include <assert.h>
#include <string.h>

namespace tracy {

struct SourceLocationData {
    const char *name;
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t color;
};

using ParameterCallback = void (*)(void *data, uint32_t index, int32_t value);
using SourceContentsCallback = char *(*)(void *data, const char *file, size_t &size);

} // namespace tracy

#ifdef TRACY_ENABLE

/* And on these, while it is on. */
#include <algorithm>
#include <array>
#include <atomic>
#include <cassert>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <mutex>
#include <signal.h>
#include <stdexcept>
#include <thread>
#include <time.h>
#include <type_traits>
#include <utility>

#include "../tickline-tracy/controls.hpp"

TICKLINE_MAY_SHADOW_

TICKLINE_INLINE_ ___tracy_source_location_data
tickline_tracy_in_c(const tracy::SourceLocationData *at) {
    return {at->name, at->function, at->file, at->line, at->color};
}

TICKLINE_INLINE_ void tickline_tracy_log(tickline_site *site, tracy::MessageSeverity severity,
                                         uint32_t rgb, int32_t depth, size_t size,
                                         const char *text) {
    tickline_tracy_log_at(site, static_cast<int>(severity), rgb, depth, text, size);
}

TICKLINE_INLINE_ void tickline_tracy_log(tickline_site *site, tracy::MessageSeverity severity,
                                         uint32_t rgb, int32_t depth, const char *text) {
    tickline_tracy_log(site, severity, rgb, depth, TICKLINE_TERMINATED, text);
}

namespace tracy {

/* What takes a stack is inlined, so that it is on none. */
class Profiler {
  public:
    static int64_t GetTime() {
        return ___tracy_get_time();
    }
    static bool IsConnected() {
        return ___tracy_connected() != 0;
    }
    static void RequestShutdown() {
        tickline_shutdown_request();
    }
    static bool HasShutdownFinished() {
        return tickline_shutdown_is_finished() != 0;
    }
    static void SetProgramName(const char *name) {
        tickline_app_info(name, TICKLINE_TERMINATED);
    }
    static void MessageAppInfo(const char *text, size_t size) {
        tickline_app_info(text, size);
    }

    /* ---- Frames, sections and plots ---- */

    static void SendFrameMark(const char *name, QueueType type = QueueType::FrameMarkMsg) {
        if (type == QueueType::FrameMarkMsgStart)
            ___tracy_emit_frame_mark_start(name);
        else if (type == QueueType::FrameMarkMsgEnd)
            ___tracy_emit_frame_mark_end(name);
        else
            ___tracy_emit_frame_mark(name);
    }
    static void SendFrameImage(const void *rgba, uint16_t width, uint16_t height,
                               uint8_t frames_ago, bool flip) {
        TICKLINE_TRACY_IMAGE_(rgba, width, height, frames_ago, flip);
    }

    /* NOLINTBEGIN(cert-dcl50-cpp): so that the compiler checks the format */
    static TICKLINE_PRINTF_(2) uint32_t SectionEnter(uint16_t category, const char *format, ...) {
        va_list arguments;
        va_start(arguments, format);
        const uint32_t id = tickline_tracy_enter_section(category, format, arguments);
        va_end(arguments);
        return id;
    }
    static TICKLINE_PRINTF_(2) void SectionSetup(uint16_t category, const char *format, ...) {
        char text[TICKLINE_TRACY_TEXT_];
        const size_t used =
            static_cast<size_t>(snprintf(text, sizeof text, "sections.%d: ", category));
        va_list arguments;
        va_start(arguments, format);
        if (vsnprintf(text + used, sizeof text - used, format, arguments) >= 0)
            tickline_app_info(text, TICKLINE_TERMINATED);
        va_end(arguments);
    }
    /* NOLINTEND(cert-dcl50-cpp) */
    static void SectionLeave(uint32_t id) {
        tickline_tracy_leave_section(id);
    }

    static void PlotData(const char *name, int64_t value) {
        ___tracy_emit_plot_int(name, value);
    }
    static void PlotData(const char *name, float value) {
        ___tracy_emit_plot_float(name, value);
    }
    static void PlotData(const char *name, double value) {
        ___tracy_emit_plot(name, value);
    }
    static void ConfigurePlot(const char *name, PlotFormatType format, bool step, bool fill,
                              uint32_t rgb) {
        ___tracy_emit_plot_config(name, static_cast<int32_t>(format), step, fill, rgb);
    }

    /* ---- Messages: 0.14's function, and 0.13's ---- */

    TICKLINE_FORCE_ static void LogString(MessageSourceType, MessageSeverity severity, uint32_t rgb,
                                          int32_t depth, size_t size, const char *text) {
        tickline_tracy_log_text(static_cast<int>(severity), rgb, TICKLINE_TRACY_DEPTH_(depth), text,
                                size);
    }
    TICKLINE_FORCE_ static void LogString(MessageSourceType source, MessageSeverity severity,
                                          uint32_t rgb, int32_t depth, const char *text) {
        LogString(source, severity, rgb, depth, TICKLINE_TERMINATED, text);
    }
    TICKLINE_FORCE_ static void MessageColor(const char *text, size_t size, uint32_t rgb,
                                             int32_t depth) {
        LogString(MessageSourceType::User, MessageSeverity::Info, rgb, depth, size, text);
    }
    TICKLINE_FORCE_ static void MessageColor(const char *text, uint32_t rgb, int32_t depth) {
        MessageColor(text, TICKLINE_TERMINATED, rgb, depth);
    }
    TICKLINE_FORCE_ static void Message(const char *text, size_t size, int32_t depth) {
        MessageColor(text, size, 0, depth);
    }
    TICKLINE_FORCE_ static void Message(const char *text, int32_t depth) {
        MessageColor(text, TICKLINE_TERMINATED, 0, depth);
    }

    /* ---- Memory. Each bool is 0.13's `secure`. ---- */

    TICKLINE_FORCE_ static void MemAllocCallstackNamed(const void *pointer, size_t size,
                                                       int32_t depth, const char *pool) {
        tickline_tracy_put_memory(pool, TICKLINE_KIND_ALLOC, pointer, size,
                                  TICKLINE_TRACY_DEPTH_(depth));
    }
    TICKLINE_FORCE_ static void MemAllocCallstackNamed(const void *pointer, size_t size,
                                                       int32_t depth, bool, const char *pool) {
        MemAllocCallstackNamed(pointer, size, depth, pool);
    }
    TICKLINE_FORCE_ static void MemAllocCallstack(const void *pointer, size_t size, int32_t depth,
                                                  bool = false) {
        MemAllocCallstackNamed(pointer, size, depth, nullptr);
    }
    TICKLINE_FORCE_ static void MemAllocNamed(const void *pointer, size_t size, const char *pool) {
        MemAllocCallstackNamed(pointer, size, 0, pool);
    }
    TICKLINE_FORCE_ static void MemAllocNamed(const void *pointer, size_t size, bool,
                                              const char *pool) {
        MemAllocCallstackNamed(pointer, size, 0, pool);
    }
    TICKLINE_FORCE_ static void MemAlloc(const void *pointer, size_t size, bool = false) {
        MemAllocCallstackNamed(pointer, size, 0, nullptr);
    }

    TICKLINE_FORCE_ static void MemFreeCallstackNamed(const void *pointer, int32_t depth,
                                                      const char *pool) {
        tickline_tracy_put_memory(pool, TICKLINE_KIND_FREE, pointer, 0,
                                  TICKLINE_TRACY_DEPTH_(depth));
    }
    TICKLINE_FORCE_ static void MemFreeCallstackNamed(const void *pointer, int32_t depth, bool,
                                                      const char *pool) {
        MemFreeCallstackNamed(pointer, depth, pool);
    }
    TICKLINE_FORCE_ static void MemFreeCallstack(const void *pointer, int32_t depth, bool = false) {
        MemFreeCallstackNamed(pointer, depth, nullptr);
    }
    TICKLINE_FORCE_ static void MemFreeNamed(const void *pointer, const char *pool) {
        MemFreeCallstackNamed(pointer, 0, pool);
    }
    TICKLINE_FORCE_ static void MemFreeNamed(const void *pointer, bool, const char *pool) {
        MemFreeCallstackNamed(pointer, 0, pool);
    }
    TICKLINE_FORCE_ static void MemFree(const void *pointer, bool = false) {
        MemFreeCallstackNamed(pointer, 0, nullptr);
    }

    /* A discard has no stack here. */
    static void MemDiscard(const char *pool, bool = false) {
        tickline_tracy_put_memory(pool, TICKLINE_KIND_DISCARD, nullptr, 0, 0);
    }
    static void MemDiscardCallstack(const char *pool, int32_t, int32_t = 0) {
        MemDiscard(pool);
    }

    /* ---- Fibers, parameters and source files ---- */

    static void EnterFiber(const char *name, int32_t /* group */) {
        ___tracy_fiber_enter(name);
    }
    static void LeaveFiber() {
        ___tracy_fiber_leave();
    }

    static void ParameterRegister(ParameterCallback callback, void *data) {
        tickline_tracy_listen(callback, data);
    }
    static void ParameterSetup(uint32_t index, const char *name, uint8_t type, int32_t value) {
        tickline_tracy_set_up(index, name, type, value);
    }

    /* Tickline's tools read source files themselves, and never ask the program. */
    static void SourceCallbackRegister(SourceContentsCallback, void *) {}
};

/* It has no state. */
static inline Profiler &GetProfiler() {
    static Profiler profiler;
    return profiler;
}

/* Programs take the numbers of their own GPU contexts from this. */
static inline std::atomic<uint8_t> &GetGpuCtxCounter() {
    static std::atomic<uint8_t> of_this_file;
    tickline_tracy_controls *controls = tickline_tracy_get_controls();
    return controls ? controls->gpu_contexts : of_this_file;
}

static inline bool ProfilerAvailable() {
    return true;
}
static inline void StartupProfiler() {
    ___tracy_startup_profiler();
}
static inline void ShutdownProfiler() {
    ___tracy_shutdown_profiler();
}
static inline bool IsProfilerStarted() {
    return ___tracy_profiler_started() != 0;
}
static inline bool BeginSamplingProfiling() {
    return ___tracy_begin_sampling_profiling() != 0;
}
static inline void EndSamplingProfiling() {
    ___tracy_end_sampling_profiling();
}

} // namespace tracy

TICKLINE_END_SHADOW_

#endif

#endif
