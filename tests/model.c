#include "model.h"

#include "format/reader.h"
#include "format/run.h"
#include "support.h"

#include <errno.h>
#include <inttypes.h>

enum { DEEPEST = 40 };

typedef struct {
    tl_track *track;
    uint64_t now_ns;
    size_t depth;
    model_event open[DEEPEST];
} model_thread;

static int write_bytes(void *context, const void *data, size_t size) {
    model *self = context;
    size_t fits = tl_min(size, self->byte_limit - self->file.size);
    tl_buffer_add(&self->file, data, fits);
    return fits == size ? 0 : -ENOSPC;
}

static uint32_t site_id(tl_writer *writer, uint64_t number) {
    char name[32];
    (void)snprintf(name, sizeof name, "site %llu", (unsigned long long)number);
    return tl_writer_site(writer, &(tl_site){tl_text_of(name), tl_text_of("function"),
                                             tl_text_of("file.c"), .line = (uint32_t)number});
}

/* Of every size, from none to hours. */
static uint64_t random_ns(void) {
    return random_below(1ULL << random_below(random_below(8) ? 12 : 44));
}

static void close_zone(model *self, model_thread *thread, tl_zone_fate fate, uint64_t end_ns) {
    model_event zone = thread->open[--thread->depth];
    zone.duration_ns = end_ns - zone.start_ns;
    zone.fate = fate;
    if (thread->depth)
        thread->open[thread->depth - 1].child_ns +=
            fate == TL_ZONE_FINISHED ? zone.duration_ns : zone.child_ns;
    for (size_t i = 0; i < thread->depth; i++)
        zone.nested |= thread->open[i].site == zone.site;
    if (fate != TL_ZONE_FINISHED)
        zone.child_ns = zone.nested = 0;
    tl_buffer_add(&self->events, &zone, sizeof zone);
}

static void open_zone(model *self, tl_writer *writer, model_thread *thread, uint64_t site,
                      bool leaf) {
    tl_cell *cell = tl_writer_cell(writer, site_id(writer, site));
    tl_run run;
    if (!cell || !tl_run_open(&run, writer, thread->now_ns))
        return;
    uint64_t start_ns = thread->now_ns;
    thread->open[thread->depth] =
        (model_event){thread->track->id, site, start_ns, .depth = thread->depth};
    thread->depth++;
    if (leaf && !cell->open) {
        tl_run_leaf(&run, cell, start_ns, thread->now_ns += random_ns());
        close_zone(self, thread, TL_ZONE_FINISHED, thread->now_ns);
    } else {
        tl_run_begin(&run, cell, 1, start_ns);
    }
    tl_run_close(&run);
}

bool model_is_for_copying;

static void add_record(model *self, tl_writer *writer, model_thread *thread, uint64_t site) {
    /* Kinds that this version does not know must pass through as well. */
    model_event event = {thread->track->id,
                         site,
                         thread->now_ns,
                         random_below(2) * random_ns(),
                         .kind = 1 + random_below(70),
                         .value = random_below(3) ? random_ns() : random_below(UINT64_MAX),
                         .extra = random_below(4)};
    event.kind += event.kind == TL_RECORD_ZONE_NAME; /* it would change a zone */
    if (model_is_for_copying &&
        (event.kind == TL_RECORD_SAMPLE || event.kind == TL_RECORD_SWITCH ||
         event.kind == TL_RECORD_MODULE ||
         (event.kind >= TL_RECORD_GPU_CONTEXT && event.kind <= TL_RECORD_GPU_SUBMIT)))
        event.kind += TL_RECORD_KINDS;
    if (event.kind == TL_RECORD_PROBLEM || event.kind == TL_RECORD_LOSS)
        event.value %= 1000;
    if (event.kind == TL_RECORD_FIBER)
        event.value %= MODEL_THREADS + 1;
    if (event.kind == TL_RECORD_ZONE_COLOR && event.extra < thread->depth)
        thread->open[event.extra].value = (uint32_t)event.value;
    size_t size = random_below(2) * random_below(MODEL_TEXT_SIZE);
    for (size_t i = 0; i < size; i++)
        event.text[i] = (char)random_below(256);
    tl_writer_record(writer, &(tl_record){(uint32_t)event.kind, site_id(writer, site),
                                          event.start_ns, event.duration_ns, event.value,
                                          event.extra, .text = {event.text, size}});
    tl_buffer_add(&self->events, &event, sizeof event);
}

static void take_step(model *self, tl_writer *writer, model_thread *thread, uint64_t sites) {
    thread->now_ns += random_ns();
    uint64_t choice = random_below(100), site = random_below(random_below(2) ? 3 : sites);
    if (choice < 55 && thread->depth < DEEPEST) {
        open_zone(self, writer, thread, site, choice < 25);
    } else if (choice < 85 && thread->depth) {
        tl_writer_end(writer, thread->now_ns);
        close_zone(self, thread, TL_ZONE_FINISHED, thread->now_ns);
    } else if (choice < 87 && thread->depth) {
        tl_writer_abandon(writer, thread->now_ns,
                          choice % 2 ? TL_ABANDON_UNFINISHED : TL_ABANDON_END_LOST);
        close_zone(self, thread, choice % 2 ? TL_ZONE_UNFINISHED : TL_ZONE_END_LOST,
                   thread->now_ns);
    } else {
        add_record(self, writer, thread, site);
    }
}

static void play(model *self, tl_writer *writer, size_t steps) {
    static model_thread threads[MODEL_THREADS];
    uint32_t owner = tl_writer_add_process(writer, 4242, tl_text_of("model"));
    for (uint32_t i = 0; i < MODEL_THREADS; i++) {
        threads[i] =
            (model_thread){tl_writer_add_track(writer, owner, 100 + i), .now_ns = MODEL_ORIGIN_NS};
        if (!threads[i].track)
            return;
        tl_writer_name_track(writer, threads[i].track, tl_text_of(i % 2 ? "odd" : "even"));
    }
    uint64_t sites = random_below(2) ? 10 : 400, end_ns = 0;
    model_thread *thread = threads;
    for (size_t step = 0; step < steps; step++) {
        if (!random_below(20))
            thread = &threads[random_below(MODEL_THREADS)];
        if (!tl_writer_select(writer, thread->track))
            return;
        take_step(self, writer, thread, sites);
        end_ns = tl_max(end_ns, thread->now_ns);
        if (!random_below(500))
            tl_writer_flush(writer);
        if (steps > 1000 && !random_below(2000))
            tl_writer_seal(writer, end_ns, false); /* as after a fault that the program handled */
    }
    tl_writer_seal(writer, end_ns, random_below(4));
    for (thread = threads; thread < threads + MODEL_THREADS; thread++)
        while (thread->depth)
            close_zone(self, thread, TL_ZONE_UNFINISHED, end_ns);
}

model model_make(size_t steps, size_t scale, size_t byte_limit, tl_allocator *allocator) {
    model self = {tl_buffer_make(&tl_heap), tl_buffer_make(&tl_heap), byte_limit, 0};
    tl_writer writer;
    if (tl_writer_start(&writer, allocator, write_bytes, &self, MODEL_ORIGIN_NS, 1)) {
        writer.block_events = scale;
        writer.span_events = 4 * scale;
        writer.span_weight = random_below(2) ? 128 << 10 : 24 << 20;
        play(&self, &writer, steps);
    }
    self.error = writer.sink.error;
    tl_writer_free(&writer);
    return self;
}

void model_free(model *self) {
    tl_buffer_free(&self->file);
    tl_buffer_free(&self->events);
}

typedef struct {
    tl_reader reader;
    tl_buffer events;
} collector;

/* The model's number for a site, or UINT64_MAX if its name is not one that the model wrote. */
static uint64_t site_number(const collector *self, uint32_t id) {
    tl_site site = tl_site_decode(tl_reader_site(&self->reader, id));
    char name[32];
    (void)snprintf(name, sizeof name, "site %u", site.line);
    return tl_text_equal(site.name, tl_text_of(name)) &&
                   tl_text_equal(site.file, tl_text_of("file.c"))
               ? site.line
               : UINT64_MAX;
}

static void collect_zones(void *context, const tl_zone *zones, size_t count) {
    collector *self = context;
    for (const tl_zone *zone = zones; zone < zones + count; zone++) {
        model_event event = {zone->thread,
                             site_number(self, zone->site),
                             zone->start_ns,
                             zone->duration_ns,
                             zone->fate == TL_ZONE_FINISHED ? zone->child_ns : 0,
                             zone->depth,
                             zone->nested,
                             .fate = zone->fate,
                             .value = zone->color};
        tl_buffer_add(&self->events, &event, sizeof event);
    }
}

static void collect_record(void *context, uint32_t thread, const tl_record *record) {
    collector *self = context;
    model_event event = {thread,
                         site_number(self, record->site),
                         record->time_ns,
                         record->duration_ns,
                         .kind = record->kind,
                         .value = record->value,
                         .extra = record->extra};
    memcpy(event.text, record->text.data, tl_min(record->text.size, sizeof event.text));
    tl_buffer_add(&self->events, &event, sizeof event);
}

model_reading model_read(const char *path) {
    tl_trace trace;
    tl_error error;
    if (!tl_trace_open(&trace, path, &error))
        return (model_reading){.events = tl_buffer_make(&tl_heap)};
    collector self = {tl_reader_make(&trace), tl_buffer_make(&tl_heap)};
    tl_visitor visitor = {.zones = collect_zones, .record = collect_record, .context = &self};
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace.spans); i++) {
        tl_reader_enter(&self.reader, &TL_ITEMS(tl_span, &trace.spans)[i]);
        tl_reader_visit_events(&self.reader, &visitor, 0, UINT64_MAX);
    }
    model_reading reading = {self.events, true, trace.end_block && !trace.damaged, trace.damaged};
    assert_true(tl_reader_free(&self.reader));
    tl_trace_close(&trace);
    return reading;
}

void model_group_by_thread(tl_buffer *events) {
    tl_buffer grouped = tl_buffer_make(&tl_heap);
    for (uint64_t thread = 1; thread <= MODEL_THREADS; thread++)
        for (size_t i = 0; i < TL_LENGTH(model_event, events); i++)
            if (TL_ITEMS(model_event, events)[i].thread == thread)
                tl_buffer_add(&grouped, &TL_ITEMS(model_event, events)[i], sizeof(model_event));
    assert_int_equal(grouped.size, events->size);
    tl_buffer_free(events);
    *events = grouped;
}

model model_save(const char *path, size_t steps) {
    model made = model_make(steps, 1 + random_below(300), SIZE_MAX, &tl_heap);
    write_file(path, tl_buffer_text(&made.file));
    return made;
}

static int compare_events(const void *left, const void *right) {
    return memcmp(left, right, sizeof(model_event));
}

static void print_event(const char *which, const model_event *event) {
    print_error("%s: thread %" PRIu64 " site %" PRIu64 " kind %" PRIu64 " at %" PRIu64
                " for %" PRIu64 " depth %" PRIu64 " fate %" PRIu64 " value %" PRIu64 "\n",
                which, event->thread, event->site, event->kind, event->start_ns, event->duration_ns,
                event->depth, event->fate, event->value);
}

/* Sorts them, and leaves out those at no site of the model's. */
static size_t tidy(tl_buffer *events) {
    model_event *all = TL_ITEMS(model_event, events);
    size_t kept = 0;
    for (size_t i = 0; i < TL_LENGTH(model_event, events); i++)
        if (all[i].site != UINT64_MAX)
            all[kept++] = all[i];
    if (kept)
        qsort(all, kept, sizeof *all, compare_events);
    return kept;
}

void model_assert_same(tl_buffer *found, tl_buffer *expected) {
    size_t count = tidy(found), expected_count = tidy(expected);
    for (size_t i = 0; i < tl_min(count, expected_count); i++) {
        const model_event *a = &TL_ITEMS(model_event, found)[i];
        const model_event *b = &TL_ITEMS(model_event, expected)[i];
        if (compare_events(a, b)) {
            print_event("found", a);
            print_event("expected", b);
            fail();
        }
    }
    assert_int_equal(count, expected_count);
    tl_buffer_free(found);
    tl_buffer_free(expected);
}
