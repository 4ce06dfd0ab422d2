/* Rows that come one at a time. Unsorted, they stream: only the first thousand of a text table are
 * held, to size its columns. Sorted, memory follows the limit, or the rows if there is none. */
#ifndef TL_QUERY_TABLE_LISTING_H
#define TL_QUERY_TABLE_LISTING_H

#include "base/error.h"
#include "query/table.h"

#define TL_UNSORTED SIZE_MAX

/* Makes a listing keep its rows for tl_listing_table, instead of printing them. */
typedef struct {
    size_t text_limit;  /* bytes; it keeps fewer rows than its limit rather than more text */
    uint64_t skip;      /* unsorted, it counts this many rows before it keeps any */
    const char *search; /* if not null, rows count only if `searched` has it (tl_text_contains) */
    size_t searched;
    bool whole; /* that column must be exactly `search` instead */
} tl_keeping;

/* The caller sets the first five to eight, and zeros the rest. */
typedef struct {
    tl_printer printer;
    tl_columns columns;
    size_t sort; /* a column, or TL_UNSORTED */
    bool reversed;
    size_t limit;
    const tl_keeping *keeping;
    /* If not null, each row goes here as it comes, and nothing is sorted, kept or printed. It
     * returns false once no more are of use. */
    bool (*take)(void *context, const tl_value *row);
    void *context;

    uint64_t count; /* of the rows added, printed or not */
    tl_buffer cells, text;
    bool streaming, failed;
    bool stopped;    /* it refused a row, so `count` may not be all */
    bool has_cutoff; /* sorted rows were dropped, so any with a later key than `cutoff` will be */
    uint64_t cutoff;
} tl_listing;

/* Sets `sort` from a column's name, once `columns` and `reversed` are set. Null leaves the rows as
 * they come or, reversed, has the latest first. */
bool tl_listing_sort_by(tl_listing *listing, const char *sort, tl_error *error);

/* Takes a value for each column, and copies what it keeps. False once no more rows are of use. */
bool tl_listing_add(tl_listing *listing, const tl_value *row);
/* Whether a sorted listing will only count this row, so that its costly values may be left absent.
 */
bool tl_listing_passes_over(const tl_listing *listing, const tl_value *row);
void tl_listing_add_table(tl_listing *listing, const tl_table *table);

/* Ends a listing that keeps its rows, and gives them in order. The table points to the listing, and
 * the caller frees its `order`. Out of memory, the listing has `failed`. */
tl_table tl_listing_table(tl_listing *listing);

/* Prints what is left and frees the listing. False when out of memory. */
bool tl_listing_finish(tl_listing *listing);
/* The same, but prints no more: for a query that failed. */
void tl_listing_abandon(tl_listing *listing);

#endif
