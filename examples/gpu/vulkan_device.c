#include "vulkan_device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void check_result(VkResult result, const char *call) {
    if (result >= 0)
        return;
    (void)fprintf(stderr, "%s failed with %d. Is a Vulkan driver installed?\n", call, result);
    exit(1);
}

static int has_extension(VkPhysicalDevice device, const char *name) {
    static VkExtensionProperties all[1024];
    uint32_t count = sizeof all / sizeof all[0];
    CHECK(vkEnumerateDeviceExtensionProperties(device, NULL, &count, all));
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(all[i].extensionName, name) == 0)
            return 1;
    return 0;
}

static uint32_t find_family(VkPhysicalDevice device) {
    const VkQueueFlags needed = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
    VkQueueFamilyProperties families[16];
    uint32_t count = sizeof families / sizeof families[0], family = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(device, &count, families);
    while (family < count && (families[family].queueFlags & needed) != needed)
        family++;
    CHECK(family < count ? VK_SUCCESS : VK_ERROR_FEATURE_NOT_PRESENT);
    return family;
}

tickline_vulkan_options open_device(unsigned *wanted) {
    tickline_vulkan_options gpu = {.get_proc_address = vkGetInstanceProcAddr};
    const VkApplicationInfo program = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                       .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo instance = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                           .pApplicationInfo = &program};
    CHECK(vkCreateInstance(&instance, NULL, &gpu.instance));
    uint32_t count = 1;
    CHECK(vkEnumeratePhysicalDevices(gpu.instance, &count, &gpu.physical_device));
    CHECK(count ? VK_SUCCESS : VK_ERROR_INCOMPATIBLE_DRIVER);
    gpu.queue_family = find_family(gpu.physical_device);

    static const char *const names[] = {VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME,
                                        VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME};
    const char *extensions[2];
    count = 0;
    for (unsigned i = 0; i < 2; i++)
        if (*wanted & 1u << i && has_extension(gpu.physical_device, names[i]))
            extensions[count++] = names[i];
        else
            *wanted &= ~(1u << i);
    gpu.host_query_reset = *wanted & HOST_QUERY_RESET ? VK_TRUE : VK_FALSE;

    VkPhysicalDeviceHostQueryResetFeatures reset = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES, .hostQueryReset = VK_TRUE};
    const VkPhysicalDeviceMultiviewFeatures features = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MULTIVIEW_FEATURES, gpu.host_query_reset ? &reset : NULL,
        .multiview = VK_TRUE};
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = gpu.queue_family, .queueCount = 1,
                                           .pQueuePriorities = &priority};
    const VkDeviceCreateInfo device = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                       &features,
                                       .queueCreateInfoCount = 1,
                                       .pQueueCreateInfos = &queue,
                                       .enabledExtensionCount = count,
                                       .ppEnabledExtensionNames = extensions};
    CHECK(vkCreateDevice(gpu.physical_device, &device, NULL, &gpu.device));
    vkGetDeviceQueue(gpu.device, gpu.queue_family, 0, &gpu.queue);
    return gpu;
}

void close_device(const tickline_vulkan_options *gpu) {
    vkDestroyDevice(gpu->device, NULL);
    vkDestroyInstance(gpu->instance, NULL);
}

device_buffer create_buffer(const tickline_vulkan_options *gpu, VkDeviceSize size) {
    device_buffer made;
    const VkBufferCreateInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                                       .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                                VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                                VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    CHECK(vkCreateBuffer(gpu->device, &buffer, NULL, &made.buffer));
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties kinds;
    vkGetBufferMemoryRequirements(gpu->device, made.buffer, &needs);
    vkGetPhysicalDeviceMemoryProperties(gpu->physical_device, &kinds);
    /* Every device has such memory for every buffer. */
    const VkMemoryPropertyFlags visible =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t kind = 0;
    while (!(needs.memoryTypeBits >> kind & 1) ||
           (kinds.memoryTypes[kind].propertyFlags & visible) != visible)
        kind++;
    const VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size,
                                         kind};
    CHECK(vkAllocateMemory(gpu->device, &memory, NULL, &made.memory));
    CHECK(vkBindBufferMemory(gpu->device, made.buffer, made.memory, 0));
    return made;
}

void destroy_buffer(const tickline_vulkan_options *gpu, device_buffer buffer) {
    vkDestroyBuffer(gpu->device, buffer.buffer, NULL);
    vkFreeMemory(gpu->device, buffer.memory, NULL);
}

command_list create_list(const tickline_vulkan_options *gpu) {
    command_list list;
    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = gpu->queue_family};
    CHECK(vkCreateCommandPool(gpu->device, &pool, NULL, &list.pool));
    const VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = list.pool, .commandBufferCount = 1};
    CHECK(vkAllocateCommandBuffers(gpu->device, &one, &list.commands));
    return list;
}

VkCommandBuffer begin_list(const tickline_vulkan_options *gpu, command_list list) {
    const VkCommandBufferBeginInfo once = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    CHECK(vkResetCommandPool(gpu->device, list.pool, 0));
    CHECK(vkBeginCommandBuffer(list.commands, &once));
    return list.commands;
}
