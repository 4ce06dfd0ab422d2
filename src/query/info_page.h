/* What the forms of tickline info share. Its text and CSV are in cli/info.c. */
#ifndef TL_QUERY_INFO_PAGE_H
#define TL_QUERY_INFO_PAGE_H

#include "base/text.h"
#include "query/crashes.h"
#include "query/info.h"
#include "query/modules.h"
#include "query/table_listing.h"

typedef struct {
    const char *name, *label;
    uint64_t value;
    tl_value_type type;
    bool always_shown; /* otherwise the text leaves out a 0 */
} tl_info_total;

enum { TL_INFO_TOTALS = 27 };

typedef struct {
    const tl_trace *trace;
    tl_info info;
    tl_info_total totals[TL_INFO_TOTALS];
    const tl_finding *findings, *findings_end;
    tl_crashes crashes; /* these two are empty without tl_info_page_add_stacks */
    tl_modules modules;
    tl_buffer out;
} tl_info_page;

/* The range limits the findings. Without `mistakes` it is quick (tl_info_add_mistakes). False when
 * out of memory, and tl_info_page_free is needed either way. */
bool tl_info_page_gather(tl_info_page *self, tl_trace *trace, const tl_filter *range,
                         bool mistakes);
/* Adds what needs the trace's symbols. False when out of memory. */
bool tl_info_page_add_stacks(tl_info_page *self, tl_trace *trace);
void tl_info_page_free(tl_info_page *self);

/* Without `lists` it leaves out the threads and the problems' places, which these two have. */
void tl_info_add_json(tl_info_page *self, bool lists);

extern const tl_columns tl_thread_columns, tl_finding_columns;
/* Threads, fibers and tracks. The name's `number` is the id in the file. */
void tl_info_list_threads(const tl_info_page *self, tl_listing *rows);
void tl_info_list_findings(const tl_info_page *self, tl_listing *rows);

/* A TL_FACT_TOPOLOGY in words, such as "1 package, 4 cores, 8 CPUs". */
void tl_info_add_topology(tl_buffer *out, tl_text topology);

/* ISO 8601, in UTC. */
void tl_info_add_start(tl_info_page *self);

/* The end of the findings that share `first`'s cause, and their sum. */
const tl_finding *tl_info_end_of_cause(const tl_info_page *self, const tl_finding *first,
                                       uint64_t *sum);

static inline bool tl_info_is_complete(const tl_trace *trace) {
    return trace->end_block && !trace->damaged;
}

static inline uint64_t tl_info_zones_on(const tl_info_page *self, const tl_member *thread) {
    const tl_map_entry *entry = tl_map_find(&self->info.thread_zones, thread->id);
    return entry ? entry->number : 0;
}

#endif
