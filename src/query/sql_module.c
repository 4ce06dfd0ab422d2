/* The one virtual-table module, which serves every table. */
#include "query/sql_feed.h"

#include "base/text.h"

#include <stdlib.h>

typedef struct {
    sqlite3_vtab base;
    tl_sql *sql;
    const tl_sql_table *table;
} virtual_table;

typedef struct {
    sqlite3_vtab_cursor base;
    tl_sql_scan *scan;
    int plan;
    tl_sql_source *rows; /* null at the end */
} cursor;

const tl_sql_table *tl_sql_table_at(size_t place) {
    static const tl_sql_table *const groups[] = {tl_sql_zone_tables, tl_sql_pair_tables,
                                                 tl_sql_record_tables, tl_sql_catalog_tables};
    for (size_t i = 0; i < TL_COUNT(groups); i++)
        for (const tl_sql_table *table = groups[i]; table->name; table++)
            if (!place--)
                return table;
    return NULL;
}

const tl_sql_table *tl_sql_table_find(const char *name) {
    const tl_sql_table *table;
    for (size_t i = 0; (table = tl_sql_table_at(i)) && strcmp(table->name, name) != 0; i++) {
    }
    return table;
}

/* The third argument is the table's name. */
static int connect_table(sqlite3 *handle, void *sql, int count, const char *const *arguments,
                         sqlite3_vtab **made, char **error) {
    (void)count, (void)error;
    const tl_sql_table *table = tl_sql_table_find(arguments[2]);
    if (!table)
        return SQLITE_ERROR;
    tl_buffer text = tl_buffer_make(&tl_heap);
    for (size_t i = 0; i < table->columns->count; i++)
        tl_text_format(&text, "%s\"%s\" %s", i ? ", " : "CREATE TABLE x (",
                       table->columns->items[i].name,
                       tl_sql_type_name(table->columns->items[i].type));
    tl_buffer_add(&text, ")", sizeof ")");
    int result = text.failed ? SQLITE_NOMEM : sqlite3_declare_vtab(handle, (char *)text.data);
    tl_buffer_free(&text);
    virtual_table *self = result == SQLITE_OK ? malloc(sizeof *self) : NULL;
    if (!self)
        return result == SQLITE_OK ? SQLITE_NOMEM : result;
    *self = (virtual_table){.sql = sql, .table = table};
    *made = &self->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table) {
    free(table);
    return SQLITE_OK;
}

/* ---- Planning ---- */

/* The operator by which a source or an index can use a constraint, or 0. */
static int op_of(const tl_sql_table *table, sqlite3_index_info *info, int place) {
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[place];
    if (!constraint->usable || constraint->iColumn < 0)
        return 0;
    tl_sql_role role = tl_sql_role_of(table, (size_t)constraint->iColumn);
    tl_value_type type = table->columns->items[constraint->iColumn].type;
    switch (constraint->op) {
    case SQLITE_INDEX_CONSTRAINT_LIKE:
    case SQLITE_INDEX_CONSTRAINT_GLOB:
        return role == TL_SQL_LABEL ? constraint->op : 0;
    case SQLITE_INDEX_CONSTRAINT_EQ:
        if (sqlite3_stricmp(sqlite3_vtab_collation(info, place), "BINARY") != 0)
            return 0;
        if (role == TL_SQL_ID || !sqlite3_vtab_in(info, place, -1))
            return constraint->op;
        return role == TL_SQL_LABEL || role == TL_SQL_THREAD ? TL_SQL_IN : 0;
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE:
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE:
        return type > TL_VALUE_PATH && type != TL_VALUE_MIXED ? constraint->op : 0;
    default:
        return 0;
    }
}

static tl_sql_term term_of(const tl_sql_table *table, size_t column, int op) {
    tl_sql_role role = tl_sql_role_of(table, column);
    /* What ends by some time starts by then too, which makes "inside that zone" a window. */
    if (role == TL_SQL_END && tl_sql_is_upper_limit(op))
        return (tl_sql_term){(uint8_t)tl_sql_column_of(table, TL_SQL_TIME), (uint8_t)op,
                             TL_SQL_TIME};
    return (tl_sql_term){(uint8_t)column, (uint8_t)op, (uint8_t)role};
}

/* Only the order of these guesses matters. They put frames outside the zones in them, and zones
 * outside their threads unless few of those are wanted. */
static double guess_rows(const tl_sql_plan *plan) {
    const tl_sql_table *table = plan->table;
    double rows = table->open ? 1e7 : table->kind == TL_SQL_EVENTS ? 1e5 : 100;
    uint64_t above = 0, below = 0;
    for (const tl_sql_term *term = plan->terms; term < plan->terms + plan->term_count; term++) {
        tl_sql_role role = term->role;
        uint64_t bit = UINT64_C(1) << term->column;
        if (tl_sql_is_lower_limit(term->op))
            above |= bit;
        else if (tl_sql_is_upper_limit(term->op))
            below |= bit;
        else
            rows /= role == TL_SQL_ID || role == TL_SQL_TIME || role == TL_SQL_END ? 1e7
                    : table->kind == TL_SQL_EVENTS                                 ? 8
                                                                                   : 100;
    }
    for (uint64_t ranged = above | below; ranged; ranged &= ranged - 1) {
        size_t column = (size_t)__builtin_ctzll(ranged);
        bool is_window =
            (above & below) >> column & 1 && table->columns->items[column].type == TL_VALUE_TIME;
        rows /= is_window ? 1e4 : 3;
    }
    return rows < 1 ? 1 : rows;
}

/* The plan goes to xFilter as a text, for EXPLAIN shows it: the columns used, and then each term.
 */
static int best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
    virtual_table *self = (virtual_table *)base;
    tl_sql_plan plan = {self->table, .used = info->colUsed};
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendf(text, "%llx", info->colUsed);
    for (int i = 0; i < info->nConstraint && plan.term_count < TL_COUNT(plan.terms); i++) {
        int op = op_of(self->table, info, i), column = info->aConstraint[i].iColumn;
        if (!op)
            continue;
        if (op == TL_SQL_IN)
            (void)sqlite3_vtab_in(info, i, 1);
        plan.terms[plan.term_count++] = term_of(self->table, (size_t)column, op);
        info->aConstraintUsage[i].argvIndex = (int)plan.term_count;
        sqlite3_str_appendf(text, " %x %x", column, op);
    }
    info->estimatedCost = guess_rows(&plan);
    info->estimatedRows = (sqlite3_int64)info->estimatedCost;
    info->idxNum = self->sql->plans = self->sql->plans % INT32_MAX + 1;
    info->needToFreeIdxStr = true;
    return (info->idxStr = sqlite3_str_finish(text)) ? SQLITE_OK : SQLITE_NOMEM;
}

static tl_sql_plan read_plan(const tl_sql_table *table, int number, const char *text) {
    char *rest;
    tl_sql_plan plan = {table, number, .used = strtoull(text, &rest, 16)};
    plan.used &= (UINT64_C(1) << table->columns->count) - 1;
    for (; *rest; plan.term_count++) {
        tl_sql_term *term = &plan.terms[plan.term_count];
        size_t column = strtoul(rest, &rest, 16);
        *term = term_of(table, column, (int)strtoul(rest, &rest, 16));
        plan.used |= UINT64_C(1) << term->column;
    }
    return plan;
}

/* ---- Cursors ---- */

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **opened) {
    (void)table;
    cursor *self = calloc(1, sizeof *self);
    *opened = (sqlite3_vtab_cursor *)self;
    return self ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
    cursor *self = (cursor *)base;
    if (self->scan)
        tl_sql_scan_give_back(((virtual_table *)base->pVtab)->sql, self->scan);
    free(self);
    return SQLITE_OK;
}

static int fail(cursor *self, const tl_error *error) {
    sqlite3_vtab *table = self->base.pVtab;
    sqlite3_free(table->zErrMsg);
    table->zErrMsg = sqlite3_mprintf("%s", error->message);
    return SQLITE_ERROR;
}

static int next_row(sqlite3_vtab_cursor *base) {
    cursor *self = (cursor *)base;
    tl_sql_source *rows = self->rows;
    tl_sql_step step = rows ? rows->next(rows, UINT64_MAX) : TL_SQL_DONE;
    if (step == TL_SQL_ROW)
        return SQLITE_OK;
    self->rows = NULL;
    if (tl_trace_is_cancelled(((virtual_table *)base->pVtab)->sql->trace))
        return SQLITE_INTERRUPT;
    return step == TL_SQL_FAILED ? fail(self, &rows->error) : SQLITE_OK;
}

static int filter(sqlite3_vtab_cursor *base, int number, const char *text, int count,
                  sqlite3_value **values) {
    (void)count;
    cursor *self = (cursor *)base;
    const virtual_table *table = (virtual_table *)base->pVtab;
    if (!self->scan || self->plan != number) { /* each side of an OR has its own */
        if (self->scan)
            tl_sql_scan_give_back(table->sql, self->scan);
        tl_sql_plan plan = read_plan(table->table, number, text);
        self->plan = number;
        if (!(self->scan = tl_sql_scan_take(table->sql, &plan)))
            return SQLITE_NOMEM;
    }
    tl_error error;
    return tl_sql_scan_seek(self->scan, values, &self->rows, &error) ? next_row(base)
                                                                     : fail(self, &error);
}

static int is_at_end(sqlite3_vtab_cursor *base) {
    return !((cursor *)base)->rows;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *out, int column) {
    tl_sql_source *rows = ((cursor *)base)->rows;
    tl_value value = rows ? rows->value(rows, (size_t)column) : TL_ABSENT;
    if (value.absent)
        sqlite3_result_null(out);
    else if (value.type == TL_VALUE_INTEGER)
        sqlite3_result_int64(out, value.integer);
    else if (value.type == TL_VALUE_REAL)
        sqlite3_result_double(out, value.real);
    else
        sqlite3_result_text64(out, value.text.size ? value.text.data : "", value.text.size,
                              SQLITE_TRANSIENT, SQLITE_UTF8);
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
    const tl_sql_source *rows = ((cursor *)base)->rows;
    *rowid = rows ? (sqlite3_int64)rows->rowid : 0;
    return SQLITE_OK;
}

int tl_sql_add_tables(tl_sql *sql) {
    static const sqlite3_module module = {.xCreate = connect_table,
                                          .xConnect = connect_table,
                                          .xBestIndex = best_index,
                                          .xDisconnect = disconnect_table,
                                          .xDestroy = disconnect_table,
                                          .xOpen = open_cursor,
                                          .xClose = close_cursor,
                                          .xFilter = filter,
                                          .xNext = next_row,
                                          .xEof = is_at_end,
                                          .xColumn = give_column,
                                          .xRowid = give_rowid};
    int result = sqlite3_create_module(sql->handle, "tickline", &module, sql);
    const tl_sql_table *table;
    for (size_t i = 0; result == SQLITE_OK && (table = tl_sql_table_at(i)); i++) {
        char statement[128];
        (void)snprintf(statement, sizeof statement, "CREATE VIRTUAL TABLE \"%s\" USING tickline",
                       table->name);
        result = sqlite3_exec(sql->handle, statement, NULL, NULL, NULL);
    }
    return result;
}
