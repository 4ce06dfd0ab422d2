#include "query/gpu_follow.h"

enum { BEGIN, END, BOTH_STAMPS = 3 };

/* A zone that lasts twice as long as it can have, and this much more, has garbage for a timestamp.
 * Where it lies is not judged, since a poor calibration spoils no duration. */
#define MOST_EXCESS_NS (60 * TL_SECOND)

/* It lasts as long as any zone that began on it. */
typedef struct tl_gpu_stream {
    tl_key key; /* a thread and 0, or no thread and the program's number */
    uint64_t zones;
    tl_gpu_zone *top, *unsubmitted;
} stream;

typedef struct {
    tl_key key;
    stream *stream;
} stream_entry;

typedef struct {
    tl_key key;
    tl_gpu_zone *zone; /* null for that of an end with no begin */
    uint32_t edge;
} query;

typedef struct {
    tl_key key; /* the site, and the stream's address */
    uint64_t count;
} open_site;

static tl_replay *replay_of(const tl_gpu *self) {
    return self->mistakes->replay;
}

static void *require(const tl_gpu *self, void *memory) {
    replay_of(self)->failed |= !memory;
    return memory;
}

/* Ends and timestamps belong to no channel, so a switch of any might have hidden one, unless the
 * default channel was on throughout. */
static void blame(tl_gpu *self, tl_blame found) {
    const tl_gaps *gaps = tl_replay_gaps(replay_of(self), found.process);
    if (!gaps->switch_ns ||
        (gaps->default_channel_on && !tl_replay_gap_since(replay_of(self), found.process, 0, 0)))
        tl_mistakes_add(self->mistakes, found);
}

/* A call that was given no site is put down to the CPU zone that it was in. */
static void blame_call(tl_gpu *self, const tl_event *event, tl_mistake mistake) {
    tl_blame found = tl_blame_on(event, mistake);
    found.site = found.site ? found.site : event->record.zone_site;
    blame(self, found);
}

/* Whether records about the zone may be missing since `since_ns`. A switch hides them only if it
 * leaves no channel on, so the zone's own and the default one must both have been off. */
static bool is_stale(const tl_gpu *self, const tl_gpu_zone *zone, uint32_t thread,
                     uint64_t since_ns) {
    const tl_replay *replay = replay_of(self);
    uint32_t process = zone->context->process;
    return tl_replay_thread_gap_since(replay, process, thread, zone->site, since_ns) &&
           (!tl_replay_gaps(replay, process)->default_channel_on ||
            tl_replay_thread_gap_since(replay, process, thread, 0, since_ns));
}

static void give_up(tl_gpu_zone *zone, tl_gpu_fate fate) {
    if (zone && zone->fate == TL_GPU_WAITING)
        zone->fate = fate;
}

static void give_up_as_mistake(tl_gpu *self, tl_gpu_zone *zone, tl_mistake mistake) {
    /* One that is cancelled needs its end all the same. */
    if (zone->fate == TL_GPU_WAITING || (zone->fate == TL_GPU_LEFT_OUT && zone->is_counted &&
                                         mistake == TL_MISTAKE_UNFINISHED_GPU_ZONE))
        blame(self, (tl_blame){mistake, zone->context->process, zone->site, zone->thread,
                               .time_ns = zone->issued_ns});
    give_up(zone, TL_GPU_UNTIMED);
}

/* ---- Streams ---- */

static tl_key stream_key(const tl_event *event) {
    return (tl_key){event->record.extra, .scope = event->record.extra ? 0 : event->thread};
}

static stream *find_stream(const tl_gpu_context *context, tl_key key) {
    const stream_entry *entry = tl_keyed_find(&context->streams, key.scope, key.id);
    return entry ? entry->stream : NULL;
}

static stream *put_stream(tl_gpu *self, tl_gpu_context *context, tl_key key) {
    stream_entry *entry = require(self, tl_keyed_put(&context->streams, key.scope, key.id));
    if (!entry || entry->stream)
        return entry ? entry->stream : NULL;
    stream *made = entry->stream = require(self, tl_allocate_zeroed(&tl_heap, sizeof *made));
    if (made)
        made->key = key;
    else
        tl_keyed_remove(&context->streams, entry);
    return made;
}

static void unlist(tl_gpu_zone *zone) {
    if (!zone->is_unsubmitted)
        return;
    zone->is_unsubmitted = false;
    *(zone->previous ? &zone->previous->next : &zone->stream->unsubmitted) = zone->next;
    if (zone->next)
        zone->next->previous = zone->previous;
}

static void submit(tl_gpu_context *context, const tl_event *event) {
    stream *of = find_stream(context, stream_key(event));
    while (of && of->unsubmitted) {
        of->unsubmitted->submitted_ns = tl_gpu_record_time(&event->record);
        unlist(of->unsubmitted);
    }
}

/* ---- Zones ---- */

static void release(tl_gpu *self, tl_gpu_zone *zone) {
    while (zone && !--zone->holders) {
        tl_gpu_zone *parent = zone->parent;
        stream *of = zone->stream;
        give_up(zone, TL_GPU_UNTIMED);
        if (parent && zone->fate != TL_GPU_PLACED)
            parent->child_ns += zone->child_ns;
        zone->child_ns = tl_min(zone->child_ns, zone->duration_ns);
        if (zone->fate != TL_GPU_LEFT_OUT && self->visitor.settled)
            self->visitor.settled(self->visitor.context, zone);
        unlist(zone);
        if (!--of->zones) {
            tl_keyed *streams = &zone->context->streams;
            tl_keyed_remove(streams, tl_keyed_find(streams, of->key.scope, of->key.id));
            tl_release(&tl_heap, of, sizeof *of);
        }
        tl_release(&tl_heap, zone, sizeof *zone);
        self->held--;
        zone = parent;
    }
}

static void place(tl_gpu *self, tl_gpu_zone *zone) {
    tl_gpu_context *context = zone->context;
    uint64_t times_ns[2];
    for (int edge = BEGIN; edge <= END; edge++) {
        /* An end is not before its begin, which tells more of a wrap than when it was issued. */
        uint64_t stamped_ns = zone->edges[edge].stamped_ns;
        uint64_t from_ns = tl_max(zone->edges[edge].issued_ns,
                                  edge == END ? tl_min(times_ns[BEGIN], stamped_ns) : 0);
        times_ns[edge] = tl_gpu_clock_time(&context->clock, zone->edges[edge].ticks,
                                           tl_max(from_ns, zone->submitted_ns), stamped_ns);
    }
    /* The two may have been placed by different calibrations, so the counter has the last word. */
    int64_t duration_ns = times_ns[END] >= times_ns[BEGIN]
                              ? (int64_t)(times_ns[END] - times_ns[BEGIN])
                              : tl_gpu_clock_difference(&context->clock, zone->edges[BEGIN].ticks,
                                                        zone->edges[END].ticks);
    uint64_t possible_ns =
        zone->edges[END].stamped_ns - tl_min(zone->edges[END].stamped_ns, zone->issued_ns);
    if (duration_ns < 0 || (uint64_t)duration_ns / 2 > possible_ns + MOST_EXCESS_NS / 2) {
        give_up_as_mistake(self, zone, TL_MISTAKE_BAD_GPU_TIMES);
        return;
    }
    zone->fate = TL_GPU_PLACED;
    zone->start_ns = times_ns[BEGIN];
    zone->duration_ns = (uint64_t)duration_ns;
    unlist(zone);
    context->has_zones = true;
    if (zone->parent)
        zone->parent->child_ns += zone->duration_ns;
    if (self->visitor.placed)
        self->visitor.placed(self->visitor.context, zone);
}

static void push(tl_gpu *self, stream *onto, tl_gpu_zone *zone) {
    tl_gpu_zone *parent = zone->below = onto->top;
    onto->top = zone;
    while (parent && parent->fate == TL_GPU_LEFT_OUT)
        parent = parent->parent;
    /* One whose end may have been lost would otherwise hold all later zones. */
    if (parent && !is_stale(self, parent, zone->thread, parent->issued_ns)) {
        (zone->parent = parent)->holders++;
        zone->depth = parent->depth + 1;
    }
    if (zone->fate == TL_GPU_LEFT_OUT)
        return;
    open_site *site = require(self, tl_keyed_put(&self->open_sites, zone->site, (uintptr_t)onto));
    zone->is_counted = site;
    zone->is_nested = site && site->count++ && zone->parent;
}

/* The caller takes over the stack's hold. */
static tl_gpu_zone *pop(tl_gpu *self, stream *from) {
    tl_gpu_zone *zone = from->top;
    from->top = zone->below;
    open_site *site =
        zone->is_counted ? tl_keyed_find(&self->open_sites, zone->site, (uintptr_t)from) : NULL;
    if (site && !--site->count)
        tl_keyed_remove(&self->open_sites, site);
    return zone;
}

/* ---- Queries ---- */

static void issue(tl_gpu *self, tl_gpu_context *context, const tl_event *event, tl_gpu_zone *zone,
                  uint32_t edge) {
    size_t before = context->queries.count;
    query *entry =
        require(self, tl_keyed_put(&context->queries, 0, TL_GPU_QUERY(event->record.value)));
    if (!entry)
        return;
    tl_gpu_zone *earlier = entry->zone;
    /* A program may well spare the timestamps of a zone that it knows to be masked off. */
    if (context->queries.count == before && earlier && earlier->is_counted)
        blame_call(self, event, TL_MISTAKE_REUSED_GPU_QUERY);
    self->held += context->queries.count - before;
    entry->zone = zone;
    entry->edge = edge;
    if (zone) {
        zone->holders++;
        zone->edges[edge].issued_ns = event->record.time_ns;
    }
    give_up(earlier, TL_GPU_UNTIMED);
    release(self, earlier);
}

static void begin(tl_gpu *self, tl_gpu_context *context, const tl_event *event) {
    const tl_record *record = &event->record;
    tl_gpu_zone *zone = require(self, tl_allocate_zeroed(&tl_heap, sizeof *zone));
    stream *onto = zone ? put_stream(self, context, stream_key(event)) : NULL;
    if (!onto) {
        tl_release(&tl_heap, zone, sizeof *zone);
        return;
    }
    *zone = (tl_gpu_zone){context,
                          record->kind == TL_RECORD_GPU_SKIP ? TL_GPU_LEFT_OUT : TL_GPU_WAITING,
                          record->site,
                          .thread = event->thread,
                          .zone_site = record->zone_site,
                          .issued_ns = record->time_ns,
                          .submitted_ns = record->time_ns,
                          .is_unsubmitted = true,
                          .holders = 1,
                          .stream = onto,
                          .next = onto->unsubmitted};
    if (zone->next)
        zone->next->previous = zone;
    onto->unsubmitted = zone;
    onto->zones++;
    self->held++;
    push(self, onto, zone);
    issue(self, context, event, zone, BEGIN);
}

static void end(tl_gpu *self, tl_gpu_context *context, const tl_event *event) {
    stream *from = find_stream(context, stream_key(event));
    tl_gpu_zone *zone = from && from->top ? pop(self, from) : NULL;
    if (!zone)
        blame_call(self, event, TL_MISTAKE_UNMATCHED_GPU_END);
    else if (is_stale(self, zone, event->thread, zone->issued_ns))
        give_up(zone, TL_GPU_UNTIMED);
    issue(self, context, event, zone, END);
    release(self, zone);
}

static void stamp(tl_gpu *self, tl_gpu_context *context, const tl_event *event) {
    const tl_record *record = &event->record;
    query *entry = tl_keyed_find(&context->queries, 0, TL_GPU_QUERY(record->value));
    if (!entry) {
        blame_call(self, event, TL_MISTAKE_UNKNOWN_GPU_QUERY);
        return;
    }
    tl_gpu_zone *zone = entry->zone;
    uint32_t edge = entry->edge;
    tl_keyed_remove(&context->queries, entry);
    self->held--;
    if (!zone)
        return;
    uint64_t issued_ns = zone->edges[edge].issued_ns;
    if (record->kind == TL_RECORD_GPU_CANCEL)
        give_up(zone, TL_GPU_LEFT_OUT);
    /* The timestamp may be that of a later use of the query. */
    else if (is_stale(self, zone, zone->thread, issued_ns) ||
             is_stale(self, zone, event->thread, issued_ns))
        give_up(zone, TL_GPU_UNTIMED);
    zone->edges[edge].ticks = record->extra;
    zone->edges[edge].stamped_ns = tl_gpu_record_time(record);
    zone->stamps |= (uint8_t)(1U << edge);
    if (zone->stamps == BOTH_STAMPS && zone->fate == TL_GPU_WAITING)
        place(self, zone);
    release(self, zone);
}

/* ---- Contexts ---- */

/* `is_final`: nothing more could have come, so what is missing is the program's mistake. */
static void close_context(tl_gpu *self, tl_gpu_context *context, bool is_final) {
    /* Letting go of a zone can remove its stream, so each open one goes to a list first. */
    tl_gpu_zone *open = NULL;
    for (stream_entry *entry = NULL; (entry = tl_keyed_next(&context->streams, entry));) {
        while (entry->stream->top) {
            tl_gpu_zone *zone = pop(self, entry->stream);
            zone->below = open;
            open = zone;
        }
    }
    while (open) {
        tl_gpu_zone *zone = open;
        open = zone->below;
        if (is_final && !tl_replay_gap_since(replay_of(self), context->process, 0, zone->issued_ns))
            give_up_as_mistake(self, zone, TL_MISTAKE_UNFINISHED_GPU_ZONE);
        give_up(zone, TL_GPU_UNTIMED);
        release(self, zone);
    }
    for (query *entry = NULL; (entry = tl_keyed_next(&context->queries, entry));) {
        tl_gpu_zone *zone = entry->zone;
        if (zone && is_final &&
            !tl_replay_gap_since(replay_of(self), context->process, 0, zone->issued_ns))
            give_up_as_mistake(self, zone, TL_MISTAKE_MISSING_GPU_TIMESTAMP);
        release(self, zone);
    }
    self->held -= context->queries.count;
    tl_keyed_free(&context->queries);
    tl_keyed_free(&context->streams);
    context->is_destroyed = true;
}

void tl_gpu_start(tl_gpu *gpu, tl_mistakes *mistakes, tl_gpu_visitor visitor) {
    *gpu = (tl_gpu){mistakes, visitor, tl_gpu_contexts_make(), .open_sites = TL_KEYED(open_site)};
    tl_replay *replay = mistakes->replay;
    if (!replay->wait && (replay->kinds & TL_GPU_KINDS))
        replay->failed |= !tl_gpu_contexts_load(&gpu->contexts, replay->trace);
}

void tl_gpu_take(tl_gpu *gpu, const tl_event *event) {
    const tl_record *record = &event->record;
    bool changes = record->kind == TL_RECORD_GPU_CONTEXT;
    if (changes && !gpu->contexts.is_whole)
        replay_of(gpu)->failed |= !tl_gpu_contexts_take(&gpu->contexts, event);
    tl_gpu_context *context =
        tl_gpu_contexts_find(&gpu->contexts, event->process, TL_GPU_CONTEXT(record->value));
    if (context && !context->queries.entry_size) {
        context->queries = TL_KEYED(query);
        context->streams = TL_KEYED(stream_entry);
    }
    if (changes) {
        uint32_t change = TL_GPU_QUERY(record->value);
        gpu->is_revised |=
            context && context->has_zones && change == TL_GPU_CALIBRATED && !gpu->contexts.is_whole;
        if (context && change == TL_GPU_DESTROYED)
            close_context(gpu, context, true);
    } else if (!context || context->is_destroyed || !tl_gpu_clock_is_known(&context->clock)) {
        if (record->kind != TL_RECORD_GPU_SUBMIT)
            blame_call(gpu, event, TL_MISTAKE_UNKNOWN_GPU_CONTEXT);
    } else if (record->kind == TL_RECORD_GPU_BEGIN || record->kind == TL_RECORD_GPU_SKIP) {
        begin(gpu, context, event);
    } else if (record->kind == TL_RECORD_GPU_END) {
        end(gpu, context, event);
    } else if (record->kind == TL_RECORD_GPU_SUBMIT) {
        submit(context, event);
    } else {
        stamp(gpu, context, event);
    }
}

void tl_gpu_finish(tl_gpu *gpu) {
    const tl_replay *replay = replay_of(gpu);
    tl_gpu_context *context;
    for (size_t i = 0; (context = tl_gpu_contexts_at(&gpu->contexts, i)); i++)
        close_context(gpu, context,
                      !replay->stopped && !replay->failed && replay->trace->end_block &&
                          !tl_replay_gaps(replay, context->process)->stopped_ns);
}

void tl_gpu_free(tl_gpu *gpu) {
    tl_gpu_contexts_free(&gpu->contexts);
    tl_keyed_free(&gpu->open_sites);
}
