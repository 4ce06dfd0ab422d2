/* Each end of the protocol against a peer that is slow, silent, of another version or senseless.
 * The frames are written out as bytes, so these also pin version 1 for good. */
#include "format/sink.h"

#include "support_remote.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#define MAGIC "\x89TKWIRE\n"
#define GREETING MAGIC "\x01\x03\0\0\x01\x01\0"
#define HELLO "\x40\x05\0\0\x01\0\0\0\0"
#define START "\x43\x02\0\0\0\0"
#define WELCOME "\x03\x02\0\0\x07\0"
#define UNKNOWN "\xc8\x03\0\0new"

static void assert_holds(tl_text all, tl_text part) {
    assert_non_null(memmem(all.data, all.size, part.data, part.size));
}

/* ---- Against a real program ---- */

static tl_text answer_to(const served *program, tl_text sent) {
    int peer = connect_to(program->port);
    send_bytes(peer, sent);
    return receive_all(peer);
}

static void strangers_learn_nothing_and_lock_nobody_out(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, subject, "served");
    assert_true(
        tl_text_equal(answer_to(program, BYTES("GET / HTTP/1.1\r\n\r\n")), BYTES(GREETING)));
    (void)answer_to(program, BYTES(MAGIC "\x40\xff\xff\xff")); /* too long a frame */
    assert_true(tl_text_equal(answer_to(program, BYTES(MAGIC "\x40\x01\0\0\x63")),
                              BYTES(GREETING "\x02\x01\0\0\x01"))); /* version 99 */
    assert_holds(answer_to(program, BYTES(MAGIC "\x40\x05\0\0\x01\0\0\x09\0")),
                 BYTES("\x02\x01\0\0\x04")); /* resumes what never was */

    int crowd[48];
    for (size_t i = 0; i < TL_COUNT(crowd); i++) {
        crowd[i] = connect_to(program->port);
        if (i % 3 == 1)
            send_bytes(crowd[i], BYTES(MAGIC START "\x40\x09\0\0\x01")); /* and never the rest */
        else if (i % 3 == 2)
            send_bytes(crowd[i], random_bytes(random_below(20000) + 8));
    }
    (void)receive_all(crowd[0]); /* pushed out */
    tell(program, "i");
    assert_can_be_recorded(program);
    for (size_t i = 1; i < TL_COUNT(crowd); i++)
        close(crowd[i]);
    assert_string_equal(assert_exit(finish(program->process), 0)->errors, "");
}

static void a_crowd_from_one_address_pushes_out_only_its_own(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, subject, "served");
    int distant = connect_to(program->port), crowd[40];
    struct sockaddr_in from = {AF_INET, 0, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
    struct sockaddr_in to = {AF_INET, htons((uint16_t)program->port),
                             .sin_addr = {htonl(INADDR_LOOPBACK)}};
    for (size_t i = 0; i < TL_COUNT(crowd); i++) {
        crowd[i] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        assert_int_equal(bind(crowd[i], (struct sockaddr *)&from, sizeof from), 0);
        assert_int_equal(connect(crowd[i], (struct sockaddr *)&to, sizeof to), 0);
    }
    (void)receive_all(crowd[0]); /* pushed out, though it is younger */
    send_bytes(distant, BYTES(MAGIC HELLO START));
    tell(program, "r");
    close(distant);
    for (size_t i = 1; i < TL_COUNT(crowd); i++)
        close(crowd[i]);
    assert_exit(finish(program->process), 0);
}

static void frames_without_the_token_do_nothing(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, "TICKLINE_TOKEN=secret", subject, "served");
    assert_true(tl_text_equal(answer_to(program, BYTES(MAGIC START HELLO START)),
                              BYTES(MAGIC "\x01\x03\0\0\x01\x01\x01"
                                          "\x02\x01\0\0\x02")));
    tell(program, "i");
    assert_exit(finish(program->process), 0);
}

static void a_later_recorder_can_add_frames_and_fields(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, subject, "served");
    int peer = connect_to(program->port);
    send_bytes(peer, BYTES(MAGIC UNKNOWN "\x40\x07\0\0\x01\0\0\0\0xy" UNKNOWN "\x43\x03\0\0\0\0z"));
    char heard[1024] = "";
    AWAIT(recv(peer, heard, sizeof heard, MSG_PEEK) > 0 &&
          memmem(heard, sizeof heard, "\x89TICK", 5));
    send_bytes(peer, BYTES(UNKNOWN "\x48\0\0\0"));
    (void)receive_all(peer);
    tell(program, "i");
    assert_exit(finish(program->process), 0);
}

static void a_recorders_nonsense_does_no_harm(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, subject, "served");
    for (int round = 0; round < 40; round++) {
        tl_buffer out = tl_buffer_make(&tl_heap);
        tl_buffer_add(&out, MAGIC HELLO START, sizeof(MAGIC HELLO START) - 1 - (round % 4 ? 0 : 6));
        for (int i = 0; i < 12; i++) {
            size_t frame = tl_wire_begin(&out, (uint8_t)(TL_WIRE_HELLO + random_below(8)));
            for (uint64_t fields = random_below(12); fields; fields--)
                tl_buffer_add_number(&out, random_below(random_below(4) ? 4 : UINT64_MAX));
            tl_wire_end(&out, frame);
        }
        int peer = connect_to(program->port);
        send_bytes(peer, tl_buffer_text(&out));
        shutdown(peer, SHUT_WR);
        (void)receive_all(peer);
        tl_buffer_free(&out);
    }
    tell(program, "i");
    assert_can_be_recorded(program);
    assert_string_equal(assert_exit(finish(program->process), 0)->errors, "");
}

/* All at once, since each takes the protocol's time. */
static void a_recorder_that_does_not_do_its_part_gives_way(void **state) {
    (void)state;
    enum { SILENT, NEVER_STARTS, NEVER_READS, AT_EXIT, KINDS };
    served *programs[KINDS];
    struct pollfd peers[KINDS];
    for (int kind = 0; kind < KINDS; kind++) {
        programs[kind] = SERVE(ANY_PORT, subject, "served");
        peers[kind] = (struct pollfd){connect_to(programs[kind]->port), POLLRDHUP, 0};
        send_bytes(peers[kind].fd,
                   kind == NEVER_STARTS ? BYTES(MAGIC HELLO) : BYTES(MAGIC HELLO START));
        tell(programs[kind], kind == NEVER_STARTS ? "i" : "rn");
    }
    tell_and_go(programs[AT_EXIT], "c");
    int stranger = connect_to(programs[SILENT]->port);
    for (int kind = NEVER_STARTS, rounds = 0; kind <= NEVER_READS; rounds++) {
        assert_true(rounds < 1200);
        for (int pinging = NEVER_STARTS; pinging <= NEVER_READS; pinging++)
            send_bytes(peers[pinging].fd, BYTES("\x41\x01\0\0\x01"));
        kind += poll(&peers[kind], 1, 50);
    }
    (void)receive_all(stranger);
    assert_killed(finish(programs[AT_EXIT]->process), SIGSEGV);
    for (int kind = 0; kind < AT_EXIT; kind++) {
        tell(programs[kind], "i");
        assert_can_be_recorded(programs[kind]);
        assert_exit(finish(programs[kind]->process), 0);
    }
    for (int kind = 0; kind < KINDS; kind++)
        close(peers[kind].fd);
}

/* Passes bytes both ways, until it has passed `budget` of the program's or either end closes. True
 * in the first case. */
static bool relay(int recorder, int program, size_t budget) {
    struct pollfd ends[] = {{recorder, POLLIN, 0}, {program, POLLIN, 0}};
    for (bool is_open = true; is_open && budget;) {
        assert_true(poll(ends, 2, 60000) > 0);
        int from = !ends[0].revents;
        char bytes[4096];
        ssize_t got = recv(ends[from].fd, bytes, tl_min(sizeof bytes, from ? budget : SIZE_MAX), 0);
        if ((is_open = got > 0))
            send_bytes(ends[!from].fd, (tl_text){bytes, (size_t)got});
        budget -= is_open && from ? (size_t)got : 0;
    }
    close(recorder);
    close(program);
    return !budget;
}

static void cuts_at_any_byte_lose_nothing(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, "TICKLINE_WAIT_AT_START=forever", "TICKLINE_WAIT_AT_EXIT=10m",
                            subject, "served");
    unsigned port = 0;
    int tunnel = bind_port(&port), cuts = 0;
    assert_int_equal(listen(tunnel, 4), 0);
    process *recorder = start(WORDS(ATTACH_WORDS(format("127.0.0.1:%u", port))));
    tell_and_go(program, "znznzs");
    for (bool is_cut = true; is_cut; cuts += is_cut) {
        int near = accept_one(tunnel);
        /* Some are within the handshake. */
        is_cut = relay(near, connect_to(program->port), 20 + random_below(cuts % 8 ? 150000 : 100));
    }
    assert_true(cuts > 10);
    assert_contains(assert_exit(finish(recorder), 0)->errors, "reconnected");
    assert_exit(finish(program->process), 0);
    json_t *info = assert_clean();
    assert_int_equal(number(info, "zones"), 3000);
    assert_int_equal(number(info, "messages"), 64);
    close(tunnel);
}

/* The tunnel's port refuses, which at the program's own port would mean that it has gone. */
static void a_tunnel_that_is_down_is_waited_for(void **state) {
    (void)state;
    need_time_namespaces();
    unsigned far_port = 0, port = 0;
    int holder = bind_port(&far_port), tunnel = bind_port(&port);
    served program = {.process =
                          start(WORDS(format("TICKLINE_LISTEN=127.0.0.1:%u", far_port),
                                      "TICKLINE_WAIT_AT_START=forever", "TICKLINE_WAIT_AT_EXIT=10m",
                                      ON_ANOTHER_CLOCK, subject, "served"))};
    await_errors(program.process, "waiting for a recorder");
    int spare = bind_port(&port); /* the same one */
    assert_int_equal(listen(spare, 4), 0);
    process *recorder = start(WORDS(ATTACH_WORDS(format("127.0.0.1:%u", port))));
    tell_and_go(&program, "nz");
    int near = accept_one(spare);
    close(spare);
    assert_true(relay(near, connect_to(far_port), 100000));
    await_errors(recorder, "trying to reconnect");
    assert_int_equal(listen(tunnel, 4), 0);
    near = accept_one(tunnel);
    tell_and_go(&program, "s");
    assert_false(relay(near, connect_to(far_port), SIZE_MAX));
    assert_exit(finish(recorder), 0);
    assert_exit(finish(program.process), 0);
    assert_int_equal(number(assert_clean(), "zones"), 1000);
    close(tunnel);
    close(holder);
}

/* ---- Against a real recorder ---- */

/* Has a mock send all of `script`, and returns the recorder once it has ended. */
static process *play(tl_text script, tl_text *heard) {
    unsigned port = 0;
    int mock = bind_port(&port);
    assert_int_equal(listen(mock, 4), 0);
    process *recorder =
        start(WORDS("TICKLINE_TOKEN=secret", TICKLINE, "attach", format("127.0.0.1:%u", port), "-o",
                    TRACE, "--reconnect", "0", "--set", "x=1"));
    int peer = accept_one(mock);
    send_bytes(peer, script);
    shutdown(peer, SHUT_WR);
    *heard = receive_all(peer);
    finish(recorder);
    close(mock);
    return recorder;
}

/* A handshake, and answers to as many pings as may come. */
static tl_buffer begin_script(void) {
    static const char start[] = MAGIC UNKNOWN "\x01\x04\0\0\x01\x09\0x" UNKNOWN WELCOME;
    tl_buffer script = tl_buffer_make(&tl_heap);
    tl_buffer_add(&script, start, sizeof start - 1);
    for (int i = 0; i < 8; i++)
        tl_buffer_add(&script, "\x04\x02\0\0\x01\x01", 6);
    return script;
}

static void add_frame(tl_buffer *script, uint8_t kind, tl_text fields) {
    size_t frame = tl_wire_begin(script, kind);
    tl_buffer_add(script, fields.data, fields.size);
    tl_wire_end(script, frame);
}

static tl_text make_a_trace(void) {
    assert_exit(RUN("TICKLINE_OUTPUT=own.tick", subject, "brief"), 0);
    return read_file("own.tick");
}

/* Whatever the peer says, the header is marked. */
static void assert_saved(tl_text trace) {
    tl_file_header *header = memcpy(keep(malloc(trace.size)), trace.data, trace.size);
    assert_int_equal(header->flags, 0);
    tl_file_mark_foreign(header);
    assert_true(tl_text_equal(read_file(TRACE), (tl_text){(const char *)header, trace.size}));
}

static void a_program_of_version_1_is_read(void **state) {
    (void)state;
    tl_text trace = make_a_trace(), heard;
    tl_buffer script = begin_script();
    add_frame(&script, 5, (tl_text){trace.data, 100});
    add_frame(&script, 200, random_bytes(100000));
    add_frame(&script, 5, (tl_text){trace.data + 100, trace.size - 100});
    add_frame(&script, 8, BYTES("\x02more"));
    assert_exit(play(tl_buffer_text(&script), &heard), 0);
    assert_saved(trace);
    assert_holds(heard, BYTES(MAGIC HELLO)); /* with no token, since it asked for none */
    tl_buffer_free(&script);
}

static void what_is_no_program_is_refused(void **state) {
    (void)state;
    const struct {
        tl_text script;
        const char *words;
    } cases[] = {{BYTES("SSH-2.0-\033[2J\r\n"), "not an instrumented program"},
                 {BYTES(MAGIC "\x01\xff\xff\xff"), "not an instrumented program"},
                 {BYTES(MAGIC "\x01\x03\0\0\x02\x05\x01"), "newer than this tickline"},
                 {BYTES(GREETING "\x02\x05\0\0\x63\033[2J"), "refuses"},
                 {BYTES(""), "was closed"}};
    write_file(TRACE, tl_text_of("kept"));
    tl_text heard;
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        process *recorder = assert_exit(play(cases[i].script, &heard), 2);
        assert_contains(recorder->errors, cases[i].words);
        assert_null(strchr(recorder->errors, '\033'));
        assert_null(memmem(heard.data, heard.size, "secret", 6));
    }
    tl_buffer script = begin_script();
    add_frame(&script, 5, random_bytes(100));
    assert_contains(assert_exit(play(tl_buffer_text(&script), &heard), 2)->errors, "not a trace");
    tl_buffer_free(&script);
    assert_string_equal(read_file(TRACE).data, "kept");
}

static void a_programs_nonsense_does_no_harm(void **state) {
    (void)state;
    static const uint8_t kinds[] = {1, 2, 3, 4, 6, 7, 7, 7, 9, 32};
    tl_text trace = make_a_trace(), heard;
    for (int round = 0; round < 10; round++) {
        tl_buffer script = begin_script();
        add_frame(&script, 5, trace);
        for (int i = 0; i < 200; i++) {
            tl_text fields = random_bytes(random_below(40));
            for (size_t at = 0; at < fields.size && i % 2; at++)
                ((char *)fields.data)[at] &= 3; /* so that some rows have a form */
            add_frame(&script, kinds[random_below(sizeof kinds)], fields);
        }
        if (round % 2)
            tl_buffer_add_string(&script, "\x05\xff\xff\xff");
        process *recorder = assert_exit(play(tl_buffer_text(&script), &heard), 2);
        assert_contains(recorder->errors, round % 2 ? "makes no sense" : "was cut");
        assert_saved(trace);
        tl_buffer_free(&script);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(strangers_learn_nothing_and_lock_nobody_out),
        TEST(a_crowd_from_one_address_pushes_out_only_its_own),
        TEST(frames_without_the_token_do_nothing),
        TEST(a_later_recorder_can_add_frames_and_fields),
        TEST(a_recorders_nonsense_does_no_harm),
        TEST(a_recorder_that_does_not_do_its_part_gives_way),
        TEST(cuts_at_any_byte_lose_nothing),
        TEST(a_tunnel_that_is_down_is_waited_for),
        TEST(a_program_of_version_1_is_read),
        TEST(what_is_no_program_is_refused),
        TEST(a_programs_nonsense_does_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
