/* Within src/query/sql*: where a virtual table's rows come from.
 *
 *   SQLite -> sql_module.c -> sql_scan.c -+-> sql_zones.c: decodes a block when it is asked to
 *                                         +-> sql_feed.c: runs an analysis on another thread
 *                                         '-> sql_index.c: a copy of either, for a join
 *
 * Limits only save work. SQLite checks every row again, so a source may give too many. */
#ifndef TL_QUERY_SQL_SOURCE_H
#define TL_QUERY_SQL_SOURCE_H

#include "query/sql.h"

/* Ubuntu 22.04 has 3.37, which passes the members of an IN one at a time, each as an equality. */
#if SQLITE_VERSION_NUMBER < 3038000
#define sqlite3_vtab_in(info, place, handles) 0
#define sqlite3_vtab_in_first(list, member) ((void)(list), *(member) = NULL, SQLITE_ERROR)
#define sqlite3_vtab_in_next sqlite3_vtab_in_first
#endif

/* ---- Limits (sql_limits.c) ---- */

typedef struct {
    int64_t least, most;
} tl_sql_range;

static inline bool tl_sql_range_has(tl_sql_range range, uint64_t number) {
    return (int64_t)number >= range.least && (int64_t)number <= range.most;
}

typedef struct {
    uint64_t used; /* a bit for each column that is read */
    tl_sql_range time, end, duration, id;
    bool has_threads, has_names;
    tl_map threads, names; /* the second by a hash */
    tl_buffer like, glob;  /* terminated patterns, or empty */
    tl_buffer scratch;
    bool is_empty; /* no row can match */
    bool failed;
} tl_sql_limits;

typedef enum {
    TL_SQL_OTHER,
    TL_SQL_TIME,
    TL_SQL_END,
    TL_SQL_DURATION,
    TL_SQL_ID,
    TL_SQL_THREAD,
    TL_SQL_LABEL
} tl_sql_role;

/* An operator beside SQLite's: IN, with all its values at once. */
enum { TL_SQL_IN = 1 };

static inline bool tl_sql_is_lower_limit(int op) {
    return op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE;
}

static inline bool tl_sql_is_upper_limit(int op) {
    return op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
}

tl_sql_role tl_sql_role_of(const tl_sql_table *table, size_t column);
/* The column that has this role, or TL_TABLE_COLUMN_LIMIT. */
size_t tl_sql_column_of(const tl_sql_table *table, tl_sql_role role);

tl_sql_limits tl_sql_limits_make(void);
void tl_sql_limits_free(tl_sql_limits *limits);
/* Makes them keep every row. */
void tl_sql_limits_reset(tl_sql_limits *limits, uint64_t used);
void tl_sql_limits_add(tl_sql_limits *limits, tl_sql_role role, int op, sqlite3_value *value);

static inline bool tl_sql_keeps_thread(const tl_sql_limits *limits, uint32_t thread) {
    return !limits->has_threads || tl_map_find(&limits->threads, thread);
}

static inline bool tl_sql_limits_names(const tl_sql_limits *limits) {
    return limits->has_names || limits->like.size || limits->glob.size;
}

bool tl_sql_keeps_name(tl_sql_limits *limits, tl_text name);

/* The limits on time, on the file's clock. */
void tl_sql_window(const tl_sql_limits *limits, const tl_trace *trace, uint64_t *first_ns,
                   uint64_t *last_ns);

/* ---- Sources ---- */

typedef enum { TL_SQL_ROW, TL_SQL_DONE, TL_SQL_PAUSED, TL_SQL_FAILED } tl_sql_step;

/* Work is counted in zones decoded, which take about 10 ns each. It is not timed, so that a query
 * takes the same path, and gives the same order, on every run. */
typedef struct tl_sql_source {
    /* Starts again. The limits are the source's to use until the next seek or rest. */
    void (*seek)(struct tl_sql_source *self, tl_sql_limits *limits);
    /* It may pause once `work` has passed `most_work`, and goes on at the next call. */
    tl_sql_step (*next)(struct tl_sql_source *self, uint64_t most_work);
    /* Of a column that is used, as tl_sql_plain. Text lasts until the next call of any kind. */
    tl_value (*value)(struct tl_sql_source *self, size_t column);
    void (*rest)(struct tl_sql_source *self); /* may be null */
    void (*free)(struct tl_sql_source *self);

    /* The same whatever the limits: SQLite tells rows apart by it, for OR and for RIGHT JOIN. */
    uint64_t rowid;
    uint64_t work;
    tl_error error;
} tl_sql_source;

/* For rows that are told apart by a number and a small count. Multiples of the golden ratio keep
 * their distance: thousands apart, over weeks of nanoseconds. */
static inline uint64_t tl_sql_rowid(uint64_t number, uint64_t count) {
    return number * UINT64_C(0x9e3779b97f4a7c15) + count;
}

/* Null when out of memory. */
tl_sql_source *tl_sql_feed_open(const tl_sql_table *table, tl_trace *trace);

static inline tl_sql_source *tl_sql_source_open(const tl_sql_table *table, tl_trace *trace) {
    return table->open ? table->open(trace) : tl_sql_feed_open(table, trace);
}

/* ---- Values (sql_values.c) ---- */

/* As SQL has it: absent, or of type TEXT, INTEGER or REAL. */
tl_value tl_sql_plain(tl_value_type type, tl_value value);

static inline tl_value tl_sql_integer(uint64_t number) {
    return (tl_value){.number = number, .type = TL_VALUE_INTEGER};
}

void tl_sql_value_pack(tl_buffer *out, tl_value plain);
/* Reads a packed value for each bit of `used`, into that place of `row`. */
void tl_sql_row_unpack(tl_input *input, uint64_t used, tl_value *row);

/* Of a site's `stack`, which is not empty. It is the same in every trace, and fits in 53 bits. */
uint64_t tl_sql_stack_id(tl_text stack);

/* ---- A copy of some rows in a scratch database, to look them up (sql_index.c) ---- */

typedef struct {
    uint8_t column, op;
    uint8_t role; /* its column's tl_sql_role */
} tl_sql_term;

typedef struct tl_sql_index tl_sql_index;

/* Takes over `source`, which has been sought, and is freed even if this returns null. The terms
 * compare by =, <, <=, > or >=. */
tl_sql_index *tl_sql_index_open(tl_sql_source *source, tl_trace *trace, uint64_t used,
                                const tl_sql_term *terms, size_t count, tl_error *error);
/* Goes on until the work on it so far is `most_work`. DONE once it can be used. */
tl_sql_step tl_sql_index_build(tl_sql_index *index, uint64_t most_work, tl_error *error);
/* Takes a value for each term, and whether they are the same as last time. The source, which lasts
 * as long as the index, has only `next` and `value`. Null when out of memory. */
tl_sql_source *tl_sql_index_seek(tl_sql_index *index, sqlite3_value **values, bool is_same);
void tl_sql_index_free(tl_sql_index *index);

/* ---- One use of a table in a statement, however often it is started (sql_scan.c) ---- */

typedef struct {
    const tl_sql_table *table;
    int number; /* no other plan of the connection has it */
    uint64_t used;
    size_t term_count;
    tl_sql_term terms[TL_TABLE_COLUMN_LIMIT];
} tl_sql_plan;

typedef struct tl_sql_scan tl_sql_scan;

/* The plan's scan, if it is idle, or else a new one. Null when out of memory. */
tl_sql_scan *tl_sql_scan_take(tl_sql *sql, const tl_sql_plan *plan);
void tl_sql_scan_give_back(tl_sql *sql, tl_sql_scan *scan);
void tl_sql_drop_idle(tl_sql *sql);

/* Takes a value for each term. False on failure; otherwise `*rows` is null if there are none. */
bool tl_sql_scan_seek(tl_sql_scan *scan, sqlite3_value **values, tl_sql_source **rows,
                      tl_error *error);

/* ---- The connection ---- */

enum { TL_SQL_IDLE_SCANS = 32 };

struct tl_sql {
    sqlite3 *handle;
    tl_trace *trace;
    int plans;
    /* SQLite closes and opens a subquery's cursor for each row, so scans wait here in between. */
    tl_sql_scan *idle[TL_SQL_IDLE_SCANS];
    size_t idle_count;
};

/* sql_module.c and sql_functions.c. Both return SQLite's result. */
int tl_sql_add_tables(tl_sql *sql);
int tl_sql_add_functions(sqlite3 *handle);

/* Makes the handle's statements stop once the trace is cancelled. */
void tl_sql_watch(sqlite3 *handle, tl_trace *trace);

#endif
