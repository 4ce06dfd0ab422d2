/* Shared libraries that few runs of the tools need, and that are too slow to load for all. */
#ifndef TL_OS_LIBRARY_H
#define TL_OS_LIBRARY_H

#include <stddef.h>

typedef struct {
    const char *name;
    void *pointer; /* to the function pointer that gets its address */
} tl_os_wanted;

/* Loads it for good. Returns null, or why it could not, which lasts until the thread's next call.
 */
const char *tl_os_load(const char *library, const tl_os_wanted *wanted, size_t count);

#endif
