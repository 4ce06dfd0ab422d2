#include "cli/cli.h"
#include "convert/chrome_export.h"
#include "os/os.h"

#include <errno.h>

static const char help[] =
    "usage: tickline export FILE --format chrome [-o FILE]\n"
    "\n"
    "Writes a trace in another tool's format.\n"
    "\n"
    "  -f, --format chrome  Trace Event JSON, for ui.perfetto.dev and speedscope\n"
    "  -o, --output FILE    where to write (default, and -: standard output)\n";

static int export(int count, char **arguments) {
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *format = NULL, *output = "-";
    for (int option;
         (option = tl_cli_option(&tl_command_export, count, arguments, ":hf:o:", options)) != -1;)
        *(option == 'f' ? &format : &output) = optarg;
    if (!format)
        return tl_cli_say("export needs --format chrome; see tickline export --help");
    if (strcmp(format, "chrome") != 0)
        return tl_cli_say("unknown format '%s'; the formats are: chrome", format);
    tl_trace trace;
    if (!tl_cli_open(&tl_command_export, count, arguments, &trace))
        return TL_EXIT_BAD;

    const char *input = arguments[optind];
    bool is_input = tl_os_same_file(input, output);
    FILE *out = strcmp(output, "-") == 0 ? stdout : is_input ? NULL : fopen(output, "we");
    if (!out) {
        tl_cli_say("cannot write %s: %s", output,
                   is_input ? "it is the trace itself" : strerror(errno));
        tl_trace_close(&trace);
        return TL_EXIT_BAD;
    }
    int status = tl_chrome_export(&trace, out) ? TL_EXIT_DONE : tl_cli_say("out of memory");
    status = tl_cli_close(&trace, input, out, status);
    if (out != stdout && fclose(out) != 0 && status == TL_EXIT_DONE)
        status = tl_cli_say("cannot write %s: %s", output, strerror(errno));
    return status;
}

const tl_command tl_command_export = {"export", "write a trace for another viewer", help, export};
