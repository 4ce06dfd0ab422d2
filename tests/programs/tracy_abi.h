/* Tracy's C interface as a binding has it: declared here, with nothing of Tickline's. VERSION is 13
 * or 14, and ON_DEMAND has 0.14's larger context. With REAL it comes from Tracy's own header, and
 * with INLINE from the one that recompiled programs get. */
#ifndef TESTS_PROGRAMS_TRACY_ABI_H
#define TESTS_PROGRAMS_TRACY_ABI_H

#include <stddef.h>
#include <stdint.h>

#if VERSION == 13
#define SECURE(argument) , argument
#else
#define SECURE(argument)
#endif

#if defined(REAL)
#include <tracy/TracyC.h>
#elif defined(INLINE)
#include <tickline-tracy/functions.h>
#else
/* NOLINTBEGIN(bugprone-reserved-identifier) */
struct ___tracy_source_location_data {
    const char *name, *function, *file;
    uint32_t line, color;
};
typedef struct {
    uint32_t id;
    int32_t active;
#ifdef ON_DEMAND
    uint64_t connection;
#endif
} TracyCZoneCtx;
typedef void *TracyCLockCtx, *TracyCSharedLockCtx;
struct ___tracy_gpu_new_context_data {
    int64_t time;
    float period;
    uint8_t context, flags, type;
};
struct ___tracy_gpu_context_name_data {
    uint8_t context;
    const char *name;
    uint16_t size;
};
struct ___tracy_gpu_calibration_data {
    int64_t time, cpu_delta;
    uint8_t context;
};
struct ___tracy_gpu_time_sync_data {
    int64_t time;
    uint8_t context;
};
struct ___tracy_gpu_zone_begin_data {
    uint64_t location;
    uint16_t query;
    uint8_t context;
};
struct ___tracy_gpu_zone_begin_callstack_data {
    uint64_t location;
    int32_t depth;
    uint16_t query;
    uint8_t context;
};
struct ___tracy_gpu_zone_end_data {
    uint16_t query;
    uint8_t context;
};
struct ___tracy_gpu_time_data {
    int64_t time;
    uint16_t query;
    uint8_t context;
};

uint64_t ___tracy_alloc_srcloc(uint32_t, const char *, size_t, const char *, size_t, uint32_t);
uint64_t ___tracy_alloc_srcloc_name(uint32_t, const char *, size_t, const char *, size_t,
                                    const char *, size_t, uint32_t);
TracyCZoneCtx ___tracy_emit_zone_begin(const struct ___tracy_source_location_data *, int32_t);
TracyCZoneCtx ___tracy_emit_zone_begin_callstack(const struct ___tracy_source_location_data *,
                                                 int32_t, int32_t);
TracyCZoneCtx ___tracy_emit_zone_begin_alloc(uint64_t, int32_t);
TracyCZoneCtx ___tracy_emit_zone_begin_alloc_callstack(uint64_t, int32_t, int32_t);
void ___tracy_emit_zone_end(TracyCZoneCtx);
void ___tracy_emit_zone_text(TracyCZoneCtx, const char *, size_t);
void ___tracy_emit_zone_name(TracyCZoneCtx, const char *, size_t);
void ___tracy_emit_zone_color(TracyCZoneCtx, uint32_t);
void ___tracy_emit_zone_value(TracyCZoneCtx, uint64_t);
void ___tracy_emit_zone_text_fmt(TracyCZoneCtx, const char *, ...);
void ___tracy_emit_zone_name_fmt(TracyCZoneCtx, const char *, ...);

void ___tracy_emit_memory_alloc(const void *, size_t SECURE(int32_t));
void ___tracy_emit_memory_alloc_callstack(const void *, size_t, int32_t SECURE(int32_t));
void ___tracy_emit_memory_alloc_named(const void *, size_t SECURE(int32_t), const char *);
void ___tracy_emit_memory_alloc_callstack_named(const void *, size_t, int32_t SECURE(int32_t),
                                                const char *);
void ___tracy_emit_memory_free(const void *SECURE(int32_t));
void ___tracy_emit_memory_free_callstack(const void *, int32_t SECURE(int32_t));
void ___tracy_emit_memory_free_named(const void *SECURE(int32_t), const char *);
void ___tracy_emit_memory_free_callstack_named(const void *, int32_t SECURE(int32_t), const char *);
void ___tracy_emit_memory_discard(const char *SECURE(int32_t));
void ___tracy_emit_memory_discard_callstack(const char *SECURE(int32_t), int32_t);

void ___tracy_emit_message(const char *, size_t, int32_t);
void ___tracy_emit_messageL(const char *, int32_t);
void ___tracy_emit_messageC(const char *, size_t, uint32_t, int32_t);
void ___tracy_emit_messageLC(const char *, uint32_t, int32_t);
void ___tracy_emit_logString(int8_t, int32_t, int32_t, size_t, const char *);
void ___tracy_emit_logStringL(int8_t, int32_t, int32_t, const char *);
void ___tracy_emit_message_appinfo(const char *, size_t);
void ___tracy_emit_frame_mark(const char *);
void ___tracy_emit_frame_mark_start(const char *);
void ___tracy_emit_frame_mark_end(const char *);
void ___tracy_emit_frame_image(const void *, uint16_t, uint16_t, uint8_t, int32_t);
void ___tracy_emit_plot(const char *, double);
void ___tracy_emit_plot_float(const char *, float);
void ___tracy_emit_plot_int(const char *, int64_t);
void ___tracy_emit_plot_config(const char *, int32_t, int32_t, int32_t, uint32_t);
void ___tracy_set_thread_name(const char *);
void ___tracy_fiber_enter(const char *);
void ___tracy_fiber_leave(void);
int32_t ___tracy_connected(void);
void ___tracy_startup_profiler(void);
void ___tracy_shutdown_profiler(void);
int32_t ___tracy_profiler_started(void);

#define DECLARE_HOLDING(kind)                                                                      \
    int32_t ___tracy_before_lock_##kind(void *);                                                   \
    void ___tracy_after_lock_##kind(void *);                                                       \
    void ___tracy_after_try_lock_##kind(void *, int32_t);                                          \
    void ___tracy_after_unlock_##kind(void *)
#define DECLARE_LOCK(kind)                                                                         \
    void *___tracy_announce_##kind(const struct ___tracy_source_location_data *);                  \
    void ___tracy_mark_##kind(void *, const struct ___tracy_source_location_data *);               \
    void ___tracy_custom_name_##kind(void *, const char *, size_t);                                \
    void ___tracy_terminate_##kind(void *);                                                        \
    DECLARE_HOLDING(kind)
DECLARE_LOCK(lockable_ctx);
DECLARE_LOCK(shared_lockable_ctx);
DECLARE_HOLDING(shared_shared_lockable_ctx);

#define DECLARE_GPU(name, type)                                                                    \
    void ___tracy_emit_gpu_##name(struct ___tracy_gpu_##type##_data);                              \
    void ___tracy_emit_gpu_##name##_serial(struct ___tracy_gpu_##type##_data)
DECLARE_GPU(new_context, new_context);
DECLARE_GPU(context_name, context_name);
DECLARE_GPU(calibration, calibration);
DECLARE_GPU(time_sync, time_sync);
DECLARE_GPU(zone_begin, zone_begin);
DECLARE_GPU(zone_begin_alloc, zone_begin);
DECLARE_GPU(zone_begin_callstack, zone_begin_callstack);
DECLARE_GPU(zone_begin_alloc_callstack, zone_begin_callstack);
DECLARE_GPU(zone_end, zone_end);
DECLARE_GPU(time, time);
/* NOLINTEND(bugprone-reserved-identifier) */
#endif

typedef struct ___tracy_source_location_data location;

#endif
