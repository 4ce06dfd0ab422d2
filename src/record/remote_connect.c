/* Reaching the program: at first, and again after the link has been cut. */
#include "base/text.h"
#include "record/remote_internal.h"

#include <errno.h>

#define PAUSE_NS (50 * TL_MILLISECOND)
/* A program takes less than this to open its port again, if it closes all its descriptors. */
#define GONE_NS (500 * TL_MILLISECOND)
#define FIRST_PINGS_NS (200 * TL_MILLISECOND)

enum { FIRST_PINGS = 8, ADDRESS_LIMIT = 8, EVICTIONS_LIMIT = 8 };

/* How an attempt has gone, unless the recording is over. */
typedef enum {
    JOINED,
    UNREACHED,
    NO_LISTENER, /* the machine said so */
    NO_GREETING, /* it was accepted and closed, as a tunnel does when nothing is behind it */
    EVICTED,     /* it was greeted and closed, as happens in a crowd */
} outcome;

/* False at the deadline, or if the link or the recording ends first. */
static bool await_frame(tl_remote *self, tl_wire_kind kind, uint64_t deadline_ns,
                        tl_wire_frame *frame) {
    for (;;) {
        while (tl_link_next(&self->link, frame))
            if (frame->kind == kind || frame->kind == TL_WIRE_REFUSAL)
                return true;
        if (self->link.error == -EPROTO)
            tl_remote_fail(self, "what answers at %s is not an instrumented program",
                           self->options->target);
        if (!self->link.error && tl_os_monotonic_ns() >= deadline_ns)
            self->link.error = -ETIMEDOUT;
        if (self->link.error || self->is_over)
            return false;
        tl_remote_exchange(self, PAUSE_NS);
    }
}

static void explain_refusal(tl_remote *self, uint64_t refusal) {
    const char *target = self->options->target;
    if (refusal == TL_REFUSED_VERSION)
        tl_remote_fail(self, "the program at %s does not speak this tickline's protocol", target);
    else if (refusal == TL_REFUSED_TOKEN)
        tl_remote_fail(self, "the program at %s has another " TL_TOKEN_VARIABLE, target);
    else if (refusal == TL_REFUSED_BUSY)
        tl_remote_fail(self, "the program at %s has a recorder already", target);
    else if (refusal == TL_REFUSED_GONE)
        tl_remote_fail(self, "the program at %s no longer has this recording", target);
    else if (refusal == TL_REFUSED_ENDING)
        tl_remote_fail(self, "the program at %s is ending", target);
    else
        tl_remote_fail(self, "the program at %s refuses to be recorded", target);
}

/* The token goes only to what has said that it is a program, and that it needs one. */
static bool answer_greeting(tl_remote *self, tl_input greeting) {
    const tl_remote_options *options = self->options;
    uint64_t oldest = tl_input_number(&greeting), newest = tl_input_number(&greeting);
    bool needs_token = tl_input_number(&greeting);
    if (oldest > TL_WIRE_VERSION)
        return tl_remote_fail(self,
                              "the program at %s has a libtickline that is newer than this "
                              "tickline",
                              options->target);
    if (newest < TL_WIRE_VERSION || greeting.failed) {
        explain_refusal(self, TL_REFUSED_VERSION);
        return false;
    }
    if (needs_token && !options->token[0])
        return tl_remote_fail(
            self, "the program at %s needs a token: set " TL_TOKEN_VARIABLE " as it is there",
            options->target);
    tl_buffer *out = tl_link_begin(&self->link, TL_WIRE_HELLO);
    tl_buffer_add_number(out, TL_WIRE_VERSION);
    tl_buffer_add_text(out, tl_text_of(needs_token ? options->token : ""));
    /* The program may notice a cut before we do. */
    uint64_t hold_ns = options->reconnect_ns ? options->reconnect_ns + TL_WIRE_SILENCE_NS : 0;
    tl_buffer_add_number(out, hold_ns / TL_MILLISECOND);
    tl_buffer_add_number(out, self->id);
    tl_buffer_add_number(out, self->recording->bytes);
    tl_link_end(&self->link);
    return true;
}

/* Before START, while no data is in the pongs' way, and so that the shortest trace has a fact. */
static bool measure_clock(tl_remote *self) {
    uint64_t start_ns = tl_os_monotonic_ns();
    for (int i = 0; i < FIRST_PINGS && tl_os_monotonic_ns() - start_ns < FIRST_PINGS_NS; i++) {
        tl_wire_frame frame;
        tl_remote_clock_ping(&self->link);
        if (!await_frame(self, TL_WIRE_PONG, start_ns + TL_WIRE_SILENCE_NS, &frame))
            return false;
        tl_remote_clock_hear(&self->clock, frame.fields, self->heard_ns);
    }
    tl_remote_clock_report(&self->clock, &self->link);
    return true;
}

static outcome shake_hands(tl_remote *self, uint64_t patience_ns) {
    tl_link *link = &self->link;
    tl_wire_frame frame;
    if (!await_frame(self, TL_WIRE_GREETING, tl_os_monotonic_ns() + patience_ns, &frame))
        return link->error == -ECONNREFUSED                          ? NO_LISTENER
               : link->error == -EPIPE || link->error == -ECONNRESET ? NO_GREETING
                                                                     : UNREACHED;
    bool is_answered =
        frame.kind == TL_WIRE_REFUSAL ||
        (answer_greeting(self, frame.fields) &&
         await_frame(self, TL_WIRE_WELCOME, tl_os_monotonic_ns() + patience_ns, &frame));
    if (is_answered && frame.kind == TL_WIRE_REFUSAL) {
        uint64_t refusal = tl_input_number(&frame.fields);
        /* The other recorder may be one that has gone, which the program is yet to notice. */
        if (self->options->retry_ns && !self->id &&
            (refusal == TL_REFUSED_BUSY || refusal == TL_REFUSED_ENDING))
            link->error = refusal == TL_REFUSED_BUSY ? -EBUSY : -ESHUTDOWN;
        else
            explain_refusal(self, refusal);
        return UNREACHED;
    }
    if (is_answered) {
        self->id = tl_input_number(&frame.fields);
        self->is_tunnelled =
            tl_os_address_is_loopback(&self->address) &&
            !tl_text_equal(tl_input_text(&frame.fields), tl_text_of(self->clock.name));
    }
    if (!is_answered || !measure_clock(self))
        return link->error == -ETIMEDOUT ? UNREACHED : EVICTED;
    tl_buffer *out = tl_link_begin(link, TL_WIRE_START);
    tl_buffer_add_text(out, tl_text_of(self->recording->channels));
    tl_buffer_add_number(out, self->recording->leaves_descendants_out);
    tl_buffer_add_number(out, self->recording->stacks);
    tl_link_end(link);
    tl_remote_controls_speak(&self->controls, link, true);
    return JOINED;
}

static outcome attempt(tl_remote *self, uint64_t patience_ns, const char **reason) {
    tl_os_file socket;
    int error = tl_os_tcp_connect(&socket, &self->address);
    outcome result = error == -ECONNREFUSED ? NO_LISTENER : UNREACHED;
    if (error == 0) {
        tl_link_start(&self->link, socket, &tl_heap, TL_WIRE_PROGRAM_LIMIT);
        result = shake_hands(self, patience_ns);
        error = self->link.error;
    }
    if (result != JOINED && !self->is_over) {
        *reason = error == -EPIPE       ? "the connection was closed"
                  : error == -EBUSY     ? "it has a recorder already"
                  : error == -ESHUTDOWN ? "it is ending"
                  : error == -ETIMEDOUT ? "no answer"
                                        : tl_os_error_text(error);
        tl_link_close(&self->link);
    }
    return result;
}

static void pause_for(tl_remote *self, uint64_t ns) {
    for (uint64_t until_ns = tl_os_monotonic_ns() + ns;
         !self->is_over && tl_os_monotonic_ns() < until_ns;)
        tl_remote_exchange(self, PAUSE_NS);
}

static outcome attempt_name(tl_remote *self, const char *host, uint16_t port, const char **reason) {
    tl_os_address addresses[ADDRESS_LIMIT];
    size_t count = tl_os_resolve(host, port, addresses, TL_COUNT(addresses), reason);
    outcome result = UNREACHED;
    for (size_t i = 0; i < count && result != JOINED && result != EVICTED && !self->is_over; i++) {
        self->address = addresses[i];
        self->id = 0;
        result = attempt(self, 2 * TL_WIRE_SILENCE_NS, reason);
    }
    return result;
}

void tl_remote_connect(tl_remote *self) {
    const tl_remote_options *options = self->options;
    char host[256];
    uint16_t port;
    if (!tl_wire_split_address(options->target, host, sizeof host, &port) || !host[0] || !port) {
        tl_remote_fail(self,
                       "'%s' is neither a process id nor HOST:PORT, such as localhost:7000 "
                       "or [::1]:7000",
                       options->target);
        return;
    }
    uint64_t start_ns = tl_os_monotonic_ns();
    for (unsigned attempts = 1;; attempts++) {
        const char *reason = "";
        outcome result = attempt_name(self, host, port, &reason);
        if (result == JOINED || self->is_over)
            return;
        uint64_t waited_ns = tl_os_monotonic_ns() - start_ns;
        if (waited_ns >= options->retry_ns && (result != EVICTED || attempts >= EVICTIONS_LIMIT)) {
            tl_remote_fail(
                self, "cannot connect to %s: %s%s", options->target, reason,
                result == NO_LISTENER ? "; is the program running, with TICKLINE_LISTEN set?" : "");
            return;
        }
        if (attempts == 1 && options->retry_ns)
            options->say("waiting for a program at %s (%s)", options->target, reason);
        pause_for(self, tl_min(PAUSE_NS + waited_ns / 8, TL_SECOND / 2));
    }
}

static void give_up(tl_remote *self, bool is_gone) {
    const char *target = self->options->target;
    self->recording->program_ended = is_gone;
    if (is_gone && self->is_at_fault)
        self->options->say("the program at %s ended after a fault", target);
    else if (is_gone)
        tl_remote_fail(self, "the program at %s was killed, or ended before it had sent everything",
                       target);
    else
        tl_remote_fail(self, "the link to %s %s", target,
                       self->options->reconnect_ns ? "did not come back" : "was cut");
    self->is_over = true;
}

void tl_remote_reconnect(tl_remote *self) {
    const tl_remote_options *options = self->options;
    uint64_t cut_ns = tl_os_monotonic_ns(), gone_ns = 0;
    bool has_said = false;
    bool is_silence = self->link.error == -ETIMEDOUT;
    tl_link_close(&self->link);
    while (!self->is_over) {
        uint64_t now_ns = tl_os_monotonic_ns();
        if (gone_ns ? now_ns - gone_ns >= GONE_NS
                    : now_ns - cut_ns >= options->reconnect_ns ||
                          (self->stop_ns &&
                           now_ns - tl_max(self->stop_ns, cut_ns) >= TL_WIRE_SILENCE_NS)) {
            give_up(self, gone_ns != 0);
            return;
        }
        /* A program that has been killed is not worth the words. */
        if (!has_said && (is_silence || (!gone_ns && now_ns - cut_ns >= PAUSE_NS))) {
            options->say("the link to %s is cut; trying to reconnect", options->target);
            has_said = true;
        }
        outcome result = attempt(self, TL_WIRE_SILENCE_NS, &(const char *){NULL});
        if (result == JOINED) {
            options->say(has_said ? "reconnected to %s" : "the link to %s was cut; reconnected",
                         options->target);
            return;
        }
        bool seems_gone = result == NO_GREETING || (result == NO_LISTENER && !self->is_tunnelled);
        gone_ns = !seems_gone ? 0 : gone_ns ? gone_ns : tl_os_monotonic_ns();
        pause_for(self, PAUSE_NS);
    }
}
