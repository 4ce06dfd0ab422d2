/* NOT CUDA: a model of its events, streams, captures, contexts and last error, after the comments
 * in its headers. It stands in for the runtime and the driver, so that the helper's logic runs
 * where there is no GPU. It shows nothing of how a real driver behaves. */
#ifndef TESTS_GPU_CUDA_STAND_IN_H
#define TESTS_GPU_CUDA_STAND_IN_H

#include <cuda_runtime_api.h>
#include <stdint.h>

/* Moves the device's clock on. */
void stand_in_skip(uint64_t ns);
/* Gives a stream that much work. */
void stand_in_occupy(cudaStream_t stream, uint64_t ns);
/* How many more events can be created; negative for any number. */
void stand_in_limit_events(long count);
long stand_in_live_events(void);
/* How often the driver's cuEventSynchronize has been called. */
long stand_in_waits(void);

#endif
