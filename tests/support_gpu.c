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

void write_gpu_frames(void) {
    const uint64_t ms = TL_MILLISECOND;
    tl_track *render = trace_thread(10, "render"), *collector = trace_thread(11, "collector");
    put_gpu(render, 0, 1, "<b>queue</b>", 1, 64);
    put_calibration(render, 0, 1, 0);
    for (uint32_t frame = 0; frame < 5; frame++) {
        uint64_t at_ns = 16 * ms * frame;
        uint32_t query = 6 * frame;
        PUT(render, at_ns, FRAME, site_at("", 1), .value = 0);
        put_begin(render, at_ns + ms, site_at("draw", 2));
        put_begin(render, at_ns + 2 * ms, site_at("record", 3));
        PUT_GPU(render, at_ns + 3 * ms, BEGIN, "scene", 4, query, 1);
        PUT_GPU(render, at_ns + 3 * ms + 1, BEGIN, "shadows", 5, query + 1, 1);
        PUT_GPU(render, at_ns + 3 * ms + 2, END, "", 6, query + 2, 1);
        PUT_GPU(render, at_ns + 3 * ms + 3, END, "", 6, query + 3, 1);
        put_end(render, at_ns + 4 * ms);
        PUT_GPU(render, at_ns + 5 * ms, SUBMIT, "", 0, 0, 1);
        put_end(render, at_ns + 6 * ms);
        PUT_GPU(render, at_ns + 7 * ms, BEGIN, "upload", 7, query + 4, 2);
        PUT_GPU(render, at_ns + 7 * ms, END, "", 6, query + 5, 2);
    }
    static const uint64_t offsets_ms[] = {7, 8, 10, 13, 11, 15};
    for (uint32_t query = 30; query--;)
        PUT_GPU(collector, 90 * ms, TIMESTAMP, "", 8, query,
                (16 * (query / 6) + offsets_ms[query % 6]) * ms);
    trace_finish(100 * ms);
}
