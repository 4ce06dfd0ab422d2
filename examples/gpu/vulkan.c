/* Frames of a turning Julia set, drawn and blurred by a compute shader, with no window. Three
 * threads record each frame's command buffers, and two frames may be on their way at once.
 *
 *   tickline run --view -- example_vulkan [FRAMES] */
#include "vulkan_device.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    SIDE = 192,
    PICTURE_SIZE = sizeof(float[SIDE][SIDE]),
    GROUP = 8,
    IN_FLIGHT = 2,
    FRAME_NS = 1000000000 / 64
};
enum { SKY, GROUND, POST, PASSES }; /* a thread and a command buffer for each */

static const uint32_t shader_code[] = {
#include "vulkan_shader.inc"
};

typedef struct {
    uint32_t is_blur, first_row;
    float angle;
} push_constants;

static tickline_vulkan_options gpu;
static tickline_vulkan *profiler;
static device_buffer picture; /* the sharp one, and then the blurred one */
static device_buffer screen;
static VkDescriptorSetLayout set_layout;
static VkDescriptorPool set_pool;
static VkDescriptorSet set;
static VkPipelineLayout layout;
static VkPipeline pipeline;
static command_list lists[IN_FLIGHT][PASSES];
static VkFence fences[IN_FLIGHT];
static pthread_barrier_t meeting; /* before and after each frame's recording */
static long frame_count;

static void create_pipeline(void) {
    const VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                  VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    const VkDescriptorSetLayoutCreateInfo bindings = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1,
        .pBindings = &binding};
    CHECK(vkCreateDescriptorSetLayout(gpu.device, &bindings, NULL, &set_layout));
    const VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1};
    const VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &size};
    CHECK(vkCreateDescriptorPool(gpu.device, &pool, NULL, &set_pool));
    const VkDescriptorSetAllocateInfo one = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                             set_pool, 1, &set_layout};
    CHECK(vkAllocateDescriptorSets(gpu.device, &one, &set));
    const VkDescriptorBufferInfo whole = {picture.buffer, 0, VK_WHOLE_SIZE};
    const VkWriteDescriptorSet write = {
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 1,
        .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = &whole};
    vkUpdateDescriptorSets(gpu.device, 1, &write, 0, NULL);

    const VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(push_constants)};
    const VkPipelineLayoutCreateInfo inputs = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &set_layout, 1, &range};
    CHECK(vkCreatePipelineLayout(gpu.device, &inputs, NULL, &layout));
    VkComputePipelineCreateInfo compute = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"}};
    const VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0,
                                           sizeof shader_code, shader_code};
    CHECK(vkCreateShaderModule(gpu.device, &code, NULL, &compute.stage.module));
    CHECK(vkCreateComputePipelines(gpu.device, VK_NULL_HANDLE, 1, &compute, NULL, &pipeline));
    vkDestroyShaderModule(gpu.device, compute.stage.module, NULL);
}

static void set_up(void) {
    TICKLINE_FUNCTION();
    unsigned extensions = HOST_QUERY_RESET | CALIBRATED_TIMESTAMPS;
    gpu = open_device(&extensions);
    profiler = tickline_vulkan_create(NULL, &gpu);
    picture = create_buffer(&gpu, 2 * PICTURE_SIZE);
    screen = create_buffer(&gpu, PICTURE_SIZE);
    create_pipeline();
    const VkFenceCreateInfo done = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, NULL,
                                    VK_FENCE_CREATE_SIGNALED_BIT};
    for (int i = 0; i < IN_FLIGHT; i++) {
        CHECK(vkCreateFence(gpu.device, &done, NULL, &fences[i]));
        for (int pass = 0; pass < PASSES; pass++)
            lists[i][pass] = create_list(&gpu);
    }
}

static void tear_down(void) {
    TICKLINE_FUNCTION();
    CHECK(vkDeviceWaitIdle(gpu.device));
    tickline_vulkan_destroy(profiler);
    for (int i = 0; i < IN_FLIGHT; i++) {
        vkDestroyFence(gpu.device, fences[i], NULL);
        for (int pass = 0; pass < PASSES; pass++)
            vkDestroyCommandPool(gpu.device, lists[i][pass].pool, NULL);
    }
    vkDestroyPipeline(gpu.device, pipeline, NULL);
    vkDestroyPipelineLayout(gpu.device, layout, NULL);
    vkDestroyDescriptorPool(gpu.device, set_pool, NULL);
    vkDestroyDescriptorSetLayout(gpu.device, set_layout, NULL);
    destroy_buffer(&gpu, picture);
    destroy_buffer(&gpu, screen);
    close_device(&gpu);
}

/* ---- Recording ---- */

static void after_earlier_work(VkCommandBuffer commands) {
    const VkMemoryBarrier all = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                                 VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &all, 0, NULL, 0, NULL);
}

static void dispatch(VkCommandBuffer commands, push_constants constants, uint32_t rows) {
    after_earlier_work(commands);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof constants,
                       &constants);
    vkCmdDispatch(commands, SIDE / GROUP, rows / GROUP, 1);
}

static void record_half(VkCommandBuffer commands, int pass, long frame) {
    TICKLINE_FUNCTION();
    TICKLINE_VULKAN_ZONE_DYNAMIC(profiler, commands, pass == SKY ? "sky" : "ground");
    for (uint32_t band = 0; band < 2; band++) {
        TICKLINE_VULKAN_ZONE(profiler, commands, "band");
        const uint32_t first_row = (2 * (uint32_t)pass + band) * SIDE / 4;
        dispatch(commands, (push_constants){0, first_row, (float)frame / 40}, SIDE / 4);
    }
}

static void record_post(VkCommandBuffer commands) {
    TICKLINE_FUNCTION();
    TICKLINE_VULKAN_ZONE(profiler, commands, "post");

    TICKLINE_VULKAN_BEGIN(blur, profiler, commands, "blur");
    dispatch(commands, (push_constants){.is_blur = 1}, SIDE);
    TICKLINE_VULKAN_END(blur);

    TICKLINE_VULKAN_BEGIN(copy, profiler, commands, "copy to screen");
    after_earlier_work(commands);
    vkCmdCopyBuffer(commands, picture.buffer, screen.buffer, 1,
                    &(VkBufferCopy){PICTURE_SIZE, 0, PICTURE_SIZE});
    TICKLINE_VULKAN_END(copy);
}

static void record(int pass, long frame) {
    pthread_barrier_wait(&meeting);
    VkCommandBuffer commands = begin_list(&gpu, lists[frame % IN_FLIGHT][pass]);
    /* Zones end before the command buffer does, so they are in functions of their own. */
    if (pass == POST)
        record_post(commands);
    else
        record_half(commands, pass, frame);
    CHECK(vkEndCommandBuffer(commands));
    pthread_barrier_wait(&meeting);
}

static void *run_recorder(void *argument) {
    const int pass = *(const int *)argument;
    TICKLINE_THREAD_NAME(pass == SKY ? "sky recorder" : "ground recorder");
    for (long frame = 0; frame < frame_count; frame++)
        record(pass, frame);
    return NULL;
}

/* ---- Frames ---- */

static void draw(long frame) {
    VkFence fence = fences[frame % IN_FLIGHT];
    TICKLINE_BEGIN(step, "wait for the frame before last");
    CHECK(vkWaitForFences(gpu.device, 1, &fence, VK_TRUE, UINT64_MAX));
    CHECK(vkResetFences(gpu.device, 1, &fence));

    TICKLINE_NEXT(step, "record");
    record(POST, frame);

    TICKLINE_NEXT(step, "collect");
    tickline_vulkan_collect(profiler);

    TICKLINE_NEXT(step, "submit");
    VkCommandBuffer commands[PASSES];
    for (int pass = 0; pass < PASSES; pass++) {
        commands[pass] = lists[frame % IN_FLIGHT][pass].commands;
        tickline_vulkan_submit(profiler, commands[pass]);
    }
    const VkSubmitInfo batch = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = PASSES,
                                .pCommandBuffers = commands};
    CHECK(vkQueueSubmit(gpu.queue, 1, &batch, fence));
    TICKLINE_END(step);
}

/* Stands for a screen's refresh. */
static void wait_for_refresh(void) {
    TICKLINE_FUNCTION();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    nanosleep(&(struct timespec){0, FRAME_NS - now.tv_nsec % FRAME_NS}, NULL);
}

int main(int count, char **words) {
    static int passes[] = {SKY, GROUND};
    pthread_t recorders[2];
    frame_count = count > 1 ? strtol(words[1], NULL, 10) : 180;
    set_up();
    pthread_barrier_init(&meeting, NULL, PASSES);
    for (int i = 0; i < 2; i++)
        if (pthread_create(&recorders[i], NULL, run_recorder, &passes[i]) != 0)
            return 1;

    TICKLINE_FRAME();
    for (long frame = 0; frame < frame_count; frame++) {
        draw(frame);
        wait_for_refresh();
        TICKLINE_FRAME();
    }

    for (int i = 0; i < 2; i++)
        pthread_join(recorders[i], NULL);
    tear_down();
    printf("drew %ld frames\n", frame_count);
    return 0;
}
