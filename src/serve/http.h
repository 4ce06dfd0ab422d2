/* The only part that knows libmicrohttpd: it turns what arrives into a tl_exchange for tl_dispatch,
 * and sends the answer. */
#ifndef TL_SERVE_HTTP_H
#define TL_SERVE_HTTP_H

#include "serve/server.h"

/* Takes a tl_server, and sets its `daemon` if all goes well. */
void tl_http_start(void *server);

/* Closes every connection and waits for its thread. Does nothing if it never started. */
void tl_http_stop(tl_server *server);

#endif
