/* Inputs take turns a block at a time, in the order in which their blocks end: the order in which
 * one recorder would have written them. */
#include "convert/merge.h"

#include "base/text.h"
#include "convert/merge_clocks.h"

#include <stdlib.h>

/* Where the merge stands in one input. */
typedef struct {
    tl_source source;
    const tl_merge_input *input;
    bool is_alone, is_done;
    size_t span, block;
    /* uint64_t: a time that no event is before, from each span on, and from each block of this. */
    tl_buffer span_floors, block_floors;
    uint64_t next_ns, floor_ns; /* on the copy's clock */
} cursor;

/* query/processes.c looks for the words "wall clock", to allow flows more slack. */
void tl_merge_explain(tl_buffer *out, const tl_merge_input *input) {
    static const char *const ways[] = {
        [TL_ALIGNED_REFERENCE] = "the reference",
        [TL_ALIGNED_SAME_CLOCK] = "by sharing a clock",
        [TL_ALIGNED_MEASURED] = "by a measured clock offset",
        [TL_ALIGNED_WALL_CLOCK] = "by the wall clock",
        [TL_ALIGNED_START] = "not at all: with no clock to go by, it starts with the reference"};
    tl_buffer_add_string(out, ways[input->alignment]);
    if (input->alignment == TL_ALIGNED_WALL_CLOCK)
        tl_buffer_add_string(
            out,
            ", so only as good as the hosts' time synchronisation, which Tickline cannot know");
    if (input->alignment == TL_ALIGNED_SAME_CLOCK || input->alignment == TL_ALIGNED_MEASURED) {
        tl_buffer_add_string(out, input->drifts ? ", corrected for drift" : "");
        tl_buffer_add_string(out, input->uncertainty_ns ? ", give or take " : ", exactly");
        if (input->uncertainty_ns)
            tl_text_duration(out, (uint64_t)input->uncertainty_ns);
        if (!input->has_uncertainty)
            tl_buffer_add_string(out,
                                 ", but against a trace that had at best its wall clock to go by");
    }
    if (input->manual_ns) {
        tl_buffer_add_string(out, "; then moved ");
        tl_text_duration(out, (uint64_t)llabs(input->manual_ns));
        tl_buffer_add_string(out, input->manual_ns < 0 ? " earlier by hand" : " later by hand");
    }
}

static void describe(void *context, tl_source *source, uint32_t process, uint32_t copied) {
    const cursor *self = context;
    const tl_merge_input *input = self->input;
    tl_writer *writer = &source->copy->writer;
    size_t count;
    const tl_fact *facts = tl_source_facts(source, process, &count);
    (void)tl_copy_require(source->copy, tl_merge_write_facts(writer, copied, input, facts, count));
    if (self->is_alone && !input->manual_ns)
        return;
    tl_buffer text = tl_buffer_make(&tl_heap);
    tl_merge_explain(&text, input);
    tl_writer_add_fact(writer, copied, TL_FACT_ALIGNMENT, tl_buffer_text(&text));
    text.size = 0;
    tl_text_decimal(&text, (uint64_t)input->uncertainty_ns);
    if (input->uncertainty_ns)
        tl_writer_add_fact(writer, copied, TL_FACT_ALIGNMENT_UNCERTAINTY, tl_buffer_text(&text));
    (void)tl_copy_require(source->copy, !text.failed);
    tl_buffer_free(&text);
}

/* Lists the span's blocks. Returns the floor from its start on, given that from its end on. */
static uint64_t list_span(cursor *self, size_t span, uint64_t floor_ns) {
    tl_source *source = &self->source;
    size_t count = tl_source_list(source, tl_source_span(source, span));
    self->block_floors.size = 0;
    uint64_t *floors = tl_buffer_extend(&self->block_floors, (count + 1) * sizeof *floors);
    if (!tl_copy_require(source->copy, floors))
        return 0;
    while (count--)
        floors[count] = floor_ns = tl_min(floor_ns, tl_source_listed(source, count)->earliest_ns);
    return floor_ns;
}

/* Moves on to a block, or past the last. An input's own settled times are only nearly always
 * right, and a cut has none, so the floor comes from the blocks themselves. What the copy adds, for
 * damage and at the end, is no earlier than the source is sure of. */
static void aim(cursor *self) {
    tl_source *source = &self->source;
    while (!self->is_done && self->block == TL_LENGTH(tl_source_block, &source->blocks)) {
        if (self->span)
            tl_source_end_span(source, tl_source_span(source, self->span - 1));
        self->is_done = self->span == tl_source_span_count(source) || tl_copy_failed(source->copy);
        if (!self->is_done) {
            (void)list_span(self, self->span,
                            TL_ITEMS(uint64_t, &self->span_floors)[self->span + 1]);
            self->span++;
            self->block = 0;
        }
    }
    if (self->is_done || tl_copy_failed(source->copy)) {
        tl_source_finish(source);
        tl_buffer_free(&self->block_floors);
        self->is_done = true;
        return;
    }
    uint64_t floor_ns = TL_ITEMS(uint64_t, &self->block_floors)[self->block];
    self->floor_ns =
        tl_source_time(source, tl_min(floor_ns, tl_min(source->sure_ns, source->broken_ns)));
    self->next_ns =
        tl_source_time(source, tl_source_listed(source, self->block)->at.header.last_ns);
}

static void start_cursor(cursor *self, tl_copy *copy, tl_merge_input *input, bool is_alone) {
    *self = (cursor){.input = input, .is_alone = is_alone};
    self->span_floors = self->block_floors = tl_buffer_make(&tl_heap);
    tl_source *source = &self->source;
    tl_source_start(source, copy, &input->trace, (tl_source_hooks){describe, .context = self});
    source->map = tl_time_map_moves(&input->map) ? &input->map : NULL;
    tl_source_define_all(source);
    size_t count = tl_source_span_count(source);
    uint64_t *floors = tl_buffer_extend(&self->span_floors, (count + 1) * sizeof *floors);
    if (tl_copy_require(copy, floors))
        for (floors[count] = UINT64_MAX; count--;)
            floors[count] = list_span(self, count, floors[count + 1]);
    source->blocks.size = 0;
}

static void interleave(tl_copy *copy, cursor *cursors, size_t count) {
    for (size_t i = 0; i < count; i++)
        aim(&cursors[i]);
    while (!tl_copy_failed(copy)) {
        cursor *next = NULL;
        uint64_t floor_ns = copy->end_ns;
        for (cursor *at = cursors; at < cursors + count; at++) {
            if (at->is_done)
                continue;
            floor_ns = tl_min(floor_ns, at->floor_ns);
            next = !next || at->next_ns < next->next_ns ? at : next;
        }
        copy->writer.settled_ns = floor_ns;
        if (!next)
            return;
        tl_source *source = &next->source;
        tl_source_copy(source, tl_source_span(source, next->span - 1),
                       tl_source_listed(source, next->block++));
        aim(next);
    }
}

static bool write_merged(tl_copy *copy, tl_merge_input *inputs, size_t count, tl_error *error) {
    cursor *cursors = count ? calloc(count, sizeof *cursors) : NULL;
    if (!cursors)
        return tl_error_set(error, "out of memory");
    for (size_t i = 0; i < count; i++)
        start_cursor(&cursors[i], copy, &inputs[i], count == 1);
    interleave(copy, cursors, count);
    for (size_t i = 0; i < count; i++) {
        tl_copy_all_symbols(copy, &inputs[i].trace);
        tl_source_free(&cursors[i].source);
        tl_buffer_free(&cursors[i].span_floors);
        tl_buffer_free(&cursors[i].block_floors);
    }
    free(cursors);
    return tl_copy_publish(copy, error);
}

bool tl_merge(tl_merge_input *inputs, size_t count, tl_copy_stores stores, const char *path,
              tl_merge_result *result, tl_error *error) {
    uint64_t origin_ns = 0, wall_ns = 0, end_ns = 0;
    bool ok =
        tl_merge_align(inputs, count, &origin_ns, &wall_ns) || tl_error_set(error, "out of memory");
    bool is_foreign = false;
    for (size_t i = 0; i < count && ok; i++) {
        is_foreign |= inputs[i].trace.header.flags & TL_FILE_FOREIGN;
        int64_t own_ns = tl_time_map_at(&inputs[i].map, tl_time_of(tl_trace_end(&inputs[i].trace)));
        end_ns = tl_max(end_ns, own_ns < 0 ? 0 : (uint64_t)own_ns);
    }
    tl_copy copy;
    if (ok && (ok = tl_copy_open(&copy, path, origin_ns, wall_ns, end_ns, is_foreign, error))) {
        copy.stores = stores;
        ok = write_merged(&copy, inputs, count, error);
        *result = (tl_merge_result){copy.writer.zones, copy.writer.sink.bytes, end_ns - origin_ns,
                                    copy.writer.processes};
        tl_copy_close(&copy);
    }
    for (size_t i = 0; i < count; i++)
        tl_time_map_free(&inputs[i].map);
    return ok;
}
