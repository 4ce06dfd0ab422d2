/* The enumerations that programs pass to Tracy. Its queues and their items are not here. */
#ifndef TICKLINE_TRACY_QUEUE_HPP
#define TICKLINE_TRACY_QUEUE_HPP

#include <stdint.h>

namespace tracy {

enum class PlotFormatType : uint8_t { Number, Memory, Percentage };
enum class MessageSourceType : uint8_t { User, Tracy, COUNT };
enum class MessageSeverity : uint8_t { Trace, Debug, Info, Warning, Error, Fatal, COUNT };
enum class QueueType : uint8_t { FrameMarkMsg, FrameMarkMsgStart, FrameMarkMsgEnd };

/* For ___tracy_emit_gpu_new_context. */
enum GpuContextFlags : uint8_t { GpuContextCalibration = 1 };
enum class GpuContextType : uint8_t {
    Invalid,
    OpenGl,
    Vulkan,
    OpenCL,
    Direct3D12,
    Direct3D11,
    Metal,
    Custom,
    CUDA,
    Rocprof,
    WebGPU
};

} // namespace tracy

#endif
