#include "query/locks.h"
#include "cli/report.h"

#include <inttypes.h>
#include <stdlib.h>

static const char help[] =
    "usage: tickline locks FILE [--holders | --waits] [OPTIONS]\n"
    "\n"
    "Contention, a row for each lock. Locks of one name and location share a row.\n"
    "\n"
    "  --holders         who held each lock, in which zone, and how long others waited meanwhile\n"
    "  --waits           single waits with their holders: the 20 longest, unless --limit is "
    "given;\n"
    "                    with --json or --csv, all of them as they end\n"
    "  --name PATTERN    only locks of this name; * and ? are wildcards; may be repeated\n"
    "  --from TIME       only waits and holds that start at or after this time, such as 1.5s\n"
    "  --to TIME         only those that start before it (units: ns, us, ms, s, m, h)\n"
    "  --sort COLUMN     any column, such as wait (default), max_wait, hold or "
    "contended\n" TL_REPORT_HELP;

enum { WAITS_SHOWN = 20 };

static int locks(int count, char **arguments) {
    static const struct option own[] = {{"holders", no_argument, NULL, TL_LOCKS_HOLDERS},
                                        {"waits", no_argument, NULL, TL_LOCKS_WAITS},
                                        {0}};
    tl_report report = tl_report_make(&tl_command_locks, count, arguments);
    tl_locks_view view = TL_LOCKS_CONTENTION;
    for (int option; (option = tl_report_option(&report, own)) != -1; view = (tl_locks_view)option)
        if (view != TL_LOCKS_CONTENTION && (int)view != option)
            exit(tl_cli_say("choose one of --holders and --waits"));

    bool waits = view == TL_LOCKS_WAITS, unlimited = waits && !report.has_limit;
    bool shortened = unlimited && report.listing.printer.style == TL_STYLE_TEXT;
    if (shortened)
        report.listing.limit = WAITS_SHOWN;
    const char *order = view == TL_LOCKS_HOLDERS  ? "blocked"
                        : unlimited && !shortened ? NULL
                                                  : "wait";
    if (!tl_report_open(&report, tl_locks_columns(view), order))
        return TL_EXIT_BAD;

    tl_remarks remarks;
    bool ok = tl_locks_list(&report.trace, view, &report.filter, &report.listing, &remarks);
    if (tl_report_print(&report, ok))
        tl_report_empty(&report,
                        waits  ? "waits for locks"
                        : view ? "holds of locks"
                               : "locks",
                        waits ? ""
                              : "tickline::lockable and the TICKLINE_LOCK_ macros record them");
    if (ok && shortened && report.listing.count > WAITS_SHOWN)
        tl_cli_say("these are %d of %" PRIu64 " waits; --limit shows more", WAITS_SHOWN,
                   report.listing.count);
    if (ok && remarks.open)
        tl_cli_say("%" PRIu64
                   " %s still waiting at the end of the trace, as in a deadlock; --waits "
                   "says for whom",
                   remarks.open, remarks.open == 1 ? "thread was" : "threads were");
    tl_report_remarks(&report, &remarks, "waits and holds in or across them are left out");
    return tl_report_close(&report);
}

const tl_command tl_command_locks = {"locks", "contention for each lock, and who held it", help,
                                     locks};
