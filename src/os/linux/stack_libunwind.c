/* Walking with libunwind. It is never linked: it exports the _Unwind_ functions too, and would take
 * over some of a C++ program's exceptions and pthread_exit. RTLD_LOCAL keeps those hidden. */
#include "os/linux/stack.h"

#include <dlfcn.h>

typedef int backtrace_function(void **addresses, int most);
static backtrace_function *_Atomic unwind;

bool tl_os_stack_load_libunwind(void) {
    /* Naming dlopen would make the linker warn about every fully static program. */
    void *(*load)(const char *, int);
    *(void **)&load = dlsym(RTLD_DEFAULT, "dlopen");
    void *library = load ? load("libunwind.so.8", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE) : NULL;
    backtrace_function *found = NULL;
    if (library)
        *(void **)&found = dlsym(library, "unw_backtrace");
    if (!found || sizeof(void *) != sizeof(uint64_t)) {
        (void)dlerror(); /* or the program would find our error */
        return false;
    }
    (void)found(&(void *){NULL}, 1); /* it sets itself up here, where that is safe */
    unwind = found;
    return true;
}

size_t tl_linux_walk_by_libunwind(const tl_os_walk *walk, const tl_os_caller *caller,
                                  uint64_t *frames) {
    backtrace_function *backtrace = unwind;
    tl_linux_knowledge *known = tl_linux_known;
    size_t total = (size_t)backtrace((void **)frames, (int)tl_os_walk_room(walk)), first = 0;
    while (first < total && frames[first] != caller->return_address)
        first++;
    size_t count = 0;
    const tl_linux_module *module = NULL;
    for (first += walk->skip; first < total && count < walk->depth; first++) {
        uintptr_t address = frames[first] - 1;
        if (!module || address - module->start >= module->size)
            module = tl_linux_module_at(known, walk->log, address);
        frames[count++] = module ? address + module->to_frame : address & ~TL_FRAME_IN_MODULE;
    }
    return count ? count : tl_linux_walk_carefully(walk, caller, frames);
}
