/* Trace Event JSON. */
#include "base/text.h"
#include "convert/walk.h"
#include "query/calls.h"

#include <inttypes.h>

typedef struct {
    tl_export *job;
    tl_buffer out;            /* not yet in the file */
    tl_buffer label, members; /* of the metadata being written */
    uint64_t events;
    uint64_t last_id; /* of spans and images */
    tl_symbols symbols;
    tl_map pids; /* by process, for those that do not go by their own */
    bool failed; /* out of memory */
} chrome;

static void add(chrome *self, const char *string) {
    tl_buffer_add_string(&self->out, string);
}

/* ---- Arguments ---- */

static void add_texts(tl_buffer *out, tl_text texts) {
    const char *separator = "";
    tl_buffer_add_byte(out, '[');
    for (tl_input input = tl_input_of(texts); tl_input_more(&input); separator = ",") {
        tl_buffer_add_string(out, separator);
        tl_text_json(out, tl_input_text(&input));
    }
    tl_buffer_add_byte(out, ']');
}

/* A member of "args", after a comma. */
static void add_argument(void *context, tl_buffer *out, tl_text key, tl_datum value) {
    chrome *self = context;
    double real;
    memcpy(&real, &value.bits, sizeof real);
    tl_buffer_add_byte(out, ',');
    tl_text_json(out, key);
    tl_buffer_add_byte(out, ':');
    switch (value.type) {
    case TL_DATUM_INTEGER:
        tl_text_format(out, "%" PRId64, (int64_t)value.bits);
        break;
    case TL_DATUM_COUNT:
        tl_text_decimal(out, value.bits);
        break;
    case TL_DATUM_UNSIGNED: /* Perfetto wraps a larger number, but reads its digits in a string */
        tl_text_format(out, value.bits > INT64_MAX ? "\"%" PRIu64 "\"" : "%" PRIu64, value.bits);
        break;
    case TL_DATUM_REAL:
        tl_text_json_real(out, real);
        break;
    case TL_DATUM_FLAG:
        tl_buffer_add_string(out, value.bits ? "true" : "false");
        break;
    case TL_DATUM_BITS: /* they would not survive being read as a double */
        tl_text_format(out, "\"0x%" PRIx64 "\"", value.bits);
        break;
    case TL_DATUM_TEXT:
        tl_text_json(out, value.text);
        break;
    case TL_DATUM_TEXTS:
        add_texts(out, value.text);
        break;
    case TL_DATUM_STACK:
        tl_calls_json_lines(out, &self->symbols, value.text);
        break;
    }
}

static void add_text(chrome *self, const char *key, tl_text text) {
    add_argument(self, &self->members, tl_text_of(key), (tl_datum){TL_DATUM_TEXT, .text = text});
}

static void add_number(chrome *self, const char *key, uint64_t number) {
    add_argument(self, &self->members, tl_text_of(key), (tl_datum){TL_DATUM_COUNT, .bits = number});
}

static void add_base64(tl_buffer *out, tl_text bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    tl_buffer_add_byte(out, '"');
    for (size_t at = 0; at < bytes.size; at += 3) {
        uint8_t three[3] = {0};
        size_t count = tl_min(3, bytes.size - at);
        memcpy(three, bytes.data + at, count);
        uint32_t bits = (uint32_t)three[0] << 16 | (uint32_t)three[1] << 8 | three[2];
        char four[] = "====";
        for (size_t i = 0; i <= count; i++)
            four[i] = digits[bits >> (18 - 6 * i) & 63];
        tl_buffer_add(out, four, 4);
    }
    tl_buffer_add_byte(out, '"');
}

/* ---- Events ---- */

/* Microseconds, exact to the nanosecond. */
static void add_time(chrome *self, const char *key, uint64_t ns) {
    add(self, key);
    tl_text_decimal(&self->out, ns / 1000);
    char fraction[] = {'.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
                       (char)('0' + ns % 10)};
    tl_buffer_add(&self->out, fraction, sizeof fraction);
}

static void add_category(chrome *self, tl_text category) {
    if (!category.size)
        return;
    add(self, ",\"cat\":");
    tl_text_json(&self->out, category);
}

/* `phase` is JSON, and may bring more members with it. */
static void open_event(chrome *self, const char *phase) {
    if (self->out.size > TL_EXPORT_FLUSH_SIZE)
        tl_export_flush(self->job, &self->out);
    add(self, self->events++ ? ",\n{\"ph\":" : "\n{\"ph\":");
    add(self, phase);
}

static void add_place(chrome *self, tl_text name, tl_drawn_row row) {
    add(self, ",\"name\":");
    tl_text_json(&self->out, name);
    add(self, ",\"pid\":");
    const tl_map_entry *pid = tl_map_find(&self->pids, row.process);
    tl_text_decimal(&self->out,
                    pid ? pid->number : tl_trace_process_id(self->job->trace, row.process));
    add(self, ",\"tid\":");
    tl_text_decimal(&self->out, row.tid);
}

static void add_start(chrome *self, const tl_drawn *event) {
    add_place(self, event->name, event->row);
    add_time(self, ",\"ts\":", event->start_ns);
}

static void close_event(chrome *self, tl_text members) {
    if (members.size) {
        add(self, ",\"args\":{");
        tl_buffer_add(&self->out, members.data + 1, members.size - 1);
    }
    add(self, members.size ? "}}" : "}");
}

static void close_with_members(chrome *self) {
    close_event(self, tl_buffer_text(&self->members));
    self->members.size = 0;
}

/* Viewers read times as doubles: speedscope adds "ts" and "dur", and Perfetto truncates each to
 * nanoseconds. Where either would make this slice overlap the next, it gives up a tenth of one. */
static void draw_slice(chrome *self, const tl_drawn *event) {
    uint64_t duration_ns = event->end_ns - event->start_ns;
    double start = (double)event->start_ns / 1000, end = (double)event->end_ns / 1000;
    bool shorten = event->abutted && duration_ns &&
                   (start + (double)duration_ns / 1000 > end || end * 1000 < (double)event->end_ns);
    open_event(self, "\"X\"");
    add_start(self, event);
    add_time(self, ",\"dur\":", duration_ns - shorten);
    add(self, shorten ? "9" : "");
    add_category(self, event->category);
    close_event(self, event->arguments);
}

/* With a plain "id", Perfetto would show the span outside its process. */
static void draw_span(chrome *self, const tl_drawn *event) {
    self->last_id++;
    for (int ends = 0; ends < 2; ends++) {
        open_event(self, ends ? "\"e\"" : "\"b\"");
        add_place(self, event->name, ends ? event->end_row : event->row);
        add_time(self, ",\"ts\":", ends ? event->end_ns : event->start_ns);
        add_category(self, event->category);
        tl_text_format(&self->out, ",\"id2\":{\"local\":\"0x%" PRIx64 "\"}", self->last_id);
        close_event(self, ends ? tl_text_of("") : event->arguments);
    }
}

static void open_moment(chrome *self, const char *phase, const tl_drawn *event) {
    open_event(self, phase);
    add_category(self, event->category);
    add_start(self, event);
}

/* A plain "id" holds across processes. */
static void draw_instant(chrome *self, const tl_drawn *event) {
    static const char *const phases[] = {[TL_ARROW_START] = "\"s\"",
                                         [TL_ARROW_STEP] = "\"t\"",
                                         [TL_ARROW_END] = "\"f\",\"bp\":\"e\""};
    open_moment(self, event->shape == TL_SHAPE_INSTANT ? "\"i\",\"s\":\"t\"" : "\"i\",\"s\":\"p\"",
                event);
    close_event(self, event->arguments);
    if (!event->arrow)
        return;
    open_event(self, phases[event->arrow]);
    add_start(self, event);
    tl_text_format(&self->out, ",\"cat\":\"flow\",\"id\":\"0x%" PRIx64 "\"}", event->flow);
}

/* In the form of Chrome's own screenshots. */
static void draw_image(chrome *self, const tl_drawn *event) {
    open_moment(self, "\"O\",\"cat\":\"disabled-by-default-devtools.screenshot\"", event);
    tl_text_format(&self->out, ",\"id\":\"0x%" PRIx64 "\"", ++self->last_id);
    tl_buffer_add(&self->members, event->arguments.data, event->arguments.size);
    tl_buffer_add_string(&self->members, ",\"snapshot\":");
    add_base64(&self->members, event->value.text);
    close_with_members(self);
}

static void draw(void *context, const tl_drawn *event) {
    chrome *self = context;
    switch (event->shape) {
    case TL_SHAPE_ZONE:
    case TL_SHAPE_SLICE:
        draw_slice(self, event);
        break;
    case TL_SHAPE_SPAN:
        draw_span(self, event);
        break;
    case TL_SHAPE_INSTANT:
    case TL_SHAPE_PROCESS_INSTANT:
        draw_instant(self, event);
        break;
    case TL_SHAPE_COUNTER:
        open_moment(self, "\"C\"", event);
        add_argument(self, &self->members, tl_text_of(event->measure), event->value);
        close_with_members(self);
        break;
    case TL_SHAPE_IMAGE:
        draw_image(self, event);
        break;
    }
}

/* ---- Rows ---- */

static void open_metadata(chrome *self, const char *name, tl_drawn_row row) {
    open_event(self, "\"M\"");
    add_place(self, tl_text_of(name), row);
}

static void name_process(void *context, const tl_member *process, uint64_t pid) {
    chrome *self = context;
    tl_map_entry *own = pid != process->system_id ? tl_map_put(&self->pids, process->id) : NULL;
    if (own)
        own->number = pid;
    self->failed |= pid != process->system_id && !own;
    open_metadata(self, "process_name", (tl_drawn_row){process->id, TL_NO_THREAD});
    add_text(self, "name", tl_trace_name(self->job->trace, process));
    add_number(self, "system_id", process->system_id);
    close_with_members(self);
}

static void describe_track(chrome *self, const tl_member *thread) {
    static const char *const kinds[] = {
        [TL_TRACK_FIBER] = "fiber", [TL_TRACK_CUSTOM] = "custom", [TL_TRACK_DRAIN] = "drain"};
    tl_text group = tl_intern_get(&self->job->trace->names, thread->group);
    if (group.size)
        add_text(self, "group", group);
    if (thread->kind != TL_TRACK_THREAD && thread->kind < TL_COUNT(kinds))
        add_text(self, "kind", tl_text_of(kinds[thread->kind]));
}

static void name_row(void *context, const tl_row_label *label) {
    chrome *self = context;
    self->label.size = 0;
    tl_buffer_add(&self->label, label->name.data, label->name.size);
    if (label->ordinal > 1)
        tl_text_format(&self->label, " (%zu)", label->ordinal);
    open_metadata(self, "thread_name", label->row);
    add_text(self, "name", tl_buffer_text(&self->label));
    if (label->kind == TL_ROW_GPU) {
        add_text(self, "kind", tl_text_of("gpu"));
        add_text(self, "api", tl_text_of(label->api));
    } else {
        add_number(self, "system_id", label->member->system_id);
    }
    if (label->kind == TL_ROW_TRACK)
        describe_track(self, label->member);
    if (label->kind == TL_ROW_STATE) {
        add_text(self, "kind", tl_text_of("state"));
        add_number(self, "thread_tid", label->member->id);
    }
    close_with_members(self);
    if (label->rank) {
        open_metadata(self, "thread_sort_index", label->row);
        add_number(self, "sort_index", label->rank);
        close_with_members(self);
    }
}

bool tl_export_chrome(tl_export *job) {
    chrome self = {job, .pids = tl_map_make(&tl_heap)};
    self.out = self.label = self.members = tl_buffer_make(&tl_heap);
    add(&self, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    bool ok = tl_walk_trace(
        job, &(tl_walk_format){name_process, name_row, add_argument, draw, &self, &self.symbols});
    add(&self, "\n]}\n");
    tl_export_flush(job, &self.out);
    ok = ok && !self.failed && !self.out.failed && !self.label.failed && !self.members.failed;
    tl_buffer_free(&self.out);
    tl_buffer_free(&self.label);
    tl_buffer_free(&self.members);
    tl_map_free(&self.pids);
    return tl_export_had_memory(job, ok);
}
