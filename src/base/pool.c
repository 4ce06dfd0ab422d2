#include "base/pool.h"

#include "base/bytes.h"

struct tl_pool_slab {
    struct tl_pool_slab *next;
    uint8_t bytes[64 * 1024 - 8];
};

void *tl_pool_take(tl_pool *pool, size_t size) {
    size = tl_padded(size);
    if (size > pool->left) {
        struct tl_pool_slab *slab = tl_allocate_zeroed(pool->allocator, sizeof *slab);
        if (!slab) {
            pool->failed = true;
            return NULL;
        }
        slab->next = pool->slabs;
        pool->slabs = slab;
        pool->left = sizeof slab->bytes;
        pool->size += sizeof *slab;
    }
    pool->left -= size;
    return pool->slabs->bytes + pool->left;
}

void tl_pool_free(tl_pool *pool) {
    for (struct tl_pool_slab *slab = pool->slabs, *next; slab; slab = next) {
        next = slab->next;
        tl_release(pool->allocator, slab, sizeof *slab);
    }
    *pool = tl_pool_make(pool->allocator);
}
