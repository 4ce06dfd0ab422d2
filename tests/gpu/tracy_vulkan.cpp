/* A program marked up for Tracy's Vulkan header.
 *
 *   gpu_tracy_vulkan plain|calibrated|host [SCENE]
 *
 * The scenes are for TRACY_VK_USE_SYMBOL_TABLE, where a pool can be made to hold only 8 zones. */
#include <vulkan/vulkan.h>

#include <tracy/Tracy.hpp>
#include <tracy/TracyVulkan.hpp>

#include <tickline/vulkan.h>
extern "C" {
#include "vulkan_device.h"
}
#include "tracy_forms.h"

#include <string.h>

static tickline_vulkan_options gpu;
static device_buffer buffer;
static command_list list;
static TracyVkCtx context;
static const char *scene = "";

#define CONTEXT context,
#define COMMANDS list.commands,
#define WORK(variable) vkCmdFillBuffer(list.commands, buffer.buffer, 0, 1 << 16, 1)

static bool is(const char *word, const char *other) {
    return strcmp(word, other) == 0;
}

#ifdef TRACY_VK_USE_SYMBOL_TABLE
static bool has_started;

static VKAPI_ATTR VkResult VKAPI_CALL create_small_pool(VkDevice device,
                                                        const VkQueryPoolCreateInfo *pool,
                                                        const VkAllocationCallbacks *allocator,
                                                        VkQueryPool *made) {
    return pool->queryCount > (is(scene, "refused") ? 0U : 17U)
               ? VK_ERROR_OUT_OF_DEVICE_MEMORY
               : vkCreateQueryPool(device, pool, allocator, made);
}

/* Another thread might be using the queue. */
static VKAPI_ATTR VkResult VKAPI_CALL submit_at_start(VkQueue queue, uint32_t count,
                                                      const VkSubmitInfo *batches, VkFence fence) {
    CHECK(has_started ? VK_ERROR_UNKNOWN : VK_SUCCESS);
    return vkQueueSubmit(queue, count, batches, fence);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find(VkDevice device, const char *name) {
    if (is(name, "vkCreateQueryPool") && *scene)
        return reinterpret_cast<PFN_vkVoidFunction>(create_small_pool);
    return is(name, "vkQueueSubmit") ? reinterpret_cast<PFN_vkVoidFunction>(submit_at_start)
                                     : vkGetDeviceProcAddr(device, name);
}

#define FIRST gpu.instance, gpu.physical_device, gpu.device
#define PLAIN gpu.queue, list.commands, vkGetInstanceProcAddr, find
#define CALIBRATED PLAIN
#define HOST vkGetInstanceProcAddr, find
#else
#define FIND(name) reinterpret_cast<PFN_##name>(vkGetInstanceProcAddr(gpu.instance, #name))
#define CLOCKS                                                                                     \
    FIND(vkGetPhysicalDeviceCalibrateableTimeDomainsEXT), FIND(vkGetCalibratedTimestampsEXT)
#define FIRST gpu.physical_device, gpu.device
#define PLAIN gpu.queue, list.commands
#define CALIBRATED PLAIN, CLOCKS
#define HOST FIND(vkResetQueryPoolEXT), CLOCKS
#endif

static void run(VkCommandBuffer commands) {
    VkSubmitInfo batch = {};
    batch.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO;
    batch.commandBufferCount = 1;
    batch.pCommandBuffers = &commands;
    CHECK(vkEndCommandBuffer(commands));
    CHECK(vkQueueSubmit(gpu.queue, 1, &batch, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(gpu.queue));
    TracyMessageL("finished");
}

static void run_family(bool collects_on_host) {
    (void)begin_list(&gpu, list);
    if (collects_on_host) {
        TracyVkCollectHost(context);
    }
    {
        TracyVkZone(context, list.commands, "outer");
        for (int i = 0; i < 2; i++) {
            TracyVkZone(context, list.commands, "inner");
            WORK();
        }
    }
    if (!collects_on_host) {
        TracyVkCollect(context, list.commands);
    }
    run(list.commands);
}

/* The resets of one collection wait in commands that run last. Their queries still have results,
 * and a zone that took them would be invalid, or get old times. */
static void play_late_reset() {
    const command_list late = create_list(&gpu);
    run_family(false);
    (void)begin_list(&gpu, late);
    TracyVkCollect(context, late.commands);
    for (int i = 0; i < 4; i++)
        run_family(false);
    run(late.commands);
    vkDestroyCommandPool(gpu.device, late.pool, nullptr);
}

int main(int count, char **words) {
    const char *kind = count > 1 ? words[1] : "";
    scene = count > 2 ? words[2] : "";
    const bool on_host = is(kind, "host") || is(scene, "host_reset");
    auto wanted = static_cast<unsigned>((on_host ? HOST_QUERY_RESET : 0) |
                                        (is(kind, "plain") ? 0 : CALIBRATED_TIMESTAMPS));
    gpu = open_device(&wanted);
    buffer = create_buffer(&gpu, 1 << 16);

    /* Tracy begins this command buffer again and again, so its pool must allow that. */
    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                          VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          gpu.queue_family};
    CHECK(vkCreateCommandPool(gpu.device, &pool, nullptr, &list.pool));
    const VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             nullptr, list.pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                             1};
    CHECK(vkAllocateCommandBuffers(gpu.device, &one, &list.commands));

    if (is(kind, "plain")) {
        context = TRACY_CALL(TracyVkContext, FIRST, PLAIN);
    } else if (is(kind, "calibrated")) {
        context = TRACY_CALL(TracyVkContextCalibrated, FIRST, CALIBRATED);
    } else {
        context = TRACY_CALL(TracyVkContextHostCalibrated, FIRST, HOST);
    }
#ifdef TRACY_VK_USE_SYMBOL_TABLE
    has_started = true;
#endif
    TracyVkContextName(context, "under test, and more", 10);

    if (is(scene, "late_reset")) {
        play_late_reset();
    } else if (*scene) {
        for (int i = 0; i < TRACY_ROUNDS; i++) {
            run_family(on_host);
            /* Two more frames, to reset those queries and to see that they are. */
            for (int frame = 0; frame < 2 && !on_host; frame++) {
                (void)begin_list(&gpu, list);
                TracyVkCollect(context, list.commands);
                run(list.commands);
            }
        }
    } else {
        (void)begin_list(&gpu, list);
        USE_EVERY_TRACY_FORM(TracyVk, ___tracy_gpu_zone);
        run(list.commands);
        run_family(on_host);
    }

    TracyVkDestroy(context);
    vkDestroyCommandPool(gpu.device, list.pool, nullptr);
    destroy_buffer(&gpu, buffer);
    close_device(&gpu);
    return 0;
}
