/* The viewer's HTTP server: the page, and the routes of docs/routes.md, for one trace. It listens
 * on the loopback address only, and has a thread for each connection. */
#ifndef TL_SERVE_SERVER_H
#define TL_SERVE_SERVER_H

#include "record/controls.h"

typedef struct tl_server tl_server;

/* Takes a port, or any free one for 0. It starts no thread, so the caller may still fork. `path`
 * must outlast the server. Null on failure. */
tl_server *tl_server_make(const char *path, uint16_t port, tl_error *error);

/* What the page calls the trace, if not by its path. It must outlast the server. */
void tl_server_name(tl_server *server, const char *name);

/* A run of the build that the page compares the trace with. Call it before starting, and at most
 * TL_DIFF_RUN_LIMIT times. `name` is for the page, and must outlast the server. */
bool tl_server_add_baseline(tl_server *server, const char *path, const char *name, tl_error *error);

/* Cancels what is under way, and waits for it. */
void tl_server_free(tl_server *server);

/* Opens the trace now. Until this or tl_server_lend_controls, the server says that it is waiting.
 */
bool tl_server_open(tl_server *server, tl_error *error);

/* Starts to answer, on threads that inherit the caller's signal mask. `beside_program` lowers their
 * priority, and reports a running program. */
bool tl_server_start(tl_server *server, bool beside_program, tl_error *error);

/* For the recorder, which this never keeps waiting for a query. Controls mean that the file now
 * holds this recording's trace; null takes them back. */
void tl_server_lend_controls(tl_server *server, tl_controls *controls);
void tl_server_program_ended(tl_server *server, int exit_code, int signal);
/* In place of that, for a program that is not our child, and whose status we cannot know. */
void tl_server_detached(tl_server *server, bool program_ended);

uint16_t tl_server_port(const tl_server *server);

/* The page's address, with the token. */
const char *tl_server_url(const tl_server *server);

/* An address that leads this user there once. It may go in a command line, which others can see. */
const char *tl_server_ticket_url(const tl_server *server);

#endif
