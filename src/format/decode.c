/* The columns of an EVENTS block back into zones and records. encode.c is the inverse. */
#include "format/reader.h"

#define RUN_INLINE static inline __attribute__((always_inline))

typedef tl_stacked_zone open_zone;

/* A thread of the block being decoded. The stacks' memory is kept from block to block. */
typedef struct {
    uint32_t id;
    uint64_t now_ns;
    tl_buffer stack; /* open_zone; the first is a floor, so that every zone has a parent */
} block_thread;

typedef struct {
    tl_reader *reader;
    const tl_visitor *visitor;
    tl_input high, data;
    const uint8_t *codes, *codes_end, *begins, *leaves, *times;
    size_t thread_count;
    uint64_t last_address;
    tl_zone zones[128];
} decoder;

void tl_reader_free_decoder(tl_reader *reader) {
    for (size_t i = 0; i < TL_LENGTH(block_thread, &reader->threads); i++)
        tl_buffer_free(&TL_ITEMS(block_thread, &reader->threads)[i].stack);
    tl_buffer_free(&reader->threads);
}

static bool make_room(decoder *self, tl_buffer *stack) {
    if (stack->size > TL_DEPTH_LIMIT * sizeof(open_zone))
        return false;
    self->reader->out_of_memory |= !tl_buffer_reserve(stack, sizeof(open_zone));
    return !self->reader->out_of_memory;
}

static block_thread *enter(decoder *self) {
    tl_buffer *threads = &self->reader->threads;
    if (self->thread_count == TL_LENGTH(block_thread, threads)) {
        tl_buffer_add(threads, &(block_thread){.stack = tl_buffer_make(&tl_heap)},
                      sizeof(block_thread));
        self->reader->out_of_memory |= threads->failed;
        if (threads->failed)
            return NULL;
    }
    block_thread *thread = &TL_ITEMS(block_thread, threads)[self->thread_count++];
    thread->id = tl_input_index(&self->data, UINT32_MAX);
    thread->now_ns = tl_input_number(&self->data);
    thread->stack.size = 0;
    uint32_t depth = tl_input_index(&self->data, TL_DEPTH_LIMIT + 1);
    for (uint32_t level = 0; level <= depth; level++) {
        open_zone zone = {0};
        if (level) {
            zone.site = tl_reader_known_site(self->reader, tl_input_number(&self->data));
            zone.start_ns = thread->now_ns - tl_input_number(&self->data);
            zone.child_ns = tl_input_number(&self->data);
            zone.color = (uint32_t)tl_input_number(&self->data);
        }
        if (self->data.failed || zone.start_ns > thread->now_ns || !make_room(self, &thread->stack))
            return NULL;
        tl_buffer_add(&thread->stack, &zone, sizeof zone);
    }
    return thread;
}

static block_thread *resume(decoder *self) {
    uint32_t place = tl_input_index(&self->data, (uint32_t)self->thread_count);
    return self->data.failed ? NULL : &TL_ITEMS(block_thread, &self->reader->threads)[place];
}

RUN_INLINE bool take_record(decoder *self, uint32_t thread, open_zone *floor, const open_zone *top,
                            uint64_t time_ns) {
    tl_input input = self->data, *data = &input; /* a copy, so that it can stay in registers */
    tl_record record = {.time_ns = time_ns, .zone_site = top->site};
    record.kind = tl_input_index(data, UINT16_MAX);
    tl_text flags = tl_input_take(data, 1);
    unsigned present = flags.size ? (uint8_t)flags.data[0] : 0;
    record.site = tl_reader_known_site(self->reader, tl_input_number(data));
    uint64_t value = present & TL_FIELD_VALUE ? tl_input_number(data) : 0;
    record.value = tl_record_is_addressed(record.kind) ? self->last_address += tl_unzigzag(value)
                                                       : tl_record_stored_value(record.kind, value);
    record.extra = present & TL_FIELD_EXTRA ? tl_input_number(data) : 0;
    record.duration_ns = present & TL_FIELD_DURATION ? tl_input_number(data) : 0;
    if (present & TL_FIELD_STACK)
        record.stack = tl_reader_known_site(self->reader, tl_input_number(data));
    for (unsigned later = present % TL_FIELD_TEXT / (2 * TL_FIELD_STACK); later; later &= later - 1)
        (void)tl_input_number(data);
    record.text = present & TL_FIELD_TEXT ? tl_input_text(data) : tl_text_of("");
    self->data = input;
    if (record.kind == TL_RECORD_ZONE_NAME && record.extra < (uint64_t)(top - floor))
        floor[record.extra + 1].site = record.site;
    if (record.kind == TL_RECORD_ZONE_COLOR && record.extra < (uint64_t)(top - floor))
        floor[record.extra + 1].color = (uint32_t)record.value;
    if (!input.failed && self->visitor->record)
        self->visitor->record(self->visitor->context, thread, &record);
    return !input.failed;
}

/* One thread's run of events, in locals for speed. Zones are handed over a batch at a time. */
typedef struct {
    const uint8_t *code, *begins, *leaves, *times;
    open_zone *floor, *top, *ceiling;
    tl_zone *next_zone;
    uint64_t now_ns;
    uint32_t thread, last_site;
    tl_gauge *gauge;
    tl_measure *measures;
    uint64_t from_ns, range_ns;
} run;

/* The columns' lengths were checked against the codes beforehand. Time may wrap in a crafted file,
 * which gives wrong figures and nothing worse. */
RUN_INLINE uint64_t take_step(decoder *self, run *now, const uint8_t **column) {
    uint64_t step_ns = *(*column)++;
    if (TL_UNLIKELY(step_ns >= TL_STEP_DIRECT))
        step_ns += tl_input_number(&self->high) << TL_STEP_LOW_BITS;
    now->now_ns += step_ns;
    return step_ns;
}

RUN_INLINE void hand_over(decoder *self, run *now) {
    if (now->next_zone != self->zones && self->visitor->zones)
        self->visitor->zones(self->visitor->context, self->zones,
                             (size_t)(now->next_zone - self->zones));
    now->next_zone = self->zones;
}

RUN_INLINE bool is_abutted(const decoder *self, const run *now) {
    return !now->gauge && now->code + 1 < self->codes_end && now->code[1] >= TL_CODE_BEGIN_WIDE &&
           *now->begins == 0;
}

RUN_INLINE void give(run *now, tl_zone zone) {
    if (!now->gauge)
        *now->next_zone++ = zone;
    else if (zone.fate == TL_ZONE_FINISHED &&
             TL_LIKELY(zone.start_ns - now->from_ns < now->range_ns))
        tl_measure_add(&now->measures[zone.site], &now->gauge->pool, zone.duration_ns,
                       zone.child_ns, zone.nested);
}

RUN_INLINE void take_up_stack(run *now, const tl_buffer *stack) {
    now->floor = TL_ITEMS(open_zone, stack);
    now->top = now->floor + TL_LENGTH(open_zone, stack) - 1;
    now->ceiling = now->floor + tl_min(stack->capacity / sizeof(open_zone) - 1, TL_DEPTH_LIMIT);
}

RUN_INLINE void put_down_stack(const run *now, tl_buffer *stack) {
    stack->size = (size_t)(now->top + 1 - now->floor) * sizeof(open_zone);
}

RUN_INLINE uint32_t take_site(decoder *self, const run *now, uint8_t code) {
    return (uint32_t)tl_min(now->last_site, TL_LIKELY(code >= TL_CODE_BEGIN)
                                                ? (code - (uint64_t)TL_CODE_BEGIN) / 2
                                                : tl_input_number(&self->data));
}

RUN_INLINE tl_zone_fate take_fate(decoder *self) {
    uint64_t why = tl_input_number(&self->data);
    return why <= TL_ABANDON_BEGAN_BEFORE ? (tl_zone_fate)(why + 1) : TL_ZONE_END_LOST;
}

RUN_INLINE bool push(decoder *self, run *now, tl_buffer *stack, uint32_t site) {
    if (TL_UNLIKELY(now->top == now->ceiling)) {
        put_down_stack(now, stack);
        if (!make_room(self, stack))
            return false;
        take_up_stack(now, stack);
    }
    *++now->top = (open_zone){now->now_ns, 0, site, 0};
    return true;
}

/* The zone stays just above the top. */
RUN_INLINE bool pop(run *now, tl_zone_fate fate) {
    const open_zone *zone = now->top;
    uint64_t duration_ns = now->now_ns - zone->start_ns;
    if (TL_UNLIKELY(zone == now->floor || zone->child_ns > duration_ns))
        return false;
    (--now->top)->child_ns += fate == TL_ZONE_FINISHED ? duration_ns : zone->child_ns;
    return true;
}

RUN_INLINE bool take_begin(decoder *self, run *now, tl_buffer *stack, uint8_t code) {
    uint32_t site = take_site(self, now, code);
    (void)take_step(self, now, &now->begins);
    uint64_t start_ns = now->now_ns;
    if (code % 2) {
        uint64_t duration_ns = take_step(self, now, &now->leaves);
        now->top->child_ns += duration_ns;
        give(now, (tl_zone){start_ns, duration_ns, 0, site, now->thread,
                            (uint32_t)(now->top - now->floor), false, is_abutted(self, now),
                            TL_ZONE_FINISHED, start_ns == now->top->start_ns, 0});
        return true;
    }
    return push(self, now, stack, site);
}

RUN_INLINE bool take_end(decoder *self, run *now, tl_zone_fate fate, bool nested) {
    (void)take_step(self, now, &now->times);
    const open_zone *zone = now->top;
    uint64_t duration_ns = now->now_ns - zone->start_ns;
    if (!pop(now, fate))
        return false;
    give(now, (tl_zone){zone->start_ns, duration_ns, zone->child_ns, zone->site, now->thread,
                        (uint32_t)(now->top - now->floor), nested, is_abutted(self, now),
                        (uint8_t)fate, zone->start_ns == now->top->start_ns, zone->color});
    return true;
}

RUN_INLINE run start_run(decoder *self, const block_thread *thread) {
    run now = {self->codes,
               self->begins,
               self->leaves,
               self->times,
               .next_zone = self->zones,
               .now_ns = thread->now_ns,
               .thread = thread->id,
               .last_site = self->reader->site_count - 1};
    take_up_stack(&now, &thread->stack);
    return now;
}

RUN_INLINE void end_run(decoder *self, const run *now, block_thread *thread) {
    put_down_stack(now, &thread->stack);
    thread->now_ns = now->now_ns;
    self->codes = now->code;
    self->begins = now->begins;
    self->leaves = now->leaves;
    self->times = now->times;
}

/* Decodes up to the next change of thread. It is compiled twice: with a gauge, and with null. */
RUN_INLINE bool take_run(decoder *self, block_thread *thread, tl_gauge *gauge) {
    run now = start_run(self, thread);
    now.gauge = gauge;
    if (gauge) {
        now.measures = gauge->by_site;
        now.from_ns = gauge->from_ns;
        now.range_ns = gauge->to_ns - gauge->from_ns;
    }
    const uint8_t *end = self->codes_end;
    bool ok = true;
    for (; now.code < end && ok; now.code++) {
        if (!gauge && TL_UNLIKELY(now.next_zone == self->zones + TL_COUNT(self->zones)))
            hand_over(self, &now);
        uint8_t code = *now.code;
        if (code >= TL_CODE_BEGIN_WIDE) {
            ok = take_begin(self, &now, &thread->stack, code);
        } else if (TL_LIKELY(code <= TL_CODE_END_NESTED)) {
            ok = take_end(self, &now, TL_ZONE_FINISHED, code == TL_CODE_END_NESTED);
        } else if (code == TL_CODE_RECORD) {
            hand_over(self, &now);
            (void)take_step(self, &now, &now.times);
            ok = take_record(self, now.thread, now.floor, now.top, now.now_ns);
        } else if (code == TL_CODE_ABANDON) {
            ok = take_end(self, &now, take_fate(self), false);
        } else {
            break;
        }
    }
    hand_over(self, &now);
    end_run(self, &now, thread);
    return ok;
}

/* For a code that begins or ends a zone. It leaves the stack alone. */
RUN_INLINE tl_step take_zone_step(decoder *self, run *now, uint8_t code) {
    if (code < TL_CODE_BEGIN_WIDE) {
        tl_zone_fate fate = code == TL_CODE_ABANDON ? take_fate(self) : TL_ZONE_FINISHED;
        (void)take_step(self, now, &now->times);
        return (tl_step){now->top->start_ns, now->now_ns, now->top->site, TL_STEP_END,
                         (uint8_t)fate};
    }
    tl_step step = {.site = take_site(self, now, code),
                    .kind = code % 2 ? TL_STEP_LEAF : TL_STEP_BEGIN};
    (void)take_step(self, now, &now->begins);
    step.start_ns = now->now_ns;
    if (code % 2)
        (void)take_step(self, now, &now->leaves);
    step.end_ns = now->now_ns;
    return step;
}

RUN_INLINE void give_turn(const tl_stepper *stepper, const run *now, uint64_t time_ns) {
    stepper->turn(stepper->context, &(tl_turn){now->thread, (uint32_t)(now->top - now->floor),
                                               now->floor + 1, time_ns});
}

/* The same as take_run, for a stepper. */
static bool take_steps(decoder *self, block_thread *thread, const tl_stepper *stepper) {
    run now = start_run(self, thread);
    tl_step steps[256];
    size_t count = 0;
    bool ok = true, has_turn = false;
    for (; now.code < self->codes_end && ok; now.code++) {
        uint8_t code = *now.code;
        if (code == TL_CODE_ENTER || code == TL_CODE_RESUME)
            break;
        if (count == TL_COUNT(steps) || (count && code == TL_CODE_RECORD)) {
            stepper->steps(stepper->context, steps, count);
            count = 0;
        }
        if (code == TL_CODE_RECORD) {
            (void)take_step(self, &now, &now.times);
            if (!has_turn && (has_turn = now.now_ns >= stepper->from_ns))
                give_turn(stepper, &now, now.now_ns);
            ok = take_record(self, now.thread, now.floor, now.top, now.now_ns);
            continue;
        }
        tl_step step = take_zone_step(self, &now, code);
        if (TL_UNLIKELY(!has_turn) &&
            (has_turn = step.start_ns >= stepper->from_ns || step.end_ns > stepper->from_ns))
            give_turn(stepper, &now, step.kind == TL_STEP_END ? step.end_ns : step.start_ns);
        if (step.kind == TL_STEP_LEAF)
            now.top->child_ns += step.end_ns - step.start_ns;
        else
            ok = step.kind == TL_STEP_END ? pop(&now, (tl_zone_fate)step.fate)
                                          : push(self, &now, &thread->stack, step.site);
        steps[count] = step;
        count += has_turn && ok;
    }
    if (count)
        stepper->steps(stepper->context, steps, count);
    end_run(self, &now, thread);
    return ok;
}

/* Whether the columns of one byte an event are as long as the codes need. */
static bool columns_agree(const tl_text *columns) {
    enum { STRIDE = 128 }; /* a fixed count of one-byte sums, which compilers turn into vectors */
    size_t begins = 0, leaves = 0, changes = 0, count = columns[TL_COLUMN_CODES].size;
    for (size_t at = 0; at < count; at += STRIDE) {
        uint8_t codes[STRIDE] = {TL_CODE_END}, some_begins = 0, some_leaves = 0, some_changes = 0;
        memcpy(codes, columns[TL_COLUMN_CODES].data + at, tl_min(STRIDE, count - at));
        for (size_t i = 0; i < STRIDE; i++) {
            uint8_t begin = codes[i] >= TL_CODE_BEGIN_WIDE;
            some_begins += begin;
            some_leaves += begin & codes[i];
            some_changes += (uint8_t)((codes[i] == TL_CODE_ENTER) | (codes[i] == TL_CODE_RESUME));
        }
        begins += some_begins;
        leaves += some_leaves;
        changes += some_changes;
    }
    return begins == columns[TL_COLUMN_BEGINS].size && leaves == columns[TL_COLUMN_LEAVES].size &&
           count - begins - changes == columns[TL_COLUMN_TIMES].size;
}

static void visit_open(const decoder *self) {
    for (size_t place = 0; place < self->thread_count; place++) {
        const block_thread *thread = &TL_ITEMS(block_thread, &self->reader->threads)[place];
        for (size_t level = TL_LENGTH(open_zone, &thread->stack); level-- > 1;) {
            const open_zone *open = &TL_ITEMS(open_zone, &thread->stack)[level];
            tl_zone zone = {.start_ns = open->start_ns,
                            .duration_ns = thread->now_ns - open->start_ns,
                            .child_ns = open->child_ns,
                            .site = open->site,
                            .thread = thread->id,
                            .depth = (uint32_t)level - 1,
                            .fate = TL_ZONE_UNFINISHED,
                            .color = open->color};
            self->visitor->open(self->visitor->context, &zone);
        }
    }
}

RUN_INLINE bool decode(tl_reader *reader, const tl_visitor *visitor, const tl_stepper *stepper) {
    const tl_text *columns = reader->columns;
    if (!columns_agree(columns))
        return false;
    decoder self = {.reader = reader,
                    .visitor = visitor,
                    .high = tl_input_of(columns[TL_COLUMN_HIGH]),
                    .data = tl_input_of(columns[TL_COLUMN_DATA]),
                    .codes = tl_input_of(columns[TL_COLUMN_CODES]).at,
                    .codes_end = tl_input_of(columns[TL_COLUMN_CODES]).end,
                    .begins = tl_input_of(columns[TL_COLUMN_BEGINS]).at,
                    .leaves = tl_input_of(columns[TL_COLUMN_LEAVES]).at,
                    .times = tl_input_of(columns[TL_COLUMN_TIMES]).at};
    while (self.codes < self.codes_end) {
        uint8_t code = *self.codes++;
        block_thread *thread = code == TL_CODE_ENTER    ? enter(&self)
                               : code == TL_CODE_RESUME ? resume(&self)
                                                        : NULL;
        tl_gauge *gauge =
            thread && visitor->gauge ? visitor->gauge(visitor->context, thread->id) : NULL;
        if (!thread || !(stepper ? take_steps(&self, thread, stepper)
                         : gauge ? take_run(&self, thread, gauge)
                                 : take_run(&self, thread, NULL)))
            return false;
    }
    if (visitor->open)
        visit_open(&self);
    return !self.high.failed && !self.data.failed;
}

bool tl_reader_decode(tl_reader *reader, const tl_visitor *visitor) {
    return decode(reader, visitor, NULL);
}

bool tl_reader_decode_steps(tl_reader *reader, const tl_stepper *stepper) {
    return decode(reader, &(tl_visitor){.record = stepper->record, .context = stepper->context},
                  stepper);
}
