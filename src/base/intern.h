/* A set of byte strings that numbers them from 0, in the order they were first added. */
#ifndef TL_BASE_INTERN_H
#define TL_BASE_INTERN_H

#include "base/buffer.h"
#include "base/map.h"

typedef struct {
    tl_buffer bytes;   /* each string after its length, in order of id */
    tl_buffer offsets; /* size_t: where each starts in `bytes` */
    tl_map ids;        /* hash to id; a colliding string takes the next free hash */
} tl_intern;

#define TL_INTERN_FAILED UINT32_MAX

tl_intern tl_intern_make(tl_allocator *allocator);
void tl_intern_free(tl_intern *set);
uint32_t tl_intern_add(tl_intern *set, tl_text text);
/* TL_INTERN_FAILED if it is not in the set. */
uint32_t tl_intern_find(const tl_intern *set, tl_text text);

/* Valid until the next addition. */
tl_text tl_intern_get(const tl_intern *set, uint32_t id);

static inline uint32_t tl_intern_count(const tl_intern *set) {
    return (uint32_t)TL_LENGTH(size_t, &set->offsets);
}

#endif
