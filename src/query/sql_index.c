/* SQLite makes automatic indexes for ordinary tables only, so this does it for virtual ones. The
 * database has no name: it lives in a small cache, and past that in a scratch file. */
#include "query/sql_source.h"

#include "base/text.h"

#include <stdlib.h>

enum { INSERT_WORK = 100, MOST_REMEMBERED = 64 << 10 };

struct tl_sql_index {
    tl_sql_source found;
    tl_sql_source *source; /* null once all its rows are in */
    sqlite3 *handle;
    sqlite3_stmt *statement; /* the insertion, and then the look-up */
    uint64_t used, keys, work;
    tl_sql_term terms[TL_TABLE_COLUMN_LIMIT];
    size_t term_count;
    tl_buffer text;
    /* The last look-up's rows, if they are few: a run of zones all have the same thread. */
    tl_buffer remembered;
    bool has_all, is_recalling;
    tl_input recalled;
    tl_value row[TL_TABLE_COLUMN_LIMIT];
};

static tl_sql_step fail(const tl_sql_index *self, tl_error *error) {
    (void)tl_error_set(error, "%s, making an index for a join",
                       self->text.failed ? "out of memory" : sqlite3_errmsg(self->handle));
    return TL_SQL_FAILED;
}

/* Both use up the text. */
static const char *take_text(tl_sql_index *self) {
    tl_buffer_add_byte(&self->text, '\0');
    self->text.size = 0;
    return self->text.failed ? "?" : (const char *)self->text.data;
}

static bool execute(tl_sql_index *self) {
    return sqlite3_exec(self->handle, take_text(self), NULL, NULL, NULL) == SQLITE_OK;
}

static bool prepare(tl_sql_index *self) {
    (void)sqlite3_finalize(self->statement);
    return sqlite3_prepare_v2(self->handle, take_text(self), -1, &self->statement, NULL) ==
           SQLITE_OK;
}

/* Keys are NUMERIC, so that whatever SQL's conversions could make equal is equal here. */
static bool create(tl_sql_index *self) {
    tl_buffer_add_string(&self->text, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -8192;"
                                      "PRAGMA secure_delete = OFF; BEGIN; CREATE TABLE t (packed");
    for (uint64_t keys = self->keys; keys; keys &= keys - 1)
        tl_text_format(&self->text, ", k%d NUMERIC", __builtin_ctzll(keys));
    tl_buffer_add_byte(&self->text, ')');
    if (!execute(self))
        return false;
    tl_buffer_add_string(&self->text, "INSERT INTO t VALUES (?");
    for (uint64_t keys = self->keys; keys; keys &= keys - 1)
        tl_buffer_add_string(&self->text, ", ?");
    tl_buffer_add_byte(&self->text, ')');
    return prepare(self);
}

static bool insert(tl_sql_index *self) {
    sqlite3_stmt *statement = self->statement;
    int place = 1, result = SQLITE_OK;
    tl_buffer_add_number(&self->text, self->source->rowid);
    for (uint64_t used = self->used; used && result == SQLITE_OK; used &= used - 1) {
        size_t column = (size_t)__builtin_ctzll(used);
        tl_value value = self->source->value(self->source, column);
        tl_sql_value_pack(&self->text, value);
        if (!(self->keys >> column & 1))
            continue;
        place++;
        result = value.absent                  ? sqlite3_bind_null(statement, place)
                 : value.type == TL_VALUE_REAL ? sqlite3_bind_double(statement, place, value.real)
                 : value.type == TL_VALUE_INTEGER
                     ? sqlite3_bind_int64(statement, place, value.integer)
                     : sqlite3_bind_text64(statement, place, value.text.data, value.text.size,
                                           SQLITE_TRANSIENT, SQLITE_UTF8);
    }
    bool ok = result == SQLITE_OK && !self->text.failed &&
              sqlite3_bind_blob64(statement, 1, self->text.data, self->text.size, SQLITE_STATIC) ==
                  SQLITE_OK &&
              sqlite3_step(statement) == SQLITE_DONE;
    self->text.size = 0;
    return sqlite3_reset(statement) == SQLITE_OK && ok;
}

static const char *symbol_of(int op) {
    return op == SQLITE_INDEX_CONSTRAINT_EQ   ? "="
           : op == SQLITE_INDEX_CONSTRAINT_LT ? "<"
           : op == SQLITE_INDEX_CONSTRAINT_LE ? "<="
           : op == SQLITE_INDEX_CONSTRAINT_GT ? ">"
                                              : ">=";
}

static const tl_sql_term *find_term(const tl_sql_index *self, tl_sql_role role, bool (*fits)(int)) {
    for (const tl_sql_term *term = self->terms; term < self->terms + self->term_count; term++)
        if (term->role == role && fits(term->op))
            return term;
    return NULL;
}

static void add_keys(tl_sql_index *self, uint64_t keys) {
    for (; keys; keys &= keys - 1)
        tl_text_format(&self->text, "k%d, ", __builtin_ctzll(keys));
}

/* An index narrows by equalities, and then by one range, which had better have both its ends.
 *
 * "Open at this moment" has one end on each of two columns. So such rows are sorted into classes by
 * the digits of their duration, and in each class the longest gives the start its other end. */
static bool finish(tl_sql_index *self) {
    uint64_t equal = 0, above = 0, below = 0;
    for (const tl_sql_term *term = self->terms; term < self->terms + self->term_count; term++)
        *(tl_sql_is_lower_limit(term->op)   ? &above
          : tl_sql_is_upper_limit(term->op) ? &below
                                            : &equal) |= UINT64_C(1) << term->column;
    const tl_sql_term *start = find_term(self, TL_SQL_TIME, tl_sql_is_upper_limit);
    const tl_sql_term *end = find_term(self, TL_SQL_END, tl_sql_is_lower_limit);
    bool has_classes = start && end && !(above & below);
    char duration[32] = "";
    if (has_classes) {
        (void)snprintf(duration, sizeof duration, "k%d - k%d", end->column, start->column);
        tl_text_format(&self->text,
                       "CREATE TABLE c AS SELECT length(%s) AS class, max(%s) AS longest FROM t"
                       " GROUP BY 1;",
                       duration, duration);
    }
    if (self->keys) {
        tl_buffer_add_string(&self->text, "CREATE INDEX i ON t (");
        add_keys(self, equal);
        if (has_classes)
            tl_text_format(&self->text, "length(%s), k%d, ", duration, start->column);
        add_keys(self, above & below & ~equal);
        add_keys(self,
                 (above ^ below) & ~equal & ~(has_classes ? UINT64_C(1) << start->column : 0));
        self->text.size -= self->text.failed ? 0 : strlen(", ");
        tl_buffer_add_byte(&self->text, ')');
    }
    if (!execute(self))
        return false;
    tl_buffer_add_string(&self->text, "SELECT packed FROM ");
    if (has_classes)
        tl_text_format(&self->text,
                       "c CROSS JOIN t ON length(%s) = +class AND k%d >= ?%td - longest", duration,
                       start->column, end - self->terms + 1);
    else
        tl_buffer_add_byte(&self->text, 't');
    for (size_t i = 0; i < self->term_count; i++)
        tl_text_format(&self->text, " %s k%d %s ?%zu", i ? "AND" : "WHERE", self->terms[i].column,
                       symbol_of(self->terms[i].op), i + 1);
    return prepare(self);
}

tl_sql_step tl_sql_index_build(tl_sql_index *index, uint64_t most_work, tl_error *error) {
    for (tl_sql_source *source; (source = index->source);) {
        if (index->work + source->work >= most_work)
            return TL_SQL_PAUSED;
        tl_sql_step step = source->next(source, most_work - index->work);
        if (step == TL_SQL_FAILED)
            *error = source->error;
        if (step == TL_SQL_FAILED || step == TL_SQL_PAUSED)
            return step;
        if (step == TL_SQL_DONE) {
            source->free(source);
            index->source = NULL;
        }
        if (!(step == TL_SQL_ROW ? insert(index) : finish(index)))
            return fail(index, error);
        index->work += INSERT_WORK;
    }
    return TL_SQL_DONE;
}

static tl_sql_step unpack(tl_sql_index *self, tl_input *input) {
    self->found.rowid = tl_input_number(input);
    tl_sql_row_unpack(input, self->used, self->row);
    return TL_SQL_ROW;
}

static tl_sql_step next(tl_sql_source *found, uint64_t most_work) {
    (void)most_work;
    tl_sql_index *self = (tl_sql_index *)found;
    if (self->is_recalling)
        return tl_input_more(&self->recalled) ? unpack(self, &self->recalled) : TL_SQL_DONE;
    bool has_room = self->remembered.size < MOST_REMEMBERED;
    int result = sqlite3_step(self->statement);
    if (result == SQLITE_DONE) {
        self->has_all = has_room && !self->remembered.failed;
        return TL_SQL_DONE;
    }
    tl_text packed = {result == SQLITE_ROW ? sqlite3_column_blob(self->statement, 0) : NULL, 0};
    if (!packed.data)
        return fail(self, &found->error);
    packed.size = (size_t)sqlite3_column_bytes(self->statement, 0);
    tl_buffer_add(&self->remembered, packed.data, has_room ? packed.size : 0);
    tl_input input = tl_input_of(packed);
    return unpack(self, &input);
}

static tl_value value(tl_sql_source *found, size_t column) {
    return ((tl_sql_index *)found)->row[column];
}

tl_sql_source *tl_sql_index_seek(tl_sql_index *index, sqlite3_value **values, bool is_same) {
    index->recalled = tl_input_of(tl_buffer_text(&index->remembered));
    if ((index->is_recalling = is_same && index->has_all))
        return &index->found;
    index->has_all = false;
    index->remembered.size = 0;
    (void)sqlite3_reset(index->statement);
    for (size_t i = 0; i < index->term_count; i++)
        if (sqlite3_bind_value(index->statement, (int)i + 1, values[i]) != SQLITE_OK)
            return NULL;
    return &index->found;
}

tl_sql_index *tl_sql_index_open(tl_sql_source *source, tl_trace *trace, uint64_t used,
                                const tl_sql_term *terms, size_t count, tl_error *error) {
    tl_sql_index *self = malloc(sizeof *self);
    if (!self) {
        source->free(source);
        (void)tl_error_set(error, "out of memory");
        return NULL;
    }
    *self = (tl_sql_index){{.next = next, .value = value},
                           source,
                           .used = used,
                           .term_count = count,
                           .text = tl_buffer_make(&tl_heap),
                           .remembered = tl_buffer_make(&tl_heap)};
    for (size_t i = 0; i < count; i++) {
        self->terms[i] = terms[i];
        self->keys |= UINT64_C(1) << terms[i].column;
    }
    if (sqlite3_open_v2("", &self->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) ==
            SQLITE_OK &&
        create(self)) {
        tl_sql_watch(self->handle, trace);
        return self;
    }
    (void)fail(self, error);
    tl_sql_index_free(self);
    return NULL;
}

void tl_sql_index_free(tl_sql_index *index) {
    if (!index)
        return;
    if (index->source)
        index->source->free(index->source);
    (void)sqlite3_finalize(index->statement);
    (void)sqlite3_close(index->handle);
    tl_buffer_free(&index->text);
    tl_buffer_free(&index->remembered);
    free(index);
}
