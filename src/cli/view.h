/* What `tickline view` and `tickline run --view` share. In a build without the viewer, only
 * view_absent.c stands behind it. */
#ifndef TL_CLI_VIEW_H
#define TL_CLI_VIEW_H

#include "record/launch.h"

typedef struct {
    uint16_t port; /* 0 for any */
    bool no_open;
} tl_view_options;

/* Reads the value of --port, or says why not. */
bool tl_view_parse_port(const char *given, tl_view_options *options);

/* Takes the port, and has the launch bring the viewer along; or says why not. */
bool tl_view_prepare(tl_launch *launch, const tl_view_options *options);

/* After the launch: goes on serving what it recorded, until the user has had enough. `child` is
 * null if there is nothing to stay for. */
void tl_view_finish(const tl_os_child *child);

#endif
