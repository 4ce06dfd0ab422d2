/* Loading a shared object of ours into a program that was not built with it. */
#ifndef TL_OS_PRELOAD_H
#define TL_OS_PRELOAD_H

#include "os/os.h"

/* ---- Inside that object. The C library may allocate in these. ---- */

typedef void tl_os_function(void);

/* The function of this name that the program would have had without us; null if there is none. */
tl_os_function *tl_os_preloaded_next(const char *name);
/* Whether the executable defines its own, which then comes before ours. */
bool tl_os_preloaded_is_hidden(const char *name);
/* Whether the next allocator is a sanitizer's. */
bool tl_os_preloaded_has_sanitizer(void);

/* ---- In the recorder ---- */

/* The full path of a file, given from the folder of this executable. False if it is not there. */
bool tl_os_preload_find(const char *relative, char path[TL_OS_PATH_SIZE]);

/* Why the program that this command names would not load it, as in "is linked statically"; null if
 * no reason is known. */
const char *tl_os_preload_obstacle(const char *command);

/* Between these, programs that are started load the object before any other, and so do theirs. */
int tl_os_preload_begin(const char *path);
void tl_os_preload_end(void);

#endif
