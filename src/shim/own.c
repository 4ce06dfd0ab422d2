#include "shim/own.h"

#include "os/stack.h"
#include "runtime/runtime.h"

_Thread_local tl_shim_place tl_shim_thread_place __attribute__((tls_model("initial-exec")));

/* A block's size is in the step before it. */
enum { STEP = _Alignof(max_align_t) };
_Alignas(STEP) char tl_shim_own_heap[TL_SHIM_OWN_SIZE];

void *tl_shim_own_allocate(size_t size) {
    static _Atomic size_t used;
    if (size >= TL_SHIM_OWN_SIZE)
        return NULL;
    size_t taken = (size / STEP + 2) * STEP, start = atomic_fetch_add(&used, taken);
    if (start + taken > TL_SHIM_OWN_SIZE)
        return NULL;
    return (char *)memcpy(tl_shim_own_heap + start, &size, sizeof size) + STEP;
}

size_t tl_shim_own_size(const void *block) {
    size_t size;
    memcpy(&size, (const char *)block - STEP, sizeof size);
    return size;
}

/* This copy of the library has won the election before any code runs (os/linux/module.c). So it
 * does all of Tickline's work, and the linker sends the calls in which that allocates through here.
 */
const void *_Atomic tl_linux_elected = &tl_runtime_own;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
int __real_tl_os_service_start(tl_os_service *service);
void __real_tl_stacks_load(void);

int __wrap_tl_os_service_start(tl_os_service *service) {
    TL_SHIM_AS_TICKLINE;
    return __real_tl_os_service_start(service);
}

/* libunwind is the last resort here. It takes the loader's lock, which a forked child may find held
 * for ever, and nearly every child allocates. */
void __wrap_tl_stacks_load(void) {
    TL_SHIM_AS_TICKLINE;
    if (!tl_os_stack_has_tables())
        __real_tl_stacks_load();
}

/* What is preloaded is never unloaded. */
void __wrap_tl_os_module_pin(void) {}
/* NOLINTEND(bugprone-reserved-identifier) */
