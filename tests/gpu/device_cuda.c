/* Linked once with CUDA's runtime and once, with STAND_IN defined, with cuda_stand_in.c. All
 * threads share one stream. */
#include "cuda_stand_in.h"
#include "device.h"
#include "sizes.h"

#include <tickline/cuda.h>

#include <pthread.h>
#include <stdio.h>

#define CHECK(call) REQUIRE((call) == cudaSuccess)

enum { BUFFER_SIZE = 1 << 24 };

static tickline_cuda *context;
static cudaStream_t stream;
static void *buffer;
static CUresult (*real_record)(CUevent, CUstream);

static CUresult record(CUevent event, CUstream on) {
    device_calls++;
    return real_record(event, on);
}

/* The context comes first, while the thread has no device yet. */
void device_open(uint32_t zones) {
    context = tickline_cuda_create("under test", zones);
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess || !count) {
        REQUIRE(!context);
        printf("CUDA finds no GPU (its error %d)\n", (int)error);
        exit(NO_GPU);
    }
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&buffer, BUFFER_SIZE));
    if (context) {
        real_record = context->EventRecord;
        context->EventRecord = record;
    }
}

void device_close(void) {
    tickline_cuda_destroy(context);
    CHECK(cudaGetLastError());
    CHECK(cudaFree(buffer));
#ifdef STAND_IN
    REQUIRE(stand_in_live_events() == 0);
#endif
}

tickline_queries *device_pool(void) {
    return context ? &context->pool : NULL;
}

void device_start(void) {}

tickline_gpu_zone device_begin(const char *name) {
    TICKLINE_CUDA_BEGIN_DYNAMIC_IN(gfx, zone, context, stream, name);
    return zone;
}

void device_end(tickline_gpu_zone zone) {
    TICKLINE_CUDA_END(zone);
}

void device_use_every_form(void) {
    USE_EVERY_FORM(CUDA, context, NULL);
    CHECK(cudaStreamSynchronize(NULL));
}

void device_work(void) {
    CHECK(cudaMemsetAsync(buffer, 1, BUFFER_SIZE, stream));
}

void device_run(void) {
    CHECK(cudaStreamSynchronize(stream));
}

void device_collect(void) {
#ifdef STAND_IN
    const long waits = stand_in_waits();
    tickline_cuda_collect(context);
    REQUIRE(stand_in_waits() == waits);
#else
    tickline_cuda_collect(context);
#endif
}

/* ---- Scenes ---- */

/* The program's own events lie just inside the zone and just outside it. */
static void play_elapsed(void) {
    cudaEvent_t events[4];
    float inside_ms, outside_ms;
    for (int i = 0; i < 4; i++)
        CHECK(cudaEventCreate(&events[i]));
    CHECK(cudaEventRecord(events[0], stream));
    const tickline_gpu_zone zone = device_begin("timed");
    CHECK(cudaEventRecord(events[1], stream));
    for (int i = 0; i < 100; i++)
        device_work();
    CHECK(cudaEventRecord(events[2], stream));
    device_end(zone);
    CHECK(cudaEventRecord(events[3], stream));
    finish_batch();
    CHECK(cudaEventElapsedTime(&inside_ms, events[1], events[2]));
    CHECK(cudaEventElapsedTime(&outside_ms, events[0], events[3]));
    printf("inside %.0f\noutside %.0f\n", inside_ms * 1e6, outside_ms * 1e6);
    for (int i = 0; i < 4; i++)
        CHECK(cudaEventDestroy(events[i]));
}

static void *create_another(void *unused) {
    tickline_cuda *another = tickline_cuda_create("from a new thread", 1);
    REQUIRE(another != NULL);
    tickline_cuda_destroy(another);
    return unused;
}

static void play_capture(void) {
    pthread_t thread;
    cudaGraph_t graph;
    device_end(device_begin("before"));
    const tickline_gpu_zone into = device_begin("into the capture");
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    device_end(into);
    const tickline_gpu_zone inside = device_begin("in the capture");
    device_work();
    device_end(inside);
    TICKLINE_CUDA_BEGIN(legacy, context, NULL, "on the legacy stream");
    TICKLINE_CUDA_END(legacy);
    device_collect();
    REQUIRE(pthread_create(&thread, NULL, create_another, NULL) == 0);
    pthread_join(thread, NULL);
    CHECK(cudaStreamEndCapture(stream, &graph));
    run_zone("after");
}

static void play_last_error(void) {
    const cudaError_t error = cudaSetDevice(1000);
    REQUIRE(error != cudaSuccess);
    tickline_cuda_destroy(tickline_cuda_create("another", 1));
    const tickline_gpu_zone zone = device_begin("zone");
    device_work();
    device_end(zone);
    device_collect();
    finish_batch();
    REQUIRE(cudaGetLastError() == error);
}

#ifdef STAND_IN
static const uint64_t hour_ns = 3600 * TICKLINE_SECOND_;

/* Behind five hours of work, zones of 1,001 ns follow one another at 3,003 ns. A float of five
 * hours moves in steps of 2 ms. */
static void play_hours(void) {
    stand_in_occupy(stream, 5 * hour_ns);
    for (int i = 0; i < 10; i++) {
        const tickline_gpu_zone zone = device_begin("late");
        stand_in_occupy(stream, 1001);
        device_end(zone);
        stand_in_occupy(stream, 2002);
    }
    stand_in_skip(6 * hour_ns);
}

static void play_held(void) {
    cudaStream_t other;
    CHECK(cudaStreamCreate(&other));
    TICKLINE_CUDA_BEGIN(held, context, other, "held");
    stand_in_occupy(other, hour_ns);
    TICKLINE_CUDA_END(held);
    for (int i = 0; i < 10; i++)
        run_zone("later");
}

static void play_no_events(void) {
    for (long events = 0; events < 6; events++) {
        stand_in_limit_events(events);
        REQUIRE(!tickline_cuda_create("short of events", 2));
    }
}
#endif

const scene device_scenes[] = {
    {"elapsed", play_elapsed, 0},
    {"capture", play_capture, 0},
    {"last_error", play_last_error, 0},
#ifdef STAND_IN
    {"hours", play_hours, 0},
    {"held", play_held, 2},
    {"no_events", play_no_events, 1},
#endif
    {0},
};
