/* What the files of a replay share. */
#ifndef TL_QUERY_REPLAY_INTERNAL_H
#define TL_QUERY_REPLAY_INTERNAL_H

#include "format/reader.h"
#include "query/replay.h"

#define TL_GAP_KINDS (TL_KIND(LOSS) | TL_KIND(JOINED_LATE) | TL_KIND(STOPPED) | TL_KIND(CHANNEL))

typedef struct {
    uint64_t first_ns;   /* of its records that the replay needs */
    const tl_span *span; /* null for a stretch of damage */
    union {
        uint64_t offset;
        uint64_t last_ns; /* of the damage */
    };
} tl_surveyed_block;

static inline bool tl_kinds_have(uint64_t kinds, uint32_t kind) {
    return kind < TL_RECORD_KINDS && (kinds >> kind & 1);
}

/* Fills `blocks`, earliest first, and sets `some_channel_off`. False when out of memory. */
bool tl_replay_survey(tl_replay *replay, tl_buffer *blocks);

/* For a record of TL_GAP_KINDS, at the replay's `now_ns`. */
void tl_replay_note_gap(tl_replay *replay, const tl_record *record);
/* Records from now to `last_ns` may have been in damaged blocks. */
void tl_replay_note_damage(tl_replay *replay, uint64_t last_ns);

#endif
