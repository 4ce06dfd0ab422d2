#include "format/symbols.h"

#include "format/reader.h"

void tl_symbols_start(tl_symbols *symbols) {
    *symbols = (tl_symbols){.texts = tl_intern_make(&tl_heap), .numbers = tl_buffer_make(&tl_heap)};
    symbols->modules = symbols->addresses = symbols->files = tl_map_make(&tl_heap);
}

void tl_symbols_free(tl_symbols *symbols) {
    tl_intern_free(&symbols->texts);
    tl_buffer_free(&symbols->numbers);
    tl_map_free(&symbols->modules);
    tl_map_free(&symbols->addresses);
    tl_map_free(&symbols->files);
}

/* What a source or a code is known by, from the start of its entry. Its bytes follow. */
static uint64_t take_file_key(uint64_t kind, tl_input *input) {
    return kind == TL_SYMBOL_SOURCE ? tl_path_key(tl_input_text(input))
                                    : tl_frame_key(tl_frame_decode(input));
}

static void visit_block(tl_reader *reader, uint64_t offset, tl_symbol_visit *visit, void *context) {
    tl_trace *trace = reader->trace;
    tl_block_header header;
    if (!tl_trace_find_block(trace, &offset, trace->size, &header) ||
        !tl_reader_load(reader, offset, &header, 1))
        return;
    for (tl_input input = tl_input_of(reader->columns[0]); tl_input_more(&input);) {
        uint64_t kind = tl_input_number(&input);
        tl_text entry = tl_input_text(&input);
        if (input.failed)
            trace->damaged = true;
        else
            visit(context, kind, entry);
    }
}

bool tl_symbols_visit(tl_trace *trace, tl_symbol_visit *visit, void *context) {
    tl_reader reader = tl_reader_make(trace);
    for (size_t i = 0; i < TL_LENGTH(uint64_t, &trace->symbol_blocks); i++)
        visit_block(&reader, TL_ITEMS(uint64_t, &trace->symbol_blocks)[i], visit, context);
    return tl_reader_free(&reader);
}

/* ---- Loading ---- */

typedef struct {
    tl_symbols *symbols;
    tl_trace *trace;
    uint64_t offset;
    bool failed;
} loader;

/* Two texts and a number, as both a module and a call are. */
static void keep_triple(loader *self, tl_input *input) {
    for (int i = 0; i < 2; i++) {
        uint32_t id = tl_intern_add(&self->symbols->texts, tl_input_text(input));
        self->failed |= id == TL_INTERN_FAILED;
        tl_buffer_add_number(&self->symbols->numbers, id);
    }
    tl_buffer_add_number(&self->symbols->numbers, (uint32_t)tl_input_number(input));
}

/* Each call follows a 1, and a 0 follows the last. */
static uint64_t keep_symbol(loader *self, tl_input *input) {
    tl_buffer *numbers = &self->symbols->numbers;
    uint64_t key = tl_frame_key(tl_frame_decode(input));
    tl_buffer_add_number(numbers, tl_input_number(input));
    tl_buffer_add_number(numbers, tl_input_number(input));
    size_t count = 0;
    do {
        tl_buffer_add_byte(numbers, 1);
        keep_triple(self, input);
    } while (tl_input_more(input) && ++count < TL_INLINE_LIMIT);
    tl_buffer_add_byte(numbers, 0);
    return key;
}

static void keep_entry(void *context, uint64_t kind, tl_text entry) {
    loader *self = context;
    tl_symbols *symbols = self->symbols;
    tl_input input = tl_input_of(entry), again = input;
    uint64_t key, value = symbols->numbers.size;
    tl_map *map;
    if (kind == TL_SYMBOL_MODULE) {
        tl_module module = tl_module_decode(&again);
        key = tl_module_key(&module);
        keep_triple(self, &input);
        map = &symbols->modules;
    } else if (kind == TL_SYMBOL_ADDRESS) {
        key = keep_symbol(self, &input);
        map = &symbols->addresses;
    } else if (kind == TL_SYMBOL_SOURCE || kind == TL_SYMBOL_CODE) {
        key = take_file_key(kind, &input);
        (void)tl_input_text(&input);
        value = self->offset;
        map = &symbols->files;
    } else {
        symbols->is_foreign |= kind == TL_SYMBOL_FOREIGN;
        return;
    }
    self->failed |= symbols->numbers.failed;
    if (input.failed)
        self->trace->damaged = true;
    if (input.failed || self->failed)
        return;
    tl_map_entry *kept = tl_map_put(map, key);
    if (kept)
        kept->number = value;
    self->failed |= !kept;
}

bool tl_symbols_load(tl_symbols *symbols, tl_trace *trace) {
    tl_reader reader = tl_reader_make(trace);
    loader self = {symbols, trace, 0, false};
    while (symbols->blocks_read < TL_LENGTH(uint64_t, &trace->symbol_blocks) && !self.failed) {
        self.offset = TL_ITEMS(uint64_t, &trace->symbol_blocks)[symbols->blocks_read];
        visit_block(&reader, self.offset, keep_entry, &self);
        if (tl_trace_is_cancelled(trace)) /* so it may not have been read */
            break;
        symbols->blocks_read++;
    }
    return tl_reader_free(&reader) && !self.failed;
}

/* ---- Looking up ---- */

static bool find(const tl_symbols *symbols, const tl_map *map, uint64_t key, tl_input *input) {
    const tl_map_entry *entry = key == UINT64_MAX ? NULL : tl_map_find(map, key);
    *input = tl_input_of(tl_buffer_text(&symbols->numbers));
    input->at += entry ? entry->number : 0;
    return entry != NULL;
}

static tl_call take_triple(const tl_symbols *symbols, tl_input *input) {
    tl_call call;
    call.function = tl_intern_get(&symbols->texts, (uint32_t)tl_input_number(input));
    call.file = tl_intern_get(&symbols->texts, (uint32_t)tl_input_number(input));
    call.line = (uint32_t)tl_input_number(input);
    return call;
}

bool tl_symbols_module(const tl_symbols *symbols, uint64_t key, tl_module *module) {
    tl_input input;
    if (!find(symbols, &symbols->modules, key, &input))
        return false;
    tl_call fields = take_triple(symbols, &input);
    *module = (tl_module){fields.function, fields.file, fields.line};
    return true;
}

bool tl_symbols_find(const tl_symbols *symbols, tl_stack_frame frame, tl_symbol *symbol) {
    tl_input input;
    if (!find(symbols, &symbols->addresses, tl_frame_key(frame), &input))
        return false;
    symbol->frame = frame;
    symbol->code_start = frame.address - tl_input_number(&input);
    symbol->code_size = tl_input_number(&input);
    for (symbol->count = 0; tl_input_number(&input);)
        symbol->calls[symbol->count++] = take_triple(symbols, &input);
    return true;
}

bool tl_symbols_has_source(const tl_symbols *symbols, tl_text path) {
    return tl_map_find(&symbols->files, tl_path_key(path)) != NULL;
}

bool tl_symbols_has_code(const tl_symbols *symbols, tl_stack_frame start) {
    return tl_map_find(&symbols->files, tl_frame_key(start)) != NULL;
}

typedef struct {
    uint64_t kind, key;
    bool found;
    tl_text bytes;
} wanted_file;

static void match_file(void *context, uint64_t kind, tl_text entry) {
    wanted_file *wanted = context;
    tl_input input = tl_input_of(entry);
    if (kind == wanted->kind && take_file_key(kind, &input) == wanted->key) {
        wanted->bytes = tl_input_text(&input);
        wanted->found = true;
    }
}

static bool read_file(const tl_symbols *symbols, tl_trace *trace, wanted_file wanted,
                      tl_buffer *out) {
    const tl_map_entry *block = tl_map_find(&symbols->files, wanted.key);
    tl_reader reader = tl_reader_make(trace);
    if (block)
        visit_block(&reader, block->number, match_file, &wanted);
    tl_buffer_add(out, wanted.bytes.data, wanted.bytes.size);
    out->failed |= !tl_reader_free(&reader);
    return wanted.found;
}

bool tl_symbols_source(const tl_symbols *symbols, tl_trace *trace, tl_text path, tl_buffer *out) {
    return read_file(symbols, trace, (wanted_file){TL_SYMBOL_SOURCE, .key = tl_path_key(path)},
                     out);
}

bool tl_symbols_code(const tl_symbols *symbols, tl_trace *trace, tl_stack_frame start,
                     tl_buffer *out) {
    return read_file(symbols, trace, (wanted_file){TL_SYMBOL_CODE, .key = tl_frame_key(start)},
                     out);
}
