/* From the frames of a STACK or a crash (arena/stacks.h) to the writer's site for them. */
#ifndef TL_DRAIN_STACKS_H
#define TL_DRAIN_STACKS_H

#include "arena/stacks.h"
#include "base/hash.h"
#include "drain/internal.h"

struct tl_drain_stacks {
    tl_map sites; /* by a hash of the frames, for the span that began at `span_stamp` */
    uint64_t span_stamp;
    tl_map keys;   /* a module's entry to its key */
    tl_map listed; /* the same to the time of the last change that has been recorded */
    uint32_t module_changes;
};

/* One wide product for two frames. tl_hash took a third of the drain's time for a stack. */
static inline uint64_t tl_frames_key(tl_text frames) {
#ifdef __SIZEOF_INT128__
    uint64_t hash = frames.size, pair[2] = {0};
    for (size_t at = 0; at + sizeof *pair <= frames.size; at += sizeof pair) {
        memcpy(&pair[0], frames.data + at, sizeof *pair);
        if (TL_LIKELY(at + sizeof pair <= frames.size))
            memcpy(&pair[1], frames.data + at + sizeof *pair, sizeof *pair);
        uint64_t left = pair[0] ^ UINT64_C(0x5851f42d4c957f2d);
        uint64_t right = pair[1] ^ hash ^ UINT64_C(0x2545f4914f6cdd1d);
        hash = left * right ^ (uint64_t)((__uint128_t)left * right >> 64);
    }
    return hash >> 1;
#else
    return tl_hash(frames.data, frames.size) >> 1;
#endif
}

/* The site if it is known already, else 0. It asks nothing of the writer. */
static inline uint32_t tl_drain_known_stack(const tl_drain *drain, tl_text frames) {
    const struct tl_drain_stacks *self = drain->stacks;
    const tl_map_entry *entry = self->span_stamp == drain->writer->span_stamp
                                    ? tl_map_find(&self->sites, tl_frames_key(frames))
                                    : NULL;
    return entry ? (uint32_t)entry->number : 0;
}

/* The track must be selected. 0 for no frames. */
uint32_t tl_drain_stack(tl_drain *drain, tl_text frames);

/* Keeps a STACK until its event comes. False if it makes no sense. */
bool tl_drain_hold_stack(tl_drain *drain, tl_drain_thread *thread, uint32_t tag, uint32_t bit,
                         tl_text frames);
/* The site of the stack that was held for this event, or 0. */
uint32_t tl_drain_claim_stack(tl_drain *drain, tl_drain_thread *thread, uint32_t tag);

/* Records the loads and unloads since the last call. It selects a track for itself. */
void tl_drain_modules(tl_drain *drain);

void tl_drain_free_stacks(tl_drain *drain);

#endif
