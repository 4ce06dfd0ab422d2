#include "cli/cli.h"

static int run(int count, char **arguments) {
    (void)count;
    return tl_cli_say("%s is not built yet", arguments[0]);
}

const tl_command tl_command_sql = {"sql", "query a trace with SQL", "usage: tickline sql\n", run};
