#include "query/source.h"

enum { TAB_WIDTH = 4 };

tl_lines tl_lines_make(const tl_hot *hot, tl_text path) {
    return (tl_lines){hot,
                      path,
                      path,
                      tl_map_make(&tl_heap),
                      false,
                      tl_buffer_make(&tl_heap),
                      TL_KEYED(tl_sampled_line)};
}

bool tl_lines_read(tl_lines *source) {
    const tl_hot *hot = source->hot;
    source->is_stored =
        tl_symbols_source(&hot->all.symbols, hot->trace, source->path, &source->text);
    return !source->text.failed;
}

void tl_lines_free(tl_lines *source) {
    tl_buffer_free(&source->text);
    tl_map_free(&source->same);
    tl_keyed_free(&source->lines);
}

static bool is_in_file(tl_lines *self, const tl_hot_call *call) {
    if (!call->line || !call->file.size)
        return false;
    tl_map_entry *known = tl_map_put(&self->same, (uintptr_t)call->file.data);
    if (!known)
        return tl_text_equal(call->file, self->path);
    if (!known->number) {
        known->number = 1U + tl_source_files_are_one(self->hot, call->file, self->path);
        if (known->number == 2)
            self->sampled_path = call->file;
    }
    return known->number == 2;
}

static bool add_stack(void *context, const tl_hot_stack *stack) {
    tl_lines *self = context;
    const tl_hot_functions *all = &self->hot->all;
    for (size_t i = 0; i < stack->count; i++) {
        const tl_hot_frame *frame = tl_hot_frame_at(all, stack->frames[i]);
        const tl_hot_call *calls = tl_hot_call_at(all, frame->first_call);
        for (const tl_hot_call *call = calls; call < calls + frame->call_count; call++) {
            if (!is_in_file(self, call))
                continue;
            tl_sampled_line *line = tl_keyed_put(&self->lines, 0, call->line);
            if (!line)
                return false;
            /* A function may be inlined into itself, and then has its line twice at one address. */
            bool is_self =
                !i && (call == calls || (!all->inlined && line->tallied.stack != stack->number));
            tl_tallied_add(&line->tallied, stack->number, is_self, stack->amount);
            line->frame = stack->frames[i];
        }
    }
    return true;
}

static void find_hottest_addresses(tl_lines *self) {
    const tl_hot_functions *all = &self->hot->all;
    for (uint32_t place = 0; place < TL_LENGTH(tl_hot_frame, &all->frames); place++) {
        const tl_hot_frame *frame = tl_hot_frame_at(all, place);
        const tl_hot_call *calls = tl_hot_call_at(all, frame->first_call);
        for (const tl_hot_call *call = calls; call < calls + frame->call_count; call++) {
            tl_sampled_line *line =
                is_in_file(self, call) ? tl_keyed_find(&self->lines, 0, call->line) : NULL;
            const tl_hot_frame *best = line ? tl_hot_frame_at(all, line->frame) : NULL;
            if (best &&
                (frame->weight != best->weight ? frame->weight > best->weight
                                               : frame->frame.address < best->frame.address))
                line->frame = place;
        }
    }
}

static int by_number(const void *first, const void *second) {
    const tl_sampled_line *a = first, *b = second;
    return (a->key.id > b->key.id) - (a->key.id < b->key.id);
}

bool tl_lines_count(tl_lines *source, tl_hot *hot, const tl_sample_filter *filter) {
    if (!tl_hot_gather(hot, filter, &(tl_hot_tally){add_stack, source, false}))
        return false;
    find_hottest_addresses(source);
    tl_keyed_sort(&source->lines, by_number);
    return true;
}

void tl_lines_extent(const tl_hot *hot, uint32_t function, uint64_t *first, uint64_t *last) {
    tl_hot_shown shown = tl_hot_show(&hot->all, function);
    *first = *last = shown.line;
    for (uint32_t i = 0; i < TL_LENGTH(tl_hot_call, &hot->all.calls); i++) {
        const tl_hot_call *call = tl_hot_call_at(&hot->all, i);
        if (call->function == function && call->line && tl_text_equal(call->file, shown.file)) {
            *first = tl_min(*first, call->line);
            *last = tl_max(*last, call->line);
        }
    }
}

/* ---- Rows ---- */

enum { LINE = TL_TALLIED_COLUMN_COUNT, TEXT, FILE_NAME, COLUMNS };

static const tl_column columns[COLUMNS] = {TL_TALLIED_COLUMNS,
                                           {"line", "line", TL_VALUE_ID},
                                           {"text", "source", TL_VALUE_TEXT},
                                           {"file", NULL, TL_VALUE_PATH}};

const tl_columns tl_lines_columns = TL_COLUMNS_OF(columns);

/* Without its line break. */
static tl_text take_line(tl_input *input) {
    size_t rest = (size_t)(input->end - input->at);
    const uint8_t *end = memchr(input->at, '\n', rest);
    tl_text line = tl_input_take(input, end ? (size_t)(end - input->at) : rest);
    input->at += end != NULL;
    line.size -= line.size && line.data[line.size - 1] == '\r';
    return line;
}

static tl_text without_tabs(tl_buffer *out, tl_text line) {
    out->size = 0;
    for (size_t i = 0; i < line.size; i++)
        if (line.data[i] == '\t')
            tl_text_format(out, "%*s", (int)(TAB_WIDTH - out->size % TAB_WIDTH), "");
        else
            tl_buffer_add_byte(out, (uint8_t)line.data[i]);
    return tl_buffer_text(out);
}

bool tl_lines_list(const tl_lines *source, uint64_t first, uint64_t last, tl_listing *listing) {
    tl_input input = tl_input_of(tl_buffer_text(&source->text));
    tl_buffer shown = tl_buffer_make(&tl_heap);
    tl_sampled_line *sampled = tl_keyed_next(&source->lines, NULL);
    bool more = true;
    for (uint64_t number = 1; more && (sampled || tl_input_more(&input)); number++) {
        tl_tallied_row row;
        tl_tallied tallied = {0};
        row.values[TEXT] = TL_ABSENT;
        if (tl_input_more(&input))
            row.values[TEXT] = tl_text_value(take_line(&input));
        else if (sampled)
            number = sampled->key.id;
        if (sampled && sampled->key.id == number) {
            tallied = sampled->tallied;
            sampled = tl_keyed_next(&source->lines, sampled);
        }
        if (number < first || number > last)
            continue;
        tl_tallied_fill(&row, source->hot, &tallied, true);
        row.values[LINE] = tl_number_value(number);
        row.values[TEXT].shown = without_tabs(&shown, row.values[TEXT].text);
        row.values[FILE_NAME] = tl_text_value(source->path);
        more = tl_listing_add(listing, row.values);
    }
    bool ok = !shown.failed;
    tl_buffer_free(&shown);
    return ok;
}
