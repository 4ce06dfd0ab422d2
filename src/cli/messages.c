#include "query/messages.h"
#include "cli/report.h"
#include "query/threads.h"

#include <stdlib.h>

static const char help[] =
    "usage: tickline messages FILE [OPTIONS]\n"
    "\n"
    "Messages and instant events, in order of time.\n"
    "\n"
    "  --severity LEAST  only this and worse: trace, debug, info, warning, error, fatal\n"
    "  --text PATTERN    only those that contain this; * and ? are wildcards; may be repeated\n"
    "  --name PATTERN    the same, but for the whole text\n"
    "  --thread PATTERN  only threads of this name, group or id; may be repeated\n"
    "  --from TIME       only those at or after this time in the trace, such as 1.5s\n"
    "  --to TIME         only those before it (units: ns, us, ms, s, m, h)\n"
    "  --stacks          print each one's whole call stack under it, if it has one\n"
    "  --sort COLUMN     time (default), thread, zone, source, text\n" TL_REPORT_HELP;

static int answer(tl_report *report, tl_message_filter filter, tl_patterns threads) {
    if (!tl_report_open(report, tl_message_columns, NULL))
        return TL_EXIT_BAD;
    tl_map chosen = tl_map_make(&tl_heap);
    filter.threads = &chosen;
    tl_error error;
    bool had_gaps = false;
    if (!tl_threads_choose(&chosen, &report->trace, threads, &error)) {
        report->status = tl_cli_say("%s", error.message);
    } else if (tl_report_print(report, tl_messages_list(&report->trace, &filter, &report->listing,
                                                        &had_gaps))) {
        if (!filter.least && !filter.parts.count && !threads.count)
            tl_report_empty(report, "messages", "TICKLINE_MESSAGE records them");
        else if (report->listing.printer.style == TL_STYLE_TEXT)
            tl_cli_say("no messages match");
    }
    if (had_gaps)
        tl_report_gaps(report, "messages may be missing");
    tl_map_free(&chosen);
    return tl_report_close(report);
}

static int messages(int count, char **arguments) {
    static const struct option options[] = {{"severity", required_argument, NULL, 's'},
                                            {"text", required_argument, NULL, 'x'},
                                            {"thread", required_argument, NULL, 't'},
                                            {"stacks", no_argument, NULL, 'k'},
                                            {0}};
    tl_report report = tl_report_make(&tl_command_messages, count, arguments);
    tl_message_filter filter = {.common = &report.filter};
    tl_patterns threads = {0};
    tl_buffer part_storage = tl_buffer_make(&tl_heap), thread_storage = part_storage;
    for (int option; (option = tl_report_option(&report, options)) != -1;) {
        if (option == 'x')
            filter.parts = tl_report_pattern(&part_storage);
        else if (option == 't')
            threads = tl_report_pattern(&thread_storage);
        else if (option == 'k')
            report.listing.printer.spells_stacks = true;
        else if (!(filter.least = tl_severity_find(optarg)))
            exit(tl_cli_say(
                "there is no severity '%s'; there are trace, debug, info, warning, error and fatal",
                optarg));
    }
    int status = answer(&report, filter, threads);
    tl_buffer_free(&part_storage);
    tl_buffer_free(&thread_storage);
    return status;
}

const tl_command tl_command_messages = {"messages", "messages and instant events, in order of time",
                                        help, messages};
