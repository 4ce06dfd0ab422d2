#include "query/parameters.h"

#include "query/named.h"

static const tl_column columns[] = {
    {"time_ns", "time", TL_VALUE_TIME},    {"name", "name", TL_VALUE_TEXT},
    {"pid", "pid", TL_VALUE_ID},           {"kind", NULL, TL_VALUE_TEXT},
    {"previous", "was", TL_VALUE_INTEGER}, {"value", "value", TL_VALUE_INTEGER},
    {"set_by", "set by", TL_VALUE_TEXT},   {"thread", "thread", TL_VALUE_TEXT},
    {"thread_id", NULL, TL_VALUE_ID},      {"file", "source", TL_VALUE_PATH},
    {"line", NULL, TL_VALUE_LINE},
};

const tl_columns tl_parameter_columns = TL_COLUMNS_OF(columns);

typedef struct {
    tl_named_key key;
    uint64_t value;
} parameter;

typedef struct {
    const tl_filter *filter;
    tl_listing *listing;
    tl_replay replay;
    tl_named parameters;
} query;

const char *tl_parameter_setter(const tl_record *record) {
    return record->extra & TL_PARAMETER_LISTED        ? "declaration"
           : record->extra & TL_PARAMETER_BY_RECORDER ? "recorder"
                                                      : "program";
}

static tl_value value_of(uint64_t value, bool is_boolean) {
    return (tl_value){.number = value,
                      .shown = tl_text_of(!is_boolean ? ""
                                          : value     ? "true"
                                                      : "false")};
}

static void take_event(void *context, const tl_event *event) {
    query *self = context;
    const tl_trace *trace = self->replay.trace;
    const tl_record *record = &event->record;
    bool is_new;
    parameter *known = tl_named_get(&self->parameters, event, &is_new);
    if (!known)
        return;
    uint64_t previous = known->value;
    known->value = record->value;
    tl_site site = tl_replay_site(&self->replay, record->site);
    /* One that is declared just as a recording starts may be listed twice. */
    bool is_repeat = !is_new && record->extra & TL_PARAMETER_LISTED && previous == record->value;
    if (is_repeat || !tl_filter_keeps_time(self->filter, trace, record->time_ns) ||
        !tl_patterns_keep(self->filter->names, site.name))
        return;

    bool is_boolean = record->extra & TL_PARAMETER_BOOLEAN;
    /* The thread that carries out a recorder's change is Tickline's, and says nothing of who. */
    const tl_member *thread = record->extra & TL_PARAMETER_BY_RECORDER
                                  ? NULL
                                  : tl_roster_find(&trace->threads, event->thread);
    const tl_value row[TL_COUNT(columns)] = {
        tl_number_value(tl_trace_since_start(trace, record->time_ns)),
        tl_text_value(site.name),
        tl_number_value(tl_trace_process_id(trace, known->key.process)),
        tl_text_value(tl_text_of(is_boolean ? "boolean" : "integer")),
        is_new ? TL_ABSENT : value_of(previous, is_boolean),
        value_of(record->value, is_boolean),
        tl_text_value(tl_text_of(tl_parameter_setter(record))),
        tl_text_value(thread ? tl_trace_name(trace, thread) : tl_text_of("")),
        thread ? tl_number_value(thread->system_id) : TL_ABSENT,
        tl_text_value(site.file),
        tl_number_value(site.line)};
    self->replay.stopped = !tl_listing_add(self->listing, row);
}

bool tl_parameters_list(tl_trace *trace, const tl_filter *filter, tl_listing *listing,
                        bool *had_gaps) {
    query self = {filter, .listing = listing};
    tl_replay_start(&self.replay, trace, TL_KIND(PARAMETER));
    self.parameters = tl_named_make(&self.replay, sizeof(parameter));
    bool ok = tl_replay_run(&self.replay, take_event, &self);
    *had_gaps = tl_replay_had_gaps(&self.replay);
    tl_named_free(&self.parameters);
    tl_replay_free(&self.replay);
    return ok;
}
