#include "convert/walk_pairs.h"

#include "query/images.h"

enum { RECENT_FRAMES = 32 };

typedef struct {
    tl_frame_set set;
    /* By frame number, round and round: when each was last known to be under way. */
    uint64_t latest_ns[RECENT_FRAMES];
} history;

typedef struct {
    tl_walk *walk;
    tl_replay replay;
    tl_named sets;
    tl_buffer storage;
} exporter;

/* `flaw` is the argument that marks a frame that is not whole, or null. */
static void add_frame(exporter *self, const tl_frame_set *set, const tl_frame *frame,
                      const char *flaw) {
    tl_walk *walk = self->walk;
    tl_text name =
        set->key.name ? tl_replay_name(&self->replay, set->key.name) : tl_text_of("frame");
    tl_walk_open_span(walk, "frame", name, tl_walk_row(walk, frame->thread), frame->start_ns,
                      frame->start_ns + frame->duration_ns);
    tl_walk_number(walk, "frame", frame->number);
    if (flaw)
        tl_walk_flag(walk, flaw, true);
    tl_walk_close(walk);
}

/* One of an earlier frame goes where that frame ended. */
static void add_image(exporter *self, const history *of, const tl_event *event) {
    tl_walk *walk = self->walk;
    tl_frame_image image;
    if (!tl_frame_image_read(&image, &of->set, &self->replay, event, &self->storage))
        return;
    bool is_recent = image.frames_ago && image.frames_ago < RECENT_FRAMES && image.frame >= 0;
    tl_walk_open(walk, TL_SHAPE_IMAGE, "", tl_text_of("Screenshot"),
                 tl_walk_row(walk, event->thread),
                 is_recent ? of->latest_ns[image.frame % RECENT_FRAMES] : image.time_ns)
        ->value.text = image.jpeg;
    tl_walk_text(walk, "set", image.set);
    tl_walk_argument(walk, "frame", (tl_datum){TL_DATUM_INTEGER, .bits = (uint64_t)image.frame});
    tl_walk_close(walk);
}

static void take_event(void *context, const tl_event *event) {
    exporter *self = context;
    bool is_new;
    history *of = tl_named_get(&self->sets, event, &is_new);
    self->replay.stopped = tl_walk_is_stopped(self->walk);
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

void tl_walk_add_frames(tl_walk *walk) {
    exporter self = {walk, .storage = tl_buffer_make(&tl_heap)};
    tl_replay_start(&self.replay, walk->trace, TL_IMAGE_KINDS);
    self.sets = tl_named_make(&self.replay, sizeof(history));
    walk->failed |= !tl_replay_run(&self.replay, take_event, &self) || self.storage.failed;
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
