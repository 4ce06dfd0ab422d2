/* What each phase of event means: a tl_import_event into items. */
#include "convert/import_internal.h"

#include "base/text.h"

#include <math.h>

const tl_import_argument *tl_import_argument_of(const tl_import_event *event, const char *key) {
    tl_text wanted = tl_text_of(key);
    for (size_t i = 0; i < event->argument_count; i++)
        if (tl_text_equal(event->arguments[i].key, wanted))
            return &event->arguments[i];
    return NULL;
}

tl_text tl_import_text_of(const tl_import_event *event, const char *key) {
    const tl_import_argument *found = tl_import_argument_of(event, key);
    return found ? found->text : TL_NAMELESS;
}

static void start_on(tl_importer *self, const tl_import_event *event, tl_text tid,
                     tl_import_item *item) {
    /* Field by field, as in import_read.c. */
    item->key = (tl_sort_key){0, event->time_ns, TL_RANK_RECORD + 1, ++self->order};
    item->kind = TL_IMPORT_RECORD;
    item->code = item->flags = 0;
    item->site = (tl_import_ref){0, {TL_NAMELESS, TL_NAMELESS}};
    item->duration_ns = item->value = item->extra = item->line = 0;
    item->text = item->more = item->file = TL_NAMELESS;
    item->row = tl_import_row(self, event->pid, tid);
}

void tl_import_start_item(tl_importer *self, const tl_import_event *event, tl_import_item *item) {
    start_on(self, event, event->tid, item);
}

static uint64_t hash_of(tl_text text, uint64_t before) {
    uint64_t both[] = {before, tl_hash(text.data, text.size)};
    return tl_hash(both, sizeof both);
}

static void add_text(tl_buffer *out, tl_text text) {
    tl_buffer_add(out, text.data, text.size);
}

/* ---- Ids ---- */

/* Sorts it by its id, as import_ids.c wants it. */
static void submit_with_id(tl_importer *self, const tl_import_event *event, tl_import_item *item,
                           tl_text id, uint64_t family) {
    if (!tl_import_unsigned(id, &item->value))
        item->value = tl_hash(id.data, id.size);
    item->key.group = item->value ^ family << 62;
    uint64_t scope = hash_of(event->scope, tl_hash(event->category.data, event->category.size));
    item->extra = event->is_id_local ? hash_of(event->pid, scope) : scope;
    tl_import_item_sort(item, &self->by_id);
}

static void take_flow(tl_importer *self, const tl_import_event *event, tl_record_kind kind) {
    self->result->counts[TL_IMPORTED_FLOW_EVENTS]++;
    tl_import_skip_parts(self, "arguments of flow events", TL_NAMELESS, event->argument_count);
    tl_import_item item;
    tl_import_start_item(self, event, &item);
    item.code = (uint8_t)kind;
    item.key.rank = TL_RANK_RECORD + (kind - TL_RECORD_FLOW_BEGIN);
    item.site = tl_import_site(self, event->name, event->category);
    if (kind == TL_RECORD_FLOW_END && !event->binds_to_enclosing)
        item.flags = TL_IMPORT_TO_NEXT_ZONE;
    submit_with_id(self, event, &item, event->id, 0);
}

static void bind_flow(tl_importer *self, const tl_import_event *event, const tl_import_item *to) {
    if (!event->bind_id.size) {
        tl_import_skip_parts(self, "flows with no \"bind_id\"", TL_NAMELESS, 1);
        return;
    }
    uint64_t step = event->flow == TL_FLOW_OUT ? 0 : event->flow == TL_FLOW_IN ? 2 : 1;
    tl_import_item item = {{0, event->time_ns, TL_RANK_RECORD + step, ++self->order},
                           TL_IMPORT_BOUND,
                           event->flow,
                           .row = to->row,
                           .site = to->site};
    submit_with_id(self, event, &item, event->bind_id, 1);
}

/* ---- Instants and async events ---- */

/* As a JSON object. */
static void describe_arguments(tl_buffer *out, const tl_import_event *event) {
    for (size_t i = 0; i < event->argument_count; i++) {
        const tl_import_argument *argument = &event->arguments[i];
        double real;
        memcpy(&real, &argument->bits, sizeof real);
        tl_buffer_add_byte(out, i ? ',' : '{');
        tl_text_json(out, argument->key);
        tl_buffer_add_byte(out, ':');
        if (argument->type == TL_ARGUMENT_STRING || argument->type == TL_ARGUMENT_LIST ||
            (argument->type == TL_ARGUMENT_REAL && !isfinite(real)))
            tl_text_json(out, argument->text);
        else
            add_text(out, argument->text);
    }
    tl_buffer_add(out, "}", event->argument_count > 0);
}

/* Escapes can make it several times the size of the arguments. */
static tl_text limited_label(tl_importer *self) {
    tl_import_skip_parts(self, "ends of texts that were too long", TL_NAMELESS,
                         self->label.size > TL_IMPORT_ARGUMENTS_LIMIT);
    return (tl_text){tl_buffer_text(&self->label).data,
                     tl_min(self->label.size, TL_IMPORT_ARGUMENTS_LIMIT)};
}

static void take_instant(tl_importer *self, const tl_import_event *event) {
    self->result->counts[TL_IMPORTED_INSTANTS]++;
    tl_import_item item;
    bool has_no_thread = event->is_for_process && TL_IS(event->tid, TL_ID_MISSING);
    start_on(self, event, has_no_thread ? tl_text_of(TL_ID_OF_PROCESS) : event->tid, &item);
    item.code = TL_RECORD_INSTANT;
    item.extra = event->is_for_process;
    item.site = tl_import_site(self, event->name, event->category);
    self->label.size = 0;
    describe_arguments(&self->label, event);
    item.text = limited_label(self);
    tl_import_submit(self, &item);
    if (event->flow)
        bind_flow(self, event, &item);
}

/* An async zone has no place for steps or arguments, so they are a message beside it. `kind` is 0
 * for a step. */
static void take_async(tl_importer *self, const tl_import_event *event, uint8_t kind) {
    self->result->counts[TL_IMPORTED_ASYNC_EVENTS]++;
    tl_import_item item;
    tl_import_start_item(self, event, &item);
    item.site = tl_import_site(self, event->name, event->category);
    if (!kind || event->argument_count) {
        self->label.size = 0;
        add_text(&self->label, event->name);
        tl_buffer_add(&self->label, " ", event->name.size && event->argument_count);
        describe_arguments(&self->label, event);
        tl_import_item message = item;
        message.code = TL_RECORD_MESSAGE;
        message.site = tl_import_site(self, TL_NAMELESS, event->category);
        message.text = limited_label(self);
        tl_import_submit(self, &message);
    }
    if (!kind)
        return;
    item.code = kind;
    item.key.rank = TL_RANK_RECORD + (kind == TL_RECORD_ASYNC_END ? 2 : 0);
    submit_with_id(self, event, &item, event->id, 2);
}

/* ---- Counters ---- */

bool tl_import_plot_value(const tl_import_argument *argument, tl_import_item *item) {
    tl_import_argument read = *argument;
    tl_text text = argument->text;
    tl_decimal number;
    if (read.type == TL_ARGUMENT_STRING || read.type == TL_ARGUMENT_JSON) {
        bool is_number = tl_decimal_of(text, &number);
        if (!is_number && !TL_IS(text, "NaN") && !TL_IS(text, "Infinity") &&
            !TL_IS(text, "-Infinity"))
            return false;
        if (is_number && number.digits > INT64_MAX / 10 && tl_import_unsigned(text, &item->value) &&
            item->value > INT64_MAX) {
            item->code = TL_RECORD_PLOT_UINT;
            return true;
        }
        tl_import_read_number(&read, is_number ? &number : NULL);
        number.is_plain = false;
        if (read.type == TL_ARGUMENT_JSON) /* too large for any integer */
            tl_import_read_number(&read, &number);
    }
    item->code = read.type == TL_ARGUMENT_REAL ? TL_RECORD_PLOT : TL_RECORD_PLOT_INT;
    item->value = read.bits;
    return read.type != TL_ARGUMENT_LIST;
}

/* Each argument is a series, of the process. */
static void take_counter(tl_importer *self, const tl_import_event *event) {
    self->result->counts[TL_IMPORTED_COUNTER_EVENTS]++;
    tl_import_skip_events(self, "counters with no value", TL_NAMELESS, !event->argument_count);
    tl_import_item item;
    start_on(self, event, self->own ? event->tid : tl_text_of(TL_ID_OF_PROCESS), &item);
    for (size_t i = 0; i < event->argument_count; i++) {
        const tl_import_argument *argument = &event->arguments[i];
        if (!tl_import_plot_value(argument, &item)) {
            tl_import_skip_events(self, "counter values that are not numbers", TL_NAMELESS, 1);
            continue;
        }
        tl_buffer *name = &self->label;
        name->size = 0;
        tl_buffer_add(name, event->name.data, tl_min(event->name.size, 4096));
        if (event->id.size)
            tl_text_format(name, "[%.*s]", (int)event->id.size, event->id.data);
        if (!self->own && !TL_IS(argument->key, "value") &&
            !tl_text_equal(argument->key, event->name)) {
            tl_buffer_add(name, " ", name->size > 0);
            add_text(name, argument->key);
        }
        item.site = tl_import_site(self, tl_buffer_text(name), TL_NAMELESS);
        item.key.order = ++self->order;
        tl_import_submit(self, &item);
    }
    tl_import_skip_parts(self, "ends of texts that were too long", TL_NAMELESS,
                         event->name.size > 4096);
}

/* ---- Zones ---- */

void tl_import_add_argument(tl_importer *self, tl_text key, const tl_import_argument *argument) {
    tl_import_detail detail = {TL_RECORD_ZONE_STRING, tl_import_site(self, key, TL_NAMELESS), 0,
                               argument->text};
    if (argument->type == TL_ARGUMENT_INTEGER || argument->type == TL_ARGUMENT_REAL) {
        detail.kind = argument->type == TL_ARGUMENT_REAL ? TL_RECORD_ZONE_REAL : TL_RECORD_ZONE_INT;
        detail.value = argument->bits;
        detail.text.size = 0;
    }
    tl_import_detail_add(&self->details, &detail);
}

/* Of two zones with the same start and end, only the file's habit says which is inside: compilers
 * write a zone when it ends, and browsers when it begins. */
static bool is_inner_first(tl_importer *self, uint32_t row, int64_t start_ns, int64_t end_ns) {
    if (row == self->last_zone.row) {
        int64_t last_start_ns = self->last_zone.start_ns, last_end_ns = self->last_zone.end_ns;
        self->inner_first += start_ns < last_start_ns && end_ns > last_end_ns;
        self->inner_first -= start_ns > last_start_ns && end_ns < last_end_ns;
    }
    self->last_zone.row = row;
    self->last_zone.start_ns = start_ns;
    self->last_zone.end_ns = end_ns;
    return self->own || self->inner_first > 0;
}

void tl_import_submit_zone(tl_importer *self, tl_import_item *item, uint64_t duration_ns) {
    tl_sort_key *key = &item->key;
    item->kind = TL_IMPORT_ZONE;
    item->duration_ns = duration_ns;
    item->text = tl_buffer_text(&self->details);
    key->rank = item->flags & TL_IMPORT_ENDLESS ? TL_RANK_ENDLESS : TL_RANK_OF_ZONE(duration_ns);
    if (is_inner_first(self, item->row.number, key->time_ns, key->time_ns + (int64_t)duration_ns) &&
        duration_ns)
        key->order = ~key->order;
    tl_import_submit(self, item);
}

static void take_zone(tl_importer *self, const tl_import_event *event, char phase) {
    tl_import_item item;
    tl_import_start_item(self, event, &item);
    item.site = tl_import_site(self, event->name, event->category);
    self->details.size = 0;
    for (size_t i = 0; i < event->argument_count; i++)
        tl_import_add_argument(self, event->arguments[i].key, &event->arguments[i]);
    if (event->flow)
        bind_flow(self, event, &item);
    if (phase == 'X' && event->duration_ns < 0) {
        self->result->counts[TL_IMPORTED_UNMATCHED_BEGINS]++;
        item.code = TL_ZONE_UNFINISHED;
        item.flags = TL_IMPORT_ENDLESS;
    }
    if (phase == 'X') {
        tl_import_submit_zone(self, &item, item.flags ? 0 : (uint64_t)event->duration_ns);
        return;
    }
    item.kind = phase == 'B' ? TL_IMPORT_BEGIN : TL_IMPORT_END;
    item.text = tl_buffer_text(&self->details);
    item.key.group = item.row.number
                         ? item.row.number
                         : hash_of(event->tid, hash_of(event->pid, 0)) | UINT64_C(1) << 63;
    tl_import_item_sort(&item, &self->by_thread);
}

/* ---- Metadata ---- */

static void take_metadata(tl_importer *self, const tl_import_event *event) {
    static const struct {
        const char *name, *key;
        tl_import_item_kind kind;
    } known[] = {{"thread_name", "name", TL_IMPORT_NAME},
                 {"thread_sort_index", "sort_index", TL_IMPORT_SORT_INDEX},
                 {"process_name", "name", TL_IMPORT_NAME},
                 {"process_labels", "labels", TL_IMPORT_LABELS},
                 {"process_sort_index", "sort_index", TL_IMPORT_SORT_INDEX}};
    self->result->counts[TL_IMPORTED_METADATA_EVENTS]++;
    for (size_t i = 0; i < TL_COUNT(known); i++) {
        const tl_import_argument *argument = tl_import_argument_of(event, known[i].key);
        if (!argument || (argument->type == TL_ARGUMENT_JSON && TL_IS(argument->text, "null")) ||
            !tl_text_equal(event->name, tl_text_of(known[i].name)))
            continue;
        tl_import_item item;
        start_on(self, event, *known[i].name == 't' ? event->tid : tl_text_of(TL_ID_OF_PROCESS),
                 &item);
        item.key.time_ns = TL_NO_TIME;
        item.key.rank = TL_RANK_FIRST;
        item.kind = (uint8_t)known[i].kind;
        item.text = argument->text;
        tl_import_submit(self, &item);
        tl_import_skip_parts(self, "other arguments of", event->name, event->argument_count - 1);
        return;
    }
    tl_import_skip_parts(self, "metadata named", event->name, 1);
}

/* ---- Any event ---- */

/* Null if its times are sound. A duration of -1 is how some tools say that a zone never ended. */
static const char *fault_in_times(const tl_import_event *event, bool has_duration) {
    if (event->has_time != TL_TIME_GIVEN)
        return event->has_time == TL_TIME_MISSING     ? "events with no \"ts\""
               : event->has_time == TL_TIME_NO_NUMBER ? "events whose \"ts\" is not a number"
                                                      : "events whose \"ts\" is out of range for "
                                                        "microseconds";
    if (!has_duration)
        return NULL;
    return event->has_duration == TL_TIME_NO_NUMBER ? "events whose \"dur\" is not a number"
           : event->has_duration == TL_TIME_TOO_LARGE ||
                   event->time_ns + event->duration_ns > TL_IMPORT_LATEST_NS
               ? "events whose \"dur\" is out of range for microseconds"
           : event->duration_ns < 0 && event->duration_ns != -1000
               ? "events with a negative \"dur\""
               : NULL;
}

void tl_import_take(tl_importer *self, tl_import_event *event) {
    char phase = event->phase.data[0];
    if (event->phase.size > 1 || !phase ||
        (phase != 'X' && !strchr("BEiIRCbenSTpFstfM", phase) && !(phase == 'O' && self->own))) {
        tl_import_skip_events(self, "events of phase", event->phase, 1);
        return;
    }
    const char *fault = phase == 'M' ? NULL : fault_in_times(event, phase == 'X');
    if (fault) {
        tl_import_skip_events(self, fault, TL_NAMELESS, 1);
        return;
    }
    if (self->own && tl_import_own_take(self, event))
        return;
    if (event->flow && !strchr("XBEiIR", phase))
        tl_import_skip_parts(self, "flows bound to events of phase", event->phase, 1);
    switch (phase) {
    case 'X':
    case 'B':
    case 'E':
        take_zone(self, event, phase);
        break;
    case 'i':
    case 'I':
    case 'R':
        take_instant(self, event);
        break;
    case 'C':
        take_counter(self, event);
        break;
    case 'b':
    case 'S':
        take_async(self, event, TL_RECORD_ASYNC_BEGIN);
        break;
    case 'e':
    case 'F':
        take_async(self, event, TL_RECORD_ASYNC_END);
        break;
    case 'n':
    case 'T':
    case 'p':
        take_async(self, event, 0);
        break;
    case 's':
    case 't':
    case 'f':
        take_flow(self, event,
                  phase == 's'   ? TL_RECORD_FLOW_BEGIN
                  : phase == 't' ? TL_RECORD_FLOW_STEP
                                 : TL_RECORD_FLOW_END);
        break;
    case 'M':
        take_metadata(self, event);
        break;
    default:
        tl_import_skip_events(self, "events of phase", event->phase, 1);
    }
}
