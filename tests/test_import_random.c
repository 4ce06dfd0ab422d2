/* Seeded random files: sound ones against a model, and damaged ones against the importer. */
#include "support_import.h"

#include "base/text.h"
#include "convert/import_number.h"

#include <inttypes.h>
#include <sys/resource.h>

/* Tiny ones, mostly: many runs that take several merges, and rows and names with no number. */
static tl_import_sizes random_sizes(void) {
    return random_below(4) ? (tl_import_sizes){4096, 256 << random_below(6), 1 + random_below(12)}
                           : (tl_import_sizes){0};
}

typedef struct {
    tl_buffer threads[12]; /* each one's events, as const char * */
    tl_buffer zones, records;
    uint64_t now_ns, base_ns, count;
} plan;

/* In one of the ways that a time is spelled. */
static const char *microseconds(uint64_t ns) {
    const char *text = random_below(4)
                           ? format("%" PRIu64 ".%03u%s", ns / 1000, (unsigned)(ns % 1000),
                                    random_below(2) ? "" : "4999")
                           : format("%" PRIu64 "e-3", ns);
    return random_below(4) ? text : format("\"%s\"", text);
}

static void add_event(plan *self, size_t thread, char phase, uint64_t time_ns, const char *more) {
    const char *space = random_below(2) ? "" : " \n";
    const char *text =
        format("{%s\"ts\"%s:%s%s,\"ph\":\"%c\",%s\"pid\":%zu,\"tid\":%zu%s}", space, space, space,
               microseconds(self->base_ns + time_ns), phase, space, thread % 3, 100 + thread, more);
    tl_buffer_add(&self->threads[thread], &text, sizeof text);
}

/* Even threads have begins and ends, often at one time. Odd ones have whole zones. */
static void add_tree(plan *self, size_t thread, unsigned depth) {
    uint64_t least_ns = thread % 2,
             start_ns = self->now_ns += least_ns + random_below(2) * random_below(3000);
    uint64_t name = random_below(30), argument = ++self->count;
    const char *named = format(",\"name\":\"\\u007a%" PRIu64 "\"", name),
               *arguments = format(",\"args\":{\"n\":%" PRIu64 "}", argument);
    bool at_end = random_below(2);
    if (thread % 2 == 0)
        add_event(self, thread, 'B', start_ns, format("%s%s", named, at_end ? "" : arguments));
    for (uint64_t children = depth < 5 ? random_below(4) : 0; children; children--)
        add_tree(self, thread, depth + 1);
    self->now_ns += least_ns + random_below(2) * random_below(3000);
    if (thread % 2 == 0)
        add_event(self, thread, 'E', self->now_ns, at_end ? arguments : "");
    else
        add_event(
            self, thread, 'X', start_ns,
            format("%s,\"dur\":%s%s", named, microseconds(self->now_ns - start_ns), arguments));
    add_line(&self->zones, start_ns,
             format("%zu %" PRIu64 "+%" PRIu64 " %u z%" PRIu64, 100 + thread, start_ns,
                    self->now_ns - start_ns, depth, name));
    add_line(
        &self->records, start_ns,
        format("%zu %" PRIu64 " 6 n %" PRIu64 " %u ", 100 + thread, start_ns, argument, depth));
}

static void shuffle(tl_buffer *events) {
    const char **items = TL_ITEMS(const char *, events);
    for (size_t i = events->size / sizeof *items; i > 1; i--) {
        size_t other = random_below(i);
        const char *moved = items[i - 1];
        items[i - 1] = items[other];
        items[other] = moved;
    }
}

/* An instant marks where the times start. The threads take turns at random. */
static void write_plan_as_json(plan *self) {
    tl_buffer text = tl_buffer_make(&tl_heap);
    tl_text_format(&text, "[{\"ph\":\"i\",\"ts\":%s}", microseconds(self->base_ns));
    add_line(&self->records, 0, "0 0 18  0 0 ");
    size_t done[TL_COUNT(self->threads)] = {0}, left = 0;
    for (size_t thread = 0; thread < TL_COUNT(done); thread++)
        left += self->threads[thread].size / sizeof(char *);
    while (left) {
        size_t thread = random_below(TL_COUNT(done));
        if (done[thread] * sizeof(char *) == self->threads[thread].size)
            continue;
        tl_text_format(&text, ",%s",
                       TL_ITEMS(const char *, &self->threads[thread])[done[thread]++]);
        left--;
    }
    write_file(INPUT, tl_buffer_text(&text));
    tl_buffer_free(&text);
    for (size_t thread = 0; thread < TL_COUNT(done); thread++)
        tl_buffer_free(&self->threads[thread]);
}

static plan make_plan(void) {
    plan self = {.base_ns = random_below(2) * UINT64_C(1700000000123456789)};
    self.zones = self.records = tl_buffer_make(&tl_heap);
    for (size_t thread = 0; thread < TL_COUNT(self.threads); thread++)
        self.threads[thread] = tl_buffer_make(&tl_heap);
    return self;
}

static void nested_zones_come_out_as_they_went_in(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 30; seed++) {
        random_state = seed;
        plan self = make_plan();
        for (size_t thread = 0; thread < TL_COUNT(self.threads); thread++) {
            self.now_ns = 0;
            for (uint64_t trees = random_below(6); trees; trees--)
                add_tree(&self, thread, 0);
            if (thread % 2)
                shuffle(&self.threads[thread]);
        }
        write_plan_as_json(&self);
        tl_import_result result;
        assert_true(import_here(random_sizes(), &result, &(tl_error){0}));
        assert_same_lines(zone_lines(TRACE), join_lines(&self.zones));
        assert_same_lines(record_lines(TRACE), join_lines(&self.records));
        assert_int_equal(result.counts[TL_IMPORTED_ZONES], self.count);
        assert_int_equal(result.skip_count, 0);
    }
}

static void overlapping_zones_and_async_zones_add_up(void **state) {
    (void)state;
    enum { NAMES = 5, ZONES = 400 };
    for (uint64_t seed = 1; seed <= 8; seed++) {
        random_state = seed;
        plan self = make_plan();
        uint64_t totals[NAMES] = {0};
        for (size_t i = 0; i < ZONES; i++) {
            uint64_t start_ns = random_below(300), duration_ns = random_below(1 << random_below(8));
            size_t threads = TL_COUNT(self.threads);
            const char *name = format(",\"name\":\"z%zu\",\"cat\":\"c\"", i % NAMES),
                       *id = format("%s,\"id\":\"id %zu\"", name, i / NAMES);
            add_event(&self, random_below(threads), 'X', start_ns,
                      format("%s,\"dur\":%s", name, microseconds(duration_ns)));
            add_event(&self, random_below(threads), 'b', start_ns, id);
            add_event(&self, random_below(threads), 'e', start_ns + duration_ns, id);
            add_event(&self, random_below(threads), 's', start_ns, id);
            add_event(&self, random_below(threads), 'f', start_ns + duration_ns,
                      format("%s,\"bp\":\"e\"", id));
            totals[i % NAMES] += duration_ns;
        }
        for (size_t thread = 0; thread < TL_COUNT(self.threads); thread++)
            shuffle(&self.threads[thread]);
        write_plan_as_json(&self);
        tl_buffer_free(&self.records);
        tl_import_result result;
        assert_true(import_here(random_sizes(), &result, &(tl_error){0}));
        assert_true(result.counts[TL_IMPORTED_OVERLAPPING] > 0);
        const char *const commands[] = {"stats", "async", "flows"};
        for (size_t command = 0; command < TL_COUNT(commands); command++) {
            json_t *rows = REPORT(commands[command], TRACE, "--json");
            for (size_t name = 0; name < NAMES; name++) {
                const json_t *row = named(rows, format("z%zu", name));
                assert_int_equal(number(row, "count"), ZONES / NAMES);
                assert_int_equal(number(row, "total_ns"), totals[name]);
            }
        }
        assert_clean();
    }
}

static void reals_are_those_of_the_c_library(void **state) {
    (void)state;
    random_state = 1;
    for (int i = 0; i < 20000; i++) {
        char text[80];
        (void)snprintf(text, sizeof text, "%s%" PRIu64 ".%0*" PRIu64 "e%d",
                       random_below(2) ? "-" : "", random_below(UINT64_C(1) << random_below(40)),
                       (int)random_below(20), random_below(UINT64_C(1) << random_below(50)),
                       (int)random_below(30) - 15);
        tl_decimal number;
        assert_true(tl_decimal_of(tl_text_of(text), &number));
        assert_true(tl_decimal_real(&number, tl_text_of(text)) == strtod(text, NULL));
    }
}

static void a_full_disk_is_an_error(void **state) {
    (void)state;
    random_state = 1;
    plan self = make_plan();
    while (self.count < 300)
        add_tree(&self, 1, 0);
    write_plan_as_json(&self);
    tl_buffer_free(&self.zones);
    tl_buffer_free(&self.records);
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    tl_import_result result;
    tl_error sorting, writing;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max}), 0);
    bool is_sorted = import_here((tl_import_sizes){.run_size = 512}, &result, &sorting),
         is_written = import_here((tl_import_sizes){0}, &result, &writing);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_false(is_sorted || is_written);
    assert_contains(sorting.message, "cannot sort the events on disk: File too large");
    assert_contains(writing.message, "cannot write t.tick: File too large");
}

/* ---- Damage ---- */

static const char foreign[] =
    "{'otherData':{'a':[1,{'b':null}]},'traceEvents':[{'ph':'M','name':'thread_name','pid':1,'tid':"
    "2,'args':{'name':'t'}},\n"
    "{'ph':'B','name':'a\\u00e9\\ud83d\\ude00\\n','ts':1.5,'pid':1,'tid':2,'args':{'k':{'l':[true,-"
    "1e3]}}},{'ph':'E','ts':'9','pid':1,'tid':2},\n"
    "{'ph':'X','name':'x','ts':2,'dur':10,'pid':1,'tid':2,'bind_id':1,'flow_in':true,'flow_out':"
    "true},{'ph':'X','ts':3,'bind_id':1,'flow_in':true},\n"
    "{'ph':'C','name':'c','ts':3,'id':'i','args':{'v':'1.5','w':NaN}},{'ph':'i','ts':4,'s':'g','"
    "args':{'a':1}},\n"
    "{'ph':'b','ts':1,'cat':'c','id2':{'local':'0x1'}},{'ph':'e','ts':5,'cat':'c','id2':{'local':'"
    "0x1'}},{'ph':'S','ts':1,'id':2,'pid':3},{'ph':'F','ts':2,'id':2},\n"
    "{'ph':'s','ts':1,'id':1},{'ph':'t','ts':2,'id':1},{'ph':'f','ts':3,'id':1,'tid':4}],'samples':"
    "[{}],'beginningOfTime':1700000000000000}";

static const char own[] =
    "{'traceEvents':[{'ph':'M','name':'process_name','pid':1,'tid':0,'args':{'name':'p','system_id'"
    ":1}},\n"
    "{'ph':'M','name':'thread_name','pid':1,'tid':1,'args':{'name':'g: "
    "t','group':'g','system_id':7}},\n"
    "{'ph':'M','name':'thread_name','pid':1,'tid':2,'args':{'name':'c','kind':'custom'}},\n"
    "{'ph':'i','s':'p','cat':'process','name':'process','pid':1,'tid':0,'ts':0,'args':{'arguments':"
    "['a','b'],'host':'h'}},\n"
    "{'ph':'M','name':'thread_name','pid':1,'tid':3,'args':{'name':'c (2)','kind':'custom'}},\n"
    "{'ph':'M','name':'thread_name','pid':1,'tid':4,'args':{'kind':'state','thread_tid':1}},\n"
    "{'ph':'X','name':'z','pid':1,'tid':3,'ts':1,'dur':4,'args':{'color':'#102030','text':'t','k':"
    "1,'k (2)':2,'unfinished':true,'stack':['f  a.c:1 (inlined)']}},\n"
    "{'ph':'X','name':'running','pid':1,'tid':4,'ts':1,'dur':2,'args':{'cpu':1}},{'ph':'X','cat':'"
    "fiber','pid':1,'tid':1,'ts':1,'dur':2,'args':{'fiber_tid':2}},\n"
    "{'ph':'X','cat':'lock','name':'wait: "
    "l','pid':1,'tid':1,'ts':1,'dur':2,'args':{'address':'0x10','gave_up':true}},\n"
    "{'ph':'b','cat':'track','pid':1,'tid':2,'ts':1},{'ph':'e','cat':'track','pid':1,'tid':2,'ts':"
    "2},\n"
    "{'ph':'b','cat':'async','pid':1,'tid':1,'ts':1,'args':{'id':'0x1'}},{'ph':'e','cat':'async','"
    "pid':1,'tid':1,'ts':2},\n"
    "{'ph':'i','cat':'sample','pid':1,'tid':1,'ts':1,'args':{'period':1,'stack':['f  "
    "m']}},{'ph':'i','cat':'loss','name':'pool_full','ts':1,'args':{'count':2,'duration_ns':5}},\n"
    "{'ph':'O','pid':1,'tid':1,'ts':1,'args':{'snapshot':'/9j/wAARCAABAAEDASIAAhEBAxEB'}}]}";

static void mutate(tl_buffer *text) {
    static const char *const pieces[] = {"\"",
                                         "\\",
                                         "{",
                                         "}",
                                         "[",
                                         "]",
                                         ",",
                                         ":",
                                         "\n",
                                         "-",
                                         "e999",
                                         ".",
                                         "0",
                                         "9999999999999999",
                                         "null",
                                         "\\ud800",
                                         "\xff",
                                         "\"ph\":\"X\",",
                                         "\"ph\":\"B\",",
                                         "\"ph\":\"E\",",
                                         "\"tid\":0,",
                                         "\"dur\":-1,",
                                         "\"ts\":-1e15,",
                                         "\"ts\":3.6e15,",
                                         "\"args\":[],"};
    size_t at = random_below(text->size),
           removed = tl_min(random_below(2) * random_below(12), text->size - at - 1),
           from = random_below(text->size);
    char byte = (char)random_below(256);
    tl_text added = tl_text_of(pieces[random_below(TL_COUNT(pieces))]);
    uint64_t choice = random_below(8);
    if (choice < 2)
        added = choice ? (tl_text){&byte, 1}
                       : (tl_text){(char *)text->data + from,
                                   tl_min(random_below(80), text->size - from)};
    /* Most damage is a syntax error, which would spare the later stages. So aim at a field's end.
     */
    const char *bytes = tl_buffer_text(text).data;
    const char *next =
        choice >= 4 ? memchr(bytes + at, choice % 2 ? '}' : ',', text->size - at) : NULL;
    if (next) {
        at = (size_t)(next - bytes);
        removed = 0;
        const char *piece = pieces[TL_COUNT(pieces) - 1 - random_below(8)];
        added = tl_text_of(format(",%.*s", (int)strlen(piece) - 1, piece));
    }
    tl_buffer changed = tl_buffer_make(&tl_heap);
    tl_buffer_add(&changed, text->data, at);
    tl_buffer_add(&changed, added.data, added.size);
    tl_buffer_add(&changed, text->data + at + removed, text->size - at - removed);
    tl_buffer_free(text);
    *text = changed;
}

/* TICKLINE_MUTATIONS asks for more of them. */
static void damaged_json_gives_a_sound_trace_or_an_error(void **state) {
    (void)state;
    const char *asked = getenv("TICKLINE_MUTATIONS");
    uint64_t rounds = asked ? strtoull(asked, NULL, 10) : 500, imported = 0;
    tl_text samples[2];
    for (size_t i = 0; i < 2; i++) {
        assert_null(strstr(import_json(i ? own : foreign), "no begin"));
        samples[i] = read_file(INPUT);
    }
    for (uint64_t seed = 1; seed <= rounds; seed++) {
        random_state = seed;
        tl_buffer text = tl_buffer_make(&tl_heap);
        tl_buffer_add(&text, samples[seed % 2].data, samples[seed % 2].size);
        for (uint64_t changes = 1 + random_below(3); changes; changes--)
            mutate(&text);
        (void)unlink(INPUT);
        write_file(INPUT, (tl_text){tl_buffer_text(&text).data,
                                    random_below(8) ? text.size : random_below(text.size)});
        tl_buffer_free(&text);
        tl_import_result result;
        tl_error error = {""};
        if (!import_here((tl_import_sizes){4096, 512, 1 + random_below(12)}, &result, &error)) {
            assert_contains(error.message, INPUT);
            continue;
        }
        imported++;
        assert_true(count_lines(zone_lines(TRACE)) >= result.counts[TL_IMPORTED_ZONES]);
    }
    assert_in_range(imported, rounds / 5, rounds - rounds / 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(nested_zones_come_out_as_they_went_in), TEST(overlapping_zones_and_async_zones_add_up),
        TEST(reals_are_those_of_the_c_library), TEST(a_full_disk_is_an_error),
        TEST(damaged_json_gives_a_sound_trace_or_an_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
