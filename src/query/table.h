/* A report's rows. Its columns are described once, and text, JSON and CSV all come from that. */
#ifndef TL_QUERY_TABLE_H
#define TL_QUERY_TABLE_H

#include "base/buffer.h"

#include <stdio.h>

typedef enum {
    TL_VALUE_TEXT,
    TL_VALUE_PATH,
    TL_VALUE_LINE,
    TL_VALUE_COUNT,
    TL_VALUE_NS
} tl_value_type;

typedef struct {
    const char *name;    /* in JSON and CSV */
    const char *heading; /* in the text table; null leaves the column out of it */
    tl_value_type type;  /* in the text table, a LINE joins the PATH before it */
} tl_column;

typedef struct {
    tl_text text;
    uint64_t number;
} tl_value;

enum { TL_TABLE_COLUMN_LIMIT = 32 };

typedef struct {
    const tl_column *columns;
    size_t column_count, row_count;
    /* Row `row`'s value in column `column`. Text must last as long as the table. */
    tl_value (*value)(const void *source, size_t row, size_t column);
    const void *source;
    tl_buffer order; /* uint32_t: the rows as sorted; empty for their own order */
} tl_table;

typedef enum { TL_STYLE_TEXT, TL_STYLE_JSON, TL_STYLE_CSV } tl_style;

/* The column with this name, with or without its unit, or `column_count`. */
size_t tl_table_find(const tl_table *table, const char *name);

/* Numbers go from the largest and text from the smallest, unless reversed. Ties are settled by the
 * text and line columns, so the order does not depend on how the rows were gathered. False when out
 * of memory. */
bool tl_table_sort(tl_table *table, size_t column, bool reversed);

/* Prints the first `limit` rows. False when out of memory; the caller checks `out` for errors. */
bool tl_table_print(const tl_table *table, tl_style style, size_t limit, FILE *out);

#endif
