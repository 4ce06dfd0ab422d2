/* The options for symbols and source, which the recorders share with `tickline symbolize`. */
#ifndef TL_CLI_SYMBOLIZE_H
#define TL_CLI_SYMBOLIZE_H

#include "cli/cli.h"
#include "record/symbol_options.h"

enum { TL_OPTION_SEARCH = 1024, TL_OPTION_SOURCE, TL_OPTION_NO_SOURCE, TL_OPTION_NO_CODE };

/* For a command's `struct option`s. */
#define TL_SYMBOL_OPTIONS                                                                          \
    {"search", required_argument, NULL, TL_OPTION_SEARCH},                                         \
        {"source", required_argument, NULL, TL_OPTION_SOURCE},                                     \
        {"no-source", no_argument, NULL, TL_OPTION_NO_SOURCE}, {                                   \
        "no-code", no_argument, NULL, TL_OPTION_NO_CODE                                            \
    }

#define TL_SYMBOL_HELP                                                                             \
    "  --search DIR       look under this folder for binaries and debug files; may be repeated\n"  \
    "  --source DIR       look under this folder for source files; may be repeated\n"              \
    "  --no-source        store no source files in the trace\n"                                    \
    "  --no-code          store no machine code in the trace\n"

/* Takes one of those, with `optarg`, or says what is wrong with it. Any other is passed over. */
bool tl_cli_symbol_option(tl_symbol_options *options, int option);

/* After a recording from another machine: symbolizes the file if the options give a folder, and
 * says how that went. */
void tl_cli_symbolize_remote(const char *path, const tl_symbol_options *options, bool is_quiet);

#endif
