/* Tracy's functions for threads. They are there without TRACY_ENABLE too. */
#ifndef TICKLINE_TRACY_SYSTEM_HPP
#define TICKLINE_TRACY_SYSTEM_HPP

#include "../tickline-tracy/expand.h"
#include "TracyApi.h"

#include <stdint.h>
#include <stdio.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"

extern int tickline_tracy_gettid() __asm__("gettid");

/* Static, since files may differ in TRACY_ENABLE. */
namespace tracy {

static inline uint32_t GetThreadHandle() {
    return TICKLINE_TRACY_OR_(static_cast<uint32_t>(tickline_tracy_gettid()), tickline_thread_id());
}

static inline void SetThreadName(const char *name) {
    tickline_tracy_name_thread(name);
}

/* Threads with one hint form a group, named by it. 0 is no hint. */
static inline void SetThreadNameWithHint(const char *name, int32_t hint) {
    SetThreadName(name);
    char group[16];
    if (hint && snprintf(group, sizeof group, "%d", hint) > 0) {
        TICKLINE_TRACY_ON_(tickline_thread_group(0, group, TICKLINE_TERMINATED));
    }
}

/* The system's name for it, which has at most 15 bytes, or else its number. */
static inline const char *GetThreadName(uint32_t id) {
    static thread_local char name[16];
    char path[48];
    (void)snprintf(path, sizeof path, "/proc/self/task/%u/comm", id);
    FILE *file = fopen(path, "re");
    const size_t size = file ? fread(name, 1, sizeof name, file) : 0;
    if (file)
        (void)fclose(file);
    if (size)
        name[size - 1] = '\0'; /* in place of the line's end */
    else
        (void)snprintf(name, sizeof name, "%u", id);
    return name;
}

} // namespace tracy

#pragma GCC diagnostic pop

#endif
