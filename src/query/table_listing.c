#include "query/table_listing.h"

enum { HELD_ROWS = 1000, HELD_TEXT = 16 << 20 };

/* A tl_value whose two texts lie one after the other in the listing's `text`. */
typedef struct {
    uint64_t number, offset;
    uint32_t text_size;
    uint16_t shown_size;
    uint8_t type;
    bool absent;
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
                     (uint16_t)tl_min(value->shown.size, UINT16_MAX),
                     (uint8_t)value->type,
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

static void keep_the_best(tl_listing *self) {
    tl_table table = held_table(self);
    tl_listing best = {.columns = self->columns};
    tl_value row[TL_TABLE_COLUMN_LIMIT];
    for (size_t place = 0; place < self->limit && !self->failed; place++) {
        tl_table_row(&table, place, row);
        hold(&best, row);
    }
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

bool tl_listing_add(tl_listing *listing, const tl_value *row) {
    bool sorted = listing->sort != TL_UNSORTED;
    if (++listing->count > listing->limit && !sorted)
        return false;
    if (listing->streaming) {
        tl_printer_add(&listing->printer, row);
        return !ferror(listing->printer.out);
    }
    if (listing->failed)
        return false;
    hold(listing, row);
    size_t held = held_rows(listing);
    if (sorted && held >= HELD_ROWS && held / 2 >= listing->limit)
        keep_the_best(listing);
    else if (!sorted && (held >= HELD_ROWS || listing->text.size > HELD_TEXT))
        print_held(listing, true);
    return !listing->failed;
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
