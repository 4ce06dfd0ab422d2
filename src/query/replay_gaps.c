/* What a replay knows of the places where records may be missing. */
#include "query/replay_internal.h"

typedef struct {
    tl_key key;
    uint64_t first_ns, last_ns;
} channel_gaps;

void tl_replay_start_gaps(tl_replay *replay) {
    replay->gaps = TL_KEYED(tl_gaps);
    replay->absences = tl_map_make(&tl_heap);
    replay->switches = TL_KEYED(channel_gaps);
}

void tl_replay_free_gaps(tl_replay *replay) {
    tl_keyed_free(&replay->gaps);
    tl_map_free(&replay->absences);
    tl_keyed_free(&replay->switches);
}

tl_gaps *tl_replay_put_gaps(tl_replay *replay, uint32_t process) {
    tl_gaps *gaps = tl_keyed_put(&replay->gaps, process, 0);
    replay->failed |= !gaps;
    return gaps;
}

const tl_gaps *tl_replay_gaps(const tl_replay *replay, uint32_t process) {
    static const tl_gaps none;
    const tl_gaps *gaps = tl_keyed_find(&replay->gaps, process, 0);
    return gaps ? gaps : &none;
}

static uint64_t mark_of(uint64_t time_ns) {
    return tl_min(time_ns, UINT64_MAX - 1) + 1;
}

static void extend(tl_replay *replay, uint64_t *gap_ns, uint64_t end_ns) {
    *gap_ns = tl_max(*gap_ns, mark_of(end_ns));
    replay->gap_ns = tl_max(replay->gap_ns, *gap_ns);
}

static uint32_t channel_of(const tl_replay *replay, uint32_t site) {
    return TL_ITEMS(tl_replay_place, &replay->places)[site].channel;
}

static const channel_gaps *switches_of(const tl_replay *replay, uint32_t process, uint32_t site) {
    return tl_keyed_find(&replay->switches, process, channel_of(replay, site));
}

void tl_replay_note_damage(tl_replay *replay, uint64_t last_ns) {
    extend(replay, &replay->damage_ns, last_ns);
}

static void note_switch(tl_replay *replay, tl_gaps *gaps, const tl_event *event, uint64_t end_ns) {
    channel_gaps *channel =
        tl_keyed_put(&replay->switches, event->process, channel_of(replay, event->record.site));
    replay->failed |= !channel;
    if (!channel)
        return;
    if (!channel->first_ns)
        channel->first_ns = mark_of(replay->now_ns);
    /* While it is off the gap goes on, since an event that was under way may still arrive. */
    end_ns = event->record.extra & TL_CHANNEL_ON ? end_ns : UINT64_MAX;
    channel->last_ns = mark_of(end_ns);
    extend(replay, &gaps->switch_ns, end_ns);
}

static void note_absence(tl_replay *replay, tl_gaps *gaps, uint32_t thread, uint64_t end_ns) {
    tl_map_entry *absence = tl_map_put(&replay->absences, thread);
    replay->failed |= !absence;
    if (absence)
        extend(replay, &absence->number, end_ns);
    extend(replay, &gaps->absent_ns, end_ns);
}

void tl_replay_note_gap(tl_replay *replay, const tl_event *event) {
    const tl_record *record = &event->record;
    /* The kernel's losses take none of the program's own events, and a GPU zone goes whole. */
    if (record->kind == TL_RECORD_LOSS &&
        (record->extra == TL_LOSS_SAMPLES || record->extra == TL_LOSS_GPU_QUERIES))
        return;
    tl_gaps *gaps = tl_replay_put_gaps(replay, event->process);
    uint64_t end_ns = record->time_ns + tl_min(record->duration_ns, UINT64_MAX - record->time_ns);
    if (!gaps)
        return;
    if (record->kind == TL_RECORD_STOPPED || record->kind == TL_RECORD_EXITED) {
        gaps->ended_ns = mark_of(replay->now_ns);
        gaps->stopped_ns = record->kind == TL_RECORD_STOPPED ? gaps->ended_ns : gaps->stopped_ns;
        return;
    }
    if (record->kind == TL_RECORD_CHANNEL) {
        if (!channel_of(replay, record->site))
            gaps->default_channel_on = record->extra & TL_CHANNEL_ON;
        if (record->extra & TL_CHANNEL_SWITCHED)
            note_switch(replay, gaps, event, end_ns);
        return;
    }
    if (!gaps->first_ns)
        gaps->first_ns = mark_of(replay->now_ns);
    /* What a late start missed lies before the first record, so nothing known is stale. */
    if (record->kind == TL_RECORD_JOINED_LATE) {
        gaps->joined_late |= !tl_joined_at_fork(record);
        replay->joined_late |= gaps->joined_late;
    } else if (record->kind == TL_RECORD_ABSENT && event->thread) {
        note_absence(replay, gaps, event->thread, end_ns);
    } else {
        extend(replay, event->process ? &gaps->gap_ns : &replay->damage_ns, end_ns);
    }
}

bool tl_replay_thread_gap_since(const tl_replay *replay, uint32_t process, uint32_t thread,
                                uint32_t site, uint64_t since_ns) {
    if (replay->gap_ns <= since_ns)
        return false;
    const tl_gaps *gaps = tl_replay_gaps(replay, process);
    const tl_map_entry *absence =
        gaps->absent_ns > since_ns ? tl_map_find(&replay->absences, thread) : NULL;
    const channel_gaps *channel =
        gaps->switch_ns > since_ns ? switches_of(replay, process, site) : NULL;
    return replay->damage_ns > since_ns || gaps->gap_ns > since_ns ||
           (absence && absence->number > since_ns) || (channel && channel->last_ns > since_ns);
}

bool tl_replay_gap_since(const tl_replay *replay, uint32_t process, uint32_t site,
                         uint64_t since_ns) {
    return replay->gap_ns > since_ns &&
           (tl_replay_gaps(replay, process)->absent_ns > since_ns ||
            tl_replay_thread_gap_since(replay, process, TL_NO_THREAD, site, since_ns));
}

bool tl_replay_excuses_by(const tl_replay *replay, uint32_t process, uint32_t site,
                          uint64_t time_ns) {
    const channel_gaps *channel = switches_of(replay, process, site);
    uint64_t first_ns = tl_replay_gaps(replay, process)->first_ns;
    return replay->trace->damaged || (channel && channel->first_ns - 1 <= time_ns) ||
           (first_ns && first_ns - 1 <= time_ns);
}

uint64_t tl_replay_end_of(const tl_replay *replay, uint32_t process) {
    uint64_t ended_ns = tl_replay_gaps(replay, process)->ended_ns;
    return ended_ns ? ended_ns - 1 : tl_max(replay->now_ns, replay->trace->last_ns);
}

bool tl_replay_has_missed(const tl_replay *replay, uint32_t process) {
    const tl_gaps *gaps = tl_replay_gaps(replay, process);
    return gaps->joined_late || gaps->gap_ns || gaps->absent_ns || gaps->switch_ns ||
           replay->damage_ns;
}

bool tl_replay_had_gaps(const tl_replay *replay) {
    return replay->joined_late || replay->gap_ns;
}
