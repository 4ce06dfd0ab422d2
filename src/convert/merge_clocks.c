#include "convert/merge_clocks.h"

#include <stdlib.h>

typedef struct {
    size_t input;
    uint32_t clock;
    tl_time_map map; /* from the input's times to the clock's */
    int64_t uncertainty_ns;
} tie;

/* A CLOCK or CLOCK_OFFSET fact of the input being read. */
typedef struct {
    uint32_t clock, process;
    bool is_own; /* it is a CLOCK fact */
    tl_clock_offset offset;
} clue;

typedef struct {
    tl_merge_input *inputs;
    size_t count;
    tl_intern clocks;
    tl_buffer ties;
    tl_buffer is_placed; /* bool, by input */
    tl_buffer anchors;   /* by clock: 1 + the place of its surest tie to an input that is placed */
    bool failed;
} aligner;

/* ---- Ties ---- */

static int compare_clues(const void *left, const void *right) {
    const clue *a = left, *b = right;
    if (a->clock != b->clock)
        return a->clock < b->clock ? -1 : 1;
    return (a->process > b->process) - (a->process < b->process);
}

/* The clues are one process's, about one clock. */
static tie make_tie(aligner *self, size_t input, const clue *clues, size_t count) {
    tl_buffer offsets = tl_buffer_make(&tl_heap);
    bool is_own = false, was_moved = false;
    for (const clue *at = clues; at < clues + count; at++) {
        is_own |= at->is_own;
        was_moved |= !at->is_own && !at->offset.uncertainty_ns;
        if (!at->is_own)
            tl_buffer_add(&offsets, &at->offset, sizeof at->offset);
    }
    tie made = {input, clues->clock, .map = tl_time_map_make()};
    if (offsets.size && (!is_own || was_moved))
        made.uncertainty_ns = tl_clock_offsets_fit(TL_ITEMS(tl_clock_offset, &offsets),
                                                   TL_LENGTH(tl_clock_offset, &offsets), &made.map);
    self->failed |= offsets.failed || made.map.knots.failed;
    tl_buffer_free(&offsets);
    return made;
}

/* An input keeps one tie to each clock: the surest, and among equals its first process's. */
static void add_tie(aligner *self, tie made) {
    size_t count = TL_LENGTH(tie, &self->ties);
    tie *last = count ? &TL_ITEMS(tie, &self->ties)[count - 1] : NULL;
    if (!last || last->input != made.input || last->clock != made.clock) {
        tl_buffer_add(&self->ties, &made, sizeof made);
        if (!(self->failed |= self->ties.failed) || TL_LENGTH(tie, &self->ties) > count)
            return;
    } else if (made.uncertainty_ns < last->uncertainty_ns) {
        tie worse = *last;
        *last = made;
        made = worse;
    }
    tl_time_map_free(&made.map);
}

static void find_ties(aligner *self, size_t input) {
    const tl_trace *trace = &self->inputs[input].trace;
    tl_buffer found = tl_buffer_make(&tl_heap);
    for (size_t i = 0; i < TL_LENGTH(tl_fact, &trace->facts); i++) {
        const tl_fact *fact = &TL_ITEMS(tl_fact, &trace->facts)[i];
        tl_text text = tl_intern_get(&trace->names, fact->text);
        clue one = {0, fact->process, fact->kind == TL_FACT_CLOCK, {.clock = text}};
        if (one.is_own
                ? !text.size
                : fact->kind != TL_FACT_CLOCK_OFFSET || !tl_clock_offset_parse(text, &one.offset))
            continue;
        self->failed |=
            (one.clock = tl_intern_add(&self->clocks, one.offset.clock)) == TL_INTERN_FAILED;
        tl_buffer_add(&found, &one, sizeof one);
    }
    clue *clues = TL_ITEMS(clue, &found);
    size_t count = TL_LENGTH(clue, &found);
    if (count)
        qsort(clues, count, sizeof *clues, compare_clues);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_clues(&clues[first], &clues[end]) == 0)
            end++;
        add_tie(self, make_tie(self, input, &clues[first], end - first));
    }
    self->failed |= found.failed;
    tl_buffer_free(&found);
}

/* ---- Placing ---- */

static const tie *anchor_of(const aligner *self, uint32_t clock) {
    size_t place = TL_ITEMS(size_t, &self->anchors)[clock];
    return place ? &TL_ITEMS(tie, &self->ties)[place - 1] : NULL;
}

/* Of the tie's clock, against the first input of its chain. */
static int64_t uncertainty_through(const aligner *self, const tie *anchor) {
    return tl_time_add(self->inputs[anchor->input].uncertainty_ns, anchor->uncertainty_ns);
}

static void note_placed(aligner *self, size_t input) {
    TL_ITEMS(bool, &self->is_placed)[input] = true;
    for (size_t i = 0; i < TL_LENGTH(tie, &self->ties); i++) {
        const tie *own = &TL_ITEMS(tie, &self->ties)[i], *anchor = anchor_of(self, own->clock);
        if (own->input == input &&
            (!anchor || uncertainty_through(self, own) < uncertainty_through(self, anchor)))
            TL_ITEMS(size_t, &self->anchors)[own->clock] = i + 1;
    }
}

/* Places the input that ties lead to most surely. False if they lead to none. */
static bool place_by_tie(aligner *self) {
    const tie *best = NULL;
    int64_t best_ns = 0;
    for (size_t i = 0; i < TL_LENGTH(tie, &self->ties); i++) {
        const tie *own = &TL_ITEMS(tie, &self->ties)[i], *anchor = anchor_of(self, own->clock);
        if (!anchor || TL_ITEMS(bool, &self->is_placed)[own->input])
            continue;
        int64_t sum_ns = tl_time_add(uncertainty_through(self, anchor), own->uncertainty_ns);
        if (!best || sum_ns < best_ns) {
            best = own;
            best_ns = sum_ns;
        }
    }
    if (!best)
        return false;
    const tie *anchor = anchor_of(self, best->clock);
    tl_merge_input *input = &self->inputs[best->input];
    input->against = &self->inputs[anchor->input];
    input->alignment = best->uncertainty_ns || anchor->uncertainty_ns ? TL_ALIGNED_MEASURED
                                                                      : TL_ALIGNED_SAME_CLOCK;
    input->has_uncertainty = input->against->has_uncertainty;
    input->uncertainty_ns = best_ns;
    tl_time_map back = tl_time_map_inverse(&anchor->map);
    tl_time_map across = tl_time_map_then(&best->map, &back);
    input->map = tl_time_map_then(&across, &input->against->map);
    tl_time_map_free(&back);
    tl_time_map_free(&across);
    note_placed(self, best->input);
    return true;
}

static int64_t origin_of(const tl_merge_input *input) {
    return tl_time_map_at(&input->map, tl_time_of(input->trace.header.origin_ns));
}

/* The first input that is placed and has a wall clock, or null. */
static const tl_merge_input *timekeeper_of(const aligner *self) {
    for (size_t i = 0; i < self->count; i++)
        if (TL_ITEMS(bool, &self->is_placed)[i] && self->inputs[i].trace.header.wall_ns)
            return &self->inputs[i];
    return NULL;
}

static void place_by_wall_clock(aligner *self, size_t place) {
    tl_merge_input *input = &self->inputs[place];
    const tl_file_header *header = &input->trace.header;
    const tl_merge_input *timekeeper = header->wall_ns ? timekeeper_of(self) : NULL;
    input->alignment = timekeeper ? TL_ALIGNED_WALL_CLOCK : TL_ALIGNED_START;
    input->against = timekeeper ? timekeeper : self->inputs;
    int64_t start_ns = origin_of(input->against);
    if (timekeeper)
        start_ns = tl_time_add(start_ns, tl_time_of(header->wall_ns) -
                                             tl_time_of(timekeeper->trace.header.wall_ns));
    tl_time_map_shift(&input->map, tl_time_add(start_ns, -tl_time_of(header->origin_ns)));
    note_placed(self, place);
}

/* Custom zones may start before the trace does. */
static int64_t earliest_of(const tl_merge_input *input) {
    const tl_trace *trace = &input->trace;
    uint64_t first_ns = trace->header.origin_ns;
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace->spans); i++)
        first_ns = tl_min(first_ns, TL_ITEMS(tl_span, &trace->spans)[i].first_ns);
    return tl_time_map_at(&input->map, tl_time_of(first_ns));
}

/* Another host's trace may be from before the reference's was switched on. */
static void settle(aligner *self, uint64_t *origin_ns, uint64_t *wall_ns) {
    const tl_merge_input *timekeeper = timekeeper_of(self);
    int64_t kept_ns = timekeeper ? origin_of(timekeeper) : 0;
    int64_t lift_ns = 0, first_ns = TL_TIME_LIMIT;
    tl_merge_input *inputs = self->inputs, *end = inputs + self->count;
    for (tl_merge_input *input = inputs; input < end; input++) {
        tl_time_map_shift(&input->map, input->manual_ns);
        lift_ns = -earliest_of(input) > lift_ns ? -earliest_of(input) : lift_ns;
        first_ns = origin_of(input) < first_ns ? origin_of(input) : first_ns;
    }
    for (tl_merge_input *input = inputs; input < end; input++) {
        input->start_ns = (uint64_t)(origin_of(input) - first_ns);
        input->drifts = tl_time_map_count(&input->map) > 1;
        tl_time_map_shift(&input->map, lift_ns);
        self->failed |= input->map.knots.failed;
    }
    *origin_ns = (uint64_t)tl_time_add(first_ns, lift_ns);
    int64_t start_ns = timekeeper ? tl_time_add(tl_time_of(timekeeper->trace.header.wall_ns),
                                                tl_time_add(first_ns, -kept_ns))
                                  : 0;
    *wall_ns = start_ns < 0 ? 0 : (uint64_t)start_ns;
}

bool tl_merge_align(tl_merge_input *inputs, size_t count, uint64_t *origin_ns, uint64_t *wall_ns) {
    aligner self = {inputs, count, .clocks = tl_intern_make(&tl_heap)};
    self.ties = self.is_placed = self.anchors = tl_buffer_make(&tl_heap);
    for (size_t i = 0; i < count; i++) {
        inputs[i].map = tl_time_map_make();
        find_ties(&self, i);
    }
    if (!self.failed && tl_buffer_extend(&self.is_placed, count * sizeof(bool)) &&
        tl_buffer_extend(&self.anchors, (tl_intern_count(&self.clocks) + 1) * sizeof(size_t))) {
        inputs->has_uncertainty = true;
        note_placed(&self, 0);
        for (size_t next = 1; next < count; next++) {
            while (place_by_tie(&self)) {
            }
            if (!TL_ITEMS(bool, &self.is_placed)[next])
                place_by_wall_clock(&self, next);
        }
        settle(&self, origin_ns, wall_ns);
    }
    bool ok = !self.failed && !self.is_placed.failed && !self.anchors.failed;
    for (size_t i = 0; i < TL_LENGTH(tie, &self.ties); i++)
        tl_time_map_free(&TL_ITEMS(tie, &self.ties)[i].map);
    tl_buffer_free(&self.ties);
    tl_buffer_free(&self.is_placed);
    tl_buffer_free(&self.anchors);
    tl_intern_free(&self.clocks);
    return ok;
}
