/* The statistics of a set of zones. Measures merge exactly, which is what lets a report add up the
 * file's summaries instead of reading its zones. */
#ifndef TL_FORMAT_MEASURE_H
#define TL_FORMAT_MEASURE_H

#include "base/buffer.h"
#include "base/pool.h"

/* Durations below 128 ns have a bucket each. Above, each doubling has 64, so the middle of a bucket
 * is within 0.8% of everything in it. A page holds 64 buckets. */
enum { TL_PAGE_BUCKETS = 64, TL_PAGES = 59, TL_BUCKETS = TL_PAGES * TL_PAGE_BUCKETS };

/* All zeros is empty. Most run-time names are used once or a few times, so the histogram grows in
 * steps: nothing (the one duration is the minimum), a short list, then pages as they are needed. */
typedef struct {
    uint64_t count, total_ns, min_ns, max_ns;
    uint64_t child_ns;  /* of the total, the part spent in zones inside */
    uint64_t nested_ns; /* and the part of zones that are inside another of their site */
    uint64_t **pages;
    uint16_t *list; /* each zone's bucket, while there are no pages */
} tl_measure;

static inline uint32_t tl_bucket_of(uint64_t ns) {
    unsigned shift = (63 ^ (unsigned)__builtin_clzll(ns | TL_PAGE_BUCKETS)) - 6;
    return shift * TL_PAGE_BUCKETS + (uint32_t)(ns >> shift);
}

/* Adds a zone that has no page yet. */
void tl_measure_add_rare(tl_measure *measure, tl_pool *pool, uint64_t duration_ns);

static inline __attribute__((always_inline)) void tl_measure_add(tl_measure *measure, tl_pool *pool,
                                                                 uint64_t duration_ns,
                                                                 uint64_t child_ns, bool nested) {
    uint32_t bucket = tl_bucket_of(duration_ns);
    uint64_t *page = TL_LIKELY(measure->pages) ? measure->pages[bucket / TL_PAGE_BUCKETS] : NULL;
    measure->total_ns += duration_ns;
    measure->child_ns += child_ns;
    if (TL_UNLIKELY(nested))
        measure->nested_ns += duration_ns;
    if (TL_LIKELY(page && duration_ns >= measure->min_ns && duration_ns <= measure->max_ns)) {
        page[bucket % TL_PAGE_BUCKETS]++;
        measure->count++;
    } else {
        tl_measure_add_rare(measure, pool, duration_ns);
    }
}

/* Appends a measure that is not empty, as a summary holds it. */
void tl_measure_encode(const tl_measure *measure, tl_buffer *out);

/* The number of zones in an encoded measure. */
static inline uint64_t tl_measure_count(tl_text encoded) {
    tl_input input = tl_input_of(encoded);
    return tl_input_number(&input);
}

/* Adds an encoded measure to `into`. False, and nothing is added, if it is not a valid one. */
bool tl_measure_merge(tl_measure *into, tl_pool *pool, tl_text encoded);

/* The duration that `percent` of the zones do not exceed (nearest rank). */
uint64_t tl_measure_percentile(const tl_measure *measure, unsigned percent);

#endif
