#include "query/frames.h"

bool tl_frame_set_has_gap(const tl_frame_set *set, const tl_replay *replay, uint32_t site) {
    return set->changes_thread ? tl_replay_gap_since(replay, set->key.process, site, set->start_ns)
                               : tl_replay_thread_gap_since(replay, set->key.process, set->thread,
                                                            site, set->start_ns);
}

static tl_frame_outcome judge(const tl_frame_set *set, const tl_replay *replay,
                              const tl_event *event) {
    const tl_record *record = &event->record;
    if (!set->is_open)
        return record->kind == TL_RECORD_FRAME_END && !tl_replay_excuses(replay, event)
                   ? TL_FRAME_END_WITHOUT_BEGIN
                   : TL_FRAME_NONE;
    if (tl_frame_set_has_gap(set, replay, set->site) ||
        tl_frame_set_has_gap(set, replay, record->site))
        return TL_FRAME_SPOILED;
    if (record->kind != TL_RECORD_FRAME_BEGIN)
        return TL_FRAME_FINISHED;
    return tl_replay_excuses(replay, event) ? TL_FRAME_NONE : TL_FRAME_BEGUN_TWICE;
}

tl_frame_outcome tl_frame_set_take(tl_frame_set *set, const tl_replay *replay,
                                   const tl_event *event, tl_frame *frame) {
    const tl_record *record = &event->record;
    set->changes_thread |= set->thread && set->thread != event->thread;
    tl_frame_outcome outcome = judge(set, replay, event);
    *frame = (tl_frame){set->number, set->start_ns, record->time_ns - set->start_ns, set->thread};
    bool is_mark = record->kind == TL_RECORD_FRAME;
    set->is_open = record->kind != TL_RECORD_FRAME_END;
    if (set->is_open) {
        set->number += is_mark || set->has_marks || set->has_brackets;
        set->start_ns = record->time_ns;
        set->site = record->site;
        set->thread = event->thread;
    }
    *(is_mark ? &set->has_marks : &set->has_brackets) = true;
    return outcome;
}

bool tl_frame_set_is_kept(const tl_frame_set *set, const tl_replay *replay, tl_patterns names) {
    tl_text name = tl_replay_name(replay, set->key.name);
    return tl_patterns_keep(names, name) ||
           (!name.size && (tl_patterns_keep(names, tl_text_of("main")) ||
                           tl_patterns_keep(names, tl_text_of(TL_MAIN_FRAMES))));
}

typedef struct {
    tl_replay replay;
    tl_named sets;
    tl_frame_mistake_function *take;
    void *context;
    const tl_filter *range;
} search;

static void check_event(void *context, const tl_event *event) {
    search *self = context;
    bool is_new;
    tl_frame frame;
    tl_frame_set *set = tl_named_get(&self->sets, event, &is_new);
    tl_frame_outcome outcome =
        set ? tl_frame_set_take(set, &self->replay, event, &frame) : TL_FRAME_NONE;
    if (outcome >= TL_FRAME_END_WITHOUT_BEGIN &&
        tl_filter_keeps_time(self->range, self->replay.trace, event->record.time_ns))
        self->replay.failed |= !self->take(self->context, outcome,
                                           tl_intern_get(&self->replay.sites, event->record.site));
}

bool tl_frames_find_mistakes(tl_trace *trace, const tl_filter *range,
                             tl_frame_mistake_function *take, void *context) {
    search self = {.take = take, .context = context, .range = range};
    tl_replay_start(&self.replay, trace, TL_FRAME_KINDS);
    self.replay.processes = range->processes;
    self.sets = tl_named_make(&self.replay, sizeof(tl_frame_set));
    bool ok = tl_replay_run(&self.replay, check_event, &self);
    tl_named_free(&self.sets);
    tl_replay_free(&self.replay);
    return ok;
}
