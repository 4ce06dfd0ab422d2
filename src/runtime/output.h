/* TICKLINE_OUTPUT and tickline_start: the program saves its own trace, from the service thread. */
#ifndef TL_RUNTIME_OUTPUT_H
#define TL_RUNTIME_OUTPUT_H

#include "probe/probe.h"

#define TL_OUTPUT_VARIABLE "TICKLINE_OUTPUT"

/* Opens the file that `pattern` names, for a reader that is already on, or says on standard error
 * why it cannot. Signal-safe. */
bool tl_output_open_at_birth(tl_probe *probe, const char *pattern);
/* Starts the service thread and the crash handlers, if that opened a file. */
void tl_output_load(void);

/* Both return 0 or a negative errno. `start` returns once events are being taken. Unless it is to
 * wait, `stop` is signal-safe. */
int tl_output_start(tl_probe *probe, const char *pattern);
int tl_output_stop(bool wait);
bool tl_output_is_closed(void);

/* In a forked child. With a probe, it writes a file of its own if its parent had TICKLINE_OUTPUT.
 */
void tl_output_leave_parent(tl_probe *probe);

/* ---- Choosing the file (output_path.c) ---- */

typedef struct {
    tl_os_file file;
    char
        path[TL_OS_PATH_SIZE]; /* absolute where possible, since the program may change directory */
    char for_children[TL_OS_PATH_SIZE + 32]; /* an assignment to TL_OUTPUT_VARIABLE */
} tl_output_place;

/* The pattern with a process id and `mark` before its extension, and in front of it the working
 * directory, which the program may change. `out` has TL_OS_PATH_SIZE bytes. */
void tl_output_pattern_fix(char *out, const char *pattern, const char *mark);

/* Both return 0 or a negative errno. The second is a tl_write_function, and finds the file again if
 * the program closed it. */
int tl_output_place_open(tl_output_place *place, const char *pattern);
int tl_output_place_write(void *context, const void *data, size_t size);

#endif
