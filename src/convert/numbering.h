/* Numbers for what a file defines once and then refers to, in bounded memory. When it has too many,
 * it forgets them all: what comes again is defined again, under a number that is new. */
#ifndef TL_CONVERT_NUMBERING_H
#define TL_CONVERT_NUMBERING_H

#include "base/intern.h"

typedef struct {
    tl_intern known;
    uint64_t first; /* the number of the first that is known */
    bool failed;    /* out of memory */
} tl_numbering;

static inline tl_numbering tl_numbering_make(uint64_t first) {
    return (tl_numbering){tl_intern_make(&tl_heap), first, false};
}

/* Returns false if it ever ran out of memory. */
static inline bool tl_numbering_free(tl_numbering *self) {
    tl_intern_free(&self->known);
    return !self->failed;
}

/* True if the key is new, and so must be defined. New numbers count up with no gap. */
static inline bool tl_numbering_add(tl_numbering *self, tl_text key, uint64_t *number) {
    enum { MOST_KEYS = 128 << 10, MOST_BYTES = 8 << 20 };
    uint32_t count = tl_intern_count(&self->known);
    if (count >= MOST_KEYS || self->known.bytes.size > MOST_BYTES) {
        tl_intern_free(&self->known);
        self->known = tl_intern_make(&tl_heap);
        self->first += count;
        count = 0;
    }
    uint32_t id = tl_intern_add(&self->known, key);
    self->failed |= id == TL_INTERN_FAILED;
    *number = self->first + id;
    return id == count;
}

#endif
