/* The crash handlers, which record the crash and have the trace saved. They are there only while
 * the program is recorded. All of this is async-signal-safe. */
#ifndef TL_RUNTIME_CRASH_H
#define TL_RUNTIME_CRASH_H

#include "probe/probe.h"

/* In the order in which they are called. */
typedef enum { TL_SAVER_FILE, TL_SAVER_RING, TL_SAVER_LISTENER, TL_SAVERS } tl_saver_kind;

typedef struct {
    /* On the crashing thread. Unless it is `fatal`, the program's own handler comes next. */
    void (*save)(bool fatal);
    void (*on_thread)(void); /* before each thread's first event; may be null */
} tl_crash_saver;

/* Before any of the rest. */
void tl_crash_open_at_birth(tl_probe *probe);

/* `saver` lasts for ever. Null takes it away. */
void tl_crash_watch(tl_saver_kind kind, const tl_crash_saver *saver);

/* Puts the handlers in if a recorder has come, and takes them out if it has gone. */
void tl_crash_follow_recorder(const tl_probe *probe);

/* Gets in front of handlers that the program has installed since. */
void tl_crash_step_in_front(void);

/* In a forked child: takes them all away. */
void tl_crash_leave_parent(void);

#endif
