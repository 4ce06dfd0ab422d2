#include "query/info.h"

#include "format/measure.h"
#include "format/outline_read.h"
#include "query/mistakes_find.h"
#include "query/spans.h"

#include <stdlib.h>

#define TL_AS_CAUSE(number, symbol, name, why) [number] = {name, why},
static const tl_cause problems[] = {{"unknown", "from a later version"}, TL_PROBLEMS(TL_AS_CAUSE)};
static const tl_cause losses[] = {{"unknown", "from a later version"}, TL_LOSSES(TL_AS_CAUSE)};

#define TL_AS_MISTAKE_CAUSE(symbol, name, why) [TL_MISTAKE_##symbol] = {name, why},
static const tl_cause mistakes[] = {TL_MISTAKES(TL_AS_MISTAKE_CAUSE)};

/* Among a finding's causes, the mistakes that reports find follow the file's own problems. */
enum { FIRST_MISTAKE = TL_COUNT(problems) };

static uint32_t known_cause(uint32_t kind, uint32_t cause) {
    return cause < (kind == TL_RECORD_LOSS ? TL_COUNT(losses) : TL_COUNT(problems)) ? cause : 0;
}

tl_cause tl_finding_cause(tl_record_kind kind, uint32_t cause) {
    if (kind == TL_RECORD_PROBLEM && cause > FIRST_MISTAKE &&
        cause - FIRST_MISTAKE < TL_COUNT(mistakes))
        return mistakes[cause - FIRST_MISTAKE];
    return (kind == TL_RECORD_LOSS ? losses : problems)[known_cause(kind, cause)];
}

/* Those of which a count does not say enough. */
#define SETTING_KINDS (TL_KIND(CHANNEL) | TL_KIND(MASK) | TL_KIND(JOINED_LATE) | TL_KIND(ABSENT))

/* One span's share, by the span's own site ids. */
typedef struct {
    tl_map thread_zones, tallies;
    bool has_settings, failed;
} share;

static bool add(tl_map *map, uint64_t key, uint64_t count) {
    tl_map_entry *entry = tl_map_put(map, key);
    if (entry)
        entry->number += count;
    return entry != NULL;
}

static void add_tally(void *context, tl_tally tally) {
    share *self = context;
    self->has_settings |= tally.kind < TL_RECORD_KINDS && (SETTING_KINDS >> tally.kind & 1);
    self->failed |= !add(&self->tallies, tl_tally_key(tally), tally.count);
}

static void add_record(void *context, uint32_t thread, const tl_record *record) {
    (void)thread;
    add_tally(context, tl_tally_of(record));
}

static void add_zones(void *context, const tl_zone *zones, size_t count) {
    share *self = context;
    uint64_t finished = 0;
    for (const tl_zone *zone = zones; zone < zones + count; zone++) {
        finished += zone->fate == TL_ZONE_FINISHED;
        if (zone->fate == TL_ZONE_UNFINISHED)
            add_tally(self,
                      (tl_tally){TL_RECORD_PROBLEM, TL_PROBLEM_UNFINISHED_ZONE, zone->site, 1});
        else if (zone->fate == TL_ZONE_BEGAN_BEFORE)
            add_tally(self, (tl_tally){TL_RECORD_LONE_ZONE, TL_ZONE_BEGAN_BEFORE, zone->site, 1});
    }
    self->failed |= !add(&self->thread_zones, zones->thread, finished);
}

static void add_cell(void *context, uint32_t thread, uint32_t site, tl_text measure) {
    share *self = context;
    (void)site;
    self->failed |= !add(&self->thread_zones, thread, tl_measure_count(measure));
}

/* Passes over a tally that is no problem or loss. */
static bool add_finding(tl_info *info, const tl_reader *reader, tl_tally tally) {
    if (tally.kind != TL_RECORD_PROBLEM && tally.kind != TL_RECORD_LOSS)
        return true;
    tally.cause = known_cause(tally.kind, tally.cause);
    tally.site = tl_intern_add(&info->sites, tl_reader_site(reader, tally.site));
    return tally.site != TL_INTERN_FAILED && add(&info->tallies, tl_tally_key(tally), tally.count);
}

static bool add_share(tl_info *info, const tl_reader *reader, const share *part) {
    bool ok = !part->failed;
    for (tl_map_entry *entry = NULL; ok && (entry = tl_map_next(&part->thread_zones, entry));) {
        info->zones += entry->number;
        ok = add(&info->thread_zones, entry->key, entry->number);
    }
    for (tl_map_entry *entry = NULL; ok && (entry = tl_map_next(&part->tallies, entry));) {
        tl_tally tally = tl_tally_from(entry->key, entry->number);
        if (tally.kind < TL_RECORD_KINDS)
            info->records[tally.kind] += tally.count;
        info->began_before += tl_tally_began_before(tally) ? tally.count : 0;
        info->lost_events += tally.kind == TL_RECORD_LOSS ? tally.count : 0;
        if (tally.kind == TL_RECORD_LOSS && tally.cause == TL_LOSS_SAMPLES)
            info->lost_samples += tally.count;
        ok = add_finding(info, reader, tally);
    }
    return ok;
}

/* Spans are read in any order, so each setting remembers which it came from. */
typedef struct {
    tl_key key; /* the process, and the channel's place in `channel_names` */
    const tl_span *span;
    uint64_t mask;
    bool on;
} setting;

typedef struct {
    tl_info *info;
    const tl_span *mask_span;
    uint32_t mask_process;
    tl_keyed settings;
    tl_reader *reader; /* whose turn it is */
    bool failed;
} gatherer;

static void take_mask(gatherer *self, uint32_t process, const tl_record *record) {
    if (self->info->has_capture_mask &&
        (process != self->mask_process ? process > self->mask_process
                                       : self->reader->span < self->mask_span))
        return;
    self->info->has_capture_mask = true;
    self->info->capture_mask = record->value;
    self->mask_span = self->reader->span;
    self->mask_process = process;
}

static void take_channel(gatherer *self, uint32_t process, const tl_record *record) {
    uint32_t name =
        tl_intern_add(&self->info->channel_names,
                      tl_site_decode(tl_reader_site(self->reader, record->site)).channel);
    setting *known = name == TL_INTERN_FAILED ? NULL : tl_keyed_put(&self->settings, process, name);
    self->failed |= !known;
    if (known && (!known->span || self->reader->span >= known->span))
        *known =
            (setting){known->key, self->reader->span, record->value, record->extra & TL_CHANNEL_ON};
}

/* What a merge or a cut lacks is marked elsewhere, and says nothing of where threads begin. */
static bool runs_code(const tl_trace *trace, uint32_t thread) {
    const tl_member *member = tl_roster_find(&trace->threads, thread);
    return member && member->kind <= TL_TRACK_FIBER;
}

static void take_setting(void *context, uint32_t thread, const tl_record *record) {
    gatherer *self = context;
    tl_info *info = self->info;
    const tl_trace *trace = self->reader->trace;
    if (record->kind == TL_RECORD_MASK)
        take_mask(self, tl_trace_process_of(trace, thread), record);
    else if (record->kind == TL_RECORD_CHANNEL)
        take_channel(self, tl_trace_process_of(trace, thread), record);
    else if (record->kind == TL_RECORD_JOINED_LATE)
        info->joined_late |= !tl_joined_at_fork(record);
    else if (record->kind == TL_RECORD_ABSENT && runs_code(trace, thread))
        info->covered_from_ns = tl_max(info->covered_from_ns, tl_absence_end(trace, record));
}

static bool gather_span(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    gatherer *self = context;
    share part = {tl_map_make(&tl_heap), tl_map_make(&tl_heap), false, false};
    tl_visitor visitor = {add_zones, add_record, add_cell, add_tally, .context = &part};
    if (!tl_reader_visit_summary(reader, &visitor))
        tl_reader_visit_events(reader, &visitor, 0, UINT64_MAX);
    pthread_mutex_lock(lock);
    self->reader = reader;
    for (tl_events_block block = {0};
         part.has_settings && tl_reader_next_events(reader, 0, &block);)
        (void)tl_reader_visit_records(reader, block.offset, block.outline, SETTING_KINDS,
                                      &(tl_visitor){.record = take_setting, .context = self});
    bool ok = add_share(self->info, reader, &part) && !self->failed;
    pthread_mutex_unlock(lock);
    tl_map_free(&part.thread_zones);
    tl_map_free(&part.tallies);
    return ok;
}

static bool add_mistake(void *context, tl_mistake mistake, tl_text site, uint64_t count) {
    tl_info *info = context;
    tl_tally tally = {TL_RECORD_PROBLEM, FIRST_MISTAKE + (uint32_t)mistake,
                      tl_intern_add(&info->sites, site), count};
    return tally.site != TL_INTERN_FAILED && add(&info->tallies, tl_tally_key(tally), count);
}

static int compare_findings(const void *left, const void *right) {
    const tl_finding *a = left, *b = right;
    if (a->kind != b->kind || a->cause != b->cause)
        return (a->kind != b->kind ? a->kind < b->kind : a->cause < b->cause) ? -1 : 1;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    int order = tl_text_compare(a->site.file, b->site.file);
    if (!order)
        order = (a->site.line > b->site.line) - (a->site.line < b->site.line);
    return order ? order : tl_text_compare(a->site.name, b->site.name);
}

static int compare_channels(const void *left, const void *right) {
    return tl_text_compare(((const tl_channel_state *)left)->name,
                           ((const tl_channel_state *)right)->name);
}

static void sort(tl_buffer *items, size_t size, int (*compare)(const void *, const void *)) {
    if (items->size)
        qsort(items->data, items->size / size, size, compare);
}

static bool list_channels(tl_info *info, const tl_keyed *settings) {
    size_t count = tl_intern_count(&info->channel_names);
    if (count && !tl_buffer_extend(&info->channels, count * sizeof(tl_channel_state)))
        return false;
    for (setting *own = NULL; (own = tl_keyed_next(settings, own));) {
        tl_channel_state *channel = &TL_ITEMS(tl_channel_state, &info->channels)[own->key.id];
        channel->name = tl_intern_get(&info->channel_names, (uint32_t)own->key.id);
        channel->mask |= own->mask;
        channel->on |= own->on;
    }
    sort(&info->channels, sizeof(tl_channel_state), compare_channels);
    return true;
}

static bool list_findings(tl_info *info) {
    info->findings.size = 0;
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&info->tallies, entry));) {
        tl_tally tally = tl_tally_from(entry->key, entry->number);
        tl_finding finding = {(tl_record_kind)tally.kind, tally.cause,
                              tl_site_decode(tl_intern_get(&info->sites, tally.site)), tally.count};
        tl_buffer_add(&info->findings, &finding, sizeof finding);
    }
    sort(&info->findings, sizeof(tl_finding), compare_findings);
    return !info->findings.failed;
}

bool tl_info_gather(tl_info *info, tl_trace *trace) {
    *info = (tl_info){.range = TL_KEEP_ALL, .processes = tl_processes_make(trace)};
    info->findings = info->channels = tl_buffer_make(&tl_heap);
    info->sites = info->channel_names = tl_intern_make(&tl_heap);
    info->thread_zones = info->tallies = tl_map_make(&tl_heap);
    gatherer self = {info, .settings = TL_KEYED(setting)};
    bool ok = tl_spans_run(&(tl_span_job){trace, 0, UINT64_MAX, gather_span, &self}) &&
              list_channels(info, &self.settings);
    tl_keyed_free(&self.settings);
    info->frames = info->records[TL_RECORD_FRAME];
    for (size_t i = 0; i < tl_roster_count(&trace->threads); i++)
        info->tracks[tl_listed_kind(tl_roster_at(&trace->threads, i))]++;
    return ok && list_findings(info) && tl_processes_update(&info->processes);
}

typedef struct {
    share part;
    const tl_info *info;
    const tl_trace *trace;
} ranged_share;

static void add_record_in_range(void *context, uint32_t thread, const tl_record *record) {
    ranged_share *self = context;
    if (tl_filter_keeps_time(&self->info->range, self->trace, record->time_ns) &&
        tl_choice_keeps_thread(self->info->range.processes, self->trace, thread))
        add_record(&self->part, thread, record);
}

static void add_zones_in_range(void *context, const tl_zone *zones, size_t count) {
    ranged_share *self = context;
    for (const tl_zone *zone = zones; zone < zones + count; zone++)
        if (zone->fate == TL_ZONE_UNFINISHED &&
            tl_filter_keeps_time(&self->info->range, self->trace, zone->start_ns) &&
            tl_choice_keeps_thread(self->info->range.processes, self->trace, zone->thread))
            add_zones(&self->part, zone, 1);
}

static bool gather_range(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    tl_info *info = context;
    const tl_trace *trace = reader->trace;
    ranged_share self = {{tl_map_make(&tl_heap), .tallies = tl_map_make(&tl_heap)}, info, trace};
    tl_reader_visit_events(
        reader, &(tl_visitor){add_zones_in_range, add_record_in_range, .context = &self},
        tl_on_file_clock(trace, info->range.from_ns), tl_on_file_clock(trace, info->range.to_ns));
    bool ok = !self.part.failed;
    pthread_mutex_lock(lock);
    for (tl_map_entry *entry = NULL; ok && (entry = tl_map_next(&self.part.tallies, entry));)
        ok = add_finding(info, reader, tl_tally_from(entry->key, entry->number));
    pthread_mutex_unlock(lock);
    tl_map_free(&self.part.thread_zones);
    tl_map_free(&self.part.tallies);
    return ok;
}

bool tl_info_limit_findings(tl_info *info, tl_trace *trace, const tl_filter *range) {
    info->range = *range;
    if (!info->tallies.count ||
        (!range->from_ns && range->to_ns == UINT64_MAX && !range->processes.count))
        return true;
    tl_map_clear(&info->tallies);
    return tl_spans_run(&(tl_span_job){trace, tl_on_file_clock(trace, range->from_ns),
                                       tl_on_file_clock(trace, range->to_ns), gather_range,
                                       info}) &&
           list_findings(info);
}

bool tl_info_add_mistakes(tl_info *info, tl_trace *trace) {
    uint64_t kinds = 0;
    for (unsigned kind = 0; kind < TL_RECORD_KINDS; kind++)
        kinds |= (uint64_t)(info->records[kind] != 0) << kind;
    return tl_mistakes_find(trace, kinds, &info->range, add_mistake, info) && list_findings(info);
}

void tl_info_free(tl_info *info) {
    tl_map_free(&info->thread_zones);
    tl_buffer_free(&info->findings);
    tl_buffer_free(&info->channels);
    tl_processes_free(&info->processes);
    tl_intern_free(&info->sites);
    tl_intern_free(&info->channel_names);
    tl_map_free(&info->tallies);
}

uint64_t tl_info_count(const tl_info *info, uint64_t kinds) {
    uint64_t count = 0;
    for (unsigned kind = 0; kind < TL_RECORD_KINDS; kind++)
        count += kinds >> kind & 1 ? info->records[kind] : 0;
    return count;
}
