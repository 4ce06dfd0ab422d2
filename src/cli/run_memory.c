#include "cli/run_memory.h"

#include "base/text.h"
#include "cli/cli.h"
#include "format/stack.h"
#include "os/preload.h"
#include "shim/shim.h"

#include <stdlib.h>

#define SHIM "libtickline-memory.so"

bool tl_cli_preload_shim(const char *program, const char *depth) {
    char path[TL_OS_PATH_SIZE];
    if (depth && !tl_text_parse_number(depth, TL_STACK_LIMIT, &(uint64_t){0}))
        return !tl_cli_say("--memory= needs a number of frames from 0 to %d, not '%s'",
                           TL_STACK_LIMIT, depth);
    /* As built, and as installed. */
    if (!tl_os_preload_find(SHIM, path) && !tl_os_preload_find(TL_SHIM_FOLDER "/" SHIM, path))
        return !tl_cli_say("--memory needs " SHIM
                           ", which is neither beside this command nor in " TL_SHIM_FOLDER
                           " from there");
    const char *obstacle = tl_os_preload_obstacle(program);
    if (obstacle)
        tl_cli_say("warning: %s %s, so --memory cannot see its allocations", program, obstacle);
    if (depth && setenv(TL_SHIM_DEPTH_VARIABLE, depth, 1) != 0)
        return !tl_cli_say("out of memory");
    int result = tl_os_preload_begin(path);
    return result == 0 || !tl_cli_say("cannot preload %s: %s", path, tl_os_error_text(result));
}
