/* tickline frames, on traces whose every frame is known. */
#include "query/frames.h"
#include "support_image.h"

#define MS TL_MILLISECOND
#define FRAMES(...) REPORT("frames", TRACE, "--json", __VA_ARGS__)
#define assert_frames(keys, expected, ...)                                                         \
    assert_string_equal(rows_of(FRAMES(__VA_ARGS__), keys), expected)

static void put(tl_track *track, uint64_t time_ns, tl_record_kind kind, tl_site site) {
    put_record(track, site, (tl_record){kind, .time_ns = time_ns});
}

static void mark(tl_track *track, uint64_t time_ns, const char *set) {
    put(track, time_ns, TL_RECORD_FRAME, site_at(set, 1));
}

/* The main set's frames 1 to 5 take 10, 10, 40, 10 and 17 ms from 5 ms on, with a zone in each.
 * Audio's frames 0 and 1 take 1 and 3 ms, and end on a thread that comes first in the file. */
static void write_known_trace(void) {
    trace_start();
    trace_small_blocks(4, 8);
    tl_track *game = trace_thread(10, "main"), *mixer = trace_thread(11, "mixer");
    put(mixer, 7 * MS, TL_RECORD_FRAME_END, site_at("audio", 3));
    put(mixer, 103 * MS, TL_RECORD_FRAME_END, site_at("audio", 3));
    const uint64_t marks_ms[] = {5, 15, 25, 65, 75, 92};
    for (size_t i = 0; i < TL_COUNT(marks_ms); i++) {
        mark(game, marks_ms[i] * MS, "");
        put_begin(game, marks_ms[i] * MS, site_at(format("work %zu", i + 1), 5));
        put_end(game, marks_ms[i] * MS + 1000);
        if (i == 0)
            put(game, 6 * MS, TL_RECORD_FRAME_BEGIN, site_at("audio", 2));
    }
    put(game, 100 * MS, TL_RECORD_FRAME_BEGIN, site_at("audio", 4));
    trace_finish(110 * MS);
}

static void each_set_has_its_figures(void **state) {
    (void)state;
    write_known_trace();
    assert_frames(
        "name,pid,kind,count,total_ns,min_ns,mean_ns,max_ns,over_budget,budget_ns,left_out",
        ",10,continuous,5,87000000,10000000,17400000,40000000,2,16666667,0 "
        "audio,10,begin_end,2,4000000,1000000,2000000,3000000,0,16666667,0 ",
        "--sort", "name");
    assert_frames("over_budget", "1 0 ", "--budget", "17ms");
    assert_frames("over_budget,budget_ns", "5,2000000 1,2000000 ", "--budget", "500fps");
    assert_frames("name", "audio ", "--set", "a*");
    assert_frames("count", "5 ", "--set", "main");
    assert_frames("count,total_ns", "2,50000000 ", "--from", "15ms", "--to", "65ms");
    assert_frames(
        "name,frame,start_ns,end_ns,over_budget",
        "audio,0,6000000,7000000,false ,1,5000000,15000000,false ,2,15000000,25000000,false ",
        "--list", "--limit", "3");
    assert_frames("frame,duration_ns", "3,40000000 5,17000000 ", "--over-budget");
    assert_frames("name,frame", ",3 ,5 ,1 audio,1 audio,0 ", "--worst", "3");
    assert_frames("frame", "3 ", "--list", "--sort", "duration", "--limit", "1");
    assert_string_equal(
        RUN(TICKLINE, "frames", TRACE, "--worst", "1", "--set", "audio", "--csv")->output,
        "name,pid,frame,start_ns,end_ns,duration_ns,over_budget\n"
        "audio,10,1,100000000,103000000,3000000,false\n");
}

static void the_text_leads_to_the_worst_frame(void **state) {
    (void)state;
    write_known_trace();
    process *child = assert_exit(RUN(TICKLINE, "frames", TRACE, "--set", "main"), 0);
    assert_string_equal(child->errors, "");
    assert_string_equal(
        child->output,
        "set     frames      min     mean      p50      p90      p99      max  over   budget\n"
        "(main)       5  10.0 ms  17.4 ms  10.0 ms  40.0 ms  40.0 ms  40.0 ms     2  16.7 ms\n"
        "\nFrame times of (main):\n"
        "   from    below  frames\n"
        "10.0 ms  10.1 ms       3  ########################################\n"
        "10.1 ms  17.0 ms       0\n"
        "17.0 ms  17.1 ms       1  ##############\n"
        "17.1 ms  40.0 ms       0\n"
        "40.0 ms  40.1 ms       1  ##############\n"
        "\nIts worst frames:\n"
        "frame       start         end  duration  over\n"
        "    3  0.025000 s  0.065000 s   40.0 ms   yes\n"
        "    5  0.075000 s  0.092000 s   17.0 ms   yes\n"
        "    1  0.005000 s  0.015000 s   10.0 ms    no\n"
        "    2  0.015000 s  0.025000 s   10.0 ms    no\n"
        "    4  0.065000 s  0.075000 s   10.0 ms    no\n"
        "The zones of frame 3: tickline stats t.tick --from 0.025000000s --to 0.065000000s\n");
    assert_string_equal(
        rows_of(REPORT("stats", TRACE, "--json", "--from", "0.025000000s", "--to", "0.065000000s"),
                "name"),
        "work 3 ");
}

static int compare_numbers(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void check_random_frames(uint64_t least_ns, unsigned most_bits) {
    enum { COUNT = 2000 };
    uint64_t durations[COUNT], now_ns = 0;
    trace_start();
    trace_small_blocks(100, 500);
    tl_track *threads[] = {trace_thread(10, "a"), trace_thread(11, "b")};
    mark(threads[0], 0, "");
    for (size_t i = 0; i < COUNT; i++) {
        durations[i] = least_ns + random_below(UINT64_C(1) << random_below(most_bits + 1));
        mark(threads[random_below(2)], now_ns += durations[i], "");
    }
    trace_finish(now_ns);
    qsort(durations, COUNT, sizeof *durations, compare_numbers);

    json_t *set = json_array_get(FRAMES("--set", "main"), 0), *worst = FRAMES("--worst", "20"),
           *bins = FRAMES("--histogram");
    assert_int_equal(number(set, "total_ns"), now_ns);
    for (const int *percent = (const int[]){50, 90, 99, 0}; *percent; percent++) {
        uint64_t exact = durations[COUNT / 100 * *percent - 1];
        assert_in_range(number(set, format("p%d_ns", *percent)), exact - exact / 100,
                        exact + exact / 100);
    }
    for (size_t i = 0; i < 20; i++)
        assert_int_equal(number(json_array_get(worst, i), "duration_ns"), durations[COUNT - 1 - i]);
    assert_in_range(json_array_size(bins), 5, 16);
    size_t next = 0;
    for (size_t i = 0; i < json_array_size(bins); i++) {
        json_t *bin = json_array_get(bins, i);
        if (i)
            assert_int_equal(number(bin, "from_ns"), number(json_array_get(bins, i - 1), "to_ns"));
        for (long long count = number(bin, "count"); count--; next++)
            assert_in_range(durations[next], number(bin, "from_ns"), number(bin, "to_ns") - 1);
    }
    assert_int_equal(next, COUNT);
}

static void percentiles_bins_and_the_worst_match_a_sorted_list(void **state) {
    (void)state;
    check_random_frames(0, 45);
    for (unsigned bits = 20; bits < 34; bits++)
        check_random_frames(16 * MS, bits);
}

static bool note_mistake(void *list, tl_frame_outcome mistake, tl_text site) {
    *(const char **)list =
        format("%s%s:%u ", *(const char **)list, mistake == TL_FRAME_BEGUN_TWICE ? "begin" : "end",
               tl_site_decode(site).line);
    return true;
}

static const char *mistakes(void) {
    tl_trace trace;
    const char *list = "";
    assert_true(tl_trace_open(&trace, TRACE, &(tl_error){{0}}));
    assert_true(tl_frames_find_mistakes(&trace, &TL_KEEP_ALL, note_mistake, (void *)&list));
    tl_trace_close(&trace);
    return list;
}

/* `gap` comes first, if it is a kind. */
static void write_mistakes(tl_record_kind gap, const char *channel) {
    trace_start();
    tl_track *thread = trace_thread(10, "main");
    if (gap == TL_RECORD_CHANNEL)
        put_switch(1, channel, true);
    else if (gap)
        put(NULL, 1, gap, site_at("", 0));
    put(thread, 10, TL_RECORD_FRAME_END, site_in("gfx", "draw", 1));
    put(thread, 20, TL_RECORD_FRAME_BEGIN, site_in("gfx", "draw", 2));
    put(thread, 30, TL_RECORD_FRAME_BEGIN, site_in("gfx", "draw", 3));
    put(thread, 35, TL_RECORD_FRAME_BEGIN, site_in("gfx", "another", 4));
    put(thread, 45, TL_RECORD_FRAME_END, site_in("gfx", "draw", 5));
    put(thread, 50, TL_RECORD_FRAME_END, site_in("gfx", "draw", 6));
    trace_finish(60);
}

static void mistakes_are_found_unless_a_gap_explains_them(void **state) {
    (void)state;
    write_mistakes(0, "");
    assert_string_equal(mistakes(), "end:1 begin:3 end:6 ");
    assert_frames("name,frame,duration_ns", "draw,2,15 ", "--list");
    assert_contains(RUN(TICKLINE, "frames", TRACE)->errors, "tickline info");
    write_mistakes(TL_RECORD_CHANNEL, "net");
    assert_string_equal(mistakes(), "end:1 begin:3 end:6 ");
    for (const tl_record_kind *gap =
             (const tl_record_kind[]){TL_RECORD_CHANNEL, TL_RECORD_LOSS, TL_RECORD_JOINED_LATE, 0};
         *gap; gap++) {
        write_mistakes(*gap, "gfx");
        assert_string_equal(mistakes(), "");
    }
}

static void a_gap_makes_no_long_frame(void **state) {
    (void)state;
    trace_start();
    tl_track *thread = trace_thread(10, "main");
    put_switch(25 * MS, "", false);
    put_switch(500 * MS, "", true);
    put_switch(515 * MS, "net", false);
    for (const int *ms = (const int[]){10, 20, 510, 520, 900, 910, 0}; *ms; ms++) {
        if (*ms == 900)
            PUT(thread, 521 * MS, LOSS, site_at("", 0), .value = 40, .extra = TL_LOSS_POOL_FULL,
                .duration_ns = 370 * MS);
        mark(thread, (uint64_t)*ms * MS, "");
    }
    trace_finish(TL_SECOND);
    assert_frames("count,max_ns,left_out", "3,10000000,2 ", "--set", "main");
    assert_contains(RUN(TICKLINE, "frames", TRACE)->errors, "spanning a gap: 2");
}

static void processes_have_their_own_sets(void **state) {
    (void)state;
    trace_start();
    tl_track *first = trace_thread(10, "main");
    (void)tl_writer_add_process(&trace_writer, 20, tl_text_of("server"));
    tl_track *second = trace_thread(20, "main");
    for (uint64_t i = 0; i < 3; i++) {
        mark(first, 10 * i, "");
        mark(second, 5 + 30 * i, "");
    }
    put_card(first, 70, "", 0, TL_IMAGE_RGB, 10);
    put_card(second, 70, "", 0, TL_IMAGE_RGB, 20);
    trace_finish(100);
    assert_frames("pid,count,max_ns", "10,2,10 20,2,30 ", "--set", "main");
    assert_frames("path", "d/frame-000003.pid-10.jpg d/frame-000003.pid-20.jpg ", "--images", "d");
}

static long peak_kib_for(uint64_t frames) {
    trace_start();
    tl_track *thread = trace_thread(10, "main");
    for (uint64_t i = 0; i <= frames; i++)
        mark(thread, i * 16 * MS + random_below(MS), "");
    trace_finish((frames + 1) * 16 * MS);
    process *child = assert_exit(RUN(TICKLINE, "frames", TRACE, "--json"), 0);
    assert_contains(child->output, format("\"count\":%ju,", (uintmax_t)frames));
    return child->peak_kib;
}

static void memory_does_not_follow_the_frames(void **state) {
    (void)state;
    SKIP_IF_SANITIZED("it would measure the sanitizer's memory");
    long few = peak_kib_for(2000000);
    assert_true(peak_kib_for(6000000) < few + 12L * 1024); /* 3 bytes for each further frame */
}

static void images_are_named_after_their_frames(void **state) {
    (void)state;
    trace_start();
    tl_track *thread = trace_thread(10, "main");
    put_card(thread, 1, "", 0, TL_IMAGE_RGB, 10);
    put_card(thread, 2, "", 2, TL_IMAGE_RGB, 20);
    for (uint64_t time_ns = 10; time_ns <= 30; time_ns += 10)
        mark(thread, time_ns, "");
    put_card(thread, 31, "", 2, TL_IMAGE_JPEG, 30);
    put_card(thread, 32, "", 0, TL_IMAGE_JPEG, 40);
    put_card(thread, 33, "", 0, TL_IMAGE_RGB, 50);
    for (uint64_t time_ns = 40; time_ns <= 50; time_ns += 10) {
        put(thread, time_ns, TL_RECORD_FRAME_BEGIN, site_at("eye", 2));
        put(thread, time_ns + 5, TL_RECORD_FRAME_END, site_at("eye", 3));
    }
    put_card(thread, 56, "eye", 0, TL_IMAGE_RGB, 60);
    for (uint64_t encoding = 0; encoding < 3; encoding++) /* too short; no JPEG; unknown */
        PUT(thread, 60, FRAME_IMAGE, site_at("", 9), .value = UINT64_C(8) << 32 | 8,
            .extra = encoding, .text = tl_text_of("abc"));
    trace_finish(100);

    json_t *rows = FRAMES("--images", "out/");
    assert_string_equal(rows_of(rows, "frame,path"),
                        "0,out/frame-000000.jpg -2,out/frame-minus-000002.jpg "
                        "1,out/frame-000001.jpg 3,out/frame-000003.jpg "
                        "3,out/frame-000003.image-000004.jpg 1,out/eye.frame-000001.jpg ");
    for (size_t i = 0; i < json_array_size(rows); i++)
        assert_card(read_file(string(json_array_get(rows, i), "path")), 10 * ((int)i + 1));
    assert_contains(RUN(TICKLINE, "frames", TRACE, "--images", "again")->errors, "into JPEG: 3");
    assert_frames("name", "eye ", "--images", "one", "--set", "eye");
    assert_frames("time_ns", "31 32 ", "--images", "two", "--from", "3ns", "--to", "33ns");

    write_file("out/frame-000000.jpg", tl_text_of("mine"));
    assert_contains(assert_exit(RUN(TICKLINE, "frames", TRACE, "--images", "out"), 2)->errors,
                    "not empty");
    assert_string_equal(read_file("out/frame-000000.jpg").data, "mine");
}

static void a_sets_name_stays_text(void **state) {
    (void)state;
    const char *const *names =
        WORDS("../up", "/tmp", "..", ".", "a/b", "a%2Fb", "-rf", "main", "", "frame-000001",
              "\033[2J\xff", "=a,\"b\"\n", format("%0999d", 1), format("%0999d", 2));
    trace_start();
    tl_track *thread = trace_thread(10, "main");
    size_t count = 0;
    for (; names[count]; count++) {
        mark(thread, 10 * count, names[count]);
        put_card(thread, 10 * count + 1, names[count], 0, TL_IMAGE_RGB, (uint8_t)(15 * count));
        mark(thread, 10 * count + 2, names[count]);
    }
    trace_finish(1000);
    json_t *rows = FRAMES("--images", "out");
    assert_int_equal(json_array_size(rows), count);
    for (size_t i = 0; i < count; i++) {
        const char *path = string(json_array_get(rows, i), "path"), *name = path + strlen("out/");
        assert_int_equal(strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFJ0123456789%~.-"),
                         strlen(name));
        assert_true(*name != '.' && *name != '-' && !strstr(name, "image-"));
        assert_card(read_file(path), 15 * (int)i);
    }
    assert_string_equal(RUN("/bin/ls", "-A")->output, "out\nt.tick\n");
    assert_int_equal(json_array_size(FRAMES("--list")), count);
    process *child = RUN(TICKLINE, "frames", TRACE);
    assert_contains(child->output, "Frame times of \\x1b[2J\\xff:");
    assert_null(strchr(child->output, '\033'));
    assert_contains(child->errors, "--set or --pid shows another");
    assert_contains(RUN(TICKLINE, "frames", TRACE, "--csv")->output, "\n\"'=a,\"\"b\"\"\n\",10,1,");
}

static void bad_usage_and_no_frames_get_one_line(void **state) {
    (void)state;
    trace_start();
    mark(trace_thread(10, "main"), 5, "");
    trace_finish(10);
    const struct {
        const char *const *words, *why;
        int status;
    } cases[] = {
        {WORDS(TICKLINE, "frames", TRACE), "no whole frames", 0},
        {WORDS(TICKLINE, "frames", TRACE, "--over-budget"), "no frames over the budget", 0},
        {WORDS(TICKLINE, "frames", TRACE, "--images", "out"), "no frame images", 0},
        {WORDS(TICKLINE, "frames", TRACE, "--budget", "16"), "not a budget", 2},
        {WORDS(TICKLINE, "frames", TRACE, "--budget", "0fps"), "not a budget", 2},
        {WORDS(TICKLINE, "frames", TRACE, "--budget", "0ms"), "not a budget", 2},
        {WORDS(TICKLINE, "frames", TRACE, "--worst", "0"), "above 0", 2},
        {WORDS(TICKLINE, "frames", TRACE, "--list", "--histogram"), "choose one", 2},
        {WORDS(TICKLINE, "frames", TRACE, "--images", TRACE), "Not a directory", 2},
        {WORDS(TICKLINE, "frames", TRACE, "--images", ""), "No such file", 2},
    };
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        process *child = assert_exit(finish(start(cases[i].words)), cases[i].status);
        assert_contains(child->errors, cases[i].why);
        assert_int_equal(count_lines(child->errors), 1);
    }
}

static void a_programs_frames_lie_between_its_clock_reads(void **state) {
    (void)state;
    char *at = assert_exit(RECORD(subject, "frame-sets"), 0)->output;
    assert_clean();
    assert_frames("name,kind,count", ",continuous,9 audio,begin_end,10 physics,continuous,19 ",
                  "--sort", "name");
    assert_true(number(json_array_get(FRAMES("--list", "--set", "audio"), 7), "duration_ns") >
                29 * (long long)MS);
    json_t *rows = FRAMES("--list", "--set", "main");
    long long before_ns = strtoll(at, &at, 10), after_ns = strtoll(at, &at, 10);
    for (size_t i = 0; i < 9; i++) {
        long long next_before_ns = strtoll(at, &at, 10), next_after_ns = strtoll(at, &at, 10);
        long long duration_ns = number(json_array_get(rows, i), "duration_ns"), slack_ns = 200000;
        assert_int_equal(number(json_array_get(rows, i), "frame"), i + 1);
        assert_true(duration_ns > next_before_ns - after_ns - slack_ns &&
                    duration_ns < next_after_ns - before_ns + slack_ns);
        before_ns = next_before_ns;
        after_ns = next_after_ns;
    }
}

static void frames_end_on_other_threads(void **state) {
    (void)state;
    assert_exit(RECORD(subject, "frame-mistakes"), 0);
    assert_frames("count", "20 ", "--set", "handed over");
    json_t *info = INFO();
    assert_int_equal(problems(info, "unknown_frame"), 1);
    assert_int_equal(problems(info, "double_frame"), 1);
}

static void a_programs_images_come_out_upright(void **state) {
    (void)state;
    assert_exit(RECORD(subject, "frame-images"), 0);
    assert_clean();
    json_t *rows = FRAMES("--images", "out");
    assert_string_equal(rows_of(rows, "name,frame"), ",0 ,1 ,2 ,3 ../eye,1 ");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        assert_card(read_file(string(row, "path")), 40 * (int)number(row, "frame"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_set_has_its_figures),
        TEST(the_text_leads_to_the_worst_frame),
        TEST(percentiles_bins_and_the_worst_match_a_sorted_list),
        TEST(mistakes_are_found_unless_a_gap_explains_them),
        TEST(a_gap_makes_no_long_frame),
        TEST(processes_have_their_own_sets),
        TEST(memory_does_not_follow_the_frames),
        TEST(images_are_named_after_their_frames),
        TEST(a_sets_name_stays_text),
        TEST(bad_usage_and_no_frames_get_one_line),
        TEST_BOTH(a_programs_frames_lie_between_its_clock_reads),
        TEST_BOTH(frames_end_on_other_threads),
        TEST_BOTH(a_programs_images_come_out_upright),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
