/* A query's rows as text, JSON or CSV. Unlike a report's, its columns may have any names, any type
 * in each row, and be very many. */
#include "query/sql.h"

#include "base/text.h"
#include "query/table_listing.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    tl_listing listing; /* for text that fits; otherwise only its printer is used */
    tl_column *columns;
    tl_buffer names, cell;
    bool has_started, is_listed;
} output;

static void add_name(tl_buffer *out, tl_style style, const char *name) {
    size_t start = out->size;
    (style == TL_STYLE_JSON  ? tl_text_json
     : style == TL_STYLE_CSV ? tl_text_csv
                             : tl_text_plain)(out, tl_text_of(name));
    if (style == TL_STYLE_JSON && !out->failed) { /* the printer adds the quotes */
        out->size -= 2;
        memmove(out->data + start, out->data + start + 1, out->size - start);
    }
    tl_buffer_add_byte(out, '\0');
}

static bool start(void *context, tl_columns given) {
    output *self = context;
    tl_printer *printer = &self->listing.printer;
    for (size_t i = 0; i < given.count; i++)
        add_name(&self->names, printer->style, given.items[i].name);
    if (self->names.failed || !(self->columns = calloc(given.count + 1, sizeof *self->columns)))
        return false;
    const char *name = (const char *)self->names.data;
    for (size_t i = 0; i < given.count; name += strlen(name) + 1, i++)
        self->columns[i] = (tl_column){name, name, TL_VALUE_MIXED};
    self->listing.columns = (tl_columns){self->columns, given.count};
    self->has_started = true;
    self->is_listed =
        printer->style == TL_STYLE_TEXT && given.count && given.count <= TL_TABLE_COLUMN_LIMIT;
    if (printer->style != TL_STYLE_TEXT)
        tl_printer_start(printer, &(tl_table){.columns = self->listing.columns}, 0, true);
    return true;
}

enum { NUMBER_SIZE = 32 };

/* Integers are exact, so that they can go into the next query. */
static tl_value readable(tl_value value, char storage[NUMBER_SIZE]) {
    if (value.absent)
        value.shown = tl_text_of("-");
    else if (value.type == TL_VALUE_INTEGER)
        value.shown = tl_text_of(sqlite3_snprintf(NUMBER_SIZE, storage, "%lld", value.integer));
    else if (value.type == TL_VALUE_REAL)
        value.shown = tl_text_of(sqlite3_snprintf(NUMBER_SIZE, storage, "%!.15g", value.real));
    else if (!value.text.size)
        value.shown = tl_text_of("''");
    return value;
}

static bool list_row(output *self, const tl_value *row) {
    tl_value cells[TL_TABLE_COLUMN_LIMIT];
    char numbers[TL_TABLE_COLUMN_LIMIT][NUMBER_SIZE];
    for (size_t i = 0; i < self->listing.columns.count; i++) {
        cells[i] = readable(row[i], numbers[i]);
        if (!row[i].absent && row[i].type == TL_VALUE_TEXT && !self->listing.streaming)
            self->columns[i].type = TL_VALUE_TEXT; /* which aligns it to the left */
    }
    return tl_listing_add(&self->listing, cells);
}

/* A line for each column, where there are too many for a table. */
static void print_lines(output *self, const tl_value *row) {
    self->cell.size = 0;
    tl_buffer_add_string(&self->cell, self->listing.count++ ? "\n" : "");
    for (size_t i = 0; i < self->listing.columns.count; i++) {
        char number[NUMBER_SIZE];
        tl_text_format(&self->cell, "%-20s ", self->columns[i].name);
        tl_value_readable(&self->cell, TL_VALUE_MIXED, readable(row[i], number));
        tl_buffer_add_byte(&self->cell, '\n');
    }
    (void)fwrite(tl_buffer_text(&self->cell).data, 1, self->cell.size, self->listing.printer.out);
}

static bool take_row(void *context, const tl_value *row) {
    output *self = context;
    tl_printer *printer = &self->listing.printer;
    if (self->is_listed)
        return list_row(self, row);
    if (printer->style == TL_STYLE_TEXT)
        print_lines(self, row);
    else
        tl_printer_add(printer, row);
    return !ferror(printer->out);
}

bool tl_sql_print(tl_sql *sql, const char *query, tl_style style, FILE *out, tl_error *error) {
    output self = {
        .listing = {{.out = out, .style = style}, .sort = TL_UNSORTED, .limit = SIZE_MAX}};
    self.names = self.cell = tl_buffer_make(&tl_heap);
    bool ok = tl_sql_run(sql, query, &(tl_sql_visitor){start, take_row, &self}, error);
    if (ok && !(self.has_started && !self.cell.failed &&
                (self.is_listed ? tl_listing_finish(&self.listing)
                                : tl_printer_finish(&self.listing.printer))))
        ok = tl_error_set(error, "out of memory");
    tl_listing_abandon(&self.listing);
    tl_buffer_free(&self.names);
    tl_buffer_free(&self.cell);
    free(self.columns);
    return ok;
}
