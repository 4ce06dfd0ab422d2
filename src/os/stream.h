/* Input that is read once from start to end, and so may be a pipe. For the tools only. Results are
 * as in os.h. */
#ifndef TL_OS_STREAM_H
#define TL_OS_STREAM_H

#include "os/os.h"

/* "-" is standard input. The descriptor is the caller's to close either way. */
int tl_os_stream_open(const char *path);

/* Returns the bytes read, which are fewer than `size` only at the end. */
ptrdiff_t tl_os_stream_read(int descriptor, void *data, size_t size);

/* Whether the path, or "-", leads to the same file as the other one. */
bool tl_os_stream_is_file(const char *path, const char *other);

/* A path by which this process can open its own descriptor's file again, even one with no name. */
enum { TL_OS_DESCRIPTOR_PATH_SIZE = 32 };
int tl_os_descriptor_path(int descriptor, char path[TL_OS_DESCRIPTOR_PATH_SIZE]);

#endif
