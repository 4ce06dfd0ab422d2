/* A program marked up for Tracy's OpenCL header. It prints how long its last command ran.
 *
 *   gpu_tracy_opencl [mistakes] */
extern "C" {
#include "opencl_device.h"
}
#include "tracy_forms.h"

#include <tracy/Tracy.hpp>
#include <tracy/TracyOpenCL.hpp>

#include <stdio.h>
#include <unistd.h>

static cl_command_queue queue;
static cl_mem buffer;
static cl_event events[16];
static size_t event_count;

static cl_event fill() {
    const cl_int one = 1;
    CHECK(clEnqueueFillBuffer(queue, buffer, &one, sizeof one, 0, 1 << 16, 0, nullptr,
                              &events[event_count]));
    return events[event_count++];
}

static cl_ulong time_of(cl_event event, cl_profiling_info which) {
    cl_ulong time_ns = 0;
    CHECK(clGetEventProfilingInfo(event, which, sizeof time_ns, &time_ns, nullptr));
    return time_ns;
}

#define CONTEXT context,
#define COMMANDS
#define WORK(variable)                                                                             \
    cl_event event = fill();                                                                       \
    TracyCLNamedZoneSetEvent(variable, event);                                                     \
    (void)event

int main(int count, char ** /* words */) {
    cl_device_id device;
    cl_context owner = open_device(&device);
    queue = create_queue(owner, device, CL_QUEUE_PROFILING_ENABLE);
    buffer = create_buffer(owner, 1 << 16);
    TracyCLCtx context = TracyCLContext(owner, device);
    TracyCLContextName(context, "under test, and more", 10);

    if (count > 1) {
        TracyCLZone(context, "no event");
    } else {
        USE_EVERY_TRACY_FORM(TracyCL, __tracy_gpu_zone);
    }
    CHECK(clFinish(queue));
    TracyCLCollect(context);
    /* A calibration is due after a second. A command that is older than its zone must not be taken
     * for one. */
    cl_event early = fill();
    (void)usleep(count > 1 ? 1050000 : 0);
    {
        TracyCLZone(context, "last");
        cl_event event = count > 1 ? early : fill();
        TracyCLZoneSetEvent(event);
        (void)event;
    }
    CHECK(clFinish(queue));
    TracyMessageL("finished");

    cl_event last = events[event_count - 1];
    printf("ran %llu\n",
           static_cast<unsigned long long>(time_of(last, CL_PROFILING_COMMAND_END) -
                                           time_of(last, CL_PROFILING_COMMAND_START)));
    while (event_count)
        CHECK(clReleaseEvent(events[--event_count]));
    TracyCLDestroy(context);
    (void)context;
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(owner));
    return 0;
}
