#include "query/stats.h"
#include "cli/report.h"

static const char help[] =
    "usage: tickline stats FILE [OPTIONS]\n"
    "\n"
    "Statistics of finished zones, a row for each site.\n"
    "\n"
    "  --name PATTERN    only zones of this name; * and ? are wildcards; may be repeated\n"
    "  --thread PATTERN  only threads, fibers and tracks of this name, group or id; the same\n"
    "  --channel PATTERN only zones in this channel, where '' is the default one; the same\n"
    "  --from TIME       only zones that start at or after this time in the trace, such as 1.5s\n"
    "  --to TIME         only zones that start before it (units: ns, us, ms, s, m, h)\n"
    "  --scan            decode every zone, even where the file's summaries have the answer\n"
    "  --sort COLUMN     name, count, total (default), outer, self, min, mean, p50, p99, max, "
    "file\n" TL_REPORT_HELP;

static void answer(tl_report *report, const tl_stats_filter *filter, tl_patterns channels) {
    tl_stats result;
    tl_stats_start(&result);
    result.channels = channels;
    tl_error error;
    if (!tl_stats_gather(&result, &report->trace, filter, &error))
        report->status = tl_cli_say("%s", error.message);
    else if (tl_report_print_table(report, &result.table))
        tl_report_empty(
            report, filter->thread_count || channels.count ? "such zones" : "finished zones", "");
    tl_stats_free(&result);
}

static int stats(int count, char **arguments) {
    static const struct option own[] = {{"thread", required_argument, NULL, 't'},
                                        {"channel", required_argument, NULL, 'c'},
                                        {"scan", no_argument, NULL, 's'},
                                        {0}};
    tl_report report = tl_report_make(&tl_command_stats, count, arguments);
    tl_patterns of_threads = {0}, of_channels = {0};
    bool scan = false;
    tl_buffer threads = tl_buffer_make(&tl_heap), channels = threads;
    for (int option; (option = tl_report_option(&report, own)) != -1;) {
        if (option == 't')
            of_threads = tl_report_pattern(&threads);
        else if (option == 'c')
            of_channels = tl_report_pattern(&channels);
        else
            scan = true;
    }
    tl_stats_filter filter = {report.filter.names.items, report.filter.names.count,
                              of_threads.items,          of_threads.count,
                              report.filter.from_ns,     report.filter.to_ns,
                              .ignore_summaries = scan};
    bool opened = tl_report_open(&report, tl_stats_columns, "total");
    filter.processes = report.filter.processes;
    if (opened)
        answer(&report, &filter, of_channels);
    tl_buffer_free(&threads);
    tl_buffer_free(&channels);
    return opened ? tl_report_close(&report) : TL_EXIT_BAD;
}

const tl_command tl_command_stats = {"stats", "count, total and percentiles of each zone", help,
                                     stats};
