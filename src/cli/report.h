/* What the commands that print a table share: their common options, and the printing.
 *
 *   tl_report report = tl_report_make(&command, count, arguments);
 *   for (int option; (option = tl_report_option(&report, own_options)) != -1;) ...
 *   if (!tl_report_open(&report, columns, "total")) return TL_EXIT_BAD;
 *   bool ok = some_query(&report.trace, &report.filter, &report.listing);
 *   if (tl_report_print(&report, ok)) tl_report_empty(&report, "frames", "TICKLINE_FRAME marks
 * them"); return tl_report_close(&report);
 */
#ifndef TL_CLI_REPORT_H
#define TL_CLI_REPORT_H

#include "cli/cli.h"
#include "query/filter.h"
#include "query/table_cells.h"
#include "query/table_listing.h"

/* The last lines of a table command's help. It describes --name, --from, --to and --sort itself. */
#define TL_REPORT_HELP                                                                             \
    "  --pid PID         only this process; may be repeated\n"                                     \
    "  --reverse         the other way round\n"                                                    \
    "  --limit N         only the first N rows\n"                                                  \
    "  --json, --csv     for programs: every column, times in nanoseconds\n"

typedef struct {
    const tl_command *command;
    int count;
    char **arguments;

    tl_filter filter;
    bool has_range, has_limit; /* whether --from or --to, and --limit, were given */
    const char *sort;          /* as given, or null */
    tl_listing listing;        /* has the style, the limit and --reverse */
    tl_trace trace;

    tl_buffer names, pids, processes;
    int status;
} tl_report;

tl_report tl_report_make(const tl_command *command, int count, char **arguments);

/* Takes the common options, and returns each of the command's own; -1 at the end. `own` ends with
 * zeros and may be null. Its values are below 256 and not 'h'. Exits after help or a mistake. */
int tl_report_option(tl_report *report, const struct option *own);

/* These read `optarg`, or exit with the reason. `option` is its name, for the message. */
uint64_t tl_report_time(void);
uint64_t tl_report_number(const char *option);
uint64_t tl_report_budget(void); /* a time or a rate */
/* Adds `optarg` to `storage`, and returns all that it holds. */
tl_patterns tl_report_pattern(tl_buffer *storage);

/* Checks --sort against the columns, opens the trace, and puts the processes of --pid in the
 * filter. `sort` is the default; null leaves the
 * rows as they come. A "pid" column is left out of the text when there is only one process. On
 * failure it says why and frees the report. */
bool tl_report_open(tl_report *report, tl_columns columns, const char *sort);

/* Ends the listing; `ok` false means that the query ran out of memory. True if all went well and
 * there were no rows. */
bool tl_report_print(tl_report *report, bool ok);
/* The same for a query that keeps its own table, and leaves the listing alone. */
bool tl_report_print_table(tl_report *report, tl_table *table);

/* Says why there are no `things`: the filter, if there is one, or else that the trace has none. */
void tl_report_empty(const tl_report *report, const char *things, const char *hint);
/* Warns that records may be missing (tl_replay_had_gaps), with what follows from that. */
void tl_report_gaps(const tl_report *report, const char *consequence);

/* That, if there were gaps, and a pointer to tickline info if there were mistakes. */
void tl_report_remarks(const tl_report *report, const tl_remarks *remarks, const char *consequence);

/* Returns the exit status. */
int tl_report_close(tl_report *report);

#endif
