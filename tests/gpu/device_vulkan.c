/* Variants: "no_reset", "no_clock" and "neither" leave out extensions. */
#include "device.h"
#include "vulkan_device.h"

#include <pthread.h>
#include <string.h>

enum { MOST_LISTS = 8, BUFFER_SIZE = 1 << 18 };

static tickline_vulkan_options gpu;
static tickline_vulkan *context;
static device_buffer buffer;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static command_list lists[MOST_LISTS];
static atomic_int list_count;
static _Thread_local command_list list;
static _Thread_local uint64_t filled_queries; /* by this batch, as bits */

/* ---- What the helper gets for Vulkan's functions ---- */

static VKAPI_ATTR void VKAPI_CALL write_timestamp(VkCommandBuffer commands,
                                                  VkPipelineStageFlagBits stage, VkQueryPool pool,
                                                  uint32_t query) {
    device_calls++;
    errno = EAGAIN;
    if (is_variant("two_views")) { /* the layers do not see a second view's query being shared */
        REQUIRE(!(filled_queries & UINT64_C(3) << query));
        filled_queries |= UINT64_C(3) << query;
    }
    vkCmdWriteTimestamp(commands, stage, pool, query);
}

static VKAPI_ATTR VkResult VKAPI_CALL submit(VkQueue queue, uint32_t count,
                                             const VkSubmitInfo *batches, VkFence fence) {
    device_calls++;
    return vkQueueSubmit(queue, count, batches, fence);
}

static _Thread_local int is_collecting;

static VKAPI_ATTR VkResult VKAPI_CALL wait_for_fences(VkDevice device, uint32_t count,
                                                      const VkFence *fences, VkBool32 all,
                                                      uint64_t timeout) {
    REQUIRE(!is_collecting);
    return vkWaitForFences(device, count, fences, all, timeout);
}

static VKAPI_ATTR VkResult VKAPI_CALL get_results(VkDevice device, VkQueryPool pool, uint32_t first,
                                                  uint32_t count, size_t size, void *data,
                                                  VkDeviceSize stride, VkQueryResultFlags flags) {
    REQUIRE(!(flags & VK_QUERY_RESULT_WAIT_BIT));
    errno = EAGAIN;
    return vkGetQueryPoolResults(device, pool, first, count, size, data, stride, flags);
}

static const char *withheld = "";

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find_in_device(VkDevice device, const char *name) {
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } watched[] = {{"vkCmdWriteTimestamp", (PFN_vkVoidFunction)write_timestamp},
                   {"vkQueueSubmit", (PFN_vkVoidFunction)submit},
                   {"vkWaitForFences", (PFN_vkVoidFunction)wait_for_fences},
                   {"vkGetQueryPoolResults", (PFN_vkVoidFunction)get_results}};
    for (size_t i = 0; i < sizeof watched / sizeof watched[0]; i++)
        if (strcmp(name, watched[i].name) == 0)
            return watched[i].function;
    return strcmp(name, withheld) == 0 ? NULL : vkGetDeviceProcAddr(device, name);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find(VkInstance instance, const char *name) {
    return strcmp(name, "vkGetDeviceProcAddr") == 0 ? (PFN_vkVoidFunction)find_in_device
                                                    : vkGetInstanceProcAddr(instance, name);
}

/* ---- The device ---- */

void device_open(uint32_t zones) {
    unsigned wanted = 0;
    if (!is_variant("neither"))
        wanted = (is_variant("no_reset") ? 0 : HOST_QUERY_RESET) |
                 (is_variant("no_clock") ? 0 : CALIBRATED_TIMESTAMPS);
    unsigned enabled = wanted;
    gpu = open_device(&enabled);
    REQUIRE(enabled == wanted);
    gpu.get_proc_address = find;
    gpu.zones = zones;
    gpu.views = is_variant("two_views") ? 2 : 0;
    buffer = create_buffer(&gpu, BUFFER_SIZE);
    context = tickline_vulkan_create("under test", &gpu);
}

void device_close(void) {
    CHECK(vkDeviceWaitIdle(gpu.device));
    tickline_vulkan_destroy(context);
    for (int i = 0; i < list_count; i++)
        vkDestroyCommandPool(gpu.device, lists[i].pool, NULL);
    destroy_buffer(&gpu, buffer);
    close_device(&gpu);
}

tickline_queries *device_pool(void) {
    return context ? &context->pool : NULL;
}

void device_start(void) {
    if (!list.pool)
        lists[list_count++] = list = create_list(&gpu);
    (void)begin_list(&gpu, list);
    filled_queries = 0;
}

tickline_gpu_zone device_begin(const char *name) {
    TICKLINE_VULKAN_BEGIN_DYNAMIC_IN(gfx, zone, context, list.commands, name);
    return zone;
}

void device_end(tickline_gpu_zone zone) {
    TICKLINE_VULKAN_END(zone);
}

void device_use_every_form(void) {
    USE_EVERY_FORM(VULKAN, context, list.commands);
}

void device_work(void) {
    vkCmdFillBuffer(list.commands, buffer.buffer, 0, BUFFER_SIZE, 1);
}

void device_run(void) {
    const VkSubmitInfo batch = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                                .pCommandBuffers = &list.commands};
    CHECK(vkEndCommandBuffer(list.commands));
    pthread_mutex_lock(&queue_lock);
    tickline_vulkan_submit(context, list.commands);
    CHECK(vkQueueSubmit(gpu.queue, 1, &batch, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(gpu.queue));
    pthread_mutex_unlock(&queue_lock);
}

void device_collect(void) {
    pthread_mutex_lock(&queue_lock);
    is_collecting = 1;
    tickline_vulkan_collect(context);
    is_collecting = 0;
    pthread_mutex_unlock(&queue_lock);
}

/* ---- Scenes ---- */

/* Each pass needs both slots, so all of them must come back each time. */
static void play_discarded(void) {
    for (int pass = 0; pass < 3; pass++) {
        run_zone("ran");
        device_start();
        finish_batch();

        device_start();
        tickline_gpu_zone open = device_begin("open");
        device_end(device_begin("ended"));
        tickline_vulkan_discard(context, list.commands);
        device_start();
        device_end(open);
        finish_batch();
        device_start();
        finish_batch();
    }
    device_start();
    device_end(device_begin("ran"));
    device_run();
    tickline_vulkan_discard(context, list.commands);
    device_collect();
}

/* The same command buffer is then used again, and the helper is never told. */
static void play_abandoned(void) {
    device_start();
    device_end(device_begin("abandoned"));
    for (int i = 0; i < 10; i++) {
        run_zone("later");
        device_start();
        finish_batch();
    }
}

static void play_multiview(void) {
    const uint32_t both = 3;
    const VkRenderPassMultiviewCreateInfo views = {
        VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO, .subpassCount = 1,
        .pViewMasks = &both};
    const VkSubpassDescription subpass = {.pipelineBindPoint = VK_PIPELINE_BIND_POINT_GRAPHICS};
    const VkRenderPassCreateInfo pass = {VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, &views,
                                         .subpassCount = 1, .pSubpasses = &subpass};
    VkRenderPassBeginInfo begin = {VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                   .renderArea = {.extent = {16, 16}}};
    CHECK(vkCreateRenderPass(gpu.device, &pass, NULL, &begin.renderPass));
    const VkFramebufferCreateInfo target = {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                            .renderPass = begin.renderPass, .width = 16,
                                            .height = 16, .layers = 1};
    CHECK(vkCreateFramebuffer(gpu.device, &target, NULL, &begin.framebuffer));
    for (int round = 0; round < 5; round++) {
        device_start();
        tickline_gpu_zone outer = device_begin("outer");
        vkCmdBeginRenderPass(list.commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
        device_end(device_begin("inner"));
        vkCmdEndRenderPass(list.commands);
        device_end(outer);
        finish_batch();
    }
    vkDestroyFramebuffer(gpu.device, begin.framebuffer, NULL);
    vkDestroyRenderPass(gpu.device, begin.renderPass, NULL);
}

static void play_calibrate(void) {
    run_zone("zone");
    tickline_vulkan_calibrate(context);
    REQUIRE(context->pool.clock.last.cpu_ns > context->pool.clock.tried_ns);
}

static void play_refused(void) {
    tickline_vulkan_options bad = gpu;
    bad.queue_family = 1000;
    REQUIRE(!tickline_vulkan_create("no such family", &bad));
    REQUIRE(!tickline_vulkan_create("no options", NULL));
    REQUIRE(!tickline_vulkan_create("empty options", &(tickline_vulkan_options){0}));
    withheld = "vkDestroyQueryPool";
    REQUIRE(!tickline_vulkan_create("a function is missing", &gpu));
    tickline_vulkan_discard(NULL, list.commands);
    tickline_vulkan_calibrate(NULL);
}

/* The mistake that the manual warns of, for the validation layers to find. */
static void play_resubmitted(void) {
    device_start();
    CHECK(vkResetCommandPool(gpu.device, list.pool, 0));
    CHECK(vkBeginCommandBuffer(
        list.commands,
        &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    device_end(device_begin("twice"));
    device_run();
    const VkSubmitInfo batch = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                                .pCommandBuffers = &list.commands};
    (void)vkQueueSubmit(gpu.queue, 1, &batch, VK_NULL_HANDLE);
}

const scene device_scenes[] = {
    {"discarded", play_discarded, 2},
    {"abandoned", play_abandoned, 2},
    {"multiview", play_multiview, 4},
    {"calibrate", play_calibrate, 0},
    {"refused", play_refused, 0},
    {"resubmitted", play_resubmitted, 0},
    {0},
};
