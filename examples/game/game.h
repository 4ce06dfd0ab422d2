/* What the game's files share. */
#ifndef GAME_H
#define GAME_H

#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <tickline/tickline.h>

#include <stdbool.h>
#include <stdint.h>

enum { SIDE = 768 }; /* of the screen, in pixels */

/* Try: tickline run --channels -birds -- game */
TICKLINE_CHANNEL(birds, "birds", 1 << 1);
TICKLINE_CHANNEL(gfx, "gfx", 1 << 2);

/* sounds.c: a thread that loads sounds into a cache, and one that mixes them. */
bool sounds_start(void);
void sounds_request(int sound);
void sounds_stop(void);

/* script.c: the level's script, which runs as a fiber. */
void script_start(void);
void script_resume(int frame);
void script_stop(void);

/* overlay.c: what a developer sees in the game itself. */
void overlay_start(void);
void overlay_update(int frame, const uint8_t *screen);
void overlay_stop(void);

#endif
