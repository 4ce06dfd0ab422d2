#include "cli/hot.h"

static const char help[] =
    "usage: tickline hot FILE [OPTIONS]\n"
    "\n"
    "Sampled functions, the hottest first. Self samples were taken in the function; total ones in "
    "it\n"
    "or in what it calls. Without --limit, --json or --csv, the first 30 are shown.\n"
    "\n"
    "  --name PATTERN    only functions of this name; * and ? are wildcards; may be "
    "repeated\n" TL_SAMPLE_HELP TL_SAMPLE_RANGE_HELP
    "  --sort COLUMN     self (default), total, name, module, file\n" TL_REPORT_HELP;

enum { FUNCTIONS_SHOWN = 30 };

static void say_how_many(const tl_hot *hot, bool is_shortened) {
    tl_buffer text = tl_buffer_make(&tl_heap);
    tl_amount kept = hot->totals.kept;
    bool is_time = hot->totals.counter == TL_COUNTER_TIME;
    tl_text_grouped(&text, kept.samples);
    tl_buffer_add_string(&text, kept.samples == 1 ? " sample, for " : " samples, for ");
    (is_time ? tl_text_duration : tl_text_grouped)(&text, kept.weight);
    tl_text_format(&text, " %s", is_time ? "on a CPU" : tl_counter_name(hot->totals.counter));
    tl_cli_say("%.*s%s", (int)text.size, tl_buffer_text(&text).data,
               is_shortened ? "; --limit shows more functions" : "");
    tl_buffer_free(&text);
}

static void answer(tl_report *report, tl_sample_report *samples) {
    tl_hot *hot = &samples->hot;
    bool is_text = report->listing.printer.style == TL_STYLE_TEXT;
    if (is_text && !report->has_limit)
        report->listing.limit = FUNCTIONS_SHOWN;
    bool ok = tl_hot_gather(hot, &samples->filter, NULL);
    if (ok)
        tl_hot_list(hot, report->filter.names, &report->listing);
    bool is_empty = tl_report_print(report, ok);
    if (is_empty && !hot->totals.kept.samples)
        tl_sample_report_none(samples, report);
    else if (is_empty)
        tl_report_empty(report, "functions", "");
    else if (is_text && report->status == TL_EXIT_DONE)
        say_how_many(hot, !report->has_limit && report->listing.count > FUNCTIONS_SHOWN);
    tl_sample_report_remarks(samples, report);
}

static int hot(int count, char **arguments) {
    static const struct option own[] = {TL_SAMPLE_OPTIONS, {0}};
    tl_report report = tl_report_make(&tl_command_hot, count, arguments);
    tl_sample_report samples = tl_sample_report_make();
    for (int option; (option = tl_report_option(&report, own)) != -1;)
        (void)tl_sample_report_option(&samples, option);
    bool opened = tl_report_open(&report, tl_hot_columns, NULL);
    if (opened && tl_sample_report_start(&samples, &report))
        answer(&report, &samples);
    tl_sample_report_free(&samples);
    return opened ? tl_report_close(&report) : TL_EXIT_BAD;
}

const tl_command tl_command_hot = {"hot", "the functions that samples were taken in", help, hot};
