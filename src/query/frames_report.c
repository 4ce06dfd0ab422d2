#include "query/frames_report.h"

#include "format/measure.h"
#include "query/frames_histogram.h"

#include <stdlib.h>

typedef struct {
    tl_frame_set set;
    bool is_kept;
    tl_measure measure;
    uint64_t over_budget, spoiled;
    tl_map histogram;
    tl_buffer worst; /* tl_frame; while gathering, up to twice as many as are wanted */
} figures;

enum { NAME, PID, COUNT, MIN, MEAN, P50, P90, P99, MAX, OVER, BUDGET, TOTAL, SPOILED, KIND };

static const tl_column set_columns[] = {
    [NAME] = {"name", "set", TL_VALUE_TEXT},
    [PID] = {"pid", "pid", TL_VALUE_ID},
    [COUNT] = {"count", "frames", TL_VALUE_COUNT},
    [MIN] = {"min_ns", "min", TL_VALUE_NS},
    [MEAN] = {"mean_ns", "mean", TL_VALUE_NS},
    [P50] = {"p50_ns", "p50", TL_VALUE_NS},
    [P90] = {"p90_ns", "p90", TL_VALUE_NS},
    [P99] = {"p99_ns", "p99", TL_VALUE_NS},
    [MAX] = {"max_ns", "max", TL_VALUE_NS},
    [OVER] = {"over_budget", "over", TL_VALUE_COUNT},
    [BUDGET] = {"budget_ns", "budget", TL_VALUE_NS},
    [TOTAL] = {"total_ns", NULL, TL_VALUE_NS},
    [SPOILED] = {"left_out", NULL, TL_VALUE_COUNT},
    [KIND] = {"kind", NULL, TL_VALUE_TEXT},
};

static const tl_column frame_columns[] = {
    {"name", "set", TL_VALUE_TEXT},
    {"pid", "pid", TL_VALUE_ID},
    {"frame", "frame", TL_VALUE_ID},
    {"start_ns", "start", TL_VALUE_TIME},
    {"end_ns", "end", TL_VALUE_TIME},
    {"duration_ns", "duration", TL_VALUE_NS},
    {"over_budget", "over", TL_VALUE_BOOLEAN},
};

static const tl_column bin_columns[] = {
    {"name", "set", TL_VALUE_TEXT},      {"pid", "pid", TL_VALUE_ID},
    {"from_ns", "from", TL_VALUE_NS},    {"to_ns", "below", TL_VALUE_NS},
    {"count", "frames", TL_VALUE_COUNT}, {"bar", "", TL_VALUE_TEXT},
};

const tl_columns tl_frame_set_columns = TL_COLUMNS_OF(set_columns),
                 tl_frame_columns = TL_COLUMNS_OF(frame_columns),
                 tl_frame_bin_columns = TL_COLUMNS_OF(bin_columns);

static tl_value name_of(const tl_frames *self, const figures *of) {
    return tl_name_value(tl_replay_name(&self->replay, of->set.key.name), TL_MAIN_FRAMES);
}

static tl_value pid_of(const tl_frames *self, const figures *of) {
    return tl_number_value(tl_trace_process_id(self->replay.trace, of->set.key.process));
}

static const figures *row_at(const tl_frames *self, size_t row) {
    return tl_named_at(&self->sets, TL_ITEMS(size_t, &self->rows)[row]);
}

static tl_value value_of(const void *source, size_t row, size_t column) {
    const tl_frames *self = source;
    const figures *of = row_at(self, row);
    const tl_measure *measure = &of->measure;
    if (column == NAME || column == PID)
        return column == NAME ? name_of(self, of) : pid_of(self, of);
    if (column == KIND)
        return tl_text_value(tl_text_of(!of->set.has_brackets ? "continuous"
                                        : of->set.has_marks   ? "mixed"
                                                              : "begin_end"));
    if (column >= MIN && column <= MAX && !measure->count)
        return TL_ABSENT;
    if (column >= P50 && column <= P99)
        return tl_number_value(tl_measure_percentile(measure, column == P50   ? 50
                                                              : column == P90 ? 90
                                                                              : 99));
    uint64_t count = tl_max(measure->count, 1);
    const uint64_t numbers[] = {[COUNT] = measure->count,
                                [MIN] = measure->min_ns,
                                [MEAN] = (measure->total_ns + count / 2) / count,
                                [MAX] = measure->max_ns,
                                [OVER] = of->over_budget,
                                [BUDGET] = self->budget_ns,
                                [TOTAL] = measure->total_ns,
                                [SPOILED] = of->spoiled};
    return tl_number_value(numbers[column]);
}

static bool list_frame(const tl_frames *self, const figures *of, const tl_frame *frame,
                       tl_listing *listing) {
    uint64_t start_ns = tl_trace_since_start(self->replay.trace, frame->start_ns);
    const tl_value row[TL_COUNT(frame_columns)] = {
        name_of(self, of),
        pid_of(self, of),
        tl_number_value(frame->number),
        tl_number_value(start_ns),
        tl_number_value(start_ns + frame->duration_ns),
        tl_number_value(frame->duration_ns),
        tl_number_value(frame->duration_ns > self->budget_ns)};
    return tl_listing_add(listing, row);
}

static int compare_frames(const void *left, const void *right) {
    const tl_frame *a = left, *b = right;
    if (a->duration_ns != b->duration_ns)
        return a->duration_ns > b->duration_ns ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static void keep_the_worst(tl_buffer *worst, size_t wanted) {
    size_t count = TL_LENGTH(tl_frame, worst);
    if (count)
        qsort(worst->data, count, sizeof(tl_frame), compare_frames);
    worst->size = tl_min(count, wanted) * sizeof(tl_frame);
}

static void add_frame(tl_frames *self, figures *to, const tl_frame *frame) {
    bool over = frame->duration_ns > self->budget_ns;
    if (self->each) {
        if (over || !self->only_over_budget)
            self->replay.stopped = !list_frame(self, to, frame, self->each);
        return;
    }
    to->over_budget += over;
    tl_measure_add(&to->measure, &self->pool, frame->duration_ns, 0, false);
    /* After the first cut, the wanted number lead the buffer, in order. */
    if (TL_LENGTH(tl_frame, &to->worst) == to->measure.count - 1 ||
        frame->duration_ns > TL_ITEMS(tl_frame, &to->worst)[self->worst_count - 1].duration_ns)
        tl_buffer_add(&to->worst, frame, sizeof *frame);
    if (TL_LENGTH(tl_frame, &to->worst) / 2 >= self->worst_count)
        keep_the_worst(&to->worst, self->worst_count);
    self->replay.failed |= !tl_histogram_add(&to->histogram, frame->duration_ns) ||
                           self->pool.failed || to->worst.failed;
}

static void take_event(void *context, const tl_event *event) {
    tl_frames *self = context;
    bool is_new;
    figures *of = tl_named_get(&self->sets, event, &is_new);
    if (of && is_new) {
        of->is_kept = tl_frame_set_is_kept(&of->set, &self->replay, self->filter->names);
        of->histogram = tl_map_make(&tl_heap);
        of->worst = tl_buffer_make(&tl_heap);
    }
    if (!of || !of->is_kept)
        return;
    tl_frame frame;
    tl_frame_outcome outcome = tl_frame_set_take(&of->set, &self->replay, event, &frame);
    self->mistakes += outcome >= TL_FRAME_END_WITHOUT_BEGIN;
    if (!tl_filter_keeps_time(self->filter, self->replay.trace, frame.start_ns))
        return;
    if (outcome == TL_FRAME_FINISHED)
        add_frame(self, of, &frame);
    of->spoiled += outcome == TL_FRAME_SPOILED;
    self->spoiled += outcome == TL_FRAME_SPOILED;
}

bool tl_frames_gather(tl_frames *frames, tl_trace *trace) {
    tl_replay_start(&frames->replay, trace, TL_FRAME_KINDS);
    frames->replay.processes = frames->filter->processes;
    frames->sets = tl_named_make(&frames->replay, sizeof(figures));
    frames->rows = tl_buffer_make(&tl_heap);
    frames->pool = tl_pool_make(&tl_heap);
    bool ok = tl_replay_run(&frames->replay, take_event, frames);
    for (size_t place = 0; place < frames->sets.count; place++) {
        figures *of = tl_named_at(&frames->sets, place);
        keep_the_worst(&of->worst, frames->worst_count);
        if (of->measure.count || of->spoiled)
            tl_buffer_add(&frames->rows, &place, sizeof place);
    }
    frames->table = (tl_table){tl_frame_set_columns, TL_LENGTH(size_t, &frames->rows), value_of,
                               frames, tl_buffer_make(&tl_heap)};
    return ok && !frames->rows.failed;
}

void tl_frames_free(tl_frames *frames) {
    for (size_t place = 0; place < frames->sets.count; place++) {
        figures *of = tl_named_at(&frames->sets, place);
        tl_map_free(&of->histogram);
        tl_buffer_free(&of->worst);
    }
    tl_buffer_free(&frames->table.order);
    tl_buffer_free(&frames->rows);
    tl_pool_free(&frames->pool);
    tl_named_free(&frames->sets);
    tl_replay_free(&frames->replay);
}

static const figures *sorted_at(const tl_frames *self, size_t place) {
    const tl_buffer *order = &self->table.order;
    return row_at(self, order->size ? TL_ITEMS(uint32_t, order)[place] : place);
}

tl_text tl_frames_name(const tl_frames *frames, size_t place) {
    tl_value name = name_of(frames, sorted_at(frames, place));
    return name.text.size ? name.text : name.shown;
}

uint32_t tl_frames_pid(const tl_frames *frames, size_t place) {
    return (uint32_t)pid_of(frames, sorted_at(frames, place)).number;
}

const tl_frame *tl_frames_worst(const tl_frames *frames, size_t place, size_t *count) {
    const tl_buffer *worst = &sorted_at(frames, place)->worst;
    *count = TL_LENGTH(tl_frame, worst);
    return TL_ITEMS(tl_frame, worst);
}

void tl_frames_list_worst(const tl_frames *frames, size_t place, tl_listing *listing) {
    size_t count;
    const tl_frame *worst = tl_frames_worst(frames, place, &count);
    for (size_t i = 0; i < count; i++)
        (void)list_frame(frames, sorted_at(frames, place), &worst[i], listing);
}

void tl_frames_list_bins(const tl_frames *frames, size_t place, tl_listing *listing) {
    static const char bar[] = "########################################";
    const figures *of = sorted_at(frames, place);
    tl_bin bins[TL_BIN_LIMIT];
    size_t count = tl_histogram_bins(&of->histogram, bins);
    uint64_t most = 1;
    for (size_t i = 0; i < count; i++)
        most = tl_max(most, bins[i].count);
    for (const tl_bin *bin = bins; bin < bins + count; bin++) {
        size_t length =
            (bin->count * (sizeof bar - 1) + most - 1) / most; /* one frame still shows */
        const tl_value row[TL_COUNT(bin_columns)] = {
            name_of(frames, of),           pid_of(frames, of),
            tl_number_value(bin->from_ns), tl_number_value(bin->to_ns),
            tl_number_value(bin->count),   tl_text_value((tl_text){bar, length})};
        (void)tl_listing_add(listing, row);
    }
}
