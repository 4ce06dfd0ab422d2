/* tickline flows and tickline async, which differ only in their records and their columns. */
#include "query/flows.h"
#include "cli/report.h"

#define OPTIONS_HELP                                                                               \
    "  --list            a row for each one, as it ends\n"                                         \
    "  --name PATTERN    only those of this name; * and ? are wildcards; may be repeated\n"        \
    "  --from TIME       only those that begin at or after this time in the trace, such as 1.5s\n" \
    "  --to TIME         only those that begin before it (units: ns, us, ms, s, m, h)\n"           \
    "  --sort COLUMN     any column, such as total (default), count, p99 or, in a list, "          \
    "duration\n" TL_REPORT_HELP

static const char flows_help[] =
    "usage: tickline flows FILE [OPTIONS]\n"
    "\n"
    "Flows, a row for each name: their steps, changes of thread, and time from begin to end.\n"
    "\n" OPTIONS_HELP;

static const char async_help[] = "usage: tickline async FILE [OPTIONS]\n"
                                 "\n"
                                 "Statistics of async zones, a row for each site.\n"
                                 "\n" OPTIONS_HELP;

static int answer(const tl_command *command, int count, char **arguments) {
    static const struct option own[] = {{"list", no_argument, NULL, 'l'}, {0}};
    tl_report report = tl_report_make(command, count, arguments);
    tl_flows_query query = {.async = command == &tl_command_async};
    while (tl_report_option(&report, own) != -1)
        query.each = true;
    if (!tl_report_open(&report, tl_flows_columns(&query), query.each ? NULL : "total"))
        return TL_EXIT_BAD;
    query.filter = report.filter;
    tl_remarks remarks;
    if (tl_report_print(&report, tl_flows_list(&report.trace, &query, &report.listing, &remarks)))
        tl_report_empty(&report, query.async ? "async zones" : "flows",
                        query.async ? "TICKLINE_ASYNC_BEGIN starts one"
                                    : "TICKLINE_FLOW_BEGIN starts one");
    tl_report_remarks(&report, &remarks, "some may be missing or seem unfinished");
    return tl_report_close(&report);
}

static int flows(int count, char **arguments) {
    return answer(&tl_command_flows, count, arguments);
}

static int async(int count, char **arguments) {
    return answer(&tl_command_async, count, arguments);
}

const tl_command tl_command_flows = {"flows", "latency of work that passes between threads",
                                     flows_help, flows};
const tl_command tl_command_async = {"async", "count, total and percentiles of each async zone",
                                     async_help, async};
