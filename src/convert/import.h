/* Chrome's Trace Event JSON to a trace, in bounded memory. docs/import.md says what becomes of each
 * kind of event, and import_internal.h how. */
#ifndef TL_CONVERT_IMPORT_H
#define TL_CONVERT_IMPORT_H

#include "base/buffer.h"
#include "base/error.h"

enum {
    /* Input past these is refused. */
    TL_IMPORT_NESTING_LIMIT = 256,
    TL_IMPORT_STRING_LIMIT = 64 << 20,
    /* Past these, it is cut or left out, and counted. */
    TL_IMPORT_TEXT_LIMIT = 1 << 20,      /* a name, or an argument's value */
    TL_IMPORT_ARGUMENTS_LIMIT = 2 << 20, /* bytes on one event */
    TL_IMPORT_ARGUMENT_COUNT_LIMIT = 4096,
};

/* Events that were read. Symbol, name in reports. */
#define TL_IMPORT_COUNTS(X)                                                                        \
    X(ZONES, "zones") /* finished ones */                                                          \
    X(OVERLAPPING, "overlapping_zones")                                                            \
    X(UNMATCHED_BEGINS, "unmatched_begins")                                                        \
    X(UNMATCHED_ENDS, "unmatched_ends")                                                            \
    X(INSTANTS, "instants")                                                                        \
    X(COUNTER_EVENTS, "counter_events")                                                            \
    X(FLOW_EVENTS, "flow_events")                                                                  \
    X(ASYNC_EVENTS, "async_events")                                                                \
    X(METADATA_EVENTS, "metadata_events")
#define TL_AS_IMPORT_COUNT(symbol, name) TL_IMPORTED_##symbol,
typedef enum { TL_IMPORT_COUNTS(TL_AS_IMPORT_COUNT) TL_IMPORTED_KINDS } tl_imported;

/* Something that is not in the trace. */
typedef struct {
    char what[128]; /* such as `events of phase "P"` */
    uint64_t count;
    bool is_event; /* otherwise it is only a part of one, or of the file's other members */
} tl_import_skip;

enum { TL_IMPORT_SKIPS = 96 }; /* the last that fits stands for all further ones */

typedef struct {
    uint64_t counts[TL_IMPORTED_KINDS];
    tl_import_skip skips[TL_IMPORT_SKIPS]; /* in the order first met */
    size_t skip_count;
    uint64_t duration_ns, bytes;
    bool is_cut;  /* the input ends inside an event, and so the trace is not complete */
    tl_error cut; /* where */
} tl_import_result;

/* All zeros are the usual ones. Tests lower them. */
typedef struct {
    size_t window_size, run_size, most_rows;
} tl_import_sizes;

/* Writes the trace to an empty file. `input` is a path, or "-" for standard input. `output` only
 * names the file in an error. */
bool tl_import(const char *input, int descriptor, const char *output, tl_import_sizes sizes,
               tl_import_result *result, tl_error *error);

/* Whether it is "-", or a regular file that starts as JSON or gzip does. */
bool tl_import_recognises(const char *path);

static inline const char *tl_import_name_of(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

#endif
