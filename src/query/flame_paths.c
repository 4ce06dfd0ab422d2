#include "query/flame_paths.h"

#include "query/table_cells.h"

#include <inttypes.h>

enum { PATH, COUNT, TOTAL, SELF, MAX, FILE_NAME, LINE, COLUMNS };

static const tl_column columns[COLUMNS] = {
    {"path", "path", TL_VALUE_TEXT},    {"count", "count", TL_VALUE_COUNT},
    {"total_ns", "total", TL_VALUE_NS}, {"self_ns", "self", TL_VALUE_NS},
    {"max_ns", "max", TL_VALUE_NS},     TL_SOURCE_COLUMNS("", "source"),
};

const tl_columns tl_flame_columns = TL_COLUMNS_OF(columns);

/* Returns false once no more rows are of use. */
typedef bool take_row(void *context, const tl_value *row);

typedef struct {
    const tl_flame_paths *paths;
    take_row *take;
    void *context;
    tl_buffer path, thread_name;
} walk;

static bool add_row(walk *self, tl_text name, tl_value *row) {
    size_t start = self->path.size + (self->path.size > 0);
    tl_buffer_add_string(&self->path, self->path.size ? ";" : "");
    tl_buffer_add(&self->path, name.data, name.size);
    for (size_t at = start; at < self->path.size; at++)
        if (self->path.data[at] == ';')
            self->path.data[at] = ',';
    row[PATH] = tl_text_value(tl_buffer_text(&self->path));
    return !tl_patterns_keep(self->paths->names, name) || self->take(self->context, row);
}

static tl_text name_thread(walk *self, uint32_t id) {
    const tl_trace *trace = self->paths->trace;
    const tl_member *thread = tl_roster_find(&trace->threads, id);
    tl_text name = tl_intern_get(&trace->names, thread ? thread->name : 0);
    tl_buffer *out = &self->thread_name;
    out->size = 0;
    tl_buffer_add(out, name.data, name.size);
    if (!name.size)
        tl_text_format(out, "thread %" PRIu32, thread ? thread->system_id : 0);
    if (thread && tl_roster_count(&trace->processes) > 1)
        tl_text_format(out, " (pid %" PRIu32 ")", tl_trace_process_id(trace, thread->process));
    return tl_buffer_text(out);
}

static bool add_node(walk *self, const tl_flame_node *node) {
    const tl_flame_tree *tree = self->paths->tree;
    tl_site site = {0};
    if (tl_flame_has_site(tree, node)) {
        site = tl_site_decode(tl_intern_get(&tree->sites, node->label));
    } else {
        site.name = name_thread(self, node->label);
    }
    tl_value row[COLUMNS] = {[COUNT] = tl_number_value(node->count),
                             [TOTAL] = tl_number_value(node->total_ns),
                             [SELF] = tl_number_value(node->self_ns),
                             [MAX] = node->count ? tl_number_value(node->longest.duration_ns)
                                                 : TL_ABSENT,
                             [FILE_NAME] = site.file.size ? tl_text_value(site.file) : TL_ABSENT,
                             [LINE] = site.file.size ? tl_number_value(site.line) : TL_ABSENT};
    return add_row(self, site.name, row);
}

static bool add_folded(walk *self, const tl_flame_node *node) {
    tl_value time = tl_number_value(node->folded_ns);
    tl_value row[COLUMNS] = {
        [COUNT] = tl_number_value(node->folded_count), time, time, TL_ABSENT, TL_ABSENT, TL_ABSENT};
    return add_row(self, tl_text_of("(other)"), row);
}

static bool each_path(const tl_flame_paths *paths, take_row *take, void *context) {
    uint32_t count = tl_flame_count(paths->tree);
    size_t *lengths = tl_allocate_zeroed(&tl_heap, count * sizeof *lengths); /* of their paths */
    if (!lengths)
        return false;
    walk self = {paths, take, context, tl_buffer_make(&tl_heap), tl_buffer_make(&tl_heap)};
    bool more = true;
    for (uint32_t i = 0; i < count && more; i++) {
        const tl_flame_node *node = tl_flame_at(paths->tree, i);
        self.path.size = lengths[node->parent];
        more = i == TL_FLAME_ROOT || add_node(&self, node);
        lengths[i] = self.path.size;
        more = more && (!node->folded_count || add_folded(&self, node));
    }
    bool ok = !self.path.failed && !self.thread_name.failed;
    tl_buffer_free(&self.thread_name);
    tl_buffer_free(&self.path);
    tl_release(&tl_heap, lengths, count * sizeof *lengths);
    return ok;
}

static bool list_row(void *listing, const tl_value *row) {
    return tl_listing_add(listing, row);
}

bool tl_flame_list(const tl_flame_paths *paths, tl_listing *listing) {
    return each_path(paths, list_row, listing);
}

typedef struct {
    FILE *out;
    tl_buffer line;
} printer;

static bool print_row(void *context, const tl_value *row) {
    printer *self = context;
    if (!row[SELF].number)
        return true;
    self->line.size = 0;
    tl_text_plain(&self->line, row[PATH].text);
    tl_text_format(&self->line, " %" PRIu64 "\n", row[SELF].number);
    return fwrite(tl_buffer_text(&self->line).data, self->line.size, 1, self->out) == 1;
}

bool tl_flame_print_folded(const tl_flame_paths *paths, FILE *out) {
    printer self = {out, tl_buffer_make(&tl_heap)};
    bool ok = each_path(paths, print_row, &self) && !self.line.failed;
    tl_buffer_free(&self.line);
    return ok;
}
