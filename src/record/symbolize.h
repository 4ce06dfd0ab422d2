/* Adds symbols, source and code to a trace that is already written. */
#ifndef TL_RECORD_SYMBOLIZE_H
#define TL_RECORD_SYMBOLIZE_H

#include "record/symbol_finder.h"

typedef struct {
    tl_finder finder; /* has the modules and the counts */
    tl_symbols known;
    uint64_t bytes_added;
} tl_symbolized;

/* Writes the trace, with what it finds, to `path`; if that is the trace's own (`is_in_place`), only
 * if it finds something. On failure, whatever was at `path` is still there. tl_symbolized_free is
 * needed either way. */
bool tl_symbolize(tl_trace *trace, const tl_symbol_options *options, const char *path,
                  bool is_in_place, tl_symbolized *result, tl_error *error);
void tl_symbolized_free(tl_symbolized *result);

#endif
