/* Steps of a population model, whose two halves run on two streams.
 *
 *   tickline run --view -- example_cuda [STEPS] */
#include <tickline/cuda.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

constexpr int half_count = 1 << 20, block_size = 256;

static void check(cudaError_t error) {
    if (error == cudaSuccess)
        return;
    std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(error));
    std::exit(1);
}

__global__ void grow(float *sizes, float lowest_rate) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const float rate = lowest_rate + 0.5f * i / half_count;
    float size = sizes[i];
    for (int year = 0; year < 2000; year++)
        size *= rate * (1 - size);
    sizes[i] = size;
}

struct half_model {
    const char *name;
    float lowest_rate;
    cudaStream_t stream;
    float *on_host, *on_device;
};

static void enqueue_step(tickline_cuda *profiler, const half_model &half) {
    constexpr size_t size = half_count * sizeof(float);
    TICKLINE_FUNCTION();
    TICKLINE_CUDA_ZONE_DYNAMIC(profiler, half.stream, half.name);
    {
        TICKLINE_CUDA_ZONE(profiler, half.stream, "upload");
        check(cudaMemcpyAsync(half.on_device, half.on_host, size, cudaMemcpyDefault, half.stream));
    }
    {
        TICKLINE_CUDA_ZONE(profiler, half.stream, "grow");
        grow<<<half_count / block_size, block_size, 0, half.stream>>>(half.on_device,
                                                                      half.lowest_rate);
        check(cudaGetLastError());
    }
    {
        TICKLINE_CUDA_ZONE(profiler, half.stream, "download");
        check(cudaMemcpyAsync(half.on_host, half.on_device, size, cudaMemcpyDefault, half.stream));
    }
}

int main(int count, char **words) {
    const long step_count = count > 1 ? std::strtol(words[1], nullptr, 10) : 180;
    half_model halves[] = {{"steady half", 3.0f}, {"chaotic half", 3.5f}};
    for (half_model &half : halves) {
        check(cudaStreamCreate(&half.stream));
        check(cudaMallocHost(&half.on_host, half_count * sizeof(float)));
        check(cudaMalloc(&half.on_device, half_count * sizeof(float)));
        std::fill_n(half.on_host, half_count, 0.5f);
    }
    tickline_cuda *profiler = tickline_cuda_create(nullptr, 0);

    TICKLINE_FRAME();
    for (long step = 0; step < step_count; step++) {
        for (const half_model &half : halves)
            enqueue_step(profiler, half);
        TICKLINE_BEGIN(wait, "wait");
        check(cudaDeviceSynchronize());
        TICKLINE_END(wait);
        tickline_cuda_collect(profiler);
        TICKLINE_FRAME();
    }

    tickline_cuda_destroy(profiler);
    std::printf("after %ld steps, the slowest population is %.3f\n", step_count,
                halves[0].on_host[0]);
    return 0;
}
