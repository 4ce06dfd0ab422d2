#include "query/hot_samples.h"

#include "format/outline_read.h"
#include "query/hot_zones.h"
#include "query/keyed.h"
#include "query/zone_scan.h"

enum {
    SHARE_STACKS = 256 << 10, /* a core hands its sums over when it has this many */
    HELD_SAMPLES = 128 << 10, /* and looks for their zones when it holds this many */
};

typedef struct {
    const tl_sample_filter *filter;
    bool by_thread;
    tl_sample_take *take;
    void *context;
    tl_sample_totals *totals;
    uint64_t from_ns, to_ns; /* on the file's clock */
    const tl_hot_zones *zones;
} query;

typedef struct {
    tl_key key; /* the thread, and the stack's site */
    tl_amount amount;
} sum;

typedef struct {
    const query *query;
    const tl_reader *reader;
    pthread_mutex_t *lock;
    tl_buffer by_site; /* tl_amount; as long as has been needed */
    tl_keyed sums;     /* in its place, where threads are told apart */
    tl_buffer held;    /* tl_held_sample */
    tl_hot_sifter sifter;
    uint32_t counters;
    uint64_t lost;
    bool failed;
} share;

static void give(share *self, uint32_t thread, uint32_t stack, tl_amount amount) {
    const query *all = self->query;
    if (!amount.samples || self->failed)
        return;
    tl_amount_add(&all->totals->kept, amount);
    self->failed = !all->take(all->context, thread,
                              tl_site_decode(tl_reader_site(self->reader, stack)).stack, amount);
}

static void hand_over(share *self) {
    const query *all = self->query;
    pthread_mutex_lock(self->lock);
    for (uint32_t stack = 0; stack < TL_LENGTH(tl_amount, &self->by_site); stack++)
        give(self, 0, stack, TL_ITEMS(tl_amount, &self->by_site)[stack]);
    for (sum *own = NULL; (own = tl_keyed_next(&self->sums, own));)
        give(self, own->key.scope, (uint32_t)own->key.id, own->amount);
    all->totals->counters |= self->counters;
    all->totals->lost += self->lost;
    pthread_mutex_unlock(self->lock);
    self->lost = self->by_site.size = 0;
    tl_keyed_free(&self->sums);
}

static void count(share *self, uint32_t thread, uint32_t stack, uint64_t weight) {
    if (!self->query->by_thread) {
        size_t needed = (stack + 1) * sizeof(tl_amount);
        if (needed <= self->by_site.size ||
            tl_buffer_extend(&self->by_site, needed - self->by_site.size))
            tl_amount_add(&TL_ITEMS(tl_amount, &self->by_site)[stack], (tl_amount){1, weight});
        self->failed |= self->by_site.failed;
        return;
    }
    sum *own = tl_keyed_put(&self->sums, thread, stack);
    self->failed |= !own;
    if (own)
        tl_amount_add(&own->amount, (tl_amount){1, weight});
    if (self->sums.count >= SHARE_STACKS)
        hand_over(self);
}

static void count_held(share *self) {
    tl_held_sample *samples = TL_ITEMS(tl_held_sample, &self->held);
    size_t length = TL_LENGTH(tl_held_sample, &self->held);
    self->failed |= self->held.failed || !tl_hot_sift(&self->sifter, samples, length);
    for (size_t i = 0; i < length && !self->failed; i++)
        if (samples[i].is_inside)
            count(self, samples[i].thread, samples[i].stack, samples[i].weight);
    self->held.size = 0;
}

static void take_record(void *context, uint32_t track, const tl_record *record) {
    share *self = context;
    const query *all = self->query;
    const tl_sample_filter *filter = all->filter;
    bool is_loss = record->kind == TL_RECORD_LOSS && record->extra == TL_LOSS_SAMPLES;
    if ((record->kind != TL_RECORD_SAMPLE && !is_loss) || record->time_ns >= all->to_ns ||
        record->time_ns + record->duration_ns < all->from_ns || self->failed ||
        !tl_choice_keeps_thread(filter->processes, self->reader->trace, track))
        return;
    if (is_loss) {
        self->lost += record->value;
        return;
    }
    uint32_t counter = TL_SAMPLE_COUNTER(record->extra), thread = (uint32_t)record->value;
    self->counters |= counter < TL_COUNTER_COUNT ? UINT32_C(1) << counter : 0;
    if (counter != all->totals->counter ||
        (filter->threads && !tl_map_find(filter->threads, thread)))
        return;
    uint64_t weight = tl_max(TL_SAMPLE_PERIOD(record->extra), 1);
    if (!filter->zones.count) {
        count(self, thread, record->stack, weight);
        return;
    }
    tl_held_sample held = {record->time_ns, weight, thread, .stack = record->stack};
    tl_buffer_add(&self->held, &held, sizeof held);
    if (self->held.size >= HELD_SAMPLES * sizeof held)
        count_held(self);
}

static bool scan_span(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    const query *all = context;
    share self = {all,
                  reader,
                  lock,
                  tl_buffer_make(&tl_heap),
                  TL_KEYED(sum),
                  tl_buffer_make(&tl_heap),
                  .sifter = tl_hot_sifter_make(all->zones, reader->trace)};
    tl_visitor visitor = {.record = take_record, .context = &self};
    for (tl_events_block block = {0}; !self.failed && tl_reader_next_events(reader, 0, &block);)
        if (block.header.last_ns >= all->from_ns && block.header.first_ns < all->to_ns)
            (void)tl_reader_visit_records(reader, block.offset, block.outline,
                                          TL_KIND(SAMPLE) | TL_KIND(LOSS), &visitor);
    count_held(&self);
    hand_over(&self);
    tl_buffer_free(&self.by_site);
    tl_buffer_free(&self.held);
    return tl_hot_sifter_free(&self.sifter) && !self.failed;
}

bool tl_samples_scan(tl_trace *trace, const tl_sample_filter *filter, bool by_thread,
                     tl_sample_take *take, void *context, tl_sample_totals *totals) {
    bool is_usual = filter->counter == TL_USUAL_COUNTER;
    *totals = (tl_sample_totals){.counter = is_usual ? TL_COUNTER_TIME : filter->counter};
    tl_span_job job =
        tl_scan_job(trace, &(tl_filter){.from_ns = filter->from_ns, .to_ns = filter->to_ns});
    tl_hot_zones zones;
    job.work = scan_span;
    job.context =
        &(query){filter, by_thread, take, context, totals, job.from_ns, job.to_ns, &zones};
    bool ok = tl_hot_zones_start(&zones, trace, filter->zones) && tl_spans_run(&job);
    /* Nothing has been taken then, so it can simply start again. */
    if (ok && is_usual && totals->counters && !(totals->counters >> TL_COUNTER_TIME & 1)) {
        *totals = (tl_sample_totals){.counter = (tl_counter)__builtin_ctz(totals->counters)};
        ok = tl_spans_run(&job);
    }
    tl_hot_zones_free(&zones);
    return ok;
}

const char *tl_counter_name(tl_counter counter) {
#define AS_NAME(number, symbol, name) [number] = (name),
    static const char *const names[] = {TL_COUNTERS(AS_NAME)};
#undef AS_NAME
    return names[counter];
}

bool tl_counter_find(const char *name, uint32_t *counter, tl_error *error) {
    for (*counter = 0; *counter < TL_COUNTER_COUNT; ++*counter) {
        const char *given = name, *known = tl_counter_name(*counter);
        for (; *known && (*given == '-' ? '_' : *given) == *known; known++)
            given++;
        if (!*given && !*known)
            return true;
    }
#define AS_LISTED(number, symbol, name) " " name
    return tl_error_set(error, "there is no counter '%.64s'; there are:" TL_COUNTERS(AS_LISTED),
                        name);
#undef AS_LISTED
}
