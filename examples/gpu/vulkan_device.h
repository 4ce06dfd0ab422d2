/* What any headless Vulkan program starts with: a device, one queue, buffers and command buffers.
 * A failure ends the program. */
#ifndef EXAMPLES_VULKAN_DEVICE_H
#define EXAMPLES_VULKAN_DEVICE_H

#include <tickline/vulkan.h>

#define CHECK(call) check_result(call, #call)
void check_result(VkResult result, const char *call);

/* The two extensions that Tickline likes to have, as bits. */
enum { HOST_QUERY_RESET = 1, CALIBRATED_TIMESTAMPS = 2 };

/* Enables those of `wanted` that the first device has, and says which they are. The result is
 * filled in for tickline_vulkan_create. */
tickline_vulkan_options open_device(unsigned *wanted);
void close_device(const tickline_vulkan_options *gpu);

typedef struct {
    VkBuffer buffer;
    VkDeviceMemory memory;
} device_buffer;

/* For transfers and shaders, and visible to the host. */
device_buffer create_buffer(const tickline_vulkan_options *gpu, VkDeviceSize size);
void destroy_buffer(const tickline_vulkan_options *gpu, device_buffer buffer);

/* A command buffer with a pool to itself, so that any thread may record it. */
typedef struct {
    VkCommandPool pool;
    VkCommandBuffer commands;
} command_list;

command_list create_list(const tickline_vulkan_options *gpu);
/* Empties it and starts recording. */
VkCommandBuffer begin_list(const tickline_vulkan_options *gpu, command_list list);

#endif
