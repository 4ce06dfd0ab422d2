/* Stack frames, symbols, code and source, from the trace's SYMBOLS blocks.
 *
 * Tracy has one address space. Each 4 GiB of each module that a stack passes through is a *region*
 * of it, so distances within a function, and to those that it calls, stay true. */
#include "tracy/serve_internal.h"

#include "query/calls.h"

enum { REGION_LIMIT = 65000, FUNCTION_LIMIT = 1 << 20, REACH = 4096, NEARBY = 16 };
enum { STRETCH = 64, STRETCH_LIMIT = 1 << 16 };
#define KERNEL_BITS (UINT64_C(0xffff) << 48)

typedef struct {
    tl_key key;
    uint32_t number; /* from 1 */
} region;

/* By the address that Tracy knows it by: a call at this frame. */
typedef struct {
    tl_key key;
    tl_stack_frame frame;
    size_t call;
} function;

/* By a hash of its name and its host's address. */
typedef struct {
    tl_key key;
    uint64_t address;
} inlined;

/* By a hash of its first frame. It holds while the trace has as many entries as it had. */
typedef struct {
    tl_key key;
    uint64_t bits;
    size_t entry_count;
} stretch;

uint64_t tl_feed_frame_address(tl_feed *feed, tl_stack_frame frame) {
    uint32_t high = (uint32_t)(frame.address >> 32);
    region *found = tl_keyed_find(&feed->regions, high, frame.module);
    if (!found) {
        tl_stack_frame start = {frame.module, (uint64_t)high << 32};
        if (feed->regions.count == REGION_LIMIT)
            return 0;
        found = tl_keyed_put(&feed->regions, high, frame.module);
        tl_buffer_add(&feed->region_list, &start, sizeof start);
        if (!tl_feed_require(feed, found && !feed->region_list.failed))
            return 0;
        found->number = (uint32_t)feed->regions.count;
    }
    return (frame.address >> 63 ? KERNEL_BITS : 0) | (uint64_t)found->number << 32 |
           (uint32_t)frame.address;
}

static bool frame_at(const tl_feed *feed, uint64_t address, tl_stack_frame *frame) {
    size_t place = (size_t)(uint16_t)(address >> 32) - 1;
    *frame = (tl_stack_frame){TL_NO_MODULE, address};
    if (place >= TL_LENGTH(tl_stack_frame, &feed->region_list))
        return false;
    *frame = TL_ITEMS(tl_stack_frame, &feed->region_list)[place];
    frame->address |= (uint32_t)address;
    return true;
}

/* A bit for each address of a stretch that has an entry. */
static uint64_t entries_in(tl_feed *feed, uint64_t module, uint64_t start) {
    uint64_t key = tl_hash(&(tl_stack_frame){module, start}, sizeof(tl_stack_frame));
    stretch *known = tl_keyed_find(&feed->stretches, 0, key);
    if (known && known->entry_count == feed->symbols.addresses.count)
        return known->bits;
    if (feed->stretches.count == STRETCH_LIMIT) {
        tl_keyed_free(&feed->stretches);
        feed->stretches = TL_KEYED(stretch);
    }
    uint64_t bits = 0;
    tl_symbol symbol;
    for (uint64_t i = 0; i < STRETCH; i++)
        if (tl_symbols_find(&feed->symbols, (tl_stack_frame){module, start + i}, &symbol))
            bits |= UINT64_C(1) << i;
    if (tl_feed_require(feed, (known = tl_keyed_put(&feed->stretches, 0, key))))
        *known = (stretch){known->key, bits, feed->symbols.addresses.count};
    return bits;
}

/* Tracy asks about each instruction of the code that it has. There, an entry holds until the next.
 */
static bool find_entry(tl_feed *feed, tl_stack_frame *frame, tl_symbol *symbol) {
    if (tl_symbols_find(&feed->symbols, *frame, symbol))
        return true;
    uint64_t offset = frame->address % STRETCH, start = frame->address - offset;
    uint64_t bits = entries_in(feed, frame->module, start) & ((UINT64_C(1) << offset) - 1);
    while (!bits && start && frame->address - start < REACH)
        bits = entries_in(feed, frame->module, start -= STRETCH);
    if (!bits)
        return false;
    tl_stack_frame at = {frame->module, start + STRETCH - 1 - (uint64_t)__builtin_clzll(bits)};
    if (!tl_symbols_find(&feed->symbols, at, symbol) ||
        frame->address - symbol->code_start >= symbol->code_size ||
        !tl_symbols_has_code(&feed->symbols, (tl_stack_frame){at.module, symbol->code_start}))
        return false;
    *frame = at;
    return true;
}

/* A peer that takes our addresses for return addresses asks about the byte before each. */
static bool find_next_entry(const tl_feed *feed, tl_stack_frame *frame, tl_symbol *symbol) {
    bool is_found = tl_symbols_find(&feed->symbols,
                                    (tl_stack_frame){frame->module, frame->address + 1}, symbol);
    frame->address += is_found;
    return is_found;
}

bool tl_feed_has_entry(const tl_feed *feed, uint64_t address) {
    tl_stack_frame frame;
    tl_symbol symbol;
    return frame_at(feed, address, &frame) && (tl_symbols_find(&feed->symbols, frame, &symbol) ||
                                               find_next_entry(feed, &frame, &symbol));
}

static bool add_function(tl_feed *feed, uint64_t address, const tl_symbol *symbol, size_t call) {
    if (feed->functions.count >= FUNCTION_LIMIT || tl_keyed_find(&feed->functions, 0, address))
        return false;
    function *added = tl_keyed_put(&feed->functions, 0, address);
    if (tl_feed_require(feed, added))
        *added = (function){added->key, symbol->frame, call};
    return added;
}

/* Tracy knows an inlined function by an address of its own within its host. 0 if there is none. */
static uint64_t inlined_address(tl_feed *feed, uint64_t host, const tl_symbol *symbol,
                                size_t call) {
    tl_text name = symbol->calls[call].function;
    uint64_t key = tl_hash(name.data, name.size) + host;
    uint64_t offset = symbol->frame.address - symbol->code_start;
    inlined *known = tl_keyed_find(&feed->inlines, 0, key);
    for (uint64_t at = tl_max(offset, 1); !known && at < tl_min(offset + NEARBY, symbol->code_size);
         at++)
        if (add_function(feed, host + at, symbol, call) &&
            tl_feed_require(feed, (known = tl_keyed_put(&feed->inlines, 0, key))))
            known->address = host + at;
    return known ? known->address : 0;
}

static tl_text file_of(const tl_call *call) {
    return call->file.size ? call->file : tl_text_of("[unknown]");
}

/* The innermost calls give way, where all would be too long. */
static size_t first_call(tl_feed *feed, const tl_symbol *symbol, tl_text image) {
    size_t first = symbol->count, size = 0;
    for (; first; first--) {
        const tl_call *call = &symbol->calls[first - 1];
        size += tl_min(call->function.size, TL_FEED_PATH_SIZE) +
                tl_min(call->file.size, TL_FEED_PATH_SIZE) + tl_min(image.size, TL_FEED_PATH_SIZE) +
                2 * NEARBY;
        if (size > TL_FEED_CALLS_SIZE)
            break;
    }
    feed->changes[TL_FEED_CHANGE_CUT] += first > 0;
    return first;
}

bool tl_feed_answer_frame(tl_feed *feed, uint64_t address, bool may_wait) {
    tl_stack_frame frame;
    tl_described described;
    const tl_symbol *symbol = &described.symbol;
    bool is_ours = frame_at(feed, address, &frame);
    bool is_known = is_ours && (find_entry(feed, &frame, &described.symbol) ||
                                find_next_entry(feed, &frame, &described.symbol));
    if (is_ours && !is_known && may_wait)
        return false;
    tl_frame_describe(&feed->symbols, frame, &described);
    tl_module module = {.path = tl_text_of("[unknown]")};
    (void)tl_symbols_module(&feed->symbols, frame.module, &module);
    /* A symbol's address is trusted as a stack's is, and its size has 24 bits. */
    bool has_code =
        is_known && symbol->code_start >> 32 == frame.address >> 32 && symbol->code_size < 1 << 24;
    uint64_t host = has_code ? address >> 32 << 32 | (uint32_t)symbol->code_start : address;
    size_t first = first_call(feed, symbol, module.path), last = symbol->count - 1;
    if (is_known)
        (void)add_function(feed, host, symbol, last);
    tl_feed_put_text(feed, TL_TRACY_ITEM_TEXT, module.path, TL_FEED_PATH_SIZE);
    TL_FEED_PUT(feed, STACK_FRAME_COUNT, "81", address, symbol->count - first);
    for (size_t i = first; i <= last; i++) {
        const tl_call *call = &symbol->calls[i];
        tl_feed_put_text(feed, TL_TRACY_ITEM_TEXT, call->function, TL_FEED_PATH_SIZE);
        tl_feed_put_text(feed, TL_TRACY_ITEM_SECOND_TEXT, file_of(call), TL_FEED_PATH_SIZE);
        TL_FEED_PUT(feed, STACK_FRAME, "484", call->line,
                    i == last  ? host
                    : has_code ? inlined_address(feed, host, symbol, i)
                               : 0,
                    i == last && has_code ? symbol->code_size : 0);
    }
    return true;
}

/* A function's line is that of its first instruction, where the trace has that. */
void tl_feed_answer_symbol(tl_feed *feed, uint64_t address) {
    const function *known = tl_keyed_find(&feed->functions, 0, address);
    tl_call call = {tl_text_of(""), tl_text_of(""), 0};
    tl_symbol symbol;
    if (known && tl_symbols_find(&feed->symbols, known->frame, &symbol)) {
        call = symbol.calls[tl_min(known->call, symbol.count - 1)];
        if (known->call + 1 >= symbol.count &&
            tl_symbols_find(&feed->symbols,
                            (tl_stack_frame){known->frame.module, symbol.code_start}, &symbol))
            call = symbol.calls[symbol.count - 1];
    }
    tl_feed_put_text(feed, TL_TRACY_ITEM_TEXT, file_of(&call), TL_FEED_PATH_SIZE);
    TL_FEED_PUT(feed, SYMBOL, "48", call.line, address);
}

bool tl_feed_answer_code(tl_feed *feed, uint64_t address, uint32_t size, bool may_wait) {
    tl_stack_frame start;
    tl_buffer *code = &feed->scratch;
    code->size = 0;
    bool is_stored = frame_at(feed, address, &start) &&
                     tl_symbols_code(&feed->symbols, feed->trace, start, code);
    if (!is_stored && may_wait)
        return false;
    if (is_stored && code->size && size && !code->failed)
        tl_feed_put_data(feed, TL_TRACY_ITEM_CODE, address,
                         (tl_text){(const char *)code->data,
                                   tl_min(tl_min(code->size, size), TL_FEED_DATA_SIZE)});
    else
        TL_FEED_PUT(feed, NO_CODE, "", 0);
    return true;
}

bool tl_feed_answer_source(tl_feed *feed, uint32_t number, tl_text path, bool may_wait) {
    tl_buffer *source = &feed->scratch;
    source->size = 0;
    bool is_stored = tl_symbols_source(&feed->symbols, feed->trace, path, source);
    if (!is_stored && may_wait)
        return false;
    if (is_stored && source->size > TL_FEED_DATA_SIZE)
        TL_FEED_COUNT(feed, SOURCE);
    if (is_stored && source->size <= TL_FEED_DATA_SIZE && !source->failed)
        tl_feed_put_data(feed, TL_TRACY_ITEM_SOURCE, number, tl_buffer_text(source));
    else
        TL_FEED_PUT(feed, NO_SOURCE, "4", number);
    return true;
}

void tl_feed_start_symbols(tl_feed *feed) {
    tl_symbols_start(&feed->symbols);
    feed->regions = TL_KEYED(region);
    feed->functions = TL_KEYED(function);
    feed->inlines = TL_KEYED(inlined);
    feed->stretches = TL_KEYED(stretch);
    feed->region_list = feed->asked_text = feed->postponed = tl_buffer_make(&tl_heap);
}

void tl_feed_free_symbols(tl_feed *feed) {
    tl_symbols_free(&feed->symbols);
    tl_keyed_free(&feed->regions);
    tl_keyed_free(&feed->functions);
    tl_keyed_free(&feed->inlines);
    tl_keyed_free(&feed->stretches);
    tl_buffer_free(&feed->region_list);
    tl_buffer_free(&feed->asked_text);
    tl_buffer_free(&feed->postponed);
}
