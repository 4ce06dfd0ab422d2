/* GPU zones for Vulkan, from timestamp queries. The manual is docs/gpu-helpers.md.
 *
 * A context serves one queue. Every Vulkan function is found through the one that the program
 * gives, so this needs no prototypes and no library. Include a loader such as volk first. */
#ifndef TICKLINE_VULKAN_H
#define TICKLINE_VULKAN_H

#include "gpu_pool.h"

#ifndef VK_VERSION_1_0
#include <vulkan/vulkan.h>
#endif

/* A zone from here to the end of the block; one a block. Any thread may record one, inside or
 * outside a render pass, in a command buffer that runs at most once before it is recorded again. */
#define TICKLINE_VULKAN_ZONE(context, commands, name)                                              \
    TICKLINE_VULKAN_ZONE_IN(tickline_default_channel, context, commands, name)
#define TICKLINE_VULKAN_ZONE_DYNAMIC(context, commands, name)                                      \
    TICKLINE_VULKAN_ZONE_DYNAMIC_IN(tickline_default_channel, context, commands, name)

/* The same with a handle. BEGIN declares `zone`, a tickline_gpu_zone. */
#define TICKLINE_VULKAN_BEGIN(zone, context, commands, name)                                       \
    TICKLINE_VULKAN_BEGIN_IN(tickline_default_channel, zone, context, commands, name)
#define TICKLINE_VULKAN_BEGIN_DYNAMIC(zone, context, commands, name)                               \
    TICKLINE_VULKAN_BEGIN_DYNAMIC_IN(tickline_default_channel, zone, context, commands, name)
#define TICKLINE_VULKAN_END(zone) TICKLINE_POOL_CALL_(tickline_vulkan_end(zone))

#define TICKLINE_VULKAN_ZONE_IN(channel, context, commands, name)                                  \
    TICKLINE_POOL_ZONE_(vulkan, channel, "" name "", TICKLINE_NO_TEXT_, context, commands)
#define TICKLINE_VULKAN_ZONE_DYNAMIC_IN(channel, context, commands, name)                          \
    TICKLINE_POOL_ZONE_(vulkan, channel, "", TICKLINE_TEXT_(name), context, commands)
#define TICKLINE_VULKAN_BEGIN_IN(channel, zone, context, commands, name)                           \
    TICKLINE_POOL_BEGIN_(vulkan, zone, channel, "" name "", TICKLINE_NO_TEXT_, context, commands)
#define TICKLINE_VULKAN_BEGIN_DYNAMIC_IN(channel, zone, context, commands, name)                   \
    TICKLINE_POOL_BEGIN_(vulkan, zone, channel, "", TICKLINE_TEXT_(name), context, commands)

TICKLINE_MAY_SHADOW_

typedef struct tickline_vulkan tickline_vulkan;

typedef struct tickline_vulkan_options {
    PFN_vkGetInstanceProcAddr get_proc_address;
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    VkQueue queue;
    uint32_t queue_family;
    VkBool32
        host_query_reset; /* the device has that feature enabled, which Vulkan cannot be asked */
    uint32_t zones;       /* how many may be on their way at once; 0 is 4096 */
    uint32_t views;       /* the most in any multiview subpass that has zones; 0 is 1 */
} tickline_vulkan_options;

/* Null, which every call ignores, if the queue has no timestamps or something fails. Unless the
 * device has host query reset and calibrated timestamps, it submits to the queue and waits. */
TICKLINE_HELPER_ tickline_vulkan *tickline_vulkan_create(const char *name,
                                                         const tickline_vulkan_options *options);

/* Optional, just before `commands` is submitted: its zones' delay counts from now. */
TICKLINE_HELPER_ void tickline_vulkan_submit(tickline_vulkan *context, VkCommandBuffer commands);

/* For `commands` that is reset or freed without having run: gives its queries back. It does no harm
 * to one that has finished, and must not be called for one that is pending. */
TICKLINE_HELPER_ void tickline_vulkan_discard(tickline_vulkan *context, VkCommandBuffer commands);

/* Records the zones that have finished. Call it about once a frame. Without host query reset it may
 * submit, so no other thread may be using the queue. */
TICKLINE_HELPER_ void tickline_vulkan_collect(tickline_vulkan *context);

/* Lines the clocks up again. With calibrated timestamps, collecting does that by itself. Without,
 * this submits to the queue and waits. */
TICKLINE_HELPER_ void tickline_vulkan_calibrate(tickline_vulkan *context);

/* Collects for the last time. No command buffer with zones may be pending, or be submitted later.
 */
TICKLINE_HELPER_ void tickline_vulkan_destroy(tickline_vulkan *context);

/* ---- Not for programs ---- */

#ifdef TICKLINE_ENABLE

#include "vulkan_bodies.h"

#else

int tickline_vulkan_begin(const tickline_channel *, const char *, tickline_text, tickline_vulkan *,
                          VkCommandBuffer);
int tickline_vulkan_end(tickline_gpu_zone);

TICKLINE_INLINE_ tickline_vulkan *
tickline_vulkan_create(const char *name TICKLINE_UNUSED_,
                       const tickline_vulkan_options *options TICKLINE_UNUSED_) {
    return TICKLINE_NULL_;
}
TICKLINE_INLINE_ void tickline_vulkan_submit(tickline_vulkan *context TICKLINE_UNUSED_,
                                             VkCommandBuffer commands TICKLINE_UNUSED_) {}
TICKLINE_INLINE_ void tickline_vulkan_discard(tickline_vulkan *context TICKLINE_UNUSED_,
                                              VkCommandBuffer commands TICKLINE_UNUSED_) {}
TICKLINE_INLINE_ void tickline_vulkan_collect(tickline_vulkan *context TICKLINE_UNUSED_) {}
TICKLINE_INLINE_ void tickline_vulkan_calibrate(tickline_vulkan *context TICKLINE_UNUSED_) {}
TICKLINE_INLINE_ void tickline_vulkan_destroy(tickline_vulkan *context TICKLINE_UNUSED_) {}

#endif

TICKLINE_END_SHADOW_

#endif
