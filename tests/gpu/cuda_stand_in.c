/* A stream is the time at which its work will be done, and an event is a copy of that time. */
#include "cuda_stand_in.h"

#include <cuda.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct CUstream_st {
    _Atomic uint64_t done_ns;
    int is_captured;
};

struct CUevent_st {
    uint64_t time_ns; /* 0 until it is recorded */
};

enum { MOST_STREAMS = 16, WORK_NS = 100000 };

static struct CUstream_st streams[MOST_STREAMS]; /* the first is the legacy one */
static atomic_int stream_count = 1, capture_count, is_capture_spoiled;
static _Atomic uint64_t skipped_ns;
static atomic_long events_left = -1, live_events, waits;
static char the_context;

static _Thread_local cudaError_t last_error;
static _Thread_local CUstreamCaptureMode capture_mode;
static _Thread_local int is_bound, pushed;

/* Its clock has another origin than the CPU's, and gains 50 parts in a million. */
static uint64_t device_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const uint64_t ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return ns + ns / 20000 + skipped_ns + 123456789012;
}

static CUstream stream_of(CUstream handle) {
    return !handle || handle == CU_STREAM_LEGACY ? streams : handle;
}

/* Returns when the stream will be done. */
static uint64_t add_work(CUstream stream, uint64_t ns) {
    uint64_t done_ns = stream->done_ns, new_ns;
    do {
        const uint64_t now_ns = device_ns();
        new_ns = (done_ns > now_ns ? done_ns : now_ns) + ns;
    } while (!atomic_compare_exchange_weak(&stream->done_ns, &done_ns, new_ns));
    return new_ns;
}

static void wait_until(uint64_t time_ns) {
    while (device_ns() < time_ns)
        nanosleep(&(struct timespec){0, 20000}, NULL);
}

void stand_in_skip(uint64_t ns) {
    skipped_ns += ns;
}

void stand_in_occupy(cudaStream_t stream, uint64_t ns) {
    (void)add_work(stream_of(stream), ns);
}

void stand_in_limit_events(long count) {
    events_left = count;
}

long stand_in_live_events(void) {
    return live_events;
}

long stand_in_waits(void) {
    return waits;
}

/* ---- The driver. It is strict: all but these first four need a current context. ---- */

static CUresult get_context(CUcontext *context) {
    *context = is_bound || pushed ? (CUcontext)&the_context : NULL;
    return CUDA_SUCCESS;
}

static CUresult push_context(CUcontext context) {
    if (context != (CUcontext)&the_context)
        abort();
    pushed++;
    return CUDA_SUCCESS;
}

static CUresult pop_context(CUcontext *context) {
    (void)get_context(context);
    if (!pushed--)
        abort();
    return CUDA_SUCCESS;
}

static CUresult exchange_mode(CUstreamCaptureMode *mode) {
    const CUstreamCaptureMode old = capture_mode;
    capture_mode = *mode;
    *mode = old;
    return CUDA_SUCCESS;
}

static void need_context(void) {
    if (!is_bound && !pushed)
        abort();
    errno = EAGAIN;
}

static int spoils_capture(void) {
    need_context();
    if (!capture_count || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return 0;
    is_capture_spoiled = 1;
    return 1;
}

static CUresult create_stream(CUstream *stream, unsigned flags) {
    (void)flags;
    need_context();
    *stream = &streams[stream_count++];
    return CUDA_SUCCESS;
}

static CUresult destroy_stream(CUstream stream) {
    (void)stream;
    need_context();
    return CUDA_SUCCESS;
}

static CUresult is_capturing(CUstream stream, CUstreamCaptureStatus *status) {
    need_context();
    if (capture_count && stream_of(stream) == streams)
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = stream_of(stream)->is_captured ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                             : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

static CUresult create_event(CUevent *event, unsigned flags) {
    (void)flags;
    need_context();
    CUevent made = events_left ? calloc(1, sizeof *made) : NULL;
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    events_left--;
    live_events++;
    *event = made;
    return CUDA_SUCCESS;
}

static CUresult destroy_event(CUevent event) {
    need_context();
    live_events--;
    free(event);
    return CUDA_SUCCESS;
}

/* An event in a graph is no error to CUDA, but the graph is then not what the program made. */
static CUresult record_event(CUevent event, CUstream handle) {
    need_context();
    if (stream_of(handle)->is_captured || (capture_count && stream_of(handle) == streams))
        is_capture_spoiled = 1;
    event->time_ns = add_work(stream_of(handle), 0);
    return CUDA_SUCCESS;
}

static CUresult query_event(CUevent event) {
    if (spoils_capture())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return device_ns() < event->time_ns ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

static CUresult wait_for_event(CUevent event) {
    if (spoils_capture())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    waits++;
    wait_until(event->time_ns);
    return CUDA_SUCCESS;
}

/* It refuses events in the wrong order, about which the headers promise nothing. */
static CUresult elapsed_time(float *ms, CUevent start, CUevent end) {
    need_context();
    if (!start->time_ns || end->time_ns < start->time_ns)
        return CUDA_ERROR_INVALID_HANDLE;
    if (device_ns() < end->time_ns)
        return CUDA_ERROR_NOT_READY;
    *ms = (float)((double)(end->time_ns - start->time_ns) / 1e6);
    return CUDA_SUCCESS;
}

/* The conditional does not compile unless ours has the type of CUDA's. */
#define ENTRY(name, ours)                                                                          \
    { #name, (void (*)(void))(1 ? (ours) : (__typeof__(&(name)))0) }

static cudaError_t find_entry(const char *name, void **function) {
    const struct {
        const char *name;
        void (*function)(void);
    } entries[] = {
        ENTRY(cuCtxGetCurrent, get_context),
        ENTRY(cuCtxPushCurrent, push_context),
        ENTRY(cuCtxPopCurrent, pop_context),
        ENTRY(cuThreadExchangeStreamCaptureMode, exchange_mode),
        ENTRY(cuStreamCreate, create_stream),
        ENTRY(cuStreamDestroy, destroy_stream),
        ENTRY(cuStreamIsCapturing, is_capturing),
        ENTRY(cuEventCreate, create_event),
        ENTRY(cuEventDestroy, destroy_event),
        ENTRY(cuEventRecord, record_event),
        ENTRY(cuEventQuery, query_event),
        ENTRY(cuEventSynchronize, wait_for_event),
        ENTRY(cuEventElapsedTime, elapsed_time),
    };
    *function = NULL;
    for (size_t i = 0; i < sizeof entries / sizeof entries[0]; i++)
        if (strcmp(name, entries[i].name) == 0)
            memcpy(function, &entries[i].function, sizeof *function);
    return cudaSuccess;
}

/* ---- The runtime, with the parameter names of its header ---- */

/* Each call gives the thread a context, and finds it as the helper should have left it. */
static cudaError_t runtime_call(void) {
    if (pushed || capture_mode != CU_STREAM_CAPTURE_MODE_GLOBAL)
        abort();
    is_bound = 1;
    return cudaSuccess;
}

static cudaError_t result_of(CUresult result) {
    return result == CUDA_SUCCESS ? cudaSuccess : (last_error = (cudaError_t)result);
}

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr,
                                             unsigned cudaVersion, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus) {
    (void)cudaVersion, (void)driverStatus;
#elif CUDART_VERSION >= 12000
cudaError_t cudaGetDriverEntryPoint(const char *symbol, void **funcPtr, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *driverStatus) {
    (void)driverStatus;
#else
cudaError_t cudaGetDriverEntryPoint(const char *symbol, void **funcPtr, unsigned long long flags) {
#endif
    (void)flags;
    return find_entry(symbol, funcPtr);
}

cudaError_t cudaPeekAtLastError(void) {
    return last_error;
}

cudaError_t cudaGetLastError(void) {
    const cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    return device ? result_of(CUDA_ERROR_INVALID_DEVICE) : runtime_call();
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    *devPtr = malloc(size);
    return runtime_call();
}

cudaError_t cudaFree(void *devPtr) {
    is_bound = 1;
    free(devPtr);
    return spoils_capture() ? result_of(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) : cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    (void)devPtr, (void)value, (void)count;
    if (!stream_of(stream)->is_captured)
        stand_in_occupy(stream, WORK_NS);
    return runtime_call();
}

cudaError_t cudaStreamCreate(cudaStream_t *pStream) {
    (void)runtime_call();
    return result_of(create_stream(pStream, 0));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    wait_until(stream_of(stream)->done_ns);
    return runtime_call();
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    (void)mode;
    stream->is_captured = 1;
    capture_count++;
    return runtime_call();
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    *pGraph = NULL;
    stream->is_captured = 0;
    capture_count--;
    return is_capture_spoiled ? result_of(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) : runtime_call();
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    (void)runtime_call();
    return result_of(create_event(event, 0));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return result_of(destroy_event(event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return result_of(record_event(event, stream));
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    return result_of(elapsed_time(ms, start, end));
}
