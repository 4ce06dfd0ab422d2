/* A function's machine code as the trace has it, with the line and the samples of each instruction.
 * An instruction's total has the samples in what it calls. */
#ifndef TL_QUERY_DISASSEMBLY_H
#define TL_QUERY_DISASSEMBLY_H

#include "query/hot.h"

typedef struct {
    uint64_t address;
    uint64_t target;       /* of a direct jump or call; otherwise 0 */
    uint64_t line_address; /* with `has_line`: where the symbol is that gives its calls */
    uint32_t size, text;   /* the text is in `texts` */
    bool is_known, has_line;
    tl_tallied tallied;
} tl_instruction;

typedef struct {
    const tl_hot *hot;
    tl_stack_frame start;
    tl_text name;    /* may be empty */
    tl_error why;    /* if there are no instructions: why not */
    tl_buffer bytes; /* from `start` on */
    tl_buffer instructions;
    tl_intern texts;
} tl_disassembly;

/* These return false when out of memory. tl_disassembly_free is needed either way. */

/* Of the function that has this address. `hot` has been started. `att` is for x86's other syntax.
 */
bool tl_disassemble(tl_disassembly *code, const tl_hot *hot, tl_stack_frame inside, bool att);
/* At most once. `hot` gathers along the way. */
bool tl_disassembly_count(tl_disassembly *code, tl_hot *hot, const tl_sample_filter *filter);
void tl_disassembly_free(tl_disassembly *code);

/* The key of a module of this file name; one that has code at the address, if there are several. */
uint64_t tl_disassembly_find_module(const tl_hot *hot, tl_text name, uint64_t address);

static inline size_t tl_instruction_count(const tl_disassembly *code) {
    return TL_LENGTH(tl_instruction, &code->instructions);
}

static inline tl_instruction *tl_instruction_at(const tl_disassembly *code, size_t place) {
    return &TL_ITEMS(tl_instruction, &code->instructions)[place];
}

/* False if its line is not known. */
bool tl_instruction_calls(const tl_disassembly *code, const tl_instruction *instruction,
                          tl_symbol *symbol);

extern const tl_columns tl_disassembly_columns;

/* The row's texts last until `scratch` is used again. */
void tl_instruction_row(const tl_disassembly *code, const tl_instruction *instruction,
                        tl_tallied_row *row, tl_buffer *scratch);
bool tl_disassembly_list(const tl_disassembly *code, tl_listing *listing);

#endif
