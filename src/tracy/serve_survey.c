/* Reading ahead, for what Tracy must be told before the trace says it: that a zone will never end,
 * that a lock can be shared, how often samples come, and whether there are frames. */
#include "tracy/serve_internal.h"

#include "format/outline_read.h"

enum { ENTRY_LIMIT = 1 << 19 };

/* A zone that was given up; or, as TL_ZONE_FINISHED, one that is open as far as has been read. */
typedef struct {
    tl_key key;
    uint32_t fate;
} fated;

static uint64_t key_of(size_t depth, uint64_t start_ns) {
    return start_ns ^ (uint64_t)depth << 48;
}

void tl_feed_read_blocks(tl_feed *feed, uint64_t *offset, tl_feed_block_function *take) {
    tl_reader *reader = &feed->reader;
    const tl_span *spans = TL_ITEMS(tl_span, &feed->trace->spans);
    size_t place = 0, count = TL_LENGTH(tl_span, &feed->trace->spans);
    for (size_t high = count; place < high;) {
        size_t middle = (place + high) / 2;
        if (spans[middle].end <= *offset)
            place = middle + 1;
        else
            high = middle;
    }
    for (; place < count && !feed->is_over; place++) {
        if (spans[place].last_ns < feed->base_ns && feed->range.from_ns)
            continue;
        if (reader->span != &spans[place]) {
            tl_reader_enter(reader, &spans[place]);
            feed->span_locations.size = 0;
            tl_feed_require(feed, tl_buffer_extend(&feed->span_locations,
                                                   reader->site_count * sizeof(uint32_t)));
        }
        for (tl_events_block block = {0};
             !feed->is_over && tl_reader_next_events(reader, *offset, &block);) {
            *offset = tl_block_end(block.offset, &block.header);
            if ((block.header.last_ns >= feed->base_ns || !feed->range.from_ns) &&
                !take(feed, block.offset, &block.header))
                return;
        }
    }
}

static void note_fate(tl_feed *feed, const tl_zone *zone, uint32_t fate) {
    uint64_t key = key_of(zone->depth, zone->start_ns);
    if (!tl_feed_keeps(feed, zone->start_ns) || feed->fates.count >= ENTRY_LIMIT)
        return;
    fated *entry = tl_keyed_put(&feed->fates, zone->thread, key);
    if (tl_feed_require(feed, entry))
        entry->fate = fate;
}

static void note_zones(void *context, const tl_zone *zones, size_t count) {
    tl_feed *feed = context;
    for (const tl_zone *zone = zones; zone < zones + count; zone++) {
        if (zone->fate != TL_ZONE_FINISHED) {
            note_fate(feed, zone, zone->fate);
        } else if (zone->start_ns <= feed->latest_open_ns) {
            fated *was_open =
                tl_keyed_find(&feed->fates, zone->thread, key_of(zone->depth, zone->start_ns));
            if (was_open)
                tl_keyed_remove(&feed->fates, was_open);
        }
    }
}

static void note_open(void *context, const tl_zone *zone) {
    tl_feed *feed = context;
    feed->latest_open_ns = tl_max(feed->latest_open_ns, zone->start_ns);
    note_fate(feed, zone, TL_ZONE_FINISHED);
}

static void note_record(void *context, uint32_t thread, const tl_record *record) {
    tl_feed *feed = context;
    (void)thread;
    if ((record->kind == TL_RECORD_LOCK_WAIT || record->kind == TL_RECORD_LOCK_OBTAINED) &&
        record->extra & 1 && feed->shared_locks.count < ENTRY_LIMIT)
        tl_feed_require(feed, tl_keyed_put(&feed->shared_locks, 0, record->value));
    if (record->kind == TL_RECORD_FRAME && !feed->has_main_marks &&
        tl_feed_keeps(feed, record->time_ns))
        feed->has_main_marks =
            !tl_site_decode(tl_reader_site(&feed->reader, record->site)).name.size;
    if (record->kind == TL_RECORD_SAMPLE && TL_SAMPLE_COUNTER(record->extra) < feed->counter) {
        feed->counter = TL_SAMPLE_COUNTER(record->extra);
        if (feed->counter == TL_COUNTER_TIME)
            feed->sampling_period_ns = TL_SAMPLE_PERIOD(record->extra);
    }
}

static bool survey_block(tl_feed *feed, uint64_t offset, const tl_block_header *header) {
    if (!tl_feed_is_past(feed, header->first_ns) &&
        tl_reader_load(&feed->reader, offset, header, TL_COLUMNS))
        (void)tl_reader_decode(&feed->reader, &(tl_visitor){note_zones, note_record,
                                                            .open = note_open, .context = feed});
    return true;
}

void tl_feed_survey(tl_feed *feed) {
    tl_feed_read_blocks(feed, &feed->surveyed, survey_block);
}

tl_zone_fate tl_feed_fate(const tl_feed *feed, uint32_t thread, size_t depth, uint64_t start_ns) {
    fated *entry =
        feed->fates.count ? tl_keyed_find(&feed->fates, thread, key_of(depth, start_ns)) : NULL;
    if (!entry)
        return TL_ZONE_FINISHED;
    return entry->fate || feed->is_following ? (tl_zone_fate)entry->fate : TL_ZONE_UNFINISHED;
}

void tl_feed_forget_fate(tl_feed *feed, uint32_t thread, size_t depth, uint64_t start_ns) {
    fated *entry = tl_keyed_find(&feed->fates, thread, key_of(depth, start_ns));
    if (entry)
        tl_keyed_remove(&feed->fates, entry);
}

bool tl_feed_may_be_shared(const tl_feed *feed, uint64_t lock) {
    return feed->is_following || feed->shared_locks.count >= ENTRY_LIMIT ||
           tl_keyed_find(&feed->shared_locks, 0, lock);
}

void tl_feed_start_survey(tl_feed *feed) {
    feed->fates = TL_KEYED(fated);
    feed->shared_locks = TL_KEYED(tl_key);
    feed->counter = TL_COUNTER_COUNT;
}

void tl_feed_free_survey(tl_feed *feed) {
    tl_keyed_free(&feed->fates);
    tl_keyed_free(&feed->shared_locks);
}
