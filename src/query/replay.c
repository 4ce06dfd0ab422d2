#include "query/replay.h"

#include "query/replay_internal.h"

#include <stdlib.h>

#define ENDING_KINDS                                                                               \
    (TL_GAP_KINDS | TL_KIND(FRAME_END) | TL_KIND(FLOW_END) | TL_KIND(ASYNC_END) | TL_KIND(FREE) |  \
     TL_KIND(REALLOC_BEGIN) | TL_KIND(DISCARD) | TL_KIND(LOCK_RELEASED))

/* More records than this at one time are put in order a part at a time. */
enum { TIE_RECORDS = 1 << 16, TIE_TEXT = 16 << 20 };
enum { MANY_SITES = 100000 };

typedef struct {
    uint64_t time_ns, duration_ns, value, extra;
    uint64_t stack; /* the replay's site, or as it was stored */
    uint32_t thread, site, zone_site;
    uint32_t text_offset, text_size;
    uint16_t kind;
    uint16_t place; /* among the records of one time, in the file's order */
} item;

typedef struct {
    tl_buffer items, text;
} batch;

/* A block that time has reached. `held` has some of its records, in order; `next` is one of them.
 */
typedef struct {
    uint64_t next_ns, offset, outline;
    size_t span;
    size_t given, total; /* of all the block's needed records */
    size_t next;
    batch held;
} source;

typedef struct {
    tl_replay *replay;
    tl_replay_function *take;
    void *context;
    tl_reader reader;
    tl_buffer site_ids; /* uint32_t by the span's site: 1 + the replay's, or 0 until it is met */
    tl_map stored;      /* the same for `store_stack`'s numbers */
    tl_buffer sources;  /* a binary heap, by time and then by offset */
    size_t held_bytes;
    batch decoded, ties;
    tl_buffer spare;          /* for sorting and encoding */
    uint32_t thread, process; /* the last looked up */
} merger;

static batch batch_make(void) {
    return (batch){tl_buffer_make(&tl_heap), tl_buffer_make(&tl_heap)};
}

static void batch_free(batch *self) {
    tl_buffer_free(&self->items);
    tl_buffer_free(&self->text);
}

static size_t batch_weight(const batch *self) {
    return self->items.capacity + self->text.capacity;
}

static tl_text text_of(const batch *self, const item *record) {
    return record->text_size
               ? (tl_text){(const char *)self->text.data + record->text_offset, record->text_size}
               : tl_text_of("");
}

/* Returns the copy, or null. */
static inline item *batch_add(merger *self, batch *to, const item *record, tl_text text) {
    if (!tl_buffer_reserve(&to->items, sizeof *record) ||
        !tl_buffer_reserve(&to->text, text.size)) {
        self->replay->failed = true;
        return NULL;
    }
    item *added = (item *)(void *)(to->items.data + to->items.size);
    *added = *record;
    added->text_offset = (uint32_t)to->text.size;
    added->text_size = (uint32_t)text.size;
    to->items.size += sizeof *record;
    tl_buffer_add(&to->text, text.data, text.size);
    return added;
}

/* ---- Loading ---- */

static uint32_t add_site(tl_replay *replay, tl_text encoded) {
    uint32_t id = tl_intern_add(&replay->sites, encoded);
    if (id < TL_LENGTH(tl_replay_place, &replay->places))
        return id;
    tl_site site = tl_site_decode(encoded);
    tl_replay_place place = {.name = tl_intern_add(&replay->names, site.name)};
    place.channel = tl_intern_add(&replay->names, site.channel);
    tl_buffer_add(&replay->places, &place, sizeof place);
    replay->failed |= id == TL_INTERN_FAILED || place.name == TL_INTERN_FAILED ||
                      place.channel == TL_INTERN_FAILED || replay->places.failed;
    return replay->failed ? 0 : id;
}

static uint32_t meet_site(merger *self, uint32_t site, uint32_t kind) {
    tl_replay *replay = self->replay;
    tl_text encoded = tl_reader_site(&self->reader, site);
    if (!tl_kinds_have(replay->expendable_names, kind) ||
        tl_intern_count(&replay->sites) < MANY_SITES)
        return add_site(replay, encoded);
    tl_site nameless = tl_site_decode(encoded);
    nameless.name = tl_text_of("");
    self->spare.size = 0;
    tl_site_encode(&self->spare, &nameless);
    replay->failed |= self->spare.failed;
    return add_site(replay, tl_buffer_text(&self->spare));
}

static inline uint32_t resolve(merger *self, uint32_t site, uint32_t kind) {
    uint32_t *id = &TL_ITEMS(uint32_t, &self->site_ids)[site];
    if (!*id)
        *id = 1 + meet_site(self, site, kind);
    return *id - 1;
}

static uint64_t store_stack(merger *self, uint32_t site) {
    tl_map_entry *stored = tl_map_put(&self->stored, site);
    self->replay->failed |= !stored;
    if (stored && !stored->number)
        stored->number = self->replay->store_stack(
            self->context, tl_site_decode(tl_reader_site(&self->reader, site)).stack);
    return stored ? stored->number : 0;
}

static void keep_record(void *context, uint32_t thread, const tl_record *record) {
    merger *self = context;
    uint32_t kind = record->kind;
    bool wanted = tl_kinds_have(self->replay->kinds, kind);
    if (!wanted && !tl_kinds_have(TL_GAP_KINDS, kind))
        return;
    item kept = {record->time_ns, record->duration_ns, record->value,
                 record->extra,   .thread = thread,    .kind = (uint16_t)kind};
    kept.site = wanted || kind == TL_RECORD_CHANNEL ? resolve(self, record->site, kind) : 0;
    kept.zone_site = wanted && self->replay->with_zones ? resolve(self, record->zone_site, 0) : 0;
    if (record->stack && wanted && self->replay->with_stacks)
        kept.stack = resolve(self, record->stack, 0);
    else if (record->stack && tl_kinds_have(self->replay->stored_kinds, kind))
        kept.stack = store_stack(self, record->stack);
    (void)batch_add(self, &self->decoded, &kept, record->text);
}

static const item *end_of_ascent(const item *at, const item *end) {
    while (at < end && ++at < end && at[-1].time_ns <= at->time_ns) {
    }
    return at;
}

/* Stable. A block is a few long ascents, one for each turn of a thread, so these are merged. */
static bool sort_by_time(tl_buffer *items, tl_buffer *spare) {
    while (items->size) {
        const item *at = TL_ITEMS(item, items), *end = at + TL_LENGTH(item, items);
        if (end_of_ascent(at, end) == end)
            break;
        spare->size = 0;
        if (!tl_buffer_reserve(spare, items->size))
            return false;
        for (item *out = TL_ITEMS(item, spare); at < end;) {
            const item *left = at, *middle = end_of_ascent(at, end), *right = middle;
            for (at = end_of_ascent(middle, end); left < middle || right < at;)
                *out++ = right == at || (left < middle && left->time_ns <= right->time_ns)
                             ? *left++
                             : *right++;
        }
        tl_buffer merged = *spare;
        merged.size = items->size;
        *spare = *items;
        *items = merged;
    }
    return true;
}

/* The source keeps about `bytes` of `from`, starting at `first`, and at least that record. */
static void hold(merger *self, source *block, const batch *from, size_t first, size_t bytes) {
    batch kept = batch_make();
    for (size_t i = first; i < TL_LENGTH(item, &from->items) &&
                           (i == first || kept.items.size + kept.text.size < bytes);
         i++) {
        const item *record = &TL_ITEMS(item, &from->items)[i];
        (void)batch_add(self, &kept, record, text_of(from, record));
    }
    self->held_bytes += batch_weight(&kept) - batch_weight(&block->held);
    batch_free(&block->held);
    block->held = kept;
    block->next = 0;
}

/* The survey has not noticed, if it skipped its checks. */
static void note_damaged_block(merger *self, uint64_t offset) {
    tl_block_header header;
    if (tl_trace_find_block(self->replay->trace, &offset, self->reader.span->end, &header))
        tl_replay_note_damage(self->replay, header.last_ns);
}

static void load(merger *self, source *block) {
    tl_replay *replay = self->replay;
    tl_reader *reader = &self->reader;
    const tl_span *span = &TL_ITEMS(tl_span, &replay->trace->spans)[block->span];
    tl_trace_note_progress(
        replay->trace, tl_trace_since_start(replay->trace, block->next_ns),
        tl_trace_since_start(replay->trace, tl_min(replay->trace->last_ns, replay->until_ns)));
    replay->stopped |= tl_trace_is_cancelled(replay->trace);
    if (reader->span != span) {
        tl_reader_enter(reader, span);
        self->site_ids.size = 0;
        tl_map_clear(&self->stored);
        replay->failed |= !tl_buffer_extend(&self->site_ids, reader->site_count * sizeof(uint32_t));
    }
    self->decoded.items.size = self->decoded.text.size = 0;
    if (!replay->failed && !tl_reader_visit_records(
                               reader, block->offset, block->outline, replay->kinds | TL_GAP_KINDS,
                               &(tl_visitor){.record = keep_record, .context = self}))
        note_damaged_block(self, block->offset);
    if (replay->failed || !sort_by_time(&self->decoded.items, &self->spare)) {
        replay->failed = true;
        return;
    }
    block->total = TL_LENGTH(item, &self->decoded.items);

    /* A buffer may be half empty, so a quarter leaves room for several loads before the next cut.
     */
    size_t count = TL_LENGTH(source, &self->sources), share = replay->budget / 4 / count;
    if (self->held_bytes > replay->budget)
        for (source *other = TL_ITEMS(source, &self->sources); count--; other++)
            hold(self, other, &other->held, other->next, share);
    hold(self, block, &self->decoded, block->given, share);
}

/* ---- Giving ---- */

static void give(merger *self, const item *record) {
    tl_replay *replay = self->replay;
    replay->stopped |= record->time_ns > replay->until_ns;
    if (replay->stopped || replay->failed)
        return;
    bool has_thread = !tl_process_of_no_thread(record->thread);
    bool is_kernels = tl_kinds_have(TL_KIND(SAMPLE) | TL_KIND(SWITCH), record->kind);
    replay->misordered |= record->time_ns < replay->now_ns && (has_thread || is_kernels) &&
                          record->kind != TL_RECORD_LONE_ZONE;
    replay->now_ns = tl_max(replay->now_ns, record->time_ns);
    if (record->thread != self->thread) {
        self->thread = record->thread;
        self->process = tl_trace_process_of(replay->trace, record->thread);
    }
    if (!tl_choice_keeps(replay->processes, self->process))
        return;
    tl_event event = {{record->kind, record->site, is_kernels ? record->time_ns : replay->now_ns,
                       record->duration_ns, record->value, record->extra,
                       text_of(&self->ties, record), record->zone_site,
                       replay->with_stacks ? (uint32_t)record->stack : 0},
                      has_thread ? self->thread : TL_NO_THREAD,
                      self->process,
                      replay->with_stacks ? 0 : record->stack};
    if (tl_kinds_have(TL_GAP_KINDS, record->kind))
        tl_replay_note_gap(replay, &event);
    if (tl_kinds_have(replay->kinds, record->kind))
        self->take(self->context, &event);
}

static int compare_ties(const void *left, const void *right) {
    const item *a = left, *b = right;
    int order = !tl_process_of_no_thread(a->thread) - !tl_process_of_no_thread(b->thread);
    return order                    ? order
           : a->thread != b->thread ? (a->thread < b->thread ? -1 : 1)
                                    : a->place - b->place;
}

/* The records of no thread go first, and each thread's leading ends. Then each runs on in turn, so
 * that what one takes and gives back within the nanosecond is free again for the next. */
static void give_ties(merger *self) {
    item *ties = TL_ITEMS(item, &self->ties.items);
    size_t count = TL_LENGTH(item, &self->ties.items), kept = 0;
    if (count > 1)
        qsort(ties, count, sizeof *ties, compare_ties);
    for (size_t i = 0; i < count; i++) {
        if ((kept && ties[kept - 1].thread == ties[i].thread) ||
            (count > 1 && !tl_process_of_no_thread(ties[i].thread) &&
             !tl_kinds_have(ENDING_KINDS, ties[i].kind)))
            ties[kept++] = ties[i];
        else
            give(self, &ties[i]);
    }
    for (size_t i = 0; i < kept; i++)
        give(self, &ties[i]);
    self->ties.items.size = self->ties.text.size = 0;
}

/* ---- Merging ---- */

static bool precedes(const source *a, const source *b) {
    return a->next_ns != b->next_ns ? a->next_ns < b->next_ns : a->offset < b->offset;
}

static void swap(source *a, source *b) {
    source kept = *a;
    *a = *b;
    *b = kept;
}

static void push(merger *self, const source *block) {
    tl_buffer_add(&self->sources, block, sizeof *block);
    self->replay->failed |= self->sources.failed;
    source *heap = TL_ITEMS(source, &self->sources);
    for (size_t at = TL_LENGTH(source, &self->sources);
         at > 1 && precedes(&heap[at - 1], &heap[at / 2 - 1]); at /= 2)
        swap(&heap[at - 1], &heap[at / 2 - 1]);
}

static void sink_first(merger *self) {
    source *heap = TL_ITEMS(source, &self->sources);
    size_t count = TL_LENGTH(source, &self->sources);
    for (size_t at = 0, child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[at]))
            break;
        swap(&heap[child], &heap[at]);
    }
}

/* Moves the earliest record among the ties. */
static void advance(merger *self) {
    source *first = TL_ITEMS(source, &self->sources);
    if (first->next < TL_LENGTH(item, &first->held.items)) {
        const item *record = &TL_ITEMS(item, &first->held.items)[first->next++];
        size_t count = TL_LENGTH(item, &self->ties.items);
        if (count && (TL_ITEMS(item, &self->ties.items)->time_ns != record->time_ns ||
                      count == TIE_RECORDS || self->ties.text.size > TIE_TEXT))
            give_ties(self);
        item *tie = batch_add(self, &self->ties, record, text_of(&first->held, record));
        if (tie)
            tie->place = (uint16_t)(tie - TL_ITEMS(item, &self->ties.items));
        first->given++;
    }
    if (first->next == TL_LENGTH(item, &first->held.items) && first->given < first->total)
        load(self, first);
    if (first->next < TL_LENGTH(item, &first->held.items)) {
        first->next_ns = TL_ITEMS(item, &first->held.items)[first->next].time_ns;
    } else {
        self->held_bytes -= batch_weight(&first->held);
        batch_free(&first->held);
        self->sources.size -= sizeof *first;
        *first = first[TL_LENGTH(source, &self->sources)];
    }
    sink_first(self);
}

/* Gives the records up to `last_ns`, and leaves in `waiting` the blocks that start later. */
static void merge(merger *self, tl_buffer *waiting, uint64_t last_ns) {
    tl_replay *replay = self->replay;
    tl_surveyed_block *blocks = TL_ITEMS(tl_surveyed_block, waiting);
    size_t next = 0, count = TL_LENGTH(tl_surveyed_block, waiting);
    while (!replay->stopped && !replay->failed) {
        const source *first = self->sources.size ? TL_ITEMS(source, &self->sources) : NULL;
        bool opens = next < count && blocks[next].first_ns <= last_ns &&
                     (!first || blocks[next].first_ns <= first->next_ns);
        if (!opens && (!first || first->next_ns > last_ns))
            break;
        const tl_surveyed_block *block = opens ? &blocks[next++] : NULL;
        if (!block)
            advance(self);
        else if (block->span == TL_DAMAGE)
            tl_replay_note_damage(replay, block->last_ns);
        else
            push(self, &(source){block->first_ns, block->offset, block->outline, block->span,
                                 .total = SIZE_MAX, .held = batch_make()});
    }
    give_ties(self);
    waiting->size = (count - next) * sizeof *blocks;
    if (waiting->size)
        memmove(blocks, blocks + next, waiting->size);
}

/* A quiet file has all that its writer had, so nothing need be held back. */
static void merge_all(merger *self, tl_survey *survey) {
    tl_replay *replay = self->replay;
    for (tl_replay_news news = replay->wait ? TL_REPLAY_GREW : TL_REPLAY_ENDED;;
         news = replay->wait(self->context)) {
        self->reader.span = NULL; /* it may have moved, or gained names */
        self->thread = TL_NO_THREAD;
        self->process = tl_process_of_no_thread(TL_NO_THREAD);
        replay->following = news != TL_REPLAY_ENDED;
        if (!replay->failed && !tl_replay_survey(replay, survey))
            replay->failed = true;
        merge(self, &survey->blocks, news == TL_REPLAY_GREW ? survey->settled_ns : UINT64_MAX);
        if (news == TL_REPLAY_ENDED || replay->stopped || replay->failed)
            return;
    }
}

void tl_replay_start(tl_replay *replay, tl_trace *trace, uint64_t kinds) {
    *replay = (tl_replay){.kinds = kinds,
                          .until_ns = UINT64_MAX,
                          .budget = 96 << 20,
                          .window_last_ns = UINT64_MAX,
                          .trace = trace,
                          .sites = tl_intern_make(&tl_heap),
                          .names = tl_intern_make(&tl_heap),
                          .places = tl_buffer_make(&tl_heap)};
    tl_replay_start_gaps(replay);
    static const char empty_site[5] = {0};
    (void)add_site(replay, (tl_text){empty_site, sizeof empty_site});
}

bool tl_replay_run(tl_replay *replay, tl_replay_function *take, void *context) {
    merger self = {replay, take, context, .reader = tl_reader_make(replay->trace)};
    tl_survey survey = {0};
    survey.blocks = self.site_ids = self.sources = self.spare = tl_buffer_make(&tl_heap);
    self.decoded = self.ties = batch_make();
    self.stored = tl_map_make(&tl_heap);
    merge_all(&self, &survey);

    for (size_t i = 0; i < TL_LENGTH(source, &self.sources); i++)
        batch_free(&TL_ITEMS(source, &self.sources)[i].held);
    batch_free(&self.decoded);
    batch_free(&self.ties);
    tl_buffer_free(&self.sources);
    tl_buffer_free(&self.site_ids);
    tl_map_free(&self.stored);
    tl_buffer_free(&self.spare);
    tl_buffer_free(&survey.blocks);
    replay->failed |= !tl_reader_free(&self.reader);
    return !replay->failed;
}

void tl_replay_free(tl_replay *replay) {
    tl_intern_free(&replay->sites);
    tl_intern_free(&replay->names);
    tl_buffer_free(&replay->places);
    tl_replay_free_gaps(replay);
}
