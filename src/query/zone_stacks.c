#include "query/zone_stacks.h"

#include "format/outline_read.h"
#include "query/zone_scan.h"

#include <stdlib.h>

typedef struct {
    tl_place place;
    uint32_t stack; /* 1 + its id, or 0 */
} wanted;

typedef struct {
    tl_zone_stacks *stacks;
    tl_reader *reader;
    pthread_mutex_t *lock;
    tl_map
        given; /* by thread and depth: the site of the stack that this block gave the open zone */
    bool failed;
} share;

tl_zone_stacks tl_zone_stacks_make(void) {
    return (tl_zone_stacks){tl_buffer_make(&tl_heap), tl_intern_make(&tl_heap)};
}

void tl_zone_stacks_free(tl_zone_stacks *stacks) {
    tl_buffer_free(&stacks->zones);
    tl_intern_free(&stacks->stacks);
}

void tl_zone_stacks_want(tl_zone_stacks *stacks, tl_place place) {
    tl_buffer_add(&stacks->zones, &(wanted){place, 0}, sizeof(wanted));
}

/* The first that is not before this place, or null. */
static wanted *first_from(const tl_zone_stacks *self, tl_place place) {
    wanted *zones = TL_ITEMS(wanted, &self->zones);
    size_t count = TL_LENGTH(wanted, &self->zones), low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (tl_place_compare(&zones[middle].place, &place) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? &zones[low] : NULL;
}

static bool has_start_in(const tl_zone_stacks *self, uint64_t first_ns, uint64_t last_ns) {
    const wanted *zone = first_from(self, (tl_place){.start_ns = first_ns});
    return zone && zone->place.start_ns <= last_ns;
}

tl_text tl_zone_stacks_get(const tl_zone_stacks *stacks, tl_place place) {
    const wanted *zone = first_from(stacks, place);
    return zone && zone->stack && tl_place_compare(&zone->place, &place) == 0
               ? tl_intern_get(&stacks->stacks, zone->stack - 1)
               : tl_text_of("");
}

static uint64_t key_of(uint32_t thread, uint64_t depth) {
    return (uint64_t)thread << 32 | tl_min(depth, TL_DEPTH_LIMIT);
}

static void take_record(void *context, uint32_t thread, const tl_record *record) {
    share *self = context;
    if (record->kind != TL_RECORD_ZONE_STACK)
        return;
    tl_map_entry *given = tl_map_put(&self->given, key_of(thread, record->extra));
    if (given)
        given->number = record->stack;
    self->failed |= !given;
}

/* An open zone will be longer than those of no length that began with it. */
static void take_zone(share *self, const tl_zone *zone, bool is_open) {
    tl_map_entry *given = tl_map_find(&self->given, key_of(zone->thread, zone->depth));
    if (!given || !given->number)
        return;
    uint32_t site = (uint32_t)given->number;
    given->number = 0;
    tl_place place = tl_place_of(zone);
    place.duration_ns = is_open ? 1 : place.duration_ns;
    wanted *found = first_from(self->stacks, place);
    if (found && is_open)
        place.duration_ns = found->place.duration_ns;
    if (!found || tl_place_compare(&found->place, &place) != 0)
        return;
    pthread_mutex_lock(self->lock);
    uint32_t id = tl_intern_add(&self->stacks->stacks,
                                tl_site_decode(tl_reader_site(self->reader, site)).stack);
    self->failed |= id == TL_INTERN_FAILED;
    found->stack = id + 1;
    pthread_mutex_unlock(self->lock);
}

static void take_ended(void *context, const tl_zone *zones, size_t count) {
    for (size_t i = 0; i < count; i++)
        take_zone(context, &zones[i], false);
}

static void take_open(void *context, const tl_zone *zone) {
    take_zone(context, zone, true);
}

static bool gather_span(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    share self = {context, reader, lock, .given = tl_map_make(&tl_heap)};
    tl_visitor visitor = {take_ended, take_record, .open = take_open, .context = &self};
    tl_outline_head head;
    for (tl_events_block block = {0}; tl_reader_next_events(reader, 0, &block);) {
        if (!has_start_in(self.stacks, block.header.first_ns, block.header.last_ns) ||
            (tl_reader_load_outline(reader, block.outline, TL_OUTLINE_HEAD, &head) &&
             !(head.kinds & TL_KIND(ZONE_STACK))))
            continue;
        tl_map_clear(&self.given);
        tl_scan_decode(reader, &(tl_scan_block){block.offset, block.header}, &visitor);
    }
    tl_map_free(&self.given);
    return !self.failed;
}

static int compare_places(const void *a, const void *b) {
    return tl_place_compare(a, b);
}

bool tl_zone_stacks_gather(tl_zone_stacks *stacks, tl_trace *trace) {
    if (!stacks->zones.size)
        return !stacks->zones.failed;
    qsort(stacks->zones.data, TL_LENGTH(wanted, &stacks->zones), sizeof(wanted), compare_places);
    tl_buffer spans = tl_buffer_make(&tl_heap);
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace->spans); i++) {
        const tl_span *span = &TL_ITEMS(tl_span, &trace->spans)[i];
        if (has_start_in(stacks, span->first_ns, span->last_ns))
            tl_buffer_add(&spans, span, sizeof *span);
    }
    bool ok = !stacks->zones.failed && !spans.failed &&
              tl_scan_spans(&(tl_span_job){trace, 0, UINT64_MAX, gather_span, stacks}, &spans);
    tl_buffer_free(&spans);
    return ok;
}
