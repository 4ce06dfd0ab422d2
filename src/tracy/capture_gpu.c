/* GPU contexts, zones and timestamps. Reports pair them by time, and a timestamp comes with none.
 * So each use of a query gets a number of its own, which no order can confuse with the next. */
#include "format/gpu.h"
#include "tracy/capture_internal.h"

#include <math.h>
#include <tickline/types.h>

enum { QUERY_LIMIT = 1 << 20 }; /* beyond this, those that await their timestamps are forgotten */

static void add(tl_capture *self, const tl_capture_event *event) {
    tl_capture_add(self, &self->own, TL_WAY_ZONES, event);
}

static uint8_t api_of(uint64_t given) {
    static const uint8_t apis[] = {
        TICKLINE_GPU_OTHER,  TICKLINE_GPU_OPENGL,      TICKLINE_GPU_VULKAN,
        TICKLINE_GPU_OPENCL, TICKLINE_GPU_DIRECT3D_12, TICKLINE_GPU_DIRECT3D_11,
        TICKLINE_GPU_METAL,  TICKLINE_GPU_OTHER,       TICKLINE_GPU_CUDA};
    return given < TL_COUNT(apis) ? apis[given] : TICKLINE_GPU_OTHER;
}

/* The client does not say how many bits a counter has. It has wrapped if it falls from the top
 * quarter of some number of them to the bottom quarter. */
static uint64_t unwrap(tl_capture_gpu *gpu, uint64_t ticks) {
    unsigned bits = 64 - (unsigned)__builtin_clzll(gpu->last_ticks | 1);
    if (bits >= 32 && bits < 64 && gpu->last_ticks >> (bits - 2) == 3 && !(ticks >> (bits - 2))) {
        gpu->wrap_ticks = UINT64_C(1) << bits;
        gpu->wrapped_ticks += gpu->wrap_ticks;
    } else if (gpu->wrap_ticks && ticks > gpu->last_ticks + gpu->wrap_ticks / 4 * 3 &&
               ticks < gpu->wrap_ticks) {
        return gpu->wrapped_ticks - gpu->wrap_ticks + ticks; /* a late one from before that */
    }
    gpu->last_ticks = ticks;
    return gpu->wrapped_ticks + ticks;
}

static void calibrate(tl_capture *self, tl_capture_gpu *gpu, uint64_t ticks, uint64_t cpu_tick) {
    uint64_t cpu_ns = tl_capture_any_time(self, cpu_tick);
    add(self, &(tl_capture_event){TL_RECORD_GPU_CONTEXT, .time_ns = tl_capture_time(self, cpu_tick),
                                  .value = tl_gpu_id(gpu->id, TL_GPU_CALIBRATED),
                                  .extra = unwrap(gpu, ticks),
                                  .text = {(const char *)&cpu_ns, sizeof cpu_ns}});
}

static void take_context(tl_capture *self, tl_input *fields) {
    uint64_t cpu_tick = tl_field(fields, 8), ticks = tl_field(fields, 8);
    uint32_t thread = (uint32_t)tl_field(fields, 4), period_bits = (uint32_t)tl_field(fields, 4);
    tl_capture_gpu *gpu = &self->gpus[tl_field(fields, 1)];
    (void)tl_field(fields, 1);
    char description[] = {(char)api_of(tl_field(fields, 1)), 64};
    float given;
    memcpy(&given, &period_bits, sizeof given);
    double period_ns = isnormal(given) && given > 0 ? given : 1;

    *gpu = (tl_capture_gpu){++self->gpu_count, .thread = thread};
    tl_capture_event event = {TL_RECORD_GPU_CONTEXT, .time_ns = tl_capture_time(self, cpu_tick),
                              .value = tl_gpu_id(gpu->id, TL_GPU_CREATED),
                              .text = {description, sizeof description}};
    memcpy(&event.extra, &period_ns, sizeof period_ns);
    add(self, &event);
    calibrate(self, gpu, ticks, cpu_tick);
}

static void take_name(tl_capture *self, tl_input *fields) {
    tl_capture_gpu *gpu = &self->gpus[tl_field(fields, 1)];
    tl_text name;
    if (tl_capture_take_held(self, &self->text, &name))
        add(self, &(tl_capture_event){TL_RECORD_GPU_CONTEXT, .time_ns = self->last_ns,
                                      .value = tl_gpu_id(gpu->id, TL_GPU_NAMED),
                                      .extra = ++gpu->names, .text = tl_capture_cut(name)});
}

static void take_calibration(tl_capture *self, tl_input *fields, bool has_interval) {
    uint64_t ticks = tl_field(fields, 8), cpu_tick = tl_field(fields, 8);
    if (has_interval)
        (void)tl_field(fields, 8);
    calibrate(self, &self->gpus[tl_field(fields, 1)], ticks, cpu_tick);
}

/* Reads a query and its context, and gives our id for them. One that is used again before its
 * timestamp keeps its id, so that reports see the mistake. */
static uint64_t take_query(tl_capture *self, tl_input *fields, bool is_done, tl_capture_gpu **gpu) {
    uint64_t query = tl_field(fields, 2);
    *gpu = &self->gpus[tl_field(fields, 1)];
    uint64_t key = (uint64_t)(*gpu)->id << 16 | query;
    if (self->gpu_queries.count >= QUERY_LIMIT) {
        self->status.notes[TL_CAPTURE_FORGOTTEN] += self->gpu_queries.count;
        tl_map_clear(&self->gpu_queries);
    }
    tl_map_entry *entry = tl_capture_require(self, tl_map_put(&self->gpu_queries, key));
    if (entry && !entry->number)
        entry->number = tl_gpu_id((*gpu)->id, ++(*gpu)->queries);
    uint64_t id = entry ? entry->number : 0;
    if (is_done)
        tl_map_remove(&self->gpu_queries, key);
    return id;
}

/* `form` counts from the first of five types: 1 has a stack, 2 brings its location, 4 is an end. */
static void take_zone(tl_capture *self, tl_input *fields, unsigned form, bool is_serial) {
    uint64_t *tick = is_serial ? &self->serial_tick : &self->thread_tick;
    tl_capture_event event = {form & 4 ? TL_RECORD_GPU_END : TL_RECORD_GPU_BEGIN,
                              .time_ns = tl_capture_time(self, *tick += tl_field(fields, 8))};
    uint32_t thread_id = (uint32_t)tl_field(fields, 4);
    tl_capture_gpu *gpu;
    event.value = take_query(self, fields, false, &gpu);
    if (form & 2)
        tl_capture_take_made_site(self, &event);
    else if (!(form & 4))
        event.name = tl_capture_need(self, TL_TRACY_ASK_LOCATION, tl_field(fields, 8));
    if (form & 1)
        event.stack = is_serial ? tl_capture_use_stack(self, &self->serial_stack, TL_FROM_CALL)
                                : tl_capture_use_thread_stack(self, TL_FROM_CALL);
    /* A context that belongs to a thread has one stream, and its zones need not name the thread. */
    event.extra = (uint64_t)(gpu->thread ? gpu->thread : thread_id) + 1;
    if (!thread_id)
        thread_id = is_serial && gpu->thread ? gpu->thread : self->thread_id;
    tl_capture_lane *thread = tl_capture_thread(self, thread_id);
    if (is_serial)
        tl_capture_add(self, tl_capture_running(thread), TL_WAY_SERIAL, &event);
    else
        tl_capture_add(self, thread, TL_WAY_GPU, &event);
}

static void take_timestamp(tl_capture *self, tl_input *fields) {
    self->gpu_tick += tl_field(fields, 8);
    tl_capture_gpu *gpu;
    uint64_t id = take_query(self, fields, true, &gpu);
    add(self, &(tl_capture_event){TL_RECORD_GPU_TIMESTAMP, .time_ns = self->last_ns + 1,
                                  .value = id, .extra = unwrap(gpu, self->gpu_tick)});
}

bool tl_capture_take_gpu_item(tl_capture *self, tl_capture_item *item) {
    tl_tracy_item type = item->type;
    tl_input *fields = &item->fields;
    if (type >= TL_TRACY_ITEM_GPU_BEGIN && type <= TL_TRACY_ITEM_GPU_END)
        take_zone(self, fields, type - TL_TRACY_ITEM_GPU_BEGIN, false);
    else if (type >= TL_TRACY_ITEM_SERIAL_GPU_BEGIN && type <= TL_TRACY_ITEM_SERIAL_GPU_END)
        take_zone(self, fields, type - TL_TRACY_ITEM_SERIAL_GPU_BEGIN, true);
    else if (type == TL_TRACY_ITEM_GPU_TIME)
        take_timestamp(self, fields);
    else if (type == TL_TRACY_ITEM_GPU_CREATE)
        take_context(self, fields);
    else if (type == TL_TRACY_ITEM_GPU_NAME)
        take_name(self, fields);
    else if (type == TL_TRACY_ITEM_GPU_CALIBRATION || type == TL_TRACY_ITEM_GPU_SYNC)
        take_calibration(self, fields, type == TL_TRACY_ITEM_GPU_CALIBRATION);
    else if (type == TL_TRACY_ITEM_GPU_NOTE)
        tl_capture_note_one(self, TL_CAPTURE_GPU_NOTE);
    else
        return false;
    return true;
}
