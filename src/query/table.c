#include "query/table.h"

#include "base/text.h"

#include <stdlib.h>

/* One very long name should not push every other row's numbers off the screen. */
enum { WIDEST_ALIGNED = 48 };

size_t tl_table_find(const tl_table *table, const char *name) {
    size_t column = 0, size = strlen(name);
    for (; column < table->column_count; column++) {
        const char *full = table->columns[column].name;
        if (strncmp(full, name, size) == 0 && (!full[size] || strcmp(full + size, "_ns") == 0))
            break;
    }
    return column;
}

static bool is_text(tl_value_type type) {
    return type == TL_VALUE_TEXT || type == TL_VALUE_PATH;
}

typedef struct {
    uint64_t key; /* the sort column's number, or its text's first bytes, made to ascend */
    uint32_t row;
} sort_entry;

typedef struct {
    const tl_table *table;
    size_t column;
    bool reversed;
} sort_rule;

static int compare_column(const tl_table *table, size_t column, uint32_t a, uint32_t b) {
    tl_value first = table->value(table->source, a, column);
    tl_value second = table->value(table->source, b, column);
    return is_text(table->columns[column].type)
               ? tl_text_compare(first.text, second.text)
               : (first.number > second.number) - (first.number < second.number);
}

static int compare_entries(const void *left, const void *right, void *context) {
    const sort_entry *a = left, *b = right;
    const sort_rule *rule = context;
    const tl_table *table = rule->table;
    int order = (a->key > b->key) - (a->key < b->key);
    if (!order && is_text(table->columns[rule->column].type))
        order = compare_column(table, rule->column, a->row, b->row);
    for (size_t column = 0; !order && column < table->column_count; column++)
        if (table->columns[column].type <= TL_VALUE_LINE)
            order = compare_column(table, column, a->row, b->row);
    return rule->reversed ? -order : order;
}

static uint64_t sort_key(tl_value_type type, tl_value value) {
    if (!is_text(type))
        return type == TL_VALUE_LINE ? value.number : ~value.number;
    uint64_t key = 0;
    for (size_t i = 0; i < sizeof key; i++)
        key = key << 8 | (i < value.text.size ? (uint8_t)value.text.data[i] : 0);
    return key;
}

bool tl_table_sort(tl_table *table, size_t column, bool reversed) {
    sort_entry *entries = calloc(table->row_count + 1, sizeof *entries);
    if (!entries)
        return false;
    for (uint32_t row = 0; row < table->row_count; row++)
        entries[row] = (sort_entry){
            sort_key(table->columns[column].type, table->value(table->source, row, column)), row};
    qsort_r(entries, table->row_count, sizeof *entries, compare_entries,
            &(sort_rule){table, column, reversed});
    table->order.size = 0;
    for (size_t i = 0; i < table->row_count; i++)
        tl_buffer_add(&table->order, &entries[i].row, sizeof entries[i].row);
    free(entries);
    return !table->order.failed;
}

/* Row 0 is the headings; the data's rows count from 1 here. */
static tl_value value_at(const tl_table *table, size_t row, size_t column) {
    size_t index = table->order.size ? TL_ITEMS(uint32_t, &table->order)[row - 1] : row - 1;
    return table->value(table->source, index, column);
}

static void add_readable(tl_buffer *out, const tl_table *table, size_t row, size_t column) {
    if (row == 0) {
        tl_buffer_add_string(out, table->columns[column].heading);
        return;
    }
    tl_value value = value_at(table, row, column);
    switch (table->columns[column].type) {
    case TL_VALUE_PATH: {
        const char *slash = value.text.size ? memrchr(value.text.data, '/', value.text.size) : NULL;
        size_t skipped = slash ? (size_t)(slash + 1 - value.text.data) : 0;
        tl_text_plain(out, (tl_text){value.text.data + skipped, value.text.size - skipped});
        if (column + 1 < table->column_count && table->columns[column + 1].type == TL_VALUE_LINE) {
            tl_buffer_add_byte(out, ':');
            tl_text_decimal(out, value_at(table, row, column + 1).number);
        }
        break;
    }
    case TL_VALUE_TEXT:
        tl_text_plain(out, value.text);
        break;
    case TL_VALUE_NS:
        tl_text_duration(out, value.number);
        break;
    default:
        tl_text_grouped(out, value.number);
    }
}

static void add_spaces(tl_buffer *out, size_t count) {
    while (count--)
        tl_buffer_add_byte(out, ' ');
}

/* Also widens `widths` to fit the row. */
static void add_text_row(tl_buffer *out, tl_buffer *cell, const tl_table *table, size_t row,
                         size_t *widths) {
    size_t owed = 0; /* spaces are written only when something follows them */
    for (size_t column = 0; column < table->column_count; column++) {
        if (!table->columns[column].heading)
            continue;
        cell->size = 0;
        add_readable(cell, table, row, column);
        size_t width = tl_text_width(tl_buffer_text(cell));
        widths[column] = tl_max(widths[column], tl_min(width, WIDEST_ALIGNED));
        size_t padding = widths[column] - tl_min(width, widths[column]);
        bool left = is_text(table->columns[column].type);
        add_spaces(out, owed + (left ? 0 : padding));
        tl_buffer_add(out, cell->data, cell->size);
        owed = 2 + (left ? padding : 0);
    }
    tl_buffer_add_byte(out, '\n');
}

static void add_csv_row(tl_buffer *out, const tl_table *table, size_t row) {
    for (size_t column = 0; column < table->column_count; column++) {
        if (row == 0)
            tl_buffer_add_string(out, table->columns[column].name);
        else if (is_text(table->columns[column].type))
            tl_text_csv(out, value_at(table, row, column).text);
        else
            tl_text_decimal(out, value_at(table, row, column).number);
        tl_buffer_add_byte(out, column + 1 < table->column_count ? ',' : '\n');
    }
}

static void add_json_row(tl_buffer *out, const tl_table *table, size_t row, size_t last) {
    tl_buffer_add_string(out, row == 0 ? "[" : "\n{");
    for (size_t column = 0; row && column < table->column_count; column++) {
        tl_text_json(out, tl_text_of(table->columns[column].name));
        tl_buffer_add_byte(out, ':');
        if (is_text(table->columns[column].type))
            tl_text_json(out, value_at(table, row, column).text);
        else
            tl_text_decimal(out, value_at(table, row, column).number);
        tl_buffer_add_byte(out, column + 1 < table->column_count ? ',' : '}');
    }
    tl_buffer_add_string(out, row == last ? (row ? "\n]\n" : "]\n") : row ? "," : "");
}

bool tl_table_print(const tl_table *table, tl_style style, size_t limit, FILE *out) {
    tl_buffer line = tl_buffer_make(&tl_heap), cell = line;
    size_t last = tl_min(limit, table->row_count), widths[TL_TABLE_COLUMN_LIMIT] = {0};
    for (size_t row = 0; style == TL_STYLE_TEXT && row <= last; row++, line.size = 0)
        add_text_row(&line, &cell, table, row, widths);
    for (size_t row = 0; row <= last && !ferror(out); row++, line.size = 0) {
        if (style == TL_STYLE_TEXT)
            add_text_row(&line, &cell, table, row, widths);
        else if (style == TL_STYLE_CSV)
            add_csv_row(&line, table, row);
        else
            add_json_row(&line, table, row, last);
        (void)fwrite(tl_buffer_text(&line).data, 1, line.size, out);
    }
    bool ok = !line.failed && !cell.failed;
    tl_buffer_free(&line);
    tl_buffer_free(&cell);
    return ok;
}
