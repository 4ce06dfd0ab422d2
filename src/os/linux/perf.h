/* Shared by the files that use perf_event_open(2).
 *
 * Events that children inherit can only be had for one CPU each. So every followed thread has an
 * event for each CPU and counter, and all those of a CPU write into that CPU's ring. The ring
 * belongs to an idle event of the recorder's own, and so outlives any thread. */
#ifndef TL_OS_LINUX_PERF_H
#define TL_OS_LINUX_PERF_H

#include "base/map.h"
#include "os/linux/linux.h"
#include "os/perf.h"

#include <linux/perf_event.h>

/* The registers that a sample copies, and the DWARF number of each in the kernel's order. */
#if defined(__x86_64__)
#define TL_PERF_REGISTER_MASK UINT64_C(0xff01ff)
#define TL_PERF_DWARF_NUMBERS 0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15
enum { TL_PERF_REGISTERS = 17, TL_PERF_PC_PLACE = 8 };
enum { TL_DWARF_FP = 6, TL_DWARF_SP = 7, TL_DWARF_PC = 16 };
#define TL_CODE_ADDRESS_MASK UINT64_MAX
#elif defined(__aarch64__)
#define TL_PERF_REGISTER_MASK UINT64_C(0x1ffffffff)
#define TL_PERF_DWARF_NUMBERS                                                                      \
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,  \
        26, 27, 28, 29, 30, 31, 32
enum { TL_PERF_REGISTERS = 33, TL_PERF_PC_PLACE = 32 };
enum { TL_DWARF_FP = 29, TL_DWARF_SP = 31, TL_DWARF_PC = 32 };
#define TL_CODE_ADDRESS_MASK (UINT64_MAX >> 16) /* return addresses may be signed above that */
#else
#define TL_PERF_REGISTER_MASK 0 /* frame pointers only */
#define TL_PERF_DWARF_NUMBERS 0
enum { TL_PERF_REGISTERS = 1, TL_PERF_PC_PLACE = 0 };
enum { TL_DWARF_FP = 0, TL_DWARF_SP = 0, TL_DWARF_PC = 0 };
#define TL_CODE_ADDRESS_MASK UINT64_MAX
#endif

typedef struct {
    uint32_t cpu;
    uint32_t counters; /* those that it has */
    int descriptor;
    struct perf_event_mmap_page *page;
    const uint8_t *data;

    /* Places count bytes from the ring's making, and never wrap. */
    uint64_t head, at;
    uint64_t full_at;          /* the head, when the ring last had no room; or 0 */
    uint64_t next_ns, last_ns; /* the times of the records at `at` and before it */
    uint64_t throttled_ns;     /* since when the kernel has been leaving samples out; or 0 */
} tl_perf_ring;

struct tl_os_perf {
    tl_os_perf_terms terms;
    bool counts_losses, inherits_threads_only; /* what this kernel can do */
    uint64_t clock_offset_ns;                  /* of our time namespace, which perf ignores */

    tl_perf_ring *rings, **heap;
    size_t ring_count, ring_size;

    tl_buffer events; /* int: descriptors */
    tl_map sources;   /* an event's id to 256 × its source, plus its counter */
    uint32_t source_count;

    uint64_t read_ns, lost;
    uint64_t record[(UINT16_MAX + 1) / sizeof(uint64_t)]; /* for one that wraps round */
};

/* perf_refusal.c. Each of these sets `why`. */

/* Whether the mere call would be the end of this process. */
bool tl_perf_is_fatal(tl_error *why);
void tl_perf_explain(int error, tl_error *why);
void tl_perf_explain_thread(int error, tl_error *why);
void tl_perf_explain_ring(int error, tl_error *why);

/* A number in /proc/sys/kernel, or `otherwise`. */
long tl_perf_setting(const char *name, long otherwise);

#endif
