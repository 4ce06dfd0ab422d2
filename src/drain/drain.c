/* Following each thread from chunk to chunk. */
#include "drain/internal.h"

/* Finished chunks are taken at every poll, so that a small, warm set of them goes round. Those
 * still being filled are swept less often, since a process may have thousands. */
#define BUSY_POLL_NS (TL_MILLISECOND / 2)
#define QUIET_POLL_NS (10 * TL_MILLISECOND)
#define SWEEP_NS (50 * TL_MILLISECOND)
#define FLUSH_NS (100 * TL_MILLISECOND)

void tl_drain_start(tl_drain *drain, const tl_arena *arena, tl_writer *writer) {
    memset(drain, 0, sizeof *drain);
    drain->arena = *arena;
    drain->writer = writer;
    drain->threads = tl_map_make(writer->allocator);
    drain->held = drain->chunks = drain->ended = drain->sites = tl_buffer_make(writer->allocator);
    if (!tl_buffer_extend(&drain->held, arena->mapped_size / TL_CHUNK_UNIT))
        tl_sink_out_of_memory(&writer->sink);
    drain->uses_counter = arena->layout.start_tick != 0;
    tl_clock_start(&drain->clock, (tl_knot){arena->layout.start_tick, arena->layout.start_ns});
    drain->now_ns = drain->flushed_ns = drain->busy_ns = tl_os_monotonic_ns();
    const char *program = arena->header->program;
    drain->process =
        tl_writer_add_process(writer, arena->layout.process_id,
                              (tl_text){program, strnlen(program, sizeof arena->header->program)});
}

static void free_thread(tl_drain *drain, tl_drain_thread *thread) {
    tl_buffer_free(&thread->parts);
    tl_release(drain->writer->allocator, thread, sizeof *thread);
}

void tl_drain_free(tl_drain *drain) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&drain->threads, entry));)
        free_thread(drain, entry->pointer);
    tl_map_free(&drain->threads);
    tl_buffer_free(&drain->held);
    tl_buffer_free(&drain->chunks);
    tl_buffer_free(&drain->ended);
    tl_buffer_free(&drain->sites);
}

static void report_overwritten(tl_drain *drain) {
    if (tl_writer_select(drain->writer, drain->writer->no_thread))
        tl_drain_problem(drain, TL_PROBLEM_ARENA_OVERWRITTEN, 0, drain->now_ns);
}

/* Reads how far the thread has got. A thread ends after its drops and drops after its words, so
 * reading them in the opposite order never finds one without what came before it. */
static void look_at(tl_drain *drain, tl_drain_thread *thread) {
    tl_chunk *chunk = thread->chunk;
    thread->has_ended = atomic_load(&chunk->thread_ended);
    thread->dropped_ends = atomic_load(&chunk->dropped_ends);
    thread->dropped = atomic_load(&chunk->dropped);
    uint32_t size = atomic_load(&chunk->filled);
    if (!size)
        size = tl_drain_find_end(thread);
    if (size >= thread->readable && size <= thread->capacity && size % TL_WORD == 0) {
        thread->readable = size;
    } else if (thread->capacity) {
        report_overwritten(drain);
        thread->capacity = 0;
    }
}

static void report_interval(tl_drain *drain, tl_record_kind kind, uint64_t cause, uint64_t count,
                            uint64_t from_ns, uint64_t to_ns) {
    to_ns = tl_min(to_ns, drain->now_ns);
    from_ns = tl_min(tl_max(from_ns, drain->writer->track->last_ns), to_ns);
    tl_writer_record(drain->writer, &(tl_record){.kind = kind,
                                                 .time_ns = from_ns,
                                                 .duration_ns = to_ns - from_ns,
                                                 .value = count,
                                                 .extra = cause});
}

/* What happened between the chunk's last word and `until_ns`. */
static void report_full(tl_drain *drain, tl_drain_thread *thread, uint64_t until_ns) {
    tl_writer *writer = drain->writer;
    uint64_t stalled_until_ns = atomic_load(&thread->chunk->stalled_until_ns);
    uint64_t full_ns = atomic_load(&thread->chunk->full_ns);
    if (stalled_until_ns && !thread->stall_reported && tl_writer_select(writer, thread->track)) {
        report_interval(drain, TL_RECORD_STALL, 0, 0, full_ns, stalled_until_ns);
        thread->stall_reported = true;
    }
    if (thread->dropped > thread->reported && tl_writer_select(writer, thread->track)) {
        report_interval(drain, TL_RECORD_LOSS, TL_LOSS_POOL_FULL,
                        thread->dropped - thread->reported, tl_max(full_ns, stalled_until_ns),
                        until_ns);
        thread->reported = thread->dropped;
        thread->has_dropped = true;
    }
    /* These zones ended, we do not know when. That is no mistake of the program's. */
    for (; thread->reported_ends < thread->dropped_ends && thread->track->depth &&
           tl_writer_select(writer, thread->track);
         thread->reported_ends++) {
        tl_writer_abandon(writer, thread->track->last_ns, TL_ABANDON_END_LOST);
    }
}

static void release_chunk(tl_drain *drain, tl_drain_thread *thread) {
    drain->held.data[thread->chunk_id] = false;
    tl_arena_give_back(&drain->arena, thread->chunk_id);
}

static tl_drain_thread *add_thread(tl_drain *drain, uint64_t number, uint32_t thread_id) {
    tl_writer *writer = drain->writer;
    tl_drain_thread *thread = tl_allocate_zeroed(writer->allocator, sizeof *thread);
    if (thread)
        thread->track = tl_writer_add_track(writer, drain->process, thread_id);
    tl_map_entry *entry = thread && thread->track ? tl_map_put(&drain->threads, number) : NULL;
    if (!entry) {
        tl_release(writer->allocator, thread, sizeof *thread);
        tl_sink_out_of_memory(&writer->sink);
        return NULL;
    }
    thread->parts = tl_buffer_make(writer->allocator);
    return entry->pointer = thread;
}

/* A thread announced this chunk, so the one it had before is finished. */
static void follow(tl_drain *drain, uint32_t id) {
    uint32_t size = 0, header_size = drain->arena.layout.chunk_header_size;
    tl_chunk *chunk = tl_arena_chunk(&drain->arena, id, &size);
    uint64_t number = chunk->thread & INT64_MAX;
    tl_map_entry *entry = tl_map_find(&drain->threads, number);
    tl_drain_thread *thread = entry ? entry->pointer : add_thread(drain, number, chunk->thread_id);
    if (!thread)
        return;
    if (thread->chunk) {
        look_at(drain, thread);
        tl_drain_words(drain, thread);
        report_full(drain, thread, chunk->monotonic_ns);
        release_chunk(drain, thread);
    }
    *thread = (tl_drain_thread){.track = thread->track,
                                .given_up = thread->given_up,
                                .has_dropped = thread->has_dropped,
                                .parts = thread->parts,
                                .chunk_id = id,
                                .chunk = chunk,
                                .words = (const uint8_t *)chunk + header_size + TL_FIRST_TAG,
                                .capacity = size - header_size - TL_WORD,

                                .uses_counter = chunk->timer == TL_TIMER_COUNTER,
                                .high_half = chunk->tick & ~(uint64_t)UINT32_MAX};
}

/* Takes a knot. Every tick that was published before this call can then be converted. */
static void read_clock(tl_drain *drain) {
    if (!drain->uses_counter) {
        drain->now_ns = tl_os_monotonic_ns();
        return;
    }
    tl_knot knot;
    tl_os_counter_pair(&knot.tick, &knot.ns);
    drain->now_ns = knot.ns;
    bool sound = tl_clock_add(&drain->clock, knot) &&
                 atomic_load(&drain->arena.header->timer) == TL_TIMER_COUNTER;
    if (!sound && tl_writer_select(drain->writer, drain->writer->no_thread))
        tl_drain_timer_failed(drain, drain->now_ns);
}

static bool take_announced(tl_drain *drain) {
    tl_buffer *chunks = &drain->chunks;
    chunks->size = 0;
    /* Pairs with tl_arena_announce. */
    for (uint32_t size, id = atomic_exchange(&drain->arena.header->announced, 0); id;) {
        tl_chunk *chunk = tl_arena_chunk(&drain->arena, id, &size);
        if (!chunk || drain->held.data[id]) {
            report_overwritten(drain);
            break;
        }
        drain->held.data[id] = true;
        tl_buffer_add(chunks, &id, sizeof id);
        id = atomic_load_explicit(&chunk->next, memory_order_relaxed);
    }
    if (chunks->size)
        read_clock(drain);
    for (size_t i = TL_LENGTH(uint32_t, chunks); i-- && !drain->writer->sink.error;)
        follow(drain, TL_ITEMS(uint32_t, chunks)[i]); /* the stack had the newest on top */
    return chunks->size > 0;
}

static void report_drops(tl_drain *drain, uint64_t since_ns) {
    static const tl_loss causes[TL_DROPS] = {[TL_DROP_NO_CHUNK] = TL_LOSS_POOL_FULL,
                                             [TL_DROP_NESTED] = TL_LOSS_NESTED,
                                             [TL_DROP_NO_SITE] = TL_LOSS_CATALOG_FULL};
    for (int drop = 0; drop < TL_DROPS; drop++) {
        uint64_t count = atomic_load(&drain->arena.header->dropped[drop]);
        uint64_t *reported = &drain->drops_reported[drop];
        if (count > *reported && tl_writer_select(drain->writer, drain->writer->no_thread))
            report_interval(drain, TL_RECORD_LOSS, causes[drop], count - *reported, since_ns,
                            drain->now_ns);
        *reported = count;
    }
}

/* Reads the chunks that are still being filled, and lets go of the threads that have ended. */
static void sweep(tl_drain *drain) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&drain->threads, entry));)
        look_at(drain, entry->pointer);
    read_clock(drain);
    drain->ended.size = 0;
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&drain->threads, entry));) {
        tl_drain_thread *thread = entry->pointer;
        tl_drain_words(drain, thread);
        /* A stall is left until the words before it are certain to have been read. */
        if (thread->dropped || thread->has_ended)
            report_full(drain, thread, drain->now_ns);
        if (thread->has_ended)
            tl_buffer_add(&drain->ended, &entry->key, sizeof entry->key);
    }
    for (size_t i = 0; i < TL_LENGTH(uint64_t, &drain->ended); i++) {
        uint64_t number = TL_ITEMS(uint64_t, &drain->ended)[i];
        tl_drain_thread *thread = tl_map_find(&drain->threads, number)->pointer;
        release_chunk(drain, thread);
        tl_writer_end_track(drain->writer, thread->track);
        free_thread(drain, thread);
        tl_map_remove(&drain->threads, number);
    }
    report_drops(drain, tl_max(drain->swept_ns, drain->arena.layout.start_ns));
    drain->swept_ns = drain->now_ns;
    if (drain->chunks.failed || drain->ended.failed || drain->sites.failed)
        tl_sink_out_of_memory(&drain->writer->sink);
}

uint64_t tl_drain_poll(tl_drain *drain) {
    if (drain->writer->sink.error)
        return QUIET_POLL_NS;
    bool busy = take_announced(drain);
    drain->now_ns = tl_os_monotonic_ns();
    if (busy)
        drain->busy_ns = drain->now_ns;
    if (drain->now_ns - drain->swept_ns >= SWEEP_NS)
        sweep(drain);
    if (drain->now_ns - drain->flushed_ns >= FLUSH_NS) {
        tl_writer_flush(drain->writer);
        drain->flushed_ns = drain->now_ns;
    }
    /* The longer it has been quiet, the longer the wait. */
    return tl_min(BUSY_POLL_NS + (drain->now_ns - drain->busy_ns) / 2, QUIET_POLL_NS);
}

void tl_drain_seal(tl_drain *drain, bool for_good) {
    if (drain->writer->sink.error)
        return;
    (void)take_announced(drain);
    sweep(drain);
    tl_writer_seal(drain->writer, drain->now_ns, for_good);
}
