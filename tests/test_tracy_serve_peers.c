/* `tickline tracy serve` and `run --tracy` as commands: files that grow, and peers that misbehave.
 */
#include "os/os.h"
#include "support_hot.h"
#include "support_remote.h"
#include "support_tracy_window.h"
#include "tracy/serve_feed.h"

#include <sys/socket.h>

static void read_until(window *shown, const char *kind, const char *part) {
    for (uint64_t end_ns = tl_os_monotonic_ns() + 60 * TL_SECOND;
         !strstr(window_lines(shown, kind), part);)
        assert_true(window_read(shown) && tl_os_monotonic_ns() < end_ns);
}

/* More than the sockets hold, and LZ4 cannot help. */
static void write_large(void) {
    trace_start();
    tl_track *main = trace_thread(10, "main");
    for (uint64_t i = 0; i < 16; i++) {
        tl_text noise = random_bytes(60000);
        for (size_t at = 0; at < noise.size; at++)
            ((char *)noise.data)[at] |= 0x20;
        for (uint64_t copy = 0; copy < 12; copy++)
            PUT(main, 12 * i + copy, MESSAGE, site_at("", 1), .text = noise);
    }
    trace_finish(1000);
}

static void says_what_is_wrong_with_its_arguments(void **state) {
    (void)state;
    unsigned port = 0;
    int taken = bind_port(&port);
    assert_int_equal(listen(taken, 1), 0);
    trace_start();
    trace_finish(10);
    const char *const cases[][5] = {{"takes one trace file"},
                                    {"missing.tick", "missing.tick"},
                                    {"not '65536'", TRACE, "--port", "65536"},
                                    {"cannot listen", TRACE, "--port", format("%u", port)},
                                    {"later than", TRACE, "--from=2s", "--to=1s"},
                                    {"77", TRACE, "--pid", "77"}};
    for (size_t i = 0; i < TL_COUNT(cases); i++)
        assert_contains(
            assert_exit(RUN(TICKLINE, "tracy", "serve", cases[i][1], cases[i][2], cases[i][3]), 2)
                ->errors,
            cases[i][0]);
    process *run = RUN(TICKLINE, "run", format("--tracy=%u", port), "touch", "ran");
    assert_contains(assert_exit(run, 2)->errors, "cannot listen");
    assert_int_not_equal(access("ran", F_OK), 0);
    close(taken);
}

static void serves_one_after_another_until_interrupted(void **state) {
    (void)state;
    write_file("t.json", tl_text_of("[{\"ph\":\"X\",\"name\":\"load\",\"ts\":0,\"dur\":2}]"));
    process *server = start(WORDS(TICKLINE, "tracy", "serve", "t.json", "--port", "0"));
    await_output(server, "\n");
    unsigned port = (unsigned)strtoul(strchr(server->output, ':') + 1, NULL, 10);
    assert_contains(RUN("cat", "/proc/net/tcp")->output,
                    format("0100007F:%04X 00000000:0000 0A", port));
    for (uint32_t version = TL_TRACY_0_13; version <= TL_TRACY_0_14; version += 6)
        assert_contains(window_lines(window_finish(window_open(port, version)), "zone"),
                        " load 0-2000 @0\n");
    kill(server->id, SIGINT);
    assert_exit(finish(server), 0);

    server = start(WORDS(TICKLINE, "tracy", "serve", "t.json", "--port", "0", "--once"));
    await_output(server, "\n");
    kill(server->id, SIGINT);
    assert_contains(assert_exit(finish(server), 2)->errors, "before any connection");
}

static void outlasts_bad_peers(void **state) {
    (void)state;
    unsigned port;
    write_large();
    process *server = start_serving(NULL, &port);
    assert_true(tl_text_equal(receive_all(greet_as_tracy(port, 69)), BYTES("\2")));
    assert_true(tl_text_equal(receive_all(greet_as_tracy(port, TL_TRACY_KNOCK)), BYTES("\2")));
    int stranger = connect_to(port);
    send_bytes(stranger, tl_text_of("GET / HTTP/1.1\r\n\r\n"));
    assert_int_equal(receive_all(stranger).size, 0);
    close(connect_to(port));
    close(greet_as_tracy(port, TL_TRACY_0_14));
    int confused = greet_as_tracy(port, TL_TRACY_0_14);
    send_bytes(confused, BYTES("\x63ghijklmnopqr"));
    (void)receive_all(confused);

    int deaf = greet_as_tracy(port, TL_TRACY_0_13);
    tl_text flood = {keep(memset(malloc(4 << 20), TL_TRACY_ASK_STRING, 4 << 20)), 4 << 20};
    for (int i = 0; i < 64 && send(deaf, flood.data, flood.size, MSG_NOSIGNAL) > 0;)
        i++;
    int stalled = greet_as_tracy(port, TL_TRACY_0_13);
    assert_int_equal(
        count_lines(window_lines(window_finish(window_open(port, TL_TRACY_0_14)), "message")), 192);
    const char *errors = assert_exit(finish(server), 0)->errors;
    assert_contains(errors, "speaks protocol 69; use Tracy 0.13 (protocol 76) or 0.14");
    assert_null(strstr(errors, "protocol 0"));
    assert_contains(errors, "did not greet");
    assert_contains(errors, "unknown query, 99");
    assert_contains(errors, "does not read");
    assert_contains(errors, "had stalled");
    close(deaf);
    close(stalled);
}

typedef struct {
    tl_tracy_peer peer;
    int rounds;
    size_t answered_bytes;
} babbler;

/* Queries of every known type but the two that end it, near the addresses that it knows. */
static bool babble(tl_tracy_peer *peer, tl_text out, uint64_t wait_ns) {
    babbler *self = (babbler *)peer;
    (void)wait_ns;
    self->answered_bytes += self->rounds ? out.size : 0;
    for (int i = 0; i < 100; i++) {
        tl_tracy_query query = {(uint8_t)(1 + random_below(15)),
                                random_below(4) ? random_below(10) << 32 | random_below(0x1300)
                                                : random_below(UINT64_MAX),
                                (uint32_t)random_below(1ULL << random_below(33))};
        if (query.type == TL_TRACY_ASK_TO_DISCONNECT)
            query.type = TL_TRACY_ASK_STACK_FRAME;
        tl_buffer_add(&peer->inbox, &query, sizeof query);
    }
    return ++self->rounds < 40;
}

static void collect(void *lines, bool is_warning, const char *line) {
    (void)is_warning;
    if (lines)
        tl_buffer_add_string(lines, line);
}

static void answers_any_query(void **state) {
    (void)state;
    tl_trace trace;
    tl_tracy_protocol protocol;
    babbler peer = {{babble, tl_buffer_make(&tl_heap)}, 0, 0};
    trace_start();
    write_sampled_program();
    assert_true(tl_trace_open(&trace, TRACE, &(tl_error){0}) &&
                tl_tracy_protocol_of(TL_TRACY_0_14, &protocol));
    assert_false(tl_tracy_feed(&trace, &(tl_tracy_offer){.filter = TL_KEEP_ALL, .say = collect},
                               &protocol, &peer.peer));
    assert_true(peer.rounds == 40 && peer.answered_bytes > 10000);
    tl_buffer_free(&peer.peer.inbox);
    tl_trace_close(&trace);
}

static void follows_a_file_and_waits_for_its_symbols(void **state) {
    (void)state;
    unsigned port;
    trace_start();
    tl_track *main = trace_thread(10, "main");
    uint64_t game = tl_writer_add_module(&trace_writer, &(tl_module){.path = tl_text_of("game")});
    put_begin(main, 10, site_at("long", 1));
    /* These never get symbols, and are more than may wait for good. */
    for (uint64_t i = 0; i < 1100; i++)
        put_frames(main, 10 + i, tl_sample_extra(TL_COUNTER_TIME, 1000),
                   &(tl_stack_frame){game, 0x1000 + 4 * i}, 1);
    put_frames(main, 3000, tl_sample_extra(TL_COUNTER_TIME, 1000), &(tl_stack_frame){game, 0x10},
               1);
    PUT(main, 3500, FRAME, site_at("early", 1), .value = 0);
    tl_writer_flush(&trace_writer);
    size_t first_part = trace_writer.sink.bytes;
    put_symbol((tl_stack_frame){game, 0x10}, 0x10, 0, CALLS(CALL("found_later", "a.c", 1)));
    PUT(main, 4000, FRAME, site_at("late", 1), .value = 0);
    put_end(main, 5000);
    trace_finish(6000);

    tl_text whole = read_file(TRACE);
    tl_os_file file;
    assert_int_equal(tl_os_output_open(&file, TRACE, false), 0);
    assert_int_equal(tl_os_output_empty(&file), 0);
    assert_int_equal(tl_os_write(file.descriptor, whole.data, first_part + 5), 0);
    process *server = start_serving(NULL, &port);
    window *shown = window_open(port, TL_TRACY_0_14);
    read_until(shown, "frame", "early 3500\n");
    assert_int_equal(
        tl_os_write(file.descriptor, whole.data + first_part + 5, whole.size - first_part - 5), 0);
    tl_os_file_close(&file);
    window_finish(shown);
    assert_string_equal(window_lines(shown, "zone"), "main long 10-5000 @0\n");
    assert_string_equal(window_lines(shown, "frame"), "early 3500\nlate 4000\n");
    assert_contains(window_lines(shown, "sample"),
                    "main 1109 game+0x212c\nmain 3000 found_later\n");
    assert_exit(finish(server), 0);
}

static void blames_no_zone_for_a_peer_that_leaves(void **state) {
    (void)state;
    tl_trace trace;
    tl_tracy_protocol protocol;
    tl_buffer said = tl_buffer_make(&tl_heap);
    babbler peer = {{babble, tl_buffer_make(&tl_heap)}, 36, 0};
    trace_start();
    trace_small_blocks(2, 6);
    tl_track *main = trace_thread(10, "main");
    put_begin(main, 1, site_at("whole", 1));
    for (uint64_t i = 0; i < 40; i++)
        PUT(main, 2 + i, MESSAGE, site_at("", 1), .text = random_bytes(60000));
    put_end(main, 50);
    trace_finish(100);
    assert_true(tl_trace_open(&trace, TRACE, &(tl_error){0}) &&
                tl_tracy_protocol_of(TL_TRACY_0_14, &protocol));
    assert_false(tl_tracy_feed(
        &trace, &(tl_tracy_offer){.filter = TL_KEEP_ALL, .say = collect, .context = &said},
        &protocol, &peer.peer));
    assert_true(tl_text_equal(tl_buffer_text(&said),
                              tl_text_of("the connection has ended before the trace did")));
    tl_buffer_free(&said);
    tl_buffer_free(&peer.peer.inbox);
    tl_trace_close(&trace);
}

static process *run_for_tracy(const char *script, unsigned *port) {
    process *run = start(WORDS("sh", "-c", "exec \"$@\" 2>&1", "sh", TICKLINE, "run", "-o", TRACE,
                               "--tracy=0", "sh", "-c", script, subject));
    await_output(run, "\n");
    const char *address = strstr(run->output, "Tracy can connect to 127.0.0.1:");
    assert_non_null(address);
    *port = (unsigned)strtoul(strchr(address, ':') + 1, NULL, 10);
    return run;
}

static void shows_a_running_program_and_sets_its_parameters(void **state) {
    (void)state;
    unsigned port;
    process *run = run_for_tracy("\"$0\" await-level -9; exit 7", &port);
    window *shown = window_open(port, TL_TRACY_0_13);
    read_until(shown, "parameter", " level 0 1\n");
    window_ask(shown, TL_TRACY_ASK_TO_SET_PARAMETER,
               strtoull(window_lines(shown, "parameter"), NULL, 10) << 32 | (uint32_t)-9, 0);
    assert_contains(window_lines(window_finish(shown), "message"), "parameter level = -9");
    assert_contains(assert_exit(finish(run), 7)->output, "level reached");
}

static void waits_for_tracy_after_the_program_and_not_before(void **state) {
    (void)state;
    unsigned port;
    for (int is_interrupted = 0; is_interrupted < 2; is_interrupted++) {
        process *run = run_for_tracy(GAME " 10", &port);
        int stalled = is_interrupted ? greet_as_tracy(port, TL_TRACY_0_14) : -1;
        await_output(run, "until Tracy has everything");
        long long zones = number(assert_clean(), "zones");
        if (is_interrupted) {
            kill(run->id, SIGINT);
        } else {
            const char *lines =
                window_lines(window_finish(window_open(port, TL_TRACY_0_14)), "zone");
            assert_in_range(count_lines(lines), zones, zones + 10); /* with async ones */
        }
        assert_exit(finish(run), 0);
        if (is_interrupted)
            close(stalled);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(says_what_is_wrong_with_its_arguments),
        TEST(serves_one_after_another_until_interrupted),
        TEST(outlasts_bad_peers),
        TEST(answers_any_query),
        TEST(follows_a_file_and_waits_for_its_symbols),
        TEST(blames_no_zone_for_a_peer_that_leaves),
        TEST(shows_a_running_program_and_sets_its_parameters),
        TEST(waits_for_tracy_after_the_program_and_not_before),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    window_free();
    return failures;
}
