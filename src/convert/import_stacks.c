#include "convert/import_stacks.h"

#include "convert/import_number.h"

enum { MOST_REMEMBERED = 1 << 18, PLACE_BITS = 24 };

tl_import_stacks tl_import_stacks_make(tl_writer *writer) {
    return (tl_import_stacks){writer, tl_map_make(&tl_heap), tl_buffer_make(&tl_heap)};
}

void tl_import_stacks_free(tl_import_stacks *self) {
    if (self->entry.failed)
        tl_sink_out_of_memory(&self->writer->sink);
    tl_map_free(&self->written);
    tl_buffer_free(&self->entry);
}

/* Without a line, what follows the function is its module, which is not kept. */
static tl_call call_of(tl_text text) {
    static const char inlined[] = " (inlined)";
    size_t mark = sizeof inlined - 1;
    if (text.size > mark && memcmp(text.data + text.size - mark, inlined, mark) == 0)
        text.size -= mark;
    const char *gap = memmem(text.data, text.size, "  ", 2), *end = text.data + text.size;
    tl_call call = {{text.data, gap ? (size_t)(gap - text.data) : text.size}, {"", 0}, 0};
    const char *colon = gap ? memrchr(gap, ':', (size_t)(end - gap)) : NULL;
    uint64_t line;
    if (colon && tl_import_unsigned((tl_text){colon + 1, (size_t)(end - colon - 1)}, &line)) {
        call.file = (tl_text){gap + 2, (size_t)(colon - gap - 2)};
        call.line = (uint32_t)line;
    }
    return call;
}

static tl_stack_frame frame_of(tl_import_stacks *self, uint64_t module, tl_text text) {
    tl_symbol symbol;
    symbol.count = 1;
    tl_text function = (symbol.calls[0] = call_of(text)).function;
    symbol.code_start = tl_hash(function.data, function.size) << PLACE_BITS >> 1;
    symbol.code_size = 0;
    symbol.frame = (tl_stack_frame){
        module, symbol.code_start + (tl_hash(text.data, text.size) >> (65 - PLACE_BITS))};
    if (self->written.count == MOST_REMEMBERED)
        tl_map_clear(&self->written);
    tl_map_entry *seen = tl_map_put(&self->written, symbol.frame.address);
    if (!seen || !seen->number++) {
        self->entry.size = 0;
        tl_symbol_encode(&self->entry, &symbol);
        tl_writer_add_symbol(self->writer, TL_SYMBOL_ADDRESS, tl_buffer_text(&self->entry));
    }
    return symbol.frame;
}

uint32_t tl_import_stack(tl_import_stacks *self, tl_text calls) {
    uint64_t module = tl_writer_add_module(
        self->writer, &(tl_module){tl_text_of("[imported]"), tl_text_of(""), 0});
    tl_stack_frame frames[TL_STACK_LIMIT];
    size_t count = 0;
    for (tl_input input = tl_input_of(calls); tl_input_more(&input) && count < TL_STACK_LIMIT;)
        frames[count++] = frame_of(self, module, tl_input_text(&input));
    return count ? tl_writer_stack(self->writer, frames, count) : 0;
}
