/* Adding zones up by some key, in bounded memory: past TL_GROUP_LIMIT keys, the lightest groups are
 * folded into one. A key that comes back after that starts again from nothing. */
#ifndef TL_QUERY_ZONE_GROUPS_H
#define TL_QUERY_ZONE_GROUPS_H

#include "base/intern.h"
#include "format/reader.h"

enum { TL_GROUP_LIMIT = 8000, TL_GROUPS_KEPT = 2000 };

/* Where a zone is. Here and in the queries that use it, times are on the file's clock. */
typedef struct {
    uint64_t start_ns, duration_ns;
    uint32_t thread, depth;
} tl_place;

static inline tl_place tl_place_of(const tl_zone *zone) {
    return (tl_place){zone->start_ns, zone->duration_ns, zone->thread, zone->depth};
}

/* By start, thread, depth and duration. */
int tl_place_compare(const tl_place *a, const tl_place *b);

/* The earlier of equals counts as the slower, so that no answer depends on who read which span. */
static inline bool tl_place_is_slower(const tl_place *a, const tl_place *b) {
    return a->duration_ns > b->duration_ns ||
           (a->duration_ns == b->duration_ns && tl_place_compare(a, b) < 0);
}

/* All zeros is empty. Sums from a summary know only the duration of their longest. */
typedef struct {
    uint64_t count, total_ns, self_ns;
    tl_place longest;
} tl_sums;

static inline void tl_sums_merge(tl_sums *into, const tl_sums *sums) {
    if (sums->count && (!into->count || tl_place_is_slower(&sums->longest, &into->longest)))
        into->longest = sums->longest;
    into->count += sums->count;
    into->total_ns += sums->total_ns;
    into->self_ns += sums->self_ns;
}

static inline tl_sums tl_sums_of(const tl_zone *zone) {
    return (tl_sums){1, zone->duration_ns, zone->duration_ns - zone->child_ns, tl_place_of(zone)};
}

static inline tl_sums tl_sums_of_measure(const tl_measure *measure) {
    return (tl_sums){measure->count, measure->total_ns, measure->total_ns - measure->child_ns,
                     .longest.duration_ns = measure->max_ns};
}

static inline void tl_sums_add(tl_sums *into, const tl_zone *zone) {
    tl_sums one = tl_sums_of(zone);
    tl_sums_merge(into, &one);
}

typedef struct {
    tl_intern keys; /* the id is the row */
    tl_buffer rows; /* tl_sums */
    tl_sums folded;
    bool failed; /* out of memory */
} tl_groups;

tl_groups tl_groups_make(void);
void tl_groups_free(tl_groups *groups);

void tl_groups_add(tl_groups *groups, tl_text key, const tl_sums *sums);
void tl_groups_merge(tl_groups *into, const tl_groups *groups);
/* `sums` has an entry for each of the reader's sites. The keys are the encoded sites. */
void tl_groups_add_sites(tl_groups *groups, const tl_reader *reader, const tl_sums *sums);

/* Sorts the rows by total time, and folds all but the first `most`. */
void tl_groups_keep(tl_groups *groups, size_t most);

static inline uint32_t tl_groups_count(const tl_groups *groups) {
    return (uint32_t)TL_LENGTH(tl_sums, &groups->rows);
}

static inline const tl_sums *tl_groups_at(const tl_groups *groups, uint32_t row) {
    return &TL_ITEMS(tl_sums, &groups->rows)[row];
}

#endif
