/* Telling one peer one trace, after the greeting. It knows no sockets: a peer is only bytes in and
 * bytes out. */
#ifndef TL_TRACY_SERVE_FEED_H
#define TL_TRACY_SERVE_FEED_H

#include "tracy/protocol.h"
#include "tracy/serve.h"

typedef struct tl_tracy_peer {
    /* Sends all of `out`, and adds to the inbox whatever has come. If nothing has, it may wait for
     * up to `wait_ns`. False once the connection is over. */
    bool (*exchange)(struct tl_tracy_peer *self, tl_text out, uint64_t wait_ns);
    tl_buffer inbox; /* queries, which are not trusted; the feed takes out those that are whole */
} tl_tracy_peer;

/* Returns when the connection is over, after saying what Tracy could not be given. A trace that
 * grows is followed. True if the peer took its leave after it had been told everything. */
bool tl_tracy_feed(tl_trace *trace, const tl_tracy_offer *offer, const tl_tracy_protocol *protocol,
                   tl_tracy_peer *peer);

void tl_tracy_say(const tl_tracy_offer *offer, bool is_warning, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
