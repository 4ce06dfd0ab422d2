/* A program that gets profiled is scenes.c and one device_*.c, which is all that knows the API.
 *
 *   gpu_subject_API SCENE [VARIANT] */
#ifndef TESTS_GPU_DEVICE_H
#define TESTS_GPU_DEVICE_H

#include "forms.h"

#include <stdatomic.h>

#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)
void require(int holds, const char *condition, const char *file, int line);

typedef struct {
    const char *name;
    void (*play)(void);
    uint32_t zones; /* the pool's size */
} scene;

/* ---- From scenes.c ---- */

int is_variant(const char *name);
void sleep_us(long us);
/* Runs the batch, leaves the message "finished", and collects. */
void finish_batch(void);
/* A batch of one zone. */
void run_zone(const char *name);

/* ---- From the device. Each thread has a batch of commands, and may use all but the first two.
 * ---- */

void device_open(uint32_t zones);
void device_close(void);
tickline_queries *device_pool(void); /* null if the helper's context is */

void device_start(void);
tickline_gpu_zone device_begin(const char *name); /* in the channel gfx */
void device_end(tickline_gpu_zone zone);
void device_use_every_form(void);
void device_work(void);
void device_run(void); /* and waits for the batch, and for all that the helper has submitted */
void device_collect(void);

extern atomic_long device_calls;    /* the helper's, that give the GPU something to do */
extern const scene device_scenes[]; /* its own, up to one without a name */

#endif
