/* Tracy's C functions for GPU zones. Each has a _serial form, which Tracy orders across threads.
 * Tickline does that for all, so the two are the same. Included by functions.h. */
#ifndef TICKLINE_TRACY_FUNCTIONS_GPU_H
#define TICKLINE_TRACY_FUNCTIONS_GPU_H

#include "functions.h"

TICKLINE_MAY_SHADOW_
/* NOLINTBEGIN(bugprone-reserved-identifier): Tracy chose these names */

/* Tracy nests all the zones that these functions give a context, whichever threads they are from.
 */
#define TICKLINE_TRACY_STREAM_ 1

/* Null if there is nowhere to keep it. */
TICKLINE_INLINE_ struct tickline_tracy_gpu *tickline_tracy_gpu_at(uint8_t context) {
    struct tickline_tracy_state *state = tickline_tracy_get_state();
    return state ? &state->gpus[context] : TICKLINE_NULL_;
}

/* A context that was never made gets an id that Tickline never gave, so that its use is reported.
 */
static inline TICKLINE_UNUSED_ tickline_gpu tickline_tracy_gpu_id(uint8_t context) {
    const struct tickline_tracy_gpu *known = tickline_tracy_gpu_at(context);
    const tickline_gpu gpu = known ? __atomic_load_n(&known->gpu, __ATOMIC_RELAXED) : 0;
    return gpu ? gpu : UINT32_MAX - context;
}

TICKLINE_INLINE_ tickline_gpu_api tickline_tracy_gpu_api(uint8_t type) {
    /* The first six have the same numbers. */
    return type <= TICKLINE_GPU_METAL ? TICKLINE_CAST_(tickline_gpu_api, type)
           : type == 8                ? TICKLINE_GPU_CUDA
                                      : TICKLINE_GPU_OTHER;
}

/* Tracy is not told how many bits a counter has, and guesses when it falls. So does this: from the
 * top quarter of over 31 bits to the bottom one. Timestamps may come in any order, so each is then
 * put nearest to the one before. Of two threads here at once, either's is near enough. */
static inline TICKLINE_UNUSED_ uint64_t tickline_tracy_unwrap(uint8_t context, int64_t time) {
    struct tickline_tracy_gpu *known = tickline_tracy_gpu_at(context);
    uint64_t ticks = TICKLINE_CAST_(uint64_t, time);
    if (!known)
        return ticks;
    const uint64_t last = __atomic_load_n(&known->last, __ATOMIC_RELAXED);
    uint32_t bits = __atomic_load_n(&known->bits, __ATOMIC_RELAXED);
    if (!bits && last >> 31 && time >= 0) {
        const uint32_t top = 62 - TICKLINE_CAST_(uint32_t, __builtin_clzll(last));
        if (top < 62 && last >> top == 3 && ticks >> top == 0)
            __atomic_store_n(&known->bits, bits = top + 2, __ATOMIC_RELAXED);
    }
    if (bits && ticks >> bits) { /* the guess was wrong */
        __atomic_store_n(&known->bits, 0, __ATOMIC_RELAXED);
    } else if (bits) {
        const uint64_t half = UINT64_C(1) << (bits - 1);
        ticks = last + ((ticks - last + half) & (2 * half - 1)) - half;
    }
    __atomic_store_n(&known->last, ticks, __ATOMIC_RELAXED);
    return ticks;
}

/* Starts afresh from a reading of the counter. */
TICKLINE_INLINE_ uint64_t tickline_tracy_restart(struct tickline_tracy_gpu *known, int64_t time) {
    __atomic_store_n(&known->bits, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&known->last, TICKLINE_CAST_(uint64_t, time), __ATOMIC_RELAXED);
    return TICKLINE_CAST_(uint64_t, time);
}

static inline TICKLINE_UNUSED_ void tickline_tracy_gpu_begin(uint64_t location, int is_allocated,
                                                             uint8_t context, uint16_t query) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const void *kept = TICKLINE_TRACY_POINTER_(const void *, location);
    tickline_site storage, *site = TICKLINE_NULL_;
    if (is_allocated)
        site = tickline_tracy_allocated_site(location);
    else if (tickline_tracy_is_on())
        site = tickline_tracy_location_site(
            &storage, TICKLINE_CAST_(const struct ___tracy_source_location_data *, kept));
    tickline_gpu_zone_begin(site, tickline_tracy_gpu_id(context), TICKLINE_TRACY_STREAM_, query);
    if (is_allocated)
        tickline_tracy_give_back(site);
}

/* Defines both forms of a function, up to the body that they share. */
#define TICKLINE_TRACY_GPU_CALL_(name, type)                                                       \
    TICKLINE_INLINE_ void tickline_tracy_emit_##name(struct ___tracy_gpu_##type##_data data);      \
    TICKLINE_TRACY_CALL_ void ___tracy_emit_gpu_##name(struct ___tracy_gpu_##type##_data data) {   \
        tickline_tracy_emit_##name(data);                                                          \
    }                                                                                              \
    TICKLINE_TRACY_CALL_ void ___tracy_emit_gpu_##name##_serial(                                   \
        struct ___tracy_gpu_##type##_data data) {                                                  \
        tickline_tracy_emit_##name(data);                                                          \
    }                                                                                              \
    TICKLINE_INLINE_ void tickline_tracy_emit_##name(struct ___tracy_gpu_##type##_data data)

/* A number that is given again ends the context that had it. */
TICKLINE_TRACY_GPU_CALL_(new_context, new_context) {
    struct tickline_tracy_gpu *known = tickline_tracy_gpu_at(data.context);
    if (!known)
        return;
    const tickline_gpu gpu = tickline_gpu_create(TICKLINE_NULL_, tickline_tracy_gpu_api(data.type),
                                                 0, tickline_tracy_restart(known, data.gpuTime),
                                                 TICKLINE_CAST_(double, data.period), 64);
    tickline_gpu_destroy(__atomic_exchange_n(&known->gpu, gpu, __ATOMIC_RELAXED));
}

TICKLINE_TRACY_GPU_CALL_(context_name, context_name) {
    tickline_gpu_name(tickline_tracy_gpu_id(data.context), data.name, data.len);
}

/* Tickline works out the drift from the pairs, and so needs no cpuDelta. */
TICKLINE_TRACY_GPU_CALL_(calibration, calibration) {
    tickline_gpu_calibrate(tickline_tracy_gpu_id(data.context), 0,
                           tickline_tracy_unwrap(data.context, data.gpuTime));
}

TICKLINE_TRACY_GPU_CALL_(time_sync, time_sync) {
    struct tickline_tracy_gpu *known = tickline_tracy_gpu_at(data.context);
    if (known)
        tickline_gpu_calibrate(tickline_tracy_gpu_id(data.context), 0,
                               tickline_tracy_restart(known, data.gpuTime));
}

TICKLINE_TRACY_GPU_CALL_(zone_begin, zone_begin) {
    tickline_tracy_gpu_begin(data.srcloc, 0, data.context, data.queryId);
}

TICKLINE_TRACY_GPU_CALL_(zone_begin_alloc, zone_begin) {
    tickline_tracy_gpu_begin(data.srcloc, 1, data.context, data.queryId);
}

/* A GPU zone has no stack in Tickline. */
TICKLINE_TRACY_GPU_CALL_(zone_begin_callstack, zone_begin_callstack) {
    tickline_tracy_gpu_begin(data.srcloc, 0, data.context, data.queryId);
}

TICKLINE_TRACY_GPU_CALL_(zone_begin_alloc_callstack, zone_begin_callstack) {
    tickline_tracy_gpu_begin(data.srcloc, 1, data.context, data.queryId);
}

TICKLINE_TRACY_GPU_CALL_(zone_end, zone_end) {
    tickline_gpu_zone_end(TICKLINE_NULL_, tickline_tracy_gpu_id(data.context),
                          TICKLINE_TRACY_STREAM_, data.queryId);
}

TICKLINE_TRACY_GPU_CALL_(time, time) {
    tickline_gpu_timestamp(TICKLINE_NULL_, tickline_tracy_gpu_id(data.context), data.queryId,
                           tickline_tracy_unwrap(data.context, data.gpuTime));
}

/* NOLINTEND(bugprone-reserved-identifier) */
TICKLINE_END_SHADOW_

#endif
