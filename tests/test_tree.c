/* `tickline run` records every instrumented process under the one that it starts. */
#include "support_servant.h"

#ifdef SANITIZED
enum { BURST = 20, JOBS = 40, ROUNDS = 1 };
#else
enum { BURST = 200, JOBS = 600, ROUNDS = 6 };
#endif

static void assert_totals(long long processes, long long zones) {
    json_t *info = assert_clean();
    assert_int_equal(number(info, "processes"), processes);
    assert_int_equal(number(info, "zones"), zones);
}

static json_t *process_list(void) {
    return json_object_get(INFO(), "process_list");
}

static void a_prefork_server_is_one_trace(void **state) {
    (void)state;
    process *child = assert_exit(
        RUN(TICKLINE, "run", "-o", TRACE, PREFORK, "--seconds", "0.3", "--workers", "3"), 0);
    long answered = strtol(strstr(child->output, "answered ") + strlen("answered "), NULL, 10);
    assert_true(answered > 0);
    assert_contains(child->errors, " of 4 processes in ");
    assert_null(strstr(child->errors, "warning"));
    assert_int_equal(number(assert_clean(), "processes"), 4);
    assert_int_equal(count_of(STATS(), "accept"), answered);
    assert_int_equal(count_of(STATS(), "handle"), answered);
}

static void many_short_processes_are_all_there(void **state) {
    (void)state;
    const char *script = format("yes 3 | head -n %d | xargs -P 8 -n 1 \"$0\" units", JOBS);
    assert_string_equal(assert_exit(RECORD("sh", "-c", script, subject), 0)->errors, "");
    assert_totals(JOBS, 3LL * JOBS);
}

static void a_burst_of_forks_is_all_there(void **state) {
    (void)state;
    /* The recorder needs more descriptors than that, and the program must not get them. */
    const char *script =
        format("ulimit -S -n 100; exec \"$0\" run -q -o t.tick sh -c 'ulimit -n; exec \"$0\" "
               "fork-burst %d 50' \"$1\"",
               BURST);
    process *child = assert_exit(RUN("sh", "-c", script, TICKLINE, subject), 0);
    assert_string_equal(child->output, "100\n");
    assert_string_equal(child->errors, "");
    assert_totals(BURST + 1, 50LL * BURST);
}

static void processes_beyond_the_descriptors_are_counted(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("the sanitizers need descriptors of their own");
    const char *script = "ulimit -n 40; exec \"$0\" run -q -o t.tick \"$1\" fork-burst 60 1";
    process *child = assert_exit(RUN("sh", "-c", script, TICKLINE, subject), 0);
    assert_contains(child->errors, "processes could not be recorded: Too many open files");
    long left_out = strtol(strstr(child->errors, "warning: ") + strlen("warning: "), NULL, 10);
    assert_totals(61 - left_out, 60 - left_out);
}

static void forks_that_gave_up_on_a_stopped_recorder_are_found_later(void **state) {
    (void)state;
    process *child = await_servant(start_recorded(WORDS(subject, "servant")));
    AWAIT(traced_so_far("processes") == 1);
    assert_int_equal(kill(child->id, SIGSTOP), 0);
    order(child, "c");
    if (!strstr(child->output, "some are idle")) {
        print_message("skipped: net.unix.max_dgram_qlen is too high for the socket to fill\n");
        skip();
    }
    assert_int_equal(kill(child->id, SIGCONT), 0);
    AWAIT(traced_so_far("processes") == 21);
    assert_contains(assert_exit(finish(child), 0)->errors, "some may have joined late");
}

static void memory_and_descriptors_stay_flat(void **state) {
    (void)state;
    process *child = start_recorded(WORDS(subject, "servant"));
    order(child, "F");
    AWAIT(descriptors_of(child->id, "/memfd:tickline") == 1);
    int descriptors = descriptors_of(child->id, "");
    long kib = status_of(child->id, "RssAnon");
    for (int i = 0; i < ROUNDS; i++)
        order(child, "F");
    AWAIT(descriptors_of(child->id, "") <= descriptors);
#ifndef SANITIZED /* a page for each process would be 2.4 MiB */
    assert_in_range(status_of(child->id, "RssAnon"), 0, kib + 1536);
#endif
    (void)kib;
    assert_exit(finish(child), 0);
    assert_totals(1 + 100 * (ROUNDS + 1), 1000LL * (ROUNDS + 1));
}

static void a_fork_on_its_way_to_an_exec_leaves_no_process(void **state) {
    (void)state;
    assert_exit(RECORD(subject, "fork-and-exec", "true"), 0);
    assert_totals(1, 1);
    assert_exit(RECORD(subject, "fork-and-exec", subject, "units", "2"), 0);
    assert_totals(6, 11);
}

static void each_program_of_an_exec_chain_is_a_process(void **state) {
    (void)state;
    assert_string_equal(assert_exit(RECORD(subject, "exec-chain", "5"), 0)->errors, "");
    assert_totals(5, 15);
    json_t *list = process_list();
    for (size_t i = 1; i < 5; i++)
        assert_int_equal(number(json_array_get(list, i), "pid"),
                         number(json_array_get(list, 0), "pid"));
}

static void an_exec_frees_the_arena_before_it(void **state) {
    (void)state;
    process *child = await_servant(start_recorded(WORDS(subject, "servant")));
    assert_int_equal(write(child->input, "X", 1), 1);
    AWAIT(traced_so_far("processes") == 2);
    assert_int_equal(descriptors_of(child->id, "/memfd:tickline"), 1);
    assert_int_equal(kill(child->id, SIGTERM), 0);
    assert_killed(finish(child), SIGTERM);
}

static void a_killed_child_keeps_every_finished_zone(void **state) {
    (void)state;
    process *child = start_recorded(WORDS(subject, "lose-a-child", "100000"));
    await_output(child, "reaped");
    AWAIT(traced_so_far("zones") == 100000 && descriptors_of(child->id, "/memfd:tickline") == 1);
    assert_exit(finish(child), 0);
    json_t *info = INFO();
    assert_int_equal(number(info, "zones"), 100001);
    assert_int_equal(number(info, "lost_events"), 0);
    assert_int_equal(problems(info, "unfinished_zone"), 1);
    assert_int_equal(json_object_size(json_object_get(info, "problems")), 1);
}

static void a_daemon_is_let_go_and_counted(void **state) {
    (void)state;
    process *child = start_recorded(WORDS(subject, "daemonize"));
    siginfo_t ending;
    assert_int_equal(waitid(P_PID, (id_t)child->id, &ending, WEXITED | WNOWAIT), 0);
    assert_int_equal(write(child->input, "x", 1), 1);
    await_output(child, "daemon was idle");
    assert_contains(assert_exit(finish(child), 0)->errors, "1 recorded process is still running");
    assert_totals(2, 6);
}

static void a_daemon_can_be_waited_for(void **state) {
    (void)state;
    for (int interrupts = 0; interrupts < 2; interrupts++) {
        (void)unlink(TRACE);
        process *child = start(WORDS(TICKLINE, "run", "-q", "--wait-all", "-o", TRACE, "sh", "-c",
                                     "\"$0\" daemonize; echo launcher $$; exit 3", subject));
        await_output(child, "launcher ");
        long launcher = strtol(strstr(child->output, "launcher ") + strlen("launcher "), NULL, 10);
        AWAIT(kill((pid_t)launcher, 0) != 0);
        assert_int_equal(write(child->input, "x", 1), 1);
        await_output(child, "daemon was recorded");
        int input = interrupts ? dup(child->input) : -1; /* which keeps the daemon going */
        if (interrupts)
            assert_int_equal(kill(child->id, SIGINT), 0);
        assert_string_equal(assert_exit(finish(child), 3)->errors, "");
        if (interrupts)
            close(input);
        assert_totals(2, 13);
    }
}

static void processes_in_a_container_are_told_apart(void **state) {
    (void)state;
    skip_without_containers();
    /* Both call themselves 1, and are alive at once. */
    const char *script = "exec 3<&0; for i in 1 2; do unshare -rpf \"$0\" servant <&3 & done; wait";
    process *child = start_recorded(WORDS("sh", "-c", script, subject));
    await_output(child, "done 0\ndone 0\n");
    AWAIT(traced_so_far("processes") == 2);
    assert_int_equal(descriptors_of(child->id, "/memfd:tickline"), 2);
    assert_string_equal(assert_exit(finish(child), 0)->errors, "");
    json_t *list = process_list();
    assert_int_not_equal(number(json_array_get(list, 0), "pid"),
                         number(json_array_get(list, 1), "pid"));
}

static void settings_reach_every_process(void **state) {
    (void)state;
    process *child =
        RUN(TICKLINE, "run", "-q", "-o", TRACE, "--set", "level=9", "--channels", "-gossip", "sh",
            "-c", "\"$0\" await-levels 9 && \"$0\" await-level 9", subject);
    const char *line = "level reached, in silence\n";
    assert_string_equal(assert_exit(child, 0)->output, format("%s%s%s%s", line, line, line, line));
    assert_string_equal(child->errors, "");
}

static void one_process_shuts_down_and_the_rest_go_on(void **state) {
    (void)state;
    const char *script = "echo wsw | \"$0\" servant; \"$0\" units 5";
    assert_string_equal(assert_exit(RECORD("sh", "-c", script, subject), 0)->errors, "");
    assert_totals(2, 106);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_prefork_server_is_one_trace),
        TEST_UNDER_RUN(many_short_processes_are_all_there),
        TEST(a_burst_of_forks_is_all_there),
        TEST(processes_beyond_the_descriptors_are_counted),
        TEST_UNDER_RUN(forks_that_gave_up_on_a_stopped_recorder_are_found_later),
        TEST_UNDER_RUN(memory_and_descriptors_stay_flat),
        TEST_UNDER_RUN(a_fork_on_its_way_to_an_exec_leaves_no_process),
        TEST_UNDER_RUN(each_program_of_an_exec_chain_is_a_process),
        TEST_UNDER_RUN(an_exec_frees_the_arena_before_it),
        TEST_UNDER_RUN(a_killed_child_keeps_every_finished_zone),
        TEST_UNDER_RUN(a_daemon_is_let_go_and_counted),
        TEST(a_daemon_can_be_waited_for),
        TEST_UNDER_RUN(processes_in_a_container_are_told_apart),
        TEST(settings_reach_every_process),
        TEST_UNDER_RUN(one_process_shuts_down_and_the_rest_go_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
