/* A zone becomes one "X" event, written when it ends. Its text and arguments come before that, so
 * they wait, already as JSON, with the thread's other open zones. */
#include "convert/chrome_export.h"

#include "base/text.h"
#include "format/reader.h"
#include "query/info.h"

#include <inttypes.h>
#include <math.h>

/* Past these, a zone's further arguments are written at once, as instant events. */
enum { ARGUMENTS_PER_ZONE = 256, BYTES_PER_ZONE = 8 << 20 };

typedef struct {
    tl_buffer members; /* each after a comma */
    tl_buffer text;    /* the zone's texts, a line each */
    tl_intern keys;
    uint32_t count;
    uint32_t color; /* 1 + the colour that it was given while it ran */
} waiting;

typedef struct {
    tl_trace *trace;
    tl_reader reader;
    FILE *file;
    tl_buffer out, scratch;
    tl_map waiting; /* by thread and depth */
    uint64_t events;
    bool failed;
} exporter;

static void add(exporter *self, const char *string) {
    tl_buffer_add_string(&self->out, string);
}

static void flush(exporter *self) {
    (void)fwrite(tl_buffer_text(&self->out).data, 1, self->out.size, self->file);
    self->out.size = 0;
}

/* Microseconds, exact to the nanosecond. */
static void add_time(exporter *self, const char *key, uint64_t ns) {
    add(self, key);
    tl_text_decimal(&self->out, ns / 1000);
    char fraction[] = {'.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
                       (char)('0' + ns % 10)};
    tl_buffer_add(&self->out, fraction, sizeof fraction);
}

static void open_event(exporter *self, const char *phase, tl_text name, uint32_t process,
                       uint32_t thread_id) {
    if (self->out.size > 1 << 16)
        flush(self);
    add(self, self->events++ ? ",\n{\"ph\":" : "\n{\"ph\":");
    add(self, phase);
    add(self, ",\"name\":");
    tl_text_json(&self->out, name);
    add(self, ",\"pid\":");
    tl_text_decimal(&self->out, tl_trace_process_id(self->trace, process));
    add(self, ",\"tid\":");
    tl_text_decimal(&self->out, thread_id);
}

/* `phase` is JSON, and may bring further members with it. The system's thread ids come round again
 * in a long run, so "tid" is the thread's number in the trace. */
static void open_at(exporter *self, const char *phase, tl_text name, uint32_t thread,
                    uint64_t time_ns) {
    const tl_member *member = tl_roster_find(&self->trace->threads, thread);
    open_event(self, phase, name, member ? member->process : 1, thread);
    add_time(self, ",\"ts\":", tl_trace_since_start(self->trace, time_ns));
}

static void add_roster(exporter *self, const tl_roster *roster, bool threads) {
    for (size_t i = 0; i < tl_roster_count(roster); i++) {
        const tl_member *member = tl_roster_at(roster, i);
        open_event(self, "\"M\"", tl_text_of(threads ? "thread_name" : "process_name"),
                   threads ? member->process : member->id, threads ? member->id : 0);
        add(self, ",\"args\":{\"name\":");
        tl_text_json(&self->out, tl_trace_name(self->trace, member));
        tl_text_format(&self->out, ",\"system_id\":%" PRIu32 "}}", member->system_id);
    }
}

static uint64_t zone_key(uint32_t thread, uint64_t depth) {
    return (uint64_t)thread << 32 | (uint32_t)tl_min(depth, TL_DEPTH_LIMIT);
}

static void free_waiting(exporter *self, waiting *zone) {
    self->failed |= zone->members.failed || zone->text.failed;
    tl_buffer_free(&zone->members);
    tl_buffer_free(&zone->text);
    tl_intern_free(&zone->keys);
    tl_release(&tl_heap, zone, sizeof *zone);
}

/* Viewers read times as doubles: speedscope adds "ts" and "dur", and Perfetto truncates each to
 * nanoseconds. Where either would make this zone overlap the next, it gives up a tenth of one. */
static void add_duration(exporter *self, const tl_zone *zone) {
    uint64_t start_ns = tl_trace_since_start(self->trace, zone->start_ns),
             end_ns = start_ns + zone->duration_ns;
    double start = (double)start_ns / 1000, end = (double)end_ns / 1000;
    bool shorten = zone->abutted && zone->duration_ns &&
                   (start + (double)zone->duration_ns / 1000 > end || end * 1000 < (double)end_ns);
    add_time(self, ",\"dur\":", zone->duration_ns - shorten);
    add(self, shorten ? "9" : "");
}

static void add_zone(exporter *self, const tl_zone *zone) {
    tl_site site = tl_site_decode(tl_reader_site(&self->reader, zone->site));
    open_at(self, "\"X\"", site.name, zone->thread, zone->start_ns);
    add_duration(self, zone);

    uint64_t key = zone_key(zone->thread, zone->depth);
    tl_map_entry *entry = self->waiting.count ? tl_map_find(&self->waiting, key) : NULL;
    waiting *extras = entry ? entry->pointer : NULL;
    tl_buffer *members = &self->scratch;
    members->size = 0;
    if (zone->fate != TL_ZONE_FINISHED)
        tl_buffer_add_string(members, zone->fate == TL_ZONE_UNFINISHED ? ",\"unfinished\":true"
                                                                       : ",\"end_lost\":true");
    if (site.color || (extras && extras->color))
        tl_text_format(members, ",\"color\":\"#%06" PRIx32 "\"",
                       extras && extras->color ? extras->color - 1 : site.color);
    if (extras) {
        if (extras->text.size) {
            tl_buffer_add_string(members, ",\"text\":");
            tl_text_json(members, tl_buffer_text(&extras->text));
        }
        tl_buffer_add(members, extras->members.data, extras->members.size);
        free_waiting(self, extras);
        tl_map_remove(&self->waiting, key);
    }
    if (members->size) {
        add(self, ",\"args\":{");
        tl_buffer_add(&self->out, members->data + 1, members->size - 1);
        add(self, "}");
    }
    add(self, "}");
}

static void add_zones(void *context, const tl_zone *zones, size_t count) {
    for (size_t i = 0; i < count; i++)
        add_zone(context, &zones[i]);
}

static double real_of(const tl_record *record) {
    double value;
    memcpy(&value, &record->value, sizeof value);
    return value;
}

static void add_value(tl_buffer *out, const tl_record *record) {
    if (record->kind == TL_RECORD_ZONE_INT)
        tl_text_format(out, "%" PRId64, (int64_t)record->value);
    else if (record->kind == TL_RECORD_ZONE_REAL || record->kind == TL_RECORD_PLOT)
        tl_text_json_real(out, real_of(record));
    else
        tl_text_json(out, record->text);
}

static void add_valued(exporter *self, const char *phase, tl_text name, uint32_t thread,
                       const tl_record *record) {
    open_at(self, phase, name, thread, record->time_ns);
    add(self, ",\"args\":{\"value\":");
    add_value(&self->out, record);
    add(self, "}}");
}

static waiting *waiting_for(exporter *self, uint32_t thread, uint64_t depth) {
    uint64_t key = zone_key(thread, depth);
    tl_map_entry *entry = tl_map_put(&self->waiting, key);
    if (entry && !entry->pointer) {
        waiting *zone = entry->pointer = tl_allocate_zeroed(&tl_heap, sizeof *zone);
        if (zone)
            *zone = (waiting){tl_buffer_make(&tl_heap), tl_buffer_make(&tl_heap),
                              tl_intern_make(&tl_heap), 0, 0};
        else
            tl_map_remove(&self->waiting, key);
        return zone;
    }
    return entry ? entry->pointer : NULL;
}

/* JSON readers keep one value of a key, so a key that is taken gets a number after it. */
static void add_unique_key(exporter *self, waiting *zone, tl_text key) {
    static const char *const ours[] = {"text", "color", "unfinished", "end_lost"};
    bool reserved = false;
    for (size_t i = 0; i < TL_COUNT(ours); i++)
        reserved |= tl_text_equal(key, tl_text_of(ours[i]));
    tl_buffer *json = &self->scratch;
    for (uint32_t before = tl_intern_count(&zone->keys), attempt = 1 + reserved;; attempt++) {
        json->size = 0;
        tl_text_json(json, key);
        if (attempt > 1 && !json->failed) {
            json->size--;
            tl_text_format(json, " (%" PRIu32 ")\"", attempt);
        }
        uint32_t id = tl_intern_add(&zone->keys, tl_buffer_text(json));
        self->failed |= id == TL_INTERN_FAILED || json->failed;
        if (id == before || self->failed)
            break;
    }
    tl_buffer_add_byte(&zone->members, ',');
    tl_buffer_add(&zone->members, json->data, json->size);
    tl_buffer_add_byte(&zone->members, ':');
}

static void attach(exporter *self, uint32_t thread, const tl_record *record, tl_text key) {
    waiting *zone = waiting_for(self, thread, record->extra);
    bool is_text = record->kind == TL_RECORD_ZONE_TEXT;
    if (!zone) {
        self->failed = true;
    } else if (record->kind == TL_RECORD_ZONE_COLOR) {
        zone->color = 1 + (uint32_t)(record->value & 0xffffff);
    } else if (zone->members.size + zone->text.size > BYTES_PER_ZONE ||
               (!is_text && ++zone->count > ARGUMENTS_PER_ZONE)) {
        add_valued(self, "\"i\",\"s\":\"t\",\"cat\":\"argument\"",
                   is_text ? tl_text_of("text") : key, thread, record);
    } else if (is_text) {
        tl_buffer_add(&zone->text, "\n", zone->text.size > 0);
        tl_buffer_add(&zone->text, record->text.data, record->text.size);
    } else {
        add_unique_key(self, zone, key);
        add_value(&zone->members, record);
    }
}

static void add_finding(exporter *self, uint32_t thread, const tl_record *record,
                        const tl_site *site) {
    tl_cause cause = tl_finding_cause((tl_record_kind)record->kind, (uint32_t)record->extra);
    open_at(self,
            record->kind == TL_RECORD_LOSS ? "\"i\",\"s\":\"t\",\"cat\":\"loss\""
                                           : "\"i\",\"s\":\"t\",\"cat\":\"problem\"",
            tl_text_of(cause.name), thread, record->time_ns);
    tl_text_format(&self->out,
                   ",\"args\":{\"count\":%" PRIu64 ",\"duration_ns\":%" PRIu64 ",\"line\":%" PRIu32
                   ",\"file\":",
                   record->value, record->duration_ns, site->line);
    tl_text_json(&self->out, site->file);
    add(self, "}}");
}

static void add_record(void *context, uint32_t thread, const tl_record *record) {
    exporter *self = context;
    tl_site site = tl_site_decode(tl_reader_site(&self->reader, record->site));
    switch (record->kind) {
    case TL_RECORD_FRAME:
        open_at(self, "\"i\",\"s\":\"p\",\"cat\":\"frame\"", tl_text_of("frame"), thread,
                record->time_ns);
        add(self, "}");
        break;
    case TL_RECORD_MESSAGE:
        open_at(self, "\"i\",\"s\":\"t\",\"cat\":\"message\"", record->text, thread,
                record->time_ns);
        add(self, "}");
        break;
    case TL_RECORD_PLOT: /* a counter can only be a number */
        add_valued(self, isfinite(real_of(record)) ? "\"C\"" : "\"i\",\"s\":\"t\",\"cat\":\"plot\"",
                   site.name, thread, record);
        break;
    case TL_RECORD_ZONE_TEXT:
    case TL_RECORD_ZONE_COLOR:
    case TL_RECORD_ZONE_INT:
    case TL_RECORD_ZONE_REAL:
    case TL_RECORD_ZONE_STRING:
        attach(self, thread, record, site.name);
        break;
    case TL_RECORD_STALL:
        open_at(self, "\"i\",\"s\":\"t\",\"cat\":\"stall\"", tl_text_of("waited for the recorder"),
                thread, record->time_ns);
        tl_text_format(&self->out, ",\"args\":{\"duration_ns\":%" PRIu64 "}}", record->duration_ns);
        break;
    case TL_RECORD_PROBLEM:
    case TL_RECORD_LOSS:
        add_finding(self, thread, record, &site);
        break;
    default:
        break;
    }
}

bool tl_chrome_export(tl_trace *trace, FILE *out) {
    exporter self = {trace,
                     tl_reader_make(trace),
                     out,
                     tl_buffer_make(&tl_heap),
                     tl_buffer_make(&tl_heap),
                     tl_map_make(&tl_heap),
                     0,
                     false};
    add(&self, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    add_roster(&self, &trace->processes, false);
    add_roster(&self, &trace->threads, true);
    tl_visitor visitor = {.zones = add_zones, .record = add_record, .context = &self};
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace->spans) && !ferror(out); i++) {
        tl_reader_enter(&self.reader, &TL_ITEMS(tl_span, &trace->spans)[i]);
        tl_reader_visit_events(&self.reader, &visitor, 0, UINT64_MAX);
    }
    add(&self, "\n]}\n");
    flush(&self);

    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self.waiting, entry));)
        free_waiting(&self, entry->pointer);
    bool ok =
        tl_reader_free(&self.reader) && !self.failed && !self.out.failed && !self.scratch.failed;
    tl_map_free(&self.waiting);
    tl_buffer_free(&self.out);
    tl_buffer_free(&self.scratch);
    return ok;
}
