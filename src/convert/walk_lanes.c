#include "convert/walk_lanes.h"

#include "query/lanes.h"

enum { LANE_LIMIT = 64 };

typedef struct {
    uint64_t tid;
    tl_busy_lane busy;
} lane;

tl_walk_lanes tl_walk_lanes_make(tl_walk *walk) {
    return (tl_walk_lanes){walk, tl_map_make(&tl_heap)};
}

void tl_walk_lanes_free(tl_walk_lanes *self) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->tracks, entry));) {
        if (entry->pointer)
            tl_buffer_free(entry->pointer);
        tl_release(&tl_heap, entry->pointer, sizeof(tl_buffer));
    }
    tl_map_free(&self->tracks);
}

static tl_buffer *lanes_of(tl_walk_lanes *self, uint32_t track) {
    tl_map_entry *entry = tl_map_put(&self->tracks, track);
    if (entry && !entry->pointer &&
        (entry->pointer = tl_allocate_zeroed(&tl_heap, sizeof(tl_buffer))))
        *(tl_buffer *)entry->pointer = tl_buffer_make(&tl_heap);
    return entry ? entry->pointer : NULL;
}

bool tl_walk_lanes_place(tl_walk_lanes *self, const tl_member *track, uint64_t start_ns,
                         uint64_t end_ns, tl_drawn_row *row) {
    tl_buffer *lanes = lanes_of(self, track->id);
    for (size_t i = 0; i < LANE_LIMIT; i++) {
        bool is_new = lanes && i == TL_LENGTH(lane, lanes);
        if (!lanes || (is_new && !tl_buffer_extend(lanes, sizeof(lane)))) {
            self->walk->failed = true;
            break;
        }
        lane *candidate = &TL_ITEMS(lane, lanes)[i];
        if (is_new)
            candidate->tid = i ? ++self->walk->last_tid : track->id;
        if (is_new && i)
            tl_walk_name_row(self->walk, track, candidate->tid, i + 1);
        if (tl_busy_lane_take(&candidate->busy, (tl_stretch){start_ns, end_ns})) {
            *row = (tl_drawn_row){track->process, candidate->tid};
            return true;
        }
    }
    return false;
}

void tl_walk_name_row(tl_walk *walk, const tl_member *thread, uint64_t tid, size_t ordinal) {
    const tl_trace *trace = walk->trace;
    tl_text name = tl_trace_name(trace, thread),
            group = tl_intern_get(&trace->names, thread->group);
    tl_buffer *label = &walk->scratch; /* viewers show nothing but the name */
    label->size = 0;
    tl_buffer_add(label, group.data, group.size);
    tl_buffer_add_string(label, group.size ? ": " : "");
    tl_buffer_add(label, name.data, name.size);
    /* A group's threads stay together, as do a track's lanes. */
    uint64_t rank =
        thread->kind == TL_TRACK_CUSTOM ? (uint64_t)tl_intern_count(&trace->names) + thread->id : 0;
    walk->format->row(walk->format->context,
                      &(tl_row_label){{thread->process, tid},
                                      TL_ROW_TRACK,
                                      tl_buffer_text(label),
                                      ordinal,
                                      thread,
                                      .rank = group.size ? thread->group : rank});
}
