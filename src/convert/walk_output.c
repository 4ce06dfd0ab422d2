#include "convert/walk_output.h"

#include <inttypes.h>

tl_drawn_row tl_walk_row(const tl_walk *self, uint32_t thread) {
    uint32_t process = tl_trace_process_of(self->trace, thread);
    return (tl_drawn_row){process ? process : 1,
                          tl_process_of_no_thread(thread) ? TL_NO_THREAD : thread};
}

tl_drawn *tl_walk_open(tl_walk *self, tl_shape shape, const char *category, tl_text name,
                       tl_drawn_row row, uint64_t time_ns) {
    uint64_t since_ns = tl_trace_since_start(self->trace, time_ns);
    self->event =
        (tl_drawn){shape, name, tl_text_of(category), row, since_ns, since_ns, .end_row = row};
    self->arguments.size = 0;
    return &self->event;
}

tl_drawn *tl_walk_open_slice(tl_walk *self, const char *category, tl_text name, tl_drawn_row row,
                             uint64_t start_ns, uint64_t duration_ns) {
    tl_drawn *event = tl_walk_open(self, TL_SHAPE_SLICE, category, name, row, start_ns);
    event->end_ns += duration_ns;
    event->abutted = true;
    return event;
}

tl_drawn *tl_walk_open_span(tl_walk *self, const char *category, tl_text name, tl_drawn_row row,
                            uint64_t start_ns, uint64_t end_ns) {
    tl_drawn *event = tl_walk_open(self, TL_SHAPE_SPAN, category, name, row, start_ns);
    event->end_ns = tl_trace_since_start(self->trace, end_ns);
    return event;
}

void tl_walk_open_counter(tl_walk *self, const char *category, tl_text name, tl_drawn_row row,
                          uint64_t time_ns, const char *measure, tl_datum value) {
    tl_drawn *event = tl_walk_open(self, TL_SHAPE_COUNTER, category, name, row, time_ns);
    event->measure = measure;
    event->value = value;
}

void tl_walk_close(tl_walk *self) {
    self->event.arguments = tl_buffer_text(&self->arguments);
    if (self->event.start_ns >= self->job->from_ns && self->event.start_ns < self->job->to_ns)
        self->format->draw(self->format->context, &self->event);
}

void tl_walk_argument(tl_walk *self, const char *key, tl_datum value) {
    if (self->format->argument)
        self->format->argument(self->format->context, &self->arguments, tl_text_of(key), value);
}

void tl_walk_text(tl_walk *self, const char *key, tl_text text) {
    tl_walk_argument(self, key, (tl_datum){TL_DATUM_TEXT, .text = text});
}

void tl_walk_number(tl_walk *self, const char *key, uint64_t number) {
    tl_walk_argument(self, key, (tl_datum){TL_DATUM_COUNT, .bits = number});
}

void tl_walk_flag(tl_walk *self, const char *key, bool flag) {
    tl_walk_argument(self, key, (tl_datum){TL_DATUM_FLAG, .bits = flag});
}

void tl_walk_hex(tl_walk *self, const char *key, uint64_t bits) {
    tl_walk_argument(self, key, (tl_datum){TL_DATUM_BITS, .bits = bits});
}

void tl_walk_color(tl_walk *self, uint64_t color) {
    char text[sizeof "#rrggbb"];
    (void)snprintf(text, sizeof text, "#%06" PRIx64, color & 0xffffff);
    tl_walk_text(self, "color", tl_text_of(text));
}

void tl_walk_stack(tl_walk *self, tl_text stack) {
    self->event.stack = stack;
    if (stack.size)
        tl_walk_argument(self, "stack", (tl_datum){TL_DATUM_STACK, .text = stack});
}

tl_datum tl_walk_value(const tl_record *record) {
    tl_datum value = {TL_DATUM_INTEGER, record->value, record->text};
    if (record->kind == TL_RECORD_PLOT || record->kind == TL_RECORD_ZONE_REAL)
        value.type = TL_DATUM_REAL;
    else if (record->kind == TL_RECORD_PLOT_UINT)
        value.type = TL_DATUM_UNSIGNED;
    else if (record->kind == TL_RECORD_ZONE_TEXT || record->kind == TL_RECORD_ZONE_STRING)
        value.type = TL_DATUM_TEXT;
    return value;
}
