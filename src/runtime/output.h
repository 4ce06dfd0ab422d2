/* TICKLINE_OUTPUT: the program saves its own trace, from the service thread. */
#ifndef TL_RUNTIME_OUTPUT_H
#define TL_RUNTIME_OUTPUT_H

#include "probe/probe.h"

#define TL_OUTPUT_VARIABLE "TICKLINE_OUTPUT"

/* Opens the file that `pattern` names, or says on standard error why it cannot. Signal-safe. */
bool tl_output_open(tl_probe *probe, const char *pattern);

/* Starts the service thread and the crash handlers, if a file is open. */
void tl_output_start(void);

void tl_output_leave_parent(void);

/* ---- Choosing the file (output_path.c) ---- */

typedef struct {
    tl_os_file file;
    char
        path[TL_OS_PATH_SIZE]; /* absolute where possible, since the program may change directory */
    char for_children[TL_OS_PATH_SIZE + 32]; /* an assignment to TL_OUTPUT_VARIABLE */
} tl_output_place;

/* Returns 0 or a negative errno. */
int tl_output_place_open(tl_output_place *place, const char *pattern);

#endif
