/* From SQL's comparisons to limits that a source can skip by. Whatever would need SQL's conversions
 * between text and numbers is left for SQLite to check. */
#include "query/sql_source.h"

#include "query/filter.h"

#include <math.h>

static const tl_sql_range everything = {INT64_MIN, INT64_MAX};

static bool is(const char *name, const char *wanted) {
    return wanted && strcmp(name, wanted) == 0;
}

tl_sql_role tl_sql_role_of(const tl_sql_table *table, size_t column) {
    const char *name = table->columns->items[column].name;
    return is(name, table->time)                    ? TL_SQL_TIME
           : table->time && is(name, "end_ns")      ? TL_SQL_END
           : is(name, table->thread)                ? TL_SQL_THREAD
           : is(name, table->label)                 ? TL_SQL_LABEL
           : table->open && !column                 ? TL_SQL_ID
           : table->open && is(name, "duration_ns") ? TL_SQL_DURATION
                                                    : TL_SQL_OTHER;
}

size_t tl_sql_column_of(const tl_sql_table *table, tl_sql_role role) {
    for (size_t column = 0; column < table->columns->count; column++)
        if (tl_sql_role_of(table, column) == role)
            return column;
    return TL_TABLE_COLUMN_LIMIT;
}

tl_sql_limits tl_sql_limits_make(void) {
    tl_sql_limits limits = {0};
    limits.threads = limits.names = tl_map_make(&tl_heap);
    limits.like = limits.glob = limits.scratch = tl_buffer_make(&tl_heap);
    return limits;
}

void tl_sql_limits_free(tl_sql_limits *limits) {
    tl_map_free(&limits->threads);
    tl_map_free(&limits->names);
    tl_buffer_free(&limits->like);
    tl_buffer_free(&limits->glob);
    tl_buffer_free(&limits->scratch);
}

void tl_sql_limits_reset(tl_sql_limits *limits, uint64_t used) {
    limits->used = used;
    limits->time = limits->end = limits->duration = limits->id = everything;
    limits->has_threads = limits->has_names = limits->is_empty = false;
    limits->like.size = limits->glob.size = 0;
}

static int64_t clamp(double whole) {
    return whole >= 0x1p63 ? INT64_MAX : whole <= -0x1p63 ? INT64_MIN : (int64_t)whole;
}

static void narrow(tl_sql_range *range, int op, sqlite3_value *value) {
    int type = sqlite3_value_type(value);
    if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
        return;
    bool is_whole = type == SQLITE_INTEGER;
    double real = sqlite3_value_double(value);
    int64_t least = is_whole ? sqlite3_value_int64(value) : clamp(ceil(real));
    int64_t most = is_whole ? least : clamp(floor(real));
    if (!tl_sql_is_upper_limit(op) && least > range->least)
        range->least = least;
    if (!tl_sql_is_lower_limit(op) && most < range->most)
        range->most = most;
}

/* Names that NOCASE or RTRIM make equal share one, since SQLite calls an IN binary when the COLLATE
 * is on its right, or was on the sides of an OR. Sharing costs a row that SQLite then drops. */
static uint64_t name_key(tl_text name) {
    while (name.size && name.data[name.size - 1] == ' ')
        name.size--;
    uint64_t key = 0;
    for (size_t i = 0; i < name.size; i++)
        key = tl_sql_rowid(key, (uint8_t)name.data[i] | ('a' ^ 'A'));
    return key & INT64_MAX;
}

static tl_text text_of(sqlite3_value *value) {
    const char *data = (const char *)sqlite3_value_text(value);
    return data ? (tl_text){data, (size_t)sqlite3_value_bytes(value)} : tl_text_of("");
}

/* False if the value is not of the set's type. */
static bool add_member(tl_sql_limits *self, bool is_name, sqlite3_value *value) {
    int type = sqlite3_value_type(value);
    if (type != (is_name ? SQLITE_TEXT : SQLITE_INTEGER))
        return type == SQLITE_NULL;
    self->failed |= is_name ? !tl_map_put(&self->names, name_key(text_of(value)))
                            : !tl_map_put(&self->threads, (uint32_t)sqlite3_value_int64(value));
    return true;
}

static void choose(tl_sql_limits *self, bool is_name, int op, sqlite3_value *value) {
    bool *has = is_name ? &self->has_names : &self->has_threads;
    if (*has)
        return;
    tl_map_clear(is_name ? &self->names : &self->threads);
    if (op != TL_SQL_IN) {
        *has = add_member(self, is_name, value);
        return;
    }
    sqlite3_value *member;
    int result = sqlite3_vtab_in_first(value, &member);
    while (result == SQLITE_OK && add_member(self, is_name, member))
        result = sqlite3_vtab_in_next(value, &member);
    *has = result == SQLITE_DONE;
}

static void set_pattern(tl_sql_limits *self, tl_buffer *pattern, sqlite3_value *value) {
    if (sqlite3_value_type(value) != SQLITE_TEXT)
        return;
    tl_text text = text_of(value);
    pattern->size = 0;
    tl_buffer_add(pattern, text.data, text.size);
    tl_buffer_add_byte(pattern, '\0');
    self->failed |= pattern->failed;
}

void tl_sql_limits_add(tl_sql_limits *limits, tl_sql_role role, int op, sqlite3_value *value) {
    bool is_like = op == SQLITE_INDEX_CONSTRAINT_LIKE;
    if (op != TL_SQL_IN && sqlite3_value_type(value) == SQLITE_NULL) {
        limits->is_empty = true;
    } else if (is_like || op == SQLITE_INDEX_CONSTRAINT_GLOB) {
        set_pattern(limits, is_like ? &limits->like : &limits->glob, value);
    } else if (role == TL_SQL_THREAD || role == TL_SQL_LABEL) {
        if (op == TL_SQL_IN || op == SQLITE_INDEX_CONSTRAINT_EQ)
            choose(limits, role == TL_SQL_LABEL, op, value);
    } else if (role != TL_SQL_OTHER) {
        tl_sql_range *range = role == TL_SQL_TIME  ? &limits->time
                              : role == TL_SQL_END ? &limits->end
                              : role == TL_SQL_ID  ? &limits->id
                                                   : &limits->duration;
        narrow(range, op, value);
        limits->is_empty |= range->least > range->most || range->most < 0;
        if (role == TL_SQL_END) /* what ends by some time starts by then too */
            limits->time.most = limits->time.most < range->most ? limits->time.most : range->most;
    }
}

bool tl_sql_keeps_name(tl_sql_limits *limits, tl_text name) {
    if (limits->has_names && !tl_map_find(&limits->names, name_key(name)))
        return false;
    if (!limits->like.size && !limits->glob.size)
        return true;
    limits->scratch.size = 0;
    tl_buffer_add(&limits->scratch, name.data, name.size);
    tl_buffer_add_byte(&limits->scratch, '\0');
    const char *string = tl_buffer_text(&limits->scratch).data;
    return limits->scratch.failed ||
           ((!limits->like.size || sqlite3_strlike((char *)limits->like.data, string, 0) == 0) &&
            (!limits->glob.size || sqlite3_strglob((char *)limits->glob.data, string) == 0));
}

/* What is earlier than the trace's start counts as at 0. */
void tl_sql_window(const tl_sql_limits *limits, const tl_trace *trace, uint64_t *first_ns,
                   uint64_t *last_ns) {
    tl_sql_range time = limits->time;
    *first_ns = time.least > 0 ? tl_on_file_clock(trace, (uint64_t)time.least) : 0;
    *last_ns = time.most < INT64_MAX ? tl_on_file_clock(trace, (uint64_t)time.most) : UINT64_MAX;
}
