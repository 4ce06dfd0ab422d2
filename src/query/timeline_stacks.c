#include "query/timeline_stacks.h"

#include "format/outline_read.h"

/* Up to this many spans, their finest outlines are worth reading to tell when each process ran. */
enum { FEW_SPANS = 64 };

typedef struct {
    tl_key key;
    tl_stretch stretch;
} extent;

tl_stacks tl_stacks_make(void) {
    return (tl_stacks){tl_map_make(&tl_heap), .open = tl_map_make(&tl_heap),
                       .extents = TL_KEYED(extent)};
}

static void free_stack(tl_buffer *stack) {
    if (stack)
        tl_buffer_free(stack);
    tl_release(&tl_heap, stack, sizeof *stack);
}

static void close_all(tl_stacks *self) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->open, entry));)
        free_stack(entry->pointer);
    tl_map_free(&self->open);
}

void tl_stacks_free(tl_stacks *stacks) {
    close_all(stacks);
    tl_map_free(&stacks->depths);
    tl_keyed_free(&stacks->extents);
}

static void note_depth(tl_stacks *self, uint32_t thread, uint32_t depth) {
    tl_map_entry *entry = tl_map_put(&self->depths, thread);
    if (entry)
        entry->number = tl_max(entry->number, depth + 1);
    self->failed |= !entry;
}

static void note_times(tl_stacks *self, uint32_t thread, uint64_t start_ns, uint64_t end_ns) {
    extent *own = tl_keyed_put(&self->extents, tl_trace_process_of(self->trace, thread), 0);
    self->failed |= !own;
    if (own)
        own->stretch =
            (tl_stretch){own->stretch.end_ns ? tl_min(own->stretch.start_ns, start_ns) : start_ns,
                         tl_max(own->stretch.end_ns, end_ns)};
}

static void note_zones(void *context, const tl_zone *zones, size_t count) {
    for (const tl_zone *zone = zones; zone < zones + count; zone++) {
        note_depth(context, zone->thread, zone->depth);
        note_times(context, zone->thread, zone->start_ns, zone->start_ns + zone->duration_ns);
    }
}

/* Of a cell's zones only the longest has a known place, so the row may reach a little further. */
static void note_row(tl_stacks *self, const tl_outline_cell *first, const tl_outline_cell *last,
                     unsigned shift) {
    uint64_t bucket_ns =
        last->start_ns - tl_trace_since_start(self->trace, last->start_ns) % (UINT64_C(1) << shift);
    uint64_t end_ns = tl_max(last->start_ns + last->duration_ns, bucket_ns + last->busy_ns);
    note_depth(self, first->thread, first->depth);
    note_times(self, first->thread, first->start_ns, tl_min(end_ns, self->trace->last_ns));
}

/* An empty buffer for the thread's stack, or null. */
static tl_buffer *start_stack(tl_stacks *self, uint32_t thread) {
    tl_map_entry *entry = tl_map_put(&self->open, thread);
    if (entry && !entry->pointer &&
        (entry->pointer = tl_allocate_zeroed(&tl_heap, sizeof(tl_buffer))))
        *(tl_buffer *)entry->pointer = tl_buffer_make(&tl_heap);
    tl_buffer *stack = entry ? entry->pointer : NULL;
    self->failed |= !stack;
    if (stack)
        stack->size = 0;
    return stack;
}

static void take_open_zones(tl_stacks *self, tl_reader *reader) {
    tl_input input = tl_input_of(reader->columns[TL_OUTLINE_OPEN]);
    while (tl_input_more(&input) && !self->failed) {
        uint32_t thread = tl_input_index(&input, UINT32_MAX);
        uint32_t count = tl_input_index(&input, TL_DEPTH_LIMIT + 1);
        tl_buffer *stack = count ? start_stack(self, thread) : NULL;
        const tl_map_entry *closed = count ? NULL : tl_map_find(&self->open, thread);
        if (closed) {
            free_stack(closed->pointer);
            tl_map_remove(&self->open, thread);
        }
        uint64_t start_ns = 0;
        for (uint32_t depth = 0; stack && depth < count && !input.failed; depth++) {
            uint32_t site = tl_reader_known_site(reader, tl_input_number(&input));
            start_ns += tl_input_number(&input);
            const uint64_t numbers[] = {thread, depth, start_ns, tl_input_number(&input)};
            for (size_t i = 0; i < TL_COUNT(numbers); i++)
                tl_buffer_add_number(stack, numbers[i]);
            tl_buffer_add_text(stack, tl_reader_site(reader, site));
            note_depth(self, thread, depth);
            self->failed |= stack->failed;
        }
    }
    reader->trace->damaged |= input.failed;
}

static bool take_outline(tl_stacks *self, tl_reader *reader, uint64_t offset, bool is_whole,
                         tl_buffer *cells) {
    tl_outline_head head;
    if (!tl_reader_load_outline(reader, offset, TL_OUTLINE_OPEN, &head) ||
        !tl_reader_outline_cells(reader, &head, cells))
        return false;
    const tl_outline_cell *all = TL_ITEMS(tl_outline_cell, cells);
    for (size_t i = 0, first = 0, count = TL_LENGTH(tl_outline_cell, cells); i < count; i++) {
        if (i + 1 < count && all[i + 1].thread == all[i].thread && all[i + 1].depth == all[i].depth)
            continue;
        note_row(self, &all[first], &all[i], head.shift);
        first = i + 1;
    }
    if (is_whole)
        close_all(self);
    take_open_zones(self, reader);
    return true;
}

static void take_span(tl_stacks *self, tl_reader *reader, const tl_span *span, tl_buffer *cells) {
    tl_reader_enter(reader, span);
    if (span->outline_count > 1 && tl_roster_count(&self->trace->processes) > 1 &&
        TL_LENGTH(tl_span, &self->trace->spans) <= FEW_SPANS &&
        take_outline(self, reader, span->outlines[0], true, cells))
        return;
    if (span->outline_count &&
        take_outline(self, reader, span->outlines[span->outline_count - 1], true, cells))
        return;
    for (tl_events_block block = {0}; tl_reader_next_events(reader, self->offset, &block);) {
        if (block.follows_damage)
            close_all(self); /* their ends may have been lost, and they would cover what follows */
        if (take_outline(self, reader, block.outline, false, cells))
            continue;
        close_all(self);
        if (tl_reader_load(reader, block.offset, &block.header, TL_COLUMNS))
            (void)tl_reader_decode(reader, &(tl_visitor){.zones = note_zones, .context = self});
    }
}

static void list_extents(tl_stacks *self, tl_snapshot *snapshot) {
    tl_zone open;
    for (tl_open_walk walk = tl_snapshot_open_zones(snapshot); tl_open_walk_step(&walk, &open);)
        note_times(self, open.thread, open.start_ns, open.start_ns + 1);
    const tl_roster *processes = &snapshot->trace.processes;
    for (size_t i = 0; i < tl_roster_count(processes); i++) {
        const extent *own = tl_keyed_find(&self->extents, tl_roster_at(processes, i)->id, 0);
        tl_buffer_add(&snapshot->extents, own ? &own->stretch : &(tl_stretch){0},
                      sizeof(tl_stretch));
    }
}

bool tl_stacks_update(tl_stacks *stacks, tl_snapshot *snapshot) {
    tl_trace *trace = &snapshot->trace;
    stacks->trace = trace;
    tl_reader reader = tl_reader_make(trace);
    tl_buffer cells = tl_buffer_make(&tl_heap);
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace->spans); i++)
        if (TL_ITEMS(tl_span, &trace->spans)[i].end > stacks->offset)
            take_span(stacks, &reader, &TL_ITEMS(tl_span, &trace->spans)[i], &cells);
    stacks->offset = tl_trace_resume_offset(trace);
    tl_buffer_free(&cells);
    tl_block_header end;
    uint64_t offset = trace->end_block;
    snapshot->open_until_ns = offset && tl_trace_find_block(trace, &offset, trace->size, &end)
                                  ? end.last_ns
                                  : trace->last_ns;

    for (size_t i = 0; i < tl_roster_count(&trace->threads); i++) {
        const tl_member *thread = tl_roster_at(&trace->threads, i);
        const tl_map_entry *known = tl_map_find(&stacks->depths, thread->id);
        uint32_t depths = known && thread->kind < TL_TRACK_CUSTOM ? (uint32_t)known->number : 0;
        tl_buffer_add(&snapshot->depths, &depths, sizeof depths);
    }
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&stacks->open, entry));) {
        const tl_buffer *stack = entry->pointer;
        if (stack && !tl_trace_is_loose(trace, (uint32_t)entry->key))
            tl_buffer_add(&snapshot->open_zones, stack->data, stack->size);
    }
    list_extents(stacks, snapshot);
    return tl_reader_free(&reader) && !snapshot->extents.failed && !stacks->failed &&
           !snapshot->depths.failed && !snapshot->open_zones.failed;
}

tl_open_walk tl_snapshot_open_zones(const tl_snapshot *snapshot) {
    return (tl_open_walk){
        tl_input_of(tl_buffer_text(&snapshot->open_zones)), snapshot->open_until_ns,
        .fate = snapshot->trace.end_block ? TL_ZONE_UNFINISHED : TL_ZONE_END_LOST};
}

bool tl_open_walk_step(tl_open_walk *walk, tl_zone *zone) {
    if (!tl_input_more(&walk->input))
        return false;
    *zone = (tl_zone){.fate = (uint8_t)walk->fate};
    zone->thread = (uint32_t)tl_input_number(&walk->input);
    zone->depth = (uint32_t)tl_input_number(&walk->input);
    zone->start_ns = tl_input_number(&walk->input);
    zone->duration_ns = walk->last_ns - tl_min(zone->start_ns, walk->last_ns);
    zone->color = (uint32_t)tl_input_number(&walk->input);
    walk->site = tl_input_text(&walk->input);
    return true;
}
