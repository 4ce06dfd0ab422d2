/* Bytes that are appended and read back, and may be more than memory should hold. The first few
 * megabytes never leave memory; after that they go to a file with no name. */
#ifndef TL_QUERY_SPILL_H
#define TL_QUERY_SPILL_H

#include "base/buffer.h"

typedef struct {
    size_t memory_limit; /* tests lower it */
    tl_buffer tail;
    uint64_t written;
    int descriptor;
    int error; /* a negative errno. Nothing is added after one, and all before can be read */
} tl_spill;

tl_spill tl_spill_make(void);
void tl_spill_free(tl_spill *spill);

/* Sets `*offset` to where it went. */
bool tl_spill_add(tl_spill *spill, const void *data, size_t size, uint64_t *offset);

/* Reads one whole addition. Many threads may read at once, while none adds. */
bool tl_spill_read(const tl_spill *spill, uint64_t offset, void *data, size_t size);

#endif
