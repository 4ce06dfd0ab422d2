/* Snapshots and recordings of one program under load, many times over. */
#ifndef BENCH_SOAK_H
#define BENCH_SOAK_H

typedef enum { SOAK_SNAPSHOTS, SOAK_ATTACH, SOAK_REMOTE } soak_kind;
enum { SOAK_CYCLES = 200 };

typedef struct {
    double early_mib, late_mib; /* the program's: medians over the second and the last tenth */
    double more_descriptors, more_threads, more_mappings; /* the same, late less early */
    double bad_files;                                     /* not whole, empty, or with a problem */
    double lost_events, zones, cycle_ms;                  /* a sum; medians */
} soak_result;

soak_result soak_run(soak_kind kind);

#endif
