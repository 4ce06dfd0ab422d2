/* Flows that pass from process to process, and siblings' flows that must not. */
#include "support_writer.h"

enum { PROCESSES = 4 };
/* Pids 10, 20, 30 and 40, each with two threads. The later three are children of the first. */
static tl_track *whole[PROCESSES], *mains[PROCESSES], *helpers[PROCESSES];

static void start_family(void) {
    trace_start();
    for (uint32_t i = 0; i < PROCESSES; i++) {
        whole[i] = i ? trace_process(10 * (i + 1), "worker") : NULL;
        if (i)
            trace_fact(TL_FACT_PARENT, "10");
        mains[i] = trace_thread(10 * (i + 1), "main");
        helpers[i] = trace_thread(10 * (i + 1) + 1, "helper");
    }
}

#define BEGIN(in, time, name, id) PUT(mains[in], time, FLOW_BEGIN, site_at(name, 1), .value = (id))
#define STEP(in, time, id) PUT(mains[in], time, FLOW_STEP, site_at("", 2), .value = (id))
#define END(in, time, id)                                                                          \
    PUT(mains[in], time, FLOW_END, site_at("", 3 + (uint32_t)(in)), .value = (id))

static const char *listed(void) {
    return rows_of(REPORT("flows", TRACE, "--list", "--json", "--sort", "start"),
                   "pid,to_pid,duration_ns,state");
}

static void a_flow_goes_where_its_id_is_taken_up(void **state) {
    (void)state;
    start_family();
    BEGIN(0, 10000, "request", 1);
    STEP(1, 12000, 1);
    END(2, 15000, 1);
    BEGIN(0, 20000, "request", 1);
    STEP(1, 22000, 1);
    END(0, 27000, 1);
    BEGIN(3, 30000, "request", 1);
    END(3, 31000, 1);
    PUT(mains[0], 40000, ASYNC_BEGIN, site_at("load", 8), .value = 1);
    PUT(mains[1], 50000, ASYNC_END, site_at("", 9), .value = 1);
    trace_finish(60000);
    assert_string_equal(listed(), "10,30,5000,finished 10,10,7000,finished 40,40,1000,finished ");
    assert_string_equal(rows_of(REPORT("flows", TRACE, "--json"), "count,steps,crossed_processes"),
                        "3,2,2 ");
    assert_string_equal(rows_of(REPORT("flows", TRACE, "--json", "--pid", "30"), "count"), "1 ");
    assert_string_equal(problem_places(), "unknown_async,9,1 unfinished_async,8,1 ");

    assert_contains(exported_rows("stf", "ph,id,pid,ts"),
                    "s,0x1,10,10.0 t,0x1,20,12.0 f,0x1,30,15.0 s,0x2,10,20.0 ");
}

static void of_several_a_relative_is_taken_and_then_the_oldest(void **state) {
    (void)state;
    start_family();
    BEGIN(2, 10000, "result", 7);
    BEGIN(3, 11000, "result", 7);
    BEGIN(0, 12000, "job", 7);
    END(1, 13000, 7);
    BEGIN(1, 14000, "other", 7);
    END(0, 15000, 7);
    trace_finish(20000);
    assert_string_equal(listed(), "30,10,5000,finished 40,null,null,unfinished 10,20,1000,finished "
                                  "20,null,null,unfinished ");
}

static void a_siblings_stray_end_takes_nothing(void **state) {
    (void)state;
    for (int joined_late = 0; joined_late < 2; joined_late++) {
        start_family();
        if (joined_late)
            PUT(whole[2], 0, JOINED_LATE, (tl_site){0}, .value = 0);
        BEGIN(1, 10000, "own", 7);
        END(2, 20000, 7);
        if (joined_late)
            BEGIN(2, 25000, "own", 7);
        END(1, 30000, 7);
        if (joined_late)
            END(2, 40000, 7);
        trace_finish(50000);
        assert_string_equal(listed(), joined_late ? "20,20,20000,finished 30,30,15000,finished "
                                                  : "20,20,20000,finished ");
        assert_string_equal(problem_places(), joined_late ? "" : "unknown_flow,5,1 ");
    }
}

static void an_end_just_before_its_own_begin_takes_no_siblings_flow(void **state) {
    (void)state;
    start_family();
    BEGIN(1, 10000, "own", 7);
    PUT(helpers[2], 19990, FLOW_END, site_at("", 3), .value = 7);
    BEGIN(2, 20000, "own", 7);
    END(1, 30000, 7);
    trace_finish(50000);
    assert_string_equal(listed(), "20,20,20000,finished 30,30,0,finished ");
    assert_clean();
}

static void an_answer_may_have_the_id_of_its_question(void **state) {
    (void)state;
    for (int is_alike = 0; is_alike < 2; is_alike++) {
        start_family();
        PUT(whole[1], 0, JOINED_LATE, (tl_site){0}, .extra = (uint64_t)is_alike);
        BEGIN(0, 10000, "message", 7);
        END(1, 12000, 7);
        BEGIN(1, 20000, is_alike ? "message" : "answer", 7);
        END(0, 23000, 7);
        trace_finish(50000);
        assert_string_equal(listed(), "10,20,2000,finished 20,10,3000,finished ");
        assert_clean();
    }
}

static void an_end_may_be_early_by_what_a_merge_left_uncertain(void **state) {
    (void)state;
    start_family();
    trace_fact(TL_FACT_ALIGNMENT_UNCERTAINTY, "30000");
    trace_fact(TL_FACT_ALIGNMENT_UNCERTAINTY, "20000");
    tl_writer_add_fact(&trace_writer, 1, TL_FACT_ALIGNMENT, tl_text_of("the reference"));
    tl_writer_add_fact(&trace_writer, 2, TL_FACT_ALIGNMENT, tl_text_of("by the wall clock"));
    END(1, 1000, 4);
    END(3, 100000, 1);
    BEGIN(0, 140000, "within", 1);
    END(3, 200000, 2);
    BEGIN(0, 260000, "beyond", 2);
    END(2, 300000, 3);
    BEGIN(0, 340000, "certain", 3);
    BEGIN(0, 9000000, "roughly", 4);
    trace_finish(9000000);
    assert_string_equal(
        listed(),
        "10,40,0,finished 10,null,null,unfinished 10,null,null,unfinished 10,20,0,finished ");
    assert_string_equal(problem_places(), "unknown_flow,5,1 unknown_flow,6,1 ");
}

static void a_gap_counts_in_the_processes_that_a_flow_visits(void **state) {
    (void)state;
    start_family();
    BEGIN(0, 10000, "job", 1);
    BEGIN(0, 11000, "job", 2);
    PUT(mains[1], 12000, LOSS, (tl_site){0}, .value = 1, .extra = TL_LOSS_POOL_FULL);
    END(1, 20000, 1);
    END(2, 21000, 2);
    trace_finish(50000);
    assert_string_equal(listed(), "10,20,10000,across_gap 10,30,10000,finished ");
}

/* Workers take jobs from the first process, and all use a few ids for flows of their own. It lasts
 * for many seconds, so claims come due along the way. */
static void many_of_both_kinds_add_up(void **state) {
    (void)state;
    enum { IDS = 4, JOBS = 100 };
    uint64_t own_since[PROCESSES][IDS] = {0}, job_since[JOBS] = {0}, now_ns = 0;
    uint64_t counts[2] = {0}, totals[2] = {0};
    start_family();
    trace_small_blocks(500, 5000);
    for (int i = 0; i < 20000; i++) {
        now_ns += 2000 + random_below(2 * TL_MILLISECOND);
        size_t worker = 1 + random_below(PROCESSES - 1), is_job = random_below(2);
        uint64_t id = random_below(is_job ? JOBS : IDS);
        uint64_t *since = is_job ? &job_since[id] : &own_since[worker][id];
        id += is_job * IDS;
        if (*since) {
            END(worker, now_ns, id);
            counts[is_job]++;
            totals[is_job] += now_ns - *since;
        } else {
            BEGIN(is_job ? 0 : worker, now_ns, is_job ? "job" : "own", id);
        }
        *since = *since ? 0 : now_ns;
    }
    trace_finish(now_ns);
    json_t *rows = REPORT("flows", TRACE, "--json");
    for (size_t is_job = 0; is_job < 2; is_job++) {
        const json_t *row = named(rows, is_job ? "job" : "own");
        assert_int_equal(number(row, "count"), counts[is_job]);
        assert_int_equal(number(row, "total_ns"), totals[is_job]);
        assert_int_equal(number(row, "crossed_processes"), is_job * counts[is_job]);
    }
    assert_clean();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_flow_goes_where_its_id_is_taken_up),
        TEST(of_several_a_relative_is_taken_and_then_the_oldest),
        TEST(a_siblings_stray_end_takes_nothing),
        TEST(an_end_just_before_its_own_begin_takes_no_siblings_flow),
        TEST(an_answer_may_have_the_id_of_its_question),
        TEST(an_end_may_be_early_by_what_a_merge_left_uncertain),
        TEST(a_gap_counts_in_the_processes_that_a_flow_visits),
        TEST(many_of_both_kinds_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
