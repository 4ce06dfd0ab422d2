#include "cli/hot.h"
#include "query/flame_paths.h"
#include "query/threads.h"

#include <stdlib.h>

static const char help[] =
    "usage: tickline flame FILE [OPTIONS]\n"
    "\n"
    "The time of finished zones, a row for each path from an outermost zone; or samples, a row "
    "for\n"
    "each path of calls.\n"
    "\n"
    "  --folded          the lines that flame graph tools read: a path, and its self time in ns "
    "or\n"
    "                    its samples\n"
    "  --by-thread       start each path with its thread\n"
    "  --fold-recursion  merge a zone with a parent of the same site, or a function with itself\n"
    "  --name PATTERN    only paths that end in this name; * and ? are wildcards; may be repeated\n"
    "  --thread PATTERN  only threads, fibers and tracks of this name, group or id; the same\n"
    "  --from TIME       only zones that start at or after this time in the trace, such as 1.5s\n"
    "  --to TIME         only zones that start before it (units: ns, us, ms, s, m, h)\n"
    "  --sort COLUMN     path, count, total, self, max; by default, as a tree\n" TL_REPORT_HELP "\n"
    "Any of these makes it a graph of samples:\n"
    "\n"
    "  --samples         paths from the outermost caller to the sampled function\n"
    "  --bottom-up       paths from the sampled function to its callers\n" TL_SAMPLE_HELP;

/* True if all went well and there are no paths to show. */
static bool print(tl_report *report, const tl_flame_paths *paths, bool ok, bool folded) {
    if (ok && tl_flame_count(paths->tree) == TL_FLAME_NODE_LIMIT)
        tl_cli_say("warning: only the %d heaviest paths are told apart", TL_FLAME_NODE_LIMIT);
    if (!folded)
        return tl_report_print(report, ok && tl_flame_list(paths, &report->listing));
    if (!(ok && tl_flame_print_folded(paths, stdout)))
        report->status = tl_cli_say("out of memory");
    return false;
}

static void answer_zones(tl_report *report, tl_sample_report *given, const tl_flame_shape *shape,
                         bool folded) {
    tl_error error;
    if (!tl_threads_choose(&given->threads, &report->trace, given->of_threads, &error)) {
        report->status = tl_cli_say("%s", error.message);
        return;
    }
    tl_flame_options options = {report->filter.from_ns,
                                report->filter.to_ns,
                                given->of_threads.count ? &given->threads : NULL,
                                shape->by_thread,
                                shape->fold_recursion,
                                shape->most,
                                report->filter.processes};
    tl_flame_tree tree;
    bool ok = tl_flame_gather(&tree, &report->trace, &options);
    if (print(report, &(tl_flame_paths){&tree, &report->trace, report->filter.names, NULL}, ok,
              folded))
        tl_report_empty(report, "finished zones",
                        tl_hot_sampling_note(&report->trace).size ? "--samples shows its samples"
                                                                  : "");
    tl_flame_tree_free(&tree);
}

static void answer_samples(tl_report *report, tl_sample_report *samples,
                           const tl_flame_shape *shape, bool folded) {
    if (!tl_sample_report_start(samples, report))
        return;
    tl_hot *hot = &samples->hot;
    tl_flame_tree tree;
    bool ok = tl_flame_gather_samples(&tree, hot, &samples->filter, shape);
    bool is_empty = print(
        report, &(tl_flame_paths){&tree, &report->trace, report->filter.names, hot}, ok, folded);
    if (ok && !hot->totals.kept.samples)
        tl_sample_report_none(samples, report);
    else if (is_empty)
        tl_report_empty(report, "paths", "");
    tl_sample_report_remarks(samples, report);
    tl_flame_tree_free(&tree);
}

static int flame(int count, char **arguments) {
    static const struct option own[] = {TL_SAMPLE_OPTIONS,
                                        {"folded", no_argument, NULL, 'f'},
                                        {"by-thread", no_argument, NULL, 'b'},
                                        {"fold-recursion", no_argument, NULL, 'r'},
                                        {"samples", no_argument, NULL, 's'},
                                        {"bottom-up", no_argument, NULL, 'u'},
                                        {0}};
    tl_report report = tl_report_make(&tl_command_flame, count, arguments);
    tl_sample_report samples = tl_sample_report_make();
    tl_flame_shape shape = {.most = TL_FLAME_NODE_LIMIT};
    bool folded = false, sampled = false;
    for (int option; (option = tl_report_option(&report, own)) != -1;) {
        sampled |= tl_sample_report_option(&samples, option) && option != 't';
        sampled |= option == 's' || option == 'u';
        folded |= option == 'f';
        shape.bottom_up |= option == 'u';
        shape.by_thread |= option == 'b';
        shape.fold_recursion |= option == 'r';
    }
    if (folded && (report.listing.printer.style != TL_STYLE_TEXT || report.sort ||
                   report.listing.reversed || report.has_limit))
        exit(tl_cli_say("--folded takes none of --json, --csv, --sort, --reverse and --limit"));
    bool opened =
        tl_report_open(&report, sampled ? tl_flame_sample_columns : tl_flame_columns, NULL);
    if (opened)
        (sampled ? answer_samples : answer_zones)(&report, &samples, &shape, folded);
    tl_sample_report_free(&samples);
    return opened ? tl_report_close(&report) : TL_EXIT_BAD;
}

const tl_command tl_command_flame = {"flame", "time or samples by call path, or folded stacks",
                                     help, flame};
