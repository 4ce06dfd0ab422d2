/* The port, and connections that have not yet shown that they are a recorder. Anyone may make one
 * and send anything, so each gets a bounded share of every round, and a bounded life. */
#include "runtime/listen_internal.h"

#include <errno.h>

#define TEND_NS TL_SECOND

/* Fewer than there are places, so that each stranger is heard before newer ones can push it out. */
enum { ACCEPTS_A_ROUND = TL_STRANGERS / 4 };

/* The time that it takes depends on neither the token's bytes nor its length. */
static bool is_token(const tl_listen_settings *settings, tl_text given) {
    char padded[sizeof settings->token] = "";
    memcpy(padded, given.data, tl_min(given.size, sizeof padded));
    volatile char difference = 0;
    for (size_t i = 0; i < sizeof padded; i++)
        difference = (char)(difference | (padded[i] ^ settings->token[i]));
    return !difference;
}

static tl_refusal judge(tl_listener *self, tl_link *link, tl_input hello) {
    if (tl_input_number(&hello) != TL_WIRE_VERSION)
        return TL_REFUSED_VERSION;
    tl_text token = tl_input_text(&hello);
    if (self->settings.token[0] && !is_token(&self->settings, token))
        return TL_REFUSED_TOKEN;
    return tl_recorder_admit(self, link, hello);
}

static void hear_stranger(tl_listener *self, tl_link *link) {
    (void)tl_link_send(link);
    (void)tl_link_receive(link);
    for (tl_wire_frame frame; tl_link_next(link, &frame);) {
        if (frame.kind != TL_WIRE_HELLO)
            continue;
        uint64_t refusal = judge(self, link, frame.fields);
        if (!refusal) {
            tl_recorder_hear(self); /* more may have come with the HELLO */
            return;
        }
        tl_link_put(link, TL_WIRE_REFUSAL, &refusal, 1);
        (void)tl_link_send(link);
        tl_link_close(link);
        return;
    }
    if (link->error)
        tl_link_close(link);
}

/* A free one, or else the oldest of the address that has the most. So a machine that connects
 * without end pushes out only its own. */
static tl_stranger *choose_place(tl_listener *self) {
    tl_stranger *all = self->strangers, *place = all;
    size_t most = 0;
    for (tl_stranger *one = all; one < all + TL_STRANGERS; one++) {
        if (!tl_link_is_open(&one->link))
            return one;
        size_t count = 0;
        for (const tl_stranger *other = all; other < all + TL_STRANGERS; other++)
            count += memcmp(one->source.bytes, other->source.bytes, sizeof one->source.bytes) == 0;
        if (count > most || (count == most && one->since_ns < place->since_ns)) {
            most = count;
            place = one;
        }
    }
    return place;
}

static void greet(tl_listener *self, tl_os_file socket, const tl_os_address *source) {
    tl_stranger *place = choose_place(self);
    tl_link_close(&place->link);
    place->source = *source;
    place->since_ns = tl_os_monotonic_ns();
    tl_link_start(&place->link, socket, &self->heap.allocator, TL_WIRE_RECORDER_LIMIT);
    uint64_t greeting[] = {TL_WIRE_VERSION, TL_WIRE_VERSION, self->settings.token[0] != '\0'};
    tl_link_put(&place->link, TL_WIRE_GREETING, greeting, TL_COUNT(greeting));
    (void)tl_link_send(&place->link);
}

static void accept_some(tl_listener *self, const tl_os_file *listener) {
    int result = 0;
    tl_os_file socket;
    tl_os_address source;
    for (int i = 0;
         i < ACCEPTS_A_ROUND && (result = tl_os_tcp_accept(listener, &socket, &source)) == 0; i++)
        greet(self, socket, &source);
    if (result == -EBADF)
        self->tend_at_ns = 0;
    /* Without a descriptor to spare, the connection stays there, and we would spin. */
    if (result < 0 && result != -EAGAIN && result != -ECONNABORTED)
        self->accept_at_ns = tl_os_monotonic_ns() + 100 * TL_MILLISECOND;
}

static void announce(tl_listener *self) {
    tl_os_machine machine;
    tl_os_machine_describe(&machine);
    char path[sizeof self->probe->arena.header->program];
    tl_os_program_name(path, sizeof path);
    const char *slash = strrchr(path, '/');

    tl_buffer out = tl_buffer_make(&self->heap.allocator);
    tl_buffer_add(&out, TL_WIRE_MAGIC, TL_WIRE_MAGIC_SIZE);
    size_t start = tl_wire_begin(&out, TL_WIRE_ANNOUNCEMENT);
    tl_buffer_add_number(&out, self->instance);
    tl_buffer_add_number(&out, self->settings.addresses[0].port);
    tl_buffer_add_number(&out, tl_os_process_id());
    tl_buffer_add_number(&out, self->settings.token[0] != '\0');
    tl_buffer_add_text(&out, tl_text_of(machine.host));
    tl_buffer_add_text(&out, tl_text_of(slash ? slash + 1 : path));
    tl_wire_end(&out, start);
    for (size_t i = 0; i < TL_LISTEN_SOCKETS && !out.failed; i++)
        if (self->sockets[i].descriptor >= 0)
            tl_os_broadcast(&self->settings.addresses[i], TL_ANNOUNCEMENT_PORT, out.data, out.size);
    tl_buffer_free(&out);
}

/* Daemons close every descriptor, ours too. */
static void tend_port(tl_listener *self) {
    for (size_t i = 0; i < self->settings.address_count; i++)
        if (!tl_os_file_is_intact(&self->sockets[i]))
            (void)tl_os_tcp_listen(&self->sockets[i], &self->settings.addresses[i]);
    if (self->settings.announces)
        announce(self);
}

void tl_listen_exchange(tl_listener *self, uint64_t ns) {
    enum { RECORDER = TL_STRANGERS, PORTS, ALL = PORTS + TL_LISTEN_SOCKETS };
    _Static_assert((int)ALL <= (int)TL_OS_AWAIT_LIMIT, "all are watched at once");
    uint64_t now_ns = tl_os_monotonic_ns();
    if (now_ns >= self->tend_at_ns) {
        self->tend_at_ns = now_ns + TEND_NS;
        tend_port(self);
    }
    tl_os_awaited awaited[ALL];
    for (size_t i = 0; i < TL_STRANGERS; i++)
        awaited[i] = tl_link_awaited(&self->strangers[i].link);
    awaited[RECORDER] = tl_link_awaited(&self->recorder.link);
    for (size_t i = 0; i < TL_LISTEN_SOCKETS; i++)
        awaited[PORTS + i] = (tl_os_awaited){
            .descriptor = now_ns >= self->accept_at_ns ? self->sockets[i].descriptor : -1};
    tl_os_await_sockets(awaited, ALL, ns);

    /* The recorder first: if it has gone, the next one is not refused. */
    if (awaited[RECORDER].is_ready)
        tl_recorder_hear(self);
    tl_recorder_speak(self);
    now_ns = tl_os_monotonic_ns();
    for (size_t i = 0; i < TL_STRANGERS; i++) {
        if (awaited[i].is_ready)
            hear_stranger(self, &self->strangers[i].link);
        if (now_ns - self->strangers[i].since_ns > TL_WIRE_SILENCE_NS)
            tl_link_close(&self->strangers[i].link);
    }
    for (size_t i = 0; i < TL_LISTEN_SOCKETS; i++)
        if (awaited[PORTS + i].is_ready)
            accept_some(self, &self->sockets[i]);
}

void tl_listen_close_sockets(tl_listener *self) {
    for (size_t i = 0; i < TL_LISTEN_SOCKETS; i++)
        tl_os_tcp_close(&self->sockets[i]);
    for (size_t i = 0; i < TL_STRANGERS; i++)
        tl_link_close(&self->strangers[i].link);
    tl_link_close(&self->recorder.link);
}
