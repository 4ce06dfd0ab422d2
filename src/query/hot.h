/* Samples by function. The flame graph, the source view and the disassembly are the same pass, each
 * with a tally of its own.
 *
 *   tl_hot hot;
 *   if (tl_hot_start(&hot, trace, false) && tl_hot_gather(&hot, &filter, NULL))
 *       for (size_t i = 0; i < tl_hot_function_count(&hot.all); i++)
 *           use(tl_hot_show(&hot.all, tl_hot_ranked(&hot, i)));
 *   tl_hot_free(&hot);
 */
#ifndef TL_QUERY_HOT_H
#define TL_QUERY_HOT_H

#include "query/hot_functions.h"
#include "query/table_listing.h"

typedef struct {
    uint64_t number; /* for tl_tallied_add */
    uint32_t thread; /* 0 unless the tally is by thread */
    tl_amount amount;
    size_t count;
    uint32_t frames[TL_STACK_LIMIT]; /* for tl_hot_frame_at, innermost first */
} tl_hot_stack;

typedef struct {
    /* One call at a time. Returns false when out of memory. */
    bool (*add)(void *context, const tl_hot_stack *stack);
    void *context;
    bool by_thread;
} tl_hot_tally;

typedef struct {
    tl_trace *trace;
    tl_hot_functions all;
    tl_sample_totals totals;
    tl_amount unnamed; /* taken in functions that lack symbols */
    tl_amount shallow; /* with no caller of the sampled code, as happens without frame pointers */
    tl_buffer ranking; /* uint32_t: the functions by self weight, and then by total */

    const tl_hot_tally *tally;
    uint64_t stacks;
} tl_hot;

/* These return false when out of memory. tl_hot_free is needed either way. */

/* Loads the symbols. With `inlined`, inlined functions count on their own. */
bool tl_hot_start(tl_hot *hot, tl_trace *trace, bool inlined);
/* `tally` may be null. Each call starts from no samples, and keeps the symbols. */
bool tl_hot_gather(tl_hot *hot, const tl_sample_filter *filter, const tl_hot_tally *tally);
void tl_hot_free(tl_hot *hot);

static inline uint32_t tl_hot_ranked(const tl_hot *hot, size_t place) {
    return TL_ITEMS(uint32_t, &hot->ranking)[place];
}

/* ---- Rows ---- */

/* What every table of samples starts with. */
/* clang-format off */
#define TL_TALLIED_COLUMNS \
    {"self_percent", "self", TL_VALUE_REAL}, {"self_samples", "samples", TL_VALUE_COUNT}, \
    {"total_percent", "total", TL_VALUE_REAL}, {"total_samples", "samples", TL_VALUE_COUNT}, \
    {"self_weight", NULL, TL_VALUE_COUNT}, {"total_weight", NULL, TL_VALUE_COUNT}
/* clang-format on */
enum { TL_TALLIED_COLUMN_COUNT = 6 };

typedef struct {
    char percents[2][16];
    tl_value values[TL_TABLE_COLUMN_LIMIT];
} tl_tallied_row;

/* Fills those columns. With `blank`, the text table shows nothing for no samples. */
void tl_tallied_fill(tl_tallied_row *row, const tl_hot *hot, const tl_tallied *tallied, bool blank);

extern const tl_columns tl_hot_columns;

/* The functions of such names, as they rank. */
void tl_hot_list(const tl_hot *hot, tl_patterns names, tl_listing *listing);

/* The totals as members of a JSON object, each after a comma. */
void tl_hot_totals_json(tl_buffer *out, const tl_hot *hot);

/* What the trace says of how it was sampled, or why it was not; may be empty. */
tl_text tl_hot_sampling_note(const tl_trace *trace);

#endif
