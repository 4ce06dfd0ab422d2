/* GPU timelines, for any graphics or compute API. Included by <tickline/tickline.h>; the manual is
 * docs/gpu.md. <tickline/vulkan.h>, opengl.h, opencl.h and cuda.h do all this for their API.
 *
 * A context is one GPU clock. A zone's begin and its end each name a query: a number that the
 * program chooses, and that is free again once its timestamp has been submitted or cancelled.
 *
 * Zones nest within a stream, which is any number that stands for a command buffer or a queue.
 * Stream 0 is the calling thread's own. Everything here may be called from any thread. */
#ifndef TICKLINE_GPU_H
#define TICKLINE_GPU_H

#include "expand.h"
#include "functions.h"

/* Unlike other macros, these evaluate their arguments even while nothing records. Without
 * TICKLINE_ENABLE they evaluate nothing. */
#define TICKLINE_GPU_BEGIN(gpu, name, query)                                                       \
    TICKLINE_GPU_BEGIN_IN(tickline_default_channel, gpu, name, query)
#define TICKLINE_GPU_BEGIN_DYNAMIC(gpu, name, query)                                               \
    TICKLINE_GPU_BEGIN_DYNAMIC_IN(tickline_default_channel, gpu, name, query)
#define TICKLINE_GPU_BEGIN_IN(channel, gpu, name, query)                                           \
    TICKLINE_GPU_CALL_(channel, "" name "", TICKLINE_NO_TEXT_, TICKLINE_KIND_GPU_BEGIN, gpu,       \
                       query, 0)
#define TICKLINE_GPU_BEGIN_DYNAMIC_IN(channel, gpu, name, query)                                   \
    TICKLINE_GPU_CALL_(channel, "", TICKLINE_TEXT_(name), TICKLINE_KIND_GPU_BEGIN, gpu, query, 0)
#define TICKLINE_GPU_END(gpu, query)                                                               \
    TICKLINE_GPU_CALL_(tickline_any_channel, "", TICKLINE_NO_TEXT_, TICKLINE_KIND_GPU_END, gpu,    \
                       query, 0)
#define TICKLINE_GPU_TIMESTAMP(gpu, query, ticks)                                                  \
    TICKLINE_GPU_CALL_(tickline_any_channel, "", TICKLINE_NO_TEXT_, TICKLINE_KIND_GPU_TIMESTAMP,   \
                       gpu, query, TICKLINE_INT_(ticks))

#ifdef TICKLINE_ENABLE
#define TICKLINE_GPU_CALL_(channel, literal, name, kind, gpu, query, extra)                        \
    TICKLINE_AT_SITE_(channel, literal, 0,                                                         \
                      (void)tickline_call_gpu(&tickline_here.site, name, kind,                     \
                                              TICKLINE_GPU_QUERY_(gpu, query), extra))
#else
#define TICKLINE_GPU_CALL_(channel, literal, name, kind, gpu, query, extra)                        \
    TICKLINE_DETAIL_(channel, kind, literal, name, TICKLINE_GPU_QUERY_(gpu, query), extra,         \
                     TICKLINE_NO_TEXT_)
#endif
#define TICKLINE_GPU_QUERY_(gpu, query)                                                            \
    (TICKLINE_INT_(gpu) << 32 | (TICKLINE_INT_(query) & 0xffffffffu))

TICKLINE_MAY_SHADOW_

/* Contexts and their names and calibrations are kept even while nothing records.
 *
 * The GPU's counter read `ticks` at `cpu_ns`, which is from tickline_now_ns, or 0 for now. A tick
 * takes `period_ns`, and the counter wraps after `valid_bits` (1 to 64; 0 is 64). Returns
 * TICKLINE_INVALID_GPU if the period is not a positive number or there are too many bits. */
TICKLINE_CALL_ tickline_gpu tickline_gpu_create(const char *name, tickline_gpu_api api,
                                                uint64_t cpu_ns, uint64_t ticks, double period_ns,
                                                uint32_t valid_bits);
TICKLINE_CALL_ void tickline_gpu_name(tickline_gpu gpu, const char *text, size_t size);
/* Another such pair. Drift between pairs is corrected. */
TICKLINE_CALL_ void tickline_gpu_calibrate(tickline_gpu gpu, uint64_t cpu_ns, uint64_t ticks);
TICKLINE_CALL_ void tickline_gpu_destroy(tickline_gpu gpu);

/* Whether a zone of this site would be kept now. If not, its queries can be spared. */
TICKLINE_CALL_ int tickline_site_is_on(tickline_site *site);

/* A zone whose site is off or null is left out, and so are its end and its timestamps. */
TICKLINE_CALL_ void tickline_gpu_zone_begin(tickline_site *site, tickline_gpu gpu, uint64_t stream,
                                            uint32_t query);

/* From here on, `site` only says where a mistake was made. It may be null. These are kept while
 * any channel is on. */
TICKLINE_CALL_ void tickline_gpu_zone_end(tickline_site *site, tickline_gpu gpu, uint64_t stream,
                                          uint32_t query);
TICKLINE_CALL_ void tickline_gpu_timestamp(tickline_site *site, tickline_gpu gpu, uint32_t query,
                                           uint64_t ticks);
/* The timestamp is not to come, as when its commands are thrown away. The zone is left out, but
 * needs its end like any other. */
TICKLINE_CALL_ void tickline_gpu_cancel(tickline_site *site, tickline_gpu gpu, uint32_t query);

/* Optional, just before a stream goes to the GPU: the delay of the zones that it has gained since
 * the last such call counts from now, and not from their begins. */
TICKLINE_CALL_ void tickline_gpu_submit(tickline_gpu gpu, uint64_t stream);

/* Counts a zone of this site as lost, because there was no query for it. */
TICKLINE_CALL_ void tickline_gpu_drop(tickline_site *site, tickline_gpu gpu);

/* ---- Their bodies ---- */

/* Pairing needs every event of a query, so one whose site is off goes without it. */
static inline TICKLINE_UNUSED_ uint32_t tickline_call_gpu(tickline_site *site, tickline_text name,
                                                          uint32_t kind, uint64_t query,
                                                          uint64_t extra) {
    static const int32_t unbound = -1;
    static struct tickline_nowhere {
        tickline_site site;
    } nowhere = {{&unbound, 0, 0, 0, 0, "", "", "", &tickline_any_channel}};
    if (query >> 32 == TICKLINE_INVALID_GPU)
        return 0;
    uint32_t tag = tickline_call_tag(site);
    if (tag && name.data) {
        const tickline_event event = {tag + kind, 0, query, extra, name, {TICKLINE_NULL_, 0}, site};
        return TICKLINE_IF_ENABLED_(tickline_abi_put_event(&event), event.tag & 0);
    }
    if (!tag) {
        site = &nowhere.site;
        tag = tickline_call_tag(site);
        if (kind == TICKLINE_KIND_GPU_BEGIN)
            kind = TICKLINE_KIND_GPU_SKIP;
    }
    return tickline_call_write(tag, site, kind, query, extra);
}

TICKLINE_INLINE_ const tickline_runtime *tickline_call_gpu_runtime(void) {
    const tickline_runtime *runtime = tickline_call_runtime();
    return runtime && runtime->size > offsetof(tickline_runtime, gpu_destroy) ? runtime
                                                                              : TICKLINE_NULL_;
}

TICKLINE_CALL_ tickline_gpu tickline_gpu_create(const char *name, tickline_gpu_api api,
                                                uint64_t cpu_ns, uint64_t ticks, double period_ns,
                                                uint32_t valid_bits) {
    const tickline_runtime *runtime = tickline_call_gpu_runtime();
    return runtime ? runtime->gpu_create(name, api, cpu_ns, ticks, period_ns, valid_bits)
                   : TICKLINE_INVALID_GPU;
}

TICKLINE_CALL_ void tickline_gpu_name(tickline_gpu gpu, const char *text, size_t size) {
    const tickline_runtime *runtime = tickline_call_gpu_runtime();
    if (runtime)
        runtime->gpu_name(gpu, text, size);
}

TICKLINE_CALL_ void tickline_gpu_calibrate(tickline_gpu gpu, uint64_t cpu_ns, uint64_t ticks) {
    const tickline_runtime *runtime = tickline_call_gpu_runtime();
    if (runtime)
        runtime->gpu_calibrate(gpu, cpu_ns, ticks);
}

TICKLINE_CALL_ void tickline_gpu_destroy(tickline_gpu gpu) {
    const tickline_runtime *runtime = tickline_call_gpu_runtime();
    if (runtime)
        runtime->gpu_destroy(gpu);
}

TICKLINE_CALL_ int tickline_site_is_on(tickline_site *site) {
    return tickline_call_tag(site) != 0;
}

TICKLINE_CALL_ void tickline_gpu_zone_begin(tickline_site *site, tickline_gpu gpu, uint64_t stream,
                                            uint32_t query) {
    (void)tickline_call_gpu(site, TICKLINE_NO_TEXT_, TICKLINE_KIND_GPU_BEGIN,
                            TICKLINE_GPU_QUERY_(gpu, query), stream);
}

TICKLINE_CALL_ void tickline_gpu_zone_end(tickline_site *site, tickline_gpu gpu, uint64_t stream,
                                          uint32_t query) {
    (void)tickline_call_gpu(site, TICKLINE_NO_TEXT_, TICKLINE_KIND_GPU_END,
                            TICKLINE_GPU_QUERY_(gpu, query), stream);
}

TICKLINE_CALL_ void tickline_gpu_timestamp(tickline_site *site, tickline_gpu gpu, uint32_t query,
                                           uint64_t ticks) {
    (void)tickline_call_gpu(site, TICKLINE_NO_TEXT_, TICKLINE_KIND_GPU_TIMESTAMP,
                            TICKLINE_GPU_QUERY_(gpu, query), ticks);
}

TICKLINE_CALL_ void tickline_gpu_cancel(tickline_site *site, tickline_gpu gpu, uint32_t query) {
    (void)tickline_call_gpu(site, TICKLINE_NO_TEXT_, TICKLINE_KIND_GPU_CANCEL,
                            TICKLINE_GPU_QUERY_(gpu, query), 0);
}

TICKLINE_CALL_ void tickline_gpu_submit(tickline_gpu gpu, uint64_t stream) {
    (void)tickline_call_gpu(TICKLINE_NULL_, TICKLINE_NO_TEXT_, TICKLINE_KIND_GPU_SUBMIT,
                            TICKLINE_GPU_QUERY_(gpu, 0), stream);
}

TICKLINE_CALL_ void tickline_gpu_drop(tickline_site *site, tickline_gpu gpu) {
    if (gpu != TICKLINE_INVALID_GPU)
        (void)tickline_call_put(site, TICKLINE_KIND_GPU_DROP, TICKLINE_GPU_QUERY_(gpu, 0), 0);
}

TICKLINE_END_SHADOW_

#endif
