/* Where a CPU is in its machine, from the fact TL_FACT_TOPOLOGY. */
#ifndef TL_QUERY_TOPOLOGY_H
#define TL_QUERY_TOPOLOGY_H

#include "query/processes.h"

/* The process's own, or else that of another on its host. Empty if there is none. */
tl_text tl_topology_of(const tl_processes *processes, uint32_t process);

/* False if it does not say. */
bool tl_topology_place(tl_text topology, uint32_t cpu, uint64_t *package, uint64_t *core);

#endif
