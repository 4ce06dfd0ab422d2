/* Finding the zones that a query wants, in the file's order, reading as few blocks as may be. The
 * tables that are made from them are in sql_tables_zones.c. */
#ifndef TL_QUERY_SQL_ZONES_H
#define TL_QUERY_SQL_ZONES_H

#include "query/sql_source.h"
#include "query/sql_zone_block.h"

typedef struct {
    /* Set these before each seek. */
    bool finished, unfinished; /* which are wanted */
    bool only_detailed;        /* blocks whose zones have no details may be left out */
    uint64_t detail_kinds;

    tl_sql_block block;
    size_t place; /* of the zone that was found */

    tl_sql_source *source; /* for its `work` and `error` */
    tl_trace *trace;
    tl_sql_limits *limits;
    uint64_t first_ns, last_ns; /* between which a wanted zone starts */
    uint64_t least_end_ns;
    size_t next, end; /* the block's zones that are still to be tested */
    size_t next_span; /* to be entered */
    bool is_in_span, is_by_id, has_end_block;
    tl_events_block at;
    uint64_t details_until_ns; /* 1 + the last time of what it has passed that may have details */
    uint64_t highest_sequence; /* of the blocks that were loaded for an id */
    tl_buffer verdicts;        /* a byte for each of the span's sites */
    tl_buffer cells;
} tl_sql_zones;

void tl_sql_zones_start(tl_sql_zones *zones, tl_sql_source *source, tl_trace *trace);
void tl_sql_zones_free(tl_sql_zones *zones);

/* As a source's. */
void tl_sql_zones_seek(tl_sql_zones *zones, tl_sql_limits *limits);
tl_sql_step tl_sql_zones_next(tl_sql_zones *zones, uint64_t most_work);

static inline uint64_t tl_sql_zone_id(const tl_sql_zones *zones) {
    return zones->block.sequence << TL_SQL_PLACE_BITS | zones->place;
}

#endif
