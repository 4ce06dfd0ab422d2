#include "convert/chrome_pairs.h"

#include "query/images.h"

#include <inttypes.h>

enum { RECENT_FRAMES = 32 };

typedef struct {
    tl_frame_set set;
    /* By frame number, round and round: when each was last known to be under way. */
    uint64_t latest_ns[RECENT_FRAMES];
} history;

typedef struct {
    tl_chrome *chrome;
    tl_replay replay;
    tl_named sets;
    tl_buffer storage;
} exporter;

/* `flaw` is the argument that marks a frame that is not whole, or null. */
static void add_frame(exporter *self, const tl_frame_set *set, const tl_frame *frame,
                      const char *flaw) {
    tl_chrome *chrome = self->chrome;
    tl_text name =
        set->key.name ? tl_replay_name(&self->replay, set->key.name) : tl_text_of("frame");
    tl_chrome_row row = tl_chrome_row_of(chrome, frame->thread);
    tl_chrome_open_span(chrome, true, "frame", ++chrome->last_id, name, row, frame->start_ns);
    tl_chrome_number(chrome, "frame", frame->number);
    if (flaw)
        tl_chrome_flag(chrome, flaw, true);
    tl_chrome_close(chrome);
    tl_chrome_open_span(chrome, false, "frame", chrome->last_id, name, row,
                        frame->start_ns + frame->duration_ns);
    tl_chrome_close(chrome);
}

static void add_base64(tl_buffer *out, tl_text bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    tl_buffer_add_byte(out, '"');
    for (size_t at = 0; at < bytes.size; at += 3) {
        uint8_t three[3] = {0};
        size_t count = tl_min(3, bytes.size - at);
        memcpy(three, bytes.data + at, count);
        uint32_t bits = (uint32_t)three[0] << 16 | (uint32_t)three[1] << 8 | three[2];
        char four[] = "====";
        for (size_t i = 0; i <= count; i++)
            four[i] = digits[bits >> (18 - 6 * i) & 63];
        tl_buffer_add(out, four, 4);
    }
    tl_buffer_add_byte(out, '"');
}

/* In the form of Chrome's own screenshots. One of an earlier frame goes where that frame ended. */
static void add_image(exporter *self, const history *of, const tl_event *event) {
    tl_chrome *chrome = self->chrome;
    tl_frame_image image;
    if (!tl_frame_image_read(&image, &of->set, &self->replay, event, &self->storage))
        return;
    bool is_recent = image.frames_ago && image.frames_ago < RECENT_FRAMES && image.frame >= 0;
    tl_chrome_open(chrome, "\"O\",\"cat\":\"disabled-by-default-devtools.screenshot\"",
                   tl_text_of("Screenshot"), tl_chrome_row_of(chrome, event->thread),
                   is_recent ? of->latest_ns[image.frame % RECENT_FRAMES] : image.time_ns);
    tl_text_format(&chrome->out, ",\"id\":\"0x%" PRIx64 "\"", ++chrome->last_id);
    tl_chrome_text(chrome, "set", image.set);
    tl_text_format(tl_chrome_argument(chrome, "frame"), "%" PRId64, image.frame);
    add_base64(tl_chrome_argument(chrome, "snapshot"), image.jpeg);
    tl_chrome_close(chrome);
}

static void take_event(void *context, const tl_event *event) {
    exporter *self = context;
    bool is_new;
    history *of = tl_named_get(&self->sets, event, &is_new);
    self->replay.stopped = ferror(self->chrome->file);
    if (!of)
        return;
    if (event->record.kind == TL_RECORD_FRAME_IMAGE) {
        add_image(self, of, event);
        return;
    }
    if (of->set.is_open || event->record.kind != TL_RECORD_FRAME_BEGIN)
        of->latest_ns[of->set.number % RECENT_FRAMES] = event->record.time_ns;
    tl_frame frame;
    tl_frame_outcome outcome = tl_frame_set_take(&of->set, &self->replay, event, &frame);
    if (of->set.has_brackets && outcome == TL_FRAME_FINISHED)
        add_frame(self, &of->set, &frame, NULL);
    else if (event->record.kind == TL_RECORD_FRAME_END && outcome == TL_FRAME_SPOILED)
        add_frame(self, &of->set, &frame, "across_gap");
}

void tl_chrome_add_frames(tl_chrome *chrome) {
    exporter self = {chrome, .storage = tl_buffer_make(&tl_heap)};
    tl_replay_start(&self.replay, chrome->trace, TL_IMAGE_KINDS);
    self.sets = tl_named_make(&self.replay, sizeof(history));
    chrome->failed |= !tl_replay_run(&self.replay, take_event, &self) || self.storage.failed;
    for (size_t place = 0; place < self.sets.count; place++) {
        const tl_frame_set *set = tl_named_at(&self.sets, place);
        tl_frame frame = {set->number, set->start_ns,
                          tl_max(tl_replay_end_of(&self.replay, set->key.process), set->start_ns) -
                              set->start_ns,
                          set->thread};
        if (set->is_open && !set->has_marks && !tl_frame_set_has_gap(set, &self.replay, set->site))
            add_frame(&self, set, &frame, "unfinished");
    }
    tl_buffer_free(&self.storage);
    tl_named_free(&self.sets);
    tl_replay_free(&self.replay);
}
