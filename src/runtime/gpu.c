/* GPU contexts. Each of a context's clock, name and latest calibration is a declaration, laid out
 * as the file's TL_RECORD_GPU_CONTEXT, so the library itself knows nothing of a context. */
#include "format/gpu.h"
#include "runtime/runtime.h"

#include <float.h>

/* A flight recorder may still hold the zones of a context that is gone, and they mean nothing
 * without its declarations. So those are forgotten only after this many more are destroyed. */
enum { DESTROYED_KEPT = 256 };

static _Atomic uint32_t last_id, destroyed_count, destroyed[DESTROYED_KEPT];

static _Atomic uint64_t names_given;

static bool exists(tickline_gpu gpu) {
    return gpu != TICKLINE_INVALID_GPU && gpu <= last_id;
}

static tickline_event event_of(tickline_gpu gpu, tl_gpu_change change, uint64_t extra,
                               const void *text, size_t size) {
    return (tickline_event){TICKLINE_KIND_GPU_CONTEXT, .value = tl_gpu_id(gpu, change),
                            .extra = extra, .text = {text, size}};
}

static void declare(tickline_gpu gpu, tl_gpu_change change, uint64_t extra, const void *text,
                    size_t size) {
    const tickline_event event = event_of(gpu, change, extra, text, size);
    if (exists(gpu))
        tl_runtime_declare(&event);
}

void tl_runtime_gpu_name(tickline_gpu gpu, const char *text, size_t size) {
    size = tickline_inline_size(tickline_inline_sized(text, size));
    declare(gpu, TL_GPU_NAMED, atomic_fetch_add(&names_given, 1), text,
            tl_min(size, TL_NAME_LIMIT));
}

void tl_runtime_gpu_calibrate(tickline_gpu gpu, uint64_t cpu_ns, uint64_t ticks) {
    TL_KEEP_ERRNO;
    cpu_ns = cpu_ns ? cpu_ns : tl_os_monotonic_ns();
    declare(gpu, TL_GPU_CALIBRATED, ticks, &cpu_ns, sizeof cpu_ns);
}

tickline_gpu tl_runtime_gpu_create(const char *name, tickline_gpu_api api, uint64_t cpu_ns,
                                   uint64_t ticks, double period_ns, uint32_t valid_bits) {
    TL_KEEP_ERRNO;
    cpu_ns = cpu_ns ? cpu_ns : tl_os_monotonic_ns();
    if (!(period_ns > 0 && period_ns <= DBL_MAX) || valid_bits > 64)
        return TICKLINE_INVALID_GPU;
    tickline_gpu gpu = atomic_fetch_add(&last_id, 1) + 1;
    const uint8_t clock[] = {(uint8_t)api, (uint8_t)(valid_bits ? valid_bits : 64)};
    declare(gpu, TL_GPU_CREATED, tickline_inline_bits(period_ns), clock, sizeof clock);
    tl_runtime_gpu_calibrate(gpu, cpu_ns, ticks);
    if (name)
        tl_runtime_gpu_name(gpu, name, TICKLINE_TERMINATED);
    return gpu;
}

void tl_runtime_gpu_destroy(tickline_gpu gpu) {
    TL_KEEP_ERRNO;
    tl_probe *probe = tl_runtime_probe();
    if (!probe || !exists(gpu))
        return;
    const tickline_event event = event_of(gpu, TL_GPU_DESTROYED, 0, NULL, 0);
    tl_runtime_send(probe, &event);
    tickline_gpu oldest =
        atomic_exchange(&destroyed[atomic_fetch_add(&destroyed_count, 1) % DESTROYED_KEPT], gpu);
    for (tl_gpu_change change = 0; oldest && change < TL_GPU_DESTROYED; change++)
        tl_declaration_forget(probe, TICKLINE_KIND_GPU_CONTEXT, tl_gpu_id(oldest, change));
}
