/* What the files of a replay share. */
#ifndef TL_QUERY_REPLAY_INTERNAL_H
#define TL_QUERY_REPLAY_INTERNAL_H

#include "format/outline_read.h"
#include "query/replay.h"

#define TL_GAP_KINDS                                                                               \
    (TL_KIND(LOSS) | TL_KIND(JOINED_LATE) | TL_KIND(STOPPED) | TL_KIND(CHANNEL) |                  \
     TL_KIND(ABSENT) | TL_KIND(EXITED))

#define TL_DAMAGE SIZE_MAX

typedef struct {
    uint64_t first_ns; /* of its records that the replay needs */
    size_t span;       /* its place in the trace, or TL_DAMAGE for a stretch of that */
    union {
        uint64_t offset;
        uint64_t last_ns; /* of the damage */
    };
    uint64_t outline;
} tl_surveyed_block;

static inline bool tl_kinds_have(uint64_t kinds, uint32_t kind) {
    return kind < TL_RECORD_KINDS && (kinds >> kind & 1);
}

typedef struct {
    tl_buffer blocks;    /* tl_surveyed_block, earliest first */
    uint64_t offset;     /* how far the file has been surveyed */
    uint64_t settled_ns; /* what lies beyond that has no earlier record */
} tl_survey;

/* Adds the rest of the file, and notes which processes had a channel off. False when out of memory.
 */
bool tl_replay_survey(tl_replay *replay, tl_survey *survey);

/* For a record of TL_GAP_KINDS, at the replay's `now_ns`. */
void tl_replay_note_gap(tl_replay *replay, const tl_event *event);
/* Finds or adds them. Out of memory: null, and the replay has `failed`. */
tl_gaps *tl_replay_put_gaps(tl_replay *replay, uint32_t process);
void tl_replay_start_gaps(tl_replay *replay);
void tl_replay_free_gaps(tl_replay *replay);
/* Records from now to `last_ns` may have been in damaged blocks. */
void tl_replay_note_damage(tl_replay *replay, uint64_t last_ns);

#endif
