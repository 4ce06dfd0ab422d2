/* The inner table of a join is started again for each outer row. Reading the file each time is best
 * for a few rows, and an index for many, and nothing says beforehand how many there will be. So
 * both are done: whatever work the repeats cost is also spent on an index, until that is whole. The
 * total is at most about twice that of the better way. */
#include "query/sql_source.h"

#include "base/hash.h"

#include <stdlib.h>

/* Repeats that cost less than this, about 10 ms, are not worth an index. */
enum { PATIENCE = 1000000 };

struct tl_sql_scan {
    tl_sql_plan plan;
    tl_trace *trace;
    tl_sql_source *source;
    tl_sql_limits limits, index_limits;
    uint64_t seeks, first_work;
    uint64_t prints[TL_TABLE_COLUMN_LIMIT]; /* of each term's last value */
    bool is_same;                           /* no term's value has changed since the seek before */
    uint32_t varying;                       /* a bit for each term that has had another */
    tl_sql_index *index;                    /* of the rows that the other terms keep */
};

static uint64_t print_of(sqlite3_value *value) {
    int type = sqlite3_value_type(value);
    double real = type == SQLITE_FLOAT ? sqlite3_value_double(value) : 0;
    const void *bytes = type == SQLITE_TEXT || type == SQLITE_BLOB ? sqlite3_value_blob(value) : 0;
    return tl_sql_rowid(type == SQLITE_INTEGER ? (uint64_t)sqlite3_value_int64(value)
                        : bytes                ? tl_hash(bytes, (size_t)sqlite3_value_bytes(value))
                                               : tl_hash(&real, sizeof real),
                        (uint64_t)type);
}

static uint64_t print_of_list(sqlite3_value *list) {
    uint64_t print = 0;
    sqlite3_value *member;
    for (int result = sqlite3_vtab_in_first(list, &member); result == SQLITE_OK;
         result = sqlite3_vtab_in_next(list, &member))
        print = tl_sql_rowid(print, print_of(member));
    return print;
}

static void drop_index(tl_sql_scan *self) {
    tl_sql_index_free(self->index);
    self->index = NULL;
}

static void note_values(tl_sql_scan *self, sqlite3_value **values) {
    self->is_same = true;
    for (size_t i = 0; i < self->plan.term_count; i++) {
        uint64_t print =
            (self->plan.terms[i].op == TL_SQL_IN ? print_of_list : print_of)(values[i]);
        self->is_same &= print == self->prints[i];
        if (self->seeks && print != self->prints[i] && !(self->varying >> i & 1)) {
            self->varying |= UINT32_C(1) << i;
            drop_index(self);
        }
        self->prints[i] = print;
    }
}

static void set_limits(const tl_sql_scan *self, tl_sql_limits *limits, sqlite3_value **values,
                       uint32_t left_out) {
    const tl_sql_plan *plan = &self->plan;
    tl_sql_limits_reset(limits, plan->used);
    for (size_t i = 0; i < plan->term_count; i++)
        if (!(left_out >> i & 1))
            tl_sql_limits_add(limits, plan->terms[i].role, plan->terms[i].op, values[i]);
}

/* Picks the terms that an index looks rows up by. Returns how many. */
static size_t pick_keys(const tl_sql_scan *self, sqlite3_value **values, tl_sql_term *terms,
                        sqlite3_value **picked) {
    size_t count = 0;
    for (size_t i = 0; i < self->plan.term_count; i++) {
        int op = self->plan.terms[i].op;
        if (self->varying >> i & 1 && op != TL_SQL_IN && op != SQLITE_INDEX_CONSTRAINT_LIKE &&
            op != SQLITE_INDEX_CONSTRAINT_GLOB) {
            terms[count] = self->plan.terms[i];
            picked[count++] = values[i];
        }
    }
    return count;
}

/* Leaves `*rows` null while the index is not whole. */
static bool try_index(tl_sql_scan *self, sqlite3_value **values, uint64_t work,
                      tl_sql_source **rows, tl_error *error) {
    tl_sql_term terms[TL_TABLE_COLUMN_LIMIT];
    sqlite3_value *keys[TL_TABLE_COLUMN_LIMIT];
    size_t count = pick_keys(self, values, terms, keys);
    if (!self->index) {
        set_limits(self, &self->index_limits, values, self->varying);
        tl_sql_source *source =
            self->index_limits.failed ? NULL : tl_sql_source_open(self->plan.table, self->trace);
        if (!source)
            return tl_error_set(error, "out of memory");
        source->seek(source, &self->index_limits);
        source->work = 0;
        self->index = tl_sql_index_open(source, self->trace, self->plan.used, terms, count, error);
    }
    tl_sql_step step = self->index ? tl_sql_index_build(self->index, work, error) : TL_SQL_FAILED;
    if (step != TL_SQL_DONE)
        return step == TL_SQL_PAUSED;
    return (*rows = tl_sql_index_seek(self->index, keys, self->is_same)) ||
           tl_error_set(error, "out of memory");
}

static void rest(tl_sql_scan *self) {
    if (self->source->rest)
        self->source->rest(self->source);
}

bool tl_sql_scan_seek(tl_sql_scan *scan, sqlite3_value **values, tl_sql_source **rows,
                      tl_error *error) {
    *rows = NULL;
    rest(scan);
    note_values(scan, values);
    if (scan->seeks++ <= 1)
        scan->first_work = scan->source->work;
    uint64_t repeated = scan->source->work - scan->first_work;
    if (repeated >= PATIENCE && !try_index(scan, values, repeated, rows, error))
        return false;
    if (*rows)
        return true;
    set_limits(scan, &scan->limits, values, 0);
    if (scan->limits.failed)
        return tl_error_set(error, "out of memory");
    if (!scan->limits.is_empty) {
        scan->source->seek(scan->source, &scan->limits);
        *rows = scan->source;
    }
    return true;
}

static tl_sql_scan *take_idle(tl_sql *sql, size_t place) {
    tl_sql_scan *scan = sql->idle[place];
    for (sql->idle_count--; place < sql->idle_count; place++)
        sql->idle[place] = sql->idle[place + 1];
    return scan;
}

tl_sql_scan *tl_sql_scan_take(tl_sql *sql, const tl_sql_plan *plan) {
    for (size_t place = 0; place < sql->idle_count; place++)
        if (sql->idle[place]->plan.number == plan->number)
            return take_idle(sql, place);
    tl_sql_scan *self = malloc(sizeof *self);
    tl_sql_source *source = self ? tl_sql_source_open(plan->table, sql->trace) : NULL;
    if (!source) {
        free(self);
        return NULL;
    }
    *self = (tl_sql_scan){*plan, sql->trace, source, tl_sql_limits_make(),
                          .index_limits = tl_sql_limits_make()};
    return self;
}

static void release(tl_sql_scan *self) {
    drop_index(self);
    self->source->free(self->source);
    tl_sql_limits_free(&self->limits);
    tl_sql_limits_free(&self->index_limits);
    free(self);
}

void tl_sql_scan_give_back(tl_sql *sql, tl_sql_scan *scan) {
    rest(scan);
    if (sql->idle_count == TL_SQL_IDLE_SCANS)
        release(take_idle(sql, 0));
    sql->idle[sql->idle_count++] = scan;
}

void tl_sql_drop_idle(tl_sql *sql) {
    while (sql->idle_count)
        release(sql->idle[--sql->idle_count]);
}
