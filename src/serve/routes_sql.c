/* Queries in SQL. docs/sql.md describes these routes. */
#include "serve/route.h"

#include "query/sql.h"

#include <inttypes.h>

enum { USUAL_ROWS = 1000, MOST_ROWS = 10000, MOST_TEXT = 4096, MOST_BYTES = 16 << 20 };
#define MOST_EXACT (INT64_C(1) << 53)

typedef struct {
    tl_buffer *out;
    size_t columns;
    uint64_t rows, limit;
    bool more, has_cut_text;
} page;

static void add_names(tl_buffer *out, tl_columns columns) {
    tl_buffer_add_string(out, "\"columns\":[");
    for (size_t i = 0; i < columns.count; i++) {
        tl_buffer_add_string(out, i ? "," : "");
        tl_text_json(out, tl_text_of(columns.items[i].name));
    }
    tl_buffer_add_byte(out, ']');
}

static bool start(void *context, tl_columns columns) {
    page *self = context;
    self->columns = columns.count;
    tl_buffer_add_byte(self->out, '{');
    add_names(self->out, columns);
    tl_buffer_add_string(self->out, ",\"rows\":[");
    return true;
}

static void add_text(page *self, tl_text text) {
    size_t size = tl_min(text.size, MOST_TEXT);
    for (int i = 0; i < 3 && size < text.size && (text.data[size] & 0xc0) == 0x80; i++)
        size--; /* to the start of a character */
    self->has_cut_text |= size < text.size;
    tl_text_json(self->out, (tl_text){text.data, size});
}

static bool add_row(void *context, const tl_value *row) {
    page *self = context;
    tl_buffer *out = self->out;
    if ((self->more = self->rows == self->limit || out->size > MOST_BYTES))
        return false;
    tl_buffer_add_string(out, self->rows++ ? ",\n[" : "\n[");
    for (const tl_value *value = row; value < row + self->columns; value++) {
        tl_buffer_add_string(out, value > row ? "," : "");
        if (value->absent)
            tl_buffer_add_string(out, "null");
        else if (value->type == TL_VALUE_TEXT)
            add_text(self, value->text);
        else if (value->type == TL_VALUE_REAL)
            tl_text_json_real(out, value->real);
        else if (value->integer < -MOST_EXACT || value->integer > MOST_EXACT)
            tl_text_format(out, "\"%" PRId64 "\"", value->integer);
        else
            tl_text_format(out, "%" PRId64, value->integer);
    }
    tl_buffer_add_byte(out, ']');
    return !out->failed;
}

static bool answer_query(tl_request *request) {
    const char *query = tl_request_text(request, "query");
    page self = {&request->body, .limit = USUAL_ROWS};
    if (!query)
        return tl_request_fail(request, 400, "query is missing");
    if (!tl_request_number(request, "limit", MOST_ROWS, &self.limit))
        return false;
    tl_error error;
    tl_sql *sql = tl_sql_open(request->trace, &error);
    if (!sql)
        return tl_request_fail(request, 500, "%s", error.message);
    bool ok = tl_sql_run(sql, query, &(tl_sql_visitor){start, add_row, &self}, &error);
    tl_sql_close(sql);
    tl_text_format(&request->body, "],\"more\":%s,\"text_cut\":%s}\n", self.more ? "true" : "false",
                   self.has_cut_text ? "true" : "false");
    return ok || tl_request_fail(request, 400, "%s", error.message);
}

static bool answer_tables(tl_request *request) {
    tl_buffer *out = &request->body;
    const tl_sql_table *table;
    for (size_t i = 0; (table = tl_sql_table_at(i)); i++) {
        tl_text_format(out, "%s\n{\"name\":\"%s\",\"purpose\":", i ? "," : "{\"tables\":[",
                       table->name);
        tl_text_json(out, tl_text_of(table->purpose));
        tl_buffer_add_byte(out, ',');
        add_names(out, *table->columns);
        tl_buffer_add_byte(out, '}');
    }
    tl_buffer_add_string(out, "]}\n");
    return true;
}

const tl_route tl_sql_routes[] = {
    {"/api/sql", "query limit", answer_query, .is_long = true},
    {"/api/sql/tables", .answer = answer_tables},
    {0},
};
