/* The one service thread. It lives only while one of its jobs has something to do. */
#ifndef TL_RUNTIME_SERVICE_H
#define TL_RUNTIME_SERVICE_H

#include "probe/probe.h"

/* After giving a job work: starts the thread if it is not there. Returns 0 or a negative errno. */
int tl_service_need(void);

/* Has it look at its jobs now, if it is there. Async-signal-safe, as is the next. */
void tl_service_ring(void);
bool tl_service_is_this_thread(void);

/* The jobs. Each does what is due, and returns how long it can wait, or TL_SERVICE_NO_WORK. */
#define TL_SERVICE_NO_WORK UINT64_MAX
uint64_t tl_output_serve(void);
uint64_t tl_monitor_serve(void);
uint64_t tl_callbacks_serve(void);

#endif
