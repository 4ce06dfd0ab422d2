/* `tickline attach PID` and `tickline ps`. */
#include "support_servant.h"

#include <sys/stat.h>

static process *start_servant(void) {
    return await_servant(start(WORDS(subject, "servant")));
}

static const char *id_of(const process *child) {
    return format("%d", child->id);
}

/* Returns once it is recording that many processes. */
static process *await_recorder(long long processes, const char *const *words) {
    (void)unlink(TRACE);
    process *recorder = start(words);
    AWAIT(traced_so_far("processes") >= processes);
    return recorder;
}

#define ATTACH(processes, ...)                                                                     \
    await_recorder(processes, WORDS(TICKLINE, "attach", "-o", TRACE, __VA_ARGS__))

static process *end_by(process *recorder, int signal) {
    assert_int_equal(kill(recorder->id, signal), 0);
    return finish(recorder);
}

static void assert_says(process *servant, const char *letter, const char *line) {
    size_t before = strlen(await_servant(servant)->output);
    order(servant, letter);
    assert_contains(servant->output + before, line);
}

static void assert_idle(process *servant) {
    assert_says(servant, "r", "idle\n");
    assert_int_equal(descriptors_of(servant->id, "socket:"), 0);
#ifndef SANITIZED /* which may have a thread of its own */
    assert_int_equal(status_of(servant->id, "Threads"), 1);
#endif
}

static void assert_refused(const char *const *words, const char *why) {
    write_file("kept.tick", tl_text_of("an earlier trace"));
    process *child = assert_exit(finish(start(words)), 2);
    assert_contains(child->errors, why);
    assert_int_equal(count_lines(child->errors), 1);
    assert_string_equal(read_file("kept.tick").data, "an earlier trace");
}

#define REFUSED(why, ...)                                                                          \
    assert_refused(WORDS(TICKLINE, "attach", "-o", "kept.tick", __VA_ARGS__), why)

static void every_attach_has_what_was_declared_before(void **state) {
    (void)state;
    process *servant = start_servant();
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < TL_COUNT(endings); i++) {
        order(servant, "w");
        assert_idle(servant);
        process *recorder = ATTACH(1, id_of(servant));
        order(servant, "ww");
        assert_contains(assert_exit(end_by(recorder, endings[i]), 0)->errors,
                        "202 zones on 1 thread");
        json_t *info = assert_clean();
        assert_int_equal(number(info, "zones"), 202);
        assert_non_null(named(json_object_get(info, "thread_list"), "butler"));
        assert_non_null(named(REPORT("locks", TRACE, "--json"), "pantry"));
        assert_non_null(named(REPORT("parameters", TRACE, "--json"), "level"));
        assert_string_equal(string(named(REPORT("plots", TRACE, "--json"), "stock"), "format"),
                            "bytes");
    }
    assert_idle(servant);
    assert_exit(finish(servant), 0);
    assert_string_equal(RUN("ls", "-A")->output, TRACE "\n"); /* and no socket */
}

static void it_ends_on_time_or_with_the_program(void **state) {
    (void)state;
    process *servant = start_servant();
    process *recorder = RUN(TICKLINE, "attach", id_of(servant), "--seconds", "0.1", "--quiet");
    assert_string_equal(assert_exit(recorder, 0)->errors, "");
    json_t *info = REPORT("info", format("subject.%d.tick", servant->id), "--json");
    assert_true(json_is_true(json_object_get(info, "complete")));
    assert_true(number(info, "duration_ns") >= 100000000);

    recorder = ATTACH(1, id_of(servant));
    order(servant, "w");
    assert_int_equal(kill(servant->id, SIGKILL), 0);
    assert_exit(finish(recorder), 0); /* before anyone has waited for the program */
    assert_int_equal(number(assert_clean(), "zones"), 101);
    finish(servant);
}

static void a_shutdown_ends_it_for_good(void **state) {
    (void)state;
    process *servant = start_servant(), *recorder = ATTACH(1, id_of(servant));
    order(servant, "wsw");
    assert_exit(finish(recorder), 0);
    assert_int_equal(number(assert_clean(), "zones"), 101);
    REFUSED("has shut Tickline down", id_of(servant));
    assert_exit(finish(servant), 0);
}

static void a_stopped_recorder_costs_counted_drops_and_no_memory_afterwards(void **state) {
    (void)state;
    process *servant = start_servant();
    long idle_kib = arena_kib_of(servant->id);
    process *recorder = ATTACH(1, id_of(servant));
    int status;
    assert_int_equal(kill(recorder->id, SIGSTOP), 0);
    assert_int_equal(waitpid(recorder->id, &status, WUNTRACED), recorder->id);
    order(servant, "b");
    assert_true(arena_kib_of(servant->id) > 16 * 1024);
    assert_int_equal(kill(recorder->id, SIGCONT), 0);
    assert_contains(assert_exit(end_by(recorder, SIGINT), 0)->errors, "events were lost");
    assert_null(strstr(recorder->errors, "threads waited"));
    json_t *info = INFO();
    assert_true(losses(info, "pool_full") > 0);
    assert_int_equal(number(info, "zones") + number(info, "lost_events"), 3000000);
    assert_in_range(arena_kib_of(servant->id), 0, idle_kib + 256);
    assert_idle(servant);
    assert_exit(finish(servant), 0);
}

static void a_stopped_recorder_does_not_keep_a_program_from_forking(void **state) {
    (void)state;
    process *servant = start_servant(), *recorder = ATTACH(1, id_of(servant));
    assert_int_equal(kill(recorder->id, SIGSTOP), 0);
    order(servant, "ffffffffffffffff"); /* more than its socket holds, by default */
    assert_int_equal(kill(recorder->id, SIGCONT), 0);
    assert_exit(end_by(recorder, SIGINT), 0);
    json_t *info = assert_clean();
    assert_in_range(number(info, "processes"), 2, 17);
    assert_int_equal(number(info, "zones"), 10 * (number(info, "processes") - 1));
    assert_exit(finish(servant), 0);
}

static void with_block_threads_wait_for_the_recorder(void **state) {
    (void)state;
    process *servant = start_servant(), *recorder = ATTACH(1, id_of(servant), "--block");
    assert_int_equal(kill(recorder->id, SIGSTOP), 0);
    order(servant, "b"); /* which gives up waiting after a second */
    assert_int_equal(kill(recorder->id, SIGCONT), 0);
    assert_contains(assert_exit(end_by(recorder, SIGINT), 0)->errors, "threads waited");
    assert_exit(finish(servant), 0);
}

static void a_killed_recorder_can_be_followed_by_another(void **state) {
    (void)state;
    process *servant = start_servant();
    /* The program has noticed the second time, and not the first. */
    for (const char *const *meanwhile = WORDS("w", "b"); *meanwhile; meanwhile++) {
        assert_killed(end_by(ATTACH(1, id_of(servant), "--channels", "-gossip"), SIGKILL), SIGKILL);
        order(servant, *meanwhile);
        process *recorder = ATTACH(1, id_of(servant));
        order(servant, "w");
        assert_exit(end_by(recorder, SIGINT), 0);
        assert_int_equal(number(assert_clean(), "zones"), 101);
    }
    assert_idle(servant);
    assert_exit(finish(servant), 0);
}

static void channels_last_for_the_recording_and_parameters_for_good(void **state) {
    (void)state;
    process *servant = start_servant();
    process *recorder =
        ATTACH(1, id_of(servant), "--channels", "-gossip", "--set", "level=9", "--set", "absent=1");
    order(servant, "wp");
    await_output(servant, "level reached, in silence"); /* from a child that it has executed */
    assert_contains(assert_exit(end_by(recorder, SIGINT), 0)->errors, "'absent' was not set");
    assert_int_equal(count_of(STATS(), "unit"), 100);
    assert_int_equal(count_of(STATS(), "rumour"), 0);
    assert_says(servant, "l", "level 9\n");

    recorder = ATTACH(1, id_of(servant));
    order(servant, "w");
    assert_exit(end_by(recorder, SIGINT), 0);
    assert_int_equal(count_of(STATS(), "rumour"), 1);
    assert_exit(finish(servant), 0);
}

static void a_server_is_taken_with_its_workers_or_without(void **state) {
    (void)state;
    process *server = start(WORDS(PREFORK, "--seconds", "600", "--workers", "3"));
    await_output(server, "is serving");
    process *recorder = ATTACH(4, id_of(server));
    AWAIT(traced_so_far("zones") > 50);
    assert_contains(assert_exit(end_by(recorder, SIGINT), 0)->errors, " of 4 processes");
    assert_true(count_of(STATS(), "handle") > 0);
    assert_int_equal(number(assert_clean(), "processes"), 4);

    recorder = ATTACH(1, id_of(server), "--no-children");
    AWAIT(traced_so_far("zones") > 10);
    assert_exit(end_by(recorder, SIGINT), 0);
    assert_int_equal(number(assert_clean(), "processes"), 1);
    assert_exit(end_by(server, SIGTERM), 0);
}

static void new_children_and_execs_are_followed(void **state) {
    (void)state;
    process *servant = start_servant(), *recorder = ATTACH(1, id_of(servant));
    order(servant, "ffx");
    assert_int_equal(write(servant->input, "X", 1), 1);
    AWAIT(traced_so_far("processes") == 5 && traced_so_far("threads") >= 4);
    AWAIT(descriptors_of(recorder->id, "/memfd:tickline") == 2);
    assert_exit(end_by(recorder, SIGINT), 0);
    assert_exit(finish(servant), 0); /* it ends once it is idle */
    assert_int_equal(number(assert_clean(), "processes"), 5);
    assert_int_equal(count_of(STATS(), "unit"), 20);
}

static void without_children_an_exec_is_still_followed(void **state) {
    (void)state;
    process *servant = start_servant(), *recorder = ATTACH(1, id_of(servant), "--no-children");
    order(servant, "f");
    assert_int_equal(write(servant->input, "X", 1), 1);
    AWAIT(traced_so_far("zones") > 0);
    assert_contains(assert_exit(end_by(recorder, SIGINT), 0)->errors,
                    "recording to t.tick until Ctrl-C");
    assert_exit(finish(servant), 0);
    assert_int_equal(number(assert_clean(), "processes"), 2);
    assert_int_equal(count_of(STATS(), "unit"), 0);
}

static void a_descendant_that_has_a_recorder_is_left_to_it(void **state) {
    (void)state;
    process *server = start(WORDS(PREFORK, "--seconds", "600", "--workers", "2"));
    await_output(server, "is serving");
    json_t *rows = REPORT("ps", "--json");
    size_t i = 0;
    while (number(json_array_get(rows, i), "parent_pid") != server->id)
        i++;
    process *first = ATTACH(1, format("%lld", number(json_array_get(rows, i), "pid")));
    process *second = RUN(TICKLINE, "attach", "-o", "rest.tick", "--seconds", "0.2", id_of(server));
    assert_contains(assert_exit(second, 0)->errors,
                    "1 process could not be recorded: another recorder had it");
    assert_int_equal(number(REPORT("info", "rest.tick", "--json"), "processes"), 2);
    assert_exit(end_by(server, SIGTERM), 0);
    assert_exit(finish(first), 0);
    assert_clean();
}

static void a_process_in_a_container_is_found(void **state) {
    (void)state;
    skip_without_containers();
    process *outside = await_servant(start(WORDS("unshare", "-rpf", subject, "servant")));
    process *recorder = ATTACH(1, id_of(outside));
    order(outside, "wf");
    assert_exit(finish(outside), 0);
    assert_exit(finish(recorder), 0);
    assert_int_equal(number(assert_clean(), "zones"), 111);
}

static void a_launcher_stands_for_what_is_under_it(void **state) {
    (void)state;
    process *shell = await_servant(start(WORDS("sh", "-c", "\"$0\" servant; exit 5", subject)));
    REFUSED("is not instrumented", id_of(shell), "--no-children");
    process *recorder = ATTACH(1, id_of(shell));
    order(shell, "w");
    assert_exit(finish(shell), 5);
    assert_exit(finish(recorder), 0);
    assert_int_equal(number(assert_clean(), "zones"), 101);
}

static void a_program_whose_main_thread_has_ended_is_found(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("ThreadSanitizer does not let the main thread end");
    process *servant = await_servant(start(WORDS(subject, "servant-without-main")));
    AWAIT(RUN("grep", "-q", "State:.Z", format("/proc/%d/status", servant->id))->status == 0);
    process *recorder = ATTACH(1, id_of(servant));
    order(servant, "w");
    assert_exit(finish(servant), 0);
    assert_exit(finish(recorder), 0);
    assert_int_equal(number(assert_clean(), "zones"), 101);
}

static void a_second_recorder_is_refused(void **state) {
    (void)state;
    process *servant = start_servant(), *recorder = ATTACH(1, id_of(servant));
    REFUSED(format("already being recorded, by process %d", recorder->id), id_of(servant));
    order(servant, "w");
    assert_exit(end_by(recorder, SIGINT), 0);
    assert_int_equal(number(assert_clean(), "zones"), 101);
    assert_exit(finish(servant), 0);

    recorder = await_recorder(1, WORDS(TICKLINE, "run", "-o", TRACE, subject, "servant"));
    json_t *program = json_array_get(json_object_get(INFO(), "process_list"), 0);
    const char *why = format("already being recorded, by process %d", recorder->id);
    REFUSED(why, format("%lld", number(program, "pid")));
    REFUSED(why, id_of(recorder));
    order(recorder, "w");
    assert_exit(finish(recorder), 0);
    assert_int_equal(number(assert_clean(), "zones"), 101);
}

static const json_t *row_of(const json_t *rows, pid_t id) {
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (number(json_array_get(rows, i), "pid") == id)
            return json_array_get(rows, i);
    return NULL;
}

#define AS_NOBODY "setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"

static void another_user_is_refused(void **state) {
    (void)state;
    /* The build may lie where that user cannot go. */
    assert_exit(RUN("cp", TICKLINE, "."), 0);
    assert_int_equal(chmod(".", 0777), 0);
    if (geteuid() != 0 || RUN(AS_NOBODY, "./tickline", "--version")->status) {
        print_message("skipped: becoming another user takes root and setpriv\n");
        skip();
    }
    process *servant = start_servant();
    process *child =
        assert_exit(RUN(AS_NOBODY, "./tickline", "attach", "-o", TRACE, id_of(servant)), 2);
    assert_contains(child->errors, "belongs to another user");
    assert_int_equal(access(TRACE, F_OK), -1);
    assert_null(row_of(report(WORDS(AS_NOBODY, "./tickline", "ps", "--json")), servant->id));
    assert_idle(servant);
    assert_exit(finish(servant), 0);
}

static void bad_requests_are_refused(void **state) {
    (void)state;
    process *plain = start(WORDS("cat")), *servant = start_servant();
    REFUSED("is not instrumented", id_of(plain));
    assert_exit(RUN(TICKLINE, "attach", id_of(plain), "-o", TRACE), 2);
    assert_int_equal(access(TRACE, F_OK), -1);
    finish(plain);
    REFUSED("there is no process 2147483647", "2147483647");
    REFUSED("there is no process 0", "0");
    REFUSED("too large", "99999999999");
    REFUSED("takes one process id", "-q");
    for (const char *const *bad = WORDS("0", "-1", "1s", "1.2.3", "", "soon"); *bad; bad++)
        REFUSED("--seconds needs", id_of(servant), "--seconds", *bad);
    REFUSED("--channels needs", id_of(servant), "--channels", "a,,b");
    REFUSED("list of channels is over", id_of(servant), "--channels", format("%05000d", 0));
    REFUSED("--port goes with --view", id_of(servant), "--port", "1");
    REFUSED("cannot write missing/t.tick", id_of(servant), "-o", "missing/t.tick");
    REFUSED("cannot write /dev/full: No space left", id_of(servant), "-o", "/dev/full");
    assert_idle(servant);
    assert_exit(finish(servant), 0);
}

static const json_t *listed(const process *child, const char *state) {
    const json_t *row = row_of(REPORT("ps", "--json"), child->id);
    assert_non_null(row);
    assert_string_equal(string(row, "state"), state);
    return row;
}

static void ps_says_what_each_process_is_doing(void **state) {
    (void)state;
    process *servant = start_servant(), *plain = start(WORDS("cat"));
    const json_t *row = listed(servant, "idle");
    assert_int_equal(number(row, "parent_pid"), getpid());
    assert_string_equal(string(row, "program"), keep(realpath(subject, NULL)));
    assert_string_equal(string(row, "command"), format("%s servant", subject));
    assert_true(json_is_null(json_object_get(row, "recorder_pid")));

    process *recorder = ATTACH(1, id_of(servant));
    assert_int_equal(number(listed(servant, "recording"), "recorder_pid"), recorder->id);
    assert_contains(RUN(TICKLINE, "ps")->output, format("recorded by %d", recorder->id));
    assert_null(row_of(REPORT("ps", "--json"), recorder->id)); /* though it holds an arena */
    assert_null(row_of(REPORT("ps", "--json"), plain->id));
    end_by(recorder, SIGKILL);
    listed(servant, "idle");
    order(servant, "s");
    listed(servant, "shut_down");
    finish(servant);
    finish(plain);

    servant = await_servant(start(WORDS("TICKLINE_OUTPUT=own.tick", subject, "servant")));
    assert_true(json_is_true(json_object_get(listed(servant, "own_file"), "own_file")));
    finish(servant);
    servant = await_servant(start(WORDS("TICKLINE_RING=8M", subject, "servant")));
    assert_int_equal(number(listed(servant, "flight_recorder"), "ring_bytes"), 8 << 20);
    assert_contains(RUN(TICKLINE, "ps")->output, "flight recorder of 8");
    finish(servant);
}

static void ps_keeps_a_command_line_as_text(void **state) {
    (void)state;
    process *servant = await_servant(start(WORDS(subject, "servant", "\033[2J\n\xff,\"")));
    assert_contains(string(listed(servant, "idle"), "command"), " \033[2J\n\xef\xbf\xbd,\"");
    const char *text = assert_exit(RUN(TICKLINE, "ps"), 0)->output;
    assert_contains(text, "[2J");
    assert_null(strpbrk(text, "\033\xff"));
    assert_contains(assert_exit(RUN(TICKLINE, "ps", "--csv"), 0)->output,
                    "pid,parent_pid,state,recorder_pid,own_file,ring_bytes,port,program,command");
    assert_exit(RUN(TICKLINE, "ps", "--csv", "--json"), 2);
    assert_exit(RUN(TICKLINE, "ps", "--seconds", "1"), 2);
    assert_exit(RUN(TICKLINE, "ps", "all"), 2);
    finish(servant);
}

static void a_program_that_locks_its_memory_is_not_given_the_whole_pool(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("the sanitizers ignore mlockall");
    if (geteuid() != 0) {
        print_message("skipped: ulimit -l leaves other users no room for the mapping\n");
        skip();
    }
    process *child = start(WORDS(subject, "locks-memory"));
    await_output(child, "ready");
    process *recorder = start(WORDS(TICKLINE, "attach", format("%d", child->id), "-o", TRACE));
    await_output(child, "recorded");
    assert_in_range(arena_kib_of(child->id), 1, 1024);
    assert_exit(finish(child), 0);
    assert_exit(finish(recorder), 0);
    assert_int_equal(number(assert_clean(), "zones"), 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_program_that_locks_its_memory_is_not_given_the_whole_pool),
        TEST(every_attach_has_what_was_declared_before),
        TEST(it_ends_on_time_or_with_the_program),
        TEST(a_shutdown_ends_it_for_good),
        TEST(a_stopped_recorder_costs_counted_drops_and_no_memory_afterwards),
        TEST(a_stopped_recorder_does_not_keep_a_program_from_forking),
        TEST(with_block_threads_wait_for_the_recorder),
        TEST(a_killed_recorder_can_be_followed_by_another),
        TEST(channels_last_for_the_recording_and_parameters_for_good),
        TEST(a_server_is_taken_with_its_workers_or_without),
        TEST(new_children_and_execs_are_followed),
        TEST(without_children_an_exec_is_still_followed),
        TEST(a_descendant_that_has_a_recorder_is_left_to_it),
        TEST(a_process_in_a_container_is_found),
        TEST(a_launcher_stands_for_what_is_under_it),
        TEST(a_program_whose_main_thread_has_ended_is_found),
        TEST(a_second_recorder_is_refused),
        TEST(another_user_is_refused),
        TEST(bad_requests_are_refused),
        TEST(ps_says_what_each_process_is_doing),
        TEST(ps_keeps_a_command_line_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
