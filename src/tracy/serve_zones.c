/* Zones, in the order of the file.
 *
 * Tracy takes a zone's location and stack with its begin, and other details only for the innermost
 * zone. So a begin is held until its thread's next event, and details wait for the end. A zone that
 * need not nest is sent only once it has ended, on the first lane that is free by then. */
#include "tracy/serve_internal.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct tl_feed_extras {
    struct tl_feed_extras *next_spare;
    tl_buffer text, name, stack;
    uint32_t color; /* 1 + the one that it was given */
} extras;

typedef enum { HIDDEN, HELD, SENT, LOOSE } progress;

typedef struct {
    uint64_t start_ns;
    extras *extras; /* may be null */
    uint32_t location;
    uint8_t progress, fate; /* the fate that its location tells of */
} zone;

typedef struct {
    zone zone;
    uint64_t end_ns;
    tl_feed_row *row;
    size_t place;
} loose_zone;

static const char *const fate_words[] = {"", "unfinished", "end lost", "began before"};

static extras *extras_of(tl_feed *feed, zone *open) {
    if (open->extras)
        return open->extras;
    extras *made = feed->spare_extras;
    if (made)
        feed->spare_extras = made->next_spare;
    else if (tl_feed_require(feed, (made = malloc(sizeof *made))))
        made->text = made->name = made->stack = tl_buffer_make(&tl_heap);
    if (made)
        made->text.size = made->name.size = made->stack.size = made->color = 0;
    return open->extras = made;
}

static void replace(tl_buffer *buffer, tl_text text) {
    buffer->size = 0;
    tl_buffer_add(buffer, text.data, text.size);
}

static void add_line(tl_feed *feed, zone *open, tl_text line) {
    extras *details = extras_of(feed, open);
    if (!details || details->text.size > TL_FEED_TEXT_SIZE)
        return;
    tl_buffer_add(&details->text, "\n", details->text.size > 0);
    tl_buffer_add(&details->text, line.data, tl_min(line.size, TL_FEED_TEXT_SIZE + 1));
}

static tl_site site_of(const tl_feed *feed, uint32_t site) {
    return tl_site_decode(tl_reader_site(&feed->reader, site));
}

/* One that Tracy's statistics should not count gets a location of its own. */
static void locate_slowly(tl_feed *feed, zone *open, uint32_t number) {
    tl_site site = site_of(feed, number);
    uint32_t *known = &TL_ITEMS(uint32_t, &feed->span_locations)[number];
    if (open->fate) {
        replace(&feed->scratch, site.name.size ? site.name : site.function);
        tl_text_format(&feed->scratch, " [%s]", fate_words[open->fate]);
        site.name = tl_buffer_text(&feed->scratch);
        open->location = tl_feed_locate(feed, site, false);
    } else {
        *known = *known ? *known : 1 + tl_feed_locate(feed, site, false);
        open->location = *known - 1;
    }
    if (open->location & TL_FEED_FOLDED && extras_of(feed, open))
        replace(&open->extras->name, site.name);
    else if (open->extras)
        open->extras->name.size = 0;
}

static inline void locate(tl_feed *feed, zone *open, uint32_t site) {
    uint32_t known = TL_ITEMS(uint32_t, &feed->span_locations)[site];
    if (TL_LIKELY(known && known <= TL_FEED_FOLDED && !open->fate && !open->extras))
        open->location = known - 1;
    else
        locate_slowly(feed, open, site);
}

/* ---- Sending ---- */

void tl_feed_put_begin(tl_feed *feed, uint32_t location, uint64_t tick, tl_text stack) {
    bool has_stack = stack.size && tl_feed_offer_stack(feed, stack);
    uint64_t step = tl_feed_step(&feed->thread_tick, tick);
    if (has_stack)
        TL_FEED_PUT(feed, THREAD_STACK, "", 0);
    if (location & TL_FEED_FOLDED)
        TL_FEED_COUNT(feed, LOCATION);
    if (location & TL_FEED_MADE) {
        tl_feed_put_made_location(feed, location);
        TL_FEED_PUT_AS(feed, has_stack ? TL_TRACY_ITEM_BEGIN_MADE_STACK : TL_TRACY_ITEM_BEGIN_MADE,
                       "8", step);
    } else {
        tl_feed_put_timed(feed, has_stack ? TL_TRACY_ITEM_BEGIN_STACK : TL_TRACY_ITEM_BEGIN, step,
                          tl_feed_address(TL_FEED_LOCATION, (uint16_t)location));
    }
}

/* Selects the row, and returns a tick that is none before its last. */
static inline uint64_t advance(tl_feed *feed, tl_feed_row *row, uint64_t time_ns) {
    uint64_t tick = tl_max(row->zone_tick, tl_feed_tick(feed, time_ns));
    if (TL_UNLIKELY(tick - TL_FEED_FIRST_TICK + feed->base_ns != time_ns))
        TL_FEED_COUNT(feed, MOVED);
    if (TL_UNLIKELY(feed->current != row || row->partner))
        tl_feed_select(feed, row, tick);
    return row->zone_tick = tick;
}

static inline void send_begin(tl_feed *feed, tl_feed_row *row, zone *open) {
    tl_feed_put_begin(feed, open->location, advance(feed, row, open->start_ns),
                      open->extras ? tl_buffer_text(&open->extras->stack) : (tl_text){"", 0});
    open->progress = SENT;
}

static void send_extras(tl_feed *feed, const extras *details) {
    if (details->name.size &&
        tl_feed_offer_text(feed, tl_buffer_text(&details->name), TL_FEED_NAME_SIZE))
        TL_FEED_PUT(feed, ZONE_NAME, "", 0);
    if (details->text.size &&
        tl_feed_offer_text(feed, tl_buffer_text(&details->text), TL_FEED_TEXT_SIZE))
        TL_FEED_PUT(feed, ZONE_TEXT, "", 0);
    if (details->color)
        TL_FEED_PUT(feed, ZONE_COLOR, "3", details->color - 1);
}

static void spare(tl_feed *feed, extras *details) {
    tl_feed_require(feed, !details->text.failed && !details->name.failed && !details->stack.failed);
    details->next_spare = feed->spare_extras;
    feed->spare_extras = details;
}

static inline void send_end(tl_feed *feed, tl_feed_row *row, const zone *open, uint64_t end_ns) {
    uint64_t tick = advance(feed, row, end_ns);
    if (open->extras) {
        send_extras(feed, open->extras);
        spare(feed, open->extras);
    }
    tl_feed_put_timed(feed, TL_TRACY_ITEM_END, tl_feed_step(&feed->thread_tick, tick), 0);
}

static int compare_loose(const void *left, const void *right) {
    const loose_zone *a = left, *b = right;
    if (a->zone.start_ns != b->zone.start_ns)
        return a->zone.start_ns < b->zone.start_ns ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static void send_loose(tl_feed *feed) {
    loose_zone *all = TL_ITEMS(loose_zone, &feed->loose);
    size_t count = TL_LENGTH(loose_zone, &feed->loose);
    if (count)
        qsort(all, count, sizeof *all, compare_loose);
    for (size_t i = 0; i < count; i++) {
        tl_feed_row *lane = all[i].row;
        while (lane && lane->zone_tick > tl_feed_tick(feed, all[i].zone.start_ns))
            lane = tl_feed_next_lane(feed, lane);
        if (lane) {
            send_begin(feed, lane, &all[i].zone);
            send_end(feed, lane, &all[i].zone, all[i].end_ns);
            continue;
        }
        TL_FEED_COUNT(feed, NO_LANE);
        if (all[i].zone.extras)
            spare(feed, all[i].zone.extras);
    }
    feed->loose.size = 0;
}

/* ---- A thread's stack ---- */

static inline size_t depth_of(const tl_feed_row *row) {
    return TL_LENGTH(zone, &row->open);
}

void tl_feed_release_begin(tl_feed *feed, tl_feed_row *row) {
    zone *top = row->open.size ? &TL_ITEMS(zone, &row->open)[depth_of(row) - 1] : NULL;
    if (top && top->progress == HELD)
        send_begin(feed, row, top);
}

void tl_feed_release_begins(tl_feed *feed, uint64_t until_ns) {
    void **rows = TL_ITEMS(void *, &feed->holders);
    size_t kept = 0;
    for (size_t i = 0; i < TL_LENGTH(void *, &feed->holders); i++) {
        tl_feed_row *row = rows[i];
        row->is_listed =
            row->open.size && TL_ITEMS(zone, &row->open)[depth_of(row) - 1].start_ns > until_ns;
        if (row->is_listed)
            rows[kept++] = row;
        else
            tl_feed_release_begin(feed, row);
    }
    feed->holders.size = kept * sizeof(void *);
}

static inline zone make_zone(tl_feed *feed, tl_feed_row *row, uint32_t site, uint64_t start_ns,
                             bool is_leaf) {
    zone made = {start_ns, NULL, 0, HIDDEN, TL_ZONE_FINISHED};
    tl_feed_release_begin(feed, row);
    if (!tl_feed_keeps(feed, start_ns))
        return made;
    if (TL_UNLIKELY(depth_of(row) >= TL_FEED_DEPTH)) {
        TL_FEED_COUNT(feed, DEEP);
        return made;
    }
    made.progress = (!row->id && tl_feed_admit(feed, row) != row) || row->is_loose ? LOOSE : HELD;
    if (!is_leaf)
        made.fate = (uint8_t)tl_feed_fate(feed, row->thread, depth_of(row), start_ns);
    locate(feed, &made, site);
    return made;
}

static inline void end_zone(tl_feed *feed, tl_feed_row *row, zone *open, uint64_t end_ns,
                            tl_zone_fate fate) {
    if (open->progress == HIDDEN)
        return;
    if (TL_UNLIKELY(fate) && end_ns > open->start_ns) /* or the next may need it too */
        tl_feed_forget_fate(feed, row->thread, depth_of(row), open->start_ns);
    if (TL_UNLIKELY(open->fate)) {
        TL_FEED_COUNT(feed, UNFINISHED);
    } else if (TL_UNLIKELY(fate)) {
        add_line(feed, open, tl_text_of(fate_words[fate]));
        TL_FEED_COUNT(feed, ENDED);
    } else if (TL_UNLIKELY(end_ns == open->start_ns)) {
        TL_FEED_COUNT(feed, EMPTY);
    }
    if (TL_UNLIKELY(open->progress == LOOSE)) {
        tl_buffer_add(&feed->loose,
                      &(loose_zone){*open, end_ns, tl_feed_admit(feed, row), feed->loose.size},
                      sizeof(loose_zone));
        tl_feed_require(feed, !feed->loose.failed);
        return;
    }
    if (open->progress == HELD)
        send_begin(feed, row, open);
    send_end(feed, row, open, end_ns);
}

static inline void push(tl_feed *feed, tl_feed_row *row, uint32_t site, uint64_t start_ns) {
    zone made = make_zone(feed, row, site, start_ns, false);
    tl_buffer_add(&row->open, &made, sizeof made);
    feed->open_zones += made.progress != HIDDEN;
    if (TL_UNLIKELY(!row->is_listed)) {
        row->is_listed = true;
        tl_buffer_add(&feed->holders, &row, sizeof(void *));
    }
    tl_feed_require(feed, !row->open.failed && !feed->holders.failed);
}

static inline void pop(tl_feed *feed, tl_feed_row *row, uint64_t end_ns, tl_zone_fate fate) {
    if (!row->open.size)
        return;
    row->open.size -= sizeof(zone);
    zone *top = &TL_ITEMS(zone, &row->open)[depth_of(row)];
    feed->open_zones -= top->progress != HIDDEN;
    end_zone(feed, row, top, end_ns, fate);
}

/* The latest time that is known to be within the innermost zone. */
static uint64_t known_until(const tl_feed *feed, const tl_feed_row *row) {
    return tl_max(TL_ITEMS(zone, &row->open)[depth_of(row) - 1].start_ns,
                  feed->base_ns +
                      (tl_max(row->zone_tick, TL_FEED_FIRST_TICK) - TL_FEED_FIRST_TICK));
}

/* ---- The stepper ---- */

/* After blocks that were damaged or passed over, the stack is not what we have. */
static void take_turn(void *context, const tl_turn *turn) {
    tl_feed *feed = context;
    tl_feed_row *row = tl_feed_row_of(feed, turn->thread);
    feed->turn = row->is_chosen && !feed->is_over ? row : NULL;
    if (!feed->turn)
        return;
    size_t common = tl_min(turn->depth, depth_of(row));
    while (common &&
           TL_ITEMS(zone, &row->open)[common - 1].start_ns != turn->open[common - 1].start_ns)
        common--;
    while (depth_of(row) > common)
        pop(feed, row, known_until(feed, row), TL_ZONE_END_LOST);
    for (; common < turn->depth; common++)
        push(feed, row, turn->open[common].site, turn->open[common].start_ns);
}

/* It may have been mistaken for the zone that follows it. */
static void disown_fate(tl_feed *feed, tl_feed_row *row, const tl_step *end) {
    zone *top = row->open.size ? &TL_ITEMS(zone, &row->open)[depth_of(row) - 1] : NULL;
    if (top && top->fate && !end->fate && top->progress != SENT) {
        top->fate = TL_ZONE_FINISHED;
        locate(feed, top, end->site);
    }
}

static void take_steps(void *context, tl_step *steps, size_t count) {
    tl_feed *feed = context;
    tl_feed_row *row = feed->turn;
    for (const tl_step *step = steps; row && step < steps + count; step++) {
        if (step->kind == TL_STEP_LEAF) {
            zone leaf = make_zone(feed, row, step->site, step->start_ns, true);
            end_zone(feed, row, &leaf, step->end_ns, TL_ZONE_FINISHED);
        } else if (step->kind == TL_STEP_BEGIN) {
            push(feed, row, step->site, step->start_ns);
        } else {
            if (TL_UNLIKELY(step->start_ns == step->end_ns))
                disown_fate(feed, row, step);
            pop(feed, row, step->end_ns, (tl_zone_fate)step->fate);
        }
    }
    tl_feed_answer(feed);
}

static void add_argument(tl_feed *feed, zone *open, const tl_record *record) {
    tl_buffer *line = &feed->scratch;
    double real;
    memcpy(&real, &record->value, sizeof real);
    replace(line, site_of(feed, record->site).name);
    tl_buffer_add_string(line, line->size ? ": " : "");
    if (record->kind == TL_RECORD_ZONE_INT)
        tl_text_format(line, "%" PRId64, (int64_t)record->value);
    else if (record->kind == TL_RECORD_ZONE_REAL)
        tl_text_json_real(line, real);
    else
        tl_buffer_add(line, record->text.data, record->text.size);
    add_line(feed, open, tl_buffer_text(line));
}

static void take_detail(tl_feed *feed, zone *open, const tl_record *record) {
    if (record->kind == TL_RECORD_ZONE_NAME && open->progress != SENT) {
        locate(feed, open, record->site);
    } else if (record->kind == TL_RECORD_ZONE_STACK && open->progress == SENT) {
        TL_FEED_COUNT(feed, STACK);
    } else if (!extras_of(feed, open)) {
        return;
    } else if (record->kind == TL_RECORD_ZONE_NAME) {
        if (!open->extras->name.size)
            TL_FEED_COUNT(feed, RENAMED);
        replace(&open->extras->name, site_of(feed, record->site).name);
    } else if (record->kind == TL_RECORD_ZONE_STACK) {
        replace(&open->extras->stack, site_of(feed, record->stack).stack);
    } else if (record->kind == TL_RECORD_ZONE_COLOR) {
        open->extras->color = 1 + (uint32_t)(record->value & 0xffffff);
    } else if (record->kind == TL_RECORD_ZONE_TEXT) {
        add_line(feed, open, record->text);
    } else {
        add_argument(feed, open, record);
    }
}

static void take_record(void *context, uint32_t thread, const tl_record *record) {
    tl_feed *feed = context;
    tl_feed_row *row = feed->turn;
    (void)thread; /* every record comes in its thread's turn */
    if (!row || record->kind >= TL_RECORD_KINDS)
        return;
    if (!(TL_ZONE_DETAIL_KINDS >> record->kind & 1))
        tl_feed_take_record(feed, row, record);
    else if (record->extra < depth_of(row) &&
             TL_ITEMS(zone, &row->open)[record->extra].progress != HIDDEN)
        take_detail(feed, &TL_ITEMS(zone, &row->open)[record->extra], record);
    tl_feed_answer(feed);
}

static bool send_block(tl_feed *feed, uint64_t offset, const tl_block_header *header) {
    if ((feed->open_zones || !tl_feed_is_past(feed, header->first_ns)) &&
        tl_reader_load(&feed->reader, offset, header, TL_COLUMNS) &&
        !tl_reader_decode_steps(&feed->reader,
                                &(tl_stepper){take_turn, take_steps, take_record, feed, 0}))
        feed->trace->damaged = true;
    send_loose(feed);
    feed->read_ns = tl_max(feed->read_ns, header->last_ns);
    return feed->read_ns <= feed->wanted_ns;
}

void tl_feed_zones_until(tl_feed *feed, uint64_t time_ns) {
    if (feed->read_ns > time_ns)
        return;
    feed->wanted_ns = time_ns;
    tl_feed_read_blocks(feed, &feed->offset, send_block);
    if (feed->read_ns <= time_ns)
        feed->read_ns = UINT64_MAX; /* until the file grows */
}

void tl_feed_start_zones(tl_feed *feed) {
    feed->reader = tl_reader_make(feed->trace);
    feed->span_locations = feed->holders = feed->loose = tl_buffer_make(&tl_heap);
}

void tl_feed_finish_zones(tl_feed *feed) {
    tl_feed_release_begins(feed, UINT64_MAX);
    /* Ending a fiber's zones may need a row for its process, which must not move the others. */
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&feed->rows, entry));)
        tl_buffer_add(&feed->holders, &entry->pointer, sizeof(void *));
    for (size_t i = 0; i < TL_LENGTH(void *, &feed->holders); i++) {
        tl_feed_row *row = TL_ITEMS(void *, &feed->holders)[i];
        while (row->open.size)
            pop(feed, row, tl_max(known_until(feed, row), feed->trace->last_ns),
                TL_ZONE_UNFINISHED);
        tl_buffer_free(&row->open);
    }
    send_loose(feed);
    for (extras *details; (details = feed->spare_extras); free(details)) {
        feed->spare_extras = details->next_spare;
        tl_buffer_free(&details->text);
        tl_buffer_free(&details->name);
        tl_buffer_free(&details->stack);
    }
    tl_feed_require(feed, tl_reader_free(&feed->reader) && !feed->holders.failed);
    tl_buffer_free(&feed->span_locations);
    tl_buffer_free(&feed->holders);
    tl_buffer_free(&feed->loose);
}
