/* Tracy's C functions for frames, plots, messages, threads, fibers and the profiler itself.
 * Included by functions.h. */
#ifndef TICKLINE_TRACY_FUNCTIONS_EVENTS_H
#define TICKLINE_TRACY_FUNCTIONS_EVENTS_H

#include "functions.h"

#if defined(TICKLINE_TRACY_EXPORTING_) && defined(__linux__)
#include <sys/prctl.h>
#endif

TICKLINE_MAY_SHADOW_
/* NOLINTBEGIN(bugprone-reserved-identifier): Tracy chose these names */

/* ---- Frames ---- */

TICKLINE_TRACY_CALL_ void ___tracy_emit_frame_mark(const char *name) {
    tickline_site storage;
    tickline_frame_mark(tickline_tracy_name_if_on(&storage, name));
}

TICKLINE_TRACY_CALL_ void ___tracy_emit_frame_mark_start(const char *name) {
    tickline_site storage;
    tickline_frame_begin(tickline_tracy_name_if_on(&storage, name));
}

TICKLINE_TRACY_CALL_ void ___tracy_emit_frame_mark_end(const char *name) {
    tickline_site storage;
    tickline_frame_end(tickline_tracy_name_if_on(&storage, name));
}

TICKLINE_TRACY_CALL_ void ___tracy_emit_frame_image(const void *rgba, uint16_t width,
                                                    uint16_t height, uint8_t frames_ago,
                                                    int32_t flip) {
    tickline_frame_image(&tickline_tracy_unnamed.site, rgba, width, height, frames_ago, flip);
}

/* ---- Plots ---- */

TICKLINE_TRACY_CALL_ void ___tracy_emit_plot(const char *name, double value) {
    tickline_site storage;
    tickline_plot_real(tickline_tracy_name_if_on(&storage, name), value);
}

TICKLINE_TRACY_CALL_ void ___tracy_emit_plot_float(const char *name, float value) {
    ___tracy_emit_plot(name, TICKLINE_CAST_(double, value));
}

TICKLINE_TRACY_CALL_ void ___tracy_emit_plot_int(const char *name, int64_t value) {
    tickline_site storage;
    tickline_plot_int(tickline_tracy_name_if_on(&storage, name), value);
}

/* Tracy's fourth format, watts, is shown as a number. */
TICKLINE_TRACY_CALL_ void ___tracy_emit_plot_config(const char *name, int32_t format, int32_t step,
                                                    int32_t fill, uint32_t rgb) {
    tickline_site storage;
    (void)fill;
    tickline_plot_configure(tickline_tracy_name_site(&storage, name),
                            format == 1   ? TICKLINE_PLOT_BYTES
                            : format == 2 ? TICKLINE_PLOT_PERCENT
                                          : TICKLINE_PLOT_NUMBER,
                            step ? TICKLINE_PLOT_STEPS : TICKLINE_PLOT_LINE, rgb);
}

/* ---- Messages ---- */

/* Tracy counts the same six severities from 0. */
#define TICKLINE_TRACY_INFO_ (TICKLINE_SEVERITY_INFO - 1)

TICKLINE_INLINE_ void tickline_tracy_log_at(tickline_site *site, int severity, uint32_t rgb,
                                            int32_t depth, const char *text, size_t size) {
    const uint32_t tag =
        tickline_call_tag_for(site, tickline_tracy_request(depth) + TICKLINE_KIND_MESSAGE);
    const int is_plain =
        severity == TICKLINE_TRACY_INFO_ || severity < 0 || severity >= TICKLINE_SEVERITY_FATAL;
    if (tag && is_plain && !rgb)
        tickline_inline_message(tag, tickline_inline_sized(text, size));
    else if (tag)
        (void)tickline_call_event(tag + TICKLINE_KIND_MESSAGE, 0, site, rgb & 0xffffff,
                                  TICKLINE_INT_((is_plain ? TICKLINE_TRACY_INFO_ : severity) + 1),
                                  tickline_inline_sized(text, size));
}

TICKLINE_INLINE_ void tickline_tracy_log_text(int severity, uint32_t rgb, int32_t depth,
                                              const char *text, size_t size) {
    tickline_tracy_log_at(&tickline_tracy_unnamed.site, severity, rgb, depth, text, size);
}

TICKLINE_TRACY_CALL_13_ void ___tracy_emit_message(const char *text, size_t size, int32_t depth) {
    tickline_tracy_log_text(TICKLINE_TRACY_INFO_, 0, depth, text, size);
}

TICKLINE_TRACY_CALL_13_ void ___tracy_emit_messageL(const char *text, int32_t depth) {
    tickline_tracy_log_text(TICKLINE_TRACY_INFO_, 0, depth, text, TICKLINE_TERMINATED);
}

TICKLINE_TRACY_CALL_13_ void ___tracy_emit_messageC(const char *text, size_t size, uint32_t rgb,
                                                    int32_t depth) {
    tickline_tracy_log_text(TICKLINE_TRACY_INFO_, rgb, depth, text, size);
}

TICKLINE_TRACY_CALL_13_ void ___tracy_emit_messageLC(const char *text, uint32_t rgb,
                                                     int32_t depth) {
    tickline_tracy_log_text(TICKLINE_TRACY_INFO_, rgb, depth, text, TICKLINE_TERMINATED);
}

TICKLINE_TRACY_CALL_14_ void ___tracy_emit_logString(int8_t severity, int32_t rgb, int32_t depth,
                                                     size_t size, const char *text) {
    tickline_tracy_log_text(severity, TICKLINE_CAST_(uint32_t, rgb), depth, text, size);
}

TICKLINE_TRACY_CALL_14_ void ___tracy_emit_logStringL(int8_t severity, int32_t rgb, int32_t depth,
                                                      const char *text) {
    tickline_tracy_log_text(severity, TICKLINE_CAST_(uint32_t, rgb), depth, text,
                            TICKLINE_TERMINATED);
}

TICKLINE_TRACY_CALL_ void ___tracy_emit_message_appinfo(const char *text, size_t size) {
    tickline_app_info(text, size);
}

/* ---- Threads and fibers ---- */

/* Tracy also names the thread for the system. For recompiled programs, TracyC.h does that. */
TICKLINE_TRACY_CALL_ void ___tracy_set_thread_name(const char *name) {
#if defined(TICKLINE_TRACY_EXPORTING_) && defined(__linux__)
    if (name)
        (void)prctl(PR_SET_NAME, name, 0L, 0L, 0L);
#endif
    tickline_thread_name(0, name, TICKLINE_TERMINATED);
}

/* Tracy knows a fiber by the address of its name. */
TICKLINE_TRACY_CALL_ void ___tracy_fiber_enter(const char *name) {
    tickline_site storage;
    tickline_fiber_enter(tickline_tracy_name_site(&storage, name), TICKLINE_ID_(name));
}

TICKLINE_TRACY_CALL_ void ___tracy_fiber_leave(void) {
    tickline_fiber_leave();
}

/* ---- The profiler ---- */

TICKLINE_TRACY_CALL_ int32_t ___tracy_connected(void) {
    return tickline_is_recording();
}

TICKLINE_TRACY_CALL_14_ int64_t ___tracy_get_time(void) {
    return TICKLINE_CAST_(int64_t, tickline_now_ns());
}

/* Tickline needs no start and has no end but the program's, so these only keep the answer. */
TICKLINE_INLINE_ void tickline_tracy_note_started(int32_t is_started) {
    struct tickline_tracy_state *state = tickline_tracy_get_state();
    if (state)
        __atomic_store_n(&state->is_started, is_started, __ATOMIC_SEQ_CST);
}

TICKLINE_TRACY_CALL_ void ___tracy_startup_profiler(void) {
    tickline_tracy_note_started(1);
}

TICKLINE_TRACY_CALL_ void ___tracy_shutdown_profiler(void) {
    tickline_tracy_note_started(0);
}

/* With nowhere to keep it, yes: a program may wait for that. */
TICKLINE_TRACY_CALL_ int32_t ___tracy_profiler_started(void) {
    const struct tickline_tracy_state *state = tickline_tracy_get_state();
    return !state || __atomic_load_n(&state->is_started, __ATOMIC_SEQ_CST);
}

/* Sampling is the recorder's to start, so this says that it has not. */
TICKLINE_TRACY_CALL_ int ___tracy_begin_sampling_profiling(void) {
    return 0;
}

TICKLINE_TRACY_CALL_ void ___tracy_end_sampling_profiling(void) {}

/* 0.13's header declares them so, though its library has only those above. */
TICKLINE_INLINE_ int ___tracy_begin_sampling_profiler(void) {
    return ___tracy_begin_sampling_profiling();
}

TICKLINE_INLINE_ void ___tracy_end_sampling_profiler(void) {
    ___tracy_end_sampling_profiling();
}

/* NOLINTEND(bugprone-reserved-identifier) */
TICKLINE_END_SHADOW_

#endif
