#include "support_stacks.h"

enum { CODE_SIZE = 1024 };

static tl_stack_frame define_frame(uint64_t module, char *word) {
    tl_symbol symbol = {.frame = {module, 0x10}, .code_size = CODE_SIZE};
    if (strcmp(word, "?") == 0)
        return symbol.frame;
    uint64_t offset = tl_hash(word, strlen(word)) % CODE_SIZE;
    for (char *call; (call = strsep(&word, "+"));) {
        tl_text name = tl_text_of(strsep(&call, ":"));
        symbol.calls[symbol.count++] =
            (tl_call){name, tl_text_of("src/game.c"), call ? (uint32_t)strtoul(call, NULL, 10) : 1};
        symbol.code_start = (1 + (tl_hash(name.data, name.size) >> 40)) * CODE_SIZE;
    }
    symbol.frame.address = symbol.code_start + offset;
    tl_buffer entry = tl_buffer_make(&tl_heap);
    tl_symbol_encode(&entry, &symbol);
    tl_writer_add_symbol(&trace_writer, TL_SYMBOL_ADDRESS, tl_buffer_text(&entry));
    tl_buffer_free(&entry);
    return symbol.frame;
}

void put_stacked(tl_track *track, tl_site site, tl_record record, const char *calls) {
    uint64_t module =
        tl_writer_add_module(&trace_writer, &(tl_module){.path = tl_text_of("/bin/game")});
    tl_stack_frame frames[TL_STACK_LIMIT];
    size_t count = 0;
    char *words = strdup(calls), *rest = words;
    for (char *word; (word = strsep(&rest, " "));)
        frames[count++] = define_frame(module, word);
    free(words);
    assert_true(tl_writer_select(&trace_writer, track ? track : trace_writer.no_thread));
    record.site = tl_writer_site(&trace_writer, &site);
    record.stack = tl_writer_stack(&trace_writer, frames, count);
    tl_writer_record(&trace_writer, &record);
}

void put_sample(tl_track *own, const tl_track *thread, uint64_t time_ns, const char *calls) {
    assert_true(tl_writer_select(&trace_writer, own ? own : trace_writer.no_thread));
    tl_writer_rewind(&trace_writer, time_ns);
    put_stacked(own, (tl_site){0},
                (tl_record){TL_RECORD_SAMPLE, .time_ns = time_ns, .value = thread->id,
                            .extra = tl_sample_extra(TL_COUNTER_TIME, TL_MILLISECOND)},
                calls);
}
