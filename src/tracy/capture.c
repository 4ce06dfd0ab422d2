/* The stream: its frames and items, its times, and when what waits may be written. */
#include "tracy/capture_internal.h"

#include <lz4.h>
#include <stdlib.h>

#define FLUSH_NS (100 * TL_MILLISECOND)
#define SILENCE_NS (50 * TL_MILLISECOND)
/* A thread may be preempted between reading the timer and queuing its event. */
#define SETTLING_NS (100 * TL_MILLISECOND)
#define STAND_IN_SETTLING_NS TL_SECOND
#define SEEKING_NS (10 * TL_SECOND) /* for the thread of frames, if the client is never idle */
#define LONGEST_NS 4e17             /* over twelve years */

enum { ROUND_ITEMS = 8192, STAND_IN_ROUND_ITEMS = 1 << 19, HISTORY_SIZE = 64 << 10 };

/* ---- What the parts share ---- */

uint64_t tl_capture_any_time(const tl_capture *self, uint64_t tick) {
    const tl_tracy_welcome *welcome = &self->options.welcome;
    double ns = (double)(int64_t)(tick - (uint64_t)welcome->start_tick) * welcome->ns_a_tick;
    ns = ns > LONGEST_NS ? LONGEST_NS : ns < -LONGEST_NS ? -LONGEST_NS : ns;
    return TL_CAPTURE_START_NS + (uint64_t)(int64_t)ns;
}

uint64_t tl_capture_time(tl_capture *self, uint64_t tick) {
    const tl_tracy_welcome *welcome = &self->options.welcome;
    uint64_t ticks = tick - (uint64_t)welcome->start_tick;
    int64_t time_ns =
        TL_LIKELY(ticks <= self->tick_limit)
            ? (int64_t)TL_CAPTURE_START_NS + (int64_t)((double)(int64_t)ticks * welcome->ns_a_tick)
            : (int64_t)tl_capture_any_time(self, tick);
    uint64_t kept_ns = time_ns < (int64_t)self->origin_ns ? self->origin_ns : (uint64_t)time_ns;
    self->last_ns = tl_max(self->last_ns, kept_ns);
    return kept_ns;
}

bool tl_capture_take_held(tl_capture *self, tl_capture_held *held, tl_text *text) {
    bool was_set = held->is_set;
    *text = was_set ? tl_buffer_text(&held->bytes) : tl_text_of("");
    held->is_set = false;
    self->status.notes[TL_CAPTURE_MALFORMED] += !was_set;
    return was_set;
}

tl_text tl_capture_site_named(tl_capture *self, tl_text name) {
    self->site.size = 0;
    tl_site_encode(&self->site, &(tl_site){.name = tl_capture_cut(name)});
    return tl_buffer_text(&self->site);
}

/* ---- Items ---- */

static uint64_t take_size(const tl_capture *self, tl_tracy_item type, tl_input *input) {
    switch (type) {
    case TL_TRACY_ITEM_SHORT_TEXT:
    case TL_TRACY_ITEM_SHORT_SECOND_TEXT:
        return tl_field(input, 1);
    case TL_TRACY_ITEM_TEXT:
    case TL_TRACY_ITEM_SECOND_TEXT: /* in 82 these count from where the short ones end */
        return (uint16_t)(tl_field(input, 2) + (self->protocol.version == TL_TRACY_0_14 ? 256 : 0));
    case TL_TRACY_ITEM_IMAGE_DATA:
    case TL_TRACY_ITEM_CODE:
    case TL_TRACY_ITEM_SOURCE:
        return tl_field(input, 4);
    default:
        return type >= TL_TRACY_ITEM_STRING ? tl_field(input, 2) : 0;
    }
}

static inline bool next_item(tl_capture *self, tl_input *input, tl_capture_item *item) {
    uint8_t number = *input->at++;
    item->type = self->protocol.item[number];
    if (item->type == TL_TRACY_NO_ITEM)
        return tl_error_set(&self->status.fault, "an item is of type %u, which protocol %u lacks",
                            number, self->protocol.version);
    item->fields = tl_input_of(tl_input_take(input, self->protocol.size[item->type]));
    item->data = tl_input_take(input, take_size(self, item->type, input));
    return !input->failed ||
           tl_error_set(&self->status.fault, "an item of type %u goes past its frame", number);
}

static tl_capture_held *holder_of(tl_capture *self, tl_tracy_item type) {
    switch (type) {
    case TL_TRACY_ITEM_TEXT:
    case TL_TRACY_ITEM_SHORT_TEXT:
        return &self->text;
    case TL_TRACY_ITEM_SECOND_TEXT:
    case TL_TRACY_ITEM_SHORT_SECOND_TEXT:
        return &self->second_text;
    case TL_TRACY_ITEM_MADE_LOCATION:
        return &self->location;
    case TL_TRACY_ITEM_IMAGE_DATA:
        return &self->image;
    default:
        return NULL;
    }
}

/* A type's taker is searched for only once. */
static bool take_event(tl_capture *self, tl_capture_item *item) {
    static bool (*const takers[])(tl_capture *, tl_capture_item *) = {
        tl_capture_take_thread_item, tl_capture_take_memory_item,  tl_capture_take_lock_item,
        tl_capture_take_stack,       tl_capture_take_process_item, tl_capture_take_gpu_item};
    uint8_t *taker = &self->takers[item->type];
    while (*taker < TL_COUNT(takers) && !takers[*taker](self, item))
        ++*taker;
    self->thread_items += *taker == 0;
    return *taker < TL_COUNT(takers);
}

static void take_item(tl_capture *self, tl_capture_item *item) {
    tl_capture_held *held = holder_of(self, item->type);
    if (held) {
        held->bytes.size = 0;
        tl_buffer_add(&held->bytes, item->data.data, item->data.size);
        held->is_set = tl_capture_require(self, held->bytes.failed ? NULL : held);
    } else if (item->type == TL_TRACY_ITEM_EXIT) {
        self->status.is_exiting = true;
    } else if (self->is_stopped || !take_event(self, item)) {
        self->status.answers +=
            tl_capture_take_answer(self, item) || tl_capture_take_symbol(self, item);
    }
}

/* ---- Frames ---- */

static bool is_for_a_zone(const tl_capture *self, uint8_t number) {
    tl_tracy_item type = self->protocol.item[number];
    return (type >= TL_TRACY_ITEM_BEGIN && type <= TL_TRACY_ITEM_END_16) ||
           type == TL_TRACY_ITEM_ZONE_CHECK;
}

/* A zone's stack is nearly always followed at once by its begin. This takes all three items then.
 */
static bool take_stacked_zone(tl_capture *self, const tl_capture_item *stack, tl_input *input) {
    const tl_tracy_protocol *protocol = &self->protocol;
    if (self->is_stopped || input->end - input->at < 2 ||
        protocol->item[input->at[0]] != TL_TRACY_ITEM_THREAD_STACK)
        return false;
    tl_input rest = {input->at + 2, input->end, false};
    tl_capture_item begin = {.type = protocol->item[input->at[1]]};
    if (begin.type < TL_TRACY_ITEM_BEGIN_STACK || begin.type > TL_TRACY_ITEM_BEGIN_STACK_16)
        return false;
    begin.fields = tl_input_of(tl_input_take(&rest, protocol->size[begin.type]));
    if (rest.failed || !tl_capture_take_stacked_begin(self, stack->data, &begin))
        return false;
    *input = rest;
    return true;
}

static void note_idle(tl_capture *self) {
    self->idle_frame = self->frame;
    if (!self->is_stand_in)
        self->ready = self->frame;
    self->idle_ns = self->last_ns;
}

static bool is_overfull(const tl_capture *self) {
    return self->memory_bytes > 2 * self->options.memory_limit ||
           self->disk_bytes > self->options.disk_limit;
}

static void write_regardless(tl_capture *self, bool of_names) {
    if (of_names) {
        self->names.given_up = (uint32_t)TL_LENGTH(tl_capture_name, &self->names.all);
        self->seeks_frame_thread = false;
    }
    self->ready = self->settled = self->frame;
    tl_capture_write(self);
}

static bool is_sound(const tl_capture *self) {
    return !self->status.fault.message[0] && !self->status.writer.sink.error;
}

bool tl_capture_take_frame(tl_capture *capture, tl_text frame) {
    tl_input input = tl_input_of(frame), first = input;
    tl_capture_item item;
    if (!is_sound(capture) || !frame.size || !next_item(capture, &first, &item))
        return is_sound(capture);
    if (capture->frame_size + (size_t)(first.at - input.at) <= TL_TRACY_FRAME_LIMIT)
        note_idle(capture);
    capture->frame++;
    capture->frame_size = frame.size;
    capture->status.is_caught_up = frame.size < TL_TRACY_FRAME_LIMIT / 2;

    while (!capture->status.writer.sink.error) {
        if (input.at < input.end && is_for_a_zone(capture, *input.at))
            input.at = tl_capture_take_zones(capture, input.at, input.end);
        if (!tl_input_more(&input) || !next_item(capture, &input, &item))
            break;
        if (item.type != TL_TRACY_ITEM_STACK || !take_stacked_zone(capture, &item, &input))
            take_item(capture, &item);
    }
    tl_capture_close_chunks(capture);

    if (capture->thread_items >
        capture->marked_items + (capture->is_stand_in ? STAND_IN_ROUND_ITEMS : ROUND_ITEMS)) {
        capture->ready = tl_max(capture->ready, capture->marked_frame);
        capture->marked_frame = capture->frame;
        capture->marked_items = capture->thread_items;
    }
    tl_capture_write(capture);
    if (is_overfull(capture))
        write_regardless(capture, false);
    if (is_overfull(capture))
        write_regardless(capture, true);
    tl_capture_prune_lanes(capture);
    return is_sound(capture);
}

static bool unpack(tl_capture *self, tl_text packed) {
    tl_buffer *out = &self->unpacked;
    size_t history = tl_min(out->size, HISTORY_SIZE);
    if (out->capacity - out->size < TL_TRACY_FRAME_LIMIT) {
        memmove(out->data, out->data + out->size - history, history);
        out->size = history;
    }
    char *frame = (char *)out->data + out->size;
    int size = LZ4_decompress_safe_usingDict(packed.data, frame, (int)packed.size,
                                             TL_TRACY_FRAME_LIMIT, frame - history, (int)history);
    if (size < 0)
        return tl_error_set(&self->status.fault, "a frame is not valid LZ4");
    out->size += (size_t)size;
    return tl_capture_take_frame(self, (tl_text){frame, (size_t)size});
}

bool tl_capture_feed(tl_capture *capture, tl_text bytes) {
    tl_buffer *packed = &capture->packed;
    if (!is_sound(capture) || !bytes.size)
        return is_sound(capture);
    tl_buffer_add(packed, bytes.data, bytes.size);
    if (!tl_capture_require(capture, packed->failed ? NULL : packed))
        return false;
    tl_input input = tl_input_of(tl_buffer_text(packed));
    const uint8_t *rest = input.at;
    for (;; rest = input.at) {
        uint64_t size = tl_field(&input, 4);
        if (size > TL_TRACY_PACKED_LIMIT)
            return tl_error_set(&capture->status.fault, "a frame is said to have %llu bytes",
                                (unsigned long long)size);
        tl_text frame = tl_input_take(&input, size);
        if (input.failed)
            break;
        if (!unpack(capture, frame))
            return false;
    }
    packed->size = (size_t)(input.end - rest);
    memmove(packed->data, rest, packed->size);
    return true;
}

/* A client that was called late sends all of its frames before most threads' events or names. */
static void seek_frame_thread(tl_capture *self, uint64_t now_ns) {
    const tl_capture_chunk *first = self->own.queues[TL_WAY_FRAMES].first;
    const tl_capture_names *names = &self->names;
    bool knows_all = !names->out && names->unasked == TL_LENGTH(tl_capture_name, &names->all);
    if (!first || !self->sought_since_ns)
        self->sought_since_ns = now_ns;
    if (first && ((knows_all && self->settled >= first->frame) ||
                  now_ns - self->sought_since_ns >= SEEKING_NS))
        self->seeks_frame_thread = false;
}

void tl_capture_attend(tl_capture *capture, uint64_t now_ns) {
    tl_writer *writer = &capture->status.writer;
    if (capture->heard_frame != capture->frame) {
        capture->heard_frame = capture->frame;
        capture->heard_ns = now_ns;
    } else if (now_ns - capture->heard_ns >= SILENCE_NS && !capture->packed.size &&
               capture->status.is_caught_up) {
        note_idle(capture);
    } else if (now_ns - capture->heard_ns >= TL_SECOND) { /* as in a debugger */
        capture->ready = capture->frame;
    }
    bool has_settled = now_ns - capture->settling_at_ns >=
                       (capture->is_stand_in ? STAND_IN_SETTLING_NS : SETTLING_NS);
    if (has_settled) {
        capture->settled = tl_max(capture->settled, capture->settling_frame);
        capture->ready = tl_max(capture->ready, capture->settled);
    }
    seek_frame_thread(capture, now_ns);
    tl_capture_write(capture);
    if (has_settled && capture->named >= capture->settling_frame) {
        writer->settled_ns = capture->settling_ns;
        if (capture->settling_frame)
            tl_capture_write_topology(capture);
        capture->settling_frame = capture->idle_frame;
        capture->settling_ns = capture->idle_ns;
        capture->settling_at_ns = now_ns;
    }
    if (now_ns - capture->flushed_ns >= FLUSH_NS) {
        tl_writer_flush(writer);
        capture->flushed_ns = now_ns;
    }
}

/* ---- Queries ---- */

void tl_capture_queries(tl_capture *capture, tl_buffer *out) {
    tl_capture_ask_names(capture, out);
    tl_capture_ask_symbols(capture, out);
}

void tl_capture_set_parameter(tl_capture *capture, uint32_t index, tl_text name, bool is_boolean,
                              int32_t value, tl_buffer *out) {
    tl_writer *writer = &capture->status.writer;
    tl_tracy_query query = {TL_TRACY_ASK_TO_SET_PARAMETER, (uint64_t)index << 32 | (uint32_t)value,
                            0};
    tl_buffer_add(out, &query, sizeof query);
    capture->symbols.out++;
    if (tl_writer_select(writer, capture->own.track))
        tl_writer_record(writer, &(tl_record){TL_RECORD_PARAMETER,
                                              tl_writer_site(writer, &(tl_site){.name = name}),
                                              capture->last_ns, .value = (uint64_t)value,
                                              .extra = TL_PARAMETER_BY_RECORDER | is_boolean});
}

tl_capture_awaited tl_capture_awaits(const tl_capture *capture) {
    const tl_capture_names *names = &capture->names;
    const tl_capture_symbols *symbols = &capture->symbols;
    if (names->out || names->unasked < TL_LENGTH(tl_capture_name, &names->all) ||
        symbols->frames_out || symbols->calls_left)
        return TL_AWAITS_MORE;
    return symbols->out || symbols->sent < symbols->queries.size ? TL_AWAITS_SOURCE
                                                                 : TL_AWAITS_NOTHING;
}

bool tl_capture_has_open_zones(const tl_capture *capture) {
    for (const tl_track *track = capture->status.writer.tracks; track; track = track->next)
        if (track->depth)
            return true;
    return false;
}

/* ---- Start and end ---- */

const tl_capture_status *tl_capture_status_of(const tl_capture *capture) {
    return &capture->status;
}

static int write_foreign(void *context, const void *data, size_t size) {
    const tl_capture *self = context;
    tl_file_header header;
    if (!self->status.writer.sink.bytes && size == sizeof header) {
        tl_file_mark_foreign(memcpy(&header, data, size));
        data = &header;
    }
    return self->options.write(self->options.context, data, size);
}

static void for_each_buffer(tl_capture *self, void (*act)(tl_buffer *)) {
    tl_buffer *buffers[] = {&self->packed,
                            &self->unpacked,
                            &self->text.bytes,
                            &self->second_text.bytes,
                            &self->location.bytes,
                            &self->image.bytes,
                            &self->stack,
                            &self->serial_stack,
                            &self->early_images,
                            &self->topology,
                            &self->site,
                            &self->encoded,
                            &self->words,
                            &self->pixels,
                            &self->names.all,
                            &self->symbols.queries,
                            &self->symbols.calls,
                            &self->symbols.image,
                            &self->names.locations.names,
                            &self->names.stacks.names};
    for (size_t i = 0; i < sizeof buffers / sizeof(void *); i++)
        act(buffers[i]);
}

static void for_each_map(tl_capture *self, void (*act)(tl_map *)) {
    tl_map *maps[] = {&self->lanes,           &self->locks,
                      &self->categories,      &self->gpu_queries,
                      &self->names.places,    &self->symbols.addresses,
                      &self->symbols.scripts, &self->symbols.functions};
    for (size_t i = 0; i < sizeof maps / sizeof(void *); i++)
        act(maps[i]);
}

static void make_buffer(tl_buffer *buffer) {
    *buffer = tl_buffer_make(&tl_heap);
}

static void make_map(tl_map *map) {
    *map = tl_map_make(&tl_heap);
}

static void start_file(tl_capture *self) {
    const tl_capture_options *options = &self->options;
    const tl_tracy_welcome *welcome = &options->welcome;
    tl_writer *writer = &self->status.writer;
    bool is_on_demand = welcome->flags & TL_TRACY_ON_DEMAND;
    self->origin_ns = TL_CAPTURE_START_NS;
    if (is_on_demand)
        self->origin_ns = tl_capture_time(self, options->on_demand.now_tick);
    self->last_ns = self->serial_ns = self->mark_ns = self->origin_ns;
    self->marks = self->first_marks = is_on_demand ? options->on_demand.frames_so_far : 0;
    if (!tl_writer_start(writer, &tl_heap, write_foreign, self, self->origin_ns,
                         is_on_demand ? options->wall_ns : welcome->started_s * TL_SECOND))
        return;
    tl_capture_describe(self);
    self->own.track = tl_writer_add_process_track(writer, self->process);
    if (is_on_demand && tl_writer_select(writer, self->own.track))
        tl_writer_record(writer, &(tl_record){TL_RECORD_JOINED_LATE, .time_ns = self->origin_ns});
}

bool tl_capture_check(const tl_capture_options *options, tl_error *error) {
    double ns_a_tick = options->welcome.ns_a_tick;
    return (ns_a_tick >= 1e-3 && ns_a_tick <= 1e9) ||
           tl_error_set(error, "a tick of its timer is said to take %g ns", ns_a_tick);
}

tl_capture *tl_capture_start(const tl_capture_options *options) {
    double ns_a_tick = options->welcome.ns_a_tick;
    tl_capture *self = tl_capture_check(options, &(tl_error){0}) ? calloc(1, sizeof *self) : NULL;
    if (!self || !tl_tracy_protocol_of(options->version, &self->protocol)) {
        free(self);
        return NULL;
    }
    self->options = *options;
    self->options.memory_limit = options->memory_limit ? options->memory_limit : 24 << 20;
    self->options.disk_limit = options->disk_limit ? options->disk_limit : UINT64_C(4) << 30;
    self->tick_limit = (uint64_t)(LONGEST_NS / (ns_a_tick < 1 ? 1 : ns_a_tick));
    for_each_buffer(self, make_buffer);
    for_each_map(self, make_map);
    self->names.texts = self->symbols.sources = self->category_names = tl_intern_make(&tl_heap);
    self->names.locations.sent = self->names.stacks.sent = tl_intern_make(&tl_heap);
    self->spill = tl_spill_make();
    start_file(self);
    tl_capture_start_names(self);
    if (!tl_buffer_reserve(&self->unpacked, HISTORY_SIZE + TL_TRACY_FRAME_LIMIT))
        tl_sink_out_of_memory(&self->status.writer.sink);
    return self;
}

void tl_capture_stop(tl_capture *capture) {
    capture->is_stopped = true;
    capture->thread = NULL;
}

void tl_capture_finish(tl_capture *capture, bool was_cut) {
    tl_writer *writer = &capture->status.writer;
    if (writer->sink.error)
        return;
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&capture->lanes, entry));)
        tl_capture_confirm_wait(capture, entry->pointer);
    tl_capture_release_images(capture, true);
    tl_capture_close_chunks(capture);
    write_regardless(capture, true);
    tl_capture_write_topology(capture);
    uint64_t *notes = capture->status.notes;
    for (uint32_t i = 0; i < TL_LENGTH(tl_capture_name, &capture->names.all); i++)
        notes[TL_CAPTURE_NO_NAME] += !tl_capture_name_at(capture, i)->is_answered;
    notes[TL_CAPTURE_NO_SYMBOL] +=
        capture->symbols.out +
        (capture->symbols.queries.size - capture->symbols.sent) / sizeof(tl_tracy_query);

    if (capture->is_stopped && tl_writer_select(writer, capture->own.track)) {
        tl_writer_record(writer, &(tl_record){TL_RECORD_STOPPED, .time_ns = capture->last_ns});
        for (tl_track *track = writer->tracks; track; track = track->next)
            while (track->depth && tl_writer_select(writer, track))
                tl_writer_abandon(writer, capture->last_ns, TL_ABANDON_END_LOST);
    }
    if (was_cut)
        tl_writer_flush(writer);
    else
        tl_writer_seal(writer, capture->last_ns, true);
}

void tl_capture_free(tl_capture *capture) {
    tl_capture_free_lanes(capture);
    tl_capture_forget_locks(capture);
    for_each_buffer(capture, tl_buffer_free);
    for_each_map(capture, tl_map_free);
    tl_intern_free(&capture->names.texts);
    tl_intern_free(&capture->names.locations.sent);
    tl_intern_free(&capture->names.stacks.sent);
    tl_intern_free(&capture->symbols.sources);
    tl_intern_free(&capture->category_names);
    tl_spill_free(&capture->spill);
    tl_writer_free(&capture->status.writer);
    free(capture);
}
