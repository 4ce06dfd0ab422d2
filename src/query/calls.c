#include "query/calls.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

static tl_text without_folder(tl_text path) {
    size_t start = path.size;
    while (start && path.data[start - 1] != '/')
        start--;
    return (tl_text){path.data + start, path.size - start};
}

void tl_frame_describe(const tl_symbols *symbols, tl_stack_frame frame, tl_described *described) {
    enum { MOST_OF_MODULE = 64 };
    tl_symbol *symbol = &described->symbol;
    tl_module module = {.path = tl_text_of("")};
    (void)tl_symbols_module(symbols, frame.module, &module);
    described->module = without_folder(module.path);
    if (!tl_symbols_find(symbols, frame, symbol)) {
        symbol->frame = frame;
        symbol->code_start = frame.address;
        symbol->code_size = 0;
        symbol->count = 1;
        symbol->calls[0] = (tl_call){tl_text_of(""), tl_text_of(""), 0};
    }
    tl_call *outermost = &symbol->calls[symbol->count - 1];
    described->is_named = outermost->function.size > 0;
    if (described->is_named)
        return;
    (void)snprintf(described->made_name, sizeof described->made_name, "%.*s%s0x%" PRIx64,
                   (int)tl_min(described->module.size, MOST_OF_MODULE), described->module.data,
                   described->module.size ? "+" : "", symbol->code_start);
    outermost->function = tl_text_of(described->made_name);
}

typedef struct {
    const tl_symbols *symbols;
    tl_stack_frame frames[TL_STACK_LIMIT];
    size_t count, next_frame, next_call, given;
    tl_described at;
} walk;

static void start_walk(walk *self, const tl_symbols *symbols, tl_text stack) {
    self->symbols = symbols;
    self->count = tl_stack_decode(stack, self->frames);
    self->next_frame = self->next_call = self->given = self->at.symbol.count = 0;
}

static const tl_call *next_call(walk *self) {
    if (self->next_call == self->at.symbol.count) {
        if (self->next_frame == self->count)
            return NULL;
        tl_frame_describe(self->symbols, self->frames[self->next_frame++], &self->at);
        self->next_call = 0;
    }
    self->given++;
    return &self->at.symbol.calls[self->next_call++];
}

static bool is_inlined(const walk *self) {
    return self->next_call < self->at.symbol.count;
}

void tl_calls_brief(tl_buffer *out, const tl_symbols *symbols, tl_text stack, size_t most) {
    walk self;
    start_walk(&self, symbols, stack);
    for (const tl_call *call; self.given <= most && (call = next_call(&self));) {
        tl_text name = self.given > most ? tl_text_of("...") : call->function;
        tl_buffer_add_string(out, self.given > 1 ? " < " : "");
        tl_buffer_add(out, name.data, name.size);
    }
}

void tl_calls_innermost(tl_buffer *out, const tl_symbols *symbols, tl_text stack) {
    walk self;
    start_walk(&self, symbols, stack);
    const tl_call *call = next_call(&self);
    if (call)
        tl_buffer_add(out, call->function.data, call->function.size);
}

static void add_line(tl_buffer *out, const walk *self, const tl_call *call) {
    tl_text where = call->file.size || !self->at.is_named ? call->file : self->at.module;
    tl_text_plain(out, call->function);
    tl_buffer_add_string(out, where.size ? "  " : "");
    tl_text_plain(out, where);
    if (call->file.size && call->line)
        tl_text_format(out, ":%u", call->line);
    tl_buffer_add_string(out, is_inlined(self) ? " (inlined)" : "");
}

void tl_calls_lines(tl_buffer *out, const tl_symbols *symbols, tl_text stack, const char *indent) {
    walk self;
    start_walk(&self, symbols, stack);
    for (const tl_call *call; (call = next_call(&self));) {
        tl_buffer_add_string(out, indent);
        add_line(out, &self, call);
        tl_buffer_add_byte(out, '\n');
    }
}

void tl_calls_json_lines(tl_buffer *out, const tl_symbols *symbols, tl_text stack) {
    walk self;
    start_walk(&self, symbols, stack);
    tl_buffer line = tl_buffer_make(&tl_heap);
    tl_buffer_add_byte(out, '[');
    for (const tl_call *call; (call = next_call(&self)); line.size = 0) {
        add_line(&line, &self, call);
        tl_buffer_add_string(out, self.given > 1 ? "," : "");
        tl_text_json(out, tl_buffer_text(&line));
    }
    tl_buffer_add_byte(out, ']');
    out->failed |= line.failed;
    tl_buffer_free(&line);
}

void tl_calls_json(tl_buffer *out, const tl_symbols *symbols, tl_text stack) {
    walk self;
    start_walk(&self, symbols, stack);
    tl_buffer_add_byte(out, '[');
    for (const tl_call *call; (call = next_call(&self));) {
        tl_buffer_add_string(out, self.given > 1 ? ",{\"function\":" : "{\"function\":");
        tl_text_json(out, call->function);
        tl_buffer_add_string(out, ",\"file\":");
        tl_text_json(out, call->file);
        tl_text_format(out, ",\"line\":%u,\"module\":", call->line);
        tl_text_json(out, self.at.module);
        tl_text_format(out, ",\"address\":\"0x%" PRIx64 "\",\"inlined\":%s,\"has_source\":%s}",
                       self.at.symbol.frame.address, is_inlined(&self) ? "true" : "false",
                       tl_symbols_has_source(symbols, call->file) ? "true" : "false");
    }
    tl_buffer_add_byte(out, ']');
}
