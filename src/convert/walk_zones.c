/* A zone is drawn when it ends. Its text and arguments come before that, so they wait, already in
 * the format's own form, with the thread's other open zones. */
#include "convert/walk_zones.h"

#include "base/text.h"

#include <inttypes.h>

/* Past these, a zone's further arguments are written at once, as instant events. */
enum { ARGUMENTS_PER_ZONE = 256, BYTES_PER_ZONE = 8 << 20 };

typedef struct {
    tl_buffer members; /* its arguments */
    tl_buffer text;    /* the zone's texts, a line each */
    tl_buffer stack;
    tl_intern keys;
    uint32_t count;
    uint32_t color; /* 1 + the colour that it was given while it ran */
} waiting;

static uint64_t zone_key(uint32_t thread, uint64_t depth) {
    return (uint64_t)thread << 32 | (uint32_t)tl_min(depth, TL_DEPTH_LIMIT);
}

static void free_waiting(tl_walk_zones *self, waiting *zone) {
    self->walk->failed |= zone->members.failed || zone->text.failed || zone->stack.failed;
    tl_buffer_free(&zone->members);
    tl_buffer_free(&zone->text);
    tl_buffer_free(&zone->stack);
    tl_intern_free(&zone->keys);
    tl_release(&tl_heap, zone, sizeof *zone);
}

static waiting *waiting_for(tl_walk_zones *self, uint32_t thread, uint64_t depth) {
    uint64_t key = zone_key(thread, depth);
    tl_map_entry *entry = tl_map_put(&self->waiting, key);
    if (entry && !entry->pointer) {
        waiting *zone = entry->pointer = tl_allocate_zeroed(&tl_heap, sizeof *zone);
        if (zone)
            *zone = (waiting){tl_buffer_make(&tl_heap),
                              tl_buffer_make(&tl_heap),
                              tl_buffer_make(&tl_heap),
                              tl_intern_make(&tl_heap),
                              0,
                              0};
        else
            tl_map_remove(&self->waiting, key);
        return zone;
    }
    return entry ? entry->pointer : NULL;
}

/* Viewers keep one value of a key, so a key that is taken gets a number after it. */
static void add_member(tl_walk_zones *self, waiting *zone, tl_text key, tl_datum value) {
    static const char *const ours[] = {"text",     "color",        "unfinished",
                                       "end_lost", "began_before", "whole_duration_ns"};
    bool reserved = false;
    for (size_t i = 0; i < TL_COUNT(ours); i++)
        reserved |= tl_text_equal(key, tl_text_of(ours[i]));
    tl_buffer *unique = &self->walk->scratch;
    for (uint32_t before = tl_intern_count(&zone->keys), attempt = 1 + reserved;; attempt++) {
        unique->size = 0;
        tl_text_utf8(unique, key);
        if (attempt > 1)
            tl_text_format(unique, " (%" PRIu32 ")", attempt);
        uint32_t id = tl_intern_add(&zone->keys, tl_buffer_text(unique));
        self->walk->failed |= id == TL_INTERN_FAILED || unique->failed;
        if (id == before || self->walk->failed)
            break;
    }
    const tl_walk_format *format = self->walk->format;
    format->argument(format->context, &zone->members, tl_buffer_text(unique), value);
}

void tl_walk_zones_attach(tl_walk_zones *self, uint32_t thread, const tl_record *record,
                          tl_text key) {
    if (record->time_ns < self->walk->from_ns) /* its zone's end may not be read */
        return;
    waiting *zone = waiting_for(self, thread, record->extra);
    bool is_text = record->kind == TL_RECORD_ZONE_TEXT;
    if (!zone) {
        self->walk->failed = true;
    } else if (record->kind == TL_RECORD_ZONE_COLOR) {
        zone->color = 1 + (uint32_t)(record->value & 0xffffff);
    } else if (zone->members.size + zone->text.size > BYTES_PER_ZONE ||
               (!is_text && ++zone->count > ARGUMENTS_PER_ZONE)) {
        tl_walk_open(self->walk, TL_SHAPE_INSTANT, "argument", is_text ? tl_text_of("text") : key,
                     tl_walk_row(self->walk, thread), record->time_ns);
        tl_walk_argument(self->walk, "value", tl_walk_value(record));
        tl_walk_close(self->walk);
    } else if (is_text) {
        tl_buffer_add(&zone->text, "\n", zone->text.size > 0);
        tl_buffer_add(&zone->text, record->text.data, record->text.size);
    } else {
        add_member(self, zone, key, tl_walk_value(record));
    }
}

void tl_walk_zones_attach_stack(tl_walk_zones *self, uint32_t thread, const tl_record *record,
                                tl_text stack) {
    if (record->time_ns < self->walk->from_ns)
        return;
    waiting *zone = waiting_for(self, thread, record->extra);
    self->walk->failed |= !zone;
    if (!zone || zone->members.size > BYTES_PER_ZONE || ++zone->count > ARGUMENTS_PER_ZONE)
        return;
    add_member(self, zone, tl_text_of("stack"), (tl_datum){TL_DATUM_STACK, .text = stack});
    zone->stack.size = 0;
    tl_buffer_add(&zone->stack, stack.data, stack.size);
}

static void add_fate(tl_walk *walk, tl_zone_fate fate) {
    if (fate == TL_ZONE_BEGAN_BEFORE)
        tl_walk_flag(walk, "began_before", true);
    else if (fate != TL_ZONE_FINISHED)
        tl_walk_flag(walk, fate == TL_ZONE_UNFINISHED ? "unfinished" : "end_lost", true);
}

/* A thread has no zone events of its own while it runs a fiber, so the run nests among them. */
static void add_fiber_run(tl_walk_zones *self, uint32_t thread, uint64_t end_ns,
                          tl_zone_fate fate) {
    tl_walk *walk = self->walk;
    const tl_map_entry *fiber = tl_map_find(&self->fibers, thread),
                       *start = tl_map_find(&self->fiber_starts, thread);
    if (!fiber || !start)
        return;
    const tl_member *member = tl_roster_find(&walk->trace->threads, (uint32_t)fiber->number);
    tl_text name = member ? tl_trace_name(walk->trace, member) : tl_text_of("");
    tl_walk_open_slice(walk, "fiber", name.size ? name : tl_text_of("fiber"),
                       tl_walk_row(walk, thread), start->number,
                       end_ns - tl_min(start->number, end_ns));
    tl_walk_number(walk, "fiber_tid", (uint32_t)fiber->number);
    add_fate(walk, fate);
    tl_walk_close(walk);
    tl_map_remove(&self->fiber_starts, thread);
}

void tl_walk_zones_switch_fiber(tl_walk_zones *self, uint32_t thread, const tl_record *record) {
    add_fiber_run(self, thread, record->time_ns, TL_ZONE_FINISHED);
    if (!record->value || !tl_walk_keeps(self->walk, record->time_ns))
        return;
    tl_map_entry *fiber = tl_map_put(&self->fibers, thread),
                 *start = tl_map_put(&self->fiber_starts, thread);
    if (fiber && start) {
        fiber->number = record->value;
        start->number = record->time_ns;
    } else {
        self->walk->failed = true;
    }
}

/* The thread's own zone shows that it has left its fiber, though no record said so. */
static void cut_fiber_run(tl_walk_zones *self, const tl_zone *zone) {
    const tl_map_entry *start = tl_map_find(&self->fiber_starts, zone->thread);
    if (start)
        add_fiber_run(self, zone->thread,
                      zone->start_ns > start->number ? zone->start_ns
                                                     : zone->start_ns + zone->duration_ns,
                      zone->fate == TL_ZONE_UNFINISHED ? TL_ZONE_UNFINISHED : TL_ZONE_END_LOST);
}

/* Null if it has none. The caller frees them. */
static waiting *take_waiting(tl_walk_zones *self, const tl_zone *zone) {
    uint64_t key = zone_key(zone->thread, zone->depth);
    tl_map_entry *entry = self->waiting.count ? tl_map_find(&self->waiting, key) : NULL;
    waiting *extras = entry ? entry->pointer : NULL;
    if (entry)
        tl_map_remove(&self->waiting, key);
    return extras;
}

static void add_arguments(tl_walk *walk, const tl_site *site, const waiting *extras) {
    if (site->color || (extras && extras->color))
        tl_walk_color(walk, extras && extras->color ? extras->color - 1 : site->color);
    if (!extras)
        return;
    if (extras->text.size)
        tl_walk_text(walk, "text", tl_buffer_text(&extras->text));
    tl_buffer_add(&walk->arguments, extras->members.data, extras->members.size);
    walk->event.stack = tl_buffer_text(&extras->stack);
}

void tl_walk_zones_await(tl_walk_zones *self, const tl_zone *zone) {
    if (tl_walk_keeps(self->walk, zone->start_ns))
        self->walk->failed |= !tl_map_put(&self->awaited, zone_key(zone->thread, zone->depth));
}

bool tl_walk_zones_take(tl_walk_zones *self, const tl_zone *zone) {
    if (self->fiber_starts.count)
        cut_fiber_run(self, zone);
    if (self->awaited.count)
        tl_map_remove(&self->awaited, zone_key(zone->thread, zone->depth));
    if (tl_walk_keeps(self->walk, zone->start_ns))
        return true;
    waiting *extras = take_waiting(self, zone);
    if (extras)
        free_waiting(self, extras);
    return false;
}

void tl_walk_zones_add(tl_walk_zones *self, const tl_zone *zone, const tl_site *site,
                       uint64_t site_key) {
    tl_walk *walk = self->walk;
    const tl_member *track = tl_roster_find(&walk->trace->threads, zone->thread);
    tl_drawn_row row = tl_walk_row(walk, zone->thread);
    /* A program may give times from before the trace, and Perfetto has no negative ones. */
    uint64_t origin_ns = walk->trace->header.origin_ns,
             start_ns = tl_max(zone->start_ns, origin_ns),
             end_ns = tl_max(start_ns, zone->start_ns + zone->duration_ns);
    bool custom = track && track->kind == TL_TRACK_CUSTOM;
    tl_drawn *event = &walk->event;
    if (!custom || tl_walk_lanes_place(&self->lanes, track, start_ns, end_ns, &row)) {
        tl_walk_open_slice(walk, "", site->name, row, start_ns, end_ns - start_ns);
        event->category = site->channel;
        event->shape =
            custom || (track && track->kind == TL_TRACK_DRAIN) ? TL_SHAPE_SLICE : TL_SHAPE_ZONE;
    } else {
        tl_walk_open_span(walk, "track", site->name, row, start_ns, end_ns);
    }
    event->site = site;
    event->site_key = site_key;
    event->depth = zone->depth;
    event->abutted = zone->abutted || custom;
    event->leads =
        zone->depth && (zone->leads || start_ns == origin_ns || zone->fate == TL_ZONE_UNFINISHED);
    if (start_ns > zone->start_ns)
        tl_walk_number(walk, "whole_duration_ns", zone->duration_ns);
    waiting *extras = take_waiting(self, zone);
    add_fate(walk, (tl_zone_fate)zone->fate);
    add_arguments(walk, site, extras);
    tl_walk_close(walk);
    if (extras)
        free_waiting(self, extras);
}

tl_walk_zones tl_walk_zones_make(tl_walk *walk) {
    tl_map empty = tl_map_make(&tl_heap);
    return (tl_walk_zones){walk, tl_walk_lanes_make(walk), empty, empty, empty, empty};
}

void tl_walk_zones_finish(tl_walk_zones *self) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->fibers, entry));)
        add_fiber_run(self, (uint32_t)entry->key, self->walk->trace->last_ns, TL_ZONE_UNFINISHED);
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->waiting, entry));)
        free_waiting(self, entry->pointer);
    tl_walk_lanes_free(&self->lanes);
    tl_map_free(&self->waiting);
    tl_map_free(&self->awaited);
    tl_map_free(&self->fibers);
    tl_map_free(&self->fiber_starts);
}
