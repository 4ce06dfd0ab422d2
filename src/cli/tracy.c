#include "cli/cli.h"

static const char help[] =
    "usage: tickline tracy capture HOST:PORT [OPTIONS]\n"
    "       tickline tracy serve FILE [OPTIONS]\n"
    "\n"
    "  capture  record a program that was built with Tracy 0.13 or 0.14\n"
    "  serve    show a trace in Tracy's window\n"
    "\n"
    "tickline tracy capture --help and tickline tracy serve --help say more.\n";

static int run(int count, char **arguments) {
    if (count < 2) {
        (void)fputs(help, stderr);
        return TL_EXIT_BAD;
    }
    if (strcmp(arguments[1], "capture") == 0)
        return tl_command_tracy_capture.run(count - 1, arguments + 1);
    if (strcmp(arguments[1], "serve") == 0)
        return tl_command_tracy_serve.run(count - 1, arguments + 1);
    if (strcmp(arguments[1], "--help") != 0 && strcmp(arguments[1], "-h") != 0)
        return tl_cli_say("tracy takes capture or serve, not '%s'", arguments[1]);
    (void)fputs(help, stdout);
    return TL_EXIT_DONE;
}

const tl_command tl_command_tracy = {
    "tracy", "record a program built with Tracy, or show a trace in Tracy", help, run};
