/* tickline cut: what is in the result, what is not, and that it blames the program for nothing. */
#include "base/text.h"
#include "format/reader.h"
#include "model.h"
#include "support_writer.h"

#include <inttypes.h>

#ifdef SANITIZED
enum { ROUNDS = 3 };
#else
enum { ROUNDS = 25 };
#endif

#define WHOLE "whole.tick"
#define CUT(...) assert_exit(RUN(TICKLINE, "cut", WHOLE, "-o", TRACE, __VA_ARGS__), 0)

static const char *ns(uint64_t time_ns) {
    return format("%" PRIu64 "ns", time_ns);
}

static void finish_whole(uint64_t time_ns) {
    trace_finish(time_ns);
    assert_int_equal(rename(TRACE, WHOLE), 0);
}

static tl_trace open_trace(const char *path) {
    tl_trace trace;
    tl_error error;
    assert_true(tl_trace_open(&trace, path, &error));
    return trace;
}

/* Whether the word is anywhere in TRACE, once its blocks are expanded. */
static bool mentions(const char *word) {
    tl_trace trace = open_trace(TRACE);
    tl_reader reader = tl_reader_make(&trace);
    static const size_t columns[] = {0, 2, 1, TL_COLUMNS, 2, 1, TL_OUTLINE_COLUMNS, 1};
    bool found = false;
    tl_block_header header;
    for (uint64_t at = trace.header.size; tl_trace_find_block(&trace, &at, trace.size, &header);
         at = tl_block_end(at, &header)) {
        assert_true(tl_reader_load(&reader, at, &header, columns[header.kind]));
        for (size_t i = 0; i < columns[header.kind]; i++)
            found |= tl_text_contains(reader.columns[i], word);
    }
    assert_true(tl_reader_free(&reader));
    tl_trace_close(&trace);
    return found;
}

/* ---- Against the model ---- */

/* False if nothing of the event is in [from_ns, to_ns). */
static bool clip(model_event *event, uint64_t from_ns, uint64_t to_ns, bool ends_early) {
    uint64_t end_ns = event->start_ns + event->duration_ns;
    bool is_early = event->start_ns < from_ns;
    bool is_detail = event->kind < TL_RECORD_KINDS && (TL_ZONE_DETAIL_KINDS >> event->kind & 1);
    if (event->start_ns >= to_ns || (is_early && (end_ns <= from_ns || is_detail)))
        return false;
    event->start_ns = tl_max(event->start_ns, from_ns);
    event->duration_ns = tl_min(end_ns, to_ns) - event->start_ns;
    if (!event->kind && end_ns > to_ns && ends_early)
        event->fate = TL_ZONE_END_LOST;
    else if (!event->kind && is_early && !event->fate)
        event->fate = TL_ZONE_BEGAN_BEFORE;
    if (event->fate)
        event->child_ns = event->nested = 0;
    return true;
}

/* Ids are the cut's own, a zone may get its colour after the range, and one that ends as the range
 * starts is there only if something inside it is. */
static void level(tl_buffer *events, const tl_trace *trace) {
    for (size_t i = 0; i < TL_LENGTH(model_event, events); i++) {
        model_event *event = &TL_ITEMS(model_event, events)[i];
        const tl_member *thread = tl_roster_find(&trace->threads, (uint32_t)event->thread);
        if (!thread || event->kind == TL_RECORD_FIBER || (event->fate && !event->duration_ns))
            event->site = UINT64_MAX;
        event->thread = thread ? thread->system_id : 0;
        event->value = event->fate == TL_ZONE_END_LOST ? 0 : event->value;
    }
}

/* Often just where something begins or ends. */
static uint64_t pick_time(const tl_buffer *events) {
    const model_event *event =
        &TL_ITEMS(model_event, events)[random_below(TL_LENGTH(model_event, events))];
    uint64_t choices[] = {0, event->duration_ns, random_below(event->duration_ns + 2)};
    return event->start_ns + choices[random_below(TL_COUNT(choices))];
}

static void check_one_cut(const model *made, tl_trace *whole) {
    uint64_t a_ns = pick_time(&made->events), b_ns = pick_time(&made->events);
    uint64_t from_ns = random_below(8) ? tl_min(a_ns, b_ns) : MODEL_ORIGIN_NS;
    uint64_t to_ns = random_below(8) ? tl_max(a_ns, b_ns) : UINT64_MAX / 2;
    to_ns = random_below(4) && to_ns > from_ns ? to_ns : from_ns + 1 + random_below(5000);
    bool only_odd = !random_below(3);
    uint64_t offset = whole->end_block;
    tl_block_header end;
    assert_true(tl_trace_find_block(whole, &offset, whole->size, &end));
    if (from_ns >= end.last_ns || to_ns == end.last_ns)
        return;

    tl_buffer expected = tl_buffer_make(&tl_heap);
    for (size_t i = 0; i < TL_LENGTH(model_event, &made->events); i++) {
        model_event event = TL_ITEMS(model_event, &made->events)[i];
        if ((!only_odd || event.thread % 2 == 0) &&
            clip(&event, from_ns, to_ns, to_ns < end.last_ns))
            tl_buffer_add(&expected, &event, sizeof event);
    }
    process *cut = RUN(TICKLINE, "cut", WHOLE, "-o", TRACE, "--from", ns(from_ns - MODEL_ORIGIN_NS),
                       "--to", ns(to_ns - MODEL_ORIGIN_NS), only_odd ? "--thread=odd" : NULL);
    assert_exit(cut, expected.size ? 0 : 2);
    if (!expected.size)
        return;
    model_reading found = model_read(TRACE);
    assert_true(found.complete);
    tl_trace part = open_trace(TRACE);
    assert_int_equal(part.header.origin_ns, from_ns);
    /* No thread is there for nothing. */
    for (size_t i = 0; i < tl_roster_count(&part.threads); i++) {
        const tl_member *thread = tl_roster_at(&part.threads, i);
        bool is_used = thread->kind != TL_TRACK_THREAD;
        for (size_t at = 0; at < TL_LENGTH(model_event, &found.events); at++) {
            const model_event *event = &TL_ITEMS(model_event, &found.events)[at];
            is_used |= event->thread == thread->id ||
                       (event->kind == TL_RECORD_FIBER && event->value == thread->id);
        }
        assert_true(is_used || only_odd);
    }
    level(&found.events, &part);
    level(&expected, whole);
    tl_trace_close(&part);
    model_assert_same(&found.events, &expected);
}

static void equals_a_naive_filter(void **state) {
    (void)state;
    random_state = 3;
    for (int round = 0; round < ROUNDS; round++) {
        model made = model_save(WHOLE, 10 + random_below(3000));
        tl_trace whole = open_trace(WHOLE);
        for (int i = 0; i < 8; i++)
            check_one_cut(&made, &whole);
        tl_trace_close(&whole);
        model_free(&made);
    }
}

/* ---- By hand ---- */

static void add_zone(tl_track *track, const char *name, uint64_t start_ns, uint64_t end_ns) {
    put_begin(track, start_ns, site_at(name, 1));
    put_end(track, end_ns);
}

/* A zone every 100 ns. */
static void add_filler(tl_track *track, uint64_t from_ns, uint64_t to_ns) {
    for (; from_ns < to_ns; from_ns += 100)
        add_zone(track, "filler", from_ns, from_ns + 50);
}

static void collect_zones(void *context, const tl_zone *zones, size_t count) {
    tl_reader *reader = ((void **)context)[0];
    const char **all = ((void **)context)[1];
    for (const tl_zone *zone = zones; zone < zones + count; zone++) {
        tl_text name = tl_site_decode(tl_reader_site(reader, zone->site)).name;
        if (!tl_text_equal(name, tl_text_of("filler")))
            *all = format("%s%.*s,%" PRIu64 ",%" PRIu64 ",%s,%x ", *all, (int)name.size, name.data,
                          zone->start_ns, zone->start_ns + zone->duration_ns,
                          WORDS("whole", "unfinished", "end", "start")[zone->fate], zone->color);
    }
}

static void collect_record(void *context, uint32_t thread, const tl_record *record) {
    const tl_trace *trace = ((tl_reader *)((void **)context)[0])->trace;
    const char **all = ((void **)context)[1];
    if (record->kind != TL_RECORD_FIBER)
        return;
    tl_text name = tl_trace_name(trace, tl_roster_find(&trace->threads, thread));
    tl_text fiber =
        record->value
            ? tl_trace_name(trace, tl_roster_find(&trace->threads, (uint32_t)record->value))
            : tl_text_of("none");
    *all = format("%s%.*s>%.*s,%" PRIu64 " ", *all, (int)name.size, name.data, (int)fiber.size,
                  fiber.data, record->time_ns);
}

/* Each zone but the filler, with which of its edges is not its own, and each change of fiber. */
static const char *contents(void) {
    tl_trace trace = open_trace(TRACE);
    tl_reader reader = tl_reader_make(&trace);
    const char *all = "";
    tl_visitor visitor = {collect_zones, collect_record, .context = (void *[]){&reader, &all}};
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace.spans); i++) {
        tl_reader_enter(&reader, &TL_ITEMS(tl_span, &trace.spans)[i]);
        tl_reader_visit_events(&reader, &visitor, 0, UINT64_MAX);
    }
    assert_true(tl_reader_free(&reader));
    tl_trace_close(&trace);
    return all;
}

/* Spoils the events of every block that ends in the range. */
static void spoil_events(uint64_t from_ns, uint64_t to_ns) {
    tl_text file = read_file(WHOLE);
    tl_trace trace = open_trace(WHOLE);
    tl_block_header header;
    size_t spoiled = 0;
    for (uint64_t at = trace.header.size; tl_trace_find_block(&trace, &at, trace.size, &header);
         at = tl_block_end(at, &header)) {
        if (header.kind == TL_BLOCK_EVENTS && header.last_ns >= from_ns && header.last_ns < to_ns) {
            ((char *)file.data)[at + sizeof header] ^= 1;
            spoiled++;
        }
    }
    assert_true(spoiled > 0);
    tl_trace_close(&trace);
    write_file(WHOLE, file);
}

static void shows_a_thread_that_waits_throughout_without_reading_the_rest(void **state) {
    (void)state;
    trace_start();
    trace_small_blocks(20, 200);
    tl_track *idle = trace_thread(11, "idle"), *busy = trace_thread(10, "busy");
    add_zone(trace_thread(12, "secret thread"), "secret zone", 1, 2);
    put_begin(idle, 5, site_at("secret name", 1));
    tl_writer_rename(
        &trace_writer, 1,
        tl_writer_cell(&trace_writer,
                       tl_writer_site(&trace_writer, &(tl_site){.name = tl_text_of("wait")})),
        6);
    PUT(idle, 7, ZONE_COLOR, site_at("", 2), .value = 0xabc);
    PUT(idle, 8, ZONE_TEXT, site_at("", 3), .text = tl_text_of("secret text"));
    add_filler(busy, 0, 100000);
    put_end(idle, 100000);
    finish_whole(100000);
    spoil_events(0, 47000);
    spoil_events(53000, 200000);
    assert_string_equal(CUT("--from", "50us", "--to", "51us", "-q")->errors, "");
    assert_string_equal(contents(), "wait,50000,51000,end,abc ");
    assert_int_equal(number(assert_clean(), "zones"), 10);
    assert_string_equal(rows_of(json_object_get(INFO(), "thread_list"), "name"), "idle busy ");
    assert_false(mentions("secret"));
}

static void clips_the_zones_of_a_custom_track(void **state) {
    (void)state;
    trace_start();
    trace_small_blocks(2, 4);
    tl_track *track =
        tl_writer_add_named_track(&trace_writer, 1, TL_TRACK_CUSTOM, tl_text_of("gpu"));
    tl_writer_group_track(&trace_writer, track, tl_text_of("devices"));
    const uint64_t times[][2] = {{250, 400}, {0, 100},   {50, 150}, {300, 310},
                                 {0, 900},   {100, 300}, {120, 130}};
    for (size_t i = 0; i < TL_COUNT(times); i++) {
        assert_true(tl_writer_select(&trace_writer, track));
        tl_site site = site_at("z", 1);
        tl_writer_place_zone(&trace_writer,
                             tl_writer_cell(&trace_writer, tl_writer_site(&trace_writer, &site)),
                             times[i][0], times[i][1]);
    }
    finish_whole(900);
    CUT("--from", "100ns", "--to", "300ns", "--thread", "devices");
    const char *expected = "z,250,300,end,0 z,100,150,start,0 z,100,300,end,0 z,100,300,whole,0 "
                           "z,120,130,whole,0 ";
    assert_string_equal(contents(), expected);
    assert_exit(RUN(TICKLINE, "merge", TRACE, "-o", WHOLE), 0);
    CUT("--thread", "devices");
    assert_string_equal(contents(), expected);
}

static void carries_in_the_running_fiber(void **state) {
    (void)state;
    trace_start();
    trace_small_blocks(10, 50);
    tl_track *a = trace_thread(10, "a"), *b = trace_thread(11, "b"), *c = trace_thread(12, "c");
    tl_track *fibers[3];
    for (size_t i = 0; i < TL_COUNT(fibers); i++)
        fibers[i] = tl_writer_add_named_track(&trace_writer, 1, TL_TRACK_FIBER,
                                              tl_text_of(WORDS("secret", "job", "other")[i]));
    PUT(a, 1, FIBER, (tl_site){0}, .value = fibers[0]->id);
    PUT(b, 2, FIBER, (tl_site){0}, .value = fibers[2]->id);
    add_filler(c, 0, 3000);
    PUT(a, 3000, FIBER, (tl_site){0}, .value = fibers[1]->id);
    put_begin(fibers[1], 3001, site_at("work", 1));
    add_filler(c, 3000, 5000);
    PUT(b, 5000, FIBER, (tl_site){0}, .value = 0);
    add_filler(c, 5000, 9000);
    put_end(fibers[1], 9000);
    PUT(a, 9001, FIBER, (tl_site){0}, .value = fibers[2]->id);
    finish_whole(9500);
    CUT("--from", "8us");
    assert_string_equal(contents(), "a>job,8000 work,8000,9000,start,0 a>other,9001 ");
    assert_false(mentions("secret"));
    CUT("--from", "8us", "--thread", "a", "--thread", "job");
    assert_string_equal(contents(), "a>job,8000 work,8000,9000,start,0 a>none,9001 ");
    assert_false(mentions("other"));
}

static void carries_in_what_was_declared(void **state) {
    (void)state;
    trace_start();
    trace_small_blocks(10, 50);
    tl_track *setup = trace_thread(10, "secret thread"), *worker = trace_thread(11, "worker");
    PUT(NULL, 0, MASK, (tl_site){0}, .value = 3);
    put_switch(1, "gfx", true);
    PUT(setup, 1, LOCK_CREATE, site_at("secret old lock", 1), .value = 64);
    PUT(setup, 2, LOCK_DESTROY, site_at("", 2), .value = 64);
    PUT(setup, 3, LOCK_CREATE, site_at("queue", 3), .value = 64);
    PUT(setup, 4, LOCK_CREATE, site_at("secret unused lock", 4), .value = 128);
    PUT(setup, 5, PLOT_SETTINGS, site_at("heap", 5), .extra = TL_PLOT_BYTES);
    PUT(setup, 6, PLOT_SETTINGS, site_at("secret plot", 6), .extra = TL_PLOT_BYTES);
    PUT(setup, 7, PARAMETER, site_at("speed", 0), .value = 1, .extra = TL_PARAMETER_LISTED);
    add_filler(worker, 0, 4000);
    PUT(setup, 4000, PARAMETER, site_at("speed", 0), .value = 2);
    PUT(setup, 4001, LOCK_NAME, site_at("jobs", 7), .value = 64);
    put_switch(4002, "gfx", false);
    PUT(NULL, 4003, MASK, (tl_site){0}, .value = 5);
    add_filler(worker, 4000, 9000);
    PUT(setup, 9000, LOCK_CREATE, site_at("late", 8), .value = 256);
    PUT(setup, 9001, PARAMETER, site_at("speed", 0), .value = 3);
    for (uint64_t i = 0; i < 2; i++) {
        PUT(worker, 9100 + 20 * i, LOCK_OBTAINED, site_at("", 9), .value = i ? 256 : 64);
        PUT(worker, 9110 + 20 * i, LOCK_RELEASED, site_at("", 10), .value = i ? 256 : 64);
    }
    PUT(worker, 9200, PLOT_INT, site_at("heap", 11), .value = 4096);
    finish_whole(9500);
    CUT("--from", "8us", "--thread", "worker");
    assert_string_equal(rows_of(REPORT("locks", TRACE, "--json", "--sort", "name"), "name,line"),
                        "jobs,3 late,8 ");
    assert_string_equal(rows_of(REPORT("plots", TRACE, "--json"), "name,format"), "heap,bytes ");
    assert_string_equal(rows_of(REPORT("parameters", TRACE, "--json"), "time_ns,value"),
                        "0,2 1001,3 ");
    json_t *info = assert_clean(), *before = REPORT("info", WHOLE, "--json");
    assert_true(
        json_equal(json_object_get(info, "channel_list"), json_object_get(before, "channel_list")));
    assert_true(
        json_equal(json_object_get(info, "capture_mask"), json_object_get(before, "capture_mask")));
    assert_false(mentions("secret"));
}

static void excuses_the_pairs_that_it_splits(void **state) {
    (void)state;
    trace_start();
    tl_track *a = trace_thread(10, "a"), *b = trace_thread(11, "b");
    PUT(a, 10, ALLOC, site_at("", 1), .value = 64, .extra = 8);
    PUT(a, 11, FLOW_BEGIN, site_at("job", 2), .value = 1);
    PUT(a, 12, ASYNC_BEGIN, site_at("request", 3), .value = 1);
    PUT(a, 13, LOCK_OBTAINED, site_at("", 4), .value = 128);
    PUT(a, 14, FRAME_BEGIN, site_at("load", 5));
    PUT(b, 20, FRAME_END, site_at("load", 6));
    PUT(b, 21, LOCK_RELEASED, site_at("", 7), .value = 128);
    PUT(b, 22, ASYNC_END, site_at("", 8), .value = 1);
    PUT(b, 23, FLOW_END, site_at("", 9), .value = 1);
    PUT(a, 24, ALLOC, site_at("", 1), .value = 64, .extra = 8);
    PUT(b, 30, FREE, site_at("", 10), .value = 64); /* the first block's, recorded late */
    finish_whole(10 * TL_SECOND);
    assert_string_equal(
        rows_of(json_object_get(REPORT("info", WHOLE, "--json"), "problem_list"), "kind"), "");
    const char *const cuts[] = {"--from=15ns", "--to=15ns", "--to=25ns", "--thread=a",
                                "--thread=b"};
    for (size_t i = 0; i < TL_COUNT(cuts); i++) {
        CUT(cuts[i]);
        assert_string_equal(problem_places(), "");
    }
}

static void make_two_processes(void) {
    trace_start();
    for (uint64_t second = 0; second < 2; second++) {
        if (second)
            (void)trace_process(20, "secret program");
        trace_fact(TL_FACT_HOST, second ? "secret host" : "desk");
        tl_track *thread = trace_thread(10 + 10 * (uint32_t)second, "main");
        for (uint64_t frame = 1; frame <= 6; frame++) {
            add_zone(thread, "step", frame * 100 - 90, frame * 100 - 10);
            PUT(thread, frame * 100 + second, FRAME, site_at("", 2));
            if (!second && frame % 3)
                put_record(thread, site_at("load", 3),
                           (tl_record){frame % 3 == 1 ? TL_RECORD_FRAME_BEGIN : TL_RECORD_FRAME_END,
                                       .time_ns = frame * 100 + 5});
        }
        put_record(thread, site_at("job", 4),
                   (tl_record){second ? TL_RECORD_FLOW_BEGIN : TL_RECORD_FLOW_END,
                               .time_ns = 650 - second, .value = 1});
    }
    finish_whole(700);
}

static const char *frame_list(const char *set) {
    return rows_of(REPORT("frames", TRACE, "--list", "--set", set, "--json"),
                   "start_ns,duration_ns");
}

static void takes_frames_and_processes(void **state) {
    (void)state;
    make_two_processes();
    CUT("--frames", "2-3", "--pid", "10");
    assert_string_equal(frame_list("main"), "0,100 100,100 ");
    assert_string_equal(contents(), "step,210,290,whole,0 step,310,390,whole,0 ");
    CUT("--frames", "0", "--pid", "10");
    assert_string_equal(contents(), "step,10,90,whole,0 ");
    CUT("--frames", "5-", "--pid", "20");
    assert_string_equal(contents(), "step,510,590,whole,0 ");
    CUT("--frames", "1", "--set", "load");
    assert_string_equal(frame_list("load"), "0,100 ");
    assert_string_equal(contents(), "step,410,490,whole,0 step,410,490,whole,0 ");
    CUT("--pid", "10");
    assert_int_equal(number(assert_clean(), "processes"), 1);
    assert_true(mentions("desk"));
    assert_false(mentions("secret"));
}

static void refuses_bad_choices_and_keeps_the_old_output(void **state) {
    (void)state;
    make_two_processes();
    write_file("out", tl_text_of("precious"));
    const char *const cases[][3] = {{"-q", "-q", "cut needs --from"},
                                    {"--from=5ns", "--to=5ns", "--to must be later"},
                                    {"--from=1h", "-q", "after the trace, which is 700 ns long"},
                                    {"--from=92ns", "--to=98ns", "the trace has no events there"},
                                    {"--thread=10", "--pid=20", "those threads have no events"},
                                    {"--thread=nobody", "-q", "no thread has"},
                                    {"--pid=99", "-q", "99"},
                                    {"--from=5", "-q", "not a time"},
                                    {"--frames=1", "--from=1ns", "choose one of"},
                                    {"--frames=1", "-q", "choose one with --pid"},
                                    {"--frames=9", "--pid=10", "no frame 9; the last is 6"},
                                    {"--frames=1", "--set=none", "no frame set"},
                                    {"--frames=3-1", "-q", "wrong way round"},
                                    {"--frames=-1", "-q", "not a range of frames"},
                                    {"--set=load", "--to=1s", "goes with --frames"},
                                    {"--to=1s", "--output=" WHOLE, "it is the trace itself"}};
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        process *cut = RUN(TICKLINE, "cut", WHOLE, "-o", "out", cases[i][0], cases[i][1]);
        assert_contains(assert_exit(cut, 2)->errors, cases[i][2]);
    }
    assert_true(tl_text_equal(read_file("out"), tl_text_of("precious")));
    assert_string_equal(RUN("ls", "-A")->output, "out\n" WHOLE "\n");
}

static void marks_damage_in_the_range_as_a_gap(void **state) {
    (void)state;
    trace_start();
    trace_small_blocks(10, 1000);
    tl_track *thread = trace_thread(10, "main");
    add_filler(thread, 0, 2000);
    PUT(thread, 2000, ALLOC, site_at("", 1), .value = 64, .extra = 8);
    add_filler(thread, 2000, 5000);
    PUT(thread, 5000, FREE, site_at("", 2), .value = 64);
    finish_whole(10 * TL_SECOND);
    spoil_events(1500, 3000);
    assert_contains(CUT("--thread", "main")->errors, "warning: " WHOLE " is damaged");
    assert_in_range(number(assert_clean(), "zones"), 25, 45);
}

/* ---- Real recordings ---- */

static void assert_no_new_problem(const json_t *whole) {
    json_t *info = INFO(), *count;
    assert_true(json_is_true(json_object_get(info, "complete")));
    const char *kind;
    json_object_foreach(json_object_get(info, "problems"), kind, count)
        assert_in_range(json_integer_value(count), 0, problems(whole, kind));
}

static void cuts_the_examples_anywhere(void **state) {
    (void)state;
    random_state = 4;
    const char *const programs[][3] = {{PREFORK, "--seconds", "1"}, {SERVER, "20"}, {GAME, "20"}};
    for (size_t i = 0; i < TL_COUNT(programs); i++) {
        assert_exit(
            RUN(TICKLINE, "run", "-o", WHOLE, programs[i][0], programs[i][1], programs[i][2]), 0);
        json_t *whole = REPORT("info", WHOLE, "--json");
        for (int round = 0; round < ROUNDS / 2; round++) {
            uint64_t length_ns = (uint64_t)number(whole, "duration_ns");
            uint64_t from_ns = random_below(length_ns / 2) * (round % 4 != 1);
            process *cut = RUN(TICKLINE, "cut", WHOLE, "-o", TRACE, "--from", ns(from_ns), "--to",
                               ns(from_ns + 1 + random_below(length_ns / 2)),
                               round % 3 == 2 ? "--thread=*e*" : NULL);
            if (cut->status)
                assert_contains(cut->errors, "no events there");
            else
                assert_no_new_problem(whole);
        }
    }
    CUT("--frames", "5-9");
    json_t *frames = REPORT("frames", WHOLE, "--list", "--set", "main", "--json"),
           *chosen = json_array();
    for (size_t i = 0; i < json_array_size(frames); i++) {
        json_t *frame = json_array_get(frames, i);
        if (number(frame, "frame") >= 5 && number(frame, "frame") <= 9)
            json_array_append(chosen, frame);
    }
    assert_int_equal(json_array_size(chosen), 5);
    assert_string_equal(
        rows_of(REPORT("frames", TRACE, "--list", "--set", "main", "--json"), "duration_ns"),
        rows_of(chosen, "duration_ns"));
    json_decref(chosen);
}

int main(void) {
    model_is_for_copying = true;
    const struct CMUnitTest tests[] = {
        TEST(equals_a_naive_filter),
        TEST(shows_a_thread_that_waits_throughout_without_reading_the_rest),
        TEST(clips_the_zones_of_a_custom_track),
        TEST(carries_in_the_running_fiber),
        TEST(carries_in_what_was_declared),
        TEST(excuses_the_pairs_that_it_splits),
        TEST(takes_frames_and_processes),
        TEST(refuses_bad_choices_and_keeps_the_old_output),
        TEST(marks_damage_in_the_range_as_a_gap),
        TEST(cuts_the_examples_anywhere)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
