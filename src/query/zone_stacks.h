/* The call stacks of some zones. A stack is recorded as its zone begins, so this decodes only the
 * blocks that have stacks and one of the starts, each once. */
#ifndef TL_QUERY_ZONE_STACKS_H
#define TL_QUERY_ZONE_STACKS_H

#include "query/zone_groups.h"

typedef struct {
    tl_buffer zones; /* in order of place */
    tl_intern stacks;
} tl_zone_stacks;

tl_zone_stacks tl_zone_stacks_make(void);
void tl_zone_stacks_free(tl_zone_stacks *stacks);

/* First say which zones. */
void tl_zone_stacks_want(tl_zone_stacks *stacks, tl_place place);
/* False when out of memory. */
bool tl_zone_stacks_gather(tl_zone_stacks *stacks, tl_trace *trace);
/* As a site has it; empty if the zone has none. */
tl_text tl_zone_stacks_get(const tl_zone_stacks *stacks, tl_place place);

#endif
