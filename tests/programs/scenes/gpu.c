/* Scenes about GPU zones, on a GPU that is only arithmetic. */
#include "subject.h"

#include <errno.h>
#include <math.h>

/* It wraps every 67 ms. */
enum { PERIOD_NS = 4, BITS = 24, IN_FLIGHT = 2, QUERIES = 4 };

TICKLINE_CHANNEL(detail, "detail", 1 << 4);

static uint64_t counter_at(uint64_t time_ns) {
    return (time_ns / PERIOD_NS + 12345) % (UINT64_C(1) << BITS);
}

static tickline_gpu create(const char *name) {
    uint64_t time_ns = tickline_now_ns();
    return tickline_gpu_create(name, TICKLINE_GPU_VULKAN, time_ns, counter_at(time_ns), PERIOD_NS,
                               BITS);
}

typedef struct {
    tickline_gpu gpu;
    uint32_t first_query;
    uint64_t submitted_ns;
} batch;

/* The GPU starts 0.1 ms after the submission. "scene" takes 1 ms, and "shadows" 0.4 ms of that. */
static void *collect(void *context) {
    static const uint64_t offsets_us[QUERIES] = {100, 200, 600, 1100};
    const batch *done = context;
    for (uint32_t i = QUERIES; i--;)
        TICKLINE_GPU_TIMESTAMP(done->gpu, done->first_query + i,
                               counter_at(done->submitted_ns + 1000 * offsets_us[i]));
    return NULL;
}

static batch draw(tickline_gpu gpu, uint32_t first_query) {
    TICKLINE_ZONE("draw");
    TICKLINE_GPU_BEGIN(gpu, "scene", first_query);
    TICKLINE_GPU_BEGIN_DYNAMIC_IN(detail, gpu, "shadows", first_query + 1);
    TICKLINE_GPU_END(gpu, first_query + 2);
    TICKLINE_GPU_END(gpu, first_query + 3);
    tickline_gpu_submit(gpu, 0);
    return (batch){gpu, first_query, tickline_now_ns()};
}

static void collect_elsewhere(batch *done) {
    pthread_t thread;
    start_thread(&thread, collect, done);
    pthread_join(thread, NULL);
}

static void play(tickline_gpu gpu, long frames, void (*each)(long frame)) {
    batch batches[IN_FLIGHT];
    for (long frame = 0; frame < frames + IN_FLIGHT; frame++) {
        batch *slot = &batches[frame % IN_FLIGHT];
        if (frame >= IN_FLIGHT)
            collect_elsewhere(slot);
        if (each)
            each(frame);
        TICKLINE_FRAME();
        if (frame < frames)
            *slot = draw(gpu, (uint32_t)(frame % IN_FLIGHT) * QUERIES);
        sleep_ms(2);
    }
}

static void frames(void) {
    TICKLINE_THREAD_NAME("render");
    tickline_gpu gpu = create("first name");
    tickline_gpu_name(gpu, "queue & more", 5);
    play(gpu, number(0), NULL);
    tickline_gpu_destroy(gpu);
}

/* Its context is older than any recording of it, and has wrapped since. */
static void late(void) {
    tickline_gpu gpu = create("queue");
    play(gpu, 3, NULL);
    sleep_ms(150);
    REQUIRE(tickline_start(argument(0)) == 0);
    play(gpu, 10, NULL);
    REQUIRE(tickline_stop() == 0);
}

/* The ring keeps the first name, which is a quiet thread's, and loses the second. */
static void *rename_and_go_on(void *gpu) {
    tickline_gpu_name(*(tickline_gpu *)gpu, "queue", TICKLINE_TERMINATED);
    make_zones(200000);
    return NULL;
}

static void snapshot(void) {
    REQUIRE(tickline_ring_start(1 << 20) == 0);
    for (int i = 0; i < 1000; i++)
        tickline_gpu_destroy(create("brief"));
    tickline_gpu gpu = create("first name");
    pthread_t thread;
    start_thread(&thread, rename_and_go_on, &gpu);
    pthread_join(thread, NULL);
    play(gpu, 10, NULL);
    tickline_gpu_destroy(gpu);
    REQUIRE(TICKLINE_SNAPSHOT(argument(0)) == 0);
}

static void switch_detail(long frame) {
    if (frame == 4 || frame == 10)
        tickline_channel_set("detail", frame == 10);
}

static void masked(void) {
    play(create("queue"), 12, switch_detail);
    sleep_ms(5);
    tickline_mask_set(0); /* which says nothing of what was on before */
}

/* Its GPU runs 10% fast, which only the second calibration shows. */
static void drifting(void) {
    uint64_t start_ns = tickline_now_ns();
    tickline_gpu gpu = tickline_gpu_create("queue", TICKLINE_GPU_OTHER, start_ns, 0, 1, 64);
    TICKLINE_GPU_BEGIN(gpu, "pass", 0);
    TICKLINE_GPU_END(gpu, 1);
    sleep_ms(20);
    TICKLINE_GPU_TIMESTAMP(gpu, 0, 11000000);
    TICKLINE_GPU_TIMESTAMP(gpu, 1, 12100000);
    await_input();
    tickline_gpu_calibrate(gpu, start_ns + 20000000, 22000000);
}

#define EXPECT(kind) printf(kind ",%d,1 ", __LINE__ + 1)

/* Prints what info is to list. */
static void mistakes(void) {
    errno = EDOM;
    REQUIRE(tickline_gpu_create("", TICKLINE_GPU_OTHER, 0, 0, 0, 64) == TICKLINE_INVALID_GPU);
    REQUIRE(tickline_gpu_create("", TICKLINE_GPU_OTHER, 0, 0, NAN, 64) == TICKLINE_INVALID_GPU);
    REQUIRE(tickline_gpu_create("", TICKLINE_GPU_OTHER, 0, 0, 1, 65) == TICKLINE_INVALID_GPU);
    TICKLINE_GPU_END(TICKLINE_INVALID_GPU, 1);
    tickline_gpu gpu = tickline_gpu_create(NULL, TICKLINE_GPU_OTHER, 0, 0, 1, 0);
    REQUIRE(errno == EDOM);

    TICKLINE_GPU_BEGIN(gpu, "replaced", 1);
    TICKLINE_GPU_END(gpu, 2);
    EXPECT("reused_gpu_query");
    TICKLINE_GPU_BEGIN(gpu, "whole", 1);
    TICKLINE_GPU_END(gpu, 3);
    for (uint32_t query = 1; query <= 3; query++)
        TICKLINE_GPU_TIMESTAMP(gpu, query, 100 * query);
    EXPECT("unknown_gpu_query");
    TICKLINE_GPU_TIMESTAMP(gpu, 1, 100);
    EXPECT("unmatched_gpu_end");
    TICKLINE_GPU_END(gpu, 4);
    TICKLINE_GPU_TIMESTAMP(gpu, 4, 100);
    EXPECT("missing_gpu_timestamp");
    TICKLINE_GPU_BEGIN(gpu, "forgotten", 5);
    TICKLINE_GPU_END(gpu, 6);
    EXPECT("unfinished_gpu_zone");
    TICKLINE_GPU_BEGIN(gpu, "endless", 7);
    EXPECT("bad_gpu_times");
    TICKLINE_GPU_BEGIN(gpu, "backwards", 8);
    TICKLINE_GPU_END(gpu, 9);
    TICKLINE_GPU_TIMESTAMP(gpu, 8, 500);
    TICKLINE_GPU_TIMESTAMP(gpu, 9, 499);

    tickline_site *site = tickline_string_register("thrown away");
    REQUIRE(tickline_site_is_on(site) && !tickline_site_is_on(NULL));
    tickline_gpu_zone_begin(site, gpu, 77, 10);
    tickline_gpu_zone_end(NULL, gpu, 77, 11);
    tickline_gpu_cancel(NULL, gpu, 10);
    tickline_gpu_cancel(NULL, gpu, 11);
    tickline_gpu_drop(site, gpu);
    {
        EXPECT("unknown_gpu_query");
        TICKLINE_ZONE("around a call with no site");
        tickline_gpu_timestamp(NULL, gpu, 10, 100);
    }
    tickline_gpu_destroy(gpu);
    EXPECT("unknown_gpu_context");
    TICKLINE_GPU_TIMESTAMP(gpu, 5, 100);
}

SCENES({"gpu-frames", frames}, {"gpu-late", late}, {"gpu-snapshot", snapshot},
       {"gpu-masked", masked}, {"gpu-drifting", drifting}, {"gpu-mistakes", mistakes})
