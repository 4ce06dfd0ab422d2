/* The events. */
#include "native.h"

#include <stdio.h>

/* ---- Virtual threads ---- */

/* The virtual machine does not tell when it moves a virtual thread to another carrier, but it
 * never does so during a native call. So each event enters the thread's fiber, and leaves it. */
static __attribute__((cold, noinline)) void enter(jlong fiber) {
    char name[48];
    tickline_site storage;
    (void)snprintf(name, sizeof name, "virtual thread %lld", (long long)fiber);
    tickline_fiber_enter(tickline_site_once(&storage, NULL, name, "", "", 0, 0), (uint64_t)fiber);
}

#define ON_FIBER(fiber, call)                                                                      \
    do {                                                                                           \
        if (fiber)                                                                                 \
            enter(fiber);                                                                          \
        call;                                                                                      \
        if (fiber)                                                                                 \
            tickline_fiber_leave();                                                                \
    } while (0)

/* Makes `call`, which may use `site`, if that is on. No mask applies to fibers, so they would
 * otherwise be recorded for nothing. */
#define AT_SITE(fiber, handle, call)                                                               \
    do {                                                                                           \
        tickline_site *site = tl_java_site(handle);                                                \
        if (tickline_site_is_on(site))                                                             \
            ON_FIBER(fiber, call);                                                                 \
        tl_java_site_release(handle);                                                              \
    } while (0)

/* Makes `call` with `text`, which is the string. */
#define WITH_TEXT(string, call)                                                                    \
    do {                                                                                           \
        tl_java_text text;                                                                         \
        tl_java_text_read(&text, env, string, TL_JAVA_TEXT);                                       \
        call;                                                                                      \
        tl_java_text_free(&text);                                                                  \
    } while (0)

static tickline_zone zone_of(jint tag) {
    return (tickline_zone){(uint32_t)tag};
}

/* Java's colours often have an alpha in their top byte. */
static uint32_t rgb_of(jint color) {
    return (uint32_t)color & 0xffffff;
}

NATIVE(jboolean, isOn, jlong handle) {
    bool is_on = tickline_site_is_on(tl_java_site(handle));
    tl_java_site_release(handle);
    return is_on;
}

/* ---- Zones ---- */

/* These two are apart from the general ones so that they need no stack frame. */
NATIVE(jint, beginZoneQuickly, jlong handle) {
    return (jint)tickline_zone_begin(tl_java_site(handle)).tag;
}

NATIVE(void, endZoneQuickly, jint tag) {
    tickline_zone_end(zone_of(tag));
}

NATIVE(jint, beginZone, jlong fiber, jlong handle) {
    tickline_zone zone = {0};
    AT_SITE(fiber, handle, zone = tickline_zone_begin(site));
    return (jint)zone.tag;
}

NATIVE(void, endZone, jlong fiber, jint tag) {
    ON_FIBER(fiber, tickline_zone_end(zone_of(tag)));
}

NATIVE(void, zoneName, jlong fiber, jint tag, jstring name) {
    WITH_TEXT(name, ON_FIBER(fiber, tickline_zone_name(zone_of(tag), text.data, text.size)));
}

NATIVE(void, zoneText, jlong fiber, jint tag, jstring string) {
    WITH_TEXT(string, ON_FIBER(fiber, tickline_zone_text(zone_of(tag), text.data, text.size)));
}

NATIVE(void, zoneColor, jlong fiber, jint tag, jint color) {
    ON_FIBER(fiber, tickline_zone_color(zone_of(tag), rgb_of(color)));
}

NATIVE(void, zoneInt, jlong fiber, jint tag, jlong key, jlong value) {
    ON_FIBER(fiber, tickline_zone_int(zone_of(tag), tl_java_site(key), value));
    tl_java_site_release(key);
}

NATIVE(void, zoneReal, jlong fiber, jint tag, jlong key, jdouble value) {
    ON_FIBER(fiber, tickline_zone_real(zone_of(tag), tl_java_site(key), value));
    tl_java_site_release(key);
}

NATIVE(void, zoneString, jlong fiber, jint tag, jlong key, jstring string) {
    WITH_TEXT(string, ON_FIBER(fiber, tickline_zone_string(zone_of(tag), tl_java_site(key),
                                                           text.data, text.size)));
    tl_java_site_release(key);
}

/* ---- Frames and plots, which are the process's and so need no fiber ---- */

NATIVE(void, markFrame, jlong set) {
    AT_SITE(0, set, tickline_frame_mark(site));
}

NATIVE(void, beginFrame, jlong set) {
    AT_SITE(0, set, tickline_frame_begin(site));
}

NATIVE(void, endFrame, jlong set) {
    AT_SITE(0, set, tickline_frame_end(site));
}

NATIVE(void, frameImage, jlong set, jobject pixels, jint width, jint height, jint frames_ago,
       jboolean flip) {
    const void *rgba = pixels ? (*env)->GetDirectBufferAddress(env, pixels) : NULL;
    AT_SITE(0, set,
            tickline_frame_image(site, rgba, (uint32_t)width, (uint32_t)height,
                                 (uint32_t)frames_ago, flip));
}

NATIVE(void, plotReal, jlong series, jdouble value) {
    AT_SITE(0, series, tickline_plot_real(site, value));
}

NATIVE(void, plotInt, jlong series, jlong value) {
    AT_SITE(0, series, tickline_plot_int(site, value));
}

NATIVE(void, configurePlot, jlong series, jint format, jboolean steps, jint color) {
    tickline_plot_configure(tl_java_site(series), (tickline_plot_format)format,
                            steps ? TICKLINE_PLOT_STEPS : TICKLINE_PLOT_LINE, rgb_of(color));
    tl_java_site_release(series);
}

/* ---- Messages, work that changes threads, and memory ---- */

NATIVE(void, message, jlong fiber, jlong handle, jint severity, jint color, jstring string) {
    AT_SITE(fiber, handle,
            WITH_TEXT(string, tickline_message(site, (tickline_severity)severity, rgb_of(color),
                                               text.data, text.size)));
}

NATIVE(void, instant, jlong fiber, jlong handle) {
    AT_SITE(fiber, handle, tickline_instant(site));
}

NATIVE(void, beginFlow, jlong fiber, jlong handle, jlong id) {
    AT_SITE(fiber, handle, tickline_flow_begin(site, (uint64_t)id));
}

NATIVE(void, stepFlow, jlong fiber, jlong handle, jlong id) {
    AT_SITE(fiber, handle, tickline_flow_step(site, (uint64_t)id));
}

NATIVE(void, endFlow, jlong fiber, jlong handle, jlong id) {
    AT_SITE(fiber, handle, tickline_flow_end(site, (uint64_t)id));
}

NATIVE(void, beginAsync, jlong fiber, jlong handle, jlong id) {
    AT_SITE(fiber, handle, tickline_async_begin(site, (uint64_t)id));
}

NATIVE(void, endAsync, jlong fiber, jlong handle, jlong id) {
    AT_SITE(fiber, handle, tickline_async_end(site, (uint64_t)id));
}

NATIVE(void, alloc, jlong fiber, jlong pool, jlong address, jlong size) {
    AT_SITE(fiber, pool, tickline_memory_alloc(site, (uint64_t)address, (uint64_t)size));
}

NATIVE(void, free, jlong fiber, jlong pool, jlong address) {
    AT_SITE(fiber, pool, tickline_memory_free(site, (uint64_t)address));
}

NATIVE(void, discard, jlong fiber, jlong pool) {
    AT_SITE(fiber, pool, tickline_memory_discard(site));
}

/* ---- Declarations ---- */

NATIVE(void, threadName, jstring name) {
    WITH_TEXT(name, tickline_thread_name(0, text.data, text.size));
}

NATIVE(void, threadGroup, jstring group) {
    WITH_TEXT(group, tickline_thread_group(0, text.data, text.size));
}

NATIVE(void, appInfo, jstring string) {
    WITH_TEXT(string, tickline_app_info(text.data, text.size));
}

/* ---- GPU contexts ---- */

/* Not the thread's own, 0, so that a zone may end on another thread than it began on. */
static uint64_t stream_of(jint gpu) {
    return (uint32_t)gpu;
}

NATIVE(jint, createGpu, jint api, jlong cpu_ns, jlong ticks, jdouble period_ns, jint valid_bits) {
    return (jint)tickline_gpu_create(NULL, (tickline_gpu_api)api, (uint64_t)cpu_ns, (uint64_t)ticks,
                                     period_ns, (uint32_t)valid_bits);
}

NATIVE(void, nameGpu, jint gpu, jstring name) {
    WITH_TEXT(name, tickline_gpu_name((tickline_gpu)gpu, text.data, text.size));
}

NATIVE(void, calibrateGpu, jint gpu, jlong cpu_ns, jlong ticks) {
    tickline_gpu_calibrate((tickline_gpu)gpu, (uint64_t)cpu_ns, (uint64_t)ticks);
}

NATIVE(void, destroyGpu, jint gpu) {
    tickline_gpu_destroy((tickline_gpu)gpu);
}

/* Also if the site is off, since its end and timestamps are yet to be paired. */
NATIVE(void, beginGpuZone, jlong fiber, jlong handle, jint gpu, jint query) {
    ON_FIBER(fiber, tickline_gpu_zone_begin(tl_java_site(handle), (tickline_gpu)gpu, stream_of(gpu),
                                            (uint32_t)query));
    tl_java_site_release(handle);
}

NATIVE(void, endGpuZone, jint gpu, jint query) {
    tickline_gpu_zone_end(NULL, (tickline_gpu)gpu, stream_of(gpu), (uint32_t)query);
}

NATIVE(void, gpuTimestamp, jint gpu, jint query, jlong ticks) {
    tickline_gpu_timestamp(NULL, (tickline_gpu)gpu, (uint32_t)query, (uint64_t)ticks);
}

NATIVE(void, cancelGpuQuery, jint gpu, jint query) {
    tickline_gpu_cancel(NULL, (tickline_gpu)gpu, (uint32_t)query);
}
