/* Made runs of a program, for the tests of comparing them. */
#ifndef TESTS_SUPPORT_DIFF_H
#define TESTS_SUPPORT_DIFF_H

#include "support_writer.h"

/* Zeros are the usual: no noise, and `count` is once in each frame. */
typedef struct {
    const char *name;
    double ns;
    int count; /* in the whole run */
    uint32_t line;
    double variety; /* the standard deviation of an instance's logarithm */
    double share;   /* of the instances, which take `extra_ns` to twice that longer */
    double extra_ns;
    int tick_ns; /* the timer's */
} made_zone;

enum { MADE_FRAMES = 40 };

/* The zones end with a null name. With `frames`, there are that many, of the main set. */
void make_run(const char *path, int frames, const made_zone *zones);
#define MAKE_RUN(path, ...) make_run(path, MADE_FRAMES, (const made_zone[]){__VA_ARGS__, {0}})
#define ZONE(zone_name, ...)                                                                       \
    { .name = zone_name, .ns = __VA_ARGS__ }

/* Seeded, with a mean of 0 and a standard deviation of 1. */
double random_normal(void);

#endif
