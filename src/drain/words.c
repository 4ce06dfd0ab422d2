/* Reading the words of a chunk. One tight loop takes the events that need nothing but arithmetic,
 * which is nearly all of them, and leaves the rest to events.c, one at a time. */
#include "drain/internal.h"
#include "format/run.h"

/* A counter read can be a little out of order with the instructions around it. */
#define TOLERANCE_NS TL_MICROSECOND

static inline tl_word word_at(const uint8_t *at) {
    tl_word word;
    memcpy(&word.tick, at, sizeof word.tick);
    memcpy(&word.tag, at + sizeof word.tick, sizeof word.tag);
    return word;
}

/* The bytes of the event at `at`, its word included, and what follows the word; 0 if it would pass
 * `end`. A long event's `value` is its tl_extent. */
static inline size_t parse(const uint8_t *at, const uint8_t *end, uint32_t kind, uint64_t *value,
                           tl_text *bytes) {
    *value = 0;
    *bytes = (tl_text){0};
    if (kind < TICKLINE_KIND_TICK)
        return sizeof(tl_word);
    size_t size = sizeof(tl_word) + sizeof *value;
    if (size > (size_t)(end - at))
        return 0;
    memcpy(value, at + sizeof(tl_word), sizeof *value);
    *bytes = (tl_text){(const char *)at + size, kind < TICKLINE_KIND_PART ? 0 : (uint32_t)*value};
    size += tl_padded(bytes->size);
    return size <= (size_t)(end - at) ? size : 0;
}

/* A tl_line cut down to one high half of the timer, so that words need no widening. */
typedef struct {
    uint32_t tick, ticks;
    uint64_t ns, rate, fraction;
} short_line;

static short_line shorten(const tl_line *line, uint64_t high_half) {
    uint64_t from = tl_max(line->tick, high_half),
             to = tl_min(line->tick + line->ticks, high_half + UINT32_MAX);
    return (short_line){(uint32_t)from, from < to ? (uint32_t)(to - from) : 0, line->ns, line->rate,
                        (from - line->tick) * line->rate};
}

/* False for a tick off the line, or one that goes back. */
static inline bool convert_quickly(const short_line *line, uint32_t tick, uint64_t now_ns,
                                   uint64_t *time_ns) {
    uint32_t along = tick - line->tick;
    *time_ns = line->ns + ((line->fraction + along * line->rate) >> TL_RATE_BITS);
    return TL_LIKELY(along < line->ticks) && TL_LIKELY(*time_ns >= now_ns);
}

/* A NEXT that pairs, a frame, a plot value or a short message. Returns its size, or 0. */
TL_RUN_INLINE size_t take_other(tl_run *run, const uint8_t *at, const uint8_t *end, uint32_t tag,
                                tl_cell *cell, uint64_t time_ns) {
    uint32_t kind = tag & TL_KIND_MASK;
    tl_record record = {.kind = tl_drain_plain_kind(kind), .site = cell->site, .time_ns = time_ns};
    size_t size = parse(at, end, kind, &record.value, &record.text);
    if (size && kind == TICKLINE_KIND_NEXT &&
        record.value + TICKLINE_KIND_END == run->top->end_tag && run->top->end_tag) {
        tl_run_end(run, time_ns);
        tl_run_begin(run, cell, tag - kind + TICKLINE_KIND_END, time_ns);
        return size;
    }
    if (!size || !record.kind)
        return 0;
    record.value = kind == TICKLINE_KIND_PLOT ? record.value : 0;
    tl_run_record(run, &record);
    return size;
}

/* Takes events up to the first that needs thought: a rare kind, a site not yet looked up, a tick
 * off the line, an end that does not pair. */
static const uint8_t *take_run(const tl_drain *drain, const short_line line, const uint8_t *at,
                               const uint8_t *end) {
    const tl_drain_site *sites = TL_ITEMS(tl_drain_site, &drain->sites);
    const size_t site_count = TL_LENGTH(tl_drain_site, &drain->sites);
    const uint64_t stamp = drain->writer->stamp;
    /* Each word makes at most one event. The last is left out, so that there is always a next. */
    const uint8_t *stop =
        at + tl_min((size_t)(end - at), TL_RUN_EVENTS * sizeof(tl_word)) - sizeof(tl_word);
    uint64_t time_ns, end_ns;
    tl_run run;
    if (!convert_quickly(&line, word_at(at).tick, 0, &time_ns) ||
        !tl_run_open(&run, drain->writer, time_ns))
        return at;
    while (at < stop) {
        __builtin_prefetch(at + 1024); /* they come from another core's cache */
        tl_word word = word_at(at);
        if (!convert_quickly(&line, word.tick, run.now_ns, &time_ns))
            break;
        if (word.tag == run.top->end_tag && TL_LIKELY(word.tag)) {
            tl_run_end(&run, time_ns);
            at += sizeof word;
            continue;
        }
        uint32_t id = word.tag >> TL_TAG_SHIFT;
        if (TL_UNLIKELY(id >= site_count || sites[id].stamp != stamp))
            break;
        tl_cell *cell = sites[id].cell;
        if (TL_UNLIKELY((word.tag & TL_KIND_MASK) != TICKLINE_KIND_BEGIN)) {
            size_t size = take_other(&run, at, end, word.tag, cell, time_ns);
            if (!size)
                break;
            at += size;
            continue;
        }
        if (TL_UNLIKELY(run.top == run.ceiling))
            break;
        tl_word next = word_at(at + sizeof word);
        if (next.tag == word.tag + TICKLINE_KIND_END && TL_LIKELY(!cell->open) &&
            convert_quickly(&line, next.tick, time_ns, &end_ns)) {
            tl_run_leaf(&run, cell, time_ns, end_ns);
            at += 2 * sizeof word;
        } else {
            tl_run_begin(&run, cell, word.tag + TICKLINE_KIND_END, time_ns);
            at += sizeof word;
        }
    }
    tl_run_close(&run);
    return at;
}

static uint64_t convert(tl_drain *drain, const tl_drain_thread *thread, tl_line *line,
                        uint64_t tick) {
    bool sound = true;
    if (!tl_line_covers(line, tick)) {
        if (thread->uses_counter)
            sound = tl_clock_line(&drain->clock, tick, line);
        else if (tick <= drain->now_ns)
            *line = (tl_line){tick, tl_min(drain->now_ns - tick + 1, TL_SECOND), tick,
                              1ULL << TL_RATE_BITS};
        else
            *line = (tl_line){tick, 1, drain->now_ns, 0};
    }
    uint64_t time_ns = tl_line_ns(line, tick);
    if (thread->uses_counter && (!sound || time_ns + TOLERANCE_NS < thread->track->last_ns))
        tl_drain_timer_failed(drain, time_ns);
    return time_ns;
}

/* Takes one event of any kind. Returns its size, or 0 if it makes no sense. */
static size_t take_one(tl_drain *drain, tl_drain_thread *thread, tl_line *line, const uint8_t *at,
                       const uint8_t *end) {
    tl_word word = word_at(at);
    uint64_t value;
    tl_text bytes;
    size_t size = parse(at, end, word.tag & TL_KIND_MASK, &value, &bytes);
    if (size && word.tag == TICKLINE_KIND_TICK) {
        thread->high_half = value & ~(uint64_t)UINT32_MAX;
        return size;
    }
    uint64_t time_ns = size ? convert(drain, thread, line, thread->high_half | word.tick) : 0;
    return size && tl_drain_event(drain, thread, word.tag, time_ns, value, bytes) ? size : 0;
}

void tl_drain_words(tl_drain *drain, tl_drain_thread *thread) {
    const uint8_t *at = thread->words + thread->read, *end = thread->words + thread->readable;
    thread->read = thread->readable;
    tl_line line = {0};
    while (at < end && tl_writer_select(drain->writer, thread->track)) {
        const uint8_t *from = at;
        at = take_run(drain, shorten(&line, thread->high_half), at, end);
        if (at == from)
            at += take_one(drain, thread, &line, at, end);
        if (at == from) {
            /* Nothing says where the next event starts, so the rest of the chunk is given up. */
            tl_drain_problem(drain, TL_PROBLEM_ARENA_OVERWRITTEN, 0, thread->track->last_ns);
            thread->capacity = 0;
            return;
        }
    }
}
