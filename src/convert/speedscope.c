/* speedscope's own JSON: a profile for each row, of events for zones and of stacks for samples.
 *
 * The frames are written first, as they are met, while what refers to them is put in order. */
#include "convert/numbering.h"
#include "convert/speedscope_order.h"
#include "convert/walk.h"
#include "format/outline_read.h"
#include "query/flame_paths.h"
#include "query/zone_scan.h"

#include <tickline/tickline.h>

#include <errno.h>

enum { SITES_CACHED = 1024 };

typedef struct {
    uint64_t frame, end_ns;
} open_zone;

typedef struct {
    tl_export *job;
    tl_buffer out;  /* not yet in the file */
    tl_buffer text; /* anyone's, until the next call */
    tl_order order;
    uint64_t frame_count;
    bool failed;     /* out of memory */
    bool is_stopped; /* the output has failed */

    /* The profile being written. */
    uint32_t row;
    uint64_t item_count; /* events or samples */
    uint64_t now;        /* the time of the last event, or the weight so far */

    /* Zones. */
    tl_numbering frames;
    struct {
        uint64_t site_key, frame;
    } sites[SITES_CACHED];
    tl_map lanes;   /* by tid: the track's id, and above it the lane's ordinal */
    tl_buffer open; /* open_zone */

    /* Samples. */
    tl_reader reader;
    tl_buffer places; /* uint64_t by the span's site: where its stack is, or 0 */
    tl_spill stacks;  /* each a uint32_t size, and that much JSON */
    tl_spill weights; /* the profile's, as JSON */
    int error;        /* a negative errno from those two */
} speedscope;

static void add(speedscope *self, const char *string) {
    tl_buffer_add_string(&self->out, string);
}

static void flush_if_full(speedscope *self) {
    if (self->out.size <= TL_EXPORT_FLUSH_SIZE)
        return;
    tl_export_flush(self->job, &self->out);
    self->is_stopped = ferror(self->job->out);
}

static void add_frame(speedscope *self, tl_text name, tl_text file, uint32_t line) {
    add(self, self->frame_count++ ? ",\n{\"name\":" : "\n{\"name\":");
    tl_text_json(&self->out, name);
    if (file.size) {
        add(self, ",\"file\":");
        tl_text_json(&self->out, file);
        add(self, ",\"line\":");
        tl_text_decimal(&self->out, line);
    }
    add(self, "}");
    flush_if_full(self);
}

static void open_profile(speedscope *self, uint32_t row, const char *type, const char *unit) {
    const tl_map_entry *lane = tl_map_find(&self->lanes, row);
    self->text.size = 0;
    tl_flame_name_thread(&self->text, self->job->trace, lane ? (uint32_t)lane->number : row);
    if (lane)
        tl_text_format(&self->text, " (%u)", (unsigned)(lane->number >> 32));
    tl_text_format(&self->out,
                   "%s\n{\"type\":\"%s\",\"unit\":\"%s\",\"name\":", self->job->has_any ? "," : "",
                   type, unit);
    tl_text_json(&self->out, tl_buffer_text(&self->text));
    self->job->has_any = true;
    self->row = row;
    self->item_count = self->now = 0;
}

static void close_profile(speedscope *self, uint64_t start, uint64_t end) {
    add(self, "],\"startValue\":");
    tl_text_decimal(&self->out, start);
    add(self, ",\"endValue\":");
    tl_text_decimal(&self->out, end);
    add(self, "}");
}

static void start_profiles(speedscope *self) {
    add(self, "\n]},\"profiles\":[");
}

/* ---- Zones ---- */

static void note_process(void *context, const tl_member *process, uint64_t pid) {
    (void)context;
    (void)process;
    (void)pid;
}

static void note_row(void *context, const tl_row_label *label) {
    speedscope *self = context;
    if (label->ordinal < 2)
        return;
    tl_map_entry *lane = tl_map_put(&self->lanes, (uint32_t)label->row.tid);
    self->failed |= !lane;
    if (lane)
        lane->number = (uint64_t)label->ordinal << 32 | label->member->id;
}

static uint64_t frame_of(speedscope *self, const tl_drawn *zone) {
    const tl_site *site = zone->site;
    size_t slot = zone->site_key % SITES_CACHED;
    if (self->sites[slot].site_key == zone->site_key)
        return self->sites[slot].frame;
    self->sites[slot].site_key = zone->site_key;
    self->text.size = 0;
    tl_site_encode(&self->text, &(tl_site){site->name, .file = site->file, .line = site->line});
    if (tl_numbering_add(&self->frames, tl_buffer_text(&self->text), &self->sites[slot].frame))
        add_frame(self, site->name, site->file, site->line);
    return self->sites[slot].frame;
}

/* Of zones that start together, those of no length come first, and then the outermost. */
static void take_zone(void *context, const tl_drawn *zone) {
    speedscope *self = context;
    uint64_t duration_ns = zone->end_ns - zone->start_ns;
    if (zone->shape == TL_SHAPE_SPAN)
        self->job->left_out++;
    else
        tl_order_add(&self->order,
                     (tl_ordered){(uint32_t)zone->row.tid, duration_ns ? zone->depth + 1 : 0,
                                  zone->start_ns, duration_ns, frame_of(self, zone)});
}

static void add_event(speedscope *self, const char *start, uint64_t frame, uint64_t time_ns) {
    add(self, self->item_count++ ? start : start + 1);
    tl_text_decimal(&self->out, frame);
    add(self, ",\"at\":");
    tl_text_decimal(&self->out, self->now = time_ns);
    add(self, "}");
    flush_if_full(self);
}

/* Returns when the innermost zone that stays open ends. */
static uint64_t close_zones(speedscope *self, uint64_t until_ns) {
    for (; self->open.size; self->open.size -= sizeof(open_zone)) {
        open_zone last = TL_ITEMS(open_zone, &self->open)[TL_LENGTH(open_zone, &self->open) - 1];
        if (last.end_ns > until_ns)
            return last.end_ns;
        add_event(self, ",\n{\"type\":\"C\",\"frame\":", last.frame, last.end_ns);
    }
    return UINT64_MAX;
}

/* All rows start and end together, so that times stay put from one to the next. */
static void close_evented(speedscope *self) {
    const tl_export *job = self->job;
    if (!job->has_any)
        return;
    (void)close_zones(self, UINT64_MAX);
    close_profile(self, job->from_ns, tl_max(self->now, job->from_ns + tl_export_duration(job)));
}

/* speedscope refuses a file whose events do not nest, so no zone outlasts the one that it is in. */
static bool add_zone(void *context, const tl_ordered *zone) {
    speedscope *self = context;
    if (!self->job->has_any || zone->row != self->row) {
        close_evented(self);
        open_profile(self, zone->row, "evented", "nanoseconds");
        add(self, ",\"events\":[");
    }
    uint64_t end_ns = tl_max(zone->start_ns, zone->start_ns + zone->amount);
    open_zone open = {zone->what, tl_min(end_ns, close_zones(self, zone->start_ns))};
    tl_buffer_add(&self->open, &open, sizeof open);
    add_event(self, ",\n{\"type\":\"O\",\"frame\":", zone->what, zone->start_ns);
    return !self->is_stopped;
}

static void add_zones(speedscope *self) {
    self->failed |= !tl_walk_trace(
        self->job, &(tl_walk_format){note_process, note_row, .draw = take_zone, .context = self});
    start_profiles(self);
    tl_order_visit(&self->order, add_zone, self);
    close_evented(self);
}

/* ---- Samples: a frame is a function of the job's `hot` ---- */

/* Returns 1 more than where it is. */
static uint64_t store_stack(speedscope *self, uint32_t site) {
    tl_hot_functions *all = &self->job->hot->all;
    uint32_t frames[TL_STACK_LIMIT], size = 0;
    size_t count =
        tl_hot_resolve(all, tl_site_decode(tl_reader_site(&self->reader, site)).stack, frames);
    tl_buffer *json = &self->text;
    json->size = 0;
    tl_buffer_add(json, &size, sizeof size);
    while (count--) {
        const tl_hot_frame *frame = tl_hot_frame_at(all, frames[count]);
        for (uint32_t call = frame->call_count; call--;) {
            uint32_t function = tl_hot_call_at(all, frame->first_call + call)->function;
            if (function == TL_NO_FUNCTION)
                continue;
            tl_buffer_add_string(json, json->size > sizeof size ? "," : "");
            tl_text_decimal(json, function);
        }
    }
    uint64_t offset = 0;
    self->failed |= all->failed || json->failed;
    if (self->failed)
        return 0;
    size = (uint32_t)(json->size - sizeof size);
    memcpy(json->data, &size, sizeof size);
    return tl_spill_add(&self->stacks, json->data, json->size, &offset) ? offset + 1 : 0;
}

static void take_sample(void *context, uint32_t track, const tl_record *record) {
    speedscope *self = context;
    const tl_export *job = self->job;
    uint64_t time_ns = tl_trace_since_start(job->trace, record->time_ns);
    (void)track;
    if (record->kind != TL_RECORD_SAMPLE ||
        TL_SAMPLE_COUNTER(record->extra) != job->hot->totals.counter || time_ns < job->from_ns ||
        time_ns >= job->to_ns)
        return;
    uint64_t *place = &TL_ITEMS(uint64_t, &self->places)[record->stack];
    if (*place || (*place = store_stack(self, record->stack)))
        tl_order_add(&self->order,
                     (tl_ordered){(uint32_t)record->value, 0, time_ns,
                                  tl_max(TL_SAMPLE_PERIOD(record->extra), 1), *place - 1});
}

static void take_samples(speedscope *self) {
    tl_trace *trace = self->job->trace;
    tl_span_job range =
        tl_scan_job(trace, &(tl_filter){.from_ns = self->job->from_ns, .to_ns = self->job->to_ns});
    tl_reader *reader = &self->reader;
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace->spans); i++) {
        const tl_span *span = &TL_ITEMS(tl_span, &trace->spans)[i];
        if (span->last_ns < range.from_ns || span->first_ns >= range.to_ns)
            continue;
        tl_reader_enter(reader, span);
        self->places.size = 0;
        if (!tl_buffer_extend(&self->places, (reader->site_count + 1) * sizeof(uint64_t)))
            return;
        for (tl_events_block block = {0}; tl_reader_next_events(reader, 0, &block);)
            (void)tl_reader_visit_records(reader, block.offset, block.outline, TL_KIND(SAMPLE),
                                          &(tl_visitor){.record = take_sample, .context = self});
    }
}

/* They must not lie partly in the spill's file and partly in its memory. */
static void copy_spilled(speedscope *self, const tl_spill *spill, uint64_t offset, size_t size) {
    void *room = size ? tl_buffer_extend(&self->out, size) : NULL;
    if (room && !tl_spill_read(spill, offset, room, size))
        self->error = -EIO;
    flush_if_full(self);
}

static void close_sampled(speedscope *self) {
    tl_spill *weights = &self->weights;
    if (!self->job->has_any)
        return;
    add(self, "],\n\"weights\":[");
    for (uint64_t offset = 0; offset < weights->written; offset += TL_EXPORT_FLUSH_SIZE)
        copy_spilled(self, weights, offset,
                     tl_min(TL_EXPORT_FLUSH_SIZE, weights->written - offset));
    copy_spilled(self, weights, weights->written, weights->tail.size);
    close_profile(self, 0, self->now);
    self->error = self->error ? self->error : weights->error;
    tl_spill_free(weights);
    *weights = tl_spill_make();
}

static bool add_sample(void *context, const tl_ordered *sample) {
    speedscope *self = context;
    if (!self->job->has_any || sample->row != self->row) {
        close_sampled(self);
        open_profile(self, sample->row, "sampled",
                     self->job->hot->totals.counter == TL_COUNTER_TIME ? "nanoseconds" : "none");
        add(self, ",\"samples\":[");
    }
    uint32_t size = 0;
    if (!tl_spill_read(&self->stacks, sample->what, &size, sizeof size))
        self->error = -EIO;
    add(self, self->item_count ? ",\n[" : "\n[");
    copy_spilled(self, &self->stacks, sample->what + sizeof size, size);
    add(self, "]");
    uint64_t offset;
    self->text.size = 0;
    tl_buffer_add_string(&self->text, self->item_count++ ? "," : "");
    tl_text_decimal(&self->text, sample->amount);
    self->now += sample->amount;
    return tl_spill_add(&self->weights, self->text.data, self->text.size, &offset) &&
           !self->error && !self->is_stopped;
}

/* A first pass settles the counter, and finds each function's hottest line. */
static void add_samples(speedscope *self) {
    tl_hot *hot = self->job->hot;
    tl_sample_filter filter = tl_export_samples(self->job);
    self->failed = !tl_hot_gather(hot, &filter, NULL);
    if (self->failed)
        return;
    take_samples(self);
    for (uint32_t function = 0; function < tl_hot_function_count(&hot->all) && !self->failed;
         function++) {
        tl_hot_shown shown = tl_hot_show(&hot->all, function);
        add_frame(self, shown.name, shown.file, shown.line);
    }
    start_profiles(self);
    self->error = self->stacks.error;
    tl_order_visit(&self->order, add_sample, self);
    close_sampled(self);
}

bool tl_export_speedscope(tl_export *job) {
    const tl_trace *trace = job->trace;
    speedscope self = {job,
                       .order = tl_order_make(),
                       .frames = tl_numbering_make(0),
                       .lanes = tl_map_make(&tl_heap),
                       .reader = tl_reader_make(job->trace),
                       .stacks = tl_spill_make(),
                       .weights = tl_spill_make()};
    self.out = self.text = self.open = self.places = tl_buffer_make(&tl_heap);
    tl_text name = tl_roster_count(&trace->processes)
                       ? tl_trace_name(trace, tl_roster_at(&trace->processes, 0))
                       : tl_text_of("");
    tl_text_format(&self.out,
                   "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
                   "\"exporter\":\"tickline@%d.%d.%d\",\"name\":",
                   TICKLINE_VERSION_MAJOR, TICKLINE_VERSION_MINOR, TICKLINE_VERSION_PATCH);
    tl_text_json(&self.out, name.size ? name : tl_text_of("trace"));
    add(&self, ",\"shared\":{\"frames\":[");
    (job->hot ? add_samples : add_zones)(&self);
    add(&self, "\n]}\n");
    tl_export_flush(job, &self.out);

    int error = self.error ? self.error : self.order.spill.error;
    bool ok = tl_reader_free(&self.reader) && !self.failed && error != -ENOMEM;
    ok = tl_numbering_free(&self.frames) && ok;
    tl_buffer *buffers[] = {&self.out, &self.text, &self.open, &self.places};
    for (size_t i = 0; i < TL_COUNT(buffers); i++) {
        ok = ok && !buffers[i]->failed;
        tl_buffer_free(buffers[i]);
    }
    tl_order_free(&self.order);
    tl_map_free(&self.lanes);
    tl_spill_free(&self.stacks);
    tl_spill_free(&self.weights);
    return tl_export_had_memory(job, ok) &&
           (!error ||
            tl_error_set(&job->error, "cannot sort in a temporary file (TMPDIR says where): %s",
                         strerror(-error)));
}
