/* Which thread a slow frame waited for, and what kept that one.
 *
 * A trace does not say who woke whom, so this goes by times: the thread worked through most of the
 * wait, and stopped as the wait ended. One that only idled longer ends its zone after the wait, if
 * it has any, and one that is always busy goes on. A fiber that the frame's thread ran is known. */
#include "query/why_internal.h"

#include "format/outline_read.h"

#include <ctype.h>

enum {
    EARLY = 8,  /* a worker stops within this fraction of the wait before its end */
    LATE = 20,  /* or, if it is known not to have slept, this one after */
    CLOSE = 50, /* where nothing else says that it was a wait, within this one before */
};

/* The longest stretch of a frame's largest cause that may be a wait. */
typedef struct {
    tl_why_slow *slow;
    const tl_why_cause *cause;
    uint32_t process;
    bool is_wait, may_wait;

    uint32_t fiber;    /* that the frame's thread is in */
    uint64_t fiber_ns; /* since */
} question;

typedef struct {
    tl_key key; /* the question, and the thread */
    uint64_t busy_ns, longest_ns, end_ns;
    uint32_t last_zone; /* the name of the one that ended then */
    uint64_t ran_ns;    /* as a fiber of the frame's thread */
    bool goes_on;
} candidate;

typedef struct {
    tl_why_study *study;
    question questions[TL_WHY_BATCH];
    tl_why_window windows[TL_WHY_BATCH];
    size_t count;
    uint64_t near;
    tl_schedule_cursor cursor;
    tl_keyed candidates;
    tl_map idle; /* by name: 1 if it is a wait's, 2 if not */
    tl_buffer cases;
} search;

static bool is_waiting_word(const char *word) {
    static const char *const words[] = {"wait", "waits",   "waiting",  "await", "idle",
                                        "join", "sleep",   "sleeping", "fence", "barrier",
                                        "park", "joining", "parked",   "idling"};
    for (size_t i = 0; i < TL_COUNT(words); i++)
        if (strcmp(word, words[i]) == 0)
            return true;
    return false;
}

/* As in "wait for jobs", "pthread_join" and "WaitIdle". */
static bool is_named_as_wait(tl_text name) {
    char word[16];
    for (size_t i = 0, size = 0; i <= name.size; i++) {
        int letter = i < name.size && name.data[i] > 0 ? name.data[i] : 0;
        if (size && (!isalpha(letter) || (isupper(letter) && name.data[i - 1] >= 'a'))) {
            word[size] = 0;
            size = 0;
            if (is_waiting_word(word))
                return true;
        }
        if (isalpha(letter) && size + 1 < sizeof word)
            word[size++] = (char)tolower(letter);
    }
    return false;
}

static bool is_work(const tl_why *why, uint32_t name) {
    return name != TL_WHY_OUTSIDE && !is_named_as_wait(tl_why_text(why, name));
}

static tl_why_cause *possible_wait(tl_why_slow *slow) {
    for (tl_why_cause *cause = slow->causes; cause < slow->causes + slow->cause_count; cause++)
        if (cause->kind <= TL_WHY_NO_ZONE || cause->kind == TL_WHY_BLOCKED)
            return cause;
    return NULL;
}

/* ---- Who it was ---- */

static candidate *candidate_of(search *self, size_t i, uint32_t thread) {
    candidate *found = tl_keyed_put(&self->candidates, (uint32_t)i, thread);
    self->study->why->failed |= !found;
    return found;
}

static bool is_work_name(search *self, uint32_t name) {
    tl_map_entry *known = tl_map_put(&self->idle, name);
    self->study->why->failed |= !known;
    if (known && !known->number)
        known->number = 1 + is_work(self->study->why, name);
    return known && known->number == 2;
}

/* A worker may signal from inside its zone, and then be overtaken by the thread that it woke. But
 * an idle one's zone also ends just after the wait, when it is given its next job. */
static bool ends_in_time(search *self, const question *asked, const tl_zone *zone) {
    const tl_why_cause *cause = asked->cause;
    uint64_t end_ns = zone->start_ns + zone->duration_ns,
             length_ns = cause->until_ns - cause->stretch_ns;
    if (end_ns <= cause->until_ns || end_ns - cause->until_ns > length_ns / LATE)
        return end_ns <= cause->until_ns;
    tl_cpu_time time = {0};
    tl_schedule_measure(&self->cursor, zone->thread, zone->start_ns, zone->duration_ns, &time);
    return time.ns[TL_STATE_RUNNING] + time.ns[TL_STATE_PREEMPTED] > zone->duration_ns / 2;
}

static void weigh_zone(search *self, size_t i, const tl_zone *zone) {
    const question *asked = &self->questions[i];
    uint64_t from_ns = asked->cause->stretch_ns, end_ns = zone->start_ns + zone->duration_ns;
    if (end_ns <= from_ns || zone->start_ns >= asked->cause->until_ns ||
        (!asked->is_wait && zone->start_ns < from_ns))
        return;
    uint32_t name =
        tl_why_study_zone(self->study, zone->site,
                          tl_why_is_long(&self->windows[i], zone->duration_ns - zone->child_ns))
            .name;
    if (!is_work_name(self, name))
        return;
    candidate *who = candidate_of(self, i, zone->thread);
    if (who && !ends_in_time(self, asked, zone)) {
        who->goes_on |= zone->start_ns > from_ns;
    } else if (who) {
        uint64_t inside_ns = end_ns - tl_max(zone->start_ns, from_ns);
        who->busy_ns += tl_min(inside_ns, zone->duration_ns - zone->child_ns);
        who->longest_ns = tl_max(who->longest_ns, inside_ns);
        who->end_ns = end_ns;
        who->last_zone = name;
    }
}

static void take_zones(void *context, const tl_zone *zones, size_t count) {
    search *self = context;
    const tl_trace *trace = self->study->why->trace;
    uint32_t process = tl_trace_process_of(trace, zones->thread);
    uint64_t near = tl_trace_is_loose(trace, zones->thread) ? 0 : self->near;
    for (; near; near &= near - 1) {
        size_t i = (size_t)__builtin_ctzll(near);
        const question *asked = &self->questions[i];
        if (asked->may_wait && asked->process == process &&
            zones->thread != asked->slow->frame.thread)
            for (const tl_zone *zone = zones; zone < zones + count; zone++)
                weigh_zone(self, i, zone);
    }
}

static void take_record(void *context, uint32_t thread, const tl_record *record) {
    search *self = context;
    for (uint64_t near = record->kind == TL_RECORD_FIBER ? self->near : 0; near; near &= near - 1) {
        size_t i = (size_t)__builtin_ctzll(near);
        question *asked = &self->questions[i];
        if (thread != asked->slow->frame.thread || record->time_ns < asked->cause->stretch_ns ||
            record->time_ns > asked->cause->until_ns)
            continue;
        candidate *left = asked->fiber ? candidate_of(self, i, asked->fiber) : NULL;
        if (left)
            left->ran_ns += record->time_ns - asked->fiber_ns;
        asked->fiber = (uint32_t)record->value;
        asked->fiber_ns = record->time_ns;
    }
}

static uint64_t distance_from_end(const question *asked, const candidate *who) {
    uint64_t until_ns = asked->cause->until_ns;
    return tl_max(who->end_ns, until_ns) - tl_min(who->end_ns, until_ns);
}

static uint64_t needed_ns(const question *asked) {
    const tl_why_cause *cause = asked->cause;
    return tl_max(tl_min(cause->until_ns - cause->stretch_ns, cause->extra_ns) / 2, 1);
}

static bool has_stopped(const question *asked, const candidate *who) {
    return who->end_ns && (!who->goes_on || who->longest_ns >= needed_ns(asked));
}

/* A fiber that the thread ran comes first, and then whoever stopped nearest to the wait's end. */
static uint64_t rank_of(const question *asked, const candidate *who) {
    return who->ran_ns >= needed_ns(asked) ? 0
           : has_stopped(asked, who)       ? 1 + distance_from_end(asked, who)
                                           : UINT64_MAX;
}

static bool was_waited_for(const question *asked, const candidate *who) {
    uint64_t length_ns = asked->cause->until_ns - asked->cause->stretch_ns;
    return !rank_of(asked, who) ||
           (has_stopped(asked, who) && who->busy_ns >= needed_ns(asked) &&
            distance_from_end(asked, who) <= length_ns / (asked->is_wait ? EARLY : CLOSE));
}

static void answer(search *self) {
    tl_why_study_read(self->study, self->windows, self->count, 0, &self->near,
                      &(tl_visitor){take_zones, take_record, .context = self});
    const candidate *best[TL_WHY_BATCH] = {0};
    bool has_rival[TL_WHY_BATCH] = {0};
    for (candidate *who = NULL; (who = tl_keyed_next(&self->candidates, who));) {
        uint32_t i = who->key.scope;
        uint64_t own = rank_of(&self->questions[i], who),
                 other = best[i] ? rank_of(&self->questions[i], best[i]) : 0;
        if (!best[i] || own < other || (own == other && who->key.id < best[i]->key.id))
            best[i] = who;
    }
    for (candidate *who = NULL; (who = tl_keyed_next(&self->candidates, who));) {
        uint32_t i = who->key.scope;
        has_rival[i] |= best[i] && rank_of(&self->questions[i], best[i]) &&
                        has_stopped(&self->questions[i], who) &&
                        who->last_zone != best[i]->last_zone;
    }
    for (size_t i = 0; i < self->count; i++)
        if (best[i] && was_waited_for(&self->questions[i], best[i]))
            tl_buffer_add(
                &self->cases,
                &(tl_why_case){self->questions[i].slow, (uint32_t)best[i]->key.id, has_rival[i]},
                sizeof(tl_why_case));
    tl_keyed_free(&self->candidates);
    self->count = 0;
}

static void ask(search *self, tl_why_slow *slow) {
    const tl_why *why = self->study->why;
    const tl_why_cause *cause = possible_wait(slow);
    if (!cause || tl_trace_is_loose(why->trace, slow->frame.thread))
        return;
    bool is_wait = cause->kind == TL_WHY_BLOCKED ||
                   (cause->kind == TL_WHY_NO_ZONE ? !slow->has_states : !is_work(why, cause->zone));

    self->questions[self->count] =
        (question){slow, cause, tl_trace_process_of(why->trace, slow->frame.thread), is_wait,
                   .may_wait = is_wait || (!slow->has_states && cause->kind == TL_WHY_SELF_TIME)};
    self->windows[self->count++] =
        (tl_why_window){.from_ns = cause->stretch_ns, .to_ns = cause->until_ns};
    if (self->count == TL_WHY_BATCH)
        answer(self);
}

/* ---- What kept it ---- */

static double work_in(const tl_why *why, const tl_keyed *parts) {
    double sum_ns = 0;
    for (tl_why_part *part = NULL; (part = tl_keyed_next(parts, part));)
        if (part->key.scope == TL_FACET_ZONE && is_work(why, part->zone.name))
            sum_ns += (double)part->ns[TL_SHARE_WHOLE];
    return sum_ns;
}

/* A thread with work of its own fits more of that into a longer frame, and is no busier. */
static bool only_kept_its_pace(const tl_why *why, const tl_why_slow *slow,
                               const tl_why_growth *growth) {
    double typical_ns = (double)tl_why_set_at(why, slow->set)->typical_ns;
    return growth->count && growth->causes->kind == TL_WHY_COUNT &&
           work_in(why, &growth->window->parts) * typical_ns <=
               1.1 * work_in(why, growth->typical) * (double)slow->frame.duration_ns;
}

/* Its functions keep their shares of it. */
static void cut_down(tl_why_cause *cause, uint64_t most_ns) {
    if (cause->extra_ns <= most_ns)
        return;
    double share = (double)most_ns / (double)cause->extra_ns;
    for (tl_why_function *hot = cause->functions; hot < cause->functions + TL_WHY_FUNCTIONS; hot++)
        hot->extra_ns = (uint64_t)((double)hot->extra_ns * share);
    cause->extra_ns = most_ns;
}

static void judge_worker(tl_why *why, const tl_why_case *which, const tl_why_growth *growth) {
    tl_why_slow *slow = which->slow;
    tl_why_cause *own = possible_wait(slow);
    if (!own || only_kept_its_pace(why, slow, growth))
        return;
    /* A wait that every frame has is for someone who works in every frame. */
    if (which->has_rival && own->typical_ns && work_in(why, growth->typical) == 0)
        return;
    tl_why_cause wait = *own;
    memmove(own, own + 1, (size_t)(slow->causes + --slow->cause_count - own) * sizeof *own);
    for (size_t i = 0; i < tl_min(growth->count, TL_WHY_CAUSES) && wait.extra_ns; i++) {
        tl_why_cause cause = growth->causes[i];
        /* The same zone on both threads is shared work, and no wait. */
        if ((!is_work(why, cause.zone) && cause.kind != TL_WHY_LOCK_WAIT) ||
            (cause.identity == wait.identity && wait.kind != TL_WHY_BLOCKED))
            continue;
        cut_down(&cause, wait.extra_ns);
        cause.is_waited_for = true;
        cause.waiter = wait.zone;
        if (!tl_why_keep_cause(why, slow, &cause))
            continue;
        wait.extra_ns -= cause.extra_ns;
        memset(wait.functions, 0, sizeof wait.functions); /* they were of all that time */
        slow->has_gap |= growth->window->has_gap;
    }
    (void)tl_why_keep_cause(why, slow, &wait);
}

void tl_why_follow_workers(tl_why_study *study) {
    tl_why *why = study->why;
    if (why->failed || tl_roster_count(&why->trace->threads) < 2)
        return;
    search self = {study, .cursor = tl_schedule_cursor_make(&study->schedule),
                   .candidates = TL_KEYED(candidate), .idle = tl_map_make(&tl_heap),
                   .cases = tl_buffer_make(&tl_heap)};
    for (size_t i = 0; i < TL_LENGTH(tl_why_slow, &why->slow); i++)
        ask(&self, tl_why_slow_at(why, i));
    answer(&self);
    why->failed |= self.cases.failed;
    tl_why_compare(study, TL_ITEMS(tl_why_case, &self.cases), TL_LENGTH(tl_why_case, &self.cases),
                   judge_worker);
    tl_buffer_free(&self.cases);
    tl_map_free(&self.idle);
}
