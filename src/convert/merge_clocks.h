/* Putting the inputs of a merge on one clock, which is the first input's.
 *
 * A *tie* says what a named clock read at each time of an input. A process's CLOCK fact is an exact
 * one, and its CLOCK_OFFSET facts are measured ones. Inputs are placed along the least uncertain
 * chain of ties, and by their wall clocks only where there is none.
 *
 * A merge moves times, after which CLOCK alone would be a false tie. So it adds CLOCK_OFFSET facts
 * that name the process's own clock and have no uncertainty, and those take its place. */
#ifndef TL_CONVERT_MERGE_CLOCKS_H
#define TL_CONVERT_MERGE_CLOCKS_H

#include "convert/merge.h"

/* Fills in each input's alignment and map, and the merged trace's header times. No time is mapped
 * below 0. False when out of memory. */
bool tl_merge_align(tl_merge_input *inputs, size_t count, uint64_t *origin_ns, uint64_t *wall_ns);

/* ---- merge_facts.c ---- */

/* A CLOCK_OFFSET fact. */
typedef struct {
    tl_text clock;
    tl_time_knot knot;
    int64_t uncertainty_ns;
} tl_clock_offset;

bool tl_clock_offset_parse(tl_text text, tl_clock_offset *offset);

/* The simplest map that agrees with measurements of one clock, which it reorders. Returns
 * how far it may be from the truth at any of them. */
int64_t tl_clock_offsets_fit(tl_clock_offset *offsets, size_t count, tl_time_map *map);

/* Writes a process's facts as they hold after the input's map. False when out of memory. */
bool tl_merge_write_facts(tl_writer *writer, uint32_t copied, const tl_merge_input *input,
                          const tl_fact *facts, size_t count);

#endif
