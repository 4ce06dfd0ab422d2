/* What the writer remembers about the span it is in: names, statistics and counts. All of it is
 * dropped when the span ends, which is what keeps the writer's memory flat. */
#ifndef TL_FORMAT_SPAN_H
#define TL_FORMAT_SPAN_H

#include "base/intern.h"
#include "format/format.h"
#include "format/measure.h"

/* One site on one thread. */
typedef struct tl_cell {
    tl_measure measure;
    uint32_t site, thread;
    uint32_t open; /* its zones on the thread's stack */
    uint32_t begin_code;
    struct tl_cell *next;
} tl_cell;

typedef struct {
    tl_intern sites;   /* encoded; the id is the site's */
    tl_buffer sampled; /* a byte for each site: the writer's watcher knows it as a sample's stack */
    tl_map cells;      /* by thread and site */
    tl_cell *first_cell, *last_cell;
    tl_map tallies;                   /* those with a cause or a site, or of no known kind */
    uint64_t counts[TL_RECORD_KINDS]; /* the others */
    tl_pool pool;
    bool failed;
} tl_span_state;

void tl_span_start(tl_span_state *span, tl_allocator *allocator);
void tl_span_free(tl_span_state *span);

/* Out of memory, these set `failed` and return site 0 or null. */
uint32_t tl_span_site(tl_span_state *span, tl_text encoded);
tl_cell *tl_span_cell(tl_span_state *span, uint32_t thread, uint32_t site);

static inline void tl_span_count(tl_span_state *span, tl_tally tally) {
    if (!tally.cause && !tally.site && tally.kind < TL_RECORD_KINDS) {
        span->counts[tally.kind] += tally.count;
        return;
    }
    tl_map_entry *entry = tl_map_put(&span->tallies, tl_tally_key(tally));
    if (entry)
        entry->number += tally.count;
    else
        span->failed = true;
}

/* Roughly the memory it holds. */
size_t tl_span_weight(const tl_span_state *span);

/* The two columns of a SUMMARY block. */
void tl_span_summarise(const tl_span_state *span, tl_buffer *tallies, tl_buffer *cells,
                       tl_buffer *scratch);

#endif
