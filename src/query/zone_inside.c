/* What is inside a zone. This has to read all of the time that it covers, so it takes all cores. */
#include "query/zone.h"

#include "query/zone_scan.h"

typedef struct {
    const tl_lineage *lineage;
    tl_arguments *arguments;
    tl_children *children;
} query;

/* One span's share of either. */
typedef struct {
    const tl_lineage *lineage;
    const tl_zone *outer;
    tl_reader *reader;
    tl_moment now;
    bool failed;

    tl_arguments arguments;
    tl_buffer value;

    tl_sums *by_site;
    tl_ranking longest;
} share;

static int compare_moments(tl_moment a, tl_moment b) {
    if (a.block != b.block)
        return a.block < b.block ? -1 : 1;
    return (a.ended > b.ended) - (a.ended < b.ended);
}

static bool is_inside(const share *self, uint64_t time_ns) {
    return time_ns >= self->outer->start_ns &&
           compare_moments(self->now, self->lineage->after) >= 0 &&
           compare_moments(self->now, self->lineage->before) < 0;
}

static void visit_inside(share *self, const tl_visitor *visitor) {
    const tl_zone *outer = self->outer;
    for (tl_scan_block block = {0}; tl_scan_next(self->reader, &block, outer->start_ns,
                                                 outer->start_ns + outer->duration_ns) &&
                                    block.offset <= self->lineage->before.block;) {
        self->now = (tl_moment){block.offset, 0};
        if (block.offset >= self->lineage->after.block)
            tl_scan_decode(self->reader, &block, visitor);
    }
}

static bool run(tl_trace *trace, query *self,
                bool (*work)(void *, tl_reader *, pthread_mutex_t *)) {
    const tl_zone *outer = &self->lineage->zones[0].zone;
    tl_buffer spans = tl_buffer_make(&tl_heap);
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace->spans); i++) {
        const tl_span *span = &TL_ITEMS(tl_span, &trace->spans)[i];
        if (span->last_ns >= outer->start_ns && span->start <= self->lineage->before.block &&
            span->first_ns <= outer->start_ns + outer->duration_ns)
            tl_buffer_add(&spans, span, sizeof *span);
    }
    bool ok =
        !spans.failed && tl_scan_spans(&(tl_span_job){trace, 0, UINT64_MAX, work, self}, &spans);
    tl_buffer_free(&spans);
    return ok;
}

/* ---- Text and arguments ---- */

static tl_arguments no_arguments(void) {
    return (tl_arguments){tl_buffer_make(&tl_heap), tl_intern_make(&tl_heap), 0};
}

void tl_arguments_free(tl_arguments *arguments) {
    tl_buffer_free(&arguments->rows);
    tl_intern_free(&arguments->texts);
}

static bool has_room(const tl_arguments *arguments) {
    return TL_LENGTH(tl_argument, &arguments->rows) < TL_ARGUMENT_LIMIT &&
           arguments->texts.bytes.size < TL_ARGUMENT_BYTES;
}

static bool append(tl_arguments *arguments, tl_argument row, tl_text key, tl_text value) {
    row.key = tl_intern_add(&arguments->texts, key);
    row.value = tl_intern_add(&arguments->texts, value);
    if (row.key == TL_INTERN_FAILED || row.value == TL_INTERN_FAILED)
        return false;
    tl_buffer_add(&arguments->rows, &row, sizeof row);
    return !arguments->rows.failed;
}

static void count_ended(void *context, const tl_zone *zones, size_t count) {
    share *self = context;
    if (zones->thread == self->outer->thread)
        self->now.ended += count;
}

static void take_argument(void *context, uint32_t thread, const tl_record *record) {
    share *self = context;
    if (thread != self->outer->thread || !tl_record_is_argument(record->kind) ||
        record->extra != self->outer->depth || !is_inside(self, record->time_ns))
        return;
    self->arguments.total++;
    if (!has_room(&self->arguments))
        return;
    self->value.size = 0;
    tl_argument_text(&self->value, record->kind, record->value, record->text);
    tl_text key = record->kind == TL_RECORD_ZONE_TEXT
                      ? tl_text_of("")
                      : tl_site_decode(tl_reader_site(self->reader, record->site)).name;
    tl_argument row = {self->now.block, record->time_ns, .kind = record->kind};
    self->failed |= !append(&self->arguments, row, key, tl_buffer_text(&self->value));
}

/* Keeps the first of both, whose rows are each in order and come from different blocks. */
static bool merge_arguments(tl_arguments *into, const tl_arguments *more) {
    tl_arguments merged = no_arguments();
    merged.total = into->total + more->total;
    const tl_arguments *sides[] = {into, more};
    size_t taken[] = {0, 0};
    bool ok = true;
    while (ok && has_room(&merged)) {
        const tl_argument *next[2];
        for (size_t side = 0; side < 2; side++)
            next[side] = taken[side] < TL_LENGTH(tl_argument, &sides[side]->rows)
                             ? &TL_ITEMS(tl_argument, &sides[side]->rows)[taken[side]]
                             : NULL;
        size_t side = !next[0] || (next[1] && next[1]->block < next[0]->block);
        if (!next[side])
            break;
        const tl_intern *texts = &sides[side]->texts;
        ok = append(&merged, *next[side], tl_intern_get(texts, next[side]->key),
                    tl_intern_get(texts, next[side]->value));
        taken[side]++;
    }
    tl_arguments_free(into);
    *into = merged;
    return ok;
}

static bool gather_arguments(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    const query *self = context;
    if (!tl_scan_has_arguments(reader))
        return true;
    share part = {self->lineage, &self->lineage->zones[0].zone, reader, .arguments = no_arguments(),
                  .value = tl_buffer_make(&tl_heap)};
    visit_inside(&part,
                 &(tl_visitor){.zones = count_ended, .record = take_argument, .context = &part});
    pthread_mutex_lock(lock);
    bool ok = !part.failed && !part.value.failed &&
              (!part.arguments.total || merge_arguments(self->arguments, &part.arguments));
    pthread_mutex_unlock(lock);
    tl_arguments_free(&part.arguments);
    tl_buffer_free(&part.value);
    return ok;
}

bool tl_arguments_gather(tl_arguments *arguments, tl_trace *trace, const tl_lineage *lineage) {
    *arguments = no_arguments();
    return run(trace, &(query){lineage, .arguments = arguments}, gather_arguments);
}

/* ---- Children ---- */

static void take_children(void *context, const tl_zone *zones, size_t count) {
    share *self = context;
    if (zones->thread != self->outer->thread)
        return;
    for (const tl_zone *zone = zones; zone < zones + count; zone++, self->now.ended++) {
        if (zone->depth == self->outer->depth + 1 && zone->fate == TL_ZONE_FINISHED &&
            is_inside(self, zone->start_ns)) {
            tl_sums_add(&self->by_site[zone->site], zone);
            tl_ranking_offer(&self->longest, self->reader, zone);
        }
    }
}

static void note_thread(void *context, uint32_t thread, uint32_t site, tl_text measure) {
    (void)site, (void)measure;
    uint32_t *absent = context;
    if (thread == *absent)
        *absent = TL_NO_THREAD;
}

static bool gather_children(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    const query *self = context;
    tl_children *children = self->children;
    share part = {self->lineage, &self->lineage->zones[0].zone, .reader = reader};
    uint32_t absent = part.outer->thread;
    if (tl_reader_visit_summary(reader, &(tl_visitor){.cell = note_thread, .context = &absent}) &&
        absent)
        return true;
    size_t size = reader->site_count * sizeof(tl_sums);
    if (!(part.by_site = tl_allocate_zeroed(&tl_heap, size)))
        return false;
    pthread_mutex_lock(lock);
    part.longest = tl_ranking_branch(&children->longest);
    pthread_mutex_unlock(lock);

    visit_inside(&part, &(tl_visitor){.zones = take_children, .context = &part});

    pthread_mutex_lock(lock);
    for (uint32_t site = 0; site < reader->site_count; site++)
        tl_sums_merge(&children->all, &part.by_site[site]);
    tl_groups_add_sites(&children->sites, reader, part.by_site);
    tl_ranking_merge(&children->longest, &part.longest);
    bool ok = !children->sites.failed && !children->longest.failed;
    pthread_mutex_unlock(lock);
    tl_ranking_free(&part.longest);
    tl_release(&tl_heap, part.by_site, size);
    return ok;
}

bool tl_children_gather(tl_children *children, tl_trace *trace, const tl_lineage *lineage,
                        size_t most) {
    *children = (tl_children){.sites = tl_groups_make(),
                              .longest = tl_ranking_make(TL_SLOWEST_FIRST, most)};
    return run(trace, &(query){lineage, .children = children}, gather_children);
}

void tl_children_free(tl_children *children) {
    tl_groups_free(&children->sites);
    tl_ranking_free(&children->longest);
}
