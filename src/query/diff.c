#include "query/diff.h"

#include "query/frames.h"

#include <math.h>
#include <stdlib.h>

/* The figures come in pairs, old and new. */
enum {
    NAME,
    KIND,
    VERDICT,
    CHANGE,
    ALLOWED,
    FIRST_FIGURE,
    FAILED = FIRST_FIGURE + 2 * TL_BY_LIMIT,
    FILE_NAME,
    LINE
};

static const tl_diff_measure figure_order[TL_BY_LIMIT] = {
    TL_BY_MEDIAN, TL_BY_MEAN, TL_BY_P99, TL_BY_PER_FRAME, TL_BY_TOTAL, TL_BY_COUNT};

static const tl_column columns[] = {
    [NAME] = {"name", "name", TL_VALUE_TEXT},
    [KIND] = {"kind", NULL, TL_VALUE_TEXT},
    [VERDICT] = {"verdict", "verdict", TL_VALUE_TEXT},
    [CHANGE] = {"change_percent", "change", TL_VALUE_REAL},
    [ALLOWED] = {"allowed_percent", "allowed", TL_VALUE_REAL},
    {"old_p50_ns", "median", TL_VALUE_NS},
    {"new_p50_ns", "now", TL_VALUE_NS},
    {"old_mean_ns", "mean", TL_VALUE_NS},
    {"new_mean_ns", "now", TL_VALUE_NS},
    {"old_p99_ns", "p99", TL_VALUE_NS},
    {"new_p99_ns", "now", TL_VALUE_NS},
    {"old_per_frame_ns", "per frame", TL_VALUE_NS},
    {"new_per_frame_ns", "now", TL_VALUE_NS},
    {"old_total_ns", "total", TL_VALUE_NS},
    {"new_total_ns", "now", TL_VALUE_NS},
    {"old_count", "count", TL_VALUE_COUNT},
    {"new_count", "now", TL_VALUE_COUNT},
    [FAILED] = {"failed", NULL, TL_VALUE_BOOLEAN},
    [FILE_NAME] = {"file", NULL, TL_VALUE_PATH},
    [LINE] = {"line", NULL, TL_VALUE_LINE},
};

const tl_columns tl_diff_columns = TL_COLUMNS_OF(columns);

const char *const tl_diff_measure_names[TL_BY_LIMIT] = {"median", "mean",      "p99",
                                                        "total",  "per-frame", "count"};

tl_diff_measure tl_diff_measure_find(const char *name) {
    tl_diff_measure measure = TL_BY_MEDIAN;
    while (measure < TL_BY_LIMIT && strcmp(name, tl_diff_measure_names[measure]) != 0)
        measure++;
    return measure;
}

/* One name in one run. Most run-time names are used once, and so need no sample kept. */
typedef struct {
    uint64_t only_ns, frames;
    uint32_t sample;   /* 1 + its place in `samples`; 0 for a single instance */
    uint32_t previous; /* 1 + the place of the name's record before this; or 0 */
    uint8_t side;
    bool is_leaf;
} record;

/* A name; its place is its key's id. */
typedef struct {
    uint32_t last; /* 1 + the place of its latest record */
    uint32_t file, line, color;
    float change, allowed; /* logarithms; NaN if it cannot be compared */
    uint32_t shown;        /* in `shown`: its label if that is not its name, and both percentages */
    uint8_t verdict;
    bool failed;
} entry;

typedef struct {
    tl_sample samples[2][TL_DIFF_RUN_LIMIT];
    tl_side sides[2];
} all_runs;

static tl_diff_kind kind_of(const tl_diff *self, uint32_t id) {
    return (tl_diff_kind)tl_intern_get(&self->keys, id).data[0];
}

static tl_text name_of(const tl_diff *self, uint32_t id) {
    tl_text key = tl_intern_get(&self->keys, id);
    return (tl_text){key.data + 1, key.size - 1};
}

static entry *entry_of(const tl_diff *self, uint32_t id) {
    return &TL_ITEMS(entry, &self->entries)[id];
}

static void load_runs(all_runs *out, const tl_diff *self, uint32_t id) {
    out->sides[TL_OLD] = (tl_side){out->samples[TL_OLD], 0};
    out->sides[TL_NEW] = (tl_side){out->samples[TL_NEW], 0};
    for (uint32_t place = entry_of(self, id)->last; place;) {
        const record *run = &TL_ITEMS(record, &self->records)[place - 1];
        tl_sample *sample = &out->samples[run->side][out->sides[run->side].count++];
        *sample = run->sample ? TL_ITEMS(tl_sample, &self->samples)[run->sample - 1]
                              : tl_sample_of(&(tl_measure){1, run->only_ns, run->only_ns,
                                                           .max_ns = run->only_ns});
        sample->frames = run->frames;
        sample->is_leaf = run->is_leaf;
        place = run->previous;
    }
}

/* ---- Reading ---- */

typedef struct {
    tl_diff *diff;
    tl_diff_side side;
    tl_diff_kind kind;
    uint64_t frames; /* of the main set, or else of the one that has most */
    bool has_main;
    tl_buffer key;
} reading;

static void take_name(void *context, const tl_site *site, const tl_measure *measure) {
    reading *run = context;
    tl_diff *self = run->diff;
    if (run->kind == TL_DIFF_FRAME && !run->has_main) {
        run->has_main = !site->name.size;
        run->frames = run->has_main ? measure->count : tl_max(run->frames, measure->count);
    }
    run->key.size = 0;
    tl_buffer_add_byte(&run->key, (uint8_t)run->kind);
    tl_buffer_add(&run->key, site->name.data, site->name.size);
    self->out_of_memory |= run->key.failed || TL_LENGTH(record, &self->records) >= UINT32_MAX;
    if (self->out_of_memory)
        return;
    uint32_t id = tl_intern_add(&self->keys, tl_buffer_text(&run->key));
    uint32_t file = tl_intern_add(&self->files, site->file);
    if (id == TL_INTERN_FAILED || file == TL_INTERN_FAILED ||
        (id == TL_LENGTH(entry, &self->entries) &&
         !tl_buffer_extend(&self->entries, sizeof(entry)))) {
        self->out_of_memory = true;
        return;
    }
    tl_sample sample = tl_sample_of(measure);
    if (measure->count > 1)
        tl_buffer_add(&self->samples, &sample, sizeof sample);
    bool is_zone = run->kind == TL_DIFF_ZONE;
    record added = {measure->total_ns,
                    is_zone ? run->frames : measure->count,
                    measure->count > 1 ? (uint32_t)TL_LENGTH(tl_sample, &self->samples) : 0,
                    entry_of(self, id)->last,
                    (uint8_t)run->side,
                    is_zone && sample.is_leaf};
    tl_buffer_add(&self->records, &added, sizeof added);
    *entry_of(self, id) = (entry){(uint32_t)TL_LENGTH(record, &self->records), file, site->line,
                                  .color = site->color};
    self->out_of_memory |= self->samples.failed || self->records.failed;
}

bool tl_diff_add(tl_diff *diff, tl_diff_side side, tl_trace *trace, const tl_filter *filter) {
    reading run = {diff, side, TL_DIFF_FRAME, .key = tl_buffer_make(&tl_heap)};
    /* The pass over the zones checks every block, and once is enough. */
    bool skipped_checks = trace->skips_checks;
    trace->skips_checks = true;
    bool ok = tl_run_frames(trace, filter, take_name, &run, &diff->gaps);
    trace->skips_checks = skipped_checks;
    run.kind = TL_DIFF_ZONE;
    ok = ok && tl_run_zones(trace, filter, take_name, &run);
    diff->runs[side]++;
    diff->has_frames |= run.frames > 0;
    tl_buffer_free(&run.key);
    return ok && !diff->out_of_memory;
}

/* ---- Judging ---- */

static bool fits(const tl_diff *self, uint32_t id, tl_patterns patterns) {
    tl_text name = name_of(self, id);
    if (kind_of(self, id) == TL_DIFF_FRAME && !name.size)
        return tl_patterns_keep(patterns, tl_text_of("main")) ||
               tl_patterns_keep(patterns, tl_text_of(TL_MAIN_FRAMES)) ||
               tl_patterns_keep(patterns, name);
    return tl_patterns_keep(patterns, name);
}

static bool is_gated(const tl_diff *self, uint32_t id) {
    tl_diff_kind kind = kind_of(self, id);
    if (!self->has_gate || !fits(self, id, self->names))
        return false;
    if (!self->gated[TL_DIFF_FRAME].count && !self->gated[TL_DIFF_ZONE].count)
        return kind == TL_DIFF_ZONE;
    return self->gated[kind].count && fits(self, id, self->gated[kind]);
}

/* NaN if either side lacks the figure. */
static double change_of(const tl_diff *self, const all_runs *runs) {
    double before = tl_side_figure(runs->sides[TL_OLD], self->measure);
    double after = tl_side_figure(runs->sides[TL_NEW], self->measure);
    return isnan(before + after) ? NAN : tl_log_ns(after) - tl_log_ns(before);
}

static bool survey(tl_diff *self, all_runs *runs, tl_climate *climate) {
    size_t scant = 0;
    *climate = tl_climate_make();
    for (uint32_t id = 0; id < tl_intern_count(&self->keys); id++) {
        load_runs(runs, self, id);
        tl_side before = runs->sides[TL_OLD], after = runs->sides[TL_NEW];
        if (isnan(change_of(self, runs)))
            continue;
        tl_climate_add(climate, before, after);
        bool is_scant = tl_noise_is_unknown(climate, before, after), gated = is_gated(self, id);
        climate->tested += !is_scant && (gated || !self->has_gate);
        self->judged += gated;
        scant += gated && is_scant;
    }
    bool ok = tl_climate_settle(climate);
    self->scant = climate->is_exact || self->measure == TL_BY_COUNT ? 0 : scant;
    self->at_face_value = self->scant && self->scant == self->judged;
    self->is_restless = !climate->is_exact && climate->lesser_unrest > 0;
    self->common_percent = 100 * expm1(climate->common);
    return ok;
}

static void judge(tl_diff *self, uint32_t id, const all_runs *runs, const tl_climate *climate) {
    entry *row = entry_of(self, id);
    tl_side before = runs->sides[TL_OLD], after = runs->sides[TL_NEW];
    double change = change_of(self, runs);
    row->change = row->allowed = (float)change;
    if (isnan(change)) {
        row->verdict = !before.count  ? TL_VERDICT_NEW
                       : !after.count ? TL_VERDICT_VANISHED
                                      : TL_VERDICT_UNCLEAR;
        return;
    }
    bool gated = is_gated(self, id);
    /* Exactly the limit is not above it, however the division rounds. */
    double limit = log1p(self->limit_percent / 100) + 1e-9;
    double allowed = gated && self->at_face_value
                         ? limit
                         : tl_noise_allowance(climate, before, after, self->measure, limit);
    row->allowed = (float)allowed;
    if (fabs(change) <= limit)
        row->verdict = TL_VERDICT_SAME;
    else if (change > 0)
        row->verdict = change > allowed ? TL_VERDICT_SLOWER : TL_VERDICT_UNCLEAR;
    /* NOLINTNEXTLINE(readability-suspicious-call-argument): a gain is a loss the other way round */
    else if (-change > tl_noise_allowance(climate, after, before, self->measure, limit))
        row->verdict = TL_VERDICT_FASTER;
    else
        row->verdict = TL_VERDICT_UNCLEAR;
    row->failed = gated && row->verdict == TL_VERDICT_SLOWER;
    self->failed += row->failed;
    self->doubted += gated && row->verdict == TL_VERDICT_UNCLEAR && change > 0;
}

/* To a hundredth, and never a negative zero. */
static double percent_of(float logarithm) {
    return round(10000 * expm1((double)logarithm)) / 100 + 0.0;
}

static void add_shown(tl_diff *self, uint32_t id) {
    entry *row = entry_of(self, id);
    tl_buffer *out = &self->shown;
    tl_text name = name_of(self, id);
    row->shown = (uint32_t)out->size;
    if (kind_of(self, id) == TL_DIFF_FRAME) {
        tl_buffer_add_string(out, name.size ? "(frames) " : "(frames)");
        tl_buffer_add(out, name.data, strnlen(name.size ? name.data : "", name.size));
    }
    tl_buffer_add_byte(out, 0);
    const double percents[] = {percent_of(row->change), percent_of(row->allowed)};
    for (size_t i = 0; i < TL_COUNT(percents); i++) {
        if (percents[i] >= 900)
            tl_text_format(out, "x%.0f", 1 + percents[i] / 100);
        else if (!isnan(percents[i]))
            tl_text_format(out, "%+.1f%%", percents[i]);
        tl_buffer_add_byte(out, 0);
    }
    self->out_of_memory |= out->failed || out->size > UINT32_MAX;
}

static int compare_rows(const void *left, const void *right, void *context) {
    const tl_diff *self = context;
    uint32_t one = *(const uint32_t *)left, other = *(const uint32_t *)right;
    const entry *a = entry_of(self, one), *b = entry_of(self, other);
    if (a->failed != b->failed || a->verdict != b->verdict)
        return a->failed != b->failed ? b->failed - a->failed : a->verdict - b->verdict;
    float first = isnan(a->change) ? 0 : a->change, second = isnan(b->change) ? 0 : b->change;
    if (first != second)
        return (first < second) == (a->verdict == TL_VERDICT_FASTER) ? -1 : 1;
    return tl_text_compare(tl_intern_get(&self->keys, one), tl_intern_get(&self->keys, other));
}

bool tl_diff_finish(tl_diff *diff) {
    all_runs runs;
    tl_climate climate;
    if (!survey(diff, &runs, &climate))
        return false;
    for (uint32_t id = 0; id < tl_intern_count(&diff->keys); id++) {
        if (!fits(diff, id, diff->names))
            continue;
        load_runs(&runs, diff, id);
        judge(diff, id, &runs, &climate);
        add_shown(diff, id);
        diff->verdicts[entry_of(diff, id)->verdict]++;
        tl_buffer_add(&diff->rows, &id, sizeof id);
    }
    diff->table.row_count = TL_LENGTH(uint32_t, &diff->rows);
    if (diff->table.row_count)
        qsort_r(diff->rows.data, diff->table.row_count, sizeof(uint32_t), compare_rows, diff);
    return !diff->out_of_memory && !diff->rows.failed;
}

tl_presence tl_diff_presence(const tl_diff *diff, tl_diff_kind kind, const char *pattern) {
    tl_presence most = TL_IN_NEITHER;
    for (size_t row = 0; row < diff->table.row_count; row++) {
        uint32_t id = TL_ITEMS(uint32_t, &diff->rows)[row];
        tl_verdict verdict = entry_of(diff, id)->verdict;
        tl_presence own = verdict == TL_VERDICT_VANISHED ? TL_IN_OLD
                          : verdict == TL_VERDICT_NEW    ? TL_IN_NEW
                                                         : TL_IN_BOTH;
        if (own > most && kind_of(diff, id) == kind && fits(diff, id, (tl_patterns){&pattern, 1}))
            most = own;
    }
    return most;
}

/* ---- The table ---- */

static tl_value figure_value(const tl_diff *self, uint32_t id, size_t place) {
    all_runs runs;
    load_runs(&runs, self, id);
    double figure = tl_side_figure(runs.sides[place % 2], figure_order[place / 2]);
    return isnan(figure) ? TL_ABSENT
                         : tl_number_value(figure < 0x1p64 ? (uint64_t)round(figure) : UINT64_MAX);
}

static tl_value value_of(const void *source, size_t row, size_t column) {
    static const char *const verdicts[TL_VERDICTS] = {"slower", "unclear",  "faster",
                                                      "new",    "vanished", "same"};
    const tl_diff *self = source;
    uint32_t id = TL_ITEMS(uint32_t, &self->rows)[row];
    const entry *of = entry_of(self, id);
    const char *shown = (const char *)self->shown.data + of->shown;
    switch (column) {
    case NAME:
        return (tl_value){name_of(self, id), .number = of->color, .shown = tl_text_of(shown)};
    case KIND:
        return tl_text_value(tl_text_of(kind_of(self, id) == TL_DIFF_ZONE ? "zone" : "frame"));
    case VERDICT:
        return (tl_value){tl_text_of(verdicts[of->verdict]),
                          .shown = tl_text_of(of->failed ? "FAILED" : "")};
    case CHANGE:
    case ALLOWED:
        for (size_t skipped = CHANGE; skipped <= column; skipped++)
            shown += strlen(shown) + 1;
        return isnan(of->change)
                   ? TL_ABSENT
                   : (tl_value){.real = percent_of(column == CHANGE ? of->change : of->allowed),
                                .shown = tl_text_of(shown)};
    case FAILED:
        return tl_number_value(of->failed);
    case FILE_NAME:
    case LINE: {
        tl_text file = tl_intern_get(&self->files, of->file);
        return file.size ? (tl_value){file, .number = of->line} : TL_ABSENT;
    }
    default:
        return figure_value(self, id, column - FIRST_FIGURE);
    }
}

void tl_diff_start(tl_diff *diff) {
    tl_buffer empty = tl_buffer_make(&tl_heap);
    *diff = (tl_diff){.limit_percent = TL_DIFF_USUAL_LIMIT,
                      .table = {tl_diff_columns, 0, value_of, diff, empty},
                      .keys = tl_intern_make(&tl_heap),
                      .files = tl_intern_make(&tl_heap)};
    diff->entries = diff->records = diff->samples = diff->rows = diff->shown = empty;
}

void tl_diff_free(tl_diff *diff) {
    tl_buffer *buffers[] = {&diff->table.order, &diff->entries, &diff->records,
                            &diff->samples,     &diff->rows,    &diff->shown};
    for (size_t i = 0; i < TL_COUNT(buffers); i++)
        tl_buffer_free(buffers[i]);
    tl_intern_free(&diff->keys);
    tl_intern_free(&diff->files);
}
