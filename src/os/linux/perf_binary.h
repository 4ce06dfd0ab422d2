/* Shared by the reader of sampled binaries and the unwinder. */
#ifndef TL_OS_LINUX_PERF_BINARY_H
#define TL_OS_LINUX_PERF_BINARY_H

#include "os/unwind.h"

#include <elfutils/libdw.h>

struct tl_os_binary {
    uint64_t serial; /* from 1, and never used again */
    uint32_t machine;
    tl_buffer build_id;
    tl_buffer segments; /* GElf_Phdr: those with code */

    /* Only to unwind. */
    Elf *elf;
    char *memory;
    Dwarf *dwarf;
    Dwarf_CFI *eh_frame, *debug_frame;
};

#endif
