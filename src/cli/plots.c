#include "query/plots.h"
#include "cli/report.h"

static const char help[] =
    "usage: tickline plots FILE [OPTIONS]\n"
    "\n"
    "Plots, a row for each series.\n"
    "\n"
    "  --list            a row for each value instead, in order of time\n"
    "  --name PATTERN    only series of this name; * and ? are wildcards; may be repeated\n"
    "  --from TIME       only values at or after this time in the trace, such as 1.5s\n"
    "  --to TIME         only values before it (units: ns, us, ms, s, m, h)\n"
    "  --sort COLUMN     name (default), count, min, mean, max, last; with --list, "
    "value\n" TL_REPORT_HELP;

static int plots(int count, char **arguments) {
    static const struct option options[] = {{"list", no_argument, NULL, 'l'}, {0}};
    tl_report report = tl_report_make(&tl_command_plots, count, arguments);
    bool list = false, had_gaps;
    while (tl_report_option(&report, options) != -1)
        list = true;
    if (!tl_report_open(&report, list ? tl_plot_value_columns : tl_series_columns,
                        list ? NULL : "name"))
        return TL_EXIT_BAD;
    bool ok = (list ? tl_plots_list_values : tl_plots_list_series)(&report.trace, &report.filter,
                                                                   &report.listing, &had_gaps);
    if (tl_report_print(&report, ok))
        tl_report_empty(&report, "plot values", "TICKLINE_PLOT records them");
    if (had_gaps)
        tl_report_gaps(&report, "values may be missing");
    return tl_report_close(&report);
}

const tl_command tl_command_plots = {"plots", "range, mean and values of each plot", help, plots};
