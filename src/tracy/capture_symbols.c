/* Call stacks, and the symbols, source and code that explain them. Those can be added to a file at
 * any time, so no event waits for them: a client may take seconds to read its debug information. */
#include "base/text.h"
#include "tracy/capture_internal.h"

/* The client's own queue for these holds 8,192, and it would spin until there is room. */
enum { MOST_OUT = 1024 };
enum { REMEMBERED = 1 << 19, QUEUED_LIMIT = 8 << 20, SOURCE_LIMIT = 1 << 14, HOLDER_LIMIT = 4096 };
enum { CODE_LIMIT = 128 << 10 }; /* it must fit one of the client's frames */
enum { SEEN = 1, SAMPLED = 2 };

/* ---- Queries ---- */

static bool has_room(tl_capture *self) {
    bool has = self->symbols.queries.size - self->symbols.sent < QUEUED_LIMIT;
    self->status.notes[TL_CAPTURE_TOO_MANY] += !has;
    return has;
}

static void ask(tl_capture *self, tl_tracy_query query) {
    tl_buffer_add(&self->symbols.queries, &query, sizeof query);
}

void tl_capture_ask_symbols(tl_capture *self, tl_buffer *out) {
    tl_capture_symbols *symbols = &self->symbols;
    tl_buffer *queries = &symbols->queries;
    for (; symbols->sent < queries->size && symbols->out < MOST_OUT; symbols->out++) {
        tl_buffer_add(out, queries->data + symbols->sent, sizeof(tl_tracy_query));
        symbols->sent += sizeof(tl_tracy_query);
    }
    if (symbols->sent > queries->size / 2) {
        memmove(queries->data, queries->data + symbols->sent, queries->size -= symbols->sent);
        symbols->sent = 0;
    }
}

/* Whether `key` lacked any of these flags, which it has from now on. */
static bool is_news(tl_map *known, uint64_t key, uint64_t flags) {
    if (known->count >= REMEMBERED)
        tl_map_clear(known);
    tl_map_entry *entry = tl_map_put(known, tl_min(key, UINT64_MAX - 1));
    bool lacked = entry && (entry->number & flags) != flags;
    if (entry)
        entry->number |= flags;
    return lacked;
}

/* The path goes first, twelve bytes to a query. */
void tl_capture_need_source(tl_capture *self, tl_text path) {
    const tl_tracy_welcome *welcome = &self->options.welcome;
    tl_intern *sources = &self->symbols.sources;
    uint32_t number = tl_intern_count(sources);
    if (self->options.without_source || !(welcome->flags & TL_TRACY_SENDS_CODE) ||
        !welcome->built_s || !path.size || path.size >= TL_CAPTURE_NAME_SIZE ||
        number >= SOURCE_LIMIT || tl_intern_add(sources, path) != number || !has_room(self))
        return;
    ask(self, (tl_tracy_query){TL_TRACY_ASK_TO_TAKE_DATA, path.size + 1, 0});
    for (size_t done = 0; done <= path.size; done += 12) {
        char part[sizeof(tl_tracy_query)] = {TL_TRACY_ASK_TO_TAKE_DATA_PART};
        memcpy(part + 1, path.data + done, tl_min(12, path.size - done));
        tl_buffer_add(&self->symbols.queries, part, sizeof part);
    }
    ask(self, (tl_tracy_query){TL_TRACY_ASK_SOURCE, number, 0});
}

/* ---- Stacks ---- */

tl_text tl_capture_use_stack(tl_capture *self, tl_buffer *frames, tl_capture_stack_origin origin) {
    tl_capture_symbols *symbols = &self->symbols;
    tl_stack_frame *all = TL_ITEMS(tl_stack_frame, frames);
    size_t count = tl_min(TL_LENGTH(tl_stack_frame, frames), TL_STACK_LIMIT);
    /* The rest are return addresses. The faulting one of a crash is below some of the handler's,
     * and a stand-in may know only the addresses that it gave. */
    size_t exact = origin == TL_FROM_SAMPLE ? 1 : 0;
    if (origin == TL_FROM_CRASH || self->is_stand_in)
        exact = count;
    frames->size = self->encoded.size = 0;
    if (!count || !tl_buffer_reserve(&self->encoded, count * 2 * TL_NUMBER_MAX_SIZE))
        return tl_text_of("");
    for (size_t i = 0; i < count; i++) {
        if (all[i].module != symbols->module)
            continue;
        all[i].address -= i >= exact && all[i].address;
        if (is_news(&symbols->addresses, all[i].address,
                    origin == TL_FROM_SAMPLE && !i ? SEEN | SAMPLED : SEEN) &&
            has_room(self)) {
            ask(self, (tl_tracy_query){TL_TRACY_ASK_STACK_FRAME, all[i].address, 0});
            symbols->frames_out++;
        }
    }
    self->encoded.size = tl_stack_encode(self->encoded.data, all, count);
    return tl_buffer_text(&self->encoded);
}

tl_text tl_capture_use_thread_stack(tl_capture *self, tl_capture_stack_origin origin) {
    tl_capture_lane *thread = tl_capture_current(self);
    if (!thread || !thread->stack.size)
        return tl_text_of("");
    tl_text stack = tl_capture_use_stack(self, &thread->stack, origin);
    tl_buffer_free(&thread->stack);
    self->symbols.holders--;
    return stack;
}

static void take_addresses(tl_capture *self, tl_text data) {
    size_t count = tl_min(data.size / 8, TL_STACK_LIMIT);
    tl_input input = tl_input_of(data);
    self->stack.size = 0;
    for (size_t i = 0; i < count; i++)
        tl_buffer_add(&self->stack, &(tl_stack_frame){self->symbols.module, tl_field(&input, 8)},
                      sizeof(tl_stack_frame));
}

uint32_t tl_capture_name_stack(tl_capture *self, tl_text addresses) {
    tl_capture_made *stacks = &self->names.stacks;
    uint32_t name = tl_capture_find_made(stacks, addresses);
    if (name || !tl_capture_can_keep(self, stacks))
        return name;
    take_addresses(self, addresses);
    tl_site site = {.stack = tl_capture_use_stack(self, &self->stack, TL_FROM_CALL)};
    if (!site.stack.size)
        return TL_NO_NAME;
    self->site.size = 0;
    tl_site_encode(&self->site, &site);
    return tl_capture_keep_made(self, stacks, addresses, tl_buffer_text(&self->site));
}

static void write_symbol(tl_capture *self, const tl_symbol *symbol) {
    self->words.size = 0;
    tl_symbol_encode(&self->words, symbol);
    tl_writer_add_symbol(&self->status.writer, TL_SYMBOL_ADDRESS, tl_buffer_text(&self->words));
}

/* A script's function gets made-up code, in which each line is an address. */
static tl_stack_frame script_frame(tl_capture *self, tl_call call) {
    tl_symbol symbol;
    symbol.count = 1;
    symbol.calls[0] = call;
    symbol.code_start = (tl_hash(call.function.data, call.function.size) * 31 +
                         tl_hash(call.file.data, call.file.size))
                            << 21 >>
                        1;
    symbol.code_size = 0;
    symbol.frame =
        (tl_stack_frame){self->symbols.script_module, symbol.code_start + call.line % (1 << 20)};
    if (is_news(&self->symbols.scripts, symbol.frame.address, SEEN)) {
        write_symbol(self, &symbol);
        tl_capture_need_source(self, call.file);
    }
    return symbol.frame;
}

/* They go inside the native frames that came just before, if any did. */
static void take_script_frames(tl_capture *self, tl_text data) {
    if (!self->symbols.script_module)
        self->symbols.script_module = tl_writer_add_module(
            &self->status.writer, &(tl_module){tl_text_of("[script]"), tl_text_of(""), 0});
    tl_stack_frame frames[TL_STACK_LIMIT];
    tl_input input = tl_input_of(data);
    size_t count = 0;
    for (uint64_t left = tl_field(&input, 1); left; left--) {
        tl_call call = {.line = (uint32_t)tl_field(&input, 4)};
        call.function = tl_capture_cut(tl_input_take(&input, tl_field(&input, 2)));
        call.file = tl_capture_cut(tl_input_take(&input, tl_field(&input, 2)));
        if (!input.failed)
            frames[count++] = script_frame(self, call);
    }
    for (size_t i = 0; i < TL_LENGTH(tl_stack_frame, &self->stack) && count < TL_STACK_LIMIT; i++)
        frames[count++] = TL_ITEMS(tl_stack_frame, &self->stack)[i];
    self->stack.size = 0;
    tl_buffer_add(&self->stack, frames, count * sizeof *frames);
}

static void hand_over(tl_capture *self, tl_buffer *to) {
    to->size = 0;
    tl_buffer_add(to, self->stack.data, self->stack.size);
    self->stack.size = 0;
}

/* Its item may come only with the thread's next turn. */
static void hand_to_thread(tl_capture *self) {
    tl_capture_lane *thread = tl_capture_current(self);
    uint32_t *holders = &self->symbols.holders;
    if (!thread || (!thread->stack.size && *holders >= HOLDER_LIMIT)) {
        tl_capture_note_one(self, TL_CAPTURE_TOO_MANY);
        return;
    }
    *holders -= thread->stack.size > 0;
    tl_buffer_free(&thread->stack);
    hand_over(self, &thread->stack);
    *holders += thread->stack.size > 0;
    self->thread_items++;
}

bool tl_capture_take_stack(tl_capture *self, tl_capture_item *item) {
    if (item->type == TL_TRACY_ITEM_STACK)
        take_addresses(self, item->data);
    else if (item->type == TL_TRACY_ITEM_SCRIPT_STACK)
        take_script_frames(self, item->data);
    else if (item->type == TL_TRACY_ITEM_SERIAL_STACK)
        hand_over(self, &self->serial_stack);
    else if (item->type == TL_TRACY_ITEM_THREAD_STACK ||
             item->type == TL_TRACY_ITEM_THREAD_SCRIPT_STACK)
        hand_to_thread(self);
    else
        return false;
    return true;
}

/* ---- Answers ---- */

/* What the client does not know, it gives as a word in brackets. */
static bool is_unknown(tl_text text) {
    return !text.size || (text.data[0] == '[' && text.data[text.size - 1] == ']') ||
           tl_text_equal(text, tl_text_of("<kernel>"));
}

/* Without debug information, a name may end in how far the address is from it: "main + 12". */
static tl_text without_offset(tl_text name) {
    size_t size = name.size;
    while (size && name.data[size - 1] >= '0' && name.data[size - 1] <= '9')
        size--;
    bool has_offset = size > 3 && size < name.size && memcmp(name.data + size - 3, " + ", 3) == 0;
    return has_offset ? (tl_text){name.data, size - 3} : name;
}

static tl_text last_part(tl_text path) {
    size_t folder = path.size;
    while (folder && path.data[folder - 1] != '/' && path.data[folder - 1] != '\\')
        folder--;
    return (tl_text){path.data + folder, path.size - folder};
}

static bool is_tracys(tl_text path) {
    return tl_text_matches(last_part(path), "Tracy*.hpp");
}

/* A function that has no name goes by its file's, in brackets. */
static void take_frame_head(tl_capture *self, tl_input *fields) {
    tl_capture_symbols *symbols = &self->symbols;
    tl_text path;
    (void)tl_capture_take_held(self, &self->text, &path);
    tl_text name = last_part(path);
    symbols->image.size = symbols->calls.size = 0;
    if (!is_unknown(path) || (path.size && path.data[0] == '<'))
        tl_text_format(&symbols->image, "[%.*s]", (int)tl_min(name.size, 256), name.data);
    symbols->address = tl_field(fields, 8);
    symbols->calls_left = (uint32_t)tl_field(fields, 1);
    symbols->frames_out -= symbols->frames_out > 0;
}

static void finish_frame(tl_capture *self, uint64_t start, uint32_t size) {
    tl_capture_symbols *symbols = &self->symbols;
    tl_symbol symbol;
    bool is_placed = start && start <= symbols->address;
    symbol.frame = (tl_stack_frame){symbols->module, symbols->address};
    symbol.code_start = is_placed ? start : symbols->address;
    symbol.code_size = is_placed && symbols->address - start < size ? size : 0;
    symbol.count = 0;
    for (tl_input input = tl_input_of(tl_buffer_text(&symbols->calls)); tl_input_more(&input);) {
        symbol.count += symbol.count < TL_INLINE_LIMIT; /* the last is the function itself */
        tl_call *call = &symbol.calls[symbol.count - 1];
        call->function = tl_input_text(&input);
        call->file = tl_input_text(&input);
        call->line = (uint32_t)tl_input_number(&input);
    }
    write_symbol(self, &symbol);

    const tl_map_entry *use =
        tl_map_find(&symbols->addresses, tl_min(symbols->address, UINT64_MAX - 1));
    if (use && use->number & SAMPLED && !self->options.without_code &&
        self->options.welcome.flags & TL_TRACY_SENDS_CODE && symbol.code_size &&
        size <= CODE_LIMIT && !(start >> 63) && is_news(&symbols->functions, start, SEEN) &&
        has_room(self))
        ask(self, (tl_tracy_query){TL_TRACY_ASK_CODE, start, size});
}

static void take_call(tl_capture *self, tl_input *fields) {
    tl_capture_symbols *symbols = &self->symbols;
    tl_text function, file;
    (void)tl_capture_take_held(self, &self->text, &function);
    (void)tl_capture_take_held(self, &self->second_text, &file);
    if (!symbols->calls_left)
        return;
    uint64_t line = tl_field(fields, 4), start = tl_field(fields, 8);
    bool has_file = !is_unknown(file);
    function = without_offset(function);
    /* The line that counts is that of the macro, not of what it expands to. */
    if (!symbols->calls.size && symbols->calls_left > 1 && is_tracys(file)) {
        symbols->calls_left--;
        return;
    }
    if (has_file)
        tl_capture_need_source(self, file);
    tl_buffer_add_text(&symbols->calls, is_unknown(function) ? tl_buffer_text(&symbols->image)
                                                             : tl_capture_cut(function));
    tl_buffer_add_text(&symbols->calls, has_file ? tl_capture_cut(file) : tl_text_of(""));
    tl_buffer_add_number(&symbols->calls, has_file ? line : 0);
    if (!--symbols->calls_left)
        finish_frame(self, start, (uint32_t)tl_field(fields, 4));
}

static void take_file(tl_capture *self, tl_capture_item *item) {
    const tl_capture_symbols *symbols = &self->symbols;
    tl_buffer *entry = &self->words;
    uint64_t which = tl_field(&item->fields, 8);
    bool is_code = item->type == TL_TRACY_ITEM_CODE;
    entry->size = 0;
    if (is_code) {
        tl_buffer_add_number(entry, symbols->module);
        tl_buffer_add_number(entry, which);
    } else if (which < tl_intern_count(&symbols->sources)) {
        tl_buffer_add_text(entry, tl_intern_get(&symbols->sources, (uint32_t)which));
    } else {
        return;
    }
    tl_buffer_add_text(entry, item->data);
    tl_writer_add_symbol(&self->status.writer, is_code ? TL_SYMBOL_CODE : TL_SYMBOL_SOURCE,
                         tl_buffer_text(entry));
}

bool tl_capture_take_symbol(tl_capture *self, tl_capture_item *item) {
    switch (item->type) {
    case TL_TRACY_ITEM_STACK_FRAME:
        take_call(self, &item->fields);
        return true;
    case TL_TRACY_ITEM_STACK_FRAME_COUNT:
        take_frame_head(self, &item->fields);
        break;
    case TL_TRACY_ITEM_CODE:
    case TL_TRACY_ITEM_SOURCE:
        take_file(self, item);
        break;
    case TL_TRACY_ITEM_ANSWER_NOTHING:
    case TL_TRACY_ITEM_NO_SOURCE:
    case TL_TRACY_ITEM_NO_CODE:
        break;
    default:
        return false;
    }
    /* A client that cannot walk stacks answers for a frame with nothing. */
    if (self->symbols.out && !--self->symbols.out && !self->symbols.queries.size)
        self->symbols.frames_out = 0;
    return true;
}
