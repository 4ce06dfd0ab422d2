/* Stacks and symbols, from the writer to what reports show. */
#include "query/calls.h"
#include "query/replay.h"
#include "support_stacks.h"

typedef struct {
    tl_replay replay;
    tl_symbols symbols;
    tl_buffer seen;
} listener;

static void note_stack(void *context, const tl_event *event) {
    listener *self = context;
    tl_calls_brief(&self->seen, &self->symbols,
                   tl_replay_site(&self->replay, event->record.stack).stack, 4);
    tl_buffer_add_byte(&self->seen, ';');
}

static const char *stacks_in(const char *path) {
    tl_trace trace;
    listener self = {.seen = tl_buffer_make(&tl_heap)};
    assert_true(tl_trace_open(&trace, path, &(tl_error){0}));
    tl_symbols_start(&self.symbols);
    assert_true(tl_symbols_load(&self.symbols, &trace));
    tl_replay_start(&self.replay, &trace, TL_KIND(MESSAGE) | TL_KIND(ALLOC));
    self.replay.with_stacks = true;
    assert_true(tl_replay_run(&self.replay, note_stack, &self));
    assert_false(trace.damaged);
    tl_replay_free(&self.replay);
    tl_symbols_free(&self.symbols);
    tl_trace_close(&trace);
    tl_buffer_add_byte(&self.seen, 0);
    return keep(self.seen.data);
}

static void records_keep_their_stacks_in_blocks_and_in_outlines(void **state) {
    (void)state;
    /* With many zones between them, the records are read from the outlines' copies. */
    for (uint64_t zones = 0; zones <= 1000; zones += 1000) {
        trace_start();
        trace_small_blocks(zones + 1, 2);
        tl_track *thread = trace_thread(10, "main");
        static const char *const stacks[] = {"a main", "in+b ? main", "a b c d e", "a main"};
        uint64_t now_ns = 1;
        for (size_t i = 0; i < TL_COUNT(stacks); i++) {
            put_stacked(thread, site_at("", 1),
                        (tl_record){i % 2 ? TL_RECORD_MESSAGE : TL_RECORD_ALLOC, .time_ns = now_ns},
                        stacks[i]);
            for (uint64_t zone = 0; zone < zones; zone++) {
                put_begin(thread, ++now_ns, site_at("z", 2));
                put_end(thread, ++now_ns);
            }
        }
        PUT(thread, now_ns, MESSAGE, site_at("", 1), .value = 0);
        trace_finish(now_ns);
        assert_string_equal(stacks_in(TRACE),
                            "a < main;in < b < game+0x10 < main;a < b < c < d < ...;a < main;;");
    }
}

static void add_file(tl_symbol_kind kind, tl_text entry) {
    tl_writer_add_symbol(&trace_writer, kind, entry);
    tl_writer_flush(&trace_writer);
}

static void sources_and_code_are_read_on_demand(void **state) {
    (void)state;
    trace_start();
    add_file(TL_SYMBOL_SOURCE, tl_text_of("\003a.c\003old"));
    add_file(99, tl_text_of("from a later version"));
    add_file(TL_SYMBOL_SOURCE, tl_text_of("\003a.c\003new"));
    add_file(TL_SYMBOL_CODE, tl_text_of("\007\100\002\x90\xc3"));
    trace_finish(1);
    tl_trace trace;
    tl_symbols symbols;
    tl_buffer out = tl_buffer_make(&tl_heap);
    assert_true(tl_trace_open(&trace, TRACE, &(tl_error){0}));
    tl_symbols_start(&symbols);
    assert_true(tl_symbols_load(&symbols, &trace));
    assert_true(tl_symbols_source(&symbols, &trace, tl_text_of("a.c"), &out));
    assert_false(tl_symbols_source(&symbols, &trace, tl_text_of("b.c"), &out));
    assert_true(tl_symbols_code(&symbols, &trace, (tl_stack_frame){7, 64}, &out));
    assert_false(tl_symbols_code(&symbols, &trace, (tl_stack_frame){7, 65}, &out));
    assert_true(tl_text_equal(tl_buffer_text(&out), tl_text_of("new\x90\xc3")));
    assert_false(trace.damaged);
    tl_buffer_free(&out);
    tl_symbols_free(&symbols);
    tl_trace_close(&trace);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(records_keep_their_stacks_in_blocks_and_in_outlines),
        TEST(sources_and_code_are_read_on_demand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
