/* The columns of an EVENTS block back into zones and records. encode.c is the inverse. */
#include "format/reader.h"

typedef struct {
    uint64_t start_ns, child_ns;
    uint32_t site;
} open_zone;

/* A thread of the block being decoded. The stacks' memory is kept from block to block. */
typedef struct {
    uint32_t id;
    uint64_t now_ns;
    tl_buffer stack; /* open_zone */
} block_thread;

typedef struct {
    tl_reader *reader;
    const tl_visitor *visitor;
    tl_input codes, begins, times, high, data;
    size_t thread_count;
} decoder;

void tl_reader_free_decoder(tl_reader *reader) {
    for (size_t i = 0; i < TL_LENGTH(block_thread, &reader->threads); i++)
        tl_buffer_free(&TL_ITEMS(block_thread, &reader->threads)[i].stack);
    tl_buffer_free(&reader->threads);
}

/* Moves `*now_ns` on by the next step in `column`. */
static inline bool take_step(decoder *self, tl_input *column, uint64_t *now_ns) {
    if (TL_UNLIKELY(column->at == column->end))
        return false;
    uint64_t step_ns = *column->at++;
    if (TL_UNLIKELY(step_ns >= TL_STEP_DIRECT))
        step_ns += tl_input_number(&self->high) << TL_STEP_LOW_BITS;
    return !__builtin_add_overflow(*now_ns, step_ns, now_ns);
}

static inline bool push(decoder *self, block_thread *thread, uint64_t site, uint64_t start_ns,
                        uint64_t child_ns) {
    tl_buffer *stack = &thread->stack;
    if (TL_UNLIKELY(stack->size == TL_DEPTH_LIMIT * sizeof(open_zone)))
        return false;
    if (TL_UNLIKELY(!tl_buffer_reserve(stack, sizeof(open_zone)))) {
        self->reader->out_of_memory = true;
        return false;
    }
    *(open_zone *)(void *)(stack->data + stack->size) =
        (open_zone){start_ns, child_ns, tl_reader_known_site(self->reader, site)};
    stack->size += sizeof(open_zone);
    return true;
}

static inline bool pop(decoder *self, block_thread *thread, tl_zone_fate fate, bool nested) {
    tl_buffer *stack = &thread->stack;
    if (TL_UNLIKELY(!stack->size))
        return false;
    stack->size -= sizeof(open_zone);
    open_zone *top = (open_zone *)(void *)(stack->data + stack->size);
    uint64_t duration_ns = thread->now_ns - top->start_ns;
    if (TL_UNLIKELY(top->child_ns > duration_ns))
        return false;
    if (stack->size)
        top[-1].child_ns += fate == TL_ZONE_FINISHED ? duration_ns : top->child_ns;
    tl_zone zone = {top->start_ns, duration_ns, duration_ns - top->child_ns,
                    top->site,     thread->id,  (uint32_t)TL_LENGTH(open_zone, stack),
                    nested,        fate};
    if (self->visitor->zone)
        self->visitor->zone(self->visitor->context, &zone);
    return true;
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
    for (uint32_t depth = tl_input_index(&self->data, TL_DEPTH_LIMIT + 1); depth; depth--) {
        uint64_t site = tl_input_number(&self->data), age_ns = tl_input_number(&self->data);
        uint64_t child_ns = tl_input_number(&self->data);
        if (self->data.failed || age_ns > thread->now_ns ||
            !push(self, thread, site, thread->now_ns - age_ns, child_ns))
            return NULL;
    }
    return self->data.failed ? NULL : thread;
}

static block_thread *resume(decoder *self) {
    uint32_t place = tl_input_index(&self->data, (uint32_t)self->thread_count);
    return self->data.failed ? NULL : &TL_ITEMS(block_thread, &self->reader->threads)[place];
}

static bool take_record(decoder *self, const block_thread *thread) {
    tl_record record = {.time_ns = thread->now_ns};
    record.kind = tl_input_index(&self->data, UINT16_MAX);
    tl_input fields = tl_input_of(tl_input_text(&self->data));
    record.site = tl_reader_known_site(self->reader, tl_input_number(&fields));
    record.value = tl_input_number(&fields);
    record.extra = tl_input_number(&fields);
    record.duration_ns = tl_input_number(&fields);
    record.text = tl_input_text(&fields);
    if (!fields.failed && self->visitor->record)
        self->visitor->record(self->visitor->context, thread->id, &record);
    return !fields.failed;
}

/* Decodes one thread's run of events, up to the next change of thread. */
static bool take_run(decoder *self, block_thread *thread) {
    for (const uint8_t *at = self->codes.at; at < self->codes.end; at++) {
        uint8_t code = *at;
        bool ok;
        if (code >= TL_CODE_BEGIN_WIDE) {
            uint64_t site = TL_LIKELY(code >= TL_CODE_BEGIN) ? code - (uint64_t)TL_CODE_BEGIN
                                                             : tl_input_number(&self->data);
            ok = take_step(self, &self->begins, &thread->now_ns) &&
                 push(self, thread, site, thread->now_ns, 0);
        } else if (TL_LIKELY(code <= TL_CODE_END_NESTED)) {
            ok = take_step(self, &self->times, &thread->now_ns) &&
                 pop(self, thread, TL_ZONE_FINISHED, code == TL_CODE_END_NESTED);
        } else if (code == TL_CODE_RECORD) {
            ok = take_step(self, &self->times, &thread->now_ns) && take_record(self, thread);
        } else if (code == TL_CODE_ABANDON) {
            bool unfinished = tl_input_number(&self->data) == TL_ABANDON_UNFINISHED;
            ok = take_step(self, &self->times, &thread->now_ns) &&
                 pop(self, thread, unfinished ? TL_ZONE_UNFINISHED : TL_ZONE_END_LOST, false);
        } else {
            self->codes.at = at;
            return true;
        }
        if (TL_UNLIKELY(!ok))
            return false;
    }
    self->codes.at = self->codes.end;
    return true;
}

bool tl_reader_decode(tl_reader *reader, const tl_visitor *visitor) {
    decoder self = {.reader = reader,
                    .visitor = visitor,
                    .codes = tl_input_of(reader->columns[TL_COLUMN_CODES]),
                    .begins = tl_input_of(reader->columns[TL_COLUMN_BEGINS]),
                    .times = tl_input_of(reader->columns[TL_COLUMN_TIMES]),
                    .high = tl_input_of(reader->columns[TL_COLUMN_HIGH]),
                    .data = tl_input_of(reader->columns[TL_COLUMN_DATA])};
    while (tl_input_more(&self.codes)) {
        uint8_t code = *self.codes.at++;
        block_thread *thread = code == TL_CODE_ENTER    ? enter(&self)
                               : code == TL_CODE_RESUME ? resume(&self)
                                                        : NULL;
        if (!thread || !take_run(&self, thread))
            return false;
    }
    return !self.high.failed && !self.data.failed;
}
