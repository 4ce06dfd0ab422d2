/* Thread states. A zone may span many, and a state many zones, so they get a row of their own. */
#include "convert/chrome_pairs.h"

#include "base/text.h"
#include "query/oncpu_follow.h"

typedef struct {
    tl_chrome *chrome;
    tl_replay replay;
    tl_switches switches;
    tl_map tids; /* of the rows, by thread */
} exporter;

static void name_row(tl_chrome *chrome, uint32_t id, tl_chrome_row row) {
    const tl_member *thread = tl_roster_find(&chrome->trace->threads, id);
    tl_text name = tl_trace_name(chrome->trace, thread);
    chrome->scratch.size = 0;
    tl_buffer_add(&chrome->scratch, name.data, name.size);
    if (!name.size)
        tl_text_decimal(&chrome->scratch, thread->system_id);
    tl_buffer_add_string(&chrome->scratch, " (state)");
    tl_chrome_open_metadata(chrome, "thread_name", row);
    tl_chrome_text(chrome, "name", tl_buffer_text(&chrome->scratch));
    tl_chrome_number(chrome, "system_id", thread->system_id);
    tl_chrome_text(chrome, "kind", tl_text_of("state"));
    tl_chrome_number(chrome, "thread_tid", id);
    tl_chrome_close(chrome);
}

static void add_spell(void *context, const tl_spell *spell) {
    exporter *self = context;
    tl_chrome *chrome = self->chrome;
    uint64_t start_ns = tl_max(spell->start_ns, chrome->trace->header.origin_ns);
    if (spell->is_fiber || spell->end_ns <= start_ns)
        return;
    tl_map_entry *tid = tl_map_put(&self->tids, spell->thread);
    self->replay.failed |= !tid;
    if (!tid)
        return;
    bool is_new = !tid->number;
    tid->number = is_new ? ++chrome->last_tid : tid->number;
    tl_chrome_row row = {spell->process, tid->number};
    if (is_new)
        name_row(chrome, spell->thread, row);
    tl_chrome_open_slice(chrome, tl_text_of(tl_state_name(spell->state)), row, start_ns,
                         spell->end_ns - start_ns, true);
    tl_buffer_add_string(&chrome->out, ",\"cat\":\"state\"");
    if (spell->state == TL_STATE_RUNNING)
        tl_chrome_number(chrome, "cpu", spell->cpu);
    tl_chrome_close(chrome);
}

static void take_event(void *context, const tl_event *event) {
    exporter *self = context;
    self->replay.stopped = ferror(self->chrome->file);
    tl_switches_take(&self->switches, event);
}

void tl_chrome_add_states(tl_chrome *chrome) {
    exporter self = {chrome, .tids = tl_map_make(&tl_heap)};
    tl_replay_start(&self.replay, chrome->trace, TL_SWITCH_KINDS & ~TL_KIND(FIBER));
    self.switches = tl_switches_make(&self.replay, (tl_spell_visitor){NULL, add_spell, &self});
    (void)tl_replay_run(&self.replay, take_event, &self);
    tl_switches_finish(&self.switches);
    chrome->failed |= self.replay.failed;
    tl_map_free(&self.tids);
    tl_replay_free(&self.replay);
}
