/* Viewers sort the events themselves. So zones and lone records are written in the order of the
 * file, and what must be paired across threads follows, from further readings in order of time. */
#include "convert/walk.h"

#include "convert/walk_pairs.h"
#include "convert/walk_records.h"
#include "convert/walk_zones.h"
#include "query/flows_follow.h"
#include "query/locks_follow.h"
#include "query/memory_blocks.h"
#include "query/processes.h"
#include "query/zone_scan.h"

typedef struct {
    tl_walk walk;
    tl_walk_zones zones;
    tl_reader reader;
    uint64_t span_key; /* with a site's id, the site's key */
    uint64_t kinds;    /* a bit for each kind of record met */
} exporter;

static void add_fact(tl_walk *walk, const tl_processes *all, uint32_t process, tl_fact_kind kind,
                     const char *key) {
    const tl_fact *first = tl_processes_next_fact(all, process, kind, NULL);
    if (first && tl_fact_is_list(kind)) {
        walk->scratch.size = 0;
        for (const tl_fact *at = first; at; at = tl_processes_next_fact(all, process, kind, at))
            tl_buffer_add_text(&walk->scratch, tl_intern_get(&walk->trace->names, at->text));
        tl_walk_argument(walk, key,
                         (tl_datum){TL_DATUM_TEXTS, .text = tl_buffer_text(&walk->scratch)});
    } else if (first && kind == TL_FACT_ALIGNMENT_UNCERTAINTY) {
        tl_walk_number(walk, key, tl_processes_measured_uncertainty(all, process));
    } else if (first) {
        tl_walk_text(walk, key, tl_processes_fact(all, process, kind));
    }
}

/* Viewers show no metadata but names, so the facts are an instant at the start. */
static void add_facts(tl_walk *walk) {
    const tl_roster *roster = &walk->trace->processes;
    tl_processes all = tl_processes_make(walk->trace);
    walk->failed |= !tl_processes_update(&all);
    for (size_t i = 0; i < TL_LENGTH(tl_fact, &all.facts); i++) {
        const tl_fact *fact = &TL_ITEMS(tl_fact, &all.facts)[i];
        if ((i && fact[-1].process == fact->process) || !tl_roster_find(roster, fact->process))
            continue;
        tl_walk_open(walk, TL_SHAPE_PROCESS_INSTANT, "process", tl_text_of("process"),
                     (tl_drawn_row){fact->process, TL_NO_THREAD}, walk->from_ns);
#define ADD_FACT(number, symbol, key) add_fact(walk, &all, fact->process, TL_FACT_##symbol, key);
        TL_FACTS(ADD_FACT)
        tl_walk_close(walk);
    }
    tl_processes_free(&all);
}

static void add_processes(tl_walk *walk) {
    const tl_roster *processes = &walk->trace->processes;
    tl_map taken = tl_map_make(&tl_heap);
    uint64_t spare = TL_FIRST_SPARE_ID - 1;
    for (size_t i = 0; i < tl_roster_count(processes); i++)
        walk->failed |= !tl_map_put(&taken, tl_roster_at(processes, i)->system_id);
    for (size_t i = 0; i < tl_roster_count(processes) && !walk->failed; i++) {
        const tl_member *process = tl_roster_at(processes, i);
        bool is_taken = tl_map_find(&taken, process->system_id)->number++;
        while (is_taken && tl_map_find(&taken, ++spare)) {
        }
        walk->format->process(walk->format->context, process,
                              is_taken ? spare : process->system_id);
    }
    tl_map_free(&taken);
}

static void add_threads(tl_walk *walk) {
    const tl_trace *trace = walk->trace;
    for (size_t i = 0; i < tl_roster_count(&trace->threads); i++) {
        const tl_member *thread = tl_roster_at(&trace->threads, i);
        tl_walk_name_row(walk, thread, thread->id, 1);
        walk->last_tid = tl_max(walk->last_tid, thread->id);
    }
}

static void add_zones(void *context, const tl_zone *zones, size_t count) {
    exporter *self = context;
    for (const tl_zone *zone = zones; zone < zones + count; zone++) {
        if (!tl_walk_zones_take(&self->zones, zone))
            continue;
        tl_site site = tl_site_decode(tl_reader_site(&self->reader, zone->site));
        tl_walk_zones_add(&self->zones, zone, &site, self->span_key | zone->site);
    }
}

static void note_open(void *context, const tl_zone *zone) {
    tl_walk_zones_await(&((exporter *)context)->zones, zone);
}

static void add_record(void *context, uint32_t thread, const tl_record *record) {
    exporter *self = context;
    tl_site site = tl_site_decode(tl_reader_site(&self->reader, record->site));
    site.stack = record->stack ? tl_site_decode(tl_reader_site(&self->reader, record->stack)).stack
                               : tl_text_of("");
    if (record->kind < TL_RECORD_KINDS)
        self->kinds |= UINT64_C(1) << record->kind;
    if (record->kind >= TL_RECORD_ZONE_TEXT && record->kind <= TL_RECORD_ZONE_STRING)
        tl_walk_zones_attach(&self->zones, thread, record, site.name);
    else if (record->kind == TL_RECORD_ZONE_STACK)
        tl_walk_zones_attach_stack(&self->zones, thread, record, site.stack);
    else if (record->kind == TL_RECORD_FIBER)
        tl_walk_zones_switch_fiber(&self->zones, thread, record);
    else if (tl_walk_keeps(&self->walk, record->time_ns))
        tl_walk_add_record(&self->walk, thread, record, &site);
}

static void add_pairs(tl_walk *walk, uint64_t kinds) {
    static const struct {
        uint64_t kinds; /* without any of these, its reading is spared */
        void (*add)(tl_walk *walk);
    } parts[] = {{TL_KIND(FRAME_BEGIN) | TL_KIND(FRAME_IMAGE), tl_walk_add_frames},
                 {TL_FLOW_KINDS | TL_ASYNC_KINDS, tl_walk_add_flows},
                 {TL_MEMORY_KINDS, tl_walk_add_memory},
                 {TL_LOCK_KINDS, tl_walk_add_locks},
                 {TL_KIND(GPU_BEGIN), tl_walk_add_gpu},
                 {TL_KIND(SWITCH), tl_walk_add_states}};
    for (size_t i = 0; i < TL_COUNT(parts) && !tl_walk_is_stopped(walk); i++)
        if (kinds & parts[i].kinds)
            parts[i].add(walk);
}

/* A block's times cover the start of each zone that ends in it, but its arguments, and a fiber's
 * leaving, may be in any block on the way there. So reading goes on while those are awaited. */
static void add_events(exporter *self) {
    tl_walk *walk = &self->walk;
    const tl_trace *trace = walk->trace;
    bool has_details = walk->format->argument;
    tl_visitor visitor = {.zones = add_zones,
                          .record = has_details ? add_record : NULL,
                          .open = has_details && walk->to_ns < trace->last_ns ? note_open : NULL,
                          .context = self};
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace->spans) && !tl_walk_is_stopped(walk); i++) {
        const tl_span *span = &TL_ITEMS(tl_span, &trace->spans)[i];
        bool is_wanted = span->last_ns >= walk->from_ns &&
                         (span->first_ns < walk->to_ns || tl_walk_zones_are_awaited(&self->zones));
        bool has_end = trace->end_block >= span->start && trace->end_block < span->end;
        if (!is_wanted && !has_end && trace->skips_checks)
            continue;
        self->span_key = (uint64_t)(i + 1) << 32;
        tl_reader_enter(&self->reader, span);
        tl_reader_visit_events(&self->reader, &visitor, walk->from_ns,
                               is_wanted ? UINT64_MAX : walk->to_ns);
    }
}

bool tl_walk_trace(const tl_export *job, const tl_walk_format *format) {
    tl_trace *trace = job->trace;
    tl_span_job range =
        tl_scan_job(trace, &(tl_filter){.from_ns = job->from_ns, .to_ns = job->to_ns});
    exporter self = {{job, trace, format, range.from_ns, range.to_ns,
                      .arguments = tl_buffer_make(&tl_heap), .scratch = tl_buffer_make(&tl_heap)},
                     .reader = tl_reader_make(trace)};
    tl_walk *walk = &self.walk;
    self.zones = tl_walk_zones_make(walk);
    if (format->symbols) {
        tl_symbols_start(format->symbols);
        walk->failed = !tl_symbols_load(format->symbols, trace);
    }
    add_processes(walk);
    add_threads(walk);
    if (format->argument)
        add_facts(walk);
    add_events(&self);
    tl_walk_zones_finish(&self.zones);
    walk->failed |= !tl_reader_free(&self.reader);
    /* GPU zones and thread states can start in a range that has none of their records. */
    if (format->argument)
        add_pairs(walk, self.kinds | (job->from_ns ? TL_KIND(GPU_BEGIN) | TL_KIND(SWITCH) : 0));
    if (format->symbols)
        tl_symbols_free(format->symbols);
    bool ok = !walk->failed && !walk->arguments.failed && !walk->scratch.failed;
    tl_buffer_free(&walk->arguments);
    tl_buffer_free(&walk->scratch);
    return ok;
}
