/* The SQL tables of a trace (query/sql.h), for other engines. Each row starts with the trace's id,
 * its host and its wall-clock time, so that many traces can share a table. See docs/fleets.md. */
#ifndef TL_CONVERT_TABLES_H
#define TL_CONVERT_TABLES_H

#include "query/filter.h"
#include "query/sql.h"

typedef struct {
    tl_trace *trace;
    FILE *out;
    uint64_t from_ns, to_ns; /* [from_ns, to_ns) from the trace's start, by each table's `time` */
    const char *trace_id;    /* null for one made from the trace's contents */
    const tl_sql_table *const *tables;
    size_t table_count; /* 1, but for SQLite */
    tl_error error;
} tl_tables_export;

/* Each returns false after setting `error`. The caller checks `out` for errors of its own. */
bool tl_tables_csv(tl_tables_export *job);
bool tl_tables_jsonl(tl_tables_export *job);
bool tl_tables_sqlite(tl_tables_export *job);

/* Gives one table to the visitor. Its columns have the table's types, and its values their own. */
bool tl_tables_walk(tl_tables_export *job, const tl_sql_table *table,
                    const tl_sql_visitor *visitor);

#endif
