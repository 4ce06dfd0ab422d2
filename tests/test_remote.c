/* Recording over TCP, on loopback: a real program and a real recorder. */
#include "format/trace.h"

#include "support_remote.h"

#include <sys/socket.h>

static bool is_complete(void) {
    return json_is_true(json_object_get(INFO(), "complete"));
}

static void assert_ends_quietly(served *program) {
    assert_string_equal(assert_exit(finish(program->process), 0)->errors, "");
}

static void it_can_be_recorded_again_and_again(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, subject, "served");
    tell(program, "iz");
    int sockets = descriptors_of(program->process->id, "socket");
    for (int round = 0; round < 3; round++) {
        assert_can_be_recorded(program);
        assert_non_null(named(json_object_get(INFO(), "thread_list"), "named at the start"));
        tell(program, "iz");
    }
    assert_exit(RUN(ATTACH_WORDS(format("localhost:%u", program->port), "--seconds", "0.05")), 0);
    assert_int_equal(number(assert_clean(), "zones"), 0);
    AWAIT(descriptors_of(program->process->id, "socket") == sockets);
    assert_contains(RUN(TICKLINE, "ps")->output, format("port %u", program->port));
    assert_ends_quietly(program);
}

static void the_machine_and_its_use_come_along(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, subject, "served");
    process *recorder = attach(program);
    AWAIT(traced_so_far("plot_values") > 0);
    detach(recorder);
    json_t *first = json_array_get(json_object_get(assert_clean(), "process_list"), 0);
    assert_contains(string(first, "topology_summary"), " CPU");
    json_t *plots = REPORT("plots", TRACE, "--json");
    assert_true(number(named(plots, "CPU use, process"), "count") > 0);
    assert_true(number(named(plots, "Resident memory"), "min") > 0);
    assert_ends_quietly(program);
}

static void the_recorder_ends_with_the_program(void **state) {
    (void)state;
    static const struct {
        const char *letters, *words;
        int status;
    } endings[] = {{"z", "", 0},
                   {"zp", "", 0},
                   {"zs", "", 0},
                   {"zc", "has crashed", SIGSEGV},
                   {"zh", "after a fault", W_EXITCODE(7, 0)}};
    for (size_t i = 0; i < TL_COUNT(endings); i++) {
#ifdef SANITIZED /* which has a thread of its own, so that ours are never the last */
        if (strchr(endings[i].letters, 'p'))
            continue;
#endif
        served *program = SERVE(ANY_PORT, subject, "served");
        process *recorder = attach(program);
        tell_and_go(program, endings[i].letters);
        check_status(finish(program->process), endings[i].status, __FILE__, __LINE__);
        assert_contains(assert_exit(finish(recorder), 0)->errors, endings[i].words);
        assert_int_equal(number(assert_clean(), "zones"), 1000);
    }
}

static void a_killed_program_leaves_a_file_that_opens(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, subject, "served");
    process *recorder = attach(program);
    tell(program, "zn");
    await_size(TRACE, 1 << 20);
    kill(program->process->id, SIGKILL);
    finish(program->process);
    assert_contains(assert_exit(finish(recorder), 2)->errors, "was killed");
    assert_false(is_complete());
    assert_int_equal(number(INFO(), "zones"), 1000);
}

static void a_second_recorder_is_refused_until_the_first_is_killed(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, subject, "served");
    process *first = attach(program);
    write_file("kept.tick", tl_text_of("kept"));
    process *second = RUN(TICKLINE, "attach", program->target, "-o", "kept.tick");
    assert_contains(assert_exit(second, 2)->errors, "has a recorder already");
    assert_string_equal(read_file("kept.tick").data, "kept");
    kill(first->id, SIGKILL);
    finish(first);
    assert_can_be_recorded(program);

    /* One that will not come back is not waited for. */
    first = start(WORDS(ATTACH_WORDS(program->target, "--reconnect", "0")));
    tell(program, "r");
    kill(first->id, SIGKILL);
    finish(first);
    tell(program, "i");
    assert_ends_quietly(program);
}

static void a_token_that_is_set_is_needed(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, "TICKLINE_TOKEN=secret", subject, "served");
    assert_contains(assert_exit(RUN(ATTACH_WORDS(program->target)), 2)->errors, "needs a token");
    static const char *const wrong[] = {"secre", "secrets", "Secret"};
    for (size_t i = 0; i < TL_COUNT(wrong); i++) {
        process *refused =
            RUN(format("TICKLINE_TOKEN=%s", wrong[i]), ATTACH_WORDS(program->target));
        assert_contains(assert_exit(refused, 2)->errors, "has another TICKLINE_TOKEN");
    }
    assert_int_not_equal(access(TRACE, F_OK), 0);
    assert_exit(RUN("TICKLINE_TOKEN=secret", ATTACH_WORDS(program->target, "--seconds", "0.01")),
                0);
    assert_null(memmem(read_file(TRACE).data, read_file(TRACE).size, "secret", 6));
    assert_ends_quietly(program);
}

static void bad_settings_get_one_line_each(void **state) {
    (void)state;
    unsigned port = 0;
    int holder = bind_port(&port);
    assert_int_equal(listen(holder, 1), 0);
    const char *const addresses[] = {"port",       "65536",         "-1",
                                     ":0",         "::1:0",         "[127.0.0.1]:0",
                                     "localhost:", "127.0.0.1.5:0", format("%u", port)};
    for (size_t i = 0; i < TL_COUNT(addresses); i++) {
        process *program = RUN(format("TICKLINE_LISTEN=%s", addresses[i]),
                               "TICKLINE_WAIT_AT_START=forever", subject, "has_no_socket");
        assert_contains(assert_exit(program, 0)->errors, "not listening");
        assert_int_equal(count_lines(program->errors), 1);
    }
    close(holder);
    process *program = RUN(ANY_PORT, "TICKLINE_WAIT_AT_START=soon", "TICKLINE_WAIT_AT_EXIT=forever",
                           subject, "brief");
    assert_int_equal(count_lines(assert_exit(program, 0)->errors), 2);
    program = RUN(ANY_PORT, format("TICKLINE_TOKEN=%0256d", 0), subject, "has_no_socket");
    assert_contains(assert_exit(program, 0)->errors, "over 255 bytes");
}

static void bad_targets_are_explained(void **state) {
    (void)state;
    static const char *const targets[] = {"localhost", "localhost:0", ":7", "::1:7", "[::1]:x"};
    for (size_t i = 0; i < TL_COUNT(targets); i++)
        assert_contains(assert_exit(RUN(ATTACH_WORDS(targets[i])), 2)->errors, "HOST:PORT");
    unsigned port = 0;
    int holder = bind_port(&port);
    const char *target = format("127.0.0.1:%u", port);
    assert_contains(assert_exit(RUN(ATTACH_WORDS(target)), 2)->errors, "is the program running");
    assert_contains(assert_exit(RUN(ATTACH_WORDS(target, "--retry", "60ms")), 2)->errors,
                    "cannot connect");
    assert_contains(assert_exit(RUN(ATTACH_WORDS(target, "--retry", "often")), 2)->errors,
                    "--retry");
    assert_contains(assert_exit(RUN(ATTACH_WORDS(target, "--block")), 2)->errors, "--block");
    process *recorder = start(WORDS(ATTACH_WORDS(target, "--retry", "forever")));
    await_errors(recorder, "waiting for a program");
    kill(recorder->id, SIGTERM);
    assert_exit(finish(recorder), 2);
    assert_int_not_equal(access(TRACE, F_OK), 0);
    close(holder);
}

static void a_program_can_wait_for_its_recorder(void **state) {
    (void)state;
    unsigned port = 0;
    int holder = bind_port(&port);
    const char *target = format("127.0.0.1:%u", port),
               *listen = format("TICKLINE_LISTEN=%s", target);
    process *recorder =
        start(WORDS(ATTACH_WORDS(target, "--retry", "forever", "--channels", "-detail")));
    await_errors(recorder, "waiting for a program");
    assert_exit(RUN(listen, "TICKLINE_WAIT_AT_START=forever", subject, "brief"), 0);
    assert_exit(finish(recorder), 0);
    assert_int_equal(number(assert_clean(), "zones"), 1000);
    assert_true(json_is_false(json_object_get(INFO(), "joined_late")));

    /* The same port at once, and nobody comes. */
    process *program = start(WORDS(listen, "TICKLINE_WAIT_AT_START=50ms", subject, "served"));
    tell(&(served){program, .letters = 0}, "i");
    assert_contains(assert_exit(finish(program), 0)->errors, format("recorder at port %u\n", port));
    close(holder);
}

static void events_from_before_the_constructors_are_there(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("the sanitizers must start first");
    served *program = SERVE(ANY_PORT, "TICKLINE_WAIT_AT_START=forever", subject, "served", "early");
    process *recorder = attach(program);
    assert_exit(finish(program->process), 0);
    assert_exit(finish(recorder), 0);
    assert_clean();
    assert_contains(RUN(TICKLINE, "messages", TRACE)->output, "the very first");
}

/* The program's clock is `ahead_ns` ahead of ours, and each fact must say so, within its stated
 * uncertainty. Returns how many there are. */
static int check_offsets(long long ahead_ns) {
    tl_trace trace;
    assert_true(tl_trace_open(&trace, TRACE, &(tl_error){0}));
    tl_os_machine machine;
    tl_os_machine_describe(&machine);
    int count = 0;
    for (size_t i = 0; i < TL_LENGTH(tl_fact, &trace.facts); i++) {
        const tl_fact *fact = &TL_ITEMS(tl_fact, &trace.facts)[i];
        tl_text text = tl_intern_get(&trace.names, fact->text);
        if (fact->kind != TL_FACT_CLOCK_OFFSET)
            continue;
        char *at = format("%.*s", (int)text.size, text.data);
        assert_string_equal(strsep(&at, " "), machine.clock);
        long long time_ns = strtoll(at, &at, 10), offset_ns = strtoll(at, &at, 10);
        long long uncertainty_ns = strtoll(at, &at, 10);
        assert_string_equal(at, "");
        assert_in_range(uncertainty_ns, 1, 10 * TL_SECOND);
        assert_in_range(llabs(offset_ns + ahead_ns), 0, uncertainty_ns);
        assert_in_range(tl_os_monotonic_ns() - (uint64_t)(time_ns + offset_ns), 0, 600 * TL_SECOND);
        count++;
    }
    tl_trace_close(&trace);
    return count;
}

static void a_short_program_can_be_collected_after_its_end(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, "TICKLINE_WAIT_AT_EXIT=10m", subject, "brief");
    await_errors(program->process, "waiting for a recorder to collect");
    assert_exit(RUN(ATTACH_WORDS(program->target)), 0);
    assert_exit(finish(program->process), 0);
    assert_int_equal(number(assert_clean(), "zones"), 1001);
    assert_int_equal(check_offsets(0), 1);

    process *alone = RUN(ANY_PORT, "TICKLINE_WAIT_AT_EXIT=50ms", subject, "brief");
    assert_contains(assert_exit(alone, 0)->errors, "gave up waiting");
}

static void the_first_recorder_gets_what_was_kept_for_it(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, "TICKLINE_WAIT_AT_EXIT=10m", subject, "served");
    tell(program, "z");
    process *recorder = attach(program);
    tell(program, "z");
    detach(recorder);
    assert_int_equal(number(assert_clean(), "zones"), 2000);
    tell(program, "i");
    assert_ends_quietly(program);
}

static void the_offset_of_another_clock_is_measured(void **state) {
    (void)state;
    need_time_namespaces();
    unsigned port = 0;
    int holder = bind_port(&port);
    served program = {start(WORDS(format("TICKLINE_LISTEN=127.0.0.1:%u", port), ON_ANOTHER_CLOCK,
                                  subject, "served")),
                      .target = format("127.0.0.1:%u", port)};
    tell(&program, "i");
    /* Long enough for a ping after the first ones. */
    assert_exit(RUN(ATTACH_WORDS(program.target, "--seconds", "0.4")), 0);
    assert_true(check_offsets(100000 * (long long)TL_SECOND) >= 1);
    assert_ends_quietly(&program);
    close(holder);
}

static void channels_reach_a_recording_that_began_without_them(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, "TICKLINE_WAIT_AT_EXIT=10m", subject, "live");
    await_output(program->process, "chatter is on");
    process *recorder = start(WORDS(ATTACH_WORDS(program->target, "--channels", "-chatter")));
    await_output(program->process, "chatter is off");
    assert_ends_quietly(program);
    assert_exit(finish(recorder), 0);
}

static void parameters_and_channels_are_set(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, subject, "live");
    process *recorder =
        start(WORDS(ATTACH_WORDS(program->target, "--channels", "-*,+quiet", "--set", "speed=-9",
                                 "--set", "shadows=false@50ms", "--set", "absent=1")));
    await_output(program->process, "speed is -9");
    await_output(program->process, "shadows is 0");
    AWAIT(count_of(STATS(), "whisper"));
    assert_contains(detach(recorder)->errors, "'absent' was not set");
    assert_int_equal(count_of(STATS(), "chat"), 0);

    recorder = attach(program); /* the list went with its recorder */
    await_output(program->process, "chatter is on");
    detach(recorder);
    assert_ends_quietly(program);
}

static void children_are_recorded_and_do_not_listen(void **state) {
    (void)state;
    unsigned port = 0;
    int holder = bind_port(&port);
    const char *listen = format("TICKLINE_LISTEN=127.0.0.1:%u", port);
    served *program = SERVE(listen, "TICKLINE_WAIT_AT_START=forever", subject, "served", listen);
    process *recorder = attach(program);
    tell(program, "fxXf");
    assert_int_equal(count_lines(assert_exit(finish(program->process), 0)->errors), 1);
    assert_exit(finish(recorder), 0);
    assert_clean();
    assert_int_equal(count_of(STATS(), "in the child"), 200);
    close(holder);

    program = SERVE(ANY_PORT, subject, "served");
    tell(program, "x");
    assert_ends_quietly(program);
}

static void children_get_only_a_share_of_the_descriptors(void **state) {
    (void)state;
    unsigned port = 0;
    int holder = bind_port(&port);
    const char *target = format("127.0.0.1:%u", port);
    process *server = start(WORDS(format("TICKLINE_LISTEN=%s", target), "sh", "-c",
                                  "ulimit -n 48; exec $0 --workers 8 --seconds 120", PREFORK));
    await_output(server, "is serving");
    assert_contains(assert_exit(RUN(ATTACH_WORDS(target, "--seconds", "0.3")), 0)->errors,
                    "warning");
    assert_int_equal(number(INFO(), "processes"), 1 + 48 / 8);
    assert_int_equal(kill(server->id, SIGTERM), 0);
    assert_exit(finish(server), 0);
    close(holder);
}

static void a_call_listens_too(void **state) {
    (void)state;
    unsigned port = 0;
    int holder = bind_port(&port);
    const char *target = format("127.0.0.1:%u", port);
    served program = {start(WORDS(subject, "served", target)), .target = target};
    tell(&program, "0l");
    assert_exit(RUN(ATTACH_WORDS(target)), 2);
    assert_exit(RUN("TICKLINE_TOKEN=by call", ATTACH_WORDS(target, "--seconds", "0.01")), 0);
    assert_ends_quietly(&program);
    close(holder);
}

static void a_program_may_close_every_descriptor(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("closing another thread's descriptors is a race by design");
    served *program = SERVE(ANY_PORT, subject, "served");
    process *recorder = attach(program);
    tell(program, "zdz");
    await_errors(recorder, "reconnected");
    detach(recorder);
    assert_int_equal(number(assert_clean(), "zones"), 2000);
    assert_ends_quietly(program);
}

static void a_stopped_recorder_costs_events_and_never_time(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, subject, "served");
    process *recorder = start(WORDS(ATTACH_WORDS(program->target, "--reconnect", "10m")));
    await_size(TRACE, 1);
    kill(recorder->id, SIGSTOP);
    /* A worker waits until the listener has found it, so after two, that has read all before. */
    tell(program, "Nffnff");
    kill(recorder->id, SIGCONT);
    assert_contains(detach(recorder)->errors, "events were lost");
    json_t *info = INFO();
    assert_true(is_complete());
    assert_true(number(info, "messages") > 0 && number(info, "lost_events") > 0);
    assert_int_equal(number(info, "messages") + number(info, "zones") + number(info, "lost_events"),
                     800 + 400);
    assert_ends_quietly(program);
}

static void the_programs_own_file_does_not_suffer_from_it(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, "TICKLINE_OUTPUT=own.tick", subject, "served");
    process *recorder = attach(program);
    kill(recorder->id, SIGSTOP);
    tell(program, "NN");
    kill(recorder->id, SIGKILL);
    finish(recorder);
    assert_ends_quietly(program);
    assert_int_equal(number(REPORT("info", "own.tick", "--json"), "messages"), 2 * 768);
}

static void a_full_disk_lets_the_program_go(void **state) {
    (void)state;
    served *program = SERVE(ANY_PORT, subject, "served");
    process *recorder = RUN(TICKLINE, "attach", program->target, "-o", "/dev/full");
    assert_contains(assert_exit(recorder, 2)->errors, "No space left");
    tell(program, "i");
    assert_ends_quietly(program);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(it_can_be_recorded_again_and_again),
        TEST(the_machine_and_its_use_come_along),
        TEST(the_recorder_ends_with_the_program),
        TEST(a_killed_program_leaves_a_file_that_opens),
        TEST(a_second_recorder_is_refused_until_the_first_is_killed),
        TEST(a_token_that_is_set_is_needed),
        TEST(bad_settings_get_one_line_each),
        TEST(bad_targets_are_explained),
        TEST(a_program_can_wait_for_its_recorder),
        TEST(events_from_before_the_constructors_are_there),
        TEST(a_short_program_can_be_collected_after_its_end),
        TEST(the_first_recorder_gets_what_was_kept_for_it),
        TEST(the_offset_of_another_clock_is_measured),
        TEST(parameters_and_channels_are_set),
        TEST(channels_reach_a_recording_that_began_without_them),
        TEST(children_are_recorded_and_do_not_listen),
        TEST(children_get_only_a_share_of_the_descriptors),
        TEST(a_call_listens_too),
        TEST(a_program_may_close_every_descriptor),
        TEST(a_stopped_recorder_costs_events_and_never_time),
        TEST(the_programs_own_file_does_not_suffer_from_it),
        TEST(a_full_disk_lets_the_program_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
