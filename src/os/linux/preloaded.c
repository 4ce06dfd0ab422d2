#include "os/preload.h"

#include <dlfcn.h>
#include <link.h>

tl_os_function *tl_os_preloaded_next(const char *name) {
    tl_os_function *found;
    *(void **)&found = dlsym(RTLD_NEXT, name);
    return found;
}

bool tl_os_preloaded_is_hidden(const char *name) {
#if defined(__GLIBC__)
    static const char here;
    Dl_info first, ours;
    const ElfW(Sym) *symbol = NULL;
    /* An executable at a fixed address that only takes the function's has a stub, which it lists as
     * undefined. */
    return dladdr1(dlsym(RTLD_DEFAULT, name), &first, (void **)&symbol, RTLD_DL_SYMENT) &&
           dladdr(&here, &ours) && first.dli_fbase != ours.dli_fbase && symbol &&
           symbol->st_shndx != SHN_UNDEF;
#else
    (void)name;
    return false;
#endif
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): each sanitizer that has an allocator defines it */
extern size_t __sanitizer_get_allocated_size(const void *block) __attribute__((weak));

bool tl_os_preloaded_has_sanitizer(void) {
    return __sanitizer_get_allocated_size != NULL;
}
