/* The modules that a trace's call stacks pass through, and how well it has symbols for each. */
#ifndef TL_QUERY_MODULES_H
#define TL_QUERY_MODULES_H

#include "format/symbols.h"

typedef struct {
    tl_module module; /* its path is empty if the trace does not define it */
    /* The different addresses that stacks have in it; of those, how many have a function's name,
     * and how many a line. */
    uint64_t addresses, named, with_lines;
} tl_module_use;

typedef struct {
    tl_buffer list; /* tl_module_use, by path */
    tl_symbols symbols;
} tl_modules;

tl_modules tl_modules_make(void);
/* False when out of memory. */
bool tl_modules_gather(tl_modules *modules, tl_trace *trace);
void tl_modules_free(tl_modules *modules);

/* A stripped module still names the few functions that it exports. */
static inline bool tl_module_lacks_symbols(const tl_module_use *use) {
    return use->named * 2 < use->addresses;
}

#endif
