/* Threads and fibers. A client never says that one has ended, so they are forgotten when there are
 * very many. One that comes back is then a new track of the same name. */
#include "tracy/capture_internal.h"

#include <stdio.h>
#include <stdlib.h>

enum { PRUNE_AFTER = 1 << 16, LANE_LIMIT = 1 << 17 };
enum { LEAST_PLACES = 8, DEEP_PLACE_LIMIT = 1 << 19, CARRIED_LIMIT = 48 << 20 };

static uint64_t key_of(bool is_fiber, uint64_t id) {
    return id << 2 | is_fiber;
}

static tl_capture_lane *find(const tl_capture *self, bool is_fiber, uint64_t id) {
    const tl_map_entry *entry = tl_map_find(&self->lanes, key_of(is_fiber, id));
    return entry ? entry->pointer : NULL;
}

void tl_capture_name_lane(tl_capture *self, uint32_t name) {
    const tl_capture_name *known = tl_capture_name_at(self, name);
    tl_capture_lane *lane = find(self, known->query == TL_TRACY_ASK_FIBER_NAME, known->address);
    if (!lane || !known->text)
        return;
    /* A client that knows no name for a thread answers with its number. */
    char number[24];
    (void)snprintf(number, sizeof number, "%u", lane->track->thread_id);
    tl_text text = tl_capture_cut(tl_capture_text_of(self, name));
    const char *marker = self->options.frame_thread ? self->options.frame_thread : "Main thread";
    if (!self->frame_thread && lane->track->thread_id && tl_text_equal(text, tl_text_of(marker))) {
        self->frame_thread = lane->track->thread_id;
        self->seeks_frame_thread = false;
        tl_capture_hand_over_frames(self, lane);
    }
    if (lane->track->kind == TL_TRACK_FIBER || !tl_text_equal(text, tl_text_of(number)))
        tl_writer_name_track(&self->status.writer, lane->track, text);
}

void tl_capture_group_lane(tl_capture *self, const tl_capture_lane *lane, uint32_t group) {
    char name[24];
    (void)snprintf(name, sizeof name, "group %d", (int32_t)group);
    if (lane && group)
        tl_writer_group_track(&self->status.writer, lane->track, tl_text_of(name));
}

static tl_capture_lane *add(tl_capture *self, bool is_fiber, uint64_t id) {
    tl_writer *writer = &self->status.writer;
    tl_track *track =
        is_fiber ? tl_writer_add_named_track(writer, self->process, TL_TRACK_FIBER, tl_text_of(""))
                 : tl_writer_add_track(writer, self->process, (uint32_t)id);
    tl_capture_lane *lane = track ? malloc(sizeof *lane) : NULL;
    tl_map_entry *entry = lane ? tl_map_put(&self->lanes, key_of(is_fiber, id)) : NULL;
    if (!entry) {
        free(lane);
        return tl_capture_require(self, NULL);
    }
    *lane = (tl_capture_lane){key_of(is_fiber, id), track, .tag = TL_UNCHECKED_TAG,
                              .stack = tl_buffer_make(&tl_heap)};
    entry->pointer = lane;
    uint32_t name =
        tl_capture_need(self, is_fiber ? TL_TRACY_ASK_FIBER_NAME : TL_TRACY_ASK_THREAD_NAME, id);
    if (name > TL_NAME_OVER_LIMIT)
        tl_capture_name_lane(self, name);
    return lane;
}

tl_capture_lane *tl_capture_find_thread(const tl_capture *self, uint32_t thread_id) {
    return self->thread && thread_id == self->thread_id ? self->thread
                                                        : find(self, false, thread_id);
}

tl_capture_lane *tl_capture_thread(tl_capture *self, uint32_t thread_id) {
    tl_capture_lane *lane = self->recent_thread;
    if (lane && lane->track->thread_id == thread_id)
        return lane;
    lane = tl_capture_find_thread(self, thread_id);
    return self->recent_thread = lane ? lane : add(self, false, thread_id);
}

tl_capture_lane *tl_capture_current(tl_capture *self) {
    return self->thread = tl_capture_thread(self, self->thread_id);
}

tl_capture_lane *tl_capture_fiber(tl_capture *self, uint64_t address, uint32_t group) {
    tl_capture_lane *lane = find(self, true, address);
    if (!lane)
        tl_capture_group_lane(self, lane = add(self, true, address), group);
    return lane;
}

tl_capture_lane *tl_capture_lane_of(tl_capture *self, uint64_t key) {
    return key & 1 ? tl_capture_fiber(self, key >> 2, 0)
                   : tl_capture_thread(self, (uint32_t)(key >> 2));
}

/* ---- Limits ---- */

bool tl_capture_give_up_zones(tl_capture *self, tl_capture_lane *lane) {
    tl_writer *writer = &self->status.writer;
    const tl_track *track = lane->track;
    lane->given_up += track->depth;
    while (tl_writer_select(writer, lane->track) && track->depth) {
        tl_writer_record(writer,
                         &(tl_record){TL_RECORD_LOSS, track->stack[track->depth].cell->site,
                                      track->last_ns, .value = 1, .extra = TL_LOSS_TOO_DEEP});
        tl_writer_abandon(writer, track->last_ns, TL_ABANDON_END_LOST);
    }
    return !writer->sink.error;
}

static void end_track(tl_capture *self, tl_track *track) {
    self->deep_places -=
        tl_min(self->deep_places, tl_max(track->capacity, LEAST_PLACES) - LEAST_PLACES);
    tl_writer_end_track(&self->status.writer, track);
}

/* A track's stack never shrinks, so it makes way for another of the same id. */
static void renew_track(tl_capture *self, tl_capture_lane *lane) {
    tl_track *old = lane->track;
    tl_track *track =
        tl_writer_reopen_track(&self->status.writer, old->id, old->process, old->kind);
    if (!track)
        return;
    track->thread_id = old->thread_id;
    track->last_ns = old->last_ns;
    lane->track = track;
    end_track(self, old);
}

void tl_capture_ease_stacks(tl_capture *self) {
    const tl_writer *writer = &self->status.writer;
    if (self->deep_places <= DEEP_PLACE_LIMIT &&
        (writer->weight_carried <= CARRIED_LIMIT || self->eased_span > writer->span_number))
        return;
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->lanes, entry));) {
        tl_capture_lane *lane = entry->pointer;
        if (tl_capture_give_up_zones(self, lane) && lane->track->capacity > LEAST_PLACES)
            renew_track(self, lane);
    }
    self->deep_places = 0;
    self->eased_span = writer->span_number + 1;
}

static void free_lane(tl_capture_lane *lane) {
    tl_capture_free_queues(lane);
    tl_buffer_free(&lane->stack);
    free(lane);
}

static void prune(tl_capture *self, bool spares_those_in_use) {
    tl_buffer keys = tl_buffer_make(&tl_heap);
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->lanes, entry));) {
        const tl_capture_lane *lane = entry->pointer;
        bool is_in_use = lane->track->depth || lane->fiber || lane->stack.size;
        if (!lane->is_busy && !lane->runners && !(is_in_use && spares_those_in_use))
            tl_buffer_add(&keys, &entry->key, sizeof entry->key);
    }
    for (size_t i = 0; i < TL_LENGTH(uint64_t, &keys); i++) {
        uint64_t key = TL_ITEMS(uint64_t, &keys)[i];
        tl_capture_lane *lane = tl_map_find(&self->lanes, key)->pointer;
        if (lane->fiber)
            lane->fiber->runners--;
        self->symbols.holders -= lane->stack.size > 0;
        (void)tl_capture_give_up_zones(self, lane);
        end_track(self, lane->track);
        free_lane(lane);
        tl_map_remove(&self->lanes, key);
    }
    tl_buffer_free(&keys);
    self->thread = self->recent_thread = NULL;
}

void tl_capture_prune_lanes(tl_capture *self) {
    if (self->lanes.count < self->lanes_kept + PRUNE_AFTER)
        return;
    prune(self, true);
    if (self->lanes.count > LANE_LIMIT)
        prune(self, false);
    self->lanes_kept = self->lanes.count;
}

void tl_capture_free_lanes(tl_capture *self) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->lanes, entry));)
        free_lane(entry->pointer);
    tl_capture_free_queues(&self->own);
}
