#include "cli/export_tables.h"

#include "convert/tables.h"

static bool is_chosen(const tl_buffer *chosen, const tl_sql_table *table) {
    for (size_t i = 0; i < TL_LENGTH(void *, chosen); i++)
        if (TL_ITEMS(const tl_sql_table *, chosen)[i] == table)
            return true;
    return false;
}

static bool choose_named(tl_buffer *chosen, const char *name, bool has_range, tl_error *error) {
    const tl_sql_table *table = tl_sql_table_find(name);
    if (!table)
        return tl_error_set(error, "there is no table '%.64s'; see tickline sql --tables", name);
    if (has_range && table->kind == TL_SQL_SUMMARY)
        return tl_error_set(error,
                            "%s sums up the whole trace, and takes no --from or --to; "
                            "tickline cut saves a part to export",
                            table->name);
    if (!is_chosen(chosen, table))
        tl_buffer_add(chosen, &table, sizeof(void *));
    return true;
}

static void choose_all(tl_buffer *chosen, bool has_range) {
    const tl_sql_table *table;
    for (size_t i = 0; (table = tl_sql_table_at(i)); i++)
        if (!has_range || table->kind != TL_SQL_SUMMARY)
            tl_buffer_add(chosen, &table, sizeof(void *));
}

static bool choose(tl_buffer *chosen, tl_patterns names, bool is_database, bool has_range,
                   tl_error *error) {
    if (!is_database && names.count > 1)
        return tl_error_set(error, "csv and jsonl hold one table; sqlite takes several");
    if (!names.count && is_database)
        choose_all(chosen, has_range);
    else if (!names.count)
        (void)choose_named(chosen, "zones", has_range, error);
    for (size_t i = 0; i < names.count; i++)
        if (!choose_named(chosen, names.items[i], has_range, error))
            return false;
    return !chosen->failed || tl_error_set(error, "out of memory");
}

int tl_export_tables(tl_report *report, const char *format, tl_patterns names, const char *trace_id,
                     FILE *out) {
    if (trace_id && !*trace_id)
        return tl_cli_say("--trace-id is empty");
    bool (*write)(tl_tables_export *) = strcmp(format, "csv") == 0     ? tl_tables_csv
                                        : strcmp(format, "jsonl") == 0 ? tl_tables_jsonl
                                                                       : tl_tables_sqlite;
    tl_tables_export job = {&report->trace, out, report->filter.from_ns, report->filter.to_ns,
                            .trace_id = trace_id};
    tl_buffer chosen = tl_buffer_make(&tl_heap);
    bool ok = choose(&chosen, names, write == tl_tables_sqlite, report->has_range, &job.error);
    job.tables = TL_ITEMS(const tl_sql_table *, &chosen);
    job.table_count = TL_LENGTH(void *, &chosen);
    ok = ok && write(&job);
    tl_buffer_free(&chosen);
    return ok ? TL_EXIT_DONE : tl_cli_say("%s", job.error.message);
}
