/* Programs that are still running: giving orders to the "servant" scene, and looking into processes
 * and into a trace that is being written. */
#ifndef TESTS_SUPPORT_SERVANT_H
#define TESTS_SUPPORT_SERVANT_H

#include "support.h"

/* Waits until it is ready for orders. */
process *await_servant(process *servant);
/* Waits until it has carried them out. Each is a letter; see programs/scenes/family.c. */
void order(process *servant, const char *letters);

/* Polls, and fails the test after a minute. */
#define AWAIT(condition)                                                                           \
    for (int waited_ms_ = 0; !(condition); sleep_ms(5))                                            \
    assert_true((waited_ms_ += 5) < 60000)

/* A number from `tickline info` on TRACE, or -1 if that is no trace yet. */
long long traced_so_far(const char *key);

/* A number from /proc/PID/status, such as "VmRSS". */
long status_of(pid_t id, const char *key);
/* Its descriptors that lead to something with `part` in its name. */
int descriptors_of(pid_t id, const char *part);
/* The memory behind its arena. */
long arena_kib_of(pid_t id);

/* Unless `unshare -rpf` works here. */
void skip_without_containers(void);

#endif
