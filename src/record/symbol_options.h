/* Where symbols and source are looked for, and what is stored. Zeros are the defaults. */
#ifndef TL_RECORD_SYMBOL_OPTIONS_H
#define TL_RECORD_SYMBOL_OPTIONS_H

#include "base/bytes.h"

typedef struct {
    const char *items[64];
    size_t count;
} tl_folders;

typedef struct {
    tl_folders search; /* for binaries and debug files; an item may be a file */
    tl_folders sources;
    bool without_source, without_code;
    bool asks_servers; /* those in DEBUGINFOD_URLS */
} tl_symbol_options;

#endif
