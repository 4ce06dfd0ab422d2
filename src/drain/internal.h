/* Shared by the files of the drain: drain.c follows chunks, words.c reads the events in one, and
 * events.c turns those that need thought into records. */
#ifndef TL_DRAIN_INTERNAL_H
#define TL_DRAIN_INTERNAL_H

#include "drain/drain.h"

/* A thread, and how far its current chunk has been read. */
typedef struct {
    tl_track *track;
    uint64_t given_up; /* zones taken off a full stack, whose ends may yet come */
    bool has_dropped;
    tl_buffer parts; /* the leading bytes of a long event */

    uint32_t chunk_id;
    tl_chunk *chunk;
    const uint8_t *words;
    uint32_t capacity; /* 0 once the chunk has proved unsound */
    bool uses_counter;
    uint64_t high_half; /* of the timer */
    uint32_t read, readable;
    uint64_t dropped, dropped_ends;   /* as last read from the chunk */
    uint64_t reported, reported_ends; /* of those */
    bool stall_reported, has_ended;
} tl_drain_thread;

/* A catalog entry as the writer knows it, while `stamp` is the writer's. */
typedef struct {
    uint64_t stamp;
    tl_cell *cell;
} tl_drain_site;

/* How far a chunk that is still being filled can be read; past `capacity` if it makes no sense. */
uint32_t tl_drain_find_end(const tl_drain_thread *thread);

/* Reads the thread's chunk from `read` to `readable`. */
void tl_drain_words(tl_drain *drain, tl_drain_thread *thread);

/* The rest need the thread's track selected in the writer. */

/* Any one event. A long one's `value` is its tl_extent. False if it makes no sense. */
bool tl_drain_event(tl_drain *drain, tl_drain_thread *thread, uint32_t tag, uint64_t time_ns,
                    uint64_t value, tl_text bytes);

void tl_drain_problem(tl_drain *drain, tl_problem problem, uint32_t site, uint64_t time_ns);

/* Reports a counter that cannot be trusted, and moves the program to the monotonic clock. */
void tl_drain_timer_failed(tl_drain *drain, uint64_t time_ns);

#endif
