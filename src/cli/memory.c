#include "query/memory.h"
#include "cli/report.h"

#include <stdlib.h>

static const char help[] =
    "usage: tickline memory FILE [--over-time | --at TIME | --leaks] [OPTIONS]\n"
    "\n"
    "Allocations, the peak, and what is live at the end, a row for each pool.\n"
    "\n"
    "  --over-time       the same for each step of time\n"
    "  --step TIME       the length of a step, such as 100ms; implies --over-time\n"
    "  --at TIME         what is live at this time in the trace (units: ns, us, ms, s, m, h)\n"
    "  --leaks           what is never freed, by the place that allocated it\n"
    "  --by WHAT         a row for each pool, zone, site (a line that allocates) or block\n"
    "  --name PATTERN    only pools of this name; * and ? are wildcards; may be repeated\n"
    "  --from TIME       only from this time on; with --at, --leaks or --by block, only blocks\n"
    "                    that were allocated from then on\n"
    "  --to TIME         the same, up to this time\n"
    "  --sort COLUMN     any column of the table, such as peak, live or "
    "allocations\n" TL_REPORT_HELP;

static tl_memory_query read_options(tl_report *report) {
    static const struct option own[] = {
        {"over-time", no_argument, NULL, 'o'}, {"step", required_argument, NULL, 's'},
        {"at", required_argument, NULL, 'a'},  {"leaks", no_argument, NULL, 'l'},
        {"by", required_argument, NULL, 'b'},  {0}};
    tl_memory_query query = {.at_ns = UINT64_MAX};
    int view = 0;
    bool grouped = false;
    for (int option; (option = tl_report_option(report, own)) != -1;) {
        if (option == 'b') {
            if (!tl_memory_grouping_find(optarg, &query.by))
                exit(tl_cli_say("--by takes pool, zone, site or block, not '%s'", optarg));
            grouped = true;
            continue;
        }
        if (option == 'a')
            query.at_ns = tl_report_time();
        if (option == 's' && !(query.step_ns = tl_report_time()))
            exit(tl_cli_say("--step must be longer than 0"));
        option = option == 's' ? 'o' : option;
        if (view && view != option)
            exit(tl_cli_say("choose one of --over-time, --at and --leaks"));
        view = option;
    }
    if (view == 'o' && query.by == TL_BY_BLOCK)
        exit(tl_cli_say("--over-time goes by pool, zone or site, not by block"));
    query.view = view == 'o' ? TL_MEMORY_OVER_TIME : view ? TL_MEMORY_LIVE : TL_MEMORY_USAGE;
    query.by = view == 'l' && !grouped ? TL_BY_SITE : query.by;
    return query;
}

static int memory(int count, char **arguments) {
    tl_report report = tl_report_make(&tl_command_memory, count, arguments);
    tl_memory_query query = read_options(&report);
    if (!tl_report_open(&report, tl_memory_columns(&query), tl_memory_order(&query)))
        return TL_EXIT_BAD;
    query.filter = report.filter;
    tl_remarks remarks;
    if (tl_report_print(&report,
                        tl_memory_list(&report.trace, &query, &report.listing, &remarks))) {
        if (query.view != TL_MEMORY_LIVE || remarks.no_records)
            tl_report_empty(&report, "allocations", "TICKLINE_ALLOC and TICKLINE_FREE record them");
        else
            tl_report_empty(&report,
                            query.at_ns == UINT64_MAX ? "leaks" : "blocks live at that time", "");
    }
    tl_report_remarks(&report, &remarks, "blocks may be missing, or counted after they were freed");
    return tl_report_close(&report);
}

const tl_command tl_command_memory = {"memory", "usage, peak and leaks, by pool and by zone", help,
                                      memory};
