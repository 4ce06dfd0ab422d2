#include "format/measure.h"

enum { LIST_LENGTH = 32 };

static void count_in_page(tl_measure *measure, tl_pool *pool, uint32_t bucket, uint64_t count) {
    uint64_t **page = &measure->pages[bucket / TL_PAGE_BUCKETS];
    if (!*page)
        *page = tl_pool_take(pool, TL_PAGE_BUCKETS * sizeof **page);
    if (*page)
        (*page)[bucket % TL_PAGE_BUCKETS] += count;
}

/* Call before min_ns takes in the new zones. Out of memory, the pool's owner finds it `failed`. */
static void count_in_bucket(tl_measure *measure, tl_pool *pool, uint32_t bucket, uint64_t count) {
    if (!measure->pages && !measure->list) {
        if (!(measure->list = tl_pool_take(pool, LIST_LENGTH * sizeof *measure->list)))
            return;
        measure->list[0] = (uint16_t)tl_bucket_of(measure->min_ns);
    }
    if (!measure->pages && count > LIST_LENGTH - measure->count) {
        if (!(measure->pages = tl_pool_take(pool, TL_PAGES * sizeof(uint64_t *))))
            return;
        for (uint64_t i = 0; i < measure->count; i++)
            count_in_page(measure, pool, measure->list[i], 1);
    }
    if (measure->pages)
        count_in_page(measure, pool, bucket, count);
    else
        for (uint64_t i = 0; i < count; i++)
            measure->list[measure->count + i] = (uint16_t)bucket;
    measure->count += count;
}

void tl_measure_add_rare(tl_measure *measure, tl_pool *pool, uint64_t duration_ns) {
    if (measure->count) {
        count_in_bucket(measure, pool, tl_bucket_of(duration_ns), 1);
        measure->min_ns = tl_min(measure->min_ns, duration_ns);
        measure->max_ns = tl_max(measure->max_ns, duration_ns);
    } else {
        measure->count = 1;
        measure->min_ns = measure->max_ns = duration_ns;
    }
}

/* Moves `*bucket` up to the next that holds any zones and returns how many; 0 past the last. */
static uint64_t seek_bucket(const tl_measure *measure, uint32_t *bucket) {
    if (measure->pages) {
        for (; *bucket < TL_BUCKETS; ++*bucket) {
            const uint64_t *page = measure->pages[*bucket / TL_PAGE_BUCKETS];
            if (!page)
                *bucket |= TL_PAGE_BUCKETS - 1;
            else if (page[*bucket % TL_PAGE_BUCKETS])
                return page[*bucket % TL_PAGE_BUCKETS];
        }
        return 0;
    }
    uint32_t lowest = TL_BUCKETS;
    uint64_t count = 0;
    for (uint64_t i = 0; measure->list && i < measure->count; i++) {
        if (measure->list[i] >= *bucket && measure->list[i] <= lowest) {
            count = measure->list[i] == lowest ? count + 1 : 1;
            lowest = measure->list[i];
        }
    }
    *bucket = lowest;
    return count;
}

void tl_measure_encode(const tl_measure *measure, tl_buffer *out) {
    tl_buffer_add_number(out, measure->count);
    tl_buffer_add_number(out, measure->total_ns);
    tl_buffer_add_number(out, measure->nested_ns);
    tl_buffer_add_number(out, measure->child_ns);
    if (measure->count == 1)
        return;
    tl_buffer_add_number(out, measure->min_ns);
    tl_buffer_add_number(out, measure->max_ns);
    uint32_t previous = 0;
    uint64_t count;
    for (uint32_t bucket = 0; (count = seek_bucket(measure, &bucket)); previous = bucket++) {
        tl_buffer_add_number(out, bucket - previous);
        tl_buffer_add_number(out, count);
    }
}

/* Reads buckets until they add up to `total`. With `into` null it only checks them. */
static bool merge_buckets(tl_measure *into, tl_pool *pool, tl_input input, uint64_t total) {
    for (uint32_t bucket = 0; total;) {
        bucket += tl_input_index(&input, TL_BUCKETS - bucket);
        uint64_t count = tl_input_number(&input);
        if (!count || count > total)
            return false;
        if (into)
            count_in_bucket(into, pool, bucket, count);
        total -= count;
    }
    return true;
}

bool tl_measure_merge(tl_measure *into, tl_pool *pool, tl_text encoded) {
    tl_input input = tl_input_of(encoded);
    uint64_t count = tl_input_number(&input), total_ns = tl_input_number(&input);
    uint64_t nested_ns = tl_input_number(&input), child_ns = tl_input_number(&input);
    uint64_t min_ns = count == 1 ? total_ns : tl_input_number(&input);
    uint64_t max_ns = count == 1 ? total_ns : tl_input_number(&input);
    if (input.failed || !count || count > UINT64_MAX - into->count || nested_ns > total_ns ||
        child_ns > total_ns || min_ns > max_ns ||
        (count > 1 && !merge_buckets(NULL, pool, input, count)))
        return false;

    bool was_empty = !into->count;
    if (count == 1) {
        tl_measure_add_rare(into, pool, total_ns);
    } else {
        (void)merge_buckets(into, pool, input, count);
        into->min_ns = was_empty ? min_ns : tl_min(into->min_ns, min_ns);
        into->max_ns = tl_max(into->max_ns, max_ns);
    }
    into->total_ns += total_ns;
    into->nested_ns += nested_ns;
    into->child_ns += child_ns;
    return true;
}

uint64_t tl_measure_percentile(const tl_measure *measure, unsigned percent) {
    uint64_t rank = measure->count / 100 * percent + (measure->count % 100 * percent + 99) / 100;
    if (rank <= 1 || rank >= measure->count)
        return rank <= 1 ? measure->min_ns : measure->max_ns;
    uint32_t bucket = 0;
    for (uint64_t count; (count = seek_bucket(measure, &bucket)) && count < rank; bucket++)
        rank -= count;
    if (bucket >= TL_BUCKETS)
        return measure->max_ns;
    unsigned shift = bucket < TL_PAGE_BUCKETS ? 0 : bucket / TL_PAGE_BUCKETS - 1;
    uint64_t middle = ((uint64_t)(bucket - shift * TL_PAGE_BUCKETS) << shift) + (1ULL << shift) / 2;
    return tl_max(measure->min_ns, tl_min(middle, measure->max_ns));
}
