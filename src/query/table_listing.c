#include "query/table_listing.h"

#include "base/text.h"

enum { HELD_ROWS = 1000, HELD_TEXT = 16 << 20, MOST_SHOWN = (1 << 24) - 1 };

/* A tl_value whose two texts lie one after the other in the listing's `text`. */
typedef struct {
    uint64_t number, offset;
    uint32_t text_size;
    uint32_t shown_size : 24;
    uint32_t type : 7;
    bool absent : 1;
} cell;

static tl_value value_of(const void *source, size_t row, size_t column) {
    const tl_listing *self = source;
    const cell *kept = &TL_ITEMS(cell, &self->cells)[row * self->columns.count + column];
    const char *text = tl_buffer_text(&self->text).data + kept->offset;
    return (tl_value){.text = {text, kept->text_size},
                      .number = kept->number,
                      .shown = {text + kept->text_size, kept->shown_size},
                      .type = (tl_value_type)kept->type,
                      .absent = kept->absent};
}

static size_t held_rows(const tl_listing *self) {
    return TL_LENGTH(cell, &self->cells) / self->columns.count;
}

static void hold(tl_listing *self, const tl_value *row) {
    self->cells.allocator = self->text.allocator = &tl_heap;
    for (const tl_value *value = row; value < row + self->columns.count; value++) {
        cell kept = {value->number,
                     self->text.size,
                     (uint32_t)value->text.size,
                     tl_min(value->shown.size, MOST_SHOWN) & MOST_SHOWN,
                     value->type & 0x7f,
                     value->absent};
        tl_buffer_add(&self->text, value->text.data, kept.text_size);
        tl_buffer_add(&self->text, value->shown.data, kept.shown_size);
        tl_buffer_add(&self->cells, &kept, sizeof kept);
    }
    self->failed |= self->cells.failed || self->text.failed;
}

static void drop_held(tl_listing *self) {
    tl_buffer_free(&self->cells);
    tl_buffer_free(&self->text);
}

/* The held rows in order. The caller frees `order`. */
static tl_table held_table(tl_listing *self) {
    tl_table table = {self->columns, held_rows(self), value_of, self, tl_buffer_make(&tl_heap)};
    if (self->sort != TL_UNSORTED && !self->failed)
        self->failed = !tl_table_sort(&table, self->sort, self->reversed);
    return table;
}

static bool has_text_over(const tl_listing *self, size_t times) {
    return self->keeping && self->text.size > times * self->keeping->text_limit;
}

/* Ascends in the listing's order, like tl_value_sort_key. */
static uint64_t key_of(const tl_listing *self, const tl_value *row) {
    uint64_t key = tl_value_sort_key(self->columns.items[self->sort].type, row[self->sort]);
    return row[self->sort].absent ? UINT64_MAX : self->reversed ? ~key : key;
}

static void keep_the_best(tl_listing *self) {
    tl_table table = held_table(self);
    tl_listing best = {.columns = self->columns, .keeping = self->keeping};
    tl_value row[TL_TABLE_COLUMN_LIMIT];
    for (size_t place = 0; place < tl_min(self->limit, table.row_count) && !self->failed; place++) {
        tl_table_row(&table, place, row);
        hold(&best, row);
        self->cutoff = key_of(self, row);
        if (has_text_over(&best, 1))
            self->limit = place + 1;
    }
    self->has_cutoff = held_rows(&best) == self->limit;
    tl_buffer_free(&table.order);
    drop_held(self);
    self->cells = best.cells;
    self->text = best.text;
    self->failed |= best.failed;
}

static void print_held(tl_listing *self, bool more) {
    tl_table table = held_table(self);
    if (!self->failed)
        tl_printer_start(&self->printer, &table, self->limit, more);
    self->streaming = !self->failed;
    tl_buffer_free(&table.order);
    drop_held(self);
}

/* Unsorted rows come in order of time, where they have one. */
static const char *natural_order(tl_columns columns) {
    for (size_t column = 0; column < columns.count; column++)
        if (columns.items[column].type == TL_VALUE_TIME)
            return columns.items[column].name;
    return columns.items[0].name;
}

bool tl_listing_sort_by(tl_listing *listing, const char *sort, tl_error *error) {
    tl_columns columns = listing->columns;
    if (!sort && listing->reversed)
        sort = natural_order(columns);
    if (!sort || (listing->sort = tl_columns_find(columns, sort)) < columns.count)
        return true;
    tl_buffer names = tl_buffer_make(&tl_heap);
    for (size_t column = 0; column < columns.count; column++)
        tl_text_format(&names, "%s%s", column ? ", " : "", columns.items[column].name);
    tl_error_set(error, "there is no column '%s' to sort by; there are %.*s", sort, (int)names.size,
                 tl_buffer_text(&names).data);
    tl_buffer_free(&names);
    return false;
}

static bool is_sought(const tl_keeping *keeping, const tl_value *row) {
    if (!keeping || !keeping->search)
        return true;
    tl_text text = row[keeping->searched].text;
    return keeping->whole ? tl_text_compare(text, tl_text_of(keeping->search)) == 0
                          : tl_text_contains(text, keeping->search);
}

bool tl_listing_passes_over(const tl_listing *listing, const tl_value *row) {
    return listing->has_cutoff && key_of(listing, row) > listing->cutoff;
}

static void add_sorted(tl_listing *self, const tl_value *row) {
    if (tl_listing_passes_over(self, row))
        return;
    hold(self, row);
    size_t held = held_rows(self);
    if ((held >= HELD_ROWS && held / 2 >= self->limit) || has_text_over(self, 2))
        keep_the_best(self);
}

static bool add_unsorted(tl_listing *self, const tl_value *row) {
    uint64_t skip = self->keeping ? self->keeping->skip : 0;
    if (self->count <= skip)
        return true;
    if (self->count - skip > self->limit || has_text_over(self, 1))
        return false;
    if (self->streaming) {
        tl_printer_add(&self->printer, row);
        return !ferror(self->printer.out);
    }
    hold(self, row);
    if (!self->keeping && (held_rows(self) >= HELD_ROWS || self->text.size > HELD_TEXT))
        print_held(self, true);
    return true;
}

bool tl_listing_add(tl_listing *listing, const tl_value *row) {
    if (!listing->failed && is_sought(listing->keeping, row)) {
        listing->count++;
        if (listing->take)
            listing->stopped |= !listing->take(listing->context, row);
        else if (listing->sort != TL_UNSORTED)
            add_sorted(listing, row);
        else if (!add_unsorted(listing, row))
            listing->stopped = true;
    }
    return !listing->failed && !listing->stopped;
}

void tl_listing_add_table(tl_listing *listing, const tl_table *table) {
    tl_value row[TL_TABLE_COLUMN_LIMIT];
    for (size_t place = 0; place < table->row_count; place++) {
        tl_table_row(table, place, row);
        if (!tl_listing_add(listing, row))
            break;
    }
}

tl_table tl_listing_table(tl_listing *listing) {
    if (listing->sort != TL_UNSORTED && held_rows(listing) > listing->limit)
        keep_the_best(listing);
    return held_table(listing);
}

bool tl_listing_finish(tl_listing *listing) {
    if (!listing->streaming)
        print_held(listing, false);
    return listing->streaming && tl_printer_finish(&listing->printer);
}

void tl_listing_abandon(tl_listing *listing) {
    drop_held(listing);
    tl_buffer_free(&listing->printer.line);
    tl_buffer_free(&listing->printer.cell);
}
