/* Context switches for a TRACE that is made by hand (support_writer.h). */
#ifndef TESTS_SUPPORT_SCHEDULE_H
#define TESTS_SUPPORT_SCHEDULE_H

#include "support_stacks.h"

/* `own` is the process's own track, or null for the first's. */
void put_state(tl_track *own, const tl_track *thread, uint64_t time_ns, tl_thread_state state,
               uint32_t cpu);
#define PUT_STATE(thread, time, state, cpu) put_state(NULL, thread, time, TL_STATE_##state, cpu)

/* Begins a zone that has this stack, as for put_stacked. */
void put_stacked_begin(tl_track *track, uint64_t time_ns, tl_site site, const char *calls);

/* After trace_start, the rest of a trace of 100 ms. Its times, in milliseconds:
 *
 *   main    zones "half" 10-30, with a stack, and "mixed" 45-75; a message at 40, an instant at 43
 *           and a crash at 98, each with a stack
 *           on CPU 0 until 20, blocked until 30, on CPU 1 until 50, preempted until 55,
 *           on CPU 2 until 60, unknown until 70, and then on CPU 0
 *   worker  no zones; a sample at each of 5-24 in "hash", and 25-44 in "flush"
 *           on CPU 3 from 4 to 45; from 50 to 90, on it for a quarter of every 10 us */
void write_scheduled(void);

#endif
