/* Being an arena's one recorder, from another process. A recorder holds a lock on the arena's file,
 * which is how a second one is refused and how the program learns that the first was killed. The
 * lock belongs to the process, and goes when it closes any descriptor of that file. */
#ifndef TL_ARENA_RECORDER_H
#define TL_ARENA_RECORDER_H

#include "arena/arena.h"

/* A recorder takes an arena that was handed to it within moments, unless it has died first. */
#define TL_RECORDER_CLAIM_NS (5 * TL_SECOND)

/* Maps and checks another process's arena. After success, tl_recorder_unmap is needed. */
bool tl_recorder_map(tl_arena *arena, int descriptor, tl_error *error);
void tl_recorder_unmap(const tl_arena *arena);

typedef struct {
    bool handed_over; /* the program sent the arena, with the recorder's bit on from birth */
    bool drops;       /* threads that find no room drop their events rather than wait */
    /* Where children that are forked from now on hand their arenas over; null leaves it. They
     * inherit this, `drops` and the channels. */
    const char *inbox;
    /* A list such as "-gfx,+net", under TL_CHANNEL_LIST_SIZE bytes, or null. It holds for channels
     * yet to be used too, and until the release. */
    const char *channels;
    uint32_t stacks; /* a tl_stacks_choice, until the release too; 0 leaves the program's */
} tl_recorder_terms;

typedef enum { TL_CLAIM_TAKEN, TL_CLAIM_BUSY, TL_CLAIM_SHUT_DOWN } tl_claim;

/* Clears away what a killed recorder left. Unless it was handed over, the reader is then off, and
 * tl_drain_start switches it on. With BUSY, `*other` is the other recorder's pid, or 0. */
tl_claim tl_recorder_claim(const tl_arena *arena, int descriptor, tl_recorder_terms terms,
                           uint32_t *other);

/* Switches the reader off, lets go of its chunks and its channel list, and, if the program is then
 * idle, gives the pool's memory back to the system. Closing the descriptor ends the claim. It also
 * turns away an arena that was handed over and is not wanted. */
void tl_recorder_release(const tl_arena *arena);

/* For the program: if its recorder has died, does that in its place and returns true. */
bool tl_recorder_bury(const tl_arena *arena, const tl_os_file *file);

#endif
