/* A table's rows, with where and when they come from. */
#include "convert/tables.h"

#include "base/hash.h"
#include "query/processes.h"

#include <inttypes.h>

enum { TRACE_ID, HOST, WALL, ADDED };
enum { ID_SIZE = 17 };

#define NO_COLUMN SIZE_MAX
/* Beside the texts of a trace's `names`, of which 0 is the empty one. */
#define SEVERAL_HOSTS UINT32_MAX

typedef struct {
    const tl_tables_export *job;
    const tl_sql_visitor *visitor;
    tl_processes processes;
    tl_map hosts;       /* 1 + a pid, to 1 + its host */
    uint32_t only_host; /* of all processes */
    size_t count;       /* of the table's columns */
    size_t time, thread, process, pid, own_host;
    tl_column columns[ADDED + TL_TABLE_COLUMN_LIMIT];
    tl_value row[ADDED + TL_TABLE_COLUMN_LIMIT];
} walk;

static uint64_t mixed(uint64_t hash, uint64_t value) {
    return tl_hash((uint64_t[]){hash, value}, 2 * sizeof(uint64_t));
}

/* The same for a copy, and after `symbolize`, which leaves summaries alone. Users store it, so what
 * goes into it must never change. */
static void make_trace_id(tl_trace *trace, char id[ID_SIZE]) {
    uint64_t hash = mixed(trace->header.origin_ns, trace->header.wall_ns);
    for (size_t i = 0; i < TL_LENGTH(tl_span, &trace->spans); i++) {
        const tl_span *span = &TL_ITEMS(tl_span, &trace->spans)[i];
        uint64_t blocks[] = {span->whole_names, span->summary};
        tl_block_header header;
        for (size_t j = 0; span->summary && j < TL_COUNT(blocks); j++)
            if (blocks[j] && tl_trace_find_block(trace, &blocks[j], span->end, &header))
                hash = mixed(hash, header.payload_checksum);
    }
    (void)snprintf(id, ID_SIZE, "%016" PRIx64, mixed(hash, trace->last_ns));
}

static uint32_t host_of_process(const walk *self, uint32_t process) {
    return tl_processes_kinship(&self->processes, process)->host;
}

static bool find_hosts(walk *self) {
    const tl_roster *roster = &self->job->trace->processes;
    if (!tl_processes_update(&self->processes))
        return false;
    for (size_t i = 0; i < tl_roster_count(roster); i++) {
        const tl_member *process = tl_roster_at(roster, i);
        uint32_t host = host_of_process(self, process->id);
        tl_map_entry *known = tl_map_put(&self->hosts, 1 + (uint64_t)process->system_id);
        if (!known)
            return false;
        known->number =
            1 + (uint64_t)(!known->number || known->number - 1 == host ? host : SEVERAL_HOSTS);
        self->only_host = !i || self->only_host == host ? host : SEVERAL_HOSTS;
    }
    return true;
}

static bool has(const tl_value *row, size_t column) {
    return column != NO_COLUMN && !row[column].absent;
}

/* Hosts can have equal pids, so those are the last resort. */
static uint32_t host_of_row(const walk *self, const tl_value *row) {
    if (self->only_host != SEVERAL_HOSTS)
        return self->only_host;
    if (has(row, self->process))
        return host_of_process(self, (uint32_t)row[self->process].number);
    if (has(row, self->thread))
        return host_of_process(
            self, tl_trace_process_of(self->job->trace, (uint32_t)row[self->thread].number));
    const tl_map_entry *known =
        has(row, self->pid) ? tl_map_find(&self->hosts, 1 + row[self->pid].number) : NULL;
    return known ? (uint32_t)(known->number - 1) : SEVERAL_HOSTS;
}

static bool take_row(void *context, const tl_value *row) {
    walk *self = context;
    const tl_trace *trace = self->job->trace;
    uint32_t host = host_of_row(self, row);
    self->row[HOST] = has(row, self->own_host) ? row[self->own_host]
                      : host && host != SEVERAL_HOSTS
                          ? tl_text_value(tl_intern_get(&trace->names, host))
                          : TL_ABSENT;
    self->row[WALL].number =
        trace->header.wall_ns + (has(row, self->time) ? row[self->time].number : 0);
    for (size_t from = 0, to = ADDED; from < self->count; from++)
        if (from != self->own_host)
            self->row[to++] = row[from];
    return self->visitor->row(self->visitor->context, self->row);
}

static size_t column_named(const tl_sql_table *table, const char *name) {
    for (size_t i = 0; name && i < table->columns->count; i++)
        if (strcmp(table->columns->items[i].name, name) == 0)
            return i;
    return NO_COLUMN;
}

static tl_columns describe(walk *self, const tl_sql_table *table) {
    self->count = table->columns->count;
    self->time = column_named(table, table->time ? table->time : "start_ns"); /* as in `why` */
    self->thread = column_named(table, table->thread);
    self->process = column_named(table, "process_id");
    self->pid = column_named(table, "pid");
    self->own_host = column_named(table, "host");
    self->columns[TRACE_ID] = (tl_column){"trace_id", .type = TL_VALUE_TEXT};
    self->columns[HOST] = (tl_column){"host", .type = TL_VALUE_TEXT};
    self->columns[WALL] = (tl_column){"wall_ns", .type = TL_VALUE_INTEGER};
    size_t count = ADDED;
    for (size_t i = 0; i < self->count; i++)
        if (i != self->own_host)
            self->columns[count++] = table->columns->items[i];
    return (tl_columns){self->columns, count};
}

static void make_query(tl_buffer *query, const tl_tables_export *job, const tl_sql_table *table) {
    tl_text_format(query, "SELECT * FROM \"%s\" WHERE 1", table->name);
    if (table->time && job->from_ns)
        tl_text_format(query, " AND %s >= %" PRIu64, table->time, job->from_ns);
    if (table->time && job->to_ns != UINT64_MAX)
        tl_text_format(query, " AND %s < %" PRIu64, table->time, job->to_ns);
    tl_buffer_add_byte(query, '\0');
}

bool tl_tables_walk(tl_tables_export *job, const tl_sql_table *table,
                    const tl_sql_visitor *visitor) {
    walk self = {job, visitor, tl_processes_make(job->trace), .hosts = tl_map_make(&tl_heap)};
    char id[ID_SIZE];
    make_trace_id(job->trace, id);
    self.row[TRACE_ID] = tl_text_value(tl_text_of(job->trace_id ? job->trace_id : id));
    self.row[WALL] = (tl_value){.type = TL_VALUE_INTEGER, .absent = !job->trace->header.wall_ns};
    tl_buffer query = tl_buffer_make(&tl_heap);
    make_query(&query, job, table);

    tl_sql *sql = NULL;
    bool ok =
        ((find_hosts(&self) && !query.failed) || tl_error_set(&job->error, "out of memory")) &&
        (sql = tl_sql_open(job->trace, &job->error));
    if (ok && visitor->start(visitor->context, describe(&self, table)))
        ok = tl_sql_run(sql, (const char *)query.data,
                        &(tl_sql_visitor){.row = take_row, .context = &self}, &job->error);
    if (sql)
        tl_sql_close(sql);
    tl_buffer_free(&query);
    tl_map_free(&self.hosts);
    tl_processes_free(&self.processes);
    return ok;
}
