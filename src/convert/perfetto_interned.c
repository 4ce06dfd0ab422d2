#include "convert/perfetto_output.h"

#include "query/calls.h"

/* The tables of InternedData. In each entry, field 1 is its id. */
enum {
    CATEGORIES = 1,
    NAMES = 2,
    SOURCES = 4,
    FUNCTIONS = 5,
    FRAMES = 6,
    STACKS = 7,
    PATHS = 18,
};
enum { ENTRY_ID = 1, ENTRY_TEXT = 2 };
enum { SOURCE_FILE = 2, SOURCE_FUNCTION = 3, SOURCE_LINE = 4 };
enum { FRAME_FUNCTION = 2, FRAME_PATH = 5, FRAME_LINE = 6 };
enum { STACK_FRAME = 2 };

/* An entry's key is its table, and then its other fields. */
static tl_buffer *start_entry(tl_perfetto *self, uint8_t table) {
    self->key.size = 0;
    tl_buffer_add_byte(&self->key, table);
    return &self->key;
}

static void define(tl_perfetto *self, unsigned table, uint64_t id, tl_text fields) {
    tl_buffer *out = &self->out;
    size_t packet = tl_perfetto_open_packet(out), data = tl_proto_open(out, TL_PACKET_INTERNED),
           entry = tl_proto_open(out, table);
    tl_proto_number(out, ENTRY_ID, id);
    tl_buffer_add(out, fields.data, fields.size);
    tl_proto_close(out, entry);
    tl_proto_close(out, data);
    tl_proto_close(out, packet);
}

static uint64_t finish_entry(tl_perfetto *self) {
    tl_text key = tl_buffer_text(&self->key);
    uint64_t id;
    if (tl_numbering_add(&self->interned, key, &id) && key.size)
        define(self, (uint8_t)key.data[0], id, (tl_text){key.data + 1, key.size - 1});
    return id;
}

static uint64_t intern_text(tl_perfetto *self, uint8_t table, tl_text text) {
    tl_proto_string(start_entry(self, table), ENTRY_TEXT, text);
    return finish_entry(self);
}

uint64_t tl_perfetto_category(tl_perfetto *self, tl_text category) {
    return intern_text(self, CATEGORIES, category);
}

uint64_t tl_perfetto_name(tl_perfetto *self, tl_text name) {
    return intern_text(self, NAMES, name);
}

uint64_t tl_perfetto_source(tl_perfetto *self, const tl_site *site) {
    tl_buffer *entry = start_entry(self, SOURCES);
    tl_proto_string(entry, SOURCE_FILE, site->file);
    tl_proto_string(entry, SOURCE_FUNCTION, site->function);
    tl_proto_number(entry, SOURCE_LINE, site->line);
    return finish_entry(self);
}

/* With no mapping, Perfetto tells frames apart by these three, so inlined calls can have their own.
 */
static uint64_t intern_call(tl_perfetto *self, const tl_call *call, tl_text module) {
    tl_text where = call->file.size ? call->file : module;
    uint64_t function = intern_text(self, FUNCTIONS, call->function),
             path = where.size ? intern_text(self, PATHS, where) : 0;
    tl_buffer *entry = start_entry(self, FRAMES);
    tl_proto_number(entry, FRAME_FUNCTION, function);
    if (path)
        tl_proto_number(entry, FRAME_PATH, path);
    if (call->file.size && call->line)
        tl_proto_number(entry, FRAME_LINE, call->line);
    return finish_entry(self);
}

/* Its key is the site's stack, so that one that is known needs no symbols. */
uint64_t tl_perfetto_stack(tl_perfetto *self, tl_text stack) {
    tl_stack_frame frames[TL_STACK_LIMIT];
    size_t count = tl_stack_decode(stack, frames);
    uint64_t id = 0;
    tl_buffer_add(start_entry(self, STACKS), stack.data, stack.size);
    if (!count || !tl_numbering_add(&self->interned, tl_buffer_text(&self->key), &id))
        return id;
    tl_buffer fields = tl_buffer_make(&tl_heap);
    while (count--) { /* outermost first */
        tl_described at;
        tl_frame_describe(&self->symbols, frames[count], &at);
        for (size_t call = at.symbol.count; call--;)
            tl_proto_number(&fields, STACK_FRAME,
                            intern_call(self, &at.symbol.calls[call], at.module));
    }
    define(self, STACKS, id, tl_buffer_text(&fields));
    self->failed |= fields.failed;
    tl_buffer_free(&fields);
    return id;
}
