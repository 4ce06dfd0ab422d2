#include "query/tracks.h"

#include "format/jpeg.h"

/* A label is its place in the spill, and its size. */
enum { LABEL_SIZE_BITS = 16, LABEL_TEXT = 512, LABEL_NAME = 4096, RECENT_BYTES = 1 << 20 };
enum { LABEL_STACK = 2 * TL_STACK_LIMIT * TL_NUMBER_MAX_SIZE };

#define AS_DESCRIPTION(symbol, name, order, overlap) {name, TL_SERIES_##order, overlap},
static const struct {
    const char *name;
    tl_series_order order;
    bool may_overlap;
} kinds[] = {TL_ITEM_KINDS(AS_DESCRIPTION)};

const char *tl_item_kind_name(tl_item_kind kind) {
    return kinds[kind].name;
}

void tl_tracks_start(tl_tracks *tracks) {
    *tracks = (tl_tracks){.tracks = tl_buffer_make(&tl_heap),
                          .open = tl_buffer_make(&tl_heap),
                          .lives = TL_KEYED(tl_life),
                          .names = tl_intern_make(&tl_heap),
                          .spill = tl_spill_make(),
                          .schedule = tl_schedule_make(),
                          .recent_labels = tl_intern_make(&tl_heap),
                          .recent_places = tl_buffer_make(&tl_heap),
                          .label = tl_buffer_make(&tl_heap),
                          .building = true};
    (void)pthread_rwlock_init(&tracks->lock, NULL);
}

static tl_series *lane_of(const tl_item_track *track, size_t lane) {
    return &TL_ITEMS(tl_series, &track->lanes)[lane];
}

static size_t first_lane_for(const tl_item_track *track, const tl_item *item) {
    return track->kind == TL_ITEMS_STATES ? item->number : 0;
}

void tl_tracks_free(tl_tracks *tracks) {
    tl_item_track *track;
    for (uint32_t id = 1; (track = tl_tracks_find(tracks, id)); id++) {
        for (size_t lane = 0; lane < tl_item_track_lanes(track); lane++)
            tl_series_free(lane_of(track, lane));
        tl_series_free(&track->images);
        tl_buffer_free(&track->lanes);
        tl_buffer_free(&track->busy);
    }
    tl_buffer_free(&tracks->tracks);
    tl_buffer_free(&tracks->open);
    tl_keyed_free(&tracks->lives);
    tl_intern_free(&tracks->names);
    tl_spill_free(&tracks->spill);
    tl_schedule_free(&tracks->schedule);
    tl_intern_free(&tracks->recent_labels);
    tl_buffer_free(&tracks->recent_places);
    tl_buffer_free(&tracks->label);
    (void)pthread_rwlock_destroy(&tracks->lock);
}

/* ---- Reading ---- */

bool tl_tracks_tile(const tl_tracks *tracks, uint32_t id, uint32_t lane, tl_tile_place place,
                    uint64_t end_ns, tl_item_row *row) {
    memset(row, 0, sizeof *row);
    const tl_item_track *track = tl_tracks_find(tracks, id);
    bool ok = tl_series_tile(lane_of(track, lane), &tracks->spill, place, row);
    if (track->kind == TL_ITEMS_SAMPLES) /* each stands for the time around it */
        tl_series_flank(lane_of(track, lane), &tracks->spill, place, row);
    if (track->has_current && lane == first_lane_for(track, &track->current)) {
        tl_item item = track->current;
        uint64_t until_ns = tracks->building ? tracks->built_ns : end_ns;
        item.duration_ns = until_ns - tl_min(until_ns, item.start_ns);
        item.flags = tracks->building ? 0 : TL_ZONE_OPEN;
        tl_item_row_add(row, place, &item);
    }
    for (size_t i = 0; i < TL_LENGTH(tl_open_item, &tracks->open); i++) {
        const tl_open_item *open = &TL_ITEMS(tl_open_item, &tracks->open)[i];
        if (open->track != id || open->lane != lane)
            continue;
        tl_item item = open->item;
        item.duration_ns = end_ns - tl_min(end_ns, item.start_ns);
        tl_item_row_add(row, place, &item);
    }
    return ok;
}

bool tl_tracks_pick(const tl_tracks *tracks, uint32_t id, tl_pick pick, uint64_t time_ns,
                    tl_item *item, uint32_t *lane) {
    const tl_item_track *track = tl_tracks_find(tracks, id);
    tl_item_cell best = {0};
    for (uint32_t i = 0; i < tl_item_track_lanes(track); i++)
        if (tl_series_pick(lane_of(track, i), &tracks->spill, pick, time_ns, &best))
            *lane = i;
    *item = best.item;
    return best.count;
}

static bool read_back(const tl_tracks *tracks, uint64_t offset, size_t size, tl_buffer *storage) {
    storage->size = 0;
    return tl_buffer_extend(storage, size) &&
           tl_spill_read(&tracks->spill, offset, storage->data, size);
}

void tl_tracks_label(const tl_tracks *tracks, uint64_t label, tl_buffer *storage, tl_site *site,
                     tl_text *text) {
    if (!read_back(tracks, label >> LABEL_SIZE_BITS, label % (1 << LABEL_SIZE_BITS), storage))
        storage->size = 0;
    tl_input input = tl_input_of(tl_buffer_text(storage));
    *text = tl_input_text(&input);
    *site = tl_site_decode((tl_text){(const char *)input.at, (size_t)(input.end - input.at)});
}

bool tl_tracks_image(const tl_tracks *tracks, uint32_t id, uint64_t frame, tl_buffer *jpeg) {
    tl_item_cell found = {0};
    if (!tl_series_pick(&tl_tracks_find(tracks, id)->images, &tracks->spill, TL_PICK_BEFORE,
                        frame + 1, &found))
        return false;
    const tl_item *item = &found.item;
    if (item->flags == TL_IMAGE_JPEG)
        return read_back(tracks, item->label, item->number, jpeg);
    tl_buffer pixels = tl_buffer_make(&tl_heap);
    bool ok =
        read_back(tracks, item->label, item->number, &pixels) &&
        tl_jpeg_encode(
            &(tl_image){item->thread, item->other, 0, TL_IMAGE_RGB, tl_buffer_text(&pixels)}, jpeg);
    tl_buffer_free(&pixels);
    return ok;
}

/* ---- Building ---- */

uint32_t tl_tracks_add_track(tl_tracks *tracks, tl_item_kind kind, uint32_t process,
                             uint32_t thread, tl_text name) {
    tl_item_track track = {kind, process, thread, tl_intern_add(&tracks->names, name),
                           .images = tl_series_make(TL_SERIES_LONGEST)};
    track.lanes = track.busy = tl_buffer_make(&tl_heap);
    if (track.name == TL_INTERN_FAILED || !tl_buffer_reserve(&tracks->tracks, sizeof track))
        return 0;
    tl_buffer_add(&tracks->tracks, &track, sizeof track);
    tracks->layout_version++;
    return (uint32_t)TL_LENGTH(tl_item_track, &tracks->tracks);
}

static bool have_lane(tl_tracks *self, tl_item_track *track, size_t lane) {
    while (lane >= tl_item_track_lanes(track)) {
        tl_series series = tl_series_make(kinds[track->kind].order);
        if (kinds[track->kind].may_overlap && !tl_buffer_extend(&track->busy, sizeof(tl_busy_lane)))
            return false;
        tl_buffer_add(&track->lanes, &series, sizeof series);
        self->layout_version++;
        if (track->lanes.failed)
            return false;
    }
    return true;
}

bool tl_tracks_add_item(tl_tracks *tracks, uint32_t id, const tl_item *item) {
    return tl_tracks_add_item_from(tracks, id, item,
                                   first_lane_for(tl_tracks_find(tracks, id), item));
}

bool tl_tracks_add_item_from(tl_tracks *tracks, uint32_t id, const tl_item *item, size_t lane) {
    tl_item_track *track = tl_tracks_find(tracks, id);
    tl_stretch wanted = {item->start_ns, item->start_ns + item->duration_ns};
    tracks->items_version++;
    for (; have_lane(tracks, track, lane); lane++)
        if (!kinds[track->kind].may_overlap || lane + 1 == TL_MOST_LANES ||
            tl_busy_lane_take(&TL_ITEMS(tl_busy_lane, &track->busy)[lane], wanted))
            return tl_series_add(lane_of(track, lane), &tracks->spill, item);
    return false;
}

bool tl_tracks_add_open_item(tl_tracks *tracks, uint32_t id, const tl_item *item) {
    tl_item_track *track = tl_tracks_find(tracks, id);
    uint32_t taken = 0; /* a bit for each lane */
    for (size_t i = 0; i < TL_LENGTH(tl_open_item, &tracks->open); i++)
        if (TL_ITEMS(tl_open_item, &tracks->open)[i].track == id)
            taken |= UINT32_C(1) << TL_ITEMS(tl_open_item, &tracks->open)[i].lane;
    for (uint32_t lane = 0; have_lane(tracks, track, lane); lane++) {
        if (kinds[track->kind].may_overlap && lane + 1 < TL_MOST_LANES &&
            ((taken >> lane & 1) ||
             !tl_busy_lane_is_free_from(&TL_ITEMS(tl_busy_lane, &track->busy)[lane],
                                        item->start_ns)))
            continue;
        tl_buffer_add(&tracks->open, &(tl_open_item){id, lane, *item}, sizeof(tl_open_item));
        return !tracks->open.failed;
    }
    return false;
}

bool tl_tracks_set_current(tl_tracks *tracks, uint32_t id, const tl_item *item) {
    tl_item_track *track = tl_tracks_find(tracks, id);
    tracks->items_version++;
    track->current = *item;
    return track->has_current = have_lane(tracks, track, first_lane_for(track, item));
}

bool tl_tracks_add_image(tl_tracks *tracks, uint32_t id, uint64_t frame, const tl_image *image) {
    tl_item item = {frame, .number = image->bytes.size, .thread = image->width,
                    .other = image->height, .flags = image->encoding};
    return tl_spill_add(&tracks->spill, image->bytes.data, image->bytes.size, &item.label) &&
           tl_series_add(&tl_tracks_find(tracks, id)->images, &tracks->spill, &item);
}

/* Not in the middle of a character. */
static tl_text cut(tl_text text, size_t most) {
    for (size_t back = 0; most < text.size && back < 3 && (text.data[most] & 0xc0) == 0x80; back++)
        most--;
    return (tl_text){text.data, tl_min(text.size, most)};
}

uint64_t tl_tracks_add_label(tl_tracks *tracks, const tl_site *site, tl_text text) {
    tl_buffer *label = &tracks->label, *places = &tracks->recent_places;
    label->size = 0;
    tl_buffer_add_text(label, cut(text, LABEL_TEXT));
    tl_site_encode(label,
                   &(tl_site){cut(site->name, LABEL_NAME), cut(site->function, LABEL_NAME),
                              cut(site->file, LABEL_NAME), site->line, .color = site->color,
                              .stack = {site->stack.data, tl_min(site->stack.size, LABEL_STACK)}});
    if (tracks->recent_labels.bytes.size > RECENT_BYTES) {
        tl_intern_free(&tracks->recent_labels);
        tracks->recent_labels = tl_intern_make(&tl_heap);
        places->size = 0;
    }
    uint32_t id = label->failed ? TL_INTERN_FAILED
                                : tl_intern_add(&tracks->recent_labels, tl_buffer_text(label));
    if (id == TL_INTERN_FAILED)
        return 0;
    uint64_t offset,
        *added = id == TL_LENGTH(uint64_t, places) ? tl_buffer_extend(places, sizeof offset) : NULL;
    if (added && tl_spill_add(&tracks->spill, label->data, label->size, &offset))
        *added = offset << LABEL_SIZE_BITS | label->size;
    return id < TL_LENGTH(uint64_t, places) ? TL_ITEMS(uint64_t, places)[id] : 0;
}
