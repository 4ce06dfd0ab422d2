/* The malloc family. Each function calls the next of its own name, so the program gets the very
 * results and errno that it would have had. A free is recorded before the call and an allocation
 * after it, so no thread can be given an address whose free is yet to be recorded. */
#define TICKLINE_ENABLE
#include <tickline/tickline.h>

#include "base/text.h"
#include "format/stack.h"
#include "os/preload.h"
#include "runtime/runtime.h"
#include "shim/own.h"
#include "shim/shim.h"

#include <malloc.h>
#include <stdlib.h>

/* A stack starts at the caller of the function that records it. */
#define IN_CALLER static inline __attribute__((always_inline))

/* Enough to say where a wrong one was made. */
enum { MOST_FOR_FREES = 4 };

#define FAMILY(X)                                                                                  \
    X(malloc)                                                                                      \
    X(calloc)                                                                                      \
    X(realloc)                                                                                     \
    X(reallocarray) X(free) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc)

/* Threads that start together all store the same. */
static struct {
#define AS_MEMBER(name) __typeof__(name) *_Atomic name; /* NOLINT(bugprone-macro-parentheses) */
    FAMILY(AS_MEMBER)
} next;
/* It has no place in the source, so reports take one from the stack. */
static tickline_site pool = {&tickline_inline_unbound, .name = TL_SHIM_POOL, .function = "",
                             .file = ""};
static _Atomic uint32_t depth, depth_of_frees;
static _Atomic bool is_started, is_recording, has_own_realloc;

static void start_recording(void) {
    char value[16];
    uint64_t number;
    bool is_given = tl_os_setting(TL_SHIM_DEPTH_VARIABLE, value, sizeof value) &&
                    tl_text_parse_number(value, TL_STACK_LIMIT, &number);
    depth = is_given ? (uint32_t)number : TL_SHIM_USUAL_DEPTH;
    depth_of_frees = (uint32_t)tl_min(depth, MOST_FOR_FREES);
    has_own_realloc = tl_os_preloaded_is_hidden("realloc");
    is_recording = true;
}

/* At the first call, which may come before any constructor. A sanitizer makes it while it starts,
 * when most of the C library leads to functions of its own that do not work yet. */
static __attribute__((noinline)) void start(void) {
    TL_KEEP_ERRNO;
    TL_SHIM_AS_TICKLINE;
#define FIND(name) next.name = (__typeof__(&(name)))tl_os_preloaded_next(#name);
    FAMILY(FIND)
    is_started = true;
    if (!tl_os_preloaded_has_sanitizer())
        start_recording();
}

__attribute__((constructor)) static void on_load(void) {
    TL_KEEP_ERRNO;
    TL_SHIM_AS_TICKLINE;
    if (!is_started)
        start();
    if (!is_recording)
        start_recording();
    const tl_probe *probe = tl_runtime_probe();
    if (probe && probe->has_recorder && tl_os_preloaded_is_hidden("malloc"))
        tl_os_warn(probe->arena.header->program,
                   " has a malloc of its own; --memory sees only what that passes on to the next",
                   NULL);
}

/* Returns where the thread was, for `leave`. */
IN_CALLER tl_shim_place enter(void) {
    tl_shim_place before = tl_shim_thread_place;
    if (!TL_LIKELY(is_started) && before == TL_SHIM_IN_PROGRAM)
        start();
    tl_shim_thread_place = TL_SHIM_IN_ALLOCATOR;
    return before;
}

IN_CALLER bool is_recorded(tl_shim_place before) {
    return before != TL_SHIM_IN_ALLOCATOR && is_recording;
}

/* Between `enter` and `leave`. libunwind, if it is in use, may allocate. */
#define RECORD(call)                                                                               \
    (tl_shim_thread_place = TL_SHIM_IN_TICKLINE, (call),                                           \
     tl_shim_thread_place = TL_SHIM_IN_ALLOCATOR)

IN_CALLER void *leave(tl_shim_place before, void *block, size_t size) {
    if (TL_LIKELY(block && is_recorded(before)))
        RECORD(tickline_memory_alloc_stack(&pool, (uintptr_t)block, size, depth, 1));
    tl_shim_thread_place = before;
    return block;
}

static void *fail(void) {
    errno = ENOMEM;
    return NULL;
}

/* A C library may lack some of them. */
#define FORWARD(name, size, ...)                                                                   \
    tl_shim_place before = enter();                                                                \
    return leave(before, next.name ? next.name(__VA_ARGS__) : fail(), size)

static void *for_tickline(size_t size) {
    return TL_LIKELY(tl_shim_thread_place != TL_SHIM_IN_TICKLINE) ? NULL
                                                                  : tl_shim_own_allocate(size);
}

IN_CALLER void *allocate(size_t size) {
    void *own = for_tickline(size);
    if (own)
        return own;
    FORWARD(malloc, size, size);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved */

TL_SHIM_EXPORTED void *malloc(size_t size) {
    return allocate(size);
}

TL_SHIM_EXPORTED void *calloc(size_t count, size_t size) {
    size_t total;
    void *own = __builtin_mul_overflow(count, size, &total) ? NULL : for_tickline(total);
    if (own)
        return own;
    FORWARD(calloc, total, count, size);
}

TL_SHIM_EXPORTED void free(void *block) {
    if (!block || tl_shim_is_own(block))
        return;
    tl_shim_place before = enter();
    if (TL_LIKELY(is_recorded(before)))
        RECORD(tickline_memory_free_stack(&pool, (uintptr_t)block, depth_of_frees, 1));
    next.free(block);
    tl_shim_thread_place = before;
}

IN_CALLER void *resize(void *old, size_t size) {
    if (tl_shim_is_own(old) || (!old && tl_shim_thread_place == TL_SHIM_IN_TICKLINE)) {
        void *block = allocate(size);
        return block && old ? memcpy(block, old, tl_min(size, tl_shim_own_size(old))) : block;
    }
    tl_shim_place before = enter();
    if (!old || !is_recorded(before))
        return leave(before, next.realloc ? next.realloc(old, size) : fail(), size);
    tickline_memory_realloc_begin(&pool, (uintptr_t)old);
    void *block = next.realloc(old, size);
    RECORD(tickline_memory_realloc_end_stack(&pool, (uintptr_t)block, size, depth, 1));
    tl_shim_thread_place = before;
    return block;
}

TL_SHIM_EXPORTED void *realloc(void *old, size_t size) {
    return resize(old, size);
}

/* The C library's is the program's realloc, whichever that is, after a check. */
TL_SHIM_EXPORTED void *reallocarray(void *old, size_t count, size_t size) {
    size_t total;
    tl_shim_thread_place = enter();
    if (has_own_realloc && next.reallocarray)
        return next.reallocarray(old, count, size);
    return __builtin_mul_overflow(count, size, &total) ? fail() : resize(old, total);
}

TL_SHIM_EXPORTED int posix_memalign(void **block, size_t alignment, size_t size) {
    tl_shim_place before = enter();
    int error = next.posix_memalign ? next.posix_memalign(block, alignment, size) : ENOMEM;
    (void)leave(before, error ? NULL : *block, size);
    return error;
}

TL_SHIM_EXPORTED void *aligned_alloc(size_t alignment, size_t size) {
    FORWARD(aligned_alloc, size, alignment, size);
}

TL_SHIM_EXPORTED void *memalign(size_t alignment, size_t size) {
    FORWARD(memalign, size, alignment, size);
}

TL_SHIM_EXPORTED void *valloc(size_t size) {
    FORWARD(valloc, size, size);
}

TL_SHIM_EXPORTED void *pvalloc(size_t size) {
    FORWARD(pvalloc, size, size);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
