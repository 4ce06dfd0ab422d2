/* Chrome's JSON, for the commands that take it in place of a trace. */
#ifndef TL_CLI_IMPORT_H
#define TL_CLI_IMPORT_H

/* Imports it to a file with no name, once for each path. Returns where that can be opened for as
 * long as this process lasts, or null after saying why not. */
const char *tl_cli_import_for_now(const char *path);

#endif
