/* The structures of Tracy's C interface. Their names and layouts are Tracy's, since compiled
 * programs and other languages' bindings pass them. Included by functions.h. */
#ifndef TICKLINE_TRACY_FUNCTIONS_TYPES_H
#define TICKLINE_TRACY_FUNCTIONS_TYPES_H

#include <stdint.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): Tracy chose these names */

struct ___tracy_source_location_data {
    const char *name; /* may be null */
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t color;
};

typedef struct ___tracy_c_zone_context {
    uint32_t id;    /* the word of a tickline_zone */
    int32_t active; /* whether that is not 0 */
} TracyCZoneCtx;

/* Neither points to anything. Each is a number that no other lock has. */
typedef struct __tracy_lockable_context_data *TracyCLockCtx;
typedef struct __tracy_shared_lockable_context_data *TracyCSharedLockCtx;

struct ___tracy_gpu_new_context_data {
    int64_t gpuTime;
    float period;
    uint8_t context, flags, type;
};

struct ___tracy_gpu_context_name_data {
    uint8_t context;
    const char *name;
    uint16_t len;
};

struct ___tracy_gpu_calibration_data {
    int64_t gpuTime, cpuDelta;
    uint8_t context;
};

struct ___tracy_gpu_time_sync_data {
    int64_t gpuTime;
    uint8_t context;
};

struct ___tracy_gpu_zone_begin_data {
    uint64_t srcloc;
    uint16_t queryId;
    uint8_t context;
};

struct ___tracy_gpu_zone_begin_callstack_data {
    uint64_t srcloc;
    int32_t depth;
    uint16_t queryId;
    uint8_t context;
};

struct ___tracy_gpu_zone_end_data {
    uint16_t queryId;
    uint8_t context;
};

struct ___tracy_gpu_time_data {
    int64_t gpuTime;
    uint16_t queryId;
    uint8_t context;
};

/* NOLINTEND(bugprone-reserved-identifier) */

#endif
