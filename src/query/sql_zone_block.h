/* One block's zones, each with its text, arguments and stack: its *details*.
 *
 * A zone is in the block where it ends, but its details are wherever they were given. Those of open
 * zones are carried from block to block. After a jump, the blocks that may have some are read
 * first, back to the start of the earliest zone that is wanted. */
#ifndef TL_QUERY_SQL_ZONE_BLOCK_H
#define TL_QUERY_SQL_ZONE_BLOCK_H

#include "format/outline_read.h"
#include "query/keyed.h"

/* A zone's id is its block's sequence number, and below that its place: no block has more codes. */
enum { TL_SQL_PLACE_BITS = 26 };

typedef struct {
    tl_reader reader; /* its owner enters the span */
    tl_buffer zones;  /* tl_zone: the `ended` ones, and then those still open, innermost first */
    size_t ended;
    uint64_t kinds;
    tl_buffer records; /* of those kinds */
    bool too_many;
} tl_sql_decoded;

typedef struct {
    uint64_t time_ns;
    uint32_t kind;
    uint64_t value; /* for a stack, its id */
    tl_text key, text;
} tl_sql_detail;

typedef struct {
    tl_sql_decoded now;
    uint64_t offset, end, sequence; /* the first is 0 if it holds no block */
    uint64_t detailed_ns;           /* zones that start from here on have their details */
    tl_buffer details;
    tl_buffer detail_ends; /* uint32_t by zone, or empty if none has any */
    tl_buffer parents;     /* uint32_t by zone: 1 + the parent's place, or 0. Empty until needed */
    uint64_t work;         /* zones decoded */
    const char *failure;

    tl_sql_decoded earlier;
    uint64_t earlier_kinds; /* of its span */
    /* By thread and depth, the details of the zones that are open at the offset `carried_to`. They
     * are whole for those that start from `carried_from_ns` on. */
    tl_keyed carried;
    uint64_t carried_to, carried_from_ns;
    uint64_t carried_bytes, latest_detail_ns;
} tl_sql_block;

void tl_sql_block_start(tl_sql_block *block, tl_trace *trace);
void tl_sql_block_free(tl_sql_block *block);

/* Forgets the block, unless these are already the kinds of detail that it keeps. */
void tl_sql_block_keep(tl_sql_block *block, uint64_t kinds);

/* These three are false after setting `failure`. The first takes an EVENTS block of the reader's
 * span, or the END block; the second follows it, at most once. */
bool tl_sql_block_load(tl_sql_block *block, uint64_t offset, const tl_block_header *header);
bool tl_sql_block_add_details(tl_sql_block *block, uint64_t from_ns);
bool tl_sql_block_add_parents(tl_sql_block *block);

/* For tl_sql_detail_next. */
tl_input tl_sql_block_details(const tl_sql_block *block, size_t place);
bool tl_sql_detail_next(tl_input *details, tl_sql_detail *detail);

/* The kinds of record that the reader's span, or a block of it, may have. */
uint64_t tl_sql_span_kinds(tl_reader *reader);
uint64_t tl_sql_block_kinds(tl_reader *reader, const tl_events_block *block);

#endif
