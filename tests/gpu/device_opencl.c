/* All threads share one queue. */
#include "device.h"
#include "opencl_device.h"

static cl_int enqueue_marker(cl_command_queue queue, cl_uint count, const cl_event *before,
                             cl_event *event) {
    device_calls++;
    errno = EAGAIN;
    return clEnqueueMarkerWithWaitList(queue, count, before, event);
}

/* As a loader does it. */
#define clEnqueueMarkerWithWaitList enqueue_marker
#include <tickline/opencl.h>

#include <stdio.h>

enum { BUFFER_SIZE = 1 << 16 };

static cl_device_id device;
static cl_context owner;
static cl_command_queue queue;
static cl_mem buffer;
static tickline_opencl *context;

void device_open(uint32_t zones) {
    owner = open_device(&device);
    queue = create_queue(owner, device, CL_QUEUE_PROFILING_ENABLE);
    buffer = create_buffer(owner, BUFFER_SIZE);
    REQUIRE(!tickline_opencl_create("no device", owner, NULL, 0));
    context = tickline_opencl_create("under test", owner, device, zones);
}

void device_close(void) {
    tickline_opencl_destroy(context);
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(owner));
}

tickline_queries *device_pool(void) {
    return context ? &context->pool : NULL;
}

void device_start(void) {}

tickline_gpu_zone device_begin(const char *name) {
    TICKLINE_OPENCL_BEGIN_DYNAMIC_IN(gfx, zone, context, queue, name);
    return zone;
}

void device_end(tickline_gpu_zone zone) {
    TICKLINE_OPENCL_END(zone);
}

void device_use_every_form(void) {
    USE_EVERY_FORM(OPENCL, context, queue);
}

static void fill(cl_command_queue in, cl_event after, cl_event *event) {
    CHECK(clEnqueueFillBuffer(in, buffer, &(cl_int){1}, sizeof(cl_int), 0, BUFFER_SIZE,
                              after ? 1 : 0, after ? &after : NULL, event));
}

void device_work(void) {
    fill(queue, NULL, NULL);
}

void device_run(void) {
    CHECK(clFinish(queue));
}

void device_collect(void) {
    tickline_opencl_collect(context);
}

/* ---- Scenes ---- */

static cl_ulong time_of(cl_event event, cl_profiling_info which) {
    cl_ulong time_ns;
    CHECK(clGetEventProfilingInfo(event, which, sizeof time_ns, &time_ns, NULL));
    return time_ns;
}

/* The command waits for 20 ms in an out-of-order queue, which is no part of its zone. */
static void play_narrowed(void) {
    cl_command_queue loose = create_queue(
        owner, device, CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event gate = clCreateUserEvent(owner, NULL), event;
    {
        TICKLINE_OPENCL_ZONE(context, loose, "narrowed");
        fill(loose, gate, &event);
        TICKLINE_OPENCL_EVENT(event);
    }
    sleep_us(20000);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(loose));
    printf("ran %llu\n", (unsigned long long)(time_of(event, CL_PROFILING_COMMAND_END) -
                                              time_of(event, CL_PROFILING_COMMAND_START)));
    CHECK(clReleaseEvent(event));
    device_collect();
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseCommandQueue(loose));
}

/* A helper that waited for the held zone would never return. */
static void play_held(void) {
    cl_command_queue other = create_queue(owner, device, CL_QUEUE_PROFILING_ENABLE);
    cl_event gate = clCreateUserEvent(owner, NULL);
    TICKLINE_OPENCL_BEGIN(held, context, other, "held");
    fill(other, gate, NULL);
    TICKLINE_OPENCL_END(held);
    for (int i = 0; i < 10; i++)
        run_zone("later");
    tickline_opencl_destroy(context);
    context = NULL;
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(other));
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseCommandQueue(other));
}

/* A user event stands for a command that the device gives up. */
static void play_given_up(void) {
    cl_event event = clCreateUserEvent(owner, NULL);
    const tickline_gpu_zone zone = device_begin("given up");
    TICKLINE_OPENCL_EVENT_OF(zone, event);
    device_end(zone);
    CHECK(clSetUserEventStatus(event, -1));
    CHECK(clReleaseEvent(event));
    finish_batch();
    run_zone("later");
}

static void play_no_profiling(void) {
    cl_command_queue plain = create_queue(owner, device, 0);
    const long calls = device_calls;
    TICKLINE_OPENCL_BEGIN(zone, context, plain, "untimed");
    TICKLINE_OPENCL_END(zone);
    REQUIRE(device_calls == calls);
    CHECK(clReleaseCommandQueue(plain));
}

const scene device_scenes[] = {{"narrowed", play_narrowed, 0},
                               {"held", play_held, 2},
                               {"given_up", play_given_up, 1},
                               {"no_profiling", play_no_profiling, 0},
                               {0}};
