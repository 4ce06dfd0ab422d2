/* A thread with an event in the range brings its own stack along. For the others, such as one that
 * waits throughout, the last outline that lists the thread has it. */
#include "convert/cut_internal.h"

#include <stdlib.h>

typedef struct {
    size_t span;
    uint64_t offset, outline; /* of an EVENTS block and its outline, or of a span's outline alone */
    bool is_before;           /* the range, all of it */
} place;

typedef struct {
    tl_key key;
    place resting; /* the outline that has its open zones; zeros if it has none */
    /* A thread that runs a fiber has no other events, so only the last of the blocks with it and
     * with changes of fiber need be read. `fiber` is from the block at `fiber_offset`. */
    place switches;
    uint64_t fiber, fiber_offset;
} past_thread;

static past_thread *thread_for(tl_past *self, uint32_t id) {
    past_thread *thread = tl_keyed_put(&self->threads, 0, id);
    (void)tl_copy_require(self->source->copy, thread);
    return thread;
}

/* Reads the next thread in an outline's list of open zones. False at its end. */
static bool take_listed(tl_reader *reader, tl_input *list, tl_turn *turn, tl_buffer *zones) {
    if (!tl_input_more(list))
        return false;
    turn->thread = tl_input_index(list, UINT32_MAX);
    turn->depth = tl_input_index(list, TL_DEPTH_LIMIT + 1);
    zones->size = 0;
    tl_stacked_zone zone = {0};
    for (uint32_t level = 0; level < turn->depth && !list->failed; level++) {
        zone.site = tl_reader_known_site(reader, tl_input_number(list));
        zone.start_ns += tl_input_number(list);
        zone.color = (uint32_t)tl_input_number(list);
        tl_buffer_add(zones, &zone, sizeof zone);
    }
    turn->open = TL_ITEMS(tl_stacked_zone, zones);
    reader->out_of_memory |= zones->failed;
    if (list->failed)
        reader->trace->damaged = true;
    return !list->failed && !zones->failed;
}

static void forget_resting(tl_past *self) {
    for (past_thread *thread = NULL; (thread = tl_keyed_next(&self->threads, thread));)
        thread->resting = (place){0};
}

static bool is_real(const tl_trace *trace, uint32_t id) {
    const tl_member *member = tl_roster_find(&trace->threads, id);
    return member && member->kind == TL_TRACK_THREAD;
}

/* False if the outline cannot be read. */
static bool take_outline(tl_past *self, place at, bool has_switches) {
    tl_source *source = self->source;
    tl_reader *reader = tl_source_reader(source, tl_source_span(source, at.span), false);
    tl_outline_head head;
    if (!tl_reader_load_outline(reader, at.outline, TL_OUTLINE_OPEN, &head))
        return false;
    if (!at.offset)
        forget_resting(self);
    tl_buffer zones = tl_buffer_make(&tl_heap);
    tl_input list = tl_input_of(reader->columns[TL_OUTLINE_OPEN]);
    for (tl_turn turn; take_listed(reader, &list, &turn, &zones);) {
        bool may_switch = has_switches && is_real(source->trace, turn.thread);
        past_thread *thread = turn.depth || may_switch
                                  ? thread_for(self, turn.thread)
                                  : tl_keyed_find(&self->threads, 0, turn.thread);
        if (!thread)
            continue;
        thread->resting = turn.depth ? at : (place){0};
        thread->switches = may_switch ? at : thread->switches;
        if (!turn.depth && !thread->switches.offset && !thread->fiber_offset)
            tl_keyed_remove(&self->threads, thread);
    }
    tl_buffer_free(&zones);
    return !list.failed;
}

static void take_switch(void *context, uint32_t id, const tl_record *record) {
    tl_past *self = context;
    past_thread *thread = record->kind == TL_RECORD_FIBER && record->time_ns < self->source->from_ns
                              ? thread_for(self, id)
                              : NULL;
    if (thread && self->offset >= tl_max(thread->fiber_offset, thread->switches.offset)) {
        thread->fiber = record->value;
        thread->fiber_offset = self->offset;
    }
}

static void take_record(void *context, uint32_t id, const tl_record *record) {
    tl_past *self = context;
    uint32_t process = tl_trace_process_of(self->source->trace, id);
    if (process && record->time_ns < self->source->from_ns &&
        tl_cut_kinds_have(TL_DECLARATIONS, record))
        tl_declared_note(self->declared, process, record);
    take_switch(self, id, record);
}

static void read_records(tl_past *self, place at, uint64_t kinds) {
    tl_source *source = self->source;
    bool declares = kinds & TL_DECLARATIONS;
    tl_reader *reader = tl_source_reader(source, tl_source_span(source, at.span), declares);
    self->offset = at.offset;
    (void)tl_reader_visit_records(
        reader, at.offset, at.outline, kinds,
        &(tl_visitor){.record = declares ? take_record : take_switch, .context = self});
}

static void survey_blocks(tl_past *self, size_t span) {
    tl_source *source = self->source;
    for (size_t i = 0, count = tl_source_list(source, tl_source_span(source, span)); i < count;
         i++) {
        const tl_source_block *block = tl_source_listed(source, i);
        if (block->earliest_ns >= source->from_ns)
            continue;
        bool is_before = block->at.header.last_ns < source->from_ns;
        place at = {span, block->at.offset, block->at.outline, is_before};
        /* Any thread's zones may have ended in what cannot be read. */
        if (block->at.follows_damage)
            forget_resting(self);
        if (!take_outline(self, at, is_before && (block->kinds & TL_KIND(FIBER))))
            forget_resting(self);
        uint64_t kinds = block->kinds & (TL_DECLARATIONS | (is_before ? 0 : TL_KIND(FIBER)));
        if (kinds)
            read_records(self, at, kinds);
    }
    if (tl_source_ends_in_gap(source, tl_source_span(source, span)))
        forget_resting(self);
}

static void note_tally(void *context, tl_tally tally) {
    *(bool *)context |=
        tl_cut_kinds_have(TL_DECLARATIONS | TL_KIND(FIBER), &(tl_record){.kind = tally.kind});
}

/* The span's own outline lists every thread that has zones open, whichever span it was last in. */
static bool skip_span(tl_past *self, size_t at) {
    const tl_span *span = tl_source_span(self->source, at);
    bool is_needed = false;
    return span->outline_count &&
           tl_reader_visit_summary(tl_source_reader(self->source, span, false),
                                   &(tl_visitor){.tally = note_tally, .context = &is_needed}) &&
           !is_needed &&
           take_outline(self, (place){at, 0, span->outlines[span->outline_count - 1], true}, false);
}

void tl_past_survey(tl_past *self, tl_source *source, tl_declared *declared) {
    *self = (tl_past){source, declared, TL_KEYED(past_thread), 0};
    bool all_before = true;
    for (size_t at = 0; at < tl_source_span_count(source) && !tl_copy_failed(source->copy); at++) {
        const tl_span *span = tl_source_span(source, at);
        all_before &= span->last_ns < source->from_ns;
        if (span->first_ns < source->from_ns && !(all_before && skip_span(self, at)))
            survey_blocks(self, at);
    }
    for (past_thread *thread = NULL; (thread = tl_keyed_next(&self->threads, thread));) {
        tl_copy_thread *copied =
            thread->resting.is_before ? tl_source_thread(source, (uint32_t)thread->key.id) : NULL;
        if (copied)
            copied->is_present = !copied->is_left_out;
    }
}

void tl_past_free(tl_past *self) {
    tl_keyed_free(&self->threads);
}

bool tl_past_block_has(tl_source *source, const tl_span *span, const tl_source_block *block,
                       bool (*test)(const tl_copy_thread *)) {
    tl_reader *reader = tl_source_reader(source, span, false);
    tl_outline_head head;
    if (!tl_reader_load_outline(reader, block->at.outline, TL_OUTLINE_OPEN, &head))
        return true;
    tl_buffer zones = tl_buffer_make(&tl_heap);
    tl_input list = tl_input_of(reader->columns[TL_OUTLINE_OPEN]);
    bool found = false;
    for (tl_turn turn; !found && take_listed(reader, &list, &turn, &zones);) {
        const tl_copy_thread *thread = tl_source_thread(source, turn.thread);
        found = thread && !thread->is_left_out && test(thread);
    }
    tl_buffer_free(&zones);
    return found || list.failed;
}

static int compare_places(const void *left, const void *right) {
    const place *a = left, *b = right;
    return (a->outline > b->outline) - (a->outline < b->outline);
}

/* Calls `visit` once for each place that some thread of the cut has, in the file's order. */
static void visit_places(tl_past *self, bool of_switches, void (*visit)(tl_past *, place)) {
    tl_buffer found = tl_buffer_make(&tl_heap);
    for (past_thread *thread = NULL; (thread = tl_keyed_next(&self->threads, thread));) {
        place at = of_switches ? thread->switches : thread->resting;
        const tl_copy_thread *copied =
            at.outline ? tl_source_thread(self->source, (uint32_t)thread->key.id) : NULL;
        if (copied && !copied->is_left_out && !copied->has_started)
            tl_buffer_add(&found, &at, sizeof at);
    }
    place *places = TL_ITEMS(place, &found);
    size_t count =
        tl_copy_require(self->source->copy, !found.failed) ? TL_LENGTH(place, &found) : 0;
    if (count)
        qsort(places, count, sizeof *places, compare_places);
    for (size_t i = 0; i < count && !tl_copy_failed(self->source->copy); i++)
        if (!i || places[i].outline != places[i - 1].outline)
            visit(self, places[i]);
    tl_buffer_free(&found);
}

static void read_switches(tl_past *self, place at) {
    read_records(self, at, TL_KIND(FIBER));
}

void tl_past_write_fibers(tl_past *self) {
    tl_source *source = self->source;
    visit_places(self, true, read_switches);
    for (past_thread *thread = NULL; (thread = tl_keyed_next(&self->threads, thread));) {
        uint32_t id = (uint32_t)thread->key.id;
        const tl_copy_thread *copied =
            thread->fiber && thread->fiber_offset >= thread->switches.offset
                ? tl_source_thread(source, id)
                : NULL;
        if (copied && !copied->is_left_out)
            tl_source_put(source, id, tl_text_of(""),
                          (tl_record){TL_RECORD_FIBER, 0, source->from_ns, .value = thread->fiber});
    }
}

static void write_resting(tl_past *self, place at) {
    tl_source *source = self->source;
    tl_reader *reader = tl_source_reader(source, tl_source_span(source, at.span), true);
    tl_outline_head head;
    if (tl_copy_failed(source->copy) ||
        !tl_reader_load_outline(reader, at.outline, TL_OUTLINE_OPEN, &head))
        return;
    tl_buffer zones = tl_buffer_make(&tl_heap);
    tl_input list = tl_input_of(reader->columns[TL_OUTLINE_OPEN]);
    for (tl_turn turn = {.time_ns = source->to_ns}; take_listed(reader, &list, &turn, &zones);) {
        const past_thread *thread = tl_keyed_find(&self->threads, 0, turn.thread);
        const tl_copy_thread *copied = turn.depth && thread && thread->resting.outline == at.outline
                                           ? tl_source_thread(source, turn.thread)
                                           : NULL;
        if (copied && !copied->has_started)
            tl_source_take_turn(source, &turn);
    }
    tl_buffer_free(&zones);
    (void)tl_copy_require(source->copy, !reader->out_of_memory);
}

void tl_past_write_resting(tl_past *self) {
    visit_places(self, false, write_resting);
}
