#include "query/stats.h"
#include "base/text.h"
#include "cli/cli.h"

#include <stdlib.h>

static const char help[] =
    "usage: tickline stats FILE [OPTIONS]\n"
    "\n"
    "Statistics of finished zones, a row for each site.\n"
    "\n"
    "  --name PATTERN    only zones of this name; * and ? are wildcards; may be repeated\n"
    "  --thread PATTERN  only threads of this name or id; may be repeated\n"
    "  --from TIME       only zones that start at or after this time in the trace, such as 1.5s\n"
    "  --to TIME         only zones that start before it (units: ns, us, ms, s, m, h)\n"
    "  --sort COLUMN     name, count, total (default), outer, self, min, mean, p50, p99, max, "
    "file\n"
    "  --reverse         the other way round\n"
    "  --limit N         only the first N rows\n"
    "  --scan            decode every zone, even where the file's summaries have the answer\n"
    "  --json, --csv     for programs: every column, times in nanoseconds\n";

typedef struct {
    tl_stats_filter filter;
    tl_buffer names, threads;
    size_t sort, limit;
    bool reversed;
    tl_style style;
} request;

enum { NAME = 256, THREAD, FROM, TO, SORT, REVERSE, LIMIT, SCAN, JSON, CSV };

static bool take_option(request *self, const tl_table *table, int option, tl_error *error) {
    switch (option) {
    case NAME:
    case THREAD:
        tl_buffer_add(option == NAME ? &self->names : &self->threads, &optarg, sizeof optarg);
        return (!self->names.failed && !self->threads.failed) ||
               tl_error_set(error, "out of memory");
    case FROM:
    case TO:
        return tl_text_parse_duration(optarg, option == FROM ? &self->filter.from_ns
                                                             : &self->filter.to_ns) ||
               tl_error_set(error,
                            "'%s' is not a time; give a number and a unit, such as 250ms or 1.5s",
                            optarg);
    case SORT:
        self->sort = tl_table_find(table, optarg);
        return self->sort < table->column_count ||
               tl_error_set(error, "there is no column '%s' to sort by; see tickline stats --help",
                            optarg);
    case LIMIT:
        self->limit = strtoull(optarg, NULL, 10);
        return (*optarg && !optarg[strspn(optarg, "0123456789")]) ||
               tl_error_set(error, "--limit needs a whole number, not '%s'", optarg);
    case JSON:
    case CSV:
        if (self->style == (option == JSON ? TL_STYLE_CSV : TL_STYLE_JSON))
            return tl_error_set(error, "choose one of --json and --csv");
        self->style = option == JSON ? TL_STYLE_JSON : TL_STYLE_CSV;
        return true;
    default:
        *(option == SCAN ? &self->filter.ignore_summaries : &self->reversed) = true;
        return true;
    }
}

static int answer(request *self, tl_stats *stats, int count, char **arguments) {
    static const struct option options[] = {
        {"name", required_argument, NULL, NAME},   {"thread", required_argument, NULL, THREAD},
        {"from", required_argument, NULL, FROM},   {"to", required_argument, NULL, TO},
        {"sort", required_argument, NULL, SORT},   {"reverse", no_argument, NULL, REVERSE},
        {"limit", required_argument, NULL, LIMIT}, {"scan", no_argument, NULL, SCAN},
        {"json", no_argument, NULL, JSON},         {"csv", no_argument, NULL, CSV},
        {"help", no_argument, NULL, 'h'},          {0}};
    tl_error error;
    for (int option;
         (option = tl_cli_option(&tl_command_stats, count, arguments, ":h", options)) != -1;)
        if (!take_option(self, &stats->table, option, &error))
            return tl_cli_say("%s", error.message);
    tl_stats_filter *filter = &self->filter;
    if (filter->from_ns > filter->to_ns)
        return tl_cli_say("--from is later than --to");
    filter->names = TL_ITEMS(const char *, &self->names);
    filter->name_count = TL_LENGTH(char *, &self->names);
    filter->threads = TL_ITEMS(const char *, &self->threads);
    filter->thread_count = TL_LENGTH(char *, &self->threads);

    tl_trace trace;
    if (!tl_cli_open(&tl_command_stats, count, arguments, &trace))
        return TL_EXIT_BAD;
    int status = TL_EXIT_DONE;
    if (!tl_stats_gather(stats, &trace, filter, &error))
        status = tl_cli_say("%s", error.message);
    else if (!tl_table_sort(&stats->table, self->sort, self->reversed) ||
             !tl_table_print(&stats->table, self->style, self->limit, stdout))
        status = tl_cli_say("out of memory");
    else if (!stats->table.row_count && filter->name_count && self->style == TL_STYLE_TEXT)
        tl_cli_say("no zone matches; a name must match whole, so try '*%s*'", filter->names[0]);
    return tl_cli_close(&trace, arguments[optind], stdout, status);
}

static int stats(int count, char **arguments) {
    tl_stats result;
    tl_stats_start(&result);
    request self = {.filter.to_ns = UINT64_MAX,
                    .sort = tl_table_find(&result.table, "total"),
                    .limit = SIZE_MAX};
    self.names = self.threads = tl_buffer_make(&tl_heap);
    int status = answer(&self, &result, count, arguments);
    tl_buffer_free(&self.names);
    tl_buffer_free(&self.threads);
    tl_stats_free(&result);
    return status;
}

const tl_command tl_command_stats = {"stats", "count, total and percentiles of each zone", help,
                                     stats};
