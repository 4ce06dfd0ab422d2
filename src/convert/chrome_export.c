/* Viewers sort the events themselves. So zones and lone records are written in the order of the
 * file, and what must be paired across threads follows, from further readings in order of time. */
#include "convert/chrome_export.h"

#include "base/text.h"
#include "convert/chrome_pairs.h"
#include "convert/chrome_records.h"
#include "convert/chrome_zones.h"
#include "query/flows_follow.h"
#include "query/locks_follow.h"
#include "query/memory_blocks.h"
#include "query/processes.h"

typedef struct {
    tl_chrome chrome;
    tl_chrome_zones zones;
    tl_reader reader;
    uint64_t kinds; /* a bit for each kind of record met */
} exporter;

static void add_fact(tl_chrome *chrome, const tl_processes *all, uint32_t process,
                     tl_fact_kind kind, const char *key) {
    const tl_fact *first = tl_processes_next_fact(all, process, kind, NULL);
    if (first && tl_fact_is_list(kind))
        tl_processes_add_list(all, process, kind, tl_chrome_argument(chrome, key));
    else if (first && kind == TL_FACT_ALIGNMENT_UNCERTAINTY)
        tl_chrome_number(chrome, key, tl_processes_measured_uncertainty(all, process));
    else if (first)
        tl_chrome_text(chrome, key, tl_processes_fact(all, process, kind));
}

/* Viewers show no metadata but names, so the facts are an instant at the start. */
static void add_facts(tl_chrome *chrome) {
    const tl_roster *roster = &chrome->trace->processes;
    tl_processes all = tl_processes_make(chrome->trace);
    chrome->failed |= !tl_processes_update(&all);
    for (size_t i = 0; i < TL_LENGTH(tl_fact, &all.facts); i++) {
        const tl_fact *fact = &TL_ITEMS(tl_fact, &all.facts)[i];
        if ((i && fact[-1].process == fact->process) || !tl_roster_find(roster, fact->process))
            continue;
        tl_chrome_open(chrome, TL_CHROME_ON_PROCESS("process"), tl_text_of("process"),
                       (tl_chrome_row){fact->process, TL_NO_THREAD}, 0);
#define ADD_FACT(number, symbol, key) add_fact(chrome, &all, fact->process, TL_FACT_##symbol, key);
        TL_FACTS(ADD_FACT)
        tl_chrome_close(chrome);
    }
    tl_processes_free(&all);
}

static void add_rosters(tl_chrome *chrome) {
    const tl_trace *trace = chrome->trace;
    for (size_t i = 0; i < tl_roster_count(&trace->processes); i++) {
        const tl_member *process = tl_roster_at(&trace->processes, i);
        tl_chrome_open_metadata(chrome, "process_name", (tl_chrome_row){process->id, TL_NO_THREAD});
        tl_chrome_text(chrome, "name", tl_trace_name(trace, process));
        tl_chrome_number(chrome, "system_id", process->system_id);
        tl_chrome_close(chrome);
    }
    for (size_t i = 0; i < tl_roster_count(&trace->threads); i++) {
        const tl_member *thread = tl_roster_at(&trace->threads, i);
        tl_chrome_name_row(chrome, thread, thread->id, 1);
    }
}

static void add_zones(void *context, const tl_zone *zones, size_t count) {
    exporter *self = context;
    for (const tl_zone *zone = zones; zone < zones + count; zone++) {
        tl_site site = tl_site_decode(tl_reader_site(&self->reader, zone->site));
        tl_chrome_zones_add(&self->zones, zone, &site);
    }
}

static void add_record(void *context, uint32_t thread, const tl_record *record) {
    exporter *self = context;
    tl_site site = tl_site_decode(tl_reader_site(&self->reader, record->site));
    site.stack = record->stack ? tl_site_decode(tl_reader_site(&self->reader, record->stack)).stack
                               : tl_text_of("");
    if (record->kind < TL_RECORD_KINDS)
        self->kinds |= UINT64_C(1) << record->kind;
    if (record->kind >= TL_RECORD_ZONE_TEXT && record->kind <= TL_RECORD_ZONE_STRING)
        tl_chrome_zones_attach(&self->zones, thread, record, site.name);
    else if (record->kind == TL_RECORD_ZONE_STACK)
        tl_chrome_zones_attach_stack(&self->zones, thread, record, site.stack);
    else if (record->kind == TL_RECORD_FIBER)
        tl_chrome_zones_switch_fiber(&self->zones, thread, record);
    else
        tl_chrome_add_record(&self->chrome, thread, record, &site);
}

static void add_pairs(tl_chrome *chrome, uint64_t kinds) {
    static const struct {
        uint64_t kinds; /* without any of these, its reading is spared */
        void (*add)(tl_chrome *chrome);
    } parts[] = {{TL_KIND(FRAME_BEGIN) | TL_KIND(FRAME_IMAGE), tl_chrome_add_frames},
                 {TL_FLOW_KINDS | TL_ASYNC_KINDS, tl_chrome_add_flows},
                 {TL_MEMORY_KINDS, tl_chrome_add_memory},
                 {TL_LOCK_KINDS, tl_chrome_add_locks},
                 {TL_KIND(GPU_BEGIN), tl_chrome_add_gpu},
                 {TL_KIND(SWITCH), tl_chrome_add_states}};
    for (size_t i = 0; i < TL_COUNT(parts) && !ferror(chrome->file); i++)
        if (kinds & parts[i].kinds)
            parts[i].add(chrome);
}

bool tl_chrome_export(tl_trace *trace, FILE *out) {
    exporter self = {tl_chrome_start(trace, out), .reader = tl_reader_make(trace)};
    self.zones = tl_chrome_zones_make(&self.chrome);
    add_rosters(&self.chrome);
    add_facts(&self.chrome);
    tl_visitor visitor = {.zones = add_zones, .record = add_record, .context = &self};
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace->spans) && !ferror(out); i++) {
        tl_reader_enter(&self.reader, &TL_ITEMS(tl_span, &trace->spans)[i]);
        tl_reader_visit_events(&self.reader, &visitor, 0, UINT64_MAX);
    }
    tl_chrome_zones_finish(&self.zones);
    self.chrome.failed |= !tl_reader_free(&self.reader);
    add_pairs(&self.chrome, self.kinds);
    return tl_chrome_finish(&self.chrome);
}
