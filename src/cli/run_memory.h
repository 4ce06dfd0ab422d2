/* `tickline run --memory`: getting the shim (shim/shim.h) into the program. */
#ifndef TL_CLI_RUN_MEMORY_H
#define TL_CLI_RUN_MEMORY_H

#include <stdbool.h>

/* Before the program starts; tl_os_preload_end comes once it has. `depth` is the option's value, or
 * null. It warns if this program will not load the shim. False after saying what is wrong. */
bool tl_cli_preload_shim(const char *program, const char *depth);

#endif
