#include "cli/cli.h"

static int run(int count, char **arguments) {
    (void)count;
    return tl_cli_say("%s is not built yet", arguments[0]);
}

const tl_command tl_command_diff = {"diff", "compare two builds", "usage: tickline diff\n", run};
