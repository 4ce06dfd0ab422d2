#include "query/gpu_contexts.h"

#include <math.h>

typedef struct {
    tl_key key;
    tl_gpu_context *context;
} known;

tl_gpu_contexts tl_gpu_contexts_make(void) {
    return (tl_gpu_contexts){TL_KEYED(known), .list = tl_buffer_make(&tl_heap)};
}

void tl_gpu_contexts_free(tl_gpu_contexts *contexts) {
    tl_gpu_context *context;
    for (size_t i = 0; (context = tl_gpu_contexts_at(contexts, i)); i++) {
        tl_buffer_free(&context->name);
        tl_buffer_free(&context->clock.calibrations);
        tl_release(&tl_heap, context, sizeof *context);
    }
    tl_keyed_free(&contexts->places);
    tl_buffer_free(&contexts->list);
}

tl_gpu_context *tl_gpu_contexts_find(const tl_gpu_contexts *contexts, uint32_t process,
                                     uint32_t id) {
    const known *entry = tl_keyed_find(&contexts->places, process, id);
    return entry ? entry->context : NULL;
}

static tl_gpu_context *put(tl_gpu_contexts *self, uint32_t process, uint32_t id) {
    known *entry = tl_keyed_put(&self->places, process, id);
    if (!entry || entry->context)
        return entry ? entry->context : NULL;
    if (!tl_buffer_reserve(&self->list, sizeof(void *)) ||
        !(entry->context = tl_allocate_zeroed(&tl_heap, sizeof *entry->context)))
        return NULL;
    *entry->context = (tl_gpu_context){process, id, .name = tl_buffer_make(&tl_heap),
                                       .clock.calibrations = tl_buffer_make(&tl_heap)};
    tl_buffer_add(&self->list, &entry->context, sizeof(void *));
    return entry->context;
}

static void describe(tl_gpu_context *context, const tl_record *record) {
    const uint8_t *bytes = (const uint8_t *)record->text.data;
    double period_ns;
    memcpy(&period_ns, &record->extra, sizeof period_ns);
    if (record->text.size < 2 || !bytes[1] || bytes[1] > 64 || !isnormal(period_ns))
        return;
    context->api = bytes[0];
    context->clock.valid_bits = bytes[1];
    context->clock.period_ns = period_ns;
    context->clock.is_measured = false;
}

/* A reader that comes late gets a context's declarations in any order. */
bool tl_gpu_contexts_take(tl_gpu_contexts *contexts, const tl_event *event) {
    const tl_record *record = &event->record;
    uint32_t change = TL_GPU_QUERY(record->value);
    if (change >= TL_GPU_DESTROYED)
        return true;
    tl_gpu_context *context = put(contexts, event->process, TL_GPU_CONTEXT(record->value));
    tl_gpu_calibration calibration = {.ticks = record->extra};
    if (!context)
        return false;
    if (tl_gpu_calibration_time(record, &calibration.cpu_ns))
        return tl_gpu_clock_calibrate(&context->clock, calibration);
    if (change == TL_GPU_CREATED)
        describe(context, record);
    /* In a snapshot, the latest name comes first, and older ones may follow. */
    if (change == TL_GPU_NAMED && record->extra >= context->name_number) {
        context->name_number = record->extra;
        context->name.size = 0;
        tl_buffer_add(&context->name, record->text.data, record->text.size);
    }
    return !context->name.failed;
}

typedef struct {
    tl_replay replay;
    tl_gpu_contexts *contexts;
} loader;

static void take(void *context, const tl_event *event) {
    loader *self = context;
    self->replay.failed |= !tl_gpu_contexts_take(self->contexts, event);
}

bool tl_gpu_contexts_load(tl_gpu_contexts *contexts, tl_trace *trace) {
    loader self = {.contexts = contexts};
    tl_replay_start(&self.replay, trace, TL_KIND(GPU_CONTEXT));
    contexts->is_whole = tl_replay_run(&self.replay, take, &self);
    tl_replay_free(&self.replay);
    return contexts->is_whole;
}

const char *tl_gpu_api_name(uint32_t api) {
    static const char *const names[] = {"other",       "OpenGL",      "Vulkan", "OpenCL",
                                        "Direct3D 12", "Direct3D 11", "Metal",  "CUDA"};
    return names[api < TL_COUNT(names) ? api : 0];
}
