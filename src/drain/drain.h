/* The drain: empties one process's arena into a writer. The recorder and the program's own service
 * thread run the same one.
 *
 * The program may have written anything anywhere in the arena, and may still be doing so. Each
 * value is read once and then checked; nonsense is reported as `arena_overwritten` and skipped. */
#ifndef TL_DRAIN_DRAIN_H
#define TL_DRAIN_DRAIN_H

#include "arena/arena.h"
#include "drain/clock.h"
#include "format/writer.h"

typedef struct {
    tl_arena arena;
    tl_writer *writer;
    uint32_t process;
    bool uses_counter, timer_failed;
    tl_clock clock;
    uint64_t now_ns, swept_ns, flushed_ns, busy_ns;
    uint64_t drops_reported[TL_DROPS];
    tl_map threads;   /* the probe's number for a thread to its tl_drain_thread */
    tl_buffer held;   /* a byte for each chunk id: whether the drain has it */
    tl_buffer chunks; /* uint32_t: the ids announced since the last poll */
    tl_buffer ended;  /* uint64_t: the threads that a sweep found dead */
    tl_buffer sites;  /* tl_drain_site, by catalog id */
} tl_drain;

/* Failures, here and later, are the writer's `sink.error`. */
void tl_drain_start(tl_drain *drain, const tl_arena *arena, tl_writer *writer);
void tl_drain_free(tl_drain *drain);

/* Drains what is due, and returns how long to wait before the next call. Called that often, it has
 * every event in the file within 250 ms. */
uint64_t tl_drain_poll(tl_drain *drain);

/* Drains every event published so far, and seals the file (tl_writer_seal). */
void tl_drain_seal(tl_drain *drain, bool for_good);

#endif
