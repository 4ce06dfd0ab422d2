#include "query/info.h"
#include "base/text.h"
#include "cli/cli.h"

#include <inttypes.h>
#include <time.h>

static const char help[] = "usage: tickline info FILE [--json | --csv]\n"
                           "\n"
                           "What a trace holds, and what went wrong while it was recorded.\n"
                           "\n"
                           "  --json  one object, with every thread and every problem's location\n"
                           "  --csv   one row of totals\n";

enum { THREADS_SHOWN = 20, SITES_SHOWN = 10 }; /* in the text form */

typedef struct {
    const tl_trace *trace;
    tl_info info;
    tl_buffer out;
    const tl_finding *findings, *findings_end;
} report;

typedef struct {
    const char *name, *label;
    uint64_t value;
    void (*readable)(tl_buffer *out, uint64_t value);
} total;

enum { TOTALS = 11 };

static void list_totals(const report *self, total totals[TOTALS]) {
    const tl_trace *trace = self->trace;
    const total all[TOTALS] = {
        {"duration_ns", "duration", tl_trace_since_start(trace, trace->last_ns), tl_text_duration},
        {"file_bytes", "size", trace->size, tl_text_size},
        {"format_version", "format", trace->header.version, tl_text_decimal},
        {"zones", "zones", self->info.zones, tl_text_grouped},
        {"frames", "frames", self->info.frames, tl_text_grouped},
        {"plot_values", "plot values", self->info.plot_values, tl_text_grouped},
        {"messages", "messages", self->info.messages, tl_text_grouped},
        {"lost_events", "lost events", self->info.lost_events, tl_text_grouped},
        {"stalls", "stalls", self->info.stalls, tl_text_grouped},
        {"processes", "processes", tl_roster_count(&trace->processes), tl_text_grouped},
        {"threads", "threads", tl_roster_count(&trace->threads), tl_text_grouped}};
    memcpy(totals, all, sizeof all);
}

static bool is_complete(const tl_trace *trace) {
    return trace->end_block && !trace->damaged;
}

/* ISO 8601, in UTC. */
static void add_start(report *self) {
    time_t seconds = (time_t)(self->trace->header.wall_ns / TL_SECOND);
    struct tm fields;
    char text[32] = "";
    if (gmtime_r(&seconds, &fields))
        (void)strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &fields);
    tl_buffer_add_string(&self->out, seconds ? text : "unknown");
}

/* The end of the findings that share `first`'s cause, and their sum. */
static const tl_finding *end_of_cause(const report *self, const tl_finding *first, uint64_t *sum) {
    const tl_finding *end = first;
    for (*sum = 0;
         end != self->findings_end && end->kind == first->kind && end->cause == first->cause; end++)
        *sum += end->count;
    return end;
}

static uint64_t zones_on(const report *self, const tl_member *thread) {
    const tl_map_entry *entry = tl_map_find(&self->info.thread_zones, thread->id);
    return entry ? entry->number : 0;
}

static void add_members_text(report *self, const tl_roster *roster, bool threads) {
    tl_buffer *out = &self->out;
    size_t count = tl_roster_count(roster);
    tl_buffer_add_string(out, !count    ? ""
                              : threads ? "\n   thread          zones  name\n"
                                        : "\n  process  program\n");
    for (size_t i = 0; i < tl_min(count, THREADS_SHOWN); i++) {
        const tl_member *member = tl_roster_at(roster, i);
        tl_text_format(out, "%9" PRIu32 "  ", member->system_id);
        if (threads) {
            tl_buffer zones = tl_buffer_make(&tl_heap);
            tl_text_grouped(&zones, zones_on(self, member));
            tl_text_format(out, "%13.*s  ", (int)zones.size, tl_buffer_text(&zones).data);
            tl_buffer_free(&zones);
        }
        tl_text_plain(out, tl_trace_name(self->trace, member));
        tl_buffer_add_byte(out, '\n');
    }
    if (count > THREADS_SHOWN)
        tl_text_format(out, "  and %zu more; --json lists all\n", count - THREADS_SHOWN);
}

static void add_findings_text(report *self) {
    tl_buffer *out = &self->out;
    uint64_t sum;
    for (const tl_finding *first = self->findings, *end; first != self->findings_end; first = end) {
        end = end_of_cause(self, first, &sum);
        tl_cause cause = tl_finding_cause(first->kind, first->cause);
        tl_text_format(out, "\n%s%s: ", first->kind == TL_RECORD_LOSS ? "lost to " : "",
                       cause.name);
        tl_text_grouped(out, sum);
        tl_text_format(out, " (%s)\n", cause.explanation);
        for (const tl_finding *at = first; at < end && at - first < SITES_SHOWN; at++) {
            if (!at->site.file.size)
                continue;
            tl_text_format(out, "%9" PRIu64 "  ", at->count);
            tl_text_plain(out, at->site.file);
            tl_text_format(out, ":%" PRIu32 "  ", at->site.line);
            tl_text_plain(out, at->site.name.size ? at->site.name : at->site.function);
            tl_buffer_add_byte(out, '\n');
        }
        if (end - first > SITES_SHOWN)
            tl_text_format(out, "  and %td more places; --json lists all\n",
                           end - first - SITES_SHOWN);
    }
}

static void add_text(report *self, const total *totals) {
    const tl_trace *trace = self->trace;
    tl_text_format(&self->out, "%-13s%s\n%-13s", "complete",
                   is_complete(trace) ? "yes"
                   : trace->damaged   ? "no, damaged"
                                      : "no, cut short",
                   "started");
    add_start(self);
    for (size_t i = 0; i < TOTALS; i++) {
        tl_text_format(&self->out, "\n%-13s", totals[i].label);
        totals[i].readable(&self->out, totals[i].value);
    }
    tl_buffer_add_byte(&self->out, '\n');
    add_members_text(self, &trace->processes, false);
    add_members_text(self, &trace->threads, true);
    add_findings_text(self);
}

static void add_causes_json(report *self, const char *key, tl_record_kind kind) {
    tl_text_format(&self->out, ",\n\"%s\":{", key);
    const char *separator = "";
    uint64_t sum;
    for (const tl_finding *first = self->findings, *end; first != self->findings_end; first = end) {
        end = end_of_cause(self, first, &sum);
        if (first->kind == kind) {
            tl_text_format(&self->out, "%s\"%s\":%" PRIu64, separator,
                           tl_finding_cause(kind, first->cause).name, sum);
            separator = ",";
        }
    }
    tl_buffer_add_byte(&self->out, '}');
}

static void add_members_json(report *self, const tl_roster *roster, bool threads) {
    tl_buffer *out = &self->out;
    tl_text_format(out, ",\n\"%s_list\":[", threads ? "thread" : "process");
    for (size_t i = 0; i < tl_roster_count(roster); i++) {
        const tl_member *member = tl_roster_at(roster, i);

        tl_text_format(out, "%s\n{\"pid\":%" PRIu32 ",", i ? "," : "",
                       tl_trace_process_id(self->trace, threads ? member->process : member->id));
        if (threads)
            tl_text_format(out, "\"id\":%" PRIu32 ",\"zones\":%" PRIu64 ",", member->system_id,
                           zones_on(self, member));
        tl_buffer_add_string(out, "\"name\":");
        tl_text_json(out, tl_trace_name(self->trace, member));
        tl_buffer_add_byte(out, '}');
    }
    tl_buffer_add_byte(out, ']');
}

static void add_json(report *self, const total *totals) {
    tl_buffer *out = &self->out;
    tl_text_format(out, "{\"complete\":%s,\n\"started\":\"",
                   is_complete(self->trace) ? "true" : "false");
    add_start(self);
    tl_buffer_add_byte(out, '"');
    for (size_t i = 0; i < TOTALS; i++)
        tl_text_format(out, ",\n\"%s\":%" PRIu64, totals[i].name, totals[i].value);
    add_causes_json(self, "losses", TL_RECORD_LOSS);
    add_causes_json(self, "problems", TL_RECORD_PROBLEM);
    tl_buffer_add_string(out, ",\n\"problem_list\":[");
    for (const tl_finding *at = self->findings;
         at != self->findings_end && at->kind == TL_RECORD_PROBLEM; at++) {
        tl_text_format(out, "%s\n{\"kind\":\"%s\",\"count\":%" PRIu64 ",\"name\":",
                       at == self->findings ? "" : ",", tl_finding_cause(at->kind, at->cause).name,
                       at->count);
        tl_text_json(out, at->site.name);
        tl_buffer_add_string(out, ",\"file\":");
        tl_text_json(out, at->site.file);
        tl_text_format(out, ",\"line\":%" PRIu32 "}", at->site.line);
    }
    tl_buffer_add_byte(out, ']');
    add_members_json(self, &self->trace->processes, false);
    add_members_json(self, &self->trace->threads, true);
    tl_buffer_add_string(out, "}\n");
}

static void add_csv(report *self, const total *totals) {
    tl_buffer_add_string(&self->out, "complete,started");
    for (size_t i = 0; i < TOTALS; i++)
        tl_text_format(&self->out, ",%s", totals[i].name);
    tl_text_format(&self->out, ",problems\n%s,", is_complete(self->trace) ? "true" : "false");
    add_start(self);
    for (size_t i = 0; i < TOTALS; i++)
        tl_text_format(&self->out, ",%" PRIu64, totals[i].value);
    uint64_t problems = 0;
    for (const tl_finding *at = self->findings; at != self->findings_end; at++)
        problems += at->kind == TL_RECORD_PROBLEM ? at->count : 0;
    tl_text_format(&self->out, ",%" PRIu64 "\n", problems);
}

static int info(int count, char **arguments) {
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"csv", no_argument, NULL, 'c'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    bool json = false, csv = false;
    for (int option;
         (option = tl_cli_option(&tl_command_info, count, arguments, ":h", options)) != -1;)
        *(option == 'j' ? &json : &csv) = true;
    if (json && csv)
        return tl_cli_say("choose one of --json and --csv");
    tl_trace trace;
    if (!tl_cli_open(&tl_command_info, count, arguments, &trace))
        return TL_EXIT_BAD;

    report self = {.trace = &trace, .out = tl_buffer_make(&tl_heap)};
    bool ok = tl_info_gather(&self.info, &trace);
    if (ok && self.info.findings.size) {
        self.findings = TL_ITEMS(tl_finding, &self.info.findings);
        self.findings_end = self.findings + TL_LENGTH(tl_finding, &self.info.findings);
    }
    total totals[TOTALS];
    list_totals(&self, totals);
    (json ? add_json : csv ? add_csv : add_text)(&self, totals);
    ok = ok && !self.out.failed;
    if (ok)
        (void)fwrite(self.out.data, 1, self.out.size, stdout);
    tl_buffer_free(&self.out);
    tl_info_free(&self.info);
    return tl_cli_close(&trace, arguments[optind], stdout,
                        ok ? TL_EXIT_DONE : tl_cli_say("out of memory"));
}

const tl_command tl_command_info = {"info", "what a trace holds, and its problems", help, info};
