#include "query/parameters.h"
#include "cli/report.h"

static const char help[] =
    "usage: tickline parameters FILE [OPTIONS]\n"
    "\n"
    "Each parameter's declaration and changes, in order of time.\n"
    "\n"
    "  --name PATTERN    only parameters of this name; * and ? are wildcards; may be repeated\n"
    "  --from TIME       only changes at or after this time in the trace, such as 1.5s\n"
    "  --to TIME         only changes before it (units: ns, us, ms, s, m, h)\n"
    "  --sort COLUMN     time (default), name, value\n" TL_REPORT_HELP;

static int parameters(int count, char **arguments) {
    tl_report report = tl_report_make(&tl_command_parameters, count, arguments);
    (void)tl_report_option(&report, NULL);
    if (!tl_report_open(&report, tl_parameter_columns, NULL))
        return TL_EXIT_BAD;
    bool had_gaps;
    if (tl_report_print(
            &report, tl_parameters_list(&report.trace, &report.filter, &report.listing, &had_gaps)))
        tl_report_empty(&report, "parameters", "");
    if (had_gaps)
        tl_report_gaps(&report, "changes may be missing");
    return tl_report_close(&report);
}

const tl_command tl_command_parameters = {
    "parameters", "the program's parameters, and who changed them", help, parameters};
