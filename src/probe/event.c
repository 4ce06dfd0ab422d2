/* Writing any event into a thread's chunk. tickline/inline.h does the same for the common ones. */
#include "probe/probe.h"

/* Every event keeps room for a TICK event before it. */
enum { TICK_SIZE = 2 * TL_WORD, LONG_HEAD_SIZE = TL_WORD + sizeof(tl_extent) };

static size_t room(const tl_pen *pen) {
    return (size_t)((uintptr_t)pen->end - (uintptr_t)pen->abi.cursor);
}

/* Returns the timer's low half, after an event for its high half if that has changed. */
static uint32_t read_timer(tl_probe *probe, tl_pen *pen) {
    uint64_t tick = pen->timer == TL_TIMER_COUNTER ? tl_os_counter() : tl_os_monotonic_ns();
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

static bool make_room(tl_probe *probe, tl_pen *pen, size_t size, uint32_t kind) {
    bool same_timer =
        pen->timer == atomic_load_explicit(&probe->arena.header->timer, memory_order_relaxed);
    /* A thread's first events and its name are worth a small chunk even when the drain is behind.
     */
    return (room(pen) >= TICK_SIZE + size && same_timer) ||
           tl_chunk_advance(probe, pen, !pen->chunk || kind == TICKLINE_KIND_THREAD_NAME);
}

static bool put_short(tl_probe *probe, tl_pen *pen, const tl_probe_event *event) {
    uint32_t kind = event->tag & TL_KIND_MASK;
    if (!make_room(probe, pen, TL_WORD + sizeof event->value, kind))
        return false;
    uint32_t tick = read_timer(probe, pen);
    if (kind >= TICKLINE_KIND_TICK)
        *pen->abi.cursor = event->value;
    tickline_inline_publish(&pen->abi, pen->abi.cursor, kind >= TICKLINE_KIND_TICK, event->tag,
                            tick);
    return true;
}

static bool put_long(tl_probe *probe, tl_pen *pen, const tl_probe_event *event) {
    tl_text name = tl_text_of(event->name);
    bool cut = name.size > TL_NAME_LIMIT || event->text.size > TL_TEXT_LIMIT;
    tl_detail detail = {event->value, event->zone, (uint16_t)tl_min(name.size, TL_NAME_LIMIT),
                        (event->name ? TL_DETAIL_NAMED : 0) | (cut ? TL_DETAIL_CUT : 0)};
    tl_text pieces[] = {{(const char *)&detail, sizeof detail},
                        {name.data, detail.name_size},
                        {event->text.data, tl_min(event->text.size, TL_TEXT_LIMIT)}};
    size_t total = pieces[0].size + pieces[1].size + pieces[2].size;

    for (size_t done = 0; done < total;) {
        size_t worth_starting = tl_padded(tl_min(total - done, 256));
        if (!make_room(probe, pen, LONG_HEAD_SIZE + worth_starting, event->tag & TL_KIND_MASK))
            return false;
        size_t size = tl_min(total - done, room(pen) - TICK_SIZE - LONG_HEAD_SIZE);
        uint32_t tick = read_timer(probe, pen);
        memcpy(pen->abi.cursor, &(tl_extent){(uint32_t)size, (uint32_t)done}, sizeof(tl_extent));
        char *at = (char *)(pen->abi.cursor + 1), *end = at + size;
        for (tl_text *piece = pieces; piece < pieces + TL_COUNT(pieces); piece++) {
            size_t step = tl_min(piece->size, (size_t)(end - at));
            if (step) {
                memcpy(at, piece->data, step);
                at += step;
                *piece = (tl_text){piece->data + step, piece->size - step};
            }
        }
        done += size;
        tickline_inline_publish(&pen->abi, pen->abi.cursor, 1 + tl_padded(size) / TL_WORD,
                                done == total ? event->tag : TICKLINE_KIND_PART, tick);
    }
    return true;
}

/* Only the chunk's thread writes these. Release pairs with the drain's acquire, after which it sees
 * the chunk's last word. */
static void add(_Atomic uint64_t *counter, uint64_t amount) {
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
                          memory_order_release);
}

uint32_t tl_event_put(tl_probe *probe, tl_pen *pen, const tl_probe_event *event) {
    uint32_t kind = event->tag & TL_KIND_MASK;
    bool ends_too = kind == TICKLINE_KIND_NEXT && event->value;
    if (__atomic_load_n(&pen->abi.gate, __ATOMIC_RELAXED) == TICKLINE_GATE_BUSY) {
        tl_probe_count_drop(probe, TL_DROP_NESTED, 1 + ends_too);
        return 0;
    }
    __atomic_store_n(&pen->abi.gate, TICKLINE_GATE_BUSY, __ATOMIC_RELAXED);
    atomic_signal_fence(memory_order_seq_cst);

    bool put =
        kind < TICKLINE_KIND_PART ? put_short(probe, pen, event) : put_long(probe, pen, event);
    if (!put && pen->chunk) {
        add(&pen->chunk->dropped, 1 + ends_too);
        add(&pen->chunk->dropped_ends, ends_too || kind == TICKLINE_KIND_END);
    } else if (!put) {
        tl_probe_count_drop(probe, TL_DROP_NO_CHUNK, 1);
    }
    __atomic_store_n(&pen->abi.gate, pen->epoch, __ATOMIC_RELEASE);
    return put ? event->tag - kind : 0;
}
