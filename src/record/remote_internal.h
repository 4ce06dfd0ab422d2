/* Shared by the remote recorder's files. */
#ifndef TL_RECORD_REMOTE_INTERNAL_H
#define TL_RECORD_REMOTE_INTERNAL_H

#include "record/remote.h"
#include "wire/wire.h"

#include <pthread.h>

/* ---- remote_clock.c ---- */

/* The program read its clock at some moment between a ping and its pong. So the shortest round trip
 * says best how the two clocks stand, and is wrong by half its length at most. */
typedef struct {
    char name[64];                              /* of this machine's */
    uint64_t round_trip_ns, theirs_ns, ours_ns; /* the best since the last fact; 0 if none */
    uint64_t period_ns, due_ns;
} tl_remote_clock;

void tl_remote_clock_start(tl_remote_clock *clock);
void tl_remote_clock_ping(tl_link *link);
void tl_remote_clock_hear(tl_remote_clock *clock, tl_input pong, uint64_t heard_ns);
/* Has the program put the best measurement into the file. */
void tl_remote_clock_report(tl_remote_clock *clock, tl_link *link);

/* ---- remote_controls.c ---- */

/* The program's last listing, with the changes that it has yet to make laid over that. */
typedef struct {
    tl_controls controls;
    pthread_mutex_t lock;
    tl_buffer rows;    /* as in a CONTROLS frame */
    tl_buffer changes; /* CHANNEL and PARAMETER frames */
    uint64_t last_change, last_sent;
} tl_remote_controls;

void tl_remote_controls_start(tl_remote_controls *self);
void tl_remote_controls_free(tl_remote_controls *self);
void tl_remote_controls_hear(tl_remote_controls *self, tl_input listing);
/* Queues the changes that are new, or else all that the program has not confirmed. */
void tl_remote_controls_speak(tl_remote_controls *self, tl_link *link, bool all);

/* ---- remote.c and remote_connect.c ---- */

typedef struct {
    tl_recording *recording;
    const tl_remote_options *options;
    tl_os_address address; /* the one that answered */
    tl_link link;
    uint64_t id;       /* of the program's recording; 0 before the first WELCOME */
    uint64_t heard_ns; /* when bytes last came */
    uint64_t stop_ns;  /* when the recording was told to end; 0 until then */
    bool is_tunnelled; /* the address is this machine's, and the program's clock is not */
    bool is_at_fault;  /* the last of the file that came was the seal for a fault */
    bool is_over;      /* for good, with or without a failure */
    tl_remote_clock clock;
    tl_remote_controls controls;
} tl_remote;

/* Ends the recording for this reason, unless it has one. Always false. */
bool tl_remote_fail(tl_remote *self, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sends what is queued, waits for up to `ns`, and reads what has come. */
void tl_remote_exchange(tl_remote *self, uint64_t ns);

/* Both leave the link open with START sent, or the recording over. */
void tl_remote_connect(tl_remote *self);
void tl_remote_reconnect(tl_remote *self);

#endif
