#include "opencl_device.h"

#include <stdio.h>
#include <stdlib.h>

void check_result(cl_int result, const char *call) {
    if (result == CL_SUCCESS)
        return;
    (void)fprintf(stderr, "%s failed with %d. Is an OpenCL driver installed?\n", call, result);
    exit(1);
}

cl_context open_device(cl_device_id *device) {
    cl_platform_id platform;
    cl_int result;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, device, NULL));
    cl_context context = clCreateContext(NULL, 1, device, NULL, NULL, &result);
    check_result(result, "clCreateContext");
    return context;
}

cl_command_queue create_queue(cl_context context, cl_device_id device,
                              cl_command_queue_properties properties) {
    cl_int result;
    cl_command_queue queue = clCreateCommandQueue(context, device, properties, &result);
    check_result(result, "clCreateCommandQueue");
    return queue;
}

cl_mem create_buffer(cl_context context, size_t size) {
    cl_int result;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &result);
    check_result(result, "clCreateBuffer");
    return buffer;
}
