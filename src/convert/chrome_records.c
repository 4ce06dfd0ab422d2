#include "convert/chrome_records.h"

#include "os/os.h"
#include "query/calls.h"
#include "query/crashes.h"
#include "query/hot_samples.h"
#include "query/info.h"
#include "query/messages.h"
#include "query/parameters.h"

#include <math.h>

static void add_plot(tl_chrome *chrome, tl_chrome_row row, const tl_record *record, tl_text name) {
    double real;
    memcpy(&real, &record->value, sizeof real);
    bool is_number = record->kind != TL_RECORD_PLOT || isfinite(real); /* as a counter must be */
    tl_chrome_open(chrome, is_number ? "\"C\"" : TL_CHROME_ON_THREAD("plot"), name, row,
                   record->time_ns);
    tl_chrome_value(tl_chrome_argument(chrome, "value"), record);
}

static void add_message(tl_chrome *chrome, tl_chrome_row row, const tl_record *record) {
    tl_chrome_open(chrome, TL_CHROME_ON_THREAD("message"), record->text, row, record->time_ns);
    if (record->extra)
        tl_chrome_text(chrome, "severity", tl_text_of(tl_severity_name(tl_severity_of(record))));
    if (record->value)
        tl_chrome_color(chrome, record->value);
}

/* Viewers name a counter by its key too, which keeps this one apart from a plot of its name. */
static void add_parameter(tl_chrome *chrome, tl_chrome_row row, const tl_record *record,
                          tl_text name) {
    tl_chrome_open(chrome, "\"C\",\"cat\":\"parameter\"", name, row, record->time_ns);
    tl_chrome_value(tl_chrome_argument(chrome, "parameter"), record);
    tl_chrome_close(chrome);
    tl_chrome_open(chrome, TL_CHROME_ON_PROCESS("parameter"), name, row, record->time_ns);
    if (record->extra & TL_PARAMETER_BOOLEAN)
        tl_chrome_flag(chrome, "value", record->value);
    else
        tl_chrome_value(tl_chrome_argument(chrome, "value"), record);
    tl_chrome_text(chrome, "set_by", tl_text_of(tl_parameter_setter(record)));
}

static void add_channel(tl_chrome *chrome, tl_chrome_row row, const tl_record *record,
                        tl_text name) {
    tl_chrome_open(chrome, TL_CHROME_ON_PROCESS("channel"),
                   name.size ? name : tl_text_of("default channel"), row, record->time_ns);
    tl_chrome_flag(chrome, "on", record->extra & TL_CHANNEL_ON);
    tl_chrome_flag(chrome, "switched", record->extra & TL_CHANNEL_SWITCHED);
    tl_chrome_hex(chrome, "mask", record->value);
    if (record->duration_ns)
        tl_chrome_number(chrome, "duration_ns", record->duration_ns);
}

static void add_finding(tl_chrome *chrome, tl_chrome_row row, const tl_record *record,
                        const tl_site *site) {
    tl_cause cause = tl_finding_cause((tl_record_kind)record->kind, (uint32_t)record->extra);
    tl_chrome_open(chrome,
                   record->kind == TL_RECORD_LOSS ? TL_CHROME_ON_THREAD("loss")
                                                  : TL_CHROME_ON_THREAD("problem"),
                   tl_text_of(cause.name), row, record->time_ns);
    tl_chrome_number(chrome, "count", record->value);
    tl_chrome_number(chrome, "duration_ns", record->duration_ns);
    tl_chrome_number(chrome, "line", site->line);
    tl_chrome_text(chrome, "file", site->file);
}

static void add_sample(tl_chrome *chrome, const tl_record *record, tl_text stack) {
    chrome->scratch.size = 0;
    tl_calls_innermost(&chrome->scratch, &chrome->symbols, stack);
    tl_chrome_open(chrome, TL_CHROME_ON_THREAD("sample"),
                   chrome->scratch.size ? tl_buffer_text(&chrome->scratch) : tl_text_of("sample"),
                   tl_chrome_row_of(chrome, (uint32_t)record->value), record->time_ns);
    tl_chrome_text(chrome, "counter",
                   tl_text_of(tl_counter_name(TL_SAMPLE_COUNTER(record->extra))));
    tl_chrome_number(chrome, "period", TL_SAMPLE_PERIOD(record->extra));
}

static void add_crash(tl_chrome *chrome, tl_chrome_row row, const tl_record *record) {
    char name[16];
    tl_os_signal_name((uint8_t)record->extra, name);
    tl_chrome_open(chrome, row.tid ? TL_CHROME_ON_THREAD("crash") : TL_CHROME_ON_PROCESS("crash"),
                   tl_text_of(name), row, record->time_ns);
    tl_chrome_number(chrome, "signal", (uint8_t)record->extra);
    bool has_address;
    tl_chrome_text(chrome, "cause", tl_text_of(tl_crash_cause(record->extra, &has_address)));
    if (has_address)
        tl_chrome_hex(chrome, "address", record->value);
}

void tl_chrome_add_record(tl_chrome *chrome, uint32_t thread, const tl_record *record,
                          const tl_site *site) {
    tl_chrome_row row = tl_chrome_row_of(chrome, thread);
    uint64_t time_ns = record->time_ns;
    switch (record->kind) {
    case TL_RECORD_FRAME:
        tl_chrome_open(chrome, TL_CHROME_ON_PROCESS("frame"),
                       site->name.size ? site->name : tl_text_of("frame"), row, time_ns);
        break;
    case TL_RECORD_PLOT:
    case TL_RECORD_PLOT_INT:
    case TL_RECORD_PLOT_UINT:
        add_plot(chrome, row, record, site->name);
        break;
    case TL_RECORD_MESSAGE:
        add_message(chrome, row, record);
        break;
    case TL_RECORD_INSTANT:
        tl_chrome_open(chrome,
                       record->extra & 1 ? TL_CHROME_ON_PROCESS("instant")
                                         : TL_CHROME_ON_THREAD("instant"),
                       site->name, row, time_ns);
        break;
    case TL_RECORD_HALF_ZONE: /* any start that we gave it would be made up */
        tl_chrome_open(chrome, TL_CHROME_ON_THREAD("half_zone"), site->name, row, time_ns);
        if (record->extra & 1)
            tl_chrome_flag(chrome, "inherited", true);
        break;
    case TL_RECORD_ABSENT:
        tl_chrome_open(chrome,
                       row.tid ? TL_CHROME_ON_THREAD("absent") : TL_CHROME_ON_PROCESS("absent"),
                       tl_text_of("events not kept"), row, time_ns);
        tl_chrome_number(chrome, "duration_ns", record->duration_ns);
        break;
    case TL_RECORD_PARAMETER:
        add_parameter(chrome, row, record, site->name);
        break;
    case TL_RECORD_CHANNEL:
        add_channel(chrome, row, record, site->channel);
        break;
    case TL_RECORD_MASK:
        tl_chrome_open(chrome, TL_CHROME_ON_PROCESS("mask"), tl_text_of("capture mask"), row,
                       time_ns);
        tl_chrome_hex(chrome, "mask", record->value);
        break;
    case TL_RECORD_JOINED_LATE:
        tl_chrome_open(chrome, TL_CHROME_ON_PROCESS("process"),
                       tl_text_of(tl_joined_at_fork(record) ? "forked" : "recording joined late"),
                       row, time_ns);
        break;
    case TL_RECORD_EXITED:
        tl_chrome_open(chrome, TL_CHROME_ON_PROCESS("process"), tl_text_of("exited"), row, time_ns);
        break;
    case TL_RECORD_STALL:
        tl_chrome_open(chrome, TL_CHROME_ON_THREAD("stall"), tl_text_of("waited for the recorder"),
                       row, time_ns);
        tl_chrome_number(chrome, "duration_ns", record->duration_ns);
        break;
    case TL_RECORD_PROBLEM:
    case TL_RECORD_LOSS:
        add_finding(chrome, row, record, site);
        break;
    case TL_RECORD_SAMPLE:
        if (TL_SAMPLE_COUNTER(record->extra) >= TL_COUNTER_COUNT)
            return;
        add_sample(chrome, record, site->stack);
        break;
    case TL_RECORD_CRASH:
        add_crash(chrome, row, record);
        break;
    default:
        return;
    }
    /* Each argument of a counter would be a series. */
    if (record->kind != TL_RECORD_PLOT && record->kind != TL_RECORD_PLOT_INT &&
        record->kind != TL_RECORD_PLOT_UINT)
        tl_chrome_stack(chrome, site->stack);
    tl_chrome_close(chrome);
}
