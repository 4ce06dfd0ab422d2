/* The part of `tickline export` that writes SQL's tables: the formats sqlite, csv and jsonl. */
#ifndef TL_CLI_EXPORT_TABLES_H
#define TL_CLI_EXPORT_TABLES_H

#include "cli/report.h"

#define TL_EXPORT_TABLES_FORMATS                                                                   \
    "  sqlite      the tables of tickline sql, as a database\n"                                    \
    "  csv, jsonl  one of those tables\n"

#define TL_EXPORT_TABLES_HELP                                                                      \
    "For sqlite, csv and jsonl, whose rows start with trace_id, host and wall_ns:\n"               \
    "\n"                                                                                           \
    "  --table NAME         one of tickline sql --tables (default: zones). sqlite takes several\n" \
    "                       (default: all, but with --from or --to, not the summaries)\n"          \
    "  --trace-id ID        in place of an id made from the trace's contents\n"

/* `format` is one of the three. `names` are those of --table, and `trace_id` is null unless given.
 * The trace and the range are the open report's. Returns the exit status, after saying what was
 * wrong; the caller checks `out` for errors of its own, and keeps sqlite from a terminal. */
int tl_export_tables(tl_report *report, const char *format, tl_patterns names, const char *trace_id,
                     FILE *out);

#endif
