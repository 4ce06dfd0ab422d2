/* Going over a trace's spans on all cores. Spans stand alone, so each worker has a reader of its
 * own and only the adding up of results takes turns. */
#ifndef TL_QUERY_SPANS_H
#define TL_QUERY_SPANS_H

#include "format/reader.h"

#include <pthread.h>

typedef struct {
    tl_trace *trace;
    uint64_t from_ns, to_ns; /* spans with nothing in [from_ns, to_ns) are skipped */
    /* Called with the reader in each span. It holds `lock` while it touches what `context` shares,
     * and returns false when out of memory. */
    bool (*work)(void *context, tl_reader *reader, pthread_mutex_t *lock);
    void *context;
} tl_span_job;

/* False when out of memory. */
bool tl_spans_run(const tl_span_job *job);
/* The same, for the spans that end after this place in the file. */
bool tl_spans_run_from(const tl_span_job *job, uint64_t offset);

#endif
