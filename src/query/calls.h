/* A stack's frames as reports show them: inlined calls spelt out, and a name for every one. */
#ifndef TL_QUERY_CALLS_H
#define TL_QUERY_CALLS_H

#include "format/symbols.h"

typedef struct {
    tl_symbol symbol; /* it has at least one call */
    tl_text module;   /* the file's name, without its folder; empty if there is none */
    /* Otherwise the one call is named like "libc.so.6+0x2724a", in `made_name`. */
    bool is_named;
    char made_name[96];
} tl_described;

/* Its texts point into `symbols` and into itself. */
void tl_frame_describe(const tl_symbols *symbols, tl_stack_frame frame, tl_described *described);

/* These take a site's `stack`, and go from the innermost call outwards. */

/* "leaf < caller < main", or with " < ..." after `most` calls. The names are not escaped. */
void tl_calls_brief(tl_buffer *out, const tl_symbols *symbols, tl_text stack, size_t most);

/* For a terminal: a line for each call, such as "leaf  src/game.c:12", after `indent`. */
void tl_calls_lines(tl_buffer *out, const tl_symbols *symbols, tl_text stack, const char *indent);

/* An array of {"function", "file", "line", "module", "address", "inlined", "has_source"}. */
void tl_calls_json(tl_buffer *out, const tl_symbols *symbols, tl_text stack);

/* The lines of tl_calls_lines, as a JSON array of strings. */
void tl_calls_json_lines(tl_buffer *out, const tl_symbols *symbols, tl_text stack);

/* The function that was running, whether or not it was inlined; nothing for an empty stack. */
void tl_calls_innermost(tl_buffer *out, const tl_symbols *symbols, tl_text stack);

#endif
