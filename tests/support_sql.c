#include "support_sql.h"

#include "base/hash.h"
#include "base/text.h"
#include "query/sql.h"

#include <inttypes.h>

bool sql_met_damage;
static uint64_t bytes_read;

typedef struct {
    tl_buffer text;
    size_t columns, rows;
    uint64_t sum; /* of the rows' hashes */
} gathered;

static bool note_columns(void *context, tl_columns columns) {
    ((gathered *)context)->columns = columns.count;
    return true;
}

static bool note_row(void *context, const tl_value *row) {
    gathered *self = context;
    size_t start = self->text.size;
    for (const tl_value *value = row; value < row + self->columns; value++) {
        if (value->absent)
            tl_buffer_add_string(&self->text, "NULL");
        else if (value->type == TL_VALUE_TEXT)
            tl_buffer_add(&self->text, value->text.data, value->text.size);
        else if (value->type == TL_VALUE_REAL)
            tl_text_format(&self->text, "%g", value->real);
        else
            tl_text_format(&self->text, "%" PRId64, value->integer);
        tl_buffer_add_byte(&self->text, value + 1 < row + self->columns ? ',' : ' ');
    }
    self->rows++;
    self->sum += tl_hash(self->text.data + start, self->text.size - start);
    return true;
}

/* 0 if the kernel does not count. */
static uint64_t read_so_far(void) {
    char line[64] = "rchar: 0";
    FILE *file = fopen("/proc/self/io", "re");
    if (file) {
        assert_non_null(fgets(line, sizeof line, file));
        (void)fclose(file);
    }
    return strtoull(line + strlen("rchar: "), NULL, 10);
}

uint64_t sql_bytes_read(void) {
    if (!bytes_read) {
        print_message("skipped: this kernel has no /proc/self/io\n");
        skip();
    }
    return bytes_read;
}

static gathered gather(const char *query) {
    tl_trace trace;
    tl_error error;
    assert_true(tl_trace_open(&trace, TRACE, &error));
    tl_sql *sql = tl_sql_open(&trace, &error);
    assert_non_null(sql);
    gathered result = {.text = tl_buffer_make(&tl_heap)};
    uint64_t before = read_so_far();
    bool ok = tl_sql_run(sql, query, &(tl_sql_visitor){note_columns, note_row, &result}, &error);
    bytes_read = read_so_far() - before;
    sql_met_damage = trace.damaged;
    tl_sql_close(sql);
    tl_trace_close(&trace);
    tl_buffer_add_byte(&result.text, '\0');
    (void)keep(result.text.data);
    if (!ok)
        fail_msg("%s: %s", query, error.message);
    return result;
}

const char *sql_rows(const char *query) {
    return (const char *)gather(query).text.data;
}

size_t assert_same_as_on_copies(const char *const *tables, const char *query) {
    const char *copies = "";
    for (; *tables; tables++)
        copies = format("%s%s %s AS MATERIALIZED (SELECT * FROM main.%s)", copies,
                        *copies ? "," : "WITH", *tables, *tables);
    gathered expected = gather(format("%s %s", copies, query)), actual = gather(query);
    if (actual.rows != expected.rows || actual.sum != expected.sum)
        fail_msg("%s\ngave %zu rows: %.300s\nnot %zu: %.300s", query, actual.rows, actual.text.data,
                 expected.rows, expected.text.data);
    return actual.rows;
}
