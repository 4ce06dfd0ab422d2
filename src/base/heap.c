#include "base/allocator.h"

#include <stdlib.h>

static void *resize(tl_allocator *self, void *memory, size_t old_size, size_t new_size) {
    (void)self;
    (void)old_size;
    if (new_size)
        return realloc(memory, new_size);
    free(memory);
    return NULL;
}

tl_allocator tl_heap = {resize};
