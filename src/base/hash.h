/* XXH64 with seed 0. The file's checksums use it, so any xxHash library can check a trace. It is
 * written out here because it runs inside the profiled program. */
#ifndef TL_BASE_HASH_H
#define TL_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

uint64_t tl_hash(const void *data, size_t size);

#endif
