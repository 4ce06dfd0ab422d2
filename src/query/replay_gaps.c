/* What a replay knows of the places where records may be missing. */
#include "query/replay_internal.h"

static void note_gap(uint64_t *gap_ns, uint64_t end_ns) {
    *gap_ns = tl_max(*gap_ns, tl_min(end_ns, UINT64_MAX - 1) + 1);
}

static uint32_t channel_of(const tl_replay *replay, uint32_t site) {
    return TL_ITEMS(tl_replay_place, &replay->places)[site].channel;
}

void tl_replay_note_damage(tl_replay *replay, uint64_t last_ns) {
    note_gap(&replay->gap_ns, last_ns);
}

void tl_replay_note_gap(tl_replay *replay, const tl_record *record) {
    uint64_t *first_ns = &replay->first_gap_ns, *last_ns = &replay->gap_ns;
    uint64_t end_ns = tl_max(replay->now_ns, record->time_ns + record->duration_ns);
    if (record->kind == TL_RECORD_STOPPED) {
        replay->program_goes_on = true;
        return;
    }
    if (record->kind == TL_RECORD_CHANNEL) {
        if (!(record->extra & TL_CHANNEL_SWITCHED))
            return;
        uint32_t channel = channel_of(replay, record->site);
        tl_map_entry *first = tl_map_put(&replay->first_switches, channel);
        tl_map_entry *last = tl_map_put(&replay->switches, channel);
        if (!first || !last) {
            replay->failed = true;
            return;
        }
        first_ns = &first->number;
        last_ns = &last->number;
        /* While it is off the gap goes on, since an event that was under way may still arrive. */
        if (record->extra & TL_CHANNEL_ON)
            *last_ns = 0;
        else
            end_ns = UINT64_MAX;
        note_gap(&replay->switch_ns, end_ns);
    }
    if (!*first_ns)
        note_gap(first_ns, replay->now_ns);
    /* What a late start missed lies before the first record, so nothing known is stale. */
    if (record->kind != TL_RECORD_JOINED_LATE)
        note_gap(last_ns, end_ns);
}

bool tl_replay_gap_since(const tl_replay *replay, uint32_t site, uint64_t since_ns) {
    if (replay->gap_ns > since_ns || replay->switch_ns <= since_ns)
        return replay->gap_ns > since_ns;
    const tl_map_entry *channel = tl_map_find(&replay->switches, channel_of(replay, site));
    return channel && channel->number > since_ns;
}

bool tl_replay_excuses_by(const tl_replay *replay, uint32_t site, uint64_t time_ns) {
    const tl_map_entry *channel = tl_map_find(&replay->first_switches, channel_of(replay, site));
    return replay->trace->damaged || (channel && channel->number - 1 <= time_ns) ||
           (replay->first_gap_ns && replay->first_gap_ns - 1 <= time_ns);
}

bool tl_replay_had_gaps(const tl_replay *replay) {
    return replay->first_gap_ns || replay->gap_ns || replay->switch_ns;
}
