/* The runtime: the program's side of start, fork, crash and exit.
 *
 * A process may hold several copies of the library, even of different versions. One is elected
 * (tl_os_module_elect) and does all the work; the others reach it through this table, which is
 * therefore ABI: members are only ever added, and `size` says which are there. */
#ifndef TL_RUNTIME_RUNTIME_H
#define TL_RUNTIME_RUNTIME_H

#include "probe/probe.h"

typedef struct {
    size_t size;
    /* From each copy's constructor: the first moment at which threads and hooks are safe. */
    void (*start)(void);
    uint32_t (*bind)(tickline_site *site);
    /* Also stores the calling thread's pen in `*cache`, the calling copy's thread-local word. */
    uint32_t (*put)(const tl_probe_event *event, tickline_thread **cache);
} tl_runtime;

/* This copy's. Its functions may change errno. */
extern const tl_runtime tl_runtime_own;

#endif
