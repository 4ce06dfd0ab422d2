/* Reaching a Tracy client, and finding its protocol.
 *
 * A client that is offered another protocol than its own says no and waits on, at no cost to it.
 * But one that is not on-demand accepts only once in its life. So no protocol is ever offered that
 * we cannot record, and a greeting that has been sent is waited on, never sent again.
 *
 * Nor can a greeting be taken back. A program that is stopped, as in a debugger, accepts it when it
 * goes on, though we may have left by then. So the first call is a knock, which every client
 * refuses. */
#include "tracy/capture_link.h"
#include "wire/wire.h"

#include <errno.h>
#include <stdio.h>

#define PAUSE_NS (10 * TL_MILLISECOND) /* a program may not live for long */
#define PATIENCE_NS (10 * TL_SECOND)
#define LISTENING_NS (500 * TL_MILLISECOND)

enum { ADDRESS_LIMIT = 8 };

typedef struct {
    tl_recording *recording;
    const tl_capture_job *job;
    tl_os_file *socket;
    tl_os_address address;
    uint64_t start_ns;
    bool is_over;
} caller;

static bool wait_on(caller *self, int descriptor, uint64_t ns) {
    self->is_over |= !tl_recording_wait(self->recording, descriptor, ns);
    return !self->is_over;
}

static bool is_out_of_time(const caller *self, uint64_t since_ns) {
    uint64_t now_ns = tl_os_monotonic_ns();
    return now_ns - since_ns >= PATIENCE_NS && now_ns - self->start_ns >= self->recording->retry_ns;
}

static int receive(caller *self, void *data, size_t size) {
    for (uint64_t since_ns = tl_os_monotonic_ns(); size;) {
        ptrdiff_t got = tl_os_tcp_receive(self->socket, data, size);
        if (got < 0)
            return (int)got;
        data = (char *)data + got;
        size -= (size_t)got;
        if (size && (is_out_of_time(self, since_ns) ||
                     !wait_on(self, self->socket->descriptor, 10 * PAUSE_NS)))
            return -ETIME;
    }
    return 0;
}

static int send_greeting(caller *self, uint32_t version) {
    char greeting[TL_TRACY_GREETING_SIZE + sizeof version] = TL_TRACY_GREETING;
    memcpy(greeting + TL_TRACY_GREETING_SIZE, &version, sizeof version);
    uint64_t since_ns = tl_os_monotonic_ns();
    for (size_t done = 0; done < sizeof greeting;) {
        tl_os_await_sockets(&(tl_os_awaited){self->socket->descriptor, .wants_to_send = true}, 1,
                            PAUSE_NS);
        ptrdiff_t sent = tl_os_tcp_send(self->socket, greeting + done, sizeof greeting - done);
        if (sent < 0)
            return (int)sent;
        done += (size_t)sent;
        if (!sent && (tl_os_monotonic_ns() - since_ns >= PATIENCE_NS || !wait_on(self, -1, 0)))
            return -ETIMEDOUT;
    }
    return 0;
}

/* Returns the answer or an error. The socket stays open only after a welcome. */
static int offer(caller *self, uint32_t version) {
    uint8_t answer = 0;
    int error = tl_os_tcp_connect(self->socket, &self->address);
    if (error < 0)
        return error;
    if ((error = send_greeting(self, version)) == 0)
        error = receive(self, &answer, 1);
    if (version == TL_TRACY_KNOCK && answer == TL_TRACY_WELCOME)
        answer = 0; /* no client would */
    if (answer != TL_TRACY_WELCOME)
        tl_os_tcp_close(self->socket);
    return error < 0 ? error : answer;
}

/* ---- Another protocol ---- */

static bool is_from(const caller *self, const tl_os_address *source) {
    const tl_os_address *target = &self->address;
    return !target->is_ipv6 && memcmp(source->bytes, target->bytes, 4) == 0;
}

/* The protocol that a broadcast names, if it is our client's; else 0. That of a program on this
 * machine may come from any of its addresses, and is known by its saying that it was just called.
 */
static uint32_t read_broadcast(const caller *self, const tl_os_address *source, tl_text bytes) {
    struct {
        uint16_t layout, port;
        uint32_t protocol, words[3];
    } head = {0};
    memcpy(&head, bytes.data, tl_min(bytes.size, sizeof head));
    uint32_t port = head.layout == 0 ? TL_TRACY_PORT : head.layout == 1 ? head.words[0] : head.port;
    uint32_t seconds = head.words[head.layout == 1 ? 1 : head.layout > 2 ? 2 : 0];
    bool is_its =
        is_from(self, source) || (tl_os_address_is_loopback(&self->address) &&
                                  (seconds == UINT32_MAX || tl_os_address_is_loopback(source)));
    return bytes.size >= 12 && port == self->address.port && is_its ? head.protocol : 0;
}

/* A refusal does not say which protocol the client has. But it broadcasts that when it is called.
 */
static uint32_t overhear_protocol(caller *self) {
    tl_os_file heard;
    if (tl_os_broadcasts_open(&heard, false, TL_TRACY_PORT) < 0)
        return 0;
    (void)offer(self, TL_TRACY_KNOCK);
    uint32_t protocol = 0;
    for (uint64_t since_ns = tl_os_monotonic_ns(); !protocol &&
                                                   tl_os_monotonic_ns() - since_ns < LISTENING_NS &&
                                                   wait_on(self, heard.descriptor, PAUSE_NS);) {
        char bytes[128];
        tl_os_address source;
        ptrdiff_t size = tl_os_broadcasts_take(&heard, bytes, sizeof bytes, &source);
        if (size > 0)
            protocol = read_broadcast(self, &source, (tl_text){bytes, (size_t)size});
    }
    tl_os_file_close(&heard);
    return protocol;
}

static const char *release_of(uint32_t protocol) {
    static const struct {
        uint32_t protocol;
        const char *words;
    } releases[] = {{63, " (Tracy 0.9)"},    {64, " (Tracy 0.10)"}, {66, " (Tracy 0.11.0)"},
                    {69, " (Tracy 0.11.1)"}, {74, " (Tracy 0.12)"}, {76, " (Tracy 0.13)"},
                    {82, " (Tracy 0.14)"}};
    for (size_t i = 0; i < TL_COUNT(releases); i++)
        if (releases[i].protocol == protocol)
            return releases[i].words;
    return "";
}

static void explain_protocol(caller *self) {
    uint32_t protocol = overhear_protocol(self);
    char its[128] = "another protocol, and no broadcast of it was heard to say which";
    if (protocol)
        (void)snprintf(its, sizeof its, "protocol %u%s", protocol, release_of(protocol));
    tl_error_set(
        &self->recording->failure, "the program at %s speaks %s; %s", self->job->target, its,
        self->job->version ? "that is not the one that --protocol asks for"
                           : "tickline speaks protocols 76 (Tracy 0.13) and 82 (Tracy 0.14)");
}

/* ---- Connecting ---- */

/* Returns 0, or an error that may pass. Any other trouble ends the attempts. */
static int shake_hands(caller *self, tl_capture_options *options) {
    tl_error *failure = &self->recording->failure;
    const char *target = self->job->target;
    static const uint32_t versions[] = {TL_TRACY_KNOCK, TL_TRACY_0_14, TL_TRACY_0_13};
    int answer = TL_TRACY_OTHER_PROTOCOL;
    if (self->job->version)
        answer = offer(self, options->version = self->job->version);
    else
        for (size_t i = 0; i < TL_COUNT(versions) && answer == TL_TRACY_OTHER_PROTOCOL; i++)
            answer = offer(self, options->version = versions[i]);
    if (answer < 0)
        return answer;
    if (answer == TL_TRACY_WELCOME) {
        int error = receive(self, &options->welcome, sizeof options->welcome);
        if (!error && options->welcome.flags & TL_TRACY_ON_DEMAND)
            error = receive(self, &options->on_demand, sizeof options->on_demand);
        if (error)
            tl_os_tcp_close(self->socket);
        return error;
    }
    if (answer == TL_TRACY_NOT_AVAILABLE)
        return -EALREADY;
    if (answer == TL_TRACY_OTHER_PROTOCOL)
        explain_protocol(self);
    else
        tl_error_set(failure, "what answers at %s is not a Tracy client", target);
    self->is_over = true;
    return -EPROTO;
}

static const char *reason_for(int error) {
    switch (error) {
    case -EALREADY:
        return "it has been recorded before, which only a build with TRACY_ON_DEMAND allows again";
    case -ETIME:
        return "no answer; a Tracy client gives none while it is stopped, or is being recorded";
    case -ETIMEDOUT:
        return "no answer";
    case -EPIPE:
    case -ECONNRESET:
        return "the connection was closed";
    default:
        return tl_os_error_text(error);
    }
}

bool tl_capture_connect(tl_recording *recording, const tl_capture_job *job, tl_os_file *socket,
                        tl_capture_options *options) {
    caller self = {recording, job, socket, .start_ns = tl_os_monotonic_ns()};
    char host[256];
    uint16_t port;
    if (!tl_wire_split_address(job->target, host, sizeof host, &port) || !host[0] || !port)
        return tl_error_set(&recording->failure,
                            "'%s' is not HOST:PORT, such as localhost:8086 or [::1]:8086",
                            job->target);
    for (bool is_first = true;; is_first = false) {
        tl_os_address addresses[ADDRESS_LIMIT];
        const char *reason = "";
        size_t count = tl_os_resolve(host, port, addresses, TL_COUNT(addresses), &reason);
        int error = -ENOENT;
        for (size_t i = 0; i < count && error != -EALREADY && error != -ETIME; i++) {
            self.address = addresses[i];
            if ((error = shake_hands(&self, options)) == 0 || self.is_over)
                return !error;
            reason = reason_for(error);
        }
        if (tl_os_monotonic_ns() - self.start_ns >= recording->retry_ns)
            return tl_error_set(
                &recording->failure, "cannot connect to %s: %s%s", job->target, reason,
                error == -ECONNREFUSED ? "; is the program running? --retry waits for it" : "");
        if (is_first)
            job->say("waiting for a program at %s (%s)", job->target, reason);
        bool is_near = count && tl_os_address_is_loopback(&self.address) && error == -ECONNREFUSED;
        if (!wait_on(&self, -1, is_near ? PAUSE_NS : 10 * PAUSE_NS))
            return false;
    }
}
