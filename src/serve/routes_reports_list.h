/* Answering with a page of a report's rows. The first rows of recent queries are kept, so turning a
 * page reads nothing; nor does sorting or searching again, when those were all the rows. */
#ifndef TL_SERVE_ROUTES_REPORTS_LIST_H
#define TL_SERVE_ROUTES_REPORTS_LIST_H

#include "query/filter.h"
#include "query/table_listing.h"
#include "serve/route.h"

#define TL_LIST_PARAMETERS "offset limit sort reverse process"

typedef struct tl_list tl_list;

struct tl_list {
    /* Adds every row to `rows`, and to `members` any more of the answer's, each after a comma.
     * False when out of memory. */
    bool (*gather)(const tl_list *list, tl_trace *trace, tl_listing *rows, tl_buffer *members);
    uint64_t options[3]; /* with the filter, all that `gather` depends on */
    tl_columns columns;
    const char *sort;        /* the usual order; null is as they come */
    const char *searched;    /* the column that `search` looks in, or that `set` must be */
    const char *name_number; /* if not null, the member for the `number` of each row's name */
    void *context;           /* for `gather`, during the request; `options` must stand for it */

    tl_filter filter; /* tl_list_answer sets it from the request */
};

bool tl_list_answer(tl_request *request, tl_list list);

#endif
