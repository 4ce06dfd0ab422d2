/* What sampling and --memory do to a program that has no instrumentation, beside perf and
 * heaptrack. */
#ifndef BENCH_RIVALS_H
#define BENCH_RIVALS_H

/* Medians of ratios to the bare program. */
typedef struct {
    double work;       /* by the program's own clock */
    double saved, cpu; /* from the command's start to its end, with all its processes */
} slowdown;

typedef struct {
    slowdown ours, theirs;
    double events;      /* the samples or allocations in our last trace */
    double lost_events; /* in all of ours */
} comparison;

comparison compare_sampling(const char *hertz);
comparison compare_memory(void);

#endif
