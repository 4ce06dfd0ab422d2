/* A comparison in sentences, and as Markdown. */
#include "query/diff.h"

#include <math.h>

/* With the usual number of rows, this keeps a comment within the 65,536 characters of GitHub's. */
enum { LONGEST_NAME = 200 };

static const char *measure_words(const tl_diff *diff) {
    return diff->measure == TL_BY_PER_FRAME ? "total per frame"
                                            : tl_diff_measure_names[diff->measure];
}

void tl_diff_headline(tl_buffer *out, const tl_diff *diff) {
    const size_t *counts = diff->verdicts;
    if (!diff->has_gate)
        tl_text_format(out, "%zu slower and %zu faster by more than %g%% in the %s",
                       counts[TL_VERDICT_SLOWER], counts[TL_VERDICT_FASTER], diff->limit_percent,
                       measure_words(diff));
    else if (diff->failed)
        tl_text_format(out, "failed: the %s rose by more than %g%% in %zu of %zu",
                       measure_words(diff), diff->limit_percent, diff->failed, diff->judged);
    else
        tl_text_format(out, "passed: of %zu judged, none clearly rose by more than %g%% in the %s",
                       diff->judged, diff->limit_percent, measure_words(diff));
    if (counts[TL_VERDICT_NEW] || counts[TL_VERDICT_VANISHED])
        tl_text_format(out, "; %zu new, %zu vanished", counts[TL_VERDICT_NEW],
                       counts[TL_VERDICT_VANISHED]);
    tl_text_format(out, " (%zu %s against %zu)", diff->runs[TL_NEW],
                   diff->runs[TL_NEW] == 1 ? "run" : "runs", diff->runs[TL_OLD]);
}

void tl_diff_notes(tl_buffer *out, const tl_diff *diff) {
    if (diff->doubted)
        tl_text_format(out,
                       "%zu rose by more than %g%%, but by less than noise can explain; more runs "
                       "a side would tell\n",
                       diff->doubted, diff->limit_percent);
    if (diff->failed && diff->is_restless && diff->runs[TL_NEW] == 1)
        tl_buffer_add_string(out, "the machine was not steady, and one disturbed run can look like "
                                  "this; 3 runs a side would tell\n");
    if (diff->at_face_value)
        tl_buffer_add_string(out, "there are too few instances to tell their noise, so none was "
                                  "allowed for; give 3 runs a side or more\n");
    else if (diff->scant)
        tl_text_format(out,
                       "%zu had too few instances to tell the noise, and could fail only by a huge "
                       "change; give 3 runs a side or more\n",
                       diff->scant);
    if (fabs(diff->common_percent) > diff->limit_percent && diff->measure != TL_BY_COUNT)
        tl_text_format(out,
                       "most zones take at least %.0f%% %s time: either the whole build changed or "
                       "the machine did; runs that take turns on one machine would tell\n",
                       fabs(diff->common_percent), diff->common_percent > 0 ? "more" : "less");
    if (diff->gaps)
        tl_buffer_add_string(out, "a trace has gaps (a late start, lost events, or a channel "
                                  "switched on or off), so counts and totals may be short\n");
}

/* ---- Markdown ---- */

/* As a code span, the one place where a forge makes no link, mention, emoji or markup. */
static void add_literal(tl_buffer *out, tl_text text) {
    tl_buffer plain = tl_buffer_make(&tl_heap);
    size_t size = tl_min(text.size, LONGEST_NAME);
    for (int back = 0; back < 3 && size < text.size; back++)
        size -= (text.data[size] & 0xc0) == 0x80;
    tl_text_plain(&plain, (tl_text){text.data, size});
    tl_buffer_add_string(&plain, size < text.size ? "..." : size ? "" : " ");
    size_t fence = 1;
    for (size_t i = 0, run = 0; i < plain.size; i++) {
        run = plain.data[i] == '`' ? run + 1 : 0;
        fence = tl_max(fence, run + 1);
    }
    for (size_t i = 0; i < fence; i++)
        tl_buffer_add_byte(out, '`');
    tl_buffer_add_string(out, fence > 1 ? " " : "");
    for (size_t i = 0; i < plain.size; i++) {
        /* A bar ends the cell even here, and readers disagree on one after two backslashes. */
        if (plain.data[i] == '|')
            tl_buffer_add_string(out, i && plain.data[i - 1] == '\\' ? "\\x7c" : "\\|");
        else
            tl_buffer_add_byte(out, plain.data[i]);
    }
    tl_buffer_add_string(out, fence > 1 ? " " : "");
    for (size_t i = 0; i < fence; i++)
        tl_buffer_add_byte(out, '`');
    out->failed |= plain.failed;
    tl_buffer_free(&plain);
}

/* Each line as a sentence. */
static void add_sentences(tl_buffer *out, const tl_buffer *lines, const char *before,
                          const char *after) {
    for (size_t i = 0; i < lines->size; i++) {
        uint8_t byte = lines->data[i];
        bool is_first = !i || lines->data[i - 1] == '\n';
        tl_buffer_add_string(out, is_first ? before : "");
        if (byte == '\n')
            tl_buffer_add_string(out, after);
        else
            tl_buffer_add_byte(out, is_first && byte >= 'a' ? (uint8_t)(byte - 'a' + 'A') : byte);
    }
    out->failed |= lines->failed;
}

static tl_value cell_of(const tl_value *row, const char *name) {
    return row[tl_columns_find(tl_diff_columns, name)];
}

static void add_cell(tl_buffer *out, const tl_value *row, size_t column) {
    tl_value_readable(out, tl_diff_columns.items[column].type, row[column]);
}

static void add_row(tl_buffer *out, const tl_diff *diff, const tl_value *row) {
    tl_text name = cell_of(row, "name").text, verdict = cell_of(row, "verdict").text;
    bool is_zone = tl_text_equal(cell_of(row, "kind").text, tl_text_of("zone"));
    tl_buffer_add_string(out, is_zone ? "| " : name.size ? "| Frames of " : "| Frames");
    if (is_zone || name.size)
        add_literal(out, name);
    if (cell_of(row, "failed").number)
        verdict = tl_text_of("**failed**");
    tl_text_format(out, " | %.*s", (int)verdict.size, verdict.data);
    const char *const names[] = {
        "change_percent", "allowed_percent",
        "old_p50",        "old_mean",
        "old_p99",        tl_diff_shows_total(diff) ? "old_total" : "old_per_frame",
        "old_count"};
    for (size_t i = 0; i < TL_COUNT(names); i++) {
        size_t column = tl_columns_find(tl_diff_columns, names[i]);
        tl_buffer_add_string(out, " | ");
        add_cell(out, row, column);
        if (strncmp(names[i], "old_", strlen("old_")) == 0) {
            tl_buffer_add_string(out, " \xe2\x86\x92 "); /* an arrow */
            add_cell(out, row, column + 1);
        }
    }
    tl_buffer_add_string(out, " |\n");
}

/* Adds up to `limit` of the rows that are the same, or of the others. Returns how many. */
static size_t add_table(tl_buffer *out, const tl_diff *diff, bool same, size_t limit) {
    size_t count = diff->verdicts[TL_VERDICT_SAME], added = 0;
    count = same ? count : diff->table.row_count - count;
    if (!count || !limit)
        return 0;
    if (same)
        tl_text_format(out, "\n<details><summary>%zu within %g%%</summary>\n", count,
                       diff->limit_percent);
    tl_text_format(out,
                   "\n| Name | Verdict | Change | Allowed | Median | Mean | p99 | %s | Count |\n"
                   "|---|---|--:|--:|--:|--:|--:|--:|--:|\n",
                   tl_diff_shows_total(diff) ? "Total" : "Per frame");
    tl_value row[TL_TABLE_COLUMN_LIMIT];
    for (size_t place = 0; place < diff->table.row_count && added < tl_min(limit, count); place++) {
        tl_table_row(&diff->table, place, row);
        if (tl_text_equal(cell_of(row, "verdict").text, tl_text_of("same")) != same)
            continue;
        add_row(out, diff, row);
        added++;
    }
    tl_buffer_add_string(out, same ? "\n</details>\n" : "");
    return added;
}

void tl_diff_markdown(tl_buffer *out, const tl_diff *diff, size_t limit, const char *problem) {
    tl_buffer lines = tl_buffer_make(&tl_heap);
    if (problem) {
        tl_buffer_add_string(out, "**No answer:** ");
        add_literal(out, tl_text_of(problem));
        tl_buffer_add_byte(out, '\n');
    } else {
        tl_diff_headline(&lines, diff);
        tl_buffer_add_byte(&lines, '\n');
        add_sentences(out, &lines, "**", ".**\n");
    }
    lines.size = 0;
    tl_diff_notes(&lines, diff);
    add_sentences(out, &lines, "\n", ".\n");
    tl_buffer_free(&lines);
    size_t shown = add_table(out, diff, false, limit);
    shown += add_table(out, diff, true, limit - shown);
    if (shown < diff->table.row_count)
        tl_text_format(out, "\n%zu more left out.\n", diff->table.row_count - shown);
}
