/* Talking to the recorder. It has had the token, but what it sends is still checked. */
#include "runtime/listen_internal.h"

#define CONTROLS_NS (10 * TL_MILLISECOND)

/* Small frames, since a recorder saves only whole ones and must do so often on a slow link. */
enum { DATA_SIZE = 8 << 10, QUEUED_SIZE = 128 << 10, SENDS_A_ROUND = 32 };

tl_refusal tl_recorder_admit(tl_listener *self, tl_link *link, tl_input hello) {
    tl_served *served = &self->served;
    uint64_t hold_ms = tl_input_number(&hello);
    uint64_t id = tl_input_number(&hello), saved = tl_input_number(&hello);
    if (id && (id != served->id || !tl_backlog_forget_until(&served->backlog, saved)))
        return TL_REFUSED_GONE;
    if (!id && tl_link_is_open(&self->recorder.link))
        return TL_REFUSED_BUSY;
    if (!id && !tl_served_is_untaken(served)) {
        if (self->is_leaving)
            return TL_REFUSED_ENDING;
        tl_served_discard(self);
    }
    if (!id)
        tl_served_promise(self);
    served->hold_ns = tl_min(hold_ms, TL_WIRE_LONGEST_HOLD_NS / TL_MILLISECOND) * TL_MILLISECOND;
    tl_link_close(&self->recorder.link);
    self->recorder =
        (tl_recorder_link){*link, .sent = served->backlog.saved, .alive_ns = tl_os_monotonic_ns()};
    *link = (tl_link){0};
    tl_os_machine machine;
    tl_os_machine_describe(&machine);
    tl_buffer *out = tl_link_begin(&self->recorder.link, TL_WIRE_WELCOME);
    tl_buffer_add_number(out, served->id);
    tl_buffer_add_text(out, tl_text_of(machine.clock));
    tl_link_end(&self->recorder.link);
    (void)tl_link_send(&self->recorder.link);
    return 0;
}

static void drop(tl_listener *self) {
    tl_link_close(&self->recorder.link);
    self->recorder = (tl_recorder_link){.alive_ns = tl_os_monotonic_ns()};
}

static void start(tl_listener *self, tl_input *fields) {
    tl_served *served = &self->served;
    tl_text list = tl_input_text(fields);
    bool with_descendants = !tl_input_number(fields);
    uint32_t stacks = tl_input_more(fields) ? (uint32_t)tl_input_number(fields) : 0;
    char channels[TL_CHANNEL_LIST_SIZE] = "";
    if (list.size >= sizeof channels || fields->failed) {
        tl_input_fail(fields);
        return;
    }
    memcpy(channels, list.data, list.size);
    self->recorder.has_started = true;
    if (!tl_served_has_begun(served) && !self->is_leaving)
        tl_served_begin(self, channels, stacks, with_descendants);
    else if (!served->has_terms && served->is_running && channels[0])
        tl_family_set_channels(&served->family, channels);
    if (!served->has_terms && served->is_running && stacks)
        tl_family_set_stacks(&served->family, stacks);
    if (!served->has_terms && served->is_running && !with_descendants)
        tl_family_keep_own_only(&served->family);
    served->has_terms = true;
}

/* After a cut, the recorder sends again those that it has not heard to be made. */
static void change(tl_listener *self, tl_wire_frame *frame) {
    tl_served *served = &self->served;
    uint64_t number = tl_input_number(&frame->fields);
    tl_text name = tl_input_text(&frame->fields);
    uint64_t value = tl_input_number(&frame->fields);
    if (frame->fields.failed || !served->is_running || number <= served->changes)
        return;
    served->changes = number;
    self->recorder.controls_at_ns = 0;
    if (frame->kind == TL_WIRE_CHANNEL)
        (void)tl_family_switch_channel(&served->family, name, value);
    else
        (void)tl_family_set_parameter(&served->family, name, (int64_t)value);
}

static void acknowledge(tl_listener *self, tl_input *fields) {
    tl_backlog *backlog = &self->served.backlog;
    uint64_t before = backlog->saved, saved = tl_input_number(fields);
    if (saved > self->recorder.sent || !tl_backlog_forget_until(backlog, saved))
        tl_input_fail(fields);
    else if (saved > before)
        self->recorder.alive_ns = tl_os_monotonic_ns();
}

/* False if it is the last. */
static bool obey(tl_listener *self, tl_wire_frame *frame) {
    tl_recorder_link *recorder = &self->recorder;
    switch (frame->kind) {
    case TL_WIRE_PING: {
        uint64_t pong[] = {tl_input_number(&frame->fields), tl_os_monotonic_ns()};
        tl_link_put(&recorder->link, TL_WIRE_PONG, pong, TL_COUNT(pong));
        (void)tl_link_send(&recorder->link);
        break;
    }
    case TL_WIRE_OFFSET:
        if (!recorder->has_had_end)
            tl_served_add_offset(self, tl_input_text(&frame->fields));
        break;
    case TL_WIRE_START:
        start(self, &frame->fields);
        break;
    case TL_WIRE_ACK:
        acknowledge(self, &frame->fields);
        break;
    case TL_WIRE_CHANNEL:
    case TL_WIRE_PARAMETER:
        change(self, frame);
        break;
    case TL_WIRE_STOP:
        tl_served_seal(self, TL_ENDED_AS_ASKED);
        break;
    case TL_WIRE_FAREWELL:
        if (!tl_served_is_untaken(&self->served))
            tl_served_discard(self);
        return false;
    default:
        break;
    }
    /* One that owes us an acknowledgement, or its START, is not kept alive by anything else. */
    if (recorder->has_started && self->served.backlog.saved == recorder->sent)
        recorder->alive_ns = tl_os_monotonic_ns();
    return !frame->fields.failed;
}

void tl_recorder_hear(tl_listener *self) {
    tl_link *link = &self->recorder.link;
    (void)tl_link_receive(link);
    bool goes_on = true;
    for (tl_wire_frame frame; goes_on && tl_link_next(link, &frame);)
        goes_on = obey(self, &frame);
    if (!goes_on || link->error)
        drop(self);
}

static bool add_row(void *context, const tl_control *control) {
    tl_buffer *out = context;
    size_t start = tl_wire_begin(out, control->is_parameter ? TL_ROW_PARAMETER : TL_ROW_CHANNEL);
    tl_buffer_add_text(out, control->name);
    tl_buffer_add_number(out, control->is_parameter ? (uint64_t)control->value : control->is_on);
    tl_buffer_add_number(out, control->is_parameter ? control->is_boolean : control->is_masked);
    tl_wire_end(out, start);
    if (out->size <= TL_WIRE_PROGRAM_LIMIT)
        return true;
    out->size = start;
    return false;
}

/* The recorder keeps a copy, so that neither --set nor the viewer waits for the network. */
static void queue_controls(tl_listener *self, uint64_t now_ns) {
    tl_recorder_link *recorder = &self->recorder;
    tl_buffer rows = tl_buffer_make(&self->heap.allocator);
    tl_buffer_add_number(&rows, self->served.changes);
    tl_family_list_controls(&self->served.family, add_row, &rows);
    uint64_t hash = rows.failed ? recorder->controls_hash : tl_hash(rows.data, rows.size);
    /* At most a fiftieth of the thread's time, and about 64 KiB a second. */
    uint64_t pause_ns =
        tl_max(CONTROLS_NS, tl_min(50 * (tl_os_monotonic_ns() - now_ns), TL_SECOND));
    if (hash != recorder->controls_hash) {
        tl_buffer_add(tl_link_begin(&recorder->link, TL_WIRE_CONTROLS), rows.data, rows.size);
        tl_link_end(&recorder->link);
        pause_ns = tl_max(pause_ns, rows.size * 16 * TL_MICROSECOND);
    }
    recorder->controls_hash = hash;
    recorder->controls_at_ns = now_ns + pause_ns;
    tl_buffer_free(&rows);
}

static void queue_status(tl_listener *self, uint64_t now_ns) {
    const tl_writer *writer = &self->served.writer;
    uint64_t status[] = {
        writer->zones,    writer->threads, writer->processes,           writer->lost_events,
        writer->problems, writer->stalls,  self->served.family.left_out};
    tl_link_put(&self->recorder.link, TL_WIRE_STATUS, status, TL_COUNT(status));
    self->recorder.status_at_ns = now_ns + TL_WIRE_HEARTBEAT_NS;
}

/* False if there was nothing more to queue. */
static bool queue_data(tl_listener *self) {
    tl_recorder_link *recorder = &self->recorder;
    const tl_backlog *backlog = &self->served.backlog;
    bool has_more = recorder->sent < backlog->written;
    while (recorder->sent < backlog->written && !recorder->link.error &&
           tl_link_unsent(&recorder->link) < QUEUED_SIZE) {
        tl_text bytes = tl_backlog_at(backlog, recorder->sent);
        bytes.size = tl_min(bytes.size, DATA_SIZE);
        tl_buffer_add(tl_link_begin(&recorder->link, TL_WIRE_DATA), bytes.data, bytes.size);
        tl_link_end(&recorder->link);
        recorder->sent += bytes.size;
    }
    return has_more;
}

static void queue_all(tl_listener *self, uint64_t now_ns) {
    tl_recorder_link *recorder = &self->recorder;
    const tl_served *served = &self->served;
    if (now_ns >= recorder->status_at_ns)
        queue_status(self, now_ns);
    for (int i = 0; queue_data(self) && i < SENDS_A_ROUND && tl_link_send(&recorder->link); i++)
        ;
    /* After the file's first bytes, at which the recorder begins. */
    if (served->is_running && now_ns >= recorder->controls_at_ns &&
        tl_link_unsent(&recorder->link) < 2 * QUEUED_SIZE)
        queue_controls(self, now_ns);
    if (served->ending && recorder->sent == served->backlog.written && !recorder->has_had_end) {
        queue_status(self, now_ns);
        tl_link_put(&recorder->link, TL_WIRE_END, &(uint64_t){served->ending}, 1);
        recorder->has_had_end = true;
    }
}

void tl_recorder_speak(tl_listener *self) {
    tl_recorder_link *recorder = &self->recorder;
    uint64_t now_ns = tl_os_monotonic_ns();
    if (!tl_link_is_open(&recorder->link)) {
        if (self->served.id && !tl_served_is_untaken(&self->served) &&
            now_ns - recorder->alive_ns >= self->served.hold_ns)
            tl_served_discard(self);
        return;
    }
    bool is_silent = now_ns - recorder->alive_ns > TL_WIRE_SILENCE_NS;
    if (recorder->has_started)
        queue_all(self, now_ns);
    (void)tl_link_send(&recorder->link);
    if (recorder->link.error) /* its FAREWELL may be waiting */
        tl_recorder_hear(self);
    else if (is_silent)
        drop(self);
}
