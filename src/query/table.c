#include "query/table.h"

#include <math.h>
#include <stdlib.h>

static bool is_called(const tl_column *column, const char *name) {
    size_t size = strlen(name);
    if (strncmp(column->name, name, size) != 0)
        return false;
    const char *unit = column->name + size;
    return !*unit || strcmp(unit, "_ns") == 0 || strcmp(unit, "_bytes") == 0;
}

size_t tl_columns_find(tl_columns columns, const char *name) {
    for (size_t column = 0; column < columns.count; column++)
        if (is_called(&columns.items[column], name))
            return column;
    for (size_t column = 0; column < columns.count; column++)
        if (columns.items[column].heading && strcmp(columns.items[column].heading, name) == 0)
            return column;
    return columns.count;
}

typedef struct {
    uint64_t key; /* tl_value_sort_key */
    uint32_t row;
    bool absent;
} sort_entry;

typedef struct {
    const tl_table *table;
    size_t column;
    bool reversed;
} sort_rule;

/* Exact for 64-bit integers on x86-64 and AArch64. NaN counts as the least. */
static long double amount_of(tl_value_type type, tl_value value) {
    type = type == TL_VALUE_MIXED ? value.type : type;
    if (type == TL_VALUE_REAL)
        return isnan(value.real) ? -INFINITY : value.real;
    return type == TL_VALUE_INTEGER ? (long double)value.integer : (long double)value.number;
}

static int compare_column(const tl_table *table, size_t column, uint32_t a, uint32_t b) {
    tl_value first = table->value(table->source, a, column);
    tl_value second = table->value(table->source, b, column);
    tl_value_type type = table->columns.items[column].type;
    if (type <= TL_VALUE_PATH)
        return tl_text_compare(first.text, second.text);
    if (type < TL_VALUE_COUNT)
        return (first.number > second.number) - (first.number < second.number);
    long double one = amount_of(type, first), other = amount_of(type, second);
    return (one < other) - (one > other);
}

static int compare_entries(const void *left, const void *right, void *context) {
    const sort_entry *a = left, *b = right;
    const sort_rule *rule = context;
    const tl_table *table = rule->table;
    if (a->absent != b->absent)
        return a->absent - b->absent;
    tl_value_type type = table->columns.items[rule->column].type;
    int order = (a->key > b->key) - (a->key < b->key);
    if (!order && (type <= TL_VALUE_PATH || type >= TL_VALUE_INTEGER))
        order = compare_column(table, rule->column, a->row, b->row);
    for (size_t column = 0; !order && column < table->columns.count; column++)
        if (table->columns.items[column].type < TL_VALUE_COUNT)
            order = compare_column(table, column, a->row, b->row);
    if (!order)
        return (a->row > b->row) - (a->row < b->row);
    return rule->reversed ? -order : order;
}

uint64_t tl_value_sort_key(tl_value_type type, tl_value value) {
    if (type > TL_VALUE_PATH)
        return type < TL_VALUE_COUNT ? value.number : type < TL_VALUE_INTEGER ? ~value.number : 0;
    uint64_t key = 0;
    for (size_t i = 0; i < sizeof key; i++)
        key = key << 8 | (i < value.text.size ? (uint8_t)value.text.data[i] : 0);
    return key;
}

bool tl_table_sort(tl_table *table, size_t column, bool reversed) {
    sort_entry *entries =
        table->row_count < UINT32_MAX ? calloc(table->row_count + 1, sizeof *entries) : NULL;
    if (!entries)
        return false;
    for (uint32_t row = 0; row < table->row_count; row++) {
        tl_value value = table->value(table->source, row, column);
        entries[row] = (sort_entry){tl_value_sort_key(table->columns.items[column].type, value),
                                    row, value.absent};
    }
    qsort_r(entries, table->row_count, sizeof *entries, compare_entries,
            &(sort_rule){table, column, reversed});
    table->order.size = 0;
    for (size_t i = 0; i < table->row_count; i++)
        tl_buffer_add(&table->order, &entries[i].row, sizeof entries[i].row);
    free(entries);
    return !table->order.failed;
}

void tl_table_row(const tl_table *table, size_t place, tl_value *row) {
    size_t index = table->order.size ? TL_ITEMS(uint32_t, &table->order)[place] : place;
    for (size_t column = 0; column < table->columns.count; column++)
        row[column] = table->value(table->source, index, column);
}
