/* The tracks of what the kernel reports: samples, the threads' states, and who ran on each core. */
#include "query/tracks_internal.h"

/* ---- Machines ---- */

typedef struct {
    uint32_t host;    /* in the trace's `names`; 0 until one of its processes says */
    uint32_t process; /* its first, which has its cores' tracks */
} machine;

/* A process that names no host is taken to be on the first. */
static uint32_t find_machine(tl_builder *self, uint32_t process) {
    self->replay.failed |= !tl_processes_update(&self->processes);
    uint32_t host = tl_processes_kinship(&self->processes, process)->host;
    for (size_t i = 0; i < TL_LENGTH(machine, &self->machines); i++) {
        machine *known = &TL_ITEMS(machine, &self->machines)[i];
        known->host = known->host ? known->host : host;
        if (!host || known->host == host)
            return known->process;
    }
    tl_buffer_add(&self->machines, &(machine){host, process}, sizeof(machine));
    self->replay.failed |= self->machines.failed;
    return process;
}

static tl_track_key core_of(tl_builder *self, const tl_spell *spell) {
    tl_map_entry *first = tl_map_put(&self->machine_of, spell->process);
    if (first && !first->number)
        first->number = find_machine(self, spell->process);
    self->replay.failed |= !first;
    return (tl_track_key){TL_ITEMS_CORE, first ? (uint32_t)first->number : spell->process,
                          .number = spell->cpu};
}

/* ---- Spells ---- */

static tl_item item_of(const tl_builder *self, const tl_spell *spell) {
    const tl_trace *trace = self->replay.trace;
    uint64_t start_ns = tl_trace_since_start(trace, spell->start_ns);
    return (tl_item){start_ns, tl_trace_since_start(trace, spell->end_ns) - start_ns,
                     .number = spell->state, .thread = spell->thread, .other = spell->cpu};
}

static tl_track_key states_of(const tl_spell *spell) {
    return (tl_track_key){TL_ITEMS_STATES, spell->process, .thread = spell->thread};
}

static void begin_on(tl_builder *self, tl_track_key key, const tl_item *item) {
    uint32_t id = tl_builder_track(self, key);
    self->replay.failed |= id && !tl_tracks_set_current(self->tracks, id, item);
}

static void begin_spell(void *context, const tl_spell *spell) {
    tl_builder *self = context;
    tl_item item = item_of(self, spell);
    self->replay.failed |= !tl_schedule_begin(&self->tracks->schedule, spell);
    if (spell->is_fiber)
        return;
    begin_on(self, states_of(spell), &item);
    if (spell->state == TL_STATE_RUNNING && spell->cpu < TL_LISTED_CPUS)
        begin_on(self, core_of(self, spell), &item);
}

/* A spell that ends as unknown may have begun as running, and so be a core's current item. */
static void end_on(tl_builder *self, uint32_t id, const tl_item *item, bool is_kept) {
    tl_item_track *track = tl_tracks_find(self->tracks, id);
    if (!track)
        return;
    track->has_current &= track->current.thread != item->thread;
    if (is_kept && item->duration_ns)
        self->replay.failed |= !tl_tracks_add_item(self->tracks, id, item);
}

static void end_spell(void *context, const tl_spell *spell) {
    tl_builder *self = context;
    tl_item item = item_of(self, spell);
    self->replay.failed |= !tl_schedule_end(&self->tracks->schedule, spell);
    if (spell->is_fiber)
        return;
    end_on(self, tl_builder_known_track(self, states_of(spell)), &item, true);
    if (spell->state <= TL_STATE_RUNNING)
        end_on(self, tl_builder_known_track(self, core_of(self, spell)), &item,
               spell->state == TL_STATE_RUNNING);
}

/* ---- Samples ---- */

static void add_sample(tl_builder *self, const tl_event *event) {
    const tl_record *record = &event->record;
    const tl_member *thread =
        record->value <= UINT32_MAX
            ? tl_roster_find(&self->replay.trace->threads, (uint32_t)record->value)
            : NULL;
    if (!thread || TL_SAMPLE_COUNTER(record->extra) >= TL_COUNTER_COUNT)
        return;
    tl_track_key key = {TL_ITEMS_SAMPLES, thread->process, thread->id,
                        .number = TL_SAMPLE_COUNTER(record->extra)};
    tl_builder_add(self, key,
                   (tl_item){record->time_ns, .number = TL_SAMPLE_PERIOD(record->extra),
                             .label = tl_stored_label(event), .thread = thread->id});
    tl_item_track *track = tl_tracks_find(self->tracks, tl_builder_known_track(self, key));
    uint32_t depths = (uint32_t)(event->stored_stack >> TL_STORED_LABEL_BITS);
    if (track && depths > track->depths) {
        track->depths = depths;
        self->tracks->layout_version++;
    }
}

/* ---- All ---- */

void tl_builder_start_kernel(tl_builder *self) {
    self->switches =
        tl_switches_make(&self->replay, (tl_spell_visitor){begin_spell, end_spell, self});
    self->processes = tl_processes_make(self->replay.trace);
    self->machines = tl_buffer_make(&tl_heap);
    self->machine_of = tl_map_make(&tl_heap);
}

void tl_builder_take_kernel(tl_builder *self, const tl_event *event) {
    if (event->record.kind == TL_RECORD_SAMPLE)
        add_sample(self, event);
    else
        tl_switches_take(&self->switches, event);
}

void tl_builder_finish_kernel(tl_builder *self) {
    tl_switches_finish(&self->switches);
    tl_processes_free(&self->processes);
    tl_buffer_free(&self->machines);
    tl_map_free(&self->machine_of);
}
