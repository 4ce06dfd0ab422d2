/* Giving each kind of event its meaning. */
#include "base/hash.h"
#include "drain/stacks.h"

const tl_plain_kind tl_drain_plain_kinds[TL_KIND_MASK + 1] = {
    [TICKLINE_KIND_INSTANT] = {TL_RECORD_INSTANT, 0},
    [TICKLINE_KIND_PROCESS_INSTANT] = {TL_RECORD_INSTANT, 1},
    [TICKLINE_KIND_PLOT] = {TL_RECORD_PLOT, 0},
    [TICKLINE_KIND_PLOT_INT] = {TL_RECORD_PLOT_INT, 0},
    [TICKLINE_KIND_PLOT_UINT] = {TL_RECORD_PLOT_UINT, 0},
    [TICKLINE_KIND_FLOW_BEGIN] = {TL_RECORD_FLOW_BEGIN, 0},
    [TICKLINE_KIND_FLOW_STEP] = {TL_RECORD_FLOW_STEP, 0},
    [TICKLINE_KIND_FLOW_END] = {TL_RECORD_FLOW_END, 0},
    [TICKLINE_KIND_ASYNC_BEGIN] = {TL_RECORD_ASYNC_BEGIN, 0},
    [TICKLINE_KIND_ASYNC_END] = {TL_RECORD_ASYNC_END, 0},
    [TICKLINE_KIND_ALLOC] = {TL_RECORD_ALLOC, 0},
    [TICKLINE_KIND_FREE] = {TL_RECORD_FREE, 0},
    [TICKLINE_KIND_REALLOC_BEGIN] = {TL_RECORD_REALLOC_BEGIN, 0},
    [TICKLINE_KIND_REALLOC_END] = {TL_RECORD_REALLOC_END, 0},
    [TICKLINE_KIND_DISCARD] = {TL_RECORD_DISCARD, 0},
    [TICKLINE_KIND_LOCK_MARK] = {TL_RECORD_LOCK_MARK, 0},
    [TICKLINE_KIND_LOCK_WAIT] = {TL_RECORD_LOCK_WAIT, 0},
    [TICKLINE_KIND_SHARED_WAIT] = {TL_RECORD_LOCK_WAIT, 1},
    [TICKLINE_KIND_LOCK_ASK] = {TL_RECORD_LOCK_WAIT, TL_LOCK_UNTRIED},
    [TICKLINE_KIND_SHARED_ASK] = {TL_RECORD_LOCK_WAIT, TL_LOCK_UNTRIED + 1},
    [TICKLINE_KIND_LOCK_OBTAINED] = {TL_RECORD_LOCK_OBTAINED, 0},
    [TICKLINE_KIND_SHARED_OBTAINED] = {TL_RECORD_LOCK_OBTAINED, 1},
    [TICKLINE_KIND_LOCK_RELEASED] = {TL_RECORD_LOCK_RELEASED, 0},
    [TICKLINE_KIND_SHARED_RELEASED] = {TL_RECORD_LOCK_RELEASED, 1},
    [TICKLINE_KIND_LOCK_FAILED] = {TL_RECORD_LOCK_FAILED, 0},
    [TICKLINE_KIND_SHARED_FAILED] = {TL_RECORD_LOCK_FAILED, 1},
    [TICKLINE_KIND_GPU_BEGIN] = {TL_RECORD_GPU_BEGIN, 0},
    [TICKLINE_KIND_GPU_SKIP] = {TL_RECORD_GPU_SKIP, 0},
    [TICKLINE_KIND_GPU_END] = {TL_RECORD_GPU_END, 0},
    [TICKLINE_KIND_GPU_TIMESTAMP] = {TL_RECORD_GPU_TIMESTAMP, 0},
    [TICKLINE_KIND_GPU_CANCEL] = {TL_RECORD_GPU_CANCEL, 0},
    [TICKLINE_KIND_GPU_SUBMIT] = {TL_RECORD_GPU_SUBMIT, 0},
};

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

/* The event as a record of this kind. False if it has no site. */
static bool to_record(tl_drain *drain, const tl_drain_event *event, uint32_t kind,
                      tl_record *record) {
    const tl_cell *cell = tl_drain_cell_of(drain, event);
    *record = (tl_record){kind,
                          cell ? cell->site : 0,
                          event->time_ns,
                          .value = event->value,
                          .extra = event->extra,
                          .text = event->text,
                          .stack = event->stack};
    return cell != NULL;
}

static bool write_as(tl_drain *drain, const tl_drain_event *event, uint32_t kind) {
    tl_record record;
    bool sound = to_record(drain, event, kind, &record);
    if (sound)
        tl_writer_record(drain->writer, &record);
    return sound;
}

static bool take_frame(tl_drain *drain, const tl_drain_event *event, uint32_t kind) {
    tl_observer *observer = drain->options.observer;
    tl_record record;
    if (!to_record(drain, event, kind, &record))
        return false;
    tl_writer_record(drain->writer, &record);
    if (observer)
        observer->frame(observer, drain->writer->track, &record);
    return true;
}

/* Upright, and without its alpha, which a frame buffer often leaves meaningless. */
static void to_rgb(const tl_drain_event *event, const tl_image *image, uint8_t *out) {
    for (size_t y = 0; y < image->height; y++) {
        size_t row = event->extra & 1 ? image->height - 1 - y : y;
        const char *pixel = event->text.data + row * image->width * 4;
        for (uint32_t x = 0; x < image->width; x++, pixel += 4, out += 3)
            memcpy(out, pixel, 3);
    }
}

static bool take_image(tl_drain *drain, const tl_drain_event *event) {
    tl_record record;
    if (!to_record(drain, event, TL_RECORD_FRAME_IMAGE, &record))
        return false;
    tl_image image = {(uint32_t)(event->value >> 32),
                      (uint32_t)event->value,
                      (uint32_t)(event->extra >> 1),
                      TL_IMAGE_RGB,
                      {0}};
    size_t pixels = event->text.size / 4;
    if (!pixels || pixels != (uint64_t)image.width * image.height) {
        tl_drain_problem(drain, TL_PROBLEM_BAD_IMAGE, record.site, event->time_ns);
        return true;
    }
    if (drain->options.observer)
        return true;
    tl_buffer rgb = tl_buffer_make(drain->writer->allocator), jpeg = rgb;
    uint8_t *bytes = tl_buffer_extend(&rgb, 3 * pixels);
    if (!bytes) {
        tl_sink_out_of_memory(&drain->writer->sink);
        return true;
    }
    to_rgb(event, &image, bytes);
    image.bytes = tl_buffer_text(&rgb);
    if (drain->options.encode_image && drain->options.encode_image(&image, &jpeg)) {
        image.encoding = TL_IMAGE_JPEG;
        image.bytes = tl_buffer_text(&jpeg);
    }
    tl_image_store(&image, &record);
    tl_writer_record(drain->writer, &record);
    tl_buffer_free(&rgb);
    tl_buffer_free(&jpeg);
    return true;
}

/* It may come both in a chunk and from the catalog. */
static void take_app_info(tl_drain *drain, tl_text text) {
    if (drain->app_info.count >= 1 << 16)
        tl_map_free(&drain->app_info);
    tl_map_entry *seen = tl_map_put(&drain->app_info, tl_hash(text.data, text.size) >> 1);
    if (!seen || !seen->number++)
        tl_writer_add_fact(drain->writer, drain->process, TL_FACT_APP_INFO, text);
}

bool tl_drain_declare(tl_drain *drain, tl_drain_thread *thread, const tl_drain_event *event) {
    switch (event->tag & TL_KIND_MASK) {
    case TICKLINE_KIND_THREAD_NAME:
    case TICKLINE_KIND_THREAD_GROUP:
        tl_drain_label(drain, thread, event);
        return true;
    case TICKLINE_KIND_APP_INFO:
        take_app_info(drain, event->text);
        return true;
    case TICKLINE_KIND_PLOT_SETTINGS:
        return write_as(drain, event, TL_RECORD_PLOT_SETTINGS);
    case TICKLINE_KIND_LOCK_CREATE:
        return write_as(drain, event, TL_RECORD_LOCK_CREATE);
    case TICKLINE_KIND_LOCK_NAME:
        return write_as(drain, event, TL_RECORD_LOCK_NAME);
    case TICKLINE_KIND_LOCK_DESTROY:
        return write_as(drain, event, TL_RECORD_LOCK_DESTROY);
    case TICKLINE_KIND_GPU_CONTEXT:
        return write_as(drain, event, TL_RECORD_GPU_CONTEXT);
    default: /* from a later version */
        return true;
    }
}

static bool take_begin(tl_drain *drain, tl_lane *lane, const tl_drain_event *event) {
    tl_cell *cell = tl_drain_cell_of(drain, event);
    if (cell)
        tl_lane_begin(drain, lane, event->tag, cell, event->time_ns);
    if (cell && event->stack && lane->track->depth)
        tl_writer_record(drain->writer,
                         &(tl_record){TL_RECORD_ZONE_STACK, .time_ns = event->time_ns,
                                      .extra = lane->track->depth - 1, .stack = event->stack});
    return cell != NULL;
}

static bool take_crash(tl_drain *drain, tl_drain_event *event) {
    event->stack = tl_drain_stack(drain, event->text);
    event->text = tl_text_of("");
    return write_as(drain, event, TL_RECORD_CRASH);
}

static bool take_attachment(tl_drain *drain, tl_lane *lane, const tl_drain_event *event) {
    uint32_t kind = event->tag & TL_KIND_MASK;
    kind = kind == TICKLINE_KIND_ZONE_NAME ? TL_RECORD_ZONE_NAME
                                           : kind - TICKLINE_KIND_ZONE_TEXT + TL_RECORD_ZONE_TEXT;
    tl_record record;
    bool sound = to_record(drain, event, kind, &record);
    if (sound)
        tl_lane_attach(drain, lane, event->zone, &record);
    return sound;
}

static bool needs_its_turn(const tl_drain *drain, uint32_t kind) {
    return (kind >= TICKLINE_KIND_FIBER_ENTER && kind <= TICKLINE_KIND_FIBER_SWITCH) ||
           (drain->options.observer &&
            (kind == TICKLINE_KIND_FRAME || kind == TICKLINE_KIND_FRAME_BEGIN ||
             kind == TICKLINE_KIND_FRAME_END));
}

static bool take_unwrapped(tl_drain *drain, tl_drain_thread *thread, tl_drain_event *event) {
    uint32_t kind = event->tag & TL_KIND_MASK;
    tl_lane *lane = thread->lane;
    if (needs_its_turn(drain, kind) && !thread->has_its_turn) {
        thread->is_waiting = true;
        thread->waiting_ns = event->time_ns;
        return true;
    }
    thread->has_its_turn = false;
    if (thread->held.size)
        event->stack = tl_drain_claim_stack(drain, thread, event->tag);
    const tl_cell *cut = event->flags & TL_DETAIL_CUT ? tl_drain_cell_of(drain, event) : NULL;
    if (cut)
        tl_drain_problem(drain, TL_PROBLEM_TEXT_CUT, cut->site, event->time_ns);
    if (kind >= TICKLINE_KIND_ZONE_TEXT && kind <= TICKLINE_KIND_ZONE_NAME)
        return take_attachment(drain, lane, event);

    switch (kind) {
    case TICKLINE_KIND_NEXT:
        if (event->value)
            tl_lane_end(drain, lane, (uint32_t)event->value, event->time_ns);
        return take_begin(drain, lane, event);
    case TICKLINE_KIND_BEGIN:
    case TICKLINE_KIND_PUSH:
        return take_begin(drain, lane, event);
    case TICKLINE_KIND_END:
        tl_lane_end(drain, lane, event->tag, event->time_ns);
        return true;
    case TICKLINE_KIND_POP:
        tl_lane_pop(drain, lane, event->time_ns);
        return true;
    case TICKLINE_KIND_SKIPPED:
        tl_lane_skip(lane, event->value);
        return true;
    case TICKLINE_KIND_FRAME:
        return take_frame(drain, event, TL_RECORD_FRAME);
    case TICKLINE_KIND_FRAME_BEGIN:
        return take_frame(drain, event, TL_RECORD_FRAME_BEGIN);
    case TICKLINE_KIND_FRAME_END:
        return take_frame(drain, event, TL_RECORD_FRAME_END);
    case TICKLINE_KIND_FRAME_IMAGE:
        return take_image(drain, event);
    case TICKLINE_KIND_SHORT_MESSAGE:
    case TICKLINE_KIND_MESSAGE:
        event->value = kind == TICKLINE_KIND_MESSAGE ? event->value & 0xffffff : 0;
        return write_as(drain, event, TL_RECORD_MESSAGE);
    case TICKLINE_KIND_FIBER_ENTER:
    case TICKLINE_KIND_FIBER_SWITCH:
    case TICKLINE_KIND_FIBER_LEAVE:
    case TICKLINE_KIND_FIBER_END:
        return tl_drain_switch_fiber(drain, thread, event);
    case TICKLINE_KIND_TRACK_ZONE:
        return tl_drain_place_zone(drain, event);
    case TICKLINE_KIND_GPU_DROP:
        event->value = 1;
        event->extra = TL_LOSS_GPU_QUERIES;
        return write_as(drain, event, TL_RECORD_LOSS);
    case TICKLINE_KIND_CRASH:
        return take_crash(drain, event);
    case TICKLINE_KIND_PARAMETER:
        return tl_drain_parameter(drain, (uint32_t)event->extra, (int64_t)event->value,
                                  event->extra >> 32 ? TL_PARAMETER_LISTED : 0, event->time_ns);
    default:
        event->extra += tl_drain_plain_kinds[kind].extra;
        return tl_drain_plain_kinds[kind].record
                   ? write_as(drain, event, tl_drain_plain_kinds[kind].record)
                   : tl_drain_declare(drain, thread, event);
    }
}

static void take_struct(tl_input *input, void *to, size_t size) {
    tl_text bytes = tl_input_take(input, size);
    memcpy(to, bytes.data, bytes.size);
}

bool tl_drain_unwrap(tl_drain_event *event) {
    tl_input input = tl_input_of(event->text);
    tl_detail detail = {0};
    tl_source source = {0};
    take_struct(&input, &detail, sizeof detail);
    take_struct(&input, &source, detail.flags & TL_DETAIL_SOURCE ? sizeof source : 0);
    *event = (tl_drain_event){(event->tag & ~(uint32_t)TL_KIND_MASK) + detail.kind,
                              detail.zone,
                              event->time_ns,
                              detail.value,
                              detail.extra,
                              detail.flags,
                              .site = {.line = source.line, .color = source.color & 0xffffff}};
    event->site.name = tl_input_take(&input, detail.name_size);
    event->site.function = tl_input_take(&input, source.function_size);
    event->site.file = tl_input_take(&input, source.file_size);
    event->text = tl_input_take(&input, (size_t)(input.end - input.at));
    return !input.failed && detail.name_size <= TL_NAME_LIMIT &&
           source.function_size <= TL_NAME_LIMIT && source.file_size <= TL_NAME_LIMIT &&
           (detail.kind == TICKLINE_KIND_FRAME_IMAGE || event->text.size <= TL_TEXT_LIMIT);
}

/* Joins the parts of a long event. Parts whose last one was dropped give way to the next event. */
static bool take_part(tl_drain *drain, tl_drain_thread *thread, tl_drain_event *event) {
    tl_buffer *parts = &thread->parts;
    uint32_t offset = (uint32_t)(event->value >> 32);
    bool last = (event->tag & TL_KIND_MASK) == TICKLINE_KIND_DETAIL;
    if (!offset && last)
        return tl_drain_unwrap(event) && take_unwrapped(drain, thread, event);
    if (!offset)
        parts->size = 0;
    if (offset != parts->size) /* a late reader may have missed the first */
        return !parts->size && (thread->own.has_past || thread->has_shed);
    if (offset + event->text.size > TL_IMAGE_LIMIT + 4 * TL_NAME_LIMIT)
        return false;
    tl_buffer_add(parts, event->text.data, event->text.size);
    if (parts->failed)
        tl_sink_out_of_memory(&drain->writer->sink);
    if (!last)
        return true;
    event->text = tl_buffer_text(parts);
    bool sound = tl_drain_unwrap(event) && take_unwrapped(drain, thread, event);
    if (thread->is_waiting) /* the last part will come again */
        parts->size = offset;
    else
        tl_buffer_free(parts);
    return sound;
}

bool tl_drain_take(tl_drain *drain, tl_drain_thread *thread, tl_drain_event *event) {
    uint32_t kind = event->tag & TL_KIND_MASK;
    if (kind == TICKLINE_KIND_PART || kind == TICKLINE_KIND_DETAIL)
        return take_part(drain, thread, event);
    /* The kinds beyond come only inside a DETAIL, so by itself one is from a later version. */
    return kind > TICKLINE_KIND_DETAIL || take_unwrapped(drain, thread, event);
}
