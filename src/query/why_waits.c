/* The waits for locks and for the recorder in some windows, and the gaps in them. Who held a lock
 * depends on all that went before, so this is one replay for all windows. */
#include "query/why_internal.h"

#include "base/text.h"
#include "query/locks_follow.h"

#include <stdlib.h>

typedef struct {
    tl_why_window *window;
    uint64_t reach_ns; /* the latest end of its thread's windows up to this one */
} entry;

typedef struct {
    tl_why *why;
    entry *entries; /* by thread and start */
    size_t count;
    tl_replay replay;
    tl_locks locks;
    tl_schedule_cursor cursor;
} search;

static bool starts_before(const tl_why_window *window, uint32_t thread, uint64_t time_ns) {
    return window->thread != thread ? window->thread < thread : window->from_ns < time_ns;
}

static int by_thread_and_start(const void *left, const void *right) {
    const tl_why_window *a = ((const entry *)left)->window, *b = ((const entry *)right)->window;
    return starts_before(b, a->thread, a->from_ns) - starts_before(a, b->thread, b->from_ns);
}

/* The next window that overlaps the turn. Start with SIZE_MAX in `*place`. */
static tl_why_window *next_window(const search *self, const tl_lock_turn *turn, size_t *place) {
    if (*place == SIZE_MAX) {
        *place = 0;
        for (size_t high = self->count; *place < high;) {
            size_t middle = (*place + high) / 2;
            if (starts_before(self->entries[middle].window, turn->thread,
                              turn->start_ns + turn->duration_ns))
                *place = middle + 1;
            else
                high = middle;
        }
    }
    while (*place) {
        const entry *each = &self->entries[--*place];
        if (each->window->thread != turn->thread || each->reach_ns <= turn->start_ns)
            break;
        if (each->window->to_ns > turn->start_ns)
            return each->window;
    }
    return NULL;
}

/* Among very many, the replay keeps no zone's name, and its source line must do. */
static uint32_t name_holding_zone(search *self, uint32_t id, bool is_vital) {
    tl_site site = tl_replay_site(&self->replay, id);
    if (site.name.size)
        return tl_why_zone_of(self->why, site, is_vital).name;
    if (!site.file.size)
        return id ? TL_WHY_OTHERS : TL_WHY_OUTSIDE;
    tl_buffer place = tl_buffer_make(&tl_heap);
    tl_buffer_add(&place, site.file.data, site.file.size);
    tl_text_format(&place, ":%u", (unsigned)site.line);
    uint32_t name = tl_why_vital_name(self->why, tl_buffer_text(&place));
    self->why->failed |= place.failed;
    tl_buffer_free(&place);
    return name;
}

/* `lock` is null for a wait for the recorder. The zone's last name is not known yet, so its site
 * stands for it, and long waits are kept apart. */
static void add_wait(search *self, const tl_lock *lock, const tl_lock_wait *wait) {
    const tl_lock_turn *turn = &wait->turn;
    tl_text name = tl_replay_name(&self->replay, lock ? lock->name : 0);
    size_t place = SIZE_MAX;
    for (tl_why_window *window; turn->duration_ns && (window = next_window(self, turn, &place));) {
        tl_why_part part = {.count = 1,
                            .zone.name = turn->zone_site,
                            .where = {turn->start_ns, turn->duration_ns, turn->thread, 0},
                            .stretch_ns = tl_max(turn->start_ns, window->from_ns),
                            .until_ns = tl_min(turn->start_ns + turn->duration_ns, window->to_ns),
                            .holder = wait->holder.thread};
        tl_why_measure(&self->cursor, turn->thread, part.stretch_ns, part.until_ns, part.ns);
        part.lead_ns = part.ns[TL_SHARE_WHOLE];
        bool is_long = tl_why_is_long(window, part.lead_ns);
        part.key = tl_why_key(lock ? TL_FACET_LOCK : TL_FACET_STALL,
                              (is_long ? tl_why_vital_name : tl_why_name)(self->why, name));
        part.holder_zone = name_holding_zone(self, wait->holder.zone_site, is_long);
        if (is_long && TL_LENGTH(tl_why_part, &window->waits) < TL_WHY_LONG)
            tl_buffer_add(&window->waits, &part, sizeof part);
        else
            tl_why_add(self->why, window, &part, NULL);
    }
}

static void take_wait(void *context, tl_lock *lock, const tl_lock_wait *wait) {
    if (wait->outcome != TL_WAIT_UNKNOWN)
        add_wait(context, lock, wait);
}

static void take_gap(search *self, const tl_event *event, tl_lock_turn gap) {
    size_t place = SIZE_MAX;
    gap.duration_ns = tl_max(gap.duration_ns, 1);
    for (tl_why_window *window; gap.thread && (window = next_window(self, &gap, &place));)
        window->has_gap = true;
    for (size_t i = 0; !gap.thread && i < self->count; i++) {
        tl_why_window *window = self->entries[i].window;
        window->has_gap |= window->from_ns < gap.start_ns + gap.duration_ns &&
                           window->to_ns > gap.start_ns &&
                           tl_trace_process_of(self->why->trace, window->thread) == event->process;
    }
}

static void take_event(void *context, const tl_event *event) {
    search *self = context;
    const tl_record *record = &event->record;
    tl_lock_turn turn = {record->time_ns, tl_min(record->duration_ns, UINT64_MAX - record->time_ns),
                         event->thread, .zone_site = record->zone_site};
    if (record->kind == TL_RECORD_STALL)
        add_wait(self, NULL, &(tl_lock_wait){.turn = turn});
    else if (record->kind != TL_RECORD_LOSS && record->kind != TL_RECORD_ABSENT)
        tl_locks_take(&self->locks, event);
    else if (record->extra != TL_LOSS_SAMPLES && record->extra != TL_LOSS_GPU_QUERIES)
        take_gap(self, event, turn);
}

void tl_why_find_waits(tl_why_study *study, tl_why_window *windows, size_t count) {
    tl_why *why = study->why;
    search self = {why, calloc(count + 1, sizeof(entry)), count,
                   .cursor = tl_schedule_cursor_make(&study->schedule)};
    why->failed |= !self.entries;
    if (!self.entries)
        return;
    for (size_t i = 0; i < count; i++)
        self.entries[i] = (entry){&windows[i], windows[i].to_ns};
    qsort(self.entries, count, sizeof(entry), by_thread_and_start);
    uint64_t until_ns = 0;
    for (entry *each = self.entries; each < self.entries + count; each++) {
        if (each > self.entries && each[-1].window->thread == each->window->thread)
            each->reach_ns = tl_max(each->reach_ns, each[-1].reach_ns);
        until_ns = tl_max(until_ns, each->reach_ns);
    }

    tl_replay_start(&self.replay, why->trace,
                    TL_LOCK_KINDS | TL_KIND(STALL) | TL_KIND(LOSS) | TL_KIND(ABSENT));
    self.replay.processes = why->query.filter.processes;
    self.replay.with_zones = true;
    self.replay.expendable_names = TL_KIND(LONE_ZONE); /* which stands for every zone */
    self.replay.until_ns = until_ns;
    tl_mistakes mistakes = tl_mistakes_make(&self.replay);
    tl_locks_start(&self.locks, &mistakes,
                   (tl_lock_visitor){.waited = take_wait, .context = &self});
    (void)tl_replay_run(&self.replay, take_event, &self);
    tl_locks_finish(&self.locks);
    why->has_gaps |= tl_replay_had_gaps(&self.replay);
    why->failed |= self.replay.failed;
    tl_mistakes_free(&mistakes);
    tl_replay_free(&self.replay);
    free(self.entries);
}
