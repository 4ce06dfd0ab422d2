/* From frame numbers, as tickline frames counts them, to a range of time. */
#include "convert/cut.h"
#include "query/frames.h"

#include <inttypes.h>

typedef struct {
    const tl_cut_choice *choice;
    tl_patterns names;
    uint64_t first, last;
    tl_replay replay;
    tl_named sets;
    tl_frame_set found; /* as of its last event */
    bool has_set, has_other_name, has_other_process;
    uint64_t from_ns, to_ns;
} search;

static void take_event(void *context, const tl_event *event) {
    search *self = context;
    bool is_new;
    tl_frame_set *set = tl_named_get(&self->sets, event, &is_new);
    if (!set || !tl_cut_has(&self->choice->processes, set->key.process) ||
        !tl_frame_set_is_kept(set, &self->replay, self->names))
        return;
    if (is_new && self->has_set) {
        *(set->key.name == self->found.key.name ? &self->has_other_process
                                                : &self->has_other_name) = true;
        self->replay.stopped = true;
        return;
    }
    tl_frame before;
    (void)tl_frame_set_take(set, &self->replay, event, &before);
    uint64_t time_ns = tl_trace_since_start(self->replay.trace, event->record.time_ns);
    /* With marks, frame 0 is all that comes before the first. */
    if (set->is_open && set->number == self->first)
        self->from_ns = time_ns;
    /* The mark that ends the last frame must lie inside. */
    if (before.number == self->last && self->to_ns == UINT64_MAX &&
        (set->number > self->last || (!set->is_open && self->found.is_open)))
        self->to_ns = time_ns + 1;
    self->found = *set;
    self->has_set = true;
}

bool tl_cut_choose_frames(tl_cut_choice *choice, tl_trace *trace, const char *set, uint64_t first,
                          uint64_t last, tl_error *error) {
    search self = {choice, {&set, 1}, first, last, .to_ns = UINT64_MAX};
    trace->skips_checks = true;
    tl_replay_start(&self.replay, trace, TL_FRAME_KINDS);
    self.sets = tl_named_make(&self.replay, sizeof(tl_frame_set));
    bool ok = tl_replay_run(&self.replay, take_event, &self);
    tl_named_free(&self.sets);
    tl_replay_free(&self.replay);
    if (!ok)
        return tl_error_set(error, "out of memory");
    if (!self.has_set)
        return tl_error_set(error, "no frame set has the name '%s'; tickline frames lists them",
                            set);
    if (self.has_other_name)
        return tl_error_set(error, "several frame sets fit '%s'; tickline frames lists them", set);
    if (self.has_other_process)
        return tl_error_set(
            error, "several processes have the frame set '%s'; choose one with --pid", set);
    if (first > self.found.number)
        return tl_error_set(error, "there is no frame %" PRIu64 "; the last is %" PRIu64, first,
                            self.found.number);
    choice->from_ns = self.from_ns;
    choice->to_ns = self.to_ns;
    return true;
}
