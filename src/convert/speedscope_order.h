/* speedscope needs each row in one piece and in order of time, and a trace is in neither. So what
 * goes on the rows is sorted: in memory while it fits, and otherwise in runs on disk. */
#ifndef TL_CONVERT_SPEEDSCOPE_ORDER_H
#define TL_CONVERT_SPEEDSCOPE_ORDER_H

#include "query/spill.h"

/* They are ordered by row, start and rank. */
typedef struct {
    uint32_t row, rank;
    uint64_t start_ns;
    uint64_t amount; /* a zone's duration, or a sample's weight */
    uint64_t what;   /* its frame, or where its stack is */
} tl_ordered;

typedef struct {
    tl_buffer items; /* the run being filled */
    tl_spill spill;  /* whole runs; its `error` is that of the whole */
    size_t run_count;
} tl_order;

tl_order tl_order_make(void);
void tl_order_free(tl_order *order);

void tl_order_add(tl_order *order, tl_ordered item);

/* Once, after the last is added. It ends early if `take` returns false. */
void tl_order_visit(tl_order *order, bool (*take)(void *context, const tl_ordered *item),
                    void *context);

#endif
