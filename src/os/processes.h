/* Other processes: finding them, their descendants and their shared memory, and noticing their end.
 * The conventions are os.h's, and all of this may run on a thread of Tickline's inside a program.
 * Ids are those of the caller's namespace. Any process may end at any moment. */
#ifndef TL_OS_PROCESSES_H
#define TL_OS_PROCESSES_H

#include "base/buffer.h"
#include "os/os.h"

typedef struct {
    uint32_t id, parent;
    uint32_t own_id; /* what it calls itself, which differs in a container */
    bool is_caller, is_another_users;
} tl_os_process;

/* -ESRCH: there is none, or it has ended. A thread's id gives its process. */
int tl_os_process_describe(uint32_t id, tl_os_process *process);

/* As tl_os_arguments. */
size_t tl_os_process_arguments(uint32_t id, char *words, size_t size);

/* `ids` holds uint32_t. The first appends every process; the second, the descendants of those that
 * it holds, parents first and each once. Out of memory, they set `failed`. */
int tl_os_process_list(tl_buffer *ids);
void tl_os_process_add_descendants(tl_buffer *ids);

bool tl_os_process_lacks_thread(uint32_t id, uint32_t thread_id);

/* Visits what the process holds from tl_os_shared_create, its own or not, until `visit` returns
 * true. A handle names the memory without opening it, since closing an open descriptor would end
 * the caller's claim. -ENOENT: no visit returned true. -EACCES: the system does not let us look. */
int tl_os_process_visit_shared(uint32_t id, bool (*visit)(void *context, const tl_os_file *handle),
                               void *context);
int tl_os_shared_open(const tl_os_file *handle);

/* Tells one process from any that gets its id later. */
typedef struct {
    uint32_t id;
    int descriptor; /* private */
    uint64_t birth; /* private */
} tl_os_watch;

/* A descriptor makes checks cheaper, but cannot be verified, so it is not for use in a program. */
void tl_os_watch_start(tl_os_watch *watch, uint32_t id, bool with_descriptor);
/* True once all its threads have ended, whether or not its parent has noticed. */
bool tl_os_watch_has_ended(const tl_os_watch *watch);
void tl_os_watch_stop(tl_os_watch *watch);

#endif
