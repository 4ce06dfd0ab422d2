/* Going over a trace's samples on all cores. Those with equal stacks are added up first, so that
 * what follows costs for each different stack of a span, not for each sample. */
#ifndef TL_QUERY_HOT_SAMPLES_H
#define TL_QUERY_HOT_SAMPLES_H

#include "query/filter.h"

/* The first of TL_COUNTERS that has samples in the range. */
enum { TL_USUAL_COUNTER = TL_COUNTER_COUNT };

typedef struct {
    uint64_t from_ns, to_ns; /* samples taken in [from_ns, to_ns), from the trace's start */
    uint32_t counter;        /* tl_counter, or TL_USUAL_COUNTER */
    tl_choice processes;
    const tl_map *threads; /* the ids to keep; null for all */
    /* Samples taken while their thread, or the fiber that it ran, was in a zone of such a name. */
    tl_patterns zones;
} tl_sample_filter;

#define TL_ALL_SAMPLES ((tl_sample_filter){.to_ns = UINT64_MAX, .counter = TL_USUAL_COUNTER})

/* The weight is the sum of the periods, which the kernel varies: nanoseconds, or events. */
typedef struct {
    uint64_t samples, weight;
} tl_amount;

static inline void tl_amount_add(tl_amount *sum, tl_amount more) {
    sum->samples += more.samples;
    sum->weight += more.weight;
}

typedef struct {
    tl_amount kept;
    tl_counter counter; /* theirs */
    /* Of the range and the processes, whatever the rest of the filter: */
    uint32_t counters; /* a bit for each that has samples */
    uint64_t lost;     /* samples or switches */
} tl_sample_totals;

/* One call at a time, from any thread. `stack` is a site's. `thread` is 0 unless `by_thread` was
 * asked for. Returns false when out of memory. */
typedef bool tl_sample_take(void *context, uint32_t thread, tl_text stack, tl_amount amount);

/* False when out of memory. */
bool tl_samples_scan(tl_trace *trace, const tl_sample_filter *filter, bool by_thread,
                     tl_sample_take *take, void *context, tl_sample_totals *totals);

const char *tl_counter_name(tl_counter counter);
/* Takes hyphens for underscores too. The error lists the names. */
bool tl_counter_find(const char *name, uint32_t *counter, tl_error *error);

#endif
