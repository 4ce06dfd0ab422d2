/* The sampler: puts the kernel's samples and context switches into the trace that a family's drains
 * write. It needs nothing of the processes, which need not be instrumented. */
#ifndef TL_RECORD_SAMPLER_H
#define TL_RECORD_SAMPLER_H

#include "drain/family.h"
#include "os/perf.h"

enum { TL_SAMPLING_HZ = 1000, TL_SAMPLING_STACK = 16 << 10 }; /* defaults */

typedef struct {
    /* What was asked for. With no counter, only switches are recorded. */
    bool is_wanted;
    tl_os_perf_terms terms;
    /* Is told at once of whatever cannot be had. */
    int (*say)(const char *format, ...) __attribute__((format(printf, 1, 2)));

    /* The sampler keeps these up to date. */
    bool is_on;
    uint64_t samples, switches, lost;
    uint64_t shallow; /* samples whose function has no known caller */
} tl_sampling;

typedef struct tl_sampler tl_sampler;

/* The first is for a child that is about to execute its program; the second for a running process
 * and its descendants. Both are null only if nothing is wanted, or out of memory. Where the system
 * refuses, `is_on` stays false, and all that the sampler does is to put the reason in the trace. */
tl_sampler *tl_sampler_for_child(tl_sampling *sampling, uint32_t process_id);
tl_sampler *tl_sampler_attach(tl_sampling *sampling, uint32_t process_id);

/* The rest do nothing for null. */

/* Before the family has a member. The sampler uses its writer, and begins the trace if need be.
 * Returns when an attach began, which the trace must not start after; otherwise 0. */
uint64_t tl_sampler_join(tl_sampler *sampler, tl_family *family);

/* Writes what has come, and returns how long to wait before the next call. */
uint64_t tl_sampler_poll(tl_sampler *sampler);

/* Stops the sampling and writes the rest, just before tl_family_finish. Returns how many processes
 * are still running that have no drain. */
uint32_t tl_sampler_finish(tl_sampler *sampler);

void tl_sampler_free(tl_sampler *sampler);

#endif
