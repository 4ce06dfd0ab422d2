/* Rows that come one at a time. Unsorted, they stream: only the first thousand of a text table are
 * held, to size its columns. Sorted, memory follows the limit, or the rows if there is none. */
#ifndef TL_QUERY_TABLE_LISTING_H
#define TL_QUERY_TABLE_LISTING_H

#include "query/table.h"

#define TL_UNSORTED SIZE_MAX

/* The caller sets the first five, and zeros the rest. */
typedef struct {
    tl_printer printer;
    tl_columns columns;
    size_t sort; /* a column, or TL_UNSORTED */
    bool reversed;
    size_t limit;

    uint64_t count; /* of the rows added, printed or not */
    tl_buffer cells, text;
    bool streaming, failed;
} tl_listing;

/* Takes a value for each column, and copies what it keeps. False once no more rows are of use. */
bool tl_listing_add(tl_listing *listing, const tl_value *row);

/* Prints what is left and frees the listing. False when out of memory. */
bool tl_listing_finish(tl_listing *listing);
/* The same, but prints no more: for a query that failed. */
void tl_listing_abandon(tl_listing *listing);

#endif
