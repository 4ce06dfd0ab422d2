/* Tracy's macros for Vulkan, on Tickline's helper. The manual is docs/tracy-gpu.md. */
#ifndef TICKLINE_TRACY_VULKAN_HPP
#define TICKLINE_TRACY_VULKAN_HPP

/* Tracy's headers are silent under warnings that these are not written for. */
#if __INCLUDE_LEVEL__ && !defined(TICKLINE_TRACY_WARN)
#pragma GCC system_header
#endif

#ifndef TRACY_ENABLE

#define TracyVkContext(...) nullptr
#define TracyVkContextCalibrated(...) nullptr
#define TracyVkContextHostCalibrated(...) nullptr
#define TracyVkContextName(...)
#define TracyVkDestroy(...)
#define TracyVkCollect(...)
#define TracyVkCollectHost(...)
#define TracyVkZone(...)
#define TracyVkZoneC(...)
#define TracyVkNamedZone(...)
#define TracyVkNamedZoneC(...)
#define TracyVkZoneTransient(...)
#define TracyVkZoneS(...)
#define TracyVkZoneCS(...)
#define TracyVkNamedZoneS(...)
#define TracyVkNamedZoneCS(...)
#define TracyVkZoneTransientS(...)

namespace tracy {
class VkCtxScope {};
} // namespace tracy
using TracyVkCtx = void *;

#else

#include "../tickline-tracy/gpu_vulkan.hpp"

/* (physical device, device, queue, commands), and for the second (list domains, get timestamps)
 * too. The third takes (physical device, device, reset, list domains, get timestamps).
 *
 * With a symbol table, an instance goes first, and the two get-address functions take the place of
 * any others. */
#ifdef TRACY_VK_USE_SYMBOL_TABLE
#define TracyVkContext(...) tracy::CreateVkContext(__VA_ARGS__, false);
#define TracyVkContextCalibrated(...) tracy::CreateVkContext(__VA_ARGS__, true);
#else
#define TracyVkContext(...) tracy::CreateVkContext(__VA_ARGS__, nullptr, nullptr);
#define TracyVkContextCalibrated(...) tracy::CreateVkContext(__VA_ARGS__);
#endif
#define TracyVkContextHostCalibrated(...) tracy::CreateVkContext(__VA_ARGS__);

#define TracyVkContextName(context, name, size) (context)->Name(name, size);
#define TracyVkDestroy(context) tracy::DestroyVkContext(context);
#define TracyVkCollect(context, commands) (context)->Collect(commands);
#define TracyVkCollectHost(context) (context)->Collect(VK_NULL_HANDLE);

#define TracyVkZone(context, commands, name)                                                       \
    TracyVkNamedZone(context, ___tracy_gpu_zone, commands, name, true)
#define TracyVkZoneC(context, commands, name, rgb)                                                 \
    TracyVkNamedZoneC(context, ___tracy_gpu_zone, commands, name, rgb, true)
#define TracyVkNamedZone(context, variable, commands, name, active)                                \
    TracyVkNamedZoneC(context, variable, commands, name, 0, active)
#define TracyVkNamedZoneC(context, variable, commands, name, rgb, active)                          \
    TracyVkNamedZoneCS(context, variable, commands, name, rgb, 0, active)
#define TracyVkZoneTransient(context, variable, commands, name, active)                            \
    TracyVkZoneTransientS(context, variable, commands, name, 0, active)

/* A GPU zone has no stack in Tickline, so the depth goes unused. */
#define TracyVkZoneS(context, commands, name, depth)                                               \
    TracyVkNamedZoneS(context, ___tracy_gpu_zone, commands, name, depth, true)
#define TracyVkZoneCS(context, commands, name, rgb, depth)                                         \
    TracyVkNamedZoneCS(context, ___tracy_gpu_zone, commands, name, rgb, depth, true)
#define TracyVkNamedZoneS(context, variable, commands, name, depth, active)                        \
    TracyVkNamedZoneCS(context, variable, commands, name, 0, depth, active)
#define TracyVkNamedZoneCS(context, variable, commands, name, rgb, depth, active)                  \
    TICKLINE_TRACY_GPU_ZONE_(VkCtxScope, variable, name, rgb, context, &TICKLINE_TRACY_GPU_HERE_,  \
                             commands, depth, active)
#define TracyVkZoneTransientS(context, variable, commands, name, depth, active)                    \
    tracy::VkCtxScope variable(context, TICKLINE_TRACY_GPU_TRANSIENT_(name), commands, depth,      \
                               active);

TICKLINE_MAY_SHADOW_

namespace tracy {

class VkCtx : tickline_tracy_gpu_detail::fixed {
  public:
    explicit VkCtx(const tickline_tracy_gpu_detail::vulkan_setup &setup)
        : helper_(tickline_tracy_gpu_detail::noting_failure(
              tickline_tracy_gpu_detail::create_vulkan(setup),
              "A Vulkan context could not be profiled, and has no GPU zones")),
          reset_(setup.reset) {}
    ~VkCtx() {
        tickline_vulkan_destroy(helper_);
    }

    void Name(const char *name, size_t size) {
        tickline_tracy_gpu_detail::rename(helper_, name, size);
    }
    /* With no command buffer, the device must have host query reset. */
    void Collect(VkCommandBuffer commands) {
        tickline_tracy_gpu_detail::collect_vulkan(helper_, commands, reset_);
    }

  private:
    friend class VkCtxScope;
    tickline_vulkan *helper_;
    PFN_vkResetQueryPoolEXT reset_;
};

class VkCtxScope : tickline_tracy_gpu_detail::fixed {
  public:
    VkCtxScope(VkCtx *context, const SourceLocationData *location, VkCommandBuffer commands,
               bool active)
        : zone_(begin(context, commands, {location, active})) {}
    VkCtxScope(VkCtx *context, const SourceLocationData *location, VkCommandBuffer commands,
               int32_t /* depth */, bool active)
        : VkCtxScope(context, location, commands, active) {}
    VkCtxScope(VkCtx *context, uint32_t line, const char *file, size_t file_size,
               const char *function, size_t function_size, const char *name, size_t name_size,
               VkCommandBuffer commands, bool active)
        : zone_(begin(context, commands,
                      {line, file, file_size, function, function_size, name, name_size, active})) {}
    VkCtxScope(VkCtx *context, uint32_t line, const char *file, size_t file_size,
               const char *function, size_t function_size, const char *name, size_t name_size,
               VkCommandBuffer commands, int32_t /* depth */, bool active)
        : VkCtxScope(context, line, file, file_size, function, function_size, name, name_size,
                     commands, active) {}
    ~VkCtxScope() {
        tickline_vulkan_end(zone_);
    }

  private:
    static tickline_gpu_zone begin(VkCtx *context, VkCommandBuffer commands,
                                   const tickline_tracy_gpu_detail::place &place) {
        return context && place.site() ? tickline_vulkan_begin(place.site(), TICKLINE_NO_TEXT_,
                                                               context->helper_, commands)
                                       : tickline_queries_no_zone();
    }

    tickline_gpu_zone zone_;
};

#ifdef TRACY_VK_USE_SYMBOL_TABLE

static inline VkCtx *CreateVkContext(VkInstance instance, VkPhysicalDevice physical_device,
                                     VkDevice device, VkQueue queue, VkCommandBuffer commands,
                                     PFN_vkGetInstanceProcAddr find_in_instance,
                                     PFN_vkGetDeviceProcAddr find_in_device,
                                     bool is_calibrated = false) {
#define TICKLINE_TRACY_VK_FIND_(where, name)                                                       \
    reinterpret_cast<PFN_vk##name>(find_in_##where(where, "vk" #name))
#define TICKLINE_TRACY_VK_IN_INSTANCE_(name) TICKLINE_TRACY_VK_FIND_(instance, name),
#define TICKLINE_TRACY_VK_IN_DEVICE_(name) TICKLINE_TRACY_VK_FIND_(device, name),
    const PFN_vkVoidFunction reset = find_in_device(device, "vkResetQueryPoolEXT");
    return tickline_tracy_gpu_detail::create<VkCtx>(tickline_tracy_gpu_detail::vulkan_setup{
        physical_device, device, queue, commands,
        reinterpret_cast<PFN_vkResetQueryPoolEXT>(
            reset ? reset : find_in_device(device, "vkResetQueryPool")),
        TICKLINE_TRACY_VK_FIND_(instance, GetPhysicalDeviceCalibrateableTimeDomainsEXT),
        is_calibrated ? TICKLINE_TRACY_VK_FIND_(device, GetCalibratedTimestampsEXT) : nullptr,
        TICKLINE_TRACY_VK_OF_INSTANCE_(TICKLINE_TRACY_VK_IN_INSTANCE_)
            TICKLINE_TRACY_VK_OF_DEVICE_(TICKLINE_TRACY_VK_IN_DEVICE_) nullptr});
}

static inline VkCtx *CreateVkContext(VkInstance instance, VkPhysicalDevice physical_device,
                                     VkDevice device, PFN_vkGetInstanceProcAddr find_in_instance,
                                     PFN_vkGetDeviceProcAddr find_in_device) {
    return CreateVkContext(instance, physical_device, device, VK_NULL_HANDLE, VK_NULL_HANDLE,
                           find_in_instance, find_in_device, true);
}

#else

/* By their usual names, which are functions, or a loader's pointers or macros. */
#define TICKLINE_TRACY_VK_BY_NAME_(name) vk##name,
#define TICKLINE_TRACY_VK_CREATE_(...)                                                             \
    tickline_tracy_gpu_detail::create<VkCtx>(tickline_tracy_gpu_detail::vulkan_setup{              \
        __VA_ARGS__, TICKLINE_TRACY_VK_OF_INSTANCE_(TICKLINE_TRACY_VK_BY_NAME_)                    \
                         TICKLINE_TRACY_VK_OF_DEVICE_(TICKLINE_TRACY_VK_BY_NAME_) nullptr})

static inline VkCtx *
CreateVkContext(VkPhysicalDevice physical_device, VkDevice device, VkQueue queue,
                VkCommandBuffer commands,
                PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT list_domains,
                PFN_vkGetCalibratedTimestampsEXT get_timestamps) {
    return TICKLINE_TRACY_VK_CREATE_(physical_device, device, queue, commands, vkResetQueryPool,
                                     list_domains, get_timestamps);
}

static inline VkCtx *
CreateVkContext(VkPhysicalDevice physical_device, VkDevice device, PFN_vkResetQueryPoolEXT reset,
                PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT list_domains,
                PFN_vkGetCalibratedTimestampsEXT get_timestamps) {
    return TICKLINE_TRACY_VK_CREATE_(physical_device, device, VK_NULL_HANDLE, VK_NULL_HANDLE, reset,
                                     list_domains, get_timestamps);
}

#endif

inline void DestroyVkContext(VkCtx *context) {
    tickline_tracy_gpu_detail::destroy(context);
}

} // namespace tracy

TICKLINE_END_SHADOW_

using TracyVkCtx = tracy::VkCtx *;

#endif

#endif
