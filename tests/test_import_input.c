/* The forms that Chrome's JSON comes in, what is refused, and the commands that take it. */
#include "support_import.h"

#include "base/text.h"

#include <zlib.h>

#define A "{'ph':'X','name':'a','ts':1,'dur':5,'pid':1,'tid':2}"
#define B "{'ph':'X','name':'\xc3\xa9\xf0\x9f\x98\x80','ts':2,'dur':1,'pid':1,'tid':2}"
static const char both[] = "2 0+5000 0 a\n2 1000+1000 1 \xc3\xa9\xf0\x9f\x98\x80\n";

static void assert_imports_both(void) {
    tl_import_result result;
    tl_error error;
    if (!import_here((tl_import_sizes){0}, &result, &error))
        fail_msg("%s", error.message);
    assert_false(result.is_cut);
    assert_int_equal(result.skip_count, 0);
    assert_string_equal(zone_lines(TRACE), both);
}

static void every_shape_of_document_is_read(void **state) {
    (void)state;
    const char *const shapes[] = {
        "[" A "," B "]",
        "[" B "," A,
        "[" A "," B ",\n",
        "[" A "," B ",]",
        "[" A "," B ",{}]",
        "[" A "]\n[" B "]",
        A "\n" B "\n",
        A ",\n" B ",\n",
        "{'traceEvents':[" A "," B "]}",
        "{'traceEvents':[" A "," B "],}",
        "{'traceEvents':[" A "," B "]",
        "{'traceEvents':[" A "," B ",",
        "{'title':'mine','otherData':{'a':1},'traceEvents':[" A "," B "],'displayTimeUnit':'ns'}",
        "\r\n [\r\n\t{ 'p\\u0068' : 'X' , 'name'\n:\n'\\u0061', 'ts' : '1', 'dur': 0.5e1 , 'pid': "
        "'1', "
        "'tid': 2.0, },\r\n{'ph':'X','name':'\\u00e9\\ud83d\\ude00','ts':' 2e0 "
        "','dur':1000E-3,'pid':1,"
        "'tid':'2','args':null} ] "};
    for (size_t i = 0; i < TL_COUNT(shapes); i++) {
        write_json(shapes[i]);
        assert_imports_both();
    }
    import_json("[]");
    assert_int_equal(number(assert_clean(), "zones"), 0);
}

static void write_gzip(const char *how, tl_text bytes) {
    gzFile file = gzopen(INPUT, how);
    assert_int_equal(gzwrite(file, bytes.data, (unsigned)bytes.size), bytes.size);
    assert_int_equal(gzclose(file), Z_OK);
}

static void every_encoding_is_read(void **state) {
    (void)state;
    const char *const marks[] = {"", "\xef\xbb\xbf"}, *const encodings[] = {"UTF-8", "UTF-16LE",
                                                                            "UTF-16BE"};
    for (size_t i = 0; i < 6; i++) {
        write_json(format("%s[" A "," B "]", marks[i % 2]));
        assert_exit(RUN("iconv", "-f", "UTF-8", "-t", encodings[i / 2], INPUT, "-o", "plain"), 0);
        tl_text bytes = read_file("plain");
        write_file(INPUT, bytes);
        assert_imports_both();
        write_gzip("wb", (tl_text){bytes.data, 31}); /* in two members, split inside a character */
        write_gzip("ab", (tl_text){bytes.data + 31, bytes.size - 31});
        assert_imports_both();
        assert_int_equal(number(REPORT("info", "plain", "--json"), "zones"), 2);
    }
}

static void pipes_are_read(void **state) {
    (void)state;
    write_json("[" A "," B "]");
    const char *const scripts[] = {"\"$0\" import - -o t.tick <in.json",
                                   "gzip <in.json | \"$0\" import - -o t.tick",
                                   "cat in.json | \"$0\" import /dev/stdin -o t.tick"};
    for (size_t i = 0; i < TL_COUNT(scripts); i++) {
        (void)unlink(TRACE);
        assert_exit(RUN("sh", "-c", scripts[i], TICKLINE), 0);
        assert_string_equal(zone_lines(TRACE), both);
    }
    assert_int_equal(
        count_of(report(WORDS("sh", "-c", "cat in.json | \"$0\" stats - --json", TICKLINE)), "a"),
        1);
}

static void a_syntax_error_has_its_line_and_column(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"[" A ",\n  {'ph' 'X'}]", "in.json, line 2, column 9: expected ':', not '\"'"},
        {"[" A "\r\n" A "]", "line 2, column 1: expected ',' or ']', not '{'"},
        {"[\n\n{'name':'\xc3\xa9\xf0\x9f\x98\x80','ts':1x}]",
         "line 3, column 19: expected a value, not '1x'"},
        {"[{'ts':1,,}]", "line 1, column 10: expected a key in double quotes, not ','"},
        {"[{'ts':-}]", "line 1, column 8: expected a value, not '-'"},
        {"[{'name':'C:\\dir'}]", "line 1, column 13: this is no escape"},
        {"[{'name':'\\u12'}]", "line 1, column 11: this is no escape"},
        {"[{'name':'a,\n'ts':1}]", "line 1, column 13: the line ends inside a string"},
        {"[" A "]]", "line 1, column 55: expected the end of the input, not ']'"},
        {"{'traceEvents':3}", "line 1, column 16: expected the array of events, not '3'"},
        {"[{'ph':'X','ts", "line 1, column 15: expected the rest of a string, but the input ends"},
        {"name,ts\n", "line 1, column 1: expected '[' or '{' to start a trace, not 'n'"},
        {"", "in.json is empty"},
        {"{'nodes':[1,2]}", "is JSON, but not a Chrome trace"},
        {"[1,2]", "is JSON, but not a Chrome trace"},
        {"PK\3\4", "is a zip archive"}};
    for (size_t i = 0; i < TL_COUNT(cases); i++)
        assert_contains(refuse_json(cases[i][0]), cases[i][1]);
}

static void a_column_is_right_far_into_a_long_line(void **state) {
    (void)state;
    enum { EVENTS = 12000 };
    tl_buffer text = tl_buffer_make(&tl_heap);
    tl_buffer_add_string(&text, "[\n");
    for (int i = 0; i < EVENTS; i++)
        tl_buffer_add_string(&text, B ",");
    tl_buffer_add(&text, "?", 2);
    size_t characters = strlen(B ",") - 4;
    assert_contains(refuse_json(keep(text.data)),
                    format("line 2, column %zu:", EVENTS * characters + 1));
}

static const char *repeated(char byte, size_t count) {
    char *text = keep(calloc(1, count + 1));
    return memset(text, byte, count);
}

static void input_past_a_limit_is_refused(void **state) {
    (void)state;
    const char *event = "[{'ph':'X','ts':0,'args':{'a':%s%s}}]";
    import_json(format(event, repeated('[', 253), repeated(']', 253)));
    assert_contains(refuse_json(format(event, repeated('[', 254), repeated(']', 254))),
                    "column 284: objects and arrays are nested deeper than the limit of 256");
    assert_contains(refuse_json(format(event, repeated('1', 1025), "")), "limit of 1,024");
    /* Neither ever ends, so only the limit can stop them. */
    const char *const endless[][2] = {
        {"yes '['", "nested deeper"},
        {"printf '[{\"name\":\"'; tr '\\0' a </dev/zero",
         "line 1, column 10: a string is longer than the limit of 64 MiB"}};
    for (size_t i = 0; i < TL_COUNT(endless); i++) {
        const char *script = format("{ %s; } | \"$0\" import - -o t.tick", endless[i][0]);
        assert_contains(assert_exit(RUN("sh", "-c", script, TICKLINE), 2)->errors, endless[i][1]);
    }
}

static void long_texts_are_cut_and_counted(void **state) {
    (void)state;
    const char *fits = repeated('x', 1 << 20), *over = format("%s\xc3\xa9", fits + 1);
    const char *said = import_json(format(
        "[{'ph':'X','ts':0,'name':'%s','args':{'a':'%s','b':'%s','c':1}}]", fits, over, fits));
    assert_contains(said, "skipped ends of texts that were too long: 1\n");
    assert_contains(said, "skipped arguments past the limit of one event: 1\n");
    assert_true(strcmp(zone_lines(TRACE), format("0 0+0 0 %s\n", fits)) == 0);
    assert_true(strcmp(record_lines(TRACE), format("0 0 6 c 1 0 \n0 0 8 a 0 0 %s\n", fits + 1)) ==
                0);
}

static void a_file_cut_inside_an_event_keeps_the_rest(void **state) {
    (void)state;
    const char *said = import_json("{'traceEvents':[" A "," B ",\n{'ph':'X','ts':3,'dur':12");
    assert_contains(said, "warning: in.json, line 2, column 26: expected the rest of an object");
    assert_contains(said, "skipped events that the end of the input cut: 1");
    assert_string_equal(zone_lines(TRACE), both);
    assert_true(json_is_false(json_object_get(INFO(), "complete")));

    write_json("[" A "," B "]");
    write_gzip("wb", read_file(INPUT));
    tl_text packed = read_file(INPUT);
    write_file(INPUT, (tl_text){packed.data, packed.size - 5});
    assert_contains(assert_exit(RUN(TICKLINE, "import", INPUT, "-o", TRACE), 0)->errors,
                    "is cut short inside its gzip data");
    assert_string_equal(zone_lines(TRACE), both);
    ((char *)packed.data)[packed.size - 6] ^= 1;
    write_file(INPUT, packed);
    assert_contains(assert_exit(RUN(TICKLINE, "import", INPUT, "-o", TRACE), 2)->errors,
                    "its gzip data is damaged");
}

/* The array may stay open, so nothing else would show that events are missing. */
static void what_follows_a_gzip_member_is_not_ignored(void **state) {
    (void)state;
    write_json("[" A "," B ",");
    write_gzip("wb", read_file(INPUT));
    assert_exit(RUN("sh", "-c", "head -c 512 /dev/zero >>in.json"), 0);
    assert_imports_both();
    assert_exit(RUN("sh", "-c", "echo '{\"ph\":\"X\",\"ts\":9}]' >>in.json"), 0);
    assert_contains(assert_exit(RUN(TICKLINE, "import", INPUT, "-o", TRACE), 2)->errors,
                    "its gzip data is damaged");
}

static void a_failure_loses_nothing(void **state) {
    (void)state;
    import_json("[" A "," B "]");
    write_json("[" A ",?");
    assert_exit(RUN(TICKLINE, "import", INPUT, "-o", TRACE), 2);
    assert_string_equal(zone_lines(TRACE), both);
    write_json("[" A "]");
    const char *const cases[][2] = {
        {"\"$0\" import in.json -o ./in.json", "it is the input"},
        {"\"$0\" import - -o in.json <in.json", "it is the input"},
        {"\"$0\" import t.tick -o u.tick", "is a Tickline trace already"},
        {"\"$0\" import absent -o t.tick", "cannot open absent"},
        {"\"$0\" import . -o t.tick", "Is a directory"},
        {"\"$0\" import in.json -o no/t.tick", "cannot write no/t.tick"},
        {"\"$0\" import in.json", "needs one JSON file and -o FILE"},
        {"\"$0\" symbolize in.json", "in.json is not a Tickline trace"}};
    for (size_t i = 0; i < TL_COUNT(cases); i++)
        assert_contains(assert_exit(RUN("sh", "-c", cases[i][0], TICKLINE), 2)->errors,
                        cases[i][1]);
    assert_int_equal(read_file(INPUT).size, strlen("[" A "]"));
    assert_string_equal(zone_lines(TRACE), both);
}

static void other_commands_take_json(void **state) {
    (void)state;
    import_json("[" A "," B ",{'ph':'X','name':'over','ts':4,'dur':9,'pid':1,'tid':2,'args':{'n':7}"
                "},{'ph':'P','ts':1}]");
    const char *const commands[] = {"info",  "stats", "flame", "frames", "plots", "messages",
                                    "flows", "async", "locks", "memory", "gpu",   "parameters"};
    for (size_t i = 0; i < TL_COUNT(commands); i++) {
        const process *direct = assert_exit(RUN(TICKLINE, commands[i], INPUT, "--json"), 0);
        assert_string_equal(direct->output, RUN(TICKLINE, commands[i], TRACE, "--json")->output);
        const char *warning =
            "warning: skipped 1 of the events in in.json; tickline info says which";
        assert_contains(direct->errors, warning);
        assert_null(strstr(strstr(direct->errors, warning) + 1, warning));
    }
    assert_string_equal(
        rows_of(REPORT("sql", INPUT, "select sum(duration_ns) ns from zones", "--json"), "ns"),
        "15000 ");
    assert_exit(RUN(TICKLINE, "diff", INPUT, TRACE), 0);
    assert_contains(assert_exit(RUN(TICKLINE, "export", INPUT, "--format", "chrome"), 0)->output,
                    "\"n\":7");
    assert_exit(RUN(TICKLINE, "cut", INPUT, "--from", "0", "--to", "1s", "-o", "cut.tick"), 0);
    assert_string_equal(zone_lines("cut.tick"), zone_lines(TRACE));
    assert_contains(record_lines("cut.tick"), "3000 6 n 7 0");
    write_file("other.json", read_file(INPUT));
    assert_exit(RUN(TICKLINE, "merge", INPUT, "other.json", TRACE, "-o", "all.tick"), 0);
    assert_int_equal(count_of(REPORT("stats", "all.tick", "--json"), "over"), 3);
    assert_contains(
        assert_exit(RUN(TICKLINE, "merge", INPUT, "./in.json", "-o", "all.tick"), 2)->errors,
        "are the same file");
    write_json("[?");
    assert_contains(assert_exit(RUN(TICKLINE, "stats", INPUT), 2)->errors, "line 1, column 2");
    assert_contains(assert_exit(RUN(TICKLINE, "merge", TRACE, INPUT, "-o", "all.tick"), 2)->errors,
                    "line 1, column 2");

    tl_trace trace;
    assert_true(tl_trace_open(&trace, TRACE, &(tl_error){0}));
    assert_int_equal(trace.header.flags, TL_FILE_FOREIGN);
    tl_trace_close(&trace);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(every_shape_of_document_is_read),
                                       TEST(every_encoding_is_read),
                                       TEST(pipes_are_read),
                                       TEST(a_syntax_error_has_its_line_and_column),
                                       TEST(a_column_is_right_far_into_a_long_line),
                                       TEST(input_past_a_limit_is_refused),
                                       TEST(long_texts_are_cut_and_counted),
                                       TEST(a_file_cut_inside_an_event_keeps_the_rest),
                                       TEST(what_follows_a_gzip_member_is_not_ignored),
                                       TEST(a_failure_loses_nothing),
                                       TEST(other_commands_take_json)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
