/* Steps of a population model: upload, iterate, download.
 *
 *   tickline run --view -- example_opencl [STEPS] */
#include "opencl_device.h"

#include <tickline/opencl.h>

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 16 };

static const char *source = "kernel void grow(global float *sizes) {\n"
                            "    size_t i = get_global_id(0);\n"
                            "    float rate = 3 + (float)i / get_global_size(0), size = sizes[i];\n"
                            "    for (int year = 0; year < 50; year++)\n"
                            "        size *= rate * (1 - size);\n"
                            "    sizes[i] = size;\n"
                            "}\n";
static float sizes[COUNT];

static cl_kernel build_kernel(cl_context context) {
    TICKLINE_FUNCTION();
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "grow", NULL);
    CHECK(clReleaseProgram(program));
    return kernel;
}

static void enqueue_step(tickline_opencl *profiler, cl_command_queue queue, cl_kernel kernel,
                         cl_mem buffer) {
    TICKLINE_FUNCTION();
    TICKLINE_OPENCL_ZONE(profiler, queue, "step");
    {
        TICKLINE_OPENCL_ZONE(profiler, queue, "upload");
        CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof sizes, sizes, 0, NULL, NULL));
    }
    {
        /* With its event, the zone is exactly the kernel's run. */
        TICKLINE_OPENCL_ZONE(profiler, queue, "grow");
        cl_event event;
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT}, NULL, 0, NULL,
                                     &event));
        TICKLINE_OPENCL_EVENT(event);
        CHECK(clReleaseEvent(event));
    }
    {
        TICKLINE_OPENCL_ZONE(profiler, queue, "download");
        CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof sizes, sizes, 0, NULL, NULL));
    }
}

int main(int count, char **words) {
    const long step_count = count > 1 ? strtol(words[1], NULL, 10) : 180;
    cl_device_id device;
    cl_context context = open_device(&device);
    cl_command_queue queue = create_queue(context, device, CL_QUEUE_PROFILING_ENABLE);
    cl_mem buffer = create_buffer(context, sizeof sizes);
    cl_kernel kernel = build_kernel(context);
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    for (int i = 0; i < COUNT; i++)
        sizes[i] = 0.5f;
    tickline_opencl *profiler = tickline_opencl_create(NULL, context, device, 0);

    TICKLINE_FRAME();
    for (long step = 0; step < step_count; step++) {
        enqueue_step(profiler, queue, kernel, buffer);
        TICKLINE_BEGIN(wait, "wait");
        CHECK(clFinish(queue));
        TICKLINE_END(wait);
        tickline_opencl_collect(profiler);
        TICKLINE_FRAME();
    }

    tickline_opencl_destroy(profiler);
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));
    printf("after %ld steps, the slowest population is %.3f\n", step_count, (double)sizes[0]);
    return 0;
}
