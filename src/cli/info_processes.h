/* The processes in the text of tickline info. It stays short however many they are. */
#ifndef TL_CLI_INFO_PROCESSES_H
#define TL_CLI_INFO_PROCESSES_H

#include "query/info_page.h"

void tl_cli_add_processes_text(tl_info_page *page);

#endif
