/* Call stacks that are only text, as Tickline's export writes them. Each different call becomes an
 * address in a made-up module, with a symbol that says what the text did. */
#ifndef TL_CONVERT_IMPORT_STACKS_H
#define TL_CONVERT_IMPORT_STACKS_H

#include "format/writer.h"

typedef struct {
    tl_writer *writer;
    tl_map written; /* the addresses of recent symbols */
    tl_buffer entry;
} tl_import_stacks;

tl_import_stacks tl_import_stacks_make(tl_writer *writer);
void tl_import_stacks_free(tl_import_stacks *self);

/* The site of a stack, from a text for each call, innermost first: "function  file:line". */
uint32_t tl_import_stack(tl_import_stacks *self, tl_text calls);

#endif
