/* Call stacks, and the entries of SYMBOLS blocks, which say what their frames are.
 *
 * A stack is a site, so equal ones are stored once in a span. Its frames name modules by a key that
 * depends on the module alone: it is the same in every process and file, and wherever the module
 * was loaded. So symbols can be added to a trace later, and copied between traces, as they are. */
#ifndef TL_FORMAT_STACK_H
#define TL_FORMAT_STACK_H

#include "base/buffer.h"
#include "base/hash.h"

enum { TL_STACK_LIMIT = 256 }; /* frames */
enum { TL_NO_MODULE, TL_SAME_MODULE, TL_FIRST_MODULE_KEY };

typedef struct {
    uint64_t module; /* a key, or TL_NO_MODULE */
    /* As the module's ELF file numbers it; the process's if there is no module. It is inside the
     * instruction: a return address less 1. */
    uint64_t address;
} tl_stack_frame;

/* Innermost first. `out` has room for two numbers a frame. Returns the size. */
static inline size_t tl_stack_encode(uint8_t *out, const tl_stack_frame *frames, size_t count) {
    uint8_t *at = out;
    for (size_t i = 0; i < count; i++) {
        bool is_same = i && frames[i].module == frames[i - 1].module;
        at = tl_number_put(at, is_same ? TL_SAME_MODULE : frames[i].module);
        at = tl_number_put(at, frames[i].address);
    }
    return (size_t)(at - out);
}

/* `frames` has room for TL_STACK_LIMIT. Returns how many there are. */
static inline size_t tl_stack_decode(tl_text stack, tl_stack_frame *frames) {
    tl_input input = tl_input_of(stack);
    size_t count = 0;
    for (uint64_t module = TL_NO_MODULE; tl_input_more(&input) && count < TL_STACK_LIMIT;) {
        uint64_t given = tl_input_number(&input);
        module = given == TL_SAME_MODULE ? module : given;
        frames[count] = (tl_stack_frame){module, tl_input_number(&input)};
        count += !input.failed;
    }
    return count;
}

/* ---- The entries of a SYMBOLS block ---- */

typedef enum {
    TL_SYMBOL_MODULE = 1,
    TL_SYMBOL_ADDRESS = 2,
    TL_SYMBOL_SOURCE = 3,  /* two texts: the path and the contents */
    TL_SYMBOL_CODE = 4,    /* two numbers and a text: module, address and bytes */
    TL_SYMBOL_FOREIGN = 5, /* nothing: as TL_FILE_FOREIGN, once the header has been written */
} tl_symbol_kind;

enum { TL_SYMBOL_BLOCK_SIZE = 512 << 10 }; /* a block ends with the entry that passes this */

/* An executable or a shared object. A path in brackets, such as "[vdso]", is not a file's. */
typedef struct {
    tl_text path, build_id;
    uint32_t machine; /* ELF's e_machine, or 0 */
} tl_module;

static inline uint64_t tl_module_key(const tl_module *module) {
    tl_text identity = module->build_id.size ? module->build_id : module->path;
    return TL_FIRST_MODULE_KEY + (tl_hash(identity.data, identity.size) >> 9);
}

static inline void tl_module_encode(tl_buffer *out, const tl_module *module) {
    tl_buffer_add_text(out, module->path);
    tl_buffer_add_text(out, module->build_id);
    tl_buffer_add_number(out, module->machine);
}

static inline tl_module tl_module_decode(tl_input *input) {
    tl_module module;
    module.path = tl_input_text(input);
    module.build_id = tl_input_text(input);
    module.machine = (uint32_t)tl_input_number(input);
    return module;
}

/* A function, and the line in it that was running. The file is empty if it is not known. */
typedef struct {
    tl_text function, file;
    uint32_t line;
} tl_call;

enum { TL_INLINE_LIMIT = 64 }; /* calls at one address */

/* What is at an address: inlined calls, innermost first, and last the function whose code it is. */
typedef struct {
    tl_stack_frame frame;
    uint64_t code_start, code_size; /* that function's; the size is 0 if it is not known */
    size_t count;
    tl_call calls[TL_INLINE_LIMIT];
} tl_symbol;

static inline void tl_symbol_encode(tl_buffer *out, const tl_symbol *symbol) {
    tl_buffer_add_number(out, symbol->frame.module);
    tl_buffer_add_number(out, symbol->frame.address);
    tl_buffer_add_number(out, symbol->frame.address - symbol->code_start);
    tl_buffer_add_number(out, symbol->code_size);
    for (const tl_call *call = symbol->calls; call < symbol->calls + symbol->count; call++) {
        tl_buffer_add_text(out, call->function);
        tl_buffer_add_text(out, call->file);
        tl_buffer_add_number(out, call->line);
    }
}

/* Hashes that are fit for a tl_map. Paths are odd and frames even, so that they can share one. */
static inline uint64_t tl_path_key(tl_text path) {
    return tl_hash(path.data, path.size) >> 1 | 1;
}

static inline uint64_t tl_frame_key(tl_stack_frame frame) {
    return tl_hash(&frame, sizeof frame) << 1;
}

/* The start of an ADDRESS or a CODE entry. */
static inline tl_stack_frame tl_frame_decode(tl_input *input) {
    uint64_t module = tl_input_number(input);
    return (tl_stack_frame){module, tl_input_number(input)};
}

/* False if it is not sound. It has at least one call. */
static inline bool tl_symbol_decode(tl_text entry, tl_symbol *symbol) {
    tl_input input = tl_input_of(entry);
    symbol->frame = tl_frame_decode(&input);
    symbol->code_start = symbol->frame.address - tl_input_number(&input);
    symbol->code_size = tl_input_number(&input);
    symbol->count = 0;
    do {
        tl_call *call = &symbol->calls[symbol->count++];
        call->function = tl_input_text(&input);
        call->file = tl_input_text(&input);
        call->line = (uint32_t)tl_input_number(&input);
    } while (tl_input_more(&input) && symbol->count < TL_INLINE_LIMIT);
    return !input.failed;
}

/* How much it says. An entry is not to be replaced by one that says less. */
static inline unsigned tl_symbol_worth(const tl_symbol *symbol) {
    return 1U + (symbol->calls[symbol->count - 1].function.size ? 2 : 0) +
           (symbol->calls[0].file.size ? 1 : 0);
}

#endif
