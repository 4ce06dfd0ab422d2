/* Call stacks, from the program's side. All but tl_stacks_load is async-signal-safe. */
#ifndef TL_RUNTIME_STACKS_H
#define TL_RUNTIME_STACKS_H

#include "os/stack.h"
#include "probe/probe.h"

/* Reads the environment. The first is part of the opening, and the second of tl_runtime_load. */
void tl_stacks_open_at_birth(const tl_probe *probe);
void tl_stacks_load(void);
/* In a forked child. */
void tl_stacks_leave_parent(void);

/* These two are tickline_runtime's `stack` and `stacks_set`. */
uint32_t tl_runtime_stack(tickline_site *site, uint32_t request, const tl_os_caller *caller);
void tl_runtime_stacks_set(uint32_t depth, uint32_t kinds);

/* Records a crash of the calling thread, if there is a reader, with the stack at a signal handler's
 * third argument. `extra` is tl_crash_extra's. If the signal came inside an event, the crash is
 * recorded only if it `is_fatal`, which promises that the event will never go on. */
void tl_stacks_record_crash(uint64_t address, uint64_t extra, const void *context, bool is_fatal);

#endif
