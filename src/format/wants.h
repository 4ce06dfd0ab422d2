/* The frames and source files that a trace names, each with the strongest reason that it has. A
 * recorder finds symbols for these, and a cut keeps those of these. */
#ifndef TL_FORMAT_WANTS_H
#define TL_FORMAT_WANTS_H

#include "format/writer.h"

typedef enum {
    TL_WANT_STACK = 1, /* it is in the stack of a zone, a message or an allocation */
    TL_WANT_CALLER,    /* a sample's stack goes through it */
    TL_WANT_HOT,       /* a sample fell on it */
    TL_WANT_FIRST,     /* a site or a crash names it */
} tl_want;

typedef struct tl_wants {
    tl_watcher watcher; /* for a writer; it has `site` and `stack` */
    /* Called for each that is new, or has a stronger reason than before. After false, it will be
     * new again. They may be null. */
    bool (*on_frame)(struct tl_wants *self, tl_stack_frame frame, tl_want want);
    bool (*on_file)(struct tl_wants *self, tl_text path);
    size_t limit; /* with this many, all are forgotten; 0 is no limit */

    tl_map seen; /* by tl_frame_key or tl_path_key: a tl_want */
    bool failed;
} tl_wants;

/* It must then stay where it is. */
void tl_wants_start(tl_wants *wants, tl_allocator *allocator);
void tl_wants_free(tl_wants *wants);

/* 0 if it has not been seen. */
static inline tl_want tl_wants_reason(const tl_wants *wants, uint64_t key) {
    const tl_map_entry *entry = tl_map_find(&wants->seen, key);
    return (tl_want)(entry ? entry->number : 0);
}

#endif
