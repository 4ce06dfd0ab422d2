/* Reading the words of a chunk. Nearly all are begins and ends, which are gathered in one tight
 * loop with no branch on which of the two they are, and handed to the writer in batches. */
#include "drain/internal.h"

/* A counter read can be a little out of order with the instructions around it. */
#define TOLERANCE_NS TL_MICROSECOND

/* Gathers steps up to the first word that needs more than arithmetic: another kind, a site not yet
 * looked up, a tick off the line, a step back in time. Returns how many. */
static size_t gather(const tl_drain *drain, const tl_drain_thread *thread, tl_line line,
                     tl_step *steps) {
    const uint8_t *words = thread->words + thread->read;
    const tl_drain_site *sites = TL_ITEMS(tl_drain_site, &drain->sites);
    size_t site_count = TL_LENGTH(tl_drain_site, &drain->sites), count = 0;
    size_t most = tl_min((thread->readable - thread->read) / sizeof(tl_word), TL_WRITER_BATCH);
    uint64_t stamp = drain->writer->stamp, high_half = thread->high_half;
    uint64_t last_ns = thread->track->last_ns;
    for (; count < most; count++) {
        tl_word word;
        memcpy(&word, words + count * sizeof word, sizeof word);
        /* They come from another core's cache. */
        __builtin_prefetch(words + count * sizeof word + 1024);
        uint64_t tick = high_half | word.tick;
        uint32_t id = word.tag >> TL_TAG_SHIFT;
        if (TL_UNLIKELY((word.tag & TL_KIND_MASK) > TICKLINE_KIND_END || id >= site_count ||
                        sites[id].stamp != stamp || !tl_line_covers(&line, tick)))
            break;
        uint64_t time_ns = tl_line_ns(&line, tick);
        if (TL_UNLIKELY(time_ns < last_ns))
            break;
        steps[count] = (tl_step){last_ns = time_ns, sites[id].cell, word.tag};
    }
    return count;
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

/* Reads one event of any kind. False if it makes no sense. */
static bool read_one(tl_drain *drain, tl_drain_thread *thread, tl_line *line) {
    const char *at = (const char *)thread->words + thread->read;
    size_t left = thread->readable - thread->read - sizeof(tl_word);
    tl_word word;
    memcpy(&word, at, sizeof word);
    uint32_t kind = word.tag & TL_KIND_MASK;
    uint64_t value = 0;
    size_t size = kind < TICKLINE_KIND_TICK ? 0 : sizeof value;
    if (size && left)
        memcpy(&value, at + sizeof word, sizeof value);
    tl_text bytes = {at + sizeof word + size, kind < TICKLINE_KIND_PART ? 0 : (uint32_t)value};
    size += tl_padded(bytes.size);
    if (size > left)
        return false;
    thread->read += (uint32_t)(sizeof word + size);

    if (kind == TICKLINE_KIND_TICK) {
        thread->high_half = value & ~(uint64_t)UINT32_MAX;
        return true;
    }
    uint64_t time_ns = convert(drain, thread, line, thread->high_half | word.tick);
    return tl_drain_event(drain, thread, word.tag, time_ns, value, bytes);
}

void tl_drain_words(tl_drain *drain, tl_drain_thread *thread) {
    tl_step steps[TL_WRITER_BATCH];
    tl_line line = {0};
    while (thread->read < thread->readable && tl_writer_select(drain->writer, thread->track)) {
        size_t count = gather(drain, thread, line, steps);
        if (count) {
            thread->read += (uint32_t)(count * sizeof(tl_word));
            tl_drain_steps(drain, thread, steps, count);
        } else if (!read_one(drain, thread, &line)) {
            /* Nothing says where the next event starts, so the rest of the chunk is given up. */
            tl_drain_problem(drain, TL_PROBLEM_ARENA_OVERWRITTEN, 0, thread->track->last_ns);
            thread->read = thread->readable;
            thread->capacity = 0;
        }
    }
}
