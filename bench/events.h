#ifndef BENCH_EVENTS_H
#define BENCH_EVENTS_H

#include <stdlib.h>

#ifdef __cplusplus
extern "C"
#endif
    /* Apart from main, so that it can also be measured from inside a shared object. */
    int
    events_main(int count, char **arguments);

static inline int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

#endif
