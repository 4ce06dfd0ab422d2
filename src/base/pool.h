/* Many small objects that never move and are freed together. */
#ifndef TL_BASE_POOL_H
#define TL_BASE_POOL_H

#include "base/allocator.h"

#include <stdbool.h>

typedef struct {
    tl_allocator *allocator;
    struct tl_pool_slab *slabs;
    size_t left; /* in the newest slab */
    size_t size; /* of all slabs */
    bool failed;
} tl_pool;

static inline tl_pool tl_pool_make(tl_allocator *allocator) {
    return (tl_pool){.allocator = allocator};
}

/* Zeroed memory of at most 4 KiB, aligned to 8. Out of memory: null, and `failed` is set. */
void *tl_pool_take(tl_pool *pool, size_t size);
void tl_pool_free(tl_pool *pool);

#endif
