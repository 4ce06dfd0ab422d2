/* From the queues to the writer. A lane's ways are merged by time, so that a lock or an allocation
 * lies inside the zone that it was in. */
#include "base/text.h"
#include "tracy/capture_internal.h"

enum { FATAL = 6 };

static uint64_t in_order(tl_capture *self, const tl_track *track, uint64_t time_ns) {
    self->status.notes[TL_CAPTURE_MOVED] += time_ns && time_ns < track->last_ns;
    return time_ns ? time_ns : tl_max(track->last_ns, self->origin_ns);
}

static void report(tl_capture *self, tl_problem problem, uint32_t site, uint64_t time_ns) {
    tl_writer_record(&self->status.writer,
                     &(tl_record){TL_RECORD_PROBLEM, site, time_ns, .value = 1, .extra = problem});
}

static uint32_t site_from(tl_capture *self, tl_text encoded) {
    return encoded.size ? tl_span_site(&self->status.writer.span, encoded) : 0;
}

static uint32_t stack_from(tl_capture *self, tl_text stack) {
    return stack.size ? tl_writer_site(&self->status.writer, &(tl_site){.stack = stack}) : 0;
}

static uint32_t site_of(tl_capture *self, const tl_capture_event *event) {
    return event->site.size ? site_from(self, event->site) : tl_capture_site_of(self, event->name);
}

/* ---- Zones ---- */

/* The depth, from 1, of the innermost zone with this tag; 0 if none is open. */
static uint32_t find_open(const tl_track *track, uint32_t tag) {
    uint32_t depth = track->depth;
    while (depth && track->stack[depth].end_tag != tag)
        depth--;
    return depth;
}

static void begin(tl_capture *self, tl_capture_lane *lane, const tl_capture_event *event) {
    tl_writer *writer = &self->status.writer;
    tl_capture_ease_stacks(self);
    if (lane->track->depth == TL_DEPTH_LIMIT ? !tl_capture_give_up_zones(self, lane)
                                             : !tl_writer_select(writer, lane->track))
        return;
    tl_track *track = lane->track;
    tl_cell *cell = tl_capture_require(self, tl_writer_cell(writer, site_of(self, event)));
    if (!event->site.size) {
        tl_capture_name *name = tl_capture_name_at(self, event->name);
        name->cell = cell;
        name->cell_stamp =
            cell && name->site_stamp ? writer->stamp : 0; /* or its name may yet come */
    }
    uint64_t time_ns = in_order(self, track, event->time_ns);
    if (cell && tl_writer_begin(writer, cell, (uint32_t)event->extra, time_ns) && event->stack.size)
        tl_writer_record(writer, &(tl_record){TL_RECORD_ZONE_STACK, .time_ns = time_ns,
                                              .extra = track->depth - 1,
                                              .stack = stack_from(self, event->stack)});
}

static void end(tl_capture *self, tl_capture_lane *lane, const tl_step *step) {
    tl_writer *writer = &self->status.writer;
    const tl_track *track = lane->track;
    uint64_t time_ns = in_order(self, track, step->time_ns);
    uint32_t depth = find_open(track, step->more);
    if (!depth && lane->given_up) {
        lane->given_up--;
    } else if (!depth && !track->depth && tl_capture_joined_late(self)) {
        tl_writer_record(writer, &(tl_record){TL_RECORD_HALF_ZONE, .time_ns = time_ns});
    } else if (depth != track->depth || !depth) {
        report(self, TL_PROBLEM_MISMATCHED_END, depth ? track->stack[depth].cell->site : 0,
               time_ns);
    }
    while (depth && track->depth > depth && !writer->sink.error)
        tl_writer_abandon(writer, time_ns, TL_ABANDON_UNFINISHED);
    if (depth)
        tl_writer_end(writer, time_ns);
}

static void attach(tl_capture *self, tl_capture_lane *lane, tl_record *record) {
    tl_writer *writer = &self->status.writer;
    const tl_track *track = lane->track;
    uint32_t depth = record->extra == TL_UNCHECKED_TAG ? track->depth
                                                       : find_open(track, (uint32_t)record->extra);
    record->extra = depth - 1;
    if (depth && record->kind == TL_RECORD_ZONE_NAME) {
        tl_site site = tl_writer_site_of(writer, track->stack[depth].cell->site);
        site.name = tl_capture_cut(record->text);
        tl_cell *cell = tl_writer_cell(writer, tl_writer_site(writer, &site));
        if (cell)
            tl_writer_rename(writer, depth, cell, record->time_ns);
        tl_capture_ease_stacks(self);
    } else if (depth) {
        tl_writer_record(writer, record);
    } else if (!tl_capture_joined_late(self) && !lane->given_up) {
        report(self, TL_PROBLEM_NO_OPEN_ZONE, 0, record->time_ns);
    }
}

/* ---- Records ---- */

static void write_crash(tl_capture *self, tl_record *record) {
    tl_writer *writer = &self->status.writer;
    tl_text words = record->text;
    while (words.size && words.data[words.size - 1] == '\n')
        words.size--;
    tl_writer_record(writer, &(tl_record){TL_RECORD_MESSAGE, .time_ns = record->time_ns,
                                          .extra = FATAL, .text = words});
    record->extra = tl_capture_read_crash(words, &record->value);
    record->text.size = 0;
    tl_writer_record(writer, record);
}

static void declare_parameter(tl_capture *self, tl_record *record, uint32_t name) {
    const tl_capture_options *options = &self->options;
    if (options->parameter)
        options->parameter(options->context, (uint32_t)(record->extra >> 32),
                           tl_capture_cut(tl_capture_text_of(self, name)),
                           record->extra & TL_PARAMETER_BOOLEAN, (int32_t)record->value);
    record->extra = (uint32_t)record->extra;
}

static uint32_t power_site(tl_capture *self, uint32_t name) {
    tl_text domain = tl_capture_cut(tl_capture_text_of(self, name));
    self->site.size = 0;
    tl_text_format(&self->site, "Power in watts, %.*s", (int)domain.size, domain.data);
    return tl_writer_site(&self->status.writer, &(tl_site){.name = tl_buffer_text(&self->site)});
}

static void write_event(tl_capture *self, tl_capture_lane *lane, const tl_capture_event *event) {
    tl_writer *writer = &self->status.writer;
    if (event->kind == TL_EVENT_BEGIN) {
        begin(self, lane, event);
        return;
    }
    if (event->kind == TL_RECORD_ZONE_STACK) { /* its begin was the last step */
        tl_writer_record(writer, &(tl_record){event->kind, .time_ns = lane->track->last_ns,
                                              .extra = lane->track->depth - 1,
                                              .stack = site_of(self, event)});
        return;
    }
    bool is_frame = event->kind == TL_RECORD_FRAME || event->kind == TL_RECORD_FRAME_BEGIN ||
                    event->kind == TL_RECORD_FRAME_END;
    /* A frame's time matters more than its thread, which is a guess. */
    if (is_frame && event->time_ns < lane->track->last_ns) {
        lane = &self->own;
        if (!tl_writer_select(writer, lane->track))
            return;
    }
    if (is_frame && lane == &self->own && self->options.frame_thread)
        tl_capture_note_one(self, TL_CAPTURE_FRAME_THREAD);
    if (lane == &self->own)
        tl_writer_rewind(writer, event->time_ns);
    /* A release is reported late, and a mark has only the time of the serial event before it. */
    bool is_inexact = event->kind == TL_RECORD_LOCK_RELEASED || event->kind == TL_RECORD_LOCK_MARK;
    tl_record record = {event->kind,
                        .time_ns = is_inexact ? event->time_ns
                                              : in_order(self, lane->track, event->time_ns),
                        .value = event->value,
                        .extra = event->extra,
                        .text = event->text,
                        .stack = stack_from(self, event->stack)};
    if (event->kind == TL_EVENT_LITERAL || event->kind == TL_RECORD_CRASH)
        record.text = tl_capture_text_of(self, event->name);
    else
        record.site =
            event->kind == TL_EVENT_POWER ? power_site(self, event->name) : site_of(self, event);

    if (event->kind == TL_EVENT_LITERAL)
        record.kind = TL_RECORD_MESSAGE;
    else if (event->kind == TL_EVENT_POWER)
        record.kind = TL_RECORD_PLOT;
    else if (event->kind == TL_RECORD_FRAME_IMAGE)
        tl_capture_decode_image(self, &record);
    else if (event->kind == TL_RECORD_PARAMETER)
        declare_parameter(self, &record, event->name);

    if (TL_ZONE_DETAIL_KINDS >> record.kind & 1)
        attach(self, lane, &record);
    else if (record.kind == TL_RECORD_CRASH)
        write_crash(self, &record);
    else
        tl_writer_record(writer, &record);
}

/* ---- Lanes ---- */

/* Returns the next. Of a leaf it writes only the begin, and leaves the end in its place. */
static tl_step *write_step(tl_capture *self, tl_capture_lane *lane, tl_step *step) {
    uint32_t kind = TL_STEP_KIND(step);
    if (kind == TL_STEP_EVENT) {
        tl_capture_event event = tl_capture_unpack(step);
        write_event(self, lane, &event);
        return (void *)((char *)(step + 1) + step->more);
    }
    if (kind == TL_STEP_END) {
        end(self, lane, step);
        return step + 1;
    }
    uint32_t tag = kind == TL_STEP_LEAF ? TL_UNCHECKED_TAG : step->more;
    begin(self, lane,
          &(tl_capture_event){TL_EVENT_BEGIN, TL_STEP_NAME(step), step->time_ns, .extra = tag});
    if (kind == TL_STEP_BEGIN)
        return step + 1;
    tl_capture_leave_end(step);
    return step;
}

/* Writes at least the queue's first step, and nothing more from `limit_ns` on. Steps of `side`,
 * which may be null, go where they belong among them. */
static void write_some(tl_capture *self, tl_capture_lane *lane, tl_capture_queue *queue,
                       tl_capture_queue *side, uint64_t limit_ns) {
    tl_capture_cursor own = tl_capture_peek(self, queue), beside = {0};
    if (side)
        beside = tl_capture_peek(self, side);
    if (!tl_writer_select(&self->status.writer, lane->track))
        return;
    uint32_t places = lane->track->capacity;
    if (!tl_capture_write_run(self, &own, &beside, limit_ns))
        own.at = write_step(self, lane, own.at);
    if (lane->track->capacity > places && places)
        self->deep_places += lane->track->capacity - places;
    tl_capture_advance(self, queue, own.at);
    if (side)
        tl_capture_advance(self, side, beside.at);
}

static uint64_t next_time(const tl_capture_queue *queue) {
    return queue->first ? queue->first->next_ns : UINT64_MAX;
}

/* False once it has nothing left. */
static bool write_lane(tl_capture *self, tl_capture_lane *lane) {
    tl_capture_queue *zones = &lane->queues[TL_WAY_ZONES];
    uint64_t ready = lane == &self->own ? self->named : tl_min(self->named, self->ready);
    while (!self->status.writer.sink.error) {
        tl_capture_queue *side = &lane->queues[TL_WAY_SERIAL];
        uint64_t others_ns = UINT64_MAX;
        for (tl_capture_queue *other = side + 1; other < lane->queues + TL_WAYS; other++) {
            others_ns = tl_min(others_ns, tl_max(next_time(other), next_time(side)));
            side = next_time(other) < next_time(side) ? other : side;
        }
        bool is_side_named = side->first && side->first->frame <= self->named;
        if (next_time(zones) < next_time(side)) {
            if (zones->first->frame > ready)
                break;
            /* One that is on disk stays there until its turn. */
            bool joins = is_side_named && side->first->bytes.data;
            write_some(self, lane, zones, joins ? side : NULL, joins ? others_ns : next_time(side));
        } else if (side->first) {
            if (!is_side_named || (!zones->first && side->first->frame > self->settled))
                break;
            write_some(self, lane, side, NULL, tl_min(next_time(zones), others_ns));
        } else {
            return false;
        }
    }
    return true;
}

void tl_capture_write(tl_capture *self) {
    if (self->status.writer.sink.error)
        return;
    tl_capture_update_named(self);
    const tl_capture_chunk *unplaced = self->own.queues[TL_WAY_FRAMES].first;
    if (self->seeks_frame_thread && unplaced)
        self->named = tl_min(self->named, unplaced->frame - 1);
    for (tl_capture_lane **link = &self->busy, *lane; (lane = *link);) {
        if ((lane->is_busy = write_lane(self, lane)))
            link = &lane->next_busy;
        else
            *link = lane->next_busy;
    }
}
