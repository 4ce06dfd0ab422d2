/* The threads that a --thread option means, and the processes of a --pid. */
#ifndef TL_QUERY_THREADS_H
#define TL_QUERY_THREADS_H

#include "query/filter.h"

/* Puts in `chosen` the id of each thread whose name, group or system id fits a pattern. It is an
 * error if a pattern fits none. */
bool tl_threads_choose(tl_map *chosen, const tl_trace *trace, tl_patterns patterns,
                       tl_error *error);

/* The same for each process that has this pid: an exec or another host makes it several. */
bool tl_processes_choose(tl_map *chosen, const tl_trace *trace, uint64_t pid, tl_error *error);

#endif
