/* Every macro of a helper, used once. */
#ifndef TESTS_GPU_FORMS_H
#define TESTS_GPU_FORMS_H

#include <tickline/gpu_pool.h>

TICKLINE_CHANNEL(gfx, "gfx", 0);

/* Eight nested zones: four "plain" and four "gfx". `...` is the context and its stream. */
#define USE_EVERY_FORM(API, ...)                                                                   \
    do {                                                                                           \
        const char *const names[] = {"plain", "gfx"};                                              \
        TICKLINE_##API##_ZONE(__VA_ARGS__, "plain");                                               \
        TICKLINE_ZONE("on the CPU, in the same block");                                            \
        {                                                                                          \
            TICKLINE_##API##_ZONE_DYNAMIC(__VA_ARGS__, names[0]);                                  \
            {                                                                                      \
                TICKLINE_##API##_ZONE_IN(gfx, __VA_ARGS__, "gfx");                                 \
                {                                                                                  \
                    TICKLINE_##API##_ZONE_DYNAMIC_IN(gfx, __VA_ARGS__, names[1]);                  \
                    TICKLINE_##API##_BEGIN(first, __VA_ARGS__, "plain");                           \
                    TICKLINE_##API##_BEGIN_DYNAMIC(second, __VA_ARGS__, names[0]);                 \
                    TICKLINE_##API##_BEGIN_IN(gfx, third, __VA_ARGS__, "gfx");                     \
                    TICKLINE_##API##_BEGIN_DYNAMIC_IN(gfx, fourth, __VA_ARGS__, names[1]);         \
                    TICKLINE_##API##_END(fourth);                                                  \
                    TICKLINE_##API##_END(third);                                                   \
                    TICKLINE_##API##_END(second);                                                  \
                    TICKLINE_##API##_END(first);                                                   \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
    } while (0)

#endif
