#include "query/sql_feed.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum { BATCH_BYTES = 64 << 10, NONE = TL_TABLE_COLUMN_LIMIT };
/* The least that a replay costs, if it can skip; and each row. */
enum { SKIPPING_WORK = 500000, ROW_WORK = 20 };
#define WHOLE_WORK (UINT64_C(1) << 40)

typedef struct {
    tl_sql_feed feed;
    tl_trace trace; /* a shallow copy, so that it can be cancelled alone */
    size_t time, thread, label;
    uint64_t last_ns, count;
    tl_buffer filling;
    struct relay *relay;
} producer;

typedef struct relay {
    tl_sql_source source;
    const tl_sql_table *table;
    tl_trace *trace;
    uint64_t used;
    tl_buffer reading;
    tl_input input;
    tl_value row[TL_TABLE_COLUMN_LIMIT];
    bool is_running;
    pthread_t thread;
    producer producer; /* that thread's, while it runs */
    tl_watch watch;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    tl_buffer ready; /* the next batch, unless it is empty */
    bool is_done, failed;
} relay;

static void swap(tl_buffer *a, tl_buffer *b) {
    tl_buffer kept = *a;
    *a = *b;
    *b = kept;
}

/* ---- The analysis's thread ---- */

static void hand_over(producer *self, bool is_last, bool failed) {
    relay *to = self->relay;
    pthread_mutex_lock(&to->lock);
    while (to->ready.size && !to->watch.cancelled)
        pthread_cond_wait(&to->changed, &to->lock);
    to->failed |= failed || self->filling.failed;
    if (!to->failed)
        swap(&to->ready, &self->filling);
    to->is_done = is_last;
    pthread_cond_broadcast(&to->changed);
    pthread_mutex_unlock(&to->lock);
    self->filling.size = 0;
}

static bool keeps(producer *self, const tl_value *row) {
    tl_sql_limits *limits = self->feed.limits;
    return (self->time == NONE || tl_sql_range_has(limits->time, row[self->time].number)) &&
           (self->thread == NONE ||
            tl_sql_keeps_thread(limits, (uint32_t)row[self->thread].number)) &&
           (self->label == NONE || tl_sql_keeps_name(limits, row[self->label].text));
}

bool tl_sql_feed_add(tl_sql_feed *feed, const tl_value *row) {
    producer *self = (producer *)feed;
    if (feed->table->records && row[self->time].number != self->last_ns) {
        self->last_ns = row[self->time].number;
        self->count = 0;
    }
    uint64_t rowid = tl_sql_rowid(self->last_ns, ++self->count);
    if (keeps(self, row)) {
        tl_buffer_add_number(&self->filling, rowid);
        for (uint64_t used = feed->limits->used; used; used &= used - 1) {
            int column = __builtin_ctzll(used);
            tl_sql_value_pack(&self->filling,
                              tl_sql_plain(feed->table->columns->items[column].type, row[column]));
        }
    }
    if (self->filling.size >= BATCH_BYTES)
        hand_over(self, false, false);
    feed->replay.stopped |= tl_trace_is_cancelled(feed->trace);
    return !feed->replay.stopped;
}

bool tl_sql_feed_uses(const tl_sql_feed *feed, const char *ending) {
    for (uint64_t used = feed->limits->used; used; used &= used - 1) {
        const char *name = feed->table->columns->items[__builtin_ctzll(used)].name;
        if (strlen(name) >= strlen(ending) &&
            strcmp(name + strlen(name) - strlen(ending), ending) == 0)
            return true;
    }
    return false;
}

static bool take_listed(void *feed, const tl_value *row) {
    return tl_sql_feed_add(feed, row);
}

static void *produce(void *context) {
    producer *self = context;
    tl_sql_feed *feed = &self->feed;
    tl_replay *replay = &feed->replay;
    tl_replay_start(replay, feed->trace, feed->table->records);
    feed->mistakes = tl_mistakes_make(replay);
    replay->with_zones = tl_sql_feed_uses(feed, "zone");
    if (feed->table->records) {
        tl_sql_window(feed->limits, feed->trace, &replay->window_first_ns, &replay->window_last_ns);
        replay->until_ns = replay->window_last_ns;
    }
    bool ok = feed->table->fill(feed) && !replay->failed;
    tl_mistakes_free(&feed->mistakes);
    tl_replay_free(replay);
    tl_listing_abandon(&feed->listing);
    hand_over(self, true, !ok);
    return NULL;
}

/* ---- SQLite's thread ---- */

static void rest(tl_sql_source *source) {
    relay *self = (relay *)source;
    if (!self->is_running)
        return;
    pthread_mutex_lock(&self->lock);
    /* To a cancelled analysis the file seems to end anywhere, so its word counts only until now. */
    if (self->producer.trace.damaged)
        self->trace->damaged = true;
    self->watch.cancelled = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    self->is_running = false;
}

static void seek(tl_sql_source *source, tl_sql_limits *limits) {
    relay *self = (relay *)source;
    const tl_sql_table *table = self->table;
    producer *maker = &self->producer;
    rest(source);
    source->work += table->records ? SKIPPING_WORK : WHOLE_WORK;
    self->used = limits->used;
    self->input = tl_input_of(tl_text_of(""));
    self->ready.size = maker->filling.size = 0;
    self->watch.cancelled = self->is_done = self->failed = false;
    (void)tl_error_set(&source->error, "out of memory");
    *maker = (producer){{table, &maker->trace, limits, .error = &source->error},
                        *self->trace,
                        tl_sql_column_of(table, TL_SQL_TIME),
                        tl_sql_column_of(table, TL_SQL_THREAD),
                        tl_sql_column_of(table, TL_SQL_LABEL),
                        .filling = maker->filling,
                        .relay = self};
    maker->trace.watch = &self->watch;
    maker->feed.listing =
        (tl_listing){{.style = TL_STYLE_JSON}, *table->columns,     TL_UNSORTED,
                     .limit = SIZE_MAX,        .take = take_listed, .context = &maker->feed};
    self->is_running = pthread_create(&self->thread, NULL, produce, maker) == 0;
    if (!self->is_running)
        self->failed = !tl_error_set(&source->error, "there is no thread for the query");
}

/* Nobody signals when the query's own watch is cancelled, so it is looked at now and then. */
static void wait_briefly(relay *self) {
    struct timespec until;
    (void)timespec_get(&until, TIME_UTC);
    uint64_t ns = (uint64_t)until.tv_nsec + 20 * TL_MILLISECOND;
    until.tv_sec += (time_t)(ns / TL_SECOND);
    until.tv_nsec = (long)(ns % TL_SECOND);
    (void)pthread_cond_timedwait(&self->changed, &self->lock, &until);
}

static tl_sql_step take_batch(relay *self) {
    pthread_mutex_lock(&self->lock);
    for (;; wait_briefly(self)) {
        tl_trace_note_progress(self->trace, self->watch.progress, TL_PROGRESS_DONE);
        if (self->ready.size || self->is_done || self->failed || tl_trace_is_cancelled(self->trace))
            break;
    }
    self->reading.size = 0;
    swap(&self->reading, &self->ready);
    bool failed = self->failed;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    self->input = tl_input_of(tl_buffer_text(&self->reading));
    if (self->reading.size && !failed)
        return TL_SQL_ROW;
    rest(&self->source);
    return failed ? TL_SQL_FAILED : TL_SQL_DONE;
}

static tl_sql_step next(tl_sql_source *source, uint64_t most_work) {
    (void)most_work;
    relay *self = (relay *)source;
    tl_sql_step step = tl_input_more(&self->input) ? TL_SQL_ROW : take_batch(self);
    if (step != TL_SQL_ROW)
        return step;
    source->work += ROW_WORK;
    source->rowid = tl_input_number(&self->input);
    tl_sql_row_unpack(&self->input, self->used, self->row);
    return TL_SQL_ROW;
}

static tl_value value(tl_sql_source *source, size_t column) {
    return ((relay *)source)->row[column];
}

static void release(tl_sql_source *source) {
    relay *self = (relay *)source;
    rest(source);
    tl_buffer_free(&self->reading);
    tl_buffer_free(&self->ready);
    tl_buffer_free(&self->producer.filling);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

tl_sql_source *tl_sql_feed_open(const tl_sql_table *table, tl_trace *trace) {
    relay *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (relay){{seek, next, value, rest, .free = release},
                    table,
                    trace,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .changed = PTHREAD_COND_INITIALIZER};
    self->reading = self->ready = self->producer.filling = tl_buffer_make(&tl_heap);
    return &self->source;
}
