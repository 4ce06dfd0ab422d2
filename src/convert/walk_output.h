/* What the parts of the walk share. An event is opened, given its arguments, and closed, which
 * hands it to the format if it starts in the range. Times here are on the file's clock. */
#ifndef TL_CONVERT_WALK_OUTPUT_H
#define TL_CONVERT_WALK_OUTPUT_H

#include "convert/walk.h"

typedef struct {
    const tl_export *job;
    tl_trace *trace;
    const tl_walk_format *format;
    uint64_t from_ns, to_ns;
    tl_drawn event; /* the open one */
    tl_buffer arguments;
    tl_buffer scratch; /* anyone's, until the next event is closed */
    uint64_t last_tid;
    bool failed; /* out of memory */
} tl_walk;

static inline bool tl_walk_keeps(const tl_walk *self, uint64_t start_ns) {
    return tl_filter_keeps_time(
        &(tl_filter){.from_ns = self->job->from_ns, .to_ns = self->job->to_ns}, self->trace,
        start_ns);
}

static inline bool tl_walk_is_stopped(const tl_walk *self) {
    return ferror(self->job->out);
}

tl_drawn_row tl_walk_row(const tl_walk *self, uint32_t thread);

/* These return the event, for the members that only some have. The name must last until it is
 * closed. */
tl_drawn *tl_walk_open(tl_walk *self, tl_shape shape, const char *category, tl_text name,
                       tl_drawn_row row, uint64_t time_ns);
tl_drawn *tl_walk_open_slice(tl_walk *self, const char *category, tl_text name, tl_drawn_row row,
                             uint64_t start_ns, uint64_t duration_ns);
tl_drawn *tl_walk_open_span(tl_walk *self, const char *category, tl_text name, tl_drawn_row row,
                            uint64_t start_ns, uint64_t end_ns);
void tl_walk_open_counter(tl_walk *self, const char *category, tl_text name, tl_drawn_row row,
                          uint64_t time_ns, const char *measure, tl_datum value);
void tl_walk_close(tl_walk *self);

void tl_walk_argument(tl_walk *self, const char *key, tl_datum value);
void tl_walk_text(tl_walk *self, const char *key, tl_text text);
void tl_walk_number(tl_walk *self, const char *key, uint64_t number);
void tl_walk_flag(tl_walk *self, const char *key, bool flag);
void tl_walk_hex(tl_walk *self, const char *key, uint64_t bits);
void tl_walk_color(tl_walk *self, uint64_t color);
/* For a site's `stack`, unless it is empty. */
void tl_walk_stack(tl_walk *self, tl_text stack);

/* The number or text of a plot value, a parameter or a zone's argument. */
tl_datum tl_walk_value(const tl_record *record);

#endif
