#include "cli/cli.h"

static int run(int count, char **arguments) {
    (void)count;
    return tl_cli_say("tracy %s is not built yet", arguments[0]);
}

const tl_command tl_command_tracy_capture = {"tracy capture", "", "", run};
