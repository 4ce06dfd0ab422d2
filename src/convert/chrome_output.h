/* The text of Trace Event JSON, for the parts of the export. An event is opened with its common
 * members, given any others, and closed. A `phase` is JSON, and may bring more members with it. */
#ifndef TL_CONVERT_CHROME_OUTPUT_H
#define TL_CONVERT_CHROME_OUTPUT_H

#include "format/symbols.h"

#include <stdio.h>

#define TL_CHROME_ON_THREAD(category) "\"i\",\"s\":\"t\",\"cat\":\"" category "\""
#define TL_CHROME_ON_PROCESS(category) "\"i\",\"s\":\"p\",\"cat\":\"" category "\""

typedef struct {
    tl_trace *trace;
    FILE *file;
    tl_buffer out;     /* not yet in the file */
    tl_buffer scratch; /* anyone's, until the next event */
    uint64_t events;
    uint64_t last_id;  /* of spans and images */
    uint64_t last_tid; /* rows that are no thread's follow the last thread's */
    tl_symbols symbols;
    tl_map pids; /* by process, for those that do not go by their own */
    bool has_arguments;
    bool failed; /* out of memory */
} tl_chrome;

/* Where an event goes. The system's thread ids come round again in a long run, so `tid` is a
 * thread's number in the trace. */
typedef struct {
    uint32_t process; /* its id in the file */
    uint64_t tid;
} tl_chrome_row;

tl_chrome tl_chrome_start(tl_trace *trace, FILE *file);
/* False if memory ever ran out. */
bool tl_chrome_finish(tl_chrome *self);

tl_chrome_row tl_chrome_row_of(const tl_chrome *self, uint32_t thread);

void tl_chrome_open(tl_chrome *self, const char *phase, tl_text name, tl_chrome_row row,
                    uint64_t time_ns);
void tl_chrome_open_metadata(tl_chrome *self, const char *name, tl_chrome_row row);
/* An "X" event. `abutted`: another on its row may start in the nanosecond that it ends. */
void tl_chrome_open_slice(tl_chrome *self, tl_text name, tl_chrome_row row, uint64_t start_ns,
                          uint64_t duration_ns, bool abutted);
/* The "b" or "e" of a span that need not nest with anything. */
void tl_chrome_open_span(tl_chrome *self, bool begins, const char *category, uint64_t id,
                         tl_text name, tl_chrome_row row, uint64_t time_ns);
void tl_chrome_close(tl_chrome *self);

/* Starts a member of the open event's "args", which come last. Returns where its value goes. */
tl_buffer *tl_chrome_argument(tl_chrome *self, const char *key);
/* The same for members that are JSON already, each after a comma. */
void tl_chrome_arguments(tl_chrome *self, tl_text members);

void tl_chrome_text(tl_chrome *self, const char *key, tl_text text);
void tl_chrome_number(tl_chrome *self, const char *key, uint64_t number);
void tl_chrome_flag(tl_chrome *self, const char *key, bool flag);
/* As a string, since ids, masks and addresses do not survive being read as doubles. */
void tl_chrome_hex(tl_chrome *self, const char *key, uint64_t bits);
void tl_chrome_color(tl_chrome *self, uint64_t color);
/* For a site's `stack`, unless it is empty. */
void tl_chrome_stack(tl_chrome *self, tl_text stack);

/* The number or text of a plot value or a zone's argument. */
void tl_chrome_value(tl_buffer *out, const tl_record *record);

#endif
