/* The flight recorder and its snapshots, and forked children that write their own files. */
#include "support_servant.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#define STEP_BYTES (52 * 16) /* of events, in the scenes' steps */

static size_t count_files(const char *pattern) {
    glob_t found;
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static json_t *info_of(const char *path) {
    json_t *info = REPORT("info", path, "--json");
    assert_true(json_is_true(json_object_get(info, "complete")));
    assert_int_equal(number(info, "lost_events"), 0);
    return info;
}

static json_t *first_process(const json_t *info) {
    return json_array_get(json_object_get(info, "process_list"), 0);
}

/* The steps that were kept have no hole. Returns the last one's number. */
static long long check_steps(const char *path, long long least, long long most) {
    json_t *plot = named(REPORT("plots", path, "--json"), "number");
    assert_non_null(plot);
    assert_in_range(number(plot, "count"), least, most);
    assert_int_equal(number(plot, "max") - number(plot, "min") + 1, number(plot, "count"));
    assert_int_equal(json_object_size(json_object_get(info_of(path), "problems")), 0);
    return number(plot, "max");
}

static void the_ring_keeps_the_newest_events_and_what_was_declared(void **state) {
    (void)state;
    for (const char *const *timer = WORDS("TICKLINE_TIMER=auto", "TICKLINE_TIMER=monotonic");
         *timer; timer++) {
        assert_string_equal(
            assert_exit(RUN(*timer, "TICKLINE_RING=1M", subject, "overflows", "10000"), 0)->errors,
            "");
        assert_int_equal(check_steps(TRACE, (1 << 19) / STEP_BYTES, (1 << 20) / STEP_BYTES), 9999);
        assert_non_null(named(json_object_get(INFO(), "thread_list"), "busy"));
        assert_non_null(named(REPORT("locks", TRACE, "--json"), "old lock"));
        assert_string_equal(string(named(REPORT("plots", TRACE, "--json"), "number"), "format"),
                            "bytes");
        assert_int_equal(number(named(REPORT("parameters", TRACE, "--json"), "quality"), "value"),
                         7);
        assert_string_equal(string(first_process(INFO()), "snapshot"), "the program asked for it");
    }
}

static void a_ring_that_never_filled_has_everything(void **state) {
    (void)state;
    assert_exit(RUN("TICKLINE_RING=64M", subject, "overflows", "1000"), 0);
    assert_int_equal(check_steps(TRACE, 1000, 1000), 999);
    assert_int_equal(number(INFO(), "zones"), 51000 + 2000 + 4);
    assert_string_equal(RUN(TICKLINE, "locks", TRACE)->errors, "");
}

static void a_busy_thread_leaves_quiet_ones_their_past(void **state) {
    (void)state;
    assert_exit(RUN("TICKLINE_RING=2M", subject, "overflows", "20000", "300"), 0);
    json_t *rows = STATS();
    assert_int_equal(count_of(rows, "quiet work"), 1000);
    assert_int_equal(count_of(rows, "gone work"), 1000);
    /* Threads that come and go do not crowd out the busy one in their turn. */
    assert_in_range(count_of(rows, "brief"), 1, 64);
    check_steps(TRACE, (1 << 20) / STEP_BYTES, (2 << 20) / STEP_BYTES);
}

static bool has_flag(const json_t *event, const char *flag) {
    return json_is_true(json_object_get(json_object_get(event, "args"), flag));
}

static void zones_that_began_before_the_window_are_shown_as_such(void **state) {
    (void)state;
    assert_exit(RUN("TICKLINE_RING=256K", subject, "overflows", "2000"), 0);
    json_t *events = EXPORTED(), *rows = STATS();
    for (const char *const *name = WORDS("outer", "(unknown)", "first half"); *name; name++) {
        assert_true(has_flag(named(events, *name), "began_before"));
        assert_int_equal(count_of(rows, *name), 0);
    }
    assert_true(has_flag(named(events, "open"), "end_lost"));
    /* What is inside them has its true depth. */
    assert_int_equal(
        number(json_array_get(REPORT("find", TRACE, "--json", "--name", "step"), 0), "depth"), 3);
    assert_int_equal(
        number(json_array_get(REPORT("find", TRACE, "--json", "--name", "second half"), 0),
               "depth"),
        2);
}

static void snapshots_of_a_thread_that_runs_flat_out_are_whole(void **state) {
    (void)state;
    process *child = start(WORDS("TICKLINE_RING=2M", subject, "flies", "5000"));
    await_output(child, "ready");
    long long last = 0, least = (1 << 20) / STEP_BYTES, most = (4 << 20) / STEP_BYTES;
    for (int round = 0; round < 4; round++) {
        assert_exit(RUN(TICKLINE, "snapshot", format("%d", child->id), "-o", "outside.tick"), 0);
        long long newest = check_steps("outside.tick", 1, most);
        assert_true(newest >= last);
        last = newest;
    }
    /* A process that is stopped gives one too, and the ring is then full for certain. */
    assert_int_equal(kill(child->id, SIGSTOP), 0);
    assert_int_equal(waitpid(child->id, NULL, WUNTRACED), child->id);
    for (int round = 0; round < 2; round++)
        assert_exit(RUN(TICKLINE, "snapshot", format("%d", child->id), "-q"), 0);
    assert_true(check_steps(format("snapshot.%d-2.tick", child->id), least, most) >= last);
    assert_in_range(arena_kib_of(child->id), 2048, 4096);
    assert_int_equal(kill(child->id, SIGCONT), 0);
    assert_int_equal(write(child->input, "s", 1), 1);
    await_output(child, "saved");
    assert_true(check_steps(TRACE, 1, most) >= last);
    assert_exit(finish(child), 0);
}

/* Holds up the scene's snapshot, once it has begun, until the scene has gone on. */
static void hold_up_snapshot(const char *ring, const char *scene, const char *steps) {
    assert_int_equal(mkfifo("pipe", 0600), 0);
    int pipe = open("pipe", O_RDONLY | O_NONBLOCK);
    assert_true(fcntl(pipe, F_SETPIPE_SZ, 4096) > 0);
    process *child = start(WORDS(ring, subject, scene, steps));
    tl_buffer bytes = tl_buffer_make(&tl_heap);
    char piece[4096];
    while (read(pipe, piece, 1) != 1)
        sleep_ms(1);
    tl_buffer_add(&bytes, piece, 1);
    assert_int_equal(write(child->input, "g", 1), 1);
    await_output(child, "went on");
    assert_int_equal(fcntl(pipe, F_SETFL, 0), 0);
    for (ssize_t got; (got = read(pipe, piece, sizeof piece)) > 0;)
        tl_buffer_add(&bytes, piece, (size_t)got);
    close(pipe);
    write_file(TRACE, tl_buffer_text(&bytes));
    tl_buffer_free(&bytes);
    assert_exit(finish(child), 0);
}

static void a_thread_that_ends_after_the_snapshot_has_made_no_mistake(void **state) {
    (void)state;
    hold_up_snapshot("TICKLINE_RING=64M", "outlives-snapshot", "30000");
    assert_int_equal(check_steps(TRACE, 30000, 30000), 29999);
}

static void other_threads_go_on_while_a_snapshot_is_written(void **state) {
    (void)state;
    hold_up_snapshot("TICKLINE_RING=1M", "outruns-snapshot", "5000");
    assert_int_equal(check_steps(TRACE, (1 << 19) / STEP_BYTES, (1 << 20) / STEP_BYTES), 4999);
    assert_int_equal(check_steps("after.tick", (1 << 19) / STEP_BYTES, (1 << 20) / STEP_BYTES),
                     9999);
}

static void a_killed_snapshot_gives_its_memory_back(void **state) {
    (void)state;
    assert_int_equal(mkfifo("pipe", 0600), 0);
    int pipe = open("pipe", O_RDONLY | O_NONBLOCK);
    assert_true(fcntl(pipe, F_SETPIPE_SZ, 4096) > 0);
    process *child = start(WORDS("TICKLINE_RING=8M", subject, "flies", "12000"));
    await_output(child, "ready");
    process *taker = start(WORDS(TICKLINE, "snapshot", format("%d", child->id), "-o", "pipe"));
    for (int i = 0; arena_kib_of(child->id) < 14 << 10; i++, sleep_ms(5))
        assert_true(i < 12000);
    assert_int_equal(kill(taker->id, SIGKILL), 0);
    for (int i = 0; arena_kib_of(child->id) > 10 << 10; i++, sleep_ms(5))
        assert_true(i < 12000);
    close(pipe);
    assert_killed(finish(taker), SIGKILL);
    assert_exit(finish(child), 0);
}

static void a_call_starts_and_stops_the_ring(void **state) {
    (void)state;
#ifdef SANITIZED
    long long steps = 2000;
#else
    long long steps = 80000; /* past the pool that the recorder maps at first */
#endif
    process *child = start_recorded(WORDS(subject, "starts-ring", format("%lld", steps)));
    await_output(child, "stopped");
    if (mode == IDLE)
        assert_in_range(arena_kib_of(child->id), 1, 256);
    assert_exit(finish(child), 0);
    check_steps("whole.tick", steps, steps);
    assert_int_equal(number(info_of("whole.tick"), "zones"), 51 * steps);
    assert_int_equal(count_files("none.tick"), 0);
    assert_int_equal(count_files("own.*.tick"), 2);
    if (mode == IDLE)
        assert_int_equal(number(info_of(format("own.%d-2.tick", child->id)), "zones"), 3);
    else
        assert_int_equal(number(assert_clean(), "zones"), 51 * steps + 10);
}

static void a_crash_leaves_a_snapshot(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("the sanitizers report the faults themselves");
    static const struct {
        const char *how;
        int signal;
    } cases[] = {{"fault", SIGSEGV},
                 {"overflow", SIGSEGV},
                 {"thread-overflow", SIGSEGV},
                 {"abort", SIGABRT}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        process *child = assert_killed(
            RUN("TICKLINE_RING=1M", subject, "crash", cases[i].how, "1000"), cases[i].signal);
        char *path = format("subject.snapshot.%d.crash.tick", child->id);
        assert_contains(child->errors, path);
        json_t *info = info_of(path);
        assert_in_range(number(info, "zones"), 1000, 1001);
        assert_true(problems(info, "unfinished_zone") > 0);
        assert_string_equal(string(first_process(info), "snapshot"), "the program crashed");
    }
    assert_exit(RUN("TICKLINE_RING=1M", subject, "flies"), 0);
    assert_int_equal(count_files("*.tick"), 4);
}

static void the_program_s_own_handler_runs_after_the_snapshot(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("the sanitizers report the faults themselves");
    process *child = assert_exit(
        RUN("TICKLINE_RING=1M", "TICKLINE_SNAPSHOT_PATH=s.%p", subject, "handled-crash", "exit"),
        42);
    assert_string_equal(child->output, "handler\n");
    assert_true(number(info_of(format("s.%d.crash", child->id)), "zones") > 0);
    child = assert_killed(
        RUN("TICKLINE_RING=1M", "TICKLINE_SNAPSHOT_PATH=s.%p", subject, "handled-crash", "chain"),
        SIGSEGV);
    assert_int_equal(count_files(format("s.%d*", child->id)), 1);
    assert_string_equal(string(first_process(info_of(format("s.%d.crash", child->id))), "snapshot"),
                        "the program crashed");
}

static void check_hitches(const process *child, size_t files, const char *reason) {
    assert_int_equal(count_files("slow.*"), files);
    assert_int_equal(count_lines(child->errors), files);
    for (size_t i = 1; i <= files; i++) {
        char *path = format(i > 1 ? "slow.%d-%zu.tick" : "slow.%d.tick", child->id, i);
        assert_contains(string(first_process(info_of(path)), "snapshot"), reason);
        assert_int_equal(count_of(REPORT("stats", path, "--json"), "hitch"), i);
    }
}

static void a_slow_frame_leaves_a_snapshot_with_a_tail(void **state) {
    (void)state;
    process *child = RUN("TICKLINE_RING=1M", "TICKLINE_SNAPSHOT_ON=zone:absent=1us, frame=400ms",
                         "TICKLINE_SNAPSHOT_PATH=slow.tick", "TICKLINE_SNAPSHOT_TAIL=200ms",
                         subject, "hitches", "", "2");
    /* The second is saved although the program exits at once. */
    check_hitches(assert_exit(child, 0), 2, "a frame took");
    assert_true(count_of(REPORT("stats", format("slow.%d.tick", child->id), "--json"), "quick") >
                2);
}

static void slow_zones_leave_no_more_snapshots_than_allowed(void **state) {
    (void)state;
    check_hitches(assert_exit(RUN(subject, "hitches", "calls", "3"), 0), 2, "the zone hitch took");
}

static void taking_a_threshold_away_keeps_the_snapshot_that_is_due(void **state) {
    (void)state;
    process *child = assert_exit(RUN("TICKLINE_RING=1M", subject, "withdraws"), 0);
    check_hitches(child, 1, "the zone hitch took");
    assert_int_equal(
        count_of(REPORT("stats", format("slow.%d.tick", child->id), "--json"), "quick"), 1);
}

static void a_signal_handler_may_take_a_snapshot(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("the sanitizers need more stack, and hold signals back themselves");
    assert_exit(RUN("TICKLINE_RING=1M", subject, "saves-in-handlers"), 0);
    check_steps(TRACE, 1, (1 << 20) / STEP_BYTES);
}

static void a_bad_setting_gets_one_line(void **state) {
    (void)state;
    for (const char *const *setting =
             WORDS("TICKLINE_RING=lots", "TICKLINE_RING=1K", "TICKLINE_RING=5G",
                   "TICKLINE_RING=64MM", "TICKLINE_RING=17179869185G", "TICKLINE_SNAPSHOT_ON=frame",
                   "TICKLINE_SNAPSHOT_ON=load=1s", "TICKLINE_SNAPSHOT_ON=zone=1s",
                   "TICKLINE_SNAPSHOT_ON=frame=5", "TICKLINE_SNAPSHOT_ON=frame=1s,",
                   "TICKLINE_SNAPSHOT_TAIL=soon", "TICKLINE_SNAPSHOT_LIMIT=-1");
         *setting; setting++) {
        process *child = assert_exit(RUN(*setting, subject, "flies"), 0);
        assert_int_equal(count_lines(child->errors), 1);
        assert_contains(child->errors,
                        format("%.*s must be", (int)strcspn(*setting, "="), *setting));
    }
}

static void a_snapshot_that_cannot_be_had_says_why(void **state) {
    (void)state;
    write_file(TRACE, tl_text_of("precious"));
    process *child = start(WORDS(subject, "flies"));
    await_output(child, "ready");
    const char *const cases[][2] = {{format("%d", child->id), "has no flight recorder"},
                                    {"2147483647", "there is no process"},
                                    {"game", "one process id"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_contains(assert_exit(RUN(TICKLINE, "snapshot", cases[i][0], "-o", TRACE), 2)->errors,
                        cases[i][1]);
    assert_string_equal(read_file(TRACE).data, "precious");
    assert_exit(finish(child), 0);
}

static void a_server_s_processes_share_one_snapshot(void **state) {
    (void)state;
    process *server =
        start(WORDS("TICKLINE_RING=1M", PREFORK, "--seconds", "120", "--workers", "3"));
    await_output(server, "is serving");
    char *id = format("%d", server->id);
    for (int i = 0; !i || count_of(STATS(), "handle") < 20; i++, sleep_ms(50)) {
        assert_true(i < 600);
        assert_exit(RUN(TICKLINE, "snapshot", id, "-o", TRACE), 0);
    }
    assert_true(number(assert_clean(), "processes") >= 4);
    assert_true(json_array_size(REPORT("flows", TRACE, "--json")) > 0);
    assert_exit(RUN(TICKLINE, "snapshot", id, "-o", TRACE, "--no-children"), 0);
    assert_int_equal(number(assert_clean(), "processes"), 1);
    assert_int_equal(kill(server->id, SIGTERM), 0);
    assert_exit(finish(server), 0);
}

static void a_forked_child_has_a_ring_of_its_own(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("the sanitizers report the abort themselves");
    process *parent = assert_exit(
        RUN("TICKLINE_RING=1M", "TICKLINE_SNAPSHOT_PATH=s.tick", subject, "has-heirs", "1"), 0);
    assert_int_equal(
        number(info_of(format("s.%ld.crash.tick", strtol(parent->output, NULL, 10))), "zones"), 5);
}

static void forked_children_write_files_of_their_own(void **state) {
    (void)state;
    static const char to_own_file[] = "TICKLINE_OUTPUT=" TRACE;
    SKIP_IF_SANITIZED("a sanitized child of a program with threads cannot start one");
    /* Under the limit, the arena is private memory. */
    for (const char *const *limit = WORDS("unlimited", "1000"); *limit; limit++) {
        process *parent =
            assert_exit(RUN(to_own_file, "sh", "-c",
                            "rm -f *.tick; ulimit -f $0; exec $1 has-heirs", *limit, subject),
                        0);
        assert_string_equal(parent->errors, "");
        assert_int_equal(number(assert_clean(), "zones"), 11);
        glob_t found;
        assert_int_equal(glob("t.*.tick", 0, NULL, &found), 0);
        assert_int_equal(found.gl_pathc, 3); /* and none for the child that had no event */
        unsigned sizes = 0;
        for (size_t i = 0; i < found.gl_pathc; i++) {
            json_t *info = info_of(found.gl_pathv[i]);
            assert_int_equal(json_object_size(json_object_get(info, "problems")), 0);
            sizes |= 1U << number(info, "zones");
        }
        globfree(&found);
        assert_int_equal(sizes, 1 << 1 | 1 << 2 | 1 << 5);
        char *last = format("t.%ld.tick", strtol(parent->output, NULL, 10));
        assert_non_null(named(REPORT("locks", last, "--json"), "inherited lock"));
        assert_int_equal(number(first_process(info_of(last)), "parent_pid"), parent->id);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_ring_keeps_the_newest_events_and_what_was_declared),
        TEST(a_ring_that_never_filled_has_everything),
        TEST(a_busy_thread_leaves_quiet_ones_their_past),
        TEST(zones_that_began_before_the_window_are_shown_as_such),
        TEST(snapshots_of_a_thread_that_runs_flat_out_are_whole),
        TEST(other_threads_go_on_while_a_snapshot_is_written),
        TEST(a_thread_that_ends_after_the_snapshot_has_made_no_mistake),
        TEST(a_killed_snapshot_gives_its_memory_back),
        TEST(a_call_starts_and_stops_the_ring),
        TEST_UNDER_RUN(a_call_starts_and_stops_the_ring),
        TEST(a_crash_leaves_a_snapshot),
        TEST(the_program_s_own_handler_runs_after_the_snapshot),
        TEST(a_slow_frame_leaves_a_snapshot_with_a_tail),
        TEST(slow_zones_leave_no_more_snapshots_than_allowed),
        TEST(taking_a_threshold_away_keeps_the_snapshot_that_is_due),
        TEST(a_signal_handler_may_take_a_snapshot),
        TEST(a_bad_setting_gets_one_line),
        TEST(a_snapshot_that_cannot_be_had_says_why),
        TEST(a_server_s_processes_share_one_snapshot),
        TEST(a_forked_child_has_a_ring_of_its_own),
        TEST(forked_children_write_files_of_their_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
