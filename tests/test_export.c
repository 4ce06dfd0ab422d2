/* The Chrome export of each kind of record, on traces whose every time is known. */
#include "support_image.h"

#include "base/text.h"
#include "support_export.h"

#include <math.h>

static bool has(const json_t *event, const char *key, const char *text) {
    const char *value = json_string_value(json_object_get(event, key));
    return value && strcmp(value, text) == 0;
}

static long long nanoseconds(const json_t *event, const char *key) {
    return llround(json_number_value(json_object_get(event, key)) * 1000);
}

/* The events whose `key` is `text`, a line each: phase, scope, name, tid, nanoseconds, id, args. */
static const char *lines_of(const json_t *events, const char *key, const char *text) {
    tl_buffer out = tl_buffer_make(&tl_heap);
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i), *arguments = json_object_get(event, "args");
        if (!has(event, key, text))
            continue;
        json_t *id = json_object_get(json_object_get(event, "id2"), "local");
        tl_text_format(&out, "%s%s %s @%lld", string(event, "ph"),
                       json_object_get(event, "s") ? string(event, "s") : "", string(event, "name"),
                       number(event, "tid"));
        if (json_object_get(event, "ts"))
            tl_text_format(&out, " %lld", nanoseconds(event, "ts"));
        if (json_object_get(event, "dur"))
            tl_text_format(&out, "+%lld", nanoseconds(event, "dur"));
        if (id || (id = json_object_get(event, "id")))
            tl_text_format(&out, " #%s", json_string_value(id));
        if (arguments)
            tl_text_format(&out, " %s", (char *)keep(json_dumps(arguments, JSON_COMPACT)));
        tl_buffer_add_byte(&out, '\n');
    }
    tl_buffer_add_byte(&out, '\0');
    for (size_t i = 0; i < out.size; i++)
        out.data[i] = out.data[i] == '"' ? '\'' : out.data[i];
    return keep(out.data);
}

#define assert_category(category, expected)                                                        \
    assert_string_equal(lines_of(EXPORTED(), "cat", category), expected)
#define assert_phase(phase, expected)                                                              \
    assert_string_equal(lines_of(EXPORTED(), "ph", phase), expected)

static tl_track *first, *second;

static void start_two_threads(void) {
    trace_start();
    trace_small_blocks(3, 6);
    first = trace_thread(10, "main");
    second = trace_thread(11, "worker");
}

static tl_track *add_track(tl_track_kind kind, const char *name) {
    return tl_writer_add_named_track(&trace_writer, 1, kind, tl_text_of(name));
}

static void lone_records(void **state) {
    (void)state;
    start_two_threads();
    PUT(first, 1, PLOT_INT, site_at("i", 1), .value = (uint64_t)INT64_MIN + 1);
    PUT(first, 2, PLOT_UINT, site_at("u", 1), .value = INT64_MAX);
    PUT(first, 3, PLOT_UINT, site_at("u", 1), .value = UINT64_MAX);
    PUT(first, 4, PLOT, site_at("r", 1), .value = UINT64_C(0xfff0) << 48);
    PUT(first, 5, MESSAGE, site_at("", 1), .text = tl_text_of("plain"));
    PUT(first, 6, MESSAGE, site_at("", 1), .value = 0xff, .extra = 4, .text = tl_text_of("low"));
    PUT(first, 7, INSTANT, site_at("mine", 1), .extra = 0);
    PUT(second, 8, INSTANT, site_at("ours", 1), .extra = 1);
    PUT(second, 9, HALF_ZONE, site_at("load", 1), .value = 0);
    PUT(second, 10, PARAMETER, site_at("speed", 1), .value = (uint64_t)INT64_C(-2));
    PUT(NULL, 11, PARAMETER, site_at("fog", 1), .value = 1,
        .extra = TL_PARAMETER_BOOLEAN | TL_PARAMETER_BY_RECORDER);
    PUT(NULL, 12, MASK, site_at("", 0), .value = UINT64_MAX);
    PUT(NULL, 13, CHANNEL, site_in("gfx", "", 0), .duration_ns = 2, .value = 16,
        .extra = TL_CHANNEL_SWITCHED);
    put_record(first, site_at("later", 1), (tl_record){500, .time_ns = 14});
    put_begin(first, 20, site_in("gfx", "cull", 1));
    put_end(first, 25);
    trace_finish(30);
    assert_phase("C", "C i @1 1 {'value':-9223372036854775807}\n"
                      "C u @1 2 {'value':9223372036854775807}\n"
                      "C u @1 3 {'value':'18446744073709551615'}\n"
                      "C speed @2 10 {'parameter':-2}\n"
                      "C fog @0 11 {'parameter':1}\n");
    assert_category("plot", "it r @1 4 {'value':'-Infinity'}\n");
    assert_category("message",
                    "it plain @1 5\nit low @1 6 {'severity':'warning','color':'#0000ff'}\n");
    assert_category("instant", "it mine @1 7\nip ours @2 8\n");
    assert_category("half_zone", "it load @2 9\n");
    assert_contains(lines_of(EXPORTED(), "cat", "parameter"),
                    "ip speed @2 10 {'value':-2,'set_by':'program'}\n");
    assert_contains(lines_of(EXPORTED(), "cat", "parameter"),
                    "ip fog @0 11 {'value':true,'set_by':'recorder'}\n");
    assert_category("mask", "ip capture mask @0 12 {'mask':'0xffffffffffffffff'}\n");
    assert_category("channel",
                    "ip gfx @0 13 {'on':false,'switched':true,'mask':'0x10','duration_ns':2}\n");
    assert_category("gfx", "X cull @1 20+5\n");
    assert_null(named(EXPORTED(), "later"));
}

static void groups_and_facts(void **state) {
    (void)state;
    start_two_threads();
    tl_track *third = trace_thread(12, "other");
    tl_writer_group_track(&trace_writer, first, tl_text_of("pool"));
    tl_writer_group_track(&trace_writer, third, tl_text_of("pool"));
    tl_writer_add_fact(&trace_writer, 1, TL_FACT_HOST, tl_text_of("old"));
    tl_writer_add_fact(&trace_writer, 1, TL_FACT_ARGUMENT, tl_text_of("./game"));
    tl_writer_add_fact(&trace_writer, 1, TL_FACT_HOST, tl_text_of("box"));
    tl_writer_add_fact(&trace_writer, 1, TL_FACT_ARGUMENT, tl_text_of(""));
    tl_writer_add_fact(&trace_writer,
                       tl_writer_add_process(&trace_writer, 20, tl_text_of("server")),
                       TL_FACT_CORES, tl_text_of("8"));
    trace_finish(30);
    json_t *events = EXPORTED();
    assert_string_equal(lines_of(events, "name", "thread_name"),
                        "M thread_name @1 {'name':'pool: main','system_id':10,'group':'pool'}\n"
                        "M thread_name @2 {'name':'worker','system_id':11}\n"
                        "M thread_name @3 {'name':'pool: other','system_id':12,'group':'pool'}\n");
    long long index =
        number(json_object_get(named(events, "thread_sort_index"), "args"), "sort_index");
    assert_true(index > 0);
    assert_string_equal(lines_of(events, "name", "thread_sort_index"),
                        format("M thread_sort_index @1 {'sort_index':%lld}\nM thread_sort_index @3 "
                               "{'sort_index':%lld}\n",
                               index, index));
    assert_category("process", "ip process @0 0 {'arguments':['./game',''],'host':'box'}\nip "
                               "process @0 0 {'cores':'8'}\n");
}

static void frames(void **state) {
    (void)state;
    start_two_threads();
    PUT(second, 20, FRAME_END, site_at("audio", 1), .value = 0);
    PUT(second, 25, FRAME_END, site_at("audio", 1), .value = 0);
    PUT(second, 45, FRAME_END, site_at("audio", 1), .value = 0);
    PUT(first, 1, FRAME, site_at("", 1), .value = 0);
    PUT(first, 2, FRAME, site_at("physics", 1), .value = 0);
    for (uint64_t time_ns = 10; time_ns <= 50; time_ns += 20)
        PUT(first, time_ns, FRAME_BEGIN, site_at("audio", 1), .value = 0);
    put_switch(35, "", true);
    trace_finish(60);
    assert_category("frame",
                    "ip frame @1 1\nip physics @1 2\n"
                    "b audio @1 10 #0x1 {'frame':0}\ne audio @1 20 #0x1\n"
                    "b audio @1 30 #0x2 {'frame':1,'across_gap':true}\ne audio @1 45 #0x2\n"
                    "b audio @1 50 #0x3 {'frame':2,'unfinished':true}\ne audio @1 60 #0x3\n");
}

static void images_are_screenshots(void **state) {
    (void)state;
    enum { COUNT = 12 };
    start_two_threads();
    for (uint64_t i = 0; i < COUNT; i++) {
        put_card(first, 100 * i + 90, "", (uint32_t)(i % 3), i % 2 ? TL_IMAGE_JPEG : TL_IMAGE_RGB,
                 (uint8_t)(20 * i));
        PUT(first, 100 * i + 100, FRAME, site_at("", 1), .value = 0);
    }
    PUT(first, 2000, FRAME_IMAGE, site_at("", 1), .value = 1, .text = tl_text_of("no picture"));
    trace_finish(2000);
    json_t *events = EXPORTED();
    int seen = 0;
    unsigned remainders = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i), *arguments = json_object_get(event, "args");
        if (!has(event, "ph", "O"))
            continue;
        assert_true(has(event, "name", "Screenshot") &&
                    has(event, "cat", "disabled-by-default-devtools.screenshot") &&
                    string(event, "id"));
        int frame = seen - seen % 3;
        assert_int_equal(number(arguments, "frame"), frame);
        assert_int_equal(nanoseconds(event, "ts"), 100 * frame + (seen % 3 ? 100 : 90));
        write_file("text", tl_text_of(string(arguments, "snapshot")));
        assert_exit(RUN("/bin/sh", "-c", "base64 -d text >jpeg && base64 -w0 jpeg | cmp - text"),
                    0);
        assert_card(read_file("jpeg"), 20 * seen++);
        remainders |= 1U << read_file("jpeg").size % 3;
    }
    assert_int_equal(seen, COUNT);
    assert_int_equal(remainders, 7); /* every kind of padding came up */
}

static void flows_get_an_id_for_each_use(void **state) {
    (void)state;
    start_two_threads();
    PUT(second, 5, FLOW_END, site_at("", 3), .value = 9);
    PUT(second, 20, FLOW_STEP, site_at("", 2), .value = UINT64_MAX);
    PUT(second, 30, FLOW_END, site_at("", 3), .value = UINT64_MAX);
    PUT(second, 70, FLOW_STEP, site_at("", 2), .value = UINT64_MAX);
    PUT(second, 80, FLOW_END, site_at("", 3), .value = UINT64_MAX);
    PUT(first, 10, FLOW_BEGIN, site_at("job", 1), .value = UINT64_MAX);
    PUT(first, 30, FLOW_BEGIN, site_at("job", 1), .value = UINT64_MAX);
    PUT(first, 40, FLOW_BEGIN, site_at("again", 1), .value = UINT64_MAX);
    PUT(first, 45, FLOW_END, site_at("", 3), .value = UINT64_MAX);
    PUT(first, 50, FLOW_BEGIN, site_at("cut", 1), .value = UINT64_MAX);
    put_switch(60, "", true);
    trace_finish(90);
#define STAGE(name) " {'stage':'" name "','id':'0xffffffffffffffff'}\n"
    /* clang-format off */
    assert_category("flow",
        "it unknown flow @2 5 {'stage':'end','id':'0x9'}\n"
        "it job @1 10" STAGE("begin") "s job @1 10 #0x1\n"
        "it job @2 20" STAGE("step") "t job @2 20 #0x1\n"
        "it job @2 30" STAGE("end") "f job @2 30 #0x1\n"
        "it job @1 30" STAGE("begin") "s job @1 30 #0x2\n"
        "it again @1 40" STAGE("begin") "s again @1 40 #0x3\n"
        "it again @1 45" STAGE("end") "f again @1 45 #0x3\n"
        "it cut @1 50" STAGE("begin") "s cut @1 50 #0x4\n"
        "it cut @2 70" STAGE("step")
        "it cut @2 80" STAGE("end"));
    /* clang-format on */
    assert_string_equal(lines_of(EXPORTED(), "bp", "e"), "f job @2 30 #0x1\nf again @1 45 #0x3\n");
}

static void an_async_end_has_its_begins_name(void **state) {
    (void)state;
    start_two_threads();
    PUT(second, 30, ASYNC_END, site_at("", 2), .value = 7);
    PUT(second, 35, ASYNC_END, site_at("", 2), .value = 99);
    PUT(first, 10, ASYNC_BEGIN, site_in("net", "request", 1), .value = 7);
    PUT(first, 20, ASYNC_BEGIN, site_at("upload", 1), .value = 8);
    PUT(first, 5000, ASYNC_BEGIN, site_at("request", 1), .value = 7);
    PUT(first, 6000, ASYNC_END, site_at("", 2), .value = 8);
    trace_finish(9000);
    assert_category(
        "async", "b request @1 10 #0x1 {'id':'0x7','channel':'net'}\ne request @2 30 #0x1\n"
                 "b upload @1 20 #0x2 {'id':'0x8'}\ne upload @1 6000 #0x2\n"
                 "b request @1 5000 #0x3 {'id':'0x7','unfinished':true}\ne request @1 9000 #0x3\n");
}

static void fibers_have_rows_and_show_on_their_threads(void **state) {
    (void)state;
    start_two_threads();
    tl_track *job = add_track(TL_TRACK_FIBER, "job"), *idle = add_track(TL_TRACK_FIBER, "idle");
    PUT(first, 10, FIBER, site_at("", 0), .value = job->id);
    put_begin(job, 15, site_at("work", 1));
    PUT(first, 20, FIBER, site_at("", 0), .value = idle->id);
    PUT(first, 25, FIBER, site_at("", 0), .value = 0);
    PUT(second, 30, FIBER, site_at("", 0), .value = job->id);
    put_end(job, 35);
    PUT(first, 40, FIBER, site_at("", 0), .value = idle->id);
    put_begin(first, 50, site_at("own", 1)); /* the record of its leaving is missing */
    put_end(first, 55);
    trace_finish(60);
    assert_phase("X",
                 "X job @1 10+10 {'fiber_tid':3}\nX idle @1 20+5 {'fiber_tid':4}\nX work @3 15+20\n"
                 "X idle @1 40+10 {'fiber_tid':4,'end_lost':true}\nX own @1 50+5\nX job @2 30+30 "
                 "{'fiber_tid':3,'unfinished':true}\n");
    assert_contains(lines_of(EXPORTED(), "name", "thread_name"),
                    "@3 {'name':'job','system_id':0,'kind':'fiber'}");
}

static void overlapping_zones_go_on_lanes(void **state) {
    (void)state;
    trace_start();
    tl_track *queue = add_track(TL_TRACK_CUSTOM, "queue");
    (void)trace_thread(10, "main");
    put_placed(queue, "a", 100, 200);
    put_placed(queue, "b", 150, 250);
    put_placed(queue, "c", 200, 300);
    put_placed(queue, "d", 10, 100);
    put_placed(queue, "e", 0, 400);
    trace_finish(400);
    assert_phase("X",
                 "X a @1 100+100\nX b @3 150+100\nX c @1 200+100\nX d @1 10+90\nX e @4 0+400\n");
    assert_contains(lines_of(EXPORTED(), "name", "thread_name"),
                    "@4 {'name':'queue (3)','system_id':0,'kind':'custom'}");
}

/* Returns how many found no lane. Each zone's name is its start and end. */
static size_t check_random_zones(uint64_t longest_ns) {
    enum { COUNT = 1500 };
    trace_start();
    tl_track *queue = add_track(TL_TRACK_CUSTOM, "queue");
    for (uint64_t i = 0; i < COUNT; i++) {
        uint64_t start_ns = 10 * i + random_below(100),
                 end_ns = start_ns + random_below(longest_ns);
        if (i % 100 == 99)
            start_ns = random_below(start_ns);
        put_placed(queue, format("%ju %ju", (uintmax_t)start_ns, (uintmax_t)end_ns), start_ns,
                   end_ns);
    }
    trace_finish(TL_SECOND);
    json_t *events = EXPORTED();
    struct {
        long long tid;
        double start, end;
    } slices[COUNT];
    size_t count = 0, spans = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i);
        bool is_slice = has(event, "ph", "X");
        if (!is_slice && !has(event, "ph", "b"))
            continue;
        long long start_ns = nanoseconds(event, "ts");
        assert_string_equal(string(event, "name"),
                            format("%lld %lld", start_ns,
                                   is_slice ? start_ns + nanoseconds(event, "dur")
                                            : nanoseconds(json_array_get(events, i + 1), "ts")));
        spans += !is_slice;
        if (!is_slice)
            continue;
        long long tid = slices[count].tid = number(event, "tid");
        double start = slices[count].start = json_number_value(json_object_get(event, "ts"));
        double end = slices[count].end = start + json_number_value(json_object_get(event, "dur"));
        for (size_t other = 0; other < count; other++)
            assert_true(slices[other].tid != tid || slices[other].end <= start ||
                        end <= slices[other].start);
        count++;
    }
    assert_int_equal(count + spans, COUNT);
    return spans;
}

static void no_lane_has_an_overlap_and_no_zone_is_lost(void **state) {
    (void)state;
    assert_int_equal(check_random_zones(40), 0);
    assert_true(check_random_zones(3000) > 0);
}

static void each_pool_is_a_counter(void **state) {
    (void)state;
    start_two_threads();
    PUT(second, 40, FREE, site_at("", 2), .value = 0x200);
    PUT(first, 10, ALLOC, site_at("", 1), .value = 0x100, .extra = 64);
    PUT(first, 20, REALLOC_BEGIN, site_at("", 1), .value = 0x100);
    PUT(first, 21, REALLOC_END, site_at("", 1), .value = 0x200, .extra = 100);
    PUT(first, 50, ALLOC, site_at("", 1), .value = 0x100, .extra = 8);
    PUT(first, 60, ALLOC, site_at("arena", 1), .value = 0x100, .extra = 1);
    PUT(first, 61, ALLOC, site_at("arena", 1), .value = 0x101, .extra = 2);
    PUT(first, 70, DISCARD, site_at("arena", 1), .value = 0);
    trace_finish(80);
    assert_string_equal(lines_of(EXPORTED(), "name", "memory"),
                        "C memory @0 10 {'bytes':64}\nC memory @0 21 {'bytes':100}\nC memory @0 40 "
                        "{'bytes':0}\nC memory @0 50 {'bytes':8}\n");
    assert_string_equal(lines_of(EXPORTED(), "name", "memory: arena"),
                        "C memory: arena @0 60 {'bytes':1}\nC memory: arena @0 61 {'bytes':3}\nC "
                        "memory: arena @0 70 {'bytes':0}\n");
}

static void waits_are_slices_and_holds_are_spans(void **state) {
    (void)state;
    start_two_threads();
    PUT(second, 20, LOCK_WAIT, site_at("", 5), .value = 0xa0, .extra = 1);
    PUT(second, 40, LOCK_OBTAINED, site_at("", 5), .value = 0xa0, .extra = 1);
    PUT(first, 1, LOCK_CREATE, site_at("queue", 1), .value = 0xa0);
    put_begin(first, 5, site_at("push", 2));
    PUT(first, 10, LOCK_OBTAINED, site_at("", 3), .value = 0xa0);
    put_end(first, 15);
    PUT(first, 40, LOCK_RELEASED, site_at("", 4), .value = 0xa0);
    PUT(first, 50, LOCK_WAIT, site_at("", 3), .value = 0xa0);
    PUT(first, 55, LOCK_FAILED, site_at("", 3), .value = 0xa0);
    trace_finish(60);
#define AT(line) "'line':" #line ",'file':'src/game.c',"
    /* clang-format off */
    assert_category("lock",
        "b hold: queue @1 10 #0x1 {'address':'0xa0'," AT(3) "'holder':'main','holder_zone':'push'}\n"
        "e hold: queue @1 40 #0x1\n"
        "X wait: queue @2 20+20 {'address':'0xa0','shared':true," AT(5) "'holder':'main','holder_zone':'push'}\n"
        "X wait: queue @1 50+5 {'address':'0xa0'," AT(3) "'holder':'worker','gave_up':true}\n"
        "b hold: queue @2 40 #0x2 {'address':'0xa0','shared':true," AT(5) "'holder':'worker','unfinished':true}\n"
        "e hold: queue @2 60 #0x2\n");
    /* clang-format on */
}

/* Every kind, with fields that no recorder would write, and a hostile name wherever one can go. */
static void any_record_at_all_gives_strict_json(void **state) {
    (void)state;
    const char *name = "\"\\\033\xff,\n";
    trace_start();
    trace_small_blocks(200, 1000);
    tl_track *tracks[] = {NULL, trace_thread(10, name), trace_thread(11, ""),
                          add_track(TL_TRACK_FIBER, name), add_track(TL_TRACK_CUSTOM, name)};
    tl_writer_group_track(&trace_writer, tracks[1], tl_text_of(name));
    tl_writer_add_fact(&trace_writer, 1, TL_FACT_APP_INFO, tl_text_of(name));
    for (uint64_t time_ns = 0; time_ns < 5000; time_ns++) {
        tl_record record = {(uint32_t)random_below(TL_RECORD_KINDS), .time_ns = time_ns,
                            .value = random_below(4), .extra = random_below(3),
                            .text = tl_text_of(name)};
        if (record.kind == TL_RECORD_LOSS || record.kind == TL_RECORD_PROBLEM)
            record.value = 1;
        else if (random_below(8) == 0)
            *(random_below(2) ? &record.value : &record.extra) = random_below(UINT32_MAX)
                                                                 << random_below(16);
        put_record(tracks[random_below(TL_COUNT(tracks))],
                   site_in(name, random_below(2) ? name : "", 1), record);
    }
    put_placed(tracks[4], name, 1, 5);
    trace_finish(5000);
    json_t *events = EXPORTED();
    for (const char *const *category = WORDS("flow", "async", "lock", "memory", "frame", "fiber");
         *category; category++)
        assert_contains(lines_of(events, "cat", *category), "'\\\033\xef\xbf\xbd,\n");
    for (const char *const *command = WORDS("frames", "plots", "messages", "parameters"); *command;
         command++) {
        assert_true(json_array_size(REPORT(*command, TRACE, "--json")) > 0);
        assert_null(strchr(assert_exit(RUN(TICKLINE, *command, TRACE), 0)->output, '\033'));
    }
    assert_exit(RUN(TICKLINE, "frames", TRACE, "--images", "out"), 0);
}

static void paired_events_stream(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("it would measure the sanitizer's memory");
    long peaks_kib[2];
    for (uint64_t run = 0; run < 2; run++) {
        uint64_t count = 50000 << 2 * run;
        start_two_threads();
        trace_small_blocks(1 << 14, 1 << 18);
        static const tl_record_kind kinds[] = {
            TL_RECORD_FLOW_BEGIN, TL_RECORD_ASYNC_BEGIN, TL_RECORD_ALLOC, TL_RECORD_FRAME_BEGIN,
            TL_RECORD_FLOW_END,   TL_RECORD_ASYNC_END,   TL_RECORD_FREE,  TL_RECORD_FRAME_END};
        for (uint64_t i = 0; i < count * TL_COUNT(kinds); i++)
            put_record(
                i % 8 < 4 ? first : second, site_at("work", 1),
                (tl_record){kinds[i % 8], .time_ns = 1000 * i, .value = 1 + i / 8, .extra = 8});
        trace_finish(8000 * count);
        peaks_kib[run] =
            assert_exit(RUN(TICKLINE, "export", TRACE, "-f", "chrome", "-o", "/dev/null"), 0)
                ->peak_kib;
    }
    assert_true(peaks_kib[1] < peaks_kib[0] + 2048); /* 14 bytes for each further id */
}

static void a_programs_work_is_paired(void **state) {
    (void)state;
    assert_exit(RECORD(subject, "requests"), 0);
    assert_clean();
    json_t *events = EXPORTED();
    const struct {
        const char *key, *text;
        size_t count;
    } expected[] = {{"ph", "s", 2},
                    {"ph", "f", 2},
                    {"name", "request", 4},
                    {"name", "memory", 4},
                    {"cat", "fiber", 2},
                    {"name", "wait: queue", 2},
                    {"name", "hold: queue", 4}};
    for (size_t i = 0; i < TL_COUNT(expected); i++)
        assert_int_equal(count_lines(lines_of(events, expected[i].key, expected[i].text)),
                         expected[i].count);
    long long fiber = number(json_object_get(named(events, "handler"), "args"), "fiber_tid");
    assert_int_equal(number(named(events, "serve"), "tid"), fiber);
    assert_contains(lines_of(events, "ph", "f"), format("f job @%lld ", fiber));
    assert_int_equal(nanoseconds(named(events, "second"), "ts") -
                         nanoseconds(named(events, "first"), "ts"),
                     500);
    assert_int_not_equal(number(named(events, "second"), "tid"),
                         number(named(events, "first"), "tid"));
    json_t *early = named(events, "since boot");
    assert_int_equal(nanoseconds(early, "ts"), 0);
    assert_int_equal(nanoseconds(early, "dur"), nanoseconds(named(events, "first"), "ts"));
    assert_true(number(json_object_get(early, "args"), "whole_duration_ns") >
                nanoseconds(early, "dur"));
    assert_contains(lines_of(events, "name", "thread_name"), "'pool: server'");
    assert_contains(lines_of(events, "name", "process"), "'requests'],'app_info':['build 7']");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(lone_records),
        TEST(groups_and_facts),
        TEST(frames),
        TEST(images_are_screenshots),
        TEST(flows_get_an_id_for_each_use),
        TEST(an_async_end_has_its_begins_name),
        TEST(fibers_have_rows_and_show_on_their_threads),
        TEST(overlapping_zones_go_on_lanes),
        TEST(no_lane_has_an_overlap_and_no_zone_is_lost),
        TEST(each_pool_is_a_counter),
        TEST(waits_are_slices_and_holds_are_spans),
        TEST(any_record_at_all_gives_strict_json),
        TEST(paired_events_stream),
        TEST_BOTH(a_programs_work_is_paired),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
