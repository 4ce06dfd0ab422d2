/* A capture's connection, from the welcome to the last answer, and the program's parameters. */
#include "tracy/capture_link.h"

#include "base/intern.h"

#include <pthread.h>

#define PAUSE_NS (20 * TL_MILLISECOND)
#define CATCH_UP_NS TL_SECOND         /* for what the client had queued when we stop */
#define LAST_ZONES_NS (TL_SECOND / 5) /* for zones that are open as it exits */
#define ANSWER_NS (30 * TL_SECOND)    /* since the last answer */
#define SOURCE_NS (2 * TL_SECOND)     /* some builds never answer for that */
#define GOODBYE_NS TL_SECOND

enum { RECEIVE_SIZE = 256 << 10, PARAMETER_LIMIT = 4096 };

typedef struct {
    uint32_t index;
    int32_t value;
    bool is_boolean, is_to_be_sent;
} parameter;

typedef struct {
    tl_controls controls;
    pthread_mutex_t lock; /* of these two, which the viewer's threads use */
    tl_intern names;
    tl_buffer parameters; /* by name */

    tl_recording *recording;
    tl_capture_job *job;
    tl_capture *capture;
    const tl_capture_status *status;
    tl_os_file socket;
    tl_buffer in, out;
    bool is_closed;
} session;

/* ---- Parameters ---- */

static void declare(void *context, uint32_t index, tl_text name, bool is_boolean, int32_t value) {
    session *self = context;
    pthread_mutex_lock(&self->lock);
    size_t count = TL_LENGTH(parameter, &self->parameters);
    if (count < PARAMETER_LIMIT && tl_buffer_reserve(&self->parameters, sizeof(parameter))) {
        uint32_t id = tl_intern_add(&self->names, name);
        self->parameters.size += id == count ? sizeof(parameter) : 0;
        if (id != TL_INTERN_FAILED)
            TL_ITEMS(parameter, &self->parameters)
        [id] = (parameter){index, value, is_boolean, false};
    }
    pthread_mutex_unlock(&self->lock);
}

static void list(tl_controls *controls, tl_control_visit *visit, void *context) {
    session *self = (session *)controls;
    pthread_mutex_lock(&self->lock);
    const parameter *all = TL_ITEMS(parameter, &self->parameters);
    for (uint32_t i = 0; i < TL_LENGTH(parameter, &self->parameters); i++)
        if (!visit(context, &(tl_control){.name = tl_intern_get(&self->names, i),
                                          .is_parameter = true,
                                          .is_boolean = all[i].is_boolean,
                                          .value = all[i].value}))
            break;
    pthread_mutex_unlock(&self->lock);
}

static bool switch_channel(tl_controls *controls, tl_text name, bool on) {
    (void)controls, (void)name, (void)on;
    return false;
}

static bool set_parameter(tl_controls *controls, tl_text name, int64_t value) {
    session *self = (session *)controls;
    bool is_found = false;
    value = value < INT32_MIN ? INT32_MIN : value > INT32_MAX ? INT32_MAX : value;
    pthread_mutex_lock(&self->lock);
    for (uint32_t i = 0; i < TL_LENGTH(parameter, &self->parameters) && !is_found; i++) {
        parameter *one = &TL_ITEMS(parameter, &self->parameters)[i];
        if ((is_found = tl_text_equal(tl_intern_get(&self->names, i), name))) {
            one->value = one->is_boolean ? value != 0 : (int32_t)value;
            one->is_to_be_sent = true;
        }
    }
    pthread_mutex_unlock(&self->lock);
    return is_found;
}

static void send_parameters(session *self) {
    pthread_mutex_lock(&self->lock);
    for (uint32_t i = 0; i < TL_LENGTH(parameter, &self->parameters); i++) {
        parameter *one = &TL_ITEMS(parameter, &self->parameters)[i];
        if (one->is_to_be_sent)
            tl_capture_set_parameter(self->capture, one->index, tl_intern_get(&self->names, i),
                                     one->is_boolean, one->value, &self->out);
        one->is_to_be_sent = false;
    }
    pthread_mutex_unlock(&self->lock);
}

/* ---- The connection ---- */

static int write_out(void *context, const void *data, size_t size) {
    return tl_recording_write(((session *)context)->recording, data, size);
}

static void take_stock(session *self) {
    const tl_writer *writer = &self->status->writer;
    tl_recording *recording = self->recording;
    recording->zones = writer->zones;
    recording->lost_events = writer->lost_events;
    recording->problems = writer->problems;
    recording->threads = writer->threads;
    recording->processes = writer->processes;
    recording->may_have_crashes = writer->crashes;
    recording->sampling.samples = self->status->samples;
    recording->sampling.is_on = self->status->samples;
    recording->sampling.terms.counters = 1U << TL_COUNTER_TIME;
}

/* If that fails, what has come is still to be read. */
static void send_queries(session *self) {
    tl_buffer *out = &self->out;
    ptrdiff_t sent = out->size ? tl_os_tcp_send(&self->socket, out->data, out->size) : 0;
    if (sent < 0)
        out->size = 0;
    else if (sent)
        memmove(out->data, out->data + sent, out->size -= (size_t)sent);
}

static bool can_go_on(const session *self) {
    return !self->is_closed && !self->status->fault.message[0] && !self->status->writer.sink.error;
}

/* One turn each way. False if the recording says to stop. */
static bool exchange(session *self, bool asks) {
    ptrdiff_t got = tl_os_tcp_receive(&self->socket, self->in.data, RECEIVE_SIZE);
    self->is_closed = got < 0;
    if (got > 0)
        (void)tl_capture_feed(self->capture, (tl_text){(const char *)self->in.data, (size_t)got});
    tl_capture_attend(self->capture, tl_os_monotonic_ns());
    if (asks && !self->out.size) {
        send_parameters(self);
        tl_capture_queries(self->capture, &self->out);
    }
    send_queries(self);
    take_stock(self);
    return tl_recording_wait(self->recording, self->socket.descriptor, got ? 0 : PAUSE_NS);
}

/* The client is in no hurry: it goes on, or holds its exit, until it has been told that we are
 * done. False if the user has no more patience. */
static bool await_answers(session *self) {
    uint64_t start_ns = tl_os_monotonic_ns(), answered_ns = start_ns, answers = 0;
    for (bool has_said = false; can_go_on(self);) {
        uint64_t now_ns = tl_os_monotonic_ns();
        tl_capture_awaited awaited = tl_capture_awaits(self->capture);
        answered_ns = answers == self->status->answers ? answered_ns : now_ns;
        answers = self->status->answers;
        if (awaited ? now_ns - answered_ns >= (awaited == TL_AWAITS_MORE ? ANSWER_NS : SOURCE_NS)
                    : !self->recording->program_ended || self->status->has_crashed ||
                          now_ns - start_ns >= LAST_ZONES_NS ||
                          !tl_capture_has_open_zones(self->capture))
            break;
        if (!has_said && now_ns - start_ns > SOURCE_NS + TL_SECOND) {
            self->job->say("waiting for the program's names and symbols; Ctrl-C goes without them");
            has_said = true;
        }
        if (!exchange(self, true))
            return false;
    }
    return true;
}

static void converse(session *self) {
    tl_recording *recording = self->recording;
    const tl_capture_status *status = self->status;
    while (can_go_on(self) && !status->is_exiting && exchange(self, true))
        ;
    recording->duration_ns = 0; /* from here on, only an interrupt cuts a wait short */
    bool is_patient = true, is_stopped = can_go_on(self) && !status->is_exiting;
    for (uint64_t start_ns = tl_os_monotonic_ns();
         is_stopped && can_go_on(self) && !status->is_caught_up;) {
        if (!is_patient || tl_os_monotonic_ns() - start_ns >= CATCH_UP_NS) {
            self->job->say(
                "warning: the program was behind in sending; its last events are missing");
            break;
        }
        is_patient = exchange(self, true);
    }
    recording->program_ended = status->is_exiting || status->has_crashed;
    is_stopped &= !recording->program_ended;
    if (is_stopped)
        tl_capture_stop(self->capture);
    is_patient = is_patient && await_answers(self);

    /* The query to disconnect would also make the client throw away answers that it has queued. */
    tl_buffer_add(&self->out, &(tl_tracy_query){TL_TRACY_ASK_TO_END, 0, 0}, sizeof(tl_tracy_query));
    send_queries(self);
    for (uint64_t start_ns = tl_os_monotonic_ns();
         is_patient && can_go_on(self) && tl_os_monotonic_ns() - start_ns < GOODBYE_NS;)
        is_patient = exchange(self, false);
    tl_os_tcp_close(&self->socket);

    bool was_cut = status->fault.message[0] || (!is_stopped && !recording->program_ended);
    tl_capture_finish(self->capture, was_cut);
    take_stock(self);
    memcpy(self->job->notes, status->notes, sizeof status->notes);
    if (recording->failure.message[0])
        return;
    if (status->writer.sink.error)
        tl_error_set(&recording->failure, "cannot go on: %s",
                     tl_os_error_text(status->writer.sink.error));
    else if (status->fault.message[0])
        tl_error_set(&recording->failure, "the stream from %s is broken: %s", self->job->target,
                     status->fault.message);
    else if (was_cut)
        tl_error_set(&recording->failure, "the program at %s was killed, or the link to it was cut",
                     self->job->target);
}

void tl_capture_record(tl_recording *recording, tl_capture_job *job) {
    session self = {{list, switch_channel, set_parameter},
                    PTHREAD_MUTEX_INITIALIZER,
                    tl_intern_make(&tl_heap),
                    tl_buffer_make(&tl_heap),
                    recording,
                    job,
                    .socket = TL_OS_NO_SOCKET,
                    .in = tl_buffer_make(&tl_heap),
                    .out = tl_buffer_make(&tl_heap)};
    tl_capture_options options = {.without_source = recording->symbols.without_source,
                                  .without_code = recording->symbols.without_code,
                                  .frame_thread = job->frame_thread,
                                  .write = write_out,
                                  .parameter = declare,
                                  .context = &self};
    tl_error error;
    if (!tl_buffer_reserve(&self.in, RECEIVE_SIZE)) {
        tl_error_set(&recording->failure, "out of memory");
    } else if (tl_capture_connect(recording, job, &self.socket, &options)) {
        options.wall_ns = tl_os_wall_ns();
        if (!tl_capture_check(&options, &error))
            tl_error_set(&recording->failure, "the welcome from %s makes no sense: %s", job->target,
                         error.message);
        else if (tl_recording_begin(recording, &self.controls) &&
                 !(self.capture = tl_capture_start(&options)))
            tl_error_set(&recording->failure, "out of memory");
    }
    if (self.capture) {
        self.status = tl_capture_status_of(self.capture);
        converse(&self);
        tl_capture_free(self.capture);
    }
    tl_recording_end(recording);
    tl_os_tcp_close(&self.socket);
    tl_intern_free(&self.names);
    tl_buffer_free(&self.parameters);
    tl_buffer_free(&self.in);
    tl_buffer_free(&self.out);
}
