/* What Tracy is told of the program as a whole: the welcome, facts, plot styles and parameters. */
#include "tracy/serve_internal.h"

#include "base/text.h"
#include "query/messages.h"
#include "query/topology.h"

#include <inttypes.h>

static void copy_string(char *to, size_t size, tl_text text) {
    memcpy(to, text.data, tl_min(text.size, size - 1));
}

static void describe_host(tl_feed *feed, uint32_t process, tl_buffer *out) {
    static const struct {
        const char *label;
        tl_fact_kind kind;
    } lines[] = {{"OS", TL_FACT_SYSTEM},
                 {"Host", TL_FACT_HOST},
                 {"CPU", TL_FACT_CPU},
                 {"CPU cores", TL_FACT_CORES}};
    for (size_t i = 0; i < TL_COUNT(lines); i++) {
        tl_text fact = tl_processes_fact(&feed->processes, process, lines[i].kind);
        if (fact.size)
            tl_text_format(out, "%s: %.*s\n", lines[i].label, (int)tl_min(fact.size, 200),
                           fact.data);
    }
    tl_buffer_add_string(out, "Recorded by: Tickline\n");
}

/* It is what Tracy disassembles for. A file that grows may have no module yet, so it is taken from
 * the system's description. */
static uint8_t architecture_of(tl_text system) {
    return tl_text_contains(system, "x86_64")    ? TL_TRACY_X86_64
           : tl_text_contains(system, "aarch64") ? TL_TRACY_ARM_64
                                                 : 0;
}

static void put_topology(tl_feed *feed, uint32_t process) {
    tl_text topology = tl_topology_of(&feed->processes, process);
    uint64_t package, core;
    for (uint32_t cpu = 0; cpu < TL_FEED_CPUS; cpu++)
        if (tl_topology_place(topology, cpu, &package, &core))
            TL_FEED_PUT(feed, TOPOLOGY, "4444", package, 0, core, cpu);
}

void tl_feed_welcome(tl_feed *feed) {
    const tl_trace *trace = feed->trace;
    const tl_member *first = tl_feed_first_process(feed);
    uint32_t process = first ? first->id : 0;
    uint64_t resolution_ps = 0;
    (void)tl_fact_number(tl_processes_fact(&feed->processes, process, TL_FACT_TIMER_RESOLUTION),
                         &resolution_ps);
    /* Without one, samples of other counters would have no width in its graphs. */
    bool may_have_samples = feed->counter < TL_COUNTER_COUNT || feed->is_following;
    uint64_t period_ns = feed->sampling_period_ns || !may_have_samples
                             ? tl_min(feed->sampling_period_ns, TL_SECOND)
                             : TL_MILLISECOND;
    /* The window opens on the last whole frames of its own set, so with no marks, on the start-up.
     * That cannot be empty. */
    uint64_t end_ns = tl_min(trace->last_ns, tl_on_file_clock(trace, feed->range.to_ns));
    feed->ready_tick = feed->has_main_marks || feed->is_following ? 0 : tl_feed_tick(feed, end_ns);
    feed->ready_tick = tl_max(feed->ready_tick, TL_FEED_FIRST_TICK + 1);
    /* Tracy prefers any source file on its own disk that is older than the program. So that has to
     * seem older than them all, for it to ask us. */
    struct __attribute__((packed)) {
        uint8_t answer;
        tl_tracy_welcome welcome;
    } out = {TL_TRACY_WELCOME,
             {1.0, TL_FEED_FIRST_TICK, (int64_t)feed->ready_tick, tl_max(1, resolution_ps / 1000),
              trace->header.wall_ns / TL_SECOND + feed->range.from_ns / TL_SECOND, .built_s = 1,
              .pid = first ? first->system_id : 0, .sampling_period_ns = (int64_t)period_ns,
              .flags = TL_TRACY_SENDS_CODE,
              .architecture =
                  architecture_of(tl_processes_fact(&feed->processes, process, TL_FACT_SYSTEM))}};
    copy_string(out.welcome.program, sizeof out.welcome.program, tl_feed_program(feed, process));
    feed->scratch.size = 0;
    describe_host(feed, process, &feed->scratch);
    copy_string(out.welcome.host, sizeof out.welcome.host, tl_buffer_text(&feed->scratch));
    if (!feed->is_over &&
        !feed->peer->exchange(feed->peer, (tl_text){(const char *)&out, sizeof out}, 0))
        feed->is_over = true;
    put_topology(feed, process);
}

void tl_feed_put_facts(tl_feed *feed) {
    const tl_trace *trace = feed->trace;
    for (; feed->facts_sent < TL_LENGTH(tl_fact, &trace->facts); feed->facts_sent++) {
        const tl_fact *fact = &TL_ITEMS(tl_fact, &trace->facts)[feed->facts_sent];
        if (fact->kind == TL_FACT_APP_INFO &&
            tl_choice_keeps(feed->range.processes, fact->process) &&
            tl_feed_offer_text(feed, tl_intern_get(&trace->names, fact->text), TL_FEED_TEXT_SIZE))
            TL_FEED_PUT(feed, APP_INFO, "8", TL_FEED_FIRST_TICK);
    }
}

/* Tracy's list of them only grows, so each is sent once, as late as can be, and changes are told in
 * messages. */
static void take_parameter(tl_feed *feed, const tl_event *event, tl_text name) {
    const tl_record *record = &event->record;
    tl_feed_series *parameter = tl_feed_series_of(feed, TL_FEED_PARAMETER, event->process, name);
    if (!parameter)
        return;
    parameter->value = (int64_t)record->value;
    parameter->is_boolean = record->extra & TL_PARAMETER_BOOLEAN;
    feed->has_unsent_parameters |= !parameter->is_sent;
    if (record->extra & TL_PARAMETER_LISTED || !tl_feed_keeps(feed, record->time_ns))
        return;
    feed->scratch.size = 0;
    tl_text_format(&feed->scratch, "tickline: parameter %.*s = %" PRId64, (int)name.size, name.data,
                   parameter->value);
    tl_feed_put_note(feed, tl_feed_row_of(feed, tl_thread_of_process(event->process)),
                     record->time_ns, TL_SEVERITY_INFO);
}

void tl_feed_put_parameters(tl_feed *feed) {
    for (size_t i = 0; feed->has_unsent_parameters && i < TL_LENGTH(tl_feed_series, &feed->series);
         i++) {
        tl_feed_series *one = &TL_ITEMS(tl_feed_series, &feed->series)[i];
        if (one->address >> 32 != TL_FEED_PARAMETER || one->is_sent)
            continue;
        int64_t value = one->value > INT32_MAX   ? INT32_MAX
                        : one->value < INT32_MIN ? INT32_MIN
                                                 : one->value;
        feed->changes[TL_FEED_CHANGE_RANGE] += value != one->value;
        TL_FEED_PUT(feed, PARAMETER, "4814", i, one->address, one->is_boolean, (uint64_t)value);
        one->is_sent = true;
    }
    feed->has_unsent_parameters = false;
}

void tl_feed_take_setting(tl_feed *feed, const tl_event *event) {
    const tl_record *record = &event->record;
    tl_text name = tl_replay_site(&feed->replay, record->site).name;
    if (tl_feed_is_past(feed, record->time_ns))
        return;
    if (record->kind == TL_RECORD_PARAMETER) {
        take_parameter(feed, event, name);
        return;
    }
    const tl_feed_series *plot = tl_feed_series_of(feed, TL_FEED_PLOT, event->process, name);
    uint64_t unit = record->extra & TL_PLOT_FORMAT_MASK; /* Tracy numbers them as we do */
    if (plot)
        TL_FEED_PUT(feed, PLOT_STYLE, "81114", plot->address, unit <= TL_PLOT_PERCENT ? unit : 0,
                    (record->extra & TL_PLOT_STEPS) != 0, true, record->value & 0xffffff);
}
