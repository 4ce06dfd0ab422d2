#include "convert/chrome_lanes.h"

#include "base/text.h"
#include "query/lanes.h"

enum { LANE_LIMIT = 64 };

typedef struct {
    uint64_t tid;
    tl_busy_lane busy;
} lane;

tl_chrome_lanes tl_chrome_lanes_make(tl_chrome *chrome) {
    return (tl_chrome_lanes){chrome, tl_map_make(&tl_heap)};
}

void tl_chrome_lanes_free(tl_chrome_lanes *self) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->tracks, entry));) {
        if (entry->pointer)
            tl_buffer_free(entry->pointer);
        tl_release(&tl_heap, entry->pointer, sizeof(tl_buffer));
    }
    tl_map_free(&self->tracks);
}

static tl_buffer *lanes_of(tl_chrome_lanes *self, uint32_t track) {
    tl_map_entry *entry = tl_map_put(&self->tracks, track);
    if (entry && !entry->pointer &&
        (entry->pointer = tl_allocate_zeroed(&tl_heap, sizeof(tl_buffer))))
        *(tl_buffer *)entry->pointer = tl_buffer_make(&tl_heap);
    return entry ? entry->pointer : NULL;
}

bool tl_chrome_lanes_place(tl_chrome_lanes *self, const tl_member *track, uint64_t start_ns,
                           uint64_t end_ns, tl_chrome_row *row) {
    tl_buffer *lanes = lanes_of(self, track->id);
    for (size_t i = 0; i < LANE_LIMIT; i++) {
        bool is_new = lanes && i == TL_LENGTH(lane, lanes);
        if (!lanes || (is_new && !tl_buffer_extend(lanes, sizeof(lane)))) {
            self->chrome->failed = true;
            break;
        }
        lane *candidate = &TL_ITEMS(lane, lanes)[i];
        if (is_new)
            candidate->tid = i ? ++self->chrome->last_tid : track->id;
        if (is_new && i)
            tl_chrome_name_row(self->chrome, track, candidate->tid, i + 1);
        if (tl_busy_lane_take(&candidate->busy, (tl_stretch){start_ns, end_ns})) {
            *row = (tl_chrome_row){track->process, candidate->tid};
            return true;
        }
    }
    return false;
}

void tl_chrome_name_row(tl_chrome *chrome, const tl_member *thread, uint64_t tid, size_t ordinal) {
    static const char *const kinds[] = {
        [TL_TRACK_FIBER] = "fiber", [TL_TRACK_CUSTOM] = "custom", [TL_TRACK_DRAIN] = "drain"};
    const tl_trace *trace = chrome->trace;
    tl_text name = tl_trace_name(trace, thread),
            group = tl_intern_get(&trace->names, thread->group);
    tl_buffer *label = &chrome->scratch; /* viewers show nothing but the name */
    label->size = 0;
    tl_buffer_add(label, group.data, group.size);
    tl_buffer_add_string(label, group.size ? ": " : "");
    tl_buffer_add(label, name.data, name.size);
    if (ordinal > 1)
        tl_text_format(label, " (%zu)", ordinal);

    tl_chrome_row row = {thread->process, tid};
    tl_chrome_open_metadata(chrome, "thread_name", row);
    tl_chrome_text(chrome, "name", tl_buffer_text(label));
    tl_chrome_number(chrome, "system_id", thread->system_id);
    if (group.size)
        tl_chrome_text(chrome, "group", group);
    if (thread->kind != TL_TRACK_THREAD && thread->kind < TL_COUNT(kinds))
        tl_chrome_text(chrome, "kind", tl_text_of(kinds[thread->kind]));
    tl_chrome_close(chrome);

    /* Rows with the same index stay together: a group's threads, and a track's lanes. */
    if (group.size || thread->kind == TL_TRACK_CUSTOM) {
        tl_chrome_open_metadata(chrome, "thread_sort_index", row);
        tl_chrome_number(chrome, "sort_index",
                         group.size ? thread->group
                                    : (uint64_t)tl_intern_count(&trace->names) + thread->id);
        tl_chrome_close(chrome);
    }
}
