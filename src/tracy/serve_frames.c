/* Frames and their images. One of Tracy's sets has either marks, or begins and ends that pair up,
 * so one of ours may become two. */
#include "tracy/serve_internal.h"

#include "query/frames.h"

typedef struct {
    tl_frame_set set;
    uint64_t marks; /* that Tracy has */
    bool is_marked; /* the frame under way began with a mark */
} frame_set;

/* Tracy's own set starts with a frame for its start-up, which cannot be empty. */
static uint64_t tick_of(const tl_feed *feed, uint64_t time_ns) {
    return tl_max(tl_feed_tick(feed, time_ns), TL_FEED_FIRST_TICK + 1);
}

static const tl_feed_series *series_of(tl_feed *feed, tl_feed_tag tag, const frame_set *of) {
    return tl_feed_series_of(feed, tag, of->set.key.process,
                             tl_replay_name(&feed->replay, of->set.key.name));
}

static void put_pair(tl_feed *feed, const frame_set *of, uint64_t start_ns, uint64_t end_ns) {
    const tl_feed_series *series =
        tl_feed_keeps(feed, start_ns) ? series_of(feed, TL_FEED_BRACKETS, of) : NULL;
    if (!series)
        return;
    TL_FEED_PUT(feed, FRAME_BEGIN, "88", tick_of(feed, start_ns), series->address);
    TL_FEED_PUT(feed, FRAME_END, "88", tick_of(feed, end_ns), series->address);
}

/* False unless it is a frame of Tracy's own set that has no image yet. An image may come before the
 * first mark, and must then not make a set that Tracy never hears of. */
static bool claim_frame(tl_feed *feed, const frame_set *of, uint64_t frame) {
    const tl_feed_series *series = !of->set.key.name &&
                                           (of->set.has_marks || !of->set.has_brackets) &&
                                           (of->marks || !feed->has_main_frames)
                                       ? series_of(feed, TL_FEED_FRAMES, of)
                                       : NULL;
    tl_buffer *imaged = &feed->imaged;
    uint8_t bit = (uint8_t)(1 << frame % 8);
    if (!series || series->address || frame > tl_min(of->marks, INT32_MAX))
        return false;
    if (frame / 8 >= imaged->size &&
        !tl_feed_require(feed, tl_buffer_extend(imaged, frame / 8 + 1 - imaged->size)))
        return false;
    bool is_free = !(imaged->data[frame / 8] & bit);
    imaged->data[frame / 8] |= bit;
    return is_free;
}

static void take_image(tl_feed *feed, const frame_set *of, const tl_record *record) {
    tl_image image = tl_image_of(record);
    uint64_t frame = of->marks - image.frames_ago;
    if (!tl_feed_keeps(feed, record->time_ns))
        return;
    if (claim_frame(feed, of, frame) && tl_feed_put_image(feed, &image))
        TL_FEED_PUT(feed, IMAGE, "4221", frame, image.width, image.height, false);
    else
        TL_FEED_COUNT(feed, IMAGE);
}

void tl_feed_take_frame(tl_feed *feed, const tl_event *event) {
    const tl_record *record = &event->record;
    bool is_new;
    frame_set *of = tl_named_get(&feed->frame_sets, event, &is_new);
    if (!of)
        return;
    if (record->kind == TL_RECORD_FRAME_IMAGE) {
        take_image(feed, of, record);
        return;
    }
    tl_frame frame;
    tl_frame_outcome outcome = tl_frame_set_take(&of->set, &feed->replay, event, &frame);
    bool is_mark = record->kind == TL_RECORD_FRAME;
    bool has_frame = outcome == TL_FRAME_FINISHED ||
                     (outcome == TL_FRAME_SPOILED && record->kind != TL_RECORD_FRAME_BEGIN);
    if (has_frame && !(is_mark && of->is_marked))
        put_pair(feed, of, frame.start_ns, record->time_ns);
    else if (outcome >= TL_FRAME_END_WITHOUT_BEGIN && tl_feed_keeps(feed, record->time_ns))
        TL_FEED_COUNT(feed, MISTAKE);
    of->is_marked = is_mark;

    /* The first mark after the range ends its last frame. */
    bool is_kept = tl_feed_keeps(feed, record->time_ns) ||
                   (has_frame && of->marks && tl_feed_keeps(feed, frame.start_ns));
    const tl_feed_series *series = is_mark && is_kept ? series_of(feed, TL_FEED_FRAMES, of) : NULL;
    if (!series)
        return;
    TL_FEED_PUT(feed, FRAME, "88",
                tl_max(tick_of(feed, record->time_ns), series->address ? 0 : feed->ready_tick),
                series->address);
    of->marks++;
}

void tl_feed_start_frames(tl_feed *feed) {
    feed->frame_sets = tl_named_make(&feed->replay, sizeof(frame_set));
    feed->imaged = feed->pixels = tl_buffer_make(&tl_heap);
}

void tl_feed_finish_frames(tl_feed *feed) {
    for (size_t place = 0; place < feed->frame_sets.count; place++) {
        const frame_set *of = tl_named_at(&feed->frame_sets, place);
        const tl_feed_series *series =
            of->set.is_open && !of->is_marked && tl_feed_keeps(feed, of->set.start_ns)
                ? series_of(feed, TL_FEED_BRACKETS, of)
                : NULL;
        if (series)
            TL_FEED_PUT(feed, FRAME_BEGIN, "88", tick_of(feed, of->set.start_ns), series->address);
    }
    tl_named_free(&feed->frame_sets);
    tl_buffer_free(&feed->imaged);
    tl_buffer_free(&feed->pixels);
}
