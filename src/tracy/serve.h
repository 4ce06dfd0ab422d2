/* A trace as a Tracy client: it listens on loopback, and tells each window or capture tool that
 * connects the whole trace, one after another. docs/tracy-serve.md says what they get. */
#ifndef TL_TRACY_SERVE_H
#define TL_TRACY_SERVE_H

#include "os/network.h"
#include "query/filter.h"

#include <pthread.h>

/* The functions are called on the server's thread. */
typedef struct {
    const char *path; /* opened anew for each connection */
    tl_filter filter; /* its times and processes */
    void (*say)(void *context, bool is_warning, const char *line);
    /* For a change that is made in Tracy's window; may be null. */
    bool (*set_parameter)(void *context, tl_text name, int64_t value);
    void *context;
} tl_tracy_offer;

typedef struct {
    tl_tracy_offer offer;
    uint16_t port;
    _Atomic bool has_served; /* some connection has been told all of the trace, and has ended */

    /* The rest is private. */
    tl_os_file listener;
    tl_watch watch;
    pthread_t thread;
    bool has_thread, is_lowly;
} tl_tracy_server;

enum { TL_TRACY_USUAL_PORT = -1 }; /* the first that is free of those that Tracy's clients use */

/* Takes the port; 0 is any that is free. It must then stay where it is, until it is closed. */
bool tl_tracy_server_open(tl_tracy_server *server, const tl_tracy_offer *offer, int port,
                          tl_error *error);
/* Connections wait until this. Its thread has the caller's signal mask, and may have a low
 * priority. */
bool tl_tracy_server_start(tl_tracy_server *server, bool is_lowly, tl_error *error);
/* Within moments, whatever the peer does. */
void tl_tracy_server_close(tl_tracy_server *server);

#endif
