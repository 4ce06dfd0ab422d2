/* From the reader's steps to the writer's.
 *
 * A thread's stack in the copy is the input's, less the zones that began after the range. Each turn
 * brings the input's along, which is how zones that began before the range, or in a damaged block,
 * come to be there. */
#include "convert/copy.h"

#include "format/gpu.h"
#include "format/run.h"

enum { END_TAG = 1 }; /* the input has paired its ends already */

static tl_source_site *site_at(const tl_source *source, uint32_t site) {
    return &TL_ITEMS(tl_source_site, &source->sites)[site];
}

/* By its bytes, so that fields of a later version come along. */
static uint32_t copy_site(tl_source *source, uint32_t site) {
    tl_writer *writer = &source->copy->writer;
    tl_source_site *known = site_at(source, site);
    if (site && known->span_stamp != writer->span_stamp) {
        known->id = tl_span_site(&writer->span, tl_reader_site(&source->reader, site));
        known->span_stamp = writer->span_stamp;
    }
    return known->id;
}

static tl_cell *cell_of(tl_source *source, uint32_t site) {
    tl_writer *writer = &source->copy->writer;
    tl_source_site *known = site_at(source, site);
    if (known->cell_stamp != writer->stamp) {
        known->cell = tl_writer_cell(writer, copy_site(source, site));
        known->cell_stamp = tl_copy_require(source->copy, known->cell) ? writer->stamp : 0;
    }
    return known->cell;
}

/* ---- Zones. Times are the copy's. ---- */

static bool begin_zone(tl_source *source, tl_copy_thread *thread, uint32_t site,
                       uint64_t start_ns) {
    tl_writer *writer = &source->copy->writer;
    tl_cell *cell = tl_source_select(source, thread) ? cell_of(source, site) : NULL;
    if (cell && thread->is_loose)
        tl_writer_rewind(writer, tl_max(start_ns, source->from_ns));
    if (!cell || !tl_writer_begin(writer, cell, END_TAG, tl_max(start_ns, source->from_ns)))
        return false;
    if (start_ns < source->from_ns)
        thread->clipped = thread->track->depth;
    source->events++;
    return true;
}

static void end_zone(tl_source *source, tl_copy_thread *thread, uint64_t end_ns,
                     tl_zone_fate fate) {
    tl_writer *writer = &source->copy->writer;
    if (!thread->track || !thread->track->depth || !tl_source_select(source, thread))
        return;
    if (thread->clipped >= thread->track->depth) {
        thread->clipped = thread->track->depth - 1;
        fate = fate == TL_ZONE_FINISHED ? TL_ZONE_BEGAN_BEFORE : fate;
    }
    if (fate == TL_ZONE_FINISHED)
        tl_writer_end(writer, end_ns);
    else
        tl_writer_abandon(writer, end_ns, (tl_abandon)(fate - 1));
}

static uint32_t depth_of(const tl_copy_thread *thread) {
    return thread->track ? thread->track->depth : 0;
}

void tl_source_close_zones(tl_source *source, tl_copy_thread *thread, uint32_t kept_depth,
                           uint64_t time_ns, tl_abandon why) {
    while (depth_of(thread) > kept_depth && !tl_copy_failed(source->copy))
        end_zone(source, thread, time_ns, (tl_zone_fate)(why + 1));
}

/* A custom track's zone has nothing inside, and need not follow the one before. */
static void place_zone(tl_source *source, tl_copy_thread *thread, const tl_step *zone) {
    if (zone->kind == TL_STEP_BEGIN || zone->start_ns >= source->to_ns ||
        (zone->start_ns < source->from_ns && zone->end_ns <= source->from_ns))
        return;
    if (zone->start_ns < source->from_ns || zone->end_ns > source->to_ns || zone->fate) {
        if (begin_zone(source, thread, zone->site, zone->start_ns))
            end_zone(source, thread, tl_min(zone->end_ns, source->to_ns),
                     zone->end_ns > source->to_ns ? TL_ZONE_END_LOST : (tl_zone_fate)zone->fate);
        return;
    }
    tl_cell *cell = tl_source_select(source, thread) ? cell_of(source, zone->site) : NULL;
    if (cell)
        tl_writer_place_zone(&source->copy->writer, cell, zone->start_ns,
                             tl_max(zone->start_ns, zone->end_ns));
    source->events++;
}

/* Any step at all. A zone that ends after the range stays open until tl_source_finish. */
static void copy_step(tl_source *source, tl_copy_thread *thread, const tl_step *step) {
    if (step->kind != TL_STEP_END) {
        if (step->start_ns < source->to_ns)
            (void)begin_zone(source, thread, step->site, step->start_ns);
        else
            thread->beyond++;
    }
    if (step->kind != TL_STEP_BEGIN && thread->beyond)
        thread->beyond--;
    else if (step->kind != TL_STEP_BEGIN && step->end_ns <= source->to_ns)
        end_zone(source, thread, step->end_ns, (tl_zone_fate)step->fate);
}

/* Copies steps for as long as they are of the usual sort, and returns the first that is not. */
static const tl_step *copy_usual_steps(tl_source *source, tl_copy_thread *thread,
                                       const tl_step *step, const tl_step *end) {
    tl_writer *writer = &source->copy->writer;
    uint64_t from_ns = source->from_ns, to_ns = source->to_ns;
    uint64_t first_ns = step->kind == TL_STEP_END ? step->end_ns : step->start_ns;
    tl_run run;
    if (!thread->track || first_ns < from_ns || step->end_ns >= to_ns ||
        !tl_source_select(source, thread) || !tl_run_open(&run, writer, first_ns))
        return step;
    const tl_step *first = step;
    const tl_source_site *sites = site_at(source, 0);
    const tl_open_zone *clipped = thread->track->stack + thread->clipped;
    for (uint64_t stamp = writer->stamp; step < end && step->end_ns < to_ns; step++) {
        const tl_source_site *site = &sites[step->site];
        uint64_t start_ns = tl_max(step->start_ns, run.now_ns);
        if (step->kind == TL_STEP_END) {
            if (step->fate || run.top <= clipped)
                break;
            tl_run_end(&run, tl_max(step->end_ns, run.now_ns));
        } else if (site->cell_stamp == stamp && step->kind == TL_STEP_LEAF && !site->cell->open) {
            tl_run_leaf(&run, site->cell, start_ns, tl_max(step->end_ns, start_ns));
        } else if (site->cell_stamp == stamp && step->kind == TL_STEP_BEGIN &&
                   run.top < run.ceiling) {
            tl_run_begin(&run, site->cell, END_TAG, start_ns);
        } else {
            break;
        }
    }
    tl_run_close(&run);
    source->events += (size_t)(step - first);
    return step;
}

static void take_steps(void *context, tl_step *steps, size_t count) {
    tl_source *source = context;
    tl_copy_thread *thread = source->thread;
    if (!thread || thread->is_left_out)
        return;
    for (tl_step *step = steps; source->map && step < steps + count; step++) {
        step->start_ns = tl_source_time(source, step->start_ns);
        step->end_ns = tl_source_time(source, step->end_ns);
    }
    for (const tl_step *step = steps, *end = steps + count;
         step < end && !tl_copy_failed(source->copy); step++) {
        if (thread->is_loose)
            place_zone(source, thread, step);
        else if ((step = copy_usual_steps(source, thread, step, end)) < end)
            copy_step(source, thread, step);
        else
            return;
    }
}

/* ---- Turns ---- */

static uint64_t start_of(const tl_source *source, const tl_stacked_zone *zone) {
    return tl_source_time(source, tl_max(zone->start_ns, source->from_ns));
}

/* What the zone at `depth` was given in events that the copy does not have. */
static void restore_looks(tl_source *source, tl_copy_thread *thread, uint32_t depth,
                          const tl_stacked_zone *zone) {
    tl_writer *writer = &source->copy->writer;
    tl_cell *cell = tl_source_select(source, thread) ? cell_of(source, zone->site) : NULL;
    const tl_track *track = thread->track;
    if (cell && cell != track->stack[depth].cell)
        tl_writer_rename(writer, depth, cell, track->last_ns);
    if (cell && zone->color != track->stack[depth].color)
        tl_writer_record(writer, &(tl_record){TL_RECORD_ZONE_COLOR, 0, track->last_ns,
                                              .value = zone->color, .extra = depth - 1});
}

/* Children in damaged blocks are gone, but their time is known, and keeps self times true. A reader
 * takes it from the stack with which a thread enters a block, so this block must end. */
static void restore_child_times(tl_source *source, tl_copy_thread *thread, const tl_turn *turn) {
    tl_track *track = thread->track;
    uint64_t now_ns = tl_max(track->last_ns, tl_source_time(source, turn->time_ns));
    uint64_t until_ns = now_ns;
    bool changed = false;
    for (uint32_t depth = track->depth; depth > thread->clipped; depth--) {
        tl_open_zone *zone = &track->stack[depth];
        uint64_t child_ns = tl_min(turn->open[depth - 1].child_ns, until_ns - zone->start_ns);
        changed |= child_ns != zone->child_ns;
        zone->child_ns = child_ns;
        until_ns = zone->start_ns;
    }
    if (changed) {
        tl_writer_flush(&source->copy->writer);
        track->last_ns = now_ns; /* no zone may end before its children have had their time */
    }
}

void tl_source_take_turn(tl_source *source, const tl_turn *turn) {
    tl_copy_thread *thread = source->thread = tl_source_thread(source, turn->thread);
    if (!thread || thread->is_left_out || thread->is_loose)
        return;
    bool has_gap = thread->gaps != source->gaps, had_started = thread->has_started;
    uint64_t time_ns = tl_source_time(source, turn->time_ns);
    /* A custom track whose entry was damaged shows itself only by going back. */
    if (thread->track && !thread->track->depth && time_ns < thread->track->last_ns &&
        tl_source_select(source, thread))
        tl_writer_rewind(&source->copy->writer, tl_max(time_ns, source->from_ns));
    if (had_started && !has_gap &&
        (turn->time_ns > source->to_ns || turn->depth == depth_of(thread) + thread->beyond))
        return;
    thread->has_started = true;
    thread->gaps = source->gaps;

    uint32_t depth = turn->depth, common = 0;
    while (depth && turn->open[depth - 1].start_ns >= source->to_ns)
        depth--;
    thread->beyond = turn->depth - depth;
    while (common < tl_min(depth, depth_of(thread)) &&
           thread->track->stack[common + 1].start_ns == start_of(source, &turn->open[common]))
        common++;
    tl_source_close_zones(source, thread, common, 0, TL_ABANDON_END_LOST);
    for (uint32_t level = 0; level < depth; level++) {
        const tl_stacked_zone *zone = &turn->open[level];
        if (level >= common &&
            !begin_zone(source, thread, zone->site, tl_source_time(source, zone->start_ns)))
            return;
        restore_looks(source, thread, level + 1, zone);
    }
    if (depth && !thread->beyond && turn->time_ns <= source->to_ns && !tl_copy_failed(source->copy))
        restore_child_times(source, thread, turn);
}

/* ---- Records ---- */

/* The thread is selected, and the record's site is the copy's. */
static void write_record(tl_source *source, tl_copy_thread *thread, tl_record record) {
    tl_writer *writer = &source->copy->writer;
    uint64_t end_ns = record.time_ns + tl_min(record.duration_ns, UINT64_MAX - record.time_ns);
    record.time_ns = tl_source_time(source, record.time_ns);
    if (source->map && record.duration_ns)
        record.duration_ns = tl_source_time(source, end_ns) - record.time_ns;
    int64_t calibrated_ns;
    if (source->map && tl_gpu_calibration_time(&record, &calibrated_ns)) {
        calibrated_ns = tl_time_map_at(source->map, tl_time_add(calibrated_ns, 0));
        record.text = (tl_text){(const char *)&calibrated_ns, sizeof calibrated_ns};
    }
    thread->has_ended |= record.kind == TL_RECORD_STOPPED || record.kind == TL_RECORD_EXITED;
    if (thread->is_loose)
        tl_writer_rewind(writer, record.time_ns);
    if (record.kind != TL_RECORD_ZONE_NAME || record.extra >= thread->track->depth) {
        tl_writer_record(writer, &record);
        return;
    }
    tl_cell *cell = tl_writer_cell(writer, record.site);
    if (tl_copy_require(source->copy, cell))
        tl_writer_rename(writer, (uint32_t)record.extra + 1, cell, record.time_ns);
}

/* A fiber that is left out becomes none. False if the record then says nothing new. */
static bool renumber_fiber(tl_source *source, tl_copy_thread *thread, tl_record *record) {
    bool named_none = !record->value, ran_one = thread->runs_fiber;
    bool is_known = record->value < TL_PROCESS_THREADS &&
                    tl_roster_find(&source->trace->threads, (uint32_t)record->value);
    tl_copy_thread *fiber = is_known ? tl_source_thread(source, (uint32_t)record->value) : NULL;
    record->value = fiber && !fiber->is_left_out && tl_source_define(source, fiber) ? fiber->id : 0;
    thread->runs_fiber = record->value;
    return record->value || ran_one || (named_none && !source->hooks.keeps_thread);
}

/* False if the record is not to be written. */
static bool renumber(tl_source *source, tl_copy_thread *thread, tl_record *record) {
    if (record->kind == TL_RECORD_FIBER)
        return renumber_fiber(source, thread, record);
    if (!tl_record_names_thread(record))
        return true;
    tl_copy_thread *named = tl_source_named_thread(source, record->value);
    if (named && (named->is_left_out || !tl_source_define(source, named)))
        return false;
    record->value = named ? named->id : 0;
    if (named && record->kind == TL_RECORD_SWITCH)
        named->state = TL_SWITCH_STATE(record->extra);
    return true;
}

void tl_source_put(tl_source *source, uint32_t id, tl_text site, tl_record record) {
    tl_copy_thread *thread = tl_source_thread(source, id);
    if (!thread || !renumber(source, thread, &record) || !tl_source_select(source, thread))
        return;
    record.site = site.size ? tl_span_site(&source->copy->writer.span, site) : 0;
    record.stack = 0; /* which would be the input's */
    write_record(source, thread, record);
}

/* Keeps of a record's duration what lies in the range. False if nothing of it does. */
static bool clip(const tl_source *source, tl_record *record) {
    if (record->time_ns < source->from_ns) {
        if (record->duration_ns <= source->from_ns - record->time_ns ||
            (record->kind < TL_RECORD_KINDS && (TL_ZONE_DETAIL_KINDS >> record->kind & 1)))
            return false;
        record->duration_ns -= source->from_ns - record->time_ns;
        record->time_ns = source->from_ns;
    }
    if (record->time_ns >= source->to_ns)
        return false;
    record->duration_ns = tl_min(record->duration_ns, source->to_ns - record->time_ns);
    return true;
}

static void take_record(void *context, uint32_t id, const tl_record *given) {
    tl_source *source = context;
    const tl_source_hooks *hooks = &source->hooks;
    tl_record record = *given;
    tl_copy_thread *thread = clip(source, &record) ? tl_source_thread(source, id) : NULL;
    if (!thread || (hooks->keeps_record && !hooks->keeps_record(hooks->context, thread, &record)) ||
        thread->is_left_out || !renumber(source, thread, &record) ||
        !tl_source_select(source, thread))
        return;
    record.site = copy_site(source, record.site);
    record.stack = copy_site(source, record.stack);
    write_record(source, thread, record);
    source->events++;
}

static void take_turn(void *context, const tl_turn *turn) {
    tl_source_take_turn(context, turn);
}

bool tl_source_decode(tl_source *source) {
    return tl_reader_decode_steps(&source->reader, &(tl_stepper){take_turn, take_steps, take_record,
                                                                 source, source->from_ns});
}
