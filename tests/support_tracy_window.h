/* What Tracy's window is to `tickline tracy serve`: it asks what Tracy would ask, and fails the
 * test at anything that would stop Tracy, trip one of its assertions, or overrun one of its arrays.
 */
#ifndef TESTS_SUPPORT_TRACY_WINDOW_H
#define TESTS_SUPPORT_TRACY_WINDOW_H

#include "support.h"
#include "tracy/protocol.h"

typedef struct window window;

/* Starts `tickline tracy serve TRACE --once` on a free port, with more options. */
process *start_serving(const char *const *options, unsigned *port);
/* Connects and greets, and returns the socket. */
int greet_as_tracy(unsigned port, uint32_t version);

window *window_open(unsigned port, uint32_t version);
/* Takes one frame. False once the client has exited, and every query has its answer. */
bool window_read(window *self);
void window_ask(window *self, uint8_t type, uint64_t address, uint32_t extra);
/* Reads to the end, and hangs up. */
window *window_finish(window *self);
/* Hangs up if need be. It is otherwise freed by the next window_open. */
void window_free(void);

const tl_tracy_welcome *window_welcome(const window *self);
/* What it has been told of one kind, a line each, without the kind's word. Times are Tracy's own.
 *
 *   zone     THREAD NAME START-END @DEPTH, and then any of text=, name=, color= and stack=
 *   location NAME FUNCTION FILE:LINE COLOR      message  THREAD TIME TEXT SEVERITY COLOR
 *   frame    SET TIME, or SET START-END         lock     NAME THREAD VERB TIME
 *
 * and likewise group, fiber, image, plot, style, memory, gpu, sample, counted, switch, crash,
 * parameter, info, call, symbol, code and source. */
const char *window_lines(const window *self, const char *kind);
/* The last image, as the wire had it. */
tl_text window_image(const window *self);

#endif
