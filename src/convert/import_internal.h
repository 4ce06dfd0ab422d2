/* The stages of an import. The writer needs each thread's events in order of time, and a file may
 * have them in any order, so everything passes through a sort:
 *
 *                                   ,-> begins and ends, by thread -> import_pairs.c --,
 *   import_read.c -> import_events.c -> flows and async events, by id -> import_ids.c -+-> by time
 *                    import_own.c   '-> all the rest ----------------------------------'      |
 *                                                              import_write.c, import_rows.c <'
 *
 * A *row* is a pid with a tid, or a pid alone for what belongs to the process. The first few
 * thousand are numbered, and their events are written together in order of time, as a recording's
 * are. Each further row is a group of its own in the last sort, and is forgotten once it is
 * written. Names are likewise numbered only so far. So nothing in memory grows with the file. */
#ifndef TL_CONVERT_IMPORT_INTERNAL_H
#define TL_CONVERT_IMPORT_INTERNAL_H

#include "convert/import.h"
#include "convert/import_item.h"
#include "convert/import_json.h"
#include "format/writer.h"

/* Any two times are then less than 2^62 apart, which merging and cutting need. */
#define TL_IMPORT_EARLIEST_NS INT64_C(-1000000000000000000)
#define TL_IMPORT_LATEST_NS INT64_C(3600000000000000000)

/* In place of a pid or a tid. They are not UTF-8, so no real one is the same. */
#define TL_ID_MISSING "\xff?"
#define TL_ID_OF_PROCESS "\xffP"

typedef struct {
    tl_text key;  /* those of nested objects are joined by dots */
    tl_text text; /* as it was written, but for a string's quotes and escapes */
    enum {
        TL_ARGUMENT_STRING,
        TL_ARGUMENT_INTEGER,
        TL_ARGUMENT_REAL,
        TL_ARGUMENT_JSON, /* an array, a word, or an integer of over 64 bits */
        TL_ARGUMENT_LIST  /* in our own export, for an array: each string after its size */
    } type;
    uint64_t bits; /* of an integer or a double */
} tl_import_argument;

/* An object of the file. Its texts last until the next, and are empty where it lacks the field. */
typedef struct {
    tl_text phase, name, category, pid, tid, id, scope, bind_id;
    enum {
        TL_TIME_MISSING,
        TL_TIME_GIVEN,
        TL_TIME_NO_NUMBER,
        TL_TIME_TOO_LARGE
    } has_time,
        has_duration;
    int64_t time_ns, duration_ns;
    bool is_id_local, is_for_process, binds_to_enclosing;
    uint8_t flow; /* TL_FLOW_IN and TL_FLOW_OUT */
    const tl_import_argument *arguments;
    size_t argument_count;
} tl_import_event;

typedef struct {
    bool has_events; /* more than metadata */
    bool has_zones;
    int64_t latest_ns; /* at which a zone starts */
} tl_import_row_use;

typedef struct tl_import_own tl_import_own;

typedef struct {
    tl_import_result *result;
    bool failed; /* out of memory */
    tl_import_table rows, sites, skips;
    tl_buffer row_uses; /* tl_import_row_use, by number; those with no number share the first */
    tl_sorter by_thread, by_id, by_time;
    uint64_t order;            /* counts items, as they come in the file */
    int64_t first_ns, last_ns; /* of all that have a time; the first is the greater until then */
    int64_t wall_ns;           /* what time 0 was, since 1970; or 0 */
    tl_buffer facts;           /* of the whole file: texts, each after its size */
    size_t fact_count;
    bool is_own;        /* the file is Tickline's export */
    tl_import_own *own; /* and this is there while it is read */
    /* Above 0, the file has shown zones before those around them more often than after. */
    int64_t inner_first;
    struct {
        uint32_t row;
        int64_t start_ns, end_ns;
    } last_zone;
    tl_buffer details, label; /* anyone's, for one item */
} tl_importer;

/* ---- import.c: what the stages share ---- */

/* These count what is left out. `what` is a literal, and a `name` follows it in quotes. */
void tl_import_skip_events(tl_importer *self, const char *what, tl_text name, uint64_t count);
void tl_import_skip_parts(tl_importer *self, const char *what, tl_text name, uint64_t count);
#define TL_NAMELESS ((tl_text){"", 0})

/* A row has a number only if its process's has. */
static inline tl_import_ref tl_import_row(tl_importer *self, tl_text pid, tl_text tid) {
    uint32_t number = tl_import_table_find(&self->rows, pid, tid, false);
    if (!number && tl_import_table_find(&self->rows, pid, tl_text_of(TL_ID_OF_PROCESS), true))
        number = tl_import_table_find(&self->rows, pid, tid, true);
    return (tl_import_ref){number, {pid, tid}};
}

static inline tl_import_ref tl_import_site(tl_importer *self, tl_text name, tl_text channel) {
    return (tl_import_ref){tl_import_table_find(&self->sites, name, channel, true),
                           {name, channel}};
}

static inline tl_pair tl_import_spell(const tl_import_table *table, const tl_import_ref *ref) {
    return ref->number ? tl_import_table_get(table, ref->number) : ref->pair;
}

/* Hands it to the last sort, whose group it is given here. */
void tl_import_submit(tl_importer *self, tl_import_item *item);

/* Whether a sort or memory has failed, so that going on is of no use. */
static inline bool tl_import_has_failed(const tl_importer *self) {
    return self->failed || self->by_thread.error || self->by_id.error || self->by_time.error;
}

/* ---- The stages ---- */

/* Returns how many objects had a phase. `*is_trace`: it is not just any JSON. */
uint64_t tl_import_read(tl_importer *importer, tl_json *json, bool *is_trace);
void tl_import_take(tl_importer *self, tl_import_event *event);
void tl_import_pair_zones(tl_importer *importer);
void tl_import_pair_ids(tl_importer *importer);
/* `shift_ns` makes an item's time the file's. */
void tl_import_write(tl_importer *importer, tl_writer *writer, int64_t shift_ns);

/* ---- import_events.c, for import_own.c ---- */

/* An item at the event's time and on its row, with no site. */
void tl_import_start_item(tl_importer *self, const tl_import_event *event, tl_import_item *item);
/* Null if it has none of that key. */
const tl_import_argument *tl_import_argument_of(const tl_import_event *event, const char *key);
/* Empty if it has none. */
tl_text tl_import_text_of(const tl_import_event *event, const char *key);
/* To `details`. */
void tl_import_add_argument(tl_importer *self, tl_text key, const tl_import_argument *argument);
/* Gives it the duration and the `details`. */
void tl_import_submit_zone(tl_importer *self, tl_import_item *item, uint64_t duration_ns);
/* Sets a record's kind and value. False if the argument is no number. */
bool tl_import_plot_value(const tl_import_argument *argument, tl_import_item *item);
/* import_read.c: sets the type and the bits, for a text that is this number, or else is NaN or an
 * infinity. */
void tl_import_read_number(tl_import_argument *argument, const tl_decimal *number);

/* ---- import_own.c ---- */

/* For the first event: whether Tickline wrote the file. */
void tl_import_own_start(tl_importer *self, const tl_import_event *first);
/* False if it is an event like any other tool's, though it may have been moved to another row. */
bool tl_import_own_take(tl_importer *self, tl_import_event *event);
void tl_import_own_finish(tl_importer *self);
/* import_own_records.c: instants, and an image. False if it is none that we know. */
bool tl_import_own_instant(tl_importer *self, const tl_import_event *event, tl_import_item *item);
bool tl_import_own_image(tl_importer *self, const tl_import_event *event, tl_import_item *item);

/* Of an argument; 0 if it is not there. A string may hold it, in decimal or after 0x or #. */
uint64_t tl_import_own_number(const tl_import_event *event, const char *key);

static inline bool tl_import_own_flag(const tl_import_event *event, const char *key) {
    return tl_text_equal(tl_import_text_of(event, key), tl_text_of("true"));
}

#endif
