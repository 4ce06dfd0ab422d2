/* A zone becomes one "X" event, written when it ends. Its text and arguments come before that, so
 * they wait, already as JSON, with the thread's other open zones. */
#include "convert/chrome_zones.h"

#include "base/text.h"
#include "query/calls.h"

#include <inttypes.h>

/* Past these, a zone's further arguments are written at once, as instant events. */
enum { ARGUMENTS_PER_ZONE = 256, BYTES_PER_ZONE = 8 << 20 };

typedef struct {
    tl_buffer members; /* each after a comma */
    tl_buffer text;    /* the zone's texts, a line each */
    tl_intern keys;
    uint32_t count;
    uint32_t color; /* 1 + the colour that it was given while it ran */
} waiting;

static uint64_t zone_key(uint32_t thread, uint64_t depth) {
    return (uint64_t)thread << 32 | (uint32_t)tl_min(depth, TL_DEPTH_LIMIT);
}

static void free_waiting(tl_chrome_zones *self, waiting *zone) {
    self->chrome->failed |= zone->members.failed || zone->text.failed;
    tl_buffer_free(&zone->members);
    tl_buffer_free(&zone->text);
    tl_intern_free(&zone->keys);
    tl_release(&tl_heap, zone, sizeof *zone);
}

static waiting *waiting_for(tl_chrome_zones *self, uint32_t thread, uint64_t depth) {
    uint64_t key = zone_key(thread, depth);
    tl_map_entry *entry = tl_map_put(&self->waiting, key);
    if (entry && !entry->pointer) {
        waiting *zone = entry->pointer = tl_allocate_zeroed(&tl_heap, sizeof *zone);
        if (zone)
            *zone = (waiting){tl_buffer_make(&tl_heap), tl_buffer_make(&tl_heap),
                              tl_intern_make(&tl_heap), 0, 0};
        else
            tl_map_remove(&self->waiting, key);
        return zone;
    }
    return entry ? entry->pointer : NULL;
}

/* JSON readers keep one value of a key, so a key that is taken gets a number after it. */
static void add_unique_key(tl_chrome_zones *self, waiting *zone, tl_text key) {
    static const char *const ours[] = {"text",     "color",        "unfinished",
                                       "end_lost", "began_before", "whole_duration_ns"};
    bool reserved = false;
    for (size_t i = 0; i < TL_COUNT(ours); i++)
        reserved |= tl_text_equal(key, tl_text_of(ours[i]));
    tl_buffer *json = &self->chrome->scratch;
    for (uint32_t before = tl_intern_count(&zone->keys), attempt = 1 + reserved;; attempt++) {
        json->size = 0;
        tl_text_json(json, key);
        if (attempt > 1 && !json->failed) {
            json->size--;
            tl_text_format(json, " (%" PRIu32 ")\"", attempt);
        }
        uint32_t id = tl_intern_add(&zone->keys, tl_buffer_text(json));
        self->chrome->failed |= id == TL_INTERN_FAILED || json->failed;
        if (id == before || self->chrome->failed)
            break;
    }
    tl_buffer_add_byte(&zone->members, ',');
    tl_buffer_add(&zone->members, json->data, json->size);
    tl_buffer_add_byte(&zone->members, ':');
}

void tl_chrome_zones_attach(tl_chrome_zones *self, uint32_t thread, const tl_record *record,
                            tl_text key) {
    waiting *zone = waiting_for(self, thread, record->extra);
    bool is_text = record->kind == TL_RECORD_ZONE_TEXT;
    if (!zone) {
        self->chrome->failed = true;
    } else if (record->kind == TL_RECORD_ZONE_COLOR) {
        zone->color = 1 + (uint32_t)(record->value & 0xffffff);
    } else if (zone->members.size + zone->text.size > BYTES_PER_ZONE ||
               (!is_text && ++zone->count > ARGUMENTS_PER_ZONE)) {
        tl_chrome_open(self->chrome, TL_CHROME_ON_THREAD("argument"),
                       is_text ? tl_text_of("text") : key, tl_chrome_row_of(self->chrome, thread),
                       record->time_ns);
        tl_chrome_value(tl_chrome_argument(self->chrome, "value"), record);
        tl_chrome_close(self->chrome);
    } else if (is_text) {
        tl_buffer_add(&zone->text, "\n", zone->text.size > 0);
        tl_buffer_add(&zone->text, record->text.data, record->text.size);
    } else {
        add_unique_key(self, zone, key);
        tl_chrome_value(&zone->members, record);
    }
}

void tl_chrome_zones_attach_stack(tl_chrome_zones *self, uint32_t thread, const tl_record *record,
                                  tl_text stack) {
    waiting *zone = waiting_for(self, thread, record->extra);
    self->chrome->failed |= !zone;
    if (!zone || zone->members.size > BYTES_PER_ZONE || ++zone->count > ARGUMENTS_PER_ZONE)
        return;
    add_unique_key(self, zone, tl_text_of("stack"));
    tl_calls_json_lines(&zone->members, &self->chrome->symbols, stack);
}

static void add_fate(tl_chrome *chrome, tl_zone_fate fate) {
    if (fate == TL_ZONE_BEGAN_BEFORE)
        tl_chrome_flag(chrome, "began_before", true);
    else if (fate != TL_ZONE_FINISHED)
        tl_chrome_flag(chrome, fate == TL_ZONE_UNFINISHED ? "unfinished" : "end_lost", true);
}

/* A thread has no zone events of its own while it runs a fiber, so the run nests among them. */
static void add_fiber_run(tl_chrome_zones *self, uint32_t thread, uint64_t end_ns,
                          tl_zone_fate fate) {
    tl_chrome *chrome = self->chrome;
    const tl_map_entry *fiber = tl_map_find(&self->fibers, thread),
                       *start = tl_map_find(&self->fiber_starts, thread);
    if (!fiber || !start)
        return;
    const tl_member *member = tl_roster_find(&chrome->trace->threads, (uint32_t)fiber->number);
    tl_text name = member ? tl_trace_name(chrome->trace, member) : tl_text_of("");
    tl_chrome_open_slice(chrome, name.size ? name : tl_text_of("fiber"),
                         tl_chrome_row_of(chrome, thread), start->number,
                         end_ns - tl_min(start->number, end_ns), true);
    tl_buffer_add_string(&chrome->out, ",\"cat\":\"fiber\"");
    tl_chrome_number(chrome, "fiber_tid", (uint32_t)fiber->number);
    add_fate(chrome, fate);
    tl_chrome_close(chrome);
    tl_map_remove(&self->fiber_starts, thread);
}

void tl_chrome_zones_switch_fiber(tl_chrome_zones *self, uint32_t thread, const tl_record *record) {
    add_fiber_run(self, thread, record->time_ns, TL_ZONE_FINISHED);
    if (!record->value)
        return;
    tl_map_entry *fiber = tl_map_put(&self->fibers, thread),
                 *start = tl_map_put(&self->fiber_starts, thread);
    if (fiber && start) {
        fiber->number = record->value;
        start->number = record->time_ns;
    } else {
        self->chrome->failed = true;
    }
}

/* The thread's own zone shows that it has left its fiber, though no record said so. */
static void cut_fiber_run(tl_chrome_zones *self, const tl_zone *zone) {
    const tl_map_entry *start = tl_map_find(&self->fiber_starts, zone->thread);
    if (start)
        add_fiber_run(self, zone->thread,
                      zone->start_ns > start->number ? zone->start_ns
                                                     : zone->start_ns + zone->duration_ns,
                      zone->fate == TL_ZONE_UNFINISHED ? TL_ZONE_UNFINISHED : TL_ZONE_END_LOST);
}

static void add_arguments(tl_chrome_zones *self, const tl_zone *zone, const tl_site *site) {
    uint64_t key = zone_key(zone->thread, zone->depth);
    tl_map_entry *entry = self->waiting.count ? tl_map_find(&self->waiting, key) : NULL;
    waiting *extras = entry ? entry->pointer : NULL;
    add_fate(self->chrome, (tl_zone_fate)zone->fate);
    if (site->color || (extras && extras->color))
        tl_chrome_color(self->chrome, extras && extras->color ? extras->color - 1 : site->color);
    if (!extras)
        return;
    if (extras->text.size)
        tl_chrome_text(self->chrome, "text", tl_buffer_text(&extras->text));
    tl_chrome_arguments(self->chrome, tl_buffer_text(&extras->members));
    free_waiting(self, extras);
    tl_map_remove(&self->waiting, key);
}

void tl_chrome_zones_add(tl_chrome_zones *self, const tl_zone *zone, const tl_site *site) {
    tl_chrome *chrome = self->chrome;
    if (self->fiber_starts.count)
        cut_fiber_run(self, zone);
    const tl_member *track = tl_roster_find(&chrome->trace->threads, zone->thread);
    tl_chrome_row row = tl_chrome_row_of(chrome, zone->thread);
    /* A program may give times from before the trace, and Perfetto has no negative ones. */
    uint64_t start_ns = tl_max(zone->start_ns, chrome->trace->header.origin_ns),
             end_ns = tl_max(start_ns, zone->start_ns + zone->duration_ns);
    bool custom = track && track->kind == TL_TRACK_CUSTOM;
    bool placed = !custom || tl_chrome_lanes_place(&self->lanes, track, start_ns, end_ns, &row);
    if (placed)
        tl_chrome_open_slice(chrome, site->name, row, start_ns, end_ns - start_ns,
                             zone->abutted || custom);
    else
        tl_chrome_open_span(chrome, true, "track", ++chrome->last_id, site->name, row, start_ns);
    if (placed && site->channel.size) {
        tl_buffer_add_string(&chrome->out, ",\"cat\":");
        tl_text_json(&chrome->out, site->channel);
    }
    if (start_ns > zone->start_ns)
        tl_chrome_number(chrome, "whole_duration_ns", zone->duration_ns);
    add_arguments(self, zone, site);
    tl_chrome_close(chrome);
    if (!placed) {
        tl_chrome_open_span(chrome, false, "track", chrome->last_id, site->name, row, end_ns);
        tl_chrome_close(chrome);
    }
}

tl_chrome_zones tl_chrome_zones_make(tl_chrome *chrome) {
    tl_map empty = tl_map_make(&tl_heap);
    return (tl_chrome_zones){chrome, tl_chrome_lanes_make(chrome), empty, empty, empty};
}

void tl_chrome_zones_finish(tl_chrome_zones *self) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->fibers, entry));)
        add_fiber_run(self, (uint32_t)entry->key, self->chrome->trace->last_ns, TL_ZONE_UNFINISHED);
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->waiting, entry));)
        free_waiting(self, entry->pointer);
    tl_chrome_lanes_free(&self->lanes);
    tl_map_free(&self->waiting);
    tl_map_free(&self->fibers);
    tl_map_free(&self->fiber_starts);
}
