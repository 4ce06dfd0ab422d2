/* Which frames are slow, and which are typical. It takes two readings, since the limit is known
 * only after the first. */
#include "query/why_internal.h"

#include "query/zone_scan.h"

#include <stdlib.h>

enum {
    SAMPLE = 1023, /* frames of a set that its median is taken from */
    SPREADS = 6,   /* median deviations that are not yet slow: about 4 standard ones */
    SHARE = 4,     /* nor is this fraction of the median */
};

typedef struct {
    uint64_t rank;
    tl_frame frame;
    uint32_t set;
} ranked;

/* The `most` of lowest rank, whatever the order that they come in. */
typedef struct {
    tl_buffer items;
    size_t most;
    bool is_cut; /* the first `most` are in order */
} shortlist;

static int order_of(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int by_start(const tl_frame *a, const tl_frame *b) {
    return a->start_ns != b->start_ns ? order_of(a->start_ns, b->start_ns)
                                      : order_of(a->thread, b->thread);
}

static int by_rank(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    int order = a->rank != b->rank ? order_of(a->rank, b->rank) : by_start(&a->frame, &b->frame);
    return order ? order : order_of(a->set, b->set);
}

static shortlist shortlist_make(size_t most) {
    return (shortlist){tl_buffer_make(&tl_heap), most, false};
}

static size_t shortlist_cut(shortlist *list) {
    size_t count = TL_LENGTH(ranked, &list->items);
    if (count)
        qsort(list->items.data, count, sizeof(ranked), by_rank);
    list->is_cut = count >= list->most;
    list->items.size = tl_min(count, list->most) * sizeof(ranked);
    return TL_LENGTH(ranked, &list->items);
}

static inline void shortlist_add(shortlist *list, const ranked *item) {
    if (list->is_cut && by_rank(item, &TL_ITEMS(ranked, &list->items)[list->most - 1]) >= 0)
        return;
    tl_buffer_add(&list->items, item, sizeof *item);
    if (TL_LENGTH(ranked, &list->items) / 2 >= list->most)
        (void)shortlist_cut(list);
}

/* Frees `from`. */
static bool shortlist_merge(shortlist *into, shortlist *from) {
    for (size_t i = 0; i < TL_LENGTH(ranked, &from->items); i++)
        shortlist_add(into, &TL_ITEMS(ranked, &from->items)[i]);
    bool ok = !from->items.failed && !into->items.failed;
    tl_buffer_free(&from->items);
    return ok;
}

/* By a hash, so that the sample is fair and always the same. Those within a budget come first. */
static inline void add_to_sample(const tl_why *why, shortlist *sample, const tl_frame *frame) {
    uint64_t hash = (frame->start_ns ^ (uint64_t)frame->thread << 40) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    uint64_t is_over = why->query.budget_ns && frame->duration_ns > why->query.budget_ns;
    shortlist_add(sample, &(ranked){hash >> 1 | is_over << 63, *frame, 0});
}

static uint64_t median_rank(ranked *items, size_t count) {
    qsort(items, count, sizeof *items, by_rank);
    return items[(count - 1) / 2].rank;
}

/* Finds the set's typical frames and its limit, and frees the sample. */
static void settle(tl_why *why, tl_why_set *set, shortlist *sample) {
    size_t count = shortlist_cut(sample);
    ranked *items = TL_ITEMS(ranked, &sample->items);
    uint64_t budget_ns = why->query.budget_ns;
    while (count && items[count - 1].rank >> 63 > items->rank >> 63)
        count--;
    for (size_t i = 0; i < count; i++)
        items[i].rank = items[i].frame.duration_ns;
    uint64_t typical_ns = set->typical_ns = count ? median_rank(items, count) : 0;
    for (size_t i = 0; i < count; i++)
        items[i].rank = tl_max(items[i].rank, typical_ns) - tl_min(items[i].rank, typical_ns);
    uint64_t spread_ns = count ? tl_min(median_rank(items, count), UINT64_MAX / SPREADS) : 0;
    uint64_t margin_ns = tl_max(tl_max(SPREADS * spread_ns, typical_ns / SHARE), TL_MICROSECOND);
    set->has_too_few = !budget_ns && set->count < TL_WHY_FEWEST;
    set->limit_ns = budget_ns          ? budget_ns
                    : set->has_too_few ? UINT64_MAX
                                       : typical_ns + tl_min(margin_ns, UINT64_MAX - typical_ns);
    for (size_t i = 0; i < count && TL_LENGTH(tl_frame, &set->typical) < TL_WHY_TYPICAL; i++)
        if (items[i].frame.duration_ns <= tl_max(set->limit_ns, typical_ns))
            tl_buffer_add(&set->typical, &items[i].frame, sizeof(tl_frame));
    why->failed |= sample->items.failed || set->typical.failed;
    tl_buffer_free(&sample->items);
}

static void add_slow(tl_why *why, const tl_frame *frame, uint32_t set) {
    tl_why_slow *slow = tl_buffer_extend(&why->slow, sizeof *slow);
    why->failed |= !slow;
    if (slow) {
        slow->frame = *frame;
        slow->set = set;
    }
}

static bool needs_explaining(const tl_why_set *set, const tl_frame *frame) {
    return frame->duration_ns > set->limit_ns && frame->duration_ns > set->typical_ns;
}

static bool add_set(tl_why *why, tl_text name, uint32_t process, uint64_t count,
                    shortlist *sample) {
    tl_why_set set = {tl_why_name(why, name), process, count, .typical = tl_buffer_make(&tl_heap)};
    settle(why, &set, sample);
    if (count)
        tl_buffer_add(&why->sets, &set, sizeof set);
    if (why->sets.failed)
        tl_buffer_free(&set.typical);
    why->failed |= why->sets.failed;
    return count && !why->failed;
}

/* ---- Frames ---- */

typedef struct {
    tl_frame_set set;
    bool is_kept;
    uint64_t count;
    shortlist sample;
} frame_set;

typedef struct {
    tl_why *why;
    tl_replay replay;
    tl_named sets;
    bool is_settled; /* this is the second reading */
    tl_map places;   /* by process and name: in the answer's sets */
    shortlist worst;
} frame_search;

static uint64_t key_of(const frame_set *of) {
    return (uint64_t)of->set.key.process << 32 | of->set.key.name;
}

static void judge_frame(frame_search *self, const frame_set *of, const tl_frame *frame) {
    const tl_why_query *query = &self->why->query;
    const tl_map_entry *place = tl_map_find(&self->places, key_of(of));
    if (!place)
        return;
    tl_why_set *set = tl_why_set_at(self->why, place->number);
    set->slow_count += frame->duration_ns > set->limit_ns;
    if (query->choice == TL_WHY_ALL_SLOW
            ? needs_explaining(set, frame)
            : frame->number == query->only.number &&
                  (query->choice == TL_WHY_BY_NUMBER || frame->start_ns == query->only.start_ns))
        shortlist_add(&self->worst,
                      &(ranked){~(frame->duration_ns - tl_min(frame->duration_ns, set->typical_ns)),
                                *frame, (uint32_t)place->number});
}

static void take_frame_event(void *context, const tl_event *event) {
    frame_search *self = context;
    tl_why *why = self->why;
    bool is_new;
    frame_set *of = tl_named_get(&self->sets, event, &is_new);
    if (of && is_new) {
        of->is_kept = tl_frame_set_is_kept(&of->set, &self->replay, why->query.filter.names);
        of->sample = shortlist_make(SAMPLE);
    }
    tl_frame frame;
    tl_frame_outcome outcome = of && of->is_kept
                                   ? tl_frame_set_take(&of->set, &self->replay, event, &frame)
                                   : TL_FRAME_NONE;
    if (outcome == TL_FRAME_NONE ||
        !tl_filter_keeps_time(&why->query.filter, why->trace, frame.start_ns))
        return;
    why->left_out += outcome == TL_FRAME_SPOILED && !self->is_settled;
    if (outcome == TL_FRAME_FINISHED && self->is_settled) {
        judge_frame(self, of, &frame);
    } else if (outcome == TL_FRAME_FINISHED) {
        of->count++;
        add_to_sample(why, &of->sample, &frame);
    }
}

/* Both readings meet the names in one order, and so give them the same numbers. */
static void read_frames(frame_search *self) {
    tl_why *why = self->why;
    tl_replay_start(&self->replay, why->trace, TL_FRAME_KINDS);
    self->replay.processes = why->query.filter.processes;
    self->sets = tl_named_make(&self->replay, sizeof(frame_set));
    why->failed |= !tl_replay_run(&self->replay, take_frame_event, self);
    why->has_gaps |= tl_replay_had_gaps(&self->replay);
    for (size_t i = 0; i < self->sets.count && !self->is_settled; i++) {
        frame_set *of = tl_named_at(&self->sets, i);
        if (!add_set(why, tl_replay_name(&self->replay, of->set.key.name), of->set.key.process,
                     of->count, &of->sample))
            continue;
        tl_map_entry *place = tl_map_put(&self->places, key_of(of));
        why->failed |= !place;
        if (place)
            place->number = TL_LENGTH(tl_why_set, &why->sets) - 1;
    }
    tl_named_free(&self->sets);
    tl_replay_free(&self->replay);
    self->is_settled = true;
}

static void choose_frames(tl_why *why) {
    frame_search self = {why, .places = tl_map_make(&tl_heap),
                         .worst = shortlist_make(why->query.most)};
    read_frames(&self);
    if (why->sets.size && !why->failed)
        read_frames(&self);
    size_t count = shortlist_cut(&self.worst);
    for (const ranked *each = TL_ITEMS(ranked, &self.worst.items); count--; each++)
        add_slow(why, &each->frame, each->set);
    why->failed |= self.worst.items.failed;
    tl_buffer_free(&self.worst.items);
    tl_map_free(&self.places);
}

/* ---- Zones ---- */

/* Of all spans, or of one. */
typedef struct {
    tl_why *why;
    bool is_settled;
    tl_buffer fits; /* bool for each site */
    uint64_t count; /* in the second reading, of the slow ones */
    shortlist sample, worst;
    /* In the second reading, for each slow one by start: the instances from the one before it. */
    uint64_t *between;
    size_t place;
} zone_search;

/* That of the first slow one that starts after it. It is mostly the same as last time. */
static size_t place_among_slow(zone_search *self, const tl_frame *instance) {
    size_t low = 0, high = TL_LENGTH(tl_why_slow, &self->why->slow);
    for (size_t guess = self->place, tries = 0; low < high; tries++) {
        size_t middle = tries < 2 && guess >= low && guess < high ? guess : (low + high) / 2;
        if (by_start(&tl_why_slow_at(self->why, middle)->frame, instance) <= 0)
            low = middle + 1;
        else
            high = middle;
        guess = self->place - 1;
    }
    return self->place = low;
}

static void take_instances(void *context, const tl_zone *zones, size_t count) {
    zone_search *self = context;
    const tl_why *why = self->why;
    if (!tl_choice_keeps_thread(why->query.filter.processes, why->trace, zones->thread))
        return;
    for (const tl_zone *zone = zones; zone < zones + count; zone++) {
        if (!self->fits.data[zone->site] || zone->nested || zone->fate != TL_ZONE_FINISHED)
            continue;
        tl_frame instance = {0, zone->start_ns, zone->duration_ns, zone->thread};
        if (self->is_settled)
            self->between[place_among_slow(self, &instance)]++;
        if (!tl_filter_keeps_time(&why->query.filter, why->trace, zone->start_ns))
            continue;
        if (self->is_settled) {
            self->count += zone->duration_ns > tl_why_set_at(why, 0)->limit_ns;
            continue;
        }
        self->count++;
        add_to_sample(why, &self->sample, &instance);
        shortlist_add(&self->worst, &(ranked){~zone->duration_ns, instance, 0});
    }
}

static bool find_fitting_sites(zone_search *self, const tl_reader *reader) {
    const tl_why_query *query = &self->why->query;
    bool any = false;
    /* The last stands for lost names, and asking for it would report damage. */
    for (uint32_t id = 1; id + 1 < reader->site_count; id++) {
        tl_site site = tl_site_decode(tl_reader_site(reader, id));
        self->fits.data[id] =
            !site.stack.size && (query->zone ? tl_text_matches(site.name, query->zone)
                                             : tl_text_equal(site.name, query->only_name));
        any |= self->fits.data[id];
    }
    return any;
}

static zone_search zone_search_make(tl_why *why, bool is_settled) {
    size_t places = TL_LENGTH(tl_why_slow, &why->slow) + 1;
    return (zone_search){why,
                         is_settled,
                         tl_buffer_make(&tl_heap),
                         .sample = shortlist_make(SAMPLE),
                         .worst = shortlist_make(why->query.most),
                         .between = calloc(places, sizeof(uint64_t))};
}

static tl_span_job job_of(const zone_search *self) {
    tl_span_job job = tl_scan_job(self->why->trace, &self->why->query.filter);
    job.from_ns = self->is_settled ? 0 : job.from_ns; /* numbers count from the trace's start */
    return job;
}

static bool search_span(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    zone_search *all = context, own = zone_search_make(all->why, all->is_settled);
    tl_span_job job = job_of(all);
    bool ok = own.between && tl_buffer_extend(&own.fits, reader->site_count);
    if (ok && find_fitting_sites(&own, reader))
        for (tl_scan_block block = {0}; tl_scan_next(reader, &block, job.from_ns, job.to_ns);)
            tl_scan_decode(reader, &block, &(tl_visitor){take_instances, .context = &own});
    pthread_mutex_lock(lock);
    all->count += own.count;
    for (size_t i = 0; ok && i < TL_LENGTH(tl_why_slow, &all->why->slow); i++)
        all->between[i] += own.between[i];
    ok &= shortlist_merge(&all->sample, &own.sample);
    ok &= shortlist_merge(&all->worst, &own.worst);
    pthread_mutex_unlock(lock);
    tl_buffer_free(&own.fits);
    free(own.between);
    return ok;
}

static void read_zones(zone_search *self) {
    tl_span_job job = job_of(self);
    job.work = search_span;
    job.context = self;
    self->why->failed |= !self->between || !tl_spans_run(&job);
}

static int slow_by_start(const void *left, const void *right) {
    return by_start(&((const tl_why_slow *)left)->frame, &((const tl_why_slow *)right)->frame);
}

static void number_zones(tl_why *why) {
    size_t count = TL_LENGTH(tl_why_slow, &why->slow);
    if (count)
        qsort(why->slow.data, count, sizeof(tl_why_slow), slow_by_start);
    zone_search self = zone_search_make(why, true);
    read_zones(&self);
    tl_why_set_at(why, 0)->slow_count = self.count;
    for (uint64_t i = 0, before = 0; i < count && !why->failed; i++)
        tl_why_slow_at(why, i)->frame.number = before += self.between[i];
    free(self.between);
}

static void choose_zones(tl_why *why) {
    const tl_why_query *query = &why->query;
    zone_search self = zone_search_make(why, false);
    read_zones(&self);
    size_t count = shortlist_cut(&self.worst);
    const ranked *worst = TL_ITEMS(ranked, &self.worst.items);
    bool any = add_set(why, query->zone ? tl_text_of(query->zone) : query->only_name, 0, self.count,
                       &self.sample);
    if (any && query->choice == TL_WHY_BY_ZONE) {
        add_slow(why, &query->only, 0);
    } else if (any && count && worst->frame.duration_ns > tl_why_set_at(why, 0)->limit_ns) {
        for (size_t i = 0; i < count && needs_explaining(tl_why_set_at(why, 0), &worst[i].frame);
             i++)
            add_slow(why, &worst[i].frame, 0);
        number_zones(why);
    }
    tl_buffer_free(&self.worst.items);
    free(self.between);
}

void tl_why_choose(tl_why *why) {
    (tl_why_is_of_zones(why) ? choose_zones : choose_frames)(why);
}
