#include "support_import.h"

#include "base/text.h"
#include "format/reader.h"

#include <fcntl.h>
#include <inttypes.h>

void write_json(const char *text) {
    char *json = keep(strdup(text));
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    write_file(INPUT, tl_text_of(json));
}

const char *import_json(const char *text) {
    write_json(text);
    return assert_exit(RUN(TICKLINE, "import", INPUT, "-o", TRACE), 0)->errors;
}

const char *refuse_json(const char *text) {
    write_json(text);
    (void)unlink(TRACE);
    const process *child = assert_exit(RUN(TICKLINE, "import", INPUT, "-o", TRACE), 2);
    assert_int_not_equal(access(TRACE, F_OK), 0);
    return child->errors;
}

bool import_here(tl_import_sizes sizes, tl_import_result *result, tl_error *error) {
    (void)unlink(TRACE);
    int descriptor = open(TRACE, O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
    assert_true(descriptor >= 0);
    bool ok = tl_import(INPUT, descriptor, TRACE, sizes, result, error);
    close(descriptor);
    return ok;
}

long long sum_by_name(const json_t *rows, const char *name, const char *key) {
    long long sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (strcmp(string(json_array_get(rows, i), "name"), name) == 0)
            sum += number(json_array_get(rows, i), key);
    return sum;
}

typedef struct {
    uint64_t time_ns;
    const char *text;
} timed_line;

void add_line(tl_buffer *lines, uint64_t time_ns, const char *line) {
    tl_buffer_add(lines, &(timed_line){time_ns, line}, sizeof(timed_line));
}

static int compare_lines(const void *left, const void *right) {
    const timed_line *a = left, *b = right;
    return a->time_ns != b->time_ns ? (a->time_ns < b->time_ns ? -1 : 1) : strcmp(a->text, b->text);
}

const char *join_lines(tl_buffer *lines) {
    tl_buffer all = tl_buffer_make(&tl_heap);
    if (lines->size)
        qsort(lines->data, TL_LENGTH(timed_line, lines), sizeof(timed_line), compare_lines);
    for (size_t i = 0; i < TL_LENGTH(timed_line, lines); i++)
        tl_text_format(&all, "%s\n", TL_ITEMS(timed_line, lines)[i].text);
    tl_buffer_add_byte(&all, '\0');
    tl_buffer_free(lines);
    return keep(all.data);
}

void assert_same_lines(const char *found, const char *expected) {
    size_t line = 0;
    for (size_t at = 0; found[at] == expected[at]; at++) {
        if (!found[at])
            return;
        line = found[at] == '\n' ? at + 1 : line;
    }
    fail_msg("found:\n%.400s\nwhere this was expected:\n%.400s", found + line, expected + line);
}

typedef struct {
    tl_trace trace;
    tl_reader reader;
    tl_buffer lines;
} listing;

static const char *thread_label(const listing *self, uint32_t id) {
    const tl_member *thread = tl_roster_find(&self->trace.threads, id);
    if (!thread)
        return "-";
    tl_text name = tl_trace_name(&self->trace, thread);
    return name.size ? format("%.*s", (int)name.size, name.data) : format("%u", thread->system_id);
}

static void list_zones(void *context, const tl_zone *zones, size_t count) {
    static const char *const fates[] = {"", " unfinished", " end_lost", " began_before"};
    listing *self = context;
    for (const tl_zone *zone = zones; zone < zones + count; zone++) {
        tl_text name = tl_site_decode(tl_reader_site(&self->reader, zone->site)).name;
        uint64_t start_ns = zone->start_ns - self->trace.header.origin_ns;
        add_line(&self->lines, start_ns,
                 format("%s %" PRIu64 "+%" PRIu64 " %u %.*s%s", thread_label(self, zone->thread),
                        start_ns, zone->duration_ns, zone->depth, (int)name.size, name.data,
                        fates[zone->fate]));
    }
}

static void list_record(void *context, uint32_t thread, const tl_record *record) {
    listing *self = context;
    tl_text name = tl_site_decode(tl_reader_site(&self->reader, record->site)).name;
    uint64_t time_ns = record->time_ns - self->trace.header.origin_ns;
    double real;
    memcpy(&real, &record->value, sizeof real);
    const char *value = record->kind == TL_RECORD_PLOT || record->kind == TL_RECORD_ZONE_REAL
                            ? format("%.17g", real)
                            : format("%" PRId64, (int64_t)record->value);
    add_line(&self->lines, time_ns,
             format("%s %" PRIu64 " %u %.*s %s %" PRIu64 " %.*s", thread_label(self, thread),
                    time_ns, record->kind, (int)name.size, name.data, value, record->extra,
                    (int)record->text.size, record->text.size ? record->text.data : ""));
}

static const char *list(const char *path, tl_visitor visitor) {
    listing self = {.lines = tl_buffer_make(&tl_heap)};
    tl_error error;
    if (!tl_trace_open(&self.trace, path, &error))
        fail_msg("%s", error.message);
    self.reader = tl_reader_make(&self.trace);
    visitor.context = &self;
    for (size_t i = 0; i < TL_LENGTH(tl_span, &self.trace.spans); i++) {
        tl_reader_enter(&self.reader, &TL_ITEMS(tl_span, &self.trace.spans)[i]);
        tl_reader_visit_events(&self.reader, &visitor, 0, UINT64_MAX);
    }
    assert_true(tl_reader_free(&self.reader));
    assert_false(self.trace.damaged);
    tl_trace_close(&self.trace);
    return join_lines(&self.lines);
}

const char *zone_lines(const char *path) {
    return list(path, (tl_visitor){.zones = list_zones});
}

const char *record_lines(const char *path) {
    return list(path, (tl_visitor){.record = list_record});
}
