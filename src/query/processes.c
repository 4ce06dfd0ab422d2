#include "query/processes.h"

#include "base/text.h"
#include "query/keyed.h"

#include <stdlib.h>

tl_processes tl_processes_make(const tl_trace *trace) {
    return (tl_processes){trace, tl_buffer_make(&tl_heap), tl_buffer_make(&tl_heap), 0};
}

void tl_processes_free(tl_processes *processes) {
    tl_buffer_free(&processes->facts);
    tl_buffer_free(&processes->kinships);
}

/* ---- Facts ---- */

bool tl_fact_number(tl_text text, uint64_t *number) {
    *number = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
        *number = *number * 10 + (uint64_t)(text.data[i] - '0');
    }
    return text.size && text.size <= 15;
}

/* Of pointers into the trace's facts, so that equals keep their order. */
static int compare_facts(const void *left, const void *right) {
    const tl_fact *a = *(const tl_fact *const *)left, *b = *(const tl_fact *const *)right;
    return a->process != b->process ? (a->process < b->process ? -1 : 1) : (a > b) - (a < b);
}

static bool sort_facts(tl_processes *self) {
    tl_buffer order = tl_buffer_make(&tl_heap);
    for (size_t i = 0; i < TL_LENGTH(tl_fact, &self->trace->facts); i++)
        tl_buffer_add(&order, &(const void *){&TL_ITEMS(tl_fact, &self->trace->facts)[i]},
                      sizeof(void *));
    if (order.size)
        qsort(order.data, TL_LENGTH(void *, &order), sizeof(void *), compare_facts);
    self->facts.size = 0;
    for (size_t i = 0; i < TL_LENGTH(void *, &order); i++)
        tl_buffer_add(&self->facts, TL_ITEMS(void *, &order)[i], sizeof(tl_fact));
    bool ok = !order.failed && !self->facts.failed;
    tl_buffer_free(&order);
    return ok;
}

const tl_fact *tl_processes_next_fact(const tl_processes *processes, uint32_t process,
                                      tl_fact_kind kind, const tl_fact *fact) {
    const tl_fact *facts = TL_ITEMS(tl_fact, &processes->facts);
    size_t count = TL_LENGTH(tl_fact, &processes->facts);
    size_t at = fact ? (size_t)(fact - facts) + 1 : 0;
    for (size_t high = fact ? at : count; at < high;) {
        size_t middle = (at + high) / 2;
        if (facts[middle].process < process)
            at = middle + 1;
        else
            high = middle;
    }
    for (; at < count && facts[at].process == process; at++)
        if (facts[at].kind == kind)
            return &facts[at];
    return NULL;
}

static uint32_t last_fact(const tl_processes *self, uint32_t process, tl_fact_kind kind) {
    uint32_t text = 0;
    for (const tl_fact *at = NULL; (at = tl_processes_next_fact(self, process, kind, at));)
        text = at->text;
    return text;
}

tl_text tl_processes_fact(const tl_processes *processes, uint32_t process, tl_fact_kind kind) {
    return tl_intern_get(&processes->trace->names, last_fact(processes, process, kind));
}

uint64_t tl_processes_measured_uncertainty(const tl_processes *processes, uint32_t process) {
    uint64_t sum_ns = 0, ns;
    for (const tl_fact *at = NULL;
         (at = tl_processes_next_fact(processes, process, TL_FACT_ALIGNMENT_UNCERTAINTY, at));)
        if (tl_fact_number(tl_intern_get(&processes->trace->names, at->text), &ns))
            sum_ns = tl_min(sum_ns + ns, UINT64_C(1) << 53);
    return sum_ns;
}

void tl_processes_add_list(const tl_processes *processes, uint32_t process, tl_fact_kind kind,
                           tl_buffer *out) {
    const char *separator = "";
    tl_buffer_add_byte(out, '[');
    for (const tl_fact *at = NULL; (at = tl_processes_next_fact(processes, process, kind, at));
         separator = ",") {
        tl_buffer_add_string(out, separator);
        tl_text_json(out, tl_intern_get(&processes->trace->names, at->text));
    }
    tl_buffer_add_byte(out, ']');
}

void tl_processes_command(const tl_processes *processes, uint32_t process, size_t most,
                          tl_buffer *out) {
    size_t start = out->size;
    for (const tl_fact *at = NULL;
         out->size - start <= most &&
         (at = tl_processes_next_fact(processes, process, TL_FACT_ARGUMENT, at));) {
        tl_text word = tl_intern_get(&processes->trace->names, at->text);
        tl_buffer_add_string(out, out->size > start ? " " : "");
        tl_buffer_add(out, word.data, word.size);
    }
    if (out->size - start <= most)
        return;
    out->size = start + most;
    while (out->size > start && (out->data[out->size] & 0xc0) == 0x80) /* within a character */
        out->size--;
    tl_buffer_add_string(out, "...");
}

/* ---- Kinship ---- */

typedef struct {
    tl_key key; /* the host and the pid */
    uint32_t process;
} holder;

/* A merge by the wall clock says so, but has no figure. Synchronised hosts are within this. */
#define WALL_CLOCK_UNCERTAINTY_NS (10 * TL_MILLISECOND)

static uint64_t uncertainty_of(const tl_processes *self, uint32_t process) {
    uint64_t sum_ns = tl_processes_measured_uncertainty(self, process);
    for (const tl_fact *at = NULL;
         (at = tl_processes_next_fact(self, process, TL_FACT_ALIGNMENT, at));)
        if (tl_text_contains(tl_intern_get(&self->trace->names, at->text), "wall clock"))
            return sum_ns + WALL_CLOCK_UNCERTAINTY_NS;
    return sum_ns;
}

static void find_parent(const tl_processes *self, const tl_keyed *holders, size_t place) {
    uint32_t id = tl_roster_at(&self->trace->processes, place)->id;
    tl_kinship *own = &TL_ITEMS(tl_kinship, &self->kinships)[place];
    uint64_t pid;
    if (own->parent || !tl_fact_number(tl_processes_fact(self, id, TL_FACT_PARENT), &pid))
        return;
    const holder *parent = tl_keyed_find(holders, own->host, pid);
    if (parent && parent->process != id)
        own->parent = parent->process;
}

/* A pid comes round again, so a parent is the last to have had it before its child appeared. Only a
 * merge, or a parent whose first event was late, puts a child first. */
static bool relate(tl_processes *self) {
    const tl_roster *roster = &self->trace->processes;
    self->kinships.size = 0;
    bool ok = !roster->members.size ||
              tl_buffer_extend(&self->kinships, tl_roster_count(roster) * sizeof(tl_kinship));
    tl_keyed holders = TL_KEYED(holder);
    for (size_t place = 0; ok && place < tl_roster_count(roster); place++) {
        const tl_member *process = tl_roster_at(roster, place);
        tl_kinship *own = &TL_ITEMS(tl_kinship, &self->kinships)[place];
        *own = (tl_kinship){0, last_fact(self, process->id, TL_FACT_HOST),
                            last_fact(self, process->id, TL_FACT_CLOCK),
                            uncertainty_of(self, process->id)};
        self->most_uncertainty_ns = tl_max(self->most_uncertainty_ns, own->uncertainty_ns);
        find_parent(self, &holders, place);
        holder *added = tl_keyed_put(&holders, own->host, process->system_id);
        if ((ok = added))
            added->process = process->id;
    }
    for (size_t place = 0; ok && place < tl_roster_count(roster); place++)
        find_parent(self, &holders, place);
    tl_keyed_free(&holders);
    return ok;
}

bool tl_processes_update(tl_processes *processes) {
    const tl_trace *trace = processes->trace;
    return (processes->facts.size == trace->facts.size &&
            TL_LENGTH(tl_kinship, &processes->kinships) == tl_roster_count(&trace->processes)) ||
           (sort_facts(processes) && relate(processes));
}

const tl_kinship *tl_processes_kinship(const tl_processes *processes, uint32_t process) {
    static const tl_kinship none;
    const tl_map_entry *place = tl_map_find(&processes->trace->processes.places, process);
    return place && place->number <= TL_LENGTH(tl_kinship, &processes->kinships)
               ? &TL_ITEMS(tl_kinship, &processes->kinships)[place->number - 1]
               : &none;
}

uint64_t tl_processes_uncertainty(const tl_processes *processes, uint32_t one, uint32_t other) {
    if (one == other || !processes->most_uncertainty_ns)
        return 0;
    const tl_kinship *a = tl_processes_kinship(processes, one),
                     *b = tl_processes_kinship(processes, other);
    return a->clock && a->clock == b->clock ? 0 : a->uncertainty_ns + b->uncertainty_ns;
}
