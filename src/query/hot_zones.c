#include "query/hot_zones.h"

#include "format/outline_read.h"
#include "query/timeline_stacks.h"
#include "query/zone_scan.h"

#include <stdlib.h>

typedef struct {
    tl_key key; /* its id is the thread */
    uint64_t time_ns;
    uint32_t fiber;
} fiber_switch;

static void visit_switches(tl_reader *reader, const tl_visitor *visitor) {
    for (tl_events_block block = {0}; tl_reader_next_events(reader, 0, &block);)
        (void)tl_reader_visit_records(reader, block.offset, block.outline, TL_KIND(FIBER), visitor);
}

/* ---- Once for a query ---- */

static bool find_open(tl_hot_zones *self, tl_trace *trace) {
    tl_snapshot end = {.trace = *trace};
    end.depths = end.extents = end.open_zones = tl_buffer_make(&tl_heap);
    tl_stacks stacks = tl_stacks_make();
    bool ok = tl_stacks_update(&stacks, &end);
    tl_zone zone;
    for (tl_open_walk walk = tl_snapshot_open_zones(&end); ok && tl_open_walk_step(&walk, &zone);) {
        zone.duration_ns = UINT64_MAX - zone.start_ns; /* the file's last sample is in it too */
        if (tl_patterns_keep(self->names, tl_site_decode(walk.site).name))
            tl_buffer_add(&self->open, &zone, sizeof zone);
    }
    if (end.trace.damaged)
        trace->damaged = true;
    tl_stacks_free(&stacks);
    tl_buffer_free(&end.depths);
    tl_buffer_free(&end.extents);
    tl_buffer_free(&end.open_zones);
    return ok && !self->open.failed;
}

typedef struct {
    tl_keyed by_thread;
    bool failed;
} last_switches;

static void keep_last(void *context, uint32_t thread, const tl_record *record) {
    last_switches *self = context;
    if (record->kind != TL_RECORD_FIBER)
        return;
    fiber_switch *last = tl_keyed_put(&self->by_thread, 0, thread);
    self->failed |= !last;
    if (last)
        *last = (fiber_switch){last->key, record->time_ns, (uint32_t)record->value};
}

static bool find_switches(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    tl_hot_zones *self = context;
    last_switches found = {TL_KEYED(fiber_switch), false};
    visit_switches(reader, &(tl_visitor){.record = keep_last, .context = &found});
    pthread_mutex_lock(lock);
    for (fiber_switch *last = NULL; (last = tl_keyed_next(&found.by_thread, last));)
        tl_buffer_add(&self->switches, last, sizeof *last);
    bool ok = !self->switches.failed && !found.failed;
    pthread_mutex_unlock(lock);
    tl_keyed_free(&found.by_thread);
    return ok;
}

bool tl_hot_zones_start(tl_hot_zones *zones, tl_trace *trace, tl_patterns names) {
    *zones = (tl_hot_zones){names, tl_buffer_make(&tl_heap), tl_buffer_make(&tl_heap)};
    if (!names.count)
        return true;
    bool has_fibers = false;
    for (size_t i = 0; i < tl_roster_count(&trace->threads); i++)
        has_fibers |= tl_roster_at(&trace->threads, i)->kind == TL_TRACK_FIBER;
    return find_open(zones, trace) &&
           (!has_fibers ||
            tl_spans_run(&(tl_span_job){trace, 0, UINT64_MAX, find_switches, zones}));
}

void tl_hot_zones_free(tl_hot_zones *zones) {
    tl_buffer_free(&zones->open);
    tl_buffer_free(&zones->switches);
}

/* ---- For each batch ---- */

tl_hot_sifter tl_hot_sifter_make(const tl_hot_zones *zones, tl_trace *trace) {
    return (tl_hot_sifter){zones, tl_reader_make(trace), .fits = tl_buffer_make(&tl_heap)};
}

bool tl_hot_sifter_free(tl_hot_sifter *sifter) {
    bool ok = !sifter->fits.failed;
    tl_buffer_free(&sifter->fits);
    return tl_reader_free(&sifter->reader) && ok;
}

static inline bool is_before(const tl_held_sample *sample, uint32_t track, uint64_t time_ns) {
    return sample->track != track ? sample->track < track : sample->time_ns < time_ns;
}

static int by_track_then_time(const void *first, const void *second) {
    const tl_held_sample *a = first, *b = second;
    return is_before(b, a->track, a->time_ns) - is_before(a, b->track, b->time_ns);
}

/* Of the first sample that is not before this. Zones mostly outnumber samples by far, so it is
 * mostly the place that was found last. */
static size_t place_of(tl_hot_sifter *self, uint32_t track, uint64_t time_ns) {
    size_t low = 0, high = self->count, last = self->last_place;
    if (last < high && is_before(&self->samples[last], track, time_ns))
        low = last + 1;
    else if (last && !is_before(&self->samples[last - 1], track, time_ns))
        high = last - 1;
    else
        return last;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (is_before(&self->samples[middle], track, time_ns))
            low = middle + 1;
        else
            high = middle;
    }
    return self->last_place = low;
}

static void mark(tl_hot_sifter *self, const tl_zone *zone) {
    size_t first = place_of(self, zone->thread, zone->start_ns);
    size_t end = place_of(self, zone->thread, zone->start_ns + zone->duration_ns);
    if (first >= end)
        return;
    self->samples[first].entered++;
    if (end < self->count)
        self->samples[end].entered--;
}

static void mark_fitting(void *context, const tl_zone *zones, size_t count) {
    tl_hot_sifter *self = context;
    for (const tl_zone *zone = zones; zone < zones + count; zone++)
        if (self->fits.data[zone->site])
            mark(self, zone);
}

/* Moves the reader to the next span that touches the batch. Start with `*next` 0. */
static bool enter_next(tl_hot_sifter *self, size_t *next) {
    tl_reader *reader = &self->reader;
    const tl_buffer *spans = &reader->trace->spans;
    while (*next < TL_LENGTH(tl_span, spans)) {
        const tl_span *span = &TL_ITEMS(tl_span, spans)[(*next)++];
        if (span->last_ns < self->first_ns || span->first_ns > self->last_ns)
            continue;
        if (span == reader->span)
            return !self->fits.failed;
        tl_reader_enter(reader, span);
        self->fits.size = 0;
        self->any_fits = false;
        if (!tl_buffer_extend(&self->fits, reader->site_count))
            return false;
        /* The last stands for lost names, and asking for it would report damage. */
        for (uint32_t id = 1; id + 1 < reader->site_count; id++) {
            tl_site site = tl_site_decode(tl_reader_site(reader, id));
            self->fits.data[id] =
                !site.stack.size && tl_patterns_keep(self->zones->names, site.name);
            self->any_fits |= self->fits.data[id];
        }
        return true;
    }
    return false;
}

/* A zone's block reaches back to its start, so every zone over a sample is in one that touches. */
static void mark_by_track(tl_hot_sifter *self) {
    qsort(self->samples, self->count, sizeof *self->samples, by_track_then_time);
    self->last_place = 0;
    tl_visitor visitor = {.zones = mark_fitting, .context = self};
    for (size_t next = 0; enter_next(self, &next);)
        for (tl_scan_block block = {0};
             self->any_fits && tl_scan_next(&self->reader, &block, self->first_ns, self->last_ns);)
            tl_scan_decode(&self->reader, &block, &visitor);
    for (size_t i = 0; i < TL_LENGTH(tl_zone, &self->zones->open); i++)
        mark(self, &TL_ITEMS(tl_zone, &self->zones->open)[i]);
    int64_t depth = 0;
    for (tl_held_sample *sample = self->samples; sample < self->samples + self->count; sample++) {
        depth += sample->entered;
        sample->entered = 0;
        sample->is_inside |= depth > 0;
    }
}

/* The thread's next sample keeps the latest switch before it. */
static void note_switch(tl_hot_sifter *self, uint32_t thread, uint64_t time_ns, uint32_t fiber) {
    size_t place = place_of(self, thread, time_ns);
    tl_held_sample *next = place < self->count ? &self->samples[place] : NULL;
    if (!next || next->thread != thread || time_ns < next->switch_ns)
        return;
    next->has_switch = true;
    next->switch_ns = time_ns;
    next->fiber = fiber;
}

static void note_record(void *context, uint32_t thread, const tl_record *record) {
    if (record->kind == TL_RECORD_FIBER)
        note_switch(context, thread, record->time_ns, (uint32_t)record->value);
}

/* The samples are in order of thread. Each one's track becomes its fiber, or 0. */
static void move_to_fibers(tl_hot_sifter *self) {
    const tl_buffer *switches = &self->zones->switches;
    for (size_t i = 0; i < TL_LENGTH(fiber_switch, switches); i++) {
        const fiber_switch *last = &TL_ITEMS(fiber_switch, switches)[i];
        note_switch(self, (uint32_t)last->key.id, last->time_ns, last->fiber);
    }
    for (size_t next = 0; enter_next(self, &next);)
        visit_switches(&self->reader, &(tl_visitor){.record = note_record, .context = self});
    for (tl_held_sample *sample = self->samples; sample < self->samples + self->count; sample++) {
        bool goes_on =
            !sample->has_switch && sample > self->samples && sample[-1].thread == sample->thread;
        sample->track = goes_on ? sample[-1].track : sample->fiber;
    }
}

bool tl_hot_sift(tl_hot_sifter *sifter, tl_held_sample *samples, size_t count) {
    if (!count)
        return true;
    sifter->samples = samples;
    sifter->count = count;
    sifter->first_ns = sifter->last_ns = samples->time_ns;
    for (tl_held_sample *sample = samples; sample < samples + count; sample++) {
        sample->track = sample->thread;
        sifter->first_ns = tl_min(sifter->first_ns, sample->time_ns);
        sifter->last_ns = tl_max(sifter->last_ns, sample->time_ns);
    }
    mark_by_track(sifter);
    if (sifter->zones->switches.size) {
        move_to_fibers(sifter);
        mark_by_track(sifter);
    }
    return !sifter->fits.failed && !sifter->reader.out_of_memory;
}
