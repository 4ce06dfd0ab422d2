/* `tickline run --memory`, and the memory reports by call stack. */
#include "support_stacks.h"

#include <sys/stat.h>

#define ALLOCATING built("allocating")
#define NEEDS_SHIM() SKIP_IF_SANITIZED("the shim is not built with sanitizers")
#define WITH_MEMORY TICKLINE, "run", "-q", "-o", TRACE, "--memory"
#define MEMORY(...) REPORT("memory", TRACE, "--json", __VA_ARGS__)

static const char *built(const char *name) {
    return format("%s%s", PROGRAMS, name);
}

static json_t *run_cleanly(const char *const *words) {
    process *child = finish(start(words));
    assert_string_equal(child->errors, "");
    assert_exit(child, 0);
    assert_clean();
    return MEMORY("--by", "block");
}
#define BLOCKS_OF(...) run_cleanly(WORDS(WITH_MEMORY, __VA_ARGS__))

/* "state,function " for each block of this size. */
static const char *sized(const json_t *blocks, long long size) {
    const char *all = "";
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        const json_t *block = json_array_get(blocks, i);
        if (number(block, "size_bytes") == size)
            all = format("%s%s,%s ", all, string(block, "state"), string(block, "function"));
    }
    return all;
}

static void the_whole_family_is_recorded_from_first_to_last(void **state) {
    (void)state;
    NEEDS_SHIM();
    json_t *blocks = BLOCKS_OF(ALLOCATING, "family");
    for (long long size = 1001; size <= 1017; size++) {
        bool is_freed = size == 1003 || size == 1005 || (size >= 1013 && size <= 1015);
        assert_string_equal(sized(blocks, size),
                            is_freed ? "freed,whole_family " : "live,whole_family ");
    }
    assert_string_equal(sized(blocks, 2048), "live,whole_family ");
    assert_string_equal(sized(blocks, 5001), "live,before_everything ");
    assert_string_equal(sized(blocks, 5002), "live,after_main ");
    /* Nothing else but the C++ library's reserve for exceptions, so none of Tickline's. */
    assert_in_range(json_array_size(blocks), 20, 21);

    json_t *stacks = REPORT("memory", TRACE, "--json", "--leaks", "--sort", "oldest", "--reverse");
    assert_contains(rows_of(json_object_get(json_array_get(stacks, 1), "stack"), "function"),
                    "whole_family main ");
    assert_contains(string(json_array_get(stacks, 1), "file"), "allocating.cpp");

    assert_exit(RUN(TICKLINE, "run", "-o", TRACE, "--memory=1", ALLOCATING, "none"), 0);
    assert_int_equal(
        json_array_size(json_object_get(json_array_get(MEMORY("--leaks"), 0), "stack")), 1);
    assert_exit(RUN(TICKLINE, "run", "-o", TRACE, "--memory=0", ALLOCATING, "none"), 0);
    assert_string_equal(rows_of(MEMORY("--by", "stack"), "pool,stack"), "malloc,null ");
    assert_contains(assert_exit(RUN(TICKLINE, "run", "--memory=deep", ALLOCATING), 2)->errors,
                    "'deep'");
}

static long long sum_for(const json_t *rows, const char *function, const char *key) {
    long long sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (strstr(string(json_array_get(rows, i), "function"), function))
            sum += number(json_array_get(rows, i), key);
    return sum;
}

static void threads_pass_blocks_around_and_end(void **state) {
    (void)state;
    NEEDS_SHIM();
    assert_exit(RUN(WITH_MEMORY, ALLOCATING, "threads"), 0);
    assert_clean();
    json_t *rows = MEMORY("--by", "stack");
    assert_int_equal(sum_for(rows, "churn", "allocations"), 4 * (2 * 5000 + 1));
    assert_int_equal(sum_for(rows, "churn", "live_bytes"), 300);
    assert_int_equal(sum_for(rows, "drop", "live_bytes"), 4 * 3002);
}

static void children_and_plugins_are_recorded(void **state) {
    (void)state;
    NEEDS_SHIM();
    json_t *blocks = BLOCKS_OF(ALLOCATING, "children");
    assert_string_equal(sized(blocks, 4001), "live,children ");
    assert_string_equal(sized(blocks, 4002), "live,children live,children ");
    assert_string_equal(sized(blocks, 5002), "live,after_main live,after_main ");
    assert_string_equal(
        sized(BLOCKS_OF(ALLOCATING, "plugin", built("liballocating_plugin.so")), 6001),
        "live,allocate_in_plugin ");
}

static void other_allocators_keep_working(void **state) {
    (void)state;
    NEEDS_SHIM();
    const char *preload = format("LD_PRELOAD=%s", built("liballocating_allocator.so"));
    process *child = assert_exit(
        RUN(preload, WITH_MEMORY, ALLOCATING, "plugin", built("liballocating_plugin.so")), 0);
    assert_contains(child->output, "own allocator\n");
    assert_clean();
    assert_string_equal(sized(MEMORY("--by", "block"), 6001), "live,allocate_in_plugin ");

    child = assert_exit(RUN(WITH_MEMORY, built("own_malloc")), 0);
    assert_contains(child->errors, "has a malloc of its own");
    assert_true(number(assert_clean(), "zones") > 200000);

    /* Clang links the sanitizer into the executable. LeakSanitizer needs ptrace. */
    child = assert_exit(
        RUN("ASAN_OPTIONS=detect_leaks=0", WITH_MEMORY, built("allocating_sanitized")), 7);
    if (!strstr(child->errors, "has a malloc of its own"))
        assert_string_equal(sized(MEMORY("--by", "block"), 6001), "freed,allocate_in_plugin ");
    /* It unmaps a thread's signal stack as the thread ends, so that must not be ours. */
    assert_string_equal(child->output,
                        RUN("ASAN_OPTIONS=detect_leaks=0", built("allocating_sanitized"))->output);
}

static void an_instrumented_program_shares_the_runtime(void **state) {
    (void)state;
    NEEDS_SHIM();
    assert_contains(rows_of(BLOCKS_OF(built("subject_cpp")), "zone,state"), "thrower,freed ");
    assert_int_equal(number(INFO(), "processes"), 1);
    assert_int_equal(json_array_size(BLOCKS_OF(subject, "units", "5")), 0);
    assert_int_equal(number(INFO(), "zones"), 5);
    assert_int_equal(json_array_size(BLOCKS_OF(subject, "with-a-thread-of-ours")), 0);
}

static void a_double_free_has_its_stack_and_its_crash(void **state) {
    (void)state;
    NEEDS_SHIM();
    assert_killed(RUN(WITH_MEMORY, ALLOCATING, "twice"), SIGABRT);
    assert_string_equal(rows_of(MEMORY("--mistakes"), "kind,pool,count,function"),
                        "unknown_free,malloc,1,main ");
    assert_int_equal(number(INFO(), "crashes"), 1);
}

static void the_program_does_not_see_the_crash_handlers(void **state) {
    (void)state;
    NEEDS_SHIM();
    process *child = assert_killed(RUN(WITH_MEMORY, ALLOCATING, "crash"), SIGSEGV);
    assert_contains(child->errors, "crash: SIGSEGV at address 0x1234");
    assert_contains(child->errors, "    crash_with_handler  ");
}

static void it_says_when_it_cannot_work(void **state) {
    (void)state;
    NEEDS_SHIM();
    assert_contains(assert_exit(RUN(WITH_MEMORY, built("allocating_static")), 7)->errors,
                    "is linked statically, so --memory cannot");

    /* Moved away from its shim, and then with it, to a folder that LD_PRELOAD cannot name. */
    assert_int_equal(mkdir("a b:c", 0755), 0);
    assert_exit(RUN("cp", TICKLINE, "a b:c/tickline"), 0);
    const char *const *moved =
        WORDS("a b:c/tickline", "run", "-qo", TRACE, "--memory", ALLOCATING, "none");
    assert_contains(assert_exit(finish(start(moved)), 2)->errors, "needs libtickline-memory.so");
    assert_exit(RUN("cp", built("../libtickline-memory.so"), "a b:c"), 0);
    assert_string_equal(sized(run_cleanly(moved), 5002), "live,after_main ");

    assert_exit(RUN("cp", ALLOCATING, "privileged"), 0);
    if (chown("privileged", 65534, (gid_t)-1) == 0 && chmod("privileged", 04755) == 0)
        assert_contains(RUN(WITH_MEMORY, "./privileged", "none")->errors, "is set-user-id");
}

/* ---- A trace made by hand ---- */

static void put_memory(tl_track *thread, uint64_t time_ns, uint64_t address, uint64_t size,
                       const char *calls) {
    put_stacked(thread, (tl_site){.name = tl_text_of("malloc")},
                (tl_record){size ? TL_RECORD_ALLOC : TL_RECORD_FREE, .time_ns = time_ns,
                            .value = address, .extra = size},
                calls);
}

static void reports_go_by_stack(void **state) {
    (void)state;
    const char *deep = "__gnu_cxx_grow+load:10 a b c d e f g main";
    trace_start();
    trace_small_blocks(2, 4); /* so that equal stacks are in different spans */
    tl_track *main = trace_thread(11, "main");
    put_memory(main, 10, 0x10, 100, deep);
    put_memory(main, 20, 0x20, 40, "__gnu_cxx_grow+load:10 =other,\" main");
    put_memory(main, 30, 0x30, 200, deep);
    put_memory(main, 40, 0x10, 0, "drop:5 main");
    put_memory(main, 50, 0x40, 7, "tiny:3 main");
    put_memory(main, 60, 0x99, 0, "drop:5 main");
    put_memory(main, 70, 0x98, 0, "drop:5 main");
    put_memory(main, 80, 0x40, 7, "tiny:03 main"); /* another address of that line */
    PUT(main, 90, ALLOC, site_at("pool", 77), .value = 0x50, .extra = 1);
    trace_finish(5 * TL_SECOND);

    const char *keys = "function,line,allocations,frees,peak_bytes,at_pool_peak_bytes,live_bytes";
    assert_string_equal(
        rows_of(REPORT("memory", TRACE, "--json"), keys),
        "load,10,2,1,300,300,200 load,10,1,0,40,40,40 tiny,3,2,1,7,0,7 run,77,1,0,1,1,1 ");
    assert_string_equal(rows_of(MEMORY("--by", "site", "--name", "malloc"), keys),
                        "load,10,3,1,340,340,240 tiny,3,2,1,7,0,7 ");
    assert_string_equal(
        rows_of(MEMORY("--leaks", "--from", "15ns", "--limit", "2"), "live_bytes,oldest_time_ns"),
        "200,30 40,20 ");
    json_t *mistakes = MEMORY("--mistakes");
    assert_string_equal(rows_of(mistakes, "kind,count,time_ns,function"),
                        "unknown_free,2,60,drop double_alloc,1,80,tiny ");
    assert_string_equal(
        rows_of(json_object_get(json_array_get(mistakes, 0), "stack"), "function,line"),
        "drop,5 main,1 ");

    const char *text = RUN(TICKLINE, "memory", TRACE)->output;
    assert_contains(
        text, "malloc: 354 B in 5 allocations, peak 340 B, live at the end 247 B in 3 blocks\n");
    assert_contains(text, "\n    load  src/game.c:10\n    a  ");
    assert_contains(text, "    e  src/game.c:1\n    ...\n");
    assert_null(strstr(text, "__gnu_cxx_grow"));
    text = RUN(TICKLINE, "memory", TRACE, "--stacks")->output;
    assert_contains(text, "    __gnu_cxx_grow  src/game.c:1 (inlined)\n");
    assert_contains(text, "    g  src/game.c:1\n    main  ");
    assert_contains(RUN(TICKLINE, "memory", TRACE, "--csv")->output,
                    ",load,\"__gnu_cxx_grow < load < =other,\"\" < main\"\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_whole_family_is_recorded_from_first_to_last),
        TEST(threads_pass_blocks_around_and_end),
        TEST(children_and_plugins_are_recorded),
        TEST(other_allocators_keep_working),
        TEST(an_instrumented_program_shares_the_runtime),
        TEST(a_double_free_has_its_stack_and_its_crash),
        TEST(the_program_does_not_see_the_crash_handlers),
        TEST(it_says_when_it_cannot_work),
        TEST(reports_go_by_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
