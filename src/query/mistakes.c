#include "query/mistakes.h"

/* A program that never reports its frees raises a doubt with each allocation. These limits keep the
 * memory and the time that takes in bounds; past them, the oldest lose their chance. */
enum { MOST_DOUBTS = 1 << 18, MOST_SEARCHED = 64 };

typedef struct {
    uint64_t id;
    uint64_t older; /* the number of the one before it about the same thing */
    uint32_t scope;
    tl_blame blame;
} doubt;

typedef struct {
    tl_key key;
    uint64_t number;
} subject;

/* `time_ns` is when it became certain. */
static void add(tl_mistakes *mistakes, const tl_blame *found, uint64_t time_ns) {
    tl_mistake mistake = found->mistake;
    uint32_t site = found->site;
    tl_replay *replay = mistakes->replay;
    const tl_trace *trace = replay->trace;
    /* Threads reach the file in turns, so a cut takes more from some than from others. */
    bool near_cut = !trace->end_block && !replay->following &&
                    time_ns >= trace->last_ns - tl_min(trace->last_ns, TL_LATE_NS);
    uint64_t stopped_ns = tl_replay_gaps(replay, found->process)->stopped_ns;
    if (mistake == TL_NO_MISTAKE || near_cut || (stopped_ns && time_ns >= stopped_ns) ||
        tl_replay_excuses_by(replay, found->process, site, time_ns))
        return;
    if (mistakes->range &&
        (!tl_filter_keeps_time(mistakes->range, trace, tl_min(found->time_ns, trace->last_ns)) ||
         !tl_choice_keeps(mistakes->range->processes, found->process)))
        return;
    tl_map_entry *entry = tl_map_put(&mistakes->counts, (uint64_t)mistake << 32 | site);
    if (entry)
        entry->number++;
    replay->failed |= !entry;
    mistakes->total++;
    if (mistakes->found)
        mistakes->found(mistakes->context, *found);
}

void tl_mistakes_add(tl_mistakes *mistakes, tl_blame blame) {
    add(mistakes, &blame, blame.time_ns);
}

tl_doubts tl_doubts_make(tl_mistakes *mistakes, uint64_t window_ns) {
    return (tl_doubts){mistakes, window_ns, tl_buffer_make(&tl_heap), 1, 1, TL_KEYED(subject)};
}

static doubt *numbered(const tl_doubts *self, uint64_t number) {
    return &TL_ITEMS(doubt, &self->queue)[number - self->base];
}

static uint64_t next_number(const tl_doubts *self) {
    return self->base + TL_LENGTH(doubt, &self->queue);
}

static void expire_oldest(tl_doubts *self) {
    const doubt *oldest = numbered(self, self->first++);
    add(self->mistakes, &oldest->blame, oldest->blame.time_ns + self->window_ns);
    subject *about = tl_keyed_find(&self->newest, oldest->scope, oldest->id);
    if (about && about->number < self->first)
        tl_keyed_remove(&self->newest, about);
}

static void expire(tl_doubts *self) {
    uint64_t now_ns = self->mistakes->replay->now_ns, end = next_number(self);
    while (self->first < end &&
           (now_ns - numbered(self, self->first)->blame.time_ns > self->window_ns ||
            end - self->first > MOST_DOUBTS))
        expire_oldest(self);
    if (self->first - self->base > end - self->first) {
        self->queue.size = (end - self->first) * sizeof(doubt);
        memmove(self->queue.data, numbered(self, self->first), self->queue.size);
        self->base = self->first;
    }
}

void tl_doubts_raise(tl_doubts *doubts, uint32_t scope, uint64_t id, tl_blame blame) {
    tl_replay *replay = doubts->mistakes->replay;
    expire(doubts);
    subject *about = tl_buffer_reserve(&doubts->queue, sizeof(doubt))
                         ? tl_keyed_put(&doubts->newest, scope, id)
                         : NULL;
    if (!about) {
        replay->failed = true;
        return;
    }
    blame.time_ns = replay->now_ns;
    doubt raised = {id, about->number, scope, blame};
    about->number = next_number(doubts);
    tl_buffer_add(&doubts->queue, &raised, sizeof raised);
}

bool tl_doubts_take(tl_doubts *doubts, uint32_t scope, uint64_t id, tl_doubt_test *fits,
                    const void *context, tl_blame *found) {
    if (!doubts->newest.count)
        return false;
    expire(doubts);
    subject *about = tl_keyed_find(&doubts->newest, scope, id);
    uint64_t *link = about ? &about->number : NULL;
    for (int searched = 0; link && *link >= doubts->first && searched < MOST_SEARCHED; searched++) {
        doubt *at = numbered(doubts, *link);
        if (fits(context, &at->blame)) {
            *found = at->blame;
            at->blame.mistake = TL_NO_MISTAKE;
            *link = at->older;
            if (about->number < doubts->first)
                tl_keyed_remove(&doubts->newest, about);
            return true;
        }
        link = &at->older;
    }
    return false;
}

static bool is_of_another_thread(const void *thread, const tl_blame *blame) {
    return blame->thread != *(const uint32_t *)thread;
}

uint32_t tl_doubts_settle(tl_doubts *doubts, uint32_t scope, uint64_t id, uint32_t thread) {
    tl_blame found;
    return tl_doubts_take(doubts, scope, id, is_of_another_thread, &thread, &found) ? found.thread
                                                                                    : TL_NO_THREAD;
}

void tl_doubts_finish(tl_doubts *doubts) {
    while (!doubts->mistakes->replay->stopped && doubts->first < next_number(doubts))
        expire_oldest(doubts);
    tl_buffer_free(&doubts->queue);
    tl_keyed_free(&doubts->newest);
}
