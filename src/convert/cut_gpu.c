/* A GPU zone needs records from outside a cut: its context's from before, timestamps that come a
 * few frames after it, the next calibration, and any of these from a thread that is left out. They
 * go on the process's own thread, at the nearest time that the cut has. */
#include "convert/cut_internal.h"

#include "base/hash.h"
#include "format/gpu.h"
#include "query/replay.h"

/* A context's latest record of one sort that the cut does not have. */
typedef struct {
    tl_key key; /* the process, and the record's value */
    uint64_t time_ns, extra;
    tl_buffer text;
} declaration;

/* One with a zone of the cut that is open, or yet to be submitted. */
typedef struct {
    tl_key key; /* the process, and a hash */
    uint64_t depth;
    bool is_unsubmitted;
} stream;

typedef struct {
    tl_source *source;
    tl_replay replay;
    uint64_t start_ns, end_ns;
    tl_keyed declared, streams;
    tl_keyed used;    /* contexts with a zone in the cut that are yet to be calibrated after it */
    tl_keyed awaited; /* queries issued in the cut */
} follower;

static void put_on(follower *self, uint32_t thread, tl_record record) {
    tl_text site = tl_intern_get(&self->replay.sites, record.site);
    record.time_ns = tl_max(self->start_ns, tl_min(record.time_ns, self->end_ns));
    tl_source_put(self->source, thread, site, record);
}

static void use(follower *self, uint32_t process, uint32_t context) {
    if (tl_keyed_find(&self->used, process, context))
        return;
    self->replay.failed |= !tl_keyed_put(&self->used, process, context);
    for (tl_gpu_change change = 0; change < TL_GPU_DESTROYED; change++) {
        const declaration *known =
            tl_keyed_find(&self->declared, process, tl_gpu_id(context, change));
        if (known)
            put_on(self, tl_thread_of_process(process),
                   (tl_record){TL_RECORD_GPU_CONTEXT, 0, known->time_ns, .value = known->key.id,
                               .extra = known->extra, .text = tl_buffer_text(&known->text)});
    }
}

static void take_change(follower *self, const tl_event *event) {
    const tl_record *record = &event->record;
    tl_key *used = tl_keyed_find(&self->used, event->process, TL_GPU_CONTEXT(record->value));
    uint32_t change = TL_GPU_QUERY(record->value);
    bool is_after = record->time_ns >= self->source->to_ns;
    if (used && (!is_after || change == TL_GPU_CALIBRATED))
        put_on(self, tl_thread_of_process(event->process), *record);
    if (used && is_after && change >= TL_GPU_CALIBRATED)
        tl_keyed_remove(&self->used, used);
    if (used || is_after)
        return;
    declaration *entry = tl_keyed_put(&self->declared, event->process, record->value);
    if (entry) {
        *entry = (declaration){entry->key, record->time_ns, record->extra, entry->text};
        entry->text.allocator = &tl_heap;
        entry->text.size = 0;
        tl_buffer_add(&entry->text, record->text.data, record->text.size);
    }
    self->replay.failed |= !entry || entry->text.failed;
}

/* A timestamp, a cancel or a submission, at `latest_ns` if it was later. */
static void put_moved(follower *self, uint32_t thread, tl_record record, uint64_t latest_ns) {
    uint8_t later[TL_NUMBER_MAX_SIZE];
    uint64_t time_ns = tl_gpu_record_time(&record);
    record.time_ns = tl_min(record.time_ns, latest_ns);
    size_t size = (size_t)(tl_number_put(later, time_ns - record.time_ns) - later);
    record.text = (tl_text){(const char *)later, time_ns > record.time_ns ? size : 0};
    put_on(self, thread, record);
}

static void take_answer(follower *self, const tl_event *event, bool is_copied) {
    tl_key *awaited = tl_keyed_find(&self->awaited, event->process, event->record.value);
    if (awaited)
        tl_keyed_remove(&self->awaited, awaited);
    if (awaited && !is_copied)
        put_moved(self, tl_thread_of_process(event->process), event->record, self->end_ns);
}

/* A begin, an end or a submission. While a stream has a zone of the cut open, it needs those of the
 * threads that are left out too, or the wrong halves would pair. */
static void take_step(follower *self, const tl_event *event, bool is_copied) {
    tl_record record = event->record;
    uint32_t own = tl_thread_of_process(event->process);
    const uint64_t identity[] = {TL_GPU_CONTEXT(record.value), record.extra,
                                 record.extra ? 0 : event->thread};
    uint64_t id = tl_hash(identity, sizeof identity);
    bool begins = record.kind == TL_RECORD_GPU_BEGIN || record.kind == TL_RECORD_GPU_SKIP;
    stream *of = is_copied && begins ? tl_keyed_put(&self->streams, event->process, id)
                                     : tl_keyed_find(&self->streams, event->process, id);
    self->replay.failed |= is_copied && begins && !of;
    if (record.kind == TL_RECORD_GPU_SUBMIT) {
        /* Before the timestamps that are moved to the end. Stream 0 is its thread's own. */
        if (of && of->is_unsubmitted && !is_copied)
            put_moved(self, record.extra ? own : event->thread, record, self->end_ns - 1);
        if (of)
            of->is_unsubmitted = false;
    } else {
        bool is_needed = is_copied || (of && of->depth && record.time_ns < self->source->to_ns);
        tl_key *awaited = is_needed ? tl_keyed_put(&self->awaited, event->process, record.value)
                                    : tl_keyed_find(&self->awaited, event->process, record.value);
        self->replay.failed |= is_needed && !awaited;
        if (awaited && !is_needed)
            tl_keyed_remove(&self->awaited, awaited);
        record.kind = begins ? TL_RECORD_GPU_SKIP : record.kind;
        record.site = 0;
        if (is_needed && !is_copied)
            put_on(self, own, record);
        if (of && is_needed) {
            of->depth = begins ? of->depth + 1 : of->depth - (of->depth > 0);
            of->is_unsubmitted |= begins && is_copied;
        }
    }
    if (of && !of->depth && !of->is_unsubmitted)
        tl_keyed_remove(&self->streams, of);
}

static void take(void *context, const tl_event *event) {
    follower *self = context;
    const tl_source_hooks *hooks = &self->source->hooks;
    const tl_record *record = &event->record;
    uint32_t own = tl_thread_of_process(event->process);
    if (record->time_ns >= self->source->to_ns && !self->used.count && !self->awaited.count)
        self->replay.stopped = true;
    if (!event->process || (hooks->keeps_thread && !hooks->keeps_thread(hooks->context, own)))
        return;
    if (record->kind == TL_RECORD_GPU_CONTEXT) {
        take_change(self, event);
        return;
    }
    bool is_copied = record->time_ns >= self->source->from_ns &&
                     record->time_ns < self->source->to_ns &&
                     (!hooks->keeps_thread ||
                      hooks->keeps_thread(hooks->context, event->thread ? event->thread : own));
    if (is_copied)
        use(self, event->process, TL_GPU_CONTEXT(record->value));
    bool answers = record->kind == TL_RECORD_GPU_TIMESTAMP || record->kind == TL_RECORD_GPU_CANCEL;
    (answers ? take_answer : take_step)(self, event, is_copied);
}

void tl_cut_complete_gpu(tl_source *source, uint64_t start_ns) {
    follower self = {source, .start_ns = start_ns, .end_ns = source->copy->end_ns,
                     .declared = TL_KEYED(declaration)};
    self.streams = TL_KEYED(stream);
    self.used = self.awaited = TL_KEYED(tl_key);
    tl_replay_start(&self.replay, source->trace, TL_GPU_KINDS);
    self.replay.expendable_names = TL_GPU_KINDS;
    (void)tl_copy_require(source->copy, tl_replay_run(&self.replay, take, &self));
    for (declaration *at = NULL; (at = tl_keyed_next(&self.declared, at));)
        tl_buffer_free(&at->text);
    tl_keyed_free(&self.declared);
    tl_keyed_free(&self.streams);
    tl_keyed_free(&self.used);
    tl_keyed_free(&self.awaited);
    tl_replay_free(&self.replay);
}
