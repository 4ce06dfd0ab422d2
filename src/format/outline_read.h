/* Reading outlines (format/outline.h), and records by way of them. Where an outline is missing or
 * damaged, the events give the same answers more slowly. */
#ifndef TL_FORMAT_OUTLINE_READ_H
#define TL_FORMAT_OUTLINE_READ_H

#include "format/outline.h"
#include "format/reader.h"

/* An EVENTS block of the reader's span. */
typedef struct {
    uint64_t offset;
    uint64_t outline; /* the offset of its outline; 0 if it has none */
    tl_block_header header;
    bool follows_damage;
} tl_events_block;

/* Steps to the next that starts at or after `from`. Start with zeros in `block`. */
bool tl_reader_next_events(tl_reader *reader, uint64_t from, tl_events_block *block);

typedef struct {
    unsigned shift;
    uint64_t first_ns;
    uint64_t settled_ns; /* later blocks seldom have an event before this */
    /* Of a block only: */
    uint64_t entered_ns, kinds;
    bool copied;
} tl_outline_head;

/* Loads an outline's columns up to `last_column`. False if `offset` is 0 or it is damaged. */
bool tl_reader_load_outline(tl_reader *reader, uint64_t offset, size_t last_column,
                            tl_outline_head *head);

/* Replaces `cells` with those of the outline last loaded. False if they are damaged. */
bool tl_reader_outline_cells(tl_reader *reader, const tl_outline_head *head, tl_buffer *cells);

/* Whether the zones of this thread are a custom track's, which outlines have as records. */
bool tl_trace_is_loose(const tl_trace *trace, uint32_t thread);

/* Gives at least the block's records of these kinds (a bit each), TL_RECORD_LONE_ZONE included, to
 * the visitor's `record`. False if the block is damaged. */
bool tl_reader_visit_records(tl_reader *reader, uint64_t offset, uint64_t outline, uint64_t kinds,
                             const tl_visitor *visitor);

#endif
