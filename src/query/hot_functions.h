/* What the frames of sampled stacks are, each worked out once: its calls, and their functions.
 * Memory follows the code that was sampled, not the number of samples.
 *
 * A function is a module, a name and a file. So its clones and its inlined copies are one, and
 * static functions of one name are not. Code that has neither a name nor a known extent is one
 * function for each module. */
#ifndef TL_QUERY_HOT_FUNCTIONS_H
#define TL_QUERY_HOT_FUNCTIONS_H

#include "format/symbols.h"
#include "query/hot_samples.h"
#include "query/keyed.h"

/* Self: the samples that were taken in it. Total: those whose stacks have it, however often. */
typedef struct {
    tl_amount self, total;
    uint64_t stack; /* the last that was counted */
} tl_tallied;

/* `stack` numbers the stacks from 1. */
static inline void tl_tallied_add(tl_tallied *tallied, uint64_t stack, bool is_self,
                                  tl_amount amount) {
    if (is_self)
        tl_amount_add(&tallied->self, amount);
    if (tallied->stack != stack)
        tl_amount_add(&tallied->total, amount);
    tallied->stack = stack;
}

#define TL_NO_FUNCTION UINT32_MAX

typedef struct {
    tl_text file;
    uint32_t line;
    uint32_t function; /* TL_NO_FUNCTION if it is inlined, and those are not told apart */
} tl_hot_call;

typedef struct {
    tl_stack_frame frame;
    uint32_t first_call, call_count; /* innermost first; there is at least one */
    bool is_in_file;                 /* not the kernel's, nor of no module */
    uint64_t weight;                 /* of the stacks that have it, as often as they do */
} tl_hot_frame;

typedef struct {
    tl_tallied tallied;
    bool lacks_symbols;   /* and its module is a file, so that they might be found */
    bool has_own_code;    /* otherwise it was only seen inlined */
    uint32_t frame, call; /* its hottest line, at that line's hottest address */
} tl_hot_function;

typedef struct {
    tl_symbols symbols;
    bool inlined; /* inlined functions count on their own, not as their hosts */
    /* By function: an encoded site, whose `name` is its name, and whose `function` its module's. */
    tl_intern identities;
    tl_buffer functions, frames, calls;

    tl_map modules;  /* by key: a number from 1 */
    tl_keyed known;  /* by that and an address: a place in `frames` */
    tl_keyed lowest; /* by that and a function's start: its first address that has a symbol */
    tl_buffer scratch;
    bool failed;
} tl_hot_functions;

/* Loads the trace's symbols. False when out of memory; free it either way. */
bool tl_hot_functions_start(tl_hot_functions *all, tl_trace *trace, bool inlined);
void tl_hot_functions_free(tl_hot_functions *all);

/* Fills `frames`, which has room for TL_STACK_LIMIT, with places in `all->frames`, innermost first.
 * Returns how many: at least 1, unless it is out of memory. */
size_t tl_hot_resolve(tl_hot_functions *all, tl_text stack, uint32_t *frames);

/* Sets each function's `frame` and `call`, from the frames' weights. False when out of memory. */
bool tl_hot_find_places(tl_hot_functions *all);

/* The function whose code starts exactly there; empty if the trace knows of none. */
tl_text tl_hot_name_at(const tl_hot_functions *all, tl_stack_frame start);

/* A module's file name, without its folder; empty if the trace has none. */
tl_text tl_hot_module_name(const tl_hot_functions *all, uint64_t key);

static inline tl_hot_frame *tl_hot_frame_at(const tl_hot_functions *all, uint32_t frame) {
    return &TL_ITEMS(tl_hot_frame, &all->frames)[frame];
}

static inline const tl_hot_call *tl_hot_call_at(const tl_hot_functions *all, uint32_t call) {
    return &TL_ITEMS(tl_hot_call, &all->calls)[call];
}

static inline tl_hot_function *tl_hot_function_at(const tl_hot_functions *all, uint32_t function) {
    return &TL_ITEMS(tl_hot_function, &all->functions)[function];
}

static inline uint32_t tl_hot_function_count(const tl_hot_functions *all) {
    return (uint32_t)TL_LENGTH(tl_hot_function, &all->functions);
}

/* A function as reports show it, once its place is found. The file is empty if it is not known. */
typedef struct {
    tl_text name, module, file;
    uint32_t line;
    tl_stack_frame frame;
} tl_hot_shown;

tl_hot_shown tl_hot_show(const tl_hot_functions *all, uint32_t function);

/* ---- Names (hot_names.c) ---- */

/* A C++ name without its return type, template arguments and parameters; any other as it is. The
 * second leaves short ones as they are too. The result may point into `scratch`. */
tl_text tl_hot_bare_name(tl_buffer *scratch, tl_text name);
tl_text tl_hot_short_name(tl_buffer *scratch, tl_text name);

/* Whether the name or its bare form fits. */
bool tl_hot_name_fits(tl_patterns patterns, tl_text name);

#endif
