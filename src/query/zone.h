/* One zone: what it is, what it is inside, and what is inside it. */
#ifndef TL_QUERY_ZONE_H
#define TL_QUERY_ZONE_H

#include "query/zone_ranking.h"

enum { TL_PARENT_LIMIT = 64, TL_ARGUMENT_LIMIT = 1000, TL_ARGUMENT_BYTES = 2 << 20 };

typedef struct {
    tl_zone zone; /* its `site` is in the lineage's `sites` */
    bool is_open; /* the file stops while it goes on; it then lasts until the file's last time */
} tl_relative;

/* A moment in one thread's events, which times alone cannot name, as many may be equal: after
 * `ended` of its zones have ended in the block at this offset. */
typedef struct {
    uint64_t block, ended;
} tl_moment;

typedef struct {
    size_t count; /* 0 if there is no such zone */
    /* The zone, then its parents from the inside out. */
    tl_relative zones[1 + TL_PARENT_LIMIT];
    tl_intern sites;
    /* What happens on its thread in [after, before), and not before its start, is inside it. */
    tl_moment after, before;
} tl_lineage;

/* Finds the zone with this thread, depth and start: the first with this duration too, or else the
 * last. It reads only the blocks whose times include the start. False when out of memory;
 * tl_lineage_free is needed either way. */
bool tl_lineage_find(tl_lineage *lineage, tl_trace *trace, tl_place place);
void tl_lineage_free(tl_lineage *lineage);

/* ---- Inside a zone that was found (zone_inside.c). The caller frees the result in any case. ----
 */

typedef struct {
    uint64_t block; /* its offset */
    uint64_t time_ns;
    uint32_t kind;       /* of the record */
    uint32_t key, value; /* in `texts` */
} tl_argument;

typedef struct {
    tl_buffer rows; /* tl_argument: the first, up to the limits above */
    tl_intern texts;
    uint64_t total;
} tl_arguments;

bool tl_arguments_gather(tl_arguments *arguments, tl_trace *trace, const tl_lineage *lineage);
void tl_arguments_free(tl_arguments *arguments);

/* The finished zones directly inside. */
typedef struct {
    tl_sums all;
    tl_groups sites;
    tl_ranking longest;
} tl_children;

bool tl_children_gather(tl_children *children, tl_trace *trace, const tl_lineage *lineage,
                        size_t most);
void tl_children_free(tl_children *children);

#endif
