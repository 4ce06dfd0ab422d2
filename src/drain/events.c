/* Giving events their meaning: sites, pairing of ends with begins, text, names made at run time. */
#include "drain/internal.h"

void tl_drain_problem(tl_drain *drain, tl_problem problem, uint32_t site, uint64_t time_ns) {
    tl_writer_record(drain->writer, &(tl_record){.kind = TL_RECORD_PROBLEM,
                                                 .site = site,
                                                 .time_ns = time_ns,
                                                 .value = 1,
                                                 .extra = problem});
}

void tl_drain_timer_failed(tl_drain *drain, uint64_t time_ns) {
    if (!drain->timer_failed)
        tl_drain_problem(drain, TL_PROBLEM_TIMER_FAULT, 0, time_ns);
    drain->timer_failed = true;
    atomic_store(&drain->arena.header->timer, TL_TIMER_MONOTONIC);
}

static bool read_site(const tl_drain *drain, uint32_t tag, tl_site *site, bool *cut) {
    const tl_arena_layout *layout = &drain->arena.layout;
    uint64_t offset = (uint64_t)(tag >> TL_TAG_SHIFT) * TL_CATALOG_UNIT;
    tl_site_entry entry;
    if (!offset || offset + sizeof entry > layout->catalog_size)
        return false;
    const char *at = (const char *)drain->arena.header + layout->catalog_offset + offset;
    memcpy(&entry, at, sizeof entry);
    tl_input input = tl_input_of((tl_text){at, layout->catalog_size - offset});
    (void)tl_input_take(&input, entry.header_size);
    *site = (tl_site){.line = entry.line, .color = entry.color & 0xffffff};
    site->name = tl_input_take(&input, tl_min(entry.sizes[0], TL_NAME_LIMIT));
    site->function = tl_input_take(&input, tl_min(entry.sizes[1], TL_NAME_LIMIT));
    site->file = tl_input_take(&input, tl_min(entry.sizes[2], TL_NAME_LIMIT));
    *cut = entry.flags & TL_DETAIL_CUT;
    return entry.kind == TL_ENTRY_SITE && !input.failed;
}

/* The site that a tag names, on the selected track. Null if the catalog has none such. */
static tl_cell *cell_of(tl_drain *drain, uint32_t tag) {
    tl_writer *writer = drain->writer;
    size_t id = tag >> TL_TAG_SHIFT, known = TL_LENGTH(tl_drain_site, &drain->sites);
    if (id < known && TL_ITEMS(tl_drain_site, &drain->sites)[id].stamp == writer->stamp)
        return TL_ITEMS(tl_drain_site, &drain->sites)[id].cell;

    tl_site site;
    bool cut;
    if (!read_site(drain, tag, &site, &cut) ||
        (id >= known && !tl_buffer_extend(&drain->sites, (id + 1 - known) * sizeof(tl_drain_site))))
        return NULL;
    tl_drain_site *cached = &TL_ITEMS(tl_drain_site, &drain->sites)[id];
    /* Within a span, only the thread has changed, and the site need not be hashed again. */
    bool same_span = cached->stamp >= writer->span_stamp;
    tl_cell *cell =
        tl_writer_cell(writer, same_span ? cached->cell->site : tl_writer_site(writer, &site));
    if (cell && cut && !cached->stamp)
        tl_drain_problem(drain, TL_PROBLEM_TEXT_CUT, cell->site, writer->track->last_ns);
    if (cell)
        *cached = (tl_drain_site){writer->stamp, cell};
    return cell;
}

static uint32_t end_tag_of(uint32_t tag) {
    return (tag & ~(uint32_t)TL_KIND_MASK) + TICKLINE_KIND_END;
}

/* The depth, from 1, of the innermost zone that `end_tag` ends; 0 if none is open. */
static uint32_t find_open(const tl_track *track, uint32_t end_tag) {
    uint32_t depth = track->depth;
    while (depth && track->stack[depth].end_tag != end_tag)
        depth--;
    return depth;
}

/* A full stack most likely means an end is missing in a loop. So it is the old zones that are given
 * up, with their sites, and recording goes on. */
static void give_up_stack(tl_drain *drain, tl_drain_thread *thread, uint64_t time_ns) {
    tl_writer *writer = drain->writer;
    const tl_track *track = thread->track;
    thread->given_up += track->depth;
    while (track->depth && !writer->sink.error) {
        tl_writer_record(writer, &(tl_record){.kind = TL_RECORD_LOSS,
                                              .site = track->stack[track->depth].cell->site,
                                              .time_ns = time_ns,
                                              .value = 1,
                                              .extra = TL_LOSS_TOO_DEEP});
        tl_writer_abandon(writer, time_ns, TL_ABANDON_END_LOST);
    }
}

static bool begin(tl_drain *drain, tl_drain_thread *thread, uint32_t tag, tl_cell *cell,
                  uint64_t time_ns) {
    if (cell && thread->track->depth == TL_DEPTH_LIMIT)
        give_up_stack(drain, thread, time_ns);
    if (cell)
        (void)tl_writer_begin(drain->writer, cell, end_tag_of(tag), time_ns);
    return cell != NULL;
}

static void end(tl_drain *drain, tl_drain_thread *thread, uint32_t tag, uint64_t time_ns) {
    tl_writer *writer = drain->writer;
    /* If its zone is open further out, the ones inside it were never ended. If it is not open at
     * all, it was ended twice or on another thread, or its handle was never a zone's. */
    uint32_t depth = find_open(thread->track, end_tag_of(tag));
    if (!depth && thread->given_up) {
        thread->given_up--;
    } else if (!depth || depth != thread->track->depth) {
        tl_cell *cell = cell_of(drain, tag);
        tl_drain_problem(drain, TL_PROBLEM_MISMATCHED_END, cell ? cell->site : 0, time_ns);
    }
    while (depth && thread->track->depth > depth && !writer->sink.error)
        tl_writer_abandon(writer, time_ns, TL_ABANDON_UNFINISHED);
    if (depth)
        tl_writer_end(writer, time_ns);
}

/* The depth, from 1, of the lexically nearest zone. The macro names the nearest scoped zone, but it
 * cannot see one with a handle; that is any zone inside it that began in the macro's function. */
static uint32_t find_nearest(const tl_drain *drain, const tl_track *track, uint32_t zone,
                             uint32_t site) {
    if (zone == TICKLINE_ZONE_INNERMOST)
        return track->depth;
    uint32_t depth = track->depth;
    while (depth && track->stack[depth].end_tag != end_tag_of(zone) &&
           !tl_text_equal(tl_writer_site_of(drain->writer, track->stack[depth].cell->site).function,
                          tl_writer_site_of(drain->writer, site).function))
        depth--;
    return depth;
}

static void attach(tl_drain *drain, tl_drain_thread *thread, uint32_t zone, tl_record *record) {
    uint32_t depth = find_nearest(drain, thread->track, zone, record->site);
    record->extra = depth - 1;
    if (depth)
        tl_writer_record(drain->writer, record);
    else if (!thread->has_dropped &&
             !thread->given_up) /* or else its zone may be one that was dropped */
        tl_drain_problem(drain, TL_PROBLEM_NO_OPEN_ZONE, record->site, record->time_ns);
}

/* The site of an event with a name made at run time: its macro's, under that name. */
static tl_cell *renamed(tl_drain *drain, uint32_t tag, tl_text name) {
    tl_site site;
    bool cut;
    if (!read_site(drain, tag, &site, &cut))
        return NULL;
    site.name = name;
    return tl_writer_cell(drain->writer, tl_writer_site(drain->writer, &site));
}

static bool read_detail(tl_drain *drain, tl_drain_thread *thread, uint32_t tag, uint64_t time_ns,
                        tl_text bytes) {
    static const uint8_t record_kinds[TL_KIND_MASK + 1] = {
        [TICKLINE_KIND_MESSAGE] = TL_RECORD_MESSAGE,
        [TICKLINE_KIND_NAMED_PLOT] = TL_RECORD_PLOT,
        [TICKLINE_KIND_ZONE_TEXT] = TL_RECORD_ZONE_TEXT,
        [TICKLINE_KIND_ZONE_COLOR] = TL_RECORD_ZONE_COLOR,
        [TICKLINE_KIND_ZONE_INT] = TL_RECORD_ZONE_INT,
        [TICKLINE_KIND_ZONE_REAL] = TL_RECORD_ZONE_REAL,
        [TICKLINE_KIND_ZONE_STRING] = TL_RECORD_ZONE_STRING};
    uint32_t kind = tag & TL_KIND_MASK;
    tl_detail detail;
    if (bytes.size < sizeof detail)
        return false;
    memcpy(&detail, bytes.data, sizeof detail);
    if (detail.name_size > tl_min(bytes.size - sizeof detail, TL_NAME_LIMIT))
        return false;
    tl_text name = {bytes.data + sizeof detail, detail.name_size};
    tl_text text = {name.data + name.size, bytes.size - sizeof detail - name.size};
    if (kind == TICKLINE_KIND_THREAD_NAME) {
        tl_writer_name_track(drain->writer, thread->track,
                             (tl_text){text.data, tl_min(text.size, TL_NAME_LIMIT)});
        if (text.size > TL_NAME_LIMIT)
            tl_drain_problem(drain, TL_PROBLEM_TEXT_CUT, 0, time_ns);
        return true;
    }
    tl_cell *cell =
        detail.flags & TL_DETAIL_NAMED ? renamed(drain, tag, name) : cell_of(drain, tag);
    if (!cell)
        return false;
    if (detail.flags & TL_DETAIL_CUT)
        tl_drain_problem(drain, TL_PROBLEM_TEXT_CUT, cell->site, time_ns);
    if (kind == TICKLINE_KIND_NAMED_BEGIN)
        return begin(drain, thread, tag, cell, time_ns);
    tl_record record = {record_kinds[kind], cell->site, time_ns, .value = detail.value,
                        .text = text};
    if (kind >= TICKLINE_KIND_ZONE_TEXT)
        attach(drain, thread, detail.zone, &record);
    else
        tl_writer_record(drain->writer, &record);
    return true;
}

/* Joins the parts of a long event. Parts whose last one was dropped give way to the next event. */
static bool read_long(tl_drain *drain, tl_drain_thread *thread, uint32_t tag, uint64_t time_ns,
                      uint32_t offset, tl_text bytes) {
    tl_buffer *parts = &thread->parts;
    bool last = (tag & TL_KIND_MASK) != TICKLINE_KIND_PART;
    if (!offset && last)
        return read_detail(drain, thread, tag, time_ns, bytes);
    if (!offset)
        parts->size = 0;
    if (offset != parts->size ||
        offset + bytes.size > sizeof(tl_detail) + TL_NAME_LIMIT + TL_TEXT_LIMIT)
        return false;
    tl_buffer_add(parts, bytes.data, bytes.size);
    if (parts->failed)
        tl_sink_out_of_memory(&drain->writer->sink);
    if (!last)
        return true;
    bool sound = read_detail(drain, thread, tag, time_ns, tl_buffer_text(parts));
    tl_buffer_free(parts);
    return sound;
}

/* The record that an event of this kind becomes with no more thought; 0 for the other kinds. */
static uint32_t plain_kind(uint32_t kind) {
    return kind == TICKLINE_KIND_PLOT            ? TL_RECORD_PLOT
           : kind == TICKLINE_KIND_SHORT_MESSAGE ? TL_RECORD_MESSAGE
           : kind == TICKLINE_KIND_FRAME         ? TL_RECORD_FRAME
                                                 : 0;
}

bool tl_drain_event(tl_drain *drain, tl_drain_thread *thread, uint32_t tag, uint64_t time_ns,
                    uint64_t value, tl_text bytes) {
    uint32_t kind = tag & TL_KIND_MASK;
    if (kind == TICKLINE_KIND_END || (kind == TICKLINE_KIND_NEXT && value))
        end(drain, thread, kind == TICKLINE_KIND_END ? tag : (uint32_t)value, time_ns);
    if (kind == TICKLINE_KIND_BEGIN || kind == TICKLINE_KIND_NEXT)
        return begin(drain, thread, tag, cell_of(drain, tag), time_ns);
    if (plain_kind(kind)) {
        tl_cell *cell = cell_of(drain, tag);
        if (cell)
            tl_writer_record(drain->writer,
                             &(tl_record){plain_kind(kind), cell->site, time_ns, 0,
                                          kind == TICKLINE_KIND_PLOT ? value : 0, .text = bytes});
        return cell != NULL;
    }
    /* Any kind beyond these is from a later version. */
    return kind < TICKLINE_KIND_PART || kind > TICKLINE_KIND_ZONE_STRING ||
           read_long(drain, thread, tag, time_ns, (uint32_t)(value >> 32), bytes);
}
