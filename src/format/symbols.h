/* What a trace says of its stacks' frames: modules, functions and lines, which are held in memory,
 * and source files and machine code, which are read when asked for. Any number of threads may look
 * things up, while none loads. */
#ifndef TL_FORMAT_SYMBOLS_H
#define TL_FORMAT_SYMBOLS_H

#include "format/stack.h"
#include "format/trace.h"

typedef struct {
    size_t blocks_read;
    bool is_foreign; /* it has a TL_SYMBOL_FOREIGN */
    tl_intern texts;
    tl_buffer numbers; /* the modules and addresses, with ids of `texts` for their texts */
    tl_map modules;    /* by key: where it is in `numbers` */
    tl_map addresses;  /* the same, by a hash of the frame */
    tl_map files;      /* by a hash of a source's path or of a code's start: its block's offset */
} tl_symbols;

void tl_symbols_start(tl_symbols *symbols);
void tl_symbols_free(tl_symbols *symbols);

/* Takes in the blocks that it has not yet, which ends the life of all texts that it has given out.
 * False when out of memory. */
bool tl_symbols_load(tl_symbols *symbols, tl_trace *trace);

/* Both are false if the trace does not have it. */
bool tl_symbols_module(const tl_symbols *symbols, uint64_t key, tl_module *module);
bool tl_symbols_find(const tl_symbols *symbols, tl_stack_frame frame, tl_symbol *symbol);

bool tl_symbols_has_source(const tl_symbols *symbols, tl_text path);
bool tl_symbols_has_code(const tl_symbols *symbols, tl_stack_frame start);

/* These add to `out`. `start` has a symbol's `code_start`. False if the trace does not have it. */
bool tl_symbols_source(const tl_symbols *symbols, tl_trace *trace, tl_text path, tl_buffer *out);
bool tl_symbols_code(const tl_symbols *symbols, tl_trace *trace, tl_stack_frame start,
                     tl_buffer *out);

/* Gives every entry of every block, of unknown kinds too, in the file's order. False when out of
 * memory. */
typedef void tl_symbol_visit(void *context, uint64_t kind, tl_text entry);
bool tl_symbols_visit(tl_trace *trace, tl_symbol_visit *visit, void *context);

#endif
