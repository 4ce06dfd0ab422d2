/* What a report keeps for each frame set, plot series or parameter. Each of those is a name within
 * a process, however many sites have that name. */
#ifndef TL_QUERY_NAMED_H
#define TL_QUERY_NAMED_H

#include "query/replay.h"

/* The first member of every item. */
typedef struct {
    uint32_t process; /* its id in the file */
    uint32_t name;    /* the replay's */
} tl_named_key;

typedef struct {
    tl_replay *replay;
    size_t item_size, count;
    tl_buffer items; /* in order of appearance */
    tl_map places;
} tl_named;

tl_named tl_named_make(tl_replay *replay, size_t item_size);
void tl_named_free(tl_named *self);

/* The item that the event's site names, valid until the next call. A new one is zeros after its
 * key. Out of memory: null, and the replay has `failed`. */
void *tl_named_get(tl_named *self, const tl_event *event, bool *is_new);

static inline void *tl_named_at(const tl_named *self, size_t place) {
    return self->items.data + place * self->item_size;
}

#endif
