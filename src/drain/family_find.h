/* Finding the arena of a running process. */
#ifndef TL_DRAIN_FAMILY_FIND_H
#define TL_DRAIN_FAMILY_FIND_H

#include "base/map.h"
#include "os/processes.h"

/* Describes the process and opens its own arena, as opposed to one that it has inherited or is
 * recording. Returns the descriptor, or:
 *
 *   -ESRCH   there is no such process        -EPERM   it is another user's
 *   -ENOENT  it is not instrumented          -EACCES  the system does not let us look into it
 *   -EEXIST  the caller has it already
 *
 * The caller itself counts as not instrumented. `held` may be null. It maps the inode of each arena
 * that the caller has claimed to its process's id. Those are never opened, since closing them again
 * would end the claim. */
int tl_family_find(uint32_t id, const tl_map *held, tl_os_process *process);

#endif
