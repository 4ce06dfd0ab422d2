/* TICKLINE_LISTEN and tickline_listen: the program serves its trace over TCP, from a service thread
 * that does nothing else. These are the rest of the runtime's calls to it. */
#ifndef TL_RUNTIME_LISTEN_H
#define TL_RUNTIME_LISTEN_H

#include "probe/probe.h"

/* Inside the opening: keeps the events from now on, if the environment wants a recorder to have
 * them all. Signal-safe. */
void tl_listen_open_at_birth(tl_probe *probe);
/* Listens, and waits for a recorder, as the environment asks. */
void tl_listen_load(tl_probe *probe);

/* After a shutdown: whether it has delivered what it had, or given up. Signal-safe, as is the next.
 */
bool tl_listen_is_done(void);
/* In a forked child, which is then as if it had never listened. */
void tl_listen_leave_parent(void);

#endif
