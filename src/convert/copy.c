/* The output, and the walk through an input's blocks. */
#include "convert/copy.h"

#include <errno.h>

/* Past this, an input's names are dropped when its turn is over, and loaded again for its next. */
enum { NAME_BUDGET = 64 << 20 };

static int write_out(void *context, const void *data, size_t size) {
    const tl_copy *copy = context;
    tl_file_header header;
    if (copy->is_foreign && !copy->writer.sink.bytes && size == sizeof header) {
        tl_file_mark_foreign(memcpy(&header, data, size));
        data = &header;
    }
    return tl_os_write(copy->draft.descriptor, data, size);
}

static bool explain(const tl_copy *copy, int result, tl_error *error) {
    if (result == -ENOMEM)
        return tl_error_set(error, "out of memory");
    return result == 0 || tl_error_set(error, "cannot write %s: %s", copy->path,
                                       result == -ESPIPE  ? "it is not a regular file"
                                       : result == -EBUSY ? "it is being recorded to"
                                                          : tl_os_error_text(result));
}

bool tl_copy_open(tl_copy *copy, const char *path, uint64_t origin_ns, uint64_t wall_ns,
                  uint64_t end_ns, bool is_foreign, tl_error *error) {
    *copy = (tl_copy){.is_foreign = is_foreign,
                      .symbols = tl_map_make(&tl_heap),
                      .path = path,
                      .end_ns = end_ns,
                      .threads = tl_pool_make(&tl_heap)};
    if (!explain(copy, tl_os_draft_open(&copy->draft, path), error)) {
        tl_os_draft_close(&copy->draft);
        return false;
    }
    if (tl_writer_start(&copy->writer, &tl_heap, write_out, copy, origin_ns, wall_ns))
        return true;
    (void)explain(copy, copy->writer.sink.error, error);
    tl_copy_close(copy);
    return false;
}

bool tl_copy_publish(tl_copy *copy, tl_error *error) {
    if (!tl_copy_failed(copy))
        tl_writer_seal(&copy->writer, copy->end_ns, true);
    return explain(copy, copy->writer.sink.error, error) &&
           explain(copy, tl_os_draft_publish(&copy->draft), error);
}

void tl_copy_close(tl_copy *copy) {
    tl_writer_free(&copy->writer);
    tl_map_free(&copy->symbols);
    tl_pool_free(&copy->threads);
    tl_os_draft_close(&copy->draft);
}

uint64_t tl_trace_end(tl_trace *trace) {
    uint64_t offset = trace->end_block;
    tl_block_header header;
    bool has_end = offset && tl_trace_find_block(trace, &offset, trace->size, &header);
    return tl_max(has_end ? header.last_ns : trace->last_ns, trace->header.origin_ns);
}

/* ---- Reading ---- */

static size_t name_bytes_of(const tl_source *source) {
    return source->reader.site_bytes.capacity + source->reader.site_places.capacity +
           source->sites.capacity;
}

static void drop_names(tl_source *source) {
    source->copy->name_bytes -= name_bytes_of(source);
    source->named = NULL;
    tl_buffer_free(&source->reader.site_bytes);
    tl_buffer_free(&source->reader.site_places);
    tl_buffer_free(&source->sites);
    source->reader.site_count = 1;
}

tl_reader *tl_source_reader(tl_source *source, const tl_span *span, bool with_names) {
    tl_copy *copy = source->copy;
    tl_reader *reader = &source->reader;
    if (copy->reading && copy->reading != source) {
        tl_reader_pass_memory(reader, &copy->reading->reader);
        if (copy->name_bytes > NAME_BUDGET)
            drop_names(copy->reading);
    }
    copy->reading = source;
    reader->span = span;
    if (with_names && source->named != span) {
        drop_names(source);
        tl_reader_enter(reader, span);
        source->named = span;
        (void)tl_copy_require(
            copy, tl_buffer_extend(&source->sites, reader->site_count * sizeof(tl_source_site)));
        copy->name_bytes += name_bytes_of(source);
    }
    (void)tl_copy_require(copy, !reader->out_of_memory);
    return reader;
}

size_t tl_source_list(tl_source *source, const tl_span *span) {
    tl_reader *reader = tl_source_reader(source, span, false);
    source->blocks.size = 0;
    tl_events_block at = {0};
    while (tl_reader_next_events(reader, 0, &at)) {
        tl_outline_head head;
        tl_source_block block = {at, at.header.first_ns, 0, UINT64_MAX};
        if (tl_reader_load_outline(reader, at.outline, TL_OUTLINE_HEAD, &head))
            block = (tl_source_block){at, head.entered_ns, head.settled_ns, head.kinds};
        tl_buffer_add(&source->blocks, &block, sizeof block);
    }
    source->frayed = at.follows_damage ? span : NULL;
    (void)tl_copy_require(source->copy, !source->blocks.failed);
    return TL_LENGTH(tl_source_block, &source->blocks);
}

static uint64_t sure_after(const tl_source_block *block) {
    return block->settled_ns ? block->settled_ns : block->at.header.last_ns;
}

/* Threads reach a file in turns, so one that is cut short has more of some than of others. */
static uint64_t find_whole(tl_source *source) {
    for (size_t place = tl_source_span_count(source); !source->trace->end_block && place--;) {
        size_t count = tl_source_list(source, tl_source_span(source, place));
        if (count)
            return tl_min(sure_after(tl_source_listed(source, count - 1)), source->end_ns);
    }
    return source->end_ns;
}

static void enter_gap(tl_source *source) {
    if (source->sure_ns > source->to_ns)
        return;
    source->gaps++;
    source->is_in_gap = true;
    source->broken_ns = tl_min(source->broken_ns, source->sure_ns);
}

void tl_source_start(tl_source *source, tl_copy *copy, tl_trace *trace, tl_source_hooks hooks) {
    *source = (tl_source){.to_ns = UINT64_MAX,
                          .copy = copy,
                          .trace = trace,
                          .hooks = hooks,
                          .end_ns = tl_trace_end(trace),
                          .sure_ns = trace->header.origin_ns,
                          .broken_ns = UINT64_MAX,
                          .reader = tl_reader_make(trace)};
    source->blocks = source->sites = source->facts = tl_buffer_make(&tl_heap);
    source->threads = source->processes = tl_map_make(&tl_heap);
    source->reader.site_count = 1;
    source->whole_ns = find_whole(source);
    if (tl_source_span_count(source) && tl_source_span(source, 0)->start != trace->header.size)
        enter_gap(source);
}

void tl_source_free(tl_source *source) {
    drop_names(source);
    if (source->copy->reading == source)
        source->copy->reading = NULL;
    (void)tl_reader_free(&source->reader);
    tl_buffer_free(&source->blocks);
    tl_buffer_free(&source->facts);
    tl_map_free(&source->threads);
    tl_map_free(&source->processes);
}

/* ---- Copying ---- */

static void put_in_each_process(tl_source *source, tl_record record) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&source->processes, entry));) {
        uint32_t id = tl_thread_of_process((uint32_t)entry->key);
        const tl_copy_thread *own = tl_source_thread(source, id);
        if (own && !own->has_ended)
            tl_source_put(source, id, tl_text_of(""), record);
    }
}

/* The copy is sound and complete whatever its input was, so it must say itself what is missing.
 * Otherwise reports would blame the program for the pairs that this split. */
static void put_gap(tl_source *source, uint64_t from_ns, uint64_t to_ns) {
    to_ns = tl_max(from_ns, to_ns);
    if (to_ns < source->from_ns || from_ns >= source->to_ns)
        return;
    from_ns = tl_max(from_ns, source->from_ns);
    put_in_each_process(source, (tl_record){TL_RECORD_ABSENT, 0, from_ns,
                                            .duration_ns = tl_min(to_ns, source->to_ns) - from_ns});
}

void tl_source_pass(tl_source *source, const tl_source_block *block) {
    if (block->at.follows_damage && !source->is_in_gap)
        enter_gap(source);
    if (source->is_in_gap)
        put_gap(source, source->sure_ns, block->at.header.last_ns);
    source->is_in_gap = false;
    source->sure_ns = tl_max(source->sure_ns, tl_min(sure_after(block), source->whole_ns));
}

void tl_source_copy(tl_source *source, const tl_span *span, const tl_source_block *block) {
    tl_copy *copy = source->copy;
    tl_reader *reader = tl_source_reader(source, span, true);
    if (block->at.follows_damage)
        enter_gap(source);
    if (!tl_copy_failed(copy) &&
        tl_reader_load(reader, block->at.offset, &block->at.header, TL_COLUMNS) &&
        tl_source_decode(source)) {
        tl_source_pass(source, block);
    } else if (tl_copy_require(copy, !reader->out_of_memory) && !tl_copy_failed(copy)) {
        source->trace->damaged = true;
        enter_gap(source);
    }
    /* The writer walks its tracks at the end of each span, and a trace may have millions. */
    if (copy->tracks > 2 * copy->tracks_kept + 1024) {
        tl_source_retire(source);
        copy->tracks_kept = copy->tracks;
    }
}

bool tl_source_ends_in_gap(const tl_source *source, const tl_span *span) {
    const tl_span *last = tl_source_span(source, tl_source_span_count(source) - 1);
    return source->frayed == span || (span < last && span[1].start != span->end);
}

void tl_source_end_span(tl_source *source, const tl_span *span) {
    if (tl_source_ends_in_gap(source, span))
        enter_gap(source);
}

/* A state lasts until the next switch, which would be the end of a longer copy. */
static void end_states(tl_source *source, uint64_t end_ns) {
    const tl_roster *threads = &source->trace->threads;
    for (size_t i = 0; i < tl_roster_count(threads); i++) {
        const tl_member *member = tl_roster_at(threads, i);
        const tl_map_entry *entry = tl_map_find(&source->threads, member->id);
        const tl_copy_thread *thread = entry ? entry->pointer : NULL;
        if (thread && thread->state != TL_STATE_UNKNOWN && thread->state != TL_STATE_ENDED)
            tl_source_put(source, tl_thread_of_process(member->process), tl_text_of(""),
                          (tl_record){TL_RECORD_SWITCH, .time_ns = end_ns, .value = member->id,
                                      .extra = tl_switch_extra(TL_STATE_UNKNOWN, 0)});
    }
}

void tl_source_finish(tl_source *source) {
    bool is_cut_short = !source->trace->end_block, ends_early = source->to_ns <= source->end_ns;
    uint64_t end_ns = tl_min(source->end_ns, source->to_ns);
    bool copy_goes_on = tl_source_time(source, end_ns) < source->copy->end_ns;
    /* A zone whose end may have been in a missing block is known to last only up to that. */
    uint64_t known_ns = tl_max(source->from_ns, tl_min(source->whole_ns, end_ns));
    uint64_t unbroken_ns = tl_max(source->from_ns, tl_min(source->broken_ns, known_ns));
    for (tl_copy_thread *thread = source->tracked; thread; thread = thread->next) {
        bool is_stale = thread->gaps != source->gaps;
        if (is_stale || is_cut_short || ends_early)
            tl_source_close_zones(source, thread, 0,
                                  tl_source_time(source, is_stale ? unbroken_ns : known_ns),
                                  TL_ABANDON_END_LOST);
        else if (copy_goes_on)
            tl_source_close_zones(source, thread, 0, tl_source_time(source, end_ns),
                                  TL_ABANDON_UNFINISHED);
    }
    if (source->is_in_gap || is_cut_short)
        put_gap(source, source->is_in_gap ? source->sure_ns : source->whole_ns, source->end_ns);
    if (copy_goes_on)
        end_states(source, end_ns);
    /* Nor may locks that were held at the input's end last until the copy's. */
    if (is_cut_short || ends_early || copy_goes_on)
        put_in_each_process(
            source, (tl_record){is_cut_short || ends_early ? TL_RECORD_STOPPED : TL_RECORD_EXITED,
                                .time_ns = end_ns});
    tl_source_retire(source);
    drop_names(source);
    tl_buffer_free(&source->blocks);
}
