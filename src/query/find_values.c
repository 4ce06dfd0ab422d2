/* Matches by the value of an argument, or by their text.
 *
 * A value comes before its zone's end, and perhaps in an earlier span, which another core has. So
 * each span leaves *loose ends*: the values of zones that are still open as it ends, and the
 * matches that may have begun before it and have no value in it. They are joined once all spans are
 * read. */
#include "query/find_match.h"

#include "query/keyed.h"

#include <stdlib.h>

enum { KEYS_OF_A_ZONE = 8, LOOSE_BYTES = 128 << 20 };

/* What an open zone has been given. The key is its thread and depth. */
typedef struct {
    tl_key key;
    uint64_t time_ns;  /* of the latest record */
    uint64_t start_ns; /* the zone's, if it was open at the end of a block */
    uint64_t value;
    uint32_t kind; /* of the value; 0 for none */
    uint32_t key_count, keys[KEYS_OF_A_ZONE];
    uint32_t text_size;
    char text[TL_VALUE_BYTES_KEPT];
} given;

typedef enum { LOOSE_MATCH, LOOSE_OTHER_ZONE, LOOSE_VALUE } loose_kind;

typedef struct {
    tl_place place;
    uint64_t self_ns;
    uint64_t span; /* its offset */
    uint32_t text; /* in `loose_texts`: a match's site, or the value */
    loose_kind kind;
} loose_end;

/* Where matches go: to the groups, or, if they have the value wanted, to the ranking. */
typedef struct {
    const tl_text *wanted;
    tl_values values;
    tl_ranking ranking;
} outcome;

typedef struct {
    const tl_find *find;
    tl_band band;
    const char *key;
    uint64_t reach_ns; /* no match ends after this */
    outcome outcome;
    tl_buffer loose; /* loose_end */
    tl_intern loose_texts;
    bool failed;
} query;

typedef struct {
    query *query;
    pthread_mutex_t *lock;
    tl_matcher matcher;
    outcome outcome;
    tl_keyed open;  /* given */
    tl_map lowest;  /* by thread: the complement of the least depth at which a zone has ended */
    uint8_t *noted; /* by site: whether its name is among the outcome's keys */
    tl_buffer value;
    bool failed;
} share;

static tl_values no_values(void) {
    return (tl_values){.groups = tl_groups_make(), .keys = tl_intern_make(&tl_heap)};
}

void tl_values_free(tl_values *values) {
    tl_groups_free(&values->groups);
    tl_intern_free(&values->keys);
}

static void add_key(tl_values *values, tl_text key) {
    if (tl_intern_count(&values->keys) < TL_KEY_LIMIT)
        values->groups.failed |= tl_intern_add(&values->keys, key) == TL_INTERN_FAILED;
}

/* A null value is none. */
static void add_match(outcome *self, const tl_sums *zone, tl_text site, const tl_text *value) {
    if (!self->wanted && value)
        tl_groups_add(&self->values.groups, *value, zone);
    else if (!self->wanted)
        tl_sums_merge(&self->values.without, zone);
    else if (value && tl_text_equal(*value, *self->wanted) &&
             tl_ranking_wants(&self->ranking, &zone->longest))
        tl_ranking_add(&self->ranking, zone->longest, zone->self_ns, site);
}

static void leave_loose(share *self, loose_end end, tl_text text) {
    query *all = self->query;
    end.span = self->matcher.reader->span->start;
    pthread_mutex_lock(self->lock);
    end.text = tl_intern_add(&all->loose_texts, text);
    all->failed |= end.text == TL_INTERN_FAILED || all->loose.failed ||
                   all->loose.size + all->loose_texts.bytes.size > LOOSE_BYTES;
    if (!all->failed)
        tl_buffer_add(&all->loose, &end, sizeof end);
    pthread_mutex_unlock(self->lock);
}

static tl_text text_of(share *self, const given *zone) {
    self->value.size = 0;
    tl_argument_text(&self->value, zone->kind, zone->value, (tl_text){zone->text, zone->text_size});
    return tl_buffer_text(&self->value);
}

static tl_text key_of(const share *self, uint32_t site) {
    return tl_site_decode(tl_reader_site(self->matcher.reader, site)).name;
}

static void take_record(void *context, uint32_t thread, const tl_record *record) {
    share *self = context;
    if (!tl_record_is_argument(record->kind) || record->extra >= TL_DEPTH_LIMIT ||
        !tl_matcher_keeps_thread(&self->matcher, thread))
        return;
    given *zone = tl_keyed_put(&self->open, thread, record->extra);
    if (!zone) {
        self->failed = true;
        return;
    }
    bool is_text = record->kind == TL_RECORD_ZONE_TEXT;
    if (!is_text && !self->noted[record->site] && zone->key_count < KEYS_OF_A_ZONE &&
        (!zone->key_count || zone->keys[zone->key_count - 1] != record->site))
        zone->keys[zone->key_count++] = record->site;
    const char *key = self->query->key;
    if (key ? is_text || !tl_text_equal(key_of(self, record->site), tl_text_of(key)) : !is_text)
        return;
    zone->time_ns = record->time_ns;
    zone->kind = record->kind;
    zone->value = record->value;
    /* A cut falls between characters, so that the value survives JSON and can be asked for. */
    size_t size = tl_min(record->text.size, sizeof zone->text);
    for (int back = 0; back < 3 && size < record->text.size; back++)
        size -= (record->text.data[size] & 0xc0) == 0x80;
    zone->text_size = (uint32_t)size;
    memcpy(zone->text, record->text.data, size);
}

static void take_zone(share *self, const tl_zone *zone, const given *own, bool may_be_older) {
    /* A value from before the zone's start is that of one whose end was in a block not read. */
    bool has_value = own && own->kind && own->time_ns >= zone->start_ns;
    bool matches = tl_matcher_keeps(&self->matcher, zone);
    tl_sums sums = tl_sums_of(zone);
    if (may_be_older && (!matches || has_value) && !zone->duration_ns)
        /* Its values must not pass to the next zone, which may have the same start. */
        leave_loose(self, (loose_end){sums.longest, .kind = LOOSE_OTHER_ZONE}, tl_text_of(""));
    if (!matches)
        return;
    for (uint32_t i = 0; own && i < own->key_count; i++) {
        self->noted[own->keys[i]] = true;
        add_key(&self->outcome.values, key_of(self, own->keys[i]));
    }
    tl_text site = tl_reader_site(self->matcher.reader, zone->site);
    tl_text value = has_value ? text_of(self, own) : tl_text_of("");
    if (may_be_older && !has_value)
        leave_loose(self, (loose_end){sums.longest, sums.self_ns, .kind = LOOSE_MATCH}, site);
    else
        add_match(&self->outcome, &sums, site, has_value ? &value : NULL);
}

static void take_zones(void *context, const tl_zone *zones, size_t count) {
    share *self = context;
    if (!tl_matcher_keeps_thread(&self->matcher, zones->thread))
        return;
    tl_map_entry *lowest = tl_map_put(&self->lowest, zones->thread);
    self->failed |= !lowest;
    for (const tl_zone *zone = zones; lowest && zone < zones + count; zone++) {
        bool may_be_older = zone->depth < ~lowest->number;
        if (may_be_older)
            lowest->number = ~(uint64_t)zone->depth;
        given *own =
            self->open.count ? tl_keyed_find(&self->open, zone->thread, zone->depth) : NULL;
        if (may_be_older || tl_matcher_keeps_site(&self->matcher, zone->site))
            take_zone(self, zone, own, may_be_older);
        if (own)
            tl_keyed_remove(&self->open, own);
    }
}

static void take_open(void *context, const tl_zone *zone) {
    given *own = tl_keyed_find(&((share *)context)->open, zone->thread, zone->depth);
    if (own && own->time_ns >= zone->start_ns)
        own->start_ns = zone->start_ns;
}

static void read_span(share *self) {
    tl_reader *reader = self->matcher.reader;
    uint64_t longest_ns;
    if (!tl_matcher_may_keep(&self->matcher, &longest_ns) && !tl_scan_has_arguments(reader))
        return;
    tl_visitor visitor = {
        .zones = take_zones, .record = take_record, .open = take_open, .context = self};
    for (tl_scan_block block = {0};
         tl_scan_next(reader, &block, self->matcher.from_ns, self->query->reach_ns);)
        tl_scan_decode(reader, &block, &visitor);
    for (given *own = NULL; (own = tl_keyed_next(&self->open, own));) {
        tl_place place = {own->start_ns, 0, own->key.scope, (uint32_t)own->key.id};
        if (own->kind)
            leave_loose(self, (loose_end){place, .kind = LOOSE_VALUE}, text_of(self, own));
    }
}

static bool add_outcome(outcome *into, const outcome *part) {
    tl_groups_merge(&into->values.groups, &part->values.groups);
    tl_sums_merge(&into->values.without, &part->values.without);
    for (uint32_t key = 0; key < tl_intern_count(&part->values.keys); key++)
        add_key(&into->values, tl_intern_get(&part->values.keys, key));
    tl_ranking_merge(&into->ranking, &part->ranking);
    return !into->values.groups.failed && !into->ranking.failed;
}

static bool gather_span(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    query *self = context;
    share part = {self, lock, .open = TL_KEYED(given), .lowest = tl_map_make(&tl_heap),
                  .value = tl_buffer_make(&tl_heap)};
    if (!tl_matcher_start(&part.matcher, self->find, self->band, reader))
        return false;
    pthread_mutex_lock(lock);
    part.outcome =
        (outcome){self->outcome.wanted, no_values(), tl_ranking_branch(&self->outcome.ranking)};
    pthread_mutex_unlock(lock);
    if ((part.noted = tl_allocate_zeroed(&tl_heap, reader->site_count)))
        read_span(&part);

    pthread_mutex_lock(lock);
    bool ok = part.noted && !part.failed && !part.value.failed && !self->failed &&
              add_outcome(&self->outcome, &part.outcome);
    pthread_mutex_unlock(lock);
    tl_release(&tl_heap, part.noted, reader->site_count);
    tl_values_free(&part.outcome.values);
    tl_ranking_free(&part.outcome.ranking);
    tl_keyed_free(&part.open);
    tl_map_free(&part.lowest);
    tl_buffer_free(&part.value);
    tl_matcher_free(&part.matcher);
    return ok;
}

static int compare_zones(const loose_end *a, const loose_end *b) {
    tl_place second = b->place;
    second.duration_ns = a->place.duration_ns;
    return tl_place_compare(&a->place, &second);
}

/* Each zone's ends together, as they are in the file. */
static int in_order(const void *first, const void *second) {
    const loose_end *a = first, *b = second;
    int order = compare_zones(a, b);
    if (!order)
        order = (a->span > b->span) - (a->span < b->span);
    return order ? order : (int)a->kind - (int)b->kind;
}

static void join_loose_ends(query *self) {
    loose_end *ends = TL_ITEMS(loose_end, &self->loose);
    size_t count = TL_LENGTH(loose_end, &self->loose);
    if (count)
        qsort(ends, count, sizeof *ends, in_order);
    for (size_t i = 0; i < count; i++) {
        const loose_end *end = &ends[i];
        if (end->kind != LOOSE_MATCH)
            continue;
        bool has_value = i && end[-1].kind == LOOSE_VALUE && !compare_zones(end - 1, end);
        tl_text value = tl_intern_get(&self->loose_texts, (end - has_value)->text);
        add_match(&self->outcome, &(tl_sums){1, end->place.duration_ns, end->self_ns, end->place},
                  tl_intern_get(&self->loose_texts, end->text), has_value ? &value : NULL);
    }
}

static bool look_for_arguments(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    (void)context, (void)lock;
    return !tl_scan_has_arguments(reader);
}

/* Where no zone has any value, the summaries have the answer. */
static bool count_without(query *self, tl_trace *trace) {
    if (self->outcome.wanted)
        return true;
    tl_overview overview;
    bool ok = tl_find_overview(&overview, trace, self->find);
    self->outcome.values.without = tl_sums_of_measure(&overview.all);
    tl_overview_free(&overview);
    return ok;
}

static bool run(query *self, tl_trace *trace) {
    tl_span_job job = tl_scan_job(trace, &self->find->filter);
    /* A zone that starts in the range may be given its value long after it. */
    tl_buffer prospects = tl_buffer_make(&tl_heap);
    bool ok = tl_find_prospects(&prospects, trace, self->find, self->band);
    for (size_t i = 0; i < TL_LENGTH(tl_prospect, &prospects); i++) {
        const tl_prospect *prospect = &TL_ITEMS(tl_prospect, &prospects)[i];
        uint64_t last_ns = prospect->span.last_ns, start_ns = tl_min(job.to_ns, last_ns);
        self->reach_ns =
            tl_max(self->reach_ns, start_ns + tl_min(prospect->longest_ns, last_ns - start_ns));
    }
    self->loose = tl_buffer_make(&tl_heap);
    self->loose_texts = tl_intern_make(&tl_heap);
    job.to_ns = tl_min(self->reach_ns, UINT64_MAX - 1) + 1;
    job.context = self;
    job.work = look_for_arguments; /* the first span that has any stops it */
    if (ok && prospects.size) {
        bool has_none = tl_spans_run(&job);
        job.work = gather_span;
        ok = has_none ? count_without(self, trace) : tl_spans_run(&job) && !self->loose.failed;
    }
    if (ok)
        join_loose_ends(self);
    tl_ranking_settle(&self->outcome.ranking);
    tl_buffer_free(&prospects);
    tl_buffer_free(&self->loose);
    tl_intern_free(&self->loose_texts);
    return ok && !self->outcome.values.groups.failed && !self->outcome.ranking.failed;
}

bool tl_find_values(tl_values *values, tl_trace *trace, const tl_find *find, const char *key) {
    query self = {find, TL_ANY_DURATION, key,
                  .outcome = {NULL, no_values(), tl_ranking_make(TL_SLOWEST_FIRST, 0)}};
    bool ok = run(&self, trace);
    *values = self.outcome.values;
    tl_ranking_free(&self.outcome.ranking);
    return ok;
}

bool tl_find_slowest_with(tl_ranking *ranking, tl_trace *trace, const tl_find *find, tl_band band,
                          const char *key, tl_text value) {
    query self = {find, band, key, .outcome = {&value, no_values(), *ranking}};
    bool ok = run(&self, trace);
    *ranking = self.outcome.ranking;
    tl_values_free(&self.outcome.values);
    return ok;
}
