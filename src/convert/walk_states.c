/* Thread states. A zone may span many, and a state many zones, so they get a row of their own. */
#include "convert/walk_pairs.h"

#include "base/text.h"
#include "query/oncpu_follow.h"

typedef struct {
    tl_walk *walk;
    tl_replay replay;
    tl_switches switches;
    tl_map tids; /* of the rows, by thread */
} exporter;

static void name_row(tl_walk *walk, uint32_t id, tl_drawn_row row) {
    const tl_member *thread = tl_roster_find(&walk->trace->threads, id);
    tl_text name = tl_trace_name(walk->trace, thread);
    walk->scratch.size = 0;
    tl_buffer_add(&walk->scratch, name.data, name.size);
    if (!name.size)
        tl_text_decimal(&walk->scratch, thread->system_id);
    tl_buffer_add_string(&walk->scratch, " (state)");
    walk->format->row(
        walk->format->context,
        &(tl_row_label){row, TL_ROW_STATE, tl_buffer_text(&walk->scratch), 1, .member = thread});
}

static void add_spell(void *context, const tl_spell *spell) {
    exporter *self = context;
    tl_walk *walk = self->walk;
    uint64_t start_ns = tl_max(spell->start_ns, walk->trace->header.origin_ns);
    if (spell->is_fiber || spell->end_ns <= start_ns || !tl_walk_keeps(walk, start_ns))
        return;
    tl_map_entry *tid = tl_map_put(&self->tids, spell->thread);
    self->replay.failed |= !tid;
    if (!tid)
        return;
    bool is_new = !tid->number;
    tid->number = is_new ? ++walk->last_tid : tid->number;
    tl_drawn_row row = {spell->process, tid->number};
    if (is_new)
        name_row(walk, spell->thread, row);
    tl_walk_open_slice(walk, "state", tl_text_of(tl_state_name(spell->state)), row, start_ns,
                       spell->end_ns - start_ns);
    if (spell->state == TL_STATE_RUNNING)
        tl_walk_number(walk, "cpu", spell->cpu);
    tl_walk_close(walk);
}

static void take_event(void *context, const tl_event *event) {
    exporter *self = context;
    self->replay.stopped = tl_walk_is_stopped(self->walk);
    tl_switches_take(&self->switches, event);
}

void tl_walk_add_states(tl_walk *walk) {
    exporter self = {walk, .tids = tl_map_make(&tl_heap)};
    tl_replay_start(&self.replay, walk->trace, TL_SWITCH_KINDS & ~TL_KIND(FIBER));
    self.switches = tl_switches_make(&self.replay, (tl_spell_visitor){NULL, add_spell, &self});
    (void)tl_replay_run(&self.replay, take_event, &self);
    tl_switches_finish(&self.switches);
    walk->failed |= self.replay.failed;
    tl_map_free(&self.tids);
    tl_replay_free(&self.replay);
}
