/* Flows and async events, one id's at a time and in order of time.
 *
 * In the JSON, an id means something only with its category, scope and name, and several may be
 * open under one. A trace pairs by the id alone, so they are paired here. A pair keeps the file's
 * id where that is safe, and otherwise gets one of its own. */
#include "convert/import_internal.h"

enum { MOST_OPEN = 4096 }; /* under one id */

typedef struct {
    uint64_t scope, name, process; /* hashes */
    uint64_t id, order;
    int64_t time_ns;
    uint32_t row;
    tl_buffer spelled; /* the pid and the tid, if the row has no number */
} open_pair;

typedef struct {
    tl_importer *importer;
    tl_buffer open; /* open_pair, oldest first */
    bool is_used;   /* the id has been given out */
    int64_t last_ns;
    /* The last zone that a bound flow left. */
    tl_buffer source;
    tl_sort_key source_key;
    uint64_t bound_id;
    bool is_under_way;
} pairing;

static open_pair *pair_at(const pairing *self, size_t place) {
    return &TL_ITEMS(open_pair, &self->open)[place];
}

static void forget(pairing *self, size_t place, size_t count) {
    if (!count)
        return;
    for (size_t i = 0; i < count; i++)
        tl_buffer_free(&pair_at(self, place + i)->spelled);
    self->open.size -= count * sizeof(open_pair);
    memmove(pair_at(self, place), pair_at(self, place + count),
            self->open.size - place * sizeof(open_pair));
}

/* Reports take a flow's id that comes again in another process for a sibling's, so only an async
 * zone's is given out twice. A "bind_id" may be some other flow's "id" too. */
static uint64_t choose_id(pairing *self, const tl_import_item *item) {
    bool is_free = !self->is_used || (item->code == TL_RECORD_ASYNC_BEGIN && !self->open.size &&
                                      item->key.time_ns > self->last_ns);
    self->is_used = true;
    return is_free && item->kind != TL_IMPORT_BOUND
               ? item->value
               : tl_hash(&item->key.order, sizeof item->key.order);
}

static void submit(pairing *self, tl_import_item *item, uint64_t id) {
    item->kind = TL_IMPORT_RECORD;
    item->value = id;
    item->extra = 0;
    tl_import_submit(self->importer, item);
}

static open_pair describe(const pairing *self, const tl_import_item *item) {
    tl_text name = tl_import_spell(&self->importer->sites, &item->site).first,
            pid = tl_import_spell(&self->importer->rows, &item->row).first;
    return (open_pair){item->extra,
                       name.size ? tl_hash(name.data, name.size) : 0,
                       tl_hash(pid.data, pid.size),
                       .order = item->key.order,
                       .time_ns = item->key.time_ns,
                       .row = item->row.number,
                       .spelled = tl_buffer_make(&tl_heap)};
}

static void take_begin(pairing *self, tl_import_item *item) {
    if (TL_LENGTH(open_pair, &self->open) == MOST_OPEN) {
        forget(self, 0, MOST_OPEN / 2);
        tl_import_skip_events(self->importer, "ends, if any, of too many begins with one id",
                              TL_NAMELESS, MOST_OPEN / 2);
    }
    if (!tl_buffer_reserve(&self->open, sizeof(open_pair))) {
        self->importer->failed = true;
        return;
    }
    open_pair added = describe(self, item);
    added.id = choose_id(self, item);
    if (!added.row) {
        tl_buffer_add_text(&added.spelled, item->row.pair.first);
        tl_buffer_add_text(&added.spelled, item->row.pair.second);
    }
    self->importer->failed |= added.spelled.failed;
    tl_buffer_add(&self->open, &added, sizeof added);
    submit(self, item, added.id);
}

/* The newest that fits best. One that the file begins only after this, though at the same time, is
 * rather the id's next use. A flow's steps need not have its name. */
static open_pair *find_begin(const pairing *self, const open_pair *end, bool is_flow) {
    enum { NAME = 4, PROCESS = 2, IN_ORDER = 1, ANY = 8 };
    open_pair *best = NULL;
    unsigned best_fit = 0;
    for (size_t place = TL_LENGTH(open_pair, &self->open);
         place-- && best_fit != ANY + NAME + PROCESS + IN_ORDER;) {
        open_pair *at = pair_at(self, place);
        bool has_name = !end->name || at->name == end->name;
        if (at->scope != end->scope || (!has_name && !is_flow))
            continue;
        unsigned fit = ANY + (has_name ? NAME : 0U) + (at->process == end->process ? PROCESS : 0U) +
                       (at->time_ns < end->time_ns || at->order < end->order ? IN_ORDER : 0U);
        if (fit > best_fit) {
            best = at;
            best_fit = fit;
        }
    }
    return best;
}

static void take_step_or_end(pairing *self, tl_import_item *item) {
    bool is_flow = item->code != TL_RECORD_ASYNC_END;
    open_pair end = describe(self, item), *begin = find_begin(self, &end, is_flow);
    if (!begin && item->code == TL_RECORD_FLOW_STEP) { /* the flow began before the trace */
        item->code = TL_RECORD_FLOW_BEGIN;
        item->key.rank = TL_RANK_RECORD;
        take_begin(self, item);
        return;
    }
    if (!begin) {
        tl_import_skip_events(self->importer,
                              is_flow ? "flow ends with no begin" : "async ends with no begin",
                              TL_NAMELESS, 1);
        return;
    }
    if (!is_flow && begin->process != end.process) { /* an async zone stays in its process */
        tl_input spelled = tl_input_of(tl_buffer_text(&begin->spelled));
        item->row.number = begin->row;
        item->row.pair.first = tl_input_text(&spelled);
        item->row.pair.second = tl_input_text(&spelled);
    }
    submit(self, item, begin->id);
    self->last_ns = item->key.time_ns;
    if (item->code != TL_RECORD_FLOW_STEP)
        forget(self, (size_t)(begin - pair_at(self, 0)), 1);
}

/* Any number of zones may take a flow in from the last that gave it out. A trace's flows do not
 * fork, so each after the first is a flow of its own from that zone. */
static void take_bound(pairing *self, tl_import_item *item, tl_text bytes) {
    bool comes_in = item->code & TL_FLOW_IN, goes_out = item->code & TL_FLOW_OUT;
    if (!self->source.size && !goes_out) {
        tl_import_skip_events(self->importer, "flow ends with no begin", TL_NAMELESS, 1);
        return;
    }
    item->code = !comes_in || !self->source.size ? TL_RECORD_FLOW_BEGIN
                 : goes_out                      ? TL_RECORD_FLOW_STEP
                                                 : TL_RECORD_FLOW_END;
    if (item->code == TL_RECORD_FLOW_BEGIN || !self->is_under_way)
        self->bound_id = choose_id(self, item);
    if (item->code != TL_RECORD_FLOW_BEGIN && !self->is_under_way) {
        tl_import_item again;
        tl_import_item_read(&again, tl_buffer_text(&self->source));
        again.key = self->source_key;
        again.key.rank = TL_RANK_RECORD;
        again.code = TL_RECORD_FLOW_BEGIN;
        submit(self, &again, self->bound_id);
    }
    self->is_under_way = goes_out;
    if (goes_out) {
        self->source.size = 0;
        tl_buffer_add(&self->source, bytes.data, bytes.size);
        self->source_key = item->key;
        self->importer->failed |= self->source.failed;
    }
    submit(self, item, self->bound_id);
}

static void end_id(pairing *self) {
    forget(self, 0, TL_LENGTH(open_pair, &self->open));
    self->source.size = 0;
    self->is_used = self->is_under_way = false;
}

void tl_import_pair_ids(tl_importer *importer) {
    pairing self = {importer, tl_buffer_make(&tl_heap), .source = tl_buffer_make(&tl_heap)};
    tl_import_item item;
    tl_text bytes;
    for (uint64_t group = 0;
         !tl_import_has_failed(importer) && tl_sorter_next(&importer->by_id, &item.key, &bytes);) {
        if (item.key.group != group)
            end_id(&self);
        group = item.key.group;
        tl_import_item_read(&item, bytes);
        if (item.kind == TL_IMPORT_BOUND)
            take_bound(&self, &item, bytes);
        else if (item.code == TL_RECORD_FLOW_BEGIN || item.code == TL_RECORD_ASYNC_BEGIN)
            take_begin(&self, &item);
        else
            take_step_or_end(&self, &item);
    }
    end_id(&self);
    tl_buffer_free(&self.open);
    tl_buffer_free(&self.source);
}
