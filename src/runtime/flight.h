/* The flight recorder, as the program has it: the ring, and snapshots on request, on a crash and on
 * a slow frame or zone. */
#ifndef TL_RUNTIME_FLIGHT_H
#define TL_RUNTIME_FLIGHT_H

#include "probe/probe.h"

/* Reads the environment. The first makes system calls only, and reads into `setting`; the second
 * starts what needs more. */
void tl_flight_open_at_birth(tl_probe *probe, char *setting, size_t room);
void tl_flight_load(void);

/* In a forked child, which gets an empty ring if its parent had one and `probe` is not null. */
void tl_flight_leave_parent(tl_probe *probe, bool may_start_threads);

/* The members of tickline_runtime. */
int tl_runtime_ring_start(uint64_t size);
void tl_runtime_ring_stop(void);
int tl_runtime_snapshot(const char *path);
int tl_runtime_snapshot_configure(const char *path, uint64_t tail_ns, uint32_t most_files);
int tl_runtime_snapshot_trigger(const char *name, int is_frame, uint64_t threshold_ns);

/* ---- For trigger.c ---- */

uint64_t tl_flight_tail_ns(void);
bool tl_flight_has_files_left(void);
void tl_flight_save_automatically(tl_probe *probe, const char *reason);

/* ---- trigger.c ---- */

/* Takes a list such as "frame=50ms,zone:load=1s", and spoils it. False, with nothing added, if it
 * is no such list. */
bool tl_trigger_parse(char *list);
/* Starts the thread, if there is a ring and something to look for. 0 or a negative errno. */
int tl_trigger_start(void);
/* Takes at once the snapshot whose tail is still running, and waits for it for a bounded time. */
void tl_trigger_finish(void);
void tl_trigger_leave_parent(void);

#endif
