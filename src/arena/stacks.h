/* Call stacks in the arena: which events get one, and how a recorder asks for them.
 *
 * A stack is an event of its own, a STACK, with the site of the event that it is for. That one
 * follows, though not always at once: working out its arguments may raise others. A STACK's bytes
 * are frames (os/stack.h), its extent's offset is the TICKLINE_STACKS_ bit of that event, and it
 * has no time. */
#ifndef TL_ARENA_STACKS_H
#define TL_ARENA_STACKS_H

#include "arena/arena.h"

#define TL_STACKS_VARIABLE "TICKLINE_STACKS"
#define TL_STACKS_FORM                                                                             \
    "a depth from 1 to 256, or any of zones, messages, instants, allocations, frees and memory, "  \
    "or both, such as 16,zones,allocations"

enum { TL_STACKS_DEFAULT_DEPTH = 32 };

/* A channel's word while it records and all its events may need a stack. Being below zero, it sends
 * each of them to the library first, at no cost to any other time. */
enum { TL_STATE_WITH_STACKS = -2 };

/* The TICKLINE_STACKS_ bit of each kind of event; 0 for those that never have a stack. */
extern const uint8_t tl_stacks_bits[TL_KIND_MASK + 1];

/* Stacks for a whole run, as one word; 0 is none. */
static inline uint32_t tl_stacks_choice(uint32_t depth, uint32_t kinds) {
    kinds &= TICKLINE_STACKS_ALL;
    return depth && kinds ? (uint32_t)tl_min(depth, TICKLINE_STACK_LIMIT) << 8 | kinds : 0;
}

static inline uint32_t tl_stacks_depth(uint32_t choice) {
    return (uint32_t)tl_min(choice >> 8, TICKLINE_STACK_LIMIT);
}

/* Reads TL_STACKS_FORM, or 0 for none. */
bool tl_stacks_parse(tl_text text, uint32_t *choice);

/* A recorder's choice overrules the program's. */
static inline uint32_t tl_stacks_chosen(const tl_arena_header *header) {
    uint32_t choice = atomic_load(&header->recorder_stacks);
    return choice ? choice : atomic_load(&header->stacks);
}

#endif
