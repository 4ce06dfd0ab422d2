#include "cli/info_processes.h"

#include <inttypes.h>

enum { PROCESSES_SHOWN = 10, PROGRAMS_SHOWN = 3, LONGEST_COMMAND = 200 };

static const char *const labels[] = {[TL_FACT_APP_INFO] = "app info",
                                     [TL_FACT_HOST] = "host",
                                     [TL_FACT_SYSTEM] = "system",
                                     [TL_FACT_CPU] = "cpu",
                                     [TL_FACT_CORES] = "cores",
                                     [TL_FACT_TIMER] = "timer",
                                     [TL_FACT_TIMER_RESOLUTION] = "resolution",
                                     [TL_FACT_ZONE_COST] = "zone cost",
                                     [TL_FACT_SNAPSHOT] = "snapshot",
                                     [TL_FACT_ALIGNMENT] = "alignment",
                                     [TL_FACT_TOPOLOGY] = "topology",
                                     [TL_FACT_SAMPLING] = "sampling"};

static void add_line(tl_buffer *out, const char *label, tl_text text) {
    tl_text_format(out, "%11s%-12s", "", label);
    tl_text_plain(out, text);
    tl_buffer_add_byte(out, '\n');
}

static bool have_same(const tl_processes *all, uint32_t one, uint32_t other, tl_fact_kind kind) {
    const tl_fact *a = NULL, *b = NULL;
    do {
        a = tl_processes_next_fact(all, one, kind, a);
        b = tl_processes_next_fact(all, other, kind, b);
    } while (a && b && a->text == b->text);
    return !a && !b;
}

static void add_command(tl_info_page *self, uint32_t process) {
    tl_buffer command = tl_buffer_make(&tl_heap);
    tl_processes_command(&self->info.processes, process,
                         tl_roster_count(&self->trace->processes) > 1 ? LONGEST_COMMAND : SIZE_MAX,
                         &command);
    if (command.size)
        add_line(&self->out, "command", tl_buffer_text(&command));
    self->out.failed |= command.failed;
    tl_buffer_free(&command);
}

static void add_facts_of_kind(tl_info_page *self, uint32_t process, tl_fact_kind kind) {
    for (const tl_fact *fact = NULL;
         (fact = tl_processes_next_fact(&self->info.processes, process, kind, fact));) {
        tl_text text = tl_intern_get(&self->trace->names, fact->text);
        uint64_t ps;
        if ((kind == TL_FACT_TIMER_RESOLUTION || kind == TL_FACT_ZONE_COST) &&
            tl_fact_number(text, &ps)) {
            tl_text_format(&self->out, "%11s%-12s%.*f ns\n", "", labels[kind], ps < 10000 ? 2 : 1,
                           (double)ps / 1000);
        } else if (kind == TL_FACT_TOPOLOGY) {
            tl_text_format(&self->out, "%11s%-12s", "", labels[kind]);
            tl_info_add_topology(&self->out, text);
            tl_buffer_add_byte(&self->out, '\n');
        } else {
            add_line(&self->out, labels[kind], text);
        }
    }
}

/* What the process before had too is left out, and on the same host so is what was measured. */
static void add_facts(tl_info_page *self, uint32_t process, uint32_t before) {
    const tl_processes *all = &self->info.processes;
    uint32_t host = tl_processes_kinship(all, process)->host;
    bool same_host = host && host == tl_processes_kinship(all, before)->host;
    if (!have_same(all, process, before, TL_FACT_ARGUMENT))
        add_command(self, process);
    for (tl_fact_kind kind = TL_FACT_APP_INFO; kind < TL_COUNT(labels); kind++)
        if (labels[kind] && !have_same(all, process, before, kind) &&
            !(same_host && (kind == TL_FACT_TIMER_RESOLUTION || kind == TL_FACT_ZONE_COST)))
            add_facts_of_kind(self, process, kind);
}

/* The commonest programs among those that are not shown. */
static void add_the_rest(tl_info_page *self) {
    const tl_roster *roster = &self->trace->processes;
    tl_buffer *out = &self->out;
    tl_map counts = tl_map_make(&tl_heap);
    for (size_t i = PROCESSES_SHOWN; i < tl_roster_count(roster); i++) {
        tl_map_entry *program = tl_map_put(&counts, tl_roster_at(roster, i)->name);
        out->failed |= !program;
        if (program)
            program->number++;
    }
    tl_buffer_add_string(out, "  and ");
    tl_text_grouped(out, tl_roster_count(roster) - PROCESSES_SHOWN);
    tl_buffer_add_string(out, " more (");
    for (size_t shown = 0; shown < PROGRAMS_SHOWN && counts.count; shown++) {
        tl_map_entry most = {0};
        for (tl_map_entry *at = NULL; (at = tl_map_next(&counts, at));)
            if (at->number != most.number ? at->number > most.number : at->key < most.key)
                most = *at;
        tl_buffer_add_string(out, shown ? ", " : "");
        tl_text_grouped(out, most.number);
        tl_buffer_add_string(out, " of ");
        tl_text_plain(out, tl_intern_get(&self->trace->names, (uint32_t)most.key));
        tl_map_remove(&counts, most.key);
    }
    tl_text_format(out, "%s); --json lists all\n", counts.count ? ", ..." : "");
    tl_map_free(&counts);
}

void tl_cli_add_processes_text(tl_info_page *page) {
    const tl_roster *roster = &page->trace->processes;
    const tl_processes *all = &page->info.processes;
    tl_buffer *out = &page->out;
    size_t count = tl_roster_count(roster);
    tl_buffer_add_string(out, count ? "\n  process  program\n" : "");
    for (size_t i = 0; i < tl_min(count, PROCESSES_SHOWN); i++) {
        const tl_member *process = tl_roster_at(roster, i);
        tl_text_format(out, "%9" PRIu32 "  ", process->system_id);
        tl_text_plain(out, tl_trace_name(page->trace, process));
        uint64_t parent;
        if (tl_fact_number(tl_processes_fact(all, process->id, TL_FACT_PARENT), &parent))
            tl_text_format(out, ", child of %" PRIu64, parent);
        tl_buffer_add_byte(out, '\n');
        add_facts(page, process->id, i ? process[-1].id : UINT32_MAX);
    }
    if (count > PROCESSES_SHOWN)
        add_the_rest(page);
}
