/* One table as CSV or as JSON Lines. */
#include "convert/tables.h"

typedef struct {
    tl_printer printer;
    tl_column columns[2 * TL_TABLE_COLUMN_LIMIT];
} output;

/* Values are written as SQL gives them, so that all three formats agree. */
static bool start(void *context, tl_columns columns) {
    output *self = context;
    for (size_t i = 0; i < columns.count; i++)
        self->columns[i] = (tl_column){columns.items[i].name, .type = TL_VALUE_MIXED};
    self->printer.columns = (tl_columns){self->columns, columns.count};
    if (self->printer.style == TL_STYLE_CSV)
        tl_printer_start(&self->printer, &(tl_table){.columns = self->printer.columns}, 0, true);
    return true;
}

static bool add_csv(void *context, const tl_value *row) {
    tl_printer *printer = &((output *)context)->printer;
    tl_printer_add(printer, row);
    return !ferror(printer->out);
}

static bool add_jsonl(void *context, const tl_value *row) {
    tl_printer *printer = &((output *)context)->printer;
    tl_buffer *line = &printer->line;
    line->size = 0;
    tl_buffer_add_byte(line, '{');
    tl_row_members_json(line, printer->columns, row);
    tl_buffer_add_string(line, "}\n");
    return !line->failed && fwrite(line->data, 1, line->size, printer->out) == line->size;
}

static bool write_table(tl_tables_export *job, tl_style style,
                        bool (*add)(void *context, const tl_value *row)) {
    output self = {.printer = {job->out, style, .line = tl_buffer_make(&tl_heap)}};
    bool ok = tl_tables_walk(job, job->tables[0], &(tl_sql_visitor){start, add, &self});
    return (tl_printer_finish(&self.printer) || tl_error_set(&job->error, "out of memory")) && ok;
}

bool tl_tables_csv(tl_tables_export *job) {
    return write_table(job, TL_STYLE_CSV, add_csv);
}

/* The printer only lends its buffer. In the style of text, it adds nothing of its own. */
bool tl_tables_jsonl(tl_tables_export *job) {
    return write_table(job, TL_STYLE_TEXT, add_jsonl);
}
