/* The viewer's part in `tickline run --view`. In a build without the viewer, view_absent.c stands
 * behind this instead of view.c. */
#ifndef TL_CLI_VIEW_H
#define TL_CLI_VIEW_H

#include "record/launch.h"

typedef struct {
    const char *port; /* as it was given; null for any */
    bool no_open;
    struct tl_server *server; /* private */
} tl_view;

/* Takes the port, prints the address, and has the launch bring the viewer along; or says why not.
 */
bool tl_view_join(tl_view *view, tl_launch *launch);

/* After the launch, serves what it recorded until the user has had enough. `child` is null if there
 * is nothing to stay for. Does nothing if the view never joined. */
void tl_view_finish(tl_view *view, const tl_os_child *child);

#endif
