/* Tickline's own export (docs/export.md) back into what it stands for: rows, slices and spans. The
 * export has paired everything already, and writes a span's end straight after its begin. */
#include "convert/import_internal.h"

#include "base/text.h"
#include "query/keyed.h"
#include "query/oncpu_follow.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_KNOWN = 1 << 18 }; /* of each table here */

/* A row that stands for another: a further lane of a custom track, or a thread's states. */
typedef struct {
    tl_key key; /* its pid and tid */
    uint64_t tid;
    bool is_state;
    int64_t state_end_ns; /* of its last, or TL_NO_TIME */
} alias;

/* A custom track by the hash of its name, or a lock by its address. */
typedef struct {
    tl_key key;
    uint64_t value; /* the track's tid; the hash of the lock's name */
    int64_t time_ns;
} known;

struct tl_import_own {
    tl_keyed aliases, tracks, locks;
    bool has_events; /* the rosters are over */
    char tid[24];
    /* The span that has begun: the record that ends it, or the whole zone. */
    enum { NO_SPAN, ENDS_WITH_RECORD, NEVER_ENDS, IS_ZONE } span;
    uint8_t end_kind, fate;
    uint64_t value, extra;
    int64_t start_ns;
};

uint64_t tl_import_own_number(const tl_import_event *event, const char *key) {
    const tl_import_argument *argument = tl_import_argument_of(event, key);
    uint64_t value = 0;
    if (!argument || argument->type == TL_ARGUMENT_INTEGER)
        return argument ? argument->bits : 0;
    tl_text text = argument->text;
    if (text.size != sizeof "#rrggbb" - 1 || *text.data != '#')
        return tl_import_unsigned(text, &value) ? value : 0;
    for (size_t i = 1; i < text.size; i++)
        value = value << 4 | (tl_hex_digit(text.data[i]) & 15);
    return value;
}

static uint64_t number_of(tl_text id) {
    uint64_t number;
    return tl_import_unsigned(id, &number) ? number : 0;
}

static tl_text text_of(char room[24], uint64_t number) {
    return (tl_text){room, (size_t)snprintf(room, 24, "%llu", (unsigned long long)number)};
}

/* Null if there is no room for another. */
static void *remember(tl_importer *self, tl_keyed *table, const tl_import_event *event,
                      uint64_t id) {
    uint32_t pid = (uint32_t)number_of(event->pid);
    if (table->count >= MOST_KNOWN)
        return tl_keyed_find(table, pid, id);
    void *entry = tl_keyed_put(table, pid, id);
    self->failed |= !entry;
    return entry;
}

/* What follows `prefix`; or null data if it does not start so. */
static tl_text after(tl_text text, tl_text prefix) {
    return text.size >= prefix.size && tl_text_equal((tl_text){text.data, prefix.size}, prefix)
               ? (tl_text){text.data + prefix.size, text.size - prefix.size}
               : (tl_text){NULL, 0};
}

/* "name (2)" without its number. */
static tl_text without_ordinal(tl_text text) {
    if (!text.size || text.data[text.size - 1] != ')')
        return text;
    size_t size = text.size - 1;
    while (size && text.data[size - 1] >= '0' && text.data[size - 1] <= '9')
        size--;
    bool has_one = size >= 2 && size < text.size - 1 && memcmp(text.data + size - 2, " (", 2) == 0;
    return (tl_text){text.data, has_one ? size - 2 : text.size};
}

/* ---- Rows ---- */

/* True if the row is only another's stand-in. */
static bool make_alias(tl_importer *self, const tl_import_event *event, tl_text kind) {
    tl_import_own *own = self->own;
    tl_text label = tl_import_text_of(event, "name");
    bool is_state = TL_IS(kind, "state"), is_gpu = TL_IS(kind, "gpu");
    if (!is_state && !is_gpu && !TL_IS(kind, "custom"))
        return false;
    label = own->has_events ? without_ordinal(label) : label;
    uint64_t tid = number_of(event->tid), target = tl_import_own_number(event, "thread_tid");
    if (!is_state) {
        known *track = remember(self, &own->tracks, event, tl_hash(label.data, label.size));
        if (!track || !track->value || !own->has_events) {
            if (track && !track->value)
                track->value = tid;
            return false;
        }
        target = track->value;
    }
    alias *made = remember(self, &own->aliases, event, tid);
    if (made)
        *made = (alias){made->key, target, is_state, TL_NO_TIME};
    return made != NULL;
}

static bool take_metadata(tl_importer *self, tl_import_event *event) {
    bool is_process = TL_IS(event->name, "process_name");
    if (!is_process && !TL_IS(event->name, "thread_name") &&
        !TL_IS(event->name, "thread_sort_index"))
        return false;
    self->result->counts[TL_IMPORTED_METADATA_EVENTS]++;
    tl_text kind = tl_import_text_of(event, "kind");
    if (TL_IS(event->name, "thread_sort_index") || make_alias(self, event, kind))
        return true;
    if (is_process)
        event->tid = tl_text_of(TL_ID_OF_PROCESS);
    tl_import_item item;
    tl_import_start_item(self, event, &item);
    item.key.time_ns = TL_NO_TIME;
    item.key.rank = TL_RANK_FIRST;
    item.kind = TL_IMPORT_NAME;
    item.code = TL_IS(kind, "fiber")   ? TL_TRACK_FIBER
                : TL_IS(kind, "drain") ? TL_TRACK_DRAIN
                : kind.size            ? TL_TRACK_CUSTOM
                                       : TL_TRACK_THREAD;
    item.value = 1 + (uint32_t)tl_import_own_number(event, "system_id");
    item.text = tl_import_text_of(event, "name");
    item.more = tl_import_text_of(event, "group");
    tl_text name = after(after(item.text, item.more), tl_text_of(": "));
    if (item.more.size && name.data)
        item.text = name;
    if (TL_IS(kind, "gpu"))
        item.text = without_ordinal(item.text);
    tl_import_submit(self, &item);
    return true;
}

/* ---- Slices ---- */

static void submit_record(tl_importer *self, tl_import_item *item, uint8_t kind, int64_t time_ns) {
    item->code = kind;
    item->key.time_ns = time_ns;
    item->key.order = ++self->order;
    tl_import_submit(self, item);
}

/* The export numbers a key that is taken, by an earlier argument or by one of its own. */
static tl_text key_of(const tl_import_event *event, size_t place) {
    tl_text key = event->arguments[place].key, plain = without_ordinal(key);
    bool is_taken = TL_IS(plain, "text") || TL_IS(plain, "color") || TL_IS(plain, "unfinished") ||
                    TL_IS(plain, "end_lost") || TL_IS(plain, "began_before") ||
                    TL_IS(plain, "whole_duration_ns");
    for (size_t i = 0; i < tl_min(place, 256) && plain.size < key.size && !is_taken; i++)
        is_taken = tl_text_equal(event->arguments[i].key, plain);
    return is_taken ? plain : key;
}

/* Fills `details`, and gives the item its fate and its stack. */
static void read_details(tl_importer *self, const tl_import_event *event, tl_import_item *item) {
    self->details.size = 0;
    for (size_t i = 0; i < event->argument_count; i++) {
        const tl_import_argument *argument = &event->arguments[i];
        tl_text key = argument->key;
        if (argument->type == TL_ARGUMENT_LIST)
            item->more = argument->text;
        else if (TL_IS(key, "text"))
            tl_import_detail_add(&self->details,
                                 &(tl_import_detail){TL_RECORD_ZONE_TEXT, .text = argument->text});
        else if (TL_IS(key, "color"))
            tl_import_detail_add(
                &self->details,
                &(tl_import_detail){TL_RECORD_ZONE_COLOR,
                                    .value = tl_import_own_number(event, "color") & 0xffffff});
        else if (TL_IS(key, "unfinished"))
            item->code = TL_ZONE_UNFINISHED;
        else if (TL_IS(key, "end_lost"))
            item->code = TL_ZONE_END_LOST;
        else if (TL_IS(key, "began_before"))
            item->code = TL_ZONE_BEGAN_BEFORE;
        else
            tl_import_add_argument(self, key_of(event, i), argument);
    }
}

/* Makes the item a lock's record. Before the earliest of them so far, the lock is named. */
static void use_lock(tl_importer *self, const tl_import_event *event, tl_text name,
                     tl_import_item *item) {
    tl_keyed *locks = &self->own->locks;
    item->value = tl_import_own_number(event, "address");
    if (locks->count >= MOST_KNOWN) {
        tl_keyed_free(locks);
        *locks = TL_KEYED(known);
    }
    known *lock = remember(self, locks, event, item->value);
    uint64_t hash = tl_hash(name.data, name.size);
    if (lock && (lock->value != hash || event->time_ns <= lock->time_ns) &&
        !tl_text_equal(name, tl_import_text_of(event, "address"))) {
        *lock = (known){lock->key, hash, event->time_ns};
        tl_import_item naming = *item;
        naming.site = tl_import_site(self, name, TL_NAMELESS);
        naming.key.rank = TL_RANK_RECORD;
        submit_record(self, &naming, TL_RECORD_LOCK_NAME, event->time_ns);
    }
    item->extra = tl_import_own_flag(event, "shared");
    item->file = tl_import_text_of(event, "file");
    item->line = (uint32_t)tl_import_own_number(event, "line");
}

/* States follow one another, so one ends by itself only where the next does not start. */
static void take_state(tl_importer *self, const tl_import_event *event, alias *row,
                       tl_import_item *item) {
    item->extra = tl_switch_extra(TL_STATE_ENDED, 0);
    if (row->state_end_ns != TL_NO_TIME && row->state_end_ns != event->time_ns)
        submit_record(self, item, TL_RECORD_SWITCH, row->state_end_ns);
    row->state_end_ns = event->time_ns + event->duration_ns;
    tl_thread_state state = TL_STATE_BLOCKED;
    while (state && !tl_text_equal(event->name, tl_text_of(tl_state_name(state))))
        state--;
    item->extra = tl_switch_extra(state, (uint32_t)tl_import_own_number(event, "cpu"));
    submit_record(self, item, TL_RECORD_SWITCH, event->time_ns);
}

static void take_fiber_run(tl_importer *self, const tl_import_event *event, tl_import_item *item) {
    item->value = tl_import_row(self, event->pid, tl_import_text_of(event, "fiber_tid")).number;
    if (!item->value) {
        tl_import_skip_events(self, "changes of fiber, among too many threads", TL_NAMELESS, 1);
        return;
    }
    submit_record(self, item, TL_RECORD_FIBER, event->time_ns);
    item->value = 0;
    if (!tl_import_own_flag(event, "unfinished"))
        submit_record(self, item, TL_RECORD_FIBER, event->time_ns + event->duration_ns);
}

static void take_slice(tl_importer *self, const tl_import_event *event, alias *row,
                       tl_import_item *item) {
    tl_text lock = after(event->name, tl_text_of("wait: "));
    if (row && row->is_state) {
        take_state(self, event, row, item);
    } else if (TL_IS(event->category, "fiber") && tl_import_argument_of(event, "fiber_tid")) {
        take_fiber_run(self, event, item);
    } else if (TL_IS(event->category, "lock") && lock.data &&
               tl_import_argument_of(event, "address")) {
        use_lock(self, event, lock, item);
        submit_record(self, item, TL_RECORD_LOCK_WAIT, event->time_ns);
        if (tl_import_own_flag(event, "gave_up"))
            submit_record(self, item, TL_RECORD_LOCK_FAILED, event->time_ns + event->duration_ns);
    } else {
        item->site = tl_import_site(self, event->name, event->category);
        read_details(self, event, item);
        self->result->counts[TL_IMPORTED_UNMATCHED_BEGINS] += item->code == TL_ZONE_UNFINISHED;
        tl_import_submit_zone(self, item, (uint64_t)event->duration_ns);
    }
}

/* ---- Spans ---- */

static tl_import_ref frame_set_of(tl_importer *self, tl_text name) {
    return tl_import_site(self, TL_IS(name, "frame") ? TL_NAMELESS : name, TL_NAMELESS);
}

static bool begin_span(tl_importer *self, const tl_import_event *event, tl_import_item *item) {
    tl_import_own *own = self->own;
    tl_text category = event->category, lock = after(event->name, tl_text_of("hold: "));
    uint8_t kind;
    if (TL_IS(category, "track") || TL_IS(category, "gpu")) {
        read_details(self, event, item);
        own->span = IS_ZONE;
        own->fate = item->code;
        own->start_ns = event->time_ns;
        return true;
    }
    if (TL_IS(category, "async")) {
        kind = TL_RECORD_ASYNC_BEGIN;
        item->value = tl_import_own_number(event, "id");
        item->site = tl_import_site(self, event->name, tl_import_text_of(event, "channel"));
    } else if (TL_IS(category, "frame")) {
        kind = TL_RECORD_FRAME_BEGIN;
        item->site = frame_set_of(self, event->name);
    } else if (TL_IS(category, "lock") && lock.data) {
        kind = TL_RECORD_LOCK_OBTAINED;
        use_lock(self, event, lock, item);
    } else {
        return false;
    }
    own->span = tl_import_own_flag(event, "unfinished") ? NEVER_ENDS : ENDS_WITH_RECORD;
    own->end_kind = (uint8_t)(kind + 1); /* as it is for all three */
    own->value = item->value;
    own->extra = item->extra;
    submit_record(self, item, kind, event->time_ns);
    return true;
}

static bool end_span(tl_importer *self, const tl_import_event *event, tl_import_item *item) {
    tl_import_own *own = self->own;
    if (own->span == IS_ZONE && event->time_ns >= own->start_ns) {
        item->site = tl_import_site(self, event->name, TL_NAMELESS);
        item->code = own->fate;
        item->key.time_ns = own->start_ns;
        tl_import_submit_zone(self, item, (uint64_t)(event->time_ns - own->start_ns));
    } else if (own->span == ENDS_WITH_RECORD) {
        if (own->end_kind == TL_RECORD_FRAME_END)
            item->site = frame_set_of(self, event->name);
        item->value = own->value;
        item->extra = own->extra;
        submit_record(self, item, own->end_kind, event->time_ns);
    } else if (own->span != NEVER_ENDS) {
        return false;
    }
    self->last_ns = event->time_ns > self->last_ns ? event->time_ns : self->last_ns;
    return true;
}

/* ---- Any event ---- */

void tl_import_own_start(tl_importer *self, const tl_import_event *first) {
    if (!TL_IS(first->phase, "M") || !TL_IS(first->name, "process_name") ||
        !tl_import_argument_of(first, "system_id"))
        return;
    self->is_own = true;
    self->first_ns = self->last_ns = 0;
    self->failed |= !(self->own = calloc(1, sizeof *self->own));
    if (self->own) {
        self->own->aliases = TL_KEYED(alias);
        self->own->tracks = self->own->locks = TL_KEYED(known);
    }
}

static bool take_timed(tl_importer *self, const tl_import_event *event, alias *row) {
    uint64_t *counts = self->result->counts;
    char phase = event->phase.data[0];
    tl_import_item item;
    tl_import_start_item(self, event, &item);
    bool is_taken = false;
    if (phase == 'X' && (is_taken = event->duration_ns >= 0)) {
        take_slice(self, event, row, &item);
    } else if (phase == 'b' || phase == 'e') {
        is_taken = (phase == 'b' ? begin_span : end_span)(self, event, &item);
        counts[TL_IMPORTED_ASYNC_EVENTS] += is_taken;
    } else if (phase == 'i') {
        is_taken = tl_import_own_instant(self, event, &item);
        counts[TL_IMPORTED_INSTANTS] += is_taken;
    } else if (phase == 'O') {
        is_taken = tl_import_own_image(self, event, &item);
    } else if (phase == 'C') { /* an instant says more of it */
        is_taken = TL_IS(event->category, "parameter");
        counts[TL_IMPORTED_COUNTER_EVENTS] += is_taken;
    } else if (phase == 's' || phase == 't' || phase == 'f') { /* and of these */
        is_taken = TL_IS(event->category, "flow");
        counts[TL_IMPORTED_FLOW_EVENTS] += is_taken;
    }
    if (phase != 'b' || !is_taken)
        self->own->span = NO_SPAN;
    return is_taken;
}

bool tl_import_own_take(tl_importer *self, tl_import_event *event) {
    tl_import_own *own = self->own;
    if (TL_IS(event->phase, "M"))
        return take_metadata(self, event);
    own->has_events = true;
    alias *row = own->aliases.count ? tl_keyed_find(&own->aliases, (uint32_t)number_of(event->pid),
                                                    number_of(event->tid))
                                    : NULL;
    if (row)
        event->tid = text_of(own->tid, row->tid);
    if (TL_IS(event->tid, "0"))
        event->tid = tl_text_of(TL_ID_OF_PROCESS);
    return take_timed(self, event, row);
}

void tl_import_own_finish(tl_importer *self) {
    tl_import_own *own = self->own;
    if (!own)
        return;
    for (alias *row = NULL; (row = tl_keyed_next(&own->aliases, row));) {
        char pid[24];
        tl_import_event last = {.pid = text_of(pid, row->key.scope),
                                .tid = text_of(own->tid, row->tid)};
        tl_import_item item;
        tl_import_start_item(self, &last, &item);
        item.extra = tl_switch_extra(TL_STATE_ENDED, 0);
        if (row->state_end_ns != TL_NO_TIME)
            submit_record(self, &item, TL_RECORD_SWITCH, row->state_end_ns);
    }
    tl_keyed_free(&own->aliases);
    tl_keyed_free(&own->tracks);
    tl_keyed_free(&own->locks);
    free(own);
    self->own = NULL;
}
