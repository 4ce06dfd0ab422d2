/* tickline tracy capture against Tracy's real client, if TICKLINE_TRACY_CLIENT names where one is
 * installed. That client listens on every interface and broadcasts, so all of this runs in a
 * network namespace of its own, where its port is free too. */
#include "support_sql.h"
#include "support_tracy_client.h"

#define CAPTURE(...)                                                                               \
    RUN(TICKLINE, "tracy", "capture", "127.0.0.1:8086", "-o", TRACE, "--retry", "60s", __VA_ARGS__)

/* It holds its exit until it has been recorded. */
static process *start_program(const char *ending) {
    const char *prefix = getenv("TICKLINE_TRACY_CLIENT");
    if (!prefix || !*prefix) {
        print_message("skipped: TICKLINE_TRACY_CLIENT is not set\n");
        skip();
    }
    need_isolation();
    assert_exit(RUN(COMPILER, "-g", "-DTRACY_ENABLE", format("-I%s/include/tracy", prefix), SOURCE,
                    format("-L%s/lib", prefix), format("-Wl,-rpath,%s/lib", prefix),
                    "-lTracyClient", "-pthread", "-o", "program"),
                0);
    return start(WORDS("TRACY_NO_EXIT=1", "TRACY_NO_INVARIANT_CHECK=1", "TRACY_PORT=8086",
                       "DEBUGINFOD_URLS=", "./program", ending));
}

static void check_work(void) {
    assert_rows("SELECT name, count FROM stats WHERE name <> 'idle' ORDER BY name",
                "borrow,10000 frame,10 made,10 turn,10000 ");
    assert_rows("SELECT DISTINCT t.name FROM zones z JOIN threads t ON t.id = thread_id ORDER BY 1",
                "Main thread first second ");
    assert_rows("SELECT DISTINCT text, color, value FROM zones JOIN arguments ON id = zone_id",
                "a text,#112233,42 ");
    assert_rows("SELECT DISTINCT file, line, function, parent FROM zones WHERE name = 'made'",
                "a.lua,3,update,frame ");
    assert_rows("SELECT pool, zone, count(free_ns), sum(size) FROM allocations GROUP BY 1, 2",
                "scratch,borrow,10000,480000 ");
    assert_rows("SELECT lock, zone, count(*) FROM lock_holds GROUP BY 1, 2", "queue,turn,10000 ");
    assert_rows("SELECT name, zone, count(*), sum(duration_ns) FROM gpu_zones",
                "draw,frame,10,10000 ");
    assert_rows("SELECT count(*), sum(value) FROM plots WHERE name = 'count'", "10,45 ");
    assert_rows("SELECT count(*) FROM frames", "10 ");
    assert_rows("SELECT text, color FROM messages WHERE severity = 'info'",
                "a literal,NULL in colour,#ff8000 ");
    assert_rows("SELECT value FROM facts WHERE key = 'app_info'", "build 7 ");
    assert_rows("SELECT count(*) FROM zones z JOIN stacks s ON s.id = stack_id "
                "WHERE s.function = 'do_frame' AND s.file LIKE '%tracy_captured.c'",
                "10 ");
}

/* The first protocol that is offered is the wrong one, and the program has returned from main. */
static void a_program_that_has_finished_is_recorded_whole(void **state) {
    (void)state;
    process *program = start_program("early");
    await_output(program, "done");
    assert_exit(CAPTURE("-q"), 0);
    assert_exit(finish(program), 0);
    assert_clean();
    check_work();
    /* Only here: a crash stops the client's thread for images wherever it has got to. */
    assert_rows("SELECT count(*) FROM frames JOIN frame_images USING (frame)", "10 ");
    assert_contains(RUN(TICKLINE, "source", TRACE, "--file", "tracy_captured.c")->output,
                    "static void take_turn(void)");
}

static void a_crash_is_recorded(void **state) {
    (void)state;
    process *program = start_program("crash");
    assert_contains(assert_exit(CAPTURE("-q"), 0)->errors, "SIGSEGV at address 0x10");
    assert_true(WIFSIGNALED(finish(program)->status));
    check_work();
    assert_rows(
        "SELECT zone FROM crashes JOIN stacks s ON s.id = stack_id WHERE function = 'crash'",
        "doomed ");
}

static void a_program_outlives_its_recording(void **state) {
    (void)state;
    process *program = start_program("stay");
    process *capture =
        start(WORDS(TICKLINE, "tracy", "capture", "127.0.0.1:8086", "-o", TRACE, "--retry", "60s"));
    await_output(program, "done");
    for (int turns = 0; !read_file(TRACE).size ||
                        !*sql_rows("SELECT 1 FROM stats WHERE name = 'idle' AND count > 20");
         turns++) {
        assert_true(turns < 3000);
        sleep_ms(20);
    }
    kill(capture->id, SIGINT);
    assert_exit(finish(capture), 0);
    assert_clean();
    check_work();
    assert_contains(assert_exit(RUN(TICKLINE, "tracy", "capture", "127.0.0.1:8086"), 2)->errors,
                    "has been recorded before");
    kill(program->id, SIGKILL);
    assert_killed(finish(program), SIGKILL);
}

int main(int count, char **arguments) {
    (void)count;
    isolate(arguments);
    const struct CMUnitTest tests[] = {
        TEST(a_program_that_has_finished_is_recorded_whole),
        TEST(a_crash_is_recorded),
        TEST(a_program_outlives_its_recording),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
