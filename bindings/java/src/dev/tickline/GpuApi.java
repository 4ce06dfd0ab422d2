package dev.tickline;

/** The API behind a {@link GpuContext}. It is only a label. */
public enum GpuApi {
    /** Any other. The name is jtracy's. */
    INVALID(0),
    OPENGL(1),
    VULKAN(2),
    OPENCL(3),
    DIRECT3D_12(4),
    DIRECT3D_11(5),
    METAL(6),
    CUDA(7);

    /** The C library's tickline_gpu_api. */
    final int code;

    GpuApi(int code) {
        this.code = code;
    }
}
