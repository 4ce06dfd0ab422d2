#include "query/tracks_internal.h"

#include "os/os.h"

#define MOMENT_KINDS                                                                               \
    (TL_KIND(LONE_ZONE) | TL_KIND(PLOT) | TL_KIND(PLOT_INT) | TL_KIND(PLOT_UINT) |                 \
     TL_KIND(PLOT_SETTINGS) | TL_KIND(MESSAGE) | TL_KIND(INSTANT) | TL_KIND(PARAMETER) |           \
     TL_KIND(CHANNEL) | TL_KIND(PROBLEM) | TL_KIND(LOSS) | TL_KIND(STALL) | TL_KIND(HALF_ZONE) |   \
     TL_KIND(JOINED_LATE) | TL_KIND(STOPPED) | TL_KIND(ABSENT) | TL_KIND(CRASH))

/* Named tracks of one kind. Further async zones and locks share a track with no name. */
enum { MOST_SHARING = 256, MOST_NAMED = 4096 };
/* Each process but the first adds to both, up to a point. */
enum { MORE_PER_PROCESS = 8, MOST_MORE = 16384 };
enum { MOST_OPEN_ITEMS = 1024 };

typedef struct {
    tl_key key;
    uint32_t id;
} known_track;

static known_track *look_up(tl_builder *self, tl_track_key key, bool adds) {
    uint32_t scope = key.process * TL_ITEM_KIND_COUNT + key.kind;
    uint64_t id = (uint64_t)(key.name + key.number) << 32 | (key.thread + key.site);
    return adds ? tl_keyed_put(&self->ids, scope, id) : tl_keyed_find(&self->ids, scope, id);
}

static uint32_t add_track(tl_builder *self, tl_track_key key) {
    known_track *known = look_up(self, key, true);
    if (known && !known->id) {
        known->id = tl_tracks_add_track(self->tracks, key.kind, key.process, key.thread,
                                        tl_replay_name(&self->replay, key.name));
        self->counts[key.kind]++;
        if (known->id)
            tl_tracks_find(self->tracks, known->id)->number = key.number;
    }
    self->replay.failed |= !known || !known->id;
    return known ? known->id : 0;
}

/* A lock's two tracks are made together, so that either both have its name or neither. */
static uint32_t add_lock_tracks(tl_builder *self, tl_track_key key) {
    tl_item_kind wanted = key.kind;
    key.kind = TL_ITEMS_HOLDS;
    uint32_t holds = add_track(self, key);
    key.kind = TL_ITEMS_WAITS;
    uint32_t waits = add_track(self, key);
    if (holds && waits)
        tl_tracks_find(self->tracks, holds)->lock = tl_tracks_find(self->tracks, waits)->lock =
            holds;
    return wanted == TL_ITEMS_HOLDS ? holds : waits;
}

uint32_t tl_builder_known_track(tl_builder *self, tl_track_key key) {
    key.process = (uint32_t)tl_max(key.process, 1);
    const known_track *known = look_up(self, key, false);
    return known ? known->id : 0;
}

uint32_t tl_builder_track(tl_builder *self, tl_track_key key) {
    if (!key.process) /* its thread was defined in a damaged block */
        key.process = 1;
    const known_track *known = look_up(self, key, false);
    if (known)
        return known->id;
    size_t others = tl_max(tl_roster_count(&self->replay.trace->processes), 1) - 1;
    size_t more = tl_min(others * MORE_PER_PROCESS, MOST_MORE);
    bool is_lock = key.kind == TL_ITEMS_HOLDS || key.kind == TL_ITEMS_WAITS;
    if ((is_lock || key.kind == TL_ITEMS_ASYNC) && self->counts[key.kind] >= MOST_SHARING + more)
        key.name = key.site = 0;
    if (key.name && self->counts[key.kind] >= MOST_NAMED + more) {
        tl_error_set(tl_tracks_fall_short(self->tracks),
                     "only the first %zu tracks of kind '%s' are shown", MOST_NAMED + more,
                     tl_item_kind_name(key.kind));
        return 0;
    }
    return (is_lock ? add_lock_tracks : add_track)(self, key);
}

void tl_builder_add(tl_builder *self, tl_track_key key, tl_item item) {
    tl_tracks *tracks = self->tracks;
    uint32_t id = tl_builder_track(self, key);
    item.start_ns = tl_trace_since_start(self->replay.trace, item.start_ns);
    /* What is open where the file was cut, or recording stopped, may well have ended. */
    if (self->is_ending && (item.flags & TL_ITEM_FATE) == TL_ZONE_UNFINISHED &&
        (!self->replay.trace->end_block || tl_replay_gaps(&self->replay, key.process)->stopped_ns))
        item.flags ^= TL_ZONE_UNFINISHED | TL_ZONE_END_LOST;
    item.duration_ns = tl_min(item.duration_ns, UINT64_MAX - item.start_ns);
    if (id && !self->is_pausing) {
        self->replay.failed |= !tl_tracks_add_item(tracks, id, &item);
    } else if (id && TL_LENGTH(tl_open_item, &tracks->open) < MOST_OPEN_ITEMS) {
        item.flags = (item.flags & TL_ITEM_SHARED) | TL_ZONE_OPEN;
        self->replay.failed |= !tl_tracks_add_open_item(tracks, id, &item);
    }
}

uint64_t tl_builder_label(tl_builder *self, uint32_t site) {
    size_t needed = ((size_t)site + 1) * sizeof(uint64_t);
    if (needed > self->labels.size &&
        !tl_buffer_extend(&self->labels, needed - self->labels.size)) {
        self->replay.failed = true;
        return 0;
    }
    uint64_t *label = &TL_ITEMS(uint64_t, &self->labels)[site];
    if (!*label) {
        tl_site decoded = tl_replay_site(&self->replay, site);
        *label = tl_tracks_add_label(self->tracks, &decoded, tl_text_of(""));
    }
    return *label;
}

static void note_life(tl_builder *self, const tl_event *event) {
    tl_tracks *tracks = self->tracks;
    size_t known = tracks->lives.count;
    if (!self->life || self->life->key.scope != event->process)
        self->life = tl_keyed_put(&tracks->lives, event->process, 0);
    tl_life *life = self->life;
    self->replay.failed |= !life;
    if (life && tracks->lives.count > known) {
        life->first_ns = life->last_ns = tracks->built_ns;
        tracks->layout_version++;
    }
    if (life && event->record.kind == TL_RECORD_EXITED) {
        life->exited_ns = tracks->built_ns;
        life->has_exited = true;
        tracks->layout_version++;
    } else if (life) {
        life->last_ns = tracks->built_ns;
    }
}

static void take_event(void *context, const tl_event *event) {
    tl_builder *self = context;
    tl_tracks *tracks = self->tracks;
    pthread_rwlock_wrlock(&tracks->lock);
    tracks->open.size = 0; /* any of them may be about to end */
    tracks->built_ns = tl_trace_since_start(self->replay.trace, self->replay.now_ns);
    note_life(self, event);
    bool pairs = TL_PAIRED_KINDS >> event->record.kind & 1;
    (pairs ? tl_builder_take_pair : tl_builder_take_moment)(self, event);
    if (TL_KERNEL_KINDS >> event->record.kind & 1)
        tl_builder_take_kernel(self, event);
    tracks->schedule.until_ns = self->replay.now_ns;
    pthread_rwlock_unlock(&tracks->lock);
}

static uint64_t store_stack(void *context, tl_text stack) {
    tl_tracks *tracks = ((tl_builder *)context)->tracks;
    pthread_rwlock_wrlock(&tracks->lock);
    uint64_t label = tl_tracks_add_label(tracks, &(tl_site){.stack = stack}, tl_text_of(""));
    pthread_rwlock_unlock(&tracks->lock);
    tl_stack_frame frames[TL_STACK_LIMIT];
    return label | tl_min(tl_stack_decode(stack, frames), TL_CHARTED_FRAMES)
                       << TL_STORED_LABEL_BITS;
}

static void note_caught_up(tl_builder *self) {
    const tl_trace *trace = self->replay.trace;
    self->tracks->items_version++;
    self->tracks->built_ns = tl_trace_since_start(trace, trace->last_ns);
    self->tracks->building = false;
    if (self->is_quiet || self->is_ending) {
        self->tracks->settled_size = trace->size;
        self->tracks->schedule.until_ns = trace->last_ns;
    }
    self->tracks->has_ended = self->is_ending;
}

static tl_replay_news pause_for_news(void *context) {
    tl_builder *self = context;
    tl_tracks *tracks = self->tracks;
    pthread_rwlock_wrlock(&tracks->lock);
    tracks->open.size = 0;
    tl_flows_catch_up(&self->flows, self->is_quiet ? UINT64_MAX : self->replay.now_ns);
    self->is_pausing = true;
    tl_builder_show_open_pairs(self);
    self->is_pausing = false;
    note_caught_up(self);
    pthread_rwlock_unlock(&tracks->lock);

    tl_replay_news news = self->wait(self->context);
    self->is_quiet = news == TL_REPLAY_QUIET;
    /* Keeping up with a live program is not being behind it. */
    tracks->building =
        news == TL_REPLAY_ENDED ||
        tl_trace_since_start(self->replay.trace, self->replay.trace->last_ns) - tracks->built_ns >
            TL_SECOND;
    return news;
}

void tl_tracks_build(tl_tracks *tracks, tl_trace *trace, tl_replay_news (*wait)(void *context),
                     void *context) {
    tl_builder self = {tracks, .wait = wait, .context = context, .ids = TL_KEYED(known_track)};
    self.labels = self.text = self.stack = tl_buffer_make(&tl_heap);
    tl_replay *replay = &self.replay;
    tl_replay_start(replay, trace, MOMENT_KINDS | TL_PAIRED_KINDS);
    replay->kinds |= TL_KERNEL_KINDS;
    replay->stored_kinds = TL_KIND(MESSAGE) | TL_KIND(INSTANT) | TL_KIND(SAMPLE) | TL_KIND(CRASH);
    replay->store_stack = store_stack;
    replay->with_zones = true;
    replay->expendable_names = TL_KIND(LONE_ZONE) | TL_KIND(INSTANT) | TL_FLOW_KINDS |
                               TL_ASYNC_KINDS | TL_LOCK_KINDS | TL_GPU_KINDS;
    replay->budget /= 2;
    replay->wait = wait ? pause_for_news : NULL;
    self.mistakes = tl_mistakes_make(replay);
    self.mistakes.found = tl_builder_add_mistake;
    self.mistakes.context = &self;
    tl_builder_start_pairs(&self);
    tl_builder_start_kernel(&self);
    (void)tl_replay_run(replay, take_event, &self);

    pthread_rwlock_wrlock(&tracks->lock);
    tracks->open.size = 0;
    replay->stopped |= replay->failed || tl_trace_is_cancelled(trace);
    self.is_ending = true;
    tl_builder_finish_pairs(&self);
    tl_builder_finish_kernel(&self);
    tracks->layout_version += tracks->lives.count > 1; /* for their last times */
    uint64_t built_ns = tracks->built_ns;
    note_caught_up(&self);
    if (wait && (replay->misordered || self.gpu.is_revised)) {
        tracks->are_inexact = tracks->building = true;
        tracks->has_ended = false;
    }
    int error = tracks->spill.error ? tracks->spill.error : tracks->schedule.spill.error;
    if (replay->failed || error) {
        tracks->built_ns = built_ns;
        tl_error_set(tl_tracks_fall_short(tracks), "tracks other than zones stop short: %s%s",
                     error ? "cannot write a scratch file in TMPDIR or /var/tmp: " : "",
                     error ? tl_os_error_text(error) : "out of memory");
    }
    pthread_rwlock_unlock(&tracks->lock);

    tl_mistakes_free(&self.mistakes);
    tl_keyed_free(&self.ids);
    tl_buffer_free(&self.labels);
    tl_buffer_free(&self.text);
    tl_buffer_free(&self.stack);
    tl_replay_free(replay);
}
