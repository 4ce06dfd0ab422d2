/* The Perfetto export, read by the rules of Perfetto's trace processor, and by protoc. */
#include "support_export.h"

#include "base/text.h"
#include "support_gpu.h"
#include "support_image.h"
#include "support_schedule.h"

static tl_track *first, *second;

static tl_track *named_track(tl_track_kind kind, const char *name) {
    return tl_writer_add_named_track(&trace_writer, 1, kind, tl_text_of(name));
}

static void start_pair(void) {
    trace_start();
    trace_small_blocks(3, 6);
    first = trace_thread(10, "main");
    second = trace_thread(11, "worker");
}

static void write_every_shape(void) {
    start_pair();
    tl_writer_group_track(&trace_writer, second, tl_text_of("pool"));
    trace_fact(TL_FACT_ARGUMENT, "./game");
    trace_fact(TL_FACT_ARGUMENT, "-v");
    tl_track *job = named_track(TL_TRACK_FIBER, "job");
    put_stacked_begin(first, 10, site_in("gfx", "cull", 7), "leaf:12 inner+outer:30 main");
    PUT(first, 11, ZONE_INT, site_at("n", 1), .value = (uint64_t)INT64_C(-5));
    PUT(first, 11, ZONE_REAL, site_at("n", 1), .value = UINT64_C(0x3ff8) << 48);
    PUT(first, 11, ZONE_TEXT, site_at("", 1), .text = tl_text_of("a\xff"));
    PUT(first, 12, FLOW_BEGIN, site_at("task", 1), .value = 7);
    PUT(first, 13, ASYNC_BEGIN, site_at("request", 1), .value = 1);
    put_end(first, 20);
    PUT(first, 21, PLOT_INT, site_at("speed", 1), .value = (uint64_t)INT64_C(-2));
    PUT(first, 22, PLOT, site_at("speed", 1), .value = UINT64_C(0x3fe0) << 48);
    PUT(first, 23, PLOT_UINT, site_at("speed", 1), .value = UINT64_MAX);
    PUT(first, 24, PLOT, site_at("speed", 1), .value = UINT64_C(0xfff0) << 48);
    PUT(first, 25, PARAMETER, site_at("speed", 1), .value = 3);
    PUT(first, 26, ALLOC, site_at("", 1), .value = 0x100, .extra = 64);
    PUT(first, 27, FRAME, site_at("", 1), .value = 0);
    put_card(first, 28, "", 0, TL_IMAGE_JPEG, 0);
    PUT(second, 30, FLOW_STEP, site_at("", 1), .value = 7);
    PUT(second, 31, FIBER, site_at("", 0), .value = job->id);
    put_timed(job, "work", 32, 34);
    PUT(second, 35, FIBER, site_at("", 0), .value = 0);
    PUT(second, 36, ASYNC_END, site_at("", 1), .value = 1);
    PUT(first, 37, FLOW_END, site_at("", 1), .value = 7);
    put_sample(NULL, second, 38, "leaf:12 main");
    put_begin(first, 39, site_at("last", 9));
    trace_finish(40);
}

static void every_shape_has_its_track(void **state) {
    (void)state;
    write_every_shape();
    assert_string_equal(
        READ_BACK("perfetto"),
        "game(10) process 0 #process arguments=[./game,-v]\n"
        "main(10.10) cull 10+10 #gfx text=a\xef\xbf\xbd n=-5 n (2)=1.5 at src/game.c:7 in "
        "main:1>outer:30>inner:1>leaf:12\n"
        "main(10.10) task 12 #flow stage=begin id=0x7\n"
        "game(10)/request request 13+23 #async id=0x1\n"
        "game(10)/speed 21 =-2\n"
        "game(10)/speed 22 =0.5\n"
        "game(10)/speed 23 =1.8446744073709552e+19\n"
        "main(10.10) speed 24 #plot value=-inf\n"
        "game(10)/parameter: speed 25 =3\n"
        "game(10) speed 25 #parameter value=3 set_by=program\n"
        "game(10)/memory in bytes 26 =64\n"
        "game(10) frame 27 #frame\n"
        "game(10)/frame images Screenshot 28 #android_screenshot set= frame=1 jpeg=ffd8\n"
        "pool: worker(10.11) task 30 #flow stage=step id=0x7 <-12\n"
        "pool: worker(10.11)/fiber job 31+4 #fiber fiber_tid=3\n"
        "game(10)/job work 32+2 at src/game.c:1\n"
        "main(10.10) task 37 #flow stage=end id=0x7 <-30\n"
        "pool: worker(10.11) leaf 38 #sample counter=time period=1000000 in main:1>leaf:12\n"
        "main(10.10) last 39+1 unfinished=True at src/game.c:9\n");
    const char *raw = decoded(false, NULL, NULL);
    assert_contains(raw, "60 { 1: 2 4 { 1: 10 2: 10 5: \"main\" } }");
    assert_contains(raw, "8: 20 11 { 9: 2 11: 2 }");
}

static void perfettos_own_schema_reads_it(void **state) {
    (void)state;
    write_every_shape();
    EXPORT("perfetto");
    const char *text = decoded(false, "perfetto_trace.proto", "perfetto.protos.Trace");
    for (const char *const *part = WORDS(
             "sequence_flags: 1 first_packet_on_sequence: true",
             "track_descriptor { uuid: 1 process { pid: 10 process_name: \"game\" } }",
             "uuid: 0 thread_ordering: THREAD_ORDERING_EXPLICIT",
             "thread { pid: 10 tid: 11 thread_name: \"pool: worker\" } sibling_order_rank: ",
             "name: \"job\" parent_uuid: 1 sibling_merge_behavior: SIBLING_MERGE_BEHAVIOR_NONE",
             "name: \"memory\" parent_uuid: 1 counter { unit: UNIT_SIZE_BYTES }",
             "debug_annotations { int_value: -5 name: \"n\" }",
             "debug_annotations { double_value: 1.5 name: \"n (2)\" }",
             "debug_annotations { pointer_value: 7 name: \"id\" }",
             "debug_annotations { uint_value: 3 name: \"fiber_tid\" }",
             "debug_annotations { bool_value: true name: \"unfinished\" }",
             "array_values { string_value: \"./game\" }",
             "file_name: \"src/game.c\" function_name: \"run\" line_number: 7",
             "timestamp: 20 trusted_packet_sequence_id: 1",
             "track_event { type: TYPE_SLICE_END track_uuid: 2 }",
             "type: TYPE_SLICE_BEGIN name_iid: ", "category_iids: ", "source_location_iid: ",
             "event_names { iid: ", "event_categories { iid: ", "counter_value: -2",
             "double_counter_value: 0.5", "track_uuid: 3 flow_ids: 1", "terminating_flow_ids: 1",
             "screenshot { jpg_image: \"\\377\\330",
             "callstack_iid: ", "frame_ids: ", "function_names { iid: ", "source_paths { iid: ",
             "function_name_id: ", "line_number: 12");
         *part; part++)
        assert_contains(text, *part);
}

/* Each slice or instant as "TRACK PATH TIMES", or with `bare` as "NAME TIMES". */
static const char *in_brief(const char *lines, bool bare) {
    tl_buffer out = tl_buffer_make(&tl_heap);
    for (char *rest = keep(strdup(lines)), *line; (line = strsep(&rest, "\n")) && *line;) {
        const char *track = strsep(&line, " "), *path = strsep(&line, " "),
                   *times = strsep(&line, " ");
        if (!bare)
            tl_text_format(&out, "%.*s %s %s\n", (int)strcspn(track, "("), track, path, times);
        else if (*times != '=')
            tl_text_format(&out, "%s %s\n", strrchr(path, '>') ? strrchr(path, '>') + 1 : path,
                           times);
    }
    tl_buffer_add_byte(&out, '\0');
    return sorted_lines(keep(out.data));
}

static void zones_nest_however_many_share_a_nanosecond(void **state) {
    (void)state;
    for (int round = 0; round < 3; round++) {
        const char *expected = write_crowded_zones(0, UINT64_MAX);
        assert_string_equal(in_brief(READ_BACK("perfetto"), false), expected);
    }
    const char *expected = write_crowded_zones(20, 60);
    assert_true(count_lines(expected) > 100);
    assert_string_equal(in_brief(READ_BACK("perfetto", "--from", "20ns", "--to", "60ns"), false),
                        expected);
}

static void a_zone_whose_parent_never_comes_is_kept(void **state) {
    (void)state;
    start_pair();
    put_begin(first, 5, site_at("outer", 1));
    put_timed(first, "inner", 5, 9);
    trace_finish(10);
    tl_text whole = read_file(TRACE);
    write_file(TRACE, (tl_text){whole.data, whole.size - 1});
    assert_string_equal(READ_BACK("perfetto"), "main(10.10) inner 5+4 at src/game.c:1\n");
}

static void deep_zones_go_on_further_tracks(void **state) {
    (void)state;
    enum { DEPTH = 1001 };
    trace_start();
    first = trace_thread(10, "main");
    for (uint64_t depth = 0; depth < DEPTH; depth++)
        put_begin(first, depth / 3, site_at("z", 1));
    for (uint64_t depth = DEPTH; depth--;)
        put_end(first, 5000 - depth);
    trace_finish(5000);
    const char *lines = READ_BACK("perfetto");
    assert_int_equal(count_lines(lines), DEPTH);
    assert_contains(lines, "main(10.10) z>z 0+4999 ");
    assert_contains(lines, "main(10.10)/from depth 500 z 166+4334 ");
    assert_contains(lines, "main(10.10)/from depth 1000 z 333+3667 ");
}

/* These touch, overlap and come in any order, and none may close or contain another. */
static void what_does_not_nest_keeps_its_own_times(void **state) {
    (void)state;
    start_pair();
    tl_track *queue = named_track(TL_TRACK_CUSTOM, "queue");
    for (uint64_t i = 0; i < 400; i++) {
        uint64_t start_ns = random_below(50), end_ns = start_ns + random_below(i < 200 ? 3 : 50);
        put_placed(queue, format("q%ju", (uintmax_t)i), start_ns, end_ns);
        PUT(first, i, ASYNC_BEGIN, site_at("request", 1), .value = i);
        if (i % 2)
            PUT(first, i, ASYNC_END, site_at("", 1), .value = i - random_below(tl_min(i, 9)));
    }
    trace_finish(500);
    const char *lines = READ_BACK("perfetto");
    assert_null(strchr(lines, '>'));
    assert_int_equal(count_lines(lines), 800);
    assert_contains(lines, "game(10)/queue q399 ");
    assert_string_equal(in_brief(lines, true), sorted_lines(READ_BACK("chrome")));
}

static void a_wait_may_end_as_a_zone_begins(void **state) {
    (void)state;
    start_pair();
    PUT(first, 10, LOCK_WAIT, site_at("", 5), .value = 0xa0);
    PUT(first, 20, LOCK_OBTAINED, site_at("", 5), .value = 0xa0);
    put_timed(first, "inside", 20, 30);
    PUT(first, 30, LOCK_RELEASED, site_at("", 5), .value = 0xa0);
    trace_finish(40);
    const char *lines = READ_BACK("perfetto");
    assert_contains(lines, "main(10.10)/lock wait: 0xa0 10+10 #lock address=0xa0 line=5");
    assert_contains(lines, "main(10.10) inside 20+10 ");
    assert_contains(lines, "game(10)/hold: 0xa0 hold: 0xa0 20+10 #lock");
}

static void gpus_and_states_have_tracks(void **state) {
    (void)state;
    trace_start();
    write_gpu_frames();
    const char *lines = READ_BACK("perfetto");
    assert_contains(lines, " scene 7000000+6000000 delay_ns=");
    assert_contains(lines, " shadows 8000000+2000000 delay_ns=");
    assert_contains(lines, "game(10)/GPU 1");
    /* Its records are all outside the range. */
    assert_contains(READ_BACK("perfetto", "--from", "8ms", "--to", "9ms"),
                    " shadows 8000000+2000000 ");
    trace_start();
    write_scheduled();
    lines = READ_BACK("perfetto");
    assert_contains(lines, "main(10.10)/state blocked 20000000+10000000 #state\n");
    assert_contains(lines, "main(10.10)/state running 30000000+20000000 #state cpu=1\n");
    assert_contains(lines, "main(10.10) SIGSEGV 98000000 #crash signal=11 ");
}

static void ids_that_the_system_gave_twice_are_told_apart(void **state) {
    (void)state;
    start_pair();
    put_timed(trace_thread(11, "later"), "a", 1, 2);
    (void)trace_process(10, "again");
    put_timed(trace_thread(10, "main"), "b", 2, 3);
    (void)trace_process(0, "imported");
    put_timed(trace_thread(0, ""), "c", 3, 4);
    trace_finish(5);
    assert_string_equal(READ_BACK("perfetto"), "later(10.10000001) a 1+1 at src/game.c:1\n"
                                               "main(10000001.10000002) b 2+1 at src/game.c:1\n"
                                               "(2147483644.10000003) c 3+1 at src/game.c:1\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_shape_has_its_track),
        TEST(perfettos_own_schema_reads_it),
        TEST(zones_nest_however_many_share_a_nanosecond),
        TEST(a_zone_whose_parent_never_comes_is_kept),
        TEST(deep_zones_go_on_further_tracks),
        TEST(what_does_not_nest_keeps_its_own_times),
        TEST(a_wait_may_end_as_a_zone_begins),
        TEST(gpus_and_states_have_tracks),
        TEST(ids_that_the_system_gave_twice_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
