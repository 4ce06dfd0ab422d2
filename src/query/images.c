#include "query/images.h"

#include "base/hash.h"
#include "format/jpeg.h"

#include <inttypes.h>

enum { NAME_LIMIT = 120 }; /* bytes of a file's name that go to its set's */

bool tl_frame_image_read(tl_frame_image *image, const tl_frame_set *set, const tl_replay *replay,
                         const tl_event *event, tl_buffer *storage) {
    tl_image stored = tl_image_of(&event->record);
    *image = (tl_frame_image){tl_replay_name(replay, set->key.name),
                              set->key.process,
                              (int64_t)set->number - stored.frames_ago,
                              event->record.time_ns,
                              stored.width,
                              stored.height,
                              stored.frames_ago,
                              stored.bytes};
    if (stored.encoding == TL_IMAGE_JPEG)
        return stored.bytes.size > 2 && memcmp(stored.bytes.data, "\xff\xd8", 2) == 0;
    if (stored.encoding != TL_IMAGE_RGB || !tl_jpeg_encode(&stored, storage))
        return false;
    image->jpeg = tl_buffer_text(storage);
    return true;
}

static bool is_plain(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '_';
}

/* A set's part has no dot, so the name can be taken apart in only one way. */
void tl_frame_image_name(tl_buffer *out, const tl_trace *trace, const tl_frame_image *image) {
    tl_text set = image->set;
    size_t used = 0;
    for (size_t end = out->size + NAME_LIMIT; used < set.size && out->size < end; used++) {
        char byte = set.data[used];
        tl_text_format(out, is_plain(byte) || (byte == '-' && used) ? "%c" : "%%%02X",
                       (uint8_t)byte);
    }
    if (used < set.size)
        tl_text_format(out, "~%016" PRIx64, tl_hash(set.data, set.size));
    tl_text_format(out, "%sframe-%s%06" PRId64, set.size ? "." : "",
                   image->frame < 0 ? "minus-" : "",
                   image->frame < 0 ? -image->frame : image->frame);
    if (tl_roster_count(&trace->processes) > 1)
        tl_text_format(out, ".pid-%" PRIu32, tl_trace_process_id(trace, image->process));
}

typedef struct {
    const tl_filter *filter;
    tl_image_function *take;
    void *context;
    uint64_t unreadable;
    tl_replay replay;
    tl_named sets;
    tl_buffer storage;
} visit;

static void take_event(void *context, const tl_event *event) {
    visit *self = context;
    tl_replay *replay = &self->replay;
    bool is_new;
    tl_frame_set *set = tl_named_get(&self->sets, event, &is_new);
    if (set && event->record.kind != TL_RECORD_FRAME_IMAGE) {
        (void)tl_frame_set_take(set, replay, event, &(tl_frame){0});
    } else if (set && tl_filter_keeps_time(self->filter, replay->trace, event->record.time_ns) &&
               tl_frame_set_is_kept(set, replay, self->filter->names)) {
        tl_frame_image image;
        if (tl_frame_image_read(&image, set, replay, event, &self->storage))
            replay->stopped = !self->take(self->context, &image);
        else
            self->unreadable++;
        replay->failed |= self->storage.failed;
    }
}

bool tl_images_visit(tl_trace *trace, const tl_filter *filter, tl_image_function *take,
                     void *context, uint64_t *unreadable) {
    visit self = {filter, take, context, .storage = tl_buffer_make(&tl_heap)};
    tl_replay_start(&self.replay, trace, TL_IMAGE_KINDS);
    self.replay.processes = filter->processes;
    self.sets = tl_named_make(&self.replay, sizeof(tl_frame_set));
    bool ok = tl_replay_run(&self.replay, take_event, &self);
    *unreadable = self.unreadable;
    tl_buffer_free(&self.storage);
    tl_named_free(&self.sets);
    tl_replay_free(&self.replay);
    return ok;
}
