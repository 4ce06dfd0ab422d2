/* Plots of a process's CPU use and resident memory, and of its machine's CPU use. */
#ifndef TL_DRAIN_USAGE_H
#define TL_DRAIN_USAGE_H

#include "format/writer.h"
#include "os/usage.h"

/* All zeros is one that plots nothing. */
typedef struct {
    bool is_on, is_quiet;
    uint8_t declared; /* a bit for each plot whose format has been written */
    tl_os_usage os;
    uint64_t read_ns, cpu_ns;
    tl_os_system_time system; /* zeros until this process plots it */
} tl_usage;

/* `process_id` is 0 for the caller's own. */
void tl_usage_start(tl_usage *usage, uint32_t process_id);

/* Writes the points that are due on the process's own track, and leaves that track's time as it
 * was. One of a writer's processes at a time plots the machine. */
void tl_usage_poll(tl_usage *usage, tl_writer *writer, tl_track *own, uint64_t now_ns);

/* With the writer, if the trace goes on without the process; otherwise with null. */
void tl_usage_stop(tl_usage *usage, tl_writer *writer);

#endif
