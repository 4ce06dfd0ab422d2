#include "query/timeline.h"

struct tl_timeline {
    tl_snapshot snapshot;
};

tl_timeline *tl_timeline_open(const char *path, tl_error *error) {
    tl_timeline *self = tl_allocate_zeroed(&tl_heap, sizeof *self);
    if (self && tl_trace_open(&self->snapshot.trace, path, error))
        return self;
    tl_release(&tl_heap, self, sizeof *self);
    return NULL;
}

void tl_timeline_close(tl_timeline *timeline) {
    tl_trace_close(&timeline->snapshot.trace);
    tl_release(&tl_heap, timeline, sizeof *timeline);
}

const tl_snapshot *tl_timeline_take(tl_timeline *timeline) {
    return &timeline->snapshot;
}

void tl_timeline_give_back(tl_timeline *timeline, const tl_snapshot *snapshot, bool damaged) {
    (void)snapshot;
    timeline->snapshot.trace.damaged |= damaged;
}
