/* How much CPU time and memory are in use, and how the CPUs are laid out. Nothing here calls
 * malloc, so it serves inside a program too. */
#ifndef TL_OS_USAGE_H
#define TL_OS_USAGE_H

#include "base/buffer.h"
#include "os/os.h"

/* Inside a program, opening a file takes its next descriptor for a moment, so these stay open. */
typedef struct {
    uint32_t process_id; /* 0 is the caller's own */
    tl_os_file memory, system;
} tl_os_usage;

void tl_os_usage_open(tl_os_usage *usage, uint32_t process_id);
void tl_os_usage_close(tl_os_usage *usage);

/* Of all the process's threads, past and present. False if it has gone. */
bool tl_os_usage_cpu(const tl_os_usage *usage, uint64_t *ns);

/* 0 if it is not known. */
uint64_t tl_os_usage_resident_bytes(tl_os_usage *usage);

/* Time since boot, summed over the machine's CPUs, in some unit. */
typedef struct {
    uint64_t busy, all;
} tl_os_system_time;
bool tl_os_usage_system(tl_os_usage *usage, tl_os_system_time *time);

/* Adds what TL_FACT_TOPOLOGY holds, or nothing if the system does not say. */
void tl_os_usage_topology(tl_buffer *out);

#endif
