#include "convert/chrome_output.h"

#include "base/text.h"
#include "query/calls.h"

#include <inttypes.h>

static void add(tl_chrome *self, const char *string) {
    tl_buffer_add_string(&self->out, string);
}

static void flush(tl_chrome *self) {
    (void)fwrite(tl_buffer_text(&self->out).data, 1, self->out.size, self->file);
    self->out.size = 0;
}

/* Viewers would take two processes of one pid for one, so the later gets a number that no system
 * gives out. */
static void tell_pids_apart(tl_chrome *self) {
    const tl_roster *processes = &self->trace->processes;
    tl_map taken = tl_map_make(&tl_heap);
    uint64_t spare = 10000000;
    for (size_t i = 0; i < tl_roster_count(processes); i++)
        self->failed |= !tl_map_put(&taken, tl_roster_at(processes, i)->system_id);
    for (size_t i = 0; i < tl_roster_count(processes) && !self->failed; i++) {
        const tl_member *process = tl_roster_at(processes, i);
        if (!tl_map_find(&taken, process->system_id)->number++)
            continue;
        while (tl_map_find(&taken, ++spare)) {
        }
        tl_map_entry *own = tl_map_put(&self->pids, process->id);
        if (own)
            own->number = spare;
        self->failed |= !own;
    }
    tl_map_free(&taken);
}

tl_chrome tl_chrome_start(tl_trace *trace, FILE *file) {
    tl_chrome self = {trace, file, tl_buffer_make(&tl_heap), .scratch = tl_buffer_make(&tl_heap),
                      .pids = tl_map_make(&tl_heap)};
    tell_pids_apart(&self);
    for (size_t i = 0; i < tl_roster_count(&trace->threads); i++)
        self.last_tid = tl_max(self.last_tid, tl_roster_at(&trace->threads, i)->id);
    tl_symbols_start(&self.symbols);
    self.failed |= !tl_symbols_load(&self.symbols, trace);
    add(&self, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    return self;
}

bool tl_chrome_finish(tl_chrome *self) {
    add(self, "\n]}\n");
    flush(self);
    bool ok = !self->failed && !self->out.failed && !self->scratch.failed;
    tl_buffer_free(&self->out);
    tl_buffer_free(&self->scratch);
    tl_map_free(&self->pids);
    tl_symbols_free(&self->symbols);
    return ok;
}

tl_chrome_row tl_chrome_row_of(const tl_chrome *self, uint32_t thread) {
    uint32_t process = tl_trace_process_of(self->trace, thread);
    return (tl_chrome_row){process ? process : 1,
                           tl_process_of_no_thread(thread) ? TL_NO_THREAD : thread};
}

/* Microseconds, exact to the nanosecond. */
static void add_time(tl_chrome *self, const char *key, uint64_t ns) {
    add(self, key);
    tl_text_decimal(&self->out, ns / 1000);
    char fraction[] = {'.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
                       (char)('0' + ns % 10)};
    tl_buffer_add(&self->out, fraction, sizeof fraction);
}

static void open_event(tl_chrome *self, const char *phase, tl_text name, tl_chrome_row row) {
    if (self->out.size > 1 << 16)
        flush(self);
    add(self, self->events++ ? ",\n{\"ph\":" : "\n{\"ph\":");
    add(self, phase);
    add(self, ",\"name\":");
    tl_text_json(&self->out, name);
    add(self, ",\"pid\":");
    const tl_map_entry *pid = tl_map_find(&self->pids, row.process);
    tl_text_decimal(&self->out, pid ? pid->number : tl_trace_process_id(self->trace, row.process));
    add(self, ",\"tid\":");
    tl_text_decimal(&self->out, row.tid);
}

void tl_chrome_open(tl_chrome *self, const char *phase, tl_text name, tl_chrome_row row,
                    uint64_t time_ns) {
    open_event(self, phase, name, row);
    add_time(self, ",\"ts\":", tl_trace_since_start(self->trace, time_ns));
}

void tl_chrome_open_metadata(tl_chrome *self, const char *name, tl_chrome_row row) {
    open_event(self, "\"M\"", tl_text_of(name), row);
}

/* Viewers read times as doubles: speedscope adds "ts" and "dur", and Perfetto truncates each to
 * nanoseconds. Where either would make this slice overlap the next, it gives up a tenth of one. */
void tl_chrome_open_slice(tl_chrome *self, tl_text name, tl_chrome_row row, uint64_t start_ns,
                          uint64_t duration_ns, bool abutted) {
    tl_chrome_open(self, "\"X\"", name, row, start_ns);
    start_ns = tl_trace_since_start(self->trace, start_ns);
    uint64_t end_ns = start_ns + duration_ns;
    double start = (double)start_ns / 1000, end = (double)end_ns / 1000;
    bool shorten = abutted && duration_ns &&
                   (start + (double)duration_ns / 1000 > end || end * 1000 < (double)end_ns);
    add_time(self, ",\"dur\":", duration_ns - shorten);
    add(self, shorten ? "9" : "");
}

/* With a plain "id", Perfetto would show the span outside its process. */
void tl_chrome_open_span(tl_chrome *self, bool begins, const char *category, uint64_t id,
                         tl_text name, tl_chrome_row row, uint64_t time_ns) {
    tl_chrome_open(self, begins ? "\"b\"" : "\"e\"", name, row, time_ns);
    tl_text_format(&self->out, ",\"cat\":\"%s\",\"id2\":{\"local\":\"0x%" PRIx64 "\"}", category,
                   id);
}

void tl_chrome_close(tl_chrome *self) {
    add(self, self->has_arguments ? "}}" : "}");
    self->has_arguments = false;
}

static void next_argument(tl_chrome *self) {
    add(self, self->has_arguments ? "," : ",\"args\":{");
    self->has_arguments = true;
}

tl_buffer *tl_chrome_argument(tl_chrome *self, const char *key) {
    next_argument(self);
    tl_text_json(&self->out, tl_text_of(key));
    add(self, ":");
    return &self->out;
}

void tl_chrome_arguments(tl_chrome *self, tl_text members) {
    if (!members.size)
        return;
    next_argument(self);
    tl_buffer_add(&self->out, members.data + 1, members.size - 1);
}

void tl_chrome_text(tl_chrome *self, const char *key, tl_text text) {
    tl_text_json(tl_chrome_argument(self, key), text);
}

void tl_chrome_number(tl_chrome *self, const char *key, uint64_t number) {
    tl_text_decimal(tl_chrome_argument(self, key), number);
}

void tl_chrome_flag(tl_chrome *self, const char *key, bool flag) {
    tl_buffer_add_string(tl_chrome_argument(self, key), flag ? "true" : "false");
}

void tl_chrome_hex(tl_chrome *self, const char *key, uint64_t bits) {
    tl_text_format(tl_chrome_argument(self, key), "\"0x%" PRIx64 "\"", bits);
}

void tl_chrome_color(tl_chrome *self, uint64_t color) {
    tl_text_format(tl_chrome_argument(self, "color"), "\"#%06" PRIx64 "\"", color & 0xffffff);
}

void tl_chrome_stack(tl_chrome *self, tl_text stack) {
    if (stack.size)
        tl_calls_json_lines(tl_chrome_argument(self, "stack"), &self->symbols, stack);
}

void tl_chrome_value(tl_buffer *out, const tl_record *record) {
    double real;
    memcpy(&real, &record->value, sizeof real);
    switch (record->kind) {
    case TL_RECORD_PLOT:
    case TL_RECORD_ZONE_REAL:
        tl_text_json_real(out, real);
        break;
    case TL_RECORD_PLOT_UINT: /* Perfetto wraps a larger number, but reads its digits in a string */
        tl_text_format(out, record->value > INT64_MAX ? "\"%" PRIu64 "\"" : "%" PRIu64,
                       record->value);
        break;
    case TL_RECORD_ZONE_TEXT:
    case TL_RECORD_ZONE_STRING:
        tl_text_json(out, record->text);
        break;
    default:
        tl_text_format(out, "%" PRId64, (int64_t)record->value);
    }
}
