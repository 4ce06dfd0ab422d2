/* Clock offsets as facts: reading them, fitting a map to them, and writing them after a move. */
#include "base/text.h"
#include "convert/merge_clocks.h"

#include <inttypes.h>
#include <stdlib.h>

/* Takes the last word off the text, as a number. */
static bool take_number(tl_text *text, int64_t *number) {
    size_t start = text->size;
    while (start && text->data[start - 1] != ' ')
        start--;
    char word[24] = {0};
    if (!start || text->size - start >= sizeof word)
        return false;
    memcpy(word, text->data + start, text->size - start);
    text->size = start - 1;
    uint64_t size;
    if (!tl_text_parse_number(word + (*word == '-' || *word == '+'), TL_TIME_LIMIT, &size))
        return false;
    *number = *word == '-' ? -(int64_t)size : (int64_t)size;
    return true;
}

bool tl_clock_offset_parse(tl_text text, tl_clock_offset *offset) {
    bool ok = take_number(&text, &offset->uncertainty_ns) &&
              take_number(&text, &offset->knot.offset_ns) &&
              take_number(&text, &offset->knot.time_ns);
    offset->clock = text;
    return ok && text.size && offset->uncertainty_ns >= 0;
}

/* ---- Fitting ---- */

static int compare_times(const void *left, const void *right) {
    const tl_clock_offset *a = left, *b = right;
    return (a->knot.time_ns > b->knot.time_ns) - (a->knot.time_ns < b->knot.time_ns);
}

static int compare_uncertainties(const void *left, const void *right) {
    const tl_clock_offset *a = left, *b = right;
    return (a->uncertainty_ns > b->uncertainty_ns) - (a->uncertainty_ns < b->uncertainty_ns);
}

/* A measurement that was held up on its way says little that the others do not, and those of an
 * earlier merge are exact. Leaves the rest in order of time. */
static size_t keep_the_good(tl_clock_offset *offsets, size_t count) {
    qsort(offsets, count, sizeof *offsets, compare_uncertainties);
    int64_t usual_ns = offsets->uncertainty_ns ? offsets[(count - 1) / 2].uncertainty_ns : 0;
    while (offsets[count - 1].uncertainty_ns > tl_time_add(usual_ns, usual_ns))
        count--;
    qsort(offsets, count, sizeof *offsets, compare_times);
    return count;
}

static int64_t distance(int64_t a, int64_t b) {
    return llabs(tl_time_add(a, -b));
}

/* Adds the knots after `first`, up to `last`. It bends only for a measurement that the line misses
 * by more than their errors explain, or each one's jitter would stretch the zones near it. */
static void add_bends(tl_time_map *map, const tl_clock_offset *first, const tl_clock_offset *last,
                      int levels_left) {
    const tl_clock_offset *worst = NULL;
    int64_t worst_ns =
        (int64_t)tl_max((uint64_t)first->uncertainty_ns, (uint64_t)last->uncertainty_ns);
    for (const tl_clock_offset *at = first + 1; at < last && levels_left; at++) {
        int64_t line_ns = tl_time_offset_between(first->knot, last->knot, at->knot.time_ns);
        int64_t miss_ns = distance(line_ns, at->knot.offset_ns) - at->uncertainty_ns;
        if (miss_ns > worst_ns) {
            worst_ns = miss_ns;
            worst = at;
        }
    }
    if (worst) {
        add_bends(map, first, worst, levels_left - 1);
        add_bends(map, worst, last, levels_left - 1);
    } else {
        tl_time_map_add(map, last->knot);
    }
}

int64_t tl_clock_offsets_fit(tl_clock_offset *offsets, size_t count, tl_time_map *map) {
    count = keep_the_good(offsets, count);
    int64_t low_ns = -TL_TIME_LIMIT, high_ns = TL_TIME_LIMIT, uncertainty_ns = 0;
    for (const tl_clock_offset *at = offsets; at < offsets + count; at++) {
        int64_t least_ns = tl_time_add(at->knot.offset_ns, -at->uncertainty_ns);
        int64_t most_ns = tl_time_add(at->knot.offset_ns, at->uncertainty_ns);
        low_ns = least_ns > low_ns ? least_ns : low_ns;
        high_ns = most_ns < high_ns ? most_ns : high_ns;
    }
    /* One offset that suits them all leaves every duration as it was. */
    *map = tl_time_map_make();
    if (low_ns <= high_ns) {
        tl_time_map_shift(map, low_ns + (high_ns - low_ns) / 2);
    } else {
        tl_time_map_add(map, offsets->knot);
        add_bends(map, offsets, &offsets[count - 1], 64);
    }
    for (const tl_clock_offset *at = offsets; at < offsets + count; at++) {
        int64_t miss_ns = distance(tl_time_map_at(map, at->knot.time_ns),
                                   tl_time_add(at->knot.time_ns, at->knot.offset_ns));
        miss_ns = tl_time_add(miss_ns, at->uncertainty_ns);
        uncertainty_ns = miss_ns > uncertainty_ns ? miss_ns : uncertainty_ns;
    }
    return uncertainty_ns;
}

/* ---- Writing ---- */

typedef struct {
    tl_writer *writer;
    uint32_t process;
    tl_buffer text;
} scribe;

static void write_text(scribe *self, tl_fact_kind kind) {
    tl_writer_add_fact(self->writer, self->process, kind, tl_buffer_text(&self->text));
    self->text.size = 0;
}

static void write_offset(scribe *self, tl_clock_offset offset) {
    tl_buffer_add(&self->text, offset.clock.data, offset.clock.size);
    tl_text_format(&self->text, " %" PRId64 " %" PRId64 " %" PRId64, offset.knot.time_ns,
                   offset.knot.offset_ns, offset.uncertainty_ns);
    write_text(self, TL_FACT_CLOCK_OFFSET);
}

/* `earlier` leads from the input's times to the clock, as earlier merges left it. */
static bool write_own_tie(scribe *self, const tl_merge_input *input, tl_text clock,
                          const tl_time_map *earlier) {
    tl_time_map back = tl_time_map_inverse(&input->map), tie = tl_time_map_then(&back, earlier);
    for (size_t i = 0; i < tl_time_map_count(&tie); i++) {
        tl_time_knot knot = TL_ITEMS(tl_time_knot, &tie.knots)[i];
        if (tl_time_map_count(&tie) == 1)
            knot.time_ns = tl_time_map_at(&input->map, tl_time_of(input->trace.header.origin_ns));
        write_offset(self, (tl_clock_offset){clock, knot, 0});
    }
    bool ok = !tie.knots.failed;
    tl_time_map_free(&back);
    tl_time_map_free(&tie);
    return ok;
}

bool tl_merge_write_facts(tl_writer *writer, uint32_t copied, const tl_merge_input *input,
                          const tl_fact *facts, size_t count) {
    const tl_intern *names = &input->trace.names;
    scribe self = {writer, copied, tl_buffer_make(&tl_heap)};
    bool moves = tl_time_map_moves(&input->map);
    tl_text clock = tl_text_of("");
    for (const tl_fact *fact = facts; fact < facts + count; fact++)
        clock = fact->kind == TL_FACT_CLOCK ? tl_intern_get(names, fact->text) : clock;
    tl_time_map earlier = tl_time_map_make();
    for (const tl_fact *fact = facts; fact < facts + count; fact++) {
        tl_text text = tl_intern_get(names, fact->text);
        tl_clock_offset offset;
        if (!moves || fact->kind != TL_FACT_CLOCK_OFFSET || !tl_clock_offset_parse(text, &offset)) {
            tl_writer_add_fact(writer, copied, (tl_fact_kind)fact->kind, text);
        } else if (!offset.uncertainty_ns && tl_text_equal(offset.clock, clock)) {
            tl_time_map_add(&earlier, offset.knot);
        } else {
            int64_t reading_ns = tl_time_add(offset.knot.time_ns, offset.knot.offset_ns);
            int64_t time_ns = tl_time_map_at(&input->map, offset.knot.time_ns);
            offset.knot = (tl_time_knot){time_ns, tl_time_add(reading_ns, -time_ns)};
            write_offset(&self, offset);
        }
    }
    bool ok = !moves || !clock.size || write_own_tie(&self, input, clock, &earlier);
    ok = ok && !self.text.failed;
    tl_time_map_free(&earlier);
    tl_buffer_free(&self.text);
    return ok;
}
