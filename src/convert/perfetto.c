/* Perfetto's own format: TrackEvents.
 *
 * A slice is a begin and an end, and Perfetto takes those of one nanosecond in the order of the
 * file. Zones come after their children, so the begin of one that starts with its parent is *held*
 * until the parent's has been written. */
#include "convert/perfetto_output.h"

enum { STATE_CLEARED = 1, NEEDS_STATE = 2 }; /* a packet's flags */
enum {
    EVENT_CATEGORY = 3,
    EVENT_ARGUMENT = 4,
    EVENT_TYPE = 9,
    EVENT_NAME = 10,
    EVENT_TRACK = 11,
    EVENT_INTEGER = 30,
    EVENT_SOURCE = 34,
    EVENT_REAL = 44,
    EVENT_FLOW = 47,
    EVENT_FLOW_END = 48,
    EVENT_IMAGE = 50,
    EVENT_STACK = 56,
};
enum { TYPE_BEGIN = 1, TYPE_END = 2, TYPE_INSTANT = 3, TYPE_COUNTER = 4 };
enum {
    ARGUMENT_FLAG = 2,
    ARGUMENT_UNSIGNED = 3,
    ARGUMENT_INTEGER = 4,
    ARGUMENT_REAL = 5,
    ARGUMENT_TEXT = 6,
    ARGUMENT_POINTER = 7,
    ARGUMENT_NAME = 10,
    ARGUMENT_ITEM = 12,
};
enum { IMAGE_JPEG = 1 };

enum {
    SITES_CACHED = 1024,
    MOST_HELD = 1 << 20, /* bytes of siblings, which all have no length but the last */
};

typedef struct {
    uint64_t site_key, name, category, source; /* the last two may be 0 */
} interned_ids;

typedef struct {
    tl_key key; /* the depth, and the row's tid */
    tl_buffer packets;
} held_begins;

typedef struct {
    tl_perfetto perfetto;
    tl_keyed held;
    interned_ids sites[SITES_CACHED];
} exporter;

static void add_argument(void *context, tl_buffer *out, tl_text key, tl_datum value) {
    static const unsigned numbers[] = {[TL_DATUM_INTEGER] = ARGUMENT_INTEGER,
                                       [TL_DATUM_COUNT] = ARGUMENT_UNSIGNED,
                                       [TL_DATUM_UNSIGNED] = ARGUMENT_UNSIGNED,
                                       [TL_DATUM_FLAG] = ARGUMENT_FLAG,
                                       [TL_DATUM_BITS] = ARGUMENT_POINTER};
    (void)context;
    if (value.type == TL_DATUM_STACK) /* an event has a field for it */
        return;
    size_t argument = tl_proto_open(out, EVENT_ARGUMENT);
    tl_proto_string(out, ARGUMENT_NAME, key);
    if (value.type == TL_DATUM_REAL) {
        tl_proto_fixed(out, ARGUMENT_REAL, value.bits);
    } else if (value.type == TL_DATUM_TEXT) {
        tl_proto_string(out, ARGUMENT_TEXT, value.text);
    } else if (value.type != TL_DATUM_TEXTS) {
        tl_proto_number(out, numbers[value.type], value.bits);
    } else {
        for (tl_input input = tl_input_of(value.text); tl_input_more(&input);) {
            size_t item = tl_proto_open(out, ARGUMENT_ITEM);
            tl_proto_string(out, ARGUMENT_TEXT, tl_input_text(&input));
            tl_proto_close(out, item);
        }
    }
    tl_proto_close(out, argument);
}

static interned_ids intern(exporter *self, const tl_drawn *event) {
    tl_perfetto *perfetto = &self->perfetto;
    uint64_t key = event->shape == TL_SHAPE_SPAN ? 0 : event->site_key; /* it has no channel */
    interned_ids *cached = &self->sites[key % SITES_CACHED];
    if (key && cached->site_key == key)
        return *cached;
    /* By this name and category, Perfetto shows an image in its row of screenshots. */
    tl_text category =
        event->shape == TL_SHAPE_IMAGE ? tl_text_of("android_screenshot") : event->category;
    interned_ids ids = {key, .name = tl_perfetto_name(perfetto, event->name)};
    if (category.size)
        ids.category = tl_perfetto_category(perfetto, category);
    if (event->site && event->site->file.size)
        ids.source = tl_perfetto_source(perfetto, event->site);
    if (key)
        *cached = ids;
    return ids;
}

typedef struct {
    size_t packet, event;
} open_packet;

static open_packet open_event(tl_buffer *out, unsigned type, uint64_t track, uint64_t time_ns) {
    open_packet open = {.packet = tl_perfetto_open_packet(out)};
    tl_proto_number(out, TL_PACKET_TIMESTAMP, time_ns);
    if (type == TYPE_BEGIN || type == TYPE_INSTANT)
        tl_proto_number(out, TL_PACKET_FLAGS, NEEDS_STATE);
    open.event = tl_proto_open(out, TL_PACKET_EVENT);
    tl_proto_number(out, EVENT_TYPE, type);
    tl_proto_number(out, EVENT_TRACK, track);
    return open;
}

static void close_event(tl_buffer *out, open_packet open) {
    tl_proto_close(out, open.event);
    tl_proto_close(out, open.packet);
}

/* A begin or an instant. What it refers to is defined in the file at once, whatever `out` is. */
static void add_start(exporter *self, tl_buffer *out, unsigned type, uint64_t track,
                      const tl_drawn *event) {
    interned_ids ids = intern(self, event);
    uint64_t stack = event->stack.size ? tl_perfetto_stack(&self->perfetto, event->stack) : 0;
    open_packet open = open_event(out, type, track, event->start_ns);
    tl_proto_number(out, EVENT_NAME, ids.name);
    if (ids.category)
        tl_proto_number(out, EVENT_CATEGORY, ids.category);
    if (ids.source)
        tl_proto_number(out, EVENT_SOURCE, ids.source);
    if (stack)
        tl_proto_number(out, EVENT_STACK, stack);
    if (event->arrow)
        tl_proto_fixed(out, event->arrow == TL_ARROW_END ? EVENT_FLOW_END : EVENT_FLOW,
                       event->flow);
    if (event->shape == TL_SHAPE_IMAGE) {
        size_t image = tl_proto_open(out, EVENT_IMAGE);
        tl_proto_bytes(out, IMAGE_JPEG, event->value.text);
        tl_proto_close(out, image);
    }
    tl_buffer_add(out, event->arguments.data, event->arguments.size);
    close_event(out, open);
}

static void add_end(tl_buffer *out, uint64_t track, const tl_drawn *event) {
    close_event(out, open_event(out, TYPE_END, track, tl_max(event->start_ns, event->end_ns)));
}

static void release(exporter *self, held_begins *held, tl_buffer *out) {
    tl_buffer_add(out, held->packets.data, held->packets.size);
    self->perfetto.failed |= held->packets.failed;
    tl_buffer_free(&held->packets);
    held->packets = tl_buffer_make(&tl_heap);
}

static void add_zone(exporter *self, uint64_t track, const tl_drawn *event) {
    tl_buffer *file = &self->perfetto.out, *out = file;
    if (event->leads) {
        held_begins *own = tl_keyed_put(&self->held, event->depth, event->row.tid);
        self->perfetto.failed |= !own;
        if (!own)
            return;
        out = &own->packets;
        out->allocator = &tl_heap;
        if (out->size > MOST_HELD)
            release(self, own, file);
    }
    add_start(self, out, TYPE_BEGIN, track, event);
    held_begins *children =
        self->held.count ? tl_keyed_find(&self->held, event->depth + 1, event->row.tid) : NULL;
    if (children)
        release(self, children, out);
    add_end(event->end_ns > event->start_ns ? file : out, track, event);
    if (children)
        tl_keyed_remove(&self->held, children);
}

static void add_value(tl_buffer *out, uint64_t track, const tl_drawn *event) {
    tl_datum value = event->value;
    if (value.type != TL_DATUM_REAL && value.type != TL_DATUM_INTEGER && value.bits > INT64_MAX) {
        double real = (double)value.bits;
        memcpy(&value.bits, &real, sizeof real);
        value.type = TL_DATUM_REAL;
    }
    open_packet open = open_event(out, TYPE_COUNTER, track, event->start_ns);
    if (value.type == TL_DATUM_REAL)
        tl_proto_fixed(out, EVENT_REAL, value.bits);
    else
        tl_proto_number(out, EVENT_INTEGER, value.bits);
    close_event(out, open);
}

static void flush_if_full(tl_perfetto *perfetto) {
    if (perfetto->out.size > TL_EXPORT_FLUSH_SIZE)
        tl_export_flush(perfetto->job, &perfetto->out);
}

static void draw(void *context, const tl_drawn *event) {
    exporter *self = context;
    tl_buffer *out = &self->perfetto.out;
    uint64_t track = tl_perfetto_track(&self->perfetto, event);
    if (event->shape == TL_SHAPE_ZONE) {
        add_zone(self, track, event);
    } else if (event->shape == TL_SHAPE_SLICE || event->shape == TL_SHAPE_SPAN) {
        add_start(self, out, TYPE_BEGIN, track, event);
        add_end(out, track, event);
    } else if (event->shape == TL_SHAPE_COUNTER) {
        add_value(out, track, event);
    } else {
        add_start(self, out, TYPE_INSTANT, track, event);
    }
    flush_if_full(&self->perfetto);
}

static void name_process(void *context, const tl_member *process, uint64_t pid) {
    exporter *self = context;
    tl_perfetto_add_process(&self->perfetto, process, pid);
    flush_if_full(&self->perfetto);
}

static void name_row(void *context, const tl_row_label *label) {
    exporter *self = context;
    tl_perfetto_add_row(&self->perfetto, label);
    flush_if_full(&self->perfetto);
}

bool tl_export_perfetto(tl_export *job) {
    exporter self = {
        {job, tl_buffer_make(&tl_heap), tl_buffer_make(&tl_heap), .interned = tl_numbering_make(1)},
        .held = TL_KEYED(held_begins)};
    tl_perfetto *perfetto = &self.perfetto;
    tl_perfetto_start_tracks(perfetto);
    size_t first = tl_perfetto_open_packet(&perfetto->out);
    tl_proto_number(&perfetto->out, TL_PACKET_FLAGS, STATE_CLEARED);
    tl_proto_number(&perfetto->out, TL_PACKET_IS_FIRST, true);
    tl_proto_close(&perfetto->out, first);

    bool ok = tl_walk_trace(job, &(tl_walk_format){name_process, name_row, add_argument, draw,
                                                   &self, &perfetto->symbols});
    /* In a trace that is cut short, parents may never end. */
    for (held_begins *held = NULL; (held = tl_keyed_next(&self.held, held));)
        release(&self, held, &perfetto->out);
    tl_export_flush(job, &perfetto->out);

    ok = tl_numbering_free(&perfetto->interned) && ok && !perfetto->failed &&
         !perfetto->out.failed && !perfetto->key.failed;
    tl_keyed_free(&self.held);
    tl_perfetto_free_tracks(perfetto);
    tl_buffer_free(&perfetto->out);
    tl_buffer_free(&perfetto->key);
    return tl_export_had_memory(job, ok);
}
