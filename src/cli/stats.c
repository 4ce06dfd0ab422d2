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
    "  --cpu             add the time on a CPU, preempted and blocked, and the cores; it needs a\n"
    "                    trace from run --sample, and decodes every zone\n"
    "  --sort COLUMN     name, count, total (default), outer, self, min, mean, p50, p99, max, "
    "file\n" TL_REPORT_HELP;

static void answer(tl_report *report, const tl_stats_filter *filter, tl_patterns channels) {
    tl_stats result;
    tl_stats_start(&result);
    result.channels = channels;
    tl_error error;
    bool ok = tl_stats_gather(&result, &report->trace, filter, &error);
    tl_cpu_time all = tl_stats_cpu_time(&result);
    bool has_cpu = tl_cpu_time_is_known(&all);
    /* The table is wide enough without three of the usual columns. */
    report->listing.printer.hidden |=
        tl_cpu_time_idle_columns(&all) << tl_stats_columns.count |
        (has_cpu ? TL_COLUMNS_MASK(tl_stats_columns, "min", "p50", "p99") : 0);
    if (!ok)
        report->status = tl_cli_say("%s", error.message);
    else if (tl_report_print_table(report, &result.table))
        tl_report_empty(
            report, filter->thread_count || channels.count ? "such zones" : "finished zones", "");
    else if (filter->with_cpu && !has_cpu)
        tl_cli_say("warning: the trace has no context switches during these zones, so their time "
                   "on a CPU is unknown; run --sample records them");
    tl_stats_free(&result);
}

static int stats(int count, char **arguments) {
    static const struct option own[] = {{"thread", required_argument, NULL, 't'},
                                        {"channel", required_argument, NULL, 'c'},
                                        {"scan", no_argument, NULL, 's'},
                                        {"cpu", no_argument, NULL, 'u'},
                                        {0}};
    tl_report report = tl_report_make(&tl_command_stats, count, arguments);
    tl_patterns of_threads = {0}, of_channels = {0};
    bool scan = false, cpu = false;
    tl_buffer threads = tl_buffer_make(&tl_heap), channels = threads;
    for (int option; (option = tl_report_option(&report, own)) != -1;) {
        if (option == 't')
            of_threads = tl_report_pattern(&threads);
        else if (option == 'c')
            of_channels = tl_report_pattern(&channels);
        else if (option == 'u')
            cpu = true;
        else
            scan = true;
    }
    tl_stats_filter filter = {report.filter.names.items, report.filter.names.count,
                              of_threads.items,          of_threads.count,
                              report.filter.from_ns,     report.filter.to_ns,
                              .ignore_summaries = scan,  .with_cpu = cpu};
    bool opened = tl_report_open(&report, cpu ? tl_stats_cpu_columns : tl_stats_columns, "total");
    filter.processes = report.filter.processes;
    if (opened)
        answer(&report, &filter, of_channels);
    tl_buffer_free(&threads);
    tl_buffer_free(&channels);
    return opened ? tl_report_close(&report) : TL_EXIT_BAD;
}

const tl_command tl_command_stats = {"stats", "count, total and percentiles of each zone", help,
                                     stats};
