/* The first OpenCL device, and queues on it. A failure ends the program. */
#ifndef EXAMPLES_OPENCL_DEVICE_H
#define EXAMPLES_OPENCL_DEVICE_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define CHECK(call) check_result(call, #call)
void check_result(cl_int result, const char *call);

cl_context open_device(cl_device_id *device);
cl_command_queue create_queue(cl_context context, cl_device_id device,
                              cl_command_queue_properties properties);
cl_mem create_buffer(cl_context context, size_t size);

#endif
