#include "query/find.h"
#include "cli/report.h"

#include <stdlib.h>

static const char help[] =
    "usage: tickline find FILE [OPTIONS]\n"
    "\n"
    "The slowest finished zones, a row for each: 20 of them, unless --limit says otherwise.\n"
    "In a snapshot or a cut, as many that began before the window are listed beside them.\n"
    "\n"
    "  --name PATTERN    only zones of this name; * and ? are wildcards; may be repeated\n"
    "  --with KEY=VALUE  only zones whose last value of that argument is this; =TEXT for their "
    "text\n"
    "  --min TIME        only zones that take at least this long, such as 2ms\n"
    "  --max TIME        only zones that take at most this long\n"
    "  --from TIME       only zones that start at or after this time in the trace, such as 1.5s\n"
    "  --to TIME         only zones that start before it (units: ns, us, ms, s, m, h)\n"
    "  --sort COLUMN     the order of those found: duration (default), self, start, name, "
    "thread\n" TL_REPORT_HELP;

/* `value` may be null, and with one, `key`. Returns how many there were, or SIZE_MAX out of memory.
 */
static size_t list(tl_report *report, const tl_find *find, tl_band band, const char *key,
                   const char *value) {
    tl_ranking ranking = tl_ranking_make(TL_SLOWEST_FIRST,
                                         report->has_limit ? tl_max(report->listing.limit, 1) : 20);
    bool ok =
        value ? tl_find_slowest_with(&ranking, &report->trace, find, band, key, tl_text_of(value))
              : tl_find_slowest(&ranking, &report->trace, find, band);
    if (ok)
        tl_ranking_list(&ranking, find->began_before, &report->trace, &report->listing);
    size_t count = tl_ranking_count(&ranking);
    tl_ranking_free(&ranking);
    return ok ? count : SIZE_MAX;
}

/* `with` is null, or has an equals sign. */
static void answer(tl_report *report, tl_band band, char *with) {
    tl_find find = TL_FIND_ALL;
    find.filter = report->filter;
    report->trace.skips_checks = true; /* a search that read the whole file would be no search */
    char *value = with ? strchr(with, '=') : NULL;
    if (value)
        *value++ = '\0';
    const char *key = with && *with ? with : NULL;
    bool ok = list(report, &find, band, key, value) != SIZE_MAX;
    find.began_before = true;
    size_t begun_before = ok ? list(report, &find, band, key, value) : SIZE_MAX;
    if (!begun_before)
        report->listing.printer.hidden |= TL_COLUMNS_MASK(tl_ranking_columns, "state");
    bool narrowed = with || band.min_ns || band.max_ns != UINT64_MAX;
    if (tl_report_print(report, begun_before != SIZE_MAX))
        tl_report_empty(report, narrowed ? "such zones" : "finished zones", "");
}

static int find(int count, char **arguments) {
    static const struct option own[] = {{"with", required_argument, NULL, 'w'},
                                        {"min", required_argument, NULL, 'l'},
                                        {"max", required_argument, NULL, 'm'},
                                        {0}};
    tl_report report = tl_report_make(&tl_command_find, count, arguments);
    tl_band band = TL_ANY_DURATION;
    char *with = NULL;
    for (int option; (option = tl_report_option(&report, own)) != -1;) {
        if (option != 'w')
            *(option == 'l' ? &band.min_ns : &band.max_ns) = tl_report_time();
        else if (!strchr(with = optarg, '='))
            exit(tl_cli_say("--with needs KEY=VALUE, or =TEXT, not '%s'", optarg));
    }
    if (!tl_report_open(&report, tl_ranking_columns, "duration"))
        return TL_EXIT_BAD;
    answer(&report, band, with);
    return tl_report_close(&report);
}

const tl_command tl_command_find = {"find", "the slowest zones, and when they were", help, find};
