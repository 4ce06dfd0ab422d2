/* Who made an allocation: its own site, or where that has no place in the source, as under
 * `run --memory`, the innermost call of its stack that is not an allocator's. */
#ifndef TL_QUERY_MEMORY_CALLERS_H
#define TL_QUERY_MEMORY_CALLERS_H

#include "query/table_cells.h"

typedef struct {
    tl_replay *replay;
    tl_listing *rows;
    size_t most_lines; /* of a stack under its row, from the caller on; 0 is the whole stack */
    tl_stack_cell cell;
    tl_intern callers; /* each encoded as a site */
    tl_map by_stack;   /* 1 + its id there; above bit 32, how many calls are inside it */
    tl_map alike;      /* by stack: the first that has the same calls */
    tl_map by_calls;   /* the same, by their hash */
} tl_callers;

/* Out of memory, these set the replay's `failed`. */
void tl_callers_start(tl_callers *callers, tl_replay *replay, tl_listing *rows, size_t most_lines);
void tl_callers_free(tl_callers *callers);

/* For the replay's `site` and `stack`: a number that is equal where the caller is. */
uint32_t tl_callers_find(tl_callers *callers, uint32_t site, uint32_t stack);

/* A stack that is equal where the calls and their lines are. A compiler makes copies of a call, as
 * when it unrolls a loop, or follows the two ways out of a zone's start. */
uint32_t tl_callers_stack(tl_callers *callers, uint32_t stack);

#define TL_CALLER_COLUMNS                                                                          \
    TL_SOURCE_COLUMNS("", "source"), {"function", "function", TL_VALUE_TEXT}, TL_STACK_COLUMN

/* Ends the row with those, and lists it. False once no more rows are of use. */
bool tl_callers_list(tl_callers *callers, tl_row *row, uint32_t caller, uint32_t stack);

#endif
