/* Where a command's data goes, as a stream: standard output for "-", a draft (os/draft.h) for a
 * regular file, and otherwise the pipe or device itself. For the tools only. Results are as in
 * os.h. */
#ifndef TL_OS_OUTLET_H
#define TL_OS_OUTLET_H

#include "os/draft.h"

#include <stdio.h>

typedef struct {
    FILE *stream;
    int descriptor;
    int error; /* of the first write that failed, which a stream would forget */
    bool is_terminal;
    tl_os_draft draft; /* its descriptor is -1 if there is none */
} tl_os_outlet;

/* It must stay where it is until it is closed. */
int tl_os_outlet_open(tl_os_outlet *outlet, const char *path);
/* With `keep`, a draft takes its name, if all of it was written. Only after success in opening. */
int tl_os_outlet_close(tl_os_outlet *outlet, bool keep);

#endif
