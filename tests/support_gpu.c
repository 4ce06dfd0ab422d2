#include "support_gpu.h"

static void put_change(tl_track *track, uint64_t time_ns, uint32_t context, tl_gpu_change change,
                       uint64_t extra, tl_text text) {
    PUT(track, time_ns, GPU_CONTEXT, (tl_site){0}, .value = tl_gpu_id(context, change),
        .extra = extra, .text = text);
}

void put_gpu(tl_track *track, uint64_t time_ns, uint32_t context, const char *name,
             double period_ns, uint8_t valid_bits) {
    const char clock[] = {2, (char)valid_bits};
    uint64_t bits;
    memcpy(&bits, &period_ns, sizeof bits);
    put_change(track, time_ns, context, TL_GPU_CREATED, bits, (tl_text){clock, sizeof clock});
    put_change(track, time_ns, context, TL_GPU_NAMED, 0, tl_text_of(name));
}

void put_calibration(tl_track *track, uint64_t time_ns, uint32_t context, uint64_t ticks) {
    put_change(track, time_ns, context, TL_GPU_CALIBRATED, ticks,
               (tl_text){(const char *)&time_ns, sizeof time_ns});
}

void put_gpu_zone(tl_track *track, const char *name, uint64_t issued_ns, uint64_t stamped_ns,
                  uint64_t begin_ticks, uint64_t end_ticks) {
    PUT_GPU(track, issued_ns, BEGIN, name, 1, 0, 0);
    PUT_GPU(track, issued_ns, END, "", 2, 1, 0);
    PUT_GPU(track, stamped_ns, TIMESTAMP, "", 3, 0, begin_ticks);
    PUT_GPU(track, stamped_ns, TIMESTAMP, "", 3, 1, end_ticks);
}
