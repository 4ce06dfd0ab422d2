/* Writing any event into a thread's chunk. tickline/inline.h does the same for the common ones. */
#include "probe/probe.h"

/* Every event keeps room for a TICK event before it. */
enum { TICK_SIZE = 2 * TL_WORD, LONG_HEAD_SIZE = TL_WORD + sizeof(tl_extent) };

static size_t room(const tl_pen *pen) {
    return (size_t)((uintptr_t)pen->end - (uintptr_t)pen->abi.cursor);
}

/* Returns the timer's low half, after an event for its high half if that has changed. */
static uint32_t read_timer(tl_probe *probe, tl_pen *pen, uint32_t kind) {
    uint64_t tick = pen->timer != TL_TIMER_COUNTER  ? tl_os_monotonic_ns()
                    : kind >= TICKLINE_KINDS_FENCED ? tl_os_counter_in_order()
                                                    : tl_os_counter();
    uint32_t epoch = (uint32_t)(tick >> 32);
    if (epoch != pen->epoch) {
        if (epoch < pen->epoch)
            atomic_store(&probe->arena.header->timer, TL_TIMER_MONOTONIC);
        *pen->abi.cursor = tick;
        tickline_inline_publish(&pen->abi, pen->abi.cursor, 1, TICKLINE_KIND_TICK, (uint32_t)tick);
        pen->epoch = epoch;
    }
    return (uint32_t)tick;
}

static inline bool make_room(tl_probe *probe, tl_pen *pen, size_t size, uint32_t kind) {
    bool same_timer =
        pen->timer == atomic_load_explicit(&probe->arena.header->timer, memory_order_relaxed);
    /* A thread's first events, its name and its crash are worth a small chunk even when the drain
     * is behind.
     */
    return (room(pen) >= TICK_SIZE + size && same_timer) ||
           tl_chunk_advance(probe, pen,
                            !pen->chunk || kind == TICKLINE_KIND_THREAD_NAME ||
                                kind == TICKLINE_KIND_CRASH);
}

static bool put_short(tl_probe *probe, tl_pen *pen, const tickline_event *event) {
    uint32_t kind = event->tag & TL_KIND_MASK;
    size_t words = tickline_inline_words(kind);
    if (!make_room(probe, pen, (1 + words) * TL_WORD, kind))
        return false;
    uint32_t tick = read_timer(probe, pen, kind);
    if (words > 0)
        pen->abi.cursor[0] = event->value;
    if (words > 1)
        pen->abi.cursor[1] = event->extra;
    tickline_inline_publish(&pen->abi, pen->abi.cursor, words, event->tag, tick);
    return true;
}

static bool is_one_off(const tickline_event *event) {
    return event->site && (event->site->flags & TICKLINE_SITE_ONCE_);
}

static tl_text cut_to(tickline_text given, size_t limit, tl_detail *detail) {
    size_t size = !given.data                         ? 0
                  : given.size == TICKLINE_TERMINATED ? strnlen(given.data, limit + 1)
                                                      : given.size;
    detail->flags |= size > limit ? TL_DETAIL_CUT : 0;
    return (tl_text){size ? given.data : "", tl_min(size, limit)};
}

/* An image that is refused goes without its pixels, and the drain reports it. */
static tl_text pixels_of(const tickline_event *event) {
    uint64_t count = (event->value >> 32) * (uint32_t)event->value;
    return event->text.data && count <= TL_IMAGE_LIMIT / 4 ? (tl_text){event->text.data, count * 4}
                                                           : tl_text_of("");
}

void tl_event_lay_out(const tickline_event *event, tl_event_bytes *bytes) {
    static const tickline_site no_site = {0};
    const tickline_site *site = is_one_off(event) ? event->site : &no_site;
    tl_detail *detail = &bytes->detail;
    *detail = (tl_detail){event->value,
                          event->extra,
                          event->zone,
                          0,
                          (uint8_t)event->tag,
                          site != &no_site   ? TL_DETAIL_SOURCE | TL_DETAIL_NAMED
                          : event->name.data ? TL_DETAIL_NAMED
                                             : 0};
    tl_text *pieces = bytes->pieces;
    pieces[0] = (tl_text){(const char *)detail, sizeof *detail};
    pieces[1] = (tl_text){(const char *)&bytes->source, site != &no_site ? sizeof(tl_source) : 0};
    pieces[2] = cut_to(event->name.data ? event->name : tickline_inline_text(site->name),
                       TL_NAME_LIMIT, detail);
    pieces[3] = cut_to(tickline_inline_text(site->function), TL_NAME_LIMIT, detail);
    pieces[4] = cut_to(tickline_inline_text(site->file), TL_NAME_LIMIT, detail);
    pieces[5] = detail->kind == TICKLINE_KIND_FRAME_IMAGE
                    ? pixels_of(event)
                    : cut_to(event->text, TL_TEXT_LIMIT, detail);
    detail->name_size = (uint16_t)pieces[2].size;
    bytes->source =
        (tl_source){site->line, site->color, (uint16_t)pieces[3].size, (uint16_t)pieces[4].size};
    bytes->size = 0;
    for (size_t i = 0; i < TL_COUNT(bytes->pieces); i++)
        bytes->size += pieces[i].size;
}

static bool put_long(tl_probe *probe, tl_pen *pen, const tickline_event *event) {
    tl_event_bytes bytes;
    tl_event_lay_out(event, &bytes);
    uint32_t kind = bytes.detail.kind;
    tl_text *piece = bytes.pieces;
    for (size_t done = 0; done < bytes.size;) {
        size_t worth_starting = tl_padded(tl_min(bytes.size - done, 256));
        if (!make_room(probe, pen, LONG_HEAD_SIZE + worth_starting, kind))
            return false;
        size_t size = tl_min(bytes.size - done, room(pen) - TICK_SIZE - LONG_HEAD_SIZE);
        uint32_t tick = read_timer(probe, pen, kind < TICKLINE_KINDS_LONG ? kind : 0);
        memcpy(pen->abi.cursor, &(tl_extent){(uint32_t)size, (uint32_t)done}, sizeof(tl_extent));
        for (char *at = (char *)(pen->abi.cursor + 1), *end = at + size; at < end;) {
            while (!piece->size)
                piece++;
            size_t step = tl_min(piece->size, (size_t)(end - at));
            at = (char *)memcpy(at, piece->data, step) + step;
            *piece = (tl_text){piece->data + step, piece->size - step};
        }
        done += size;
        tickline_inline_publish(&pen->abi, pen->abi.cursor, 1 + tl_padded(size) / TL_WORD,
                                done == bytes.size ? event->tag - kind + TICKLINE_KIND_DETAIL
                                                   : TICKLINE_KIND_PART,
                                tick);
    }
    return true;
}

/* Only the chunk's thread writes these. Release pairs with the drain's acquire, after which it sees
 * the chunk's last word. */
static void add(_Atomic uint64_t *counter, uint64_t amount) {
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
                          memory_order_release);
}

/* False, and `events` are counted as dropped, inside another event. */
static inline bool close_gate(tl_probe *probe, tl_pen *pen, uint64_t events) {
    if (__atomic_load_n(&pen->abi.gate, __ATOMIC_RELAXED) == TICKLINE_GATE_BUSY) {
        tl_probe_count_drop(probe, TL_DROP_NESTED, events);
        return false;
    }
    __atomic_store_n(&pen->abi.gate, TICKLINE_GATE_BUSY, __ATOMIC_RELAXED);
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

static void open_gate(tl_pen *pen) {
    __atomic_store_n(&pen->abi.gate, pen->epoch, __ATOMIC_RELEASE);
}

static void count_no_room(tl_probe *probe, tl_pen *pen, uint64_t events, bool ends) {
    if (pen->chunk) {
        add(&pen->chunk->dropped, events);
        add(&pen->chunk->dropped_ends, ends);
    } else {
        tl_probe_count_drop(probe, TL_DROP_NO_CHUNK, 1);
    }
}

bool tl_event_put(tl_probe *probe, tl_pen *pen, const tickline_event *event) {
    uint32_t kind = event->tag & TL_KIND_MASK;
    bool ends_too = kind == TICKLINE_KIND_NEXT && event->value;
    if (!close_gate(probe, pen, 1 + ends_too))
        return false;
    bool is_short = kind < TICKLINE_KINDS_LONG && !event->name.data && !is_one_off(event);
    bool put = is_short ? put_short(probe, pen, event) : put_long(probe, pen, event);
    if (!put)
        count_no_room(probe, pen, 1 + ends_too,
                      ends_too || kind == TICKLINE_KIND_END || kind == TICKLINE_KIND_POP);
    open_gate(pen);
    return put;
}

uint64_t *tl_event_begin_stack(tl_probe *probe, tl_pen *pen, size_t frames) {
    if (!close_gate(probe, pen, 1))
        return NULL;
    if (make_room(probe, pen, LONG_HEAD_SIZE + (frames + TL_WORDS_AFTER_STACK) * TL_WORD, 0))
        return pen->abi.cursor + 1;
    count_no_room(probe, pen, 1, false);
    open_gate(pen);
    return NULL;
}
