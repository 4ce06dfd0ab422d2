/* The library's exported functions. Each copy of the library has its own; they forward to the
 * elected runtime, and keep the program's errno. */
#include "runtime/runtime.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

/* Shared by all threads until their first event. With no room, it only ever sends them here. */
static tickline_thread no_pen;

__thread tickline_thread *tickline_abi_thread_v1 __attribute__((tls_model("initial-exec"))) =
    &no_pen;

static const tl_runtime *runtime(void) {
    return tl_os_module_elect(&tl_runtime_own);
}

/* Before the program's own constructors. Events that come even earlier wait in the arena. */
__attribute__((constructor(101))) static void on_load(void) {
    int saved_errno = errno;
    runtime()->start();
    errno = saved_errno;
}

uint32_t tickline_abi_bind(tickline_site *site) {
    int saved_errno = errno;
    uint32_t tag = runtime()->bind(site);
    errno = saved_errno;
    return tag;
}

static uint32_t put(const tl_probe_event *event) {
    int saved_errno = errno;
    uint32_t tag = runtime()->put(event, &tickline_abi_thread_v1);
    errno = saved_errno;
    return tag;
}

uint32_t tickline_abi_put(uint32_t tag, uint64_t value) {
    return put(&(tl_probe_event){.tag = tag, .value = value});
}

uint32_t tickline_abi_put_detail(uint32_t tag, uint32_t zone, uint64_t value, const char *name,
                                 const char *text, size_t size) {
    tl_probe_event event = {tag, zone, value, name, {text, tickline_inline_size(text, size)}};
    if ((tag & TL_KIND_MASK) == TICKLINE_KIND_ZONE_TEXT && !event.text.size)
        return 0;
    return put(&event);
}

uint32_t tickline_abi_put_format(uint32_t tag, const char *format, ...) {
    int saved_errno = errno;
    /* Most names are short, and the caller's stack may be too. */
    char short_name[256];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(short_name, sizeof short_name, format, arguments);
    va_end(arguments);
    enum { LONG_SIZE = TL_NAME_LIMIT + 2 }; /* one byte too many shows that it was cut */
    char *long_name = size >= (int)sizeof short_name ? tl_os_map(LONG_SIZE) : NULL;
    if (long_name) {
        errno = saved_errno; /* for %m */
        va_start(arguments, format);
        (void)vsnprintf(long_name, LONG_SIZE, format, arguments);
        va_end(arguments);
    }
    tag = put(&(tl_probe_event){.tag = tag,
                                .name = size < 0    ? format
                                        : long_name ? long_name
                                                    : short_name});
    if (long_name)
        tl_os_unmap(long_name, LONG_SIZE);
    errno = saved_errno;
    return tag;
}

/* Apart, so that the function below needs no stack frame. */
static __attribute__((noinline)) uint32_t put_any_message(uint32_t tag, const char *text,
                                                          size_t size) {
    return put(&(tl_probe_event){.tag = tag + TICKLINE_KIND_MESSAGE, .text = {text, size}});
}

/* A call to memcpy would cost as much as the rest of a short message. Last steps may overlap. */
static inline __attribute__((unused)) void copy_short(char *to, const char *from, size_t size) {
    if (TL_LIKELY(size >= 16)) {
        for (size_t at = 0; at + 16 < size; at += 16) {
            memcpy(to + at, from + at, 16);
            __asm__("" : "+r"(at)); /* or the compiler turns the loop back into the call */
        }
        memcpy(to + size - 16, from + size - 16, 16);
    } else if (size >= 8) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else {
        for (size_t at = 0; at < size; at++)
            ((volatile char *)to)[at] = from[at];
    }
}

uint32_t tickline_abi_put_message(uint32_t tag, const char *text, size_t size) {
#ifdef TICKLINE_HAS_INLINE_PATH_
    if (TL_LIKELY(size <= 256)) {
        uint32_t gate;
        uint64_t tick;
        tickline_thread *thread = tickline_inline_enter(&gate);
        uint64_t *cursor = thread->cursor;
        size_t words = 1 + tl_padded(size) / TL_WORD;
        if (TL_LIKELY((uintptr_t)cursor + words * TL_WORD < (uintptr_t)thread->limit) &&
            TL_LIKELY(tickline_inline_tick(gate, &tick))) {
            *cursor = size; /* a tl_extent at offset 0 */
            copy_short((char *)(cursor + 1), text, size);
            tickline_inline_publish(thread, cursor, words, tag + TICKLINE_KIND_SHORT_MESSAGE, tick);
            tickline_inline_leave(thread, gate);
            return tag;
        }
        tickline_inline_leave(thread, gate);
    }
#endif
    return put_any_message(tag, text, size);
}
