/* The exports of profiles, ranges of time, and what the command does with its output. */
#include "support_export.h"

#include "base/text.h"
#include "convert/numbering.h"
#include "convert/speedscope_order.h"
#include "support_hot.h"

#include <fcntl.h>

#define FORMATS WORDS("chrome", "perfetto", "speedscope", "pprof", "folded")

static const char *text_of(const char *const *words) {
    (void)export_trace(words);
    return read_file("out").data;
}
#define TEXT_OF(...) text_of(WORDS(__VA_ARGS__))

static void write_frames(void) {
    trace_start();
    trace_small_blocks(3, 6);
    tl_track *main = trace_thread(10, "main"), *other = trace_thread(11, "");
    tl_track *queue =
        tl_writer_add_named_track(&trace_writer, 1, TL_TRACK_CUSTOM, tl_text_of("queue"));
    for (uint64_t start_ns = 100; start_ns <= 200; start_ns += 100) {
        put_begin(main, start_ns, site_at("frame", 4));
        put_timed(main, "f<int>(a;b)\n", start_ns + 10, start_ns + 40);
        put_end(main, start_ns + 50);
    }
    put_timed(other, "frame", 120, 125);
    put_placed(queue, "late", 150, 260);
    put_placed(queue, "early", 20, 160);
    put_begin(main, 280, site_at("endless", 5));
    trace_finish(300);
}

static void folded_zones(void **state) {
    (void)state;
    write_frames();
    assert_string_equal(TEXT_OF("folded"),
                        "early 140\nlate 110\nframe 40\nframe;f<int>(a,b)\\n 60\nframe 5\n");
    assert_string_equal(TEXT_OF("folded", "--by-thread", "--from", "110ns", "--to", "150ns"),
                        "main;frame;f<int>(a,b)\\n 30\nthread 11;frame 5\n");
}

static void pprof_zones(void **state) {
    (void)state;
    write_frames();
    assert_string_equal(READ_BACK("pprof"), "zones/count wall/nanoseconds duration=300 period=0\n"
                                            "main,pid=10,tid=10 frame:4 2 40\n"
                                            "main,pid=10,tid=10 frame:4>f<int>(a;b)\n:1 2 60\n"
                                            "queue,pid=10 early:1 1 140\n"
                                            "queue,pid=10 late:1 1 110\n"
                                            "thread 11,pid=10,tid=11 frame:1 1 5\n");
    assert_contains(decoded(true, NULL, NULL),
                    "6: \"\" 9: 1000000000000000000 10: 300 6: \"zones\"");
    assert_string_equal(READ_BACK("pprof", "--from", "205ns"),
                        "zones/count wall/nanoseconds duration=95 period=0\n"
                        "main,pid=10,tid=10 frame:4>f<int>(a;b)\n:1 1 30\n");
}

static void speedscope_zones(void **state) {
    (void)state;
    write_frames();
    assert_string_equal(READ_BACK("speedscope"),
                        "main: evented 0 to 300 nanoseconds\n"
                        "frame>f<int>(a;b)\n 110+30\nframe 100+50\n"
                        "frame>f<int>(a;b)\n 210+30\nframe 200+50\nendless 280+20\n"
                        "thread 11: evented 0 to 300 nanoseconds\nframe 120+5\n"
                        "queue: evented 0 to 300 nanoseconds\nlate 150+110\n"
                        "queue (2): evented 0 to 300 nanoseconds\nearly 20+140\n");
    json_t *frames =
        json_object_get(json_object_get(parse_json(read_file("out").data), "shared"), "frames");
    assert_int_equal(json_array_size(frames), 6);
    assert_int_equal(number(named(frames, "endless"), "line"), 5);
    assert_string_equal(READ_BACK("speedscope", "--from", "200ns", "--to", "201ns"),
                        "main: evented 200 to 250 nanoseconds\nframe 200+50\n");
}

/* Without the zones of no length, and with each other's row before it. */
static const char *with_lengths(const char *lines) {
    tl_buffer out = tl_buffer_make(&tl_heap);
    const char *row = "";
    for (char *rest = keep(strdup(lines)), *line; (line = strsep(&rest, "\n")) && *line;) {
        if (strchr(line, ':'))
            row = format("%s ", strsep(&line, ":"));
        else if (!strstr(line, "+0"))
            tl_text_format(&out, "%s%s\n", row, line);
    }
    tl_buffer_add_byte(&out, '\0');
    return sorted_lines(keep(out.data));
}

static void speedscope_zones_nest_however_many_share_a_nanosecond(void **state) {
    (void)state;
    const char *expected = write_crowded_zones(0, UINT64_MAX), *lines = READ_BACK("speedscope");
    assert_int_equal(count_lines(lines), count_lines(expected) + 3);
    assert_string_equal(with_lengths(lines), with_lengths(expected));
    expected = write_crowded_zones(20, 60);
    assert_string_equal(with_lengths(READ_BACK("speedscope", "--from", "20ns", "--to", "60ns")),
                        with_lengths(expected));
}

static void speedscope_counts_the_zones_that_it_has_no_row_for(void **state) {
    (void)state;
    trace_start();
    tl_track *queue =
        tl_writer_add_named_track(&trace_writer, 1, TL_TRACK_CUSTOM, tl_text_of("queue"));
    for (int i = 0; i < 70; i++)
        put_placed(queue, "all at once", 1, 5);
    trace_finish(5);
    assert_contains(EXPORT("speedscope")->errors, "6 zones are left out");
}

static void samples(void **state) {
    (void)state;
    trace_start();
    write_sampled_program();
    const char *expected =
        assert_exit(RUN(TICKLINE, "flame", TRACE, "--folded", "--inlined", "--by-thread"), 0)
            ->output;
    assert_contains(expected, "main;main;update;clamp 40\n");
    assert_string_equal(TEXT_OF("folded", "--inlined", "--by-thread"), expected);
    assert_string_equal(TEXT_OF("folded", "--samples", "--from", "35ms", "--to", "45ms"),
                        "main;update 10\n");

    const char *lines = READ_BACK("pprof", "--samples");
    assert_contains(lines,
                    "samples/count cpu/nanoseconds duration=100000000 period=1000000\nmodule ");
    assert_contains(lines, "module /lib/libbare.so\n");
    assert_contains(lines, "main,pid=10,tid=10 main:20>update:12+clamp:3 40 40000000\n");
    assert_contains(lines, "worker,pid=10,tid=11 [libbare.so]:0>[libbare.so]:0 10 10000000\n");
    assert_contains(READ_BACK("pprof", "--counter", "cache_misses", "--to", "60ms"),
                    "samples/count cache_misses/count duration=60000000 period=10\n");

    assert_string_equal(
        READ_BACK("speedscope", "--inlined", "--from", "38ms", "--to", "41ms"),
        "main: sampled 0 to 3000000 nanoseconds\n"
        "main>update>clamp 1000000\nmain>update>clamp 1000000\nmain>update 1000000\n");
    assert_string_equal(READ_BACK("speedscope", "--counter", "cache_misses", "--from", "59ms"),
                        "main: sampled 0 to 920 none\nmain>update 10\nmain>update>" HOSTILE_NAME
                        " 910\n");
    assert_contains(READ_BACK("speedscope", "--samples"),
                    "\nworker: sampled 0 to 10000000 nanoseconds\n");
}

static void pprofs_own_schema_reads_it(void **state) {
    (void)state;
    trace_start();
    write_sampled_program();
    EXPORT("pprof", "--samples");
    const char *text = decoded(true, "profile.proto", "perftools.profiles.Profile");
    for (const char *const *part =
             WORDS("value: 20 value: 20000000 label { key: 2 str: ", "label { key: 3 num: 10 }",
                   "address: 4112 line { function_id: ", "line: 12 }",
                   "memory_limit: 49 filename: ", "has_functions: true has_filenames: true",
                   "has_line_numbers: true has_inline_frames: true", "string_table: \"clamp\"",
                   "time_nanos: 1000000000000000000 duration_nanos: 100000000",
                   "period_type { type: ", "period: 1000000");
         *part; part++)
        assert_contains(text, *part);
    trace_start();
    tl_module module = {tl_text_of("/lib/libbare.so"), .build_id = tl_text_of("\x01\xab")};
    put_frames(trace_thread(10, "main"), 1, tl_sample_extra(TL_COUNTER_TIME, 1),
               &(tl_stack_frame){tl_writer_add_module(&trace_writer, &module), 16}, 1);
    trace_finish(5);
    EXPORT("pprof", "--samples");
    text = decoded(true, "profile.proto", "perftools.profiles.Profile");
    assert_contains(text, "mapping { id: 1 memory_limit: 17 filename: 6 build_id: 7 ");
    assert_contains(text, "string_table: \"/lib/libbare.so\" string_table: \"01ab\"");
    trace_start();
    put_timed(trace_thread(10, "\xff"), "\xc0", 1, 4); /* protoc refuses what is not UTF-8 */
    trace_finish(5);
    EXPORT("pprof");
    text = decoded(true, "profile.proto", "perftools.profiles.Profile");
    assert_contains(text, "sample_type { type: 1 unit: 2 } sample_type { type: 3 unit: 4 } sample "
                          "{ location_id: 1 value: 1 value: 3 ");
    assert_contains(text, "function { id: 1 name: 5 filename: 6 start_line: 1 }");
    assert_contains(text, "string_table: \"\\357\\277\\275\"");
}

static void what_starts_in_a_range_is_whole(void **state) {
    (void)state;
    trace_start();
    trace_small_blocks(2, 4);
    tl_track *main = trace_thread(10, "main"), *other = trace_thread(11, "other");
    tl_track *job = tl_writer_add_named_track(&trace_writer, 1, TL_TRACK_FIBER, tl_text_of("job"));
    trace_fact(TL_FACT_HOST, "box");
    put_begin(main, 1, site_at("before", 1));
    PUT(main, 2, ZONE_TEXT, site_at("", 1), .text = tl_text_of("not ours"));
    PUT(main, 3, FLOW_BEGIN, site_at("long", 1), .value = 1);
    PUT(main, 4, FLOW_BEGIN, site_at("short", 1), .value = 2);
    PUT(main, 5, ASYNC_BEGIN, site_at("early", 1), .value = 1);
    PUT(main, 99, PLOT_INT, site_at("level", 1), .value = 1);
    put_end(main, 100);
    put_begin(main, 100, site_at("inside", 1));
    PUT(main, 110, PLOT_INT, site_at("level", 1), .value = 2);
    PUT(main, 120, FLOW_STEP, site_at("", 1), .value = 1);
    PUT(main, 130, FLOW_END, site_at("", 1), .value = 1);
    PUT(main, 140, FLOW_END, site_at("", 1), .value = 2);
    PUT(main, 150, ASYNC_BEGIN, site_at("upload", 1), .value = 2);
    PUT(other, 160, FIBER, site_at("", 0), .value = job->id);
    for (uint64_t time_ns = 200; time_ns < 900; time_ns += 10) {
        if (time_ns == 500)
            PUT(main, time_ns, ZONE_TEXT, site_at("", 1), .text = tl_text_of("long after"));
        put_timed(main, "after", time_ns, time_ns + 5);
    }
    put_end(main, 900);
    for (uint64_t time_ns = 900; time_ns < 950; time_ns += 5)
        PUT(main, time_ns, ASYNC_END, site_at("", 1), .value = time_ns == 945 ? 2 : 1);
    PUT(other, 960, FIBER, site_at("", 0), .value = 0);
    trace_finish(1000);
    json_t *events = json_object_get(
        REPORT("export", TRACE, "-f", "chrome", "--from", "100ns", "--to", "200ns"), "traceEvents");
    assert_string_equal(
        rows_of(events, "ph,name"),
        "M,process_name M,thread_name M,thread_name M,thread_name i,process C,level X,inside X,job "
        "i,long s,long i,long f,long i,short b,upload e,upload ");
    assert_string_equal(READ_BACK("perfetto", "--from", "100ns", "--to", "200ns"),
                        "game(10) process 100 #process host=box\n"
                        "main(10.10) inside 100+800 text=long after at src/game.c:1\n"
                        "game(10)/level 110 =2\n"
                        "main(10.10) long 120 #flow stage=step id=0x1\n"
                        "main(10.10) long 130 #flow stage=end id=0x1 <-120\n"
                        "main(10.10) short 140 #flow stage=end id=0x2\n"
                        "game(10)/upload upload 150+795 #async id=0x2\n"
                        "other(10.11)/fiber job 160+800 #fiber fiber_tid=3\n");
}

static void nothing_to_export_is_said_and_still_valid(void **state) {
    (void)state;
    write_frames();
    assert_contains(EXPORT("folded", "--from", "1s")->errors, "no zones in that range of time");
    assert_int_equal(read_file("out").size, 0);
    assert_contains(EXPORT("speedscope", "--samples")->errors, "the trace has no samples");
    assert_int_equal(
        json_array_size(json_object_get(parse_json(read_file("out").data), "profiles")), 0);
    assert_string_equal(READ_BACK("pprof", "--samples"),
                        "samples/count cpu/nanoseconds duration=300 period=0\n");
}

static void any_record_at_all_gives_a_sound_file(void **state) {
    (void)state;
    const char *name = "\"\\\033\xff;";
    trace_start();
    trace_small_blocks(200, 1000);
    tl_track *tracks[] = {NULL, trace_thread(10, name), trace_thread(11, ""), NULL, NULL, NULL};
    for (tl_track_kind kind = TL_TRACK_FIBER; kind <= TL_TRACK_DRAIN; kind++)
        tracks[2 + kind] = tl_writer_add_named_track(&trace_writer, 1, kind, tl_text_of(name));
    for (uint64_t i = 0; i < 3000; i++) {
        tl_track *track = tracks[random_below(TL_COUNT(tracks))];
        put_record(track, site_in(name, random_below(2) ? name : "", 1),
                   (tl_record){(uint32_t)random_below(TL_RECORD_KINDS), .time_ns = i / 2,
                               .value = 1 + random_below(3), .extra = random_below(3),
                               .text = tl_text_of(name)});
        if (track && i % 8 == 0)
            put_timed(track, name, i / 2, i / 2 + i % 16 / 8);
    }
    trace_finish(2000);
    for (const char *const *form = WORDS("perfetto", "speedscope", "pprof"); *form; form++)
        assert_contains(READ_BACK(*form), "\"\\\033\xef\xbf\xbd;");
    assert_contains(READ_BACK("speedscope", "--samples"), "[unknown] 1\n");
    assert_contains(TEXT_OF("folded"), "\"\\\\x1b\\xff, ");
}

/* More than a flame graph tells apart, and than are numbered at once. */
static void every_one_of_very_many_paths_is_kept(void **state) {
    (void)state;
    enum { SIDE = 500 };
    char names[SIDE][12];
    trace_start();
    trace_small_blocks(1 << 14, 1 << 18);
    tl_track *main = trace_thread(10, "main");
    for (int i = 0; i < SIDE; i++)
        (void)snprintf(names[i], sizeof names[i], "%d", i);
    for (uint64_t i = 0; i < SIDE * SIDE; i++) {
        if (i % SIDE == 0)
            put_begin(main, i, site_at(names[i / SIDE], 1));
        put_timed(main, names[i % SIDE], i, i + 1);
        if (i % SIDE == SIDE - 1)
            put_end(main, i + 1);
    }
    trace_finish(SIDE * SIDE);
    const char *text = TEXT_OF("folded");
    assert_int_equal(count_lines(text), SIDE * SIDE);
    assert_null(strstr(text, "other"));
    assert_contains(text, "\n499;499 1\n");
}

static void forgotten_keys_get_new_numbers(void **state) {
    (void)state;
    tl_numbering numbering = tl_numbering_make(1);
    uint64_t number, key = 0;
    for (; key < 200000; key++) {
        assert_true(
            tl_numbering_add(&numbering, (tl_text){(const char *)&key, sizeof key}, &number));
        assert_int_equal(number, key + 1);
    }
    key = 199999;
    assert_false(tl_numbering_add(&numbering, (tl_text){(const char *)&key, sizeof key}, &number));
    assert_int_equal(number, 200000);
    key = 0;
    assert_true(tl_numbering_add(&numbering, (tl_text){(const char *)&key, sizeof key}, &number));
    assert_int_equal(number, 200001);
    assert_true(tl_numbering_free(&numbering));
}

typedef struct {
    tl_ordered last;
    uint64_t count, sum;
} visited;

static bool check_order(void *context, const tl_ordered *item) {
    visited *self = context;
    assert_true(item->row > self->last.row ||
                (item->row == self->last.row && item->start_ns >= self->last.start_ns));
    *self = (visited){*item, self->count + 1, self->sum + item->what};
    return true;
}

static void runs_on_disk_are_merged_in_order(void **state) {
    (void)state;
    const uint64_t count = 400001;
    tl_order order = tl_order_make();
    for (uint64_t i = 0; i < count; i++)
        tl_order_add(&order, (tl_ordered){(uint32_t)random_below(3), 0, random_below(count), 0, i});
    visited seen = {0};
    tl_order_visit(&order, check_order, &seen);
    assert_true(order.spill.written && !order.spill.error);
    assert_int_equal(seen.count, count);
    assert_int_equal(seen.sum, count * (count - 1) / 2);
    tl_order_free(&order);
}

static void write_many(uint64_t count) {
    trace_start();
    trace_small_blocks(1 << 14, 1 << 18);
    tl_track *main = trace_thread(10, "main");
    for (uint64_t i = 0; i < count; i += 2) {
        put_begin(main, 10 * i, site_at("outer", 1));
        put_timed(main, "inner", 10 * i, 10 * i + 5);
        put_end(main, 10 * i + 9);
    }
    trace_finish(10 * count);
}

static void every_format_streams(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("it would measure the sanitizer's memory");
    long peaks_kib[5];
    for (uint64_t run = 0; run < 2; run++) {
        write_many(400000 << 2 * run);
        for (size_t i = 1; i < TL_COUNT(peaks_kib); i++) {
            long peak_kib =
                assert_exit(RUN(TICKLINE, "export", TRACE, "-f", FORMATS[i], "-o", "/dev/null"), 0)
                    ->peak_kib;
            assert_true(!run || peak_kib < peaks_kib[i] + 6144); /* 5 bytes for each further zone */
            peaks_kib[i] = peak_kib;
        }
    }
}

static void locks_do_not_keep_their_zones_names(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("it would measure the sanitizer's memory");
    long peaks_kib[2];
    for (uint64_t run = 0; run < 2; run++) {
        uint64_t count = 110000 << run;
        trace_start();
        trace_small_blocks(5000, 50000);
        tl_track *main = trace_thread(10, "main");
        for (uint64_t i = 0; i < count; i++) {
            char name[128];
            (void)snprintf(name, sizeof name, "request %0100d", (int)i);
            put_begin(main, 10 * i, site_at(name, 1));
            PUT(main, 10 * i + 1, LOCK_OBTAINED, site_at("queue", 2), .value = 8);
            PUT(main, 10 * i + 2, LOCK_RELEASED, site_at("queue", 2), .value = 8);
            put_end(main, 10 * i + 3);
        }
        trace_finish(10 * count);
        peaks_kib[run] =
            assert_exit(RUN(TICKLINE, "export", TRACE, "-f", "chrome", "-o", "/dev/null"), 0)
                ->peak_kib;
    }
    assert_true(peaks_kib[1] < peaks_kib[0] + 12288); /* the names would take twice that */
}

static void a_failure_leaves_the_old_file(void **state) {
    (void)state;
    write_crowded_zones(0, 0);
    write_file("out", tl_text_of("precious"));
    const char *limited = "trap '' XFSZ; ulimit -f 1; exec \"$@\"";
    for (const char *const *form = FORMATS; *form; form++) {
        process *run = RUN("/bin/sh", "-c", limited, "sh", TICKLINE, "export", TRACE, "-f", *form,
                           "-o", "out");
        assert_contains(assert_exit(run, 2)->errors, "cannot write out: File too large");
        assert_string_equal(read_file("out").data, "precious");
        assert_contains(
            assert_exit(RUN(TICKLINE, "export", TRACE, "-f", *form, "-o", "/dev/full"), 2)->errors,
            "No space left");
    }
    write_many(300000);
    process *run = RUN("/bin/sh", "-c", limited, "sh", TICKLINE, "export", TRACE, "-f",
                       "speedscope", "-o", "out");
    assert_contains(assert_exit(run, 2)->errors, "cannot sort in a temporary file");
    assert_string_equal(read_file("out").data, "precious");
    assert_string_equal(assert_exit(RUN("/bin/ls", "-A"), 0)->output, "out\n" TRACE "\n");
}

static void binary_formats_are_not_for_terminals(void **state) {
    (void)state;
    write_frames();
    int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    assert_true(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    const char *path = ptsname(terminal), *to_terminal = "exec \"$@\" >\"$0\"";
    assert_contains(
        assert_exit(
            RUN("/bin/sh", "-c", to_terminal, path, TICKLINE, "export", TRACE, "-f", "perfetto"), 2)
            ->errors,
        "perfetto is binary, and not for a terminal");
    assert_contains(
        assert_exit(RUN(TICKLINE, "export", TRACE, "-f", "pprof", "-o", path), 2)->errors,
        "pprof is binary");
    assert_exit(RUN(TICKLINE, "export", TRACE, "-f", "sqlite", "-o", path), 2);
    assert_exit(RUN("/bin/sh", "-c", to_terminal, path, TICKLINE, "export", TRACE, "-f", "folded"),
                0);
    char shown[8] = {0};
    assert_int_equal(read(terminal, shown, 5), 5);
    assert_string_equal(shown, "early");
    close(terminal);
    assert_memory_equal(assert_exit(RUN(TICKLINE, "export", TRACE, "-f", "pprof"), 0)->output,
                        "\x1f\x8b", 2);
}

/* A draft would replace the file, and whoever holds it open would see nothing. */
static void a_descriptors_own_file_is_written(void **state) {
    (void)state;
    write_frames();
    const char *script = "exec 3>held 4<held && \"$@\" && cat <&4";
    assert_contains(assert_exit(RUN("/bin/sh", "-c", script, "sh", TICKLINE, "export", TRACE, "-f",
                                    "folded", "-o", "/dev/fd/3"),
                                0)
                        ->output,
                    "early 140\n");
}

static void mistakes_are_named(void **state) {
    (void)state;
    write_frames();
    const struct {
        const char *const *words, *message;
    } cases[] = {
        {WORDS(TICKLINE, "export", TRACE, "-f", "chrome", "--samples"), "are for speedscope"},
        {WORDS(TICKLINE, "export", TRACE, "-f", "csv", "--by-thread"), "are for speedscope"},
        {WORDS(TICKLINE, "export", TRACE, "-f", "pprof", "--table", "zones"), "are for sqlite"},
        {WORDS(TICKLINE, "export", TRACE, "-f", "pprof", "--counter", "x"), "no counter 'x'"},
        {WORDS(TICKLINE, "export", TRACE, "-f", "folded", "--to", "5"), "'5' is not a time"},
        {WORDS(TICKLINE, "export", TRACE, "-f", "folded", "--from", "2s", "--to", "1s"),
         "--from is later than --to"},
        {WORDS(TICKLINE, "export", TRACE, "-f", "folded", "-o", "."), "Is a directory"},
        {WORDS(TICKLINE, "export", TRACE, "-f", "folded", "-o", "no/such"), "No such file"},
    };
    for (size_t i = 0; i < TL_COUNT(cases); i++)
        assert_contains(assert_exit(finish(start(cases[i].words)), 2)->errors, cases[i].message);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_format_streams), /* first, since a child's peak starts from ours */
        TEST(locks_do_not_keep_their_zones_names),
        TEST(folded_zones),
        TEST(pprof_zones),
        TEST(speedscope_zones),
        TEST(speedscope_zones_nest_however_many_share_a_nanosecond),
        TEST(speedscope_counts_the_zones_that_it_has_no_row_for),
        TEST(samples),
        TEST(pprofs_own_schema_reads_it),
        TEST(what_starts_in_a_range_is_whole),
        TEST(nothing_to_export_is_said_and_still_valid),
        TEST(any_record_at_all_gives_a_sound_file),
        TEST(every_one_of_very_many_paths_is_kept),
        TEST(forgotten_keys_get_new_numbers),
        TEST(runs_on_disk_are_merged_in_order),
        TEST(a_failure_leaves_the_old_file),
        TEST(binary_formats_are_not_for_terminals),
        TEST(a_descriptors_own_file_is_written),
        TEST(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
