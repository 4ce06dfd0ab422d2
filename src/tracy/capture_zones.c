/* The items of the thread that the client last announced: zones and what goes on them, messages,
 * changes of fiber, and a crash. */
#include "tracy/capture_internal.h"

enum { LONGEST_PAIR = 5 + 17 }; /* a zone's number and its begin */

static inline uint64_t load(const uint8_t *at, size_t size) {
    uint64_t value = 0;
    memcpy(&value, at, size);
    return value;
}

/* In protocol 82, each width counts on from where the one before it ends. */
static inline uint64_t step_of(uint64_t given, size_t size, bool has_widths) {
    if (size == 2 || !has_widths || (int64_t)given < 0)
        return given;
    return given + (1 << 16) + (size == 8 ? UINT64_C(1) << 32 : 0);
}

uint64_t tl_capture_take_step(tl_capture *self, uint64_t *tick, tl_input *fields, size_t size) {
    *tick += step_of(tl_field(fields, size), size, self->protocol.version == TL_TRACY_0_14);
    return tl_capture_time(self, *tick);
}

/* ---- The common case ---- */

static inline size_t recent_place(const tl_capture *self, uint64_t address) {
    return (address >> 3) % TL_COUNT(self->names.recent);
}

/* `form` counts from the item's widest type. */
static inline const uint8_t *add_step(const uint8_t *at, unsigned form, bool has_widths,
                                      uint64_t *tick) {
    if (has_widths && TL_LIKELY(form == 2)) {
        *tick += load(at + 1, 2);
        return at + 3;
    }
    size_t size = form ? 4 : 8;
    *tick += step_of(form ? load(at + 1, 4) : load(at + 1, 8), size, has_widths);
    return at + 1 + size;
}

static inline __attribute__((always_inline)) const uint8_t *
take_zones(tl_capture *self, tl_buffer *queue, bool has_widths, const uint8_t *at,
           const uint8_t *end) {
    const uint8_t *numbers = self->protocol.number;
    const unsigned check = numbers[TL_TRACY_ITEM_ZONE_CHECK], begin = numbers[TL_TRACY_ITEM_BEGIN],
                   finish = numbers[TL_TRACY_ITEM_END], forms = has_widths ? 3 : 1;
    const double ns_a_tick = self->options.welcome.ns_a_tick;
    const uint64_t start_tick = (uint64_t)self->options.welcome.start_tick;
    const uint64_t tick_limit = self->tick_limit, origin_ns = self->origin_ns;
    tl_step *out = (void *)(queue->data + queue->size), *begun = NULL;
    const tl_step *out_end = out + (queue->capacity - queue->size) / sizeof *out;
    uint64_t tick = self->thread_tick - start_tick, last_ns = self->last_ns;

    while (end - at >= LONGEST_PAIR && out < out_end) {
        const uint8_t *next = at;
        uint32_t tag = TL_UNCHECKED_TAG;
        if (*next == check) {
            tag = tl_capture_tag_of((uint32_t)load(next + 1, 4));
            next += 5;
        }
        bool begins = *next - begin < forms;
        unsigned form = *next - (begins ? begin : finish);
        if (TL_UNLIKELY(form >= forms))
            break;
        uint64_t now = tick;
        next = add_step(next, form, has_widths, &now);
        if (TL_UNLIKELY(now > tick_limit))
            break;
        uint64_t time_ns =
            TL_CAPTURE_START_NS + (uint64_t)(int64_t)((double)(int64_t)now * ns_a_tick);
        if (TL_UNLIKELY(time_ns < origin_ns))
            break;
        if (begins) {
            uint64_t address = load(next, 8);
            size_t place = recent_place(self, address);
            if (TL_UNLIKELY(self->names.recent[place].address != address))
                break;
            next += 8;
            *(begun = out++) = (tl_step){time_ns, self->names.recent[place].name << 2, tag};
        } else if (begun && begun->more == tag && time_ns - begun->time_ns <= UINT32_MAX) {
            begun->what |= TL_STEP_LEAF;
            begun->more = (uint32_t)(time_ns - begun->time_ns);
            begun = NULL;
        } else {
            *out++ = (tl_step){time_ns, TL_STEP_END, tag};
            begun = NULL;
        }
        last_ns = tl_max(last_ns, time_ns);
        tick = now;
        at = next;
    }
    size_t size = (size_t)((uint8_t *)out - queue->data);
    self->thread_items += (size - queue->size) / sizeof *out;
    queue->size = size;
    self->thread_tick = tick + start_tick;
    self->last_ns = last_ns;
    return at;
}

const uint8_t *tl_capture_take_zones(tl_capture *self, const uint8_t *at, const uint8_t *end) {
    if (!self->thread || self->thread->tag != TL_UNCHECKED_TAG)
        return at;
    /* An empty queue is yet to be listed as busy. */
    tl_buffer *queue = &tl_capture_running(self->thread)->queues[TL_WAY_ZONES].open;
    if (!queue->size)
        return at;
    return self->protocol.version == TL_TRACY_0_14 ? take_zones(self, queue, true, at, end)
                                                   : take_zones(self, queue, false, at, end);
}

/* ---- Any item ---- */

static tl_text take_terminated(tl_input *input) {
    const uint8_t *end = memchr(input->at, '\0', (size_t)(input->end - input->at));
    tl_text text = tl_input_take(input, (size_t)((end ? end : input->end) - input->at));
    input->at += end != NULL;
    return tl_capture_cut(text);
}

void tl_capture_take_made_site(tl_capture *self, tl_capture_event *event) {
    tl_text bytes;
    (void)tl_capture_take_held(self, &self->location, &bytes);
    if ((event->name = tl_capture_find_made(&self->names.locations, bytes)))
        return;
    tl_input input = tl_input_of(bytes);
    tl_site site = {.color = tl_field(&input, 4) & 0xffffff};
    site.line = (uint32_t)tl_field(&input, 4);
    site.function = take_terminated(&input);
    site.file = take_terminated(&input);
    site.name = tl_capture_cut(tl_input_take(&input, (size_t)(input.end - input.at)));
    if (!site.name.size)
        site.name = site.function;
    tl_capture_need_source(self, site.file);
    self->site.size = 0;
    tl_site_encode(&self->site, &site);
    if (!(event->name = tl_capture_keep_made(self, &self->names.locations, bytes,
                                             tl_buffer_text(&self->site))))
        event->site = tl_buffer_text(&self->site);
}

static uint32_t take_tag(tl_capture *self) {
    tl_capture_lane *thread = tl_capture_current(self);
    uint32_t tag = thread ? thread->tag : TL_UNCHECKED_TAG;
    if (thread)
        thread->tag = TL_UNCHECKED_TAG;
    return tag;
}

static void add(tl_capture *self, const tl_capture_event *event) {
    tl_capture_add(self, tl_capture_running(tl_capture_current(self)), TL_WAY_ZONES, event);
}

static void add_zone_step(tl_capture *self, tl_step step) {
    tl_capture_add_step(self, tl_capture_running(tl_capture_current(self)), TL_WAY_ZONES, step);
}

static uint64_t take_time(tl_capture *self, tl_input *fields) {
    return tl_capture_time(self, self->thread_tick += tl_field(fields, 8));
}

/* Returns its time. */
static uint64_t take_begin(tl_capture *self, tl_capture_item *item, bool has_stack) {
    uint64_t time_ns = tl_capture_take_step(self, &self->thread_tick, &item->fields,
                                            self->protocol.size[item->type] - 8U);
    uint64_t address = tl_field(&item->fields, 8);
    uint32_t name = tl_capture_need(self, TL_TRACY_ASK_LOCATION, address), tag = take_tag(self);
    if (name != TL_NAME_OVER_LIMIT) { /* each use of that is counted */
        self->names.recent[recent_place(self, address)].address = address;
        self->names.recent[recent_place(self, address)].name = name;
    }
    if (has_stack)
        add(self, &(tl_capture_event){TL_EVENT_BEGIN, name, time_ns, .extra = tag,
                                      .stack = tl_capture_use_thread_stack(self, TL_FROM_CALL)});
    else
        add_zone_step(self, (tl_step){time_ns, name << 2 | TL_STEP_BEGIN, tag});
    return time_ns;
}

bool tl_capture_take_stacked_begin(tl_capture *self, tl_text addresses, tl_capture_item *begin) {
    const tl_capture_lane *thread = tl_capture_current(self);
    uint32_t stack =
        thread && !thread->stack.size ? tl_capture_name_stack(self, addresses) : TL_NO_NAME;
    if (!stack)
        return false;
    uint64_t time_ns = take_begin(self, begin, false);
    add(self, &(tl_capture_event){TL_RECORD_ZONE_STACK, stack, .time_ns = time_ns});
    self->thread_items += 2;
    return true;
}

static void take_made_begin(tl_capture *self, tl_capture_item *item) {
    tl_capture_event event = {TL_EVENT_BEGIN, .time_ns = take_time(self, &item->fields),
                              .extra = take_tag(self)};
    tl_capture_take_made_site(self, &event);
    if (item->type == TL_TRACY_ITEM_BEGIN_MADE_STACK)
        event.stack = tl_capture_use_thread_stack(self, TL_FROM_CALL);
    if (event.site.size || event.stack.size)
        add(self, &event);
    else
        add_zone_step(
            self, (tl_step){event.time_ns, event.name << 2 | TL_STEP_BEGIN, (uint32_t)event.extra});
}

/* Its extra is the zone's tag, until it is written. */
static void take_detail(tl_capture *self, tl_capture_item *item) {
    tl_capture_event event = {.extra = take_tag(self)};
    if (item->type == TL_TRACY_ITEM_ZONE_COLOR) {
        event.kind = TL_RECORD_ZONE_COLOR;
        event.value = tl_field(&item->fields, 3);
    } else if (item->type == TL_TRACY_ITEM_ZONE_VALUE) {
        event.kind = TL_RECORD_ZONE_INT;
        event.value = tl_field(&item->fields, 8);
        event.site = tl_capture_site_named(self, tl_text_of("value"));
    } else {
        event.kind =
            item->type == TL_TRACY_ITEM_ZONE_TEXT ? TL_RECORD_ZONE_TEXT : TL_RECORD_ZONE_NAME;
        if (!tl_capture_take_held(self, &self->text, &event.text) || !event.text.size)
            return;
    }
    add(self, &event);
}

/* `form` counts from the first of four types: 1 has a colour, and 2 a stack. */
static void take_message(tl_capture *self, tl_input *fields, unsigned form, bool is_literal) {
    enum { INFO = 2, FATAL = 5 };
    bool has_severity = self->protocol.version == TL_TRACY_0_14;
    tl_capture_event event = {is_literal ? TL_EVENT_LITERAL : TL_RECORD_MESSAGE,
                              .time_ns = tl_capture_time(self, tl_field(fields, 8))};
    event.value = form & 1 ? tl_field(fields, 3) : 0;
    uint64_t severity = has_severity ? tl_field(fields, 1) >> 4 : INFO;
    event.extra = severity == INFO || severity > FATAL ? 0 : severity + 1;
    if (form & 2)
        event.stack = tl_capture_use_thread_stack(self, TL_FROM_CALL);
    if (is_literal)
        event.name =
            tl_capture_need(self, TL_TRACY_ASK_STRING, tl_field(fields, has_severity ? 7 : 8));
    if (is_literal || tl_capture_take_held(self, &self->text, &event.text))
        add(self, &event);
}

static void take_fiber(tl_capture *self, tl_input *fields, bool enters) {
    uint64_t time_ns = take_time(self, fields), address = enters ? tl_field(fields, 8) : 0;
    tl_capture_lane *thread = tl_capture_thread(self, (uint32_t)tl_field(fields, 4));
    tl_capture_lane *fiber =
        enters ? tl_capture_fiber(self, address, (uint32_t)tl_field(fields, 4)) : NULL;
    if (!thread || thread->fiber == fiber)
        return;
    if (thread->fiber)
        thread->fiber->runners--;
    if ((thread->fiber = fiber))
        fiber->runners++;
    tl_capture_add(self, thread, TL_WAY_ZONES,
                   &(tl_capture_event){TL_RECORD_FIBER, .time_ns = time_ns,
                                       .value = fiber ? fiber->track->id : 0});
}

static void take_crash(tl_capture *self, tl_input *fields) {
    tl_capture_event event = {TL_RECORD_CRASH,
                              .time_ns = tl_capture_time(self, tl_field(fields, 8))};
    event.name = tl_capture_need(self, TL_TRACY_ASK_STRING, tl_field(fields, 8));
    event.stack = tl_capture_use_thread_stack(self, TL_FROM_CRASH);
    add(self, &event);
    self->status.has_crashed = true;
}

bool tl_capture_take_thread_item(tl_capture *self, tl_capture_item *item) {
    tl_tracy_item type = item->type;
    tl_input *fields = &item->fields;
    if (type == TL_TRACY_ITEM_THREAD) {
        self->thread_id = (uint32_t)tl_field(fields, 4);
        self->thread = NULL;
        self->thread_tick = 0;
    } else if (type == TL_TRACY_ITEM_ZONE_CHECK) {
        if (tl_capture_current(self))
            self->thread->tag = tl_capture_tag_of((uint32_t)tl_field(fields, 4));
    } else if (type >= TL_TRACY_ITEM_BEGIN && type < TL_TRACY_ITEM_END) {
        (void)take_begin(self, item, type >= TL_TRACY_ITEM_BEGIN_STACK);
    } else if (type >= TL_TRACY_ITEM_END && type <= TL_TRACY_ITEM_END_16) {
        uint64_t time_ns =
            tl_capture_take_step(self, &self->thread_tick, fields, self->protocol.size[type]);
        add_zone_step(self, (tl_step){time_ns, TL_STEP_END, take_tag(self)});
    } else if (type == TL_TRACY_ITEM_BEGIN_MADE || type == TL_TRACY_ITEM_BEGIN_MADE_STACK) {
        take_made_begin(self, item);
    } else if (type <= TL_TRACY_ITEM_ZONE_NAME || type == TL_TRACY_ITEM_ZONE_COLOR ||
               type == TL_TRACY_ITEM_ZONE_VALUE) {
        take_detail(self, item);
    } else if (type <= TL_TRACY_ITEM_MESSAGE_COLORED_STACK) {
        take_message(self, fields, type - TL_TRACY_ITEM_MESSAGE, false);
    } else if (type >= TL_TRACY_ITEM_LITERAL && type <= TL_TRACY_ITEM_LITERAL_COLORED_STACK) {
        take_message(self, fields, type - TL_TRACY_ITEM_LITERAL, true);
    } else if (type == TL_TRACY_ITEM_FIBER_ENTER || type == TL_TRACY_ITEM_FIBER_LEAVE) {
        take_fiber(self, fields, type == TL_TRACY_ITEM_FIBER_ENTER);
    } else if (type == TL_TRACY_ITEM_CRASH) {
        take_crash(self, fields);
    } else {
        return false;
    }
    return true;
}
