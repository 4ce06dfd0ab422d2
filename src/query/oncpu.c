#include "query/oncpu.h"

#include "format/outline_read.h"
#include "os/os.h"
#include "query/spans.h"

enum { BRANCH_NODES = 16, LEAF_BYTES = 2 * TL_LEAF_SPELLS * TL_NUMBER_MAX_SIZE };

typedef struct {
    uint64_t start_ns, end_ns;
    tl_cpu_time time;
    uint64_t offset; /* of what is below, in the spill */
    uint32_t size, level;
} node;

/* It covers all time: the nodes from 0 on, then the leaf, then the spell under way. */
typedef struct {
    tl_key key;
    tl_buffer nodes; /* in order of time, and so of falling level */
    tl_buffer leaf;  /* a duration and a tl_switch_extra for each spell */
    size_t spells;
    uint64_t leaf_ns, end_ns;     /* the leaf's */
    uint64_t open_ns, open_extra; /* unknown if none is under way */
} history;

void tl_cpu_time_merge(tl_cpu_time *into, const tl_cpu_time *more) {
    for (size_t state = 0; state < TL_STATES; state++)
        into->ns[state] += more->ns[state];
    for (size_t word = 0; word < TL_COUNT(into->cpus); word++)
        into->cpus[word] |= more->cpus[word];
}

bool tl_cpu_time_is_known(const tl_cpu_time *time) {
    for (size_t state = TL_STATE_RUNNING; state < TL_STATES; state++)
        if (time->ns[state])
            return true;
    return false;
}

static void count_spell(tl_cpu_time *sum, uint64_t extra, uint64_t duration_ns) {
    uint32_t state = TL_SWITCH_STATE(extra), cpu = TL_SWITCH_CPU(extra);
    sum->ns[state < TL_STATES ? state : TL_STATE_UNKNOWN] += duration_ns;
    if (state == TL_STATE_RUNNING && duration_ns && cpu < TL_LISTED_CPUS)
        sum->cpus[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

tl_schedule tl_schedule_make(void) {
    return (tl_schedule){TL_KEYED(history), tl_spill_make(), 0};
}

void tl_schedule_free(tl_schedule *schedule) {
    for (history *past = NULL; (past = tl_keyed_next(&schedule->histories, past));) {
        tl_buffer_free(&past->nodes);
        tl_buffer_free(&past->leaf);
    }
    tl_keyed_free(&schedule->histories);
    tl_spill_free(&schedule->spill);
}

/* ---- Adding. A failure leaves the tree as it was. ---- */

static bool join_nodes(history *past, tl_spill *spill) {
    for (size_t count; (count = TL_LENGTH(node, &past->nodes)) >= BRANCH_NODES;) {
        node *first = &TL_ITEMS(node, &past->nodes)[count - BRANCH_NODES];
        const node *last = &first[BRANCH_NODES - 1];
        if (first->level != last->level)
            break;
        node parent = {first->start_ns, last->end_ns, .level = first->level + 1};
        for (const node *child = first; child <= last; child++)
            tl_cpu_time_merge(&parent.time, &child->time);
        if (!tl_spill_add(spill, first, BRANCH_NODES * sizeof *first, &parent.offset))
            return false;
        *first = parent;
        past->nodes.size -= (BRANCH_NODES - 1) * sizeof *first;
    }
    return true;
}

static bool finish_leaf(history *past, tl_spill *spill) {
    node leaf = {past->leaf_ns, past->end_ns, .size = (uint32_t)past->leaf.size};
    for (tl_input input = tl_input_of(tl_buffer_text(&past->leaf)); tl_input_more(&input);) {
        uint64_t duration_ns = tl_input_number(&input);
        count_spell(&leaf.time, tl_input_number(&input), duration_ns);
    }
    if (!tl_buffer_reserve(&past->nodes, sizeof leaf) ||
        !tl_spill_add(spill, past->leaf.data, leaf.size, &leaf.offset))
        return false;
    tl_buffer_add(&past->nodes, &leaf, sizeof leaf);
    past->leaf.size = past->spells = 0;
    past->leaf_ns = past->end_ns;
    return join_nodes(past, spill);
}

static bool extend(history *past, tl_spill *spill, uint64_t until_ns, uint64_t extra) {
    if (until_ns <= past->end_ns)
        return true;
    if ((past->spells == TL_LEAF_SPELLS && !finish_leaf(past, spill)) ||
        !tl_buffer_reserve(&past->leaf, 2 * (size_t)TL_NUMBER_MAX_SIZE))
        return false;
    tl_buffer_add_number(&past->leaf, until_ns - past->end_ns);
    tl_buffer_add_number(&past->leaf, extra);
    past->spells++;
    past->end_ns = until_ns;
    return true;
}

static history *history_of(tl_schedule *self, uint32_t thread) {
    history *past = tl_keyed_put(&self->histories, 0, thread);
    if (past)
        past->nodes.allocator = past->leaf.allocator = &tl_heap;
    return past;
}

bool tl_schedule_begin(tl_schedule *schedule, const tl_spell *spell) {
    history *past = history_of(schedule, spell->thread);
    if (past) {
        past->open_ns = spell->start_ns;
        past->open_extra = tl_switch_extra((tl_thread_state)spell->state, spell->cpu);
    }
    return past != NULL;
}

bool tl_schedule_end(tl_schedule *schedule, const tl_spell *spell) {
    history *past = history_of(schedule, spell->thread);
    if (!past)
        return false;
    past->open_extra = TL_STATE_UNKNOWN;
    return extend(past, &schedule->spill, spell->start_ns, TL_STATE_UNKNOWN) &&
           extend(past, &schedule->spill, spell->end_ns,
                  tl_switch_extra((tl_thread_state)spell->state, spell->cpu));
}

/* ---- Loading ---- */

static void note_switches(void *context, tl_tally tally) {
    *(bool *)context |= tally.kind == TL_RECORD_SWITCH;
}

static bool look_for_switches(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    (void)lock;
    _Atomic bool *found = context;
    bool any = *found;
    if (!any &&
        !tl_reader_visit_summary(reader, &(tl_visitor){.tally = note_switches, .context = &any})) {
        tl_outline_head head;
        for (tl_events_block block = {0}; !any && tl_reader_next_events(reader, 0, &block);)
            any = !tl_reader_load_outline(reader, block.outline, TL_OUTLINE_HEAD, &head) ||
                  (head.kinds & TL_KIND(SWITCH));
    }
    if (any)
        *found = true;
    return true;
}

typedef struct {
    tl_schedule *schedule;
    tl_replay replay;
    tl_switches switches;
} loader;

static void keep_spell(void *context, const tl_spell *spell) {
    loader *self = context;
    self->replay.failed |= !tl_schedule_end(self->schedule, spell);
}

static void take_event(void *context, const tl_event *event) {
    tl_switches_take(&((loader *)context)->switches, event);
}

/* A replay would also read every change of fiber, to no purpose if there are no switches. */
bool tl_schedule_load(tl_schedule *schedule, tl_trace *trace, uint64_t until_ns, tl_error *error) {
    _Atomic bool has_switches = false;
    bool ok = tl_spans_run(
        &(tl_span_job){trace, 0, UINT64_MAX, look_for_switches, (void *)&has_switches});
    if (ok && has_switches) {
        loader self = {.schedule = schedule};
        tl_replay_start(&self.replay, trace, TL_SWITCH_KINDS);
        self.replay.until_ns = until_ns;
        self.switches = tl_switches_make(&self.replay, (tl_spell_visitor){NULL, keep_spell, &self});
        (void)tl_replay_run(&self.replay, take_event, &self);
        tl_switches_finish(&self.switches);
        ok = !self.replay.failed;
        tl_replay_free(&self.replay);
    }
    if (schedule->spill.error)
        return tl_error_set(error, "cannot write a scratch file in TMPDIR or /var/tmp: %s",
                            tl_os_error_text(schedule->spill.error));
    return ok || tl_error_set(error, "out of memory");
}

/* ---- Measuring ---- */

static void hold_spell(tl_schedule_cursor *self, uint64_t until_ns, uint64_t extra) {
    self->extras[self->count] = extra;
    self->edges_ns[self->count + 1] = tl_max(until_ns, self->edges_ns[self->count]);
    self->count++;
}

static void hold_leaf(tl_schedule_cursor *self, uint64_t start_ns, tl_text bytes) {
    self->count = self->at = 0;
    self->edges_ns[0] = start_ns;
    for (tl_input input = tl_input_of(bytes);
         tl_input_more(&input) && self->count < TL_LEAF_SPELLS;) {
        uint64_t until_ns = self->edges_ns[self->count] + tl_input_number(&input);
        hold_spell(self, until_ns, tl_input_number(&input));
    }
}

/* The part of a stretch that the cursor holds, which must be some. */
static void count_held(tl_schedule_cursor *self, uint64_t from_ns, uint64_t to_ns,
                       tl_cpu_time *sum) {
    const uint64_t *edges_ns = self->edges_ns;
    size_t at = self->at;
    from_ns = tl_max(from_ns, edges_ns[0]);
    to_ns = tl_min(to_ns, edges_ns[self->count]);
    while (edges_ns[at] > from_ns)
        at--;
    for (; edges_ns[at + 1] < to_ns; at++)
        if (edges_ns[at + 1] > from_ns)
            count_spell(sum, self->extras[at], edges_ns[at + 1] - tl_max(from_ns, edges_ns[at]));
    count_spell(sum, self->extras[at], to_ns - tl_max(from_ns, edges_ns[at]));
    self->at = at;
}

static void count_leaf(tl_schedule_cursor *self, const node *leaf, uint64_t from_ns, uint64_t to_ns,
                       tl_cpu_time *sum) {
    char bytes[LEAF_BYTES];
    bool is_read = leaf->size <= sizeof bytes &&
                   tl_spill_read(&self->schedule->spill, leaf->offset, bytes, leaf->size);
    hold_leaf(self, leaf->start_ns, (tl_text){bytes, is_read ? leaf->size : 0});
    hold_spell(self, leaf->end_ns, TL_STATE_UNKNOWN);
    count_held(self, from_ns, to_ns, sum);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree, which is at most 15 */
static void count_nodes(tl_schedule_cursor *self, const node *nodes, size_t count, uint64_t from_ns,
                        uint64_t to_ns, tl_cpu_time *sum) {
    for (size_t i = 0; i < count && nodes[i].start_ns < to_ns; i++) {
        const node *met = &nodes[i];
        node below[BRANCH_NODES];
        if (met->end_ns <= from_ns)
            continue;
        if (met->start_ns >= from_ns && met->end_ns <= to_ns)
            tl_cpu_time_merge(sum, &met->time);
        else if (!met->level)
            count_leaf(self, met, from_ns, to_ns, sum);
        else if (tl_spill_read(&self->schedule->spill, met->offset, below, sizeof below))
            count_nodes(self, below, BRANCH_NODES, from_ns, to_ns, sum);
        else
            sum->ns[TL_STATE_UNKNOWN] +=
                tl_min(met->end_ns, to_ns) - tl_max(met->start_ns, from_ns);
    }
}

void tl_schedule_measure(tl_schedule_cursor *cursor, uint32_t thread, uint64_t start_ns,
                         uint64_t duration_ns, tl_cpu_time *sum) {
    uint64_t end_ns = start_ns + tl_min(duration_ns, UINT64_MAX - start_ns);
    if (end_ns == start_ns)
        return;
    if (cursor->thread == thread && start_ns >= cursor->edges_ns[0] &&
        end_ns <= cursor->edges_ns[cursor->count]) {
        count_held(cursor, start_ns, end_ns, sum);
        return;
    }
    static const history none;
    const history *past = tl_keyed_find(&cursor->schedule->histories, 0, thread);
    past = past ? past : &none;
    cursor->thread = thread;
    cursor->count = 0;
    count_nodes(cursor, TL_ITEMS(node, &past->nodes), TL_LENGTH(node, &past->nodes), start_ns,
                end_ns, sum);
    if (end_ns <= past->leaf_ns)
        return;
    hold_leaf(cursor, past->leaf_ns, tl_buffer_text(&past->leaf));
    hold_spell(cursor, past->open_ns, TL_STATE_UNKNOWN);
    hold_spell(cursor, cursor->schedule->until_ns, past->open_extra);
    hold_spell(cursor, UINT64_MAX, TL_STATE_UNKNOWN);
    count_held(cursor, start_ns, end_ns, sum);
}
