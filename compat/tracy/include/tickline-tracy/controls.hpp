/* Tracy's parameters and sections, which only its C++ interface has. Included by
 * client/TracyProfiler.hpp; none of these names is for programs. */
#ifndef TICKLINE_TRACY_CONTROLS_HPP
#define TICKLINE_TRACY_CONTROLS_HPP

#include "functions.h"

#include <atomic>
#include <stdio.h>

TICKLINE_MAY_SHADOW_

typedef void tickline_tracy_callback(void *data, uint32_t index, int32_t value);

/* One for the process, so that one object may register the callback and another set up parameters.
 * A change takes a new name for the storage. */
struct tickline_tracy_controls {
    /* Registrations take turns, so that a callback does not get the data of the one before. */
    struct {
        tickline_tracy_callback *callback;
        void *data;
    } listeners[16];
    uint32_t registrations, listener;
    uint32_t sections;
    std::atomic<uint8_t> gpu_contexts;
};

/* May be null. */
static inline tickline_tracy_controls *tickline_tracy_get_controls() {
    const tickline_runtime *runtime = tickline_tracy_runtime();
    return static_cast<tickline_tracy_controls *>(
        runtime ? runtime->storage("tracy controls 1", sizeof(tickline_tracy_controls)) : nullptr);
}

/* ---- Parameters. Tracy has one callback for all, which may be registered after them. ---- */

static inline void tickline_tracy_listen(tickline_tracy_callback *callback, void *data) {
    tickline_tracy_controls *controls = tickline_tracy_get_controls();
    if (!controls)
        return;
    const uint32_t turn = __atomic_add_fetch(&controls->registrations, 1, __ATOMIC_RELAXED) %
                          (sizeof controls->listeners / sizeof controls->listeners[0]);
    __atomic_store_n(&controls->listeners[turn].callback, callback, __ATOMIC_RELAXED);
    __atomic_store_n(&controls->listeners[turn].data, data, __ATOMIC_RELAXED);
    /* Release pairs with the acquire in tickline_tracy_tell. */
    __atomic_store_n(&controls->listener, turn, __ATOMIC_RELEASE);
}

/* `context` is no address. Its low half is the parameter's index, and its high half the value that
 * it started with. */
static inline void tickline_tracy_tell(void *context, const char *, int64_t value) {
    const tickline_tracy_controls *controls = tickline_tracy_get_controls();
    if (!controls)
        return;
    const auto &listener =
        controls->listeners[__atomic_load_n(&controls->listener, __ATOMIC_ACQUIRE)];
    if (tickline_tracy_callback *callback = __atomic_load_n(&listener.callback, __ATOMIC_RELAXED))
        callback(__atomic_load_n(&listener.data, __ATOMIC_RELAXED),
                 static_cast<uint32_t>(TICKLINE_ID_(context)),
                 value < INT32_MIN   ? INT32_MIN
                 : value > INT32_MAX ? INT32_MAX
                                     : static_cast<int32_t>(value));
}

static inline void tickline_tracy_trigger(void *context, const char *name, int64_t) {
    tickline_tracy_tell(context, name, static_cast<int32_t>(TICKLINE_ID_(context) >> 32));
}

/* `type` is 0 for a number, 1 for a switch and 2 for a trigger. */
static inline void tickline_tracy_set_up(uint32_t index, const char *name, uint8_t type,
                                         int32_t value) {
    const uint64_t both = static_cast<uint64_t>(value) << 32 | index;
    (void)tickline_parameter_declare(
        name, type == 1, value, type == 2 ? tickline_tracy_trigger : tickline_tracy_tell,
        reinterpret_cast<void *>(both)); /* NOLINT(performance-no-int-to-ptr) */
}

/* ---- Sections are async zones, with ids that no address can be. ---- */

static inline uint64_t tickline_tracy_section_key(uint32_t id) {
    return UINT64_C(0xfffe) << 48 | id;
}

/* Returns 0 if it was not recorded. Each category is a channel, so that it can be switched off. */
static inline __attribute__((format(printf, 2, 0))) uint32_t
tickline_tracy_enter_section(uint16_t category, const char *format, va_list arguments) {
    tickline_tracy_controls *controls =
        tickline_is_recording() ? tickline_tracy_get_controls() : nullptr;
    if (!controls)
        return 0;
    char name[TICKLINE_TRACY_TEXT_ + 1], channel_name[16];
    (void)snprintf(channel_name, sizeof channel_name, "sections.%d", category);
    const tickline_channel channel = {channel_name, 0, 0};
    tickline_site site;
    tickline_site_once(&site, &channel,
                       vsnprintf(name, sizeof name, format, arguments) < 0 ? format : name, "", "",
                       0, 0);
    uint32_t id = 0;
    while (!id)
        id = __atomic_add_fetch(&controls->sections, 1, __ATOMIC_RELAXED);
    return tickline_call_put(&site, TICKLINE_KIND_ASYNC_BEGIN, tickline_tracy_section_key(id), 0)
               ? id
               : 0;
}

static inline void tickline_tracy_leave_section(uint32_t id) {
    if (id)
        tickline_async_end(&tickline_tracy_unnamed.site, tickline_tracy_section_key(id));
}

TICKLINE_END_SHADOW_

#endif
