/* Events into the columns of an EVENTS block. decode.c is the inverse. */
#include "format/writer.h"

/* Makes room for `events` more, and has the block's codes refer to the selected track. */
static bool prepare(tl_writer *writer, size_t events, uint64_t first_ns) {
    tl_buffer *columns = writer->columns, *data = &columns[TL_COLUMN_DATA];
    tl_track *track = writer->track;
    if (!writer->entered && track->block == writer->block) {
        tl_buffer_add_byte(&columns[TL_COLUMN_CODES], TL_CODE_RESUME);
        tl_buffer_add_number(data, track->place);
    } else if (!writer->entered) {
        track->block = writer->block;
        track->place = writer->block_tracks++;
        track->last_ns = tl_max(track->last_ns, first_ns);
        writer->block_times.first_ns = tl_min(writer->block_times.first_ns, track->last_ns);
        tl_buffer_add_byte(&columns[TL_COLUMN_CODES], TL_CODE_ENTER);
        tl_buffer_add_number(data, track->id);
        tl_buffer_add_number(data, track->last_ns);
        tl_buffer_add_number(data, track->depth);
        for (uint32_t depth = 1; depth <= track->depth; depth++) {
            tl_buffer_add_number(data, track->stack[depth].cell->site);
            tl_buffer_add_number(data, track->last_ns - track->stack[depth].start_ns);
            tl_buffer_add_number(data, track->stack[depth].child_ns);
        }
    }
    writer->entered = true;
    bool ready = true;
    for (size_t i = 0; i < TL_COLUMNS && ready; i++)
        ready =
            tl_buffer_reserve(&columns[i], events * (i < TL_COLUMN_HIGH ? 1 : TL_NUMBER_MAX_SIZE));
    if (!ready)
        tl_sink_out_of_memory(&writer->sink);
    return ready;
}

static bool grow_stack(tl_writer *writer, tl_track *track) {
    uint32_t capacity =
        (uint32_t)tl_min(tl_max(8, 2 * (uint64_t)track->capacity), TL_DEPTH_LIMIT + 1);
    if (capacity == track->capacity)
        return false;
    tl_open_zone *stack = writer->allocator->resize(
        writer->allocator, track->stack, track->capacity * sizeof *stack, capacity * sizeof *stack);
    if (!stack) {
        tl_sink_out_of_memory(&writer->sink);
        return false;
    }
    stack[0] = (tl_open_zone){0};
    track->stack = stack;
    track->capacity = capacity;
    return true;
}

/* Returns the byte for a time step, and puts the rest of a long one in `high`. */
static inline uint8_t step_byte(tl_buffer *high, uint64_t step_ns) {
    if (TL_LIKELY(step_ns < TL_STEP_DIRECT))
        return (uint8_t)step_ns;
    step_ns -= TL_STEP_DIRECT;
    uint8_t *end = tl_number_put(high->data + high->size, step_ns >> TL_STEP_LOW_BITS);
    high->size = (size_t)(end - high->data);
    return (uint8_t)(TL_STEP_DIRECT + step_ns % (1U << TL_STEP_LOW_BITS));
}

/* The drain's inner loop. It works on local copies, since a store of a byte could be to anything
 * that is reached through a pointer. It also stops at a begin that the stack has no room for. */
static size_t put_steps(tl_writer *writer, const tl_step *steps, size_t count) {
    tl_buffer *columns = writer->columns;
    tl_track *track = writer->track;
    uint8_t *codes = columns[TL_COLUMN_CODES].data + columns[TL_COLUMN_CODES].size;
    uint8_t *begins = columns[TL_COLUMN_BEGINS].data + columns[TL_COLUMN_BEGINS].size;
    uint8_t *times = columns[TL_COLUMN_TIMES].data + columns[TL_COLUMN_TIMES].size;
    tl_open_zone *top = track->stack + track->depth, *ceiling = track->stack + track->capacity - 1;
    uint64_t now_ns = track->last_ns;

    const tl_step *step = steps;
    for (; step < steps + count; step++) {
        uint64_t time_ns = tl_max(step->time_ns, now_ns);
        uint32_t tag = step->tag;
        if (tag % 2 == 0) {
            if (TL_UNLIKELY(top == ceiling))
                break;
            tl_cell *cell = step->cell;
            *++top = (tl_open_zone){time_ns, 0, cell, tag + 1};
            cell->open++;
            uint32_t code = TL_CODE_BEGIN + cell->site;
            if (TL_UNLIKELY(code > UINT8_MAX)) {
                tl_buffer_add_number(&columns[TL_COLUMN_DATA], cell->site);
                code = TL_CODE_BEGIN_WIDE;
            }
            *codes++ = (uint8_t)code;
            *begins++ = step_byte(&columns[TL_COLUMN_HIGH], time_ns - now_ns);
        } else {
            if (TL_UNLIKELY(top->tag != tag))
                break;
            tl_cell *cell = top->cell;
            uint64_t duration_ns = time_ns - top->start_ns;
            bool nested = --cell->open != 0;
            if (TL_UNLIKELY(top->start_ns < writer->block_times.first_ns))
                writer->block_times.first_ns = top->start_ns;
            tl_measure_add(&cell->measure, &writer->span.pool, duration_ns,
                           nested ? 0 : duration_ns, duration_ns - top->child_ns);
            (--top)->child_ns += duration_ns;
            *codes++ = nested ? TL_CODE_END_NESTED : TL_CODE_END;
            *times++ = step_byte(&columns[TL_COLUMN_HIGH], time_ns - now_ns);
        }
        now_ns = time_ns;
    }

    size_t ends = (size_t)(times - columns[TL_COLUMN_TIMES].data) - columns[TL_COLUMN_TIMES].size;
    size_t done = (size_t)(step - steps);
    columns[TL_COLUMN_CODES].size += done;
    columns[TL_COLUMN_BEGINS].size += done - ends;
    columns[TL_COLUMN_TIMES].size += ends;
    writer->zones += ends;
    writer->block_times.last_ns = tl_max(writer->block_times.last_ns, now_ns);
    track->depth = (uint32_t)(top - track->stack);
    track->last_ns = now_ns;
    return done;
}

size_t tl_writer_steps(tl_writer *writer, const tl_step *steps, size_t count) {
    tl_track *track = writer->track;
    if (!count || !prepare(writer, count, steps->time_ns) ||
        (!track->stack && !grow_stack(writer, track)))
        return 0;
    size_t done = put_steps(writer, steps, count);
    while (done < count && steps[done].tag % 2 == 0 && grow_stack(writer, track))
        done += put_steps(writer, steps + done, count - done);
    return done;
}

/* The code and time of anything but a begin or an end. */
static bool put_code(tl_writer *writer, uint8_t code, uint64_t time_ns) {
    if (!prepare(writer, 1, time_ns))
        return false;
    tl_track *track = writer->track;
    time_ns = tl_max(time_ns, track->last_ns);
    tl_buffer_add_byte(&writer->columns[TL_COLUMN_CODES], code);
    tl_buffer_add_byte(&writer->columns[TL_COLUMN_TIMES],
                       step_byte(&writer->columns[TL_COLUMN_HIGH], time_ns - track->last_ns));
    track->last_ns = time_ns;
    writer->block_times.last_ns = tl_max(writer->block_times.last_ns, time_ns);
    return true;
}

static void count(tl_writer *writer, tl_tally tally) {
    tl_span_count(&writer->span, tally);
    writer->problems += tally.kind == TL_RECORD_PROBLEM ? tally.count : 0;
    writer->lost_events += tally.kind == TL_RECORD_LOSS ? tally.count : 0;
}

void tl_writer_record(tl_writer *writer, const tl_record *record) {
    if (!put_code(writer, TL_CODE_RECORD, record->time_ns))
        return;
    uint8_t fields[5 * TL_NUMBER_MAX_SIZE], *end = fields;
    end = tl_number_put(end, record->site);
    end = tl_number_put(end, record->value);
    end = tl_number_put(end, record->extra);
    end = tl_number_put(end, record->duration_ns);
    end = tl_number_put(end, record->text.size);
    tl_buffer *data = &writer->columns[TL_COLUMN_DATA];
    tl_buffer_add_number(data, record->kind);
    tl_buffer_add_number(data, (size_t)(end - fields) + record->text.size);
    tl_buffer_add(data, fields, (size_t)(end - fields));
    tl_buffer_add(data, record->text.data, record->text.size);
    writer->block_times.last_ns =
        tl_max(writer->block_times.last_ns, writer->track->last_ns + record->duration_ns);
    count(writer, tl_tally_of(record));
}

void tl_writer_abandon(tl_writer *writer, uint64_t time_ns, tl_abandon why) {
    if (!put_code(writer, TL_CODE_ABANDON, time_ns))
        return;
    tl_buffer_add_number(&writer->columns[TL_COLUMN_DATA], why);
    tl_open_zone *top = &writer->track->stack[writer->track->depth--];
    top->cell->open--;
    top[-1].child_ns +=
        top->child_ns; /* its finished children are still not the parent's own time */
    writer->block_times.first_ns = tl_min(writer->block_times.first_ns, top->start_ns);
    if (why == TL_ABANDON_UNFINISHED)
        count(writer,
              (tl_tally){TL_RECORD_PROBLEM, TL_PROBLEM_UNFINISHED_ZONE, top->cell->site, 1});
}
