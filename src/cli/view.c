#include "cli/view.h"

#include "base/text.h"
#include "cli/cli.h"
#include "serve/server.h"

#include <errno.h>

static const char help[] =
    "usage: tickline view FILE [--port N] [--no-open]\n"
    "\n"
    "Shows a trace in the browser, until Ctrl-C. A file that is still being written is followed.\n"
    "The first line of output is the page's address. Whoever has it, and can reach this machine's\n"
    "loopback address, can read the trace.\n"
    "\n"
    "  --port N   listen on this port of 127.0.0.1 (default: any that is free)\n"
    "  --no-open  do not open a browser\n";

bool tl_view_parse_port(const char *given, tl_view_options *options) {
    uint64_t port;
    if (!tl_text_parse_number(given, UINT16_MAX, &port))
        return !tl_cli_say("--port needs a number from 0 to 65535, not '%s'", given);
    options->port = (uint16_t)port;
    return true;
}

static void open_browser(const tl_server *server, const tl_view_options *options) {
    int result = options->no_open ? 0 : tl_os_browser_open(tl_server_ticket_url(server));
    if (result < 0 && result != -ENODEV)
        tl_cli_say("cannot start a browser (%s); open that address in one, or set BROWSER",
                   tl_os_error_text(result));
    if (options->no_open || tl_os_is_desktop())
        return;
    tl_os_machine machine;
    tl_os_machine_describe(&machine);
    unsigned port = tl_server_port(server);
    tl_cli_say("to open that address on another machine, first run there: "
               "ssh -N -L %u:127.0.0.1:%u %s",
               port, port, machine.host);
}

static int serve(tl_server *server, const tl_view_options *options) {
    tl_error error;
    tl_os_hold_signals();
    if (!tl_server_open(server, &error) || !tl_server_start(server, false, &error))
        return tl_cli_say("%s", error.message);
    if (puts(tl_server_url(server)) < 0 || fflush(stdout) != 0)
        return tl_cli_say("cannot write the output: %s", strerror(errno));
    open_browser(server, options);
    tl_cli_say("serving until Ctrl-C");
    tl_os_await_interrupt();
    return TL_EXIT_DONE;
}

static int view(int count, char **arguments) {
    static const struct option known[] = {{"port", required_argument, NULL, 'p'},
                                          {"no-open", no_argument, NULL, 'n'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    tl_view_options options = {0};
    for (int option;
         (option = tl_cli_option(&tl_command_view, count, arguments, ":h", known)) != -1;) {
        if (option == 'n')
            options.no_open = true;
        else if (!tl_view_parse_port(optarg, &options))
            return TL_EXIT_BAD;
    }
    if (optind + 1 != count)
        return tl_cli_say("view takes one trace file; see tickline view --help");
    tl_error error;
    tl_server *server = tl_server_make(arguments[optind], options.port, &error);
    if (!server)
        return tl_cli_say("%s", error.message);
    int status = serve(server, &options);
    tl_server_free(server);
    return status;
}

const tl_command tl_command_view = {"view", "show a trace in the browser", help, view};
