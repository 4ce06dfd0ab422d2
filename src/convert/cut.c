#include "convert/cut.h"

#include "base/text.h"
#include "convert/cut_internal.h"
#include "format/gpu.h"
#include "query/flows_follow.h"
#include "query/frames.h"
#include "query/locks_follow.h"
#include "query/memory_blocks.h"

/* Those that often pair across threads, and those that only now and then do. */
#define TRAVELLING_KINDS (TL_FLOW_KINDS | TL_ASYNC_KINDS | TL_MEMORY_KINDS)
#define PAIRED_KINDS                                                                               \
    (TRAVELLING_KINDS | TL_LOCK_KINDS | TL_KIND(FRAME_BEGIN) | TL_KIND(FRAME_END) | TL_GPU_KINDS)

typedef struct {
    tl_wants wants; /* watches the copy's writer */
    const tl_cut_choice *choice;
    tl_copy copy;
    tl_source source;
    tl_declared declared;
    uint64_t start_ns;
    tl_map processes;     /* those that have a chosen thread */
    tl_map modules;       /* the keys of those that the cut's frames are in */
    tl_map missing;       /* by process: the kinds of record that its left-out threads had */
    uint64_t all_missing; /* the same, for all that is left out */
    uint64_t own_records; /* copied from no-threads, which alone are not worth a file */
    bool has_gpu;
} cutter;

static bool keeps_thread(void *context, uint32_t thread) {
    const cutter *self = context;
    const tl_cut_choice *choice = self->choice;
    uint32_t process = tl_trace_process_of(self->source.trace, thread);
    return tl_cut_has(&choice->processes, process) &&
           (tl_process_of_no_thread(thread) ? tl_cut_has(&self->processes, process)
                                            : tl_cut_has(&choice->threads, thread));
}

static bool note_frame(tl_wants *wants, tl_stack_frame frame, tl_want want) {
    (void)want;
    cutter *self = (cutter *)wants;
    return frame.module == UINT64_MAX ||
           tl_copy_require(&self->copy, tl_map_put(&self->modules, frame.module));
}

static void describe(void *context, tl_source *source, uint32_t process, uint32_t copied) {
    cutter *self = context;
    size_t count;
    for (const tl_fact *fact = tl_source_facts(source, process, &count); count--; fact++)
        tl_writer_add_fact(&self->copy.writer, copied, (tl_fact_kind)fact->kind,
                           tl_intern_get(&source->trace->names, fact->text));
    if (source->from_ns)
        tl_source_put(source, tl_thread_of_process(process), tl_text_of(""),
                      (tl_record){TL_RECORD_JOINED_LATE, .time_ns = self->start_ns});
    tl_declared_write_settings(&self->declared, process);
}

/* What a left-out thread did to the whole process still holds for the others. */
static void leave_out(cutter *self, uint32_t process, const tl_record *record) {
    uint64_t kind = tl_cut_kinds_have(PAIRED_KINDS, record) ? UINT64_C(1) << record->kind : 0;
    self->all_missing |= kind;
    if (!process || !keeps_thread(self, tl_thread_of_process(process)))
        return;
    tl_map_entry *missing = tl_map_put(&self->missing, process);
    if (tl_copy_require(&self->copy, missing))
        missing->number |= kind;
    if (tl_cut_kinds_have(TL_LATER_DECLARATIONS, record))
        tl_declared_note(&self->declared, process, record);
    else if (record->kind == TL_RECORD_PARAMETER)
        tl_source_put(&self->source, tl_thread_of_process(process),
                      tl_reader_site(&self->source.reader, record->site), *record);
}

static bool keeps_record(void *context, const tl_copy_thread *thread, const tl_record *record) {
    cutter *self = context;
    uint32_t process = tl_trace_process_of(self->source.trace, thread->input_id);
    bool has_no_thread = tl_process_of_no_thread(thread->input_id);
    self->has_gpu |= tl_cut_kinds_have(TL_GPU_KINDS, record);
    if (record->kind == TL_RECORD_GPU_CONTEXT)
        return false;
    if (thread->is_left_out) {
        leave_out(self, process, record);
        return false;
    }
    /* A late start lists every lock and plot, whichever threads use them. */
    if (has_no_thread && self->choice->threads.count &&
        tl_cut_kinds_have(TL_LATER_DECLARATIONS, record)) {
        tl_declared_note(&self->declared, process, record);
        return false;
    }
    if (process)
        tl_declared_use(&self->declared, process, record);
    if (tl_record_names_thread(record))
        return tl_source_named_thread(&self->source, record->value) || !self->choice->threads.count;
    self->own_records += has_no_thread;
    return true;
}

/* The offset of the last block with an event before the range's end; 0 if there is none. */
static uint64_t find_last_block(tl_source *source) {
    for (size_t at = tl_source_span_count(source); at--;) {
        const tl_span *span = tl_source_span(source, at);
        for (size_t i = span->first_ns > source->to_ns ? 0 : tl_source_list(source, span); i--;)
            if (tl_source_listed(source, i)->earliest_ns <= source->to_ns)
                return tl_source_listed(source, i)->at.offset;
    }
    return 0;
}

static bool lacks_stack(const tl_copy_thread *thread) {
    return !thread->has_started && !thread->is_loose;
}

/* A thread's stack is taken from its first turn after the range's start. So a block that lies after
 * the range is still needed for a thread's first, or a later block would show where it moved on to.
 */
static bool is_needed(tl_source *source, const tl_span *span, const tl_source_block *block) {
    return block->at.header.last_ns >= source->from_ns &&
           (block->earliest_ns <= source->to_ns ||
            tl_past_block_has(source, span, block, lacks_stack));
}

static void copy_range(tl_source *source) {
    uint64_t last = find_last_block(source);
    for (size_t at = 0; at < tl_source_span_count(source) && !tl_copy_failed(source->copy); at++) {
        const tl_span *span = tl_source_span(source, at);
        bool is_outside = span->last_ns < source->from_ns || span->start > last;
        if (is_outside)
            tl_source_pass(source, &(tl_source_block){.at.header.last_ns = span->last_ns});
        for (size_t i = 0, count = is_outside ? 0 : tl_source_list(source, span); i < count; i++) {
            const tl_source_block *block = tl_source_listed(source, i);
            if (block->at.offset <= last && is_needed(source, span, block))
                tl_source_copy(source, span, block);
            else
                tl_source_pass(source, block);
        }
        tl_source_end_span(source, span);
    }
}

/* One track stands for the threads that are left out, and says that they are absent. With no
 * duration, that only excuses pairs that lack a half. With one, it also keeps reports from
 * measuring pairs whose halves may be two different ones'. */
static void excuse_left_out(cutter *self) {
    tl_writer *writer = &self->copy.writer;
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->source.processes, entry));) {
        const tl_map_entry *missing = tl_map_find(&self->missing, entry->key);
        uint64_t kinds = missing ? missing->number : 0;
        if (!kinds && !(self->all_missing & TL_FLOW_KINDS))
            continue;
        tl_track *track = tl_writer_add_named_track(writer, (uint32_t)entry->number,
                                                    TL_TRACK_CUSTOM, tl_text_of("left out"));
        if (!track || !tl_writer_select(writer, track))
            return;
        uint64_t duration_ns = kinds & TRAVELLING_KINDS ? self->copy.end_ns - self->start_ns : 0;
        tl_writer_record(
            writer, &(tl_record){TL_RECORD_ABSENT, 0, self->start_ns, .duration_ns = duration_ns});
        tl_writer_end_track(writer, track);
    }
}

/* False if there was nothing to copy. */
static bool write_cut(cutter *self, tl_trace *trace, uint64_t from_ns, uint64_t to_ns) {
    const tl_cut_choice *choice = self->choice;
    tl_source *source = &self->source;
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&choice->threads, entry));)
        (void)tl_copy_require(
            &self->copy,
            tl_map_put(&self->processes, tl_trace_process_of(trace, (uint32_t)entry->key)));
    bool keeps_all = !choice->threads.count && !choice->processes.count;
    tl_source_start(
        source, &self->copy, trace,
        (tl_source_hooks){describe, keeps_all ? NULL : keeps_thread, keeps_record, self});
    source->from_ns = from_ns;
    source->to_ns = to_ns;
    self->declared = tl_declared_make(source);
    tl_past past;
    tl_past_survey(&past, source, &self->declared);
    tl_declared_mark_alive(&self->declared);
    tl_cut_define_in_order(source);
    tl_past_write_fibers(&past);
    tl_declared_write_states(&self->declared);
    copy_range(source);
    if (self->has_gpu)
        tl_cut_complete_gpu(source, self->start_ns);
    tl_past_write_resting(&past);
    excuse_left_out(self);
    tl_source_finish(source);
    tl_copy_used_symbols(&self->copy, trace, &self->wants, &self->modules);

    bool has_events = source->events > self->own_records;
    tl_past_free(&past);
    tl_declared_free(&self->declared);
    tl_source_free(source);
    return has_events;
}

static bool refuse_late(uint64_t length_ns, tl_error *error) {
    tl_buffer length = tl_buffer_make(&tl_heap);
    tl_text_duration(&length, length_ns);
    (void)tl_error_set(error,
                       "nothing to cut: the range starts after the trace, which is %.*s long",
                       (int)length.size, tl_buffer_text(&length).data);
    tl_buffer_free(&length);
    return false;
}

bool tl_cut(tl_trace *trace, const tl_cut_choice *choice, const char *path, tl_cut_result *result,
            tl_error *error) {
    const tl_file_header *header = &trace->header;
    uint64_t start_ns = tl_on_file_clock(trace, choice->from_ns);
    uint64_t to_ns = tl_on_file_clock(trace, choice->to_ns), end_ns = tl_trace_end(trace);
    if (start_ns > end_ns)
        return refuse_late(end_ns - header->origin_ns, error);
    end_ns = tl_min(end_ns, to_ns);
    trace->skips_checks = true;
    cutter self = {.choice = choice, .start_ns = start_ns};
    if (!tl_copy_open(&self.copy, path, start_ns,
                      header->wall_ns ? header->wall_ns + choice->from_ns : 0, end_ns,
                      header->flags & TL_FILE_FOREIGN, error))
        return false;
    tl_wants_start(&self.wants, &tl_heap);
    self.wants.on_frame = note_frame;
    self.copy.writer.watcher = &self.wants.watcher;
    self.copy.stores = choice->stores;
    self.modules = self.processes = self.missing = tl_map_make(&tl_heap);
    /* Reports count what lies before a trace's start as at it. */
    bool ok = write_cut(&self, trace, choice->from_ns ? start_ns : 0, to_ns) ||
              tl_copy_failed(&self.copy) ||
              tl_error_set(error, "nothing to cut: %s no events there",
                           choice->threads.count     ? "those threads have"
                           : choice->processes.count ? "those processes have"
                                                     : "the trace has");
    ok = ok && tl_copy_publish(&self.copy, error);
    *result = (tl_cut_result){choice->from_ns, end_ns - header->origin_ns, self.copy.writer.zones,
                              self.copy.writer.sink.bytes};
    tl_map_free(&self.processes);
    tl_map_free(&self.modules);
    tl_map_free(&self.missing);
    tl_wants_free(&self.wants);
    tl_copy_close(&self.copy);
    return ok;
}
