/* A cut has only the threads with something in its range, and a thread is added to a copy when it
 * is first needed. That would shuffle them, so this looks ahead. One that it misses merely comes
 * last.
 */
#include "convert/cut_internal.h"

static void note_present(tl_source *source, uint32_t id) {
    tl_copy_thread *thread = tl_source_thread(source, id);
    if (thread)
        thread->is_present = !thread->is_left_out;
}

static void take_turn(void *context, const tl_turn *turn) {
    tl_source *source = context;
    source->thread = tl_source_thread(source, turn->thread);
    if (turn->depth && turn->open->start_ns < source->from_ns)
        note_present(source, turn->thread);
}

static void take_steps(void *context, tl_step *steps, size_t count) {
    tl_source *source = context;
    if (source->thread && count && steps->kind != TL_STEP_END && steps->start_ns < source->to_ns)
        note_present(source, source->thread->input_id);
}

static void take_record(void *context, uint32_t thread, const tl_record *record) {
    tl_source *source = context;
    if (record->time_ns < source->from_ns || record->time_ns >= source->to_ns)
        return;
    note_present(source, thread);
    if (tl_record_names_thread(record) && tl_source_named_thread(source, record->value))
        note_present(source, (uint32_t)record->value);
}

static bool is_unseen(const tl_copy_thread *thread) {
    return !thread->is_present && !tl_process_of_no_thread(thread->input_id);
}

static void look_through(tl_source *source, const tl_span *span) {
    tl_stepper stepper = {take_turn, take_steps, take_record, source, source->from_ns};
    for (size_t i = 0, count = tl_source_list(source, span); i < count; i++) {
        const tl_source_block *block = tl_source_listed(source, i);
        if (block->at.header.last_ns >= source->from_ns && block->earliest_ns < source->to_ns &&
            ((block->kinds & (TL_KIND(SAMPLE) | TL_KIND(SWITCH))) ||
             tl_past_block_has(source, span, block, is_unseen)) &&
            tl_reader_load(&source->reader, block->at.offset, &block->at.header, TL_COLUMNS))
            (void)tl_reader_decode_steps(&source->reader, &stepper);
    }
}

static tl_copy_thread *present_at(const tl_source *source, size_t place) {
    const tl_map_entry *entry =
        tl_map_find(&source->threads, tl_roster_at(&source->trace->threads, place)->id);
    tl_copy_thread *thread = entry ? entry->pointer : NULL;
    return thread && thread->is_present ? thread : NULL;
}

void tl_cut_define_in_order(tl_source *source) {
    const tl_trace *trace = source->trace;
    for (size_t at = 0; at < tl_source_span_count(source); at++) {
        const tl_span *span = tl_source_span(source, at);
        if (span->last_ns >= source->from_ns && span->first_ns < source->to_ns)
            look_through(source, span);
    }
    tl_map processes = tl_map_make(&tl_heap);
    for (size_t i = 0; i < tl_roster_count(&trace->threads); i++)
        if (present_at(source, i))
            (void)tl_copy_require(
                source->copy, tl_map_put(&processes, tl_roster_at(&trace->threads, i)->process));
    for (size_t i = 0; i < tl_roster_count(&trace->processes); i++)
        if (tl_map_find(&processes, tl_roster_at(&trace->processes, i)->id))
            (void)tl_source_process(source, tl_roster_at(&trace->processes, i)->id);
    tl_map_free(&processes);
    for (size_t i = 0; i < tl_roster_count(&trace->threads); i++) {
        tl_copy_thread *thread = present_at(source, i);
        if (thread)
            (void)tl_source_define(source, thread);
    }
}
