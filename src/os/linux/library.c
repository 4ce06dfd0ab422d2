#include "os/library.h"

#include <dlfcn.h>
#include <string.h>

const char *tl_os_load(const char *library, const tl_os_wanted *wanted, size_t count) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL), *address = handle;
    for (size_t i = 0; address && i < count; i++) {
        address = dlsym(handle, wanted[i].name);
        memcpy(wanted[i].pointer, &address, sizeof address);
    }
    const char *why = address ? NULL : dlerror();
    return address || why ? why : "a function is missing";
}
