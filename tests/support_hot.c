#include "support_hot.h"

#include "base/text.h"

static void put_entry(tl_symbol_kind kind, tl_buffer *entry) {
    tl_writer_add_symbol(&trace_writer, kind, tl_buffer_text(entry));
    tl_buffer_free(entry);
}

void put_symbol(tl_stack_frame frame, uint64_t code_start, uint64_t code_size,
                const tl_call *calls) {
    tl_symbol symbol = {frame, code_start, .code_size = code_size};
    while (calls->function.data)
        symbol.calls[symbol.count++] = *calls++;
    tl_buffer entry = tl_buffer_make(&tl_heap);
    tl_symbol_encode(&entry, &symbol);
    put_entry(TL_SYMBOL_ADDRESS, &entry);
}

void put_code(tl_stack_frame start, tl_text bytes) {
    tl_buffer entry = tl_buffer_make(&tl_heap);
    tl_buffer_add_number(&entry, start.module);
    tl_buffer_add_number(&entry, start.address);
    tl_buffer_add_text(&entry, bytes);
    put_entry(TL_SYMBOL_CODE, &entry);
}

void put_source(const char *path, tl_text text) {
    tl_buffer entry = tl_buffer_make(&tl_heap);
    tl_buffer_add_text(&entry, tl_text_of(path));
    tl_buffer_add_text(&entry, text);
    put_entry(TL_SYMBOL_SOURCE, &entry);
}

void put_frames(const tl_track *thread, uint64_t time_ns, uint64_t extra,
                const tl_stack_frame *frames, size_t count) {
    assert_true(tl_writer_select(&trace_writer, trace_writer.no_thread));
    tl_writer_rewind(&trace_writer, time_ns);
    tl_writer_record(&trace_writer,
                     &(tl_record){TL_RECORD_SAMPLE, .time_ns = time_ns, .value = thread->id,
                                  .extra = extra,
                                  .stack = tl_writer_stack(&trace_writer, frames, count)});
}

static void put_sources(void) {
    tl_buffer text = tl_buffer_make(&tl_heap);
    tl_buffer_add_string(&text, "/* A game,\n   for tests. */\n" HOSTILE_LINE "\n\n\n\n\n\n\n"
                                "void update(void) {\r\n\tdo { step();\n"
                                "\t\tsum += clamp(x);\n\t} while (sum);\n}\n");
    for (int line = 15; line <= 3000; line++)
        tl_text_format(&text, "int line_%d = 0x%x; // \"text\"\n", line, line);
    put_source("src/game.c", tl_buffer_text(&text));
    put_source("old/game.c", tl_text_of("no line break at the end"));
    tl_buffer_free(&text);
}

static uint64_t put_game(void) {
    static const char code[] = "\x55"                         /* push rbp */
                               "\xe8\xfa\x00\x00\x00"         /* call 0x1100 */
                               "\x62\xf3\x75\x28\x25\xc2\xfe" /* vpternlogd, of AVX-512 */
                               "\x48\x01\xd8"                 /* add rax, rbx */
                               "\x75\xef"                     /* jne 0x1001 */
                               "\x5d\xc3";                    /* pop rbp; ret */
    static const uint32_t lines[][2] = {{0, 10}, {1, 11}, {5, 11}, {0x10, 13}, {0x12, 14}};
    const size_t size = sizeof code - 1;
    uint64_t game =
        tl_writer_add_module(&trace_writer, &(tl_module){tl_text_of("/bin/game"), .machine = 62});
    put_code((tl_stack_frame){game, 0x1000}, (tl_text){code, size});
    for (size_t i = 0; i < TL_COUNT(lines); i++)
        put_symbol((tl_stack_frame){game, 0x1000 + lines[i][0]}, 0x1000, size,
                   CALLS(CALL("update", "src/game.c", lines[i][1])));
    put_symbol((tl_stack_frame){game, 0x1006}, 0x1000, size,
               CALLS(CALL("clamp", "src/math.h", 3), CALL("update", "src/game.c", 12)));
    put_code((tl_stack_frame){game, 0x1100}, tl_text_of("\xc3"));
    put_symbol((tl_stack_frame){game, 0x1100}, 0x1100, 1,
               CALLS(CALL(HOSTILE_NAME, "src/game.c", 2500)));
    put_symbol((tl_stack_frame){game, 0x1208}, 0x1200, 16, CALLS(CALL("main", "src/game.c", 20)));
    return game;
}

void write_sampled_program(void) {
    tl_track *main = trace_thread(10, "main"), *worker = trace_thread(11, "worker");
    put_sources();
    uint64_t game = put_game();
    uint64_t bare =
        tl_writer_add_module(&trace_writer, &(tl_module){.path = tl_text_of("/lib/libbare.so")});
    const tl_stack_frame caller = {game, 0x1208};
    const struct {
        uint64_t until_ms;
        tl_stack_frame frames[3];
    } stretches[] = {{40, {{game, 0x1006}, caller}},
                     {60, {{game, 0x1010}, caller}},
                     {90, {{game, 0x1100}, {game, 0x1005}, caller}},
                     {95, {{bare, 0x10}, {bare, 0x20}}},
                     {100, {{bare, 0x30}, {bare, 0x20}}}};
    for (uint64_t ms = 0, i = 0; ms < 100; i += ++ms == stretches[i].until_ms) {
        const tl_stack_frame *frames = stretches[i].frames;
        put_frames(ms < 90 ? main : worker, ms * TL_MILLISECOND,
                   tl_sample_extra(TL_COUNTER_TIME, TL_MILLISECOND), frames,
                   frames[2].module ? 3 : 2);
        if (ms >= 51 && ms <= 60) /* the last stands for most of them */
            put_frames(main, ms * TL_MILLISECOND,
                       tl_sample_extra(TL_COUNTER_CACHE_MISSES, ms == 60 ? 910 : 10), frames,
                       frames[2].module ? 3 : 2);
    }
    put_begin(main, 50 * TL_MILLISECOND, site_at("physics", 11));
    put_end(main, 70 * TL_MILLISECOND);
    tl_site unstored = site_at("draw", 7);
    unstored.file = tl_text_of("src/draw.c");
    put_begin(main, 70 * TL_MILLISECOND, unstored);
    put_end(main, 75 * TL_MILLISECOND);
    trace_finish(100 * TL_MILLISECOND);
}
