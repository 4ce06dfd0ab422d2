#include "query/flame.h"
#include "cli/report.h"
#include "query/flame_paths.h"
#include "query/threads.h"

#include <stdlib.h>

static const char help[] =
    "usage: tickline flame FILE [OPTIONS]\n"
    "\n"
    "The time of finished zones, a row for each path from an outermost zone.\n"
    "\n"
    "  --folded          the lines that flame graph tools read: a path, and its self time in ns\n"
    "  --by-thread       start each path with its thread\n"
    "  --fold-recursion  merge a zone with a parent of the same site\n"
    "  --name PATTERN    only paths that end in this name; * and ? are wildcards; may be repeated\n"
    "  --thread PATTERN  only threads, fibers and tracks of this name, group or id; the same\n"
    "  --from TIME       only zones that start at or after this time in the trace, such as 1.5s\n"
    "  --to TIME         only zones that start before it (units: ns, us, ms, s, m, h)\n"
    "  --sort COLUMN     path, count, total, self, max; by default, as a tree\n" TL_REPORT_HELP;

static void answer(tl_report *report, const tl_flame_options *options, bool folded) {
    tl_flame_tree tree;
    bool ok = tl_flame_gather(&tree, &report->trace, options);
    tl_flame_paths paths = {&tree, &report->trace, report->filter.names};
    if (ok && tl_flame_count(&tree) == options->most)
        tl_cli_say("warning: only the %zu heaviest paths are told apart", options->most);
    if (folded && !(ok && tl_flame_print_folded(&paths, stdout)))
        report->status = tl_cli_say("out of memory");
    else if (!folded && tl_report_print(report, ok && tl_flame_list(&paths, &report->listing)))
        tl_report_empty(report, "finished zones", "");
    tl_flame_tree_free(&tree);
}

static int flame(int count, char **arguments) {
    static const struct option own[] = {{"thread", required_argument, NULL, 't'},
                                        {"folded", no_argument, NULL, 'f'},
                                        {"by-thread", no_argument, NULL, 'b'},
                                        {"fold-recursion", no_argument, NULL, 'r'},
                                        {0}};
    tl_report report = tl_report_make(&tl_command_flame, count, arguments);
    tl_flame_options options = {.most = TL_FLAME_NODE_LIMIT};
    tl_patterns of_threads = {0};
    tl_buffer storage = tl_buffer_make(&tl_heap);
    bool folded = false;
    for (int option; (option = tl_report_option(&report, own)) != -1;) {
        if (option == 't')
            of_threads = tl_report_pattern(&storage);
        folded |= option == 'f';
        options.by_thread |= option == 'b';
        options.fold_recursion |= option == 'r';
    }
    if (folded && (report.listing.printer.style != TL_STYLE_TEXT || report.sort ||
                   report.listing.reversed || report.has_limit))
        exit(tl_cli_say("--folded takes none of --json, --csv, --sort, --reverse and --limit"));
    tl_map threads = tl_map_make(&tl_heap);
    options.from_ns = report.filter.from_ns;
    options.to_ns = report.filter.to_ns;
    options.threads = of_threads.count ? &threads : NULL;
    tl_error error;
    bool opened = tl_report_open(&report, tl_flame_columns, NULL);
    options.processes = report.filter.processes;
    if (opened && tl_threads_choose(&threads, &report.trace, of_threads, &error))
        answer(&report, &options, folded);
    else if (opened)
        report.status = tl_cli_say("%s", error.message);
    tl_map_free(&threads);
    tl_buffer_free(&storage);
    return opened ? tl_report_close(&report) : TL_EXIT_BAD;
}

const tl_command tl_command_flame = {"flame", "time by call path, or folded stacks", help, flame};
