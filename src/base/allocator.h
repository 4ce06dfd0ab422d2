/* Where memory comes from. Code that may run inside the profiled program must never reach malloc,
 * so every container takes one of these. */
#ifndef TL_BASE_ALLOCATOR_H
#define TL_BASE_ALLOCATOR_H

#include <stddef.h>
#include <string.h>

typedef struct tl_allocator {
    /* As realloc, with the old size known. A new size of 0 frees. On failure it returns null and
     * leaves the old memory alone. */
    void *(*resize)(struct tl_allocator *self, void *memory, size_t old_size, size_t new_size);
} tl_allocator;

/* The C library's heap, for the tools. It is not part of libtickline. */
extern tl_allocator tl_heap;

static inline void *tl_allocate_zeroed(tl_allocator *allocator, size_t size) {
    void *memory = allocator->resize(allocator, NULL, 0, size);
    return memory ? memset(memory, 0, size) : NULL;
}

static inline void tl_release(tl_allocator *allocator, void *memory, size_t size) {
    if (memory)
        (void)allocator->resize(allocator, memory, size, 0);
}

#endif
